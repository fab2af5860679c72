//! One thread follows the journal for all subscribers, and keeps its latest events ready to send.
//!
//! Each subscriber has only a cursor. One that is not among the latest is served from the journal,
//! so nothing is queued for anybody, and a slow reader costs the others nothing.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use axum::extract::ws::Utf8Bytes;
use calc_core::{ErrorCode, Event, EventPage, ListEvents, Result, Span};
use tokio::sync::watch;

use super::cursor_map::CursorMap;
use super::envelope;
use crate::app::App;

const EVENTS_AT_ONCE: u32 = 256;
const KEPT_EVENTS: usize = 4096;
const KEPT_BYTES: usize = 8 << 20;
/// How often the store is read while idle. Each read also applies hand edits of the markdown files.
const POLL_EVERY: Span = Span::seconds(1);

/// An event, ready to send.
#[derive(Debug)]
pub(super) struct Frame {
    pub topic: String,
    pub text: Utf8Bytes,
}

impl Frame {
    fn of(event: &Event) -> Arc<Self> {
        let text = format!(r#"{{"op":"event","event":{}}}"#, envelope::of(event));
        Arc::new(Self { topic: event.topic.clone(), text: text.into() })
    }
}

/// Some events in order, and the cursor after them.
#[derive(Debug)]
pub(super) struct FrameBatch {
    pub frames: Vec<Arc<Frame>>,
    pub cursor: String,
}

/// Cursors in order, each with the event that comes just before it, if one does.
#[derive(Debug, Default)]
struct RecentFrames {
    entries: VecDeque<(String, Option<Arc<Frame>>)>,
    bytes: usize,
}

impl RecentFrames {
    fn add(&mut self, cursor: String, frame: Option<Arc<Frame>>) {
        let size = |frame: &Option<Arc<Frame>>| frame.as_ref().map_or(0, |frame| frame.text.len());
        if self.entries.back().is_none_or(|(last, _)| *last != cursor) {
            self.bytes += size(&frame);
            self.entries.push_back((cursor, frame));
        }
        while self.entries.len() > KEPT_EVENTS || self.bytes > KEPT_BYTES {
            self.bytes -= self.entries.pop_front().map_or(0, |(_, frame)| size(&frame));
        }
    }
}

#[derive(Debug)]
pub(super) struct Feed {
    pub cursor_map: Arc<CursorMap>,
    latest: Mutex<RecentFrames>,
    /// Rises whenever the journal changes.
    pub changes: watch::Sender<u64>,
    /// Rises whenever a message may have been sent or answered.
    pub mail: watch::Sender<u64>,
}

impl Feed {
    pub fn start(cursor_map: Arc<CursorMap>, app: App) -> Result<Arc<Self>> {
        let head = cursor_map.read(ListEvents::new().limit(0))?.cursor;
        let (changes, mail) = Default::default();
        let feed = Arc::new(Self { cursor_map, latest: Mutex::default(), changes, mail });
        feed.latest().add(head.clone(), None);
        let weak = Arc::downgrade(&feed);
        std::thread::spawn(move || Self::follow(&weak, head, &app));
        Ok(feed)
    }

    fn latest(&self) -> MutexGuard<'_, RecentFrames> {
        self.latest.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn follow(feed: &Weak<Self>, mut cursor: String, app: &App) {
        while let Some(feed) = feed.upgrade() {
            let next = ListEvents::new().after(&cursor).limit(EVENTS_AT_ONCE).wait(POLL_EVERY);
            // After a rewrite the cached events are dropped, since they may hold a redacted text.
            let page = match feed
                .cursor_map
                .read_noting(next, || *feed.latest() = RecentFrames::default())
            {
                Err(error) if error.code == ErrorCode::HistoryChanged => {
                    feed.cursor_map.read(ListEvents::new().limit(0))
                }
                page => page,
            };
            match page {
                Ok(page) if page.cursor == cursor => {}
                Ok(page) => {
                    cursor.clone_from(&page.cursor);
                    feed.announce(page);
                    // The read may have taken in a hand edit.
                    app.finish();
                }
                Err(error) => {
                    super::report(&error.message);
                    std::thread::sleep(Duration::from(POLL_EVERY));
                }
            }
        }
    }

    fn announce(&self, page: EventPage) {
        let has_mail = page.events.iter().any(|event| event.topic.starts_with("message."));
        let frames: Vec<_> = page.events.iter().map(Frame::of).collect();
        let mut latest = self.latest();
        for (event, frame) in page.events.into_iter().zip(frames) {
            latest.add(event.cursor, Some(frame));
        }
        latest.add(page.cursor, None);
        drop(latest);
        self.changes.send_modify(|count| *count += 1);
        if has_mail {
            self.mail.send_modify(|count| *count += 1);
        }
    }

    /// What follows `cursor`, if that is among the latest.
    pub fn recall(&self, cursor: &str) -> Option<FrameBatch> {
        let latest = self.latest();
        let at = latest.entries.iter().rposition(|(known, _)| known == cursor)?;
        let mut entries = latest.entries.range(at..).take(EVENTS_AT_ONCE as usize);
        Some(FrameBatch {
            frames: entries.clone().skip(1).filter_map(|(_, frame)| frame.clone()).collect(),
            cursor: entries.next_back()?.0.clone(),
        })
    }

    /// What follows `cursor` in the journal. It blocks.
    pub fn fetch(&self, cursor: &str) -> Result<FrameBatch> {
        let page = self.cursor_map.read(ListEvents::new().after(cursor).limit(EVENTS_AT_ONCE))?;
        Ok(FrameBatch { frames: page.events.iter().map(Frame::of).collect(), cursor: page.cursor })
    }
}
