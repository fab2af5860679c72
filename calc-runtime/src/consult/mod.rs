//! Second opinions: other agents, started headless and read-only, answer one question.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use calc_core::internal::Capture;
use calc_core::{
    Config, Error, ErrorCode, Message, Project, RecordAnswer, Result, Span, StartConsultation,
    Store,
};
use serde::{Deserialize, Serialize};

use crate::app::{App, Policy, WriteOut};
use crate::caller::{is_agents_shell, variable};
use crate::orchestrator::with_retries;
use crate::{Guarded, Trust};

mod adviser;
mod material;
mod prompt;
pub(crate) mod relay;

use adviser::{Adviser, Reply};
use material::Material;
use prompt::Thread;

/// Set for a consulted agent, and so for whatever it starts.
const CONSULTED: &str = "CALC_CONSULTED";
const POLL: Duration = Duration::from_millis(100);

/// Starts agents headless and side by side, and returns their answers to one question. They can read
/// the project but not change it, and none is shown another's answer. An agent that fails, runs out
/// of time or is at its limit has an `outcome` that says so.
///
/// # Errors
/// - `invalid_input`: the question is blank, or a file is not text.
/// - `unknown_agent`: one of `agents` is not in the roster.
/// - `not_found`: there is no such file, commit, task or earlier consultation.
/// - `no_change`: `diff` was asked for, and there is none.
/// - `nothing_available`: none of the agents can be started.
/// - `refused`: the caller is an agent that is not allowed to consult, or is past the hourly cap.
/// - `interrupted`: the wait was given up. The answers so far are in the thread.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Consult {
    /// What to ask.
    pub question: String,
    /// Whom to ask. The default is every other agent that is available.
    #[serde(default)]
    pub agents: Vec<String>,
    /// Show them what is uncommitted, or else the commits that the branch adds to the main line.
    #[serde(default)]
    pub diff: bool,
    /// Show them all that has changed since this commit.
    pub base: Option<String>,
    /// Files to show them.
    #[serde(default)]
    pub files: Vec<String>,
    /// A task to show them, with its work so far.
    pub task: Option<String>,
    /// An earlier consultation to continue. Its agents and what it showed are the defaults.
    pub follow_up: Option<String>,
    /// How long each may take. The default is `consult.timeout` in `agents.yaml`, or ten minutes.
    pub timeout: Option<Span>,
}

/// A question, and what came of it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Consultation {
    /// The question's message, such as `M-007`. Its thread has the answers.
    pub id: String,
    /// The agents that were asked.
    pub agents: Vec<String>,
    /// One for each of them, in the same order.
    pub answers: Vec<Answer>,
}

/// What came of asking one agent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Answer {
    /// The agent.
    pub agent: String,
    /// Whether it answered.
    pub outcome: AnswerOutcome,
    /// Its answer, or why there is none. It is a model's text: quote it before showing it to another.
    pub text: String,
    /// The message that keeps it, unless the store could not be written.
    pub id: Option<String>,
    /// How long it ran.
    pub took: Span,
    /// The tokens that its CLI reported.
    pub tokens: u64,
}

/// How a consulted agent ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum AnswerOutcome {
    /// It answered.
    Answered,
    /// It could not be started, failed, or said nothing.
    Failed,
    /// It took longer than the time-out.
    TimedOut,
    /// It is at its usage limit.
    Limited,
    /// The caller ended it.
    Stopped,
}

/// What a consultation reports while it runs.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Progress {
    /// The question is stored, and the agents are starting. It has no answers yet.
    Started(Consultation),
    /// One agent has ended.
    Answered(Answer),
    /// A moment has passed.
    Waiting,
}

type Report<'a> = &'a mut dyn FnMut(Progress);

impl Consult {
    /// Starts from the required fields.
    pub fn new(question: impl Into<String>) -> Self {
        Self { question: question.into(), ..Self::default() }
    }

