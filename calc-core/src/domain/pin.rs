//! Pinning decisions and memories, so that the digest shows them before other items.

use crate::base::ids;
use crate::domain::decision::DecisionRecord;
use crate::domain::memory::MemoryRecord;
use crate::kernel::change::Change;
use crate::kernel::reader::Named;
use crate::kernel::record_kind::HasPrefix;
use crate::kernel::topics::Topic;
use crate::{Error, ErrorCode, Result};

input! {
    /// Pins a decision or a memory, so that the digest shows it first however old it is.
    ///
    /// # Errors
    /// - `invalid_input`: the id starts with neither `D` nor `K`.
    /// - `not_found`: there is no such decision or memory.
    /// - `wrong_state`: it was superseded or retired, so it cannot be pinned.
    pub struct PinInDigest {
        required {
            /// A decision or a memory, such as `D-001` or `K-001`.
            id: String,
        }
        flags {
            /// Remove its pin instead.
            unpin,
        }
    }
}

output! {
    /// Whether a decision or a memory is pinned.
    pub struct PinState {
        /// The decision or the memory.
        id: String,
        /// Whether it is pinned now.
        pinned: bool,
    }
}

impl PinInDigest {
    pub(crate) fn apply(&self, change: &mut Change) -> Result<PinState> {
        let pinned = !self.unpin;
        let letter = ids::unguarded(&self.id).trim().chars().next();
        let id = match letter.map(|letter| letter.to_ascii_uppercase()) {
            Some(DecisionRecord::PREFIX) => {
                let decision = DecisionRecord { pinned, ..change.find(&self.id)? };
                if pinned && decision.superseded_by.is_some() {
                    return Err(not_in_force(&decision, "superseded"));
                }
                change.save(Topic::DECISION_PINNED, &decision)?;
                decision.id()
            }
            Some(MemoryRecord::PREFIX) => {
                let memory = MemoryRecord { pinned, ..change.find(&self.id)? };
                if pinned && memory.retired {
                    return Err(not_in_force(&memory, "retired"));
                }
                change.save(Topic::MEMORY_PINNED, &memory)?;
                memory.id()
            }
            _ => {
                let typed = crate::base::text::clip(&self.id, 80);
                let message = format!("{typed:?} is not the id of a decision or a memory");
                return Err(Error::invalid(message, "Give an id such as D-001 or K-001."));
            }
        };
        Ok(PinState { id, pinned })
    }
}

fn not_in_force<R: Named>(record: &R, ending: &str) -> Error {
    let message = format!("{} was {ending}, so it cannot be pinned", record.id());
    Error::new(ErrorCode::WrongState, message, format!("`{}` shows those in force.", R::LISTED_BY))
}
