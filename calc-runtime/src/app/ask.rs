//! Asking another agent, which may not be running.

use calc_core::{Agent, Ask, ErrorCode, ListAgents, Message, Project, Result, Span};

use super::{App, Runnable, WriteOut};
use crate::caller::is_agents_shell;
use crate::{Presence, Registry};

/// A model hears nothing until its call ends, so it waits only this long for an agent that is not
/// running.
const WAIT_FOR_ABSENT: Span = Span::seconds(3);

impl Runnable for Ask {
    fn run_in(mut self, app: &App, write_out: WriteOut<Message>) -> Result<Message> {
        let (wait, every) = (self.wait.take(), self.every);
        // Without a wait, the store refuses `every`.
        let mut request = app.store.run(self.every(every && wait.is_none()))?;
        let absence = app.absence(&request);
        absence.iter().for_each(|absence| app.warn_now(absence.clone()));
        if let Some(wait) = wait {
            let is_cut_short = absence.is_some() && (app.is_mcp() || is_agents_shell());
            let wait = if is_cut_short { wait.min(WAIT_FOR_ABSENT) } else { wait };
            let answered =
                app.finishing_meanwhile(|| app.store.await_replies(&request, wait, every));
            request = answered.map_err(|mut error| {
                if absence.is_some() && error.code == ErrorCode::TimedOut {
                    error.hint +=
                        " Nobody is running to answer it, but `calc consult` starts an agent.";
                }
                error
            })?;
        }
        app.deliver_answer(&request, || write_out(&request)).map(|()| request)
    }
}

impl App {
    /// Says so if a request is only for agents of the roster, and none of them is running.
    fn absence(&self, request: &Message) -> Option<String> {
        let config = self.store.config();
        let project = Project::find(self.folder.as_deref()?).ok()?;
        let sessions = Registry::of(&project).ok()?.all();
        let agents = self.store.run(ListAgents::new()).ok()?.agents;
        let is_broadcast = request.to == "all";
        let is_asked = |agent: &&Agent| {
            agent.handle != request.from
                && (is_broadcast || agent.handle == request.to || agent.agent == request.to)
        };
        let is_running = |agent: &Agent| {
            // The store takes hours to give up on a session that crashed.
            let mut here = sessions.iter().filter(|it| it.handle == agent.handle).peekable();
            let was_last_here = |it: &&Presence| Some(it.seen_at) >= agent.last_seen;
            let is_elsewhere = agent.active && !here.peek().is_some_and(was_last_here);
            is_elsewhere || here.any(|it| it.is_live() && (agent.active || it.process.is_some()))
        };
        if agents.iter().filter(is_asked).any(is_running) {
            return None;
        }
        let (who, named) = match crate::consult::agent_of(&config, &request.to) {
            _ if is_broadcast => ("no other agent is".to_owned(), String::new()),
            agent => (format!("{} is not", request.to), format!(" {}", agent?)),
        };
        Some(format!(
            "{who} running, so {} waits in the inbox. For an answer now, run `calc consult{named} TEXT`.",
            request.id
        ))
    }
}
