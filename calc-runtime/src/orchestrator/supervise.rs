//! A run's folder, and the processes that write to it.
//!
//! Each process inherits a locked log as its output. The lock therefore shows whether any of them is
//! still alive, even to a later orchestrator after the one that started them has died.

use std::fs;
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use calc_core::internal::{FileLock, own};
use calc_core::{Error, Result, Span};
use rustix::process::{Pid, Signal, kill_process_group};

const POLL: Duration = Duration::from_millis(20);
/// How long processes have to exit after each signal.
const GRACE: Duration = Duration::from_secs(5);
const RUNS: &str = "local/runs";
/// How long a run's prompt and output are kept.
const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 3600);
const TAIL_BYTES: u64 = 4 << 20;
/// The child records its own id, which leaves no moment at which it runs unrecorded.
/// The file is made anew, since the shell would follow a link.
const RECORD_AND_RUN: &str = r#"command -p rm -f "$0" && set -C && echo $$ > "$0" && exec "$@""#;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Exit {
    Status(ExitStatus),
    TimedOut,
    Cancelled,
}

#[derive(Debug, Clone)]
pub(super) struct RunFolder(pub PathBuf);

impl RunFolder {
    pub fn of(store: &Path, session: &str) -> Self {
        Self(store.join(RUNS).join(session.replace(['/', '.'], "_")))
    }

    /// Removes the folders in which nothing has been written for a long time.
    pub fn forget_old(store: &Path) {
        let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
        let is_old = |entry: &fs::DirEntry| {
            let modified = entry.metadata().and_then(|entry| entry.modified());
            modified.is_ok_and(|at| at.elapsed().is_ok_and(|age| age > KEPT_FOR))
        };
        let runs = store.join(RUNS);
        if own::check_folder(&runs).is_err() {
            return;
        }
        for folder in entries(&runs).filter(is_old) {
            if entries(&folder.path()).all(|file| is_old(&file)) {
                let _ = fs::remove_dir_all(folder.path());
            }
        }
    }

    pub fn write(&self, name: &str, text: &str) -> Result<PathBuf> {
        own::create_folder(&self.0)?;
        let path = self.0.join(name);
        own::write(&path, text.as_bytes()).map_err(|cause| Error::io("write", &path, &cause))?;
        Ok(path)
    }

    /// The end of a log.
    pub fn tail(&self, name: &str) -> String {
        let read = || -> std::io::Result<Vec<u8>> {
            let (mut file, mut bytes) = (own::open_to_read(&self.0.join(name))?, Vec::new());
            file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL_BYTES)))?;
            file.take(TAIL_BYTES).read_to_end(&mut bytes).map(|_| bytes)
        };
        String::from_utf8_lossy(&read().unwrap_or_default()).into_owned()
    }

    /// A command for [`watch`](Self::watch). The arguments reach the program as they are.
    pub fn command(&self, arguments: &[String]) -> Command {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", RECORD_AND_RUN]).arg(self.0.join("group")).args(arguments);
        command.process_group(0).stdin(Stdio::null());
        command
    }

    /// Runs a command to its end, and then ends whatever it left behind.
    pub fn watch(
        &self,
        mut command: Command,
        [output, errors]: [&str; 2],
        timeout: Span,
        is_cancelled: impl Fn() -> bool,
    ) -> Result<Exit> {
        let log = |name: &str| FileLock::new(self.0.join(name), GRACE).share_with_children();
        let failed = |cause| Error::io("run a program for", &self.0, &cause);
        command.stdout(log(output)?).stderr(log(errors)?);
        let (mut child, started) = (command.spawn().map_err(failed)?, Instant::now());
        drop(command);
        let exit = loop {
            match child.try_wait() {
                Ok(Some(status)) => break Exit::Status(status),
                _ if is_cancelled() => break Exit::Cancelled,
                _ if started.elapsed() > Duration::from(timeout) => break Exit::TimedOut,
                _ => sleep(POLL),
            }
        };
        let group = Pid::from_child(&child);
        self.end_group(|| Some(group));
        // Some may have closed their logs.
        let _ = kill_process_group(group, Signal::KILL);
        child.wait().map_err(failed)?;
        Ok(exit)
    }

    fn is_in_use(&self) -> bool {
        let mut files = fs::read_dir(&self.0).into_iter().flatten().flatten();
        files.any(|file| FileLock::is_held_or_shared(&file.path()))
    }

    /// Ends what an earlier orchestrator started in `worktree`. Returns whether all of it is gone.
    pub fn end_orphans(&self, worktree: &Path) -> bool {
        self.end_group(|| {
            let id: i32 = self.tail("group").trim().parse().ok().filter(|id| *id > 1)?;
            // The id may have been reused by an unrelated process.
            let folder = fs::read_link(format!("/proc/{id}/cwd"));
            Pid::from_raw(id).filter(|_| folder.map_or(true, |folder| folder.starts_with(worktree)))
        })
    }

    fn end_group(&self, group: impl Fn() -> Option<Pid>) -> bool {
        for signal in [Signal::TERM, Signal::KILL] {
            let (started, mut signalled) = (Instant::now(), None);
            while started.elapsed() < GRACE {
                if !self.is_in_use() {
                    return true;
                }
                if let Some(group) = group().filter(|group| signalled != Some(*group)) {
                    // It fails only if the processes have just exited.
                    let _ = kill_process_group(group, signal);
                    signalled = Some(group);
                }
                sleep(POLL);
            }
        }
        false
    }
}
