use std::io::{BufRead, BufReader};

use calc_core::{AddTask, ListEvents, Publish, Store};
use serde_json::{Value, json};

use crate::common::{Sandbox, column};

#[test]
fn every_change_is_an_event_with_a_topic() {
    let claude = Sandbox::new().by("claude");
    claude.ok(&["task", "add", "Work", "--to", "codex"]);
    claude.ok(&["discover", "Insight"]);
    claude.ok(&["agent", "set", "--status", "working"]);
    claude.ok(&["publish", "agent.context_share", r#"{"task": "billing"}"#]);
    let events = claude.json(&["events"])["events"].clone();
    let topics =
        ["task.added", "task.assigned", "calc.discovery", "agent.status", "agent.context_share"];
    assert_eq!(column(&events, "topic"), topics);
    assert_eq!(
        [&events[1]["payload"]["assignee"], &events[4]["payload"]["task"]],
        ["codex", "billing"]
    );
    assert_eq!(
        column(&claude.json(&["events", "--topic", "agent.*"])["events"], "topic"),
        topics[3..]
    );
    for (place, cursor) in column(&events, "cursor").iter().enumerate() {
        assert_eq!(
            column(&claude.json(&["events", "--after", cursor])["events"], "topic"),
            topics[place + 1..]
        );
    }
}

#[test]
fn follow_resumes_from_a_cursor_and_sees_later_writes() {
    let sandbox = Sandbox::new();
    sandbox.add("Seen already");
    let cursor = sandbox.json(&["events"])["cursor"].as_str().unwrap().to_owned();
    sandbox.add("Missed");
    let mut follower = sandbox.spawn(&["--json", "events", "--follow", "--after", &cursor]);
    let mut lines = BufReader::new(follower.stdout.take().unwrap()).lines();
    let mut next = || {
        serde_json::from_str::<Value>(&lines.next().unwrap().unwrap()).unwrap()["payload"]["title"]
            .clone()
    };
    let missed = next();
    sandbox.add("Live");
    let live = next();
    follower.kill().unwrap();
    follower.wait().unwrap();
    assert_eq!([missed, live], ["Missed", "Live"]);
}

#[test]
fn a_cursor_from_another_history_is_refused() {
    let (ours, theirs) = (Sandbox::new(), Sandbox::new());
    [&ours, &theirs].iter().for_each(|sandbox| drop(sandbox.add("Same")));
    ours.fails(
        &["events", "--after", theirs.json(&["events"])["cursor"].as_str().unwrap()],
        1,
        "history_changed",
    );
}

#[test]
fn the_latest_events_are_found_far_from_the_start_and_a_subscription_starts_now() {
    let store = Store::in_memory("script");
    store.run(AddTask::new("Rare")).unwrap();
    (0..300).for_each(|n| drop(store.run(Publish::new("tick", n)).unwrap()));
    let latest = store.run(ListEvents::new().limit(100)).unwrap();
    assert_eq!(
        (&latest.events[0].payload, latest.events.len(), latest.omitted),
        (&json!(200), 100, 201)
    );
    assert_eq!(store.run(ListEvents::new().topics(["task.*"])).unwrap().events.len(), 1);

    let subscription = store.subscribe(ListEvents::new().topics(["tick"])).unwrap();
    std::thread::spawn(move || {
        ["tock", "tick"].map(|topic| store.run(Publish::new(topic, topic)).unwrap())
    });
    assert_eq!(
        subscription.take(1).map(|event| event.unwrap().payload).collect::<Vec<_>>(),
        ["tick"]
    );
}

#[test]
fn a_late_reader_sees_what_was_added_and_assigned_at_the_time() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["task", "add", "Old title", "--to", "codex"]);
    sandbox.ok(&["task", "edit", "1", "--title", "New title", "--to", "gemini"]);
    sandbox.by("gemini").ok(&["task", "next"]);
    let events = sandbox.json(&["events"])["events"].clone();
    assert_eq!(
        [&events[0]["payload"]["status"], &events[1]["payload"]["assignee"]],
        ["todo", "codex"]
    );
}

#[test]
fn json_too_deep_for_the_journal_to_read_back_is_refused() {
    let sandbox = Sandbox::new();
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    sandbox.ok(&["publish", "deep", &nested(64)]);
    sandbox.fails(&["publish", "deep", &nested(126)], 2, "invalid_input");
    sandbox.fails(&["ask", "codex", "Deep", "--payload", &nested(126)], 2, "invalid_input");
    assert_eq!(column(&sandbox.json(&["events"])["events"], "topic"), ["deep"]);
}

#[test]
fn events_published_together_read_like_any_others() {
    let sandbox = Sandbox::new();
    let store = Store::open(&sandbox.dir, "relay").unwrap();
    let tick = |n: u32| Publish::new("tick", n).source("gemini").key(n.to_string());
    let ticks: Vec<Publish> = (0..150).chain([7]).map(tick).collect();
    let published = store.publish_together(&ticks).unwrap();
    assert_eq!([&published[150], &store.run(tick(7)).unwrap()], [&published[7]; 2]);
    store.publish_together(&[tick(200), Publish::new("no spaces", 1)]).unwrap_err();

    let latest = store.run(ListEvents::new().limit(3)).unwrap();
    assert_eq!(json!(latest), sandbox.json(&["events", "-n", "3"]));
    let last = &latest.events[2];
    assert_eq!(
        (&last.id, last.source.as_str(), latest.omitted),
        (&published[149].id, "gemini", 147)
    );
    sandbox.ok(&["doctor"]);
}
