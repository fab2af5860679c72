//! A killed server, and a journal that is rewritten under its readers.

use std::collections::BTreeSet;
use std::sync::Mutex;

use calc_core::backend::{Backend, Entry, FilesBackend, Position};
use serde_json::{Value, json};

use crate::common::postgres::Postgres;
use crate::common::served::Served;
use crate::common::{Sandbox, column};
use crate::mocks::Mock;
use crate::support::{Client, configured, eventually, post, sink_status};

#[test]
fn killing_the_server_in_mid_stream_loses_no_accepted_event() {
    const KILLS: usize = 3;
    let webhook = Mock::webhook();
    let project = configured(json!({"sinks": {"out": {"kind": "webhook", "url": webhook.url}}}));
    let (accepted, mut heard) = (Mutex::new(BTreeSet::new()), Vec::<Value>::new());
    let cursor = |heard: &[Value]| {
        heard.last().map_or("start", |last| last["cursor"].as_str().unwrap()).to_owned()
    };
    for _ in 0..KILLS {
        let bus = Served::start(&project);
        let (mut client, _) = Client::subscribed(&bus, "*", Some(&cursor(&heard)));
        let send_until_killed = || {
            while let Ok(response) =
                bus.try_send("POST /events", &[], br#"{"type": "tick", "source": "test"}"#)
            {
                let id = response.json()["event_ids"][0].as_str().unwrap().to_owned();
                accepted.lock().unwrap().insert(id);
            }
        };
        std::thread::scope(|scope| {
            (0..8).for_each(|_| drop(scope.spawn(send_until_killed)));
            let enough = accepted.lock().unwrap().len() + 100;
            while accepted.lock().unwrap().len() < enough {
                heard.push(client.event());
            }
            rustix::process::kill_process(
                rustix::process::Pid::from_child(&bus.child),
                rustix::process::Signal::KILL,
            )
            .unwrap();
        });
    }
    let bus = Served::start(&project);
    post(&bus, "end", 0);
    let (mut client, _) = Client::subscribed(&bus, "*", Some(&cursor(&heard)));
    while heard.last().unwrap()["type"] != "end" {
        heard.push(client.event());
    }
    eventually("the sink caught up", || sink_status(&project)["lag"] == 0);

    let stored = column(&project.json(&["events", "--all"])["events"], "id");
    assert!(accepted.into_inner().unwrap().iter().all(|id| stored.contains(id)));
    assert_eq!(column(&heard.into(), "event_id"), stored);
    let mut sunk = column(&webhook.log().kept.clone().into(), "event_id");
    assert!(sunk.len() <= stored.len() + KILLS, "a kill repeats one request at most");
    sunk.dedup();
    assert_eq!(sunk, stored);
    project.ok(&["doctor"]);
}

fn rewrite(project: &Sandbox, edit: impl FnOnce(&mut Vec<Entry>)) {
    let journal = FilesBackend::open(project.path(".context")).unwrap();
    let (mut entries, ends): (Vec<_>, Vec<_>) =
        journal.read(&Position::start(), usize::MAX).unwrap().into_iter().unzip();
    edit(&mut entries);
    journal.replace_tail(&Position::start(), ends.last().unwrap(), &entries).unwrap().unwrap();
}

/// Puts another clone's event, from long ago, before the last `behind` transactions.
fn insert(project: &Sandbox, payload: &str, behind: usize) {
    let other = Sandbox::new().at("09:00");
    other.ok(&["publish", "tick", payload]);
    let theirs = FilesBackend::open(other.path(".context"))
        .unwrap()
        .read(&Position::start(), 99)
        .unwrap()
        .pop()
        .unwrap()
        .0;
    rewrite(project, |entries| entries.insert(entries.len() - behind, theirs));
}

#[test]
fn after_a_rewrite_every_reader_gets_what_is_new_and_nothing_again() {
    let webhook = Mock::webhook();
    let project = configured(json!({"sinks": {"out": {"kind": "webhook", "url": webhook.url}}}));
    project.ok(&["publish", "tick", "\"secret\""]);
    let bus = Served::start(&project);
    let (mut live, _) = Client::subscribed(&bus, "tick", None);
    (1..=3).for_each(|number| post(&bus, "tick", number));
    let [first, ..] = [(); 3].map(|()| live.event());
    eventually("the sink caught up", || webhook.payloads().len() == 3);

    insert(&project, "4", 2);
    assert_eq!(live.event()["payload"], 4);
    rewrite(&project, |entries| {
        entries
            .iter_mut()
            .for_each(|entry| *entry = Entry::new(entry.json().replace("secret", "redacted")));
    });
    post(&bus, "tick", 5);
    assert_eq!(live.event()["payload"], 5);
    eventually("the sink caught up", || {
        webhook.payloads().len() >= 5 && sink_status(&project)["lag"] == 0
    });

    // Twice while the server is down, and then a reader that takes one event at a time.
    drop(bus);
    insert(&project, "6", 5);
    insert(&project, "7", 1);
    let bus = Served::start(&project);
    post(&bus, "tick", 8);
    let (mut cursor, mut paged) = (first["cursor"].as_str().unwrap().to_owned(), Vec::new());
    while paged.last() != Some(&json!(8)) {
        let page = bus.get(&format!("/events?limit=1&after={cursor}")).json();
        paged.extend(
            page["events"].as_array().unwrap().iter().map(|event| event["payload"].clone()),
        );
        cursor = page["cursor"].as_str().unwrap().to_owned();
    }
    assert_eq!(paged, [6, 4, 2, 3, 7, 5, 8]);
    eventually("the sink caught up", || {
        webhook.payloads().len() >= 8 && sink_status(&project)["lag"] == 0
    });
    assert_eq!(webhook.payloads(), [1, 2, 3, 4, 5, 6, 7, 8]);
}

#[test]
fn with_no_trail_a_subscriber_is_told_and_a_sink_goes_on_by_time() {
    let webhook = Mock::webhook();
    let project = configured(json!({"sinks": {"out": {"kind": "webhook", "url": webhook.url}}}));
    project.at("10:00").ok(&["publish", "tick", "0"]);
    let cursor = Client::subscribed(&Served::start(&project), "*", None).1;
    insert(&project, "9", 1);
    project.write(".context/local/bus/trail", "cut sh");
    project.ok(&["publish", "tick", "1"]);
    let bus = Served::start(&project);
    let answer = Client::named(&bus, "script").ask(json!({"op": "subscribe", "after": cursor}));
    assert_eq!(answer["error"]["code"], "history_changed");
    eventually("the sink went on", || {
        webhook.payloads() == [1] && sink_status(&project)["lag"] == 0
    });
}

#[test]
fn readers_carry_on_after_a_move_to_postgresql_and_hear_other_machines() {
    let Some(server) = Postgres::start() else { return };
    let webhook = Mock::webhook();
    let project = configured(
        json!({"sinks": {"out": {"kind": "webhook", "url": webhook.url, "topics": "tick"}}}),
    );
    let bus = Served::start(&project);
    post(&bus, "tick", 1);
    let cursor = Client::subscribed(&bus, "tick", None).1;
    eventually("the sink caught up", || sink_status(&project)["lag"] == 0);
    drop(bus);
    project.ok(&["publish", "tick", "2"]);
    project.ok(&["migrate", &server.url()]);

    let bus = Served::start(&project);
    let (mut client, _) = Client::subscribed(&bus, "tick", Some(&cursor));
    server.another_machine().ok(&["publish", "tick", "3"]);
    bus.post(
        "/events",
        &[4, 5].map(|n| json!({"type": "tick", "source": "test", "payload": n})).into(),
    );
    assert_eq!([(); 4].map(|()| client.event()["payload"].take()), [2, 3, 4, 5]);
    eventually("the sink caught up", || sink_status(&project)["lag"] == 0);
    assert_eq!(webhook.payloads(), [1, 2, 3, 4, 5]);
}

#[test]
fn a_real_sync_and_redaction_reach_a_subscriber_and_a_sink_once() {
    let webhook = Mock::webhook();
    let here = configured(
        json!({"sinks": {"out": {"kind": "webhook", "url": webhook.url, "topics": "task.added"}}}),
    );
    here.git(&["clone", "-q", "--bare", ".", "../remote.git"]);
    here.git(&["remote", "add", "origin", "../remote.git"]);
    here.ok(&["sync"]);
    here.git(&["clone", "-q", "../remote.git", "../there"]);
    let there = here.cd("../there");
    there.ok(&["init"]);
    there.add("Theirs");
    there.ok(&["sync"]);

    let bus = Served::start(&here);
    let (mut client, start) = Client::subscribed(&bus, "task.added", None);
    let mut await_title = |title: &str| {
        assert_eq!(client.event()["payload"]["title"], title);
        eventually("the sink caught up", || sink_status(&here)["lag"] == 0);
    };
    here.add("A pasted password");
    await_title("A pasted password");
    here.ok(&["sync"]);
    await_title("Theirs");
    here.ok(&["redact", "T-002"]);
    here.add("Last");
    await_title("Last");
    assert_eq!(
        column(&webhook.payloads().into(), "title"),
        ["A pasted password", "Theirs", "Last"]
    );
    let (mut late, _) = Client::subscribed(&bus, "task.added", Some(&start));
    assert_eq!(
        [(); 3].map(|()| late.event()["payload"]["title"].take()),
        ["Theirs", "[redacted]", "Last"]
    );
}
