//! A source that an editor saved in another way imports like the clean one.

use crate::common::samples::{resaves, sample_text};
use crate::common::{Sandbox, column};
use crate::histories::{DECISIONS, LOG};
use crate::imported;

#[test]
fn a_source_imports_the_same_and_adds_nothing_to_the_clean_one() {
    let export = "task-3 - Export-the-monthly-report.md";
    let beads = r#"{"id": "bd-1", "title": "One", "status": "in_progress", "labels": ["ui"]}
        {"id": "bd-2", "title": "Two", "dependencies": [{"depends_on_id": "bd-1", "type": "blocks"}]}"#;
    let contents = |sandbox: &Sandbox| {
        let list = sandbox.json(&["task", "list"]);
        let rows = list["tasks"].as_array().unwrap().iter();
        let fields = ["title", "body", "status", "owner", "tags", "after", "parent"];
        let mut all: Vec<String> =
            rows.flat_map(|task| fields.map(|field| task[field].to_string())).collect();
        all.extend(column(&sandbox.json(&["log"])["entries"], "summary"));
        all.extend(column(&sandbox.json(&["decisions"])["decisions"], "why"));
        all.join("\n").to_lowercase()
    };
    for (name, text) in [
        ("TODO.md", sample_text("boards/TODO.md")),
        (export, sample_text(&format!("backlog/tasks/{export}"))),
        ("LOG.md", LOG.to_owned()),
        ("DECISIONS.md", DECISIONS.to_owned()),
        ("issues.jsonl", beads.to_owned()),
    ] {
        let (clean, _) = imported(name, &text);
        let expected = contents(&clean);
        for (way, bytes) in resaves(&text).into_iter().chain([("case", text.to_uppercase().into())])
        {
            assert_eq!(contents(&imported(name, &bytes).0), expected, "{name}, {way}");
            clean.write(name, bytes);
            assert_eq!(clean.json(&["import", name])["imported"], 0, "{name}, {way}");
        }
    }
}

#[test]
fn a_plan_or_an_export_lists_the_same_tasks_however_it_was_saved() {
    let sandbox = Sandbox::new();
    for name in [
        "specs/001-basket/tasks.md",
        "kiro/tasks.md",
        "tasks.json",
        "issues.json",
        "Jira.csv",
        "memory-bank/progress.md",
        "HANDOFF.md",
        "PLAN.md",
        "adr/0002-keep-prices-in-cents.md",
    ] {
        let text = sample_text(&format!("plans/{name}"));
        let report = |bytes: &[u8]| {
            sandbox.write(name, bytes);
            sandbox.json(&["import", name, "--dry-run"])
        };
        let expected = report(text.as_bytes());
        // One tab for up to four spaces flattens the plan's two levels into one.
        for (way, bytes) in
            resaves(&text).into_iter().filter(|it| (name, it.0) != ("PLAN.md", "tabs"))
        {
            assert_eq!(report(&bytes), expected, "{name}, {way}");
        }
    }
}
