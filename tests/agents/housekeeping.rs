//! What hooks leave to a background process: snapshots, their packing, and old pins.

use crate::common::postgres::until;
use crate::common::{Sandbox, assert_has, assert_lacks};
use crate::session::Session;

const START: &str = "2026-04-02T09:00:00Z";
const SIX_WEEKS_ON: &str = "2026-05-14T09:00:00Z";

fn at(project: &Sandbox, time: &str) -> Sandbox {
    project.with_variable("CALC_NOW", time)
}

fn snapshot_of_board(project: &Sandbox) -> String {
    project.git(&["-C", ".context", "show", "HEAD:STATE.md"])
}

/// Ends a turn, and waits for any housekeeping that it started.
fn end_turn(project: &Sandbox, session: &Session, time: &str) {
    let mut session = session.clone();
    session.place = at(project, time);
    session.stop("Done");
    until("housekeeping has ended", || !project.path(".context/cache/rebuilding").exists());
}

#[test]
fn a_snapshot_follows_a_turn_every_ten_minutes() {
    let project = at(&Sandbox::new(), START);
    let session = Session::started(&project, "claude", "one");
    project.add("Feed the walrus");
    end_turn(&project, &session, "2026-04-02T09:09:00Z");
    assert_lacks(&snapshot_of_board(&project), "walrus");
    end_turn(&project, &session, "2026-04-02T09:11:00Z");
    assert_has(&snapshot_of_board(&project), "walrus");
}

#[test]
fn doctor_reports_a_snapshot_that_failed_in_the_background() {
    let project = at(&Sandbox::new(), START);
    let (session, head) =
        (Session::started(&project, "claude", "one"), project.read(".git/calc/HEAD"));
    project.write(".git/calc/HEAD", "garbage");
    end_turn(&project, &session, "2026-04-02T10:00:00Z");
    project.write(".git/calc/HEAD", head);
    assert_has(&project.run(&["doctor"]).stdout, "the last snapshot failed");
    assert_lacks(&project.run(&["doctor", "--fix"]).stdout, "snapshot failed");
}

#[test]
fn snapshots_of_a_growing_segment_are_packed() {
    let project = Sandbox::new();
    // Text that does not compress.
    let noise = project.program("sh").args(["-c", "head -c 600000 /dev/urandom | base64"]).output();
    project.run_with_input(&["task", "add", "Large", "--body", "-"], noise.unwrap().stdout).ok();
    for round in 0..12 {
        project.ok(&["checkout", "--summary", &format!("Round {round}")]);
    }
    let counts = project.git(&["-C", ".context", "count-objects", "-v"]);
    let sizes = counts.lines().filter(|line| line.starts_with("size"));
    let kib: u64 = sizes.map(|line| line.split(' ').nth(1).unwrap().parse::<u64>().unwrap()).sum();
    assert!(kib < 6000, "twelve copies take over 7,000 KiB: {counts}");
    assert_has(&project.git(&["-C", ".context", "show", "HEAD~11:LOG.md"]), "Round 0");
}

/// Adds a task whose uncommitted work is one file, has it reviewed, and returns its pinned commit.
fn reviewed(project: &Sandbox, file: &str, verdict: &str) -> String {
    let (id, claude) = (project.add(file), project.by("claude"));
    claude.ok(&["task", "claim", &id]);
    project.write(file, format!("The work of {id}\n"));
    claude.ok(&["task", "submit", &id]);
    let commit = project.json(&["review", "show", &id])["commit"].as_str().unwrap().to_owned();
    project.by("codex").ok(&["review", verdict, &format!("{id}-R")]);
    std::fs::remove_file(project.path(file)).unwrap();
    commit
}

#[test]
fn pins_go_a_month_after_their_task_unless_they_are_the_only_copy_of_approved_work() {
    let project = at(&Sandbox::new(), START);
    let dropped = reviewed(&project, "dropped.txt", "reject");
    let open = reviewed(&project, "open.txt", "reject");
    let only_copy = reviewed(&project, "lost.txt", "approve");
    let committed = reviewed(&project, "kept.txt", "approve");
    let built_on = reviewed(&project, "base.txt", "approve");
    project.ok(&["task", "add", "Later", "--after", "T-005"]);
    project.by("human").ok(&["task", "drop", "T-001"]);
    project.commit("kept.txt", "The work of T-004\n");
    project.commit("kept.txt", "Changed since\n");
    project.commit("base.txt", "The work of T-005\n");
    let pins = || project.git(&["for-each-ref", "refs/calc/pins"]);

    let session = Session::started(&project, "gemini", "one");
    let before = pins();
    end_turn(&project, &session, "2026-04-30T09:00:00Z");
    at(&project, "2026-04-30T09:00:00Z").run(&["doctor", "--fix"]);
    assert_eq!(pins(), before);
    end_turn(&project, &session, SIX_WEEKS_ON);
    [open, only_copy, built_on].iter().for_each(|commit| assert_has(&pins(), commit));
    [dropped, committed].iter().for_each(|commit| assert_lacks(&pins(), commit));

    project.git(&["gc", "-q", "--prune=now"]);
    let later = at(&project, SIX_WEEKS_ON);
    assert_has(&later.ok(&["review", "show", "T-003-R"]), "+The work of T-003");
    assert_has(&later.run(&["review", "show", "T-001-R"]).stderr, "released 30 days after");
}
