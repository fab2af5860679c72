//! What code that handles every kind of record needs to know of one. The table is in `records.rs`.

use serde_json::{Map, Value};

use super::journal::StoredEvent;
use super::reader::{Named, Reader};
use super::state::{Record, State};
use crate::Result;
use crate::base::ids::{TransactionId, Uid};

/// Only the table of records implements this, so every [`Record`] has a row there.
pub(crate) trait Catalogued {}

/// Only the table of records implements this, so every [`Named`] record has its letter there.
pub(crate) trait HasPrefix {
    /// The letter that its display ids start with.
    const PREFIX: char;
}

/// What a sync does with a kind of record.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sharing {
    /// Other clones get it, and so does an export.
    Shared,
    /// It means nothing in another clone, and is put back here after the merge.
    Local,
    /// It stays in this clone too, but the sync works it out anew.
    Rebuilt,
}

type Parse = fn(&Map<String, Value>) -> serde_json::Result<(String, u64)>;

/// One row of the table of records.
pub(crate) struct RecordKind {
    pub name: &'static str,
    /// Its ids, such as `T-007`. A restore keeps them from reuse, and a sync may change shared ones.
    pub ids: Option<DisplayIds>,
    pub sharing: Sharing,
    /// The fields of free text. A redaction removes them, and a sync updates the ids in them.
    pub text: &'static [&'static str],
    /// The fields of words that other records have too, such as tags. A redaction removes them
    /// from the named record alone.
    pub labels: &'static [&'static str],
    pub(super) fold: fn(&mut State, &TransactionId, &StoredEvent) -> Result<bool>,
    /// The key and the number of a record with these fields, if they make one.
    pub parse: Parse,
}

impl RecordKind {
    pub const fn of<R: Record>(
        ids: Option<DisplayIds>,
        sharing: Sharing,
        text: &'static [&'static str],
        labels: &'static [&'static str],
    ) -> Self {
        Self {
            name: R::KIND,
            ids,
            sharing,
            text,
            labels,
            fold: |state, transaction, event| state.fold_record::<R>(transaction, event),
            parse: |fields| {
                R::deserialize(fields).map(|record| (record.uid().to_owned(), record.number()))
            },
        }
    }

    pub fn is_shared(&self) -> bool {
        self.sharing == Sharing::Shared
    }

    /// Its ids, if a sync may change them.
    pub fn shared_ids(&self) -> Option<&DisplayIds> {
        self.ids.as_ref().filter(|_| self.is_shared())
    }
}

/// How to go between the display ids and the uids of one kind.
pub(crate) struct DisplayIds {
    pub prefix: char,
    /// A record's present id, if it has one yet.
    pub id_of: fn(&State, &Uid) -> Result<Option<String>>,
    /// The record that a typed id names.
    pub find: fn(&Reader, &str) -> Result<Uid>,
}

impl DisplayIds {
    pub const fn of<R: Named>() -> Self {
        Self {
            prefix: R::PREFIX,
            id_of: |state, uid| {
                let record = state.get::<R>(uid)?.filter(|record| record.number() > 0);
                Ok(record.map(|record| record.id()))
            },
            find: |reader, typed| Ok(Uid::stored(reader.find::<R>(typed)?.uid())),
        }
    }
}
