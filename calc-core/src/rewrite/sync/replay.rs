//! Running an operation again, on the facts that it saw, against a state that has moved on.

use super::carry::{RemoteChanges, changed_elsewhere, moves_a_task};
use super::renumber::prefix_of;
use crate::Result;
use crate::base::ids::Uid;
use crate::catalog::{self, Replay, SyncMethod};
use crate::domain::task::record::TaskRecord;
use crate::domain::task::subtasks::closes_with_children;
use crate::kernel::change::Change;
use crate::kernel::journal::Transaction;
use crate::kernel::reader::Named;
use crate::kernel::topics::Topic;

/// The rule to run again, unless the transaction's events are to be carried over as they are.
pub(super) fn rule_of(transaction: &Transaction) -> Option<Replay> {
    match catalog::sync_method(&transaction.op) {
        SyncMethod::Replay { rule, .. } if !transaction.refused => rule(&transaction.input),
        _ => None,
    }
}

/// Why the operation must not be replayed even if its rule would accept it. The rule lets a person
/// override anyone, lets a later edit replace an earlier one, and cannot tell two clones' `claude`
/// apart.
pub(super) fn objection(
    change: &Change,
    transaction: &Transaction,
    moved: &RemoteChanges,
) -> Result<Option<String>> {
    for (fact, uid) in &transaction.facts {
        let kind =
            fact.split_once(' ').map(|(kind, _)| kind).filter(|kind| prefix_of(kind).is_some());
        let kind = kind.or((fact == "next").then_some("task"));
        if let (Some(kind), Some(uid)) = (kind, uid.as_str())
            && change.fields_of(kind, &Uid::stored(uid))?.is_none()
        {
            return Ok(Some("it is about a review that was overtaken by another clone".to_owned()));
        }
    }
    let asked = transaction.events.iter().filter(|event| event.topic != Topic::TASK_RESUMED);
    for event in asked.filter(|event| !closes_with_children(event)) {
        let Some(now) = change.fields_of(&event.kind, &event.uid)? else { continue };
        if matches!(catalog::sync_method(&transaction.op), SyncMethod::Replay { is_edit: true, .. })
            && let Some(field) =
                moved.clash(event, &now, &["title", "body", "priority", "assignee", "parent"])
        {
            return Ok(Some(changed_elsewhere(field)));
        }
        if moves_a_task(event) && moved.has(event, "owner") {
            let task = change.load::<TaskRecord>(&event.uid)?;
            if let Some(owner) = task.owner.as_ref().filter(|_| !task.status.is_closed()) {
                return Ok(Some(format!("{} took {} in another clone", owner.handle, task.id())));
            }
        }
    }
    Ok(None)
}
