//! What surrounds a journal: settings, a lock and the views. On disk, that is the store's folder.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::engine::{Index, NoIndex};
use super::guard::StoreGuard;
use crate::base::locked;
use crate::domain::conversation::storage::{ConversationStorage, MemoryStorage};
use crate::kernel::config::LoadedConfig;
use crate::kernel::reader::Reader;
use crate::query::search::index::SearchIndex;
use crate::{Check, Result};

pub(crate) type Work<'a> = &'a mut dyn FnMut() -> Result<()>;

pub(crate) trait Environment: Send + Sync {
    /// The settings, and whether they differ from the last time they were asked for.
    fn config(&self) -> (Arc<LoadedConfig>, bool);

    /// The charter for a check-in. One that is still the former default is replaced first.
    fn charter(&self) -> String {
        crate::domain::session::charter::CHARTER.to_owned()
    }

    fn conversations(&self) -> &dyn ConversationStorage;

    /// Opens the saved full-text index, if there can be one.
    fn search_index(&self) -> Option<Result<Box<dyn SearchIndex>>> {
        None
    }

    fn delete_search_index(&self) -> Result<()> {
        Ok(())
    }

    fn backend_name(&self) -> &'static str {
        "custom"
    }

    /// From here on, reads must see all that other machines have written so far.
    fn begin_call(&self) {}

    fn is_stale(&self) -> bool {
        false
    }

    /// Runs `work` while no other process writes here. It waits for that no longer than `wait`, nor
    /// than [`lock_timeout`](Self::lock_timeout).
    fn exclusively(&self, _wait: Duration, work: Work) -> Result<()> {
        work()
    }

    fn lock_timeout(&self) -> Duration {
        Duration::ZERO
    }

    /// Runs `work` while no other session of `agent` is being handed its mail.
    fn delivering(&self, agent: &str, work: Work) -> Result<()>;

    /// Whether the views show the state, and nobody has edited them.
    fn is_current(&self, _: &Reader) -> Result<bool> {
        Ok(true)
    }

    /// Takes in edits to the views, and redraws them. The caller is inside `exclusively`.
    fn reconcile(&self, _: &mut StoreGuard) -> Result<()> {
        Ok(())
    }

    /// An empty index for one caller alone, which keeps a replay of the whole journal out of memory.
    fn scratch_index(&self) -> Box<dyn Index> {
        Box::new(NoIndex)
    }

    /// Rewrites a damaged journal without the damage, and says what was done.
    fn salvage(&self) -> Result<Option<String>> {
        Ok(None)
    }

    /// Checks, and with `fix` repairs, the files beside the journal.
    fn check(&self, _fix: bool) -> Result<Vec<Check>> {
        Ok(Vec::new())
    }
}

/// The environment of a store without a folder.
pub(crate) struct NoEnvironment {
    loaded: Arc<LoadedConfig>,
    is_unread: Mutex<bool>,
    delivery: Mutex<()>,
    conversations: MemoryStorage,
}

impl NoEnvironment {
    pub fn new(loaded: LoadedConfig) -> Self {
        Self {
            loaded: Arc::new(loaded),
            is_unread: Mutex::new(true),
            delivery: Mutex::new(()),
            conversations: MemoryStorage::default(),
        }
    }
}

impl Environment for NoEnvironment {
    fn conversations(&self) -> &dyn ConversationStorage {
        &self.conversations
    }

    fn config(&self) -> (Arc<LoadedConfig>, bool) {
        (Arc::clone(&self.loaded), std::mem::take(&mut locked(&self.is_unread)))
    }

    fn delivering(&self, _: &str, work: Work) -> Result<()> {
        let _delivery = locked(&self.delivery);
        work()
    }
}

/// Calls a method of [`Environment`] that takes [`Work`], and passes the work's value on.
pub(crate) fn with_value<T>(
    around: impl FnOnce(Work) -> Result<()>,
    mut work: impl FnMut() -> Result<T>,
) -> Result<T> {
    let mut value = None;
    around(&mut || work().map(|done| value = Some(done)))?;
    Ok(value.expect("an environment runs the work or fails"))
}
