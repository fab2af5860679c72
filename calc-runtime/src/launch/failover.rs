//! Seeing that a launched agent has met its usage limit, and choosing who goes on.

use std::process::{Child, ExitStatus};

use calc_core::internal::{Capture, Conversation};
use calc_core::{
    Error, ErrorCode, ListAgents, ListTasks, Result, Route, SessionState, ShowTask, Task,
    TaskStatus, Timestamp,
};

use super::take_over::Work;
use super::{Launch, Launched};
use crate::agents::output::RunOutput;
use crate::{Panes, ScreenRules};

impl Launched {
    pub(super) fn out_until(&self) -> Result<Option<Timestamp>> {
        let mut agents = self.store().run(ListAgents::new())?.agents.into_iter();
        let own = agents.find(|known| known.agent == self.presence.agent);
        Ok(own.and_then(|own| own.limit.and(own.unavailable_until)))
    }

    fn conversation(&self) -> Option<Conversation> {
        let registry = crate::Registry::of(&self.project).ok()?;
        let presence = registry.get(&self.presence.agent, &self.presence.session)?;
        self.store().conversation(&presence.agent, presence.cli_sessions.last()?)
    }

    /// Takes in what the CLI printed, once it has exited. Returns its last reply, if the user has
    /// not been shown that.
    pub fn read_output(&self, status: ExitStatus) -> Result<Option<String>> {
        let Some(relay) = &self.relay else { return Ok(None) };
        let ([printed, errors], agent) = (relay.drain(), &self.presence.agent);
        let (output, now) = (RunOutput::read(agent, &printed), self.store().now()?);
        let output = output.with_status(agent, status);
        let rules = ScreenRules::of(self.project.root())?;
        let limit = output.limit(&rules, agent, &errors, now).filter(|_| !status.success());
        let observed = output.observed(limit, now);
        if self.conversation().is_some() {
            self.store().observe_agent(agent, &Vec::from_iter(&observed))?;
        } else {
            // No hook has counted its tokens.
            self.store().capture(&Capture {
                source_id: self.presence.session.clone(),
                observed,
                is_from_outside: true,
                task: self.task.clone(),
                ..Capture::default()
            })?;
        }
        Ok(relay.is_muted.then(|| output.error.unwrap_or(output.answer)))
    }

    /// When the usage limit ends that this session has met, if it has met one.
    pub fn limit(&self) -> Result<Option<Timestamp>> {
        self.conversation().map_or(Ok(()), |known| self.app.catch_up_on(&known))?;
        let panes = Panes::new(self.store(), self.project.root())?;
        let panes = panes.noting_limits(|other| other.session == self.presence.session)?.panes;
        let (until, conversation) = (self.out_until()?, self.conversation());
        let has_stopped = conversation
            .as_ref()
            .map(|known| known.state == SessionState::Limit && known.state_at >= self.started_at);
        // While it is at work, a limit that another of its agent's sessions met is not its own.
        let is_own = match has_stopped {
            Some(true) => true,
            Some(false) if self.relay.is_none() => panes.iter().any(|pane| pane.limit.is_some()),
            _ => until != self.was_out_until,
        };
        Ok(until.filter(|_| is_own))
    }

    /// Asks the CLI and what it started to exit, and kills those that do not.
    pub fn interrupt(&self, child: &Child) {
        crate::process::end_family(child.id());
    }

    /// The best available agent that can be started here, ready to carry on this session's work.
    /// Start it before [`Launched::finish`], which would free the locks that go with the work.
    pub fn successor(&self) -> Result<Launch> {
        let (store, handle, cwd) = (self.store(), self.handle(), &self.presence.cwd);
        let mut tasks = store.run(ListTasks::new().status(TaskStatus::Doing).owner(handle))?.tasks;
        tasks.retain(|task| task.owner.as_deref() == Some(handle));
        let work = Work {
            tasks: tasks.iter().map(|task| task.id.clone()).collect(),
            session: self.conversation().map(|known| known.id()),
            checkout: Some(cwd.clone()),
        };
        if work.order().is_none() {
            let message = format!("{handle} has no task and no recorded session to carry on");
            let hint = "Sessions are recorded by hooks: see `calc install` and `calc doctor`.";
            return Err(Error::new(ErrorCode::NothingAvailable, message, hint));
        }
        let author_of =
            |task: &Task| store.run(ShowTask::new(task.review_of.as_ref()?)).ok()?.owner;
        let authors: Vec<_> = tasks.iter().filter_map(author_of).collect();
        let route = |task: &Task| store.run(Route::new(&task.title).tags(&task.tags)).ok();
        let routed = tasks.first().and_then(route).map(|routing| routing.agent);
        let mut agents = store.run(ListAgents::new())?.agents;
        let wrote_it = agents.iter().filter(|it| authors.contains(&it.handle));
        let barred: Vec<_> = wrote_it.map(|it| it.agent.clone()).collect();
        agents.retain(|it| it.unavailable_until.is_none() && !barred.contains(&it.agent));
        agents.sort_by_key(|it| {
            let is_nearly_out = it.quota.is_some_and(|quota| quota.is_nearly_spent());
            (is_nearly_out, routed.as_ref() != Some(&it.agent))
        });
        let launch = |name: String| Launch { inherited: Some(work.clone()), ..Launch::new(name) };
        let mut launches = agents.into_iter().map(|it| launch(it.agent).failover());
        launches.find(|launch| launch.check(store, cwd).is_ok()).ok_or_else(|| {
            let hint =
                "`calc agent list` shows who is out, and `calc doctor` which CLIs are installed.";
            Error::new(ErrorCode::NothingAvailable, "no other agent is available", hint)
        })
    }
}
