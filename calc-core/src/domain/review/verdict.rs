//! Ending a review.

use super::blind::check_not_author;
use super::finding::{FindingRecord, findings_on};
use super::{ReviewLink, Verdict, find_review, request_changes_hint, stages_of};
use crate::TaskStatus::{Doing, Done, Dropped, Review};
use crate::base::text;
use crate::domain::log::{self, LogKind};
use crate::domain::task::record::TaskRecord;
use crate::domain::{session, task};
use crate::kernel::change::Change;
use crate::kernel::reader::Named;
use crate::kernel::topics::Topic;
use crate::{Error, ErrorCode, Evidence, Result, Severity, Task};

input! {
    /// Approves the work. Once every stage has, its task is done. Returns the review's task.
    ///
    /// # Errors
    /// - `not_found`: there is no such task, or it has no review.
    /// - `own_work`: the caller wrote the work.
    /// - `taken`: another reviewer has the review.
    /// - `not_yours`: the review is meant for another agent.
    /// - `wrong_state`: the review has ended, or cannot be claimed now.
    pub struct ApproveReview {
        required {
            /// The review, or the task under review.
            id: String,
        }
        texts {
            /// What was checked, for the log.
            summary,
        }
    }

    /// Returns the work to its author with the findings. Returns the review's task.
    ///
    /// # Errors
    /// - `not_found`: there is no such task, or it has no review.
    /// - `own_work`: the caller wrote the work.
    /// - `taken`: another reviewer has the review.
    /// - `not_yours`: the review is meant for another agent.
    /// - `wrong_state`: the review has ended, or cannot be claimed now.
    /// - `invalid_input`: the task has no such criterion.
    pub struct RejectReview {
        required {
            /// The review, or the task under review.
            id: String,
        }
        texts {
            /// What must change, for the log.
            summary,
        }
        lists {
            /// The task's criteria that are not met, each by its number from 1 or its text.
            unmet,
        }
    }
}

/// Claims the review for the actor, and lets it see the author's summary and checkpoints.
pub(super) fn open_review(change: &mut Change, id: &str) -> Result<(TaskRecord, ReviewLink)> {
    let (mut review, mut pair) = find_review(change, id)?;
    if review.status.is_closed() {
        let ending = pair.verdict.map_or("withdrawn", Verdict::as_str);
        let message = format!("{} has ended: it was {ending}", review.id());
        let task = change.load::<TaskRecord>(&pair.of)?;
        let hint = match task.status {
            Done => request_changes_hint(&task.id()),
            _ => "`calc task list --tag review --ready` shows the open reviews.".to_owned(),
        };
        return Err(Error::new(ErrorCode::WrongState, message, hint));
    }
    check_not_author(change, &review, &change.actor)?;
    if change.actor.is_person() {
        task::give_task(change, &mut review, change.actor.clone())?;
    } else if !review.is_owned_by(&change.actor) {
        task::claim_task(change, &mut review, change.actor.clone(), false)?;
    }
    if !pair.opened {
        pair.opened = true;
        review.pair = Some(pair.clone());
        task::save_task(change, Topic::REVIEW_OPENED, &mut review)?;
        log::release_held_entries(change, &pair.of)?;
    }
    Ok((review, pair))
}

pub(crate) fn drop_open_stages(change: &mut Change, task: &TaskRecord, reason: &str) -> Result<()> {
    for mut stage in stages_of(change, task)? {
        if !stage.status.is_closed() {
            stage.set_status(Dropped, Some(reason.to_owned()));
            task::close_task(change, &mut stage)?;
        }
    }
    Ok(())
}

/// After a stage is dropped, its task must not wait for a verdict that will never come.
pub(crate) fn withdraw_if_unreviewed(change: &mut Change, dropped: &TaskRecord) -> Result<()> {
    let Some(pair) = &dropped.pair else { return Ok(()) };
    let task = change.load::<TaskRecord>(&pair.of)?;
    if task.status != Review {
        return Ok(());
    }
    // Only a person can waive a stage; an author could otherwise drop the checks on its work.
    if change.actor.is_person() && task.stages.first() != Some(&dropped.uid) {
        return finish_if_approved(change, task, pair);
    }
    drop_open_stages(change, &task, &format!("{} was dropped", dropped.id()))?;
    return_to_author(change, task, format!("{} was dropped", dropped.id()))
}

