//! Nothing is lost under faults. `CALC_FAULTS=long` runs the long versions: see docs/reliability.md.

#![cfg(target_os = "linux")]

#[path = "../common/mod.rs"]
mod common;
#[allow(dead_code, reason = "the suite `agents` uses the rest")]
#[path = "../agents/session.rs"]
mod session;

mod clocks;
mod corpus;
mod damage;
mod editors;
mod full_disk;
mod hooks;
mod kills;
mod limits;
mod links;
mod model;
mod system_calls;

use std::io::Write;

use calc_core::{AddTask, Doctor, ListDecisions, ListTasks, ShowLog, ShowStatus, Store};
use common::{Sandbox, assert_has, assert_lacks};

const JOURNAL: &str = ".context/journal/000001.jsonl";
const STATE: &str = ".context/STATE.md";

/// The first in CI, and the second in a long run.
fn quick_or_long<T>(quick: T, long: T) -> T {
    if std::env::var("CALC_FAULTS").is_ok_and(|length| length == "long") { long } else { quick }
}

/// Prints a figure, past the test runner's capture.
fn report(figure: String) {
    std::io::stderr().write_all(format!("{figure}\n").as_bytes()).unwrap();
}

/// Random numbers from the seed of the property tests.
struct Dice(proptest::test_runner::TestRunner);

impl Dice {
    fn new() -> Self {
        Self(proptest::test_runner::TestRunner::new(common::cases(1)))
    }

    fn below(&mut self, bound: usize) -> usize {
        use proptest::strategy::{Strategy, ValueTree};
        (0..bound).new_tree(&mut self.0).unwrap().current()
    }
}

/// A store outside git, which is quick to make and to copy.
fn project() -> Sandbox {
    let sandbox = Sandbox::empty();
    Store::init(&sandbox.dir, "script").unwrap();
    sandbox
}

fn open(sandbox: &Sandbox) -> Store {
    Store::open(&sandbox.dir, "script").unwrap()
}

/// Adds enough to a store for it to save its index.
fn fill(sandbox: &Sandbox, tasks: usize) {
    let store = open(sandbox);
    for number in 1..=tasks {
        store.run(AddTask::new(format!("Task {number}")).body("Details. ".repeat(200))).unwrap();
    }
    assert!(sandbox.path(".context/cache").is_dir());
}

/// Makes `to` a copy of `from`.
fn copy(sandbox: &Sandbox, from: &str, to: &str) {
    let _ = std::fs::remove_dir_all(sandbox.path(to));
    assert!(sandbox.program("cp").args(["-a", from, to]).status().unwrap().success());
}

/// What a new handle finds in the store, without the times and unique ids that differ between runs.
#[track_caller]
fn contents(sandbox: &Sandbox) -> Vec<String> {
    let (store, mut lines) = (open(sandbox), Vec::new());
    for task in store.run(ListTasks::new().all(true)).unwrap().tasks {
        lines.push(format!("{} {} {} {:?}", task.id, task.title, task.status, task.owner));
    }
    for entry in store.run(ShowLog::new().all(true)).unwrap().entries {
        lines.push(format!("{:?} {}", entry.id, entry.headline));
    }
    for decision in store.run(ListDecisions::new().all(true)).unwrap().decisions {
        lines.push(format!("{} {}", decision.id, decision.title));
    }
    let concerns = store.run(ShowStatus::new()).unwrap().concerns;
    lines.extend(concerns.iter().map(|concern| format!("{concern:?}")));
    lines.sort();
    lines
}

/// The next command works and adds only its own task, and the index and the views match the journal.
#[track_caller]
fn assert_goes_on(sandbox: &Sandbox) {
    let mut expected = contents(sandbox);
    let id = open(sandbox).run(AddTask::new("Next").priority(0)).unwrap().id;
    expected.push(format!("{id} Next todo None"));
    expected.sort();
    assert_eq!(contents(sandbox), expected);
    assert_has(&sandbox.read(STATE), &format!("{id} Next"));
    let checks = open(sandbox).run(Doctor::new()).unwrap();
    assert!(checks.ok, "{checks:?}");
    assert_lacks(&format!("{checks:?}"), "did not agree");
}
