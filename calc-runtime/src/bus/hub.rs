//! What every handler shares.

use std::time::Duration;

use calc_core::{Error, ErrorCode, ListEvents, Result, Span, Store};
use tokio::sync::watch;

#[derive(Debug, Clone)]
pub(super) struct Hub {
    store: Store,
    changes: watch::Receiver<u64>,
}

impl Hub {
    pub fn start(store: Store) -> Result<Self> {
        let (changed, changes) = watch::channel(0);
        let (reader, mut cursor) = (store.clone(), store.run(ListEvents::new().limit(0))?.cursor);
        std::thread::spawn(move || {
            while !changed.is_closed() {
                let next = ListEvents::new().after(&cursor).wait(Span::seconds(1));
                match reader.run(next).or_else(|_| reader.run(ListEvents::new().limit(0))) {
                    Ok(page) if page.cursor == cursor => {}
                    Ok(page) => {
                        cursor = page.cursor;
                        changed.send_modify(|count| *count += 1);
                    }
                    Err(_) => std::thread::sleep(Duration::from_secs(1)),
                }
            }
        });
        Ok(Self { store, changes })
    }

    /// Uses the store on a thread that may block. It acts as `bus`; see [`Store::acting_as`].
    pub async fn call<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Store) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let store = self.store.clone();
        tokio::task::spawn_blocking(move || work(&store)).await.unwrap_or_else(|cause| {
            Err(Error::new(ErrorCode::System, format!("the request failed: {cause}"), "Try again."))
        })
    }

    /// A number that rises when the journal changes, by any process. Await its `changed()`.
    pub fn changes(&self) -> watch::Receiver<u64> {
        let mut changes = self.changes.clone();
        changes.mark_unchanged();
        changes
    }
}
