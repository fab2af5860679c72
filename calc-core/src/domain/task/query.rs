//! Reading tasks.

use super::TaskStatus::{self, Blocked, Doing, Done, Dropped, NeedsHuman, Review, Todo};
use super::record::{
    READY, TaskRecord, dependents_of, lists_of, meant_for_in, reviews_in, tagged_in,
};
use super::rows::ready_rows;
use super::subtasks::{as_trees, children_of, descendants};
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
    /// - `not_found`: the task in `after` or `parent` does not exist.
    pub struct ListTasks {
        texts {
            /// Only those that this handle owns or is assigned.
            owner,
            /// Only those that come after this task.
            after,
            /// Only the sub-tasks of this task. With `tree`, the task and all that is under it.
            parent,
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
            /// Only those that are neither done nor dropped.
            open,
            /// Put each task's sub-tasks straight after it.
            tree,
            /// Leave out the tasks that are reviews of others.
            without_reviews,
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

/// How much of each task a list must have.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Detail {
    Whole,
    /// What a row of text shows: its id, status, priority, title and tags, and where it stands.
    Row,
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
        let (tasks, omitted) = self.collect(reader, Detail::Whole, |task| task)?;
        Ok(TaskList { tasks, omitted })
    }

    /// What `convert` makes of each task of the list, and how many more tasks there are.
    pub(crate) fn collect<T>(
        &self,
        reader: &Reader,
        detail: Detail,
        convert: impl Fn(Task) -> T,
    ) -> Result<(Vec<T>, u64)> {
        let limit = row_limit(self.limit, self.all);
        let row = |task: TaskRecord| task.brief(reader).map(&convert);
        let tags = super::edit::tags_from(&self.tags)?;
        let is_wanted = |task: &TaskRecord| {
            let is_for = |name: &String| task.meant_for().any(|it| it == name);
            self.is_of_wanted_kind(task)
                && tags.iter().all(|tag| task.tags.contains(tag))
                && self.owner.as_ref().is_none_or(is_for)
        };
        if self.after.is_some() || self.parent.is_some() || self.tree {
            let TaskList { tasks, omitted } = self.arranged(reader, is_wanted)?;
            return Ok((tasks.into_iter().map(convert).collect(), omitted));
        }
        let (mut tasks, mut total) = (Vec::new(), 0);
        for status in self.statuses() {
            for list in lists_of(status).iter().filter(|list| !self.ready || **list == READY) {
                let filtered = tags.iter().map(|tag| tagged_in(list, tag));
                let filtered = filtered.chain(self.owner.iter().map(|it| meant_for_in(list, it)));
                let mut counted = Vec::new();
                for list in filtered {
                    counted.push((reader.count(&list)?, list));
                }
                let list = counted.iter().min().map_or(*list, |(_, shortest)| shortest);
                let records = tasks_in(reader, list, status);
                // The rows that are left out are read only where no list has their count.
                if counted.len() + usize::from(self.without_reviews) > 1 {
                    for task in records {
                        let Some(task) = Some(task?).filter(is_wanted) else { continue };
                        total += 1;
                        if tasks.len() < limit {
                            tasks.push(row(task)?);
                        }
                    }
                    continue;
                }
                let reviews =
                    if self.without_reviews { reader.count(&reviews_in(list))? } else { 0 };
                total += reader.count(list)? - reviews;
                let room = limit - tasks.len();
                let rows = if detail == Detail::Row && list == READY {
                    let is_hidden = |task: &Task| self.without_reviews && task.review_of.is_some();
                    let rows =
                        ready_rows(reader).filter(|task| !task.as_ref().is_ok_and(is_hidden));
                    rows.take(room).map(|task| task.map(&convert)).collect::<Result<_>>()?
                } else if reviews > 0 {
                    let work =
                        records.first_where(room, |task| Ok(self.is_of_wanted_kind(task)))?;
                    work.into_iter().map(row).collect::<Result<_>>()?
                } else {
                    records.map_first(room, row)?
                };
                match tasks.is_empty() {
                    true => tasks = rows,
                    false => tasks.extend(rows),
                }
            }
        }
        let omitted = total.saturating_sub(tasks.len() as u64);
        Ok((tasks, omitted))
    }

    fn is_of_wanted_kind(&self, task: &TaskRecord) -> bool {
        !self.without_reviews || task.pair.is_none()
    }

    fn statuses(&self) -> impl Iterator<Item = TaskStatus> {
        LISTING_ORDER.into_iter().filter(|status| {
            self.status.is_none_or(|only| only == *status) && !(self.open && status.is_closed())
        })
    }

    /// A list that must be read whole to be put in order. The tasks after or under one task have
    /// lists of their own, so no other task is read.
    fn arranged(
        &self,
        reader: &Reader,
        is_wanted: impl Fn(&TaskRecord) -> bool,
    ) -> Result<TaskList> {
        let find = |id: &Option<String>| id.as_ref().map(|id| reader.find::<TaskRecord>(id));
        let (after, parent) = (find(&self.after).transpose()?, find(&self.parent).transpose()?);
        let mut found: Vec<TaskRecord> = match (parent, &after) {
            (Some(parent), _) if self.tree => {
                let below = descendants(reader, &parent.uid, children_of)?;
                let below = below.iter().map(|uid| reader.load(uid));
                [Ok(parent)].into_iter().chain(below).collect::<Result<_>>()?
            }
            (Some(parent), _) => reader.list(&children_of(&parent.uid)).all()?,
            (None, Some(after)) => reader.list(&dependents_of(&after.uid)).all()?,
            (None, None) => {
                let tasks = self.statuses().flat_map(|status| tasks_with_status(reader, status));
                tasks.collect::<Result<_>>()?
            }
        };
        found.retain(|task| {
            self.statuses().any(|status| status == task.status)
                && (!self.ready || task.is_ready())
                && after.as_ref().is_none_or(|after| task.after.contains(&after.uid))
                && is_wanted(task)
        });
        found.sort_by_key(|task| {
            let group = LISTING_ORDER.iter().position(|status| *status == task.status);
            (group, std::cmp::Reverse(task.closed_at), task.waits(), task.priority)
        });
        let rows: Vec<&TaskRecord> = match self.tree {
            true => as_trees(&found).into_iter().map(|(task, _)| task).collect(),
            false => found.iter().collect(),
        };
        let rows = rows.into_iter().take(row_limit(self.limit, self.all));
        let tasks = rows.map(|task| task.clone().brief(reader)).collect::<Result<Vec<_>>>()?;
        Ok(TaskList { omitted: (found.len() - tasks.len()) as u64, tasks })
    }
}
