//! Removing a secret from a store's journal. What to remove is worked out in `rewrite::redact`.

use super::Store;
use crate::Result;
use crate::domain::{former_id, memory};
use crate::rewrite::redact::{self, Redaction, Removal, find_any};

impl Store {
    /// Prepares to remove `secret` wherever it is, or else every text of the record `id`.
    #[doc(hidden)]
    pub fn plan_redaction(&self, id: Option<&str>, secret: Option<&str>) -> Result<Redaction> {
        self.query(|_| Ok(()))?;
        let find = |id| {
            self.write_unnamed(|change| former_id::guard(change, |change| find_any(change, id)))
        };
        Redaction::plan(self.backend(), id.map(find).transpose()?, secret)
    }

    /// Rewrites the journal. The views and the index follow at the next call.
    #[doc(hidden)]
    pub fn redact(&self, redaction: &Redaction) -> Result<Removal> {
        let removal = self.rewriting(|guard| {
            let redact::Rewritten { keep, head, mut tail, removal } =
                redaction.apply(self.backend())?;
            if tail.is_empty() {
                return Ok(Some(removal));
            }
            tail.push(guard.read(self.actor(), |reader| Ok(redaction.account(reader)))?);
            Ok(self.backend().replace_tail(&keep, &head, &tail)?.map(|_| removal))
        })?;
        self.write_unnamed(memory::republish_rules)?;
        Ok(removal)
    }
}
