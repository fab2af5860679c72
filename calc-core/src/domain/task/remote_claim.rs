//! Tasks that were claimed in another clone of the store.

use serde::{Deserialize, Serialize};

use super::record::TaskRecord;
use crate::Result;
use crate::base::actor::Identity;
use crate::base::ids::Uid;
use crate::kernel::state::{Listings, Record, State};

/// A task claimed in another clone. Its owner's heartbeats are not synced, so they cannot be seen
/// here.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct RemoteClaim {
    /// The task's uid.
    pub uid: Uid,
    pub owner: Identity,
}

impl Record for RemoteClaim {
    const KIND: &'static str = "remote_claim";

    fn uid(&self) -> &str {
        &self.uid
    }

    fn list_in(&self, _: &mut Listings) {}
}

pub(crate) fn is_held_elsewhere(state: &State, task: &TaskRecord) -> Result<bool> {
    Ok(state.get::<RemoteClaim>(&task.uid)?.is_some_and(|claim| task.owner == Some(claim.owner)))
}
