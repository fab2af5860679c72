//! Bringing the full-text index up to date. It is done at a search, so that no write pays for it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::index::{Document, SearchIndex};
use super::records::{SEARCHED, describe};
use super::terms::terms;
use crate::base::ids::Uid;
use crate::base::json::to_json;
use crate::base::text;
use crate::domain::conversation::storage::ConversationStorage;
use crate::domain::conversation::turns::turns;
use crate::kernel::backend::{Backend, Position};
use crate::kernel::journal::Transaction;
use crate::kernel::reader::Reader;
use crate::query::sentences::sentences;
use crate::{ErrorCode, Result, SessionEntryKind as Kind, SessionTurn, Timestamp};

pub(super) const RECORD: &str = "record/";
pub(super) const SESSION: &str = "session/";
/// The mark that holds the journal's position.
const JOURNAL: &str = "journal";
/// The mark that says that every conversation has been visited once.
const ALL_SESSIONS: &str = "sessions";
const PASSAGE_BYTES: usize = 1500;
/// How much of a long prompt each passage of its answer repeats.
const ASKED_BYTES: usize = 400;
/// What indexing one record is taken to cost, in bytes of text.
const RECORD_COST: u64 = 400;

/// How far a conversation has been indexed. Its last turn may have grown since.
#[derive(Serialize, Deserialize)]
struct Progress {
    /// Where the last turn's prompt is, its number and its time.
    last_turn: (u64, u64, Timestamp),
    end: u64,
}

/// What an index is filled from.
#[derive(Clone, Copy)]
pub(crate) struct Sources<'a> {
    pub reader: &'a Reader<'a>,
    pub journal: &'a dyn Backend,
    pub conversations: &'a dyn ConversationStorage,
}

/// Indexes what is new, up to about `budget` bytes of it. Returns whether that was all.
pub(crate) fn catch_up(
    index: &mut dyn SearchIndex,
    sources: Sources,
    mut budget: u64,
) -> Result<bool> {
    let has_records = index_records(index, sources, &mut budget)?;
    let (storage, is_first_pass) = (sources.conversations, index.mark(ALL_SESSIONS)?.is_none());
    let mut keys = storage.unindexed();
    if is_first_pass {
        let mut all = storage.headers();
        all.sort_by_key(|known| known.updated_at);
        keys.splice(..0, all.iter().map(|known| known.key()));
    }
    let (mut done, mut has_all) = (Vec::new(), true);
    for key in keys {
        match index_conversation(index, storage, &key, &mut budget)? {
            Some(offset) => done.push((key, offset)),
            None => has_all = false,
        }
    }
    if is_first_pass && has_all {
        index.set_mark(ALL_SESSIONS, "")?;
    }
    if index.commit()? {
        done.iter().for_each(|(key, offset)| storage.mark_indexed(key, *offset));
    }
    Ok(has_records && has_all)
}

fn index_records(index: &mut dyn SearchIndex, sources: Sources, budget: &mut u64) -> Result<bool> {
    let reader = sources.reader;
    let from = index.mark(JOURNAL)?.map(Position::new);
    if from.as_ref() == Some(reader.position) {
        return Ok(true);
    }
    let changed = match from.map(|from| changed_since(sources, from, budget)) {
        Some(Err(error)) if error.code == ErrorCode::HistoryChanged => None,
        Some(Ok(None)) => return Ok(false),
        changed => changed.transpose()?.flatten(),
    };
    let is_rebuild = changed.is_none();
    let mut changed = changed.unwrap_or_default();
    if is_rebuild {
        let count = SEARCHED.iter().map(|kind| reader.last_number(kind)).sum::<Result<u64>>()?;
        if !spend(budget, count * RECORD_COST) {
            return Ok(false);
        }
        index.remove_all(RECORD)?;
        for kind in SEARCHED {
            changed.extend(reader.all_uids(kind)?.into_iter().map(|uid| (uid, kind)));
        }
    }
    // A uid starts with its time, so the newer get the higher numbers.
    for (uid, kind) in changed {
        let source = format!("{RECORD}{kind}/{uid}");
        if !is_rebuild {
            index.remove(&source, 0)?;
        }
        if let Some(record) = describe(reader, kind, &uid)? {
            let words = [terms(&record.title), terms(&record.body)].concat();
            index.add(Document { source, at: record.at, ..Document::default() }, words)?;
        }
    }
    index.set_mark(JOURNAL, reader.position.token()).map(|()| true)
}