    /// Consults in the project that holds the folder `start`, to which `files` are relative.
    pub fn run(&self, store: &Store, start: &Path) -> Result<Consultation> {
        App::new(store, Some(start), Policy::LIBRARY).consult(self, &mut |_| {}, &mut |_| Ok(()))
    }
}

impl Consultation {
    /// The agents that have not ended yet.
    #[doc(hidden)]
    pub fn awaited(&self) -> Vec<&str> {
        let is_awaited = |agent: &&String| self.answers.iter().all(|it| it.agent != **agent);
        self.agents.iter().filter(is_awaited).map(String::as_str).collect()
    }

    /// Keeps a view of a running consultation up to date.
    #[doc(hidden)]
    pub fn follow(&mut self, progress: &Progress) {
        match progress {
            Progress::Started(started) => self.clone_from(started),
            Progress::Answered(answer) => self.answers.push(answer.clone()),
            Progress::Waiting => {}
        }
    }
}

/// The roster's agent that a name or one of its handles stands for.
pub(crate) fn agent_of<'a>(config: &'a Config, name: &str) -> Option<&'a str> {
    let name = name.trim().trim_start_matches('@');
    let numbered = name.rsplit_once('-').filter(|(_, number)| number.parse::<u32>().is_ok());
    let named = |name: &str| {
        let roster = config.agents().map(|(known, _)| known);
        let clis = crate::AgentCli::ALL.iter().map(|cli| cli.as_str());
        roster.chain(clis).find(|known| known.eq_ignore_ascii_case(name))
    };
    named(name).or_else(|| named(numbered?.0))
}

/// The agents' hourly cap. Refuses unless a person has let them consult.
fn allowance(config: &Config, project: &Project) -> Result<u32> {
    let settings = config.consult();
    let (message, hint) = match settings.enabled {
        true if Trust::of(project)?.allows(&Guarded::consulting(&settings)) => {
            return Ok(settings.per_hour);
        }
        true => ("nobody has approved `consult` in agents.yaml", "A person must run `calc trust`."),
        false => (
            "agents may not consult in this project, since that starts programs and spends money",
            "A person turns it on with `consult: true` in agents.yaml, and then `calc trust`.",
        ),
    };
    Err(Error::new(ErrorCode::Refused, message, hint))
}

impl App {
    /// Consults, and passes the result to `write_out`, which delivers the answers. Over MCP it may
    /// return before they have all come, and they then go to the caller's inbox.
    pub fn consult(
        &self,
        input: &Consult,
        report: Report,
        write_out: WriteOut<Consultation>,
    ) -> Result<Consultation> {
        let started = Instant::now();
        let result = self.consult_as_allowed(input, report).and_then(|consultation| {
            let stored: Vec<_> = consultation.answers.iter().flat_map(|it| it.id.clone()).collect();
            if self.store().is_interrupted() {
                let hint = format!("`calc message thread {}` has what came.", consultation.id);
                return Err(Error::new(
                    ErrorCode::Interrupted,
                    "the consultation was stopped",
                    hint,
                ));
            }
            self.deliver_replies(&stored, || write_out(&consultation)).map(|()| consultation)
        });
        self.log_operation("consult", started, result.as_ref().err());
        result
    }

    fn consult_as_allowed(&self, input: &Consult, report: Report) -> Result<Consultation> {
        if variable(CONSULTED).is_some() {
            let hint = "Answer from what you can read.";
            return Err(Error::new(ErrorCode::Refused, "a consulted agent cannot consult", hint));
        }
        let (project, config) = (Project::find(self.folder()?)?, self.store().config());
        let is_agent = self.is_mcp()
            || is_agents_shell()
            || agent_of(&config, self.store().actor().name()).is_some();
        if is_agent && let Some(relayed) = relay::ask(self, &project, input, report)? {
            return Ok(relayed);
        }
        let per_hour = is_agent.then(|| allowance(&config, &project)).transpose()?;
        if is_agent {
            relay::refuse_in_sandbox()?;
        }
        self.carry_out(input, per_hour, report)
    }

