//! One operation on its way through a store: as a read, a write or a trial run.

use serde_json::Value;

use super::Store;
use super::guard::{Key, Request, StoreGuard};
use crate::domain::{former_id, session};
use crate::kernel::change::Change;
use crate::kernel::journal::Facts;
use crate::kernel::reader::Reader;
use crate::{MarkDelivered, Operation, Result, StartRun};

/// Operations that skip the check for renumbered ids, since their callers have just read the ids.
const WITH_FRESH_IDS: [&str; 2] = [MarkDelivered::NAME, StartRun::NAME];

/// One operation on its way through a store.
#[derive(Debug)]
pub struct Call<'a> {
    pub(crate) store: &'a Store,
    pub(super) op: &'static str,
    pub(super) input: Value,
    pub(super) key: Option<Key<'a>>,
}

impl Call<'_> {
    pub(crate) fn read<T>(&self, mut query: impl FnMut(&Reader) -> Result<T>) -> Result<T> {
        self.store.query(|reader| {
            let answer = query(reader);
            former_id::warn(reader).and(answer)
        })
    }

    pub(crate) fn write<T: Output>(
        &self,
        mut rule: impl FnMut(&mut Change) -> Result<T>,
    ) -> Result<T> {
        self.write_knowing(self.first_facts()?, &mut rule)
    }

    /// Like `write`, for a rule that runs git or hashes files. A trial run does that first, so
    /// that the lock is not held for it.
    pub(crate) fn prefetch<T: Output>(
        &self,
        mut rule: impl FnMut(&mut Change) -> Result<T>,
    ) -> Result<T> {
        let first = self.first_facts()?;
        let facts = self.trial(|change| {
            change.facts.replace(first.clone());
            // The real run reports any refusal, since edits or other writers may come first.
            let _ = rule(change);
            Ok(change.facts.take())
        })?;
        self.write_knowing(facts, &mut rule)
    }

    /// Runs a rule and keeps none of its changes.
    pub(crate) fn trial<T>(&self, mut rule: impl FnMut(&mut Change) -> Result<T>) -> Result<T> {
        StoreGuard::new(self.store).draft(&self.store.actor, |mut change| {
            session::before_operation(&mut change)?;
            rule(&mut change)
        })
    }

    fn write_knowing<T: Output>(
        &self,
        facts: Facts,
        rule: &mut dyn FnMut(&mut Change) -> Result<T>,
    ) -> Result<T> {
        let Self { store, op, input, key } = self;
        let mut guard = StoreGuard::new(store);
        // Any long catching up is done before the lock is taken.
        guard.engine.look(|_, _| Ok(()))?;
        let request = Request {
            input: input.clone(),
            key: key.clone(),
            facts,
            ..Request::new(&store.actor, op)
        };
        store.commit(guard, &request, |change| {
            session::before_operation(change)?;
            let output = match WITH_FRESH_IDS.contains(op) {
                true => rule(change)?,
                false => former_id::guard(change, &mut *rule)?,
            };
            session::after_write(change)?;
            Ok(output)
        })
    }
}

pub(crate) trait Output: serde::Serialize + serde::de::DeserializeOwned {}

impl<T: serde::Serialize + serde::de::DeserializeOwned> Output for T {}
