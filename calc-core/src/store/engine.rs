//! Keeping the state current: the index, with the journal's tail laid over it in memory.
//!
//! The index is brought forward only every few transactions, and durably. So a write costs one
//! flush, and a store that cannot be written is read the same way as any other.

use std::sync::{Arc, Weak};

use crate::kernel::backend::{Backend, Entry, Position};
use crate::kernel::journal::Transaction;
use crate::kernel::state::State;
use crate::kernel::state::table::{Changes, Empty, Layer, Range, RowPage, Table};
use crate::records::KINDS;
use crate::{Error, ErrorCode, Lock, Operation, Result, Unlock};

const TRANSACTIONS_AT_ONCE: usize = 256;
/// Every command folds the tail again, so it is saved once it is this long.
const SAVE_AFTER_BYTES: usize = 8 << 10;
/// A long catch-up saves as it goes, which bounds its memory.
const SPILL_AFTER_BYTES: usize = 2 << 20;

/// A saved state at some position of the journal.
pub(crate) trait Index: Table + Send {
    /// Starts reading from one snapshot, and returns its position. An unusable index is empty.
    fn begin(&mut self) -> Result<Position>;

    fn end(&mut self);

    /// Moves it from one position to another, if that can be done now. With `more`, further
    /// changes follow, and an index that is being rebuilt stays to one side.
    fn save(
        &mut self,
        from: &Position,
        changes: &Changes,
        to: &Position,
        more: bool,
    ) -> Result<bool>;

    /// Stops trusting what is saved.
    fn start_over(&mut self);

    /// Removes what `start_over` rejected, so that whoever comes next rebuilds it.
    fn remove_rejected(&mut self) {}

    fn is_rebuilding(&self) -> bool;
}

/// Stands in where nothing is saved: the whole state is the tail.
pub(crate) struct NoIndex;

impl Table for NoIndex {
    fn get(&self, key: &str) -> Result<Option<String>> {
        Empty.get(key)
    }

    fn page(&self, range: &Range, limit: usize) -> Result<RowPage> {
        Empty.page(range, limit)
    }
}

impl Index for NoIndex {
    fn begin(&mut self) -> Result<Position> {
        Ok(Position::start())
    }

    fn end(&mut self) {}

    fn save(&mut self, _: &Position, _: &Changes, _: &Position, _: bool) -> Result<bool> {
        Ok(false)
    }

    fn start_over(&mut self) {}

    fn is_rebuilding(&self) -> bool {
        false
    }
}

/// Called with the number of transactions that a long catch-up has folded so far.
pub(crate) type Progress = Arc<dyn Fn(u64) + Send + Sync>;

/// Tells, without reading them, at least how many bytes of the journal follow a position.
pub(crate) type Backlog = Box<dyn Fn(&Position) -> u64 + Send + Sync>;

/// A writer's place at the head of the backend's queue, which it gives up when this is dropped.
pub(crate) struct QueuePlace(Arc<dyn Backend>);

impl Drop for QueuePlace {
    fn drop(&mut self) {
        self.0.end_turn();
    }
}

pub(crate) struct Engine {
    backend: Arc<dyn Backend>,
    index: Box<dyn Index>,
    /// Where the index is, and so where `tail` starts.
    base: Position,
    tail: Changes,
    tail_bytes: usize,
    head: Position,
    queue_place: Weak<QueuePlace>,
    pub progress: Option<Progress>,
    pub may_rebuild: bool,
    pub backlog: Option<Backlog>,
    /// A call failed because it may not rebuild the index.
    pub has_given_up: bool,
    pub save_after: usize,
}

/// Whether it takes or releases a hook's lease, which ends with its agent's turn anyway.
fn is_transient(transaction: &Transaction) -> bool {
    [Lock::NAME, Unlock::NAME].contains(&transaction.op.as_str())
        && transaction.input["automatic"] == true
}

