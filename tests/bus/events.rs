use std::io::Write;
use std::net::TcpStream;

use serde_json::{Value, json};

use crate::common::served::Served;
use crate::common::{Sandbox, assert_has, column};
use crate::support::{eventually, post};

#[test]
fn a_posted_envelope_is_kept_whole_and_reaches_the_store_and_the_digest() {
    let project = Sandbox::new();
    let bus = Served::start(&project);
    let sent = json!({
        "type": "agent.context_share", "source": "gemini", "machine": "laptop",
        "timestamp": "2026-04-02T08:30:00Z", "session_id": "gemini-ttys004", "pane_id": "/dev/ttys004",
        "payload": {"task": "reading the billing module"}, "id": 7, "extra": {"deep": [null]}, "none": null,
    });
    let id = bus.post("/events", &sent).json()["event_ids"][0].take();
    bus.post("/events", &json!({"type": "bare", "source": "ci", "cursor": "mine"}));

    let events = bus.get("/events").json()["events"].take();
    for (name, value) in sent.as_object().unwrap() {
        assert_eq!(events[0].get(name), Some(value), "{name}");
    }
    assert_eq!([&events[0]["event_id"], &events[0]["published"]], [&id, &json!(true)]);
    assert_eq!([&events[1]["sender_cursor"], &events[1]["payload"]], [&json!("mine"), &json!({})]);
    assert_eq!(project.json(&["events"])["events"][0]["fields"]["machine"], "laptop");
    assert_has(
        &project.ok(&["digest"]),
        "agent.context_share from “gemini” via bus: “{\"task\":\"reading",
    );
}

#[test]
fn any_processs_write_appears_and_events_page_and_filter() {
    let project = Sandbox::new();
    let bus = Served::start(&project);
    project.at("09:00").add("Early");
    project.at("10:00").ok(&["discover", "Insight"]);
    project.at("11:00").add("Late");
    let types =
        |query: &str| column(&bus.get(&format!("/events?{query}")).json()["events"], "type");
    assert_eq!(types("type=calc.discovery"), ["calc.discovery"]);
    assert_eq!(types("type=task.*&type=other"), ["task.added"; 2]);
    assert_eq!(types("since=2026-04-02T11:30:00+02:00"), ["calc.discovery", "task.added"]);
    assert_eq!(types("since=2026-04-02T09:30:00Z&until=2026-04-02T10:30:00Z"), ["calc.discovery"]);
    assert_eq!(types("until=2026-04-02T09:30:00Z"), ["task.added"]);

    let first = bus.get("/events?after=start&limit=2").json();
    let rest =
        bus.get(&format!("/events?limit=2&after={}", first["cursor"].as_str().unwrap())).json();
    assert_eq!(
        [&first["more"], &rest["more"], &rest["events"][0]["published"]],
        [true, false, false]
    );
    assert_eq!(rest["events"][0]["payload"]["title"], "Late");

    let later = format!("/events?wait=1m&type=wanted&after={}", rest["cursor"].as_str().unwrap());
    std::thread::scope(|scope| {
        let waiter = scope.spawn(|| bus.get(&later).json());
        ["other", "wanted"].into_iter().for_each(|topic| post(&bus, topic, 1));
        assert_eq!(column(&waiter.join().unwrap()["events"], "type"), ["wanted"]);
    });
}

#[test]
fn a_sender_that_hangs_up_at_once_is_still_heard() {
    let project = Sandbox::new();
    let bus = Served::with(&project, &["--http", "0", "--no-auth"]);
    let body = r#"{"type": "tick", "source": "script"}"#;
    let request = format!(
        "POST /events HTTP/1.1\r\nHost: localhost\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    );
    for _ in 0..20 {
        TcpStream::connect(bus.address()).unwrap().write_all(request.as_bytes()).unwrap();
    }
    eventually("all were stored", || {
        column(&bus.get("/events").json()["events"], "type").len() == 20
    });
}

#[test]
fn a_list_is_stored_whole_or_not_at_all_and_a_key_stores_once() {
    let project = Sandbox::new();
    let bus = Served::start(&project);
    let event =
        |source: &str| json!({"type": "build.done", "source": source, "idempotency_key": "1"});
    assert_eq!(bus.post("/events", &json!([event("lost"), {"type": "no source"}])).status, 400);
    let ids: Value =
        bus.post("/events", &json!([event("one"), event("two")])).json()["event_ids"].take();
    assert_eq!(bus.post("/events", &event("two")).json()["event_ids"], json!([ids[1]]));
    assert_eq!(column(&bus.get("/events").json()["events"], "source"), ["one", "two"]);
}

#[test]
fn posting_as_an_agent_is_no_sign_of_its_life() {
    let project = Sandbox::new();
    let before = project.json(&["agent", "list"]);
    Served::start(&project).post("/events", &json!({"type": "tick", "source": "codex"}));
    assert_eq!(project.json(&["agent", "list"]), before);
}

#[test]
fn reads_are_answered_while_a_write_waits_for_the_stores_lock() {
    let project = Sandbox::new();
    let bus = Served::start(&project);
    bus.get("/events").json();
    let lock = std::fs::File::open(project.path(".context/lock")).unwrap();
    lock.lock().unwrap();
    std::thread::scope(|scope| {
        let write = scope.spawn(|| bus.post("/events", &json!({"type": "late", "source": "ci"})));
        // A read that waited behind the write would return only once that had given up.
        for _ in 0..20 {
            std::thread::sleep(std::time::Duration::from_millis(25));
            assert_eq!(bus.get("/events?type=late").json()["events"], json!([]));
        }
        lock.unlock().unwrap();
        assert!(write.join().unwrap().json()["event_ids"][0].is_string());
    });
    assert_eq!(column(&bus.get("/events?type=late").json()["events"], "type"), ["late"]);
}
