//! Making a store safe to use after its journal was put back from a snapshot, or repaired.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::concern::ConcernRecord;
use crate::decision::DecisionRecord;
use crate::memory::MemoryRecord;
use crate::message::record::MessageRecord;
use crate::rule::Change;
use crate::state::{Listings, Record, State};
use crate::task::record::TaskRecord;
use crate::topics::Topic;

/// How far ids jump when it is not known how many were given out. They land on a round number.
const GAP: u64 = 1000;

/// For each kind, a number that new records must be above.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct IdFloor {
    floors: BTreeMap<String, u64>,
}

impl Record for IdFloor {
    const KIND: &'static str = "id_floor";

    fn uid(&self) -> &str {
        Self::KIND
    }

    fn list_in(&self, _: &mut Listings) {}
}

pub(crate) fn floor(state: &State, kind: &str) -> Result<u64> {
    let floors = state.get::<IdFloor>(IdFloor::KIND)?.unwrap_or_default().floors;
    Ok(floors.get(kind).copied().unwrap_or(0))
}

/// Voids every lease, and if the journal `may_have_lost` its end, keeps the lost ids from being reused.
pub(crate) fn after_restore(change: &mut Change, may_have_lost: bool) -> Result<()> {
    change.void_leases("the store was restored")?;
    if !may_have_lost {
        return Ok(());
    }
    name_orphans(change)?;
    let mut floors = BTreeMap::new();
    for kind in [
        TaskRecord::KIND,
        DecisionRecord::KIND,
        MessageRecord::KIND,
        MemoryRecord::KIND,
        ConcernRecord::KIND,
    ] {
        let highest = change.last_number(kind)?.max(floor(change, kind)?);
        floors.insert(kind.to_owned(), (highest + GAP).next_multiple_of(GAP));
    }
    change.save(Topic::STORE_RESTORED, &IdFloor { floors })
}

/// A task that the journal changes but never adds lost its first transaction to damage.
fn name_orphans(change: &mut Change) -> Result<()> {
    for mut task in change.all::<TaskRecord>()?.into_iter().filter(|task| task.number == 0) {
        task.number = change.next_number::<TaskRecord>()?;
        if task.title.is_empty() {
            task.title = "(its title was in a damaged line of the journal)".to_owned();
        }
        change.save_task(Topic::TASK_UPDATED, &mut task)?;
    }
    Ok(())
}