impl Engine {
    pub fn new(backend: Arc<dyn Backend>, index: Box<dyn Index>) -> Self {
        let (base, head) = (Position::start(), Position::start());
        Self {
            backend,
            index,
            base,
            tail: Changes::new(),
            tail_bytes: 0,
            head,
            queue_place: Weak::new(),
            progress: None,
            may_rebuild: true,
            backlog: None,
            has_given_up: false,
            save_after: SAVE_AFTER_BYTES,
        }
    }

    /// Runs `read` on the current state. If the index fails it, runs it again on a rebuilt one.
    pub fn look<T>(
        &mut self,
        mut read: impl FnMut(&dyn Table, &Position) -> Result<T>,
    ) -> Result<T> {
        let mut found = None;
        self.look_with(&mut |table, head| read(table, head).map(|value| found = Some(value)))?;
        Ok(found.expect("a read that succeeds leaves its value"))
    }

    /// Is not generic, so that it is compiled once and not for each caller.
    fn look_with(
        &mut self,
        read: &mut dyn FnMut(&dyn Table, &Position) -> Result<()>,
    ) -> Result<()> {
        let mut attempt = |engine: &mut Self| {
            let result = engine.catch_up().and_then(|()| {
                read(&Layer { under: &*engine.index, changes: &engine.tail }, &engine.head)
            });
            engine.index.end();
            result
        };
        match attempt(self) {
            Err(error) if error.code == ErrorCode::IndexUnusable => {
                self.start_over();
                attempt(self)
            }
            result => result,
        }
    }

    /// Appends a transaction that was worked out in the last `look`. False if another came first.
    pub fn commit(&mut self, transaction: &Transaction, changes: Changes) -> Result<bool> {
        self.commit_all(std::slice::from_ref(transaction), changes)
    }

    /// Like `commit`, for several that were worked out one after another, and share one flush.
    pub fn commit_all(&mut self, transactions: &[Transaction], changes: Changes) -> Result<bool> {
        let entries: Vec<Entry> = transactions.iter().map(Transaction::to_entry).collect();
        let appended = match transactions.iter().all(is_transient) {
            true => self.backend.append_transient(&self.head, &entries)?,
            false => self.backend.append(&self.head, &entries)?,
        };
        let Some(head) = appended else {
            return Ok(false);
        };
        let ends = match entries.len() {
            1 => vec![head.clone()],
            count => {
                let written = self.backend.read(&self.head, count).unwrap_or_default();
                written.into_iter().map(|(_, end)| end).collect()
            }
        };
        // The write stands whatever happens here, and the next look can fold it from the journal.
        let header = self
            .index
            .begin()
            .ok()
            .filter(|base| *base == self.base && ends.last() == Some(&head))
            .and_then(|_| {
                let tail = Layer { under: &*self.index, changes: &self.tail };
                let written = Layer { under: &tail, changes: &changes };
                let mut state = State::over(&written, KINDS);
                let mut headers = transactions.iter().zip(&ends);
                headers
                    .try_for_each(|(transaction, end)| state.fold_header(transaction, end))
                    .ok()?;
                Some(state.into_changes())
            });
        self.index.end();
        if let Some(header) = header {
            self.extend_tail(changes.into_iter().chain(header));
            self.tail_bytes += entries.iter().map(|entry| entry.json().len()).sum::<usize>();
            self.head = head;
        }
        Ok(true)
    }

    /// Queues for the backend, if it has a queue and this engine is not at its head already.
    pub fn take_turn(&mut self) -> Result<Option<Arc<QueuePlace>>> {
        if self.queue_place.strong_count() > 0 || !self.backend.take_turn()? {
            return Ok(None);
        }
        let queue_place = Arc::new(QueuePlace(Arc::clone(&self.backend)));
        self.queue_place = Arc::downgrade(&queue_place);
        Ok(Some(queue_place))
    }

