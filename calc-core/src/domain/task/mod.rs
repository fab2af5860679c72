//! Tasks: the units of work on the board.

use crate::kernel::reader::{Named, Reader};
use crate::{
    Conflict, Evidence, Finding, Landed, LogEntry, Note, Planning, RelatedTask, Result,
    TaskProgress, Timestamp, Verdict,
};

pub(crate) mod claim;
pub(crate) mod criteria;
pub(crate) mod cycle;
pub(crate) mod edit;
pub(crate) mod evidence;
pub(crate) mod flow;
pub(crate) mod handover;
pub(crate) mod landing;
pub(crate) mod note;
pub(crate) mod origin;
pub(crate) mod plan;
pub(crate) mod query;
pub(crate) mod record;
pub(crate) mod related;
pub(crate) mod remote_claim;
mod rows;
pub(crate) mod subtasks;
mod waiting;

pub(crate) use claim::{checked_out_commit, claim_task, give_task, is_left_for};
pub(crate) use edit::new_task;
pub(crate) use evidence::{proven_commit, proven_files};
pub(crate) use flow::{close_task, escalate_stale_tasks, last_sign_of_owner, resume_stale_tasks};
pub(crate) use note::{add_note, check_report, new_note};
pub(crate) use query::{count_tasks, tasks_with_status};
pub(crate) use record::save_task;
pub(crate) use waiting::settle;

use record::TaskRecord;

/// The priority of a task that was given none. 0 is the most urgent.
pub(crate) const DEFAULT_PRIORITY: u8 = 2;
pub(crate) const LOWEST_PRIORITY: u8 = 4;

choice! {
    /// Where a task stands.
    #[derive(Default)]
    pub enum TaskStatus as "status" {
        /// In the queue.
        #[default]
        Todo = "todo",
        /// Claimed.
        Doing = "doing",
        /// Submitted, and waiting for its review.
        Review = "review",
        /// Held up by something that is not a task.
        Blocked = "blocked",
        /// Waiting for a person.
        NeedsHuman = "needs_human",
        /// Finished.
        Done = "done",
        /// Given up.
        Dropped = "dropped",
    }
}

impl TaskStatus {
    /// Whether the task is done or dropped. Either frees the tasks that come after it.
    pub fn is_closed(self) -> bool {
        matches!(self, Self::Done | Self::Dropped)
    }
}

output! {
    /// A unit of work.
    pub struct Task {
        /// Such as `T-001`, or `T-001-R` for its review.
        id: String,
        /// What is to be done, in a line.
        title: String,
        /// The details; empty if there are none.
        body: String,
        /// Where it stands.
        status: TaskStatus,
        /// The handle that has it, or that finished it.
        owner: Option<String>,
        /// The linked worktree that it was claimed in.
        worktree: Option<String>,
        /// The agent that it is meant for.
        assignee: Option<String>,
        /// Its tags, without `#`.
        tags: Vec<String>,
        /// The tasks that must close before it is ready.
        after: Vec<String>,
        /// From 0, the most urgent, to 4.
        priority: u8,
        /// The files that it concerns.
        files: Vec<String>,
        /// Whether it is in the queue and waits on nothing.
        ready: bool,
        /// The first ten tasks that hold it up: open ones that it or a parent comes after, and
        /// parents that are blocked or need a person.
        #[serde(default)]
        waits_for: Vec<String>,
        /// What must be true before it counts as done.
        #[serde(default)]
        criteria: Vec<String>,
        /// The criteria that a rejection named as not met, until it is submitted again.
        #[serde(default)]
        unmet: Vec<String>,
        /// Why it is blocked, dropped, or waiting for a person.
        reason: Option<String>,
        /// The id of its latest review.
        review: Option<String>,
        /// The ids of its latest review and of the further stages that came with it.
        stages: Vec<String>,
        /// In a review or a stage: the task under review.
        review_of: Option<String>,
        /// In a review or a stage: how it ended.
        verdict: Option<Verdict>,
        /// The commit under review, or last reviewed.
        commit: Option<String>,
        /// What backs it being done.
        evidence: Option<Evidence>,
        /// The commit that its work builds on.
        base: Option<String>,
        /// The branch that the orchestrator keeps its work on.
        work_branch: Option<String>,
        /// Whether it is done, and the orchestrator's branch has work that has not landed.
        #[serde(default)]
        to_land: bool,
        /// Where its work last landed.
        landed: Option<Landed>,
        /// Why it was sent back after it was done, until it is done again.
        conflict: Option<Conflict>,
        /// The task that it is a part of. It waits for whatever that task waits for.
        parent: Option<String>,
        /// Its sub-tasks. It is not ready while any is open.
        #[serde(default)]
        children: Vec<String>,
        /// How far its sub-tasks are.
        progress: Option<TaskProgress>,
        /// In a task that breaks a document down, what it is about.
        plan: Option<Planning>,
        /// Its ids in the boards that it was imported from. They work wherever an id does.
        aliases: Vec<String>,
        /// Who added it.
        created_by: String,
        /// When it was added.
        created_at: Timestamp,
        /// When it last changed.
        updated_at: Timestamp,
        /// Its checkpoints, comments and answers, oldest first. Empty in a list of tasks.
        notes: Vec<Note>,
        /// What its reviews found. Empty in a list of tasks.
        findings: Vec<Finding>,
        /// The log's entries about it. Empty in a list of tasks.
        log: Vec<LogEntry>,
        /// The tasks whose work it starts from: those that it or a parent comes after, and its
        /// finished sub-tasks. Empty in a list of tasks.
        #[serde(default)]
        builds_on: Vec<String>,
        /// Its parents, the tasks before it and its first 50 sub-tasks. Empty in a list of tasks.
        #[serde(default)]
        related: Vec<RelatedTask>,
    }
}

