//! Importing a source again: after it changed, and after the first release imported it.

use serde_json::json;

use crate::common::samples::{sample, sample_text, tasks};
use crate::common::{Sandbox, assert_has, assert_lacks};
use crate::{imported, imported_sample, ready};

const JOURNAL: &str = ".context/journal/000001.jsonl";

#[test]
fn update_brings_in_each_field_that_calc_has_not_changed() {
    let before = "- [ ] S-1 One\n- [ ] S-2 Two\n- [ ] S-3 Three\n- [x] S-4 Four\n- [ ] S-5 Five\n";
    let (sandbox, _) = imported("TODO.md", before);
    sandbox.by("codex").ok(&["task", "claim", "S-2"]);
    sandbox.ok(&["task", "edit", "S-3", "--title", "Mine"]);
    sandbox.ok(&["task", "reopen", "S-4"]);
    sandbox.write(
        "TODO.md",
        "- [x] S-1 One\n- [x] S-2 Two, renamed\n- [x] S-3 Theirs\n- [x] S-4 Four\n- [ ] S-5 Five\n  - More\n",
    );
    let journal = sandbox.read(JOURNAL);
    let plain = sandbox.json(&["import", "TODO.md"]);
    assert_has(&plain["warnings"].to_string(), "changes to 4 tasks; --update");
    assert_has(&sandbox.ok(&["import", "TODO.md", "--update", "--dry-run"]), "Five  (new body)");
    assert_eq!(sandbox.read(JOURNAL), journal);

    let report = sandbox.json(&["import", "TODO.md", "--update"]);
    assert_eq!([&report["imported"], &report["updated"]], [0, 4]);
    assert_eq!(
        tasks(&sandbox),
        ["done: One", "doing: Two, renamed", "done: Mine", "todo: Four", "todo: Five"]
    );
    for part in [
        "T-002 was changed in CALC, and keeps its status",
        "T-003 was changed in CALC, and keeps its title",
    ] {
        assert_has(&report["warnings"].to_string(), part);
    }
    assert_eq!(sandbox.json(&["import", "TODO.md", "--update"])["updated"], 0);
}

#[test]
fn a_renumbered_list_keeps_its_tasks_and_takes_its_new_order() {
    let list = |items: &str| format!("# Implementation Plan\n\n{items}");
    let (sandbox, _) = imported("tasks.md", list("- [ ] 1. Pack\n- [ ] 2. Post\n"));
    sandbox.write("tasks.md", list("- [ ] 1. Buy a box\n- [ ] 2. Pack\n- [ ] 3. Post\n"));
    sandbox.ok(&["import", "tasks.md", "--update"]);
    assert_eq!(tasks(&sandbox), ["todo: Pack", "todo: Post", "todo: Buy a box"]);
    assert_eq!(ready(&sandbox), ["T-003"]);
    assert_eq!(sandbox.task("tasks:2")["title"], "Pack");
}

#[test]
fn the_id_of_a_finished_task_may_go_to_other_work() {
    let (sandbox, _) = imported("TODO.md", "- [x] S-1 Pack the box\n");
    sandbox.write("TODO.md", "- [ ] S-1 Write invoices\n");
    sandbox.ok(&["import", "TODO.md", "--update"]);
    assert_eq!(tasks(&sandbox), ["done: Pack the box", "todo: Write invoices"]);
}

#[test]
fn update_leaves_out_a_link_that_closes_a_cycle_with_one_made_in_calc() {
    let (sandbox, _) = imported("TODO.md", "- [ ] S-1 One\n- [ ] S-2 Two\n");
    sandbox.ok(&["task", "edit", "S-2", "--after", "S-1"]);
    sandbox.replace("TODO.md", "One", "One, after S-2");
    let report = sandbox.json(&["import", "TODO.md", "--update"]);
    assert_has(&report["warnings"].to_string(), "keeps its dependencies");
    assert_eq!(ready(&sandbox), ["T-001"]);
}

#[test]
fn ticking_the_last_task_of_a_phase_opens_the_next() {
    let file = "specs/001-basket/tasks.md";
    let (sandbox, _) = imported_sample(file);
    sandbox.write(file, sandbox.read(file).replacen("- [ ] T00", "- [x] T00", 3));
    assert_eq!(sandbox.json(&["import", file, "--update"])["updated"], 3);
    assert_eq!(ready(&sandbox), ["T-008"]);
}

/// `first-release.jsonl` is the export of a store into which that release imported these files.
#[test]
fn what_the_first_release_imported_gets_no_second_copy() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["import", &sample("plans/first-release.jsonl")]);
    let before = tasks(&sandbox);
    let files =
        ["specs/001-basket/tasks.md", "kiro/tasks.md", "HANDOFF.md", "memory-bank/progress.md"];
    let mut warnings = String::new();
    for file in files {
        sandbox.write(file, sample_text(&format!("plans/{file}")));
        warnings += &sandbox.json(&["import", file])["warnings"].to_string();
    }
    let phases = ["done: Phase 1: Setup", "todo: Phase 2: Keep a basket", "todo: Phase 3: Polish"];
    let titles = |tasks: &[String]| -> Vec<String> {
        tasks.iter().map(|task| task.split_once(": ").unwrap().1.to_owned()).collect()
    };
    assert_eq!(titles(&tasks(&sandbox)[before.len()..]), titles(&phases.map(String::from)));
    assert_has(&warnings, "tasks.md, line 15: this is no task, but an earlier version made T-002");
    assert_lacks(&warnings, "tasks.md, line 17: this is no task");
    assert_eq!(sandbox.task("kiro:2")["status"], "dropped");

    for file in files {
        assert_eq!(sandbox.json(&["import", file, "--update"])["imported"], 0);
    }
    let basket = sandbox.task("kiro:2");
    assert_eq!(
        (&basket["title"], &basket["status"]),
        (&json!("Build the basket"), &json!("doing"))
    );
    assert_eq!(sandbox.task("T004")["parent"], sandbox.task("phase-2")["id"]);
}
