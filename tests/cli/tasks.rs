use serde_json::json;

use crate::STATE;
use crate::common::{Sandbox, assert_has, column};

#[test]
fn a_task_has_the_promised_fields_and_forgiving_ids() {
    let sandbox = Sandbox::new();
    sandbox.add("First");
    let add = [
        "--json",
        "task",
        "add",
        "Second",
        "--body",
        "-",
        "--tag",
        "#API",
        "--after",
        "t1",
        "--priority",
        "1",
    ];
    let task = sandbox.run_with_input(&add, "\u{FEFF}line one\r\nline two\r\n").ok().json();
    let expected = json!({"id": "T-002", "title": "Second", "body": "line one\nline two", "status": "todo",
        "owner": null, "tags": ["api"], "after": ["T-001"], "priority": 1, "ready": false});
    expected
        .as_object()
        .unwrap()
        .iter()
        .for_each(|(name, value)| assert_eq!(&task[name], value, "{name}"));
    ["T-002", "t2", "2"].iter().for_each(|id| assert_eq!(sandbox.task(id), task));
}

#[test]
fn next_takes_what_is_meant_for_the_caller_then_the_most_urgent_ready_task() {
    let sandbox = Sandbox::new();
    sandbox.add("Ordinary");
    sandbox.ok(&["task", "add", "Urgent but waiting", "--priority", "0", "--after", "1"]);
    sandbox.ok(&["task", "add", "Urgent", "--priority", "1"]);
    sandbox.ok(&["task", "add", "For codex", "--priority", "4", "--to", "codex"]);
    sandbox.ok(&["task", "add", "For gemini", "--priority", "0", "--to", "gemini"]);
    let codex = sandbox.by("codex");
    assert_has(&codex.fails(&["task", "claim", "2"], 3, "wrong_state"), "waits on T-001");
    assert_has(&codex.fails(&["task", "claim", "5"], 3, "not_yours"), "gemini");
    let next = || codex.json(&["task", "next"])["title"].clone();
    assert_eq!([next(), next(), next()], ["For codex", "Urgent", "Ordinary"]);
    codex.fails(&["task", "next"], 4, "nothing_available");
    codex.ok(&["task", "done", "1", "--wrote", "README.md"]);
    assert_eq!(next(), "Urgent but waiting");
}

#[test]
fn a_cycle_is_refused_and_named() {
    let sandbox = Sandbox::new();
    sandbox.add("A");
    sandbox.ok(&["task", "add", "B", "--after", "1"]);
    sandbox.ok(&["task", "add", "C", "--after", "2"]);
    assert_has(
        &sandbox.fails(&["task", "edit", "1", "--after", "3"], 3, "cycle"),
        "T-001 → T-003 → T-002 → T-001",
    );
    sandbox.fails(&["task", "edit", "1", "--after", "1"], 3, "cycle");
    assert_eq!(sandbox.task("1")["after"], json!([]));
}

#[test]
fn readiness_follows_a_dependency_through_drop_and_reopen() {
    let sandbox = Sandbox::new();
    sandbox.add("A");
    sandbox.ok(&["task", "add", "B", "--after", "1"]);
    let ready = || column(&sandbox.json(&["task", "list", "--ready"])["tasks"], "title");
    sandbox.ok(&["task", "drop", "1", "Not needed"]);
    assert_eq!(ready(), ["B"]);
    sandbox.ok(&["task", "reopen", "1"]);
    assert_eq!(ready(), ["A"]);
}

#[test]
fn another_agent_resumes_from_a_checkpoint() {
    let sandbox = Sandbox::new();
    sandbox.add("Long job");
    let (claude, codex) = (sandbox.by("claude"), sandbox.by("codex"));
    claude.ok(&["task", "claim", "1"]);
    claude.ok(&["task", "checkpoint", "1", "- parser done\n- lexer next"]);
    codex.fails(&["task", "checkpoint", "1", "Mine now"], 3, "not_yours");
    codex.fails(&["task", "release", "1"], 3, "not_yours");
    claude.ok(&["task", "release", "1"]);
    assert_has(&codex.ok(&["task", "next"]), "> - lexer next");
}

#[test]
fn an_escalated_task_returns_to_its_owner_with_the_answer() {
    let sandbox = Sandbox::new();
    sandbox.add("Billing");
    let codex = sandbox.by("codex");
    codex.ok(&["task", "claim", "1"]);
    codex.ok(&["task", "escalate", "1", "Which currency?"]);
    assert_has(
        &sandbox.read(STATE),
        "## Needs Human\n\n- [ ] T-001 Billing · @codex · *Which currency?*",
    );
    sandbox.by("human").ok(&["task", "answer", "1", "Euros"]);
    assert_has(&codex.ok(&["digest"]), "Answer from human: “Euros”");
    assert_eq!(codex.json(&["task", "block", "1", "No API key"])["status"], "blocked");
    assert_eq!(codex.json(&["task", "claim", "1"])["status"], "doing");
}

#[test]
fn a_list_shows_fifty_rows_and_counts_the_rest() {
    let sandbox = Sandbox::new();
    let store = calc_core::Store::open(&sandbox.dir, "claude").unwrap();
    (0..53).for_each(|_| drop(store.run(calc_core::AddTask::new("Task").tags(["bulk"])).unwrap()));
    for filter in [&[][..], &["--tag", "bulk"], &["--ready"], &["--status", "todo"]] {
        let list = sandbox.json(&[&["task", "list"], filter].concat());
        assert_eq!((column(&list["tasks"], "id").len(), &list["omitted"]), (50, &json!(3)));
    }
    assert_eq!(sandbox.all_tasks("id").len(), 53);
}

#[test]
fn a_decision_is_overturned_only_by_a_later_one_with_a_reason() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.json(&["decide", "Use SQLite", "--why", "No server"])["id"], "D-001");
    sandbox.fails(&["decide", "Use files", "--why", " ", "--supersedes", "d1"], 2, "invalid_input");
    sandbox.ok(&["decide", "Use PostgreSQL", "--why", "Many writers", "--supersedes", "d1"]);
    assert_has(
        &sandbox.fails(&["decide", "Again", "--why", "x", "--supersedes", "1"], 3, "wrong_state"),
        "D-002",
    );
    assert_eq!(column(&sandbox.json(&["decisions"])["decisions"], "id"), ["D-002"]);
    assert_has(&sandbox.read(crate::DECISIONS), "## D-001 Use SQLite\n\nNo server");
}

#[test]
fn a_list_can_be_of_the_tasks_that_come_after_one() {
    let sandbox = Sandbox::new();
    sandbox.add("First");
    sandbox.add("Unrelated");
    sandbox.ok(&["task", "add", "Given up", "--after", "1"]);
    sandbox.ok(&["task", "add", "Later", "--after", "1", "--tag", "api"]);
    sandbox.ok(&["task", "add", "Urgent", "--after", "1", "--priority", "0"]);
    sandbox.ok(&["task", "drop", "3"]);
    let list = |more: &[&str]| sandbox.json(&[&["task", "list", "--after", "t1"], more].concat());
    assert_eq!(column(&list(&[])["tasks"], "title"), ["Urgent", "Later", "Given up"]);
    assert_eq!(column(&list(&["--tag", "api"])["tasks"], "title"), ["Later"]);
    assert_eq!(column(&list(&["--status", "dropped"])["tasks"], "title"), ["Given up"]);
    assert_eq!(list(&["--ready"])["tasks"], json!([]));
    assert_eq!(list(&["--limit", "1"])["omitted"], 2);
    sandbox.fails(&["task", "list", "--after", "99"], 4, "not_found");
}
