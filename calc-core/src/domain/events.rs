//! The journal as a stream of events, each with a topic.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::actor::checked_name;
use crate::base::ids::Uid;
use crate::base::json::check_depth;
use crate::kernel::change::Change;
use crate::kernel::state::{Listings, Record, sortable};
use crate::kernel::topics::Topic;
use crate::{Error, Result, Span, Timestamp};

pub(crate) const PUBLISHED: &str = "published";
const MAX_TOPIC_BYTES: usize = 200;

output! {
    /// Something that happened.
    pub struct Event {
        /// Globally unique. Unlike its cursor, it outlives a sync.
        id: String,
        /// Pass it as `after` to resume with the next event.
        cursor: String,
        /// Such as `task.assigned`.
        topic: String,
        /// The handle that caused it, or the source that it was published for.
        source: String,
        /// When.
        time: Timestamp,
        /// What was published, or the record that changed: as it is now, but for the fields that
        /// this event set. Null while a blind review keeps it from the caller.
        payload: Value,
        /// In a published event, an object with its further fields, such as `machine`. Null in a
        /// change that the store itself made.
        fields: Option<Value>,
    }

    /// A stretch of events.
    pub struct EventPage {
        /// Oldest first.
        events: Vec<Event>,
        /// Pass it as `after` to go on from here.
        cursor: String,
        /// Whether the limit cut it short, so that more may follow at once.
        more: bool,
        /// Without `after` or `since`, how many earlier events there are.
        omitted: u64,
    }

    /// An event that was added.
    pub struct Publication {
        /// Its globally unique id.
        id: String,
        /// Its topic.
        topic: String,
    }
}

input! {
    /// Adds an event for anyone who follows its topic. It also appears in the digest.
    ///
    /// # Errors
    /// - `invalid_input`: the topic or the source is not valid, or `fields` is not an object.
    pub struct Publish {
        required {
            /// Words joined by dots, such as `agent.context_share`.
            topic: String,
            /// Any JSON.
            payload: Value,
        }
        texts {
            /// Who it comes from, where the caller only passes it on.
            source,
            /// Of the events that one source publishes with this key, only the first is kept.
            key,
        }
        options {
            /// An object of further fields, such as `machine`, which are kept as they are.
            fields: Value,
        }
    }

    /// Events after a cursor or a time, or else the latest.
    ///
    /// # Errors
    /// - `invalid_input`: `after` is not a cursor.
    /// - `history_changed`: a sync or a redaction rewrote the journal since that cursor was given.
    pub struct ListEvents {
        texts {
            /// A cursor from an earlier call, or `start`.
            after,
        }
        lists {
            /// Only these topics. `*` stands for anything, as in `task.*`.
            topics,
        }
        options {
            /// Only those from this time on.
            since: Timestamp,
            /// Only those up to this time.
            until: Timestamp,
            /// The most events to return. The default is 50.
            limit: u32,
            /// How long to wait if there are none. The page is empty if none comes.
            wait: Span,
        }
        flags {
            /// Return every event.
            all,
        }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct PublishedRecord {
    pub uid: Uid,
    pub number: u64,
    pub topic: String,
    pub payload: Value,
    pub by: String,
    pub at: Timestamp,
    pub source: Option<String>,
    pub fields: Option<Value>,
}

impl Record for PublishedRecord {
    const KIND: &'static str = "published";

    fn uid(&self) -> &str {
        &self.uid
    }

    fn number(&self) -> u64 {
        self.number
    }

    fn list_in(&self, lists: &mut Listings) {
        lists.add_counted(PUBLISHED, sortable(self.number));
    }
}

/// Whether a topic is one of `patterns`, in which `*` stands for anything. No pattern takes all.
pub fn matches_topic(patterns: &[String], topic: &str) -> bool {
    let matches = |pattern: &String| {
        let Some((start, rest)) = pattern.split_once('*') else { return pattern == topic };
        let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
        let inner = topic.strip_prefix(start).and_then(|topic| topic.strip_suffix(end));
        let consume = |text, piece| Some(str::split_once(text, piece)?.1);
        inner.and_then(|inner| middle.split('*').try_fold(inner, consume)).is_some()
    };
    topic != Topic::INTERNAL.as_str() && (patterns.is_empty() || patterns.iter().any(matches))
}

/// The id of a transaction's event, counted from 0.
pub(crate) fn event_id(transaction: &str, index: usize) -> String {
    format!("{transaction}.{}", index + 1)
}

impl Publish {
    /// Refuses what could never be published, whatever the store holds.
    #[doc(hidden)]
    pub fn check(&self) -> Result<()> {
        let topic = self.topic.trim();
        let is_allowed = |c: char| c.is_alphanumeric() || "._-:/".contains(c);
        let is_sound =
            (1..=MAX_TOPIC_BYTES).contains(&topic.len()) && topic.chars().all(is_allowed);
        if !is_sound || !matches_topic(&[], topic) {
            let message = format!("{:?} cannot be a topic", crate::base::text::clip(topic, 80));
            return Err(Error::invalid(
                message,
                "Use words joined by dots, such as build.finished.",
            ));
        }
        self.source.as_deref().map(checked_name).transpose()?;
        match &self.fields {
            Some(fields) if !fields.is_object() => {
                let hint = r#"Write it as {"machine": "laptop"}."#;
                Err(Error::invalid("`fields` is not an object", hint))
            }
            fields => fields.iter().chain([&self.payload]).try_for_each(check_depth),
        }
    }

    pub(crate) fn apply(&self, change: &mut Change) -> Result<Publication> {
        self.check()?;
        let topic = self.topic.trim();
        let source = self.source.as_deref().map(checked_name).transpose()?.map(str::to_owned);
        let sender = source.clone().unwrap_or_else(|| change.actor.handle.clone());
        let key = self.key.as_deref().map(|key| [PUBLISHED, &sender, key]);
        if let Some(id) = key.map(|key| change.recall(&key)).transpose()?.flatten() {
            return Ok(Publication { id, topic: topic.to_owned() });
        }
        let id = event_id(&change.id, change.events.len());
        let published = PublishedRecord {
            uid: change.new_uid::<PublishedRecord>(),
            number: change.next_number::<PublishedRecord>()?,
            topic: topic.to_owned(),
            payload: self.payload.clone(),
            by: change.actor.handle.clone(),
            at: change.now,
            source,
            fields: self.fields.clone(),
        };
        change.save(Topic::published(topic), &published)?;
        key.map(|key| change.mark(&key, &id)).transpose()?;
        Ok(Publication { id, topic: published.topic })
    }
}
