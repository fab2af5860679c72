//! The trait through which the journal is read and written. Its implementations are in `backend`.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Result, Timestamp};

/// One transaction: a JSON object on one line. A backend returns it byte for byte.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry(String);

impl Entry {
    /// Wraps a line of JSON.
    pub fn new(json: impl Into<String>) -> Self {
        Self(json.into())
    }

    /// The line of JSON.
    pub fn json(&self) -> &str {
        &self.0
    }
}

/// A place between two entries of one history. Only the backend that made it can read its token.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Position(String);

impl Position {
    /// The place before the first entry of any history. Its token is empty.
    pub fn start() -> Self {
        Self::default()
    }

    /// Wraps a backend's token, which must stop being accepted once an entry before it is replaced.
    pub fn new(token: impl Into<String>) -> Self {
        Self(token.into())
    }

    /// The backend's token.
    pub fn token(&self) -> &str {
        &self.0
    }
}

/// An ordered journal, shared by any number of connections.
///
/// Exactly one winner of a race follows from [`append`](Self::append) being conditional. A position
/// that is not part of the present history gets [`Error::history_changed`](crate::Error) from
/// `read`. [`conformance::check`](crate::backend::conformance::check) tests an implementation.
pub trait Backend: Send + Sync + std::fmt::Debug {
    /// The entries after `from`, in order, each with the position just after it.
    ///
    /// Returns at most `limit`, and none only when `from` is the head.
    fn read(&self, from: &Position, limit: usize) -> Result<Vec<(Entry, Position)>>;

    /// Adds all of `entries` or none, durably, if `head` is still the head.
    ///
    /// Returns the new head, or `None`, having changed nothing, if `head` is not the head.
    fn append(&self, head: &Position, entries: &[Entry]) -> Result<Option<Position>>;

    /// Like `append`, for entries that no longer matter after a power cut.
    #[doc(hidden)]
    fn append_transient(&self, head: &Position, entries: &[Entry]) -> Result<Option<Position>> {
        self.append(head, entries)
    }

    /// Puts `entries` in the place of everything after `keep`, if `head` is still the head.
    ///
    /// Returns like `append`. Positions up to `keep` stay valid.
    fn replace_tail(
        &self,
        keep: &Position,
        head: &Position,
        entries: &[Entry],
    ) -> Result<Option<Position>>;

    /// Blocks until `head` is no longer the head, or for `timeout`. Returns whether it changed.
    fn wait(&self, head: &Position, timeout: Duration) -> Result<bool>;

    /// The time by which leases and deadlines are judged.
    fn now(&self) -> Result<Timestamp>;

    /// Queues behind other writers, so that the next append is likely to succeed and no writer
    /// starves. Returns whether the backend has such a queue.
    ///
    /// A turn lasts until an append or [`end_turn`](Self::end_turn). Correctness never rests on it.
    fn take_turn(&self) -> Result<bool> {
        Ok(false)
    }

    /// Gives up the turn, if this connection still has it.
    fn end_turn(&self) {}

    /// What the backend has to tell the user since it was last asked, such as a repair it made.
    fn take_warnings(&self) -> Vec<String> {
        Vec::new()
    }
}
