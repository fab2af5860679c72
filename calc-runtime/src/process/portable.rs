//! Processes where there is no `/proc`, as on macOS. Its tests run on Linux too.

use std::process::{Command, Stdio};

use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use super::{Process, Running, namespace};

pub(super) fn find(id: u32) -> Option<Running> {
    let (mut system, pid) = (System::new().ok()?, Pid::from_u32(id));
    let wanted = ProcessRefreshKind::nothing().without_tasks().with_cmd(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, wanted);
    // One that may not be inspected can still be listed, with no start time.
    let found = system.process(pid).filter(|found| found.start_time() > 0)?;
    Some(Running {
        process: Process { id, started: found.start_time().to_string(), namespace: namespace() },
        parent: found.parent().map_or(0, Pid::as_u32),
        arguments: found.cmd().iter().map(|word| word.to_string_lossy().into_owned()).collect(),
        is_zombie: found.status() == ProcessStatus::Zombie,
    })
}

/// The path of a process's stdin.
pub(super) fn input(id: u32) -> Option<String> {
    let mut lsof = Command::new("lsof");
    // macOS keeps it in `/usr/sbin`, which a hook's `PATH` may lack.
    lsof.env("PATH", "/usr/sbin:/usr/bin").stdin(Stdio::null());
    let output = lsof.args(["-nPwa", "-d0", "-Fn", &format!("-p{id}")]).output().ok()?;
    let listing = String::from_utf8_lossy(&output.stdout);
    listing.lines().find_map(|line| line.strip_prefix('n')).map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Read};
    use std::os::unix::process::CommandExt;

    use super::*;
    use crate::AgentCli;

    #[test]
    fn a_program_is_known_by_a_path_with_spaces() {
        let mut shell = Command::new("bash");
        shell.arg0("/Users/Ann Lee/Application Support/claude").args(["-c", "echo; read line"]);
        let mut child = shell.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
        let running = find(child.id()).unwrap();
        assert!(running.is(AgentCli::Claude), "{running:?}");
        assert_eq!(running.parent, std::process::id());
        assert!(!running.process.is_gone(find(child.id())));
        child.wait().unwrap();
        assert!(running.process.is_gone(find(child.id())));
    }

    #[test]
    fn only_a_process_that_reads_a_terminal_has_one() {
        if !["/usr/sbin/lsof", "/usr/bin/lsof"].iter().any(|it| std::fs::exists(it).unwrap()) {
            assert!(crate::caller::variable("CALC_FULL").is_none(), "lsof is missing");
            return eprintln!("!!! SKIPPED: lsof is missing");
        }
        let script = "import os, subprocess, sys
master, slave = os.openpty()
stdin = slave if sys.argv[1] == 'terminal' else subprocess.PIPE
child = subprocess.Popen(['cat'], stdin=stdin, stdout=slave, stderr=slave)
print(child.pid, os.ttyname(slave), flush=True)
sys.stdin.read()";
        for stdin in ["terminal", "pipe"] {
            let mut python = Command::new("python3");
            python.args(["-c", script, stdin]).stdin(Stdio::piped()).stdout(Stdio::piped());
            let mut python = python.spawn().unwrap();
            let line =
                BufReader::new(python.stdout.take().unwrap()).lines().next().unwrap().unwrap();
            let (id, device) = line.split_once(' ').unwrap();
            let tty = input(id.parse().unwrap()).filter(|input| crate::process::is_terminal(input));
            python.wait().unwrap();
            assert_eq!(tty.as_deref(), (stdin == "terminal").then_some(device));
        }
    }
}
