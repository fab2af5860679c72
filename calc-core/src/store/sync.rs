//! Merging a store with a copy of another clone's journal. The merge itself is `rewrite::sync`.

use super::Store;
use crate::domain::concern;
use crate::kernel::backend::Backend;
use crate::rewrite::sync::local::{self, LocalState};
use crate::rewrite::sync::{JournalCopy, Merged, merge};
use crate::{Concern, Error, Result};

impl Store {
    /// Brings this store and `other`, a private copy of a remote's journal, to one history.
    #[doc(hidden)]
    pub fn merge_with(&self, other: &dyn Backend) -> Result<Merged> {
        self.query(|_| Ok(()))?;
        let theirs = JournalCopy::read(other)?;
        if let Some(fault) = other.take_warnings().first() {
            return Err(Error::damaged(fault));
        }
        let (shared, merged) = self.rewriting(|guard| {
            let ours = JournalCopy::read(self.backend())?;
            let here = guard.read(self.actor(), |reader| {
                (reader.position == ours.head()).then(|| LocalState::of(reader)).transpose()
            })?;
            let Some(here) = here else { return Ok(None) };
            let (shared, own, merged) =
                merge(&ours.entries, &theirs.entries, &here, &guard.loaded)?;
            let whole = own.map(|own| [&shared[..], &own].concat());
            let is_done = whole.map_or(Ok(true), |whole| ours.overwrite(self.backend(), &whole))?;
            Ok(is_done.then_some((shared, merged)))
        })?;
        if merged.received > 0 {
            self.report_sync(local::OP);
        }
        theirs.overwrite(other, &shared)?;
        self.query(|_| Ok(()))?;
        Ok(merged)
    }

    /// Puts something that a sync could not apply under Needs Human.
    #[doc(hidden)]
    pub fn raise_concern(&self, text: &str, reason: &str) -> Result<Concern> {
        self.write_unnamed(|change| Ok(concern::new_concern(change, text, reason)?.view()))
    }
}
