//! The part of the board that `--task` limits the orchestrator to.

use std::collections::HashSet;

use calc_core::{ListTasks, Result, ShowTask, Store, Task, TaskStatus};

use super::Hold;

/// Some tasks with their sub-tasks and their reviews, or else every task.
#[derive(Debug, Default)]
pub(super) struct Scope {
    ids: Option<HashSet<String>>,
    /// Those of them that wait for a task outside it.
    pub holds: Vec<Hold>,
}

impl Scope {
    pub fn of(store: &Store, named: &[String]) -> Result<Self> {
        if named.is_empty() {
            return Ok(Self::default());
        }
        let named = named.iter().map(|id| Ok(store.run(ShowTask::new(id))?.id));
        let mut ids = named.collect::<Result<HashSet<_>>>()?;
        let all = store.run(ListTasks::new().all(true))?.tasks;
        loop {
            let is_inside =
                |task: &&Task| task.parent.iter().chain(&task.review_of).any(|id| ids.contains(id));
            let found: Vec<_> =
                all.iter().filter(|task| !ids.contains(&task.id)).filter(is_inside).collect();
            if found.is_empty() {
                break;
            }
            ids.extend(found.into_iter().map(|task| task.id.clone()));
        }
        let outside = all.iter().filter(|task| !task.status.is_closed() && !ids.contains(&task.id));
        let outside: HashSet<_> = outside.map(|task| &task.id).collect();
        let hold = |task: &Task| {
            let other = task.after.iter().chain(&task.waits_for).find(|id| outside.contains(id))?;
            let reason = format!("it waits for {other}, which --task leaves out");
            Some(Hold { task: task.id.clone(), reason, until: None })
        };
        let queued =
            all.iter().filter(|task| task.status == TaskStatus::Todo && ids.contains(&task.id));
        Ok(Self { holds: queued.filter_map(hold).collect(), ids: Some(ids) })
    }

    pub fn has(&self, id: &str) -> bool {
        self.ids.as_ref().is_none_or(|ids| ids.contains(id))
    }

    /// A review that was created since the scope was read belongs to it too.
    pub fn covers(&self, task: &Task) -> bool {
        self.has(&task.id) || task.review_of.as_ref().is_some_and(|subject| self.has(subject))
    }
}
