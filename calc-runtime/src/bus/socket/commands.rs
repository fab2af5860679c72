//! What a WebSocket client can ask for.

use std::time::Duration;

use calc_core::internal::one_line;
use calc_core::{
    Ask, Error, ErrorCode, ListEvents, MessageState, Outcome, Publish, Reply, Result, ShowMessage,
    Span,
};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use tokio::time::{Instant, timeout_at};

use super::{Client, Deferred, failure};
use crate::bus::envelope;

const MAX_TOPICS: usize = 256;
const DEFAULT_TIMEOUT: Span = Span::seconds(30);
const LONGEST_TIMEOUT: Span = Span::hours(24);
const OPS: &str = "`op` is subscribe, unsubscribe, publish, request, listen or respond.";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Topics {
    #[serde(default)]
    topics: Vec<String>,
    topic: Option<String>,
    after: Option<String>,
}

impl Topics {
    fn all(&mut self) -> Vec<String> {
        self.topics.drain(..).chain(self.topic.take()).collect()
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Request {
    to: String,
    text: String,
    kind: Option<String>,
    payload: Option<Value>,
    timeout: Option<Span>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Response {
    id: String,
    text: String,
    payload: Option<Value>,
    outcome: Option<Outcome>,
}

fn arguments<T: DeserializeOwned>(fields: Map<String, Value>) -> Result<T> {
    serde_path_to_error::deserialize(Value::Object(fields)).map_err(|cause| {
        Error::invalid(one_line(&cause.to_string(), 400), "docs/bus.md describes each command.")
    })
}

/// An answer, with the `ref` of the command that it answers.
fn answer(outcome: Result<Value>, reference: Option<Value>) -> Value {
    let mut answer = outcome.unwrap_or_else(|error| failure(&error));
    if let Some(reference) = reference {
        answer["ref"] = reference;
    }
    answer
}

impl Client {
    /// Carries out a command, and returns its answer unless that comes later.
    pub(super) async fn execute(&mut self, command: &[u8]) -> Option<Value> {
        let mut fields: Map<String, Value> = match serde_json::from_slice(command) {
            Ok(fields) => fields,
            Err(cause) => {
                let message =
                    format!("that is not a JSON object: {}", one_line(&cause.to_string(), 200));
                return Some(failure(&Error::invalid(message, OPS)));
            }
        };
        let (op, reference) = (fields.remove("op"), fields.remove("ref"));
        let outcome = match op.as_ref().map(|op| op.as_str().unwrap_or_default()) {
            Some("subscribe") => self.subscribe(fields).await.map(Some),
            Some("unsubscribe") => self.unsubscribe(fields).map(Some),
            Some("publish") | None => self.publish(fields, reference.clone()).await.map(|()| None),
            Some("request") => self.request(fields, reference.clone()).await.map(|()| None),
            Some("listen") => self.listen().await.map(Some),
            Some("respond") => self.respond(fields).await.map(Some),
            Some(op) => Err(Error::invalid(format!("there is no op {:?}", one_line(op, 80)), OPS)),
        };
        outcome.transpose().map(|outcome| answer(outcome, reference))
    }

    async fn subscribe(&mut self, fields: Map<String, Value>) -> Result<Value> {
        let mut wanted: Topics = arguments(fields)?;
        let mut topics = wanted.all();
        if topics.is_empty() {
            topics.push("*".to_owned());
        }
        topics.extend(self.topics.iter().cloned());
        topics.sort();
        topics.dedup();
        if topics.len() > MAX_TOPICS {
            let message = format!("one connection may have {MAX_TOPICS} topics");
            return Err(Error::invalid(message, "Use a wildcard, such as task.*."));
        }
        let mut answer = json!({ "op": "subscribed", "topics": topics });
        if wanted.after.is_some() || self.events.is_none() {
            let mut start = ListEvents::new().limit(0);
            start.after.clone_from(&wanted.after);
            // With a cursor, this only checks it.
            let head = self.hub.with_feed(move |feed| feed.cursor_map.read(start)).await?.cursor;
            let cursor = wanted.after.unwrap_or(head);
            answer["cursor"] = json!(cursor);
            self.follow(cursor);
        }
        self.topics = topics;
        Ok(answer)
    }

    fn unsubscribe(&mut self, fields: Map<String, Value>) -> Result<Value> {
        let unwanted = arguments::<Topics>(fields)?.all();
        self.topics.retain(|topic| !unwanted.is_empty() && !unwanted.contains(topic));
        self.events.take_if(|_| self.topics.is_empty());
        Ok(json!({ "op": "unsubscribed", "topics": self.topics }))
    }

    async fn publish(
        &mut self,
        mut fields: Map<String, Value>,
        reference: Option<Value>,
    ) -> Result<()> {
        if !fields.contains_key("type")
            && let Some(topic) = fields.remove("topic")
        {
            fields.insert("type".to_owned(), topic);
        }
        fields.entry("source").or_insert_with(|| json!(self.name));
        let stored = self.hub.writer.queue(vec![envelope::parse(fields.into())?]).await;
        self.answers.push(Box::pin(async move {
            let outcome =
                stored.await.map(|stored| json!({ "op": "published", "event_id": stored[0].id }));
            // A client that never reads must be able to publish for ever.
            (outcome.is_err() || reference.is_some())
                .then(|| Deferred { answer: answer(outcome, reference), request: None })
        }));
        Ok(())
    }

    async fn request(
        &mut self,
        fields: Map<String, Value>,
        reference: Option<Value>,
    ) -> Result<()> {
        let Request { to, text, kind, payload, timeout } = arguments(fields)?;
        let wait = timeout.unwrap_or(DEFAULT_TIMEOUT).min(LONGEST_TIMEOUT);
        let mut ask = Ask::new(to, text).deadline(wait);
        (ask.kind, ask.payload) = (kind, payload);
        let mut mail = self.hub.feed.mail.subscribe();
        let request = self.run(ask).await?;
        let (hub, deadline) = (self.hub.clone(), Instant::now() + Duration::from(wait));
        let response = async move {
            loop {
                let is_last = !matches!(timeout_at(deadline, mail.changed()).await, Ok(Ok(())));
                let show = ShowMessage::new(&request.id);
                let message = hub.call(|app| app.run(show)).await?;
                if message.state == MessageState::Answered {
                    return Ok(message);
                } else if is_last || message.state == MessageState::Expired {
                    let cause =
                        format!("{} did not reply to {} within {wait}", message.to, message.id);
                    return Err(Error::new(
                        ErrorCode::TimedOut,
                        cause,
                        "Ask again, or ask another agent.",
                    ));
                }
            }
        };
        self.answers.push(Box::pin(async move {
            let answered = response.await;
            let outcome =
                answered.clone().map(|message| json!({ "op": "response", "message": message }));
            Some(Deferred { answer: answer(outcome, reference), request: answered.ok() })
        }));
        Ok(())
    }

    async fn listen(&mut self) -> Result<Value> {
        // Mail goes only to names that the store has seen.
        self.run(Publish::new("bus.listening", json!({}))).await?;
        self.mail.insert(self.hub.feed.mail.subscribe()).mark_changed();
        Ok(json!({ "op": "listening", "as": self.name }))
    }

    async fn respond(&mut self, fields: Map<String, Value>) -> Result<Value> {
        let Response { id, text, payload, outcome } = arguments(fields)?;
        let mut reply = Reply::new(id, text);
        (reply.payload, reply.outcome) = (payload, outcome);
        let message = self.run(reply).await?;
        Ok(json!({ "op": "responded", "message": message }))
    }
}
