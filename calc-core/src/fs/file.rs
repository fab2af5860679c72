//! File operations whose errors name the file, and whose writes are never seen half done.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;

use rustix::fs::{CWD, RenameFlags, renameat_with};
use serde::{Deserialize, Serialize};

use super::flush::flush;
use crate::base::text;
use crate::{Error, ErrorCode, Result};

/// The prefix and suffix of temporary files' names.
const SCRATCH: (&str, &str) = (".calc-", ".tmp");

pub(crate) trait Context<T> {
    /// Says what was being done, and to which file.
    fn at(self, action: &str, path: &Path) -> Result<T>;
}

impl<T> Context<T> for io::Result<T> {
    fn at(self, action: &str, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::io(action, path, &cause))
    }
}

/// Distinguishes a file from a later one with the same name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct FileId(u64);

impl FileId {
    pub fn of(path: &Path) -> Option<Self> {
        path.metadata().ok().as_ref().map(Self::from)
    }

    pub fn of_open(file: &File) -> Option<Self> {
        file.metadata().ok().as_ref().map(Self::from)
    }
}

impl From<&Metadata> for FileId {
    fn from(metadata: &Metadata) -> Self {
        Self(std::os::unix::fs::MetadataExt::ino(metadata))
    }
}

/// What one `stat` says about a file's content.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Stat(FileId, u64, i64, i64);

impl Stat {
    pub fn of(path: &Path) -> Option<Self> {
        path.metadata().ok().as_ref().map(Self::from)
    }

    pub fn len(self) -> u64 {
        self.1
    }
}

impl From<&Metadata> for Stat {
    fn from(metadata: &Metadata) -> Self {
        use std::os::unix::fs::MetadataExt;
        // The change time, because a tool can set the modification time back.
        Self(metadata.into(), metadata.len(), metadata.ctime(), metadata.ctime_nsec())
    }
}

/// The bytes of a file, or `None` if there is no such file. Past `limit` it is refused unread.
pub fn read_bytes(path: &Path, limit: usize) -> Result<Option<Vec<u8>>> {
    read_opened(File::open(path), path, limit)
}

/// Like [`read_bytes`], for a file that every command reads. It never waits for a pipe.
pub(crate) fn read_at_once(path: &Path, limit: usize) -> Result<Option<Vec<u8>>> {
    use std::os::unix::fs::OpenOptionsExt;
    let flags = rustix::fs::OFlags::NONBLOCK.bits().cast_signed();
    read_opened(File::options().read(true).custom_flags(flags).open(path), path, limit)
}

pub(crate) fn read_opened(
    file: io::Result<File>,
    path: &Path,
    limit: usize,
) -> Result<Option<Vec<u8>>> {
    let file = match file {
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(None),
        file => file.at("read", path)?,
    };
    let size = file.metadata().at("read", path)?.len();
    let mut bytes = Vec::new();
    if size <= limit as u64 {
        bytes.reserve(size as usize + 1);
        file.take(limit as u64 + 1).read_to_end(&mut bytes).at("read", path)?;
    }
    if size.max(bytes.len() as u64) > limit as u64 {
        let message = format!("{} is larger than the limit of {} MiB", path.display(), limit >> 20);
        return Err(Error::new(ErrorCode::TooLarge, message, "Split it or shorten it."));
    }
    Ok(Some(bytes))
}

/// Like [`read_bytes`], as text, however an editor saved it.
pub fn read_text(path: &Path, limit: usize) -> Result<Option<String>> {
    let decode = |bytes: Vec<u8>| text::decode(&bytes, &path.display().to_string());
    read_at_once(path, limit)?.map(decode).transpose()
}

/// Replaces a file in one step, flushed to disk. A symlink stays a symlink, and permissions are kept.
pub fn replace_durably(path: &Path, bytes: &[u8]) -> Result<()> {
    let target = match path.read_link() {
        Ok(link) => path.canonicalize().unwrap_or_else(|_| path.with_file_name("").join(link)),
        Err(_) => path.to_owned(),
    };
    put(&target, bytes).at("write", path)
}

/// Replaces whatever has this name, even a symlink, and keeps its permissions.
pub(super) fn put(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let staged = stage(path, bytes)?;
    if let Some(old) = path.symlink_metadata().ok().filter(Metadata::is_file) {
        staged.as_file().set_permissions(old.permissions())?;
    }
    flush(staged.as_file())?;
    staged.persist(path)?;
    sync_folder(folder_of(path))
}

