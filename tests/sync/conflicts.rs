//! Operations that no longer hold once another clone's have come first.

use serde_json::{Value, json};

use crate::common::{Sandbox, assert_has, assert_lacks, column};
use crate::{LOG, STATE, meet, pair};

/// Each concern of a report, as its text and its reason.
fn concerns(report: &Value) -> Vec<String> {
    let (texts, reasons) =
        (column(&report["concerns"], "text"), column(&report["concerns"], "reason"));
    texts.iter().zip(reasons).map(|(text, reason)| format!("{text} | {reason}")).collect()
}

fn submit(clone: &Sandbox, agent: &str, summary: &str) {
    clone.write("work.txt", summary);
    clone.by(agent).ok(&["task", "submit", "T-001", "--summary", summary]);
}

#[test]
fn of_two_claims_the_remotes_stands_and_the_other_needs_a_human() {
    // Each clone hands out its own handles, so the two may well have one name.
    for loser in ["codex", "claude"] {
        let (first, second) = pair(&["Shared"]);
        first.by("claude").ok(&["task", "claim", "T-001"]);
        second.by(loser).ok(&["task", "next"]);
        second.by(loser).ok(&[
            "task",
            "done",
            "T-001",
            "--wrote",
            "README.md",
            "--summary",
            "All of it",
        ]);
        let report = meet(&first, &second);
        assert_eq!(
            concerns(&report),
            [
                format!("{loser}: next task T-001 | claude took T-001 in another clone"),
                format!(
                    "{loser}: finish task T-001; summary: All of it; wrote: [\"README.md\"] | claude took T-001 in another clone"
                ),
            ]
        );
        assert_eq!(
            (&first.task("1")["status"], &first.task("1")["owner"]),
            (&json!("doing"), &json!("claude"))
        );
        let board = first.read(STATE);
        assert_has(
            board.split("## Needs Human").nth(1).unwrap().split("\n## ").next().unwrap(),
            "All of it",
        );
        assert_has(
            &first.read(LOG),
            &format!("Overtaken by another clone: {loser} finished T-001"),
        );
        assert_has(&second.by(loser).run(&["status"]).stderr, "did not hold in a sync");
    }
}

#[test]
fn edits_to_different_fields_both_hold_and_edits_to_one_do_not() {
    let (first, second) = pair(&["Shared"]);
    first.ok(&["task", "edit", "1", "--title", "Theirs", "--tag", "a"]);
    first.ok(&["objective", "Ship"]);
    second.ok(&["task", "edit", "1", "--priority", "0", "--tag", "b"]);
    second.ok(&["task", "edit", "1", "--title", "Ours"]);
    second.ok(&["objective", "Rest"]);
    assert_eq!(
        concerns(&meet(&first, &second)),
        [
            "script: edit task T-001; title: Ours | another clone changed its title first",
            "script: objective set; text: Rest | another clone changed its text first",
        ]
    );
    let task = first.task("1");
    assert_eq!(
        [&task["title"], &task["priority"], &task["tags"]],
        [&json!("Theirs"), &json!(0), &json!(["a", "b"])]
    );
}

#[test]
fn dependencies_are_worked_out_over_both_sides() {
    let (first, second) = pair(&["One", "Two", "Three"]);
    first.ok(&["task", "edit", "1", "--after", "2"]);
    first.ok(&["task", "add", "Four", "--after", "3"]);
    second.ok(&["task", "edit", "2", "--after", "1"]);
    second.replace(STATE, "- [ ] T-003", "- [x] T-003");
    assert_has(&concerns(&meet(&first, &second))[0], "that would make a cycle");
    assert_eq!(
        column(&first.json(&["task", "list", "--ready"])["tasks"], "title"),
        ["Two", "Four"]
    );
}