type Changed = BTreeSet<(Uid, &'static str)>;

/// The searched records that have changed since a position. `None` if the budget runs out first.
fn changed_since(sources: Sources, mut at: Position, budget: &mut u64) -> Result<Option<Changed>> {
    let mut changed = Changed::new();
    loop {
        let entries = sources.journal.read(&at, 256)?;
        if entries.is_empty() {
            // Another process has indexed past this reader's state.
            return Ok(Some(changed));
        }
        for (entry, end) in entries {
            if !spend(budget, entry.json().len() as u64 / 4) {
                return Ok(None);
            }
            for event in Transaction::parse(&entry)?.events {
                changed.extend(
                    SEARCHED
                        .into_iter()
                        .find(|kind| *kind == event.kind)
                        .map(|kind| (event.uid, kind)),
                );
            }
            if end == *sources.reader.position {
                return Ok(Some(changed));
            }
            at = end;
        }
    }
}

fn spend(budget: &mut u64, cost: u64) -> bool {
    budget.checked_sub(cost).map(|left| *budget = left).is_some()
}

/// Returns the offset that the conversation is now indexed up to, unless the budget is too small.
fn index_conversation(
    index: &mut dyn SearchIndex,
    storage: &dyn ConversationStorage,
    key: &str,
    budget: &mut u64,
) -> Result<Option<u64>> {
    let source = format!("{SESSION}{key}");
    let known: Option<Progress> =
        index.mark(&source)?.and_then(|mark| serde_json::from_str(&mark).ok());
    let bytes = storage.header(key).map_or(0, |header| header.bytes);
    if bytes.saturating_sub(known.as_ref().map_or(0, |known| known.end)) > *budget {
        return Ok(None);
    }
    let (offset, mut first, started_at) =
        known.as_ref().map_or((0, 1, Timestamp::default()), |known| known.last_turn);
    let (mut entries, mut end) = storage.entries(key, offset)?;
    if known.as_ref().is_some_and(|known| known.end == end) {
        return Ok(Some(end));
    }
    // A transcript that was read late changes earlier turns.
    if offset > 0 && (end < offset || entries.iter().any(|(_, entry)| entry.at < started_at)) {
        ((entries, end), first) = (storage.entries(key, 0)?, 1);
    }
    *budget = budget.saturating_sub(entries.iter().map(|(_, entry)| entry.text.len() as u64).sum());
    if known.is_some() {
        index.remove(&source, first)?;
    }
    let last_prompt = entries
        .iter()
        .filter(|(_, entry)| entry.kind == Kind::Prompt)
        .max_by_key(|(_, entry)| entry.at);
    // The next pass starts there only if the turn's entries, and no others, follow it in storage.
    let resume = last_prompt.map(|(offset, prompt)| (*offset, prompt.at)).filter(|(start, at)| {
        entries
            .iter()
            .all(|(offset, entry)| if offset < start { entry.at <= *at } else { entry.at >= *at })
    });
    let start = entries.first().map_or(0, |(offset, _)| *offset);
    let turns = turns(entries.into_iter().map(|(_, entry)| entry), first);
    for turn in &turns {
        for (asked, said) in passages(turn) {
            let words = [terms(&asked), terms(&said)].concat();
            let document = Document {
                source: source.clone(),
                turn: turn.number,
                at: turn.entries[0].at,
                asked,
                said,
            };
            index.add(document, words)?;
        }
    }
    let last_turn = match (resume, turns.last()) {
        (Some((offset, at)), Some(last)) if last.number > first => (offset, last.number, at),
        _ => (start, first, if start == 0 { Timestamp::default() } else { started_at }),
    };
    index.set_mark(&source, &to_json(&Progress { last_turn, end })).map(|()| Some(end))
}

/// A turn in pieces of a size to quote from, each as what the person asked and what the agent said.
fn passages(turn: &SessionTurn) -> Vec<(String, String)> {
    let request = turn.request().map_or("", |request| &request.text);
    let others = turn.entries.iter().filter(|entry| matches!(entry.kind, Kind::Plan | Kind::Note));
    let failures = turn.entries.iter().filter(|entry| entry.has_failed());
    let failures = failures.map(|failed| {
        format!("`{}` failed:\n{}", failed.text, failed.output.as_deref().unwrap_or_default())
    });
    let said: Vec<String> =
        turn.replies().chain(others).map(|entry| entry.text.clone()).chain(failures).collect();
    let asked = text::clip(request, ASKED_BYTES).into_owned();
    let mut passages: Vec<_> =
        pieces(&said.join("\n")).into_iter().map(|said| (asked.clone(), said)).collect();
    if passages.is_empty() || request.len() > ASKED_BYTES {
        passages.extend(pieces(request).into_iter().map(|asked| (asked, String::new())));
    }
    passages
}

/// Whole sentences, one a line, in pieces of about `PASSAGE_BYTES`.
fn pieces(text: &str) -> Vec<String> {
    let mut pieces: Vec<String> = Vec::new();
    for sentence in sentences(text) {
        match pieces.last_mut().filter(|piece| piece.len() + sentence.len() < PASSAGE_BYTES) {
            Some(piece) => piece.extend(["\n", sentence]),
            None => pieces.push(sentence.to_owned()),
        }
    }
    pieces
}
