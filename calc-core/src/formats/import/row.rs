//! One record of another tool, as named values. What no reader takes is kept as text.

use std::collections::BTreeSet;

use serde_json::Value;

use super::draft::Draft;
use super::labels::{jira_time, split_time};
use crate::Timestamp;
use crate::base::text;

/// A name without its case and punctuation, so that `created_at` and `Created At` agree.
pub(super) fn key_of(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Each field's key, its name as written and its value.
pub(super) struct Row(Vec<(String, String, Value)>);

/// A value as plain text. An object that has a name, such as a label or a user, goes by that.
fn plain(value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => text::optional(Some(text)),
        Value::Object(fields) => {
            let names = ["login", "name", "title"].iter().filter_map(|name| fields.get(*name));
            names.filter_map(plain).next().or_else(|| Some(value.to_string()))
        }
        // Some tools save 4 as 4.0.
        Value::Number(number) => Some(number.to_string().trim_end_matches(".0").to_owned()),
        other => Some(other.to_string()),
    }
}

pub(super) fn time_in(text: &str) -> Option<Timestamp> {
    text.parse().ok().or_else(|| jira_time(text)).or_else(|| Some(split_time(text)?.0))
}

impl Row {
    /// A name may come more than once.
    pub fn new(fields: impl IntoIterator<Item = (String, Value)>) -> Self {
        Self(fields.into_iter().map(|(name, value)| (key_of(&name), name, value)).collect())
    }

    /// Removes the first of these fields that is there, and returns its values, with a list spread.
    pub fn take(&mut self, keys: &[&str]) -> Vec<Value> {
        let Some(key) = keys.iter().find(|key| self.has(key)) else { return Vec::new() };
        let values = self.0.extract_if(.., |(own, ..)| own == key).map(|(.., value)| value);
        let spread = |value| match value {
            Value::Array(items) => items,
            single => vec![single],
        };
        values.flat_map(spread).filter(|value| !value.is_null()).collect()
    }

    pub fn has(&self, key: &str) -> bool {
        self.0.iter().any(|(own, _, value)| own == key && !value.is_null())
    }

    /// The first value of a field, which stays in the row.
    pub fn peek(&self, key: &str) -> Option<String> {
        self.0.iter().find(|(own, ..)| own == key).and_then(|(.., value)| plain(value))
    }

    pub fn texts(&mut self, keys: &[&str]) -> Vec<String> {
        self.take(keys).iter().filter_map(plain).collect()
    }

    pub fn text(&mut self, keys: &[&str]) -> Option<String> {
        text::optional(Some(&self.texts(keys).join("\n")))
    }

    pub fn word(&mut self, keys: &[&str]) -> Option<String> {
        self.text(keys).map(|word| word.to_lowercase())
    }

    /// The objects in a list. A bare value stands for an object with only `main_key`.
    pub fn rows(&mut self, keys: &[&str], main_key: &str) -> Vec<Self> {
        let row = |item| match item {
            Value::Object(fields) => Self::new(fields),
            bare => Self::new([(main_key.to_owned(), bare)]),
        };
        self.take(keys).into_iter().map(row).collect()
    }

    /// A time that cannot be read stays in the row.
    pub fn time(&mut self, keys: &[&str]) -> Option<Timestamp> {
        let key = keys.iter().find(|key| self.has(key))?;
        let at = time_in(&self.peek(key)?)?;
        self.take(&[key]);
        Some(at)
    }

    /// Removes the other tool's bookkeeping, and notes the names of what it removed.
    pub fn discard(&mut self, is_bookkeeping: impl Fn(&str) -> bool, names: &mut BTreeSet<String>) {
        let removed = self.0.extract_if(.., |(key, ..)| is_bookkeeping(key));
        names.extend(removed.map(|(_, name, _)| name));
    }

    /// Notes the names of the fields that were not taken from an object in the field `outer`.
    pub fn discard_rest(self, outer: &str, names: &mut BTreeSet<String>) {
        names.extend(self.0.iter().map(|(_, name, _)| format!("{outer}.{name}")));
    }

    /// The given parts of a body, and then the fields that were not taken, if they say anything.
    pub fn into_body(self, mut parts: Vec<String>) -> String {
        let is_blank = |value: &Value| match value {
            Value::Array(items) => items.is_empty(),
            Value::Object(fields) => fields.is_empty(),
            _ => *value == "{}" || *value == false || *value == 0 || plain(value).is_none(),
        };
        let line = |(_, name, value): &(String, String, Value)| match value {
            Value::String(text) => format!("- {name}: {}", text.trim().replace('\n', "\n  ")),
            other => format!("- {name}: {other}"),
        };
        let lines: Vec<String> = self.0.iter().filter(|it| !is_blank(&it.2)).map(line).collect();
        parts.extend((!lines.is_empty()).then(|| section("Other fields", &lines.join("\n"))));
        parts.join("\n\n")
    }
}

pub(super) fn section(heading: &str, text: &str) -> String {
    format!("## {heading}\n\n{text}")
}

pub(super) fn report_discarded(path: &str, names: BTreeSet<String>, draft: &mut Draft) {
    if !names.is_empty() {
        let names = text::one_line(&Vec::from_iter(names).join(", "), 600);
        draft.warn(path, format!("left out the other tool's bookkeeping: {names}"));
    }
}
