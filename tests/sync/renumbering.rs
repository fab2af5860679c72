//! Two clones that each gave out the same id.

use serde_json::json;

use crate::common::{assert_has, assert_lacks, column};
use crate::{LOG, STATE, meet, pair};

#[test]
fn references_follow_a_renumbered_record() {
    let (first, second) = pair(&["Shared"]);
    first.add("First's");
    first.ok(&["decide", "Use tabs", "--why", "Habit"]);
    first.ok(&["send", "codex", "Hello"]);
    let claude = second.by("claude");
    claude.add("Schema");
    claude.ok(&[
        "task",
        "add",
        "Queries",
        "--after",
        "T-002",
        "--body",
        "Builds on T-002, not T-001.",
    ]);
    claude.ok(&["decide", "Use SQL", "--why", "Joins"]);
    claude.ok(&["decide", "Use SQLite", "--why", "No server", "--supersedes", "D-001"]);
    claude.ok(&["ask", "gemini", "Is it sound?", "--task", "T-002"]);
    second.by("gemini").ok(&["reply", "M-001", "It is"]);
    claude.ok(&["task", "claim", "T-002"]);
    second.write("schema.sql", "create table t ();\n");
    claude.ok(&["task", "submit", "T-002"]);

    let report = meet(&first, &second);
    let moves: Vec<_> = column(&report["renumbered"], "from")
        .into_iter()
        .zip(column(&report["renumbered"], "to"))
        .map(|(from, to)| format!("{from} {to}"))
        .collect();
    assert_eq!(
        moves,
        [
            "T-002 T-004",
            "D-001 D-002",
            "D-002 D-003",
            "M-001 M-002",
            "M-002 M-003",
            "T-002-R T-004-R"
        ]
    );
    assert_eq!(report["concerns"], json!([]));
    assert_eq!(first.task("T-002")["title"], "First's");
    let queries = first.task("T-003");
    assert_eq!(
        (&queries["after"], &queries["body"]),
        (&json!(["T-004"]), &json!("Builds on T-004, not T-001."))
    );
    assert_eq!(first.task("T-004")["review"], "T-004-R");
    let request = first.json(&["message", "show", "M-002"]);
    assert_eq!((&request["task"], &request["answer"]), (&json!("T-004"), &json!("M-003")));
    assert_eq!(
        column(&first.json(&["decisions"])["decisions"], "title"),
        ["Use SQLite", "Use tabs"]
    );
    for clone in [&first, &second] {
        assert_has(&clone.read(LOG), "claude claimed T-004: Schema");
        assert_lacks(&clone.read(LOG), "T-002");
        clone.ok(&["doctor"]);
    }
}

#[test]
fn an_agent_that_uses_the_old_number_is_stopped() {
    let (first, second) = pair(&[]);
    first.add("First's");
    second.add("Second's");
    let (codex, gemini) = (second.by("codex"), second.by("gemini"));
    codex.ok(&["task", "claim", "T-001"]);
    gemini.ok(&["checkin"]);
    meet(&first, &second);

    // Its holder is stopped for as long as it holds the task.
    for _ in 0..2 {
        let refusal =
            codex.fails(&["task", "done", "T-001", "--wrote", "README.md"], 3, "renumbered");
        assert_has(&refusal, "“Second's”, is T-002");
        assert_has(&refusal, "new:T-001");
    }
    assert_has(&codex.run(&["task", "show", "1"]).ok().stderr, "is T-002 since a sync");
    codex.ok(&["task", "comment", "new:T-001", "Meant for this one"]);
    codex.ok(&["task", "done", "T-002", "--wrote", "README.md"]);
    assert_eq!(second.by("claude").task("T-001")["status"], "todo");

    // Anybody else who was here is told, and stopped once.
    let stopped = gemini.run(&["task", "claim", "1"]);
    assert_eq!(stopped.status, 3);
    assert_has(&stopped.stderr, "T-001 is now T-002");
    assert_eq!(gemini.json(&["task", "claim", "1"])["title"], "First's");
    first.by("codex").ok(&["task", "comment", "T-001", "Nothing moved in this clone"]);
}

#[test]
fn an_id_that_next_has_just_given_out_is_not_doubted() {
    let (first, second) = pair(&[]);
    first.add("First's");
    second.by("codex").add("Second's");
    meet(&first, &second);
    assert_eq!(second.by("codex").json(&["task", "next"])["id"], "T-001");
    second.by("codex").ok(&["task", "checkpoint", "T-001", "Begun"]);
}

#[test]
fn a_copy_of_the_board_from_before_the_sync_edits_the_task_that_it_showed() {
    let (first, second) = pair(&[]);
    first.add("First's");
    second.add("Second's");
    let open_in_an_editor = second.read(STATE);
    meet(&first, &second);
    second.write(STATE, open_in_an_editor.replace("- [ ] T-001", "- [x] T-001"));
    let newcomer = second.by("gemini");
    assert_eq!(newcomer.task("T-002")["status"], "done");
    assert_eq!(newcomer.task("T-001")["status"], "todo");
}

#[test]
fn a_repeat_under_an_idempotency_key_gets_the_new_id() {
    let (first, second) = pair(&[]);
    first.add("First's");
    let add = ["--idempotency-key", "once", "task", "add", "Second's"];
    assert_eq!(second.json(&add)["id"], "T-001");
    meet(&first, &second);
    assert_eq!(second.json(&add)["id"], "T-002");
    assert_eq!(second.all_tasks("id").len(), 2);
}

#[test]
fn a_board_that_both_imported_is_there_once() {
    let (first, second) = pair(&[]);
    second.add("Second's");
    for clone in [&first, &second] {
        clone.write("TODO.md", "## Queue\n\n- [ ] Paint\n- [ ] Sand\n");
        clone.ok(&["import", "TODO.md"]);
    }
    second.by("codex").ok(&["task", "claim", "T-003"]);
    meet(&first, &second);
    assert_eq!(first.task("T-002")["title"], "Sand");
    assert_eq!(first.task("T-002")["owner"], "codex");
    assert_eq!(first.all_tasks("id").len(), 3);
}

#[test]
fn a_renumbered_plan_that_both_accepted_is_there_once() {
    let (first, second) = pair(&[]);
    first.add("First's");
    second.write("PRD.md", "# Refunds\n");
    second.ok(&["plan", "PRD.md"]);
    second.by("human").ok(&["task", "done", "T-001", "--no-evidence", "Agreed"]);
    meet(&first, &second);
    assert!(!first.task("T-002")["body"].as_str().unwrap().contains("T-001"));

    second.add("Second's");
    for clone in [&first, &second] {
        clone.write("PRD.plan.md", "- [ ] 1 Store\n- [ ] 2 Pay\n  - After: 1\n");
        clone.by("human").ok(&["plan", "accept", "T-002"]);
    }
    meet(&first, &second);
    assert_eq!(first.task("T-002")["plan"]["accepted_as"], "T-005");
    assert_eq!(first.task("T-005")["children"], json!(["T-003", "T-004"]));
    assert_eq!(first.all_tasks("id").len(), 6);
    assert_eq!(first.json(&["status"])["concerns"], json!([]));
}
