//! Where a transcript's lines come from.

use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use calc_core::Timestamp;
use calc_core::internal::own;

/// A longer line is passed over. One with a pasted image takes a few megabytes.
pub(super) const LINE_BYTES: u64 = 16 << 20;

/// Gives transcripts as lines of JSON. An offset starts at 0 and grows, in a unit of the source's
/// choosing. Each method returns `None` if there is no transcript at the path.
pub(crate) trait TranscriptSource: Sync {
    /// About how many bytes follow the offset.
    fn unread_bytes(&self, path: &Path, offset: u64) -> Option<u64>;

    /// The whole lines that start in the next `limit` bytes, and the offset after them.
    fn read(&self, path: &Path, offset: u64, limit: u64) -> Option<(Vec<u8>, u64)>;

    /// When it last changed.
    fn written_at(&self, path: &Path) -> Option<Timestamp>;
}

/// A JSONL file for each session.
pub(crate) struct Files;

impl TranscriptSource for Files {
    fn unread_bytes(&self, path: &Path, offset: u64) -> Option<u64> {
        Some(path.metadata().ok().filter(|file| file.is_file())?.len().saturating_sub(offset))
    }

    fn read(&self, path: &Path, offset: u64, limit: u64) -> Option<(Vec<u8>, u64)> {
        let mut bytes = read_bytes(path, offset, limit).ok()?;
        let end = bytes.iter().rposition(|byte| *byte == b'\n').map(|newline| newline + 1);
        let end = end.unwrap_or(if bytes.len() as u64 >= LINE_BYTES { bytes.len() } else { 0 });
        bytes.truncate(end);
        Some((bytes, offset + end as u64))
    }

    fn written_at(&self, path: &Path) -> Option<Timestamp> {
        path.extension().filter(|ending| *ending == "jsonl")?;
        Some(path.metadata().ok()?.modified().ok()?.into())
    }
}

fn read_bytes(path: &Path, offset: u64, limit: u64) -> io::Result<Vec<u8>> {
    let mut file = own::open_to_read(path)?;
    let mut bytes =
        Vec::with_capacity(file.metadata()?.len().saturating_sub(offset).min(limit) as usize);
    file.seek(SeekFrom::Start(offset))?;
    (&file).take(limit).read_to_end(&mut bytes)?;
    if bytes.last().is_some_and(|byte| *byte != b'\n') {
        BufReader::new(file).take(LINE_BYTES).read_until(b'\n', &mut bytes)?;
    }
    Ok(bytes)
}
