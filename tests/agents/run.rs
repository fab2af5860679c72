//! `calc run`, with shell scripts for agents.

use std::io::{BufRead, BufReader};
use std::os::unix::process::{CommandExt, ExitStatusExt};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use serde_json::json;

use crate::common::{CALC, Run, Sandbox, assert_has, column, skip};
use crate::session::Session;

fn with_agent(key: &str, script: &str) -> Sandbox {
    let project = Sandbox::new();
    let roster =
        json!({"agents": {"claude": {}, "local": {key: ["sh", "-c", script, "sh", "{briefing}"]}}});
    project.write(".context/agents.yaml", roster.to_string());
    project.ok(&["trust", "--yes"]);
    project
}

#[test]
fn an_agent_gets_its_identity_and_the_digest_and_its_exit_code_is_passed_on() {
    for (key, briefing) in [
        ("command", "cat"),
        ("interactive", "echo \"$1\""),
        ("interactive", "cat \"$CALC_BRIEFING\""),
    ] {
        let project = with_agent(
            key,
            &format!("{briefing}; calc task next; calc lock a.rs; echo \"got $2\"; exit 7"),
        );
        let id = project.add("Parse $(touch pwned) dates");
        let run = project.with_variable("CLAUDECODE", "1").run(&["run", "local", "--", "--fast"]);
        assert_eq!(run.status, 7, "{run:?}");
        assert_has(&run.stdout, "checked in as local");
        assert_has(&run.stdout, "got --fast");
        assert_has(&run.stderr, "did not check out");
        assert_eq!(project.task(&id)["owner"], "local");
        assert_eq!(project.json(&["locks"])["locks"], json!([]));
        assert!(!project.path("pwned").exists());
    }
}

#[test]
fn a_command_that_changed_since_its_approval_is_not_run() {
    let project = with_agent("command", "touch approved");
    project.replace(".context/agents.yaml", "approved", "changed");
    assert_has(&project.fails(&["run", "local"], 3, "refused"), "calc trust");
    assert!(!project.path("changed").exists());
    project.fails(&["run", "nobody"], 4, "unknown_agent");
}

#[test]
fn a_signal_reaches_the_agent_and_its_death_is_passed_on() {
    for (trap, code, signal) in [("trap 'exit 9' TERM;", Some(9), None), ("", None, Some(15))] {
        let project = with_agent(
            "interactive",
            &format!("calc lock a.rs >&2; {trap} echo ready; while :; do sleep 0.1; done"),
        );
        let mut wrapper = project.spawn(&["run", "local"]);
        BufReader::new(wrapper.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        project
            .program("sh")
            .args(["-c", &format!("kill -TERM {}", wrapper.id())])
            .status()
            .unwrap();
        let status = wrapper.wait().unwrap();
        assert_eq!((status.code(), status.signal()), (code, signal));
        assert_eq!(project.json(&["locks"])["locks"], json!([]));
    }
}

/// On macOS, Ctrl-C looks like a `kill` of the whole process group.
#[test]
fn an_interrupt_is_passed_on_only_if_the_agent_has_not_had_it() {
    // The agent leaves the group, so that all it hears was passed on.
    let agent = r#"exec perl -e '$| = 1; setpgrp; $SIG{$_} = sub { print "@_\n" } for INT, USR1;
        print "ready\n"; select undef, undef, undef, 0.05 until -e "done"'"#;
    let project = with_agent("interactive", agent);
    let mut wrapper =
        project.program(CALC).args(["run", "local"]).process_group(0).spawn().unwrap();
    let (id, mut lines) =
        (Pid::from_child(&wrapper), BufReader::new(wrapper.stdout.take().unwrap()).lines());
    let mut next = || lines.next().unwrap().unwrap();
    assert_eq!(next(), "ready");
    // This is passed on in its turn, so an interrupt that was passed on would come before it.
    let mark = || kill_process(id, Signal::USR1).unwrap();
    mark();
    assert_eq!(next(), "USR1");
    for _ in 0..2 {
        kill_process_group(id, Signal::INT).unwrap();
        mark();
        assert_eq!(next(), "USR1");
        kill_process(id, Signal::INT).unwrap();
        assert_eq!(next(), "INT");
    }
    project.write("done", "");
    assert!(wrapper.wait().unwrap().success());
}

#[test]
fn a_check_out_is_offered_at_a_terminal() {
    let project = with_agent("interactive", "true");
    project.write("../answers", "Wrote the parser\nTest it\n");
    let mut terminal = project.program("script");
    match cfg!(target_os = "linux") {
        true => terminal.args(["-qec", "calc run local", "/dev/null"]),
        false => terminal.args(["-q", "/dev/null", "calc", "run", "local"]),
    };
    let Ok(child) =
        terminal.stdin(std::fs::File::open(project.path("../answers")).unwrap()).spawn()
    else {
        return skip("script (util-linux)");
    };
    assert_has(&Run::of(child).ok().stdout, "What was done?");
    let entry = &project.json(&["log"])["entries"][0];
    assert_eq!(
        [&entry["by"], &entry["summary"], &entry["next"]],
        ["local", "Wrote the parser", "Test it"]
    );
}

#[test]
fn a_take_over_brings_the_task_its_locks_its_checkpoint_and_its_uncommitted_work() {
    let project = with_agent("command", "cat; cat half.rs; calc locks");
    project.fails(&["run", "local", "--take-over", "claude"], 4, "nothing_available");
    let (claude, id) =
        (Session::started(&project.worktree("side"), "claude", "one"), project.add("Parse dates"));
    claude.shell().ok(&["task", "next"]);
    claude.shell().ok(&["lock", "dates.rs"]);
    claude.edit("half.rs").unwrap();
    let printed = project.ok(&["run", "local", "--take-over", "claude"]);
    for expected in ["Take over T-001", "Edited half.rs", "by one\n"] {
        assert_has(&printed, expected);
    }
    assert_has(printed.lines().rfind(|line| line.contains("dates.rs")).unwrap(), "local");
    assert_eq!(column(&project.json(&["task", "list"])["tasks"], "owner"), ["local"], "{id}");
}

#[test]
fn a_take_over_from_an_agent_with_no_task_brings_its_latest_session() {
    let project = with_agent("command", "cat; pwd");
    let claude = Session::started(&project.worktree("side"), "claude", "one");
    claude.ask("Find out why dates are a day early");
    claude.stop("The parser drops the time zone.");
    let printed = project.ok(&["run", "local", "--take-over", "claude"]);
    for expected in ["Take over the work of session S-001", "drops the time zone", "/side\n"] {
        assert_has(&printed, expected);
    }
}
