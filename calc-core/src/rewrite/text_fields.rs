//! Finding what people and agents wrote among the ids, names and times of a transaction.

use serde_json::Value;

/// The fields, of records and of operations, that hold free text.
const FIELDS: [&str; 20] = [
    "answer_text",
    "body",
    "decisions",
    "detail",
    "evidence",
    "failure",
    "fix",
    "headline",
    "location",
    "markdown",
    "next",
    "no_evidence",
    "note",
    "reason",
    "summary",
    "text",
    "title",
    "typed",
    "unverified",
    "why",
];

/// Gives `visit` each free text in `value`, with the name of its field.
pub(crate) fn each_text(value: &mut Value, visit: &mut impl FnMut(&str, &mut String)) {
    walk("", value, visit);
}

fn walk(field: &str, value: &mut Value, visit: &mut impl FnMut(&str, &mut String)) {
    // All that is in a payload is the sender's own.
    let is_payload = field.ends_with("payload");
    match value {
        Value::String(text) if is_payload || FIELDS.contains(&field) => visit(field, text),
        Value::Array(items) => items.iter_mut().for_each(|item| walk(field, item, visit)),
        Value::Object(fields) => {
            for (name, inner) in fields {
                walk(if is_payload { field } else { name }, inner, visit);
            }
        }
        _ => {}
    }
}
