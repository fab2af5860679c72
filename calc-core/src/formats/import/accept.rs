//! Reading the plan that a planning task wrote, and queueing it once a person accepts it.

use super::checklist::Checklist;
use super::draft::{Draft, split_title};
use super::outline::Outline;
use super::source::Document;
use super::{ImportedTask, Mode, matching, plan};
use crate::TaskStatus::{Done, Dropped};
use crate::base::ids::Uid;
use crate::base::text;
use crate::domain::task::plan::{PlanLink, find_planning};
use crate::domain::task::record::TaskRecord;
use crate::domain::task::{new_task, save_task};
use crate::kernel::change::Change;
use crate::kernel::reader::{Named, Reader};
use crate::kernel::topics::Topic;
use crate::kernel::workspace::Workspace;
use crate::{EditTask, Error, ErrorCode, Result, TaskStatus};

input! {
    /// Reads a plan as `accept_plan` would, and changes nothing.
    ///
    /// # Errors
    /// - `not_found`: there is no such planning task, or its file has not been written.
    /// - `invalid_input`: the task writes no plan, or the file holds no task.
    pub struct ShowPlan {
        required {
            /// The planning task, or the plan's file.
            id: String,
        }
    }

    /// Queues the tasks of a reviewed plan, as its file now stands, under one new parent.
    ///
    /// # Errors
    /// - `not_yours`: the caller is not a person.
    /// - `wrong_state`: the planning task is not done, or its plan was accepted before.
    /// - `not_found`: there is no such planning task, or its file is missing.
    /// - `invalid_input`: the task writes no plan, or the file holds no task or has problems.
    pub struct AcceptPlan {
        required {
            /// The planning task, or the plan's file.
            id: String,
        }
        flags {
            /// Accept it despite its problems.
            force,
        }
    }
}

output! {
    /// A plan, as CALC reads it.
    pub struct Breakdown {
        /// The planning task.
        id: String,
        /// Where that task stands. Its plan can be accepted once it is done.
        status: TaskStatus,
        /// The plan's file.
        file: String,
        /// Whether the caller's checkout has the file. If not, it was read from the task's work.
        in_checkout: bool,
        /// What the plan calls the whole.
        title: String,
        /// The plan's text outside its tasks.
        purpose: String,
        /// Its tasks, in order. Until it is accepted, their ids are only those that they would get.
        tasks: Vec<ImportedTask>,
        /// What could not be read as it was written, each with its line.
        problems: Vec<String>,
        /// Once it is accepted, the parent of its tasks.
        accepted_as: Option<String>,
    }
}

struct PlanFile {
    text: String,
    in_checkout: bool,
    /// Why the author's copy may be the one that was meant.
    doubt: Option<String>,
}

/// The file in the caller's checkout, or else in the task's worktree, or else in its commit.
fn read_file(reader: &Reader, task: &TaskRecord, file: &str) -> Result<PlanFile> {
    let text_in = |workspace: &dyn Workspace| {
        let bytes = workspace.read_large(file, text::MAX_TEXT_BYTES)?;
        bytes.map(|bytes| text::decode(&bytes, file)).transpose()
    };
    let (id, inspector) = (task.id(), reader.workspace.inspector());
    let worktree = inspector.zip(task.worktree.as_ref()).and_then(|(it, name)| it.linked(name));
    let in_worktree = worktree.map(|it| text_in(&*it)).transpose()?.flatten();
    let commit = task.evidence.as_ref().and_then(|evidence| evidence.commit.as_ref());
    let approved = match inspector.zip(commit) {
        Some((git, commit)) => git.text_at(commit, file, text::MAX_TEXT_BYTES as u64)?,
        None => None,
    };
    let approved = approved.map(|it| text::decode(it.as_bytes(), file)).transpose()?;
    let authors = in_worktree.or(approved.clone());
    let Some(text) = text_in(reader.workspace)? else {
        let hint = match task.status {
            Done => format!("Ask for it with `calc task reopen {id} \"Write {file}\"`."),
            _ => format!("`calc task show {id}` says how far it is."),
        };
        let missing = Error::new(ErrorCode::NotFound, format!("{id} has not written {file}"), hint);
        return Ok(PlanFile { text: authors.ok_or(missing)?, in_checkout: false, doubt: None });
    };
    let doubt = match authors.filter(|authors| task.status == Done && *authors != text) {
        Some(_) if task.is_ready_to_land() => {
            Some(format!("{file} is not the plan that was approved last: `calc task land {id}`"))
        }
        Some(authors) if approved.is_some_and(|approved| approved != authors) => {
            Some(format!("{file} has other edits in the worktree of {id}, which are not read"))
        }
        _ => None,
    };
    Ok(PlanFile { text, in_checkout: true, doubt })
}

