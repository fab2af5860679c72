//! A backend from outside the crate, opened with the index and the views.

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use calc_core::backend::{Backend, Entry, MemoryBackend, Position};
use calc_core::*;

/// Counts the entries that are read from it.
#[derive(Debug, Clone, Default)]
struct Counting(MemoryBackend, Arc<AtomicUsize>);

impl Backend for Counting {
    fn read(&self, from: &Position, limit: usize) -> Result<Vec<(Entry, Position)>> {
        self.0.read(from, limit).inspect(|read| _ = self.1.fetch_add(read.len(), Ordering::Relaxed))
    }

    fn append(&self, head: &Position, entries: &[Entry]) -> Result<Option<Position>> {
        self.0.append(head, entries)
    }

    fn replace_tail(
        &self,
        keep: &Position,
        head: &Position,
        entries: &[Entry],
    ) -> Result<Option<Position>> {
        self.0.replace_tail(keep, head, entries)
    }

    fn wait(&self, head: &Position, timeout: Duration) -> Result<bool> {
        self.0.wait(head, timeout)
    }

    fn now(&self) -> Result<Timestamp> {
        self.0.now()
    }
}

fn open(folder: &Path, name: &str, backend: &Counting) -> Result<Store> {
    Store::builder("claude").open_with_backend(folder, name, backend.clone())
}

#[test]
fn it_has_the_saved_index_and_views_that_work_both_ways() {
    let (folder, backend) = (tempfile::tempdir().unwrap(), Counting::default());
    let store = open(folder.path(), "counting", &backend).unwrap();
    for number in 1..=200 {
        store.run(AddTask::new(format!("Task {number}"))).unwrap();
    }
    let board = folder.path().join(".context/STATE.md");
    let drawn = fs::read_to_string(&board).unwrap();
    fs::write(&board, drawn.replace("T-002 Task 2", "T-002 Typed by hand")).unwrap();

    backend.1.store(0, Ordering::Relaxed);
    let later = open(folder.path(), "counting", &backend).unwrap();
    assert_eq!(later.run(ShowTask::new("T-002")).unwrap().title, "Typed by hand");
    assert!(backend.1.load(Ordering::Relaxed) < 50, "the whole journal was read again");
    assert_eq!(later.backend_name(), "custom");
    assert!(later.run(Doctor::new()).unwrap().ok);
    assert!(!folder.path().join(".context/journal").exists());
}

#[test]
fn a_store_opens_only_on_the_backend_that_it_was_made_with() {
    let [custom, plain] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let backend = Counting::default();
    open(custom.path(), "counting", &backend).unwrap();
    Store::init(plain.path(), "claude").unwrap();

    assert_eq!(Store::open(custom.path(), "codex").unwrap_err().code, ErrorCode::Unreachable);
    assert_eq!(Store::init(custom.path(), "codex").unwrap_err().code, ErrorCode::Unreachable);
    assert_eq!(open(custom.path(), "another", &backend).unwrap_err().code, ErrorCode::Refused);
    assert_eq!(open(plain.path(), "counting", &backend).unwrap_err().code, ErrorCode::Refused);
    assert!(!custom.path().join(".context/journal").exists());
}
