//! Looking at this machine's processes.

use std::fs;
use std::io::{Read, Seek, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use calc_core::internal::one_line;
use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process, test_kill_process};
use serde::{Deserialize, Serialize};

use crate::AgentCli;

#[cfg(any(test, not(target_os = "linux")))]
mod portable;
#[cfg(target_os = "linux")]
mod procfs;

#[cfg(not(target_os = "linux"))]
use portable as system;
#[cfg(target_os = "linux")]
use procfs as system;

const SHELLS: [&str; 7] = ["sh", "bash", "dash", "zsh", "ksh", "fish", "env"];
const MAX_ANCESTORS: usize = 32;
/// How long processes have to exit after each signal.
pub(crate) const GRACE: Duration = Duration::from_secs(5);
/// A program that takes longer than this to answer is frozen, or is asking for a permission.
pub(crate) const BRIEFLY: Duration = Duration::from_secs(10);

/// One process, told apart from any later one with the same id.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Process {
    /// Its id.
    pub id: u32,
    started: String,
    /// A sandbox numbers processes in its own way, so ids mean nothing across namespaces.
    namespace: String,
}

impl Process {
    /// Whether it is known to have exited. From inside a sandbox, it never is.
    pub fn has_exited(&self) -> bool {
        self.namespace == namespace() && self.is_gone(system::find(self.id))
    }

    /// Judges by what was `found` under its id. A sandbox on macOS shares the machine's ids but
    /// describes no process outside it, so finding nothing is not proof.
    fn is_gone(&self, found: Option<Running>) -> bool {
        match found {
            Some(running) => running.is_zombie || running.process != *self,
            None => (self.id.try_into().ok().and_then(Pid::from_raw))
                .is_none_or(|id| test_kill_process(id) == Err(Errno::SRCH)),
        }
    }
}

/// A process as it is now.
#[derive(Debug)]
pub(crate) struct Running {
    pub process: Process,
    parent: u32,
    arguments: Vec<String>,
    is_zombie: bool,
}

fn namespace() -> String {
    fs::read_link("/proc/self/ns/pid").unwrap_or_default().display().to_string()
}

fn is_terminal(path: &str) -> bool {
    path.starts_with("/dev/pts/") || path.starts_with("/dev/tty")
}

/// The last part of a path, without the dash that marks a login shell.
pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path).trim_start_matches('-')
}

impl Running {
    pub fn with_id(id: u32) -> Option<Self> {
        system::find(id).filter(|running| !running.is_zombie)
    }

    /// The terminal that is its stdin. A headless run may belong to a terminal, but reads none.
    pub fn tty(&self) -> Option<String> {
        system::input(self.process.id).filter(|input| is_terminal(input))
    }

    /// Those that this process descends from, nearest first.
    pub fn ancestors() -> impl Iterator<Item = Self> {
        let parent = Self::with_id(std::os::unix::process::parent_id());
        std::iter::successors(parent, |child| Self::with_id(child.parent)).take(MAX_ANCESTORS)
    }

    /// The nearest ancestor that is not a shell: for a hook, whatever fired it.
    pub fn launcher() -> Option<Self> {
        Self::ancestors().find(|ancestor| !SHELLS.contains(&file_name(ancestor.program())))
    }

    fn program(&self) -> &str {
        self.arguments.first().map_or("", String::as_str)
    }

    pub fn is(&self, cli: AgentCli) -> bool {
        let script = self.arguments.iter().skip(1).find(|argument| !argument.starts_with('-'));
        let program = match (file_name(self.program()), script) {
            ("node" | "nodejs" | "bun", Some(script)) => script,
            _ => self.program(),
        };
        cli.adapter().is_program(program)
    }

    /// Whether it is a CLI's shared daemon, which has the environment of whichever terminal started it.
    pub fn is_daemon(&self) -> bool {
        AgentCli::ALL
            .iter()
            .any(|cli| self.is(*cli) && cli.adapter().is_shared_daemon(&self.arguments))
    }
}