#[test]
fn hand_edits_on_both_sides_are_all_kept() {
    let (first, second) = pair(&["Shared"]);
    for (clone, name) in [(&first, "first"), (&second, "second")] {
        clone.replace(
            STATE,
            "- [ ] T-001 Shared",
            &format!("- [ ] T-001 Shared #{name}\n- [ ] Typed in {name}"),
        );
        clone.append(STATE, &format!("\n## Notes\n\nA note from {name}\n"));
        clone.append(LOG, &format!("\n## Logged in {name}\n"));
        clone.append(".context/DECISIONS.md", &format!("\n## Decided in {name}\n"));
    }
    assert_eq!(concerns(&meet(&first, &second)), [""; 0]);
    assert_eq!(first.task("1")["tags"], json!(["first", "second"]));
    for clone in [&first, &second] {
        let views = [STATE, LOG, ".context/DECISIONS.md"].map(|view| clone.read(view)).concat();
        for words in ["Typed in", "A note from", "Logged in", "Decided in"] {
            assert_eq!(views.matches(words).count(), 2, "{words}:\n{views}");
        }
        assert_lacks(&views, "<<<<");
    }
}

#[test]
fn a_tick_by_hand_does_not_close_what_another_clone_has_taken() {
    let (first, second) = pair(&["Shared"]);
    first.by("claude").ok(&["task", "claim", "1"]);
    second.replace(STATE, "- [ ] T-001", "- [x] T-001");
    assert_has(&concerns(&meet(&first, &second))[0], "it is doing, with claude");
    assert_eq!(second.task("1")["status"], "doing");
    assert_has(&first.read(LOG), "Overtaken by another clone");
}

#[test]
fn a_review_in_one_clone_closes_work_from_another() {
    let (first, second) = pair(&["Shared"]);
    first.by("claude").ok(&["task", "claim", "1"]);
    submit(&first, "claude", "The author's account");
    meet(&first, &second);
    assert_lacks(&second.read(LOG), "The author's account");
    assert_has(&second.by("codex").fails(&["review", "show", "1"], 4, "not_found"), "git push");
    second.by("codex").ok(&["review", "approve", "1"]);
    first.by("claude").ok(&["checkout", "--summary", "Written while it was blind"]);
    meet(&second, &first);
    assert_eq!(first.task("1")["status"], "done");
    assert_has(&second.read(LOG), "Written while it was blind");
}

#[test]
fn what_was_said_of_a_review_that_never_came_to_be_is_kept() {
    let (first, second) = pair(&["Shared"]);
    first.by("claude").ok(&["task", "claim", "1"]);
    second.by("codex").ok(&["task", "claim", "1"]);
    submit(&second, "codex", "Codex's account");
    let finding = [
        "--severity",
        "major",
        "--location",
        "a.rs:1",
        "--evidence",
        "It leaks",
        "--fix",
        "Close it",
    ];
    second.by("gemini").ok(&[&["review", "finding", "T-001-R"], &finding[..]].concat());
    second.by("gemini").ok(&["review", "reject", "T-001-R"]);
    let report = concerns(&meet(&first, &second)).join("\n");
    ["Codex's account", "It leaks", "Close it"].iter().for_each(|words| assert_has(&report, words));
    assert_eq!(first.all_tasks("id"), ["T-001"]);
    assert_lacks(&first.read(LOG), "T-000");
}

#[test]
fn a_decision_that_both_overturned_keeps_both_successors() {
    let (first, second) = pair(&[]);
    first.ok(&["decide", "Use tabs", "--why", "Habit"]);
    meet(&first, &second);
    first.ok(&["decide", "Use spaces", "--why", "Diffs", "--supersedes", "D-001"]);
    second.ok(&["decide", "Use both", "--why", "Peace", "--supersedes", "D-001"]);
    assert_has(&concerns(&meet(&first, &second))[0], "D-001 was already superseded by D-002");
    assert_eq!(
        column(&first.json(&["decisions"])["decisions"], "title"),
        ["Use both", "Use spaces"]
    );
}
