//! Using a files journal as the local copy of a remote one. The caller holds the lock.

use super::FilesBackend;
use super::segment::{self, Mark};
use crate::fs::file::{self, Context};
use crate::fs::flush::flush;
use crate::fs::nofollow;
use crate::kernel::backend::{Entry, Position};
use crate::{Result, Timestamp};

impl Mark {
    /// Where `entry` ends, if it is written here in a batch of its own.
    pub(crate) fn after(self, entry: &Entry) -> Self {
        segment::encode(self.for_writing(), std::slice::from_ref(entry)).1
    }
}

impl FilesBackend {
    pub(crate) fn changed_at(&self) -> Option<Timestamp> {
        Some(self.last_segment()?.1.metadata().ok()?.modified().ok()?.into())
    }

    /// Like `read`, but never repairs damage.
    pub(crate) fn peek(&self, from: Mark, limit: usize) -> Result<Vec<(Entry, Position)>> {
        let mut entries = self.pass(from, limit)?.entries;
        entries.truncate(limit);
        Ok(entries)
    }

    /// Replaces everything after `keep` with `entries`, even if that part is damaged.
    pub(crate) fn replace_after(&self, keep: Mark, entries: &[Entry]) -> Result<()> {
        nofollow::create_folder(&self.journal)?;
        self.rewrite(keep, entries).map(drop)
    }

    /// Flushes the copy to disk, so that it can become the real journal.
    pub(crate) fn flush(&self) -> Result<()> {
        for number in segment::numbers(&self.journal).at("read", &self.journal)? {
            let path = segment::path(&self.journal, number);
            nofollow::open_to_read(&path).and_then(|file| flush(&file)).at("flush", &path)?;
        }
        file::sync_folder(&self.journal).at("flush", &self.journal)
    }
}
