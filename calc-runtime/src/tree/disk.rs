//! Reading a checkout's files.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Component, Path, PathBuf};

use rustix::fs::OFlags;

use super::command::Disk;
use super::state::{FileTime, MAX_FILE_BYTES, Stamp};

const MAX_MATCHES: usize = 1000;

pub(crate) struct RealDisk;

impl Disk for RealDisk {
    fn is_folder(&self, path: &Path) -> bool {
        path.is_dir()
    }

    fn exists(&self, path: &Path) -> bool {
        path.exists()
    }

    fn expand(&self, pattern: &str) -> Vec<PathBuf> {
        let options =
            glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
        glob::glob_with(pattern, options)
            .into_iter()
            .flatten()
            .flatten()
            .take(MAX_MATCHES)
            .collect()
    }
}

fn changed(found: &std::fs::Metadata) -> FileTime {
    found.ctime().saturating_mul(1_000_000_000).saturating_add(found.ctime_nsec())
}

/// `None` if there is no file. A folder in its place counts as none.
pub(crate) fn stamp(path: &Path) -> Option<Stamp> {
    let found = path.symlink_metadata().ok().filter(|found| !found.is_dir())?;
    Some(Stamp {
        changed: changed(&found),
        inode: found.ino(),
        bytes: found.len(),
        mode: found.mode() & 0o777,
    })
}

/// When the path, or the nearest folder above it that still exists, last changed.
pub(super) fn last_change(path: &Path) -> FileTime {
    path.ancestors()
        .find_map(|path| path.symlink_metadata().ok())
        .map_or(0, |found| changed(&found))
}

/// Whether a path from the top of a checkout names something in it, outside git's own folder.
pub(super) fn is_inside(path: &str) -> bool {
    let is_plain =
        |part| matches!(part, Component::Normal(name) if !name.eq_ignore_ascii_case(".git"));
    !path.is_empty() && Path::new(path).components().all(is_plain)
}

/// Whether a link is on the way from the top of the checkout to the file, or is the file.
pub(super) fn passes_a_link(checkout: &Path, path: &str) -> bool {
    let mut parts = Path::new(path).ancestors().filter(|part| !part.as_os_str().is_empty());
    parts.any(|part| checkout.join(part).is_symlink())
}

/// The content of a plain file that is small enough to copy.
pub(super) fn content(checkout: &Path, path: &str) -> Option<Vec<u8>> {
    if passes_a_link(checkout, path) {
        return None;
    }
    let flags = (OFlags::NOFOLLOW | OFlags::NONBLOCK).bits().cast_signed();
    let file = File::options().read(true).custom_flags(flags).open(checkout.join(path)).ok()?;
    file.metadata().ok().filter(|found| found.is_file() && found.len() <= MAX_FILE_BYTES)?;
    let mut bytes = Vec::new();
    file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).ok()?;
    (bytes.len() as u64 <= MAX_FILE_BYTES).then_some(bytes)
}
