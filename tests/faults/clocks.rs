//! A clock that jumps either way.

use crate::common::{Sandbox, assert_has, column};
use crate::{assert_goes_on, project};

const YEAR_AHEAD: &str = "2027-04-02T09:00:00Z";

fn when(sandbox: &Sandbox, time: &str) -> Sandbox {
    sandbox.with_variable("CALC_NOW", time)
}

#[test]
fn order_comes_from_the_journal_whatever_the_clock_says() {
    let sandbox = project();
    let times = [
        YEAR_AHEAD,
        "1970-01-01T00:00:00Z",
        "9999-12-31T23:59:59Z",
        "0001-01-01T00:00:00Z",
        YEAR_AHEAD,
    ];
    for time in times {
        let claude = when(&sandbox, time).by("claude");
        claude.add(time);
        claude.ok(&["send", "codex", time]);
        claude.ok(&["lock", "src"]);
        claude.ok(&["digest"]);
    }
    assert_eq!(sandbox.all_tasks("title"), times);
    assert_eq!(sandbox.by("codex").json(&["task", "next"])["id"], "T-001");
    assert_eq!(column(&sandbox.by("codex").json(&["inbox"])["messages"], "text"), times);
    assert_goes_on(&sandbox);
}

#[test]
fn a_jump_forward_ends_a_lock_and_its_holder_is_told() {
    let sandbox = project();
    sandbox.at("09:00").by("claude").ok(&["lock", "src"]);
    when(&sandbox, YEAR_AHEAD).by("codex").ok(&["lock", "src"]);
    // Going back does not revive it.
    assert_has(&sandbox.at("09:01").by("claude").run(&["task", "list"]).stderr, "your lock on src");
    assert_eq!(column(&sandbox.at("09:01").json(&["locks"])["locks"], "holder"), ["codex"]);
}

#[test]
fn after_a_jump_back_a_lock_still_binds_but_for_no_longer_than_its_ttl() {
    let sandbox = project();
    when(&sandbox, YEAR_AHEAD).by("claude").ok(&["lock", "src", "--ttl", "30m"]);
    let codex = sandbox.by("codex");
    assert_has(&codex.at("09:00").fails(&["lock", "src"], 3, "locked"), "30m left");
    codex.at("09:29").fails(&["lock", "src"], 3, "locked");
    codex.at("09:31").ok(&["lock", "src"]);
}

#[test]
fn after_a_jump_back_a_silent_owner_goes_stale_and_a_working_one_does_not() {
    let sandbox = project();
    for agent in ["claude", "gemini"] {
        let ahead = when(&sandbox, YEAR_AHEAD).by(agent);
        ahead.ok(&["task", "claim", &ahead.add(agent)]);
    }
    sandbox.at("09:00").by("gemini").ok(&["task", "list"]);
    sandbox.at("09:01").by("codex").ok(&["checkin"]);
    let status = |id| sandbox.at("09:02").task(id)["status"].take();
    assert_eq!([status("1"), status("2")], ["needs_human", "doing"]);
    sandbox.at("09:03").by("claude").ok(&["task", "list"]);
    assert_eq!(status("1"), "doing");
}
