//! Turning this crate's own values into JSON, and the limit on nesting.

use serde::Serialize;
use serde_json::{Map, Value};

use crate::Result;

/// JSON text of one of this crate's own types, none of which can fail to serialise.
pub(crate) fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("plain data with string keys serialises")
}

/// Like [`to_json`], as a tree.
pub(crate) fn to_value(value: &impl Serialize) -> Value {
    serde_json::to_value(value).expect("plain data with string keys serialises")
}

/// The fields of a struct.
pub(crate) fn to_fields(value: &impl Serialize) -> Map<String, Value> {
    match to_value(value) {
        Value::Object(fields) => fields,
        _ => Map::new(),
    }
}

/// Refuses deep nesting. The journal wraps a value in more levels, and must stay within the
/// parser's limit.
pub(crate) fn check_depth(value: &Value) -> Result<()> {
    const MAX_DEPTH: usize = 64;
    fn fits(value: &Value, room: usize) -> bool {
        match value {
            Value::Array(items) => room > 0 && items.iter().all(|item| fits(item, room - 1)),
            Value::Object(fields) => room > 0 && fields.values().all(|field| fits(field, room - 1)),
            _ => true,
        }
    }
    if fits(value, MAX_DEPTH) {
        return Ok(());
    }
    let message = format!("the JSON is nested more than {MAX_DEPTH} levels deep");
    Err(crate::Error::invalid(message, "Flatten it, or pass it as a string."))
}
