use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::time::Duration;

use calc_core::{AddTask, ErrorCode, ListTasks, Store};

use crate::common::{Sandbox, assert_has, assert_lacks};
use crate::{JOURNAL, STATE};

const INDEX: &str = ".context/cache/index-v7.sqlite";

/// A store with enough in it to have a saved index.
fn indexed() -> Sandbox {
    let sandbox = Sandbox::new();
    let store = Store::open(&sandbox.dir, "claude").unwrap();
    (1..=60).for_each(|n| drop(store.run(AddTask::new(format!("Task {n}"))).unwrap()));
    assert!(index_file(&sandbox).exists());
    sandbox
}

fn index_file(sandbox: &Sandbox) -> std::path::PathBuf {
    let cache = fs::read_dir(sandbox.path(".context/cache")).into_iter().flatten().flatten();
    let mut files = cache.map(|file| file.path());
    files
        .find(|path| path.extension().is_some_and(|end| end == "sqlite"))
        .unwrap_or(sandbox.path(INDEX))
}

/// Appends a transaction as another version of CALC would.
fn append_transaction(sandbox: &Sandbox, version: u32, event: serde_json::Value) {
    use calc_core::backend::{Backend, Entry, FilesBackend, Position};
    let journal = FilesBackend::open(sandbox.path(".context")).unwrap();
    let head = journal.read(&Position::start(), usize::MAX).unwrap().pop().unwrap().1;
    let transaction = serde_json::json!({
        "v": version, "id": "future", "time": "2030-01-01T00:00:00Z", "op": "novel", "novel": true,
        "actor": {"agent": "codex", "handle": "codex"}, "events": [event],
    });
    journal.append(&head, &[Entry::new(transaction.to_string())]).unwrap().unwrap();
}

#[test]
fn a_long_lived_handle_keeps_what_another_process_added() {
    let sandbox = Sandbox::new();
    let store = Store::open(&sandbox.dir, "claude").unwrap();
    for round in 0..20 {
        store.run(AddTask::new(format!("Library {round}"))).unwrap();
        sandbox.add(&format!("Process {round}"));
    }
    assert_eq!(store.run(ListTasks::new()).unwrap().tasks.len(), 40);
    assert_eq!(sandbox.all_tasks("title")[38..], ["Library 19", "Process 19"]);
}

#[test]
fn a_lock_held_past_the_timeout_fails_with_no_byte_changed() {
    let sandbox = Sandbox::new();
    sandbox.add("Before");
    let before = (sandbox.read(JOURNAL), sandbox.read(STATE));
    let holder = File::open(sandbox.path(".context/lock")).unwrap();
    holder.lock().unwrap();
    let store =
        Store::builder("codex").lock_wait(Duration::from_millis(50)).open(&sandbox.dir).unwrap();
    assert_eq!(store.run(AddTask::new("During")).unwrap_err().code, ErrorCode::Busy);
    assert_eq!(sandbox.all_tasks("title"), ["Before"], "reads need no lock");
    assert_eq!((sandbox.read(JOURNAL), sandbox.read(STATE)), before);
}

#[test]
fn a_torn_tail_is_set_aside_and_reported() {
    let sandbox = Sandbox::new();
    sandbox.add("Whole");
    sandbox.add("Torn in half");
    let journal = sandbox.read(JOURNAL);
    sandbox.write(JOURNAL, &journal[..journal.len() - 40]);
    let run = sandbox.run(&["task", "list"]).ok();
    assert_lacks(&run.stdout, "Torn");
    let kept = run.stderr.split("kept in ").nth(1).unwrap().lines().next().unwrap();
    assert_has(&sandbox.read(kept), "Torn in half");
    sandbox.add("After");
    assert_eq!(sandbox.all_tasks("title"), ["Whole", "After"]);
}

#[test]
fn a_last_line_that_lacks_only_its_newline_is_kept() {
    let sandbox = Sandbox::new();
    sandbox.add("Whole");
    sandbox.write(JOURNAL, sandbox.read(JOURNAL).trim_end());
    sandbox.add("After");
    assert_eq!(sandbox.all_tasks("title"), ["Whole", "After"]);
}

