//! The file lock that CALC's processes use to exclude each other.
//!
//! They are `flock` locks, as in every released version, so that mixed versions exclude each other.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use fd_lock::RwLock;

use crate::base::locked;
use crate::fs::file::{Context, FileId};
use crate::fs::nofollow;
use crate::{Error, ErrorCode, Result};

/// How long a write waits for the lock, unless the caller says otherwise.
pub(crate) const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

const FIRST_PAUSE: Duration = Duration::from_micros(200);
const LONGEST_PAUSE: Duration = Duration::from_millis(4);

/// A lock file. The system releases it when its holder dies. A thread that holds it may take it again.
#[derive(Debug, Clone)]
pub struct FileLock {
    path: PathBuf,
    timeout: Duration,
    holder: Arc<Mutex<Option<ThreadId>>>,
}

/// Holds an exclusive lock until it is dropped.
#[derive(Debug)]
pub struct HeldLock(File);

impl HeldLock {
    /// The locked file, open for reading and appending.
    pub fn file(&self) -> &File {
        &self.0
    }
}

impl Drop for HeldLock {
    fn drop(&mut self) {
        // Closing is not enough while a child that is being started shares the file. This file
        // already has the lock, so it gets a new guard at once, and dropping that unlocks.
        drop(RwLock::new(&self.0).try_write());
    }
}

#[derive(Clone, Copy)]
enum Mode {
    Exclusive,
    Shared,
}

/// Locks `file` until every copy of it is closed. Returns false if another file's lock is in the way.
fn try_lock(file: &File, mode: Mode) -> io::Result<bool> {
    // A guard borrows the lock, so the two cannot be stored together. The guard only unlocks on
    // drop, so forgetting it leaks nothing.
    let mut lock = RwLock::new(file);
    let taken = match mode {
        Mode::Exclusive => lock.try_write().map(std::mem::forget),
        Mode::Shared => lock.try_read().map(std::mem::forget),
    };
    match taken {
        Ok(()) => Ok(true),
        Err(cause) if cause.kind() == ErrorKind::WouldBlock => Ok(false),
        Err(cause) => Err(cause),
    }
}

struct Holding<'a>(&'a Mutex<Option<ThreadId>>);

impl Drop for Holding<'_> {
    fn drop(&mut self) {
        *locked(self.0) = None;
    }
}

impl FileLock {
    /// A lock that is waited for no longer than `timeout`.
    pub fn new(path: PathBuf, timeout: Duration) -> Self {
        Self { path, timeout, holder: Arc::default() }
    }

