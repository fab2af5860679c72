//! Finishing a task, which takes evidence, and checking that evidence again later.

use super::TaskStatus::{Blocked, Doing, Done, NeedsHuman, Review, Todo};
use super::flow::close_task;
use super::note::check_report;
use super::record::{TaskRecord, save_and_view};
use crate::base::text;
use crate::domain::log::{self, LogKind};
use crate::domain::review;
use crate::kernel::change::Change;
use crate::kernel::reader::{Named, Reader};
use crate::kernel::topics::Topic;
use crate::kernel::workspace::{FileEvidence, PathKind};
use crate::{Error, ErrorCode, Result, Task, Timestamp, Verdict};

output! {

    /// What backs a task being done.
    #[derive(Default)]
    #[serde(default)]
    pub struct Evidence {
        /// Whether CALC saw a commit, a file or finished sub-tasks, and it still held at the last check.
        verified: bool,
        /// The commit that holds the work.
        commit: Option<String>,
        /// Whether that commit is a snapshot of uncommitted work, which no branch holds.
        snapshot: bool,
        /// The files that were written.
        files: Vec<FileEvidence>,
        /// Who approved it.
        approved_by: Vec<String>,
        /// How many finished sub-tasks it closed with, if it had no work of its own.
        subtasks: u64,
        /// Why it is unverified: there is nothing to check, or what was given predates the claim.
        reason: Option<String>,
        /// What no longer held at the last check.
        problems: Vec<String>,
        /// When it was last checked again.
        checked_at: Option<Timestamp>,
    }
}

input! {
    /// Finishes a task without a review. It needs a commit, a file, or the reason for having neither.
    ///
    /// # Errors
    /// - `not_found`: there is no such task.
    /// - `not_yours`: somebody else has the task, and the caller is not a person.
    /// - `wrong_state`: it is closed, is a review, has open sub-tasks, or is not one that the caller
    ///   may finish now. Only a person can finish work that is in review or was rejected.
    /// - `no_evidence`: no evidence is given, or the commit or a file does not exist.
    /// - `invalid_input`: a path is not valid.
    pub struct FinishTask {
        required {
            /// The task.
            id: String,
        }
        texts {
            /// The commit that holds the work. It must exist.
            commit,
            /// Why there is no commit or file to show. The board displays it.
            no_evidence,
            /// What was done, for the log.
            summary,
        }
        lists {
            /// Files that were written. Each must exist; its size and hash are recorded.
            wrote,
        }
    }

    /// Checks a done task's evidence again. What no longer holds is in `evidence.problems`.
    ///
    /// # Errors
    /// - `not_found`: there is no such task.
    /// - `wrong_state`: it is not done.
    pub struct VerifyTask {
        required {
            /// The task.
            id: String,
        }
    }
}

impl Evidence {
    /// Evidence with nothing to check, only the reason why.
    pub(crate) fn lacking(reason: impl Into<String>) -> Self {
        Self { reason: Some(reason.into()), ..Self::default() }
    }

    /// The evidence in a line, as the board shows it.
    pub fn summary(&self) -> String {
        if !self.problems.is_empty() {
            return format!("no longer holds: {}", self.problems.join("; "));
        }
        let mut parts = Vec::new();
        if !self.approved_by.is_empty() {
            parts.push(format!("approved by {}", self.approved_by.join(" and ")));
        }
        if self.subtasks > 0 {
            parts.push(format!("with its {}", text::counted(self.subtasks, "sub-task")));
        }
        parts.extend(self.commit.iter().map(|commit| format!("commit {}", short(commit))));
        parts.extend(self.files.iter().map(|file| format!("wrote {}", file.path)));
        parts.extend(self.reason.iter().map(|reason| format!("unverified: {reason}")));
        parts.join(", ")
    }
}

/// The start of a commit's hash, as git abbreviates it.
pub(crate) fn short(commit: &str) -> &str {
    commit.get(..7).unwrap_or(commit)
}

/// The full hash of a revision that somebody offers as evidence.
pub(crate) fn proven_commit(reader: &Reader, revision: &str) -> Result<String> {
    reader.observe(format!("commit {revision}"), || {
        let refuse = |message: String, hint| Error::new(ErrorCode::NoEvidence, message, hint);
        let Some(repository) = reader.workspace.repository() else {
            let message = "there is no git repository here, so no commit can be checked";
            return Err(refuse(message.into(), "Name a file with --wrote instead."));
        };
        repository.resolve(revision.trim())?.ok_or_else(|| {
            let message = format!("the commit {:?} does not exist", text::clip(revision, 80));
            refuse(message, "Commit the work first, and check the name with `git log`.")
        })
    })
}

