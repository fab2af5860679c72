//! One consulted agent: whether it can be started, its run, and what it said.

use std::fs::File;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use calc_core::internal::{Observed, clip, mask, one_line};
use calc_core::{
    AgentConfig, Error, ErrorCode, ListAgents, MAX_TEXT_BYTES, Project, Result, Span, Store,
};

use super::AnswerOutcome::{Answered, Failed, Limited, Stopped, TimedOut};
use super::{Answer, AnswerOutcome, CONSULTED, agent_of};
use crate::agents::headless::HeadlessCommand;
use crate::agents::output::{RunOutput, last_lines};
use crate::agents::read_only::ReadOnly;
use crate::app::App;
use crate::install::has_hooks;
use crate::supervise::{Exit, RunFolder};
use crate::trust::{approved, find_program};
use crate::{AgentCli, ScreenRules};

const LOGS: [&str; 2] = ["stdout.log", "stderr.log"];
const PROBE_LOGS: [&str; 2] = ["probe.log", "probe-errors.log"];

pub(super) struct Adviser {
    pub name: String,
    launch: Result<Launch>,
}

enum Launch {
    Cli(AgentCli),
    /// Its `consult` setting, as it was approved.
    Command(Vec<String>),
}

pub(super) struct Reply {
    pub answer: Answer,
    /// What it used, and any limit that it met.
    pub observed: Vec<Observed>,
}

impl Launch {
    fn of(project: &Project, name: &str, settings: &AgentConfig) -> Result<Self> {
        if !settings.consult.is_empty() {
            let program = approved(project, &format!("agents.{name}.consult"), &settings.consult)?;
            let words = [&[program.display().to_string()], &settings.consult[1..]].concat();
            return Ok(Self::Command(words));
        }
        let cli: AgentCli = name.parse().map_err(|_| {
            let hint = "Give it a read-only `consult` command in agents.yaml.";
            Error::invalid("CALC knows no way to start it read-only", hint)
        })?;
        find_program(project.root(), cli.as_str()).map(|_| Self::Cli(cli))
    }
}

impl Adviser {
    /// The named agents, or else every other one that is available. At least one can be started.
    pub fn choose(app: &App, project: &Project, named: &[String]) -> Result<Vec<Self>> {
        let store = app.store();
        let (config, listed) = (store.config(), app.run(ListAgents::new())?.agents);
        let is_everyone = named.iter().all(|name| name.eq_ignore_ascii_case("all"));
        let roster: Vec<_> = config.agents().map(|(name, _)| name).collect();
        let mut names = Vec::new();
        for name in named.iter().filter(|_| !is_everyone) {
            names.push(agent_of(&config, name).ok_or_else(|| {
                let message = format!("there is no agent called {}", one_line(name, 80));
                let hint = format!("Use {}, and put the question in quotes.", roster.join(", "));
                Error::new(ErrorCode::UnknownAgent, message, hint)
            })?);
        }
        let (own, mut advisers) = (agent_of(&config, store.actor().name()), Vec::new());
        // A CLI that is not on the roster is asked if it is named, or is set up in this project.
        let unlisted = AgentCli::ALL.iter().filter(|cli| {
            let name = cli.as_str();
            !roster.contains(&name) && (names.contains(&name) || has_hooks(project, **cli))
        });
        let defaults = AgentConfig::default();
        for (name, settings) in config.agents().chain(unlisted.map(|cli| (cli.as_str(), &defaults)))
        {
            let listed = listed.iter().find(|agent| agent.handle == name);
            let launch = match listed.and_then(|agent| agent.unavailable_until) {
                _ if is_everyone && own == Some(name) => continue,
                _ if !is_everyone && !names.contains(&name) => continue,
                Some(until) if is_everyone => {
                    let message = format!("it is unavailable until {}", until.to_minute());
                    Err(Error::invalid(message, "Name it to try all the same."))
                }
                _ => Launch::of(project, name, settings),
            };
            advisers.push(Self { name: name.to_owned(), launch });
        }
        if advisers.iter().all(|adviser| adviser.launch.is_err()) {
            return Err(nobody_among(&advisers));
        }
        advisers.retain(|adviser| !is_everyone || adviser.launch.is_ok());
        advisers.sort_by_key(|adviser| names.iter().position(|name| *name == adviser.name));
        Ok(advisers)
    }

    /// Runs it to its end. Any trouble is its reply.
    pub fn ask(
        &self,
        store: &Store,
        project: &Project,
        prompt: &str,
        timeout: Span,
        is_stopped: &AtomicBool,
    ) -> Reply {
        let started = Instant::now();
        let ask = || {
            let launch = self.launch.as_ref().map_err(Error::clone)?;
            // Outside the project, where the other agents read.
            let failed = |cause| Error::io("make a folder in", &std::env::temp_dir(), &cause);
            let scratch = tempfile::Builder::new().prefix("calc-").tempdir().map_err(failed)?;
            let folder = RunFolder(scratch.path().canonicalize().map_err(failed)?);
            let run = Run { agent: &self.name, store, project, folder, timeout, is_stopped };
            run.perform(launch, prompt)
        };
        let mut reply = ask().unwrap_or_else(|error: Error| {
            let text = format!("It could not be started: {error}. {}", error.hint);
            Reply { answer: answer(&self.name, Failed, &text), observed: Vec::new() }
        });
        reply.answer.took = Duration::from_secs(started.elapsed().as_secs()).into();
        reply
    }
}

