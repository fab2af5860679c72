//! Passing a task on from an agent that cannot go on.

use super::TaskStatus::{Blocked, Doing, NeedsHuman, Todo};
use super::claim::give_task;
use super::edit::assignee;
use super::note::{self, NoteKind};
use super::record::{TaskRecord, save_task};
use crate::base::actor::HUMAN;
use crate::base::text;
use crate::domain::log::{self, LogKind, LogRecord};
use crate::domain::routing::{self, Work};
use crate::domain::{lock, review, session};
use crate::kernel::change::Change;
use crate::kernel::reader::Named;
use crate::kernel::topics::Topic;
use crate::{Error, Result, Task, Timestamp};

input! {
    /// Passes a task, with its checkpoint and its locks, to another agent. Anyone may call it,
    /// since an agent at its usage limit cannot.
    ///
    /// # Errors
    /// - `not_found`: there is no such task.
    /// - `wrong_state`: it is in review, closed, or in the queue with no assignee.
    /// - `invalid_input`: `to` already has it.
    /// - `own_work`: it is a review, and `to` names the author.
    /// - `unknown_agent`: `to` is not a known agent or handle.
    /// - `nothing_available`: routing found no agent that can take it.
    /// - `invalid_config`: the agent cannot be looked up or chosen, since `agents.yaml` has a
    ///   mistake.
    pub struct HandOverTask {
        required {
            /// The task.
            id: String,
        }
        texts {
            /// Who takes it. The default is the next best agent by routing.
            to,
            /// Why, for the log.
            reason,
        }
        options {
            /// Gives the present owner no work until then.
            unavailable_until: Timestamp,
        }
    }
}

impl HandOverTask {
    pub(crate) fn apply(&self, change: &mut Change) -> Result<Task> {
        let mut task = change.find::<TaskRecord>(&self.id)?;
        let id = task.id();
        let is_meant_for_somebody = task.assignee.is_some();
        let allowed = [Doing, Blocked, NeedsHuman, Todo];
        task.check_status(&allowed[..if is_meant_for_somebody { 4 } else { 3 }], "handed over")?;
        let from = match (&task.owner, &task.assignee) {
            (None, Some(assignee)) => Some(session::identity_of(change, assignee)?),
            (owner, _) => owner.clone(),
        };
        if let (Some(from), Some(until)) = (&from, self.unavailable_until) {
            session::set_unavailable(change, &from.agent, Some(until))?;
        }
        let name = match self.to.as_deref().filter(|to| !to.eq_ignore_ascii_case("auto")) {
            Some(to) => session::find_recipient(change, to)?,
            None => change.observe("routed to", || {
                let mut work = Work::of(&task);
                work.leaving = from.as_ref().map(|from| from.agent.as_str());
                Ok(routing::choose(change, &work)?.agent)
            })?,
        };
        let mut to = session::identity_of(change, &name)?;
        if to.handle == change.actor.handle {
            to = change.actor.clone();
        }
        if task.is_owned_by(&to) {
            let hint = "Name another agent, or leave out --to to let routing choose.";
            return Err(Error::invalid(format!("{name} already has {id}"), hint));
        }
        review::check_not_author(change, &task, &to)?;
        lock::pass_leases(change, &task, &to)?;
        let mut entry =
            log::new_entry(change, LogKind::Handover, &[&task], self.account(change, &task)?);
        entry.to = Some(name.clone());
        task.assignee = Some(name.clone());
        if task.status != Todo {
            give_task(change, &mut task, to)?;
        }
        save_task(change, Topic::TASK_HANDED_OVER, &mut task)?;
        log::add_entry(change, entry)?;
        session::notify(
            change,
            &name,
            format!("{id} was handed over to you: see `calc task show {id}`"),
        )?;
        task.view(change)
    }

    fn account(&self, change: &Change, task: &TaskRecord) -> Result<String> {
        let from = task.owner.iter().map(|owner| format!("From {}.", owner.handle));
        let checkpoint = note::latest_checkpoints(change, &task.uid)?.into_iter().map(|note| {
            let label = if note.automatic { "Automatic" } else { "Last" };
            format!("{label} checkpoint: {}", text::clip(&note.text, 2000))
        });
        let parts = from.chain(text::optional(self.reason.as_deref())).chain(checkpoint);
        Ok(parts.collect::<Vec<_>>().join("\n"))
    }
}

/// Makes the task meant for `to`, without saving it. Unlike a handover, nobody gets it at once.
pub(super) fn reassign(change: &mut Change, task: &mut TaskRecord, to: &str) -> Result<()> {
    task.check_status(&[Todo, Doing, Blocked, NeedsHuman], "reassigned")?;
    let to = assignee(change, task, to)?;
    let before = std::mem::replace(&mut task.assignee, to.clone());
    let loses_it = task.owner.clone().filter(|owner| match &to {
        _ if task.stale => true,
        Some(to) => !owner.answers_to(to),
        None => task.status == NeedsHuman,
    });
    let Some(owner) = loses_it else {
        // The orchestrator's first choice of an agent is routine.
        if before == to || (before.is_none() && change.actor.handle != HUMAN) {
            return Ok(());
        }
        let [before, to] = [&before, &to].map(|name| name.as_deref().unwrap_or("anyone"));
        let text = format!("Reassigned from {before} to {to}.");
        return note::add_note(change, &task.uid, NoteKind::Comment, text);
    };
    if task.status != NeedsHuman {
        task.check_control(&change.actor)?;
    }
    lock::revoke_task_leases(change, task, &owner.handle)?;
    let account = HandOverTask::new(task.id()).account(change, task)?;
    let entry = log::new_entry(change, LogKind::Handover, &[task], account);
    log::add_entry(change, LogRecord { to, ..entry })?;
    match task.status {
        // Its question is still open, and still its owner's.
        Blocked | NeedsHuman if !task.stale => task.asked = Some(task.asker()),
        _ => task.set_status(Todo, None),
    }
    task.owner = None;
    Ok(())
}
