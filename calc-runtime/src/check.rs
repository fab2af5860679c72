//! Running the approved set-up and check, and saying why one failed.

use std::process::Command;
use std::sync::LazyLock;

use calc_core::internal::{leave_git_hook, printable};
use calc_core::{OrchestratorConfig, Project, Result};
use regex_lite::Regex;

use crate::git::worktree::{Scratch, Worktree, submodules};
use crate::supervise::{Exit, RunFolder};
use crate::{Guarded, Trust};

/// With the agent CLIs' own, the variables that would make an agent, or its `calc`, act as whoever
/// started the orchestrator.
const NOT_INHERITED: [&str; 3] = ["AI_AGENT", "TMUX", "TMUX_PANE"];

const MAX_LINES: usize = 30;
/// How many lines after a telling one are kept with it.
const CONTEXT_LINES: usize = 3;
const MAX_LINE_CHARS: usize = 300;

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
        let mut command = self.folder.command(arguments);
        for marker in crate::caller::cli_variables().chain(NOT_INHERITED) {
            command.env_remove(marker);
        }
        leave_git_hook(&mut command);
        command.current_dir(&worktree.path).env("PWD", &worktree.path);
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
        let output = || match telling_lines(&self.folder.tail(&log)) {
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

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// The lines of a failed program's output that say what went wrong, indented as they were.
pub(crate) fn telling_lines(log: &str) -> String {
    static COLOUR: LazyLock<Regex> = LazyLock::new(|| pattern(r"\x1b\[[0-9;?]*[A-Za-z]"));
    static NOISE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"\[ *\d+%\]$|^[.FEsSxX]{3,}$|^[\s=_*-]*$|^=+ (FAILURES|ERRORS|short test summary info) =+$",
            r"|\.\.\. (ok|ignored)$|\bPASS(ED)?\b|^ok\b|^\s*(✓|✔|Compiling |Downloaded )",
        ))
    });
    static TELLING: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"(?i)(error|exception)s?\b|\b(fail(s|ed|ing|ures?)?|fatal|panic(ked)?|assert\w*",
            r"|traceback|expected|not ok)\b|^E\s|^>\s|^_{3,} |✗|✕|✖|●",
        ))
    });
    static RULE: LazyLock<Regex> = LazyLock::new(|| pattern("(={4,}|_{4,})"));

    let shown = |line: &str| {
        // A progress bar redraws its line, and only the last drawing stays on a screen.
        let line = line.trim_end().rsplit('\r').next().unwrap_or_default();
        let line: String = line.chars().take(4 * MAX_LINE_CHARS).collect();
        printable(&COLOUR.replace_all(&line, "")).chars().take(MAX_LINE_CHARS).collect::<String>()
    };
    let mut lines: Vec<_> = log.lines().rev().take(5000).map(shown).collect();
    lines.retain(|line| !NOISE.is_match(line));
    lines.reverse();
    let last = lines.len().saturating_sub(CONTEXT_LINES);
    let telling: Vec<_> = (0..lines.len()).filter(|at| TELLING.is_match(&lines[*at])).collect();
    let mut kept: Vec<_> = telling.iter().flat_map(|at| *at..=at + CONTEXT_LINES).collect();
    kept.retain(|at| *at < last);
    kept.sort_unstable();
    kept.dedup();
    if telling.is_empty() {
        kept = (lines.len().saturating_sub(MAX_LINES)..last).collect();
    }
    kept.truncate(MAX_LINES - CONTEXT_LINES);
    kept.extend(last..lines.len());
    let short = |at: usize| {
        RULE.replace_all(&lines[at], |rule: &regex_lite::Captures| rule[0][..3].to_owned())
    };
    kept.into_iter().map(short).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::telling_lines;

    #[test]
    fn a_failure_is_told_without_progress_or_colour() {
        let dots = format!("{} [ 40%]\n", ".".repeat(70)).repeat(60);
        let log = format!(
            "===== test session starts =====\ncollected 900 items\n{dots}tests/test_pay.py ..F. [100%]\n\
             ====== FAILURES ======\n______ test_refund ______\n\n    def test_refund():\n\
             >       assert refund(5) == 5\n\x1b[31mE       assert 4 == 5\x1b[0m\n\n\
             tests/test_pay.py:9: AssertionError\n====== 1 failed, 899 passed in 2s ======\n"
        );
        let expected = "___ test_refund ___\n    def test_refund():\n>       assert refund(5) == 5\n\
                        E       assert 4 == 5\ntests/test_pay.py:9: AssertionError\n\
                        === 1 failed, 899 passed in 2s ===";
        assert_eq!(telling_lines(&log), expected);
    }

    #[test]
    fn an_early_error_outlasts_a_long_tail() {
        let log = format!("error: no such table\n  at db.rs:4\n{}", "cleaning up\n".repeat(500));
        assert!(telling_lines(&log).starts_with("error: no such table\n  at db.rs:4\n"));
        assert_eq!(telling_lines(&"line\n".repeat(500)).lines().count(), 30);
    }
}
