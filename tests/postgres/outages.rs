//! A server that is down, silent, restarted or cut off.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use calc_core::backend::{Backend, PostgresBackend};
use calc_core::{AddTask, ErrorCode, Store};
use serde_json::json;

use crate::common::postgres::{PASSWORD, until};
use crate::common::{Run, Sandbox, assert_has, assert_lacks};
use crate::machines::{edit, hook, joined, library};
use crate::relay::{AtCommit, Relay};

#[test]
fn without_the_server_writes_are_refused_reads_are_stale_and_hooks_say_nothing() {
    let server = server!();
    let here = server.first_machine();
    here.add("Before");
    let journal = here.read(".context/journal/000001.jsonl");
    let is_cut_off = |machine: &Sandbox, cause: &str| {
        let refusal = machine.fails(&["task", "add", "During"], 1, "unreachable");
        assert_has(&refusal, cause);
        assert_has(&refusal, "Nothing was changed");
        let read = machine.run(&["--json", "task", "list"]).ok();
        assert_eq!(
            (&read.json()["tasks"][0]["title"], &read.json()["stale_copy"]),
            (&json!("Before"), &json!(true))
        );
        assert_has(&read.stderr, "stale");
        assert_lacks(&format!("{refusal}{read:?}"), PASSWORD);
        let started =
            hook(machine, json!({"hook_event_name": "SessionStart", "source": "startup"}));
        for run in [started, edit(machine, "README.md")] {
            assert_eq!((run.stdout.as_str(), run.stderr.as_str()), ("", ""));
        }
        assert_has(&machine.fails(&["doctor"], 1, "system"), cause);
        assert_eq!(machine.read(".context/journal/000001.jsonl"), journal);
    };
    let with_url = |url: &str| here.with_variable("CALC_DATABASE_URL", url);
    is_cut_off(&with_url(""), "URL is not set");
    is_cut_off(&with_url(&server.url().replace(PASSWORD, &format!("{PASSWORD}x"))), "password");
    is_cut_off(&with_url(&server.url_of("template1")), "holds no CALC store");
    server.stop();
    is_cut_off(&here, "cannot be reached");

    here.replace(".context/STATE.md", "Before", "Edited meanwhile");
    here.ok(&["status"]);
    server.resume();
    assert_eq!(here.json(&["task", "list"]).get("stale_copy"), None);
    assert_eq!(server.another_machine().all_tasks("title"), ["Edited meanwhile"]);
}

#[test]
fn a_silent_server_is_tried_once_by_a_command_and_not_again_by_hooks() {
    let server = server!();
    server.first_machine();
    let relay = Relay::to(&server);
    let here = joined(&relay.url());
    relay.is_silent.store(true, SeqCst);
    relay.connections.store(0, SeqCst);
    for _ in 0..3 {
        assert_eq!(edit(&here, "a.rs").stdout, "");
    }
    assert_eq!(relay.connections.load(SeqCst), 1);
    let impatient = here.with_variable("CALC_DATABASE_URL", &(relay.url() + "?connect_timeout=2"));
    assert_has(&impatient.fails(&["task", "add", "A"], 1, "unreachable"), "no answer within 2s");
    assert_eq!(relay.connections.load(SeqCst), 2);
}

