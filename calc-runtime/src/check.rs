//! Running the approved set-up and check, and saying why one failed.

use std::process::Command;

use calc_core::internal::{mask, telling_lines};
use calc_core::{OrchestratorConfig, Project, Result};

use crate::git::worktree::{Scratch, Worktree, submodules};
use crate::supervise::{Exit, RunFolder};
use crate::{Guarded, Trust};

const COMPLAINT_BYTES: usize = 4000;

/// Why the set-up or the check did not succeed.
#[derive(Debug, Clone)]
pub(crate) enum Failure {
    Failed(String),
    TimedOut(String),
    Cancelled(String),
}

impl Failure {
    pub fn into_text(self) -> String {
        let (Self::Failed(text) | Self::TimedOut(text) | Self::Cancelled(text)) = self;
        text
    }
}

/// Refuses a set-up or a check that nobody has approved.
pub(crate) fn require_approval(project: &Project, settings: &OrchestratorConfig) -> Result<()> {
    for (name, command) in [("setup", &settings.setup), ("check", &settings.check)] {
        if !command.is_empty() {
            Trust::of(project)?.require(&Guarded::new(format!("orchestrator.{name}"), command))?;
        }
    }
    Ok(())
}

/// Runs programs in worktrees, with their output in one folder.
pub(crate) struct Checker<'a> {
    pub project: &'a Project,
    pub settings: &'a OrchestratorConfig,
    pub folder: &'a RunFolder,
    pub variables: Vec<(&'static str, String)>,
    pub is_cancelled: &'a dyn Fn() -> bool,
}

impl Checker<'_> {
    pub fn command(&self, arguments: &[String], worktree: &Worktree) -> Command {
        let mut command = self.folder.command(arguments, &worktree.path);
        command.envs(self.variables.iter().cloned());
        command
    }

    pub fn watch(&self, command: Command, logs: [&str; 2]) -> Result<Exit> {
        self.folder.watch(command, logs, self.settings.timeout, self.is_cancelled)
    }

    fn step(&self, name: &str, arguments: &[String], place: &Worktree) -> Result<Option<Failure>> {
        let log = format!("{name}.log");
        self.folder.write(&log, "")?;
        let exit = self.watch(self.command(arguments, place), [&log, &log])?;
        self.folder.mask(&log);
        let output = || match complaint(&self.folder.tail(&log)) {
            lines if lines.is_empty() => "(no output)".to_owned(),
            lines => lines,
        };
        Ok(match exit {
            Exit::Status(status) if status.success() => None,
            Exit::Status(status) => {
                Some(Failure::Failed(format!("the {name} failed ({status}):\n{}", output())))
            }
            Exit::TimedOut => {
                Some(Failure::TimedOut(format!("the {name} took too long:\n{}", output())))
            }
            Exit::Cancelled => Some(Failure::Cancelled(format!("stopped during the {name}"))),
        })
    }

    pub fn set_up(&self, worktree: &Worktree) -> Result<Option<Failure>> {
        match self.settings.setup.is_empty() {
            true => Ok(None),
            false => worktree.recording(|| self.step("setup", &self.settings.setup, worktree)),
        }
    }

    pub fn check(&self, worktree: &Worktree) -> Result<Option<Failure>> {
        match self.settings.check.is_empty() {
            true => Ok(None),
            false => self.step("check", &self.settings.check, worktree),
        }
    }

    /// A clean checkout of `tree` on top of `commit`, with its submodules. `author` is the worktree
    /// that the work was done in, which may alone have a submodule's new commit.
    pub fn scratch(&self, commit: &str, tree: &str, author: Option<&Worktree>) -> Result<Scratch> {
        let scratch = Scratch::new(self.project, commit, tree)?;
        let mut sources = vec![self.project.root().to_owned()];
        sources.extend(author.map(|author| author.path.clone()));
        // The check fails if it needs a submodule that could not be had.
        submodules::update(&scratch.worktree.git, &sources)?;
        Ok(scratch)
    }

    /// Runs the set-up and the check on a clean checkout, so that nothing but `commit` is judged.
    pub fn verify(&self, commit: &str, author: Option<&Worktree>) -> Result<Option<Failure>> {
        if self.settings.check.is_empty() {
            return Ok(None);
        }
        let Scratch { worktree, .. } = &self.scratch(commit, commit, author)?;
        let failure = match self.set_up(worktree)? {
            None => self.check(worktree)?,
            failure => failure,
        };
        author.map(|author| author.learn_from(worktree)).transpose()?;
        Ok(failure)
    }
}

/// What a failed program's output says went wrong, with no secret in it.
pub(crate) fn complaint(output: &str) -> String {
    telling_lines(&mask(output), COMPLAINT_BYTES)
}
