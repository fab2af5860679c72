//! Importing Beads issues.

use serde_json::json;

use crate::common::{Sandbox, assert_has, column};
use crate::imported;

const JOURNAL: &str = ".context/journal/000001.jsonl";

fn issues() -> String {
    let link = |kind: &str, target: &str| json!({"depends_on_id": target, "type": kind});
    let rows = [
        json!({"id": "my-app-a1", "title": "Waits", "status": "open", "priority": 0, "labels": ["UI"], "issue_type": "bug",
            "description": "Broken", "acceptance_criteria": "Fixed", "created_at": "2026-01-02T03:04:05.123456789-08:00",
            "dependencies": [link("blocks", "my-app-a1.1"), link("waits-for", "gone-9")],
            "comments": [{"id": 1, "author": "dana", "text": "Seen it"}, {"id": "c2", "text": "Me too"}]}),
        json!({"_type": "issue", "id": "my-app-a1.1", "title": "Child", "assignee": "dana",
            "dependencies": [link("parent_child", "my-app-a1"), link("related", "bd-2")]}),
        json!({"id": "bd-2", "title": "Finished", "status": "closed", "close_reason": "Shipped"}),
        json!({"id": "bd-3", "title": "Deleted", "status": "tombstone"}),
        json!({"id": "bd-4", "title": "Circular", "status": "in_progress", "assignee": "codex", "dependencies": [link("blocks", "bd-4")]}),
        json!({"title": "Only a title"}),
        json!({"_type": "memory", "key": "build", "value": "Use make"}),
    ];
    rows.map(|row| format!("{row}\n")).concat()
}

#[test]
fn a_beads_file_comes_in_once_with_its_ids_findable() {
    let sandbox = Sandbox::new();
    sandbox.write(".beads/issues.jsonl", issues());
    assert_eq!(sandbox.json(&["import", ".beads/issues.jsonl", "--dry-run"])["imported"], 6);
    assert_eq!(sandbox.read(JOURNAL), "");

    let report = sandbox.json(&["import", ".beads/issues.jsonl"]);
    assert_eq!([&report["imported"], &report["skipped"], &report["comments"]], [6, 1, 2]);
    ["line 4", "gone-9", "line 5: one dependency would make a cycle"]
        .iter()
        .for_each(|part| assert_has(&report["warnings"].to_string(), part));
    let task = sandbox.task("MY-APP-A1");
    assert_eq!((&task["after"], &task["tags"]), (&json!(["T-002"]), &json!(["ui", "bug"])));
    assert_eq!(task["created_at"], "2026-01-02T11:04:05.123Z");
    assert_eq!(task["criteria"], json!(["Fixed"]));
    assert_eq!(
        column(&sandbox.json(&["task", "list", "--ready"])["tasks"], "title"),
        ["Child", "Only a title"]
    );
    assert_has(&sandbox.ok(&["search", "bd-2"]), "Finished");
    sandbox.by("gemini").ok(&["task", "claim", "my-app-a1.1"]);

    let journal = sandbox.read(JOURNAL);
    sandbox.write("resaved.jsonl", format!("\u{FEFF}{}", issues().replace('\n', " \r\n\r\n")));
    assert_eq!(sandbox.json(&["import", "resaved.jsonl"])["imported"], 0);
    assert_eq!(sandbox.read(JOURNAL), journal);
}

#[test]
fn one_bad_line_imports_nothing() {
    let sandbox = Sandbox::new();
    for bad in ["{\"title\": \"Cut", "{\"id\": \"bd-9\"}", "[1]", "<<<<<<< HEAD"] {
        sandbox.write("issues.jsonl", issues() + bad);
        assert_has(
            &sandbox.fails(&["import", "issues.jsonl"], 2, "invalid_input"),
            "issues.jsonl, line 8",
        );
    }
    sandbox.fails(&["import", "nowhere.jsonl"], 4, "not_found");
    std::fs::File::create(sandbox.path("huge.jsonl")).unwrap().set_len((256 << 20) + 1).unwrap();
    sandbox.fails(&["import", "huge.jsonl"], 2, "too_large");
    assert_eq!(sandbox.read(JOURNAL), "");
}

