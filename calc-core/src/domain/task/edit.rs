//! Adding tasks and changing their definition.

use std::hash::Hash;

use super::criteria::criteria_from;
use super::cycle::{check_move, check_no_cycle};
use super::handover::reassign;
use super::record::{TaskRecord, save_and_view, save_task};
use super::{DEFAULT_PRIORITY, LOWEST_PRIORITY, TaskStatus};
use crate::base::ids::Uid;
use crate::base::text;
use crate::domain::routing::{self, Work};
use crate::domain::{review, session};
use crate::kernel::change::Change;
use crate::kernel::reader::{Named, Reader};
use crate::kernel::topics::Topic;
use crate::{Error, ErrorCode, Result, Task};

/// As an assignee, asks routing to choose.
const AUTO: &str = "auto";
/// As an assignee, takes the assignment away.
const ANYONE: &str = "anyone";
/// As a parent, takes the task out of the one that it is in.
const NO_PARENT: &str = "none";
const MAX_TAG_BYTES: usize = 64;

input! {
    /// Adds a task to the queue.
    ///
    /// # Errors
    /// - `invalid_input`: the title is blank, or a tag, a path or the priority is not valid.
    /// - `not_found`: the parent or a task in `after` does not exist.
    /// - `cycle`: it would come after its own parent.
    /// - `wrong_state`: the parent is closed, in review or itself a review.
    /// - `unknown_agent`: `to` is not a known agent or handle.
    /// - `nothing_available`: routing found no agent that can take it.
    /// - `invalid_config`: the agent cannot be looked up or chosen, since `agents.yaml` has a
    ///   mistake.
    pub struct AddTask {
        required {
            /// What is to be done, in a line.
            title: String,
        }
        texts {
            /// The details.
            body,
            /// The agent that it is meant for, or `auto` to let routing choose.
            to,
            /// The task that it is a part of.
            parent,
        }
        lists {
            /// Tags, with or without `#`.
            tags,
            /// Tasks that must close first.
            after,
            /// Files that it concerns.
            files,
            /// What must be true before it counts as done.
            criteria,
        }
        options {
            /// From 0, the most urgent, to 4. The default is 2.
            priority: u8,
            /// How many tokens doing it means reading. The default is estimated from its files.
            tokens: u64,
        }
    }

    /// Changes a task's definition, or reassigns it.
    ///
    /// # Errors
    /// - `invalid_input`: no change is given, or a new value is not valid.
    /// - `not_found`: the task, its parent or a dependency does not exist.
    /// - `cycle`: the task would wait on itself.
    /// - `wrong_state`: it is closed or in review, so it cannot be reassigned, or the new parent
    ///   cannot have sub-tasks.
    /// - `not_yours`: reassigning would take it from another owner, and the caller is not a person.
    /// - `own_work`: it is a review, and `to` names the author.
    /// - `unknown_agent`: `to` is not a known agent or handle.
    /// - `nothing_available`: routing found no agent that can take it.
    /// - `invalid_config`: the agent cannot be looked up or chosen, since `agents.yaml` has a
    ///   mistake.
    pub struct EditTask {
        required {
            /// The task.
            id: String,
        }
        texts {
            /// A new title.
            title,
            /// New details.
            body,
            /// A new assignee: an agent, `auto` or `anyone`. A claimed task goes back to the queue,
            /// and its locks end. One that is blocked or has a question keeps waiting for the answer.
            to,
            /// A new parent, or `none`.
            parent,
        }
        lists {
            /// Tags to add.
            add_tags,
            /// Tags to remove.
            remove_tags,
            /// Tasks that must close first.
            add_after,
            /// Tasks that it no longer waits for.
            remove_after,
            /// Files to add.
            add_files,
            /// Files to remove.
            remove_files,
            /// Criteria to add.
            add_criteria,
            /// Criteria to remove, each by its text or its number from 1.
            remove_criteria,
        }
        options {
            /// A new priority, from 0 to 4.
            priority: u8,
        }
    }
}

/// A tag in its one spelling: lower case, without `#`, with dashes for spaces.
pub(crate) fn tag_from(typed: &str) -> Result<String> {
    let tag = text::one_line(typed.trim().trim_start_matches('#'), usize::MAX);
    if tag.is_empty() || tag.len() > MAX_TAG_BYTES {
        let message = format!("{:?} cannot be a tag", text::clip(typed, 80));
        return Err(Error::invalid(message, "Use one short word, such as review."));
    }
    Ok(tag.to_lowercase().replace(' ', "-"))
}

pub(crate) fn tags_from(typed: &[String]) -> Result<Vec<String>> {
    let mut tags = Vec::new();
    text::add_new(&mut tags, typed.iter().map(|tag| tag_from(tag)).collect::<Result<Vec<_>>>()?);
    Ok(tags)
}

fn checked_priority(priority: u8) -> Result<u8> {
    if priority > LOWEST_PRIORITY {
        let message = format!("{priority} is not a priority");
        return Err(Error::invalid(message, "Use 0, the most urgent, to 4."));
    }
    Ok(priority)
}

fn uids_of(reader: &Reader, ids: &[String]) -> Result<Vec<Uid>> {
    ids.iter().map(|id| Ok(reader.find::<TaskRecord>(id)?.uid)).collect()
}

