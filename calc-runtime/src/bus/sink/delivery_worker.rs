//! Delivering events to one sink: in order, at least once, and backing off while it fails.

use std::sync::Arc;
use std::time::{Duration, Instant};

use calc_core::{Error, ErrorCode, Event, EventPage, ListEvents, Result, Span};
use serde_json::json;

use super::target::{Kind, SinkResponse, Target};
use super::{Progress, Sink, in_full};
use crate::bus::cursor_map::CursorMap;

const EVENTS_AT_ONCE: u32 = 256;
const FIRST_BACKOFF: Duration = Duration::from_millis(250);
const LONGEST_BACKOFF: Duration = Duration::from_secs(60);
/// How often a worker with nothing to do reads its settings again.
const LOOK_EVERY: Span = Span::seconds(1);

/// The result of one attempt to deliver.
#[derive(Debug)]
pub(in crate::bus) enum Delivery {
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
    fatal_error: Option<Error>,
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
            fatal_error: None,
            failures: 0,
            not_before: Instant::now(),
        }
    }

    /// Delivers until `is_over` returns true, and reports each error that differs from the last.
    pub fn run_until(&mut self, is_over: impl Fn() -> bool) {
        let mut reported = None;
        while !is_over() {
            match self.deliver(LOOK_EVERY) {
                Delivery::Idle => reported = None,
                Delivery::Busy => {}
                Delivery::Failed(error) | Delivery::Blocked(error) => {
                    if reported.replace(error.clone()).as_ref() != Some(&error) {
                        crate::bus::report(&format!("{}: {}", self.name, in_full(&error)));
                    }
                }
            }
        }
    }

    /// Waits out any back-off, then sends what is waiting, or what comes within `wait`.
    pub fn deliver(&mut self, wait: Span) -> Delivery {
        std::thread::sleep(self.not_before.saturating_duration_since(Instant::now()));
        let delivery = self.try_deliver(wait).unwrap_or_else(Delivery::Blocked);
        let backoff = match delivery {
            Delivery::Idle | Delivery::Busy => Duration::ZERO,
            Delivery::Failed(_) => FIRST_BACKOFF * (1 << self.failures.min(10)),
            Delivery::Blocked(_) => LOOK_EVERY.into(),
        };
        self.failures = if matches!(delivery, Delivery::Failed(_)) { self.failures + 1 } else { 0 };
        self.not_before = self.not_before.max(Instant::now() + backoff.min(LONGEST_BACKOFF));
        delivery
    }

    fn try_deliver(&mut self, wait: Span) -> Result<Delivery> {
        let sink = Sink::named(&self.cursor_map.store.config(), &self.name).ok_or_else(|| {
            let hint = "Its cursor is kept, should it come back.";
            Error::new(ErrorCode::InvalidConfig, "agents.yaml does not describe it", hint)
        })?;
        let before = sink.progress(&self.cursor_map)?;
        let mut progress = before.clone();
        let delivery =
            self.send_waiting(&sink, &mut progress, wait).unwrap_or_else(Delivery::Blocked);
        progress.error = match &delivery {
            Delivery::Failed(error) | Delivery::Blocked(error) => Some(in_full(error)),
            Delivery::Idle | Delivery::Busy => None,
        };
        if progress != before {
            sink.save(&self.cursor_map.local, &progress)?;
        }
        Ok(delivery)
    }

    fn read(&self, sink: &Sink, progress: &Progress, wait: Span) -> Result<EventPage> {
        let query = ListEvents::new().topics(&sink.config.topics).limit(EVENTS_AT_ONCE);
        match self.cursor_map.read(query.clone().after(&progress.cursor).wait(wait)) {
            // Even the cursor map does not know the cursor, so continue from the last event's time.
            Err(error)
                if matches!(error.code, ErrorCode::HistoryChanged | ErrorCode::InvalidInput) =>
            {
                self.cursor_map.read(query.since(progress.reached))
            }
            page => page,
        }
    }

    fn send_waiting(
        &mut self,
        sink: &Sink,
        progress: &mut Progress,
        wait: Span,
    ) -> Result<Delivery> {
        let EventPage { mut events, cursor, more, .. } = self.read(sink, progress, wait)?;
        if Sink::named(&self.cursor_map.store.config(), &self.name).as_ref() != Some(sink) {
            // It was changed or removed during the wait.
            return Ok(Delivery::Busy);
        }
        progress.oldest = events.first().map(|event| event.time);
        let target = Target::of(sink, &self.cursor_map.local)?;
        let connection =
            self.connection.take().filter(|known| known.0 == target).unwrap_or_else(|| {
                let agent = target.agent();
                self.fatal_error = None;
                Arc::new((target, agent))
            });
        let (target, agent) = &*Arc::clone(self.connection.insert(connection));
        self.fatal_error.clone().map_or(Ok(()), Err)?;
        let (found, passed) = (events.len() as u64, progress.passed);
        events.retain(|event| target.wants(event));
        let mut waiting = &events[..];
        while !waiting.is_empty() {
            let count = match self.offer(target, agent, waiting) {
                Ok(count) => count,
                Err(error) if self.fatal_error.is_some() => return Err(error),
                Err(error) => return Ok(Delivery::Failed(error)),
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
            return Ok(Delivery::Busy);
        }
        // The count drifts when the topics change, or when the journal is restored.
        let counted = self.cursor_map.store.run(sink.count_query())?;
        if counted.cursor == progress.cursor {
            progress.passed = counted.omitted;
        }
        Ok(Delivery::Idle)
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
            let request = target.pack(offered);
            let SinkResponse { status, pause, words } = target.send(agent, &request)?;
            self.not_before = Instant::now() + pause.unwrap_or_default();
            let refusal = |hint| {
                let message = format!("it answered {status} {words}");
                Error::new(ErrorCode::System, message.trim_end(), hint)
            };
            match status {
                200..300 => return Ok(request.count),
                400 | 413 | 422 if let Some(less) = smaller.pop() => offered = less,
                401 | 404 if target.kind == Kind::Discord => {
                    let hint =
                        "Give it a new webhook, and restart `calc serve`. The events are kept.";
                    return Err(self.fatal_error.insert(refusal(hint)).clone());
                }
                _ => return Err(refusal("The events are kept for it.")),
            }
        }
    }
}
