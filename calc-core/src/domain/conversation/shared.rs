//! The recap of a session, journalled for other machines when `capture.share` is on.

use serde::{Deserialize, Serialize};

use crate::Timestamp;
use crate::base::actor::Identity;
use crate::base::ids::Uid;
use crate::kernel::state::{Listings, Record, sortable_time};

/// Every shared recap, by the time that its session was last active.
pub(crate) const RECAPS: &str = "recaps";

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct SharedRecap {
    /// The key of its conversation, which only one machine has.
    pub uid: Uid,
    pub who: Identity,
    pub branch: Option<String>,
    pub at: Timestamp,
    pub tasks: Vec<Uid>,
    pub markdown: String,
}

impl Record for SharedRecap {
    const KIND: &'static str = "recap";

    fn uid(&self) -> &str {
        &self.uid
    }

    fn list_in(&self, lists: &mut Listings) {
        lists.add(RECAPS, format!("{}{}", sortable_time(self.at), self.uid));
    }
}
