//! What every handler shares.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use calc_core::{Error, ErrorCode, Result, Store};
use tokio::sync::watch;

use super::cursor_map::CursorMap;
use super::feed::{Feed, FrameBatch};
use super::local::Local;
use super::writer::Writer;
use crate::app::{App, Policy};

#[derive(Debug, Clone)]
pub(super) struct Hub {
    /// It acts as `bus`.
    pub app: App,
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
        let app = App::new(&store, Some(local.project.root()), Policy::SERVER);
        let store = app.store().clone();
        Ok(Self {
            store_id: local.store_id().into(),
            writer: Writer::start(app.clone()),
            feed: Feed::start(Arc::new(CursorMap::new(store, local)), app.clone())?,
            app,
            clients: Arc::default(),
        })
    }

    /// Runs operations, and what follows them, on a thread that may block.
    pub async fn call<T: Send + 'static>(
        &self,
        work: impl FnOnce(&App) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let app = self.app.clone();
        self.with_feed(move |_| {
            let result = work(&app);
            app.finish();
            result
        })
        .await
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
}
