//! Reassigning a task, and who is credited with its question.

use crate::common::{Sandbox, assert_has, column};

fn claimed_by_codex() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.add("Pick a port");
    sandbox.by("codex").ok(&["lock", "before.rs"]);
    sandbox.by("codex").ok(&["task", "claim", "1"]);
    sandbox.by("codex").ok(&["lock", "port.rs"]);
    sandbox
}

fn locked(sandbox: &Sandbox) -> Vec<String> {
    column(&sandbox.json(&["status"])["locks"], "path")
}

#[test]
fn reassigning_ends_the_old_owners_locks_and_is_logged() {
    let sandbox = claimed_by_codex();
    sandbox.by("claude").ok(&["lock", "other.rs"]);
    sandbox.by("human").ok(&["task", "edit", "1", "--to", "gemini"]);
    assert_eq!(locked(&sandbox), ["other.rs"]);
    assert_has(&sandbox.by("codex").run(&["status"]).stderr, "ended when T-001 was reassigned");
    let task = sandbox.task("1");
    assert_eq!(task["status"], "todo");
    assert_eq!(task["log"][1]["headline"], "human handed T-001 over to gemini");
    assert_eq!(task["log"][1]["summary"], "From codex.");

    sandbox.by("human").ok(&["task", "edit", "1", "--to", "claude"]);
    assert_eq!(column(&sandbox.task("1")["notes"], "text"), ["Reassigned from gemini to claude."]);
}

#[test]
fn an_owner_with_other_work_keeps_the_locks_that_may_be_for_that() {
    let sandbox = claimed_by_codex();
    sandbox.add("Other work");
    sandbox.by("codex").ok(&["task", "claim", "2"]);
    sandbox.by("codex").ok(&["lock", "second.rs", "--task", "2"]);
    sandbox.by("human").ok(&["task", "edit", "1", "--to", "gemini"]);
    assert_eq!(locked(&sandbox), ["before.rs", "second.rs"]);
}

#[test]
fn a_question_outlasts_a_reassignment_and_stays_its_askers() {
    for (verb, status) in [("escalate", "needs_human"), ("block", "blocked")] {
        let sandbox = claimed_by_codex();
        let person = sandbox.by("human");
        sandbox.by("codex").ok(&["task", verb, "1", "Which port?"]);
        person.ok(&["task", "edit", "1", "--to", "gemini"]);
        let task = sandbox.task("1");
        assert_eq!([&task["status"], &task["reason"]], [status, "Which port?"]);
        assert_eq!(locked(&sandbox), [""; 0]);

        person.ok(&["task", "answer", "1", "8600"]);
        let task = sandbox.by("gemini").json(&["task", "next"]);
        assert_eq!(column(&task["notes"], "text"), ["Asked: Which port?", "8600"]);
        assert_eq!(column(&task["notes"], "by"), ["codex", "human"]);
    }
}

#[test]
fn a_question_on_a_task_that_nobody_has_is_credited_to_who_asked() {
    let sandbox = Sandbox::new();
    sandbox.at("08:00").add("Pick a port");
    sandbox.by("gemini").at("09:00").ok(&["task", "escalate", "1", "Which port?"]);
    let later = sandbox.by("human").at("10:00");
    later.ok(&["task", "edit", "1", "--priority", "0"]);
    let need = later.json(&["status"])["needs"][0].clone();
    assert_eq!(need["who"], "gemini");
    assert_has(need["since"].as_str().unwrap(), "09:00");
    let task = later.json(&["task", "answer", "1", "8600"]);
    assert_eq!(column(&task["notes"], "by"), ["gemini", "human"]);
}
