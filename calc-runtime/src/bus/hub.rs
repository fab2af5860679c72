//! What every handler shares.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use calc_core::{Error, ErrorCode, Result, Store};
use tokio::sync::watch;

use super::cursor_map::CursorMap;
use super::feed::{Feed, FrameBatch};
use super::local::Local;
use super::writer::Writer;
use crate::Panes;

#[derive(Debug, Clone)]
pub(super) struct Hub {
    pub feed: Arc<Feed>,
    pub writer: Writer,
    pub clients: Arc<Clients>,
    /// See [`Local::store_id`].
    pub store_id: Arc<str>,
}

/// WebSocket clients, counted.
#[derive(Debug, Default)]
pub(super) struct Clients {
    pub connected: AtomicU64,
    pub dropped: AtomicU64,
}

impl Hub {
    pub fn start(store: Store, local: Local) -> Result<Self> {
        Ok(Self {
            store_id: local.store_id().into(),
            writer: Writer::start(store.clone()),
            feed: Feed::start(Arc::new(CursorMap::new(store, local)))?,
            clients: Arc::default(),
        })
    }

    /// Uses the store on a thread that may block. It acts as `bus`; see [`Store::acting_as`].
    pub async fn call<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Store) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.with_feed(|feed| work(&feed.cursor_map.store)).await
    }

    /// Like `call`, for work that needs the cursor map or the local files.
    pub async fn with_feed<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Feed) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let feed = Arc::clone(&self.feed);
        tokio::task::spawn_blocking(move || work(&feed)).await.unwrap_or_else(|cause| {
            Err(Error::new(ErrorCode::System, format!("the request failed: {cause}"), "Try again."))
        })
    }

    /// A number that rises when the journal changes, by any process. Await its `changed()`.
    pub fn changes(&self) -> watch::Receiver<u64> {
        self.feed.changes.subscribe()
    }

    /// Waits until the journal has moved on from `cursor`, and returns what follows it.
    pub async fn after(self, cursor: String) -> Result<FrameBatch> {
        let mut changes = self.changes();
        loop {
            let batch = match self.feed.recall(&cursor) {
                Some(batch) => batch,
                None => {
                    let cursor = cursor.clone();
                    self.with_feed(move |feed| feed.fetch(&cursor)).await?
                }
            };
            if batch.cursor != cursor || changes.changed().await.is_err() {
                return Ok(batch);
            }
        }
    }

    /// Wakes any idle agent that a write has given mail or a task, without waiting for that.
    pub fn wake_agents(&self) {
        let cursor_map = Arc::clone(&self.feed.cursor_map);
        tokio::task::spawn_blocking(move || {
            if cursor_map.store.config().panes().wake {
                // The mail is stored either way.
                let _ = Panes::new(&cursor_map.store, cursor_map.local.project.root())
                    .and_then(|panes| panes.wake());
            }
        });
    }
}
