//! Operations that can wait. They sleep on the backend's change notification, holding no lock.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::environment::with_value;
use super::guard::{Key, earlier_output};
use super::{Call, Store};
use crate::base::json::to_value;
use crate::domain::message::replies::{self, Collected};
use crate::kernel::backend::Position;
use crate::{
    Ask, Error, ErrorCode, Event, EventPage, Inbox, ListEvents, Lock, LockList, MarkDelivered,
    Message, MessageList, MessageState, Operation, Result, Span,
};

/// How often a wait asks whether it has been interrupted.
const INTERRUPT_CHECK: Duration = Duration::from_millis(50);
/// Expiry writes nothing to the journal, so a caller that waits for one polls at this interval.
const EXPIRY_CHECK: Duration = Duration::from_millis(250);

fn timed_out(message: String, hint: impl Into<String>) -> Error {
    Error::new(ErrorCode::TimedOut, message, hint)
}

impl Store {
    /// Calls `attempt` now, after each change and at least every `recheck`, until it has a value.
    fn wait_for<T>(
        &self,
        wait: Span,
        recheck: Duration,
        mut attempt: impl FnMut() -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        let (started, wait) = (Instant::now(), Duration::from(wait));
        loop {
            let head = super::StoreGuard::new(self).engine.look(|_, head| Ok(head.clone()))?;
            let (value, left) = (attempt()?, wait.saturating_sub(started.elapsed()));
            if value.is_some() || left.is_zero() {
                return Ok(value);
            }
            self.sleep(&head, left.min(recheck))?;
        }
    }

    fn sleep(&self, head: &Position, longest: Duration) -> Result<()> {
        let Some(should_stop) = &self.interrupt else {
            return self.shared.backend.wait(head, longest).map(drop);
        };
        let started = Instant::now();
        loop {
            let left = longest.saturating_sub(started.elapsed());
            let is_over =
                left.is_zero() || self.shared.backend.wait(head, left.min(INTERRUPT_CHECK))?;
            if should_stop() {
                return Err(Error::new(
                    ErrorCode::Interrupted,
                    "the wait was interrupted",
                    "Nothing was lost.",
                ));
            } else if is_over {
                return Ok(());
            }
        }
    }

    /// Like running `inbox`, but the messages count as delivered only once `hand_on` has succeeded.
    /// A crash in between repeats them, with their ids, and never loses them. A repeat under an
    /// idempotency key hands on the same messages again.
    pub fn deliver(
        &self,
        inbox: &Inbox,
        mut hand_on: impl FnMut(&MessageList) -> Result<()>,
    ) -> Result<MessageList> {
        let key = Key::of(self, Inbox::NAME, &to_value(inbox));
        if key.is_some()
            && let Some(earlier) = self.query(|reader| earlier_output(reader, key.as_ref()))?
        {
            return hand_on(&earlier).map(|()| earlier);
        }
        let mut attempt = || {
            let (agent, unread) =
                self.query(|reader| Ok((reader.actor.agent.clone(), inbox.look(reader)?)))?;
            if unread.messages.is_empty() && inbox.wait.is_some() {
                return Ok(None);
            } else if unread.messages.is_empty() || inbox.peek {
                return hand_on(&unread).map(|()| Some(unread));
            }
            with_value(
                |work| self.shared.environment.delivering(&agent, work),
                || {
                    // Another session of the agent may have been quicker.
                    let unread = self.query(|reader| inbox.look(reader))?;
                    if unread.messages.is_empty() && inbox.wait.is_some() {
                        return Ok(None);
                    }
                    hand_on(&unread)?;
                    let mark =
                        MarkDelivered::new(unread.messages.iter().map(|message| &message.id));
                    let (op, input) = (MarkDelivered::NAME, to_value(&mark));
                    let call = Call { store: self, op, input, key: key.clone() };
                    call.write(|change| {
                        Ok(MessageList { omitted: unread.omitted, ..mark.apply(change)? })
                    })
                    .map(Some)
                },
            )
        };
        let wait = inbox.wait.unwrap_or_default();
        let delivered = if inbox.wait.is_some() {
            self.wait_for(wait, Duration::MAX, attempt)?
        } else {
            attempt()?
        };
        delivered.ok_or_else(|| {
            timed_out(format!("no message came within {wait}"), "Wait again, or carry on.")
        })
    }

