//! The task in which an agent breaks a document down. `formats::import` queues the plan that it writes.

use serde::{Deserialize, Serialize};

use super::TaskStatus::{Done, Dropped};
use super::record::{TaskRecord, save_and_view};
use crate::base::ids::Uid;
use crate::base::text;
use crate::kernel::change::Change;
use crate::kernel::reader::{Named, Reader};
use crate::kernel::topics::Topic;
use crate::{AddTask, Error, ErrorCode, PathKind, Place, Result, Task};

/// Planning tasks that are done, and whose plan nobody has accepted.
pub(crate) const TO_ACCEPT: &str = "tasks/plans-to-accept";

const INSTRUCTIONS: &str = include_str!("PLANNING.md");
const CRITERIA: [&str; 4] = [
    "Every requirement in the document is in a task, and no task goes beyond the document",
    "One agent can finish each task without sub-tasks in one sitting, from its text alone",
    "Each of those names its files, and has criteria that a reviewer can check",
    "A task comes after every task whose work it needs or whose files it changes too",
];
/// A copy must leave room for the instructions in a task's details.
const MAX_COPY_BYTES: usize = text::MAX_TEXT_BYTES / 2;

input! {
    /// Adds a task in which an agent breaks a document into a plan, which another agent reviews.
    /// The plan's tasks are queued only by `accept_plan`.
    ///
    /// # Errors
    /// - `not_found`: there is no such file and `after` is empty, or a task in it does not exist.
    /// - `invalid_input`: the document is a folder, or is uncommitted and is empty or not text.
    /// - `too_large`: it is uncommitted and larger than 512 KiB.
    /// - `wrong_state`: an earlier plan of the document is still being written or reviewed.
    /// - `unknown_agent`: `to` is not a known agent or handle.
    pub struct StartPlan {
        required {
            /// The document's path. If it is not committed, the task holds a copy of it.
            document: String,
        }
        texts {
            /// The agent that should write the plan, or `auto` to let routing choose.
            to,
        }
        lists {
            /// Tasks that must close first, such as the one that writes the document.
            after,
        }
    }
}

output! {
    /// What a planning task is about.
    pub struct Planning {
        /// The document that it breaks down.
        document: String,
        /// The plan's markdown file.
        file: String,
        /// Once the plan is accepted, the parent of its tasks.
        accepted_as: Option<String>,
    }
}

/// What makes a task a planning task.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct PlanLink {
    pub document: String,
    pub file: String,
    /// The task's details end with the document.
    pub has_copy: bool,
    pub accepted_as: Option<Uid>,
}

impl PlanLink {
    pub fn view(&self, reader: &Reader) -> Result<Planning> {
        let accepted_as = reader.id_of::<TaskRecord>(self.accepted_as.as_ref())?;
        Ok(Planning { document: self.document.clone(), file: self.file.clone(), accepted_as })
    }
}

/// The planning tasks that write a file.
pub(super) fn planned_in(file: &str) -> String {
    format!("plans/{file}")
}

impl TaskRecord {
    pub fn has_plan_to_accept(&self) -> bool {
        self.status == Done && self.plan.as_ref().is_some_and(|plan| plan.accepted_as.is_none())
    }
}

/// The planning task that has this id, or that writes this file.
pub(crate) fn find_planning(reader: &Reader, typed: &str) -> Result<(TaskRecord, PlanLink)> {
    let hint = "`calc task list --tag plan` lists the planning tasks.";
    let task = match typed.to_lowercase().ends_with(".md") {
        false => reader.find::<TaskRecord>(typed)?,
        true => {
            let writers = reader.list(&planned_in(&reader.locate(typed)?.path)).all()?;
            let message = format!("no task writes a plan to {}", text::one_line(typed, 200));
            let hint = format!("{hint} `calc import` reads a plan of your own.");
            writers.into_iter().next_back().ok_or(Error::new(ErrorCode::NotFound, message, hint))?
        }
    };
    let task = task.pair.as_ref().map(|pair| reader.load(&pair.of)).transpose()?.unwrap_or(task);
    match task.plan.clone() {
        Some(link) => Ok((task, link)),
        None => Err(Error::invalid(format!("{} writes no plan", task.id()), hint)),
    }
}

