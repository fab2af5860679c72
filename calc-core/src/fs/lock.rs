//! The lock that a writer holds for the length of one write.

use std::fs::{File, TryLockError};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use crate::base::locked;
use crate::fs::file::{Context, FileId};
use crate::fs::nofollow;
use crate::{Error, ErrorCode, Result};

/// How long a write waits for the lock, unless the caller says otherwise.
pub(crate) const DEFAULT_PATIENCE: Duration = Duration::from_secs(10);

const FIRST_PAUSE: Duration = Duration::from_micros(200);
const LONGEST_PAUSE: Duration = Duration::from_millis(4);

/// A lock file. The system releases it when its holder dies. A thread that holds it may take it again.
#[derive(Debug, Clone)]
pub struct FileLock {
    path: PathBuf,
    patience: Duration,
    holder: Arc<Mutex<Option<ThreadId>>>,
}

/// A lock that was taken, until this is dropped.
#[derive(Debug)]
pub struct HeldLock(File);

impl Drop for HeldLock {
    fn drop(&mut self) {
        // Closing is not enough while a child that is being started shares the file.
        let _ = self.0.unlock();
    }
}

struct Holding<'a>(&'a Mutex<Option<ThreadId>>);

impl Drop for Holding<'_> {
    fn drop(&mut self) {
        *locked(self.0) = None;
    }
}

impl FileLock {
    /// A lock that is waited for no longer than `patience`.
    pub fn new(path: PathBuf, patience: Duration) -> Self {
        Self { path, patience, holder: Arc::default() }
    }

    /// Runs `work` under the lock, waiting a bounded time for it.
    pub fn hold<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.hold_within(self.patience, work)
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
        self.take_within(self.patience)
    }

    fn take_within(&self, wait: Duration) -> Result<HeldLock> {
        let (started, mut pause) = (Instant::now(), FIRST_PAUSE);
        loop {
            let file = nofollow::open_to_append(&self.path).at("open", &self.path)?;
            match file.try_lock() {
                // A lock on a file that was deleted meanwhile would keep nobody out.
                Ok(()) if FileId::of_open(&file) == FileId::of(&self.path) => {
                    return Ok(HeldLock(file));
                }
                Err(TryLockError::Error(cause)) => {
                    return Err(Error::io("lock", &self.path, &cause));
                }
                _ => {}
            }
            if started.elapsed() >= wait.min(self.patience) {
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