    /// Runs `work` under the lock, waiting a bounded time for it.
    pub fn hold<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.hold_within(self.timeout, work)
    }

    pub(crate) fn hold_within<T>(
        &self,
        wait: Duration,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let thread = Some(thread::current().id());
        if *locked(&self.holder) == thread {
            return work();
        }
        let _held = self.take_within(wait)?;
        *locked(&self.holder) = thread;
        let _holding = Holding(&self.holder);
        work()
    }

    /// Takes the lock for longer than one call. Unlike `hold`, it is not taken twice by one thread.
    pub fn take(&self) -> Result<HeldLock> {
        self.take_within(self.timeout)
    }

    /// Takes the lock at `path` if it is free now.
    pub fn try_take(path: &Path) -> Result<Option<HeldLock>> {
        Ok(Self::attempt(path, Mode::Exclusive)?.map(HeldLock))
    }

    /// Like `try_take`, for a child process to inherit. The lock lasts until every process has
    /// closed the file.
    pub fn try_take_for_child(path: &Path) -> Result<Option<File>> {
        Self::attempt(path, Mode::Exclusive)
    }

    /// Takes a shared lock for child processes to inherit. It lasts until every process has closed
    /// the file.
    pub fn share_with_children(&self) -> Result<File> {
        self.wait_for(Mode::Shared, self.timeout)
    }

    /// Whether somebody has an exclusive lock at `path`. It creates nothing, and callers that ask
    /// at the same time do not see each other.
    pub fn is_held(path: &Path) -> bool {
        Self::is_blocked(path, |lock| lock.try_read().map(drop))
    }

    /// Like `is_held`, but a shared lock counts too, and so may another caller of this.
    pub fn is_held_or_shared(path: &Path) -> bool {
        Self::is_blocked(path, |lock| lock.try_write().map(drop))
    }

    fn is_blocked(path: &Path, probe: impl FnOnce(&mut RwLock<File>) -> io::Result<()>) -> bool {
        nofollow::open_to_read(path).is_ok_and(|file| {
            probe(&mut RwLock::new(file)).is_err_and(|cause| cause.kind() == ErrorKind::WouldBlock)
        })
    }

    fn attempt(path: &Path, mode: Mode) -> Result<Option<File>> {
        let file = nofollow::open(path, File::options().read(true).append(true).create(true));
        let file = file.at("open", path)?;
        let is_taken = try_lock(&file, mode).at("lock", path)?;
        // A lock on a file that was deleted meanwhile would keep nobody out.
        Ok((is_taken && FileId::of_open(&file) == FileId::of(path)).then_some(file))
    }

    fn take_within(&self, wait: Duration) -> Result<HeldLock> {
        self.wait_for(Mode::Exclusive, wait).map(HeldLock)
    }

    fn wait_for(&self, mode: Mode, wait: Duration) -> Result<File> {
        let (started, mut pause) = (Instant::now(), FIRST_PAUSE);
        loop {
            if let Some(file) = Self::attempt(&self.path, mode)? {
                return Ok(file);
            }
            if started.elapsed() >= wait.min(self.timeout) {
                return Err(Error::new(
                    ErrorCode::Busy,
                    format!("another process is holding {}", self.path.display()),
                    "Nothing was changed. Try again; if it lasts, end the stuck calc process.",
                ));
            }
            thread::sleep(pause);
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scratch() -> (tempfile::TempDir, PathBuf, FileLock) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("lock");
        (folder, path.clone(), FileLock::new(path, Duration::from_millis(20)))
    }

    /// Released versions lock with the standard library.
    #[test]
    fn it_excludes_the_standard_librarys_lock_in_both_directions() {
        let (_folder, path, lock) = scratch();
        let held = lock.take().unwrap();
        let other = File::open(&path).unwrap();
        assert!(other.try_lock().is_err() && other.try_lock_shared().is_err());
        drop(held);

        other.try_lock().unwrap();
        assert_eq!(lock.take().unwrap_err().code, ErrorCode::Busy);
        assert_eq!(lock.share_with_children().unwrap_err().code, ErrorCode::Busy);
        assert!(FileLock::try_take(&path).unwrap().is_none() && FileLock::is_held(&path));
        other.unlock().unwrap();
        assert!(FileLock::try_take(&path).unwrap().is_some());
    }

    #[test]
    fn asking_whether_it_is_held_creates_nothing_and_leaves_it_free() {
        let (_folder, path, lock) = scratch();
        assert!(!FileLock::is_held(&path) && !FileLock::is_held_or_shared(&path) && !path.exists());
        drop(lock.take().unwrap());
        assert!(!FileLock::is_held(&path) && !FileLock::is_held_or_shared(&path));
        File::open(&path).unwrap().try_lock().unwrap();
    }

    #[test]
    fn dropping_it_unlocks_even_while_a_copy_of_its_file_is_open() {
        let (_folder, path, lock) = scratch();
        let held = lock.take().unwrap();
        let _copy = held.file().try_clone().unwrap();
        drop(held);
        assert!(!FileLock::is_held(&path));
    }

    #[test]
    fn an_inherited_lock_lasts_as_long_as_the_child() {
        for mode in [Mode::Exclusive, Mode::Shared] {
            let (_folder, path, lock) = scratch();
            let file = match mode {
                Mode::Exclusive => FileLock::try_take_for_child(&path).unwrap().unwrap(),
                Mode::Shared => lock.share_with_children().unwrap(),
            };
            let mut child =
                std::process::Command::new("sleep").arg("60").stdin(file).spawn().unwrap();
            let seen = (FileLock::is_held(&path), FileLock::is_held_or_shared(&path));
            child.kill().unwrap();
            child.wait().unwrap();
            assert_eq!(seen, (matches!(mode, Mode::Exclusive), true));
            FileLock::new(path, Duration::from_secs(60)).take().unwrap();
        }
    }
}
