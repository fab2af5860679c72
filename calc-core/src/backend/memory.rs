//! A journal that lasts as long as the process.

use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use crate::base::locked;
use crate::kernel::backend::{Backend, Entry, Position};
use crate::{Actor, Error, Result, Store, Timestamp};

/// A journal in memory. Clones share it.
#[derive(Debug, Clone, Default)]
pub struct MemoryBackend(Arc<Shared>);

#[derive(Debug, Default)]
struct Shared {
    journal: Mutex<Journal>,
    changed: Condvar,
}

/// Each entry with a checksum of the history up to it.
#[derive(Debug, Default)]
struct Journal(Vec<(Entry, u32)>);

impl Journal {
    fn position(&self, count: usize) -> Position {
        match count.checked_sub(1).and_then(|last| self.0.get(last)) {
            Some((_, sum)) => Position::new(format!("{count}-{sum:08x}")),
            None => Position::start(),
        }
    }

    fn head(&self) -> Position {
        self.position(self.0.len())
    }

    fn count_before(&self, position: &Position) -> Result<usize> {
        let count = position.token().split('-').next();
        let count = count.and_then(|count| count.parse().ok()).unwrap_or(0);
        if self.position(count) == *position { Ok(count) } else { Err(Error::history_changed()) }
    }
}

impl MemoryBackend {
    /// An empty journal.
    pub fn new() -> Self {
        Self::default()
    }
}

impl Backend for MemoryBackend {
    fn read(&self, from: &Position, limit: usize) -> Result<Vec<(Entry, Position)>> {
        let journal = locked(&self.0.journal);
        let indexes = (journal.count_before(from)?..journal.0.len()).take(limit);
        let read = |index: usize| (journal.0[index].0.clone(), journal.position(index + 1));
        Ok(indexes.map(read).collect())
    }

    fn append(&self, head: &Position, entries: &[Entry]) -> Result<Option<Position>> {
        self.replace_tail(head, head, entries)
    }

    fn replace_tail(
        &self,
        keep: &Position,
        head: &Position,
        entries: &[Entry],
    ) -> Result<Option<Position>> {
        let mut journal = locked(&self.0.journal);
        if journal.head() != *head {
            return Ok(None);
        }
        let kept = journal.count_before(keep)?;
        journal.0.truncate(kept);
        for entry in entries {
            let previous = journal.0.last().map_or(0, |(_, sum)| *sum);
            let mut sum = crc32fast::Hasher::new_with_initial(previous);
            sum.update(entry.json().as_bytes());
            journal.0.push((entry.clone(), sum.finalize()));
        }
        self.0.changed.notify_all();
        Ok(Some(journal.head()))
    }

    fn wait(&self, head: &Position, timeout: Duration) -> Result<bool> {
        let journal = locked(&self.0.journal);
        let unchanged = |journal: &mut Journal| journal.head() == *head;
        let waited = self.0.changed.wait_timeout_while(journal, timeout, unchanged);
        Ok(waited.unwrap_or_else(PoisonError::into_inner).0.head() != *head)
    }

    fn now(&self) -> Result<Timestamp> {
        Ok(std::time::SystemTime::now().into())
    }
}

impl Store {
    /// An empty store in memory. It lasts until its last clone is dropped.
    pub fn in_memory(actor: impl Into<Actor>) -> Self {
        Self::with_backend(MemoryBackend::new(), actor)
    }
}

#[cfg(test)]
mod tests {
    use crate::{AddTask, DropTask, Store};

    #[test]
    fn a_state_with_no_index_keeps_no_trace_of_what_was_removed() {
        let store = Store::in_memory("codex");
        store.run(DropTask::new(store.run(AddTask::new("Brief")).unwrap().id)).unwrap();
        let tail = store.unsaved_changes();
        assert!(!tail.is_empty() && tail.values().all(Option::is_some));
    }
}
