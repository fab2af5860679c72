//! Checking a store from the first byte of its journal.

use std::sync::Arc;

use super::engine::Engine;
use super::{Call, Desk, Store};
use crate::backend::Position;
use crate::state::State;
use crate::state::table::Table;
use crate::{ErrorCode, Result, text};

input! {
    /// Checks the store. The index and the views are put right in any case.
    pub struct Doctor {
        flags {
            /// Also set damaged lines of the journal aside, and put back missing files.
            fix,
        }
    }
}

output! {
    /// One thing that was checked.
    pub struct Check {
        /// What was checked, such as `journal`.
        name: String,
        /// Whether it is sound now.
        ok: bool,
        /// What was found, and what was done or should be.
        detail: String,
    }

    /// The state of a store.
    pub struct Health {
        /// Whether every check is sound now.
        ok: bool,
        /// The checks.
        checks: Vec<Check>,
    }
}

impl Check {
    /// A check that passed, or whose fault was repaired.
    pub fn passed(name: &str, detail: impl Into<String>) -> Self {
        Self { name: name.to_owned(), ok: true, detail: detail.into() }
    }

    /// A check that found a fault. `detail` ends with the next step.
    pub fn failed(name: &str, detail: impl Into<String>) -> Self {
        Self { ok: false, ..Self::passed(name, detail) }
    }
}

impl Extend<Check> for Health {
    fn extend<I: IntoIterator<Item = Check>>(&mut self, checks: I) {
        self.checks.extend(checks);
        self.ok = self.checks.iter().all(|check| check.ok);
    }
}

/// A hash of a whole state, its position, and the number of transactions in it.
fn summarise(table: &dyn Table, head: &Position) -> Result<(u32, Position, u64)> {
    let (state, mut sum) = (State::over(table), crc32fast::Hasher::new());
    for row in state.everything() {
        let (key, value) = row?;
        sum.update(key.as_bytes());
        sum.update(value.as_bytes());
    }
    Ok((sum.finalize(), head.clone(), state.transaction_count()?))
}

impl Doctor {
    pub(crate) fn perform(self, call: &Call) -> Result<Health> {
        let (store, mut health) = (call.store, Health { ok: true, checks: Vec::new() });
        let home = &store.shared.home;
        let mut replay = Engine::new(Arc::clone(&store.shared.backend), home.scratch_index());
        let mut journal = replay
            .look(summarise)
            .map(|(.., count)| format!("{} read whole", text::counted(count, "transaction")));
        if self.fix
            && journal.as_ref().is_err_and(|error| error.code == ErrorCode::Damaged)
            && let Some(done) = home.salvage()?
        {
            journal = store.settle_after_restore(true).map(|()| done);
        }
        match journal {
            Ok(detail) => {
                health.extend([Check::passed("journal", detail), check_index(store, &mut replay)?])
            }
            Err(error) => health.extend([Check::failed("journal", error.in_full())]),
        }
        health.extend(home.check(self.fix)?);
        let faults: Vec<String> = Desk::new(store).loaded.warnings().collect();
        health.extend([match faults.is_empty() {
            true => Check::passed("settings", "understood"),
            false => Check::failed("settings", faults.join(" ")),
        }]);
        if let Ok(is_current) = store.query(|reader| home.is_current(reader)) {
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
    let mut desk = Desk::new(store);
    // The two are comparable only at one position, and others may be writing.
    for _ in 0..5 {
        match (replay.look(summarise)?, desk.engine.look(summarise)?) {
            (replayed, live) if replayed == live => {
                return Ok(Check::passed("index", "agrees with the journal"));
            }
            (replayed, live) if replayed.1 == live.1 => break,
            _ => {}
        }
    }
    desk.engine.start_over();
    desk.engine
        .look(|_, _| Ok(Check::passed("index", "did not agree with the journal, and was rebuilt")))
}
