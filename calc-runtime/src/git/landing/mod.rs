//! Landing: a merge queue that brings finished work to the user's branch.
//!
//! Each task is merged in a scratch checkout, committed as the user, and checked. Only then does the
//! branch move. A landing can be killed at any point, because the next one recognises what the
//! branch already has.

use std::path::Path;

use calc_core::internal::own;
use calc_core::{
    Error, ErrorCode, ListTasks, Project, RecordLanding, Result, ShowTask, Store, SurveyWork, Task,
    TaskStatus,
};
use serde::{Deserialize, Serialize};

use super::queue::{self, Standing};
use super::worktree::Worktree;

mod branch;
mod commits;
mod lander;
mod tidy;
mod user;

pub(crate) use branch::Branch;
pub(crate) use lander::Lander;

/// In the store: the branch and the tasks that were last searched for work that the user merged.
const SEARCHED: &str = "local/landing.searched";

/// Lands finished tasks on the branch that is checked out, each after the tasks that it depends on.
/// It carries on past a task that does not land, and is safe to repeat. Nothing is pushed.
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct LandTasks {
    /// The tasks.
    #[serde(default)]
    pub ids: Vec<String>,
    /// Every task that is ready to land.
    #[serde(default)]
    pub all: bool,
    /// Say what would happen. Nothing is changed, and no hook, set-up or check is run.
    #[serde(default)]
    pub dry_run: bool,
    /// Make one commit for each task.
    #[serde(default)]
    pub squash: bool,
}

/// A task whose work is now on a branch.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Landing {
    /// The task.
    #[serde(flatten)]
    pub task: Task,
    /// The branch.
    pub branch: String,
    /// Whether the branch had the work already, so that it did not move.
    #[serde(default)]
    pub was_there: bool,
    /// Its worktree, if that was kept.
    pub kept_worktree: Option<String>,
    /// Why the worktree was kept.
    pub kept_because: Option<String>,
}

/// A task that did not land. The branch is as it was before its turn.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct NotLanded {
    /// The task.
    pub id: String,
    /// Whether it goes back to an agent. Otherwise it stays ready to land.
    pub sent_back: bool,
    /// The kind of refusal.
    pub code: ErrorCode,
    /// Why.
    pub reason: String,
    /// The next step.
    pub hint: String,
}

/// What a landing did, or in a dry run what it would do.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct LandingReport {
    /// The branch.
    pub branch: String,
    /// Whether nothing was changed.
    pub dry_run: bool,
    /// The tasks whose work is on the branch, in the order that they landed.
    pub tasks: Vec<Landing>,
    /// The others.
    pub not_landed: Vec<NotLanded>,
    /// What else needs a look, such as a worktree that was kept earlier.
    pub warnings: Vec<String>,
}

impl NotLanded {
    /// The same as an error.
    pub fn error(&self) -> Error {
        Error::new(self.code, format!("{} was not landed: {}", self.id, self.reason), &self.hint)
    }
}

impl LandTasks {
    /// Lands in the project that holds the folder `start`. A handle that is
    /// [`interruptible`](Store::interruptible) ends the landing that is under way.
    pub fn run(&self, store: &Store, start: &Path) -> Result<LandingReport> {
        self.run_reporting(store, start, &|_| {})
    }

    /// Like `run`, and calls `progress` with a line before each check.
    pub fn run_reporting(
        &self,
        store: &Store,
        start: &Path,
        progress: &dyn Fn(&str),
    ) -> Result<LandingReport> {
        if self.all != self.ids.is_empty() {
            return Err(Error::invalid(
                "name the tasks to land, or ask for all",
                "Do one of the two.",
            ));
        }
        let project = Project::find(start)?;
        // This fails if agents.yaml is invalid. There would then seem to be no check.
        store.run(SurveyWork::new())?;
        let asked = self.ids.iter().map(|id| finished(store, &project, id));
        let mut ids = asked.collect::<Result<Vec<_>>>()?;
        if self.all {
            ids = unlanded(store, start)?.into_iter().map(|task| task.id).collect();
        }
        let (branch, settings) = (&Branch::current(&project)?, store.config());
        let (project, settings) = (&project, settings.orchestrator());
        Lander { store, project, settings, branch, options: self, progress }.land(&ids)
    }
}

