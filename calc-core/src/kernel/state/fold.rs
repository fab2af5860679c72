//! Folding events into state. Writing and replaying both go through here, so they cannot differ.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Listing, Listings, Order, Record, State, key, parse, record_list, sortable};
use crate::base::actor::Identity;
use crate::base::ids::{TransactionId, Uid};
use crate::kernel::backend::Position;
use crate::kernel::journal::{Retry, StoredEvent, Transaction};
use crate::{Error, Result, Timestamp};

/// The field of a stored record that `set_derived` writes.
pub(crate) const DERIVED: &str = "derived";
pub(super) const COUNTS: &str = "#count";
pub(super) const NUMBERS: &str = "#number";
const META: &str = "#meta";
const REVISIONS: &str = "#revision";
const RETRIES: &str = "#retry";
const SEEN: &str = "#seen";
const TOPICS: &str = "#topic";
const WAYPOINTS: &str = "#waypoint";

/// Transactions from one waypoint to the next.
const WAYPOINT_SPACING: u64 = 64;

/// When a handle was last active.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Seen {
    pub handle: String,
    pub agent: String,
    pub at: Timestamp,
}

/// A place to start reading the journal from, so that recent events are found without a scan.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Waypoint {
    pub position: Position,
    /// The time of the transaction just before it.
    pub time: Timestamp,
}

