//! Setting a task aside, and bringing it back.

use std::collections::BTreeMap;

use super::TaskStatus::{self, Blocked, Doing, Done, Dropped, NeedsHuman, Review, Todo};
use super::note::{NoteKind, NoteRecord, add_note, check_report, new_note};
use super::record::{
    Asked, TaskRecord, contact_for, dependents_of, lists_of, owned_by, save_and_view, save_task,
    store_task,
};
use super::subtasks::{descendants, open_children_of};
use crate::base::ids::Uid;
use crate::base::text;
use crate::domain::{lock, review, session};
use crate::kernel::change::Change;
use crate::kernel::reader::{Named, Reader};
use crate::kernel::topics::Topic;
use crate::{Error, ErrorCode, Result, Task, Timestamp};

input! {
    /// Marks a task as held up by something that is not a task. Its owner keeps it.
    ///
    /// # Errors
    /// - `invalid_input`: the reason is blank.
    /// - `not_found`: there is no such task.
    /// - `not_yours`: somebody else has the task, and the caller is not a person.
    /// - `wrong_state`: it is in review or closed.
    pub struct BlockTask {
        required {
            /// The task.
            id: String,
            /// What it is waiting for.
            reason: String,
        }
    }

    /// Moves a task to Needs Human.
    ///
    /// # Errors
    /// - `invalid_input`: the reason is blank.
    /// - `not_found`: there is no such task.
    /// - `not_yours`: somebody else has the task, and the caller is not a person.
    /// - `wrong_state`: it is in review or closed.
    pub struct EscalateTask {
        required {
            /// The task.
            id: String,
            /// What a person must answer or do.
            reason: String,
        }
    }

    /// Answers a task in Needs Human. It returns to its owner, or to the queue if it has none.
    ///
    /// # Errors
    /// - `invalid_input`: the answer is blank.
    /// - `not_found`: there is no such task.
    /// - `wrong_state`: it is neither blocked nor waiting for a person.
    pub struct AnswerTask {
        required {
            /// The task.
            id: String,
            /// The answer.
            text: String,
        }
    }

    /// Brings back a task that is closed, blocked or waiting for a person.
    ///
    /// # Errors
    /// - `not_found`: there is no such task.
    /// - `wrong_state`: it is already open, or it is a review that has ended.
    pub struct ReopenTask {
        required {
            /// The task.
            id: String,
        }
        texts {
            /// Why; kept as a comment.
            reason,
        }
    }

    /// Gives a task up, with its open sub-tasks. It stays findable, and no longer holds up others,
    /// whose owners are told.
    ///
    /// # Errors
    /// - `not_found`: there is no such task.
    /// - `not_yours`: somebody else has the task or a sub-task, and the caller is not a person.
    /// - `wrong_state`: it is already closed, unless a person is turning down its plan.
    pub struct DropTask {
        required {
            /// The task.
            id: String,
        }
        texts {
            /// Why.
            reason,
        }
    }
}

fn set_aside(change: &mut Change, id: &str, status: TaskStatus, reason: &str) -> Result<Task> {
    let reason = text::required("reason", reason)?;
    let mut task = change.find::<TaskRecord>(id)?;
    let (action, topic) = match status {
        Blocked => ("blocked", Topic::TASK_BLOCKED),
        _ => ("escalated", Topic::TASK_ESCALATED),
    };
    check_report(change, &task, &[Todo, Doing, Blocked, NeedsHuman], action, Some(&reason))?;
    task.set_status(status, Some(reason));
    task.asked = Some(Asked { by: change.actor.handle.clone(), at: change.now });
    save_and_view(change, topic, task)
}

impl BlockTask {
    pub(crate) fn apply(&self, change: &mut Change) -> Result<Task> {
        set_aside(change, &self.id, Blocked, &self.reason)
    }
}

impl EscalateTask {
    pub(crate) fn apply(&self, change: &mut Change) -> Result<Task> {
        set_aside(change, &self.id, NeedsHuman, &self.reason)
    }
}

