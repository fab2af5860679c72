//! Removing a pasted secret from the journal. Nothing else changes the text of past transactions.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::base::ids::{self, TransactionId, Uid};
use crate::base::text;
use crate::domain::message::record::MessageRecord;
use crate::domain::rewrite_marker::RewriteMarker;
use crate::kernel::backend::{Backend, Entry, Position};
use crate::kernel::journal::{StoredEvent, Transaction, each_entry};
use crate::kernel::reader::Reader;
use crate::kernel::state::Record;
use crate::kernel::topics::Topic;
use crate::records::KINDS;
use crate::rewrite::text_fields;
use crate::{Error, Result};

pub(crate) mod scrub;
mod secret;

use scrub::{Lost, Reach, Scrubber};
use secret::{MARK, SHORTEST, Secret};

/// The operation's name in the journal. Its input has the `record`, and never the secret.
pub(crate) const OP: &str = "redact";

/// What is to be removed, and how to tell where else it is kept.
#[doc(hidden)]
pub struct Redaction {
    scrubber: Scrubber,
    /// The transactions that brought in the record's texts.
    sources: HashSet<TransactionId>,
}

impl std::fmt::Debug for Redaction {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Redaction").finish_non_exhaustive()
    }
}

impl Redaction {
    /// Whether a file, such as an old segment or view, holds any of it.
    pub fn is_in(&self, file: &[u8]) -> bool {
        // Matching by id finds the text even if an interrupted redaction already removed it from
        // the journal.
        let is_source = |line: &str| {
            !line.contains(MARK)
                && self.sources.iter().any(|id| line.contains(&format!("\"id\":\"{id}\"")))
        };
        let text = String::from_utf8_lossy(file);
        self.scrubber.text(&text).is_some()
            || (!self.sources.is_empty() && text.lines().any(is_source))
    }

    /// The file without it, if it held any. Bytes that are not text are kept.
    pub fn removed_from(&self, file: &[u8]) -> Option<Vec<u8>> {
        let mut clean = Vec::new();
        for chunk in file.utf8_chunks() {
            let text = self.scrubber.text(chunk.valid());
            clean.extend(text.as_deref().unwrap_or(chunk.valid()).as_bytes());
            clean.extend(chunk.invalid());
        }
        (clean != file).then_some(clean)
    }
}

/// What a redaction did to the journal.
#[doc(hidden)]
#[derive(Debug, Default)]
pub struct Removal {
    pub changed: u64,
    /// Transactions about other records that hold the same words.
    pub left_elsewhere: u64,
}

/// The end of a journal as a redaction leaves it.
pub(crate) struct Rewritten {
    /// Everything up to here stays.
    pub keep: Position,
    pub head: Position,
    /// Empty if nothing had to be removed.
    pub tail: Vec<Entry>,
    pub removal: Removal,
}

impl Redaction {
    /// Prepares to remove `secret` wherever it is, or else every text of `record`.
    pub(crate) fn plan(
        journal: &dyn Backend,
        record: Option<Uid>,
        secret: Option<&str>,
    ) -> Result<Self> {
        let redaction = match (record, secret) {
            (_, Some(secret)) => {
                let secret =
                    Secret::new(secret).filter(Secret::is_distinctive).ok_or_else(|| {
                        let message =
                            format!("a text to redact needs at least {SHORTEST} characters");
                        Error::invalid(message, "Give more of it, or the id of what holds it.")
                    })?;
                let scrubber = Scrubber::new(
                    Lost { texts: vec![secret], labels: Vec::new() },
                    Reach::Everywhere,
                );
                Redaction { scrubber, sources: HashSet::new() }
            }
            (Some(uid), None) => texts_of(journal, uid)?,
            (None, None) => {
                let hint = "Name a record, such as M-004, or give the secret with --text.";
                return Err(Error::invalid("there is nothing to redact", hint));
            }
        };
        // A refusal must come before any file is changed.
        each_entry(journal, |entry, _| redaction.scrubber.entry(&entry).map(drop))?;
        Ok(redaction)
    }

    pub(crate) fn apply(&self, journal: &dyn Backend) -> Result<Rewritten> {
        let scrubber = &self.scrubber;
        let (mut keep, mut tail, mut removal) = (Position::start(), Vec::new(), Removal::default());
        let head = each_entry(journal, |entry, end| {
            let clean = scrubber.entry(&entry)?;
            removal.changed += u64::from(clean.is_some());
            let entry = clean.unwrap_or(entry);
            if let Reach::About(_) = scrubber.reach {
                removal.left_elsewhere += u64::from(scrubber.text(entry.json()).is_some());
            }
            if removal.changed == 0 {
                keep = end
            } else {
                tail.push(entry)
            }
            Ok(())
        })?;
        Ok(Rewritten { keep, head, tail, removal })
    }

    /// The transaction that says that a redaction was made, and by whom.
    pub(crate) fn account(&self, reader: &Reader) -> Entry {
        let told = StoredEvent { topic: Topic::STORE_REDACTED, ..StoredEvent::default() };
        let events = vec![told, RewriteMarker::announcement(Topic::INTERNAL)];
        let input = match &self.scrubber.reach {
            Reach::About(records) => json!({ "record": records[0] }),
            Reach::Everywhere => Value::Null,
        };
        Transaction { input, ..Transaction::new(OP, reader.actor.clone(), reader.now, events) }
            .to_entry()
    }
}

/// The record that an id of any shared kind names.
pub(crate) fn find_any(reader: &Reader, id: &str) -> Result<Uid> {
    let typed = ids::unguarded(id);
    let letter = typed.chars().next().map(|letter| letter.to_ascii_uppercase());
    let letter = letter.filter(|letter| ids::canonical(*letter, typed).is_some());
    match KINDS.iter().filter_map(|kind| kind.shared_ids()).find(|ids| Some(ids.prefix) == letter) {
        Some(ids) => (ids.find)(reader, id),
        // It may be the secret itself, so it is not repeated.
        None => Err(Error::invalid(
            "that is not the id of a task, message, decision, log entry, memory or concern",
            "Write it with its letter, such as T-007 or M-004, or give the secret with --text.",
        )),
    }
}

/// Every text and label that a record ever had, with those of a task's notes and findings.
fn texts_of(journal: &dyn Backend, uid: Uid) -> Result<Redaction> {
    let (mut lost, mut sources) = (Lost::default(), HashSet::new());
    let is_own = |event: &StoredEvent| {
        let is_about = |field| event.set.get(field).is_some_and(|task| *task == *uid);
        event.uid == uid
            || (event.kind != MessageRecord::KIND && ["task", "review"].into_iter().any(is_about))
    };
    each_entry(journal, |entry, _| {
        if !entry.json().contains(&*uid) {
            return Ok(());
        }
        let Transaction { id, events, .. } = Transaction::parse(&entry)?;
        let mut collect = |found: &mut Vec<Secret>, text: &str| {
            if !text.trim().is_empty() {
                sources.insert(id.clone());
                found.extend(
                    Secret::new(&text::printable(text)).into_iter().chain(Secret::new(text)),
                );
            }
        };
        for mut event in events.into_iter().filter(is_own) {
            text_fields::in_event(&mut event, &mut |_, text| collect(&mut lost.texts, text));
            text_fields::labels_in_event(&mut event, &mut |_, text| {
                collect(&mut lost.labels, text)
            });
        }
        Ok(())
    })?;
    Ok(Redaction { scrubber: Scrubber::new(lost, Reach::About(vec![uid])), sources })
}
