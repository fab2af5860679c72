use serde_json::{Value, json};

use crate::SETTINGS;
use crate::common::{Sandbox, assert_has, column};

const BRIDGE: &str = "bridge.json";

fn bridged() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.append(SETTINGS, "bridge: bridge.json\n");
    sandbox.ok(&["status"]);
    sandbox
}

fn read(sandbox: &Sandbox) -> Value {
    serde_json::from_str(&sandbox.read(BRIDGE)).unwrap()
}

fn messages(sandbox: &Sandbox) -> Vec<String> {
    column(&sandbox.json(&["message", "list"])["messages"], "text")
}

#[test]
fn what_a_script_writes_is_taken_in_once() {
    let sandbox = bridged();
    let written = json!({
        "messages": [{"from": "codex", "to": "claude", "timestamp": "2026-04-02T08:31:00Z",
            "content": "Schema is in docs", "assigned_task": "billing-schema"}, {"from": "codex", "to": "claud", "content": "Lost?"}],
        "agent_status": {"codex": "working"},
        "task_queue": [{"id": "billing-schema", "title": "Design the schema", "assigned_to": "claude"}],
        "discoveries": [{"from": "gemini", "content": "Prices are in cents"}],
        "their_own": 7,
    });
    for _ in 0..2 {
        sandbox.write(BRIDGE, written.to_string());
        assert_eq!(messages(&sandbox), ["Schema is in docs", "Prices are in cents"]);
        assert_eq!(sandbox.all_tasks("assignee"), ["claude"]);
    }
    let message = sandbox.by("claude").json(&["inbox"])["messages"][0].clone();
    assert_eq!([&message["from"], &message["task"]], ["codex", "T-001"]);
    assert_eq!(column(&sandbox.json(&["status"])["concerns"], "id"), ["H-001"]);
    let drawn = read(&sandbox);
    assert_eq!(drawn["messages"], json!([written["messages"][0]]));
    assert_eq!(
        (&drawn["agent_status"]["codex"], &drawn["their_own"]),
        (&json!("working"), &json!(7))
    );
}

#[test]
fn it_is_kept_current_and_a_stale_overwrite_loses_nothing() {
    let claude = bridged().by("claude");
    claude.ok(&["send", "codex", "First"]);
    ["Claimed later", "Closed by the script"].iter().for_each(|title| drop(claude.add(title)));
    let mut stale = read(&claude);
    claude.ok(&["send", "codex", "Second"]);
    claude.ok(&["task", "claim", "1"]);
    stale["messages"]
        .as_array_mut()
        .unwrap()
        .push(json!({"from": "gemini", "to": "all", "content": "Third"}));
    stale["task_queue"][1]["status"] = json!("completed");
    claude.write(BRIDGE, stale.to_string());
    assert_eq!(messages(&claude), ["First", "Second", "Third"]);
    assert_eq!(claude.all_tasks("status"), ["doing", "done"]);
    assert_eq!(column(&read(&claude)["messages"], "content"), ["First", "Second", "Third"]);
    assert_eq!(read(&claude)["agent_status"]["claude"], "working");
}

#[test]
fn half_written_json_is_left_to_its_writer_and_later_set_aside() {
    let sandbox = bridged();
    let half = r#"{"messages": [{"from": "codex", "to": "claude", "content": "Slow"#;
    let write_half = |modified| {
        sandbox.write(BRIDGE, half);
        std::fs::File::open(sandbox.path(BRIDGE)).unwrap().set_modified(modified).unwrap();
    };
    write_half(std::time::SystemTime::now() + std::time::Duration::from_secs(600));
    assert_has(&sandbox.run(&["send", "codex", "Meanwhile"]).ok().stderr, "not whole JSON");
    sandbox.append(BRIDGE, r#""}]}"#);
    assert_eq!(messages(&sandbox), ["Meanwhile", "Slow"]);

    write_half(std::time::UNIX_EPOCH);
    sandbox.ok(&["status"]);
    assert_eq!(sandbox.read(".context/set-aside/1-bridge.json"), half);
    assert_eq!(column(&read(&sandbox)["messages"], "content"), ["Meanwhile", "Slow"]);
}

#[test]
fn the_setting_cannot_overwrite_another_file() {
    for (path, content) in
        [("package.json", r#"{"name": "app"}"#), ("../outside.json", "{}"), ("notes.txt", "{}")]
    {
        let sandbox = Sandbox::new();
        sandbox.write(path, content);
        sandbox.append(SETTINGS, &format!("bridge: {path}\n"));
        assert_has(&sandbox.run(&["task", "add", "Still works"]).ok().stderr, "agents.yaml");
        assert_eq!(sandbox.read(path), content);
    }
}

#[test]
fn messages_that_share_a_time_are_each_taken_in_once() {
    let sandbox = bridged();
    let row = |number: usize| json!({"from": "codex", "to": "claude", "timestamp": "2026-04-02T08:31:00Z", "content": format!("Text {number}")});
    for count in [20, 30] {
        let rows: Vec<Value> = (0..count).chain([0]).map(row).collect();
        sandbox.write(BRIDGE, json!({ "messages": rows }).to_string());
        assert_eq!(messages(&sandbox).len(), count);
    }
}