    /// Runs the agents from this process. `per_hour` is given if an agent asks.
    fn carry_out(
        &self,
        input: &Consult,
        per_hour: Option<u32>,
        report: Report,
    ) -> Result<Consultation> {
        // An idempotency key covers one write, and this makes several.
        self.without_key(|store| {
            let (project, config) = (Project::find(self.folder()?)?, store.config());
            let thread = Thread::of(store, input.follow_up.as_deref())?;
            let input = thread.continued_by(input, project.checkout());
            let advisers = Adviser::choose(self, &project, &input.agents)?;
            let material = Material::gather(self, &project, &input, per_hour.is_some())?;
            let background = prompt::background(self, &material)?;

            let agents: Vec<_> = advisers.iter().map(|adviser| adviser.name.clone()).collect();
            let mut start = StartConsultation::new(&agents, &input.question);
            (start.task, start.payload) = (input.task.clone(), material.summary());
            (start.in_reply_to, start.per_hour) = (thread.last_question(), per_hour);
            let question = store.run(start)?;
            let mut consultation =
                Consultation { id: question.id.clone(), agents, answers: vec![] };
            report(Progress::Started(consultation.clone()));

            let timeout = input.timeout.unwrap_or(config.consult().timeout);
            let replies = side_by_side(store, &advisers, report, |adviser, is_stopped| {
                let prompt = prompt::build(&background, &thread, &question, &adviser.name);
                adviser.ask(store, &project, &prompt, timeout, is_stopped)
            });
            // Stored only now, since an agent that was still reading the project could find them.
            for agent in &consultation.agents {
                let reply = replies.iter().find(|reply| reply.answer.agent == *agent);
                consultation.answers.extend(reply.map(|reply| self.keep(&question, reply)));
            }
            Ok(consultation)
        })
    }

    /// An answer that cannot be stored is still returned.
    fn keep(&self, question: &Message, reply: &Reply) -> Answer {
        let Answer { agent, outcome, text, .. } = &reply.answer;
        let capture = Capture {
            source_id: format!("consultation {} {}", question.id, question.at),
            observed: reply.observed.clone(),
            is_from_outside: true,
            task: question.task.clone(),
            ..Capture::default()
        };
        if let Err(error) = self.store().acting_as(agent.as_str()).capture(&capture) {
            self.warn(format!("what {agent} used is not counted: {error}"));
        }
        let record = RecordAnswer::new(&question.id, agent, text)
            .failed(*outcome != AnswerOutcome::Answered);
        // The asker's session may have ended by now, and a write of its own would check it in again.
        let store = self.store().acting_as("script");
        let stored = with_retries(|| store.run(record.clone())).inspect_err(|error| {
            self.warn(format!("the answer of {agent} is not stored: {error}"))
        });
        Answer { id: stored.ok().map(|message| message.id), ..reply.answer.clone() }
    }
}

/// Asks each adviser on a thread of its own, and reports on this one.
fn side_by_side(
    store: &Store,
    advisers: &[Adviser],
    report: Report,
    ask: impl Fn(&Adviser, &AtomicBool) -> Reply + Sync,
) -> Vec<Reply> {
    let (is_stopped, (sender, receiver)) = (AtomicBool::new(false), mpsc::channel());
    std::thread::scope(|scope| {
        for adviser in advisers {
            let (sender, ask, is_stopped) = (sender.clone(), &ask, &is_stopped);
            scope.spawn(move || sender.send(ask(adviser, is_stopped)).is_ok());
        }
        drop(sender);
        let mut replies: Vec<Reply> = Vec::new();
        loop {
            match receiver.recv_timeout(POLL) {
                Ok(reply) => {
                    report(Progress::Answered(reply.answer.clone()));
                    replies.push(reply);
                }
                Err(RecvTimeoutError::Timeout) => report(Progress::Waiting),
                Err(RecvTimeoutError::Disconnected) => return replies,
            }
            is_stopped.fetch_or(store.is_interrupted(), Ordering::Relaxed);
        }
    })
}
