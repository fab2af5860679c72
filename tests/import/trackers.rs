//! Importing the exports of Task Master, GitHub and Jira.

use serde_json::json;

use crate::common::samples::{sample_text, tasks};
use crate::common::{Sandbox, assert_has, column};
use crate::{imported, imported_sample, ready};

#[test]
fn task_master_keeps_its_tags_apart() {
    let (sandbox, _) = imported_sample("tasks.json");
    assert_eq!(
        tasks(&sandbox),
        [
            "done: Store the items",
            "blocked: Pick a table",
            "todo: Add up the total",
            "todo: Round it",
            "todo: Show it",
            "blocked: Take vouchers",
            "doing: Draw the icon",
            "dropped: Port to watches",
        ]
    );
    let after =
        ["master:2", "2.2", "master:3", "mobile:2"].map(|id| sandbox.task(id)["after"].clone());
    assert_eq!(json!(after), json!([["T-001"], ["T-004"], ["T-005"], ["T-007"]]));
    let round = sandbox.task("2.1");
    assert_eq!(round["criteria"], json!(["Half a cent rounds up", "No float is used"]));
    assert_eq!((&round["priority"], ready(&sandbox)), (&json!(1), vec!["T-004".to_owned()]));
    for part in ["In cents.", "Use integers.", "Sum three prices.", "complexity: 4"] {
        assert_has(sandbox.task("master:2")["body"].as_str().unwrap(), part);
    }
    let list = r#"{"tasks": [{"id": 1, "title": "Alone", "status": "parked"}]}"#;
    let under_tags = format!(r#"{{"tags": {{"master": {list}}}}}"#);
    let beside_tags = format!(r#"{{"tags": {{"master": {{"tasks": []}}}}, "later": {list}}}"#);
    for text in [list.to_owned(), under_tags, beside_tags] {
        let (sandbox, warnings) = imported("tasks.json", text);
        assert_eq!(tasks(&sandbox), ["blocked: Alone"]);
        assert_has(&warnings, "the status `parked` is unknown");
    }
}

#[test]
fn github_issues_come_in_oldest_first_under_their_numbers() {
    let (sandbox, _) = imported_sample("issues.json");
    assert_eq!(
        tasks(&sandbox),
        ["done: Store the items", "dropped: Sell gift cards", "todo: Totals are off by a cent"]
    );
    let bug = sandbox.task("#9");
    assert_eq!(
        (&bug["tags"], &bug["criteria"]),
        (&json!(["bug"]), &json!(["Three prices add up"]))
    );
    assert_eq!(column(&bug["notes"], "by"), ["codex"]);
    for part in ["Round once.", "Milestone: Launch", "isPinned: true", "/issues/9"] {
        assert_has(bug["body"].as_str().unwrap(), part);
    }
    sandbox.write("later.json", sample_text("plans/issues.json").replace("Totals are", "Sums are"));
    sandbox.ok(&["import", "later.json", "--update"]);
    assert_eq!(tasks(&sandbox)[2..], ["todo: Sums are off by a cent"]);
}

#[test]
fn a_jira_export_keeps_its_epics_links_and_repeated_columns() {
    let (sandbox, report) = imported_sample("Jira.csv");
    let expected = [
        "todo: Basket",
        "done: Store the items",
        "todo: Add up the total, in cents",
        "dropped: Sell gift cards",
    ];
    assert_eq!(tasks(&sandbox), expected);
    let total = sandbox.task("shop-3");
    assert_eq!(
        json!(["parent", "after", "tags", "priority", "created_at"].map(|name| &total[name])),
        json!(["T-001", ["T-002"], ["money", "ui"], 1, "2026-03-03T00:10:00Z"])
    );
    assert_eq!(
        total["body"],
        "Round \"once\".\nThen show it.\n\n## Other fields\n\n- Sprint: Spring"
    );
    assert_eq!(column(&total["notes"], "text"), ["Seen it", "No time here"]);
    assert_has(&report["warnings"].to_string(), "bookkeeping: Watchers");
}

#[test]
fn a_spreadsheet_may_have_a_title_and_any_delimiter() {
    for delimiter in [",", ";", "\t"] {
        let text = "Work for March\n\nID|Task|State\n1|Pack|done\n||\n2|Post|Unterwegs\n|Total|\n";
        let (sandbox, warnings) = imported("list.csv", text.replace('|', delimiter));
        assert_eq!(tasks(&sandbox), ["done: Pack", "blocked: Post"]);
        assert_has(&warnings, "line 6: the status `Unterwegs` is unknown");
        assert_has(&warnings, "line 7: skipped one");
    }
}

#[test]
fn a_broken_export_imports_nothing() {
    let sandbox = Sandbox::new();
    for (name, text, part) in [
        ("a.csv", "Summary,Status\nFine,Done\n\"Cut,Done\nLost,Done\n", "line 3: a quote"),
        ("b.csv", "Summary,Status\nOne, two,Done\n", "line 2: more cells"),
        ("c.csv", "Resumen,Estado\nUno,Listo\n", "no header"),
        ("d.json", "[{\"number\": 1, \"title\": \"Cut", "not valid JSON"),
        ("empty.json", "\n", "not valid JSON"),
        ("e.json", "[{\"number\": 1}]", "item 1: the issue has no `title`"),
    ] {
        sandbox.write(name, text);
        assert_has(&sandbox.fails(&["import", name], 2, "invalid_input"), part);
    }
    assert!(tasks(&sandbox).is_empty());
}

#[test]
fn an_issue_that_is_labelled_as_blocked_is_not_handed_out() {
    let issues = json!([
        {"number": 1, "title": "Pack", "labels": [{"name": "status: blocked"}]},
        {"number": 2.0, "title": "Post", "labels": [{"name": "not-blocked"}]},
    ]);
    let (sandbox, _) = imported("issues.json", issues.to_string());
    assert_eq!(tasks(&sandbox), ["blocked: Pack", "todo: Post"]);
    assert_eq!(sandbox.task("#2")["title"], "Post");
}

#[test]
fn a_numbered_list_in_jira_markup_gives_criteria() {
    let text = "Summary,Issue key,Issue Type,Description\n\
                Pack,SHOP-1,Story,\"*Acceptance Criteria:*\n\n# It is sealed\n# It is light\"\n";
    let (sandbox, _) = imported("Jira.csv", text);
    assert_eq!(sandbox.task("SHOP-1")["criteria"], json!(["It is sealed", "It is light"]));
}
