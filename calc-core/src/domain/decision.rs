//! Decisions. One is never removed: a later one supersedes it, with a reason.

use serde::{Deserialize, Serialize};

use crate::base::ids::Uid;
use crate::base::text;
use crate::kernel::change::Change;
use crate::kernel::file_links::{FileLinked, linked_to};
use crate::kernel::reader::{Named, Reader, row_limit};
use crate::kernel::state::{Listings, Record, sortable};
use crate::kernel::topics::Topic;
use crate::{Error, ErrorCode, Result, Timestamp};

pub(crate) const ALL: &str = "decisions";
pub(crate) const IN_FORCE: &str = "decisions/in-force";
pub(crate) const PINNED: &str = "decisions/pinned";

output! {
    /// Something that the team has settled.
    pub struct Decision {
        /// Such as `D-001`.
        id: String,
        /// What was decided.
        title: String,
        /// Why.
        why: String,
        /// The files that it is about.
        files: Vec<String>,
        /// The decision that it overturned.
        supersedes: Option<String>,
        /// The decision that overturned it.
        superseded_by: Option<String>,
        /// Who made it.
        by: String,
        /// When.
        at: Timestamp,
        /// Whether the digest shows it first. The pin passes to a decision that supersedes it.
        #[serde(default)]
        pinned: bool,
    }

    /// Some decisions.
    pub struct DecisionList {
        /// Newest first.
        decisions: Vec<Decision>,
        /// How many more there are.
        omitted: u64,
    }
}

input! {
    /// Records a decision.
    ///
    /// # Errors
    /// - `invalid_input`: the title or the reason is blank, or a path is not valid.
    /// - `not_found`: the decision in `supersedes` does not exist.
    /// - `wrong_state`: that decision was already superseded.
    pub struct Decide {
        required {
            /// What was decided.
            title: String,
            /// Why.
            why: String,
        }
        texts {
            /// The decision that this one overturns.
            supersedes,
        }
        lists {
            /// The files that it is about.
            files,
        }
        flags {
            /// Pin it, so that the digest shows it first however old it is.
            pin,
        }
    }

    /// The decisions in force.
    ///
    /// # Errors
    /// - `invalid_input`: a path is not valid.
    pub struct ListDecisions {
        lists {
            /// Only those in force that are tied to these files.
            files,
        }
        options {
            /// The most rows to return. The default is 50.
            limit: u32,
        }
        flags {
            /// Include those that were superseded.
            superseded,
            /// Return every row.
            all,
        }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct DecisionRecord {
    pub uid: Uid,
    pub number: u64,
    pub title: String,
    pub why: String,
    pub files: Vec<String>,
    pub supersedes: Option<Uid>,
    pub superseded_by: Option<Uid>,
    pub by: String,
    pub at: Timestamp,
    pub pinned: bool,
    /// The markdown of a decision that was written or amended by hand.
    pub typed: Option<String>,
}

impl Record for DecisionRecord {
    const KIND: &'static str = "decision";

    fn uid(&self) -> &str {
        &self.uid
    }

    fn number(&self) -> u64 {
        self.number
    }

    fn list_in(&self, lists: &mut Listings) {
        lists.add(Self::by_id(), self.id());
        lists.add_counted(ALL, sortable(self.number));
        if self.superseded_by.is_none() {
            lists.add_counted(IN_FORCE, sortable(self.number));
            self.list_by_file(lists);
            if self.pinned {
                lists.add_counted(PINNED, sortable(self.number));
            }
        }
    }
}

impl Named for DecisionRecord {
    const LISTED_BY: &'static str = "calc decisions";
}

impl FileLinked for DecisionRecord {
    fn files(&self) -> &[String] {
        &self.files
    }
}

impl DecisionRecord {
    pub fn view(self, reader: &Reader) -> Result<Decision> {
        Ok(Decision {
            id: self.id(),
            supersedes: reader.id_of::<Self>(self.supersedes.as_ref())?,
            superseded_by: reader.id_of::<Self>(self.superseded_by.as_ref())?,
            title: self.title,
            why: self.why,
            files: self.files,
            by: self.by,
            at: self.at,
            pinned: self.pinned && self.superseded_by.is_none(),
        })
    }
}

impl Decide {
    pub(crate) fn apply(&self, change: &mut Change) -> Result<Decision> {
        text::required("reason", &self.why)?;
        self.record(change, None)?.view(change)
    }

    /// Like `apply`, but a reason is required only when superseding, since hand-typed decisions
    /// often have none.
    pub(crate) fn record(
        &self,
        change: &mut Change,
        typed: Option<String>,
    ) -> Result<DecisionRecord> {
        let old =
            self.supersedes.as_ref().map(|id| change.find::<DecisionRecord>(id)).transpose()?;
        if let Some(old) = &old {
            text::required(&format!("reason for superseding {}", old.id()), &self.why)?;
            if let Some(newer) = change.id_of::<DecisionRecord>(old.superseded_by.as_ref())? {
                let message = format!("{} was already superseded by {newer}", old.id());
                let hint =
                    format!("Read {newer} in `calc decisions`, and supersede that if need be.");
                return Err(Error::new(ErrorCode::WrongState, message, hint));
            }
        }
        let decision = DecisionRecord {
            uid: change.new_uid::<DecisionRecord>(),
            number: change.next_number::<DecisionRecord>()?,
            title: text::required("decision", &self.title)?,
            why: self.why.trim().to_owned(),
            files: change.paths(&self.files)?,
            supersedes: old.as_ref().map(|old| old.uid.clone()),
            superseded_by: None,
            by: change.actor.handle.clone(),
            at: change.now,
            pinned: self.pin || old.as_ref().is_some_and(|old| old.pinned),
            typed,
        };
        change.save(Topic::DECISION_MADE, &decision)?;
        if let Some(old) = old {
            let superseded_by = Some(decision.uid.clone());
            change.save(Topic::DECISION_SUPERSEDED, &DecisionRecord { superseded_by, ..old })?;
        }
        Ok(decision)
    }
}

impl ListDecisions {
    pub(crate) fn answer(&self, reader: &Reader) -> Result<DecisionList> {
        let limit = row_limit(self.limit, self.all);
        let (records, total): (Vec<DecisionRecord>, _) = if self.files.is_empty() {
            let list = if self.superseded { ALL } else { IN_FORCE };
            (reader.newest(list).first(limit)?, reader.count(list)?)
        } else {
            let tied = linked_to(reader, &reader.paths(&self.files)?, usize::MAX)?;
            let total = tied.len() as u64;
            (tied, total)
        };
        let decisions = records.into_iter().take(limit).map(|decision| decision.view(reader));
        let decisions = decisions.collect::<Result<Vec<_>>>()?;
        Ok(DecisionList { omitted: total - decisions.len() as u64, decisions })
    }
}
