//! Sub-tasks and criteria as nested lines of `STATE.md`.

use serde_json::json;

use crate::STATE;
use crate::common::samples::resaves;
use crate::common::{Sandbox, assert_has, assert_lacks, column};

const QUEUE: &str = "\
- [ ] T-001 Other
- [ ] T-002 Login · *0 of 2 sub-tasks done*
  - [ ] T-003 Schema
    - Criterion: Emails are \\*unique\\*
  - [ ] T-004 Form · *after T-003*
";

fn board() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.add("Other");
    sandbox.add("Login");
    sandbox.ok(&["task", "add", "Schema", "--parent", "2", "--criterion", "Emails are *unique*"]);
    sandbox.ok(&["task", "add", "Form", "--parent", "2", "--after", "3"]);
    assert_has(&sandbox.read(STATE), QUEUE);
    sandbox
}

/// Each task as "id status parent criteria", by id. No edit may have been refused or kept as a note.
fn shape(sandbox: &Sandbox) -> Vec<String> {
    let tasks = sandbox.json(&["task", "list", "--all"]);
    let row = |task: &serde_json::Value| {
        let words = ["id", "status", "parent"].map(|field| task[field].as_str().unwrap_or("-"));
        format!("{} {}", words.join(" "), task["criteria"])
    };
    let mut rows: Vec<String> = tasks["tasks"].as_array().unwrap().iter().map(row).collect();
    rows.sort();
    assert_eq!(sandbox.json(&["status"])["concerns"], json!([]));
    assert_lacks(&sandbox.read(STATE), "## Notes");
    rows
}

#[test]
fn nested_lines_are_taken_in_however_the_file_was_saved() {
    let edited = |sandbox: &Sandbox| {
        let typed = "\
- [ ] T-001 Other
  - Criterion: It is quick
  - [ ] Part
    - [x] Piece
    - [ ] Bit
- [ ] T-002 Login · *0 of 2 sub-tasks done*
  - [ ] T-003 Schema
    - Criterion: Emails are lower case
- [ ] T-004 Form · *after T-003*
";
        sandbox.read(STATE).replace(QUEUE, typed)
    };
    let styles: [fn(&str) -> String; 4] = [
        |text| text.replace("  ", "\t"),
        |text| text.replace("  ", "    ").replace("- Criterion:", "* **CRITERION:**"),
        |text| text.replace("\n  ", "\n   ").replace("- [", "1. [").replace("- Cri", "- [ ] Cri"),
        |text| text.replace("\n  ", "\n\n  ").replace("- Criterion", "criterion"),
    ];
    for way in 0..styles.len() + resaves("").len() {
        let sandbox = board();
        let text = edited(&sandbox);
        let styled = styles.iter().map(|style| style(&text).into_bytes());
        let resaved = resaves(&text.replace("  ", "    ")).into_iter().map(|(_, bytes)| bytes);
        let saved = styled.chain(resaved).nth(way);
        let expected = [
            r#"T-001 todo - ["It is quick"]"#,
            "T-002 todo - []",
            r#"T-003 todo T-002 ["Emails are lower case"]"#,
            "T-004 todo - []",
            "T-005 todo T-001 []",
            "T-006 done T-005 []",
            "T-007 todo T-005 []",
        ];
        // An editor that saves its buffer again adds nothing twice.
        for _ in 0..2 {
            sandbox.write(STATE, saved.as_ref().unwrap());
            assert_eq!(shape(&sandbox), expected, "way {way}");
        }
    }
}

#[test]
fn moving_or_deleting_one_line_changes_no_parent_and_no_criterion() {
    for line in QUEUE.lines().filter(|line| line.contains("T-002") || line.contains("Schema")) {
        for pasted in [line, line.trim(), ""] {
            let sandbox = board();
            sandbox.add("Stuck");
            sandbox.ok(&["task", "block", "5", "No key"]);
            let before = shape(&sandbox);
            sandbox.replace(STATE, &format!("{line}\n"), "");
            sandbox.replace(STATE, "*No key*\n", &format!("*No key*\n{pasted}\n"));
            let after = shape(&sandbox);
            let links = |rows: &[String]| rows.join("\n").replace("blocked", "todo");
            assert_eq!(links(&after), links(&before), "{pasted:?}");
            assert_eq!(after == before, pasted.is_empty());
        }
    }
}

#[test]
fn a_whole_tree_is_ticked_or_struck_in_one_save() {
    for (mark, status) in [("[x]", "done"), ("[-]", "dropped")] {
        let sandbox = board();
        sandbox.replace(STATE, QUEUE, &QUEUE.replace("[ ]", mark));
        assert!(shape(&sandbox).iter().all(|row| row.contains(status)), "{mark}");
    }
    let sandbox = board();
    sandbox.replace(STATE, "[ ] T-002", "[x] T-002");
    let concerns = column(&sandbox.json(&["status"])["concerns"], "reason");
    assert_has(&concerns[0], "T-002 has 2 open sub-tasks");
}

#[test]
fn an_indent_that_would_make_a_cycle_is_refused_and_shown() {
    let sandbox = board();
    sandbox.replace(STATE, "  - [ ] T-004", "    - [ ] T-004");
    assert_has(&column(&sandbox.json(&["status"])["concerns"], "reason")[0], "cycle");
    assert_eq!(sandbox.task("4")["parent"], "T-002");
}

#[test]
fn a_line_names_a_parent_that_is_elsewhere_and_a_full_queue_keeps_the_parent() {
    let sandbox = board();
    sandbox.ok(&["task", "claim", "3"]);
    assert_has(&sandbox.read(STATE), "\n- [ ] T-003 Schema · @script · *part of T-002*\n");
    sandbox.ok(&["task", "release", "3"]);
    sandbox.replace(STATE, "## Queue\n", &format!("## Queue\n{}", "- [ ] More\n".repeat(30)));
    sandbox.ok(&["status"]);
    assert_has(&sandbox.read(STATE), "sub-tasks done*\n  - [ ] T-003 Schema\n");
    assert_has(&sandbox.read(STATE), "…and 13 more");
}

#[test]
fn criteria_that_were_not_drawn_outlive_an_edit() {
    let sandbox = board();
    let long = "word ".repeat(100);
    sandbox.ok(&["task", "edit", "3", "--criterion", &long]);
    sandbox.replace(STATE, "    - Criterion: Emails are \\*unique\\*\n", "");
    assert_eq!(sandbox.task("3")["criteria"], json!([long.trim()]));
    assert_lacks(&sandbox.read(STATE), "## Notes");
}
