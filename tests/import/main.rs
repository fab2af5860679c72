//! Importing the files that people already keep.

#[path = "../common/mod.rs"]
mod common;

mod again;
mod backlog;
mod beads;
mod boards;
mod histories;
mod plans;
mod resave;
mod trackers;

use common::samples::sample;
use common::{Sandbox, column};

/// A fresh store with this file imported, and the warnings as one text.
#[track_caller]
fn imported(name: &str, content: impl AsRef<[u8]>) -> (Sandbox, String) {
    let sandbox = Sandbox::empty();
    sandbox.ok(&["init"]);
    sandbox.write(name, content);
    let warnings = sandbox.json(&["import", name])["warnings"].to_string();
    (sandbox, warnings)
}

/// A fresh store with a copy of a file or folder of `samples/plans` imported, and the report.
#[track_caller]
fn imported_sample(name: &str) -> (Sandbox, serde_json::Value) {
    let sandbox = Sandbox::empty();
    sandbox.ok(&["init"]);
    let copied = sandbox.program("cp").args(["-R", &sample("plans/."), "."]).status();
    assert!(copied.unwrap().success());
    let report = sandbox.json(&["import", name]);
    (sandbox, report)
}

/// The ids of the tasks that can be claimed, best first.
fn ready(sandbox: &Sandbox) -> Vec<String> {
    column(&sandbox.json(&["task", "list", "--ready"])["tasks"], "id")
}
