//! Taking one sink's events to it: in order, at least once, and backing off while it fails.

use std::sync::Arc;
use std::time::{Duration, Instant};

use calc_core::{Error, ErrorCode, Event, EventPage, ListEvents, Result, Span};
use serde_json::json;

use super::target::{Kind, Receipt, Target};
use super::{Progress, Sink, in_full};
use crate::bus::cursor_map::CursorMap;

const EVENTS_AT_ONCE: u32 = 256;
const FIRST_BACKOFF: Duration = Duration::from_millis(250);
const LONGEST_BACKOFF: Duration = Duration::from_secs(60);
/// How often a worker with nothing to do reads its settings again.
const LOOK_EVERY: Span = Span::seconds(1);

/// What came of one turn.
#[derive(Debug)]
pub(in crate::bus) enum Turn {
    /// The sink has everything.
    Idle,
    /// There may be more to send.
    Busy,
    /// The sink did not take what it was sent.
    Failed(Error),
    /// Nothing can be sent until somebody changes something.
    Blocked(Error),
}

pub(in crate::bus) struct DeliveryWorker {
    cursor_map: Arc<CursorMap>,
    name: String,
    connection: Option<Arc<(Target, ureq::Agent)>>,
    /// Discord says never to use a webhook again once it is unknown or its token is wrong.
    verdict: Option<Error>,
    failures: u32,
    not_before: Instant,
}

impl DeliveryWorker {
    pub fn new(cursor_map: &Arc<CursorMap>, name: &str) -> Self {
        let (cursor_map, name) = (Arc::clone(cursor_map), name.to_owned());
        Self {
            cursor_map,
            name,
            connection: None,
            verdict: None,
            failures: 0,
            not_before: Instant::now(),
        }
    }

    /// Takes turns until `is_over`, and reports each new trouble.
    pub fn keep_on(&mut self, is_over: impl Fn() -> bool) {
        let mut reported = None;
        while !is_over() {
            match self.turn(LOOK_EVERY) {
                Turn::Idle => reported = None,
                Turn::Busy => {}
                Turn::Failed(error) | Turn::Blocked(error) => {
                    if reported.replace(error.clone()).as_ref() != Some(&error) {
                        crate::bus::report(&format!("{}: {}", self.name, in_full(&error)));
                    }
                }
            }
        }
    }

    /// Sits out any pause, then sends what is waiting, or what comes within `wait`.
    pub fn turn(&mut self, wait: Span) -> Turn {
        std::thread::sleep(self.not_before.saturating_duration_since(Instant::now()));
        let turn = self.try_turn(wait).unwrap_or_else(Turn::Blocked);
        let backoff = match turn {
            Turn::Idle | Turn::Busy => Duration::ZERO,
            Turn::Failed(_) => FIRST_BACKOFF * (1 << self.failures.min(10)),
            Turn::Blocked(_) => LOOK_EVERY.into(),
        };
        self.failures = if matches!(turn, Turn::Failed(_)) { self.failures + 1 } else { 0 };
        self.not_before = self.not_before.max(Instant::now() + backoff.min(LONGEST_BACKOFF));
        turn
    }

    fn try_turn(&mut self, wait: Span) -> Result<Turn> {
        let sink = Sink::named(&self.cursor_map.store.config(), &self.name).ok_or_else(|| {
            let hint = "Its cursor is kept, should it come back.";
            Error::new(ErrorCode::InvalidConfig, "agents.yaml does not describe it", hint)
        })?;
        let before = sink.progress(&self.cursor_map)?;
        let mut progress = before.clone();
        let turn = self.carry(&sink, &mut progress, wait).unwrap_or_else(Turn::Blocked);
        progress.error = match &turn {
            Turn::Failed(error) | Turn::Blocked(error) => Some(in_full(error)),
            Turn::Idle | Turn::Busy => None,
        };
        if progress != before {
            sink.save(&self.cursor_map.local, &progress)?;
        }
        Ok(turn)
    }