#[test]
fn a_write_that_is_cut_at_its_commit_is_applied_once() {
    let server = server!();
    let first = server.first_machine();
    let relay = Relay::to(&server);
    let here = joined(&relay.url());
    for (fault, id) in [(AtCommit::LoseRequest, "T-001"), (AtCommit::LoseAnswer, "T-002")] {
        relay.at_commit(0, fault);
        assert_eq!(here.add(&format!("{fault:?}")), id);
        assert!(relay.has_struck());
    }

    // Others write before the client is back.
    relay.at_commit(0, AtCommit::LoseAnswerAndClose);
    let adding = here.spawn(&["--json", "task", "add", "Overtaken"]);
    until("it is committed", || first.all_tasks("id").len() == 3);
    first.add("Later");
    relay.is_closed.store(false, SeqCst);
    assert_eq!(Run::of(adding).ok().json()["id"], "T-003");

    // It is not back in time, and says that it does not know.
    relay.at_commit(0, AtCommit::LoseAnswerAndClose);
    let hasty = Store::builder("human").database_url(relay.url()).lock_wait(Duration::from_secs(2));
    let keyed = hasty.open(&here.dir).unwrap().with_idempotency_key("once");
    assert_eq!(keyed.run(AddTask::new("Unsure")).unwrap_err().code, ErrorCode::Unconfirmed);
    relay.is_closed.store(false, SeqCst);
    assert_eq!(keyed.run(AddTask::new("Unsure")).unwrap().id, "T-005");
    assert_eq!(
        first.all_tasks("title"),
        ["LoseRequest", "LoseAnswer", "Overtaken", "Later", "Unsure"]
    );
}

#[test]
fn a_writer_that_stalls_in_its_turn_loses_it() {
    let server = server!();
    let here = server.first_machine();
    let stalled = PostgresBackend::open(&server.url(), "project").unwrap();
    assert_eq!(stalled.take_turn(), Ok(true));
    assert_eq!(here.add("Not held up for ever"), "T-001");
    assert_has(&server.log(), "idle-in-transaction timeout");
}

#[test]
fn restarts_and_cut_connections_under_load_lose_no_acknowledged_write_and_repeat_none() {
    const CLIENTS: usize = 16;
    let server = server!();
    let first = server.first_machine();
    let relay = Relay::to(&server);
    let machines: Vec<_> = (0..CLIENTS).map(|_| joined(&relay.url())).collect();
    let (acknowledged, unconfirmed) = (Mutex::new(BTreeSet::new()), Mutex::new(BTreeSet::new()));
    let is_over = AtomicBool::new(false);
    let write = |client: usize| {
        let store = library(&machines[client], &relay.url(), "claude");
        for title in (0..).map(|n| format!("{client}.{n}")).take_while(|_| !is_over.load(SeqCst)) {
            match store.run(AddTask::new(&title)).map_err(|error| (error.code, error)) {
                Ok(task) => drop(acknowledged.lock().unwrap().insert((task.id, title))),
                Err((ErrorCode::Unconfirmed, _)) => drop(unconfirmed.lock().unwrap().insert(title)),
                Err((ErrorCode::Unreachable, _)) => thread::sleep(Duration::from_millis(100)),
                Err((_, error)) => panic!("{error:?}"),
            }
        }
    };
    let make_progress = || {
        let before = acknowledged.lock().unwrap().len();
        until("writes go on", || acknowledged.lock().unwrap().len() > before + 10);
    };
    thread::scope(|scope| {
        for client in 0..CLIENTS {
            scope.spawn(move || write(client));
        }
        let trouble = scope.spawn(|| {
            for _ in 0..3 {
                make_progress();
                server.restart();
                make_progress();
                relay.cut_all();
                make_progress();
                server.sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'calc'");
                for fault in [AtCommit::LoseAnswer, AtCommit::LoseRequest] {
                    relay.at_commit(2, fault);
                    until("it strikes", || relay.has_struck());
                }
            }
            make_progress();
        });
        let outcome = trouble.join();
        is_over.store(true, SeqCst);
        outcome.unwrap();
    });
    let titles = first.all_tasks("title");
    assert_eq!(titles.iter().collect::<BTreeSet<_>>().len(), titles.len(), "a write was repeated");
    let unconfirmed = unconfirmed.into_inner().unwrap();
    let stored = first.all_tasks("id").into_iter().zip(titles);
    let stored: BTreeSet<_> = stored.filter(|(_, title)| !unconfirmed.contains(title)).collect();
    assert_eq!(stored, acknowledged.into_inner().unwrap());
    for machine in machines.iter().step_by(5) {
        machine.ok(&["doctor"]);
        assert!(
            machine.read(".context/journal/000001.jsonl")
                == first.read(".context/journal/000001.jsonl")
        );
    }
}
