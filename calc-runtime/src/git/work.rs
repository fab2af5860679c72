//! A task's own change, which can be applied to any commit and recognised in any history.

use calc_core::{Project, Result, Task};

use super::command::{Git, MAX_PATHS, Merge};
use super::worktree::{self, Worktree};

/// How many of the commits that touch a task's files are searched for its work.
const SEARCHED: &str = "--max-count=100";
/// The trailer by which a commit names its task.
pub(crate) const TASK_TRAILER: &str = "Task";
/// The subject of a commit that only joins histories.
pub(crate) const NEWER_BASE: &str = "Move to a newer base";

/// The change that `commit` makes to `bases`. With no bases it is all that `commit` adds to a branch.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Work {
    pub commit: String,
    pub bases: Vec<String>,
}

/// The commit that holds a finished task's work. It may be missing from this repository.
pub(crate) fn finished_commit(project: &Project, task: &Task) -> Result<Option<String>> {
    let Some(evidence) = &task.evidence else { return Ok(None) };
    let landed = task.landed.as_ref().map(|landed| &landed.work);
    if let Some(commit) = evidence.commit.as_ref().or(landed) {
        return Ok(Some(commit.clone()));
    }
    match task.to_land || Worktree::find(project, task)?.is_some() {
        true => Git::at(project.root()).branch_tip(&worktree::branch_of(task)),
        false => Ok(None),
    }
}

/// A commit with the files of `commit` that also descends from `bases`, so that a merge with it
/// leaves out all that came before them. Landing makes new commits, so git cannot tell by itself.
pub(crate) fn covering(git: &Git, commit: &str, bases: &[String]) -> Result<String> {
    let mut parents = vec![commit];
    for base in bases {
        if !parents.contains(&base.as_str()) && !git.contains(commit, base)? {
            parents.push(base);
        }
    }
    match parents.len() {
        1 => Ok(commit.to_owned()),
        _ => git.commit_tree(&format!("{commit}^{{tree}}"), &parents, NEWER_BASE),
    }
}

impl Work {
    pub fn apply_to(&self, git: &Git, commit: &str) -> Result<Merge> {
        git.merge_trees(&covering(git, commit, &self.bases)?, &self.commit)
    }

    /// Whether applying it to `commit` would change nothing.
    pub fn is_in(&self, git: &Git, commit: &str) -> Result<bool> {
        let tree = git.tree_of(commit)?;
        Ok(matches!(self.apply_to(git, commit)?, Merge::Tree(merged) if merged == tree))
    }

    /// The files that it changes, seen from the branch at `tip`.
    pub fn files(&self, git: &Git, tip: &str) -> Result<Vec<String>> {
        match git.merge_base(&covering(git, tip, &self.bases)?, &self.commit)? {
            Some(base) => git.changed_files(&base, &self.commit),
            None => Ok(Vec::new()),
        }
    }

    /// The commit by which a squash, a rebase or a cherry-pick brought it to the branch at `tip`,
    /// whatever was edited afterwards.
    pub fn find_copy(&self, git: &Git, tip: &str, task: &str) -> Result<Option<String>> {
        let files = self.files(git, tip)?;
        if files.is_empty() {
            return Ok(None);
        }
        let format = format!("--format=%H %(trailers:key={TASK_TRAILER},valueonly,separator=%x20)");
        let range = format!("{}..{tip}", self.commit);
        let mut log = vec!["log", SEARCHED, "--no-follow", &format, &range, "--"];
        log.extend(files.iter().take(MAX_PATHS).map(String::as_str));
        for line in git.lines(&log)? {
            let words: Vec<_> = line.split_whitespace().collect();
            let [commit, tasks @ ..] = &words[..] else { continue };
            if (tasks.is_empty() || tasks.contains(&task)) && self.is_in(git, commit)? {
                // Work that deletes a file is also "in" every commit from before that file.
                let parent = git.resolve(&format!("{commit}^"))?;
                if !parent.map_or(Ok(false), |parent| self.is_in(git, &parent))? {
                    return Ok(Some((*commit).to_owned()));
                }
            }
        }
        Ok(None)
    }
}
