//! Copying a transaction's events into the merged journal, for operations that are not replayed.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;
use serde_json::{Map, Value};

use super::renumber::{is_review, number_in};
use crate::base::ids::Uid;
use crate::base::json::to_fields;
use crate::domain::board_notes::BoardNotes;
use crate::domain::decision::DecisionRecord;
use crate::domain::log::{self, LogRecord};
use crate::domain::objective::ObjectiveRecord;
use crate::domain::review::finding::FindingRecord;
use crate::domain::task::cycle::check_move;
use crate::domain::task::note::NoteRecord;
use crate::domain::task::record::TaskRecord;
use crate::domain::task::subtasks::closes_with_children;
use crate::kernel::change::Change;
use crate::kernel::journal::StoredEvent;
use crate::kernel::reader::Named;
use crate::kernel::state::Record;
use crate::kernel::topics::Topic;
use crate::{Error, LogKind, NoteKind, Result, TaskStatus, records};

/// The fields in which one side's change must not silently replace the other's.
const CONTESTED: [&str; 8] =
    ["title", "body", "priority", "assignee", "parent", "text", "typed", "status"];
/// What says who has a task, and how far it is. These only make sense together.
const PROGRESS: [&str; 2] = ["status", "owner"];
/// The fields that refer to tasks.
const TASK_LISTS: [&str; 3] = ["after", "tasks", "stages"];

/// The fields of each record that the other clone changed.
#[derive(Default)]
pub(super) struct RemoteChanges(HashMap<(String, Uid), HashSet<String>>);

impl RemoteChanges {
    pub fn add(&mut self, event: &StoredEvent) {
        let fields = self.0.entry((event.kind.clone(), event.uid.clone())).or_default();
        fields.extend(event.set.keys().cloned());
    }

    /// Forgets the remote changes to fields that this event set, so that later local events do not
    /// clash.
    pub fn settle(&mut self, event: &StoredEvent) {
        if let Some(fields) = self.0.get_mut(&(event.kind.clone(), event.uid.clone())) {
            fields.retain(|field| event.set.get(field).is_none_or(Value::is_array));
        }
    }

    pub fn has(&self, event: &StoredEvent, field: &str) -> bool {
        let fields = self.0.get(&(event.kind.clone(), event.uid.clone()));
        fields.is_some_and(|fields| fields.contains(field))
    }

    /// The first of `fields` that the event would change, although the other side changed it too.
    pub fn clash<'a>(
        &self,
        event: &StoredEvent,
        now: &Map<String, Value>,
        fields: &[&'a str],
    ) -> Option<&'a str> {
        let differs = |field: &str| {
            event
                .set
                .get(field)
                .is_some_and(|value| value != now.get(field).unwrap_or(&Value::Null))
        };
        fields.iter().copied().find(|field| differs(field) && self.has(event, field))
    }
}

pub(super) fn moves_a_task(event: &StoredEvent) -> bool {
    event.kind == TaskRecord::KIND && PROGRESS.iter().any(|field| event.set.contains_key(*field))
}

/// Applies an event to the merged state, or returns why it no longer holds.
pub(super) fn carry(
    change: &mut Change,
    event: &StoredEvent,
    moved: &RemoteChanges,
) -> Result<Option<String>> {
    let mut event = event.clone();
    match change.fields_of(&event.kind, &event.uid)? {
        None if event.new => add(change, event)?,
        // Its record was not created either, which is already reported under Needs Human.
        None if records::kind(&event.kind).is_some() => {}
        None => change.emit(event)?,
        Some(_) if closes_with_children(&event) => {}
        // Both sides imported it.
        Some(_) if event.new && event.set.contains_key("number") => {}
        Some(now) => {
            if let Some(reason) = dispute(&event, &now, moved) {
                return Ok(Some(reason));
            }
            if let Some(reason) = cycle_through_parent(change, &event)? {
                return Ok(Some(reason));
            }
            combine(&mut event, &now, moved);
            if now.get("number").is_some_and(|number| number != 0) && !event.remove {
                event.set.remove("number");
            }
            apply(change, StoredEvent { new: false, ..event })?;
        }
    }
    Ok(None)
}

fn dispute(event: &StoredEvent, now: &Map<String, Value>, moved: &RemoteChanges) -> Option<String> {
    let kinds = [TaskRecord::KIND, ObjectiveRecord::KIND, LogRecord::KIND, DecisionRecord::KIND];
    if !kinds.contains(&event.kind.as_str()) {
        return None;
    }
    let has_progressed =
        moves_a_task(event) && PROGRESS.iter().any(|field| moved.has(event, field));
    let is_same = |field: &&str| {
        event.set.get(*field).is_none_or(|value| value == now.get(*field).unwrap_or(&Value::Null))
    };
    if has_progressed
        && !(PROGRESS.iter().all(is_same) && event.set.get("owner").is_none_or(Value::is_null))
    {
        let status = now.get("status").and_then(Value::as_str).unwrap_or(TaskStatus::Todo.as_str());
        let owner = now.get("owner").and_then(|owner| owner["handle"].as_str());
        let owner = owner.map_or(String::new(), |owner| format!(", with {owner}"));
        return Some(format!("another clone moved it first: it is {status}{owner}"));
    }
    moved.clash(event, now, &CONTESTED).map(changed_elsewhere)
}

