//! Importing plans: spec-kit, Kiro, CALC's own, and notes that agents leave.

use serde_json::json;

use crate::common::samples::{sample, sample_text, tasks};
use crate::common::{Sandbox, assert_has, assert_lacks, column};
use crate::{imported, imported_sample, ready};

#[test]
fn a_spec_kit_list_has_its_boxes_in_phases_and_in_order() {
    let (sandbox, report) = imported_sample("specs/001-basket/tasks.md");
    assert_eq!(
        tasks(&sandbox),
        [
            "done: Phase 1: Setup",
            "done: Make the folders",
            "todo: Phase 2: Keep a basket",
            "todo: Store the items in src/**/store.ts",
            "todo: Test the store in src/__tests__/store.ts, with an empty basket too",
            "todo: Add up the total",
            "todo: Phase 3: Polish",
            "todo: Write the guide (depends on T001)",
        ]
    );
    assert_eq!((&report["format"], &report["passed_over"]), (&json!("spec_kit"), &json!(4)));
    assert_eq!(ready(&sandbox), ["T-004", "T-005"]);
    let total = sandbox.task("T004");
    assert_eq!((&total["id"], &total["after"]), (&json!("T-006"), &json!(["T-004", "T-005"])));
    assert_eq!((&total["tags"], &total["body"]), (&json!(["us1"]), &json!("- Round once")));
    assert_has(sandbox.task("phase-2")["body"].as_str().unwrap(), "A visitor can fill a basket.");
    assert_eq!(sandbox.task("T005")["waits_for"], json!(["T-003"]));
    assert_eq!(["T-004", "4"].map(|id| sandbox.task(id)["id"].clone()), ["T-004", "T-004"]);
}

#[test]
fn an_id_that_two_features_have_goes_to_the_open_task_or_is_refused() {
    let sandbox = Sandbox::new();
    let list =
        |tick| format!("## Phase 1\n- [{tick}] T001 Make the folders\n- [ ] T002 [P] Test\n");
    sandbox.write("specs/a/tasks.md", list('x'));
    sandbox.write("specs/b/tasks.md", list(' '));
    assert_eq!(sandbox.json(&["import", "."])["imported"], 6);
    assert_eq!(sandbox.task("T001")["id"], "T-005");
    assert_has(&sandbox.fails(&["task", "claim", "T002"], 2, "invalid_input"), "T-003");
    assert_eq!(sandbox.task("b:T002")["id"], "T-006");
    assert_eq!(sandbox.cd("specs/b").json(&["import", "tasks.md"])["imported"], 0);
}

#[test]
fn a_kiro_list_nests_by_number_and_waits_for_no_optional_task() {
    let (sandbox, _) = imported_sample("kiro/tasks.md");
    assert_eq!(
        tasks(&sandbox),
        [
            "done: Set up the shop",
            "blocked: Test the set-up",
            "doing: Build the basket",
            "done: Store the items",
            "todo: Test the store",
            "todo: Add up the total",
            "todo: Take payment",
            "todo: Charge the card",
        ]
    );
    assert_eq!(ready(&sandbox), ["T-006", "T-005"]);
    assert_eq!(sandbox.task("kiro:2")["children"], json!(["T-004", "T-005", "T-006"]));
    assert_eq!(sandbox.task("2.2")["tags"], json!(["optional"]));
    assert_eq!(sandbox.task("2.3")["body"], "- Round once\n- _Requirements: 1.2_");
}

#[test]
fn a_plan_has_dependencies_files_and_criteria() {
    let (sandbox, report) = imported_sample("PLAN.md");
    assert_eq!((&report["format"], &report["warnings"]), (&json!("plan"), &json!([])));
    let fields = |id, names: &[&str]| {
        let task = sandbox.task(id);
        json!(names.iter().map(|name| &task[name]).collect::<Vec<_>>())
    };
    assert_eq!(
        fields("1", &["title", "body", "children", "aliases"]),
        json!(["Store accounts", "One row for each address.", ["T-002", "T-003"], []])
    );
    assert_eq!(
        fields("2", &["files", "criteria"]),
        json!([
            ["src/db.rs", "docs/the schema.md"],
            ["a repeated address is refused, whatever its case"]
        ])
    );
    assert_eq!(
        fields("3", &["after", "files", "criteria"]),
        json!([
            ["T-002"],
            ["src/__init__.py"],
            ["an unknown address finds `None`", "a known one finds its row"]
        ])
    );
    assert_eq!(fields("4", &["after", "assignee", "priority"]), json!([["T-001"], "codex", 1]));
    assert_eq!(ready(&sandbox), ["T-002"]);
}

#[test]
fn each_mistake_in_a_plan_is_a_warning_and_leaves_work_that_can_start() {
    let (sandbox, warnings) = imported(
        "plan.md",
        "# Plan: X\n\n- [ ] 1 A\n  - [ ] 1.1 B\n    - After: 2\n- [ ] 2 C\n  - After: 1, 9\n  \
         - Priority: soon\n  - Files: ../../out.rs\n- Criterion: slipped\n",
    );
    for part in
        ["make a cycle", "dependency 9 is not", "line 8: the priority", "outside", "line 10"]
    {
        assert_has(&warnings, part);
    }
    assert_eq!(ready(&sandbox).len(), 1);
}

