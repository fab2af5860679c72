//! Running git as the user would: with their identity, hooks, signing and merge settings.

use std::fs::File;
use std::io::{Read, Seek};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use calc_core::internal::leave_git_hook;
use calc_core::{Error, Project, Result};

use crate::check::complaint;
use crate::git::command::split_names;

/// Set for the user's hooks, so that one which lands in turn does not wait for this landing.
pub(super) const IS_LANDING: &str = "CALC_LANDING";

/// What the user's settings say about merge commits.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum MergeStyle {
    WhereNeeded,
    Always,
    Never,
    Squash,
}

#[derive(Debug)]
pub(super) struct User {
    /// Settings as the user's checkout has them, which a scratch checkout may see otherwise.
    settings: Vec<String>,
    is_known: bool,
    pub style: MergeStyle,
}

fn plain_git(folder: &Path) -> Command {
    let mut git = Command::new("git");
    leave_git_hook(git.current_dir(folder).env(IS_LANDING, "1"));
    git
}

impl User {
    pub fn of(checkout: &Path, branch: &str) -> Result<Self> {
        let git = |arguments: &[&str]| Project::run_git(plain_git(checkout).args(arguments), b"");
        // A hooks folder that is named by a relative path is often ignored, and so only there.
        let hooks = git(&["rev-parse", "--path-format=absolute", "--git-path", "hooks"])?;
        let mut settings = vec![format!("core.hooksPath={}", hooks.trim_end())];
        let (mut by_default, mut by_branch) = (MergeStyle::WhereNeeded, None);
        for entry in split_names(&git(&["config", "--list", "-z"])?) {
            let (name, value) = entry.split_once('\n').unwrap_or((&entry, "true"));
            let section = name.split('.').next().unwrap_or_default();
            if matches!(section, "user" | "author" | "committer" | "commit" | "gpg") {
                settings.push(format!("{name}={value}"));
            } else if name == "merge.ff" {
                by_default = match value.to_lowercase().as_str() {
                    "only" => MergeStyle::Never,
                    "false" | "no" | "off" | "0" => MergeStyle::Always,
                    _ => MergeStyle::WhereNeeded,
                };
            } else if name == format!("branch.{branch}.mergeoptions") {
                by_branch = value.split_whitespace().rev().find_map(|option| match option {
                    "--squash" => Some(MergeStyle::Squash),
                    "--ff-only" => Some(MergeStyle::Never),
                    "--no-ff" => Some(MergeStyle::Always),
                    "--ff" => Some(MergeStyle::WhereNeeded),
                    _ => None,
                });
            }
        }
        let is_known = git(&["var", "GIT_COMMITTER_IDENT"]).is_ok();
        Ok(Self { settings, is_known, style: by_branch.unwrap_or(by_default) })
    }

    pub fn git(&self, folder: &Path) -> Command {
        let mut git = plain_git(folder);
        git.args(self.settings.iter().flat_map(|setting| ["-c", setting]));
        // Maintenance would outlive the scratch checkout that it was started in.
        git.args(["-c", "gc.auto=0", "-c", "maintenance.auto=false"]);
        if !self.is_known {
            git.args(["-c", "user.name=CALC", "-c", "user.email=calc@localhost"]);
        }
        git
    }
}

/// Runs a command that may run hooks, until `must_end` says so. Returns why it failed, if it did.
///
/// Its output goes to a file, since a closed pipe would end it halfway if this process were killed.
pub(super) fn run(
    git: &mut Command,
    must_end: impl Fn(Duration) -> bool,
) -> Result<Option<String>> {
    let failed = |cause| Error::io("run", Path::new("git"), &cause);
    let mut log = tempfile::tempfile().map_err(failed)?;
    let copy = |log: &File| log.try_clone().map_err(failed);
    let mut child = git.stdout(copy(&log)?).stderr(copy(&log)?).spawn().map_err(failed)?;
    let started = Instant::now();
    let status = loop {
        match child.try_wait().map_err(failed)? {
            Some(status) => break status,
            None if must_end(started.elapsed()) => {
                child.kill().and_then(|()| child.wait()).map_err(failed)?;
                return Ok(Some("git did not finish".to_owned()));
            }
            None => std::thread::sleep(Duration::from_millis(3)),
        }
    };
    if status.success() {
        return Ok(None);
    }
    let mut output = Vec::new();
    log.rewind().and_then(|()| log.take(1 << 22).read_to_end(&mut output)).map_err(failed)?;
    let said = complaint(&String::from_utf8_lossy(&output));
    Ok(Some(if said.is_empty() { status.to_string() } else { said }))
}
