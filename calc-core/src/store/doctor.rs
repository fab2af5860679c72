//! Checking a store from the first byte of its journal.

use std::sync::Arc;

use super::engine::Engine;
use super::{Call, Store, StoreGuard};
use crate::base::text;
use crate::kernel::backend::Position;
use crate::kernel::state::State;
use crate::kernel::state::table::Table;
use crate::query::health::{Check, Doctor, Health};
use crate::records::KINDS;
use crate::rewrite::repeated_ids;
use crate::{ErrorCode, Result};

/// A hash of a whole state, its position, and the number of transactions in it.
fn summarise(table: &dyn Table, head: &Position) -> Result<(u32, Position, u64)> {
    let (state, mut sum) = (State::over(table, KINDS), crc32fast::Hasher::new());
    for row in state.everything() {
        let (key, value) = row?;
        sum.update(key.as_bytes());
        sum.update(value.as_bytes());
    }
    Ok((sum.finalize(), head.clone(), state.transaction_count()?))
}

impl Store {
    /// The commits whose pins no task needs any more.
    #[doc(hidden)]
    pub fn spent_commits(&self) -> Result<crate::query::pins::SpentCommits> {
        self.query(crate::query::pins::spent_commits)
    }
}

impl Doctor {
    pub(crate) fn perform(self, call: &Call) -> Result<Health> {
        let (store, mut health) = (call.store, Health { ok: true, checks: Vec::new() });
        let environment = &store.shared.environment;
        let mut replay =
            Engine::new(Arc::clone(&store.shared.backend), environment.scratch_index());
        let mut journal = replay
            .look(summarise)
            .map(|(.., count)| format!("{} read whole", text::counted(count, "transaction")));
        if self.fix
            && journal.as_ref().is_err_and(|error| error.code == ErrorCode::Damaged)
            && let Some(done) = environment.salvage()?
        {
            journal = store.settle_after_restore(true).map(|()| done);
        }
        match journal {
            Ok(detail) => {
                health.extend([Check::passed("journal", detail), check_index(store, &mut replay)?]);
                health.extend(check_ids(store, self.fix)?);
            }
            Err(error) => health.extend([Check::failed("journal", error.in_full())]),
        }
        health.extend(environment.check(self.fix)?);
        let faults: Vec<String> = StoreGuard::new(store).loaded.warnings().collect();
        health.extend([match faults.is_empty() {
            true => Check::passed("settings", "understood"),
            false => Check::failed("settings", faults.join(" ")),
        }]);
        if let Ok(is_current) = store.query(|reader| environment.is_current(reader)) {
            health.extend([match is_current {
                true => Check::passed("views", "current"),
                false => Check::failed(
                    "views",
                    "they could not be redrawn. Check that the store can be written.",
                ),
            }]);
        }
        Ok(health)
    }
}

fn check_index(store: &Store, replay: &mut Engine) -> Result<Check> {
    let mut guard = StoreGuard::new(store);
    // The two are comparable only at one position, and others may be writing.
    for _ in 0..5 {
        match (replay.look(summarise)?, guard.engine.look(summarise)?) {
            (replayed, live) if replayed == live => {
                return Ok(Check::passed("index", "agrees with the journal"));
            }
            (replayed, live) if replayed.1 == live.1 => break,
            _ => {}
        }
    }
    guard.engine.start_over();
    guard
        .engine
        .look(|_, _| Ok(Check::passed("index", "did not agree with the journal, and was rebuilt")))
}

/// Says nothing unless two records have one id.
fn check_ids(store: &Store, fix: bool) -> Result<Option<Check>> {
    let repeated = StoreGuard::new(store).read(&store.actor, |reader| reader.repeated_id())?;
    let Some((id, _)) = repeated else { return Ok(None) };
    Ok(Some(match fix {
        true => Check::passed("ids", store.write_unnamed(repeated_ids::renumber)?.join("; ")),
        false => Check::failed("ids", repeated_ids::warning(&id)),
    }))
}
