//! What the journal holds: transactions and their events. `docs/format.md` describes the JSON.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::base::actor::Identity;
use crate::base::ids::{TransactionId, Uid};
use crate::base::json::{to_json, to_value};
use crate::kernel::backend::{Backend, Entry, Position};
use crate::kernel::topics::Topic;
use crate::{Error, Result, Timestamp};

/// The version of the stored format that this crate reads and writes.
pub const FORMAT_VERSION: u32 = 1;

/// What a rule saw outside the state, so that it can be replayed elsewhere.
pub(crate) type Facts = BTreeMap<String, Value>;

/// One operation and all that came of it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Transaction {
    pub v: u32,
    pub id: TransactionId,
    pub time: Timestamp,
    pub actor: Identity,
    pub op: String,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub input: Value,
    #[serde(default, skip_serializing_if = "Facts::is_empty")]
    pub facts: Facts,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry: Option<Retry>,
    /// The operation was refused. Its events only preserve the caller's text.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub refused: bool,
    pub events: Vec<StoredEvent>,
}

/// The answer that a repeat under the same idempotency key gets.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Retry {
    pub key: String,
    /// A hash of the operation and its input, which tells a repeat from a reused key.
    pub request: String,
    pub output: Value,
}

/// One change to one record, or an announcement that changes none.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct StoredEvent {
    pub topic: Topic,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub kind: String,
    #[serde(default, skip_serializing_if = "str::is_empty")]
    pub uid: Uid,
    /// The fields that changed. Null returns a field to its default.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub set: Map<String, Value>,
    /// This event made the record, so `set` is all of it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub new: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub remove: bool,
    /// A version that does not know this kind must stop writing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub essential: bool,
}

impl Transaction {
    /// A transaction that is built directly, not by running a rule.
    pub fn new(op: &str, actor: Identity, time: Timestamp, events: Vec<StoredEvent>) -> Self {
        let (id, op) = (TransactionId::new(time), op.to_owned());
        let (input, facts) = (Value::Null, Facts::new());
        Self {
            v: FORMAT_VERSION,
            id,
            time,
            actor,
            op,
            input,
            facts,
            retry: None,
            refused: false,
            events,
        }
    }

    pub fn parse(entry: &Entry) -> Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            v: u32,
        }
        match serde_json::from_str::<Self>(entry.json()) {
            Ok(transaction) if transaction.v <= FORMAT_VERSION => Ok(transaction),
            parsed => match serde_json::from_str::<Version>(entry.json()) {
                Ok(Version { v }) if v > FORMAT_VERSION => Err(Error::newer(format!("format {v}"))),
                _ => parsed.map_err(unreadable),
            },
        }
    }

    pub fn to_entry(&self) -> Entry {
        Entry::new(to_json(self))
    }

    /// Like `to_entry`, keeping the fields of an earlier form of it that this version does not know.
    pub fn to_entry_like(&self, earlier: &Entry) -> Result<Entry> {
        let (whole, known) = (earlier.tree()?, Self::parse(earlier)?);
        if whole == to_value(&known) {
            return Ok(self.to_entry());
        }
        let mut tree = to_value(self);
        keep_unknown(&mut tree, &whole, &to_value(&known));
        for (place, event) in self.events.iter().enumerate() {
            let is_same = |old: &StoredEvent| (&old.topic, &old.uid) == (&event.topic, &event.uid);
            if let Some(old) = known.events.iter().position(is_same) {
                let known = to_value(&known.events[old]);
                keep_unknown(&mut tree["events"][place], &whole["events"][old], &known);
            }
        }
        Ok(Entry::new(tree.to_string()))
    }
}

fn keep_unknown(new: &mut Value, whole: &Value, known: &Value) {
    for (name, value) in whole.as_object().into_iter().flatten() {
        if known.get(name).is_none() {
            new[name] = value.clone();
        }
    }
}

impl Entry {
    pub(crate) fn tree(&self) -> Result<Value> {
        serde_json::from_str(self.json()).map_err(unreadable)
    }
}

fn unreadable(cause: serde_json::Error) -> Error {
    Error::damaged(format!("a transaction cannot be read: {cause}")).caused_by(cause)
}

/// Gives `visit` every entry, with the position after it. Returns the head.
pub(crate) fn each_entry(
    journal: &dyn Backend,
    mut visit: impl FnMut(Entry, Position) -> Result<()>,
) -> Result<Position> {
    let mut at = Position::start();
    loop {
        let entries = journal.read(&at, 256)?;
        let Some((_, end)) = entries.last() else { return Ok(at) };
        at = end.clone();
        entries.into_iter().try_for_each(|(entry, end)| visit(entry, end))?;
    }
}
