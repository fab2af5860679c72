//! Flushing files to disk. On macOS the standard library's flushes are `F_FULLFSYNC`, which also
//! empties the drive's own cache. That is slow, and network volumes may refuse it.

#![allow(clippy::disallowed_methods, reason = "every other flush goes through here")]

use std::fs::File;
use std::io;

use rustix::io::Errno;

/// Makes a file or a folder survive a power cut, as far as its volume can.
pub fn flush(file: &File) -> io::Result<()> {
    or_plain(file, file.sync_all())
}

/// Like [`flush`], but the file's times may be lost.
pub(crate) fn flush_data(file: &File) -> io::Result<()> {
    or_plain(file, file.sync_data())
}

/// A plain `fsync`. On macOS that survives a crash of the system, but perhaps not a power cut.
pub(crate) fn flush_plainly(file: &File) -> io::Result<()> {
    Ok(rustix::io::retry_on_intr(|| rustix::fs::fsync(file))?)
}

/// Only a refusal is tried again. After a real failure, a second flush can succeed with the data lost.
fn or_plain(file: &File, full: io::Result<()>) -> io::Result<()> {
    let refusals = [Errno::NOTSUP, Errno::OPNOTSUPP, Errno::INVAL, Errno::NOTTY];
    match full.as_ref().err().and_then(Errno::from_io_error) {
        Some(errno) if refusals.contains(&errno) => flush_plainly(file),
        _ => full,
    }
}
