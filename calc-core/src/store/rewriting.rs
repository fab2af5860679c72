//! What a sync and a redaction need of a store: exclusive access to the whole journal.

use std::time::Duration;

use super::guard::{Request, StoreGuard};
use super::{Committed, Output, Store};
use crate::kernel::backend::Backend;
use crate::kernel::change::Change;
use crate::kernel::topics::Topic;
use crate::{Error, ErrorCode, Result};

/// How many attempts are made with the lock held. Only a writer on another machine can make one
/// fail.
const LOCKED_ATTEMPTS: usize = 20;

impl Store {
    pub(crate) fn backend(&self) -> &dyn Backend {
        &*self.shared.backend
    }

    /// Runs `work` while no process of this machine writes to the store.
    #[doc(hidden)]
    pub fn while_locked(&self, mut work: impl FnMut() -> Result<()>) -> Result<()> {
        self.shared.environment.exclusively(Duration::MAX, &mut work)
    }

    /// Tells the observer that transactions of another clone have come in.
    pub(crate) fn report_sync(&self, op: &str) {
        let committed =
            Committed { op, may_wake: Topic::STORE_SYNCED.may_wake(), may_change_needs: true };
        self.observer.iter().for_each(|observer| observer(&committed));
    }

    /// Runs a rule that is none of the catalogue's operations.
    pub(crate) fn write_unnamed<T: Output>(
        &self,
        rule: impl FnMut(&mut Change) -> Result<T>,
    ) -> Result<T> {
        self.commit(StoreGuard::new(self), &Request::new(&self.actor, "upkeep"), rule)
    }

    /// Runs `rewrite` until it returns a value, which it does unless another writer committed
    /// first. It reads the whole journal, so the first attempt is made without the lock.
    pub(crate) fn rewriting<T>(
        &self,
        mut rewrite: impl FnMut(&mut StoreGuard) -> Result<Option<T>>,
    ) -> Result<T> {
        let mut done = rewrite(&mut StoreGuard::new(self))?;
        for _ in 0..LOCKED_ATTEMPTS {
            if let Some(done) = done {
                // The index is rebuilt now, before a later write would take the lock for it.
                return self.catch_up().map(|()| done);
            }
            done = StoreGuard::new(self).with_lock(&mut rewrite)?;
        }
        done.ok_or_else(|| {
            let message = "other writers kept getting in first";
            Error::new(ErrorCode::Busy, message, "Nothing was changed. Try again.")
        })
    }
}