impl TaskRecord {
    /// The task as a row of a list.
    pub fn brief(self, reader: &Reader) -> Result<Task> {
        let stages = self.stages.iter().map(|uid| reader.load::<Self>(uid));
        let stages = stages.collect::<Result<Vec<_>>>()?;
        let pinned = self.pair.as_ref().or(stages.first().and_then(|stage| stage.pair.as_ref()));
        // A review's base also has what others committed since the claim.
        let finished_at = self.evidence.as_ref().map(|evidence| &evidence.commit);
        let reviewed = pinned
            .filter(|pair| self.status == TaskStatus::Review || finished_at == Some(&pair.head));
        let reviewed = reviewed.filter(|_| self.work_branch.is_none() && self.pair.is_none());
        Ok(Task {
            id: self.id(),
            ready: self.is_ready(),
            waits_for: self.waits_for(reader)?,
            children: self.child_ids(reader)?,
            progress: self.progress(reader)?,
            plan: self.plan.as_ref().map(|plan| plan.view(reader)).transpose()?,
            to_land: self.is_ready_to_land(),
            after: reader.ids_of::<Self>(&self.after)?,
            parent: self.parent_id(reader)?,
            review: stages.first().map(Named::id),
            review_of: reader.id_of::<Self>(self.pair.as_ref().map(|pair| &pair.of))?,
            verdict: self.pair.as_ref().and_then(|pair| pair.verdict),
            commit: pinned.and_then(|pair| pair.head.clone()),
            stages: stages.iter().map(Named::id).collect(),
            owner: self.owner.map(|owner| owner.handle),
            worktree: self.worktree,
            title: self.title,
            body: self.body,
            status: self.status,
            assignee: self.assignee,
            tags: self.tags,
            priority: self.priority,
            files: self.files,
            criteria: self.criteria,
            unmet: self.unmet,
            reason: self.reason,
            evidence: self.evidence,
            base: reviewed.and_then(|pair| pair.base.clone()).or(self.base),
            work_branch: self.work_branch,
            landed: self.landed,
            conflict: self.conflict,
            aliases: self.aliases,
            created_by: self.created_by,
            created_at: self.created_at,
            updated_at: self.updated_at,
            notes: Vec::new(),
            findings: Vec::new(),
            log: Vec::new(),
            builds_on: Vec::new(),
            related: Vec::new(),
        })
    }

    /// The task with all that this reader may see about it.
    pub fn view(self, reader: &Reader) -> Result<Task> {
        Ok(Task {
            notes: note::visible(reader, &self.uid)?,
            findings: crate::domain::review::finding::about(reader, &self)?,
            log: crate::domain::log::about(reader, &self.uid)?,
            builds_on: self.builds_on(reader)?,
            related: self.related(reader)?,
            ..self.brief(reader)?
        })
    }
}
