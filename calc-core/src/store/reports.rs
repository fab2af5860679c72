//! The facts about an agent's work that go with its reports.

use super::{Call, Store};
use crate::base::json::to_value;
use crate::domain::observation::{ACTIVITY, Activity};
use crate::domain::task::record::TaskRecord;
use crate::domain::{log, review};
use crate::kernel::journal::Facts;
use crate::query::activity::{Report, activity};
use crate::{
    ApproveReview, CheckOut, Checkpoint, FinishTask, HandOverTask, LeftOutFile, Operation,
    RejectReview, ReleaseTask, RequestReview, Result, SubmitTask, Timestamp, Workspace,
};

/// Each operation that stores a summary, with the field of its input that holds it.
const SUMMARIES: [(&str, &str); 9] = [
    (ApproveReview::NAME, "summary"),
    (CheckOut::NAME, "summary"),
    (Checkpoint::NAME, "text"),
    (FinishTask::NAME, "summary"),
    (HandOverTask::NAME, "reason"),
    (RejectReview::NAME, "summary"),
    (ReleaseTask::NAME, "note"),
    (RequestReview::NAME, "summary"),
    (SubmitTask::NAME, "summary"),
];

impl Call<'_> {
    /// What is known before the rule runs. It is read without the store's lock.
    pub(super) fn first_facts(&self) -> Result<Facts> {
        let mut facts = Facts::new();
        let Some((_, field)) = SUMMARIES.iter().find(|(op, _)| *op == self.op) else {
            return Ok(facts);
        };
        let files = self.input["files"].as_array().into_iter().flatten();
        let report = Report {
            task: self.input["id"].as_str(),
            summary: self.input[field].as_str().unwrap_or_default(),
            files: files.filter_map(|file| file.as_str()).collect(),
            is_automatic: self.input["automatic"] == true,
            is_submit: [SubmitTask::NAME, RequestReview::NAME].contains(&self.op),
        };
        let storage = self.store.conversations();
        let seen = self.store.query(|reader| activity(reader, storage, &report))?;
        if !report.is_automatic {
            let missing = seen.observed.missing.iter();
            self.store.warn(missing.map(|file| {
                format!("the summary says that {file} was written, but there is no such file")
            }));
        }
        if seen != Activity::default() {
            facts.insert(ACTIVITY.to_owned(), to_value(&seen));
        }
        Ok(facts)
    }
}

impl Store {
    /// Whether a handle has checked out, submitted or finished since a time.
    #[doc(hidden)]
    pub fn has_reported_since(&self, handle: &str, time: Timestamp) -> Result<bool> {
        self.query(|reader| Ok(log::last_report(reader, handle)?.is_some_and(|at| at >= time)))
    }

    /// The uncommitted files in a task's own worktree that must be named before they are committed.
    #[doc(hidden)]
    pub fn withheld_files(&self, id: &str, worktree: &dyn Workspace) -> Result<Vec<LeftOutFile>> {
        review::withheld(worktree, &self.query(|reader| reader.find::<TaskRecord>(id))?)
    }
}