fn return_to_author(change: &mut Change, mut task: TaskRecord, why: String) -> Result<()> {
    let id = task.id();
    if let Some(author) = &task.owner {
        let notice = format!("{id} is back with you: {why}. See `calc task show {id}`");
        session::notify(change, &author.handle, notice)?;
    }
    if task.status != Review {
        return Ok(());
    }
    task.set_status(Doing, None);
    task.offered = true;
    task::save_task(change, Topic::TASK_RETURNED, &mut task)
}

fn finish_if_approved(change: &mut Change, mut task: TaskRecord, pair: &ReviewLink) -> Result<()> {
    let mut stages = stages_of(change, &task)?;
    if task.status != Review || !stages.iter().all(|stage| stage.status.is_closed()) {
        return Ok(());
    }
    stages.retain(|stage| stage.status == Done);
    let mut evidence = evidence_of(pair);
    let reviewers = stages.into_iter().filter_map(|stage| Some(stage.owner?.handle));
    text::add_new(&mut evidence.approved_by, reviewers);
    task.evidence = Some(evidence);
    task.set_status(Done, None);
    task::close_task(change, &mut task)
}

fn evidence_of(pair: &ReviewLink) -> Evidence {
    Evidence {
        verified: pair.head.is_some(),
        commit: pair.head.clone(),
        snapshot: pair.snapshot,
        reason: pair.head.is_none().then(|| "no commit was pinned".to_owned()),
        ..Evidence::default()
    }
}

fn conclude(
    change: &mut Change,
    id: &str,
    verdict: Verdict,
    summary: Option<&str>,
) -> Result<Task> {
    let (mut review, mut pair) = open_review(change, id)?;
    let findings = change.list::<FindingRecord>(&findings_on(&review.uid)).all()?;
    pair.verdict = Some(verdict);
    review.pair = Some(pair.clone());
    review.evidence = Some(evidence_of(&pair));
    review.set_status(Done, None);
    task::close_task(change, &mut review)?;
    let (topic, kind) = match verdict {
        Verdict::Approved => (Topic::REVIEW_APPROVED, LogKind::Approval),
        Verdict::Rejected => (Topic::REVIEW_REJECTED, LogKind::Rejection),
    };
    change.announce(topic, &review)?;

    let task = change.load::<TaskRecord>(&pair.of)?;
    let mut entry = log::new_entry(
        change,
        kind,
        &[&task, &review],
        text::optional(summary).unwrap_or_default(),
    );
    entry.commit = pair.head.clone();
    entry.findings = findings.iter().map(|finding| finding.uid.clone()).collect();
    entry.to = Some(pair.author.handle.clone());
    log::add_entry(change, entry)?;

    if verdict == Verdict::Rejected {
        let (reviewer, count) =
            (&change.actor.handle, text::counted(findings.len() as u64, "finding"));
        let why = format!("{reviewer} rejected it in {} with {count}", review.id());
        return_to_author(change, task, why)?;
    } else {
        if findings.iter().any(|finding| finding.severity == Severity::Blocker) {
            change.warn(format!("{} is approved although it has a blocker", review.id()));
        }
        finish_if_approved(change, task, &pair)?;
    }
    review.view(change)
}

impl ApproveReview {
    pub(crate) fn apply(&self, change: &mut Change) -> Result<Task> {
        conclude(change, &self.id, Verdict::Approved, self.summary.as_deref())
    }
}

impl RejectReview {
    pub(crate) fn apply(&self, change: &mut Change) -> Result<Task> {
        let mut summary = text::optional(self.summary.as_deref()).unwrap_or_default();
        if !self.unmet.is_empty() {
            let (_, pair) = open_review(change, &self.id)?;
            let mut task = change.load::<TaskRecord>(&pair.of)?;
            let unmet = task.criteria_named(&self.unmet)?;
            // The task forgets them at the next submit, and the log keeps them.
            summary.extend(unmet.iter().map(|criterion| format!("\nNot met: {criterion}")));
            text::add_new(&mut task.unmet, unmet);
            task::save_task(change, Topic::TASK_UPDATED, &mut task)?;
        }
        conclude(change, &self.id, Verdict::Rejected, Some(&summary))
    }
}
