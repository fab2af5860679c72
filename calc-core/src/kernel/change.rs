//! What a rule can do: emit events, which make up one transaction.

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};

use super::effect::Effect;
use super::reader::Reader;
use crate::Result;
use crate::base::ids::{TransactionId, Uid};
use crate::base::json::to_fields;
use crate::kernel::journal::StoredEvent;
use crate::kernel::state::Record;
use crate::kernel::topics::Topic;

/// A transaction being built. Each event is folded in at once, so a rule sees its own changes.
pub(crate) struct Change<'a> {
    pub reader: Reader<'a>,
    pub id: TransactionId,
    pub events: Vec<StoredEvent>,
    pub effects: Vec<Effect>,
    /// The events so far are kept even though the rule goes on to refuse.
    pub keep_if_refused: bool,
    /// The actor is leaving, so this transaction does not count as a heartbeat.
    pub leaving: bool,
    /// In a replay, the number that each new task gets.
    pub planned_numbers: BTreeMap<Uid, u64>,
    records_made: BTreeMap<&'static str, u64>,
}

impl<'a> Deref for Change<'a> {
    type Target = Reader<'a>;

    fn deref(&self) -> &Reader<'a> {
        &self.reader
    }
}

impl DerefMut for Change<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.reader
    }
}

impl<'a> Change<'a> {
    pub fn new(reader: Reader<'a>, id: TransactionId) -> Self {
        Self {
            reader,
            id,
            events: Vec::new(),
            effects: Vec::new(),
            keep_if_refused: false,
            leaving: false,
            planned_numbers: BTreeMap::new(),
            records_made: BTreeMap::new(),
        }
    }

    /// Derived from the transaction's id and counted by kind, so that a replay makes the same
    /// records even where it makes more or fewer of another kind.
    pub fn new_uid<R: Record>(&mut self) -> Uid {
        let made = self.records_made.entry(R::KIND).or_default();
        *made += 1;
        Uid::new(&self.id, R::KIND, *made)
    }

    pub fn next_number<R: Record>(&self) -> Result<u64> {
        self.next_number_of(R::KIND)
    }

    pub fn next_number_of(&self, kind: &str) -> Result<u64> {
        Ok(self.last_number(kind)?.max(crate::kernel::id_floor::floor(self, kind)?) + 1)
    }

    /// Stores a new or changed record as an event that holds the fields that differ, if any do.
    pub fn save<R: Record>(&mut self, topic: Topic, record: &R) -> Result<()> {
        let event = self.difference(topic, record)?;
        if event.set.is_empty() && !event.new { Ok(()) } else { self.emit(event) }
    }

    /// Like `save`, but it is an event even if nothing differs.
    pub fn announce<R: Record>(&mut self, topic: Topic, record: &R) -> Result<()> {
        self.emit(self.difference(topic, record)?)
    }

    pub fn difference<R: Record>(&self, topic: Topic, record: &R) -> Result<StoredEvent> {
        let stored = self.get_by_key::<R>(record.uid())?;
        let new = stored.is_none();
        let set = changed_fields(&stored.unwrap_or_default(), record);
        Ok(StoredEvent { set, new, ..event_about(topic, record) })
    }

    /// The event carries the record's last fields, for those who follow events.
    pub fn remove<R: Record>(&mut self, topic: Topic, record: &R) -> Result<()> {
        let set = changed_fields(&R::default(), record);
        self.emit(StoredEvent { set, remove: true, ..event_about(topic, record) })
    }

    pub fn emit(&mut self, event: StoredEvent) -> Result<()> {
        self.reader.state.fold_event(&self.id, &event)?;
        self.events.push(event);
        Ok(())
    }

    /// Runs a rule, and undoes what it did if it refuses. A failure of the system is passed up.
    pub fn attempt<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<Result<T>> {
        let before = self.savepoint();
        match rule(self) {
            Err(error) if error.kind() == crate::ErrorKind::System => Err(error),
            Err(refusal) => {
                self.roll_back(before);
                Ok(Err(refusal))
            }
            done => Ok(done),
        }
    }

    pub fn savepoint(&mut self) -> Savepoint {
        let (events, warnings) = (self.events.len(), self.warnings.borrow().len());
        Savepoint {
            state: self.reader.state.savepoint(),
            events,
            effects: self.effects.len(),
            warnings,
        }
    }

    pub fn roll_back(&mut self, to: Savepoint) {
        self.reader.state.roll_back(to.state);
        self.events.truncate(to.events);
        self.effects.truncate(to.effects);
        self.warnings.borrow_mut().truncate(to.warnings);
    }
}

/// How far a transaction had got.
pub(crate) struct Savepoint {
    state: usize,
    events: usize,
    effects: usize,
    warnings: usize,
}

pub(crate) fn event_about<R: Record>(topic: Topic, record: &R) -> StoredEvent {
    StoredEvent {
        topic,
        kind: R::KIND.to_owned(),
        uid: Uid::stored(record.uid()),
        ..StoredEvent::default()
    }
}

fn changed_fields<R: Record>(old: &R, new: &R) -> serde_json::Map<String, serde_json::Value> {
    let (old, mut fields) = (to_fields(old), to_fields(new));
    fields.retain(|name, value| name != "uid" && old.get(name) != Some(value));
    fields
}
