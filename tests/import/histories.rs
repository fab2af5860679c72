//! Importing logs, decision files, a hand-kept `.context/` and a bridge file.

use serde_json::json;

use crate::common::samples::tasks;
use crate::common::{Sandbox, assert_has, column};
use crate::imported;

pub const LOG: &str = "# Log\n\n## [2026-07-25-190410] Fourth\n\nText\n\n### Details\n\n```\n## 2026-01-01 An example\n```\n\n\
    ## [2026-07-24-080000] Third\n\n## [2031-01-01-000000] codex: second, misdated\n\n## [2026-07-22-080000] First\n";

pub const DECISIONS: &str = "# Decisions\n\n### 2026-05-30 — D1: Use SQLite\n\nIt is one file.\n\n\
    ### 2026-05-01 — D2: Use Postgres\n\nTwo machines.\n\n**Supersedes:** D1\n";

#[test]
fn a_newest_first_log_comes_in_oldest_first_by_its_order_not_its_times() {
    let (sandbox, warnings) = imported("notes.md", LOG);
    let entries = &sandbox.json(&["log"])["entries"];
    assert_eq!(
        column(entries, "summary"),
        [
            "First",
            "codex: second, misdated",
            "Third",
            "Fourth\nText\n\n### Details\n\n```\n## 2026-01-01 An example\n```"
        ]
    );
    assert_eq!(
        (&entries[1]["by"], &entries[3]["at"]),
        (&json!("codex"), &json!("2026-07-25T19:04:10Z"))
    );
    assert_has(&warnings, "line 3: the file is taken to run newest first");
    assert_eq!(sandbox.json(&["import", "notes.md"])["skipped"], 4);
    assert_eq!(column(&sandbox.json(&["log"])["entries"], "id").len(), 4);
}

#[test]
fn decisions_keep_their_order_and_what_they_overturn() {
    let (sandbox, _) = imported("notes.md", DECISIONS);
    let decisions = &sandbox.json(&["decisions"])["decisions"];
    assert_eq!(column(decisions, "title"), ["Use Postgres"]);
    assert_eq!(
        (&decisions[0]["id"], &decisions[0]["supersedes"]),
        (&json!("D-002"), &json!("D-001"))
    );
    sandbox.append("notes.md", "\n### 2026-06-01 — D3: Use files\n\nThis replaces D2.\n");
    assert_eq!(sandbox.json(&["import", "notes.md"])["imported"], 1);
    assert_eq!(column(&sandbox.json(&["decisions"])["decisions"], "title"), ["Use files"]);
}

#[test]
fn entries_may_be_bullets_and_the_format_may_be_named() {
    let sandbox = Sandbox::new();
    sandbox.write("notes.md", "- 2026-03-01: Keep it small\n  - or smaller\n- Ship weekly\n");
    let report = sandbox.json(&["import", "notes.md", "--format", "decisions"]);
    let decisions = &sandbox.json(&["decisions"])["decisions"];
    assert_eq!(column(decisions, "title"), ["Ship weekly", "Keep it small"]);
    assert_eq!(decisions[1]["why"], "- or smaller");
    assert_has(&report["warnings"].to_string(), "line 3: it has no date, and is given 2026-03-01");
}

#[test]
fn a_hand_kept_context_folder_comes_in_beside_the_store_and_stays_as_it_was() {
    let sandbox = Sandbox::repository();
    let state = "# State\n\n## Objective\n\nShip v2.\n\n## Doing\n\n- [ ] T-007 Draft the PRD @claude\n\n\
                 ## Needs Human\n\n- [ ] Pick a name\n\n## Ready for Review\n\n- (none)\n\n## Queue\n\n- [ ] Test it\n";
    let files = [
        ("STATE.md", state),
        ("log.md", LOG),
        ("DECISIONS.md", DECISIONS),
        ("agents.yaml", "agents: {}"),
    ];
    files.iter().for_each(|(name, text)| sandbox.write(&format!(".context/{name}"), text));
    sandbox.ok(&["init"]);
    let report = sandbox.json(&["import", ".context"]);
    assert_eq!((&report["format"], &report["imported"]), (&json!("context"), &json!(9)));
    assert_eq!(
        tasks(&sandbox),
        ["doing: Draft the PRD", "needs_human: Pick a name", "todo: Test it"]
    );
    assert_eq!(sandbox.json(&["objective"])["text"], "Ship v2.");
    assert_has(&report["warnings"].to_string(), ".context/agents.yaml: skipped");
    assert_eq!(sandbox.json(&["import", "."])["skipped"], 9);
    files
        .iter()
        .for_each(|(name, text)| assert_eq!(sandbox.read(&format!(".context/{name}")), *text));
}

#[test]
fn a_bridge_file_brings_its_tasks_messages_and_discoveries() {
    let bridge = r#"{
        "messages": [
            {"from": "codex", "to": "claude", "timestamp": "2026-04-02T08:31:00Z", "content": "Schema is in", "assigned_task": "billing"},
            {"from": "codex", "to": "nobody", "content": "Lost?"}],
        "agent_status": {"claude": "idle"},
        "task_queue": [{"id": "billing", "title": "Billing schema", "assigned_to": "codex"}],
        "discoveries": ["The cache is cold"]
    }"#;
    let (sandbox, warnings) = imported("bridge.json", bridge);
    assert_eq!(tasks(&sandbox), ["todo: Billing schema"]);
    let inbox = &sandbox.by("claude").json(&["inbox"])["messages"];
    assert_eq!((&inbox[0]["text"], &inbox[0]["task"]), (&json!("Schema is in"), &json!("T-001")));
    assert_has(&sandbox.ok(&["search", "cold"]), "The cache is cold");
    assert_has(&warnings, "line 4: this breaks a rule");
    assert_has(&warnings, "line 5: left out `agent_status`");
    assert_has(&sandbox.read(".context/STATE.md"), "Lost?");
    assert_eq!(sandbox.json(&["import", "bridge.json"])["imported"], 0);
    sandbox.write("bridge.json", &bridge[..200]);
    assert_has(&sandbox.fails(&["import", "bridge.json"], 2, "invalid_input"), "line 4");
}
