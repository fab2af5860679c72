//! One headless run: set-up, the agent, the check, and recording the outcome.
//!
//! The outcome is read from the store and from git, not from what the agent says.

use std::fs::File;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use calc_core::{
    Actor, DropTask, EndRun, Error, ErrorCode, OrchestratorConfig, ReopenTask, Result, Run,
    RunOutcome, ShowTask, Store, SubmitTask, Task, TaskStatus,
};

use super::supervise::{Exit, RunFolder};
use crate::ScreenRules;
use crate::agents::headless::{HeadlessCommand, RunOutput, last_lines};
use crate::agents::limit::resets_at;
use crate::app::{App, Policy};
use crate::git::worktree::Worktree;

/// With the agent CLIs' own, the variables that would make an agent, or its `calc`, act as whoever
/// started the orchestrator.
const NOT_INHERITED: [&str; 6] =
    ["AI_AGENT", "TMUX", "TMUX_PANE", "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"];
/// In a run's folder once its work has passed the check.
pub(super) const CHECK_PASSED: &str = "check.passed";
const AGENT_LOGS: [&str; 2] = ["stdout.log", "stderr.log"];

#[derive(Debug)]
pub(super) struct Job {
    /// Acts as the orchestrator.
    pub store: Store,
    pub run: Run,
    /// As it was before the run.
    pub task: Task,
    pub worktree: Worktree,
    pub folder: RunFolder,
    pub launch: HeadlessCommand,
    pub settings: OrchestratorConfig,
    pub rules: ScreenRules,
    pub waits_for_limits: bool,
    pub cancelled: Arc<AtomicBool>,
}

/// Repeats a write while the store is busy or its database is restarting, up to seven attempts.
pub(super) fn with_retries<T>(mut write: impl FnMut() -> Result<T>) -> Result<T> {
    for _ in 0..6 {
        match write() {
            Err(error) if error.code == ErrorCode::Busy => {}
            Err(error) if error.code == ErrorCode::Unreachable => {
                std::thread::sleep(std::time::Duration::from_secs(5))
            }
            outcome => return outcome,
        }
    }
    write()
}

/// Takes back what a run's agent submitted or finished by itself, which has not passed the check.
pub(super) fn withdraw(store: &Store, run: &Run, why: &str) -> Result<()> {
    let task = store.run(ShowTask::new(&run.task))?;
    let is_reviewed =
        task.evidence.as_ref().is_some_and(|evidence| !evidence.approved_by.is_empty());
    match (task.status, &task.review) {
        _ if task.review_of.is_some() || task.owner.as_ref() != Some(&run.handle) => Ok(()),
        (TaskStatus::Review, Some(review)) => {
            match with_retries(|| store.run(DropTask::new(review).reason(why))) {
                // A reviewer already has it, and will be the judge.
                Err(error) if error.kind() == calc_core::ErrorKind::Refused => Ok(()),
                dropped => dropped.map(drop),
            }
        }
        (TaskStatus::Done, _) if !is_reviewed => {
            with_retries(|| store.run(ReopenTask::new(&task.id).reason(why))).map(drop)
        }
        _ => Ok(()),
    }
}

impl Job {
    pub fn perform(&self) -> Result<Run> {
        let mut end =
            self.work().unwrap_or_else(|error| self.ending(RunOutcome::Failed, error.message));
        end.tokens = Some(self.output().tokens);
        if self.task.review_of.is_some() {
            // What is left is reused by the next attempt.
            let _ = self.worktree.delete_checkout();
        }
        with_retries(|| self.store.run(end.clone()))
    }

    fn output(&self) -> RunOutput {
        RunOutput::read(&self.run.agent, &self.folder.tail(AGENT_LOGS[0]))
    }

    fn agent(&self) -> Store {
        let session = self.run.session.clone().unwrap_or_default();
        self.store.acting_as(Actor::new(&self.run.agent).in_session(session))
    }

