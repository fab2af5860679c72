//! The bus's files on this machine, in the store's `local/bus/`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use calc_core::internal::{FileLock, HeldLock, own};
use calc_core::{Project, Result};

/// Long enough for another process to add a whole large journal to the cursor map.
const LOCK_TIMEOUT: Duration = Duration::from_secs(120);

#[derive(Debug, Clone)]
pub(super) struct Local {
    pub project: Project,
    folder: PathBuf,
}

impl Local {
    pub fn find(folder: &Path) -> Result<Self> {
        let project = Project::find(folder)?;
        Ok(Self { folder: project.required_store()?.join("local/bus"), project })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    /// Locks a file, making it if need be.
    pub fn lock(&self, name: &str) -> Result<HeldLock> {
        own::create_folder(&self.folder)?;
        FileLock::new(self.path(name), LOCK_TIMEOUT).take()
    }

    /// Like `lock`, but `None` at once while another process has it.
    pub fn try_lock(&self, name: &str) -> Result<Option<HeldLock>> {
        own::create_folder(&self.folder)?;
        FileLock::try_take(&self.path(name))
    }

    pub fn is_locked(&self, name: &str) -> bool {
        FileLock::is_held(&self.path(name))
    }

    /// Tells this store from every other one, its copies on other machines included.
    pub fn store_id(&self) -> String {
        let place = (machine(), self.folder.as_os_str().as_encoded_bytes());
        crate::trust::fingerprint(&place)[..16].to_owned()
    }
}

/// This machine's name.
pub(super) fn machine() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}