/// Why a task cannot have the parent that an event gives it, now that the other side moved tasks too.
fn cycle_through_parent(change: &mut Change, event: &StoredEvent) -> Result<Option<String>> {
    let parent = event.set.get("parent").filter(|_| event.kind == TaskRecord::KIND);
    let Some(parent) = parent else { return Ok(None) };
    let parent = parent.as_str().map(Uid::stored);
    let task = change.load::<TaskRecord>(&event.uid)?;
    let checked = change.attempt(|change| check_move(change, &task, parent.as_ref()))?;
    Ok(checked.err().map(|refusal| refusal.message))
}

pub(super) fn changed_elsewhere(field: &str) -> String {
    let what = if field == "typed" { "text" } else { field };
    format!("another clone changed its {what} first")
}

/// Keeps both sides' items in a list that both changed, and both sides' lines in the board's notes.
fn combine(event: &mut StoredEvent, now: &Map<String, Value>, moved: &RemoteChanges) {
    let contested: Vec<String> =
        event.set.keys().filter(|field| moved.has(event, field)).cloned().collect();
    for field in contested {
        match (&mut event.set[&field], now.get(&field)) {
            (Value::Array(ours), Some(Value::Array(theirs))) => {
                ours.retain(|item| !theirs.contains(item));
                ours.splice(0..0, theirs.iter().cloned());
            }
            (Value::String(ours), Some(Value::String(theirs)))
                if event.kind == BoardNotes::KIND =>
            {
                *ours = BoardNotes::with_lines_of_both(theirs, ours);
            }
            _ => {}
        }
    }
}

fn exists(change: &Change, task: &Value) -> Result<bool> {
    Ok(change.get::<TaskRecord>(&Uid::stored(task.as_str().unwrap_or_default()))?.is_some())
}

/// Adds a record, without its references to reviews that were never made here.
fn add(change: &mut Change, mut event: StoredEvent) -> Result<()> {
    let owners = if event.kind == NoteRecord::KIND { &["task"][..] } else { &["review"] };
    for owner in owners.iter().filter_map(|field| event.set.get(*field)) {
        if !exists(change, owner)? {
            return Ok(());
        }
    }
    // An import adds a task before those that it waits on.
    for field in TASK_LISTS.into_iter().filter(|_| event.topic != Topic::TASK_IMPORTED) {
        if let Some(Value::Array(tasks)) = event.set.get_mut(field) {
            for task in std::mem::take(tasks) {
                tasks.extend(exists(change, &task)?.then_some(task));
            }
        }
    }
    if event.kind == LogRecord::KIND {
        let entry = LogRecord::deserialize(&event.set).map_err(Error::index)?;
        let is_held = log::is_held_back(change, &entry)?;
        event.set.insert("number".to_owned(), if is_held { 0 } else { entry.number.max(1) }.into());
        if event.topic == Topic::LOG_HELD && !is_held {
            event.topic = Topic::LOG_ADDED;
        }
    }
    apply(change, event)
}

/// Emits an event under a number that is free.
fn apply(change: &mut Change, mut event: StoredEvent) -> Result<()> {
    if let Some(old) = number_in(&event) {
        let number = match change.planned_numbers.get(&event.uid) {
            Some(planned) => *planned,
            None if is_review(&event) => number_of_review(change, &event)?,
            None => old.max(change.next_number_of(&event.kind)?),
        };
        event.set.insert("number".to_owned(), number.into());
    }
    change.emit(event)
}

fn number_of_review(change: &Change, event: &StoredEvent) -> Result<u64> {
    let mut review = TaskRecord::deserialize(&event.set).map_err(Error::index)?;
    review.number = change
        .load::<TaskRecord>(&review.pair.as_ref().map(|pair| pair.of.clone()).unwrap_or_default())?
        .number;
    let past_planned = change.planned_numbers.values().max().map_or(0, |last| last + 1);
    match change.lookup::<TaskRecord>(&TaskRecord::by_id(), &review.id())? {
        None if review.number > 0 => Ok(review.number),
        _ => Ok(change.next_number::<TaskRecord>()?.max(past_planned)),
    }
}

/// Keeps a record that an operation made before, and would not make now.
pub(super) fn salvage(change: &mut Change, event: &StoredEvent, was_refused: bool) -> Result<()> {
    if !event.new || is_review(event) || change.fields_of(&event.kind, &event.uid)?.is_some() {
        return Ok(());
    }
    let mut event = event.clone();
    match event.kind.as_str() {
        _ if !was_refused => {}
        // A kept record must not suggest that the refused operation succeeded.
        NoteRecord::KIND => {
            event.set.insert("kind".to_owned(), NoteKind::Comment.as_str().into());
            event.topic = Topic::TASK_COMMENT;
        }
        LogRecord::KIND => {
            let mut entry = LogRecord::deserialize(&event.set).map_err(Error::index)?;
            entry.tasks.retain(|task| exists(change, &task.to_string().into()).unwrap_or(false));
            entry
                .findings
                .retain(|uid| change.get::<FindingRecord>(uid).is_ok_and(|found| found.is_some()));
            let headline = entry.clone().unfiltered(change)?.headline;
            let account = format!("Overtaken by another clone: {headline}.\n\n{}", entry.summary);
            (entry.kind, entry.summary) = (LogKind::Note, account.trim().to_owned());
            event.set.extend(to_fields(&entry).into_iter().filter(|(field, _)| field != "uid"));
        }
        DecisionRecord::KIND => drop(event.set.remove("supersedes")),
        _ => {}
    }
    add(change, event)
}
