//! The numbers below which no new id is given out, after a journal may have lost its end.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::state::{Listings, Record, State};
use crate::Result;

/// For each kind, a number that new records must be above.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct IdFloor {
    pub floors: BTreeMap<String, u64>,
}

impl Record for IdFloor {
    const KIND: &'static str = "id_floor";

    fn uid(&self) -> &str {
        Self::KIND
    }

    fn list_in(&self, _: &mut Listings) {}
}

pub(crate) fn floor(state: &State, kind: &str) -> Result<u64> {
    let floors = state.get_by_key::<IdFloor>(IdFloor::KIND)?.unwrap_or_default().floors;
    Ok(floors.get(kind).copied().unwrap_or(0))
}
