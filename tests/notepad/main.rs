//! The shared notepad, and importing the files that people already keep.

#[path = "../common/mod.rs"]
mod common;

mod backlog;
mod boards;
mod histories;
mod relay;
mod resave;
mod topics;

use common::{Sandbox, column};

/// The path of a file in `tests/samples`.
fn sample(name: &str) -> String {
    format!("{}/tests/samples/{name}", env!("CARGO_MANIFEST_DIR"))
}

fn sample_text(name: &str) -> String {
    std::fs::read_to_string(sample(name)).unwrap()
}

/// A fresh store with this file imported, and the warnings as one text.
#[track_caller]
fn imported(name: &str, content: impl AsRef<[u8]>) -> (Sandbox, String) {
    let sandbox = Sandbox::empty();
    sandbox.ok(&["init"]);
    sandbox.write(name, content);
    let warnings = sandbox.json(&["import", name])["warnings"].to_string();
    (sandbox, warnings)
}

/// Each task as `status: title`, in the order of their ids.
fn tasks(sandbox: &Sandbox) -> Vec<String> {
    let list = &sandbox.json(&["task", "list", "--all"])["tasks"];
    let [ids, statuses, titles] = ["id", "status", "title"].map(|field| column(list, field));
    let mut rows: Vec<_> = ids.iter().zip(statuses.iter().zip(titles)).collect();
    rows.sort();
    rows.into_iter().map(|(_, (status, title))| format!("{status}: {title}")).collect()
}