/// Replaces a file in one step, unless `still_as_read` finds that somebody saved it meanwhile.
pub(crate) fn replace_if(
    path: &Path,
    bytes: &[u8],
    still_as_read: impl FnOnce() -> bool,
) -> Result<bool> {
    let staged = stage(path, bytes).at("write", path)?;
    if !still_as_read() {
        return Ok(false);
    }
    staged.persist(path).map(|_| true).map_err(io::Error::from).at("write", path)
}

/// Like [`replace_if`], for a file that may be found empty after a power cut. `keep` may move the
/// old file away before it is deleted.
pub(crate) fn swap_if(
    path: &Path,
    bytes: &[u8],
    still_as_read: impl FnOnce() -> bool,
    keep: impl FnOnce(&Path),
) -> Result<Option<Stat>> {
    let staged = stage(path, bytes).at("write", path)?;
    if !still_as_read() {
        Ok(None)
    } else if exchange(staged.path(), path) {
        keep(staged.path());
        stat_if_holding(staged.as_file(), bytes).at("read", path)
    } else {
        let file = staged.persist(path).map_err(io::Error::from);
        file.and_then(|file| stat_if_holding(&file, bytes)).at("write", path)
    }
}

/// Makes a file in one step, unless somebody else has made it meanwhile.
pub(crate) fn create_whole(path: &Path, bytes: &[u8]) -> Result<Option<Stat>> {
    match stage(path, bytes).and_then(|staged| Ok(staged.persist_noclobber(path)?)) {
        Err(cause) if cause.kind() == ErrorKind::AlreadyExists => Ok(None),
        file => file.and_then(|file| stat_if_holding(&file, bytes)).at("write", path),
    }
}

/// `None` if the size shows that somebody has already written to the new file.
fn stat_if_holding(file: &File, bytes: &[u8]) -> io::Result<Option<Stat>> {
    Ok(Some(Stat::from(&file.metadata()?)).filter(|stat| stat.len() == bytes.len() as u64))
}

/// Renaming over a file makes ext4 write the new one out at once. Exchanging the two does not.
fn exchange(staged: &Path, path: &Path) -> bool {
    // In this order, the last that a watcher hears of `path` is that a file arrived there.
    !path.is_dir() && renameat_with(CWD, path, CWD, staged, RenameFlags::EXCHANGE).is_ok()
}

/// Puts a staged file in place in one step, without flushing it.
pub fn swap_in(staged: tempfile::NamedTempFile, path: &Path) -> io::Result<()> {
    if exchange(staged.path(), path) { Ok(()) } else { Ok(staged.persist(path).map(drop)?) }
}

/// Removes the temporary files that crashed writers left in a folder.
pub fn remove_scratch(folder: &Path) -> Result<()> {
    let is_scratch = |name: &str| name.starts_with(SCRATCH.0) && name.ends_with(SCRATCH.1);
    let files = crate::fs::nofollow::check_folder(folder).and_then(|()| folder.read_dir());
    let mut left = files
        .into_iter()
        .flatten()
        .flatten()
        .filter(|file| file.file_name().to_str().is_some_and(is_scratch));
    left.try_for_each(|file| fs::remove_file(file.path()).at("remove", &file.path()))
}

/// An empty file beside `path`, under a name that the store's history ignores.
pub(crate) fn scratch_beside(path: &Path) -> io::Result<tempfile::NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(SCRATCH.0).suffix(SCRATCH.1);
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    builder.tempfile_in(folder_of(path))
}

fn stage(path: &Path, bytes: &[u8]) -> io::Result<tempfile::NamedTempFile> {
    let mut staged = scratch_beside(path)?;
    staged.write_all(bytes)?;
    Ok(staged)
}

pub(super) fn folder_of(path: &Path) -> &Path {
    let parent = path.parent().filter(|parent| !parent.as_os_str().is_empty());
    parent.unwrap_or(Path::new("."))
}

/// Makes a folder and those above it.
pub fn create_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).at("create", path)
}

/// Removes a folder and all that it holds, if it is there.
pub fn remove_folder(path: &Path) -> Result<()> {
    match fs::remove_dir_all(path) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed.at("remove", path),
    }
}

pub(crate) fn sync_folder(path: &Path) -> io::Result<()> {
    flush(&File::open(path)?)
}
