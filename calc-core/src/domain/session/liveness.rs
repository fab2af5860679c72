//! What any call does for its caller besides the operation: passing on news, and noting a sign of life.

use serde::{Deserialize, Serialize};

use crate::base::ids::Uid;
use crate::domain::task::record::owned_by;
use crate::kernel::change::Change;
use crate::kernel::state::{Listings, Record, sortable};
use crate::kernel::topics::Topic;
use crate::{Result, Span};

/// A caller that only reads adds to the journal at most this often.
const HEARTBEAT: Span = Span::minutes(5);
const NOTICES_AT_ONCE: usize = 20;

/// Something that a handle must hear on its next call.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Notice {
    uid: Uid,
    number: u64,
    to: String,
    text: String,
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

impl Change<'_> {
    /// Tells another handle something on its next call.
    pub fn notify(&mut self, handle: &str, text: String) -> Result<()> {
        if handle == self.actor.handle {
            return Ok(());
        }
        let number = self.next_number::<Notice>()?;
        let notice = Notice { uid: self.new_uid::<Notice>(), number, to: handle.to_owned(), text };
        self.save(Topic::INTERNAL, &notice)
    }

    /// Runs before the operation, which may depend on it.
    pub fn welcome_actor(&mut self) -> Result<()> {
        self.resume_stale_tasks()?;
        self.expire_own_leases()?;
        for notice in
            self.list::<Notice>(&notices_for(&self.actor.handle)).first(NOTICES_AT_ONCE)?
        {
            self.warn(&notice.text);
            self.remove(Topic::INTERNAL, &notice)?;
        }
        Ok(())
    }

    /// Runs after a write that succeeded.
    pub fn note_write(&mut self) -> Result<()> {
        if self.leaving {
            return Ok(());
        }
        if self.actor.session.is_some() && !self.events.is_empty() {
            self.save(Topic::AGENT_STATUS, &self.take_seat()?)?;
        }
        self.renew_own_leases()
    }

    /// All that a read has to journal. It is usually nothing.
    pub fn note_read(&mut self) -> Result<()> {
        self.welcome_actor()?;
        self.renew_own_leases()?;
        let seat = self.seat_of(&self.actor)?;
        let is_awaited = seat.checked_in || self.count(&owned_by(&seat.handle))? > 0;
        let is_overdue =
            self.seen(&seat.handle)?.is_none_or(|seen| self.now.distance(seen.at) > HEARTBEAT);
        if is_awaited && is_overdue {
            self.announce(Topic::AGENT_HEARTBEAT, &seat)?;
        }
        self.note_write()
    }
}
