//! Hooks and their housekeeping under strace, which fails or kills them at each call that writes.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use serde_json::json;

use crate::common::{CALC, Run, Sandbox, assert_has, assert_lacks};
use crate::session::Session;
use crate::system_calls::{FAULTS, can_trace};
use crate::{Dice, assert_goes_on, copy, quick_or_long, report};

const CALLS: [&str; 4] =
    ["write", "?rename,?renameat,renameat2", "?unlink,unlinkat", "?link,linkat"];

/// Runs a hook with a fault at one call after another, each time on the project as it is now.
fn fail_each_call(project: &Sandbox, options: &[&str], input: &str, check: impl Fn()) -> usize {
    project.write("../input", input);
    let (above, mut dice, mut tries) = (project.cd(".."), Dice::new(), 0);
    copy(&above, "project", "kept");
    for call in CALLS.iter().flat_map(|calls| calls.split(',')) {
        for turn in 1.. {
            copy(&above, "kept", "project");
            let fault = FAULTS[quick_or_long(0, dice.below(FAULTS.len()))];
            let mut strace = project.program("strace");
            strace.args(["-f", "-o", "../trace", "-e", &format!("trace={call}")]);
            strace.arg(format!("--inject={call}:{fault}:when={turn}"));
            strace.args([CALC, "hook", "claude"]).args(options);
            Run::of(strace.stdin(File::open(project.path("../input")).unwrap()).spawn().unwrap());
            let trace = project.read("../trace");
            if !trace.contains("killed by SIGKILL") && !trace.contains("(INJECTED)") {
                break;
            }
            eprintln!("{fault} at {call} number {turn}");
            check();
            tries += 1;
        }
    }
    assert!(tries > 3, "only {tries} faults were injected");
    tries
}

#[test]
fn a_hook_that_dies_loses_no_earlier_recording_and_no_earlier_copy() {
    let project = Sandbox::new();
    if !can_trace(&project) {
        return;
    }
    project.commit("a.txt", "one\n");
    let claude = Session::started(&project, "claude", "one");
    claude.ask("Why is the walrus slow?");
    claude.edit("a.txt").unwrap();
    claude.stop("It waits for a lock.");
    claude.ask("Mend it");
    let command = json!({"tool_name": "Bash", "tool_input": {"command": "./generate"}});
    claude.fire("PreToolUse", command.clone());
    project.write("b.txt", "generated\n");
    let tries = fail_each_call(&project, &[], &claude.payload("PostToolUse", command), || {
        claude.stop("It is mended.");
        let turns = project.ok(&["session", "show", "S-001", "--turn", "1", "--limit", "2"]);
        for said in ["walrus", "It waits for a lock.", "Mend it"] {
            assert_has(&turns, said);
        }
        project.git(&["checkout", "-q", "a.txt"]);
        project.ok(&["recover", "a.txt"]);
        assert_eq!(project.read("a.txt"), "by one\n");
        assert_goes_on(&project);
    });
    report(format!("a hook that records and copies: {tries} faults"));
}

/// Makes git's locks look as if they were left a minute ago, which saves waiting for them.
fn age_locks(project: &Sandbox) {
    for name in ["index", "HEAD", "refs/heads/calc-context"] {
        if let Ok(lock) = File::open(project.path(&format!(".git/calc/{name}.lock"))) {
            lock.set_modified(SystemTime::now() - Duration::from_secs(60)).unwrap();
        }
    }
}

#[test]
fn housekeeping_that_dies_stops_neither_snapshots_nor_redaction() {
    let project = Sandbox::new();
    if !can_trace(&project) {
        return;
    }
    project.add("Rotate sk-live-4f9a8b7c6d5e");
    let tries = fail_each_call(&project, &["--rebuild"], "", || {
        age_locks(&project);
        assert_eq!(project.run(&["checkout", "--summary", "Later"]).ok().stderr, "");
        assert_has(&project.git(&["-C", ".context", "show", "HEAD:LOG.md"]), "Later");
        project.ok(&["redact", "--text", "sk-live-4f9a8b7c6d5e"]);
        let all = ["--git-dir", ".git/calc", "cat-file", "--batch-all-objects", "--batch"];
        assert_lacks(&project.git(&all), "4f9a8b7c6d5e");
        assert_goes_on(&project);
    });
    report(format!("housekeeping: {tries} faults"));
}

#[test]
fn a_lock_that_git_left_just_now_is_waited_out_and_an_empty_git_index_is_replaced() {
    let project = Sandbox::new();
    project.write(".git/calc/index.lock", "");
    fs::write(project.path(".git/calc/index"), "").unwrap();
    assert_eq!(project.run(&["checkout", "--summary", "Later"]).ok().stderr, "");
    assert_has(&project.git(&["-C", ".context", "show", "HEAD:LOG.md"]), "Later");
}
