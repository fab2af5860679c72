//! A task as it is stored, and what follows from any change to one.

use serde::{Deserialize, Serialize};

use super::TaskStatus;
use super::origin::{self, Origin};
use super::plan::{PlanLink, TO_ACCEPT, planned_in};
use super::rows::READY_ROWS;
use super::subtasks::{self, children_of, id_of_parent};
use super::waiting::{self, Derived, UNSETTLED};
use crate::base::actor::Identity;
use crate::base::ids::{self, Uid};
use crate::domain::review::ReviewLink;
use crate::domain::{log, run, session};
use crate::kernel::change::Change;
use crate::kernel::reader::Named;
use crate::kernel::record_kind::HasPrefix;
use crate::kernel::state::{Listings, Record, State, sortable, sortable_time};
use crate::kernel::topics::Topic;
use crate::{Conflict, Error, ErrorCode, Evidence, Landed, Result, Task, Timestamp};

/// Queued tasks that wait on nothing, best first.
pub(crate) const READY: &str = "tasks/ready";
/// Queued tasks that wait on another task.
pub(crate) const WAITING: &str = "tasks/waiting";
/// Finished tasks whose work has not landed, in the order that they finished.
pub(crate) const TO_LAND: &str = "tasks/to_land";
/// Open tasks that were sent back after they were done.
pub(crate) const CONFLICTED: &str = "tasks/conflicted";

/// The lists that hold every task of a status. Closed tasks are in the order that they closed.
pub(crate) fn lists_of(status: TaskStatus) -> &'static [&'static str] {
    match status {
        TaskStatus::Todo => &[READY, WAITING],
        TaskStatus::Doing => &["tasks/doing"],
        TaskStatus::Review => &["tasks/review"],
        TaskStatus::Blocked => &["tasks/blocked"],
        TaskStatus::NeedsHuman => &["tasks/needs_human"],
        TaskStatus::Done => &["tasks/done"],
        TaskStatus::Dropped => &["tasks/dropped"],
    }
}

/// The reviews among the tasks of one of those lists.
pub(crate) fn reviews_in(list: &str) -> String {
    format!("reviews-in/{list}")
}

/// The tasks with a tag, among those of one of those lists.
pub(crate) fn tagged_in(list: &str, tag: &str) -> String {
    format!("tagged-in/{list}/{tag}")
}

/// The tasks that an agent or a handle owns or is assigned, among those of one of those lists.
pub(crate) fn meant_for_in(list: &str, name: &str) -> String {
    format!("meant-for-in/{list}/{name}")
}

/// Ready tasks meant for `assignee`, or for anyone.
pub(crate) fn ready_for(assignee: Option<&str>) -> String {
    format!("ready-for/{}", assignee.unwrap_or_default())
}

/// A handle's open tasks.
pub(crate) fn owned_by(handle: &str) -> String {
    format!("owned/{handle}")
}

pub(crate) fn dependents_of(uid: &Uid) -> String {
    format!("dependents/{uid}")
}

/// One key, `ID HANDLE`: an open task that has dependencies, and whom to tell if one is dropped.
pub(super) fn contact_for(uid: &Uid) -> String {
    format!("contact/{uid}")
}

