//! One WebSocket client's connection.

use std::pin::Pin;
use std::sync::atomic::Ordering;
use std::time::Duration;

use axum::extract::rejection::QueryRejection;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::ws::{CloseFrame, Message, WebSocket, WebSocketUpgrade, close_code};
use axum::extract::{Query, State};
use axum::response::Response;
use calc_core::internal::matches_topic;
use calc_core::{Error, Result};
use futures_util::stream::FuturesUnordered;
use futures_util::{SinkExt, StreamExt};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::{Instant, Interval, interval_at, timeout};

use super::MAX_MESSAGE_BYTES;
use super::failure::Reply;
use super::feed::FrameBatch;
use super::hub::Hub;
use crate::app::Runnable;

mod commands;
mod mail;

/// A client that takes nothing for this long, while there is something to take, is dropped.
const SEND_TIMEOUT: Duration = Duration::from_secs(5);
/// Keeps proxies from closing a quiet connection, and finds a client that has gone.
const PING_EVERY: Duration = Duration::from_secs(30);
/// With this many answers outstanding, a client's further commands wait.
const MAX_OUTSTANDING: usize = 256;
/// The default of 128 KiB would be most of the server's memory.
const BUFFER_BYTES: usize = 8 << 10;

type Pending<T> = Pin<Box<dyn Future<Output = T> + Send>>;

/// The connection is over.
struct Closed;

/// The answer to a command that took time.
struct Deferred {
    answer: Value,
    /// The answered request that it holds, whose reply is delivered by sending it.
    request: Option<calc_core::Message>,
}

struct Client {
    hub: Hub,
    socket: WebSocket,
    /// Who it acts as.
    name: String,
    topics: Vec<String>,
    /// While it has topics: its next events.
    events: Option<Pending<Result<FrameBatch>>>,
    /// While it listens for its messages.
    mail: Option<watch::Receiver<u64>>,
    answers: FuturesUnordered<Pending<Option<Deferred>>>,
    pings: Interval,
}

#[derive(Deserialize)]
pub(super) struct ConnectQuery {
    #[serde(rename = "as")]
    name: Option<String>,
}

pub(super) async fn upgrade(
    State(hub): State<Hub>,
    query: Result<Query<ConnectQuery>, QueryRejection>,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Reply<Response> {
    let name = query?.0.name.unwrap_or_else(|| "script".to_owned());
    let upgrade = upgrade?.max_message_size(MAX_MESSAGE_BYTES).max_frame_size(MAX_MESSAGE_BYTES);
    let upgrade = upgrade.read_buffer_size(BUFFER_BYTES).write_buffer_size(BUFFER_BYTES);
    Ok(upgrade.on_upgrade(async |socket| {
        let (topics, events, mail, answers) = Default::default();
        let pings = interval_at(Instant::now() + PING_EVERY, PING_EVERY);
        let mut client = Client { hub, socket, name, topics, events, mail, answers, pings };
        client.hub.clients.connected.fetch_add(1, Ordering::Relaxed);
        while client.step().await.is_ok() {}
        client.hub.clients.connected.fetch_sub(1, Ordering::Relaxed);
    }))
}

/// Awaits a future if there is one, and otherwise never ends.
async fn if_any<T>(future: Option<impl Future<Output = T>>) -> T {
    match future {
        Some(future) => future.await,
        None => std::future::pending().await,
    }
}

fn failure(error: &Error) -> Value {
    json!({ "op": "error", "error": error })
}

impl Client {
    async fn step(&mut self) -> Result<(), Closed> {
        tokio::select! {
            received = self.socket.recv(), if self.answers.len() < MAX_OUTSTANDING => {
                self.receive(received.ok_or(Closed)?).await
            }
            Some(deferred) = self.answers.next() => self.send_deferred(deferred).await,
            batch = if_any(self.events.as_mut()) => self.send_events(batch).await,
            _ = if_any(self.mail.as_mut().map(watch::Receiver::changed)) => self.deliver_inbox().await,
            _ = self.pings.tick() => self.send([Message::Ping("".into())]).await,
        }
    }

    async fn receive(&mut self, message: Result<Message, axum::Error>) -> Result<(), Closed> {
        match message {
            Ok(message @ (Message::Text(_) | Message::Binary(_))) => {
                let answer = self.execute(&message.into_data()).await;
                self.send_json(answer).await
            }
            // The next read answers a ping, or finishes a close.
            Ok(_) => Ok(()),
            Err(cause) => {
                let is_too_large = matches!(
                    cause.into_inner().downcast_ref(),
                    Some(tungstenite::Error::Capacity(_))
                );
                let (code, reason) = match is_too_large {
                    true => (close_code::SIZE, "a message may hold 1 MiB"),
                    false => (close_code::PROTOCOL, "that was not a WebSocket message"),
                };
                let close = Message::Close(Some(CloseFrame { code, reason: reason.into() }));
                self.send([close]).await.and(Err(Closed))
            }
        }
    }

    async fn send_events(&mut self, batch: Result<FrameBatch>) -> Result<(), Closed> {
        self.events = None;
        match batch {
            Ok(FrameBatch { mut frames, cursor }) => {
                self.follow(cursor);
                frames.retain(|frame| matches_topic(&self.topics, &frame.topic));
                self.send(frames.into_iter().map(|frame| Message::Text(frame.text.clone()))).await
            }
            // Closing makes a client come back with its cursor, where silence would lose events.
            Err(error) => self.send_json(Some(failure(&error))).await.and(Err(Closed)),
        }
    }

    fn follow(&mut self, cursor: String) {
        self.events = Some(Box::pin(self.hub.clone().after(cursor)));
    }

    async fn send_deferred(&mut self, deferred: Option<Deferred>) -> Result<(), Closed> {
        match deferred {
            Some(Deferred { answer, request: Some(request) }) => {
                self.deliver_answer(request, answer).await
            }
            other => self.send_json(other.map(|deferred| deferred.answer)).await,
        }
    }

    /// Runs an operation under the client's name.
    fn run<O>(&self, operation: O) -> impl Future<Output = Result<O::Output>> + use<O>
    where
        O: Runnable<Output: Send> + Send + 'static,
    {
        let (hub, name) = (self.hub.clone(), self.name.clone());
        async move { hub.call(move |app| app.acting_as(name).run(operation)).await }
    }

    async fn send_json(&mut self, answers: impl IntoIterator<Item = Value>) -> Result<(), Closed> {
        let texts: Vec<_> =
            answers.into_iter().map(|answer| Message::text(answer.to_string())).collect();
        self.send(texts).await
    }

    async fn send(&mut self, messages: impl IntoIterator<Item = Message>) -> Result<(), Closed> {
        let too_slow = |_| {
            self.hub.clients.dropped.fetch_add(1, Ordering::Relaxed);
            Closed
        };
        for message in messages {
            let fed = timeout(SEND_TIMEOUT, self.socket.feed(message)).await;
            fed.map_err(too_slow)?.map_err(|_| Closed)?;
        }
        timeout(SEND_TIMEOUT, self.socket.flush()).await.map_err(too_slow)?.map_err(|_| Closed)
    }
}