impl StartPlan {
    pub(crate) fn apply(&self, change: &mut Change) -> Result<Task> {
        let place = change.locate(&self.document)?;
        let (copy, file) = (self.copy(change, &place)?, free_file(change, &place)?);
        let mut add = AddTask::new(format!("Break {} into tasks", place.path))
            .tags(["plan"])
            .after(&self.after)
            .criteria(CRITERIA);
        add.to = self.to.clone();
        let mut task = add.add(change)?;
        let instructions = INSTRUCTIONS.replace("{file}", &file);
        task.body = instructions.replace("{document}", &place.path);
        if let Some(copy) = &copy {
            task.body += &format!(
                "\nYour checkout may lack the document, or have an older one. Plan from this copy:\n\n{}",
                text::quote(copy)
            );
        }
        task.files = vec![file.clone()];
        let has_copy = copy.is_some();
        task.plan = Some(PlanLink { document: place.path, file, has_copy, accepted_as: None });
        save_and_view(change, Topic::TASK_UPDATED, task)
    }

    /// The document's text, if an agent in another worktree would not find it.
    fn copy(&self, reader: &Reader, place: &Place) -> Result<Option<String>> {
        let (workspace, path) = (reader.workspace, &self.document);
        if place.kind == PathKind::Folder {
            return Err(Error::invalid(format!("{path} is a folder"), "Name one document."));
        }
        let is_committed = || {
            let head = workspace.repository().map(|git| git.head()).transpose()?.flatten();
            let git = workspace.inspector().zip(head);
            git.map_or(Ok(false), |(git, head)| git.is_same_at(&head, &place.path))
        };
        if place.kind == PathKind::File
            && place.is_inside()
            && reader.observe("committed", is_committed)?
        {
            return Ok(None);
        }
        let advised = |error: Error| match error.code {
            ErrorCode::System => error,
            code => Error::new(code, error.message, "Commit it, so that agents can open it."),
        };
        match workspace.read_named(path, MAX_COPY_BYTES).map_err(advised)? {
            Some(bytes) => {
                let copy = text::decode(&bytes, path).map_err(advised)?;
                text::required("document", &copy).map(Some)
            }
            None if self.after.is_empty() => {
                let hint =
                    "If a task writes it and has not landed, name that task with --after ID.";
                Err(Error::new(ErrorCode::NotFound, format!("there is no file {path}"), hint))
            }
            None => Ok(None),
        }
    }
}

/// A name beside the document, such as `PRD.plan.md`, that no file or other plan has.
fn free_file(reader: &Reader, document: &Place) -> Result<String> {
    let name = document.path.rsplit('/').next().unwrap_or_default();
    let stem = name.rsplit_once('.').filter(|(stem, _)| !stem.is_empty()).map_or(name, |it| it.0);
    let folder = document.path.strip_suffix(name).filter(|_| document.is_inside());
    let mut number = 0;
    loop {
        number += 1;
        let suffix = if number > 1 { format!("-{number}") } else { String::new() };
        let file = format!("{}{stem}.plan{suffix}.md", folder.unwrap_or_default());
        let earlier = reader.list::<TaskRecord>(&planned_in(&file)).all()?;
        if let Some(open) = earlier.iter().find(|task| !matches!(task.status, Done | Dropped)) {
            let id = open.id();
            let hint = format!("Let it finish, or give it up with `calc task drop {id}`.");
            let message = format!("{id} is already writing {file}");
            return Err(Error::new(ErrorCode::WrongState, message, hint));
        }
        if earlier.is_empty() && reader.workspace.locate_from_root(&file)?.kind == PathKind::Missing
        {
            return Ok(file);
        }
    }
}
