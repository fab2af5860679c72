//! A store that came about one operation at a time, with ten events to a task.

use std::fs;
use std::path::Path;

use calc_core::backend::{Backend, FilesBackend, MemoryBackend, Position};
use calc_core::{
    AddTask, ClaimTask, CommentOnTask, FinishTask, Inbox, ListEvents, Publish, Result, SendMessage,
    Store,
};
use serde_json::json;

use crate::board::{body, tasks};
use crate::common::Sandbox;

pub const EVENTS_PER_TASK: usize = 10;

/// Every task is discussed in comments and messages, and hooks report on it.
fn play(codex: &Store, count: usize) -> Result<()> {
    let claude = codex.acting_as("claude");
    for task in tasks(count) {
        let after = task.after().map(|other| other.0.to_string());
        let id = codex.run(AddTask::new(task.title()).body(body()).after(after))?.id;
        codex.run(SendMessage::new("claude", "Please look at this one").task(&id))?;
        claude.run(Inbox::new())?;
        claude.run(CommentOnTask::new(&id, "It needs a migration first"))?;
        codex.run(CommentOnTask::new(&id, "Agreed"))?;
        // One that waits is closed without being claimed.
        let closing = match (task.is_closed(), task.after()) {
            (false, _) => 0,
            (true, Some(_)) => codex.run(calc_core::DropTask::new(&id)).map(|_| 1)?,
            (true, None) => {
                codex.run(ClaimTask::new(&id))?;
                codex.run(FinishTask::new(&id).no_evidence("Nothing to show")).map(|_| 2)?
            }
        };
        for _ in 5 + closing..EVENTS_PER_TASK {
            codex.run(Publish::new("agent.context_share", json!({ "task": id })))?;
        }
    }
    Ok(())
}

/// Plays it in memory, since a million flushes would take an hour on some disks.
fn write_journal(folder: &Path, count: usize) -> Result<()> {
    let memory = MemoryBackend::new();
    play(&Store::with_backend(memory.clone(), "codex"), count)?;
    let (files, mut from, mut head) =
        (FilesBackend::open(folder)?, Position::start(), Position::start());
    loop {
        let (entries, ends): (Vec<_>, Vec<_>) = memory.read(&from, 100)?.into_iter().unzip();
        let Some(end) = ends.last() else { return Ok(()) };
        (from, head) = (end.clone(), files.append(&head, &entries)?.unwrap());
    }
}

/// A project with such a journal, and no index yet.
pub fn unindexed(count: usize) -> Sandbox {
    let kept = crate::kept().join(format!("history-{count}"));
    if !kept.exists() {
        eprintln!("Making a journal of {count} tasks, which is kept in {}", kept.display());
        let staged = tempfile::tempdir_in(crate::kept()).unwrap();
        write_journal(staged.path(), count).unwrap();
        fs::rename(staged.path().join("journal"), &kept).unwrap();
    }
    let place = Sandbox::new().by("codex");
    for segment in kept.read_dir().unwrap().map(Result::unwrap) {
        let copy = place.path(".context/journal").join(segment.file_name());
        fs::copy(segment.path(), &copy).unwrap();
        // Otherwise it would be written out during the measurements.
        calc_core::internal::flush(&fs::File::open(copy).unwrap()).unwrap();
    }
    place
}

pub fn indexed(count: usize) -> Sandbox {
    let place = unindexed(count);
    let store = Store::open(&place.dir, "script").unwrap();
    let events = store.run(ListEvents::new().limit(0)).unwrap().omitted;
    assert!(events as usize >= count * EVENTS_PER_TASK, "only {events} events");
    place
}
