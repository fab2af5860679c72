//! What the journal holds: transactions and their events. `docs/format.md` describes the JSON.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::actor::Identity;
use crate::backend::Entry;
use crate::ids::Uid;
use crate::{Error, Result, Timestamp};

/// The version of the stored format that this crate reads and writes.
pub const FORMAT_VERSION: u32 = 1;

/// What a rule saw outside the state, so that it can be replayed elsewhere.
pub(crate) type Facts = BTreeMap<String, Value>;

/// One operation and all that came of it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Transaction {
    pub v: u32,
    pub id: Uid,
    pub time: Timestamp,
    pub actor: Identity,
    pub op: String,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub input: Value,
    #[serde(default, skip_serializing_if = "Facts::is_empty")]
    pub facts: Facts,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry: Option<Retry>,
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
    pub topic: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub kind: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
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
    pub fn parse(entry: &Entry) -> Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            v: u32,
        }
        match serde_json::from_str::<Self>(entry.json()) {
            Ok(transaction) if transaction.v <= FORMAT_VERSION => Ok(transaction),
            parsed => match serde_json::from_str::<Version>(entry.json()) {
                Ok(Version { v }) if v > FORMAT_VERSION => Err(Error::newer(format!("format {v}"))),
                _ => parsed.map_err(|cause| {
                    Error::damaged(format!("a transaction cannot be read: {cause}"))
                }),
            },
        }
    }

    pub fn to_entry(&self) -> Entry {
        Entry::new(to_json(self))
    }
}

/// JSON text of one of this crate's own types, none of which can fail to serialise.
pub(crate) fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("plain data with string keys serialises")
}

/// Like [`to_json`], as a tree.
pub(crate) fn to_value(value: &impl Serialize) -> Value {
    serde_json::to_value(value).expect("plain data with string keys serialises")
}

/// The fields of a struct.
pub(crate) fn to_fields(value: &impl Serialize) -> Map<String, Value> {
    match to_value(value) {
        Value::Object(fields) => fields,
        _ => Map::new(),
    }
}
