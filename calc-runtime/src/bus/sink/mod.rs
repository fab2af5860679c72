//! The places that events are sent on to, and how far each has got.

use std::path::PathBuf;

use calc_core::internal::own::replace_durably;
use calc_core::{Config, Error, ErrorCode, ListEvents, Result, SinkConfig, Store, Timestamp};
use serde::{Deserialize, Serialize};

use super::cursor_map::CursorMap;
use super::local::Local;
use super::status::SinkStatus;
use crate::presence::{load, make_folder_for};
use crate::{Guarded, Trust};

mod delivery_worker;
mod discord;
mod supabase;
mod target;

pub(super) use delivery_worker::{Delivery, DeliveryWorker};
pub use supabase::SUPABASE_SQL;

/// The name of the sink that `bus.forward` describes.
pub(super) const FORWARD: &str = "forward";

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Sink {
    pub(super) name: String,
    config: SinkConfig,
}

/// How far a sink has got. It is saved durably after each delivery.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Progress {
    cursor: String,
    /// How many events of its topics come before the cursor.
    passed: u64,
    /// When the last of those was stored. If the cursor is lost, it goes on from there.
    reached: Timestamp,
    oldest: Option<Timestamp>,
    error: Option<String>,
}

impl Sink {
    pub fn all_in(config: &Config) -> Vec<Self> {
        let forward = config.bus().forward.iter().map(|forward| {
            let mut config = forward.clone();
            config.kind = Some("bus".to_owned());
            Self { name: FORWARD.to_owned(), config }
        });
        let sinks = config.bus().sinks.iter().map(|(name, config)| {
            // Two sinks must not share a cursor.
            let name = if name == FORWARD { format!("sinks.{name}") } else { name.clone() };
            Self { name, config: config.clone() }
        });
        forward.chain(sinks).collect()
    }

    pub(super) fn named(config: &Config, name: &str) -> Option<Self> {
        Self::all_in(config).into_iter().find(|sink| sink.name == name)
    }

    fn setting(&self) -> String {
        match self.name.as_str() {
            FORWARD => format!("bus.{FORWARD}"),
            name => format!("bus.sinks.{name}"),
        }
    }

    /// The variables' names are approved too, or an edit could send any secret to an approved URL.
    pub fn guarded(&self) -> Guarded {
        let SinkConfig { kind, url, url_env, key_env, table, .. } = &self.config;
        let parts = [
            ("kind", kind),
            ("url", url),
            ("url_env", url_env),
            ("key_env", key_env),
            ("table", table),
        ];
        let parts = parts
            .into_iter()
            .filter_map(|(name, value)| Some(format!("{name}: {}", value.as_ref()?)));
        Guarded::new(self.setting(), &parts.collect::<Vec<_>>())
    }

    pub(super) fn require_approval(&self, local: &Local) -> Result<()> {
        if Trust::of(&local.project)?.allows(&self.guarded()) {
            return Ok(());
        }
        let message = format!("nobody has approved {}", self.setting());
        Err(Error::new(ErrorCode::Refused, message, "A person must run `calc trust`."))
    }

    fn file(&self, local: &Local) -> PathBuf {
        local.path(&format!("sink-{}.json", &crate::trust::fingerprint(&self.name)[..16]))
    }

    fn save(&self, local: &Local, progress: &Progress) -> Result<()> {
        let path = self.file(local);
        make_folder_for(&path)?;
        replace_durably(&path, serde_json::json!(progress).to_string().as_bytes())
    }

    /// A query whose page has no events, but the head's cursor and a count of the sink's events.
    fn count_query(&self) -> ListEvents {
        ListEvents::new().topics(&self.config.topics).limit(0)
    }

    fn progress(&self, cursor_map: &CursorMap) -> Result<Progress> {
        if let Some(progress) = load(&self.file(&cursor_map.local)) {
            return Ok(progress);
        }
        let (cursor, passed, reached) = if self.config.history {
            ("start".to_owned(), 0, Timestamp::default())
        } else {
            let head = cursor_map.read(self.count_query())?;
            (head.cursor, head.omitted, cursor_map.store.now()?)
        };
        let progress = Progress { cursor, passed, reached, oldest: None, error: None };
        self.save(&cursor_map.local, &progress).map(|()| progress)
    }

    /// Saves a starting cursor for a new sink, so that it gets every later event.
    pub(super) fn begin(&self, cursor_map: &CursorMap) -> Result<()> {
        self.progress(cursor_map).map(drop)
    }

    pub(super) fn status(self, store: &Store, local: &Local) -> Result<SinkStatus> {
        let progress = load::<Progress>(&self.file(local));
        let total = store.run(self.count_query())?.omitted;
        let (lag, oldest, error) = match progress {
            Some(progress) => {
                (total.saturating_sub(progress.passed), progress.oldest, progress.error)
            }
            None => (if self.config.history { total } else { 0 }, None, None),
        };
        Ok(SinkStatus {
            error: self.require_approval(local).err().map(|error| in_full(&error)).or(error),
            oldest: oldest.filter(|_| lag > 0),
            lag,
            kind: self.config.kind.unwrap_or_default(),
            name: self.name,
        })
    }
}

fn in_full(error: &Error) -> String {
    format!("{}. {}", error.message, error.hint)
}
