//! What waits under Needs Human without being a task, such as an edit that could not be applied.

use serde::{Deserialize, Serialize};

use crate::base::ids::Uid;
use crate::kernel::change::Change;
use crate::kernel::reader::Named;
use crate::kernel::state::{Listings, Record, sortable};
use crate::kernel::topics::Topic;
use crate::{Result, Timestamp};

pub(crate) const OPEN: &str = "concerns";
/// The open concerns that are about runaway talk.
pub(crate) const RUNAWAYS: &str = "concerns/runaway";

output! {
    /// Something that was not applied, or runaway talk, kept for a person to look at.
    pub struct Concern {
        /// Such as `H-001`.
        id: String,
        /// What was typed or attempted.
        text: String,
        /// Why it was not applied.
        reason: String,
        /// When.
        at: Timestamp,
        /// Whether a person has dealt with it.
        dismissed: bool,
        /// If it is about runaway talk, the handles whose messages wake nobody until it is dismissed.
        #[serde(default)]
        talkers: Vec<String>,
    }
}

input! {
    /// Takes a concern off Needs Human.
    ///
    /// # Errors
    /// - `not_found`: there is no such concern.
    pub struct DismissConcern {
        required {
            /// The concern, such as `H-001`.
            id: String,
        }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ConcernRecord {
    pub uid: Uid,
    pub number: u64,
    pub text: String,
    pub reason: String,
    pub at: Timestamp,
    pub dismissed: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub talkers: Vec<String>,
}

impl Record for ConcernRecord {
    const KIND: &'static str = "concern";

    fn uid(&self) -> &str {
        &self.uid
    }

    fn number(&self) -> u64 {
        self.number
    }

    fn list_in(&self, lists: &mut Listings) {
        lists.add(Self::by_id(), self.id());
        if !self.dismissed {
            lists.add_counted(OPEN, sortable(self.number));
            if !self.talkers.is_empty() {
                lists.add(RUNAWAYS, sortable(self.number));
            }
        }
    }
}

impl Named for ConcernRecord {
    const LISTED_BY: &'static str = "calc status";
}

impl ConcernRecord {
    pub fn view(self) -> Concern {
        let (id, Self { text, reason, at, dismissed, talkers, .. }) = (self.id(), self);
        Concern { id, text, reason, at, dismissed, talkers }
    }
}

/// Puts something that could not be applied under Needs Human, and tells the caller.
pub(crate) fn raise_concern(change: &mut Change, text: &str, reason: &str) -> Result<()> {
    let (id, text) =
        (new_concern(change, text, reason)?.id(), crate::base::text::one_line(text, 120));
    change.warn(format!("“{text}” was not applied, and is {id} under Needs Human: {reason}"));
    Ok(())
}

pub(crate) fn new_concern(change: &mut Change, text: &str, reason: &str) -> Result<ConcernRecord> {
    let concern = draft(change, text, reason)?;
    change.save(Topic::CONCERN_RAISED, &concern).map(|()| concern)
}

/// A concern that is not saved yet.
pub(crate) fn draft(change: &mut Change, text: &str, reason: &str) -> Result<ConcernRecord> {
    Ok(ConcernRecord {
        uid: change.new_uid::<ConcernRecord>(),
        number: change.next_number::<ConcernRecord>()?,
        text: text.to_owned(),
        reason: reason.to_owned(),
        at: change.now,
        ..ConcernRecord::default()
    })
}

impl DismissConcern {
    pub(crate) fn apply(&self, change: &mut Change) -> Result<Concern> {
        let concern = ConcernRecord { dismissed: true, ..change.find(&self.id)? };
        change.save(Topic::CONCERN_DISMISSED, &concern)?;
        Ok(concern.view())
    }
}
