use std::collections::BTreeSet;

use crate::STATE;
use crate::common::{Run, Sandbox, assert_has, column};

/// Starts 16 processes at once, each under a name of its own.
fn race(sandbox: &Sandbox, arguments: &[&str]) -> Vec<Run> {
    let start =
        |racer| sandbox.by(&format!("racer{racer}")).spawn(&[&["--json"], arguments].concat());
    (0..16).map(start).collect::<Vec<_>>().into_iter().map(Run::of).collect()
}

fn only_winner(runs: &[Run], refusal: &str) -> serde_json::Value {
    let (winners, losers): (Vec<_>, Vec<_>) = runs.iter().partition(|run| run.status == 0);
    assert_eq!(winners.len(), 1, "{runs:?}");
    losers.iter().for_each(|run| assert_eq!(run.json()["error"]["code"], refusal));
    winners[0].json()
}

#[test]
fn sixteen_processes_racing_for_one_task_give_one_winner_every_time() {
    let sandbox = Sandbox::new();
    for round in 0..8 {
        let id = sandbox.add("Wanted by all");
        let won = match round % 2 {
            0 => only_winner(&race(&sandbox, &["task", "claim", &id]), "taken"),
            _ => only_winner(&race(&sandbox, &["task", "next"]), "nothing_available"),
        };
        assert_eq!(sandbox.task(&id)["owner"], won["owner"]);
    }
}

#[test]
fn sixteen_processes_racing_for_one_file_give_one_winner() {
    let sandbox = Sandbox::new();
    for file in ["a.rs", "b.rs", "c.rs"] {
        only_winner(&race(&sandbox, &["lock", file]), "locked");
    }
    assert_eq!(column(&sandbox.json(&["locks"])["locks"], "path"), ["a.rs", "b.rs", "c.rs"]);
}

#[test]
fn sixteen_writers_adding_twenty_each_give_320_distinct_tasks() {
    let sandbox = Sandbox::new();
    let add_twenty =
        |writer| (0..20).map(|n| sandbox.add(&format!("{writer}/{n}"))).collect::<Vec<_>>();
    let ids: BTreeSet<String> = std::thread::scope(|scope| {
        let writers: Vec<_> =
            (0..16).map(|writer| scope.spawn(move || add_twenty(writer))).collect();
        writers.into_iter().flat_map(|writer| writer.join().unwrap()).collect()
    });
    assert_eq!(ids.len(), 320);
    assert_eq!(BTreeSet::from_iter(sandbox.all_tasks("id")), ids);
    assert_eq!(BTreeSet::from_iter(sandbox.all_tasks("title")).len(), 320);
    assert_has(&sandbox.read(STATE), "and 300 more");
    assert_has(&sandbox.ok(&["doctor"]), "agrees with the journal");
}

#[test]
fn sessions_of_one_agent_racing_for_its_mail_get_each_message_once() {
    let sandbox = Sandbox::new();
    for text in ["one", "two", "three"] {
        sandbox.ok(&["send", "codex", text]);
    }
    let readers: Vec<_> = (0..8).map(|_| sandbox.by("codex").spawn(&["--json", "inbox"])).collect();
    let read = readers
        .into_iter()
        .flat_map(|reader| column(&Run::of(reader).ok().json()["messages"], "text"));
    assert_eq!(read.collect::<Vec<_>>(), ["one", "two", "three"]);
}

#[test]
fn inits_at_the_same_moment_make_one_store() {
    let sandbox = Sandbox::repository();
    race(&sandbox, &["init"]).into_iter().for_each(|run| drop(run.ok()));
    assert!(!sandbox.path(".calc").exists());
    assert_eq!(sandbox.add("First"), "T-001");
    sandbox.ok(&["doctor"]);
}

#[test]
fn checkouts_at_the_same_moment_are_all_in_the_history() {
    let sandbox = Sandbox::new();
    race(&sandbox, &["checkout", "--summary", "Leaving"])
        .into_iter()
        .for_each(|run| assert_eq!(run.ok().stderr, ""));
    let log = sandbox.git(&["-C", ".context", "show", "HEAD:LOG.md"]);
    assert_eq!(log.matches("Leaving").count(), 16);
}
