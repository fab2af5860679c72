//! Taking a task, and giving it back.

use super::TaskStatus;
use super::note::{self, NoteKind, add_note, check_report};
use super::record::{READY, TaskRecord, WAITING, owned_by, ready_for, save_and_view, save_task};
use crate::base::actor::Identity;
use crate::base::ids::Uid;
use crate::base::text;
use crate::domain::log::{self, LogKind};
use crate::domain::routing::{self, Work};
use crate::domain::session::availability;
use crate::domain::{lock, review, session};
use crate::kernel::change::Change;
use crate::kernel::reader::{Named, Reader};
use crate::kernel::topics::Topic;
use crate::{Error, ErrorCode, Result, Task};

/// How far down the queue `next` looks for work that routing prefers for the caller.
const LOOK_AHEAD: usize = 25;

input! {
    /// Takes a task. Of any number of callers, exactly one gets it.
    ///
    /// # Errors
    /// - `not_found`: there is no such task.
    /// - `taken`: it is already claimed.
    /// - `not_yours`: it is meant for another agent.
    /// - `wrong_state`: it is not in the queue, or it waits on other tasks.
    /// - `own_work`: it is a review of the caller's work.
    pub struct ClaimTask {
        required {
            /// The task.
            id: String,
        }
        flags {
            /// Take it although it is meant for another agent or waits on other tasks.
            force,
        }
    }

    /// Takes the best ready task: one meant for the caller, then by priority, routing and age.
    ///
    /// # Errors
    /// - `nothing_available`: no task is ready for the caller.
    /// - `invalid_input`: a tag is not valid.
    pub struct NextTask {
        lists {
            /// Consider only tasks with all of these tags.
            tags,
        }
    }

    /// Puts a claimed task back in the queue, with its checkpoints.
    ///
    /// # Errors
    /// - `not_found`: there is no such task.
    /// - `not_yours`: somebody else has the task, and the caller is not a person.
    /// - `wrong_state`: it is neither in progress nor blocked.
    pub struct ReleaseTask {
        required {
            /// The task.
            id: String,
        }
        texts {
            /// Where the work stands; kept as a checkpoint.
            note,
        }
    }
}

/// Makes the task `owner`'s, without checks and without saving it.
pub(crate) fn give_task(change: &mut Change, task: &mut TaskRecord, owner: Identity) -> Result<()> {
    // A task resumed midway keeps its first base commit, so that its review covers all of the work.
    let has_work = task.owner.is_some()
        || task.round > 0
        || note::latest(change, &task.uid, NoteKind::Checkpoint)?.is_some();
    let has_base = task.base.is_some() || task.owner.is_some() || task.round > 0;
    if task.pair.is_none() && task.work_branch.is_none() && !(has_work && has_base) {
        task.base = checked_out_commit(change)?;
    }
    if !(has_work && has_base) {
        let clock = || Ok(change.workspace.inspector().and_then(|files| files.file_clock()));
        task.claimed_at = change.observe("file clock", clock)?;
    }
    task.offered = owner != change.actor;
    if !task.offered || task.worktree.is_none() {
        task.worktree = change.worktree()?;
    }
    task.owner = Some(owner);
    task.set_status(TaskStatus::Doing, None);
    Ok(())
}

/// Claims the task for `owner`, if the rules allow it.
pub(crate) fn claim_task(
    change: &mut Change,
    task: &mut TaskRecord,
    owner: Identity,
    force: bool,
) -> Result<()> {
    check_claimable(change, task, &owner, force)?;
    let is_new_owner = !task.is_owned_by(&owner);
    let by = owner.handle.clone();
    give_task(change, task, owner)?;
    save_task(change, Topic::TASK_CLAIMED, task)?;
    if is_new_owner && task.pair.is_none() {
        let mut entry = log::new_entry(change, LogKind::Claim, &[task], String::new());
        entry.by = by;
        log::add_entry(change, entry)?;
    }
    Ok(())
}

/// The commit that the caller has checked out.
pub(crate) fn checked_out_commit(reader: &Reader) -> Result<Option<String>> {
    reader.observe("head", || reader.workspace.repository().map_or(Ok(None), |git| git.head()))
}

/// Whether the task was left by an earlier session of the claimant's own agent.
pub(crate) fn is_left_for(reader: &Reader, task: &TaskRecord, claimant: &Identity) -> Result<bool> {
    let Some(owner) = task.owner.as_ref().filter(|owner| owner.agent == claimant.agent) else {
        return Ok(false);
    };
    if owner.handle == claimant.handle {
        return Ok(task.offered || owner.session != claimant.session);
    }
    Ok(task.offered || (owner.session.is_some() && !session::is_live(reader, &owner.handle)?))
}

fn check_claimable(
    reader: &Reader,
    task: &TaskRecord,
    claimant: &Identity,
    force: bool,
) -> Result<()> {
    let id = task.id();
    review::check_not_author(reader, task, claimant)?;
    match (task.status, &task.owner) {
        (TaskStatus::Blocked, _) if task.is_owned_by(claimant) => return Ok(()),
        (TaskStatus::Doing, _) if is_left_for(reader, task, claimant)? => return Ok(()),
        (TaskStatus::Doing, Some(owner)) => {
            let message = format!("{id} is already taken by {}", owner.handle);
            let hint = match task.is_owned_by(claimant) {
                true => "Carry on with it. A second worker needs a name of its own: --as NAME.",
                false => "Take another with `calc task next`.",
            };
            let refusal = Error::new(ErrorCode::Taken, message, hint);
            return Err(availability::offer_take_over(reader, owner, &id, refusal)?);
        }
        _ => task.check_status(&[TaskStatus::Todo], "claimed")?,
    }
    let hint = "Take another with `calc task next`, or insist with --force.";
    match &task.assignee {
        _ if force => Ok(()),
        Some(assignee) if !claimant.answers_to(assignee) && !claimant.is_person() => {
            let refusal =
                Error::new(ErrorCode::NotYours, format!("{id} is meant for {assignee}"), hint);
            let assignee = session::identity_of(reader, assignee)?;
            Err(availability::offer_take_over(reader, &assignee, &id, refusal)?)
        }
        _ if task.waits() => {
            let message = match task.waits_for(reader)?.join(", ") {
                none if none.is_empty() => format!("{id} waits on its sub-tasks"),
                open => format!("{id} waits on {open}"),
            };
            Err(Error::new(ErrorCode::WrongState, message, hint))
        }
        _ => Ok(()),
    }
}

