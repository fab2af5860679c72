//! Reading tasks.

use super::TaskStatus::{self, Blocked, Doing, Done, Dropped, NeedsHuman, Review, Todo};
use super::record::{READY, TaskRecord, dependents_of, lists_of};
use crate::kernel::reader::{Reader, row_limit};
use crate::kernel::state::{Order, Records, State};
use crate::{Result, Task};

/// The statuses that need attention come first.
const LISTING_ORDER: [TaskStatus; 7] = [NeedsHuman, Doing, Review, Blocked, Todo, Done, Dropped];

input! {
    /// One task, with its notes, findings and log entries.
    ///
    /// # Errors
    /// - `not_found`: there is no such task.
    pub struct ShowTask {
        required {
            /// The task.
            id: String,
        }
    }

    /// Tasks of every status unless filtered: open ones first by priority, then the latest closed.
    ///
    /// # Errors
    /// - `invalid_input`: a tag is not valid.
    /// - `not_found`: the task in `after` does not exist.
    pub struct ListTasks {
        texts {
            /// Only those that this handle owns or is assigned.
            owner,
            /// Only those that come after this task.
            after,
        }
        lists {
            /// Only those with all of these tags.
            tags,
        }
        options {
            /// Only those with this status.
            status: TaskStatus,
            /// The most rows to return. The default is 50.
            limit: u32,
        }
        flags {
            /// Only those that can be claimed now.
            ready,
            /// Return every row.
            all,
        }
    }
}

output! {
    /// Some tasks.
    pub struct TaskList {
        /// The rows.
        tasks: Vec<Task>,
        /// How many more there are.
        omitted: u64,
    }
}

fn tasks_in<'a>(state: &'a State, list: &str, status: TaskStatus) -> Records<'a, TaskRecord> {
    state.list_by(list, if status.is_closed() { Order::Descending } else { Order::Ascending })
}

/// The tasks of a status, in the board's order.
pub(crate) fn tasks_with_status(
    state: &State,
    status: TaskStatus,
) -> impl Iterator<Item = Result<TaskRecord>> {
    lists_of(status).iter().flat_map(move |list| tasks_in(state, list, status))
}

pub(crate) fn count_tasks(state: &State, status: TaskStatus) -> Result<u64> {
    lists_of(status).iter().map(|list| state.count(list)).sum()
}

impl ShowTask {
    pub(crate) fn answer(&self, reader: &Reader) -> Result<Task> {
        reader.find::<TaskRecord>(&self.id)?.view(reader)
    }
}

impl ListTasks {
    pub(crate) fn answer(&self, reader: &Reader) -> Result<TaskList> {
        let limit = row_limit(self.limit, self.all);
        let tags = super::edit::tags_from(&self.tags)?;
        let is_filtered = !tags.is_empty() || self.owner.is_some();
        let is_wanted = |task: &TaskRecord| {
            let is_for = |name: &String| {
                task.assignee.as_ref() == Some(name)
                    || task.owner.as_ref().is_some_and(|owner| owner.answers_to(name))
            };
            tags.iter().all(|tag| task.tags.contains(tag)) && self.owner.as_ref().is_none_or(is_for)
        };
        if let Some(id) = &self.after {
            return self.dependents(reader, id, is_wanted);
        }
        let (mut tasks, mut total) = (Vec::new(), 0);
        let statuses = LISTING_ORDER.into_iter();
        for status in statuses.filter(|status| self.status.is_none_or(|only| only == *status)) {
            for list in lists_of(status).iter().filter(|list| !self.ready || **list == READY) {
                let records = tasks_in(reader, list, status);
                // Only a filter makes it necessary to read the rows that are left out.
                if !is_filtered {
                    let rows = records.map_first(limit - tasks.len(), |task| task.brief(reader))?;
                    match tasks.is_empty() {
                        true => tasks = rows,
                        false => tasks.extend(rows),
                    }
                    total += reader.count(list)?;
                    continue;
                }
                for task in records {
                    let Some(task) = Some(task?).filter(is_wanted) else { continue };
                    total += 1;
                    if tasks.len() < limit {
                        tasks.push(task.brief(reader)?);
                    }
                }
            }
        }
        Ok(TaskList { omitted: total.saturating_sub(tasks.len() as u64), tasks })
    }

    /// The tasks that come after one task. They have their own list, so no other task is read.
    fn dependents(
        &self,
        reader: &Reader,
        id: &str,
        is_wanted: impl Fn(&TaskRecord) -> bool,
    ) -> Result<TaskList> {
        let list = dependents_of(&reader.find::<TaskRecord>(id)?.uid);
        let mut found = reader.list::<TaskRecord>(&list).first_where(usize::MAX, |task| {
            let has_status = self.status.is_none_or(|only| only == task.status);
            Ok(has_status && (!self.ready || task.is_ready()) && is_wanted(task))
        })?;
        found.sort_by_key(|task| {
            let group = LISTING_ORDER.iter().position(|status| *status == task.status);
            (group, std::cmp::Reverse(task.closed_at), task.waiting, task.priority)
        });
        let total = found.len();
        let rows = found.into_iter().take(row_limit(self.limit, self.all));
        let tasks = rows.map(|task| task.brief(reader)).collect::<Result<Vec<_>>>()?;
        Ok(TaskList { omitted: (total - tasks.len()) as u64, tasks })
    }
}
