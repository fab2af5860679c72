//! The records that are never synced: sessions, locks and undelivered notices.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::TaskStatus::{Blocked, Doing, NeedsHuman, Review};
use crate::base::actor::Identity;
use crate::base::ids::Uid;
use crate::domain::former_id::FormerId;
use crate::domain::rewrite_marker::RewriteMarker;
use crate::domain::session::HandleRecord;
use crate::domain::task;
use crate::domain::task::record::TaskRecord;
use crate::domain::task::remote_claim::{RemoteClaim, is_held_elsewhere};
use crate::kernel::change::Change;
use crate::kernel::journal::{StoredEvent, Transaction};
use crate::kernel::reader::Reader;
use crate::kernel::record_kind::Sharing;
use crate::kernel::state::fold::Seen;
use crate::kernel::state::{Record, State};
use crate::kernel::topics::Topic;
use crate::records::{self, KINDS};
use crate::{Error, Result, Timestamp};

/// The name of the transactions that put these records back after a sync.
pub(crate) const OP: &str = "sync";

pub(super) fn is_local(event: &StoredEvent) -> bool {
    records::kind(&event.kind).is_some_and(|kind| !kind.is_shared())
}

fn held_tasks<'a>(reader: &'a Reader) -> impl Iterator<Item = Result<TaskRecord>> + 'a {
    [Doing, Review, Blocked, NeedsHuman]
        .into_iter()
        .flat_map(|status| task::tasks_with_status(reader, status))
}

/// This clone's own part of the state, as it was before a merge.
pub(crate) struct LocalState {
    /// Who is syncing, and when.
    pub actor: Identity,
    pub now: Timestamp,
    pub checked_in: Vec<Identity>,
    records: Vec<StoredEvent>,
    claims: HashMap<Uid, Identity>,
    seen: Vec<Seen>,
}

impl LocalState {
    pub fn of(reader: &Reader) -> Result<Self> {
        let mut records = Vec::new();
        for kind in KINDS.iter().filter(|kind| kind.sharing == Sharing::Local).map(|kind| kind.name)
        {
            for row in reader.all_json(kind) {
                let mut set: Map<String, Value> =
                    serde_json::from_str(&row?.1).map_err(Error::index)?;
                let uid = set.remove("uid").and_then(|uid| uid.as_str().map(Uid::stored));
                let (topic, kind, uid) =
                    (Topic::INTERNAL, kind.to_owned(), uid.unwrap_or_default());
                records.push(StoredEvent {
                    topic,
                    kind,
                    uid,
                    set,
                    new: true,
                    ..StoredEvent::default()
                });
            }
        }
        let mut claims = HashMap::new();
        for task in held_tasks(reader) {
            let task = task?;
            if !is_held_elsewhere(reader, &task)? {
                claims.extend(task.owner.map(|owner| (task.uid, owner)));
            }
        }
        let handles = reader.all::<HandleRecord>()?.into_iter().filter(|record| record.checked_in);
        let identity =
            |HandleRecord { agent, handle, session, .. }| Identity { agent, handle, session };
        Ok(Self {
            actor: reader.actor.clone(),
            now: reader.now,
            checked_in: handles.map(identity).collect(),
            records,
            claims,
            seen: reader.everyone_seen()?,
        })
    }

    /// Puts the records back on top of a merged state.
    pub fn restore(&self, change: &mut Change) -> Result<()> {
        for event in &self.records {
            let is_forgotten = event.kind == FormerId::KIND
                && FormerId::deserialize(&event.set).is_ok_and(|former| {
                    former.until < self.now && !self.claims.contains_key(&former.record)
                });
            if !is_forgotten {
                change.emit(event.clone())?;
            }
        }
        for TaskRecord { uid, owner, .. } in held_tasks(change).collect::<Result<Vec<_>>>()? {
            if let Some(owner) = owner.filter(|owner| self.claims.get(&uid) != Some(owner)) {
                change.save(Topic::INTERNAL, &RemoteClaim { uid, owner })?;
            }
        }
        change.emit(RewriteMarker::announcement(Topic::STORE_SYNCED))
    }

    /// Transactions that replace the dropped heartbeats, so that no local agent appears to have
    /// gone silent.
    pub fn signs_of_life(&self, merged: &State) -> Result<Vec<Transaction>> {
        let mut signs = Vec::new();
        for Seen { handle, agent, at } in self.seen.iter().cloned() {
            if merged.seen(&handle)?.is_none_or(|seen| seen.at < at) {
                let actor = Identity { agent, handle, session: None };
                signs.push(Transaction::new(OP, actor, at, Vec::new()));
            }
        }
        Ok(signs)
    }
}
