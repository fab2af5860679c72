//! The store at a glance.

use crate::domain::concern::{self, ConcernRecord};
use crate::domain::needs::Needs;
use crate::domain::objective::ObjectiveRecord;
use crate::domain::task::record::{READY, lists_of, reviews_in};
use crate::domain::{lock, message, session, task};
use crate::kernel::reader::Reader;
use crate::{Agent, Concern, Lease, Need, Result, Task, TaskStatus};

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
    #[derive(Default)]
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
        /// What needs the person, the most pressing kind first.
        #[serde(default)]
        needs: Vec<Need>,
        /// How many more things need the person. The list has up to 50 of each kind.
        #[serde(default)]
        needs_omitted: u64,
        /// How many tasks have each status, reviews included.
        counts: TaskCounts,
        /// The same without reviews, which is the measure of progress.
        #[serde(default)]
        work: TaskCounts,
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

/// `count` gives the length of one list of tasks.
fn task_counts(count: impl Fn(&str) -> Result<u64>) -> Result<TaskCounts> {
    let with = |status| lists_of(status).iter().map(|list| count(list)).sum::<Result<u64>>();
    Ok(TaskCounts {
        todo: with(TaskStatus::Todo)?,
        ready: count(READY)?,
        doing: with(TaskStatus::Doing)?,
        review: with(TaskStatus::Review)?,
        blocked: with(TaskStatus::Blocked)?,
        needs_human: with(TaskStatus::NeedsHuman)?,
        done: with(TaskStatus::Done)?,
        dropped: with(TaskStatus::Dropped)?,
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
        let needs = Needs::of(reader, ROWS)?;
        Ok(Status {
            handle: reader.actor.handle.clone(),
            objective: ObjectiveRecord::current(reader)?.text,
            needs: needs.list,
            needs_omitted: needs.omitted,
            counts: task_counts(|list| reader.count(list))?,
            work: task_counts(|list| Ok(reader.count(list)? - reader.count(&reviews_in(list))?))?,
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
