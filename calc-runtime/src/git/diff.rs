//! Showing a task's work.

use std::path::Path;

use calc_core::{Error, ErrorCode, Project, Repository, Result, ShowTask, Store, Task, TaskStatus};
use serde::{Deserialize, Serialize};

use super::command::Git;
use super::queue::missing_commit;
use super::work::finished_commit;
use super::worktree::Worktree;

/// A task's work as a patch: what was finished or submitted, or else what its checkout holds now.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct DiffTask {
    /// The task, or its review.
    pub id: String,
}

/// A task's work.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct TaskDiff {
    /// The task.
    pub id: String,
    /// The commit that the work started from; none for a project's first work.
    pub base: Option<String>,
    /// The commit that holds the work. Uncommitted files are in a snapshot.
    pub commit: String,
    /// The files that it changes.
    pub files: Vec<String>,
    /// The patch from `base` to `commit`.
    pub diff: String,
}

impl DiffTask {
    /// Starts from the required fields.
    pub fn new(id: impl Into<String>) -> Self {
        Self { id: id.into() }
    }

    /// Reads it from the repository of the project that holds the folder `start`.
    pub fn run(&self, store: &Store, start: &Path) -> Result<TaskDiff> {
        let (project, mut task) = (Project::find(start)?, store.run(ShowTask::new(&self.id))?);
        if let Some(subject) = &task.review_of {
            task = store.run(ShowTask::new(subject))?;
        }
        let found = project.git_folder().map(|_| latest_work(&project, &task)).transpose()?;
        let commit = found.flatten().ok_or_else(|| {
            let hint = format!("`calc task show {}` says where it stands.", task.id);
            Error::new(ErrorCode::NotFound, format!("{} has no work in git", task.id), hint)
        })?;
        if project.resolve(&commit)?.is_none() {
            return Err(missing_commit(&task.id, &commit));
        }
        let base = match &task.base {
            // A task that was finished without a claim, or claimed after its work was committed.
            base if task.status == TaskStatus::Done
                && task.work_branch.is_none()
                && base.as_ref().is_none_or(|base| *base == commit) =>
            {
                project.parent(&commit)?
            }
            base => base.clone(),
        };
        Ok(TaskDiff {
            id: task.id,
            files: project.changed_files(base.as_deref(), &commit)?,
            diff: project.diff(base.as_deref(), &commit)?,
            base,
            commit,
        })
    }
}

fn latest_work(project: &Project, task: &Task) -> Result<Option<String>> {
    match task.status {
        TaskStatus::Done => return finished_commit(project, task),
        TaskStatus::Review => return Ok(task.commit.clone()),
        _ => {}
    }
    let is_in_hand = task.owner.is_some() && !task.status.is_closed();
    let folder = match Worktree::find(project, task)? {
        Some(worktree) => Some(worktree.path),
        None => project.checkout_of(task.worktree.as_deref()).filter(|_| is_in_hand),
    };
    let Some(folder) = folder else {
        let branch = task.work_branch.as_ref().map(|name| Git::at(project.root()).branch_tip(name));
        return Ok(branch.transpose()?.flatten().or(task.commit.clone()));
    };
    let checkout = Project::find(folder)?;
    match checkout.uncommitted()? {
        files if files.is_empty() => checkout.head(),
        files => checkout.snapshot(&files).map(Some),
    }
}
