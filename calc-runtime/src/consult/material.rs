//! What goes with a question: a diff, files, a task.

use std::path::Path;

use calc_core::internal::{Changes, clip, one_line, read_text};
use calc_core::{Error, ErrorCode, Project, Repository, Result, ShowTask, Task, TaskStatus};
use serde::{Deserialize, Serialize};

use super::Consult;
use crate::DiffTask;
use crate::app::App;
use crate::git::command::listed;
use crate::git::worktree::Worktree;

/// About 60,000 tokens, which leaves every model room to read on in the project.
const MAX_BYTES: usize = 240 << 10;
const MAX_FILE_BYTES: usize = 16 << 20;
const PATCH_START: &str = "diff --git ";

/// The question's payload, from which a follow-up shows the same things as they then are.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Summary {
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub diff: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base: Option<String>,
    /// From the top of the checkout, or absolute if outside it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
}

/// One file's text, or one file's part of a diff.
pub(super) struct Piece {
    pub name: String,
    pub text: String,
}

#[derive(Default)]
pub(super) struct Material {
    pub task: Option<Task>,
    pub patches: Vec<Piece>,
    pub files: Vec<Piece>,
    /// What the agents should know is missing.
    pub gaps: Vec<String>,
    summary: Summary,
}

impl Material {
    /// An agent may only show files of the project, since this runs outside its sandbox.
    pub fn gather(app: &App, project: &Project, input: &Consult, by_agent: bool) -> Result<Self> {
        let task = input.task.as_ref().map(|id| app.store().run(ShowTask::new(id))).transpose()?;
        let mut material = Self::default();
        if let Some(task) = task.as_ref().filter(|_| input.base.is_none()) {
            material.add_work_of(app, project, task)?;
        }
        if material.patches.is_empty() && (input.diff || input.base.is_some()) {
            let base = material.add_changes(project, input.base.as_deref())?;
            (material.summary.diff, material.summary.base) = (true, base);
            if material.patches.is_empty() && input.follow_up.is_none() {
                let message = ["there are no changes to show".to_owned()];
                let message = [&message[..], &material.gaps].concat().join("; ");
                let hint = "Name a commit to compare with, as in --base HEAD~1.";
                return Err(Error::new(ErrorCode::NoChange, message, hint));
            }
        }
        for typed in &input.files {
            let file = read_file(project, &app.folder()?.join(typed), by_agent)?;
            if !material.summary.files.contains(&file.name) {
                material.summary.files.push(file.name.clone());
                material.files.push(file);
            }
        }
        material.fit();
        material.gaps.iter().for_each(|gap| app.warn_now(gap.clone()));
        Ok(Self { task, ..material })
    }

    pub fn summary(&self) -> Option<serde_json::Value> {
        (self.summary != Summary::default()).then(|| serde_json::json!(self.summary))
    }

    fn add_work_of(&mut self, app: &App, project: &Project, task: &Task) -> Result<()> {
        let is_pinned = matches!(task.status, TaskStatus::Review | TaskStatus::Done);
        if is_pinned || task.review_of.is_some() {
            match DiffTask::new(&task.id).run(app.store(), project.checkout()) {
                Ok(work) => self.add_diff(&work.diff),
                Err(error) => self.gaps.push(error.message),
            }
        } else if task.owner.is_some() && project.git_folder().is_some() {
            let folder = Worktree::find(project, task)?.map(|worktree| worktree.path);
            if let Some(folder) = folder.or_else(|| project.checkout_of(task.worktree.as_deref())) {
                self.add_changes(&Project::find(folder)?, task.base.as_deref())?;
            }
        }
        Ok(())
    }

    /// Returns the commit that they were compared with.
    fn add_changes(&mut self, checkout: &Project, base: Option<&str>) -> Result<Option<String>> {
        let Changes { base, commit, left_out } = Changes::of(checkout, base)?;
        if let Some(commit) = commit {
            self.add_diff(&checkout.diff(base.as_deref(), &commit)?);
        }
        let left_out: Vec<_> =
            left_out.iter().map(|file| format!("{} ({})", file.path, file.reason)).collect();
        if !left_out.is_empty() {
            self.gaps.push(format!("the diff leaves out {}", listed(&left_out)));
        }
        Ok(base)
    }

    fn add_diff(&mut self, diff: &str) {
        for line in diff.split_inclusive('\n') {
            if let Some(names) = line.strip_prefix(PATCH_START) {
                let name = names.rsplit_once(" b/").map_or(names, |(_, name)| name);
                self.patches.push(Piece { name: one_line(name, 200), text: String::new() });
            }
            if let Some(patch) = self.patches.last_mut() {
                patch.text += line;
            }
        }
    }

    /// Cuts the longest pieces, so that a lock file cannot push the code out.
    fn fit(&mut self) {
        let mut pieces: Vec<_> = self.patches.iter_mut().chain(&mut self.files).collect();
        pieces.sort_by_key(|piece| piece.text.len());
        let (mut room, count, mut cut) = (MAX_BYTES, pieces.len(), Vec::new());
        for (place, piece) in pieces.into_iter().enumerate() {
            let share = room / (count - place);
            if piece.text.len() > share {
                piece.text = clip(&piece.text, share).into_owned() + "\n";
                cut.push(piece.name.clone());
            }
            room = room.saturating_sub(piece.text.len());
        }
        if !cut.is_empty() {
            self.gaps.push(format!("only the start of {} fits in the prompt", listed(&cut)));
        }
    }
}

fn read_file(project: &Project, path: &Path, must_be_inside: bool) -> Result<Piece> {
    let typed = one_line(&path.strip_prefix(".").unwrap_or(path).display().to_string(), 300);
    let missing = || {
        let hint = "Name a file from the current folder. A folder can be named in the question.";
        Error::new(ErrorCode::NotFound, format!("there is no file {typed}"), hint)
    };
    let path = path.canonicalize().ok().filter(|path| path.is_file()).ok_or_else(missing)?;
    let name = match path.strip_prefix(project.checkout()) {
        Ok(inside) => inside.display().to_string(),
        Err(_) if must_be_inside => {
            let hint = "Put what matters of it in the question.";
            let message = format!("{typed} is outside the project");
            return Err(Error::new(ErrorCode::Refused, message, hint));
        }
        Err(_) => path.display().to_string(),
    };
    let text = read_text(&path, MAX_FILE_BYTES)?.ok_or_else(missing)?;
    if text.contains('\0') {
        return Err(Error::invalid(format!("{typed} is not text"), "Name a text file."));
    }
    Ok(Piece { name, text })
}
