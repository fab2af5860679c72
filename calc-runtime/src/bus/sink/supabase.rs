//! Inserts through Supabase's REST API, which is PostgREST.

use calc_core::Event;
use serde_json::{Value, json};

use super::target::{SinkRequest, Target, list_of};
use crate::bus::token::url_encoded;

/// The SQL that creates the table for a `supabase` sink.
pub const SUPABASE_SQL: &str = include_str!("supabase.sql");

/// PostgreSQL's `jsonb` refuses the character U+0000, and with it the whole insert.
fn storable(value: &Value) -> Value {
    let clean = |text: &str| text.replace('\0', "\u{FFFD}");
    match value {
        Value::String(text) => clean(text).into(),
        Value::Array(items) => items.iter().map(storable).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(name, field)| (clean(name), storable(field))).collect()
        }
        other => other.clone(),
    }
}

pub(super) fn pack(target: &Target, events: &[Event]) -> SinkRequest {
    // The rows of one insert must all have the same keys.
    let (count, body) = list_of(events.iter().map(|event| {
        storable(&json!({
            "event_id": event.id, "type": event.topic, "source": event.source,
            "stored_at": event.time, "payload": event.payload, "fields": event.fields,
        }))
    }));
    let key = target.key.clone().unwrap_or_default();
    let mut headers = vec![("Prefer", "resolution=ignore-duplicates,return=minimal".to_owned())];
    // Only the older keys are JWTs, and only a JWT may be a bearer token.
    headers.extend((!key.starts_with("sb_")).then(|| ("Authorization", format!("Bearer {key}"))));
    headers.push(("apikey", key));
    let base = target.url.trim_end_matches('/').trim_end_matches("/rest/v1");
    let table = url_encoded(target.table.as_deref().unwrap_or("calc_events"));
    SinkRequest {
        count,
        url: format!("{base}/rest/v1/{table}?on_conflict=event_id"),
        headers,
        body,
    }
}
