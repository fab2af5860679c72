//! The store at a glance.

use crate::domain::concern::{self, ConcernRecord};
use crate::domain::objective::ObjectiveRecord;
use crate::domain::task::record::READY;
use crate::domain::{lock, message, session, task};
use crate::kernel::reader::Reader;
use crate::{Agent, Concern, Lease, Result, Task, TaskStatus};

const ROWS: usize = 50;

input! {
    /// The store at a glance.
    ///
    /// # Errors
    /// Only those that any call can return.
    pub struct ShowStatus {}
}

output! {
    /// How many tasks have each status.
    pub struct TaskCounts {
        /// In the queue.
        todo: u64,
        /// Those in the queue that wait on nothing.
        ready: u64,
        /// Claimed.
        doing: u64,
        /// Waiting for a review.
        review: u64,
        /// Blocked.
        blocked: u64,
        /// Waiting for a person.
        needs_human: u64,
        /// Finished.
        done: u64,
        /// Given up.
        dropped: u64,
    }

    /// The store at a glance. Each list holds its first 50.
    pub struct Status {
        /// The caller's handle.
        handle: String,
        /// What the team is working towards; empty if nothing was set.
        objective: String,
        /// How many tasks have each status.
        counts: TaskCounts,
        /// The tasks that wait for a person.
        needs_human: Vec<Task>,
        /// What else waits for a person.
        concerns: Vec<Concern>,
        /// The tasks in progress.
        doing: Vec<Task>,
        /// The tasks in review.
        review: Vec<Task>,
        /// The finished tasks that are ready to land.
        #[serde(default)]
        to_land: Vec<Task>,
        /// The roster, and everybody else who is active.
        agents: Vec<Agent>,
        /// The locks that are held.
        locks: Vec<Lease>,
        /// How many new messages the caller has.
        unread: u64,
    }
}

pub(crate) fn task_counts(reader: &Reader) -> Result<TaskCounts> {
    Ok(TaskCounts {
        todo: task::count_tasks(reader, TaskStatus::Todo)?,
        ready: reader.count(READY)?,
        doing: task::count_tasks(reader, TaskStatus::Doing)?,
        review: task::count_tasks(reader, TaskStatus::Review)?,
        blocked: task::count_tasks(reader, TaskStatus::Blocked)?,
        needs_human: task::count_tasks(reader, TaskStatus::NeedsHuman)?,
        done: task::count_tasks(reader, TaskStatus::Done)?,
        dropped: task::count_tasks(reader, TaskStatus::Dropped)?,
    })
}

impl ShowStatus {
    pub(crate) fn answer(&self, reader: &Reader) -> Result<Status> {
        let tasks = |status| {
            task::tasks_with_status(reader, status)
                .take(ROWS)
                .map(|task| task?.brief(reader))
                .collect::<Result<_>>()
        };
        let unread = message::unread_mail(reader, ROWS)?;
        Ok(Status {
            handle: reader.actor.handle.clone(),
            objective: ObjectiveRecord::current(reader)?.text,
            counts: task_counts(reader)?,
            needs_human: tasks(TaskStatus::NeedsHuman)?,
            concerns: reader
                .list(concern::OPEN)
                .first(ROWS)?
                .into_iter()
                .map(ConcernRecord::view)
                .collect(),
            doing: tasks(TaskStatus::Doing)?,
            review: tasks(TaskStatus::Review)?,
            to_land: task::landing::ready_to_land(reader)
                .map_first(ROWS, |task| task.brief(reader))?,
            agents: session::list_agents(reader)?,
            locks: lock::live_leases(reader)?.into_iter().take(ROWS).collect(),
            unread: unread.messages.len() as u64 + unread.omitted,
        })
    }
}
