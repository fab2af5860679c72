//! What every call does besides its operation: delivering notices, and recording a heartbeat.

use serde::{Deserialize, Serialize};

use super::{handle_record, take_handle};
use crate::base::ids::Uid;
use crate::domain::task::record::owned_by;
use crate::domain::{lock, task};
use crate::kernel::change::Change;
use crate::kernel::state::{Listings, Record, sortable};
use crate::kernel::topics::Topic;
use crate::{Result, Span};

/// A caller that only reads adds to the journal at most this often.
const HEARTBEAT: Span = Span::minutes(5);
const NOTICES_AT_ONCE: usize = 20;

/// A warning that a handle gets on its next call.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Notice {
    uid: Uid,
    number: u64,
    to: String,
    pub text: String,
}

fn notices_for(handle: &str) -> String {
    format!("notices/{handle}")
}

impl Record for Notice {
    const KIND: &'static str = "notice";

    fn uid(&self) -> &str {
        &self.uid
    }

    fn number(&self) -> u64 {
        self.number
    }

    fn list_in(&self, lists: &mut Listings) {
        lists.add(notices_for(&self.to), sortable(self.number));
    }
}

/// Tells another handle something on its next call.
pub(crate) fn notify(change: &mut Change, handle: &str, text: String) -> Result<()> {
    if handle == change.actor.handle {
        return Ok(());
    }
    let number = change.next_number::<Notice>()?;
    let notice = Notice { uid: change.new_uid::<Notice>(), number, to: handle.to_owned(), text };
    change.save(Topic::INTERNAL, &notice)
}

/// Runs before the operation, which may depend on it.
pub(crate) fn before_operation(change: &mut Change) -> Result<()> {
    task::resume_stale_tasks(change)?;
    // An older version leaves parents and sub-tasks as they were.
    task::settle(change)?;
    lock::expire_own_leases(change)?;
    for notice in
        change.list::<Notice>(&notices_for(&change.actor.handle)).first(NOTICES_AT_ONCE)?
    {
        change.warn(&notice.text);
        change.remove(Topic::INTERNAL, &notice)?;
    }
    Ok(())
}

/// Runs after a write that succeeded.
pub(crate) fn after_write(change: &mut Change) -> Result<()> {
    if change.leaving {
        return Ok(());
    }
    if change.actor.session.is_some() && !change.events.is_empty() {
        change.save(Topic::AGENT_STATUS, &take_handle(change)?)?;
    }
    lock::renew_own_leases(change)
}

/// Journals the notices and heartbeat that a read is due. Usually there are none.
pub(crate) fn after_read(change: &mut Change) -> Result<()> {
    before_operation(change)?;
    lock::renew_own_leases(change)?;
    let record = handle_record(change, &change.actor)?;
    let is_awaited = record.checked_in || change.count(&owned_by(&record.handle))? > 0;
    let is_overdue =
        change.seen(&record.handle)?.is_none_or(|seen| change.now.distance(seen.at) > HEARTBEAT);
    if is_awaited && is_overdue {
        change.announce(Topic::AGENT_HEARTBEAT, &record)?;
    }
    after_write(change)
}
