//! Removing the worktrees and the branch of a task that has landed, as far as that loses nothing.

use calc_core::{ErrorCode, Project, Result, ShowTask, Store, Task, TaskStatus};

use crate::git::command::Git;
use crate::git::worktree::{Worktree, branch_of, checkouts_of};

/// Returns the path of the task's worktree and the reason, if it stays. The work has landed by
/// now, so trouble here is a reason or a warning, and never a failure.
pub(super) fn after_landing(
    project: &Project,
    task: &Task,
    work: &str,
    dry_run: bool,
    warnings: &mut Vec<String>,
) -> Option<(String, String)> {
    let files = task.evidence.iter().flat_map(|evidence| &evidence.files);
    let evidence: Vec<_> = files.map(|file| file.path.clone()).collect();
    let remove = |worktree: &Worktree| {
        let outcome = match dry_run {
            true => worktree.reason_to_keep(work, &evidence),
            false => worktree.remove_if_spent(work, &evidence),
        };
        let reason = outcome.unwrap_or_else(|error| Some(error.message))?;
        Some((worktree.path.display().to_string(), reason))
    };
    for (path, reason) in Worktree::of_reviews(project, task).ok()?.iter().filter_map(remove) {
        warnings
            .push(format!("The worktree of a review of {} stays, since {reason}: {path}", task.id));
    }
    let worktree = Worktree::find(project, task).ok()?;
    let kept = worktree.as_ref().and_then(remove);
    if kept.is_none() && !dry_run && (worktree.is_some() || task.work_branch.is_some()) {
        let branch = branch_of(task);
        match delete_branch(project, &branch, work) {
            Ok(None) => {}
            Ok(Some(reason)) => {
                warnings.push(format!("The branch {branch} stays, since {reason}."))
            }
            Err(error) => warnings.push(format!("The branch {branch} stays: {error}")),
        }
    }
    kept
}

fn delete_branch(project: &Project, branch: &str, work: &str) -> Result<Option<&'static str>> {
    let git = Git::at(project.root());
    let Some(tip) = git.branch_tip(branch)? else { return Ok(None) };
    if !git.contains(work, &tip)? && git.tree_of(&tip)? != git.tree_of(work)? {
        return Ok(Some("it has further commits"));
    } else if !checkouts_of(project, branch)?.is_empty() {
        return Ok(Some("it is checked out"));
    }
    git.run(&["update-ref", "-d", &format!("refs/heads/{branch}"), &tip]).map(|_| None)
}

/// Tries again for the tasks that landed before and still have a worktree or a branch.
pub(super) fn earlier_landings(
    store: &Store,
    project: &Project,
    except: &[&String],
) -> Result<Vec<String>> {
    let listing = ["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"];
    let mut names = Git::at(project.root()).lines(&listing)?;
    names.retain(|branch| crate::git::worktree::is_task_branch(branch));
    names.extend(Worktree::labels(project)?);
    let id_in = |name: &String| Some(format!("T-{}", name.split_once("T-")?.1.split('-').next()?));
    let ids: std::collections::BTreeSet<_> = names.iter().filter_map(id_in).collect();
    let mut warnings = Vec::new();
    for id in ids.iter().filter(|id| !except.contains(id)) {
        let task = match store.run(ShowTask::new(id)) {
            Err(error)
                if matches!(
                    error.code,
                    ErrorCode::NotFound | ErrorCode::InvalidInput | ErrorCode::Renumbered
                ) =>
            {
                continue;
            }
            task => task?,
        };
        let Some(landed) = task.landed.as_ref().filter(|_| task.status == TaskStatus::Done) else {
            continue;
        };
        if let Some((path, reason)) =
            after_landing(project, &task, &landed.work, false, &mut warnings)
        {
            warnings.push(format!("The worktree of {id} stays, since {reason}: {path}"));
        }
    }
    Ok(warnings)
}
