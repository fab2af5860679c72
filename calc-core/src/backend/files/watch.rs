//! Waking up when the journal's files change.

use std::path::Path;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use notify::{RecommendedWatcher, RecursiveMode, Watcher};

use crate::base::locked;

/// Network and container mounts may send no notification, so a waiter also polls at this interval.
const LONGEST_UNCHECKED: Duration = Duration::from_secs(2);
/// The polling interval when the system refuses to watch the folder.
const POLL: Duration = Duration::from_millis(50);

#[derive(Debug, Default)]
pub(super) struct Watch {
    watcher: Mutex<Option<RecommendedWatcher>>,
    changes: Arc<(Mutex<u64>, Condvar)>,
}

/// Taken just before reading the journal, so that a change during the read ends the next sleep.
pub(super) struct Armed {
    changes_before: u64,
    longest: Duration,
}

impl Watch {
    /// Called before every read, because a rewrite replaces the watched folder.
    pub fn arm(&self, journal: &Path) -> Armed {
        let changes_before = *locked(&self.changes.0);
        let mut watcher = locked(&self.watcher);
        if watcher.is_none() {
            let changes = Arc::clone(&self.changes);
            let count = move |event: notify::Result<notify::Event>| {
                if !event.is_ok_and(|event| event.kind.is_access()) {
                    *locked(&changes.0) += 1;
                    changes.1.notify_all();
                }
            };
            *watcher = notify::recommended_watcher(count).ok();
        }
        let watching = watcher
            .as_mut()
            .is_some_and(|watcher| watcher.watch(journal, RecursiveMode::NonRecursive).is_ok());
        Armed { changes_before, longest: if watching { LONGEST_UNCHECKED } else { POLL } }
    }

    pub fn sleep(&self, armed: &Armed, timeout: Duration) {
        let (changes, changed) = &*self.changes;
        let quiet = |count: &mut u64| *count == armed.changes_before;
        let woken = changed.wait_timeout_while(locked(changes), timeout.min(armed.longest), quiet);
        drop(woken.unwrap_or_else(PoisonError::into_inner));
    }
}