fn nobody_among(advisers: &[Adviser]) -> Error {
    let (mut reasons, mut hints) = (Vec::new(), Vec::new());
    for Adviser { name, launch } in advisers {
        if let Err(why) = launch {
            reasons.push(format!("{name}: {why}"));
            hints.extend((!hints.contains(&why.hint)).then(|| why.hint.clone()));
        }
    }
    if advisers.is_empty() {
        reasons.push("the roster has no other".to_owned());
        hints.push("Add one to agents.yaml.".to_owned());
    }
    let message = format!("no agent can be consulted ({})", reasons.join("; "));
    Error::new(ErrorCode::NothingAvailable, message, hints.join(" "))
}

fn answer(agent: &str, outcome: AnswerOutcome, text: &str) -> Answer {
    // The thread is shared, and a model may repeat a key that it has read.
    let text = clip(&mask(text.trim()), MAX_TEXT_BYTES).into_owned();
    Answer { agent: agent.to_owned(), outcome, text, id: None, took: Span::seconds(0), tokens: 0 }
}

struct Run<'a> {
    agent: &'a str,
    store: &'a Store,
    project: &'a Project,
    folder: RunFolder,
    timeout: Span,
    is_stopped: &'a AtomicBool,
}

impl Run<'_> {
    fn perform(&self, launch: &Launch, prompt: &str) -> Result<Reply> {
        let (command, prompt) = match launch {
            Launch::Command(words) => (HeadlessCommand::new(words), prompt.to_owned()),
            Launch::Cli(cli) => {
                let write = &|name: &str, text: &str| self.folder.write(name, text);
                let start = ReadOnly { write, output_of: &|words| self.output_of(words) };
                (cli.adapter().read_only(&start)?, cli.adapter().literal_prompt(prompt))
            }
        };
        let exit = self.watch(&command, &prompt, LOGS)?;
        self.reply(exit, self.output(launch))
    }

    fn watch(&self, launch: &HeadlessCommand, input: &str, logs: [&str; 2]) -> Result<Exit> {
        let input = self.folder.write("prompt.md", input)?;
        let mut command = self.folder.command(&launch.words, self.project.checkout());
        command.env_remove("CALC_SESSION").env_remove("CALC_TASK");
        // With its hooks off it takes no handle, collects no mail and is not recorded.
        command.envs([(CONSULTED, "1"), ("CALC_OFF", "1"), ("CALC_AGENT", self.agent)]);
        command.envs(launch.variables.iter().map(|(name, value)| (name, value)));
        command.stdin(File::open(&input).map_err(|cause| Error::io("read", &input, &cause))?);
        self.folder.watch(command, logs, self.timeout, || self.is_stopped.load(Ordering::Relaxed))
    }

    fn output_of(&self, words: &[&str]) -> Result<String> {
        PROBE_LOGS.iter().try_for_each(|log| self.folder.write(log, "").map(drop))?;
        match self.watch(&HeadlessCommand::new(words.iter().copied()), "", PROBE_LOGS)? {
            Exit::Status(status) if status.success() => Ok(self.folder.tail(PROBE_LOGS[0])),
            _ => {
                let cause = one_line(&last_lines(&self.folder.tail(PROBE_LOGS[1])), 400);
                let message = format!("`{}` did not succeed: {cause}", words.join(" "));
                Err(Error::new(ErrorCode::System, message, "Check that it works by hand."))
            }
        }
    }

    fn output(&self, launch: &Launch) -> RunOutput {
        let printed = self.folder.tail(LOGS[0]);
        let mut output = RunOutput::read(self.agent, &printed);
        // A command of the user's may wrap a known CLI, or print a plain answer with JSON in it.
        let is_known =
            printed.starts_with('{') && (!output.answer.is_empty() || output.error.is_some());
        if matches!(launch, Launch::Command(_)) && !is_known {
            (output.reply, output.error) = (last_lines(&printed), None);
            output.answer = printed;
        }
        output
    }

    fn reply(&self, exit: Exit, mut output: RunOutput) -> Result<Reply> {
        let (errors, now, mut limit) = (self.folder.tail(LOGS[1]), self.store.now()?, None);
        let (outcome, text) = match exit {
            Exit::Cancelled => (Stopped, "It was stopped before it answered.".to_owned()),
            Exit::TimedOut => (TimedOut, format!("No answer came within {}.", self.timeout)),
            Exit::Status(status) if !status.success() || output.error.is_some() => {
                let rules = ScreenRules::of(self.project.root()).unwrap_or_default();
                output = output.with_status(self.agent, status);
                limit = output.limit(&rules, self.agent, &errors, now);
                let cause = output.error.as_ref().unwrap_or(&output.reply);
                let cause = format!("{}\n{cause}", last_lines(&errors));
                match &limit {
                    Some(limit) => (Limited, limit.notice.clone()),
                    None => (Failed, format!("It failed ({status}):\n{}", cause.trim())),
                }
            }
            Exit::Status(_) if output.answer.trim().is_empty() => {
                (Failed, format!("It ended without an answer.\n{}", last_lines(&errors)))
            }
            Exit::Status(_) => (Answered, output.answer.clone()),
        };
        let answer = Answer { tokens: output.usage.tokens, ..answer(self.agent, outcome, &text) };
        Ok(Reply { answer, observed: output.observed(limit, now) })
    }
}
