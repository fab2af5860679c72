//! What a task waits for: its dependencies, what its parents wait for, and its own sub-tasks.
//!
//! The fold derives this, so it holds whichever version wrote the journal and in whatever order the
//! tasks arrived. `settle` then journals what follows from it, for subscribers and older versions.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::TaskStatus::{Blocked, NeedsHuman};
use super::record::{TaskRecord, dependents_of};
use super::subtasks::{self, children_of, done_children_of, open_children_of};
use crate::Result;
use crate::base::ids::Uid;
use crate::kernel::change::Change;
use crate::kernel::reader::Named;
use crate::kernel::state::State;
use crate::kernel::topics::Topic;

/// Tasks whose journalled fields have not caught up with what was derived.
pub(super) const UNSETTLED: &str = "tasks/unsettled";
/// Parents whose sub-tasks must wait, by uid.
const HOLDING: &str = "tasks/holding";
/// `waits_for` names at most this many tasks.
const NAMED: usize = 10;

/// A task's open dependencies, by uid. Its length spares a rule from reading the task itself.
fn blockers_of(uid: &Uid) -> String {
    format!("blockers/{uid}")
}

/// What the fold works out about a task from other tasks.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Derived {
    /// Whether it waits, if the journalled `waiting` says otherwise.
    pub waits: Option<bool>,
    // These are not counts, so that a parent's record is not rewritten for each sub-task.
    pub has_children: bool,
    pub has_open_children: bool,
    pub has_done_children: bool,
}

impl Derived {
    /// Whether a sub-task is done, and none is open.
    pub fn are_children_done(&self) -> bool {
        self.has_done_children && !self.has_open_children
    }
}

impl TaskRecord {
    pub fn waits(&self) -> bool {
        self.derived.waits.unwrap_or(self.waiting)
    }

    /// A sub-task holds up its parent anyway. As a dependency too it would hold up itself.
    fn blocks(&self, dependent: &Uid) -> bool {
        !self.status.is_closed() && self.parent.as_ref() != Some(dependent)
    }

    fn is_set_aside(&self) -> bool {
        self.status == Blocked || (self.status == NeedsHuman && !self.stale)
    }

    fn is_held_by_parent(&self, state: &State) -> Result<bool> {
        self.part_of().map_or(Ok(false), |parent| state.is_marked(HOLDING, parent))
    }

    /// What `waiting` will be once it is saved, so that the same event can say so.
    pub(super) fn will_wait(&self, state: &State) -> Result<bool> {
        for uid in &self.after {
            if state.get::<Self>(uid)?.is_some_and(|other| other.blocks(&self.uid)) {
                return Ok(true);
            }
        }
        Ok(self.derived.has_open_children || self.is_held_by_parent(state)?)
    }

    /// The ids of the first few tasks that hold it up, itself or through a parent.
    pub fn waits_for(&self, state: &State) -> Result<Vec<String>> {
        if !self.waits() || self.status.is_closed() {
            return Ok(Vec::new());
        }
        let mut found = state.list::<Self>(&blockers_of(&self.uid)).first(NAMED)?;
        let mut is_held = self.is_held_by_parent(state)?;
        let mut parents = self.ancestors(state);
        while is_held && found.len() < NAMED {
            let Some(parent) = parents.next().transpose()? else { break };
            found.extend(state.list::<Self>(&blockers_of(&parent.uid)).first(NAMED - found.len())?);
            is_held = parent.is_held_by_parent(state)?;
            found.extend(parent.is_set_aside().then_some(parent));
        }
        found.sort_by_key(|task| task.number);
        let mut ids: Vec<String> = found.iter().take(NAMED).map(Named::id).collect();
        ids.dedup();
        Ok(ids)
    }
}

