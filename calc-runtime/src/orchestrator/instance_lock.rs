//! The lock that allows one orchestrator per store on a machine, and the file that asks it to stop.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use calc_core::internal::{FileLock, HeldLock, one_line, own};
use calc_core::{Error, ErrorCode, Result, Timestamp};

/// A process that was just killed may leave its lock with a child for a moment.
const TAKE_TIMEOUT: Duration = Duration::from_secs(1);
const STOP_TIMEOUT: Duration = Duration::from_secs(60);

/// Held for as long as this is the orchestrator. The system frees it if the process dies.
#[derive(Debug)]
pub(super) struct InstanceLock {
    _lock: HeldLock,
}

fn lock_path(store: &Path) -> PathBuf {
    store.join("local/orchestrator.lock")
}

pub(super) fn stop_request(store: &Path) -> PathBuf {
    store.join("local/orchestrator.stop")
}

impl InstanceLock {
    pub fn take(store: &Path, now: Timestamp) -> Result<Self> {
        Self::acquire(store, now, TAKE_TIMEOUT, || Ok(()))?.ok_or_else(|| {
            let message = format!("an orchestrator is already running: {}", holder(store));
            Error::new(
                ErrorCode::Taken,
                message,
                "Leave the work to it, or end it with `calc stop`.",
            )
        })
    }

    /// Asks any running orchestrator to stop, and takes the lock. Also returns whether one was running.
    pub fn take_over(store: &Path, now: Timestamp) -> Result<(Self, bool)> {
        let (request, mut was_held) = (stop_request(store), false);
        let lock = Self::acquire(store, now, STOP_TIMEOUT, || {
            was_held = true;
            own::write(&request, b"").map_err(|cause| Error::io("write", &request, &cause))
        })?;
        lock.map(|lock| (lock, was_held)).ok_or_else(|| {
            let message = format!("the orchestrator has not stopped: {}", holder(store));
            Error::new(
                ErrorCode::TimedOut,
                message,
                "End that process, then run `calc stop` again.",
            )
        })
    }

    pub fn is_held(store: &Path) -> bool {
        FileLock::is_held(&lock_path(store))
    }

    fn acquire(
        store: &Path,
        now: Timestamp,
        timeout: Duration,
        mut meanwhile: impl FnMut() -> Result<()>,
    ) -> Result<Option<Self>> {
        own::create_folder(&store.join("local"))?;
        let (path, started) = (lock_path(store), Instant::now());
        let failed = |cause| Error::io("write", &path, &cause);
        let lock = loop {
            match FileLock::try_take(&path)? {
                Some(lock) => break lock,
                None if started.elapsed() > timeout => return Ok(None),
                None => meanwhile()?,
            }
            std::thread::sleep(Duration::from_millis(50));
        };
        let _ = fs::remove_file(stop_request(store));
        lock.file().set_len(0).map_err(failed)?;
        write!(lock.file(), "process {}, since {}", std::process::id(), now.to_minute())
            .map_err(failed)?;
        Ok(Some(Self { _lock: lock }))
    }
}

fn holder(store: &Path) -> String {
    one_line(&String::from_utf8_lossy(&own::read(&lock_path(store)).unwrap_or_default()), 100)
}
