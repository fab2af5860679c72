//! Sub-tasks: a parent's progress, how it closes with them, and the order of a tree.

use std::collections::{HashMap, HashSet};

use super::TaskStatus::{Doing, Done, Dropped, Todo};
use super::flow::end_work_on;
use super::record::{TaskRecord, store_task};
use super::waiting::Derived;
use crate::base::ids::{self, Uid};
use crate::base::text;
use crate::kernel::change::Change;
use crate::kernel::journal::StoredEvent;
use crate::kernel::reader::{Named, Reader};
use crate::kernel::record_kind::HasPrefix;
use crate::kernel::state::{Record, State};
use crate::kernel::topics::Topic;
use crate::{Error, ErrorCode, Evidence, Result};

output! {
    /// How far a task's own sub-tasks are. Dropped ones do not count.
    pub struct TaskProgress {
        /// How many there are.
        total: u64,
        /// How many are done.
        done: u64,
        /// How many are open.
        open: u64,
    }
}

impl std::fmt::Display for TaskProgress {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} of {} done", self.done, text::counted(self.total, "sub-task"))
    }
}

/// A task's sub-tasks, by number.
pub(crate) fn children_of(uid: &Uid) -> String {
    format!("children/{uid}")
}

pub(super) fn open_children_of(uid: &Uid) -> String {
    format!("open-children/{uid}")
}

/// In the order that they closed.
pub(super) fn done_children_of(uid: &Uid) -> String {
    format!("done-children/{uid}")
}

/// One key, a parent's id. It spares each sub-task from reading a parent whose body may be long.
pub(super) fn id_of_parent(uid: &Uid) -> String {
    format!("parent-id/{uid}")
}

impl TaskRecord {
    pub fn parent_id(&self, state: &State) -> Result<Option<String>> {
        self.parent.as_ref().map_or(Ok(None), |uid| Ok(state.sort_keys(&id_of_parent(uid))?.pop()))
    }

    /// The list in which it counts towards its parent's progress.
    pub(super) fn progress_list(&self) -> Option<String> {
        let list = if self.status == Done { done_children_of } else { open_children_of };
        self.part_of().filter(|_| self.status != Dropped).map(list)
    }

    /// The parent that waits for it. An import may have put a task after its own parent, and then
    /// that order wins, since each would otherwise wait for the other.
    pub fn part_of(&self) -> Option<&Uid> {
        self.parent.as_ref().filter(|parent| **parent != self.uid && !self.after.contains(parent))
    }

    /// Its parent, that one's parent, and so on. A cycle, which an old import may hold, ends it.
    pub fn ancestors<'a>(&self, state: &'a State) -> impl Iterator<Item = Result<Self>> + use<'a> {
        let (mut next, mut seen) = (self.parent.clone(), HashSet::from([self.uid.clone()]));
        std::iter::from_fn(move || {
            let uid = next.take().filter(|uid| seen.insert(uid.clone()))?;
            let parent = state.get::<Self>(&uid).transpose()?;
            Some(parent.inspect(|parent| next = parent.parent.clone()))
        })
    }

    /// The tasks that it comes after, itself or through a parent, and its finished sub-tasks.
    pub fn foundations(&self, state: &State) -> Result<Vec<Uid>> {
        let (mut found, mut child) = (self.after.clone(), self.uid.clone());
        for parent in self.ancestors(state) {
            let parent = parent?;
            for uid in parent.after.into_iter().filter(|uid| *uid != child) {
                // A parent that comes after its own sub-task does not pass that on to the others.
                let other = state.get::<Self>(&uid)?;
                if other.is_some_and(|other| other.parent.as_ref() != Some(&parent.uid)) {
                    found.push(uid);
                }
            }
            child = parent.uid;
        }
        if self.derived.has_done_children {
            found.extend(state.list::<Self>(&done_children_of(&self.uid)).uids()?);
        }
        let mut seen = HashSet::from([self.uid.clone()]);
        found.retain(|uid| seen.insert(uid.clone()));
        Ok(found)
    }

    pub fn builds_on(&self, reader: &Reader) -> Result<Vec<String>> {
        reader.ids_of::<Self>(&self.foundations(reader)?)
    }

    pub fn progress(&self, state: &State) -> Result<Option<TaskProgress>> {
        if !self.derived.has_done_children && !self.derived.has_open_children {
            return Ok(None);
        }
        let done = state.count(&done_children_of(&self.uid))?;
        let open = state.count(&open_children_of(&self.uid))?;
        Ok(Some(TaskProgress { total: done + open, done, open }))
    }

    /// Read from the list's keys, so that a wide parent costs no more than its ids.
    pub(super) fn child_ids(&self, state: &State) -> Result<Vec<String>> {
        if !self.derived.has_children {
            return Ok(Vec::new());
        }
        let places = state.sort_keys(&children_of(&self.uid))?;
        let numbers = places.iter().filter_map(|place| place.parse().ok());
        Ok(numbers.map(|number| ids::display(Self::PREFIX, number)).collect())
    }

    /// Whether its sub-tasks were all the work that it had, and they are over.
    pub(super) fn is_complete(&self, derived: &Derived) -> bool {
        let has_own_work = !self.criteria.is_empty()
            || self.kept_open
            || self.round > 0
            || self.work_branch.is_some();
        matches!(self.status, Todo | Doing) && derived.are_children_done() && !has_own_work
    }

    /// Refuses while it has open sub-tasks. `action` completes "cannot be …".
    pub fn check_no_open_children(&self, state: &State, action: &str) -> Result<()> {
        if !self.derived.has_open_children {
            return Ok(());
        }
        let open = text::counted(state.count(&open_children_of(&self.uid))?, "open sub-task");
        let id = self.id();
        let hint = format!("Finish or drop those first: `calc task list --parent {id} --open`.");
        let message = format!("{id} has {open}, so it cannot be {action}");
        Err(Error::new(ErrorCode::WrongState, message, hint))
    }
}