    fn read(&self, sink: &Sink, progress: &Progress, wait: Span) -> Result<EventPage> {
        let query = ListEvents::new().topics(&sink.config.topics).limit(EVENTS_AT_ONCE);
        match self.cursor_map.read(query.clone().after(&progress.cursor).wait(wait)) {
            // Even the cursor map does not know the cursor, so the time is the best that is left.
            Err(error)
                if matches!(error.code, ErrorCode::HistoryChanged | ErrorCode::InvalidInput) =>
            {
                self.cursor_map.read(query.since(progress.reached))
            }
            page => page,
        }
    }

    fn carry(&mut self, sink: &Sink, progress: &mut Progress, wait: Span) -> Result<Turn> {
        let EventPage { mut events, cursor, more, .. } = self.read(sink, progress, wait)?;
        if Sink::named(&self.cursor_map.store.config(), &self.name).as_ref() != Some(sink) {
            // It was changed or removed during the wait.
            return Ok(Turn::Busy);
        }
        progress.oldest = events.first().map(|event| event.time);
        let target = Target::of(sink, &self.cursor_map.local)?;
        let connection =
            self.connection.take().filter(|known| known.0 == target).unwrap_or_else(|| {
                let agent = target.agent();
                self.verdict = None;
                Arc::new((target, agent))
            });
        let (target, agent) = &*Arc::clone(self.connection.insert(connection));
        self.verdict.clone().map_or(Ok(()), Err)?;
        let (found, passed) = (events.len() as u64, progress.passed);
        events.retain(|event| target.wants(event));
        let mut waiting = &events[..];
        while !waiting.is_empty() {
            let count = match self.offer(target, agent, waiting) {
                Ok(count) => count,
                Err(error) if self.verdict.is_some() => return Err(error),
                Err(error) => return Ok(Turn::Failed(error)),
            };
            let (last, rest) = (&waiting[count - 1], &waiting[count..]);
            (progress.cursor, progress.reached) = (last.cursor.clone(), last.time);
            (progress.passed, progress.error) = (progress.passed + count as u64, None);
            (progress.oldest, waiting, self.failures) =
                (rest.first().map(|next| next.time), rest, 0);
            sink.save(&self.cursor_map.local, progress)?;
        }
        (progress.cursor, progress.passed, progress.oldest) = (cursor, passed + found, None);
        if found > 0 || more {
            return Ok(Turn::Busy);
        }
        // The count drifts when the topics change, or when the journal is restored.
        let census = self.cursor_map.store.run(sink.census())?;
        if census.cursor == progress.cursor {
            progress.passed = census.omitted;
        }
        Ok(Turn::Idle)
    }

    /// Sends the first of `events`, and says how many were taken.
    ///
    /// One event that the sink will not take must not hold up the rest for ever, and a sink that
    /// takes nothing must lose nothing. So refused content is tried alone, then without its payload.
    fn offer(&mut self, target: &Target, agent: &ureq::Agent, events: &[Event]) -> Result<usize> {
        let mut bare = events[0].clone();
        (bare.payload, bare.fields) = (json!({ "omitted": true }), bare.fields.map(|_| json!({})));
        let (mut offered, mut smaller) = (events, vec![std::slice::from_ref(&bare), &events[..1]]);
        loop {
            std::thread::sleep(self.not_before.saturating_duration_since(Instant::now()));
            let parcel = target.pack(offered);
            let Receipt { status, pause, words } = target.send(agent, &parcel)?;
            self.not_before = Instant::now() + pause.unwrap_or_default();
            let refusal = |hint| {
                let message = format!("it answered {status} {words}");
                Error::new(ErrorCode::System, message.trim_end(), hint)
            };
            match status {
                200..300 => return Ok(parcel.count),
                400 | 413 | 422 if let Some(less) = smaller.pop() => offered = less,
                401 | 404 if target.kind == Kind::Discord => {
                    let hint =
                        "Give it a new webhook, and restart `calc serve`. The events are kept.";
                    return Err(self.verdict.insert(refusal(hint)).clone());
                }
                _ => return Err(refusal("The events are kept for it.")),
            }
        }
    }
}
