//! Taking secrets out of one transaction, and leaving it otherwise as it was.

use std::cell::Cell;

use serde_json::Value;

use super::secret::{MARK, Secret};
use crate::base::ids::Uid;
use crate::base::json::to_json;
use crate::kernel::backend::Entry;
use crate::kernel::journal::{StoredEvent, Transaction};
use crate::rewrite::text_fields;
use crate::{Error, Result, records};

/// Where secrets are looked for.
#[derive(Clone)]
pub(crate) enum Reach {
    /// In every field of every transaction.
    Everywhere,
    /// In the free text of the transactions that refer to these records.
    About(Vec<Uid>),
}

/// What a redaction takes out.
#[derive(Default)]
pub(crate) struct Lost {
    pub texts: Vec<Secret>,
    /// Tags and the like, which other records must keep.
    pub labels: Vec<Secret>,
}

#[derive(Clone)]
pub(crate) struct Scrubber {
    secrets: Vec<Secret>,
    labels: Vec<Secret>,
    pub reach: Reach,
}

impl Scrubber {
    pub fn new(lost: Lost, reach: Reach) -> Self {
        let Lost { texts: mut secrets, mut labels } = lost;
        if let Reach::Everywhere = reach {
            secrets.append(&mut labels);
        }
        // One secret may be part of another, which must not be left in pieces.
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        secrets.dedup();
        Self { secrets, labels, reach }
    }

    pub fn is_empty(&self) -> bool {
        self.secrets.is_empty() && self.labels.is_empty()
    }

    fn remove(&self, text: &mut String, is_used: impl Fn(&Secret) -> bool) -> bool {
        let mut has_changed = false;
        for secret in self.secrets.iter().filter(|secret| is_used(secret)) {
            if let Some(clean) = secret.removed_from(text) {
                (*text, has_changed) = (clean, true);
            }
        }
        has_changed
    }

    /// The text with secrets removed, if it had any. Secrets short enough to occur by chance are
    /// skipped.
    pub fn text(&self, text: &str) -> Option<String> {
        let mut text = text.to_owned();
        self.remove(&mut text, Secret::is_distinctive).then_some(text)
    }

    /// The entry without the secrets, if it had any.
    pub fn entry(&self, entry: &Entry) -> Result<Option<Entry>> {
        if let Reach::About(records) = &self.reach
            && !records.iter().any(|uid| entry.json().contains(&to_json(uid)))
        {
            return Ok(None);
        }
        let before = Transaction::parse(entry)?;
        let mut tree = entry.tree()?;
        let has_changed = match &self.reach {
            Reach::Everywhere => self.everywhere(&mut tree),
            Reach::About(records) => self.about(records, &before, &mut tree),
        };
        if !has_changed {
            return Ok(None);
        }
        let clean = Entry::new(tree.to_string());
        if !Transaction::parse(&clean).is_ok_and(|after| has_same_shape(&before, &after)) {
            return Err(Error::invalid(
                "that text is also part of a name, a topic, a status or an id that the store needs",
                "Nothing was changed. Give more of the secret, or the id of what holds it.",
            ));
        }
        Ok(Some(clean))
    }

    /// Works on the `tree` of the transaction, which has the fields of newer versions too.
    fn about(&self, records: &[Uid], transaction: &Transaction, tree: &mut Value) -> bool {
        let has_changed = Cell::new(false);
        let mut remove = |_: &str, text: &mut String| {
            has_changed.set(self.remove(text, |_| true) | has_changed.get())
        };
        let mut remove_label = |_: &str, text: &mut String| {
            if self.labels.iter().any(|label| label.is_label_for(text)) {
                *text = MARK.to_owned();
                has_changed.set(true);
            }
        };
        let is_own = |event: &StoredEvent| records.contains(&event.uid);
        for (place, stored) in transaction.events.iter().enumerate() {
            let mut event = stored.clone();
            text_fields::in_event(&mut event, &mut remove);
            if is_own(stored) {
                text_fields::labels_in_event(&mut event, &mut remove_label);
            }
            if event.set != stored.set {
                tree["events"][place]["set"] = event.set.into();
            }
        }
        for (name, part) in tree.as_object_mut().into_iter().flatten() {
            match name.as_str() {
                "events" => {}
                "input" => {
                    text_fields::in_input(&transaction.op, part, &mut remove);
                    if transaction.events.iter().any(is_own) {
                        text_fields::in_input(&transaction.op, part, &mut remove_label);
                    }
                }
                _ => text_fields::in_any(part, &mut remove),
            }
        }
        if let Some(output) = tree.pointer_mut("/retry/output") {
            text_fields::labels_in_output(output, &mut remove_label);
        }
        has_changed.get()
    }

    fn everywhere(&self, value: &mut Value) -> bool {
        match value {
            Value::String(text) => self.remove(text, |_| true),
            Value::Array(items) => {
                items.iter_mut().filter_map(|item| self.everywhere(item).then_some(())).count() > 0
            }
            Value::Object(fields) => {
                let mut has_changed = false;
                for (mut name, mut inner) in std::mem::take(fields) {
                    has_changed |= self.remove(&mut name, |_| true) | self.everywhere(&mut inner);
                    fields.insert(name, inner);
                }
                has_changed
            }
            Value::Number(number) => {
                let is_secret = self.text(&number.to_string()).is_some();
                if is_secret {
                    *value = MARK.into();
                }
                is_secret
            }
            _ => false,
        }
    }
}

fn has_same_shape(before: &Transaction, after: &Transaction) -> bool {
    let is_same = |(before, after): (&StoredEvent, &StoredEvent)| {
        (&before.topic, &before.kind, &before.uid) == (&after.topic, &after.kind, &after.uid)
            && (before.new, before.remove) == (after.new, after.remove)
            && before.set.keys().eq(after.set.keys())
            && (is_readable(after) || !is_readable(before))
    };
    (&before.id, &before.op, &before.actor) == (&after.id, &after.op, &after.actor)
        && before.events.iter().zip(&after.events).all(is_same)
}

fn is_readable(event: &StoredEvent) -> bool {
    records::kind(&event.kind).is_none_or(|kind| (kind.parse)(&event.set).is_ok())
}

impl Lost {
    /// Compares two copies of a transaction, and adds as a secret whatever was redacted from only
    /// one.
    pub fn recover(&mut self, field: &str, one: &Value, other: &Value) {
        match (one, other) {
            _ if one == other => {}
            (Value::String(one), Value::String(other)) => {
                let found =
                    if text_fields::is_label(field) { &mut self.labels } else { &mut self.texts };
                found.extend(Secret::recover(one, other));
                found.extend(Secret::recover(other, one));
            }
            (Value::Array(one), Value::Array(other)) => {
                one.iter().zip(other).for_each(|(one, other)| self.recover(field, one, other));
            }
            (Value::Object(one), Value::Object(other)) if one.get("uid") == other.get("uid") => {
                for (name, one) in one {
                    other.get(name).into_iter().for_each(|other| self.recover(name, one, other));
                }
            }
            _ => {}
        }
    }
}
