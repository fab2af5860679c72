use std::collections::BTreeSet;

use calc_core::{Actor, CheckIn, EndSession, ListLocks, Lock, Store};

use crate::common::{Run, Sandbox, assert_has, assert_lacks};
use crate::{LOG, STATE};

fn session(sandbox: &Sandbox, id: &str) -> Sandbox {
    sandbox.with_variable("CLAUDECODE", "1").with_variable("CLAUDE_CODE_SESSION_ID", id)
}

/// A task that claude claimed at nine, and was last seen on then.
fn abandoned() -> Sandbox {
    let sandbox = Sandbox::new().at("09:00");
    sandbox.add("Migrate");
    sandbox.by("claude").ok(&["task", "claim", "1"]);
    sandbox.by("claude").ok(&["task", "checkpoint", "1", "Half of the tables are moved"]);
    sandbox
}

#[test]
fn the_charter_comes_with_the_first_checkin_only() {
    let codex = Sandbox::new().by("codex");
    codex.append(".context/CHARTER.md", "Never push on Fridays.\n");
    assert_has(&codex.ok(&["checkin"]), "Never push on Fridays.");
    assert_lacks(&codex.ok(&["checkin"]), "Never push on Fridays.");
}

#[test]
fn checkout_logs_the_handoff_and_asks_about_decisions() {
    let sandbox = Sandbox::new();
    let claude = sandbox.by("claude");
    let checkout = [
        "checkout",
        "--summary",
        "Schema drafted",
        "--next",
        "Write the migration",
        "--to",
        "codex",
    ];
    assert_has(&claude.ok(&checkout), "calc decide");
    assert_has(
        &sandbox.read(LOG),
        "handing off to codex\n\nSchema drafted\n\n- **Branch:** main\n- **Next:** Write the migration",
    );
    assert_has(&sandbox.by("codex").ok(&["checkin"]), "## Last handoff to you");
    assert_lacks(
        &claude.ok(&["checkout", "--summary", "More", "--decision", "Use UTC because DST bites"]),
        "calc decide",
    );
    assert_eq!(sandbox.json(&["decisions"])["decisions"][0]["why"], "DST bites");
}

#[test]
fn eight_sessions_starting_at_once_get_eight_stable_handles() {
    let sandbox = Sandbox::new();
    let check_in = || -> Vec<String> {
        let starts: Vec<_> = (0..8)
            .map(|n| session(&sandbox, &format!("s{n}")).spawn(&["--json", "checkin"]))
            .collect();
        starts
            .into_iter()
            .map(|start| Run::of(start).ok().json()["handle"].as_str().unwrap().to_owned())
            .collect()
    };
    let handles = check_in();
    let expected =
        std::iter::once("claude".to_owned()).chain((2..=8).map(|n| format!("claude-{n}")));
    assert_eq!(BTreeSet::from_iter(handles.clone()), expected.collect());
    assert_eq!(check_in(), handles);
}

#[test]
fn tomorrows_session_has_the_first_handle_and_is_offered_unfinished_work() {
    let sandbox = Sandbox::new();
    sandbox.add("Unfinished");
    let (first, second) = (session(&sandbox, "first"), session(&sandbox, "second"));
    first.ok(&["checkin"]);
    assert_eq!(second.json(&["task", "claim", "1"])["owner"], "claude-2");
    first.fails(&["task", "claim", "1"], 3, "taken");
    [first, second].iter().for_each(|session| drop(session.ok(&["checkout", "--summary", "Bye"])));
    let briefing = session(&sandbox, "tomorrow").json(&["checkin"]);
    assert_eq!(briefing["handle"], "claude");
    assert_has(briefing["text"].as_str().unwrap(), "resumes it)\n- T-001");
    assert_lacks(
        &session(&sandbox.worktree("elsewhere"), "tomorrow").ok(&["digest"]),
        "resumes it",
    );
    assert_eq!(session(&sandbox, "tomorrow").json(&["task", "claim", "1"])["owner"], "claude");
}

#[test]
fn an_old_sessions_late_exit_leaves_its_successors_locks() {
    let store = Store::in_memory("human");
    let [old, new] = ["old", "new"].map(|id| store.acting_as(Actor::new("claude").in_session(id)));
    old.run(Lock::new(["kept-through-clear.rs"])).unwrap();
    assert_eq!(new.run(CheckIn::new().continues("old")).unwrap().handle, "claude");
    new.run(Lock::new(["new.rs"])).unwrap();
    assert_eq!(old.run(EndSession::new()).unwrap().handle, None);
    assert_eq!(store.run(ListLocks::new()).unwrap().locks.len(), 2);
    assert_eq!(new.run(EndSession::new()).unwrap().released.len(), 2);
}

#[test]
fn a_silent_owners_task_moves_to_needs_human_with_its_checkpoint() {
    let sandbox = abandoned();
    sandbox.by("codex").at("12:59").ok(&["checkin"]);
    assert_eq!(sandbox.task("1")["status"], "doing");
    assert_has(&sandbox.by("codex").at("13:00").ok(&["checkin"]), "Half of the tables");
    assert_eq!(sandbox.task("1")["status"], "needs_human");
    assert_has(
        &sandbox.read(STATE),
        "no sign of claude since 2026-04-02 09:00Z; last checkpoint: Half",
    );
    assert_eq!(
        sandbox.by("claude").at("14:00").task("1")["status"],
        "doing",
        "the owner carries on"
    );
}

#[test]
fn reading_is_a_sign_of_life_and_the_patience_is_a_setting() {
    let sandbox = abandoned();
    sandbox.by("claude").at("12:00").ok(&["status"]);
    sandbox.by("codex").at("15:00").ok(&["checkin"]);
    assert_eq!(sandbox.task("1")["status"], "doing");
    sandbox.replace(crate::SETTINGS, "stale_after: 4h", "stale_after: 2h");
    sandbox.by("codex").at("15:00").ok(&["checkin"]);
    assert_eq!(sandbox.task("1")["status"], "needs_human");
}

#[test]
fn the_old_owner_of_a_reassigned_task_is_refused_and_its_summary_kept() {
    for takes_it in [true, false] {
        let sandbox = abandoned().at("14:00");
        sandbox.by("codex").ok(&["checkin"]);
        sandbox.by("human").ok(&["task", "edit", "1", "--to", "codex"]);
        if takes_it {
            sandbox.by("codex").ok(&["task", "next"]);
        }
        let late = sandbox.by("claude").run(&[
            "task",
            "done",
            "1",
            "--wrote",
            "README.md",
            "--summary",
            "All moved",
        ]);
        assert_eq!(late.status, 3);
        assert_has(&late.stderr, "T-001 is no longer yours");
        assert_has(&sandbox.by("codex").ok(&["task", "show", "1"]), "> All moved");
    }
}
