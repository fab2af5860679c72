//! Views that were replaced a moment ago. An editor that had opened one may still be saving to it,
//! so each is kept for a short while, and what arrives there is a hand edit like any other.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use super::paths;
use crate::Result;
use crate::fs::file::{self, Context, Stat};
use crate::fs::nofollow;

const FOLDER: &str = "replaced";
const KEPT_FOR: Duration = Duration::from_secs(2);
/// Every command looks at each, so a burst of writes keeps only the latest.
const MAX_KEPT: usize = 64;

/// A file whose name is `VIEW CHECKSUM STAMP RANDOM`, and describes it as it was last read.
pub(super) struct Replaced {
    pub path: PathBuf,
    pub view: String,
    checksum: u32,
    /// Its size or its time differs from that in its name.
    pub is_touched: bool,
    age: Duration,
    pub is_expired: bool,
}

fn folder_in(store: &Path) -> PathBuf {
    store.join(paths::LOCAL).join(FOLDER)
}

/// Unlike a [`Stat`], it stays the same when the file is moved.
fn stamp(file: &Metadata) -> String {
    format!("{}-{}.{}", file.len(), file.mtime(), file.mtime_nsec())
}

impl Replaced {
    fn of(entry: &fs::DirEntry) -> Option<Self> {
        let (name, file) = (entry.file_name().into_string().ok()?, entry.metadata().ok()?);
        let [view, checksum, as_read, _] = name.split(' ').collect::<Vec<_>>()[..] else {
            return None;
        };
        let moved_at = UNIX_EPOCH + Duration::new(file.ctime() as u64, file.ctime_nsec() as u32);
        let age = moved_at.elapsed().unwrap_or_else(|ahead| ahead.duration());
        Some(Self {
            path: entry.path(),
            view: view.to_owned(),
            checksum: checksum.parse().ok()?,
            is_touched: stamp(&file) != as_read,
            age,
            is_expired: age > KEPT_FOR,
        })
    }

    /// Oldest first.
    pub fn all(store: &Path) -> Vec<Self> {
        let folder = folder_in(store);
        let entries = nofollow::check_folder(&folder).and_then(|()| folder.read_dir());
        let entries = entries.into_iter().flatten().flatten();
        let mut all: Vec<Self> = entries.filter_map(|entry| Self::of(&entry)).collect();
        all.sort_by_key(|file| std::cmp::Reverse(file.age));
        all.iter_mut().rev().skip(MAX_KEPT).for_each(|file| file.is_expired = true);
        all
    }

    pub fn is_edited(&self, bytes: &[u8]) -> bool {
        crc32fast::hash(bytes) != self.checksum
    }

    pub fn remove_all(store: &Path) -> Result<()> {
        Self::all(store)
            .iter()
            .try_for_each(|file| fs::remove_file(&file.path).at("remove", &file.path))
    }
}

/// Puts `text` in the place of a view, unless somebody has saved it since it held `as_read`.
pub(super) fn replace(
    store: &Path,
    view: &str,
    text: &str,
    as_read: Option<&[u8]>,
) -> Result<Option<Stat>> {
    let path = store.join(view);
    let Some(as_read) = as_read else { return file::create_whole(&path, text.as_bytes()) };
    let stamp = path.symlink_metadata().as_ref().map(stamp).unwrap_or_default();
    let is_as_read = || {
        let now = file::read_opened(nofollow::open_to_read(&path), &path, as_read.len());
        now.is_ok_and(|now| now.as_deref() == Some(as_read))
    };
    file::swap_if(&path, text.as_bytes(), is_as_read, |old| {
        let random = old.file_stem().unwrap_or_default().display();
        let name = format!("{view} {} {stamp} {random}", crc32fast::hash(as_read));
        // If it cannot be kept, only a save in this very instant is at risk.
        let folder = folder_in(store);
        let _ = nofollow::create_folder(&folder).map(|()| fs::rename(old, folder.join(name)));
    })
}