/// Who a task is meant for, given what was typed after `--to`.
pub(crate) fn assignee(reader: &Reader, task: &TaskRecord, typed: &str) -> Result<Option<String>> {
    let name = match typed.trim().to_lowercase().as_str() {
        ANYONE | "" => return Ok(None),
        AUTO => {
            reader.observe("routed to", || Ok(routing::choose(reader, &Work::of(task))?.agent))?
        }
        _ => session::find_recipient(reader, typed)?,
    };
    review::check_not_author(reader, task, &session::identity_of(reader, &name)?)?;
    Ok(Some(name))
}

/// The task that `typed` names, if `task` may be a sub-task of it.
fn parent_for(reader: &Reader, task: &TaskRecord, typed: &str) -> Result<Option<Uid>> {
    if matches!(typed.trim().to_lowercase().as_str(), NO_PARENT | "") {
        return check_move(reader, task, None).map(|()| None);
    }
    let parent = reader.find::<TaskRecord>(typed)?;
    if task.parent.as_ref() == Some(&parent.uid) {
        return Ok(Some(parent.uid));
    }
    if let Some(review) = [task, &parent].into_iter().find(|task| task.pair.is_some()) {
        let message = format!("{} is a review, which has no parent or sub-tasks", review.id());
        return Err(Error::new(ErrorCode::WrongState, message, "Name the task that it reviews."));
    }
    if !task.status.is_closed() && !parent.closed_with_children {
        use TaskStatus::{Blocked, Doing, NeedsHuman, Todo};
        parent.check_status(&[Todo, Doing, Blocked, NeedsHuman], "given a sub-task")?;
    }
    check_move(reader, task, Some(&parent.uid))?;
    Ok(Some(parent.uid))
}

/// A task with the next number, not saved yet.
pub(crate) fn new_task(change: &mut Change, title: String) -> Result<TaskRecord> {
    let uid = change.new_uid::<TaskRecord>();
    let planned = change.planned_numbers.get(&uid).copied();
    Ok(TaskRecord {
        uid,
        number: planned.map_or_else(|| change.next_number::<TaskRecord>(), Ok)?,
        title,
        priority: DEFAULT_PRIORITY,
        created_by: change.actor.handle.clone(),
        created_at: change.now,
        updated_at: change.now,
        ..TaskRecord::default()
    })
}

impl AddTask {
    pub(crate) fn apply(&self, change: &mut Change) -> Result<Task> {
        self.add(change)?.view(change)
    }

    pub(crate) fn add(&self, change: &mut Change) -> Result<TaskRecord> {
        let mut task = new_task(change, text::required("title", &self.title)?)?;
        task.body = self.body.clone().unwrap_or_default();
        task.tags = tags_from(&self.tags)?;
        task.priority = checked_priority(self.priority.unwrap_or(DEFAULT_PRIORITY))?;
        text::add_new(&mut task.after, uids_of(change, &self.after)?);
        task.files = change.paths(&self.files)?;
        task.criteria = criteria_from(&self.criteria)?;
        task.parent = parent_for(change, &task, self.parent.as_deref().unwrap_or_default())?;
        task.tokens = self.tokens.or(routing::estimate_tokens(change, &task.title, &task.files)?);
        if let Some(to) = &self.to {
            task.assignee = assignee(change, &task, to)?;
        }
        save_task(change, Topic::TASK_ADDED, &mut task)?;
        Ok(task)
    }
}

impl EditTask {
    pub(crate) fn apply(&self, change: &mut Change) -> Result<Task> {
        let mut task = change.find::<TaskRecord>(&self.id)?;
        if *self == Self::new(&self.id) {
            let hint = "Say what to change, such as --title, --to, --tag or --priority.";
            return Err(Error::invalid("there is nothing to change", hint));
        }
        if let Some(title) = &self.title {
            task.title = text::required("title", title)?;
        }
        task.body = self.body.clone().unwrap_or(task.body);
        task.priority = checked_priority(self.priority.unwrap_or(task.priority))?;
        let added_after = uids_of(change, &self.add_after)?;
        for dependency in &added_after {
            check_no_cycle(change, &task, dependency)?;
        }
        revise(&mut task.after, added_after, &uids_of(change, &self.remove_after)?);
        revise(&mut task.tags, tags_from(&self.add_tags)?, &tags_from(&self.remove_tags)?);
        revise(&mut task.files, change.paths(&self.add_files)?, &change.paths(&self.remove_files)?);
        if !self.add_files.is_empty() || !self.remove_files.is_empty() {
            task.tokens = routing::estimate_tokens(change, &task.title, &task.files)?;
        }
        let removed = task.criteria_named(&self.remove_criteria)?;
        revise(&mut task.criteria, criteria_from(&self.add_criteria)?, &removed);
        if let Some(to) = &self.to {
            reassign(change, &mut task, to)?;
        }
        if let Some(parent) = &self.parent {
            // The search for a cycle must see the dependencies as they now are.
            if !self.add_after.is_empty() || !self.remove_after.is_empty() {
                save_task(change, Topic::TASK_UPDATED, &mut task)?;
            }
            task.parent = parent_for(change, &task, parent)?;
        }
        save_and_view(change, Topic::TASK_UPDATED, task)
    }
}

fn revise<T: Clone + Eq + Hash>(list: &mut Vec<T>, added: Vec<T>, removed: &[T]) {
    list.retain(|item| !removed.contains(item));
    text::add_new(list, added);
}
