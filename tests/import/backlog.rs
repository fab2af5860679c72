//! Importing Backlog.md projects.

use serde_json::json;

use crate::common::samples::{sample, tasks};
use crate::common::{Sandbox, assert_has, assert_lacks};

#[test]
fn the_sample_has_three_tasks_a_dependency_and_a_repeated_id() {
    let sandbox = Sandbox::new();
    let report = sandbox.json(&["import", &sample("backlog")]);
    assert_eq!(
        tasks(&sandbox),
        [
            "done: Store reports by month",
            "doing: Export the monthly report as a spreadsheet",
            "todo: Email the report",
        ]
    );
    let export = sandbox.task("task-3");
    assert_eq!((&export["after"], &export["owner"]), (&json!(["T-001"]), &json!("codex")));
    assert_eq!(export["created_at"], "2026-02-03T00:00:00Z");
    assert_eq!(sandbox.task("3")["body"], "Send it on the first of the month.");
    assert_has(&report["warnings"].to_string(), "line 1: the id task-3 repeats");
    assert_has(&report["warnings"].to_string(), "readme.md, line 1: skipped");
    for part in ["backlog/", "backlog/tasks", "backlog/tasks/task-1 - Store-reports-by-month.md"] {
        assert_eq!(sandbox.json(&["import", &sample(part)])["imported"], 0, "{part}");
    }
}

#[test]
fn folders_settings_and_odd_fields_are_read_and_nothing_is_run() {
    let sandbox = Sandbox::new();
    let write = |path: &str, fields: &str, body: &str| {
        sandbox.write(&format!("backlog/{path}.md"), format!("---\n{fields}\n---\n{body}"))
    };
    sandbox.write(
        "backlog/config.yml",
        "task_prefix: back\nstatuses: [Ideas, Baking, Served]\nonStatusChange: touch ran\n",
    );
    write(
        "tasks/back-1 - A",
        "id: BACK-1\ntitle: Fix: the #12 bug\nstatus: Baking\nassignee: [@codex, @dana]\n\
         labels:\n  - ui\n  - 'two words'\npriority: high\ncreated_date: '2026-02-03 14:30'\n\
         updated_date: 03/02/2026\nonStatusChange: touch ran",
        "<!-- SECTION:DESCRIPTION:BEGIN -->\nText\n## Acceptance Criteria\n<!-- AC:BEGIN -->\n- [ ] #1 Works\n<!-- AC:END -->\n",
    );
    write(
        "tasks/back-1.10 - B",
        "id: back-1.10\ntitle: 'It''s B'\nstatus: Served\nparent_task_id: task-1",
        "",
    );
    write(
        "tasks/back-2 - C",
        "id: back-2\ntitle: C\nstatus: Won't Do\ndependencies: [1, back-77]",
        "",
    );
    write("tasks/back-3 - D", "id: back-3\ntitle: D\nstatus: Wontfix", "");
    write("tasks/back-4 - E", "id: back-4\ntitle: E\nstatus: Completed", "");
    write("completed/back-5 - F", "id: back-5\ntitle: F", "");
    write("drafts/draft-1 - G", "id: draft-1\ntitle: G\nstatus: Draft", "");
    write("archive/tasks/back-6 - H", "id: back-6\ntitle: H\nstatus: To do", "");
    write(
        "decisions/decision-1 - X",
        "id: decision-1\ntitle: Use CSV\ndate: 2026-01-05\nstatus: rejected",
        "Too slow.",
    );

    let warnings = sandbox.json(&["import", "."])["warnings"].to_string();
    assert_eq!(
        tasks(&sandbox),
        [
            "doing: Fix: the #12 bug",
            "done: It's B",
            "dropped: C",
            "dropped: D",
            "done: E",
            "done: F",
            "blocked: G",
            "dropped: H",
        ]
    );
    let first = sandbox.task("back-1");
    assert_eq!((&first["tags"], &first["priority"]), (&json!(["ui", "two-words"]), &json!(1)));
    assert_eq!(
        (&first["owner"], &first["created_at"]),
        (&json!("codex"), &json!("2026-02-03T14:30:00Z"))
    );
    let body = first["body"].as_str().unwrap();
    ["- [ ] #1 Works", "onStatusChange: touch ran", "@dana"]
        .iter()
        .for_each(|part| assert_has(body, part));
    assert_eq!(first["criteria"], json!(["Works"]));
    assert_lacks(body, "<!--");
    assert_eq!(sandbox.task("back-1.10")["parent"], "T-001");
    assert_eq!(sandbox.task("back-2")["after"], json!(["T-001"]));
    for part in [
        "line 4: the status `Baking` is taken as doing",
        "line 11: the updated_date",
        "back-77",
        "config.yml, line 3",
    ] {
        assert_has(&warnings, part);
    }
    assert_has(&sandbox.ok(&["decisions"]), "(rejected) Use CSV");
    assert!(!sandbox.path("ran").exists());
}

#[test]
fn the_settings_may_be_at_the_root_of_the_project() {
    let sandbox = Sandbox::new();
    sandbox.write("backlog.config.yml", "statuses: [Ideas, Served]\n");
    sandbox
        .write("backlog/tasks/task-1 - A.md", "---\nid: task-1\ntitle: A\nstatus: Served\n---\n");
    sandbox.ok(&["import", "backlog"]);
    assert_eq!(tasks(&sandbox), ["done: A"]);
}