/// Starts a process that nobody waits for and that Ctrl-C does not reach, and returns its id.
pub(crate) fn spawn_detached(command: &mut Command, stdin: Stdio) -> std::io::Result<u32> {
    command.stdin(stdin).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
    let mut child = command.spawn()?;
    let id = child.id();
    // Reap the child, so that a long-lived caller is not left with zombies.
    std::thread::spawn(move || child.wait());
    Ok(id)
}

/// Ends a process and its descendants. A CLI's launcher may not pass a signal on to the CLI itself.
pub(crate) fn end_family(id: u32) {
    let listed = Command::new("ps").args(["-A", "-o", "pid=", "-o", "ppid="]).output();
    let listed = String::from_utf8(listed.map(|it| it.stdout).unwrap_or_default());
    let numbers: Vec<u32> =
        listed.unwrap_or_default().split_whitespace().flat_map(str::parse).collect();
    let (mut family, mut parents) = (Vec::new(), vec![id]);
    while let Some(parent) = parents.pop() {
        family.extend(Running::with_id(parent).map(|running| running.process));
        parents
            .extend(numbers.chunks_exact(2).filter(|pair| pair[1] == parent).map(|pair| pair[0]));
    }
    for signal in [Signal::TERM, Signal::KILL] {
        family.retain(|process| !process.has_exited());
        for id in family.iter().filter_map(|process| Pid::from_raw(process.id as i32)) {
            // It fails only if the process has just exited.
            let _ = kill_process(id, signal);
        }
        let started = Instant::now();
        while !family.iter().all(Process::has_exited) && started.elapsed() < GRACE {
            std::thread::sleep(Duration::from_millis(20));
        }
    }
}

/// Runs a program that should end at once, and returns what it printed.
pub(crate) fn run_briefly(command: &mut Command, input: &str) -> std::io::Result<String> {
    run_until(command, input, Instant::now() + BRIEFLY)
}

/// Like [`run_briefly`], but the program is ended at `deadline`.
pub(crate) fn run_until(
    command: &mut Command,
    input: &str,
    deadline: Instant,
) -> std::io::Result<String> {
    let (mut stdin, mut stdout, mut stderr) =
        (tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?);
    stdin.write_all(input.as_bytes())?;
    stdin.rewind()?;
    command.stdin(Stdio::from(stdin)).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    let mut child = command.spawn()?;
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break status;
        } else if Instant::now() > deadline {
            child.kill()?;
            child.wait()?;
            return Err(std::io::Error::other("it did not answer"));
        }
        std::thread::sleep(Duration::from_millis(2));
    };
    let (file, mut bytes) = (if status.success() { &mut stdout } else { &mut stderr }, Vec::new());
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    let text = String::from_utf8_lossy(&bytes).into_owned();
    let complaint = if text.trim().is_empty() { status.to_string() } else { one_line(&text, 200) };
    if status.success() { Ok(text) } else { Err(std::io::Error::other(complaint)) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_process_is_seen_to_exit() {
        let mut child = Command::new("sleep").arg("60").spawn().unwrap();
        let process = Running::with_id(child.id()).unwrap().process;
        assert!(!process.has_exited());
        assert!(Process { started: "earlier".to_owned(), ..process.clone() }.has_exited());
        child.kill().unwrap();
        child.wait().unwrap();
        assert!(process.has_exited());
        assert!(!Process { namespace: "a sandbox".to_owned(), ..process }.has_exited());
    }

    #[test]
    fn a_process_that_cannot_be_described_has_not_exited_while_its_id_is_in_use() {
        let mut child = Command::new("sleep").arg("60").spawn().unwrap();
        let process = Running::with_id(child.id()).unwrap().process;
        assert!(!process.is_gone(None));
        child.kill().unwrap();
        child.wait().unwrap();
        assert!(process.is_gone(None));
    }
}
