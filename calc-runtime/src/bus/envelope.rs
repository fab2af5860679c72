//! Events as they travel: the JSON that `POST /events` takes, and that every reader gets.

use calc_core::{Error, Event, Publish, Result};
use serde_json::{Map, Value, json};

/// The fields that the bus adds. A sender's own field of such a name gets a prefix.
const ADDED: [&str; 4] = ["event_id", "cursor", "stored_at", "published"];
const KEY: &str = "idempotency_key";
/// In a forwarded event, the store that it came from.
pub(super) const FORWARDED_FROM: &str = "forwarded_from";

fn malformed(message: String) -> Error {
    Error::invalid(message, r#"Send {"type": "build.done", "source": "ci", "payload": {}}."#)
}

/// The events in a body: one envelope, or a list of them.
pub(super) fn parse_all(body: &[u8]) -> Result<Vec<Publish>> {
    let text = calc_core::internal::decode(body, "the body")?;
    match serde_json::from_str(&text) {
        Ok(Value::Array(envelopes)) => envelopes.into_iter().map(parse).collect(),
        Ok(envelope) => Ok(vec![parse(envelope)?]),
        Err(cause) => Err(malformed(format!("the body is not JSON: {cause}"))),
    }
}

pub(super) fn parse(envelope: Value) -> Result<Publish> {
    let Value::Object(mut fields) = envelope else {
        return Err(malformed("an event must be a JSON object".to_owned()));
    };
    let mut text = |name: &str| match fields.remove(name) {
        Some(Value::String(text)) => Ok(Some(text)),
        None | Some(Value::Null) => Ok(None),
        Some(_) => Err(malformed(format!("`{name}` must be a string"))),
    };
    let missing = |name| malformed(format!("the event has no `{name}`"));
    let topic = text("type")?.ok_or_else(|| missing("type"))?;
    let (source, key) = (text("source")?.ok_or_else(|| missing("source"))?, text(KEY)?);
    let payload = fields.remove("payload").unwrap_or_else(|| json!({}));
    let mut publish = Publish::new(topic, payload).source(source);
    (publish.key, publish.fields) = (key, (!fields.is_empty()).then_some(fields.into()));
    publish.check().map(|()| publish)
}

/// The envelope as its sender wrote it, or would have.
fn plain(event: &Event) -> Map<String, Value> {
    let mut fields = event.fields.as_ref().and_then(Value::as_object).cloned().unwrap_or_default();
    fields.entry("timestamp").or_insert_with(|| json!(event.time));
    fields.insert("type".to_owned(), json!(event.topic));
    fields.insert("source".to_owned(), json!(event.source));
    fields.insert("payload".to_owned(), event.payload.clone());
    fields
}

pub(super) fn of(event: &Event) -> Value {
    let mut fields = plain(event);
    let added =
        [json!(event.id), json!(event.cursor), json!(event.time), json!(event.fields.is_some())];
    for (name, value) in ADDED.into_iter().zip(added) {
        let (mut name, mut value) = (name.to_owned(), value);
        while let Some(senders) = fields.insert(name.clone(), value) {
            (name, value) = (format!("sender_{name}"), senders);
        }
    }
    fields.into()
}

/// The envelope for another bus, which keeps it once however often it is sent.
pub(super) fn forwarded(event: &Event, machine: &str, store: &str) -> Value {
    let mut fields = plain(event);
    fields.entry("machine").or_insert_with(|| json!(machine));
    fields.insert(KEY.to_owned(), json!(event.id));
    fields.insert(FORWARDED_FROM.to_owned(), json!(store));
    fields.into()
}