/// The size and hash of each file that somebody claims to have written.
pub(crate) fn proven_files(reader: &Reader, typed: &[String]) -> Result<Vec<FileEvidence>> {
    let mut files = Vec::new();
    for typed in typed {
        let place = reader.locate(typed)?;
        let look = || reader.workspace.fingerprint(&place.path, place.worktree.as_deref());
        let file = reader.observe(format!("file {}", place.path), look)?.ok_or_else(|| {
            let (fault, hint) = match place.kind {
                PathKind::Folder => ("is a folder", "Name each file that you wrote."),
                _ => ("does not exist", "Write it first, or correct the path."),
            };
            Error::new(ErrorCode::NoEvidence, format!("{typed} {fault}"), hint)
        })?;
        if !files.contains(&file) {
            files.push(file);
        }
    }
    Ok(files)
}

impl FinishTask {
    pub(crate) fn apply(&self, change: &mut Change) -> Result<Task> {
        let mut task = change.find::<TaskRecord>(&self.id)?;
        let id = task.id();
        if task.pair.is_some() && !task.status.is_closed() {
            let hint = format!("Use `calc review approve {id}` or `calc review reject {id}`.");
            let message = format!("{id} is a review, which ends with a verdict");
            return Err(Error::new(ErrorCode::WrongState, message, hint));
        }
        let allowed: &[_] = match &task.assignee {
            _ if change.actor.is_person() => &[Todo, Doing, Blocked, NeedsHuman, Review],
            Some(assignee) if !change.actor.answers_to(assignee) => &[Doing, Blocked],
            _ if task.owner.is_none() && task.former_owners.contains(&change.actor.handle) => &[],
            _ => &[Todo, Doing, Blocked],
        };
        let account = self.summary.as_deref().or(self.no_evidence.as_deref());
        check_report(change, &task, allowed, "finished", account)?;
        task.check_no_open_children(change, "finished")?;
        if !change.actor.is_person() {
            check_not_rejected(change, &task)?;
            if task.plan.is_some() {
                let message = format!("{id} writes a plan, which another agent must review");
                let hint = format!("Use `calc task submit {id}`.");
                return Err(Error::new(ErrorCode::WrongState, message, hint));
            }
        }
        let evidence = self.evidence(change, &task)?;
        let summary = text::optional(self.summary.as_deref()).unwrap_or_default();
        let mut entry = log::new_entry(change, LogKind::Done, &[&task], summary);
        (entry.commit, entry.files) = (evidence.commit.clone(), evidence.files.clone());
        entry.unverified = evidence.reason.clone();
        if change.actor.agent != crate::base::actor::HAND_EDIT {
            task.owner.get_or_insert_with(|| change.actor.clone());
        }
        task.worktree = match self.wrote.first() {
            Some(file) => change.locate(file)?.worktree,
            None => change.worktree()?,
        };
        task.evidence = Some(evidence);
        task.set_status(Done, None);
        close_task(change, &mut task)?;
        log::add_entry(change, entry)?;
        task.view(change)
    }

    fn evidence(&self, reader: &Reader, task: &TaskRecord) -> Result<Evidence> {
        let id = task.id();
        let commit =
            self.commit.as_ref().map(|commit| proven_commit(reader, commit)).transpose()?;
        let files = proven_files(reader, &self.wrote)?;
        if commit.is_some() || !files.is_empty() {
            let old = reader
                .observe("old evidence", || self.predating(reader, task, commit.as_deref()))?;
            let reason = (!old.is_empty()).then(|| old.join("; "));
            if let Some(reason) = &reason {
                reader.warn(format!("{id} is done, but unverified: {reason}"));
            }
            return Ok(Evidence {
                verified: reason.is_none(),
                commit,
                files,
                reason,
                ..Evidence::default()
            });
        }
        text::optional(self.no_evidence.as_deref()).map(Evidence::lacking).ok_or_else(|| {
            let hint =
                "Add --commit REV or --wrote PATH, or say why not with --no-evidence REASON.";
            Error::new(ErrorCode::NoEvidence, format!("nothing shows that {id} is done"), hint)
        })
    }
}

