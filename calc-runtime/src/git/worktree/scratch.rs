//! Throwaway checkouts, in which a commit is checked or made. No agent works in one.

use std::fs;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};

use calc_core::internal::{FileLock, HeldLock, own, remove_folder};
use calc_core::{Project, Result};

use super::{Worktree, linked, parent_folders};

/// In the store: a lock file for each scratch checkout, held for as long as it is in use.
const LOCKS: &str = "local/checks";

/// Is removed when it is dropped. After a kill, the next landing or orchestrator removes it.
#[derive(Debug)]
pub(crate) struct Scratch {
    pub worktree: Worktree,
    lock_path: PathBuf,
    _lock: HeldLock,
}

impl Scratch {
    /// A checkout of `tree`, whose `HEAD` is `commit`.
    pub fn new(project: &Project, commit: &str, tree: &str) -> Result<Self> {
        static MADE: AtomicU64 = AtomicU64::new(0);
        let locks = project.required_store()?.join(LOCKS);
        own::create_folder(&locks)?;
        loop {
            let name =
                format!("check-{}-{}", std::process::id(), MADE.fetch_add(1, Ordering::Relaxed));
            let lock_path = locks.join(&name);
            if lock_path.exists()
                || parent_folders(project)?.iter().any(|it| it.join(&name).exists())
            {
                continue;
            }
            if let Some(_lock) = FileLock::try_take(&lock_path)? {
                let scratch =
                    Self { worktree: Worktree::add(project, &name, commit)?, lock_path, _lock };
                return scratch.worktree.check_out(tree).map(|()| scratch);
            }
        }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if self.worktree.delete().is_ok() {
            let _ = fs::remove_file(&self.lock_path);
        }
    }
}

pub(super) fn clear_abandoned(project: &Project) -> Result<()> {
    let locks = project.required_store()?.join(LOCKS);
    if own::check_folder(&locks).is_err() {
        return Ok(());
    }
    for entry in fs::read_dir(&locks).into_iter().flatten().flatten() {
        let name = entry.file_name();
        if !name.to_string_lossy().starts_with("check-") {
            continue;
        }
        let Some(_lock) = FileLock::try_take(&entry.path())? else { continue };
        let git_folders = linked(project).filter(|(_, path)| path.file_name() == Some(&name));
        let checkouts = parent_folders(project)?.map(|parent| parent.join(&name));
        let mut folders =
            checkouts.into_iter().chain(git_folders.map(|(git_folder, _)| git_folder));
        if folders.all(|folder| remove_folder(&folder).is_ok()) {
            let _ = fs::remove_file(entry.path());
        }
    }
    Ok(())
}
