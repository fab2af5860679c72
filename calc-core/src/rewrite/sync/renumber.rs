//! Giving new ids to the records whose ids another clone used first.

use std::collections::BTreeMap;

use serde_json::Value;

use super::Parsed;
use crate::base::ids::{self, Uid};
use crate::domain::task::record::TaskRecord;
use crate::kernel::change::Change;
use crate::kernel::journal::StoredEvent;
use crate::kernel::reader::Named;
use crate::kernel::record_kind::HasPrefix;
use crate::kernel::state::Record;
use crate::{Result, records};

output! {
    /// A record whose id another clone had used first.
    pub struct Renumbered {
        /// Its id before the sync.
        from: String,
        /// Its id now.
        to: String,
        /// The title, if it is a task.
        title: Option<String>,
    }
}

/// The letter that the ids of a kind start with, if a sync may change them.
pub(super) fn prefix_of(kind: &str) -> Option<char> {
    Some(records::kind(kind)?.shared_ids()?.prefix)
}

/// The number that an event gives to its record, if it gives one.
pub(super) fn number_in(event: &StoredEvent) -> Option<u64> {
    event.set.get("number")?.as_u64().filter(|number| *number > 0 && !event.remove)
}

/// The display id that an event gives to its record.
pub(super) fn id_in(event: &StoredEvent) -> Option<String> {
    let id = ids::display(prefix_of(&event.kind)?, number_in(event)?);
    let suffix = event.set.get("suffix").and_then(Value::as_str);
    Some(suffix.map_or(id.clone(), |suffix| format!("{id}-{suffix}")))
}

pub(super) fn is_review(event: &StoredEvent) -> bool {
    event.kind == TaskRecord::KIND && event.set.contains_key("pair")
}

/// A number for each new task. One that is free is kept, so that as few ids move as can be.
pub(super) fn plan_tasks<'a>(
    theirs: &Change,
    unsynced: impl Iterator<Item = &'a Parsed>,
) -> Result<BTreeMap<Uid, u64>> {
    let (mut planned, mut colliding) = (BTreeMap::new(), Vec::new());
    for event in unsynced.flat_map(|our| &our.transaction.events) {
        let is_task = event.kind == TaskRecord::KIND && !is_review(event);
        let Some(number) = number_in(event).filter(|_| is_task) else { continue };
        let id = ids::display(TaskRecord::PREFIX, number);
        // Both sides may have imported it.
        if theirs.get::<TaskRecord>(&event.uid)?.is_some() {
            continue;
        }
        match theirs.lookup::<TaskRecord>(&TaskRecord::by_id(), &id)? {
            Some(_) => colliding.push(event.uid.clone()),
            None => drop(planned.insert(event.uid.clone(), number)),
        }
    }
    let past_ours = planned.values().max().map_or(0, |last| last + 1);
    planned.extend(colliding.into_iter().zip(theirs.next_number::<TaskRecord>()?.max(past_ours)..));
    Ok(planned)
}

/// Brings the ids in a text up to date. Only an id that is written in full, as `T-007`, counts.
pub(super) fn follow_in_text(text: &mut String, moves: &BTreeMap<String, String>) {
    let is_in_word = |c: char| c.is_alphanumeric() || c == '-' || c == '_' || c == '/';
    let follow = |piece: &str| {
        let word = piece.trim_end_matches(|c| !is_in_word(c));
        moves.get(word).map_or(piece.to_owned(), |new| format!("{new}{}", &piece[word.len()..]))
    };
    if !moves.is_empty() {
        *text = text.split_inclusive(|c| !is_in_word(c)).map(follow).collect();
    }
}

/// Brings the ids in an operation's remembered result up to date.
pub(super) fn follow_in_result(value: &mut Value, moves: &BTreeMap<String, String>) {
    match value {
        Value::String(text) => *text = moves.get(text).unwrap_or(text).clone(),
        Value::Array(items) => items.iter_mut().for_each(|item| follow_in_result(item, moves)),
        Value::Object(fields) => fields.values_mut().for_each(|item| follow_in_result(item, moves)),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_whole_ids_follow_a_move() {
        let moves = [("T-006", "T-009"), ("T-009", "T-012")].map(|(a, b)| (a.into(), b.into()));
        let mut text = "T-006, (T-009) and T-006's; not T-0060, XT-006 or calc/T-006: T-006".into();
        super::follow_in_text(&mut text, &moves.into());
        assert_eq!(text, "T-009, (T-012) and T-009's; not T-0060, XT-006 or calc/T-006: T-009");
    }
}
