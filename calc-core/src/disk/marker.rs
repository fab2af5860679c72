//! `store.json`, which says where the journal is kept, and noticing when that changes under an open
//! store.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::paths;
use crate::backend::FilesBackend;
use crate::base::json::to_json;
use crate::base::{locked, text};
use crate::fs::lock::FileLock;
use crate::fs::{file, nofollow};
use crate::kernel::backend::{Backend, Entry, Position};
use crate::kernel::journal::FORMAT_VERSION;
use crate::{Error, ErrorCode, Result, Timestamp};

pub(crate) const FILES: &str = "files";
pub(crate) const POSTGRES: &str = "postgres";
pub(crate) const CUSTOM: &str = "custom";

/// How long an open `Store` may keep reading after a migration. It never writes after one.
const RECHECK: Duration = Duration::from_secs(1);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct StoreMarker {
    pub format: u32,
    pub backend: String,
    /// The project's name in a database.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    /// Its id there, while the store is there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// What the caller calls a backend of its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// A migration to the database has done all but its last step.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub moving: bool,
}

/// The path of a backup marker. If `store.json` is lost, it stops a local copy being used as the
/// journal.
fn spare(store: &Path) -> PathBuf {
    store.join(paths::LOCAL).join(paths::MARKER)
}

impl StoreMarker {
    pub fn of_files(project: Option<String>) -> Self {
        Self {
            format: FORMAT_VERSION,
            backend: FILES.to_owned(),
            project,
            id: None,
            name: None,
            moving: false,
        }
    }

    pub fn of_custom(name: &str) -> Self {
        Self { backend: CUSTOM.to_owned(), name: Some(name.to_owned()), ..Self::of_files(None) }
    }

    /// Refuses a store of another format or backend, rather than treating it as one of files.
    pub fn read(store: &Path) -> Result<Self> {
        let marker = Self::read_any(store)?;
        let Some(name) = &marker.name else { return Ok(marker) };
        let message =
            format!("this store's journal is kept by another program's backend, {name:?}");
        let hint = "Use that program. It opens the store with `StoreBuilder::open_with_backend`.";
        Err(Error::new(ErrorCode::Unreachable, message, hint))
    }

    /// Like `read`, but accepts a backend of the caller's own.
    pub fn read_any(store: &Path) -> Result<Self> {
        let path = store.join(paths::MARKER);
        let text = file::read_text(&path, text::MAX_TEXT_BYTES)?;
        let Some(text) = text.or_else(|| Self::spare_text(store)) else {
            return Ok(Self::of_files(None));
        };
        let unreadable = |cause: &dyn std::fmt::Display| {
            let hint = "Put it back with `git checkout store.json` in that folder, or delete it and run `calc init`.";
            Error::new(
                ErrorCode::Damaged,
                format!("{} cannot be read: {cause}", path.display()),
                hint,
            )
        };
        let marker: Self =
            serde_json::from_str(&text).map_err(|cause| unreadable(&cause).caused_by(cause))?;
        // The id becomes the name of a file and of a channel.
        let is_sound =
            |id: &String| !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_alphanumeric());
        match marker.backend.as_str() {
            _ if marker.format > FORMAT_VERSION => {
                Err(Error::newer(format!("this store, in format {}", marker.format)))
            }
            FILES => Ok(Self { id: None, ..marker }),
            CUSTOM if marker.name.is_some() => Ok(marker),
            POSTGRES if marker.project.is_some() && marker.id.as_ref().is_some_and(is_sound) => {
                Ok(marker)
            }
            POSTGRES => Err(unreadable(&"it lacks the project's name or id")),
            other => Err(Error::newer(format!("this store, on the backend `{other}`"))),
        }
    }

    pub fn spare_text(store: &Path) -> Option<String> {
        String::from_utf8(nofollow::read(&spare(store)).ok()?).ok()
    }

    pub fn write(&self, store: &Path) -> Result<()> {
        let text = to_json(self) + "\n";
        nofollow::replace_durably(&store.join(paths::MARKER), text.as_bytes())?;
        nofollow::create_folder(&store.join(paths::LOCAL))?;
        nofollow::replace_durably(&spare(store), text.as_bytes())
    }
}

/// Fails calls once the marker differs from what it was at opening. This is what stops writes to
/// the files after a migration to a database.
#[derive(Debug)]
pub(super) struct MigrationGuard {
    store: PathBuf,
    id: Option<String>,
    pub lock: FileLock,
    checked_at: Mutex<Instant>,
}

impl MigrationGuard {
    pub fn new(store: &Path, marker: &StoreMarker, lock: FileLock) -> Self {
        let checked_at = Mutex::new(Instant::now());
        Self { store: store.to_owned(), id: marker.id.clone(), lock, checked_at }
    }

    /// Fails if the store has moved. The result is reliable only under the store's lock, which a
    /// migration holds.
    pub fn check(&self) -> Result<()> {
        let marker = StoreMarker::read(&self.store)?;
        if marker.id != self.id {
            let message = format!("the store was moved to {} after it was opened", marker.backend);
            let hint = "Open it again: restart this command or program. Nothing was changed.";
            return Err(Error::new(ErrorCode::Sealed, message, hint));
        }
        *locked(&self.checked_at) = Instant::now();
        Ok(())
    }

    pub fn check_now_and_then(&self) -> Result<()> {
        let is_due = locked(&self.checked_at).elapsed() > RECHECK;
        if is_due { self.check() } else { Ok(()) }
    }

    /// Waits in short slices and checks between them, since a migration does not wake journal
    /// waiters.
    pub fn wait(
        &self,
        timeout: Duration,
        mut wait: impl FnMut(Duration) -> Result<bool>,
    ) -> Result<bool> {
        let started = Instant::now();
        loop {
            self.check_now_and_then()?;
            let has_changed = wait(timeout.saturating_sub(started.elapsed()).min(RECHECK * 2))?;
            if has_changed || started.elapsed() >= timeout {
                return Ok(has_changed);
            }
        }
    }
}

/// The journal in the store's folder, for as long as it is the store's journal.
#[derive(Debug)]
pub(super) struct OwnJournal {
    pub files: Arc<FilesBackend>,
    pub migration_guard: MigrationGuard,
}

impl Backend for OwnJournal {
    fn read(&self, from: &Position, limit: usize) -> Result<Vec<(Entry, Position)>> {
        self.migration_guard.check_now_and_then()?;
        self.files.read(from, limit)
    }

    fn append(&self, head: &Position, entries: &[Entry]) -> Result<Option<Position>> {
        self.migration_guard
            .lock
            .hold(|| self.migration_guard.check().and_then(|()| self.files.append(head, entries)))
    }

    fn append_transient(&self, head: &Position, entries: &[Entry]) -> Result<Option<Position>> {
        let guard = &self.migration_guard;
        guard.lock.hold(|| guard.check().and_then(|()| self.files.append_transient(head, entries)))
    }

    fn replace_tail(
        &self,
        keep: &Position,
        head: &Position,
        entries: &[Entry],
    ) -> Result<Option<Position>> {
        self.migration_guard.lock.hold(|| {
            self.migration_guard.check()?;
            self.files.replace_tail(keep, head, entries)
        })
    }

    fn wait(&self, head: &Position, timeout: Duration) -> Result<bool> {
        self.migration_guard.wait(timeout, |slice| self.files.wait(head, slice))
    }

    fn now(&self) -> Result<Timestamp> {
        self.files.now()
    }

    fn take_warnings(&self) -> Vec<String> {
        self.files.take_warnings()
    }
}