/// The plan's name, and the text that belongs to none of its tasks.
fn introduction(document: &Document, outline: &Outline) -> (Option<String>, String) {
    let checklist = Checklist::read(document, outline, &mut Draft::default());
    let start = outline.title_block().map_or(0, |block| block.lines.end);
    let free = (start..outline.lines.len()).filter(|line| checklist.owners[*line].is_none());
    let name = outline.title().map(|title| match title.split_once(':') {
        Some((label, name)) if label.trim().eq_ignore_ascii_case("plan") => name,
        _ => title,
    });
    (text::optional(name), checklist.text_of(&free.collect::<Vec<_>>()))
}

/// Imports the plan's tasks just as `calc import` would, so that doing both adds none twice.
fn import(change: &mut Change, task: &TaskRecord, link: &PlanLink) -> Result<Breakdown> {
    let PlanFile { text, in_checkout, doubt } = read_file(change, task, &link.file)?;
    let (document, outline) = (Document::new(&link.file, &text), Outline::of(&text));
    let mut draft = Draft::of("plan");
    plan::read(&document, &outline, &mut draft);
    let draft = draft.finish(&link.file, "Write each task as `- [ ] 1 Its title`.")?;
    let report = draft.apply(change, Mode::Update, &|_, _, _| {})?;
    let stored = matching::stored(change, &draft.tasks)?.into_iter().flatten();
    let (title, purpose) = introduction(&document, &outline);
    Ok(Breakdown {
        id: task.id(),
        status: task.status,
        file: link.file.clone(),
        in_checkout,
        title: title.unwrap_or_else(|| format!("Build {}", link.document)),
        purpose,
        tasks: stored.map(|it| ImportedTask::of(change, &it.uid)).collect::<Result<_>>()?,
        problems: doubt.into_iter().chain(report.warnings).collect(),
        accepted_as: change.id_of::<TaskRecord>(link.accepted_as.as_ref())?,
    })
}

impl ShowPlan {
    /// To be run as a trial.
    pub(crate) fn preview(&self, change: &mut Change) -> Result<Breakdown> {
        let (task, link) = find_planning(change, &self.id)?;
        import(change, &task, &link)
    }
}

impl AcceptPlan {
    pub(crate) fn apply(&self, change: &mut Change) -> Result<Breakdown> {
        let (mut task, mut link) = find_planning(change, &self.id)?;
        check_acceptable(change, &task, &link)?;
        let mut plan = import(change, &task, &link)?;
        if !plan.problems.is_empty() && !self.force {
            let count = text::counted(plan.problems.len() as u64, "problem");
            let message = format!("the plan has {count}. {}", plan.problems[0]);
            let hint = format!(
                "Nothing was queued. Mend what `calc plan show {}` lists, or accept it as it is \
                 with --force.",
                plan.id
            );
            return Err(Error::invalid(message, hint));
        }
        let copy =
            link.has_copy.then(|| format!(", of which `calc task show {}` has a copy", plan.id));
        let source = format!("It comes from {}{}.", link.document, copy.unwrap_or_default());
        let (title, body) = split_title(&plan.title, &format!("{source}\n\n{}", plan.purpose));
        let mut root = new_task(change, title)?;
        // Two clones that both accept the plan make the same parent.
        root.uid = Uid::of_content(&["accepted plan", &task.uid]);
        // Its sub-tasks then start from the work that wrote the document.
        (root.body, root.after) = (body, task.after.clone());
        save_task(change, Topic::TASK_ADDED, &mut root)?;
        let mut parts: Vec<_> = plan.tasks.iter_mut().filter(|it| it.parent.is_none()).collect();
        // A parent would close with a finished part that came first.
        parts.sort_by_key(|part| part.status.is_closed());
        for part in parts {
            part.parent = EditTask::new(&part.id).parent(root.id()).apply(change)?.parent;
        }
        plan.accepted_as = Some(root.id());
        link.accepted_as = Some(root.uid);
        task.plan = Some(link);
        save_task(change, Topic::TASK_UPDATED, &mut task)?;
        Ok(plan)
    }
}

fn check_acceptable(reader: &Reader, task: &TaskRecord, link: &PlanLink) -> Result<()> {
    let id = task.id();
    let (code, message, hint) = match reader.id_of::<TaskRecord>(link.accepted_as.as_ref())? {
        Some(root) => (
            ErrorCode::WrongState,
            format!("the plan of {id} was accepted before, as {root}"),
            format!("`calc task list --tree --parent {root}` lists its tasks."),
        ),
        None if task.status == Dropped => (
            ErrorCode::WrongState,
            format!("{id} was dropped"),
            format!("Bring it back with `calc task reopen {id}`."),
        ),
        None if task.status != Done => (
            ErrorCode::WrongState,
            format!("the plan of {id} has not been approved: its status is {}", task.status),
            format!(
                "Let it finish, or waive the review with `calc task done {id} --no-evidence REASON`."
            ),
        ),
        None if !reader.actor.is_person() => (
            ErrorCode::NotYours,
            format!("only a person can accept a plan, and this is {}", reader.actor.handle),
            format!("Needs Human lists it. A person runs `calc plan accept {id}` at a terminal."),
        ),
        None => return Ok(()),
    };
    Err(Error::new(code, message, hint))
}