    fn ending(&self, outcome: RunOutcome, detail: impl Into<String>) -> EndRun {
        EndRun::new(&self.run.id, outcome).detail(detail)
    }

    fn command(&self, arguments: &[String]) -> Command {
        let mut command = self.folder.command(arguments);
        for marker in crate::caller::cli_variables().chain(NOT_INHERITED) {
            command.env_remove(marker);
        }
        command.current_dir(&self.worktree.path).env("PWD", &self.worktree.path);
        command.env("CALC_AGENT", &self.run.agent).env("CALC_TASK", &self.run.task);
        command.env("CALC_SESSION", self.run.session.as_deref().unwrap_or_default());
        command
    }

    fn watch(&self, command: Command, logs: [&str; 2]) -> Result<Exit> {
        self.folder
            .watch(command, logs, self.settings.timeout, || self.cancelled.load(Ordering::Relaxed))
    }

    /// Runs the set-up or the check. Returns the run's ending if that did not succeed.
    fn step(&self, name: &str, arguments: &[String]) -> Result<Option<EndRun>> {
        if arguments.is_empty() {
            return Ok(None);
        }
        let log = format!("{name}.log");
        let exit = self.watch(self.command(arguments), [&log, &log])?;
        self.worktree.exclude_untracked()?;
        let output = || last_lines(&self.folder.tail(&log));
        Ok(match exit {
            Exit::Status(status) if status.success() => {
                self.folder.write(&format!("{name}.passed"), "")?;
                None
            }
            Exit::Status(status) => Some(self.ending(
                RunOutcome::Failed,
                format!("the {name} failed ({status}):\n{}", output()),
            )),
            Exit::TimedOut => {
                Some(self.ending(
                    RunOutcome::TimedOut,
                    format!("the {name} took too long:\n{}", output()),
                ))
            }
            Exit::Cancelled => {
                Some(self.ending(RunOutcome::Stopped, format!("stopped during the {name}")))
            }
        })
    }

    fn work(&self) -> Result<EndRun> {
        if !self.worktree.is_prepared() {
            if let Some(end) = self.step("setup", &self.settings.setup)? {
                return Ok(end);
            }
            self.worktree.mark_prepared()?;
        }
        let app = App::new(&self.agent(), Some(&self.worktree.path), Policy::COMMAND);
        let prompt = super::prompt::build(&app, &self.run, &self.settings.check)?;
        let prompt = self.folder.write("prompt.md", &prompt)?;
        let mut command = self.command(&self.launch.words);
        command.envs(self.launch.variables.iter().copied());
        command.stdin(File::open(&prompt).map_err(|cause| Error::io("read", &prompt, &cause))?);
        let exit = self.watch(command, AGENT_LOGS)?;
        self.settle(exit, &self.output())
    }

    fn settle(&self, exit: Exit, output: &RunOutput) -> Result<EndRun> {
        let task = self.store.run(ShowTask::new(&self.run.task))?;
        let is_own = task.owner.as_ref() == Some(&self.run.handle);
        let was_submitted = task.review != self.task.review;
        if task.review_of.is_none() {
            if let Some(snapshot) = task.commit.as_ref().filter(|_| was_submitted && is_own) {
                self.worktree.adopt(snapshot)?;
            }
            self.worktree.commit(&task.title)?;
        }
        let finished = |detail: String| Ok(self.ending(RunOutcome::Finished, detail));
        match (task.status, task.verdict) {
            (TaskStatus::Todo | TaskStatus::Doing, _) if is_own && was_submitted => {
                finished("submitted, and sent back".into())
            }
            // The agent released its task, which is a failure. If a person did, the run was cancelled.
            (TaskStatus::Todo, _) if exit != Exit::Cancelled => Ok(self
                .fault(exit, output)
                .unwrap_or_else(|| self.ending(RunOutcome::Failed, "it put the task back"))),
            _ if !is_own || task.status == TaskStatus::Dropped => {
                Ok(self.ending(RunOutcome::Stopped, "the task was taken from it"))
            }
            (_, Some(verdict)) => finished(verdict.to_string()),
            (TaskStatus::Doing, _) => match self.fault(exit, output) {
                Some(end) => Ok(end),
                None => self.submit(&task, output),
            },
            (TaskStatus::Review | TaskStatus::Done, _) if task.review_of.is_none() => {
                let Some(end) = self.step("check", &self.settings.check)? else {
                    return finished(
                        if task.status == TaskStatus::Done { "done" } else { "submitted" }.into(),
                    );
                };
                withdraw(&self.store, &self.run, "the check has not passed")?;
                Ok(end)
            }
            (status, _) => finished(format!("{status}: {}", task.reason.unwrap_or_default())),
        }
    }

