//! Merging finished work into the user's branch.

use std::path::Path;
use std::process::Command;

use calc_core::internal::one_line;
use calc_core::{
    CommentOnTask, Error, ErrorCode, ListTasks, Project, Repository, Result, ShowTask, Store,
    SurveyWork, Task, TaskStatus,
};
use serde::{Deserialize, Serialize};

use super::worktree::{Worktree, finished_work, git};

/// A task whose work is now on a branch.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Landing {
    /// The task.
    #[serde(flatten)]
    pub task: Task,
    /// The branch.
    pub branch: String,
    /// Its worktree, if that was kept because it has further work.
    pub kept_worktree: Option<String>,
}

/// The finished tasks that still have a worktree, in the order that they finished.
pub fn unlanded(store: &Store, folder: impl AsRef<Path>) -> Result<Vec<Task>> {
    let project = Project::find(folder)?;
    let mut tasks = store.run(ListTasks::new().status(TaskStatus::Done).all(true))?.tasks;
    tasks.retain(|task| {
        task.review_of.is_none()
            && Worktree::find(&project, &task.id).is_ok_and(|found| found.is_some())
    });
    tasks.reverse();
    Ok(tasks)
}

/// Merges a finished task's work into the branch that is checked out in `folder`, and removes the
/// task's worktree. After a conflict the branch is as it was. Nothing is pushed.
pub fn land(store: &Store, folder: impl AsRef<Path>, id: &str) -> Result<Landing> {
    let (project, task) = (Project::find(folder)?, store.run(ShowTask::new(id))?);
    let id = &task.id;
    let refuse = |message: String, hint: &str| Error::new(ErrorCode::WrongState, message, hint);
    if let Some(subject) = &task.review_of {
        return Err(refuse(format!("{id} is a review"), &format!("Land {subject}.")));
    } else if task.status != TaskStatus::Done {
        let message = format!("{id} is not done: its status is {}", task.status);
        return Err(refuse(message, "Only approved or finished work is landed."));
    } else if store.run(SurveyWork::new())?.running.iter().any(|open| open.task.id == *id) {
        return Err(refuse(
            format!("an agent is still running on {id}"),
            "Wait for it, or run `calc stop`.",
        ));
    }
    let commit =
        project.git_folder().map(|_| finished_work(&project, &task)).transpose()?.flatten();
    let commit = commit.ok_or_else(|| {
        Error::new(
            ErrorCode::NoEvidence,
            format!("{id} has no commit to land"),
            "`calc task show` says what backs it.",
        )
    })?;
    let branch = git(project.checkout(), &["branch", "--show-current"])?;
    if branch.is_empty() || branch.starts_with("calc/T-") {
        let message = "no branch of yours is checked out here".to_owned();
        return Err(refuse(
            message,
            "Run it in your own checkout, on the branch that should get the work.",
        ));
    }
    let is_landed = |commit: &str| {
        git(project.checkout(), &["merge-base", "--is-ancestor", commit, "HEAD"]).is_ok()
    };
    let mut task = task.clone();
    if !is_landed(&commit) {
        merge(&project, &task, &commit)?;
        task = store.run(CommentOnTask::new(id, format!("Landed on {branch}.")))?;
    }
    let mut kept_worktree = None;
    if let Some(worktree) = Worktree::find(&project, id)? {
        match is_landed(&worktree.commit("Keep the work that followed the approval")?) {
            true => worktree.delete_with_branch()?,
            false => kept_worktree = Some(worktree.path.display().to_string()),
        }
    }
    Ok(Landing { task, branch, kept_worktree })
}

fn merge(project: &Project, task: &Task, commit: &str) -> Result<()> {
    let checkout = project.checkout();
    if project.resolve("MERGE_HEAD")?.is_some() {
        return Err(Error::new(
            ErrorCode::WrongState,
            "a merge is under way here",
            "Finish it first.",
        ));
    }
    // The merge is the user's own, with their name and their hooks, if git knows who they are.
    let mut merge = Command::new("git");
    let is_known = Project::run_git(
        Command::new("git").current_dir(checkout).args(["var", "GIT_COMMITTER_IDENT"]),
        b"",
    );
    if is_known.is_err() {
        merge = Project::git_command(checkout);
    }
    let message = format!("Land {}: {}", task.id, one_line(&task.title, 200));
    merge.current_dir(checkout).args([
        "merge",
        "--no-edit",
        "--no-squash",
        "--commit",
        "-m",
        &message,
        "--end-of-options",
        commit,
    ]);
    let Err(failure) = Project::run_git(&mut merge, b"") else { return Ok(()) };
    let conflicts = git(checkout, &["diff", "--name-only", "--diff-filter=U"])?;
    if project.resolve("MERGE_HEAD")?.is_some() {
        git(checkout, &["merge", "--abort"])?;
    }
    let (cause, hint) = match conflicts.is_empty() {
        true => {
            (failure.message.clone(), "Commit or stash your changes, and land it again.".to_owned())
        }
        false => (
            format!("it conflicts in {}", one_line(&conflicts, 300)),
            format!("Run `git merge {commit}`, resolve it, and land it again."),
        ),
    };
    Err(Error::new(ErrorCode::Refused, format!("{} was not landed: {cause}", task.id), hint)
        .caused_by(failure))
}
