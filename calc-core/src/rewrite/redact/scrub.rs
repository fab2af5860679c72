//! Taking secrets out of one transaction, and leaving it otherwise as it was.

use serde::Deserialize;
use serde_json::Value;

use super::secret::{MARK, Secret};
use crate::base::ids::Uid;
use crate::base::json::to_json;
use crate::kernel::backend::Entry;
use crate::kernel::journal::{StoredEvent, Transaction};
use crate::kernel::state::Record;
use crate::rewrite::text_fields;
use crate::{Error, Result};

/// Where secrets are looked for.
#[derive(Clone)]
pub(crate) enum Reach {
    /// In every field of every transaction.
    Everywhere,
    /// In the free text of the transactions that refer to these records.
    About(Vec<Uid>),
}

#[derive(Clone)]
pub(crate) struct Scrubber {
    secrets: Vec<Secret>,
    pub reach: Reach,
}

impl Scrubber {
    pub fn new(mut secrets: Vec<Secret>, reach: Reach) -> Self {
        // One secret may be part of another, which must not be left in pieces.
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        secrets.dedup();
        Self { secrets, reach }
    }

    pub fn is_empty(&self) -> bool {
        self.secrets.is_empty()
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

    /// Any text without the secrets that cannot be there by chance, if it had some.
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
        let mut tree = entry.tree()?;
        let mut has_changed = false;
        match self.reach {
            Reach::Everywhere => has_changed = self.everywhere(&mut tree),
            Reach::About(_) => {
                text_fields::each_text(&mut tree, &mut |_, text| {
                    has_changed |= self.remove(text, |_| true)
                });
            }
        }
        if !has_changed {
            return Ok(None);
        }
        let clean = Entry::new(tree.to_string());
        let before = Transaction::parse(entry)?;
        if !Transaction::parse(&clean).is_ok_and(|after| has_same_shape(&before, &after)) {
            return Err(Error::invalid(
                "that text is also part of a name, a topic, a status or an id that the store needs",
                "Nothing was changed. Give more of the secret, or the id of what holds it.",
            ));
        }
        Ok(Some(clean))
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
    macro_rules! read {
        ($($record:ty),+) => {
            match event.kind.as_str() {
                $(<$record>::KIND => <$record>::deserialize(&event.set).is_ok(),)+
                _ => true,
            }
        };
    }
    for_each_record!(read)
}

/// Collects what either copy of a transaction has lost to a redaction, and the other still has.
pub(crate) fn recover(one: &Value, other: &Value, secrets: &mut Vec<Secret>) {
    match (one, other) {
        _ if one == other => {}
        (Value::String(one), Value::String(other)) => {
            secrets.extend(Secret::recover(one, other));
            secrets.extend(Secret::recover(other, one));
        }
        (Value::Array(one), Value::Array(other)) => {
            one.iter().zip(other).for_each(|(one, other)| recover(one, other, secrets));
        }
        (Value::Object(one), Value::Object(other)) if one.get("uid") == other.get("uid") => {
            for (name, one) in one {
                other.get(name).into_iter().for_each(|other| recover(one, other, secrets));
            }
        }
        _ => {}
    }
}