impl AnswerTask {
    pub(crate) fn apply(&self, change: &mut Change) -> Result<Task> {
        let answer = text::required("answer", &self.text)?;
        let mut task = change.find::<TaskRecord>(&self.id)?;
        if !matches!(task.status, NeedsHuman | Blocked) {
            let message = format!("{} is not waiting for an answer", task.id());
            let hint = format!("Add a remark with `calc task comment {} TEXT`.", task.id());
            return Err(Error::new(ErrorCode::WrongState, message, hint));
        }
        if let Some(question) = &task.reason {
            let note =
                new_note(change, &task.uid, NoteKind::Comment, format!("Asked: {question}"))?;
            let Asked { by, at } = task.asker();
            change.save(Topic::TASK_COMMENT, &NoteRecord { by, at, ..note })?;
        }
        add_note(change, &task.uid, NoteKind::Answer, answer)?;
        if task.stale {
            task.owner = None;
        }
        task.set_status(if task.owner.is_some() { Doing } else { Todo }, None);
        task.offered = true;
        if let Some(owner) = &task.owner {
            let (id, actor) = (task.id(), &change.actor.handle);
            session::notify(
                change,
                &owner.handle,
                format!("{actor} answered {id}: see `calc task show {id}`"),
            )?;
        }
        save_and_view(change, Topic::TASK_ANSWERED, task)
    }
}

impl ReopenTask {
    pub(crate) fn apply(&self, change: &mut Change) -> Result<Task> {
        let mut task = change.find::<TaskRecord>(&self.id)?;
        if matches!(task.status, Todo | Doing | Review) {
            let message = format!("{} is already open", task.id());
            let hint = "`calc task release` puts a claimed task back in the queue.";
            return Err(Error::new(ErrorCode::WrongState, message, hint));
        }
        if task.pair.is_some() && task.status.is_closed() {
            let message = format!("{} is a finished review, which stays as it ended", task.id());
            let hint = "Reopen the task that it reviewed, and submit that again.";
            return Err(Error::new(ErrorCode::WrongState, message, hint));
        }
        if let Some(reason) = text::optional(self.reason.as_deref()) {
            add_note(change, &task.uid, NoteKind::Comment, reason)?;
        }
        if task.status.is_closed() || !task.is_owned_by(&change.actor) {
            task.owner = None;
        }
        if task.status == Done && task.round > 0 {
            // The changes that are asked for get their own rounds of review.
            crate::domain::run::forgive_runs(change, &task)?;
        }
        task.evidence = None;
        task.kept_open |= task.status.is_closed() && task.derived.are_children_done();
        task.set_status(if task.owner.is_some() { Doing } else { Todo }, None);
        save_and_view(change, Topic::TASK_REOPENED, task)
    }
}

impl DropTask {
    pub(crate) fn apply(&self, change: &mut Change) -> Result<Task> {
        let mut task = change.find::<TaskRecord>(&self.id)?;
        if task.has_plan_to_accept() && change.actor.is_person() {
            task.evidence = None;
        } else {
            task.check_status(&[Todo, Doing, Review, Blocked, NeedsHuman], "dropped")?;
        }
        task.check_control(&change.actor)?;
        let mut dropped = descendants(change, &task.uid, open_children_of)?;
        task.set_status(Dropped, text::optional(self.reason.as_deref()));
        // All of them close before any is settled, so that none is announced as ready on the way.
        store_task(change, Topic::TASK_DROPPED, &mut task)?;
        end_work_on(change, &task)?;
        for uid in &dropped {
            let mut child = change.load::<TaskRecord>(uid)?;
            child.check_control(&change.actor)?;
            child.set_status(Dropped, Some(format!("{} was dropped", task.id())));
            store_task(change, Topic::TASK_DROPPED, &mut child)?;
            end_work_on(change, &child)?;
        }
        super::settle(change)?;
        if !dropped.is_empty() {
            let children = text::counted(dropped.len() as u64, "open sub-task");
            change.warn(format!("that also dropped its {children}"));
        }
        dropped.push(task.uid.clone());
        tell_dependents(change, &task, &dropped)?;
        review::withdraw_if_unreviewed(change, &task)?;
        change.load::<TaskRecord>(&task.uid)?.view(change)
    }
}

