//! The objective: what the whole team is working towards.

use serde::{Deserialize, Serialize};

use crate::base::text;
use crate::kernel::change::Change;
use crate::kernel::reader::Reader;
use crate::kernel::state::{Listings, Record, State};
use crate::kernel::topics::Topic;
use crate::{Result, Timestamp};

output! {
    /// What the team is working towards.
    pub struct Objective {
        /// The objective; empty if none was set.
        text: String,
        /// Who set it.
        by: Option<String>,
        /// When.
        at: Option<Timestamp>,
    }
}

input! {
    /// Sets the objective.
    ///
    /// # Errors
    /// - `invalid_input`: the text is blank.
    pub struct SetObjective {
        required {
            /// What the team is working towards.
            text: String,
        }
    }

    /// The objective.
    ///
    /// # Errors
    /// Only those that any call can return.
    pub struct ShowObjective {}
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ObjectiveRecord {
    pub text: String,
    by: Option<String>,
    at: Option<Timestamp>,
}

impl Record for ObjectiveRecord {
    const KIND: &'static str = "objective";

    fn uid(&self) -> &str {
        Self::KIND
    }

    fn list_in(&self, _: &mut Listings) {}
}

impl ObjectiveRecord {
    pub fn current(state: &State) -> Result<Self> {
        Ok(state.get_by_key(Self::KIND)?.unwrap_or_default())
    }

    pub fn view(self) -> Objective {
        Objective { text: self.text, by: self.by, at: self.at }
    }
}

impl SetObjective {
    pub(crate) fn apply(&self, change: &mut Change) -> Result<Objective> {
        let objective = ObjectiveRecord {
            text: text::required("objective", &self.text)?,
            by: Some(change.actor.handle.clone()),
            at: Some(change.now),
        };
        change.save(Topic::OBJECTIVE_SET, &objective)?;
        Ok(objective.view())
    }
}

impl ShowObjective {
    pub(crate) fn answer(&self, reader: &Reader) -> Result<Objective> {
        Ok(ObjectiveRecord::current(reader)?.view())
    }
}
