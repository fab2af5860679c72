//! Findings: what a reviewer saw, where, and how to fix it.

use serde::{Deserialize, Serialize};

use super::verdict::open_review;
use crate::base::ids::Uid;
use crate::base::text;
use crate::domain::task::record::TaskRecord;
use crate::kernel::change::Change;
use crate::kernel::reader::Reader;
use crate::kernel::state::{Listings, Record, sortable};
use crate::kernel::topics::Topic;
use crate::{Result, Timestamp};

choice! {
    /// How much a finding matters.
    #[derive(Default)]
    pub enum Severity as "severity" {
        /// The work cannot go in like this.
        Blocker = "blocker",
        /// It should be fixed first.
        Major = "major",
        /// It is worth fixing.
        #[default]
        Minor = "minor",
        /// A matter of taste.
        Nit = "nit",
    }
}

output! {
    /// Something that a review found.
    pub struct Finding {
        /// The id of the review.
        review: String,
        /// How much it matters.
        severity: Severity,
        /// Where it is, such as `src/lib.rs:40`.
        location: String,
        /// What shows it.
        evidence: String,
        /// How to fix it.
        fix: String,
        /// The reviewer's handle.
        by: String,
        /// When it was recorded.
        at: Timestamp,
        /// Why its file or line is not in the pinned commit, if it is not.
        unverified: Option<String>,
    }
}

input! {
    /// Records a finding, which claims the review and opens the author's account to the reviewer.
    ///
    /// # Errors
    /// - `invalid_input`: the location, the evidence or the fix is blank.
    /// - `not_found`: there is no such task, or it has no review.
    /// - `own_work`: the caller wrote the work.
    /// - `taken`: another reviewer has the review.
    /// - `not_yours`: the review is meant for another agent.
    /// - `wrong_state`: the review has ended, or cannot be claimed now.
    pub struct AddFinding {
        required {
            /// The review, or the task under review.
            id: String,
            /// How much it matters.
            severity: Severity,
            /// Where it is, such as `src/lib.rs:40`.
            location: String,
            /// What shows it.
            evidence: String,
            /// How to fix it.
            fix: String,
        }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct FindingRecord {
    pub uid: Uid,
    pub number: u64,
    pub task: Uid,
    pub review: Uid,
    pub severity: Severity,
    pub location: String,
    pub evidence: String,
    pub fix: String,
    pub by: String,
    pub at: Timestamp,
    pub unverified: Option<String>,
}

/// The findings of a review, or of all the reviews of a task.
pub(crate) fn findings_on(uid: &Uid) -> String {
    format!("findings/{uid}")
}

impl Record for FindingRecord {
    const KIND: &'static str = "finding";

    fn uid(&self) -> &str {
        &self.uid
    }

    fn number(&self) -> u64 {
        self.number
    }

    fn list_in(&self, lists: &mut Listings) {
        lists.add(findings_on(&self.task), sortable(self.number));
        lists.add(findings_on(&self.review), sortable(self.number));
    }
}

impl Finding {
    /// Its location, with the reason if that is not in the pinned commit.
    pub fn marked_location(&self) -> String {
        let mark = self.unverified.as_ref().map(|fault| format!(" (unverified: {fault})"));
        format!("{}{}", self.location, mark.unwrap_or_default())
    }
}

impl FindingRecord {
    pub fn view(self, reader: &Reader) -> Result<Finding> {
        let Self { severity, location, evidence, fix, by, at, review, unverified, .. } = self;
        let review = reader.id_of::<TaskRecord>(Some(&review))?.unwrap_or_default();
        Ok(Finding { review, severity, location, evidence, fix, by, at, unverified })
    }
}

pub(crate) fn about(reader: &Reader, task: &TaskRecord) -> Result<Vec<Finding>> {
    let findings = reader.list::<FindingRecord>(&findings_on(&task.uid));
    findings.map(|finding| finding?.view(reader)).collect()
}

impl AddFinding {
    pub(crate) fn apply(&self, change: &mut Change) -> Result<Finding> {
        let location = text::required("location", &self.location)?;
        let evidence = text::required("evidence", &self.evidence)?;
        let fix = text::required("fix", &self.fix)?;
        let (review, pair) = open_review(change, &self.id)?;
        let unverified =
            change.observe("location", || super::location::fault(change, &pair, &location))?;
        if let Some(fault) = &unverified {
            change.warn(format!("the finding is kept, but marked unverified: {fault}"));
        }
        let finding = FindingRecord {
            unverified,
            uid: change.new_uid::<FindingRecord>(),
            number: change.next_number::<FindingRecord>()?,
            task: pair.of,
            review: review.uid,
            severity: self.severity,
            location,
            evidence,
            fix,
            by: change.actor.handle.clone(),
            at: change.now,
        };
        change.save(Topic::REVIEW_FINDING, &finding)?;
        finding.view(change)
    }
}
