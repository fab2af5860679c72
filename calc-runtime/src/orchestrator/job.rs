//! One headless run: set-up, the agent, the check, and recording the outcome.
//!
//! The outcome is read from the store and from git, not from what the agent says.

use std::fs::File;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use calc_core::internal::{Limit, mask};
use calc_core::{
    Actor, DropTask, EndRun, Error, ErrorCode, OrchestratorConfig, Project, ReopenTask, Result,
    Run, RunOutcome, ShowTask, Store, SubmitTask, Task, TaskStatus,
};

use super::prepare::{Step, named, send_back};
use crate::ScreenRules;
use crate::agents::headless::{HeadlessCommand, RunOutput, last_lines};
use crate::app::{App, Policy};
use crate::check::{Checker, Failure};
use crate::git::command::{Merge, listed};
use crate::git::work::Work;
use crate::git::worktree::Worktree;
use crate::supervise::{Exit, RunFolder};

/// In a run's folder once its work has passed the check.
pub(super) const CHECK_PASSED: &str = "check.passed";
pub(super) const AGENT_LOGS: [&str; 2] = ["stdout.log", "stderr.log"];

#[derive(Debug)]
pub(super) struct Job {
    /// Acts as the orchestrator.
    pub store: Store,
    pub run: Run,
    /// As it was before the run.
    pub task: Task,
    pub project: Project,
    pub worktree: Worktree,
    /// The merges of its dependencies, if their result has never been checked.
    pub unchecked: Vec<Step>,
    /// The branch that the work is meant for.
    pub branch: Option<String>,
    pub folder: RunFolder,
    pub launch: HeadlessCommand,
    pub settings: OrchestratorConfig,
    pub rules: ScreenRules,
    pub cancelled: Arc<AtomicBool>,
}