#[test]
fn an_export_reads_back_whole() {
    let scratch = Sandbox::empty();
    scratch.ok(&["demo", "--keep", "relay"]);
    let source = scratch.cd("relay");
    source.ok(&["ask", "codex", "Ready?"]);
    source.ok(&["remember", "rule", "Stream rows"]);
    let exported = source.ok(&["export"]);

    let copy = Sandbox::new();
    copy.write("all.jsonl", &exported);
    copy.ok(&["import", "all.jsonl"]);
    assert_eq!(copy.ok(&["export"]), exported);
    for command in
        ["task show 1", "task list", "log", "decisions", "message list", "memory list", "objective"]
    {
        let command: Vec<&str> = command.split(' ').collect();
        assert_eq!(copy.json(&command), source.json(&command));
    }
    assert_eq!(copy.json(&["import", "all.jsonl"])["imported"], 0);

    let busy = Sandbox::new();
    busy.add("Here first");
    busy.write("all.jsonl", &exported[..exported.trim_end().rfind('\n').unwrap()]);
    assert_has(&busy.fails(&["import", "all.jsonl"], 2, "invalid_input"), "cut short");
    busy.write("all.jsonl", format!("{exported}{{}}\n"));
    assert_has(&busy.fails(&["import", "all.jsonl"], 2, "invalid_input"), "has no `kind`");
    busy.write("all.jsonl", &exported);
    busy.ok(&["import", "all.jsonl"]);
    assert_eq!(
        (&busy.task("2")["review"], &busy.task("3")["after"][0]),
        (&json!("T-002-R2"), &json!("T-002"))
    );
}

#[test]
fn every_status_and_kind_of_link_is_understood_on_lines_of_any_length() {
    let statuses = ["in_progress", "hooked", "blocked", "deferred", "open", "pinned", "closed"];
    let links = [
        "blocks",
        "blocked-by",
        "conditional-blocks",
        "waits-for",
        "parent-child",
        "parent",
        "tracks",
    ];
    let row = |(status, link)| {
        let links = json!([{"depends_on_id": "first", "type": link}]);
        format!(
            "{}\n",
            json!({"id": link, "title": status, "status": status, "dependencies": links, "notes": "x".repeat(50_000)})
        )
    };
    let rows: String = statuses.into_iter().zip(links).map(row).collect();
    let sandbox = Sandbox::new();
    sandbox.write("issues.jsonl", format!("{}\n{rows}", json!({"id": "first", "title": "First"})));
    assert_eq!(sandbox.json(&["import", "issues.jsonl"])["warnings"], json!([]));
    let tasks = links.map(|id| sandbox.task(id));
    assert_eq!(
        column(&json!(tasks), "status"),
        ["doing", "doing", "blocked", "blocked", "todo", "blocked", "done"]
    );
    assert_eq!(
        tasks.each_ref().map(|task| task["after"] == json!(["T-001"])),
        [true, true, true, true, false, false, false]
    );
    assert_eq!(column(&json!(tasks), "parent")[3..], ["", "T-001", "T-001", ""]);
    assert!(tasks.iter().all(|task| task["body"].as_str().unwrap().len() > 50_000));
}

#[test]
fn what_beads_would_not_offer_is_not_ready_and_no_field_is_lost() {
    let fallback = json!([{"depends_on_id": "a", "type": "conditional-blocks"}]);
    let rows = [
        json!({"id": "a", "title": "Now", "defer_until": "2001-01-01T00:00:00Z", "spec_id": "SPEC-9",
            "metadata": {"colour": "teal"}, "content_hash": "f00"}),
        json!({"id": "b", "title": "Later", "defer_until": "2999-01-01T00:00:00Z"}),
        json!({"id": "c", "title": "Gate", "issue_type": "gate"}),
        json!({"id": "d", "title": "Pinned", "pinned": true}),
        json!({"id": "e", "title": "Fallback", "dependencies": fallback}),
    ];
    let (sandbox, warnings) =
        crate::imported("issues.jsonl", rows.map(|row| format!("{row}\n")).concat());
    assert_eq!(crate::ready(&sandbox), ["T-001"]);
    assert_eq!(sandbox.task("e")["reason"], "it is needed only if a fails");
    ["spec_id: SPEC-9", "teal"]
        .iter()
        .for_each(|part| assert_has(&sandbox.ok(&["task", "show", "a"]), part));
    assert_has(&warnings, "bookkeeping: content_hash");

    sandbox.write("issues.jsonl", r#"{"id": "a", "status": "tombstone"}"#);
    sandbox.ok(&["import", "issues.jsonl", "--update"]);
    let deleted = sandbox.task("a");
    assert_eq!((&deleted["status"], &deleted["title"]), (&json!("dropped"), &json!("Now")));
}

#[test]
fn the_list_that_bd_prints_has_the_same_tasks_as_its_export() {
    let issue = json!({
        "id": "bd-1", "title": "Pack", "status": "closed", "issue_type": "task", "labels": ["ui"],
        "comments": [{"id": 7, "issue_id": "bd-1", "text": "Sealed"}],
    });
    let (sandbox, warnings) = imported("list.json", format!("{:#}", json!([issue])));
    assert_eq!(sandbox.task("bd-1")["status"], "done");
    assert_has(&warnings, "bookkeeping: comments.id");
    sandbox.write("issues.jsonl", issue.to_string());
    assert_eq!(sandbox.json(&["import", "issues.jsonl"])["imported"], 0);
}
