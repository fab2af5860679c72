//! Importing markdown boards.

use serde_json::json;

use crate::common::samples::{sample_text, tasks};
use crate::common::{Sandbox, assert_has, column};
use crate::imported;

#[test]
fn the_sample_has_seven_tasks_and_comes_in_once() {
    let (sandbox, text) = (Sandbox::new(), sample_text("boards/TODO.md"));
    sandbox.write("TODO.md", &text);
    let rehearsal = sandbox.json(&["import", "TODO.md", "--dry-run"]);
    assert!(tasks(&sandbox).is_empty());
    let report = sandbox.json(&["import", "TODO.md"]);
    assert_eq!((&report, &report["imported"]), (&rehearsal, &json!(7)));
    assert_eq!(
        tasks(&sandbox),
        [
            "doing: Move the basket totals to integer cents, including the discount rounding",
            "done: Convert the stored prices",
            "todo: Traduire la page d'accueil",
            "todo: Cache the product images",
            "dropped: Support the old voucher codes",
            "done: 결제 화면 점검",
            "todo: Write the upgrade note",
        ]
    );
    for part in
        ["line 24: the id S-4 repeats", "line 4: skipped 9 lines", "line 29: skipped a placeholder"]
    {
        assert_has(&report["warnings"].to_string(), &format!("TODO.md, {part}"));
    }
    let first = sandbox.task("S-4");
    assert_eq!((&first["owner"], &first["tags"]), (&json!("codex"), &json!(["backend"])));
    assert_eq!(sandbox.task("2")["parent"], "T-001");
    assert_eq!(sandbox.task("S-7")["id"], "T-003");
    assert_eq!(sandbox.task("R-1")["owner"], "gemini");
    assert_eq!(sandbox.read("TODO.md"), text);

    let again = sandbox.json(&["import", "./TODO.md"]);
    assert_eq!([&again["imported"], &again["skipped"]], [0, 7]);
    sandbox.write("TODO.md", text.replace("2. [ ] S-4", "2. [ ] Brand new\n3. [x] S-4"));
    let grown = sandbox.json(&["import", "TODO.md"]);
    assert_eq!(grown["imported"], 1);
    assert_has(&grown["warnings"].to_string(), "lines 17, 19, 23, 25, 26, 36, 37: already");
}

#[test]
fn every_kind_of_item_box_and_status_is_read() {
    let (sandbox, warnings) = imported(
        "TASKS.md",
        "# Tasks\n\n+ [>] Started\n-[x] No space\n- [ ] Tagged #in-progress\n- ✅ Signed\n\
         - [ ] ~~Struck out~~\n- [ ] Same\n- [ ] Same\n\n## Backlog\n\n- No box\n        - [ ] Too deep\n\
         1) [ ] Numbered\n---\n## Recently done\n- [ ] Unticked\n\n## Notes\n\n- Only a remark\n\
         ## Complete the move\n- [ ] Pack\n  - [x] Buy a box\n  - Acceptance criteria:\n    - [ ] It shuts\n\
         - [ ] Post\n  - [x] Buy a stamp\n## Out of scope\n- [ ] Move the piano\n",
    );
    assert_eq!(
        tasks(&sandbox),
        [
            "doing: Started",
            "done: No space",
            "doing: Tagged",
            "dropped: Struck out",
            "todo: Same",
            "todo: Same",
            "todo: Too deep",
            "todo: Numbered",
            "todo: Unticked",
            "todo: Pack",
            "done: Buy a box",
            "todo: Post",
            "done: Buy a stamp",
        ]
    );
    assert_eq!(sandbox.task("10")["criteria"], json!(["It shuts"]));
    for part in [
        "line 3: the box [>] is taken as doing",
        "line 6: skipped",
        "line 7: it is struck",
        "line 18: the box [ ] is not ticked",
        "line 22: skipped",
    ] {
        assert_has(&warnings, part);
    }
}

#[test]
fn without_boxes_the_bullets_are_tasks_but_for_descriptions() {
    let (sandbox, _) = imported(
        "TODO.md",
        "- ✅ Signed\n\n## Backlog\n\n1) Numbered\n\n## Recently done\n- Shipped it\n\n\
         ## What works\n- Search\n\n## Non-goals\n- Sell abroad\n",
    );
    assert_eq!(tasks(&sandbox), ["done: Signed", "todo: Numbered", "done: Shipped it"]);
    assert_eq!(sandbox.json(&["import", "TODO.md"])["passed_over"], 2);
}

