//! Making a store safe to use after its journal was put back from a snapshot, or repaired.

use std::collections::BTreeMap;

use crate::Result;
use crate::domain::task::record::TaskRecord;
use crate::domain::{lock, task};
use crate::kernel::change::Change;
use crate::kernel::id_floor::{IdFloor, floor};
use crate::kernel::topics::Topic;
use crate::records::KINDS;

/// How far ids jump when it is not known how many were given out. They land on a round number.
const GAP: u64 = 1000;

/// Voids every lease, and if the journal `may_have_lost` its end, keeps the lost ids from being reused.
pub(crate) fn after_restore(change: &mut Change, may_have_lost: bool) -> Result<()> {
    lock::void_leases(change, "the store was restored")?;
    if !may_have_lost {
        return Ok(());
    }
    name_orphans(change)?;
    let mut floors = BTreeMap::new();
    for kind in KINDS.iter().filter(|kind| kind.ids.is_some()).map(|kind| kind.name) {
        let highest = change.last_number(kind)?.max(floor(change, kind)?);
        floors.insert(kind.to_owned(), (highest + GAP).next_multiple_of(GAP));
    }
    change.save(Topic::STORE_RESTORED, &IdFloor { floors })
}

/// Gives a number and a title to each task whose first transaction was lost to damage.
fn name_orphans(change: &mut Change) -> Result<()> {
    for mut task in change.all::<TaskRecord>()?.into_iter().filter(|task| task.number == 0) {
        task.number = change.next_number::<TaskRecord>()?;
        if task.title.is_empty() {
            task.title = "(its title was in a damaged line of the journal)".to_owned();
        }
        task::save_task(change, Topic::TASK_UPDATED, &mut task)?;
    }
    Ok(())
}