#[test]
fn a_handoff_is_a_log_entry_and_only_its_open_boxes_are_tasks() {
    let (sandbox, report) = imported_sample("HANDOFF.md");
    assert_eq!(tasks(&sandbox), ["todo: Add refunds"]);
    assert_eq!(report["passed_over"], 4);
    let log = column(&sandbox.json(&["log"])["entries"], "summary");
    assert_eq!(log.len(), 1);
    assert_has(&log[0], "The basket works");
}

#[test]
fn a_memory_bank_gives_what_is_left_and_closes_what_comes_to_work() {
    let (sandbox, report) = imported_sample("memory-bank");
    assert_eq!(tasks(&sandbox), ["todo: Refunds", "todo: Vouchers", "todo: Ask about fees"]);
    assert_eq!(report["passed_over"], 4);
    assert_has(&report["warnings"].to_string(), "projectbrief.md: skipped");
    let progress = sample_text("plans/memory-bank/progress.md").replace("- ❌ Vouchers\n", "");
    sandbox.write("memory-bank/progress.md", progress.replace("- Signing in", "- Vouchers"));
    sandbox.ok(&["import", "memory-bank/progress.md", "--update"]);
    assert_eq!(tasks(&sandbox), ["todo: Refunds", "done: Vouchers", "todo: Ask about fees"]);
}

#[test]
fn decision_records_come_in_once_with_what_they_overturn() {
    let sandbox = Sandbox::new();
    let proposal = sample_text("plans/adr/0003-cache-the-catalogue.md");
    assert_eq!(sandbox.json(&["import", &sample("plans/adr")])["imported"], 3);
    let titles = || column(&sandbox.json(&["decisions"])["decisions"], "title");
    assert_eq!(titles(), ["(proposed) Cache the catalogue", "Keep prices in cents"]);
    assert!(tasks(&sandbox).is_empty());

    sandbox.write("adr/0004-empty.md", "");
    assert_has(&sandbox.fails(&["import", "adr"], 2, "invalid_input"), "nothing to import");
    sandbox.write("0003-cache.md", proposal.replace("proposed", "accepted"));
    assert_eq!(sandbox.json(&["import", "0003-cache.md"])["imported"], 0);
    assert_eq!(sandbox.json(&["import", "0003-cache.md", "--update"])["updated"], 1);
    assert_eq!(titles(), ["Cache the catalogue", "Keep prices in cents"]);
}

#[test]
fn a_file_of_an_unclear_kind_is_refused_until_its_format_is_named() {
    let sandbox = Sandbox::new();
    for (name, text, format) in [
        ("ideas.md", "# Shop\n\n## Goals\n\n- Sell tea\n", "board"),
        ("PRD.md", "# Shop\n\n- [ ] Pages load in a second\n", "board"),
        ("people.csv", "Name,Town\ncodex,Leeds\n", "csv"),
        ("list.json", "[{\"title\": \"One\"}]", "github"),
        ("other.json", r#"[{"title": "One", "labels": [], "status": "done"}]"#, "task-master"),
    ] {
        sandbox.write(name, text);
        assert_has(&sandbox.run(&["import", name]).stderr, "--format");
        assert_eq!(sandbox.json(&["import", name, "--format", format])["imported"], 1, "{name}");
    }
}

#[test]
fn a_dry_run_lists_the_tasks_and_adds_none() {
    let sandbox = Sandbox::new();
    let listed = sandbox.ok(&["import", &sample("plans/specs"), "--dry-run"]);
    assert_has(&listed, "T-006    todo      T004 Add up the total  (after T-004, T-005)");
    assert_has(&listed, "Would import 8 items");
    assert_lacks(&listed, "docs/basket.md");
    assert!(tasks(&sandbox).is_empty());
}

#[test]
fn a_final_phase_is_a_phase_and_an_example_is_no_task() {
    let (sandbox, _) = imported(
        "tasks.md",
        "## Phase 1\n- [x] T001 Pack\n## Final Phase: Polish\n- [ ] T002 Post\n\
         ## Parallel examples\n- [ ] T001 Pack the box\n## Found later\n- [ ] T003 Label\n",
    );
    assert_eq!(
        tasks(&sandbox),
        ["done: Phase 1", "done: Pack", "todo: Final Phase: Polish", "todo: Post", "todo: Label"]
    );
}

#[test]
fn in_a_memory_bank_the_bullets_under_a_signed_line_describe_it() {
    let (sandbox, _) = imported(
        "progress.md",
        "## What's Left to Build\n\n⬜ **Refunds**\n- By card\n- By voucher\n\n\
         ✅ **Basket**\n- Totals\n\n**Later:**\n- Gift cards\n",
    );
    assert_eq!(tasks(&sandbox), ["todo: Refunds", "todo: Gift cards"]);
    assert_eq!(sandbox.task("1")["body"], "- By card\n- By voucher");
}