    pub fn start_over(&mut self) {
        self.index.start_over();
        self.restart_at(Position::start());
    }

    fn restart_at(&mut self, base: Position) {
        (self.head, self.base) = (base.clone(), base);
        (self.tail, self.tail_bytes) = (Changes::new(), 0);
    }

    fn begin(&mut self) -> Result<()> {
        let base = self.index.begin()?;
        if base != self.base {
            self.restart_at(base);
        }
        Ok(())
    }

    fn catch_up(&mut self) -> Result<()> {
        self.begin()?;
        let (mut spill_after, mut folded, mut has_saved) = (SPILL_AFTER_BYTES, 0, false);
        let at_start = self.tail_bytes;
        loop {
            let is_far = |backlog: &Backlog| backlog(&self.head) >= SPILL_AFTER_BYTES as u64;
            if !self.may_rebuild && self.head == self.base && self.backlog.iter().any(is_far) {
                return Err(self.give_up());
            }
            match self.backend.read(&self.head, TRANSACTIONS_AT_ONCE) {
                Ok(entries) if entries.is_empty() => {
                    // Other machines are waiting for the backend's write lock, so save the index
                    // after releasing it.
                    if has_saved
                        || (self.queue_place.strong_count() > 0 && !self.index.is_rebuilding())
                        || (self.tail_bytes < self.save_after && !self.index.is_rebuilding())
                    {
                        return Ok(());
                    }
                    has_saved = true;
                    self.save(false)?;
                }
                Ok(entries) => {
                    folded += entries.len() as u64;
                    entries.into_iter().try_for_each(|(entry, end)| self.fold(&entry, end))?;
                    if self.tail_bytes >= spill_after && self.tail_bytes > at_start {
                        self.spill(folded)?;
                        spill_after = self.tail_bytes + SPILL_AFTER_BYTES;
                    }
                }
                Err(error)
                    if error.code != ErrorCode::HistoryChanged
                        || self.head == Position::start() =>
                {
                    return Err(error);
                }
                Err(_) if self.head != self.base => self.restart_at(self.base.clone()),
                Err(_) => self.start_over(),
            }
        }
    }

    fn fold(&mut self, entry: &Entry, end: Position) -> Result<()> {
        let table = Layer { under: &*self.index, changes: &self.tail };
        let mut state = State::over(&table, KINDS);
        state.fold(&Transaction::parse(entry)?, &end)?;
        let changes = state.into_changes();
        self.extend_tail(changes);
        (self.head, self.tail_bytes) = (end, self.tail_bytes + entry.json().len());
        Ok(())
    }

    /// Adds changes to the tail. With no saved index, removals are dropped: they hide nothing and
    /// slow scans.
    fn extend_tail(&mut self, changes: impl IntoIterator<Item = (String, Option<String>)>) {
        let is_whole_state = self.base == Position::start();
        for (key, value) in changes {
            match value {
                None if is_whole_state => self.tail.remove(&key),
                value => self.tail.insert(key, value),
            };
        }
    }

    fn give_up(&mut self) -> Error {
        self.has_given_up = true;
        self.index.remove_rejected();
        let hint = "Run any calc command, such as `calc status`, to rebuild it.";
        Error::new(ErrorCode::Busy, "the index is far behind the journal", hint)
    }

    fn spill(&mut self, folded: u64) -> Result<()> {
        if !self.may_rebuild {
            return Err(self.give_up());
        }
        self.progress.iter().for_each(|report| report(folded));
        self.save(true)
    }

    fn save(&mut self, more: bool) -> Result<()> {
        self.index.end();
        if self.index.save(&self.base, &self.tail, &self.head, more)? {
            self.restart_at(self.head.clone());
        }
        self.begin()
    }
}

#[cfg(test)]
impl super::Store {
    pub(crate) fn unsaved_changes(&self) -> Changes {
        crate::base::locked(&self.shared.engine).tail.clone()
    }
}
