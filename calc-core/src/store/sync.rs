//! Merging a store with a copy of another clone's journal. The merge itself is `rewrite::sync`.

use super::Store;
use crate::domain::concern;
use crate::kernel::backend::{Backend, Entry, Position};
use crate::rewrite::sync::local::{self, LocalState};
use crate::rewrite::sync::{JournalCopy, Merged, merge, shared_part};
use crate::{Concern, Error, ErrorCode, Result};

const MOST_UNSENT: usize = 10_000;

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
            let head = match whole {
                Some(whole) => ours.overwrite(self.backend(), &whole)?,
                None => Some(ours.head().clone()),
            };
            Ok(head.map(|head| (shared, Merged { sent_until: Some(head), ..merged })))
        })?;
        if merged.received > 0 {
            self.report_sync(local::OP);
        }
        theirs.overwrite(other, &shared)?;
        self.query(|_| Ok(()))?;
        Ok(merged)
    }

    /// What other clones get of the transactions after `from`, and the position after the last.
    /// `None` if the journal was rewritten since, or has gained so many that a merge is no slower.
    #[doc(hidden)]
    pub fn unsent_since(&self, from: &Position) -> Result<Option<(Vec<Entry>, Position)>> {
        self.query(|_| Ok(()))?;
        let entries = match self.backend().read(from, MOST_UNSENT) {
            Err(error) if error.code == ErrorCode::HistoryChanged => return Ok(None),
            entries => entries?,
        };
        if entries.len() >= MOST_UNSENT {
            return Ok(None);
        }
        let head = entries.last().map_or(from, |(_, end)| end).clone();
        let shared = entries.into_iter().filter_map(|(entry, _)| shared_part(entry).transpose());
        Ok(Some((shared.collect::<Result<_>>()?, head)))
    }

    /// Puts something that a sync could not apply under Needs Human.
    #[doc(hidden)]
    pub fn raise_concern(&self, text: &str, reason: &str) -> Result<Concern> {
        self.write_unnamed(|change| Ok(concern::new_concern(change, text, reason)?.view()))
    }
}