    /// Runs `work` while no other session of the caller's agent is being handed its mail.
    #[doc(hidden)]
    pub fn while_delivering<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let agent = super::StoreGuard::new(self)
            .read(&self.actor, |reader| Ok(reader.actor.agent.clone()))?;
        let mut work = Some(work);
        with_value(
            |work| self.shared.environment.delivering(&agent, work),
            || work.take().expect("the work runs once")(),
        )
    }

    /// Follows events from where `from` starts, without end. With no `after` or `since`, that is now.
    pub fn subscribe(&self, from: ListEvents) -> Result<Subscription> {
        let mut query = from;
        if query.after.is_none() && query.since.is_none() {
            query.after = Some(self.run(ListEvents::new().limit(0))?.cursor);
        }
        (query.wait, query.limit, query.all) = (Some(Span::hours(24)), Some(256), false);
        Ok(Subscription { store: self.clone(), query, ready: VecDeque::new() })
    }
}

/// Events as they happen. Each call of `next` blocks until there is one.
#[derive(Debug)]
pub struct Subscription {
    store: Store,
    query: ListEvents,
    ready: VecDeque<Event>,
}

impl Iterator for Subscription {
    type Item = Result<Event>;

    fn next(&mut self) -> Option<Result<Event>> {
        while self.ready.is_empty() {
            match self.store.run(self.query.clone()) {
                Ok(page) => {
                    (self.ready, self.query.after) = (page.events.into(), Some(page.cursor))
                }
                Err(error) => return Some(Err(error)),
            }
        }
        self.ready.pop_front().map(Ok)
    }
}

impl Inbox {
    pub(crate) fn perform(self, call: &Call) -> Result<MessageList> {
        call.store.deliver(&self, |_| Ok(()))
    }
}

impl Ask {
    pub(crate) fn perform(self, call: &Call) -> Result<Message> {
        let request = call.write(|change| self.apply(change))?;
        match self.wait {
            Some(wait) => call.store.await_replies(&request, wait, self.every),
            None => Ok(request),
        }
    }
}

impl Store {
    /// Waits for the first reply to a request that was just sent, or for `every` one.
    #[doc(hidden)]
    pub fn await_replies(&self, request: &Message, wait: Span, every: bool) -> Result<Message> {
        let (store, Message { id, to, .. }) = (Store { key: None, ..self.clone() }, request);
        let awaited = match every {
            true => store.query(|reader| replies::awaited(reader, &request.waiting_for))?,
            false => Vec::new(),
        };
        let look = || store.query(|reader| replies::collect(reader, id, every.then_some(&awaited)));
        let recheck = if request.deadline.is_some() { EXPIRY_CHECK } else { Duration::MAX };
        store.wait_for(wait, recheck, || Ok(look()?.is_over.then_some(())))?;
        let Collected { request, missing, .. } = look()?;
        match request.state {
            MessageState::Answered => {
                let late = |name| format!("{name} has not replied to {id} yet");
                self.warn(missing.iter().map(late));
                Ok(request)
            }
            MessageState::Expired => Err(timed_out(
                format!("{id} expired with no reply from {to}"),
                "Ask again, or ask another agent.",
            )),
            _ => {
                let hint = "The request stays open, and the reply will come to your inbox.";
                Err(timed_out(format!("{to} did not reply to {id} within {wait}"), hint))
            }
        }
    }
}

impl Lock {
    pub(crate) fn perform(self, call: &Call) -> Result<LockList> {
        let take = || call.write(|change| self.apply(change));
        let Some(wait) = self.wait else { return take() };
        let mut refusal = None;
        let taken = call.store.wait_for(wait, EXPIRY_CHECK, || match take() {
            Err(error) if error.code == ErrorCode::Locked => Ok(refusal.replace(error).and(None)),
            taken => taken.map(Some),
        })?;
        taken.ok_or_else(|| {
            let (message, hint) =
                refusal.map(|error| (error.message, error.hint)).unwrap_or_default();
            timed_out(format!("after waiting {wait}, {message}"), hint)
        })
    }
}

impl ListEvents {
    pub(crate) fn perform(mut self, call: &Call) -> Result<EventPage> {
        let read =
            |query: &Self| call.read(|reader| query.answer(reader, &*call.store.shared.backend));
        let mut page = read(&self)?;
        if let Some(wait) = self.wait.filter(|_| page.events.is_empty()) {
            call.store.wait_for(wait, Duration::MAX, || {
                self.after = Some(page.cursor.clone());
                page = read(&self)?;
                Ok((!page.events.is_empty()).then_some(()))
            })?;
        }
        Ok(page)
    }
}