#[test]
fn ids_links_and_details_are_kept_and_lookalikes_stay_in_the_title() {
    let (sandbox, warnings) = imported(
        "TODO.md",
        "- [ ] t009 Fix `a*b` in __init__.py (P1)\n  - a detail\n\n  ```\n  - [ ] an example\n  ```\n\
         - [ ] Ship [it](https://example.com), after t009 [S-2] @gemini\n\
         - [ ] UTF-8 in S3 for @types/node, see #12\n- [ ] **B2**: Bold id\n- [ ] T-002 Old\n",
    );
    assert_eq!(
        ["1", "2", "3", "4"].map(|id| sandbox.task(id)["title"].clone()),
        [
            "Fix `a*b` in __init__.py",
            "Ship it (https://example.com), after t009",
            "UTF-8 in S3 for @types/node, see #12",
            "Bold id",
        ]
    );
    assert_eq!(sandbox.task("1")["body"], "- a detail\n\n```\n- [ ] an example\n```");
    assert_eq!(sandbox.task("1")["priority"], 1);
    assert_eq!(sandbox.task("S-2")["after"], json!(["T-001"]));
    assert_eq!(sandbox.task("b2")["id"], "T-004");
    assert_eq!(sandbox.task("t009")["id"], "T-001");
    assert_has(&warnings, "line 10: T-002 is now T-005");
}

#[test]
fn a_heading_with_a_status_line_is_a_task() {
    let (sandbox, warnings) = imported(
        "plan.md",
        "# Plan\n\nStatus: active\n\n## A-1: Cache\n\n**Status:** In Progress | **Owner:** codex\n\n\
         Use an LRU.\n\n- a remark\n- [ ] Size it\n\n## Metrics\n- **Status**: Someday\n- **Depends on:** A-1\n",
    );
    assert_eq!(tasks(&sandbox), ["doing: Cache", "todo: Size it", "todo: Metrics"]);
    let cache = sandbox.task("A-1");
    assert_eq!(
        (&cache["owner"], &cache["body"]),
        (&json!("codex"), &json!("Use an LRU.\n\n- a remark"))
    );
    assert_eq!(sandbox.task("3")["after"], json!(["T-001"]));
    assert_has(&warnings, "line 14: the status `Someday` is unknown");
}

#[test]
fn a_long_title_continues_in_the_body_in_a_board_of_over_a_megabyte() {
    let title = |number: usize| format!("{number} {}end", "결제 проверка ".repeat(500));
    let text: String = (0..110).map(|number| format!("- [ ] {}\n", title(number))).collect();
    assert!(text.len() > 1_200_000);
    let (sandbox, _) = imported("TODO.md", &text);
    let task = sandbox.task("110");
    let (start, rest) = (task["title"].as_str().unwrap(), task["body"].as_str().unwrap());
    assert!(start.len() <= 200);
    assert_eq!(format!("{start}{rest}").replace("……", " "), title(109));
}

#[test]
fn a_source_that_cannot_come_in_whole_changes_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("big.md", format!("- [ ] Fine\n- [ ] Huge\n\n  {}\n", "x".repeat(1 << 21)));
    assert_has(&sandbox.fails(&["import", "big.md"], 2, "too_large"), "big.md, line 2");
    sandbox.write("latin.md", b"- [ ] Fine\n- [ ] Caf\xe9\n");
    assert_has(&sandbox.fails(&["import", "latin.md"], 2, "invalid_input"), "line 2: the encoding");
    assert_has(&sandbox.fails(&["import", "README.md"], 2, "invalid_input"), "not clear");
    sandbox.fails(&["import", "."], 4, "not_found");
    sandbox.add("Own");
    for own in [".context", ".context/STATE.md"] {
        assert_has(&sandbox.fails(&["import", own], 2, "invalid_input"), "calc export");
    }
    assert_eq!(column(&sandbox.json(&["task", "list"])["tasks"], "title"), ["Own"]);
}

#[test]
fn a_slow_import_says_what_it_is_doing() {
    use std::io::{BufRead, BufReader};
    let sandbox = Sandbox::new();
    assert!(sandbox.program("mkfifo").arg("slow.md").status().unwrap().success());
    let mut import = sandbox.spawn(&["import", "slow.md"]);
    let mut said = BufReader::new(import.stderr.take().unwrap()).lines().map(Result::unwrap);
    let first = said.find(|line| line.contains("reading"));
    sandbox.write("slow.md", "- [ ] At last\n");
    assert!(import.wait().unwrap().success());
    assert_eq!(first.as_deref(), Some("calc: importing: reading"));
}
