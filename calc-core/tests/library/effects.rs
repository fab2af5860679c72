//! What a rule does to files and refs happens in step with its commit.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use calc_core::backend::{Backend, Entry, MemoryBackend, Position};
use calc_core::*;

/// A journal whose disk can be made to be full.
#[derive(Debug, Clone, Default)]
struct Failing {
    journal: MemoryBackend,
    is_full: Arc<AtomicBool>,
}

impl Backend for Failing {
    fn read(&self, from: &Position, limit: usize) -> Result<Vec<(Entry, Position)>> {
        self.journal.read(from, limit)
    }

    fn append(&self, head: &Position, entries: &[Entry]) -> Result<Option<Position>> {
        if self.is_full.load(Ordering::Relaxed) {
            return Err(Error::io(
                "write",
                "journal".as_ref(),
                &std::io::ErrorKind::StorageFull.into(),
            ));
        }
        self.journal.append(head, entries)
    }

    fn replace_tail(
        &self,
        keep: &Position,
        head: &Position,
        entries: &[Entry],
    ) -> Result<Option<Position>> {
        self.journal.replace_tail(keep, head, entries)
    }

    fn wait(&self, head: &Position, timeout: Duration) -> Result<bool> {
        self.journal.wait(head, timeout)
    }

    fn now(&self) -> Result<Timestamp> {
        self.journal.now()
    }
}

fn store_in(folder: &Path) -> (Store, Arc<AtomicBool>) {
    let backend = Failing::default();
    let is_full = Arc::clone(&backend.is_full);
    (
        Store::builder("claude").workspace(Project::find(folder).unwrap()).with_backend(backend),
        is_full,
    )
}

#[test]
fn a_failed_journal_write_changes_no_instruction_file() {
    let folder = tempfile::tempdir().unwrap();
    let (file, (store, is_full)) = (folder.path().join("CLAUDE.md"), store_in(folder.path()));
    fs::write(&file, "# Mine\n").unwrap();
    store.run(Remember::new(MemoryKind::Rule, "Never push to main")).unwrap();

    is_full.store(true, Ordering::Relaxed);
    let error = store.run(PromoteMemory::new("K-001")).unwrap_err();
    let cause = std::error::Error::source(&error).unwrap().downcast_ref::<std::io::Error>();
    assert_eq!(cause.unwrap().kind(), std::io::ErrorKind::StorageFull);
    assert_eq!(fs::read_to_string(&file).unwrap(), "# Mine\n");
    assert!(!folder.path().join("AGENTS.md").exists());

    is_full.store(false, Ordering::Relaxed);
    store.run(PromoteMemory::new("K-001")).unwrap();
    is_full.store(true, Ordering::Relaxed);
    store.run(RetireMemory::new("K-001")).unwrap_err();
    assert!(fs::read_to_string(&file).unwrap().contains("Never push to main"));
}

#[test]
fn a_file_that_cannot_be_written_is_an_error_and_a_repeat_mends_it() {
    let folder = tempfile::tempdir().unwrap();
    let (store, _) = store_in(folder.path());
    std::os::unix::fs::symlink("rules/gemini.md", folder.path().join("GEMINI.md")).unwrap();
    store.run(Remember::new(MemoryKind::Rule, "Never push to main")).unwrap();
    let promote = || store.with_idempotency_key("once").run(PromoteMemory::new("K-001"));

    assert!(promote().unwrap_err().hint.contains("The store has the change"));
    promote().unwrap_err();
    fs::create_dir(folder.path().join("rules")).unwrap();
    promote().unwrap();
    let written = fs::read_to_string(folder.path().join("rules/gemini.md")).unwrap();
    assert!(written.contains("Never push to main"));
}

#[test]
fn a_refused_submit_pins_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let git = |arguments: &str| {
        let mut git = Command::new("git");
        git.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).current_dir(folder.path());
        git.args(["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]);
        String::from_utf8(git.args(arguments.split(' ')).output().unwrap().stdout).unwrap()
    };
    git("init -q");
    git("commit -q --allow-empty -m Start");
    let (store, _) = store_in(folder.path());
    store.run(AddTask::new("Write it")).unwrap();
    store.run(ClaimTask::new("T-001")).unwrap();
    fs::write(folder.path().join("it.txt"), "written").unwrap();

    let refused = store.run(SubmitTask::new("T-001").to("claude")).unwrap_err();
    assert_eq!(refused.code, ErrorCode::OwnWork);
    assert_eq!(git("for-each-ref refs/calc"), "");
    let commit = store.run(SubmitTask::new("T-001")).unwrap().commit.unwrap();
    assert!(git("for-each-ref refs/calc").contains(&commit));
}
