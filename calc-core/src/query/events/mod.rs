//! Reading events from the journal, from a cursor.

use std::collections::VecDeque;
use std::fmt;

use crate::domain::events::{Event, EventPage, ListEvents, event_id, matches_topic};
use crate::kernel::backend::{Backend, Position};
use crate::kernel::journal::{StoredEvent, Transaction};
use crate::kernel::reader::{Reader, row_limit};
use crate::{Error, Result};

mod payload;

const TRANSACTIONS_AT_ONCE: usize = 256;

/// A place between two events.
#[derive(Debug, Clone, Default)]
pub(crate) struct Cursor {
    pub position: Position,
    /// Within the transaction after `position`: its id, and how many of its events were already
    /// read.
    within: Option<(String, usize)>,
}

impl fmt::Display for Cursor {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.within {
            Some((id, behind)) => write!(formatter, "{behind}.{id}.{}", self.position.token()),
            None => write!(formatter, "0..{}", self.position.token()),
        }
    }
}

impl Cursor {
    pub fn at(position: Position) -> Self {
        Self { position, within: None }
    }

    pub fn parse(text: &str) -> Result<Self> {
        let parts: Vec<&str> = text.trim().splitn(3, '.').collect();
        let (behind, id, token) = match parts[..] {
            ["start" | "0" | ""] => return Ok(Self::default()),
            [behind, id, token] => (behind.parse().ok(), id, token),
            _ => (None, "", ""),
        };
        let behind: usize = behind.ok_or_else(|| {
            let message = format!("{:?} is not a cursor", crate::base::text::clip(text, 80));
            Error::invalid(message, "Use the `cursor` of an earlier event, or `start`.")
        })?;
        Ok(Self {
            position: Position::new(token),
            within: (behind > 0).then(|| (id.to_owned(), behind)),
        })
    }
}

/// The cursor at the last whole transaction before this one, and the ids of the events in between.
pub fn split_cursor(cursor: &str) -> Result<(String, Vec<String>)> {
    /// More than any transaction has, which keeps a made-up cursor cheap.
    const MOST: usize = 1 << 20;
    let Cursor { position, within } = Cursor::parse(cursor)?;
    let (id, behind) = within.unwrap_or_default();
    let events = (0..behind.min(MOST)).map(|index| event_id(&id, index));
    Ok((Cursor::at(position).to_string(), events.collect()))
}

/// An event whose payload has not been worked out, since it may yet be left out.
struct Found {
    event: Event,
    stored: StoredEvent,
}

impl ListEvents {
    pub(crate) fn answer(&self, reader: &Reader, backend: &dyn Backend) -> Result<EventPage> {
        let limit = row_limit(self.limit, self.all);
        let (mut found, mut omitted) = (VecDeque::new(), 0);
        let stopped_at = if let Some(from) = self.start(reader)? {
            self.visit(reader, backend, from, |event| {
                found.push_back(event);
                found.len() < limit
            })?
        } else {
            let total = reader.count_events(|topic| matches_topic(&self.topics, topic))?;
            let mut waypoints = reader.waypoints();
            for stride in (0..).map(|doublings| 1_usize << doublings) {
                if found.len() as u64 >= total.min(limit as u64) {
                    break;
                }
                let waypoint = waypoints.nth(stride - 1).transpose()?;
                let from =
                    Cursor::at(waypoint.as_ref().map(|at| at.position.clone()).unwrap_or_default());
                found.clear();
                self.visit(reader, backend, from, |event| {
                    found.push_back(event);
                    found.drain(..found.len().saturating_sub(limit));
                    true
                })?;
                if waypoint.is_none() {
                    break;
                }
            }
            omitted = total.saturating_sub(found.len() as u64);
            None
        };
        let complete = |found: Found| payload::fill(found.event, reader, found.stored);
        Ok(EventPage {
            events: found.into_iter().map(complete).collect::<Result<_>>()?,
            more: stopped_at.is_some(),
            cursor: stopped_at.unwrap_or_else(|| Cursor::at(reader.position.clone())).to_string(),
            omitted,
        })
    }

    fn start(&self, reader: &Reader) -> Result<Option<Cursor>> {
        let (None, Some(since)) = (&self.after, self.since) else {
            let after = self.after.as_deref().or(self.until.map(|_| "start"));
            return after.map(Cursor::parse).transpose();
        };
        let earlier =
            reader.waypoints().find(|waypoint| !waypoint.as_ref().is_ok_and(|at| at.time >= since));
        Ok(Some(Cursor::at(earlier.transpose()?.map(|at| at.position).unwrap_or_default())))
    }

    /// Gives `take` each wanted event up to the reader's own position. Returns where it said to stop.
    fn visit(
        &self,
        reader: &Reader,
        backend: &dyn Backend,
        mut at: Cursor,
        mut take: impl FnMut(Found) -> bool,
    ) -> Result<Option<Cursor>> {
        while at.position != *reader.position {
            let entries = backend.read(&at.position, TRANSACTIONS_AT_ONCE)?;
            if entries.is_empty() {
                return Err(Error::history_changed());
            }
            for (entry, end) in entries {
                let Transaction { id, time, actor, events, .. } = Transaction::parse(&entry)?;
                let behind = match at.within.take() {
                    Some((expected, _)) if expected != *id => return Err(Error::history_changed()),
                    within => within.map_or(0, |(_, behind)| behind),
                };
                let count = events.len();
                let is_in_time = self.since.is_none_or(|since| time >= since)
                    && self.until.is_none_or(|until| time <= until);
                for (index, stored) in events.into_iter().enumerate().skip(behind) {
                    if !is_in_time || !matches_topic(&self.topics, stored.topic.as_str()) {
                        continue;
                    }
                    let cursor = match index + 1 {
                        behind if behind < count => {
                            Cursor { within: Some((id.to_string(), behind)), ..at.clone() }
                        }
                        _ => Cursor::at(end.clone()),
                    };
                    let (topic, source) = (stored.topic.to_string(), actor.handle.clone());
                    let event = Event {
                        id: event_id(&id, index),
                        cursor: cursor.to_string(),
                        topic,
                        source,
                        time,
                        payload: ().into(),
                        fields: None,
                    };
                    if !take(Found { event, stored }) {
                        return Ok(Some(cursor));
                    }
                }
                at = Cursor::at(end);
                if at.position == *reader.position {
                    break;
                }
            }
        }
        at.within.map_or(Ok(None), |_| Err(Error::history_changed()))
    }
}