pub(crate) fn known_as(alias: &str) -> String {
    format!("alias/{}", crate::base::text::one_line(alias, 200).to_lowercase())
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct TaskRecord {
    pub uid: Uid,
    /// A review shares the number of the task that it reviews.
    pub number: u64,
    /// `R`, `R2` and so on in a review; otherwise empty.
    pub suffix: String,
    pub title: String,
    pub body: String,
    pub status: TaskStatus,
    pub priority: u8,
    pub tags: Vec<String>,
    pub files: Vec<String>,
    pub after: Vec<Uid>,
    /// As last journalled. Rules ask `waits`.
    pub waiting: bool,
    pub parent: Option<Uid>,
    /// It is done only because its sub-tasks are, so it opens again with any of them.
    pub closed_with_children: bool,
    /// Somebody reopened it although its sub-tasks were over, so it has work of its own.
    pub kept_open: bool,
    pub criteria: Vec<String>,
    /// The criteria that a rejection named, until the next submit.
    pub unmet: Vec<String>,
    pub plan: Option<PlanLink>,
    #[serde(skip_serializing)]
    pub derived: Derived,
    pub aliases: Vec<String>,
    /// Set if it was imported.
    pub origin: Option<Origin>,
    /// An estimate of what doing it means reading.
    pub tokens: Option<u64>,
    pub assignee: Option<String>,
    pub owner: Option<Identity>,
    /// It was handed to its owner, who has not started on it yet.
    pub offered: bool,
    pub former_owners: Vec<String>,
    pub worktree: Option<String>,
    /// The commit that the work started from.
    pub base: Option<String>,
    /// Files that the work is known to have changed.
    pub touched: Vec<String>,
    /// Files that a submit named, which every later round takes too.
    pub named: Vec<String>,
    /// When `base` was recorded, by the clock that gives files their times.
    pub claimed_at: Option<Timestamp>,
    pub reason: Option<String>,
    /// Who blocked or escalated it, and when.
    pub asked: Option<Asked>,
    /// It needs a person only because its owner fell silent.
    pub stale: bool,
    pub evidence: Option<Evidence>,
    /// The orchestrator's branch for it. With one, `base` has none of the task's own work.
    pub work_branch: Option<String>,
    pub landed: Option<Landed>,
    pub conflict: Option<Conflict>,
    /// How often it was submitted.
    pub round: u32,
    /// The latest round's review, then its further stages.
    pub stages: Vec<Uid>,
    pub pair: Option<ReviewLink>,
    pub created_by: String,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    pub closed_at: Option<Timestamp>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Asked {
    pub by: String,
    pub at: Timestamp,
}

impl Record for TaskRecord {
    const KIND: &'static str = "task";

    fn uid(&self) -> &str {
        &self.uid
    }

    fn number(&self) -> u64 {
        self.number
    }

    fn list_in(&self, lists: &mut Listings) {
        let place = format!("{}{}", sortable(self.number), self.suffix);
        let rank = match self.status.is_closed() {
            true => format!("{}{place}", sortable_time(self.closed_at.unwrap_or_default())),
            false => format!("{}{place}", self.priority),
        };
        let is_waiting = self.status == TaskStatus::Todo && self.waits();
        let list = if is_waiting { WAITING } else { lists_of(self.status)[0] };
        lists.add_counted(list, &rank);
        if self.pair.is_some() {
            lists.add_counted(reviews_in(list), &rank);
        }
        for tag in &self.tags {
            lists.add_counted(tagged_in(list, tag), &rank);
        }
        for name in self.meant_for() {
            lists.add_counted(meant_for_in(list, name), &rank);
        }
        lists.add(Self::by_id(), self.id());
        if self.is_ready_to_land() {
            lists.add_counted(TO_LAND, &rank);
        }
        if self.conflict.is_some() && !self.status.is_closed() {
            lists.add(CONFLICTED, &place);
        }
        if self.is_ready() {
            lists.add_counted(ready_for(self.assignee.as_deref()), &rank);
            lists.add(READY_ROWS, self.row_key(&rank));
        }
        if let Some(owner) = self.owner.as_ref().filter(|_| !self.status.is_closed()) {
            lists.add_counted(owned_by(&owner.handle), &rank);
        }
        for dependency in &self.after {
            lists.add(dependents_of(dependency), &place);
        }
        if let Some(origin) = self.origin.as_ref().filter(|origin| !origin.list.is_empty()) {
            lists.add(origin::imported_from(&origin.list), &place);
        }
        for alias in &self.aliases {
            lists.add(known_as(alias), &place);
        }
        if !self.after.is_empty() && !self.status.is_closed() {
            let owner = self.owner.as_ref().map(|owner| &owner.handle);
            let contact = owner.or(self.assignee.as_ref()).unwrap_or(&self.created_by);
            lists.add(contact_for(&self.uid), format!("{} {contact}", self.id()));
        }
        if let Some(parent) = &self.parent {
            lists.add_counted(children_of(parent), &place);
        }
        if let Some(list) = self.progress_list() {
            lists.add_counted(list, if self.status == TaskStatus::Done { &rank } else { &place });
        }
        if self.derived.has_children {
            lists.add(id_of_parent(&self.uid), self.id());
        }
        if let Some(plan) = &self.plan {
            lists.add(planned_in(&plan.file), &place);
            if self.has_plan_to_accept() {
                lists.add_counted(TO_ACCEPT, &place);
            }
        }
        if self.derived.waits.is_some() || subtasks::is_out_of_step(self) {
            lists.add_counted(UNSETTLED, &place);
        }
    }

    fn derive(&self, state: &mut State, before: Option<&Self>) -> Result<()> {
        waiting::derive(state, before, self)
    }
}

impl Named for TaskRecord {
    const LISTED_BY: &'static str = "calc task list";

    fn id(&self) -> String {
        let id = ids::display(Self::PREFIX, self.number);
        if self.suffix.is_empty() { id } else { format!("{id}-{}", self.suffix) }
    }

    fn by_other_name(state: &State, name: &str) -> Result<Option<Self>> {
        origin::find_by_alias(state, name)
    }
}

impl TaskRecord {
    pub fn is_ready(&self) -> bool {
        self.status == TaskStatus::Todo && !self.waits()
    }

    pub fn is_ready_to_land(&self) -> bool {
        // The first release recorded no branch, but it named each worktree after its task.
        let is_orchestrated = || self.work_branch.is_some() || self.worktree == Some(self.id());
        self.status == TaskStatus::Done
            && self.pair.is_none()
            && self.landed.is_none()
            && is_orchestrated()
    }

    /// Its assignee, and its owner's agent and handle.
    pub fn meant_for(&self) -> impl Iterator<Item = &String> {
        self.owner.iter().flat_map(|owner| [&owner.agent, &owner.handle]).chain(&self.assignee)
    }

    pub fn is_owned_by(&self, actor: &Identity) -> bool {
        self.owner.as_ref().is_some_and(|owner| owner.handle == actor.handle)
    }

    /// Refuses unless the task has one of these statuses. `action` completes "cannot be …".
    pub fn check_status(&self, allowed: &[TaskStatus], action: &str) -> Result<()> {
        if allowed.contains(&self.status) {
            return Ok(());
        }
        let id = self.id();
        let (state, hint) = match self.status {
            TaskStatus::Todo => {
                ("in the queue", format!("Claim it first: `calc task claim {id}`."))
            }
            TaskStatus::Doing => ("in progress", format!("`calc task show {id}` says who has it.")),
            TaskStatus::Review => {
                ("in review", format!("Its review ends it: `calc review show {id}`."))
            }
            TaskStatus::Blocked => ("blocked", format!("`calc task reopen {id}` unblocks it.")),
            TaskStatus::NeedsHuman => {
                let hint = format!("Use `calc task answer {id} TEXT` or `calc task reopen {id}`.");
                ("waiting for a person", hint)
            }
            TaskStatus::Done | TaskStatus::Dropped => {
                (self.status.as_str(), format!("`calc task reopen {id}` brings it back."))
            }
        };
        let message = format!("{id} is {state}, so it cannot be {action}");
        Err(Error::new(ErrorCode::WrongState, message, hint))
    }

    /// Refuses unless the task is the actor's or nobody's, or the actor is a person.
    pub fn check_control(&self, actor: &Identity) -> Result<()> {
        match &self.owner {
            Some(owner) if owner.handle != actor.handle && !actor.is_person() => {
                let (id, owner) = (self.id(), &owner.handle);
                Err(Error::new(
                    ErrorCode::NotYours,
                    format!("{id} belongs to {owner}, not to {}", actor.handle),
                    format!(
                        "Ask with `calc ask {owner} TEXT`. If {owner} has stopped, \
                         `calc task handover {id}` passes it on."
                    ),
                ))
            }
            _ => Ok(()),
        }
    }

    /// Moves it to a status, dropping what explained the old one.
    pub fn set_status(&mut self, status: TaskStatus, reason: Option<String>) {
        (self.status, self.reason, self.stale) = (status, reason, false);
        self.closed_with_children = false;
        self.asked = None;
    }

    /// Who gave the reason that it waits for an answer. The first release recorded nobody, and CALC
    /// itself gives the reason for a silent owner and for work that will not land.
    pub fn asker(&self) -> Asked {
        let owner = self.owner.as_ref().filter(|_| !self.stale);
        let by = owner.map_or("calc", |owner| &owner.handle).to_owned();
        self.asked.clone().unwrap_or(Asked { by, at: self.updated_at })
    }
}

/// Saves a task, and updates everything that depends on it.
pub(crate) fn save_task(change: &mut Change, topic: Topic, task: &mut TaskRecord) -> Result<()> {
    store_task(change, topic, task)?;
    let events = change.events.len();
    waiting::settle(change)?;
    if change.events.len() > events {
        *task = change.load(&task.uid)?;
    }
    Ok(())
}

/// Saves a task, and leaves the other tasks to `settle`.
pub(crate) fn store_task(change: &mut Change, topic: Topic, task: &mut TaskRecord) -> Result<()> {
    let before = change.get::<TaskRecord>(&task.uid)?.unwrap_or_default();
    let is_closed = task.status.is_closed();
    task.updated_at = change.now;
    task.closed_at = is_closed.then(|| task.closed_at.unwrap_or(change.now));
    task.derived = Derived { waits: None, ..before.derived };
    task.waiting = task.will_wait(change)?;
    task.kept_open &= !is_closed;
    task.unmet.retain(|criterion| !is_closed && task.criteria.contains(criterion));
    task.offered &= task.status == TaskStatus::Doing;
    if task.status == TaskStatus::Done && before.status != TaskStatus::Done {
        // This is new work, which has not landed and is not known to conflict.
        let is_new = |landed: &mut Landed| before.landed.as_ref() == Some(landed);
        task.landed.take_if(is_new);
        task.conflict = None;
    }
    if let Some(owner) = before.owner.as_ref().filter(|owner| !task.is_owned_by(owner)) {
        crate::base::text::add_new(&mut task.former_owners, [owner.handle.clone()]);
        if !before.status.is_closed() {
            let (id, actor) = (task.id(), &change.actor.handle);
            let notice = format!("{id} is no longer yours: {actor} took it off you");
            session::notify(change, &owner.handle, notice)?;
        }
    }
    change.save(topic, task)?;
    if task.assignee.is_some() && task.assignee != before.assignee {
        // The event always includes the assignee, so that a late subscriber sees this one and not a
        // later one.
        let mut assigned = change.difference(Topic::TASK_ASSIGNED, task)?;
        assigned.set.insert("assignee".to_owned(), task.assignee.clone().into());
        change.emit(assigned)?;
    }
    if before.status == TaskStatus::Review && task.status != TaskStatus::Review {
        log::release_held_entries(change, &task.uid)?;
    }
    if before.status == TaskStatus::NeedsHuman && task.status != before.status && !before.stale {
        run::forgive_runs(change, task)?;
    }
    Ok(())
}

/// Like `save_task`, as the last step of an operation that returns the task.
pub(crate) fn save_and_view(
    change: &mut Change,
    topic: Topic,
    mut task: TaskRecord,
) -> Result<Task> {
    save_task(change, topic, &mut task)?;
    task.view(change)
}