/// Whether `follow_children` has something to do.
pub(super) fn is_out_of_step(task: &TaskRecord) -> bool {
    let has_more_to_do = task.derived.has_open_children || !task.criteria.is_empty();
    task.is_complete(&task.derived)
        || (task.closed_with_children && task.status == Done && has_more_to_do)
        || (task.kept_open && task.derived.has_open_children)
}

/// Closes a parent with its last sub-task, and opens it again with the next.
pub(super) fn follow_children(change: &mut Change, mut task: TaskRecord) -> Result<()> {
    if task.is_complete(&task.derived) {
        task.evidence = Some(Evidence {
            verified: true,
            subtasks: change.count(&done_children_of(&task.uid))?,
            ..Evidence::default()
        });
        task.set_status(Done, None);
        task.closed_with_children = true;
        store_task(change, Topic::TASK_DONE, &mut task)?;
        end_work_on(change, &task)
    } else if task.closed_with_children && task.status == Done {
        (task.owner, task.evidence) = (None, None);
        task.set_status(Todo, None);
        store_task(change, Topic::TASK_REOPENED, &mut task)
    } else {
        task.kept_open = false;
        change.save(Topic::INTERNAL, &task)
    }
}

/// Whether `follow_children` closed a parent with this event. A sync works that out afresh.
pub(crate) fn closes_with_children(event: &StoredEvent) -> bool {
    event.kind == TaskRecord::KIND
        && !event.new
        && event.set.get("closed_with_children").is_some_and(|closed| closed == true)
}

/// The tasks under a task, parents first. `list` is `children_of` or a part of it.
pub(super) fn descendants(state: &State, uid: &Uid, list: fn(&Uid) -> String) -> Result<Vec<Uid>> {
    let (mut found, mut seen, mut next) = (vec![uid.clone()], HashSet::from([uid.clone()]), 0);
    while let Some(parent) = found.get(next) {
        let children = state.list::<TaskRecord>(&list(parent)).uids()?;
        found.extend(children.into_iter().filter(|child| seen.insert(child.clone())));
        next += 1;
    }
    Ok(found.split_off(1))
}

/// Puts each task after its parent, if that is among them, and gives its depth. A tree takes the
/// place of its first member, and siblings go by number.
pub(crate) fn as_trees(tasks: &[TaskRecord]) -> Vec<(&TaskRecord, usize)> {
    let by_uid: HashMap<&Uid, &TaskRecord> = tasks.iter().map(|task| (&task.uid, task)).collect();
    let mut children: HashMap<&Uid, Vec<&TaskRecord>> = HashMap::new();
    for task in tasks {
        task.parent.iter().for_each(|parent| children.entry(parent).or_default().push(task));
    }
    let (mut rows, mut placed) = (Vec::new(), HashSet::new());
    for task in tasks {
        let (mut root, mut climbed) = (task, HashSet::new());
        while !placed.contains(&root.uid)
            && climbed.insert(&root.uid)
            && let Some(parent) = root.parent.as_ref().and_then(|parent| by_uid.get(parent))
        {
            root = parent;
        }
        let mut pending = vec![(root, 0)];
        while let Some((task, depth)) = pending.pop() {
            if placed.insert(&task.uid) {
                rows.push((task, depth));
                let mut below = children.remove(&task.uid).unwrap_or_default();
                below.sort_by_key(|child| std::cmp::Reverse(child.number));
                pending.extend(below.into_iter().map(|child| (child, depth + 1)));
            }
        }
    }
    rows
}
