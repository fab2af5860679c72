use std::io::Read;

use serde_json::json;

use crate::common::served::Served;
use crate::common::{Run, Sandbox, assert_has};
use crate::support::{Client, eventually, post};

#[test]
fn subscribers_get_their_topics_from_any_writer() {
    let project = Sandbox::new();
    let bus = Served::start(&project);
    project.add("Before anybody listened");
    let [mut all, mut tasks] = ["*", "task.*"].map(|topic| Client::subscribed(&bus, topic, None).0);
    project.ok(&["discover", "Insight"]);
    project.ok(&["task", "add", "Work", "--to", "codex"]);
    let mut gemini = Client::named(&bus, "gemini");
    gemini.send(json!({"op": "publish", "topic": "agent.status", "payload": "busy"}));
    let answer =
        gemini.ask(json!({"op": "publish", "ref": "a", "type": "task.note", "source": "ci"}));

    let seen = [(); 5].map(|()| all.event());
    assert_eq!(
        seen.each_ref().map(|event| event["type"].as_str().unwrap()),
        ["calc.discovery", "task.added", "task.assigned", "agent.status", "task.note"]
    );
    assert_eq!(
        [&seen[3]["source"], &seen[3]["payload"], &seen[4]["source"]],
        ["gemini", "busy", "ci"]
    );
    assert_eq!(answer, json!({"op": "published", "ref": "a", "event_id": seen[4]["event_id"]}));
    assert_eq!([(); 3].map(|()| tasks.event()), [1, 2, 4].map(|index| seen[index].clone()));

    assert_eq!(
        tasks.ask(json!({"op": "subscribe", "topic": "build"}))["topics"],
        json!(["build", "task.*"])
    );
    assert_eq!(
        tasks.ask(json!({"op": "unsubscribe", "topic": "task.*"}))["topics"],
        json!(["build"])
    );
    project.add("Unwanted");
    post(&bus, "build", 1);
    assert_eq!(tasks.event()["type"], "build");
}

#[test]
fn a_hand_edit_appears_with_no_command_run() {
    let project = Sandbox::new();
    let bus = Served::start(&project);
    let (mut client, _) = Client::subscribed(&bus, "task.added", None);
    project.replace(".context/STATE.md", "## Queue\n", "## Queue\n- [ ] Typed by hand\n");
    assert_eq!(client.event()["payload"]["title"], "Typed by hand");
}

#[test]
fn resuming_again_and_again_under_load_has_no_gap_and_no_repeat() {
    let project = Sandbox::new();
    let bus = Served::start(&project);
    let mut cursor = Client::subscribed(&bus, "tick", None).1;
    std::thread::scope(|scope| {
        scope.spawn(|| {
            for tens in 0..60 {
                let tick =
                    |unit| json!({"type": "tick", "source": "test", "payload": tens * 10 + unit});
                bus.post("/events", &(0..10).map(tick).collect());
            }
        });
        for first in (0..600).step_by(75) {
            let (mut client, _) = Client::subscribed(&bus, "tick", Some(&cursor));
            for number in first..first + 75 {
                let event = client.event();
                assert_eq!(event["payload"], number);
                cursor = event["cursor"].as_str().unwrap().to_owned();
            }
        }
    });
}

#[test]
fn a_slow_client_is_dropped_stalls_nobody_and_can_resume() {
    const EVENTS: u64 = 40;
    let project = Sandbox::new();
    let bus = Served::start(&project);
    let [(mut slow, mut cursor), (mut quick, _)] =
        [(); 2].map(|()| Client::subscribed(&bus, "big", None));
    for number in 0..EVENTS {
        post(&bus, "big", json!([number, "x".repeat(300_000)]));
        assert_eq!(quick.event()["payload"][0], number);
    }
    eventually("it was dropped", || bus.get("/metrics").body.contains("dropped_clients_total 1"));

    let mut next = 0;
    while let Some(frame) = slow.try_next() {
        assert_eq!(frame["event"]["payload"][0], next);
        (cursor, next) = (frame["event"]["cursor"].as_str().unwrap().to_owned(), next + 1);
    }
    assert!(next < EVENTS);
    let (mut slow, _) = Client::subscribed(&bus, "big", Some(&cursor));
    (next..EVENTS).for_each(|number| assert_eq!(slow.event()["payload"][0], number));
}

#[test]
fn a_request_is_answered_by_a_listener_or_by_an_agent_with_only_the_cli() {
    let project = Sandbox::new();
    let bus = Served::start(&project);
    let [mut claude, mut linter] = ["claude", "linter"].map(|name| Client::named(&bus, name));
    let request = |to, timeout| json!({"op": "request", "ref": 1, "to": to, "text": "Check it", "payload": [1], "timeout": timeout});
    assert_eq!(claude.ask(request("linter", "1m"))["error"]["code"], "unknown_agent");
    assert_eq!(linter.ask(json!({"op": "listen"}))["op"], "listening");

    claude.send(request("linter", "1m"));
    let asked = linter.next()["message"].take();
    assert_eq!([&asked["from"], &asked["payload"]], [&json!("claude"), &json!([1])]);
    linter.send(
        json!({"op": "respond", "id": asked["id"], "text": "Clean", "payload": {"errors": 0}}),
    );
    let response = claude.next();
    assert_eq!([&response["op"], &response["message"]["answer_text"]], ["response", "Clean"]);
    assert_eq!([&response["ref"], &response["message"]["answer_payload"]["errors"]], [1, 0]);

    claude.send(request("codex", "1m"));
    let id = project.by("codex").json(&["inbox", "--wait", "1m"])["messages"][0]["id"].take();
    project.by("codex").ok(&["reply", id.as_str().unwrap(), "Done"]);
    assert_eq!(claude.next()["message"]["answer_text"], "Done");
    assert_eq!(claude.ask(request("gemini", "1s"))["error"]["code"], "timed_out");
}

#[test]
fn a_response_delivers_its_reply() {
    let project = Sandbox::new();
    let bus = Served::start(&project);
    let mut claude = Client::named(&bus, "claude");
    claude.send(json!({"op": "request", "to": "codex", "text": "Which port?", "timeout": "1m"}));
    project.by("codex").ok(&["inbox", "--wait", "1m"]);
    project.by("codex").ok(&["reply", "M-001", "8600"]);
    assert_eq!(claude.next()["message"]["answer_text"], "8600");
    assert_eq!(project.by("claude").ok(&["inbox"]), "No new messages.\n");
}

#[test]
fn a_listener_does_not_get_the_mail_that_a_slow_inbox_is_printing() {
    let project = Sandbox::new();
    let bus = Served::start(&project);
    project.run_with_input(&["send", "claude", "-"], "fills the pipe ".repeat(30_000)).ok();
    let mut inbox = project.by("claude").spawn(&["inbox"]);
    inbox.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    let mut claude = Client::named(&bus, "claude");
    assert_eq!(claude.ask(json!({"op": "listen"}))["op"], "listening");
    project.ok(&["send", "claude", "Later"]);
    assert_has(&Run::of(inbox).ok().stdout, "fills the pipe");
    assert_eq!(claude.next()["message"]["id"], "M-002");
}
