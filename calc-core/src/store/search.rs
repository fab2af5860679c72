//! Searching: the saved full-text index where it can be used, and one in memory where it cannot.

use super::guard::StoreGuard;
use super::{Call, Store};
use crate::kernel::reader::Reader;
use crate::query::search::index::{MemoryIndex, SearchIndex};
use crate::query::search::indexing::{Sources, catch_up};
use crate::query::search::recall::{self, Recollection};
use crate::{ErrorCode, Result, Search, SearchResults};

/// How many bytes of text a caller that may not rebuild an index takes the time to add to this one.
const HURRIED_BYTES: u64 = 300_000;

impl Store {
    /// Runs `work` on an index that is as current as `budget` allows, and says whether it was wholly.
    fn with_search_index<T>(
        &self,
        reader: &Reader,
        budget: u64,
        work: impl Fn(&dyn SearchIndex, Sources) -> Result<T>,
    ) -> Result<(T, bool)> {
        let environment = &self.shared.environment;
        let sources =
            Sources { reader, journal: self.backend(), conversations: self.conversations() };
        let using = |index: &mut dyn SearchIndex| -> Result<(T, bool)> {
            let is_current = catch_up(index, sources, budget)?;
            Ok((work(index, sources)?, is_current))
        };
        let saved = || environment.search_index().map(|index| using(&mut *index?));
        match saved() {
            Some(Err(error)) if error.code == ErrorCode::IndexUnusable => {
                let again = environment.delete_search_index().ok().and_then(|()| saved()?.ok());
                again.map_or_else(|| using(&mut MemoryIndex::default()), Ok)
            }
            Some(Err(error)) if matches!(error.code, ErrorCode::ReadOnly | ErrorCode::Busy) => {
                using(&mut MemoryIndex::default())
            }
            None => using(&mut MemoryIndex::default()),
            Some(done) => done,
        }
    }

    /// The earlier passages, decisions and memories that clearly bear on a prompt, but for those
    /// whose names `is_known` accepts.
    #[doc(hidden)]
    pub fn recall(&self, prompt: &str, is_known: impl Fn(&str) -> bool) -> Result<Recollection> {
        let Some(prompt) = recall::Prompt::of(prompt) else { return Ok(Recollection::default()) };
        let mut guard = StoreGuard::new(self);
        let budget = if guard.engine.may_rebuild { u64::MAX } else { HURRIED_BYTES };
        let (recollection, is_current) = guard.read(&self.actor, |reader| {
            self.with_search_index(reader, budget, |index, sources| {
                recall::recall(index, sources, &prompt, &is_known)
            })
        })?;
        guard.engine.has_given_up |= !is_current;
        Ok(recollection)
    }

    /// Brings the saved full-text index up to date.
    #[doc(hidden)]
    pub fn update_search_index(&self) -> Result<()> {
        StoreGuard::new(self).read(&self.actor, |reader| {
            self.with_search_index(reader, u64::MAX, |_, _| Ok(())).map(drop)
        })
    }
}

impl Search {
    pub(super) fn perform(self, call: &Call) -> Result<SearchResults> {
        let terms = self.terms()?;
        call.read(|reader| {
            let answer = |index: &dyn SearchIndex, sources: Sources| {
                self.answer(index, sources, terms.clone())
            };
            Ok(call.store.with_search_index(reader, u64::MAX, answer)?.0)
        })
    }
}
