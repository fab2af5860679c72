//! Parents, sub-tasks and criteria.

use serde_json::json;

use crate::common::samples::sample;
use crate::common::{Sandbox, assert_has, assert_lacks, column};

/// T-001, then the parent T-002, which holds T-003 and the parent T-004 of T-005.
fn tree() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.add("Design");
    sandbox.ok(&["task", "add", "Login", "--after", "1", "--body", "Users sign in by email"]);
    for (title, parent) in [("Schema", "2"), ("Form", "2"), ("Button", "4")] {
        sandbox.ok(&["task", "add", title, "--parent", parent]);
    }
    sandbox
}

fn finish(sandbox: &Sandbox, id: &str, summary: &str) {
    sandbox.ok(&["task", "done", id, "--no-evidence", "Agreed", "--summary", summary]);
}

fn listed(sandbox: &Sandbox, flags: &[&str]) -> Vec<String> {
    column(&sandbox.json(&[&["task", "list"], flags].concat())["tasks"], "id")
}

#[test]
fn sub_tasks_wait_with_their_parent_which_closes_and_opens_with_them() {
    let sandbox = tree();
    assert_eq!(listed(&sandbox, &["--ready"]), ["T-001"]);
    assert_has(&sandbox.fails(&["task", "claim", "5"], 3, "wrong_state"), "waits on T-001");
    finish(&sandbox, "1", "Use SQLite");
    assert_eq!(listed(&sandbox, &["--ready"]), ["T-003", "T-005"]);
    let refusal = sandbox.fails(&["task", "done", "2", "--no-evidence", "x"], 3, "wrong_state");
    assert_has(&refusal, "2 open sub-tasks");

    finish(&sandbox, "5", "Drawn");
    assert_eq!(sandbox.task("2")["progress"], json!({"total": 2, "done": 1, "open": 1}));
    finish(&sandbox, "3", "Made");
    assert_eq!(listed(&sandbox, &["--open"]), [""; 0]);
    sandbox.ok(&["task", "reopen", "5"]);
    assert_eq!(listed(&sandbox, &["--open", "--tree"]), ["T-002", "T-004", "T-005"]);
    let rows = sandbox.ok(&["task", "list", "--tree", "--parent", "2"]);
    assert_has(&rows, "1 of 2 sub-tasks done");
    assert_has(&rows, "\n    T-005");
}

#[test]
fn a_link_that_would_make_a_task_wait_on_itself_is_refused() {
    let sandbox = tree();
    for edit in [
        ["2", "--parent", "2"],
        ["2", "--parent", "5"],
        ["5", "--after", "2"],
        ["2", "--after", "5"],
        ["1", "--after", "5"],
        ["1", "--parent", "4"],
    ] {
        sandbox.fails(&[&["task", "edit"][..], &edit].concat(), 3, "cycle");
    }
    sandbox.ok(&["task", "edit", "2", "--after", "3"]);
    sandbox.ok(&["task", "edit", "3", "--after", "5"]);
    sandbox.fails(&["task", "edit", "3", "--parent", "none"], 3, "cycle");
}

#[test]
fn a_briefing_says_what_the_parent_is_for_and_what_came_before() {
    let sandbox = tree();
    sandbox.ok(&["task", "edit", "3", "--criterion", "Emails are unique"]);
    finish(&sandbox, "1", "Use SQLite");
    finish(&sandbox, "5", "The button posts JSON");
    let codex = sandbox.by("codex");
    for text in [codex.ok(&["task", "next"]), codex.ok(&["checkin"])] {
        for part in ["Users sign in by email", "Use SQLite", "Emails are unique"] {
            assert_has(&text, part);
        }
    }
}

#[test]
fn a_parent_with_criteria_is_reviewed_blind_and_a_rejection_names_them() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["task", "add", "Login", "--criterion", "It is quick", "--criterion", "It locks"]);
    sandbox.ok(&["task", "add", "Form", "--parent", "1"]);
    finish(&sandbox, "2", "Drawn");
    let (author, reviewer) = (sandbox.by("claude"), sandbox.by("codex"));
    assert_eq!(author.json(&["task", "next"])["id"], "T-001");
    author.ok(&["task", "submit", "1", "--summary", "All is well"]);
    reviewer.ok(&["task", "next"]);
    for text in [reviewer.ok(&["review", "show", "1"]), reviewer.ok(&["checkin"])] {
        assert_has(&text, "It locks");
        assert_lacks(&text, "All is well");
    }
    let refusal = reviewer.fails(&["review", "reject", "1", "--unmet", "3"], 2, "invalid_input");
    assert_has(&refusal, "from 1 to 2");
    reviewer.ok(&["review", "reject", "1", "--unmet", "2"]);
    assert_has(&author.ok(&["checkin"]), "not met: “It locks”");
    assert_eq!(author.json(&["task", "submit", "1"])["unmet"], json!([]));
}

#[test]
fn dropping_a_task_drops_its_sub_tasks_and_tells_those_who_waited() {
    let sandbox = tree();
    sandbox.ok(&["task", "add", "Docs", "--after", "5", "--to", "gemini"]);
    sandbox.by("codex").ok(&["task", "claim", "3", "--force"]);
    sandbox.by("claude").fails(&["task", "drop", "2"], 3, "not_yours");
    sandbox.by("human").ok(&["task", "drop", "2", "Out of scope"]);
    assert_eq!(listed(&sandbox, &["--open"]), ["T-001", "T-006"]);
    let news = sandbox.by("gemini").run(&["task", "list"]).ok().stderr;
    assert_has(&news, "dropped T-002 (“Out of scope”), so T-006 will not get that work");
}

#[test]
fn a_parent_that_the_first_release_imported_waits_for_its_sub_task() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["import", &sample("plans/first-release.jsonl")]);
    let ready = listed(&sandbox, &["--ready"]).join(" ");
    assert_has(&ready, "T-016");
    assert_lacks(&ready, "T-015");
    finish(&sandbox, "T-016", "Charged");
    assert_eq!(sandbox.task("T-015")["status"], "done");
}

#[test]
fn a_ready_tasks_row_is_the_same_whether_or_not_the_task_is_read_whole() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["task", "add", "Say \"hi\" \\ wave", "--tag", "ui", "--tag", "café"]);
    sandbox.ok(&["task", "add", &"Long ".repeat(70)]);
    sandbox.ok(&["task", "add", "Assigned", "--to", "codex"]);
    sandbox.ok(&["task", "add", "Parent", "--criterion", "It works"]);
    sandbox.ok(&["task", "add", "Child", "--parent", "4"]);
    finish(&sandbox, "5", "Made");
    sandbox.add("Old title");
    sandbox.ok(&["task", "edit", "6", "--title", "New title", "--priority", "0"]);

    let rows = sandbox.ok(&["task", "list", "--ready"]);
    assert!(rows.starts_with("T-006    todo    P0 New title\n"), "{rows}");
    assert_has(&rows, "Parent  (1 of 1 sub-task done)");
    assert_eq!(rows, sandbox.ok(&["task", "list", "--ready", "--tree"]));
    assert_has(&sandbox.ok(&["task", "list", "--limit", "2"]), "(4 more;");
}
