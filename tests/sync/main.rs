//! `calc sync` and `calc redact`, between clones of a real git remote.

#[path = "../common/mod.rs"]
mod common;

mod conflicts;
mod exchange;
mod property;
mod redact;
mod renumbering;

use common::Sandbox;

const STATE: &str = ".context/STATE.md";
const LOG: &str = ".context/LOG.md";
const SETTINGS: &str = ".context/agents.yaml";

/// A project with a store that has been synced once, and a bare remote beside it.
fn first_clone() -> Sandbox {
    let first = Sandbox::repository();
    first.git(&["clone", "-q", "--bare", ".", "../remote.git"]);
    first.git(&["remote", "add", "origin", "../remote.git"]);
    first.ok(&["init"]);
    first.ok(&["sync"]);
    first
}

fn clone_of(first: &Sandbox, name: &str) -> Sandbox {
    first.git(&["clone", "-q", "../remote.git", &format!("../{name}")]);
    let clone = first.cd(&format!("../{name}"));
    clone.ok(&["init"]);
    clone
}

/// Two clones that both have these tasks.
fn pair(titles: &[&str]) -> (Sandbox, Sandbox) {
    let first = first_clone();
    titles.iter().for_each(|title| drop(first.add(title)));
    first.ok(&["sync"]);
    let second = clone_of(&first, "second");
    (first, second)
}

/// Syncs the first, then the second, then the first again. Returns the second's report.
#[track_caller]
fn meet(first: &Sandbox, second: &Sandbox) -> serde_json::Value {
    first.ok(&["sync"]);
    let report = second.json(&["sync"]);
    first.ok(&["sync"]);
    assert_eq!(first.ok(&["export"]), second.ok(&["export"]));
    report
}

fn remote(clone: &Sandbox) -> Sandbox {
    clone.cd("../remote.git")
}

/// Makes the remote run a shell script before it accepts a push.
fn before_each_push(clone: &Sandbox, script: &str) {
    use std::os::unix::fs::PermissionsExt;
    let hook = remote(clone).path("hooks/pre-receive");
    remote(clone).write("hooks/pre-receive", format!("#!/bin/sh\n{script}\n"));
    std::fs::set_permissions(hook, std::fs::Permissions::from_mode(0o755)).unwrap();
}