/// The id of a task that was named, if it is one that can be landed.
fn finished(store: &Store, project: &Project, id: &str) -> Result<String> {
    let task = store.run(ShowTask::new(id))?;
    let id = &task.id;
    let refuse = |message: String, hint: &str| Error::new(ErrorCode::WrongState, message, hint);
    if let Some(subject) = &task.review_of {
        return Err(refuse(format!("{id} is a review"), &format!("Land {subject}.")));
    } else if task.status != TaskStatus::Done {
        let hint = match task.conflict {
            Some(_) => "It was sent back. `calc orchestrate` gives it to an agent.",
            None => "Only approved or finished work is landed.",
        };
        return Err(refuse(format!("{id} is not done: its status is {}", task.status), hint));
    }
    let commit = project.git_folder().map(|_| super::work::finished_commit(project, &task));
    if commit.transpose()?.flatten().is_none() && task.progress.is_none() {
        let hint = "`calc task show` says what backs it.";
        return Err(Error::new(ErrorCode::NoEvidence, format!("{id} has no commit to land"), hint));
    }
    Ok(task.id)
}

/// The finished tasks that are ready to land, in the order that they finished.
pub fn unlanded(store: &Store, folder: impl AsRef<Path>) -> Result<Vec<Task>> {
    let project = Project::find(folder)?;
    let labels = Worktree::labels(&project)?;
    let mut tasks = store.run(ListTasks::new().status(TaskStatus::Done).all(true))?.tasks;
    tasks.retain(|task| {
        // Work that the user merged may have gone to another branch, only to be tried out.
        let is_unsettled = task.landed.as_ref().is_none_or(|landed| landed.by_hand);
        task.to_land || (is_unsettled && task.review_of.is_none() && labels.contains(&task.id))
    });
    tasks.reverse();
    Ok(tasks)
}

/// Lands a finished task on the branch that is checked out in `folder`, as [`LandTasks`] does.
pub fn land(store: &Store, folder: impl AsRef<Path>, id: &str) -> Result<Landing> {
    let options = LandTasks { ids: vec![id.to_owned()], ..LandTasks::default() };
    let mut report = options.run(store, folder.as_ref())?;
    match (report.not_landed.first(), report.tasks.pop()) {
        (Some(first), _) => Err(first.error()),
        (None, Some(landing)) => Ok(landing),
        (None, None) => {
            Err(Error::new(ErrorCode::WrongState, format!("{id} has changed"), "Try again."))
        }
    }
}

/// Finds the tasks whose work the user has merged or squashed into the current branch, records
/// that where the store can be written, and returns their ids.
pub(crate) fn recognise(store: &Store, folder: &Path, tasks: &[Task]) -> Result<Vec<String>> {
    let project = Project::find(folder)?;
    let branch = Branch::current(&project)?;
    let (tip, memo) = (branch.tip()?, project.required_store()?.join(SEARCHED));
    let versions: Vec<_> = tasks.iter().map(|task| (&task.id, task.updated_at)).collect();
    let key = crate::trust::fingerprint(&(&tip, versions));
    if own::read(&memo).is_ok_and(|searched| searched == key.as_bytes()) {
        return Ok(Vec::new());
    }
    let ids: Vec<_> = tasks.iter().map(|task| task.id.clone()).collect();
    let mut found = Vec::new();
    for entry in queue::in_order(store, &project, &tip, &ids)? {
        if let (Standing::Present { work, at }, true) = (entry.standing, entry.task.to_land) {
            // From a sandbox the store may be read-only. The answer is right all the same.
            let _ = store.run(
                RecordLanding::new(&entry.task.id, &branch.name, at, work.commit).by_hand(true),
            );
            found.push(entry.task.id);
        }
    }
    if found.is_empty() {
        let _ = own::write(&memo, key.as_bytes());
    }
    Ok(found)
}
