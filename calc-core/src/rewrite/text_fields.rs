//! Finding what people and agents wrote among the ids, names and times of a transaction.
//!
//! The `text` columns of the two catalogues say which fields hold free text.

use serde_json::Value;

use crate::catalog;
use crate::kernel::journal::StoredEvent;
use crate::records::{self, KINDS};

/// Fields of outputs that repeat a record's text under another name.
const IN_OUTPUTS: [&str; 4] = ["answer_payload", "answer_text", "detail", "headline"];

/// Is given each free text, with the name of its field.
pub(crate) type Visit<'a> = &'a mut dyn FnMut(&str, &mut String);

/// The texts in an operation's input.
pub(crate) fn in_input(op: &str, input: &mut Value, visit: Visit) {
    let named = catalog::row(op).map(|row| row.text);
    in_fields(input.as_object_mut().into_iter().flatten(), named, visit);
}

/// The texts that an event sets.
pub(crate) fn in_event(event: &mut StoredEvent, visit: Visit) {
    in_fields(&mut event.set, records::kind(&event.kind).map(|kind| kind.text), visit);
}

/// The labels that an event sets.
pub(crate) fn labels_in_event(event: &mut StoredEvent, visit: Visit) {
    let named = records::kind(&event.kind).map_or(&[][..], |kind| kind.labels);
    in_fields(&mut event.set, Some(named), visit);
}

/// The texts in a value that has no row: an output, a fact, or a field of a newer version. A field
/// counts if it holds text in some shared record.
pub(crate) fn in_any(value: &mut Value, visit: Visit) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| in_any(item, visit)),
        Value::Object(fields) => in_fields(fields, None, visit),
        _ => {}
    }
}

/// The labels in an output, which has them under the names that its record does.
pub(crate) fn labels_in_output(output: &mut Value, visit: Visit) {
    for kind in KINDS {
        in_fields(output.as_object_mut().into_iter().flatten(), Some(kind.labels), visit);
    }
}

pub(crate) fn is_label(field: &str) -> bool {
    KINDS.iter().any(|kind| kind.labels.contains(&field))
}

fn is_text_somewhere(field: &str) -> bool {
    let mut shared = KINDS.iter().filter(|kind| kind.is_shared());
    IN_OUTPUTS.contains(&field) || shared.any(|kind| kind.text.contains(&field))
}

fn in_fields<'a>(
    fields: impl IntoIterator<Item = (&'a String, &'a mut Value)>,
    named: Option<&[&str]>,
    visit: Visit,
) {
    for (name, value) in fields {
        match named {
            Some(named) if named.contains(&name.as_str()) => in_text_field(name, value, visit),
            Some(_) => {}
            None if is_text_somewhere(name) => in_text_field(name, value, visit),
            None => in_any(value, visit),
        }
    }
}

fn in_text_field(name: &str, value: &mut Value, visit: Visit) {
    match value {
        Value::String(text) => visit(name, text),
        Value::Array(items) => items.iter_mut().for_each(|item| in_text_field(name, item, visit)),
        // All that is in a payload is the sender's own.
        Value::Object(fields) if name.ends_with("payload") => {
            fields.values_mut().for_each(|inner| in_text_field(name, inner, visit));
        }
        _ => in_any(value, visit),
    }
}
