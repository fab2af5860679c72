//! Refusing a dependency or a parent that would make a task wait on itself.

use std::collections::{HashMap, HashSet, VecDeque};

use super::record::{TaskRecord, dependents_of};
use super::subtasks::children_of;
use crate::base::ids::Uid;
use crate::base::text;
use crate::kernel::reader::Reader;
use crate::{Error, ErrorCode, Result};

use Moment::{End, Start};

/// A sub-task starts after its parent and ends before it, so each task is two points in the order.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Moment {
    Start(Uid),
    End(Uid),
}

/// Refuses if `task` waiting on `dependency` would make it wait on itself.
pub(crate) fn check_no_cycle(reader: &Reader, task: &TaskRecord, dependency: &Uid) -> Result<()> {
    if reader.load::<TaskRecord>(dependency)?.parent.as_ref() == Some(&task.uid) {
        return Ok(());
    }
    check_unreached(reader, task, Start(task.uid.clone()), HashSet::from([End(dependency.clone())]))
}

/// Refuses if having `parent`, or none, would make a task wait on itself.
pub(crate) fn check_move(reader: &Reader, task: &TaskRecord, parent: Option<&Uid>) -> Result<()> {
    // A parent that comes after its own sub-task starts to wait for it once it leaves.
    if let Some(old) = task.parent.as_ref().filter(|old| Some(*old) != parent)
        && reader.get::<TaskRecord>(old)?.is_some_and(|old| old.after.contains(&task.uid))
    {
        let moved = TaskRecord { parent: parent.cloned(), ..task.clone() };
        check_unreached(
            reader,
            &moved,
            Start(old.clone()),
            HashSet::from([End(task.uid.clone())]),
        )?;
    }
    parent.map_or(Ok(()), |parent| check_parent(reader, task, parent))
}

/// Refuses if being a sub-task of `parent` would make `task` wait on itself.
pub(crate) fn check_parent(reader: &Reader, task: &TaskRecord, parent: &Uid) -> Result<()> {
    let moved = TaskRecord { parent: Some(parent.clone()), ..task.clone() };
    let is_stored = reader.get::<TaskRecord>(&task.uid)?.is_some();
    let ends = task.after.iter().chain(is_stored.then_some(&task.uid));
    let ends: HashSet<Moment> = ends.cloned().map(End).collect();
    if !ends.is_empty() {
        check_unreached(reader, &moved, End(parent.clone()), ends)?;
    }
    if is_stored {
        let start = HashSet::from([Start(parent.clone())]);
        check_unreached(reader, &moved, Start(task.uid.clone()), start)?;
    }
    Ok(())
}

/// Refuses if any of `targets` must come after `from`. `task` stands in for its stored form.
fn check_unreached(
    reader: &Reader,
    task: &TaskRecord,
    from: Moment,
    targets: HashSet<Moment>,
) -> Result<()> {
    // Each moment that is found to come later, with the one through which it does.
    let mut reached: HashMap<Moment, Option<Moment>> = HashMap::from([(from.clone(), None)]);
    let mut pending = VecDeque::from([from]);
    while let Some(moment) = pending.pop_front() {
        if targets.contains(&moment) {
            let chain = std::iter::successors(Some(moment), |moment| reached[moment].clone());
            let mut chain: Vec<Uid> = chain.map(|(Start(uid) | End(uid))| uid).collect();
            chain.dedup();
            chain.insert(0, chain[chain.len() - 1].clone());
            let chain = reader.ids_of::<TaskRecord>(&chain)?.join(" → ");
            let message = format!("that would make a cycle: {}", text::clip(&chain, 300));
            let hint = "Remove one of those links first: `calc task edit ID --not-after ID` or \
                        `calc task edit ID --parent none`.";
            return Err(Error::new(ErrorCode::Cycle, message, hint));
        }
        for later in next_moments(reader, task, &moment)? {
            reached.entry(later).or_insert_with_key(|later| {
                pending.push_back(later.clone());
                Some(moment.clone())
            });
        }
    }
    Ok(())
}

fn next_moments(reader: &Reader, task: &TaskRecord, moment: &Moment) -> Result<Vec<Moment>> {
    Ok(match moment {
        Start(uid) => {
            let mut children = reader.list::<TaskRecord>(&children_of(uid)).uids()?;
            children.retain(|child| *child != task.uid);
            children.into_iter().map(Start).chain([End(uid.clone())]).collect()
        }
        End(uid) => {
            let ended = if *uid == task.uid { task.clone() } else { reader.load(uid)? };
            let mut dependents = reader.list::<TaskRecord>(&dependents_of(uid)).uids()?;
            dependents.retain(|dependent| Some(dependent) != ended.parent.as_ref());
            // A task in review waits on its review.
            let above = ended.parent.into_iter().chain(ended.pair.map(|pair| pair.of));
            dependents.into_iter().map(Start).chain(above.map(End)).collect()
        }
    })
}
