//! Importing the files that people already keep.

#[path = "../common/mod.rs"]
mod common;

mod backlog;
mod beads;
mod boards;
mod histories;
mod resave;

use common::Sandbox;

/// A fresh store with this file imported, and the warnings as one text.
#[track_caller]
fn imported(name: &str, content: impl AsRef<[u8]>) -> (Sandbox, String) {
    let sandbox = Sandbox::empty();
    sandbox.ok(&["init"]);
    sandbox.write(name, content);
    let warnings = sandbox.json(&["import", name])["warnings"].to_string();
    (sandbox, warnings)
}
