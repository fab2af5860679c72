//! Some models fill in every argument of a tool, whichever action they mean.

use rmcp::model::JsonObject;
use serde_json::Value;

/// Removes the values that stand for "not used", given the schema of the action that was named.
pub fn drop_fillers(arguments: &mut JsonObject, schema: &Value) {
    let is_blank = |value: &Value| value.as_str().is_some_and(|text| text.trim().is_empty());
    let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
    arguments.retain(|name, value| match value {
        Value::Null | Value::Bool(false) => false,
        // The operation has a better error for a required text that is blank.
        Value::String(_) => !is_blank(value) || required.iter().any(|field| field == name),
        Value::Array(items) => {
            items.retain(|item| !is_blank(item));
            !items.is_empty()
        }
        // Zero is a real priority, limit or budget for an action that takes one.
        Value::Number(_) => *value != 0 || schema["properties"].get(name).is_some(),
        Value::Bool(true) | Value::Object(_) => true,
    });
}
