//! Files that several writers share: creating one exactly once, and appending under a lock.

use std::fs::OpenOptions;
use std::io::{ErrorKind, Write};
use std::path::Path;

use crate::fs::file::{self, Context};
use crate::fs::flush::{flush, flush_data};
use crate::fs::lock::{DEFAULT_TIMEOUT, FileLock};
use crate::kernel::workspace::Addition;
use crate::{Error, ErrorCode, MAX_IMPORT_BYTES, Result};

/// Replaces the usual hint, which is about the store's folder, for a file outside it.
fn outside_store(error: Error) -> Error {
    let hint = match error.code {
        ErrorCode::ReadOnly => "Nothing was written. Make it writable, or ask a person to relay.",
        ErrorCode::System => "Check the path and the free disk space, then try again.",
        _ => return error,
    };
    error.with_hint(hint)
}

pub(super) fn create(path: &Path, bytes: &[u8]) -> Result<bool> {
    let create = || {
        std::fs::create_dir_all(path.with_file_name(""))?;
        let mut staged = file::scratch_beside(path)?;
        staged.write_all(bytes)?;
        flush(staged.as_file())?;
        match staged.persist_noclobber(path) {
            Err(failure) if failure.error.kind() == ErrorKind::AlreadyExists => Ok(false),
            persisted => Ok(persisted.map(|_| true)?),
        }
    };
    if path.exists() { Ok(false) } else { create().at("create", path).map_err(outside_store) }
}

/// Locks the file itself, so that no lock file appears in a folder that is committed.
pub(super) fn append(path: &Path, addition: Addition) -> Result<Vec<u8>> {
    let read = || file::read_bytes(path, MAX_IMPORT_BYTES).map(Option::unwrap_or_default);
    let work = || {
        let before = read()?;
        let added = addition(&before)?;
        if before.len() + added.len() > MAX_IMPORT_BYTES {
            let message = format!("{} is full", path.display());
            return Err(Error::new(ErrorCode::TooLarge, message, "Go on in a new file."));
        }
        let mut file = OpenOptions::new().append(true).open(path).at("open", path)?;
        let length = file.metadata().at("read", path)?.len();
        if let Err(cause) = file.write_all(&added).and_then(|()| flush_data(&file)) {
            // Remove the partial entry. If this fails too, the original error is the one reported.
            let _ = file.set_len(length);
            return Err(Error::io("write", path, &cause));
        }
        let mut saved = read()?;
        if !saved.strip_prefix(&before[..]).is_some_and(|rest| rest.starts_with(&added)) {
            return Err(Error::new(
                ErrorCode::Busy,
                format!("another program changed {} during the write", path.display()),
                "Look at the end of the file, and write again if your text is not there.",
            ));
        }
        saved.truncate(before.len() + added.len());
        Ok(saved)
    };
    FileLock::new(path.to_owned(), DEFAULT_TIMEOUT).hold(work).map_err(outside_store)
}
