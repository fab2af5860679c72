//! The bus's files on this machine, in the store's `local/bus/`.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

use calc_core::internal::own;
use calc_core::{Error, Project, Result};

use crate::presence::make_folder_for;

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

    /// Opens a file to read and append to, making it if need be.
    pub fn open(&self, name: &str) -> std::io::Result<File> {
        let path = self.path(name);
        make_folder_for(&path).map_err(std::io::Error::other)?;
        own::open(&path, File::options().read(true).append(true).create(true))
    }

    /// A lock that lasts as long as the file is open, or `None` while another process has it.
    pub fn try_lock(&self, name: &str) -> Result<Option<File>> {
        own::create_folder(&self.folder)?;
        let locked = self.open(name).and_then(|file| match file.try_lock() {
            Ok(()) => Ok(Some(file)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(cause),
        });
        locked.map_err(|cause| Error::io("lock", &self.path(name), &cause))
    }

    pub fn is_locked(&self, name: &str) -> bool {
        own::open_to_read(&self.path(name))
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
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