impl FinishTask {
    /// Each piece of evidence that is older than the claim, in words.
    fn predating(
        &self,
        reader: &Reader,
        task: &TaskRecord,
        commit: Option<&str>,
    ) -> Result<Vec<String>> {
        let Some(inspector) = reader.workspace.inspector() else { return Ok(Vec::new()) };
        let git = reader.workspace.repository();
        let base = task.base.as_deref().filter(|_| task.owner.is_some()).zip(git);
        let base = base.map(|(base, git)| git.resolve(base)).transpose()?.flatten();
        // An agent that skips the claim is held to when the task was added.
        let (since, start) = match task.owner {
            None if !reader.actor.is_person() => (Some(task.created_at), "the task was added"),
            None => return Ok(Vec::new()),
            Some(_) => (task.claimed_at, "the claim"),
        };
        let is_before = |at: Timestamp, slack| {
            since.is_some_and(|since| at.plus(crate::Span::seconds(slack)) < since)
        };
        let mut old = Vec::new();
        if let Some(commit) = commit
            && (base.as_ref().map_or(Ok(false), |base| inspector.contains(base, commit))?
                || inspector.committed_at(commit)?.is_some_and(|at| is_before(at, 2)))
        {
            old.push(format!("commit {} was already there before {start}", short(commit)));
        }
        for typed in &self.wrote {
            let place = reader.locate(typed)?;
            let entry = inspector.entry(&place.path, place.worktree.as_deref());
            let is_here = place.is_inside() && place.worktree == reader.workspace.worktree();
            let base = base.as_ref().filter(|_| is_here);
            // The store's clock, which dated the task, may be a little ahead of the files'.
            if entry.is_some_and(|entry| is_before(entry.changed_at, task.owner.is_none().into()))
                || base.map_or(Ok(false), |base| inspector.is_same_at(base, &place.path))?
            {
                old.push(format!("{} has not changed since {start}", place.path));
            }
        }
        Ok(old)
    }
}

/// Refuses to finish rejected work, which must pass another review.
fn check_not_rejected(reader: &Reader, task: &TaskRecord) -> Result<()> {
    let is_rejection = |stage: &TaskRecord| {
        stage.pair.as_ref().is_some_and(|pair| pair.verdict == Some(Verdict::Rejected))
    };
    if task.conflict.is_some() && task.round > 0 {
        let message =
            format!("{} was sent back after its review, so the rework needs one too", task.id());
        let hint = format!("Run `calc task submit {}`.", task.id());
        return Err(Error::new(ErrorCode::WrongState, message, hint));
    }
    let Some(review) = review::stages_of(reader, task)?.into_iter().find(is_rejection) else {
        return Ok(());
    };
    let id = task.id();
    Err(Error::new(
        ErrorCode::WrongState,
        format!("{id} was rejected in {}", review.id()),
        format!(
            "Address the findings and run `calc task submit {id}`, \
             or dispute them with `calc task escalate {id} REASON`."
        ),
    ))
}

impl VerifyTask {
    pub(crate) fn apply(&self, change: &mut Change) -> Result<Task> {
        let mut task = change.find::<TaskRecord>(&self.id)?;
        if task.status != Done {
            let message = format!("{} is not done, so there is nothing to verify", task.id());
            let hint = "`calc task list --status done` shows the tasks that are.";
            return Err(Error::new(ErrorCode::WrongState, message, hint));
        }
        let mut evidence = task.evidence.take().unwrap_or_default();
        let look = || problems(change, &evidence, &task);
        evidence.problems = change.observe("problems", look)?;
        let has_any =
            evidence.commit.is_some() || !evidence.files.is_empty() || evidence.subtasks > 0;
        evidence.verified = has_any && evidence.problems.is_empty() && evidence.reason.is_none();
        evidence.checked_at = Some(change.now);
        task.evidence = Some(evidence);
        save_and_view(change, Topic::TASK_VERIFIED, task)
    }
}

fn problems(reader: &Reader, evidence: &Evidence, task: &TaskRecord) -> Result<Vec<String>> {
    let worktree = task.worktree.as_deref();
    let mut problems = Vec::new();
    // Landing makes new commits, and removes the branch that had the task's own.
    let landed = task.landed.as_ref().map(|landed| &landed.commit);
    if let Some(commit) = evidence.commit.as_ref().map(|own| landed.unwrap_or(own)) {
        let fault = match reader.workspace.repository() {
            None => Some("cannot be checked without a git repository"),
            Some(git) if git.resolve(commit)?.is_none() => Some("no longer exists"),
            Some(git)
                if (!evidence.snapshot || landed.is_some()) && !git.is_reachable(commit)? =>
            {
                Some("is on no branch")
            }
            Some(_) => None,
        };
        problems.extend(fault.map(|fault| format!("commit {} {fault}", short(commit))));
    }
    for recorded in &evidence.files {
        let (path, size) = (&recorded.path, recorded.size);
        match reader.workspace.fingerprint(path, worktree)? {
            None => problems.push(format!("{path} is missing")),
            Some(found) if found != *recorded => {
                problems
                    .push(format!("{path} has changed ({size} bytes then, {} now)", found.size));
            }
            Some(_) => {}
        }
    }
    Ok(problems)
}
