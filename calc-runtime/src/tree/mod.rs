//! Sharing one working tree: who changed which uncommitted file, and copies of what they left.
//!
//! `command`, `refusal`, `state` and `notice` only decide. The rest read the disk and ask git.

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use calc_core::internal::{FileLock, HeldLock, own, remove_folder};
use calc_core::{Error, Project, Result, Timestamp, Workspace};
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use crate::presence::{load, save};
use crate::trust::fingerprint;

mod archive;
pub(crate) mod command;
pub(crate) mod disk;
pub(crate) mod notice;
mod recover;
pub(crate) mod refusal;
mod scan;
pub(crate) mod state;
mod wording;
pub(crate) mod worktrees;

pub use recover::{FileCopy, Recover, Recovered};
pub use state::CopyState;
use state::{FileTime, KEPT_FOR, State, Version};

/// In the store, with a folder for each checkout.
pub(crate) const FOLDER: &str = "local/tree";
const STATE: &str = "state.json";
const DAMAGED_STATE: &str = "state.damaged";
/// Another hook may hold the lock for as long as `git status` takes.
const LOCK_TIMEOUT: Duration = Duration::from_secs(3);

/// What is known of one checkout, locked until it is closed.
pub(crate) struct Tree {
    project: Project,
    folder: PathBuf,
    pub state: State,
    as_loaded: State,
    /// Whether `state` has the archived versions too.
    has_archive: bool,
    now: Timestamp,
    _lock: HeldLock,
}

fn folder_of(project: &Project, checkout: &Path) -> Result<PathBuf> {
    // From the root, so that moving the project keeps the copies of its main checkout.
    let name =
        fingerprint(&checkout.strip_prefix(project.root()).unwrap_or(checkout).to_string_lossy());
    Ok(project.required_store()?.join(FOLDER).join(&name[..16]))
}

fn load_or_set_aside<T: DeserializeOwned>(folder: &Path, name: &str) -> Option<T> {
    load(&folder.join(name)).or_else(|| {
        // If the file is there, it is damaged.
        let _ = fs::rename(folder.join(name), folder.join(DAMAGED_STATE));
        None
    })
}

fn hash(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

fn is_expired(path: &Path, now: Timestamp) -> bool {
    let written = path.symlink_metadata().and_then(|found| found.modified());
    written.is_ok_and(|at| now.since(at.into()) > KEPT_FOR)
}

impl Tree {
    /// The checkout that `project` was found from.
    pub fn open(project: Project, now: Timestamp) -> Result<Self> {
        let folder = folder_of(&project, project.checkout())?;
        if !folder.join("copies").is_dir() {
            forget_removed_checkouts(&project, now)?;
            own::create_folder(&folder.join("copies"))?;
            fs::set_permissions(&folder, Permissions::from_mode(0o700))
                .map_err(|cause| Error::io("protect", &folder, &cause))?;
        }
        let lock = FileLock::new(folder.join("lock"), LOCK_TIMEOUT).take()?;
        let mut state: State = load_or_set_aside(&folder, STATE).unwrap_or_default();
        let as_loaded = state.clone();
        // An agent in a sandbox can write this file, and must not lead a hook out of the checkout.
        state.files.retain(|path, _| disk::is_inside(path));
        state.versions.retain(Version::is_safe);
        let mut tree =
            Self { project, folder, state, as_loaded, has_archive: false, now, _lock: lock };
        if tree.state.scanned_at == 0 {
            (tree.state.scanned_at, tree.state.head) = (tree.clock()?, tree.head()?);
            // If the state was lost, new copies must not take the numbers of archived ones.
            tree.include_archive();
        }
        Ok(tree)
    }

    pub fn checkout(&self) -> &Path {
        self.project.checkout()
    }

    fn head(&self) -> Result<Option<String>> {
        self.project.repository().map_or(Ok(None), |git| git.head())
    }

    /// The time that a file would get if it were written now.
    pub fn clock(&self) -> Result<FileTime> {
        let path = self.folder.join("clock");
        own::write(&path, b".").map_err(|cause| Error::io("write", &path, &cause))?;
        Ok(disk::stamp(&path).map_or(0, |stamp| stamp.changed))
    }

    fn copy_path(&self, content: &str) -> PathBuf {
        self.folder.join("copies").join(content)
    }

    /// Keeps a copy of `file`, and returns its hash. One that is there already stays, since it may be redacted.
    fn keep(&mut self, file: &str, bytes: &[u8]) -> Result<String> {
        let content = hash(bytes);
        let path = self.copy_path(&content);
        let write = || -> std::io::Result<()> {
            let folder = self.copy_path("");
            own::check_folder(&folder)?;
            let mut staged = tempfile::NamedTempFile::new_in(folder)?;
            staged.write_all(bytes)?;
            Ok(staged.persist(&path).map(drop)?)
        };
        if !path.exists() {
            write().map_err(|cause| Error::io("write", &path, &cause))?;
        } else if !self.state.versions.iter().any(|it| it.content == content && it.path == file) {
            // The file may have had this content before, which decides its number and its authors.
            self.include_archive();
        }
        Ok(content)
    }

    fn save_state(&self) -> Result<()> {
        save(&self.folder.join(STATE), &self.state)
    }

    pub fn close(mut self) -> Result<()> {
        if self.is_archiving_due() {
            self.archive()
        } else if self.state != self.as_loaded {
            self.save_state()
        } else {
            Ok(())
        }
    }
}

/// Deletes the copies of worktrees that are gone, once they are too old to be kept.
fn forget_removed_checkouts(project: &Project, now: Timestamp) -> Result<()> {
    let all = project.required_store()?.join(FOLDER);
    own::create_folder(&all)?;
    let checkouts = worktrees::checkouts(project);
    let in_use: Vec<PathBuf> =
        checkouts.iter().map(|(_, top)| folder_of(project, top)).collect::<Result<_>>()?;
    let folders = all.read_dir().into_iter().flatten().flatten().map(|folder| folder.path());
    folders
        .filter(|folder| {
            !in_use.contains(folder)
                && !folder.is_symlink()
                && folder.is_dir()
                && is_expired(folder, now)
        })
        .try_for_each(|folder| remove_folder(&folder))
}