impl ClaimTask {
    pub(crate) fn apply(&self, change: &mut Change) -> Result<Task> {
        let mut task = change.find::<TaskRecord>(&self.id)?;
        claim_task(change, &mut task, change.actor.clone(), self.force)?;
        task.view(change)
    }
}

impl NextTask {
    pub(crate) fn apply(&self, change: &mut Change) -> Result<Task> {
        let tags = super::edit::tags_from(&self.tags)?;
        let uid: Uid = change.observe("next", || match best(change, &tags)? {
            Some(task) => Ok(task.uid),
            None => Err(nothing_ready(change)?),
        })?;
        let mut task = change.load::<TaskRecord>(&uid)?;
        claim_task(change, &mut task, change.actor.clone(), false)?;
        task.view(change)
    }
}

fn best(reader: &Reader, tags: &[String]) -> Result<Option<TaskRecord>> {
    let actor = &reader.actor;
    let is_wanted = |task: &TaskRecord| tags.iter().all(|tag| task.tags.contains(tag));
    let mut names = vec![&actor.handle, &actor.agent];
    names.dedup();
    let mut meant = Vec::new();
    for name in names {
        let owned = reader.list::<TaskRecord>(&owned_by(name));
        meant.extend(owned.first_where(1, |task| Ok(task.offered && is_wanted(task)))?);
        let assigned = reader.list::<TaskRecord>(&ready_for(Some(name)));
        let is_allowed = |task: &TaskRecord| review::check_not_author(reader, task, actor).is_ok();
        meant.extend(assigned.first_where(1, |task| Ok(is_wanted(task) && is_allowed(task)))?);
    }
    if let Some(task) = meant.into_iter().min_by_key(|task| (!task.offered, task.priority)) {
        return Ok(Some(task));
    }
    let unassigned = reader.list::<TaskRecord>(&ready_for(None));
    let can_take = |task: &TaskRecord| {
        Ok(is_wanted(task)
            && review::check_not_author(reader, task, actor).is_ok()
            && routing::fits(reader.config(), &actor.agent, task.tokens))
    };
    let mut candidates = unassigned.first_where(LOOK_AHEAD, can_take)?;
    let top_priority = candidates.first().map(|task| task.priority);
    candidates.retain(|task| Some(task.priority) == top_priority);
    let table = routing::Table::new(reader.config());
    Ok(candidates.into_iter().min_by_key(|task| table.preference(&Work::of(task), &actor.agent)))
}

fn nothing_ready(reader: &Reader) -> Result<Error> {
    let (ready, waiting) = (reader.count(READY)?, reader.count(WAITING)?);
    let hint = match (ready, waiting) {
        (0, 0) => "The queue is empty. Add work with `calc task add TITLE`.".to_owned(),
        (0, _) => format!("{waiting} in the queue wait on other tasks; see `calc task list`."),
        _ => format!(
            "The {ready} that are ready are meant for others, review your own work, lack the tag \
             or are too large for you; see `calc task list --ready`."
        ),
    };
    let message = format!("no task is ready for {}", reader.actor.handle);
    let mut refusal = Error::new(ErrorCode::NothingAvailable, message, hint);
    if let Some((holder, id)) = stranded(reader)? {
        refusal.message += &format!(", but {id} is with {}", holder.handle);
        return availability::offer_take_over(reader, &holder, &id, refusal);
    }
    Ok(refusal)
}

/// A task that the caller could do, and the other agent that has it but is out.
fn stranded(reader: &Reader) -> Result<Option<(Identity, String)>> {
    for agent in session::list_agents(reader)? {
        if agent.unavailable_until.is_none() || agent.agent == reader.actor.agent {
            continue;
        }
        let may_take = |task: &TaskRecord| {
            Ok(matches!(task.status, TaskStatus::Doing | TaskStatus::Todo)
                && review::check_not_author(reader, task, &reader.actor).is_ok())
        };
        for list in [owned_by(&agent.handle), ready_for(Some(&agent.handle))] {
            if let Some(task) = reader.list::<TaskRecord>(&list).first_where(1, may_take)?.pop() {
                return Ok(Some((session::identity_of(reader, &agent.handle)?, task.id())));
            }
        }
    }
    Ok(None)
}

impl ReleaseTask {
    pub(crate) fn apply(&self, change: &mut Change) -> Result<Task> {
        let mut task = change.find::<TaskRecord>(&self.id)?;
        let allowed = [TaskStatus::Doing, TaskStatus::Blocked];
        check_report(change, &task, &allowed, "released", self.note.as_deref())?;
        if let Some(note) = text::optional(self.note.as_deref()) {
            add_note(change, &task.uid, NoteKind::Checkpoint, note)?;
        }
        lock::release_task_leases(change, &task)?;
        if let Some(owner) = task.owner.take() {
            task.assignee.take_if(|assignee| owner.answers_to(assignee));
        }
        task.set_status(TaskStatus::Todo, None);
        save_and_view(change, Topic::TASK_RELEASED, task)
    }
}