impl State<'_> {
    /// Folds in a whole transaction, which ends at `position`.
    pub fn fold(&mut self, transaction: &Transaction, position: &Position) -> Result<()> {
        for event in &transaction.events {
            self.fold_event(&transaction.id, event)?;
        }
        self.fold_header(transaction, position)
    }

    /// Folds in all of a transaction but its events.
    pub fn fold_header(&mut self, transaction: &Transaction, position: &Position) -> Result<()> {
        let Identity { agent, handle, .. } = transaction.actor.clone();
        let time = transaction.time;
        self.set_value(SEEN, &transaction.actor.handle, &Seen { handle, agent, at: time });
        if let Some(retry) = &transaction.retry {
            self.set_value(RETRIES, &retry.key, retry);
        }
        let count = self.transaction_count()? + 1;
        self.set_value(META, "transactions", &count);
        if count.is_multiple_of(WAYPOINT_SPACING) {
            let position = position.clone();
            self.set_value(WAYPOINTS, &sortable(count), &Waypoint { position, time });
        }
        Ok(())
    }

    pub fn fold_event(&mut self, transaction: &TransactionId, event: &StoredEvent) -> Result<()> {
        let is_understood = match self.kind(&event.kind) {
            Some(kind) => (kind.fold)(self, transaction, event)?,
            None => !event.essential,
        };
        if !is_understood {
            self.set_value(META, "unsupported", &event.topic);
        }
        let count: u64 = self.value(TOPICS, event.topic.as_str())?.unwrap_or(0);
        self.set_value(TOPICS, event.topic.as_str(), &(count + 1));
        Ok(())
    }

    /// Returns false, having changed nothing, if the event holds a value that this version cannot
    /// parse.
    pub(crate) fn fold_record<R: Record>(
        &mut self,
        transaction: &TransactionId,
        event: &StoredEvent,
    ) -> Result<bool> {
        let records = record_list(R::KIND);
        let stored = self.value::<Value>(&records, &event.uid)?;
        let before = stored.as_ref().map(R::deserialize).transpose().map_err(Error::index)?;
        let mut stored = stored.unwrap_or_else(|| serde_json::json!({ "uid": event.uid }));
        let mut after = None;
        if event.remove {
            self.put(key(&records, &event.uid), None);
        } else {
            merge(&mut stored, event);
            let Ok(record) = R::deserialize(&stored) else {
                return Ok(false);
            };
            if event.set.contains_key("number") && record.number() > self.last_number(R::KIND)? {
                self.set_value(NUMBERS, R::KIND, &record.number());
            } else if event.set.contains_key("number") {
                self.note_repeat(&record, &event.uid)?;
            }
            self.set_value(&records, &event.uid, &stored);
            after = Some(record);
        }
        self.relist(&event.uid, before.as_ref(), after.as_ref())?;
        if let Some(before) = before.as_ref().filter(|_| event.set.contains_key("number")) {
            self.end_repeat(before, after.as_ref(), &event.uid)?;
        }
        after.iter().try_for_each(|after| after.derive(self, before.as_ref()))?;
        let mut revision = crc32fast::Hasher::new_with_initial(self.revision(R::KIND)?);
        revision.update(transaction.as_bytes());
        self.set_value(REVISIONS, R::KIND, &revision.finalize());
        Ok(true)
    }

    /// For `Record::derive`: sets a record's `derived` field, which is in the index alone.
    pub fn set_derived<R: Record>(&mut self, uid: &Uid, to: Option<&impl Serialize>) -> Result<()> {
        let Some(mut fields) = self.fields_of(R::KIND, uid)? else { return Ok(()) };
        let before = R::deserialize(&fields).map_err(Error::index)?;
        match to {
            Some(value) => fields.insert(DERIVED.to_owned(), crate::base::json::to_value(value)),
            None => fields.remove(DERIVED),
        };
        let after = R::deserialize(&fields).map_err(Error::index)?;
        self.set_value(&record_list(R::KIND), uid, &fields);
        self.relist(uid, Some(&before), Some(&after))
    }

    /// For `Record::derive`: enters a record in a counted list, by uid, or takes it out. Returns
    /// whether that changed the list.
    pub fn mark(&mut self, list: &str, uid: &Uid, is_in: bool) -> Result<bool> {
        let changes = self.is_marked(list, uid)? != is_in;
        if changes {
            let listing = Listing { list: list.to_owned(), sort: uid.to_string(), counted: true };
            self.enter(&listing, is_in.then_some(uid))?;
        }
        Ok(changes)
    }

    fn relist<R: Record>(&mut self, uid: &Uid, old: Option<&R>, new: Option<&R>) -> Result<()> {
        let (old, new) = (Listings::of(old).0, Listings::of(new).0);
        for (listings, except, uid) in [(&old, &new, None), (&new, &old, Some(uid))] {
            for listing in listings.iter().filter(|it| except.binary_search(it).is_err()) {
                self.enter(listing, uid)?;
            }
        }
        Ok(())
    }

    /// Enters `uid` in a list, or with `None` takes it out.
    fn enter(&mut self, listing: &Listing, uid: Option<&Uid>) -> Result<()> {
        self.put(key(&listing.list, &listing.sort), uid.map(Uid::to_string));
        if listing.counted {
            let step = if uid.is_some() { 1 } else { -1 };
            let count = self.count(&listing.list)?.saturating_add_signed(step);
            self.set_value(COUNTS, &listing.list, &count);
        }
        Ok(())
    }

    /// A number that changes whenever a record of the kind does.
    pub fn revision(&self, kind: &str) -> Result<u32> {
        Ok(self.value(REVISIONS, kind)?.unwrap_or(0))
    }

    pub fn transaction_count(&self) -> Result<u64> {
        Ok(self.value(META, "transactions")?.unwrap_or(0))
    }

    /// The topic of an event that this version had to skip, and must not write after.
    pub fn unsupported(&self) -> Result<Option<String>> {
        self.value(META, "unsupported")
    }

    pub fn retry(&self, key: &str) -> Result<Option<Retry>> {
        self.value(RETRIES, key)
    }

    pub fn seen(&self, handle: &str) -> Result<Option<Seen>> {
        self.value(SEEN, handle)
    }

    pub fn everyone_seen(&self) -> Result<Vec<Seen>> {
        self.rows(SEEN, Order::Ascending).map(|row| parse(&row?.1)).collect()
    }

    /// How many events have a topic that `is_wanted` accepts.
    pub fn count_events(&self, is_wanted: impl Fn(&str) -> bool) -> Result<u64> {
        let wanted = |(topic, count): (String, u64)| if is_wanted(&topic) { count } else { 0 };
        self.events_by_topic().map(|row| row.map(wanted)).sum()
    }

    pub fn events_by_topic(&self) -> impl Iterator<Item = Result<(String, u64)>> {
        self.rows(TOPICS, Order::Ascending).map(|row| {
            let (key, count) = row?;
            Ok((key[TOPICS.len() + 1..].to_owned(), parse(&count)?))
        })
    }

    /// Newest first.
    pub fn waypoints(&self) -> impl Iterator<Item = Result<Waypoint>> {
        self.rows(WAYPOINTS, Order::Descending).map(|row| parse(&row?.1))
    }
}

/// Merging JSON, not typed records, is what preserves the fields of newer versions.
pub(crate) fn merge(stored: &mut Value, event: &StoredEvent) {
    let Value::Object(fields) = stored else { return };
    for (name, value) in &event.set {
        match value {
            Value::Null => fields.remove(name),
            _ => fields.insert(name.clone(), value.clone()),
        };
    }
}
