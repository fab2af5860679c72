//! A run's folder, and the processes that write to it.
//!
//! Each process inherits a locked log as its output. The lock therefore shows whether any of them is
//! still alive, even to a later orchestrator after the one that started them has died.

use std::borrow::Cow;
use std::fs;
use std::io::{Read, Seek, SeekFrom, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use calc_core::internal::{FileLock, leave_git_hook, mask, one_line, own};
use calc_core::{Error, Project, Result, Span};
use rustix::process::{Pid, Signal, kill_process_group};

use crate::git::command::listed;
use crate::git::worktree::parent_folders;
use crate::process::GRACE;

const POLL: Duration = Duration::from_millis(20);
const RUNS: &str = "local/runs";
/// How long a run's prompt and output are kept.
const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 3600);
const TAIL_BYTES: u64 = 4 << 20;
/// A log that grows past this is cut down to its tail.
const MAX_LOG_BYTES: u64 = 16 << 20;
/// Names the run's folder in every process of the run, however that detaches itself.
const RUN_VARIABLE: &str = "CALC_RUN_FOLDER";
/// With the agent CLIs' own, the variables that would make an agent, or its `calc`, act as whoever
/// started the run.
const NOT_INHERITED: [&str; 3] = ["AI_AGENT", "TMUX", "TMUX_PANE"];
/// The child records its own id, which leaves no moment at which it runs unrecorded.
/// The file is made anew, since the shell would follow a link.
const RECORD_AND_RUN: &str = r#"command -p rm -f "$0" && set -C && echo $$ > "$0" && exec "$@""#;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Exit {
    Status(ExitStatus),
    TimedOut,
    Cancelled,
}

#[derive(Debug, Clone)]
pub(crate) struct RunFolder(pub PathBuf);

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
        self.last(TAIL_BYTES, name)
    }

    /// All that is kept of a log.
    pub fn read(&self, name: &str) -> String {
        self.last(2 * MAX_LOG_BYTES, name)
    }

    fn last(&self, length: u64, name: &str) -> String {
        let read = || -> std::io::Result<Vec<u8>> {
            let (mut file, mut bytes) = (own::open_to_read(&self.0.join(name))?, Vec::new());
            file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(length)))?;
            file.take(length).read_to_end(&mut bytes).map(|_| bytes)
        };
        String::from_utf8_lossy(&read().unwrap_or_default()).into_owned()
    }

    /// Masks the secrets in a log that nothing writes to any more.
    pub fn mask(&self, name: &str) {
        let path = self.0.join(name);
        let log = own::read(&path).unwrap_or_default();
        if let Cow::Owned(masked) = mask(&String::from_utf8_lossy(&log)) {
            // A log that cannot be written is no reason to fail the run.
            let _ = own::write(&path, masked.as_bytes());
        }
    }

    /// A command for [`watch`](Self::watch). The arguments reach the program as they are.
    pub fn command(&self, arguments: &[String], folder: &Path) -> Command {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", RECORD_AND_RUN]).arg(self.0.join("group")).args(arguments);
        command.env(RUN_VARIABLE, &self.0).process_group(0).stdin(Stdio::null());
        for marker in crate::caller::cli_variables().chain(NOT_INHERITED) {
            command.env_remove(marker);
        }
        leave_git_hook(&mut command);
        command.current_dir(folder).env("PWD", folder);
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
        let group = Pid::from_child(&child);
        let exit = loop {
            if [output, errors].iter().any(|log| self.is_too_long(log)) {
                // Paused, so that nothing is written between reading the tail and cutting to it.
                let _ = kill_process_group(group, Signal::STOP);
                sleep(POLL);
                [output, errors].into_iter().for_each(|log| self.cap(log));
                let _ = kill_process_group(group, Signal::CONT);
            }
            match child.try_wait() {
                Ok(Some(status)) => break Exit::Status(status),
                _ if is_cancelled() => break Exit::Cancelled,
                _ if started.elapsed() > Duration::from(timeout) => break Exit::TimedOut,
                _ => sleep(POLL),
            }
        };
        self.end_group(|| Some(group));
        // Some may have closed their logs.
        let _ = kill_process_group(group, Signal::KILL);
        child.wait().map_err(failed)?;
        [output, errors].into_iter().for_each(|log| self.cap(log));
        Ok(exit)
    }

    fn is_too_long(&self, name: &str) -> bool {
        self.0.join(name).symlink_metadata().is_ok_and(|log| log.len() > MAX_LOG_BYTES)
    }

    /// Its writers append, so they carry on after the cut.
    fn cap(&self, name: &str) {
        let path = self.0.join(name);
        if self.is_too_long(name) {
            let kept = format!("[earlier output was cut]\n{}", self.tail(name));
            // A log that cannot be cut is no reason to end the run.
            let _ = own::open_to_append(&path)
                .and_then(|mut log| log.set_len(0).and_then(|()| log.write_all(kept.as_bytes())));
        }
    }

    /// Says so if a process has left the run's process group and is still running.
    pub fn survivors(&self) -> Option<String> {
        let marker =
            [RUN_VARIABLE.as_bytes(), b"=", self.0.as_os_str().as_encoded_bytes()].concat();
        let describe = |process: fs::DirEntry| {
            let variables = fs::read(process.path().join("environ")).ok()?;
            variables.split(|byte| *byte == 0).find(|variable| *variable == marker)?;
            let name = one_line(&fs::read_to_string(process.path().join("comm")).ok()?, 40);
            // CALC's own workers detach on purpose, and end by themselves.
            (name != "calc").then(|| format!("{name} (process {})", process.file_name().display()))
        };
        let find = || -> Vec<_> {
            fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(describe).collect()
        };
        let mut found = find();
        if !found.is_empty() {
            // Those that were just killed may take a moment to go.
            sleep(10 * POLL);
            found = find();
        }
        match found.is_empty() {
            false => Some(format!("{} outlived the run, and is still running", listed(&found))),
            true => self
                .is_in_use()
                .then(|| "a process outlived the run, and still has its log open".to_owned()),
        }
    }

    fn is_in_use(&self) -> bool {
        let mut files = fs::read_dir(&self.0).into_iter().flatten().flatten();
        files.any(|file| FileLock::is_held_or_shared(&file.path()))
    }

    /// Ends what an earlier orchestrator or landing started. Returns whether all of it is gone.
    pub fn end_orphans(&self, project: &Project) -> bool {
        let parents =
            parent_folders(project).unwrap_or_default().map(|it| it.canonicalize().unwrap_or(it));
        self.end_group(|| {
            let id: i32 = self.tail("group").trim().parse().ok().filter(|id| *id > 1)?;
            // The id may have been reused by an unrelated process.
            let folder = fs::read_link(format!("/proc/{id}/cwd"));
            Pid::from_raw(id).filter(|_| {
                folder.map_or(true, |folder| parents.iter().any(|it| folder.starts_with(it)))
            })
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
