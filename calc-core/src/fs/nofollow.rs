//! The store's own files, which are never reached through a link.
//!
//! An agent in a sandbox can write to the store, and hooks run outside that sandbox. A link would
//! lead them to any file of the machine, and a pipe would stop them for ever.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use rustix::fs::OFlags;

use crate::Result;
use crate::base::error::NotPlain;
use crate::fs::file::{self, Context};

/// The names that a store may have, the usual one first.
pub(crate) const STORE_NAMES: [&str; 2] = [".context", ".calc"];

fn refusal(path: &Path) -> io::Error {
    io::Error::other(NotPlain(path.to_owned()))
}

/// `folder` and those above it, as far as they are in a store. The store itself may be a link.
fn folders_in_store(folder: &Path) -> Vec<&Path> {
    // With a `/` at its end, a link would be taken for the folder that it leads to.
    let folder = folder.components().as_path();
    let is_store = |folder: &Path| STORE_NAMES.iter().any(|name| folder.ends_with(name));
    let depth = folder.ancestors().position(is_store).unwrap_or(0);
    folder.ancestors().take(depth).collect()
}

/// Refuses a folder of the store that is a link, or is inside one.
pub fn check_folder(folder: &Path) -> io::Result<()> {
    let link = folders_in_store(folder).into_iter().find(|folder| folder.is_symlink());
    link.map_or(Ok(()), |link| Err(refusal(link)))
}

/// Whether something other than a plain file has this name.
pub(crate) fn is_special(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| !found.is_file())
}

/// Opens a plain file, and nothing else.
pub fn open(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    check_folder(file::folder_of(path))?;
    let flags = OFlags::NOFOLLOW | OFlags::NONBLOCK;
    match options.custom_flags(flags.bits().cast_signed()).open(path) {
        Ok(file) if file.metadata()?.is_file() => Ok(file),
        Err(cause) if cause.kind() == ErrorKind::NotFound || !is_special(path) => Err(cause),
        _ => Err(refusal(path)),
    }
}

/// Like [`open`], for reading.
pub fn open_to_read(path: &Path) -> io::Result<File> {
    open(path, File::options().read(true))
}

/// Like [`open`], for adding to a file that is made if need be.
pub fn open_to_append(path: &Path) -> io::Result<File> {
    open(path, File::options().append(true).create(true))
}

/// The whole of a file that has no reason to be large.
pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    const MAX_BYTES: u64 = 16 << 20;
    let file = open_to_read(path)?;
    let size = file.metadata()?.len();
    if size > MAX_BYTES {
        return Err(ErrorKind::FileTooLarge.into());
    }
    let mut bytes = Vec::with_capacity(size as usize + 1);
    file.take(MAX_BYTES).read_to_end(&mut bytes).map(|_| bytes)
}

/// Writes in place, since emptying a file first makes some filesystems flush it.
pub fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = open(path, File::options().write(true).create(true).truncate(false))?;
    file.write_all(bytes)?;
    file.set_len(bytes.len() as u64)
}

/// Replaces a file in one step, flushed to disk. A link in its place is replaced too.
pub fn replace_durably(path: &Path, bytes: &[u8]) -> Result<()> {
    check_folder(file::folder_of(path)).and_then(|()| file::put(path, bytes)).at("write", path)
}

/// Makes a folder of the store and those above it, but never a store that was deleted meanwhile.
pub fn create_folder(folder: &Path) -> Result<()> {
    let mut folders = folders_in_store(folder);
    folders.extend(folders.is_empty().then_some(folder));
    let create = |folder: &Path| match folder.symlink_metadata() {
        Ok(found) if found.is_symlink() => Err(refusal(folder)),
        Ok(_) => Ok(()),
        Err(_) => fs::create_dir(folder).or_else(|cause| match cause.kind() {
            ErrorKind::AlreadyExists => Ok(()),
            _ => Err(cause),
        }),
    };
    folders.into_iter().rev().try_for_each(create).at("create", folder)
}
