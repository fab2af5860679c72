//! What `calc doctor` checks in the project's repository.

use calc_core::internal::counted;
use calc_core::{Check, Project, Result, Store};

use super::{History, pins, worktree};

/// Checks the snapshots and the worktrees. With `fix` it mends them, and releases spent pins.
pub fn check_repository(store: &Store, project: &Project, fix: bool) -> Result<Vec<Check>> {
    let mut checks = Vec::from_iter(History::of(project)?.map(|history| history.check(fix)));
    checks.extend(worktree::links::check(project, fix));
    checks.extend(match fix.then(|| pins::release(store, project)) {
        None | Some(Ok(0)) => None,
        Some(Ok(count)) => {
            let commits = counted(count as u64, "commit");
            Some(Check::passed("pins", format!("released {commits} of tasks that closed long ago")))
        }
        Some(Err(error)) => Some(Check::failed("pins", format!("{error}. {}", error.hint))),
    });
    Ok(checks)
}