/// Brings what is derived up to date, after an event changed a task from `old` to `new`.
pub(super) fn derive(state: &mut State, old: Option<&TaskRecord>, new: &TaskRecord) -> Result<()> {
    let mut pending = Vec::new();
    let old_after = old.map_or(&[][..], |old| &old.after);
    if old_after != new.after {
        let (list, kept) = (blockers_of(&new.uid), new.after.iter().collect::<HashSet<_>>());
        for uid in old_after.iter().filter(|uid| !kept.contains(uid)) {
            state.mark(&list, uid, false)?;
        }
        for uid in &new.after {
            let blocks = state.get::<TaskRecord>(uid)?.is_some_and(|other| other.blocks(&new.uid));
            state.mark(&list, uid, blocks)?;
        }
    }
    if old.is_none_or(|old| {
        old.status.is_closed() != new.status.is_closed() || old.parent != new.parent
    }) {
        for uid in state.list::<TaskRecord>(&dependents_of(&new.uid)).uids()? {
            let (list, blocks) = (blockers_of(&uid), new.blocks(&uid));
            // Only the first dependency to open and the last to close change anything.
            if state.mark(&list, &new.uid, blocks)? && state.count(&list)? == u64::from(blocks) {
                pending.push(uid);
            }
        }
    }
    let (left, entered) = (old.map(sibling_lists).unwrap_or_default(), sibling_lists(new));
    // Likewise only the last sub-task to leave a list, and the first to enter it.
    for (task, lists, others, length) in
        [(old, &left, &entered, 0), (Some(new), &entered, &left, 1)]
    {
        for list in lists.iter().filter(|list| !others.contains(list)) {
            if state.count(list)? == length {
                pending.extend(task.and_then(|task| task.parent.clone()));
            }
        }
    }
    pending.extend(refresh(state, new)?);
    while let Some(uid) = pending.pop() {
        if let Some(task) = state.get::<TaskRecord>(&uid)? {
            pending.extend(refresh(state, &task)?);
        }
    }
    Ok(())
}

/// The lists of its parent's sub-tasks that a task is in.
fn sibling_lists(task: &TaskRecord) -> Vec<String> {
    task.parent.iter().map(children_of).chain(task.progress_list()).collect()
}

/// Derives one task's fields. Returns the sub-tasks that this affects.
fn refresh(state: &mut State, task: &TaskRecord) -> Result<Vec<Uid>> {
    let uid = &task.uid;
    let has_children = state.count(&children_of(uid))? > 0;
    let mut derived = Derived {
        waits: None,
        has_children,
        has_open_children: has_children && state.count(&open_children_of(uid))? > 0,
        has_done_children: has_children && state.count(&done_children_of(uid))? > 0,
    };
    let is_held = (!task.after.is_empty() && state.count(&blockers_of(uid))? > 0)
        || task.is_held_by_parent(state)?;
    let waits = is_held || derived.has_open_children || task.is_complete(&derived);
    derived.waits = Some(waits).filter(|waits| *waits != task.waiting);
    if derived != task.derived {
        state
            .set_derived::<TaskRecord>(uid, (derived != Derived::default()).then_some(&derived))?;
    }
    let holds = has_children && !task.status.is_closed() && (is_held || task.is_set_aside());
    if (has_children || task.derived.has_children) && state.mark(HOLDING, uid, holds)? {
        return state.list::<TaskRecord>(&children_of(uid)).uids();
    }
    Ok(Vec::new())
}

/// Journals what follows from the changes so far: tasks become ready or wait, and a parent closes or
/// opens with its sub-tasks. `save_task` calls it; call it after saving tasks in any other way.
pub(crate) fn settle(change: &mut Change) -> Result<()> {
    while change.count(UNSETTLED)? > 0 {
        let events = change.events.len();
        for uid in change.list::<TaskRecord>(UNSETTLED).uids()? {
            let mut task = change.load::<TaskRecord>(&uid)?;
            if subtasks::is_out_of_step(&task) {
                subtasks::follow_children(change, task)?;
            } else {
                task.waiting = task.waits();
                let topic = if task.is_ready() { Topic::TASK_READY } else { Topic::TASK_WAITING };
                change.save(topic, &task)?;
            }
        }
        // A damaged index must not keep a command spinning.
        if change.events.len() == events {
            break;
        }
    }
    Ok(())
}