/// Tells each task that waited for a dropped one: its owner, or else its assignee or who added it.
fn tell_dependents(change: &mut Change, task: &TaskRecord, dropped: &[Uid]) -> Result<()> {
    let mut waited: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for uid in dropped {
        for dependent in change.list::<TaskRecord>(&dependents_of(uid)).uids()? {
            let contact = change.sort_keys(&contact_for(&dependent))?.concat();
            if let Some((id, handle)) = contact.split_once(' ') {
                waited.entry(handle.to_owned()).or_default().push(id.to_owned());
            }
        }
    }
    let why = task.reason.as_ref().map(|reason| format!(" ({})", text::quoted(reason, 200)));
    let (id, why) = (task.id(), why.unwrap_or_default());
    for (handle, mut ids) in waited {
        ids.sort();
        ids.dedup();
        let (actor, ids) = (&change.actor.handle, text::one_line(&ids.join(", "), 200));
        let notice = format!("{actor} dropped {id}{why}, so {ids} will not get that work");
        session::notify(change, &handle, notice)?;
    }
    Ok(())
}

/// Whether a warning only says that the caller's task is done, answered or newly its own. It goes by
/// the words, since notices are stored as text.
pub fn is_good_news(warning: &str) -> bool {
    let rest = warning.split_once(' ').map_or("", |(_, rest)| rest);
    ["is done: ", "answered T-", "was handed over to you"].iter().any(|it| rest.starts_with(it))
}

/// Saves a task that has just become done or dropped, and ends what depended on it being open.
pub(crate) fn close_task(change: &mut Change, task: &mut TaskRecord) -> Result<()> {
    let topic = if task.status == Done { Topic::TASK_DONE } else { Topic::TASK_DROPPED };
    save_task(change, topic, task)?;
    end_work_on(change, task)
}

/// Ends the reviews and the locks of a task that has closed, and tells its owner.
pub(crate) fn end_work_on(change: &mut Change, task: &TaskRecord) -> Result<()> {
    let (id, status) = (task.id(), task.status);
    review::drop_open_stages(change, task, &format!("{id} is {status}"))?;
    lock::release_task_leases(change, task)?;
    match &task.owner {
        Some(owner) => {
            let notice = format!("{id} is {status}: {} closed it", change.actor.handle);
            session::notify(change, &owner.handle, notice)
        }
        None => Ok(()),
    }
}

/// When a task's owner was last active. `None` for a person, and for an owner in another clone.
pub(crate) fn last_sign_of_owner(reader: &Reader, task: &TaskRecord) -> Result<Option<Timestamp>> {
    let Some(owner) = task.owner.as_ref().filter(|owner| !owner.is_person()) else {
        return Ok(None);
    };
    if super::remote_claim::is_held_elsewhere(reader, task)? {
        return Ok(None);
    }
    let seen = reader.seen(&owner.handle)?.map(|seen| seen.at);
    Ok([task.updated_at].into_iter().chain(seen).min_by_key(|sign| reader.now.distance(*sign)))
}

/// Moves each task whose owner has fallen silent to Needs Human.
pub(crate) fn escalate_stale_tasks(change: &mut Change) -> Result<()> {
    let Ok(config) = change.sound_config() else { return Ok(()) };
    let stale_after = change.observe("stale_after", || Ok(config.settings.stale_after))?;
    for mut task in change.list::<TaskRecord>(lists_of(Doing)[0]).all()? {
        let Some((owner, last_sign)) = task.owner.clone().zip(last_sign_of_owner(change, &task)?)
        else {
            continue;
        };
        if owner.handle != change.actor.handle && change.now.distance(last_sign) >= stale_after {
            let since = last_sign.to_minute();
            task.set_status(NeedsHuman, Some(format!("no sign of {} since {since}", owner.handle)));
            task.stale = true;
            save_task(change, Topic::TASK_STALE, &mut task)?;
        }
    }
    Ok(())
}

/// Returns stale tasks to an owner who is back before a person has acted on them.
pub(crate) fn resume_stale_tasks(change: &mut Change) -> Result<()> {
    for mut task in change.list::<TaskRecord>(&owned_by(&change.actor.handle)).all()? {
        if task.stale {
            task.set_status(Doing, None);
            task.offered = true;
            save_task(change, Topic::TASK_RESUMED, &mut task)?;
        }
    }
    Ok(())
}
