//! Bringing in what a source changed in a task, unless the same field was changed in CALC.

use super::draft::DraftTask;
use crate::TaskStatus::{self, Doing, Todo};
use crate::base::text;
use crate::domain::task::cycle::{check_no_cycle, check_parent};
use crate::domain::task::flow::end_work_on;
use crate::domain::task::origin::Origin;
use crate::domain::task::record::{TaskRecord, store_task};
use crate::kernel::change::Change;
use crate::kernel::topics::Topic;
use crate::{ErrorCode, Result};

/// Stands for the checksum of a field whose imported value is not known.
const UNKNOWN: &str = "?";

/// A name, its value as a text, and how to copy it.
type Field = (&'static str, fn(&TaskRecord) -> String, fn(&mut TaskRecord, &TaskRecord));

/// `Origin::seen` is in this order, so a new field goes at the end.
const FIELDS: [Field; 9] = [
    ("title", |task| task.title.clone(), |task, new| task.title.clone_from(&new.title)),
    ("body", |task| task.body.clone(), |task, new| task.body.clone_from(&new.body)),
    ("status", standing, take_status),
    ("priority", |task| task.priority.to_string(), |task, new| task.priority = new.priority),
    ("tags", |task| task.tags.join("\n"), |task, new| task.tags.clone_from(&new.tags)),
    ("files", |task| task.files.join("\n"), |task, new| task.files.clone_from(&new.files)),
    (
        "criteria",
        |task| task.criteria.join("\n"),
        |task, new| task.criteria.clone_from(&new.criteria),
    ),
    (
        "dependencies",
        |task| task.after.iter().map(|uid| &**uid).collect::<Vec<_>>().join("\n"),
        |task, new| task.after.clone_from(&new.after),
    ),
    (
        "parent",
        |task| task.parent.as_deref().unwrap_or_default().to_owned(),
        |task, new| task.parent.clone_from(&new.parent),
    ),
];

/// The status, and who has the task. Starting on it or submitting it counts as a change.
fn standing(task: &TaskRecord) -> String {
    let owner = task.owner.as_ref().map_or("", |owner| &owner.handle);
    match (if task.stale { Doing } else { task.status }, task.round) {
        (Doing, round) => format!("doing {owner} {round} {}", task.offered || task.stale),
        (status, _) if status.is_closed() => status.to_string(),
        (status, round) => format!("{status} {} {round}", task.assignee.as_deref().unwrap_or("")),
    }
}

fn take_status(task: &mut TaskRecord, new: &TaskRecord) {
    task.set_status(new.status, new.reason.clone());
    (task.owner, task.assignee) = (new.owner.clone(), new.assignee.clone());
    (task.base, task.offered) = (new.base.clone(), new.offered);
    (task.evidence, task.closed_at) = (new.evidence.clone(), new.closed_at);
}

pub(super) fn checksum(value: &str) -> String {
    format!("{:x}", crc32fast::hash(value.as_bytes()))
}

pub(super) fn seen_title(origin: &Origin) -> Option<&str> {
    origin.seen.split(' ').next()
}

fn checksums(task: &TaskRecord) -> [String; FIELDS.len()] {
    FIELDS.map(|(_, value, _)| checksum(&value(task)))
}

/// What to remember of a task as the source gives it.
pub(super) fn origin_of(draft: &DraftTask, task: &TaskRecord) -> Origin {
    let (list, id) = (draft.list.clone(), draft.source_id.clone());
    Origin { list, id, seen: checksums(task).join(" ") }
}

/// The first release kept no checksums. A task that it imported is as it came in if its time of
/// change is still the source's; otherwise only the fields that agree with the source are known.
fn infer_origin(draft: &DraftTask, stored: &TaskRecord, new: &TaskRecord) -> Origin {
    let is_untouched =
        stored.updated_at == stored.created_at || Some(stored.updated_at) == draft.updated_at;
    let was_open_here_first = stored.status == Todo
        && draft.closed_at.is_some_and(|closed_at| closed_at > stored.updated_at);
    let seen = FIELDS.map(|(name, value, _)| {
        let is_known = is_untouched
            || value(stored) == value(new)
            || (name == "status" && was_open_here_first);
        if is_known { checksum(&value(stored)) } else { UNKNOWN.to_owned() }
    });
    Origin { seen: seen.join(" "), ..origin_of(draft, new) }
}

/// The fields that the source has changed since the last import.
#[derive(Default)]
pub(super) struct Differences {
    /// Those that CALC has not changed.
    pub free: Vec<&'static str>,
    /// Those that CALC has changed too, or may have.
    pub contested: Vec<&'static str>,
}

/// Compares a stored task with what the source now says, and with `is_update` brings that in.
pub(super) fn merge(
    change: &mut Change,
    draft: &DraftTask,
    new: &TaskRecord,
    is_update: bool,
) -> Result<Differences> {
    let mut task = change.load::<TaskRecord>(&new.uid)?;
    let was = task.status;
    let mut origin = task.origin.clone().unwrap_or_else(|| {
        text::add_new(&mut task.aliases, new.aliases.iter().cloned());
        infer_origin(draft, &task, new)
    });
    let mut seen: Vec<String> = origin.seen.split(' ').map(str::to_owned).collect();
    seen.resize(seen.len().max(FIELDS.len()), UNKNOWN.to_owned());
    let mut differences = Differences::default();
    let values = checksums(&task).into_iter().zip(checksums(new));
    for (((name, _, take), seen), (ours, theirs)) in FIELDS.into_iter().zip(&mut seen).zip(values) {
        if theirs == *seen || (draft.is_only_an_update && name != "status") {
            continue;
        }
        if ours != theirs {
            if ours != *seen || would_make_cycle(change, name, &task, new)? {
                differences.contested.push(name);
                continue;
            }
            differences.free.push(name);
            if is_update {
                take(&mut task, new);
            }
        }
        if is_update {
            *seen = theirs;
        }
    }
    if is_update && origin.id != draft.source_id && !draft.is_only_an_update {
        let former = draft.aliases_for(origin.id.as_deref());
        task.aliases.retain(|alias| !former.contains(alias));
        text::add_new(&mut task.aliases, new.aliases.iter().cloned());
        origin.id.clone_from(&draft.source_id);
    }
    task.origin = Some(Origin { seen: seen.join(" "), ..origin });
    if !is_update || differences.free.is_empty() {
        change.save(Topic::INTERNAL, &task)?;
        return Ok(differences);
    }
    store_task(change, topic_for(was, task.status), &mut task)?;
    if task.status.is_closed() && !was.is_closed() {
        end_work_on(change, &task)?;
    }
    Ok(differences)
}

/// The source's own links have no cycle, but they can make one with those added in CALC.
fn would_make_cycle(
    change: &Change,
    field: &str,
    task: &TaskRecord,
    new: &TaskRecord,
) -> Result<bool> {
    let mut added = new.after.iter().filter(|uid| !task.after.contains(uid));
    let checked = match (field, &new.parent) {
        ("dependencies", _) => added.try_for_each(|uid| check_no_cycle(change, task, uid)),
        ("parent", Some(parent)) => check_parent(change, task, parent),
        _ => Ok(()),
    };
    match checked {
        Err(error) if error.code == ErrorCode::Cycle => Ok(true),
        other => other.map(|()| false),
    }
}

fn topic_for(was: TaskStatus, now: TaskStatus) -> Topic {
    match now {
        _ if now == was => Topic::TASK_UPDATED,
        TaskStatus::Done => Topic::TASK_DONE,
        TaskStatus::Dropped => Topic::TASK_DROPPED,
        TaskStatus::Blocked => Topic::TASK_BLOCKED,
        _ if was.is_closed() => Topic::TASK_REOPENED,
        _ => Topic::TASK_UPDATED,
    }
}
