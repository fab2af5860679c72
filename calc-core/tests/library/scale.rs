use std::fs;

use calc_core::backend::{Backend, Entry, FilesBackend, Position};
use calc_core::{BuildDigest, CheckIn, Checkpoint, ClaimTask, Import, ListEvents, Store};
use serde_json::json;

#[test]
fn five_thousand_tasks_and_a_hundred_thousand_events_give_a_digest_within_budget() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::init(&folder, "codex").unwrap();
    let event = |number: u32| {
        let set = json!({"number": number + 1, "topic": "build.finished", "payload": "ok", "at": "2999-01-01T00:00:00Z"});
        json!({"topic": "build.finished", "kind": "published", "uid": format!("e{number}"), "set": set})
    };
    let transaction = |batch: u32| {
        let events: Vec<_> = (batch * 500..(batch + 1) * 500).map(event).collect();
        let actor = json!({"agent": "ci", "handle": "ci"});
        Entry::new(json!({"v": 1, "id": batch.to_string(), "time": "2026-01-01T00:00:00Z", "actor": actor, "op": "publish", "events": events}).to_string())
    };
    let journal = FilesBackend::open(folder.path().join(".context")).unwrap();
    journal
        .append(&Position::start(), &(0..190).map(transaction).collect::<Vec<_>>())
        .unwrap()
        .unwrap();
    let issue = |number| {
        format!(
            "{}\n",
            json!({"id": format!("bd-{number}"), "title": format!("Task {number} {}", "wide 界 ".repeat(40))})
        )
    };
    fs::write(folder.path().join("issues.jsonl"), (1..=5000).map(issue).collect::<String>())
        .unwrap();
    store.run(Import::new("issues.jsonl")).unwrap();
    store.run(ClaimTask::new("T-4321")).unwrap();
    store.run(Checkpoint::new("T-4321", "long ".repeat(100_000))).unwrap();
    assert!(store.run(ListEvents::new().limit(0)).unwrap().omitted > 100_000);

    let digest = store.run(BuildDigest::new()).unwrap();
    for text in [&digest.text, &store.run(CheckIn::new()).unwrap().text] {
        assert!(
            text.len() <= 9000 && text.starts_with("## Your task (codex)\n- T-4321 "),
            "{text}"
        );
        let shown = text
            .split("## Ready\n")
            .nth(1)
            .unwrap()
            .lines()
            .take_while(|line| line.starts_with('-'))
            .count();
        assert!(
            text.contains(&format!("({} more: `calc task list --ready`)", 4999 - shown)),
            "{text}"
        );
    }
    assert!(digest.omitted > 99_000);
}