#[test]
fn damage_in_the_middle_stops_reads_until_doctor_sets_it_aside() {
    let sandbox = Sandbox::new();
    ["First", "Second", "Third"].iter().for_each(|title| drop(sandbox.add(title)));
    sandbox.by("codex").ok(&["task", "claim", "2"]);
    sandbox.replace(JOURNAL, "Second", "Secund");
    assert_has(&sandbox.fails(&["task", "list"], 1, "damaged"), "line 2");
    sandbox.fails(&["doctor"], 1, "damaged");
    assert_has(&sandbox.ok(&["doctor", "--fix"]), "1 damaged line moved to");
    let titles = sandbox.all_tasks("title");
    assert_has(&titles[0], "damaged line");
    assert_eq!(titles[1..], ["First", "Third"]);
    sandbox.ok(&["doctor"]);
}

#[test]
fn a_deleted_garbled_or_wrong_index_is_rebuilt() {
    let sandbox = indexed();
    let (expected, index) = (sandbox.all_tasks("title"), index_file(&sandbox));
    fs::remove_dir_all(sandbox.path(".context/cache")).unwrap();
    assert_eq!(sandbox.all_tasks("title"), expected);
    fs::write(&index, "not a database ".repeat(1000)).unwrap();
    assert_eq!(sandbox.all_tasks("title"), expected);

    let mut bytes = fs::read(&index).unwrap();
    while let Some(title) = bytes.windows(7).position(|window| window == b"Task 7\"") {
        bytes[title] = b'M';
    }
    fs::write(&index, bytes).unwrap();
    assert_eq!(sandbox.all_tasks("title"), expected);
    assert_has(&sandbox.ok(&["doctor"]), "index: agrees with the journal");
}

#[test]
fn an_index_that_is_ahead_of_the_journal_is_not_believed() {
    let sandbox = indexed();
    let lines = BufReader::new(File::open(sandbox.path(JOURNAL)).unwrap()).lines();
    sandbox.write(JOURNAL, lines.take(3).map(|line| line.unwrap() + "\n").collect::<String>());
    assert_eq!(sandbox.all_tasks("title"), ["Task 1", "Task 2", "Task 3"]);
    assert_lacks(&sandbox.read(STATE), "Task 4");
}

#[test]
fn a_retry_under_one_idempotency_key_is_applied_once() {
    let sandbox = Sandbox::new();
    let add = ["--idempotency-key", "k1", "task", "add", "Once"];
    assert_eq!(sandbox.json(&add), sandbox.json(&add));
    sandbox.fails(&["--idempotency-key", "k1", "task", "add", "Other"], 2, "invalid_input");
    assert_eq!(sandbox.all_tasks("title"), ["Once"]);
}

#[test]
fn a_newer_versions_fields_and_kinds_are_preserved() {
    let sandbox = Sandbox::new();
    sandbox.add("Shared");
    let exported: serde_json::Value =
        serde_json::from_str(sandbox.ok(&["export"]).lines().nth(1).unwrap()).unwrap();
    let uid = &exported["record"]["uid"];
    append_transaction(
        &sandbox,
        1,
        serde_json::json!({"topic": "task.sized", "kind": "task", "uid": uid, "set": {"size": "XL"}}),
    );
    append_transaction(
        &sandbox,
        1,
        serde_json::json!({"topic": "poll.opened", "kind": "poll", "uid": "p"}),
    );
    sandbox.ok(&["task", "edit", "1", "--title", "Renamed"]);
    assert_has(&sandbox.ok(&["export"]), r#""size":"XL""#);
    assert_has(&sandbox.ok(&["events"]), "poll.opened");
}

#[test]
fn an_essential_kind_stops_an_older_writer_and_a_newer_format_stops_all() {
    let sandbox = Sandbox::new();
    sandbox.add("Readable");
    append_transaction(
        &sandbox,
        1,
        serde_json::json!({"topic": "vault.sealed", "kind": "vault", "essential": true}),
    );
    assert_has(&sandbox.fails(&["task", "add", "More"], 1, "newer_format"), "vault.sealed");
    assert_eq!(sandbox.all_tasks("title"), ["Readable"]);
    append_transaction(&sandbox, 2, serde_json::json!({"topic": "x"}));
    assert_has(&sandbox.fails(&["task", "list"], 1, "newer_format"), "Upgrade");
}

#[test]
fn a_store_on_another_backend_is_never_taken_for_files() {
    let sandbox = Sandbox::new();
    sandbox.replace(".context/store.json", "files", "carrier-pigeon");
    assert_has(&sandbox.fails(&["task", "add", "Here"], 1, "newer_format"), "carrier-pigeon");
}