/// Repeats a write while the store is busy or its database is restarting, up to seven attempts.
pub(crate) fn with_retries<T>(mut write: impl FnMut() -> Result<T>) -> Result<T> {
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
    /// `warn` is given what a person should hear of, whatever the outcome.
    pub fn perform(&self, warn: &dyn Fn(String)) -> Result<Run> {
        let is_cancelled = || self.cancelled.load(Ordering::Relaxed);
        let variables = vec![
            ("CALC_AGENT", self.run.agent.clone()),
            ("CALC_TASK", self.run.task.clone()),
            ("CALC_SESSION", self.run.session.clone().unwrap_or_default()),
        ];
        let Self { project, settings, folder, .. } = self;
        let checker = Checker { project, settings, folder, variables, is_cancelled: &is_cancelled };
        let mut output = RunOutput::default();
        let mut end = self
            .work(&checker, &mut output)
            .unwrap_or_else(|error| self.ending(RunOutcome::Failed, error.message));
        (end.tokens, end.cost_usd) = (Some(output.usage.tokens), output.usage.cost_usd);
        let mut notes = Vec::from_iter(folder.survivors());
        match (&self.task.review_of, &self.task.commit) {
            // What a reviewer left is reported when the work lands, if it is still the only copy.
            (Some(_), Some(commit)) => drop(self.worktree.remove_if_spent(commit, &[])),
            (Some(_), None) => {}
            (None, _) => notes
                .extend(self.worktree.left_out(&self.store, &self.run.task).unwrap_or_default()),
        }
        for note in notes {
            warn(format!("{}: {note}", self.run.task));
            end.detail = Some(format!("{}\n{note}", end.detail.unwrap_or_default().trim_end()));
        }
        // Only now, since masking may spoil the JSON that the outcome is read from.
        AGENT_LOGS.into_iter().for_each(|log| folder.mask(log));
        end.detail = end.detail.map(|detail| mask(&detail).into_owned());
        with_retries(|| self.store.run(end.clone()))
    }

    /// The limit that the agent's output tells of, supposing that it did not come to the end of its work.
    fn limit(&self, output: &RunOutput, errors: &str) -> Option<Limit> {
        output.limit(&self.rules, &self.run.agent, errors, self.store.now().ok()?)
    }

    /// Tells the store of the agent's quota, and of any limit.
    fn observe(&self, output: &RunOutput, limit: Option<Limit>) -> Result<()> {
        let observed = output.observed(limit, self.store.now()?);
        with_retries(|| self.store.observe_agent(&self.run.agent, &Vec::from_iter(&observed)))
    }

    fn ending_at(&self, limit: Limit) -> EndRun {
        self.ending(RunOutcome::Limited, limit.notice).excused(true)
    }

    fn agent(&self) -> Store {
        let session = self.run.session.clone().unwrap_or_default();
        self.store.acting_as(Actor::new(&self.run.agent).in_session(session))
    }

    fn ending(&self, outcome: RunOutcome, detail: impl Into<String>) -> EndRun {
        EndRun::new(&self.run.id, outcome).detail(detail)
    }

    fn ending_for(&self, failure: Failure) -> EndRun {
        let outcome = match failure {
            Failure::Failed(_) => RunOutcome::Failed,
            Failure::TimedOut(_) => RunOutcome::TimedOut,
            Failure::Cancelled(_) => RunOutcome::Stopped,
        };
        self.ending(outcome, failure.into_text())
    }

    /// Checks the merge of the task's dependencies. If it fails, the one whose merge broke it goes
    /// back, since it would otherwise fail again when it lands.
    fn check_dependencies(&self, checker: &Checker) -> Result<Option<EndRun>> {
        let verify = |commit: &str| checker.verify(commit, Some(&self.worktree));
        let last = self.unchecked.last().map(|last| verify(&last.after)).transpose()?;
        let Some(mut failure) = last.flatten() else { return Ok(None) };
        for (place, step) in self.unchecked.iter().enumerate().rev() {
            if let Failure::Cancelled(_) = failure {
                return Ok(Some(self.ending_for(failure)));
            } else if let Some(earlier) = verify(&step.before)? {
                failure = earlier;
                continue;
            }
            let others: Vec<_> = self.unchecked[..place].iter().map(|it| it.task.clone()).collect();
            let reason =
                format!("merged with {}, {}", named(&others, &self.branch), failure.into_text());
            let detail = format!("{} was sent back first: {reason}", step.task);
            let send_back = send_back(&step.task, &step.work, reason, others, &self.branch);
            return match with_retries(|| self.store.run(send_back.clone())) {
                // A refusal means that another run has just sent it back.
                Err(error) if error.code != ErrorCode::WrongState => Err(error),
                _ => Ok(Some(self.ending(RunOutcome::Stopped, detail))),
            };
        }
        // The branch fails by itself, which this task may be meant to mend.
        Ok(None)
    }

    /// Returns the run's ending if `commit` is not fit for a reviewer.
    fn check(&self, checker: &Checker, commit: &str) -> Result<Option<EndRun>> {
        let (git, failed) =
            (&self.worktree.git, |detail| Ok(Some(self.ending(RunOutcome::Failed, detail))));
        if let Some(base) = &self.run.base {
            let marked = git.new_conflict_markers(base, commit)?;
            let work = Work { commit: commit.to_owned(), bases: Vec::new() };
            if !marked.is_empty() {
                return failed(format!("it left conflict markers in {}", listed(&marked)));
            } else if !git.contains(commit, base)?
                && let Merge::Conflicts(files) = work.apply_to(git, base)?
            {
                return failed(format!("it still conflicts in {}", listed(&files)));
            }
        }
        if let Some(failure) = checker.verify(commit, Some(&self.worktree))? {
            return Ok(Some(self.ending_for(failure)));
        }
        self.folder.write(CHECK_PASSED, "").map(|_| None)
    }

    fn work(&self, checker: &Checker, output: &mut RunOutput) -> Result<EndRun> {
        if let Some(end) = self.check_dependencies(checker)? {
            return Ok(end);
        }
        if !self.worktree.is_prepared() {
            match checker.set_up(&self.worktree)? {
                None => self.worktree.mark_prepared()?,
                // The conflict itself may be what breaks the set-up.
                Some(Failure::Failed(_)) if self.task.conflict.is_some() => {}
                Some(failure) => return Ok(self.ending_for(failure)),
            }
        }
        let app = App::new(&self.agent(), Some(&self.worktree.path), Policy::COMMAND);
        let prompt = super::prompt::build(&app, &self.run, &self.settings, &self.worktree)?;
        let prompt =
            self.launch.note.iter().fold(prompt, |prompt, note| format!("{prompt}\n{note}\n"));
        let prompt = self.folder.write("prompt.md", &prompt)?;
        let mut command = checker.command(&self.launch.words, &self.worktree);
        command.envs(self.launch.variables.iter().cloned());
        command.envs(
            self.worktree.ignoring_made_files()?.map(|value| ("GIT_CONFIG_PARAMETERS", value)),
        );
        command.stdin(File::open(&prompt).map_err(|cause| Error::io("read", &prompt, &cause))?);
        let exit = checker.watch(command, AGENT_LOGS)?;
        let agent = &self.run.agent;
        let read = RunOutput::read(agent, &self.folder.read(AGENT_LOGS[0]));
        *output = read.with_transcript(agent, &self.worktree.path, self.store.now()?);
        let mut limit = None;
        if let Exit::Status(status) = exit {
            *output = std::mem::take(output).with_status(agent, status);
            if !status.success() || output.error.is_some() {
                limit = self.limit(output, &self.folder.tail(AGENT_LOGS[1]));
            }
        }
        // Whatever became of the task, since it may have met the limit just after submitting.
        self.observe(output, limit.clone())?;
        self.settle(checker, exit, output, limit)
    }

    fn settle(
        &self,
        checker: &Checker,
        exit: Exit,
        output: &RunOutput,
        limit: Option<Limit>,
    ) -> Result<EndRun> {
        let fault = limit.map(|limit| self.ending_at(limit)).or_else(|| self.fault(exit, output));
        let task = self.store.run(ShowTask::new(&self.run.task))?;
        let is_own = task.owner.as_ref() == Some(&self.run.handle);
        let was_submitted = task.review != self.task.review;
        let mut unresolved = None;
        if task.review_of.is_none() {
            self.worktree.clear_git_locks();
            let submitted = task.commit.as_deref().filter(|_| was_submitted && is_own);
            unresolved = self.worktree.commit(&self.store, &task, submitted)?;
        }
        let unresolved = unresolved
            .map(|what| self.ending(RunOutcome::Failed, format!("{what}\n{}", output.reply)));
        let finished = |detail: String| Ok(self.ending(RunOutcome::Finished, detail));
        match (task.status, task.verdict) {
            (TaskStatus::Todo | TaskStatus::Doing, _) if is_own && was_submitted => {
                finished("submitted, and sent back".into())
            }
            // The agent released its task, which is a failure. If a person did, the run was cancelled.
            (TaskStatus::Todo, _) if exit != Exit::Cancelled => {
                Ok(fault.unwrap_or_else(|| self.ending(RunOutcome::Failed, "it put the task back")))
            }
            _ if !is_own || task.status == TaskStatus::Dropped => {
                Ok(self.ending(RunOutcome::Stopped, "the task was taken from it"))
            }
            (_, Some(verdict)) => finished(verdict.to_string()),
            (TaskStatus::Doing, _) => match fault.or(unresolved) {
                Some(end) => Ok(end),
                None => self.submit(checker, &task, output),
            },
            (TaskStatus::Review | TaskStatus::Done, _) if task.review_of.is_none() => {
                let pinned = match &task.evidence {
                    Some(evidence) => evidence.commit.clone(),
                    None => task.commit.clone(),
                };
                let pinned = pinned.map_or_else(|| self.worktree.head(), Ok)?;
                let Some(end) =
                    unresolved.map_or_else(|| self.check(checker, &pinned), |end| Ok(Some(end)))?
                else {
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
        (!status.success() || output.error.is_some()).then(|| {
            let errors = last_lines(&self.folder.tail(AGENT_LOGS[1]));
            let cause = output.error.as_ref().map(|error| format!("Error: {error}"));
            let words = format!("{errors}\n{}", cause.as_ref().unwrap_or(&output.reply));
            self.ending(RunOutcome::Failed, format!("it failed ({status}):\n{}", words.trim()))
        })
    }

    fn submit(&self, checker: &Checker, task: &Task, output: &RunOutput) -> Result<EndRun> {
        // A wrapper may exit with 0 after its CLI's notice, but then it has nothing to show.
        let failed = |what: &str| match self.limit(output, "") {
            Some(limit) => {
                self.observe(output, Some(limit.clone())).map(|()| self.ending_at(limit))
            }
            None => Ok(self.ending(RunOutcome::Failed, format!("{what}\n{}", output.reply))),
        };
        if task.review_of.is_some() {
            return failed("it gave no verdict");
        }
        let commit = self.worktree.head()?;
        if self.is_unchanged(task, &commit)? {
            return failed("it changed nothing");
        } else if let Some(end) = self.check(checker, &commit)? {
            return Ok(end);
        }
        let submit = SubmitTask::new(&task.id).commit(commit).summary(mask(&output.reply));
        let task = match with_retries(|| self.agent().run(submit.clone())) {
            // The agent checked out, and its handle has gone to another session.
            Err(error) if error.code == ErrorCode::NotYours => {
                with_retries(|| self.store.acting_as(self.run.handle.as_str()).run(submit.clone()))
            }
            submitted => submitted,
        }?;
        Ok(self.ending(RunOutcome::Finished, format!("submitted as {}", task.stages.join(" and "))))
    }

    fn is_unchanged(&self, task: &Task, commit: &str) -> Result<bool> {
        if let Some(conflict) = &task.conflict {
            // A resolution may keep the files of either side, so only the commit tells.
            let is_rejected =
                task.commit.as_deref() == Some(commit) && !self.was_withdrawn(task)?;
            return Ok(conflict.work == commit || is_rejected);
        }
        let (git, tree) = (&self.worktree.git, self.worktree.git.tree_of(commit)?);
        let is_same = |other: &Option<String>| {
            other.as_ref().is_some_and(|it| git.tree_of(it).is_ok_and(|it| it == tree))
        };
        // A parent whose sub-tasks did all of the work is still reviewed against its criteria.
        let has_no_work = is_same(&self.run.base) && task.progress.is_none();
        Ok(has_no_work || (is_same(&task.commit) && !self.was_withdrawn(task)?))
    }

    /// Whether the last submit was taken back unjudged, so that the same work may be offered again.
    fn was_withdrawn(&self, task: &Task) -> Result<bool> {
        let stages = task.stages.iter().map(|stage| self.store.run(ShowTask::new(stage)));
        let stages = stages.collect::<Result<Vec<_>>>()?;
        Ok(!stages.is_empty() && stages.iter().all(|stage| stage.verdict.is_none()))
    }
}
