//! Adding to a copy of a journal that is kept elsewhere, knowing only the copy's last segment.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::FileExt;

use super::FilesBackend;
use super::segment::{self, CLOSING_BYTES, Mark};
use crate::fs::file::Context;
use crate::fs::nofollow;
use crate::kernel::backend::Entry;
use crate::{Error, Result};

/// git compresses a whole file at each push and fetch, so a sync does not add to a larger one.
const SMALL_SEGMENT_BYTES: u64 = 64 << 10;

impl FilesBackend {
    pub(super) fn last_segment(&self) -> Option<(u32, File)> {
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

    /// Appends entries to a private copy, of which only the last segment need be there.
    #[doc(hidden)]
    pub fn extend_tail(&self, entries: &[Entry]) -> Result<()> {
        let end = self.end().ok_or_else(|| Error::damaged("a journal ends in half a line"))?;
        let at = if end.offset > SMALL_SEGMENT_BYTES { end.next_segment() } else { end };
        self.extend(at, entries).map(drop)
    }
}
