//! Using a files journal as the local copy of a remote one. The caller holds the lock.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::FileExt;

use super::FilesBackend;
use super::segment::{self, CLOSING_BYTES, Mark};
use crate::fs::file::{self, Context};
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
    fn last_segment(&self) -> Option<(u32, File)> {
        let number = *segment::numbers(&self.journal).ok()?.last()?;
        Some((number, nofollow::open_to_read(&segment::path(&self.journal, number)).ok()?))
    }

    /// The head, read from the last bytes only. `None` if the file does not end in a whole line.
    pub(crate) fn end(&self) -> Option<Mark> {
        let Some((segment, file)) = self.last_segment() else {
            return self.journal.is_dir().then_some(Mark::START);
        };
        let (offset, mut closing) = (file.metadata().ok()?.len(), [0; CLOSING_BYTES]);
        if (segment, offset) == (1, 0) {
            return Some(Mark::START);
        }
        file.read_exact_at(&mut closing, offset.checked_sub(CLOSING_BYTES as u64)?).ok()?;
        let digits = str::from_utf8(&closing).ok()?.strip_prefix(",\"sum\":\"")?;
        let sum = u32::from_str_radix(digits.strip_suffix("\"}\n")?, 16).ok()?;
        Some(Mark { segment, offset, sum })
    }

    pub(crate) fn changed_at(&self) -> Option<Timestamp> {
        Some(self.last_segment()?.1.metadata().ok()?.modified().ok()?.into())
    }

    /// Appends entries at `at`, the current end. It does not flush, since the remote journal has
    /// them.
    pub(crate) fn extend<'a>(
        &self,
        mut at: Mark,
        entries: impl IntoIterator<Item = &'a Entry>,
    ) -> Result<Mark> {
        let mut segments: Vec<(u32, Vec<u8>)> = Vec::new();
        for entry in entries {
            let (line, end) = segment::encode(at.for_writing(), std::slice::from_ref(entry));
            match segments.last_mut() {
                Some((number, bytes)) if *number == end.segment => bytes.extend(line),
                _ => segments.push((end.segment, line)),
            }
            at = end;
        }
        for (number, bytes) in segments {
            let path = segment::path(&self.journal, number);
            let file = nofollow::open_to_append(&path);
            file.and_then(|mut file| file.write_all(&bytes)).at("write", &path)?;
        }
        Ok(at)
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
            nofollow::open_to_read(&path).and_then(|file| file.sync_all()).at("flush", &path)?;
        }
        file::sync_folder(&self.journal).at("flush", &self.journal)
    }
}