    /// The run's ending, if the agent did not simply come to the end of its work.
    fn fault(&self, exit: Exit, output: &RunOutput) -> Option<EndRun> {
        let status = match exit {
            Exit::Cancelled => {
                return Some(self.ending(
                    RunOutcome::Stopped,
                    "stopped; its work so far is in the task's worktree",
                ));
            }
            Exit::TimedOut => {
                let detail = format!(
                    "no end within {}; its work so far is in the task's worktree",
                    self.settings.timeout
                );
                return Some(self.ending(RunOutcome::TimedOut, detail));
            }
            Exit::Status(status) => status,
        };
        let has_failed = !status.success() || output.error.is_some();
        let errors =
            if has_failed { last_lines(&self.folder.tail(AGENT_LOGS[1])) } else { String::new() };
        let cause =
            output.error.as_ref().map_or(output.reply.clone(), |error| format!("Error: {error}"));
        let words = format!("{errors}\n{cause}");
        // A successful run's summary may mention limits, so only its last line can be a notice.
        let lines = words.lines().rev().take(if has_failed { usize::MAX } else { 1 });
        if let Some(notice) = self.rules.limit_in(&self.run.agent, lines) {
            let until = resets_at(&notice, self.store.now().ok()?, self.settings.limit_lasts);
            return Some(
                self.ending(RunOutcome::Limited, notice)
                    .unavailable_until(until)
                    .excused(self.waits_for_limits),
            );
        }
        has_failed.then(|| {
            self.ending(RunOutcome::Failed, format!("it failed ({status}):\n{}", words.trim()))
        })
    }

    fn submit(&self, task: &Task, output: &RunOutput) -> Result<EndRun> {
        let failed =
            |what: &str| Ok(self.ending(RunOutcome::Failed, format!("{what}\n{}", output.reply)));
        if task.review_of.is_some() {
            return failed("it gave no verdict");
        }
        if let Some(before) = task.commit.as_ref().or(self.run.base.as_ref())
            && !self.worktree.differs_from(before)?
            && !self.was_withdrawn(task)?
        {
            return failed("it changed nothing");
        }
        let commit = self.worktree.head()?;
        if let Some(end) = self.step("check", &self.settings.check)? {
            return Ok(end);
        }
        let submit = SubmitTask::new(&task.id).commit(commit).summary(&output.reply);
        let task = match with_retries(|| self.agent().run(submit.clone())) {
            // The agent checked out, and its handle has gone to another session.
            Err(error) if error.code == ErrorCode::NotYours => {
                with_retries(|| self.store.acting_as(self.run.handle.as_str()).run(submit.clone()))
            }
            submitted => submitted,
        }?;
        Ok(self.ending(RunOutcome::Finished, format!("submitted as {}", task.stages.join(" and "))))
    }

    /// Whether the last submit was taken back unjudged, so that the same work may be offered again.
    fn was_withdrawn(&self, task: &Task) -> Result<bool> {
        let stages = task.stages.iter().map(|stage| self.store.run(ShowTask::new(stage)));
        let stages = stages.collect::<Result<Vec<_>>>()?;
        Ok(!stages.is_empty() && stages.iter().all(|stage| stage.verdict.is_none()))
    }
}
