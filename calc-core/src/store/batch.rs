//! What a server needs beyond the operations: publishing many events in one flush, and journal
//! statistics.

use super::Store;
use super::guard::StoreGuard;
use crate::base::ids::TransactionId;
use crate::base::json::to_value;
use crate::kernel::change::Change;
use crate::kernel::journal::{FORMAT_VERSION, Transaction};
use crate::kernel::state::table::Changes;
use crate::query::events::Cursor;
use crate::{Error, ErrorCode, Operation, Publication, Publish, Result};

/// Saving the index costs extra flushes, so batch writes save it less often.
const SAVE_AFTER_BYTES: usize = 256 << 10;
/// How often a batch is retried when other writers commit first.
const ATTEMPTS: usize = 200;

impl Store {
    /// Publishes all of `events` or none, each as a transaction of its own, with one flush.
    #[doc(hidden)]
    pub fn publish_together(&self, events: &[Publish]) -> Result<Vec<Publication>> {
        let mut guard = StoreGuard::new(self);
        guard.engine.save_after = SAVE_AFTER_BYTES;
        // No view shows a published event, so there is nothing to redraw.
        guard.with_lock(|guard| {
            for _ in 0..ATTEMPTS {
                let _place = guard.engine.take_turn()?;
                let (publications, transactions, changes) =
                    guard.draft(&self.actor, |change| draft(change, events))?;
                if transactions.is_empty() || guard.engine.commit_all(&transactions, changes)? {
                    transactions.iter().for_each(|transaction| self.report_commit(transaction));
                    return Ok(publications);
                }
            }
            let hint = "Nothing was published. Try again.";
            Err(Error::new(ErrorCode::Busy, "other writers kept getting in first", hint))
        })
    }

    /// The ids of the next transactions after a cursor, each with the cursor just past it.
    #[doc(hidden)]
    pub fn transactions_after(&self, cursor: &str, limit: usize) -> Result<Vec<(String, String)>> {
        #[derive(serde::Deserialize)]
        struct Outline {
            id: String,
        }
        self.shared.environment.begin_call();
        let entries = self.shared.backend.read(&Cursor::parse(cursor)?.position, limit)?;
        let outlines = entries.into_iter().map(|(entry, end)| {
            let id = match serde_json::from_str(entry.json()) {
                Ok(Outline { id }) => id,
                Err(_) => Transaction::parse(&entry)?.id.to_string(),
            };
            Ok((id, Cursor::at(end).to_string()))
        });
        outlines.collect()
    }

    /// How many events each topic has had.
    #[doc(hidden)]
    pub fn events_by_topic(&self) -> Result<Vec<(String, u64)>> {
        let mut counts =
            self.query(|reader| reader.events_by_topic().collect::<Result<Vec<_>>>())?;
        counts.retain(|(topic, _)| crate::domain::events::matches_topic(&[], topic));
        Ok(counts)
    }
}

fn draft(
    first: Change,
    events: &[Publish],
) -> Result<(Vec<Publication>, Vec<Transaction>, Changes)> {
    if let Some(topic) = first.unsupported()? {
        return Err(Error::newer(format!("a `{topic}` event")));
    }
    let (mut reader, mut publications, mut transactions) = (first.reader, Vec::new(), Vec::new());
    for event in events {
        let id = TransactionId::new(reader.now);
        let mut change = Change::new(reader, id);
        publications.push(event.apply(&mut change)?);
        if !change.events.is_empty() {
            transactions.push(Transaction {
                refused: false,
                v: FORMAT_VERSION,
                time: change.now,
                actor: change.actor.clone(),
                op: Publish::NAME.to_owned(),
                input: to_value(event),
                facts: change.facts.take(),
                retry: None,
                id: change.id,
                events: change.events,
            });
        }
        reader = change.reader;
    }
    Ok((publications, transactions, reader.state.into_changes()))
}
