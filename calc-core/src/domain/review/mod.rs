//! Reviews. A review is a task, paired with the work, that judges the diff between two pinned
//! commits.

use serde::{Deserialize, Serialize};

use crate::base::actor::Identity;
use crate::base::ids::Uid;
use crate::domain::task::note;
use crate::domain::task::record::TaskRecord;
use crate::kernel::reader::{Named, Reader};
use crate::{Error, ErrorCode, Finding, LogEntry, Note, Result, Task};

mod blind;
pub(crate) mod changes;
pub(crate) mod finding;
pub(crate) mod location;
pub(crate) mod own_work;
pub(crate) mod pages;
mod sensitive;
pub(crate) mod submit;
pub(crate) mod verdict;

pub(crate) use blind::{
    check_not_author, is_blind_to, is_same_worker, is_sealed, pending_blind_review,
};
pub(crate) use sensitive::{LARGE_FILE_BYTES, withheld};
pub(crate) use verdict::{drop_open_stages, withdraw_if_unreviewed};

/// How long after its task closed a commit stays pinned.
pub(crate) const PINNED_FOR: crate::Span = crate::Span::hours(30 * 24);

choice! {
    /// How a review ended.
    pub enum Verdict as "verdict" {
        /// The work is good.
        Approved = "approved",
        /// The work goes back to its author.
        Rejected = "rejected",
    }
}

/// What makes a task the review of another.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ReviewLink {
    pub of: Uid,
    pub author: Identity,
    pub base: Option<String>,
    /// `None` outside a git repository.
    pub head: Option<String>,
    /// The head is a snapshot of uncommitted work.
    pub snapshot: bool,
    /// Its reviewer has recorded a finding or a verdict.
    pub opened: bool,
    pub verdict: Option<Verdict>,
    pub left_out: Vec<crate::LeftOutFile>,
}

input! {
    /// What a reviewer reads: the task's definition and its whole diff at the pinned commit.
    ///
    /// # Errors
    /// - `not_found`: there is no such task, it has no review, or this clone lacks its commit.
    /// - `invalid_input`: the diff has no such page.
    pub struct ShowReview {
        required {
            /// The review, or the task under review.
            id: String,
        }
        options {
            /// Return only this page of the diff, from 1. A page is about 20,000 bytes.
            page: u32,
        }
    }
}

output! {
    /// A review.
    pub struct Review {
        /// Its id.
        id: String,
        /// The task under review.
        task: Task,
        /// The handle that submitted it.
        author: String,
        /// The handle that has the review.
        reviewer: Option<String>,
        /// The commit that the work started from; none for a project's first work.
        base: Option<String>,
        /// The commit under review; none outside a git repository.
        commit: Option<String>,
        /// The patch from `base` to `commit`, or the page of it that was asked for.
        diff: String,
        /// The page that was asked for.
        page: Option<u32>,
        /// How many pages the whole patch has.
        #[serde(default)]
        pages: u32,
        /// The files in the whole patch.
        #[serde(default)]
        files: Vec<crate::ReviewedFile>,
        /// The first 500 of the changed files that the review does not hold.
        #[serde(default)]
        left_out: Vec<crate::LeftOutFile>,
        /// What this and earlier rounds found.
        findings: Vec<Finding>,
        /// How it ended.
        verdict: Option<Verdict>,
        /// Whether the author's account is being kept from the caller until a finding or verdict.
        blind: bool,
        /// The task's notes, the author's checkpoints among them unless `blind`.
        notes: Vec<Note>,
        /// The log's entries about the task, the author's summary among them unless `blind`.
        log: Vec<LogEntry>,
    }
}

fn request_changes_hint(id: &str) -> String {
    format!(
        "To ask for changes to the finished work, run `calc task reopen {id} \"what to change\"`."
    )
}

pub(crate) fn stages_of(reader: &Reader, task: &TaskRecord) -> Result<Vec<TaskRecord>> {
    task.stages.iter().map(|uid| reader.load(uid)).collect()
}

/// The review that `id` names. Given the id of the work, it finds the actor's stage of that review.
fn find_review(reader: &Reader, id: &str) -> Result<(TaskRecord, ReviewLink)> {
    let mut task = reader.find::<TaskRecord>(id)?;
    let id = task.id();
    if task.pair.is_none() {
        let is_mine = |stage: &TaskRecord| {
            stage.is_owned_by(&reader.actor)
                || stage.assignee.as_ref().is_some_and(|name| reader.actor.answers_to(name))
        };
        let rank =
            |stage: &TaskRecord| (stage.status.is_closed(), !is_mine(stage), stage.owner.is_some());
        task = stages_of(reader, &task)?.into_iter().min_by_key(rank).unwrap_or(task);
    }
    let pair = task.pair.clone().ok_or_else(|| {
        let hint = match task.status {
            crate::TaskStatus::Done => request_changes_hint(&id),
            _ => format!("Its owner asks for one with `calc task submit {id}`."),
        };
        Error::new(ErrorCode::NotFound, format!("{id} has no review"), hint)
    })?;
    Ok((task, pair))
}

impl ShowReview {
    pub(crate) fn answer(&self, reader: &Reader) -> Result<Review> {
        let (review, pair) = find_review(reader, &self.id)?;
        let task = reader.load::<TaskRecord>(&pair.of)?;
        let diff = match (&pair.head, reader.workspace.repository()) {
            (None, _) => String::new(),
            (Some(head), Some(git)) if git.resolve(head)?.is_some() => {
                git.diff(pair.base.as_deref(), head)?
            }
            (Some(head), _) => {
                let message = format!("the commit under review, {head}, is not in this repository");
                let pin = format!("refs/calc/pins/{head}");
                let age = task.closed_at.map(|at| reader.now.since(at));
                let hint = match age >= Some(PINNED_FOR) {
                    true => format!(
                        "Commits are released 30 days after their task closes. `calc task show {}` has the findings.",
                        task.id()
                    ),
                    false => format!(
                        "In the author's clone run `git push origin {pin}`, then here `git fetch origin {pin}`."
                    ),
                };
                return Err(Error::new(ErrorCode::NotFound, message, hint));
            }
        };
        let (mut pages, files) = pages::paginate(&diff);
        let count = pages.len() as u32;
        let diff = match self.page {
            None => diff,
            Some(page) if (1..=count).contains(&page) => pages.swap_remove(page as usize - 1),
            Some(page) => {
                let message = format!("the diff of {} has no page {page}", review.id());
                return Err(Error::invalid(message, format!("Ask for a page from 1 to {count}.")));
            }
        };
        Ok(Review {
            page: self.page,
            pages: count,
            files,
            left_out: pair.left_out,
            id: review.id(),
            findings: finding::about(reader, &task)?,
            blind: blind::is_blind_to(reader, &task.uid, &pair.author.handle)?,
            notes: note::visible(reader, &task.uid)?,
            log: crate::domain::log::about(reader, &task.uid)?,
            task: Task { related: task.parents(reader)?, ..task.brief(reader)? },
            author: pair.author.handle,
            reviewer: review.owner.map(|owner| owner.handle),
            base: pair.base,
            commit: pair.head,
            diff,
            verdict: pair.verdict,
        })
    }
}
