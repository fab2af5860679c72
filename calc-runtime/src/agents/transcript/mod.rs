//! Reading a CLI's transcript from where the last read stopped. No CLI promises its format, so a
//! line that is not understood is skipped.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use calc_core::internal::{Observed, TranscriptCursor, TranscriptPart};
use calc_core::{Quota, SessionEntry, SessionEntryKind as Kind, SessionState, Timestamp, Usage};
use serde::Deserialize;
use serde_json::Value;

use super::AgentCli;
use super::hook::REMINDER_HEADING;

mod source;

use source::LINE_BYTES;
pub(super) use source::{Files, TranscriptSource};

/// What an adapter finds in the lines of a transcript.
#[derive(Default)]
pub(crate) struct Findings {
    /// The time of the line that is being read.
    pub at: Timestamp,
    pub session_id: Option<String>,
    pub cwd: Option<PathBuf>,
    pub branch: Option<String>,
    /// It is a subagent's, and so no session of its own.
    pub is_subagent: bool,
    /// Tool calls whose results have not been read yet, by their ids.
    pub calls: HashMap<String, (String, Value)>,
    /// The ids of the subagents that it has started or heard from.
    pub subagents: Vec<String>,
    /// The reset of an allowance that is all used, for a notice that names none.
    spent_until: Option<Timestamp>,
    observed: Vec<(Option<String>, Observed)>,
}

impl Findings {
    /// A CLI that may write a line again gives a `key`, and only the first with it counts.
    pub fn add(&mut self, key: Option<String>, entry: SessionEntry) {
        self.observed.push((key, Observed::Entry(entry)));
    }

    pub fn said(&mut self, key: Option<String>, kind: Kind, text: &str) {
        let is_reminder = kind == Kind::Prompt && text.contains(REMINDER_HEADING);
        self.add(
            key,
            SessionEntry::new(if is_reminder { Kind::Reminder } else { kind }, self.at, text),
        );
    }

    pub fn used(&mut self, key: String, tokens: Option<u64>) {
        if let Some(tokens) = tokens {
            self.spent(key, Usage::new(tokens, None));
        }
    }

    /// What one request used, from a CLI that also knows its cost.
    pub fn spent(&mut self, key: String, usage: Usage) {
        self.observed.push((Some(format!("tokens {key}")), Observed::Used(self.at, usage)));
    }

    /// What the session and its subagents have used so far.
    pub fn total(&mut self, total: Usage) {
        self.observed.push((None, Observed::Total(self.at, total)));
    }

    pub fn quota(&mut self, quota: Quota) {
        self.spent_until = (quota.used_percent == 100).then_some(quota.resets_at);
        self.observed.push((None, Observed::Quota(self.at, quota)));
    }

    pub fn stopped(&mut self, state: SessionState, notice: &str) {
        match state {
            SessionState::Limit => self.limited(notice, None),
            _ => self.observed.push((None, Observed::Stopped(state, self.at, Some(notice.into())))),
        }
    }

    pub fn limited(&mut self, notice: &str, resets_at: Option<Timestamp>) {
        let mut limit = super::limit::of_notice(notice, self.at, resets_at);
        limit.resets_at = limit.resets_at.or(self.spent_until.filter(|until| *until > self.at));
        self.observed.push((None, Observed::Limit(limit)));
    }
}

/// The text of a string, or of a list of parts that each have a `text`.
pub(super) fn text_of(content: &Value) -> String {
    let parts = content.as_array().into_iter().flatten().filter_map(|part| part["text"].as_str());
    content.as_str().into_iter().chain(parts).collect::<Vec<_>>().join("\n")
}

pub(super) fn command(
    at: Timestamp,
    text: &str,
    exit_code: Option<i32>,
    output: &str,
) -> SessionEntry {
    let mut entry = SessionEntry::new(Kind::Command, at, text);
    (entry.exit_code, entry.output) =
        (exit_code, exit_code.filter(|code| *code != 0).map(|_| output.to_owned()));
    entry
}

/// A todo list as text, from items that have a `status` and their words under `field`.
pub(super) fn todo_list(items: &Value, field: &str) -> String {
    let line = |item: &Value| {
        let mark = match item["status"].as_str() {
            Some("completed") => "[x]",
            Some("in_progress") => "[in progress]",
            _ => "[ ]",
        };
        Some(format!("{mark} {}", item[field].as_str()?))
    };
    items.as_array().into_iter().flatten().filter_map(line).collect::<Vec<_>>().join("\n")
}

/// What is in a folder, or nothing if it cannot be read.
pub(super) fn listing(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

/// The transcripts in a folder, and in the folders under it.
pub(super) fn transcripts_in(folder: &Path) -> Vec<PathBuf> {
    let found = |path: PathBuf| match path.extension() {
        Some(ending) if ending == "jsonl" => vec![path],
        None if !path.is_symlink() => transcripts_in(&path),
        _ => Vec::new(),
    };
    listing(folder).flat_map(found).collect()
}

fn bytes_after(cli: AgentCli, path: &str, offset: u64) -> u64 {
    cli.adapter().transcript_source().unread_bytes(path.as_ref(), offset).unwrap_or(0)
}

/// How many bytes follow the cursor, in a transcript and in those of its subagents.
pub(crate) fn unread_bytes(cursor: &TranscriptCursor) -> u64 {
    let Ok(cli) = cursor.cli.parse() else { return 0 };
    let others = cursor.subagents.iter().map(|(path, offset)| bytes_after(cli, path, *offset));
    bytes_after(cli, &cursor.path, cursor.offset) + others.sum::<u64>()
}

/// Reads the whole lines that start in the next `limit` bytes, and as much again of its subagents'.
pub(crate) fn read(
    cli: AgentCli,
    from: &TranscriptCursor,
    mut limit: u64,
    now: Timestamp,
) -> (TranscriptPart, Findings) {
    let (offset, _, mut findings) = read_lines(cli, &from.path, from.offset, limit, now);
    let mut own = std::mem::take(&mut findings.observed);
    let is_understood = !own.is_empty();
    let mut to = TranscriptCursor { offset, is_understood, ..from.clone() };
    let found = |named: &[String]| {
        let files = cli.adapter().subagent_transcripts(from.path.as_ref(), named);
        files.into_iter().filter_map(|file| Some(file.to_str()?.to_owned()))
    };
    let mut waiting: Vec<_> =
        to.subagents.keys().cloned().chain(found(&findings.subagents)).collect();
    let mut observed = Vec::new();
    while let Some(path) = waiting.pop() {
        let offset = to.subagents.entry(path.clone()).or_default();
        if path == from.path || bytes_after(cli, &path, *offset) == 0 {
            continue;
        }
        let (reached, length, theirs) = read_lines(cli, &path, *offset, limit, now);
        (*offset, limit) = (reached, limit.saturating_sub(length));
        let used = theirs.observed.into_iter().filter(|(_, it)| matches!(it, Observed::Used(..)));
        observed.extend(used.map(|(key, used)| (key.map(|key| format!("{key} {path}")), used)));
        if !theirs.subagents.is_empty() {
            waiting.extend(found(&theirs.subagents));
        }
    }
    to.subagents.remove(&from.path);
    for (_, observed) in own.iter_mut().filter(|_| limit == 0) {
        // A total would take in tokens that a later read of the subagents is going to add.
        if let Observed::Total(_, total) = observed {
            total.tokens = 0;
        }
    }
    observed.append(&mut own);
    let (subagents_from, branch) = (from.subagents.clone(), findings.branch.clone());
    (TranscriptPart { from: from.offset, subagents_from, to, observed, branch }, findings)
}

/// All that a transcript reports but its entries, without repeats.
pub(super) fn read_whole(cli: AgentCli, file: &Path, now: Timestamp) -> Vec<Observed> {
    let path = file.to_string_lossy().into_owned();
    let mut cursor = TranscriptCursor { path, ..TranscriptCursor::default() };
    let (mut all, mut keys) = (Vec::new(), HashSet::new());
    loop {
        let (part, _) = read(cli, &cursor, LINE_BYTES, now);
        if (part.to.offset, &part.to.subagents) == (cursor.offset, &cursor.subagents) {
            return all;
        }
        for (key, observed) in part.observed {
            if !matches!(observed, Observed::Entry(_)) && key.is_none_or(|key| keys.insert(key)) {
                all.push(observed);
            }
        }
        cursor = part.to;
    }
}

/// Returns the offset that it reached, how many bytes were read, and what was in them.
fn read_lines(
    cli: AgentCli,
    path: &str,
    offset: u64,
    limit: u64,
    now: Timestamp,
) -> (u64, u64, Findings) {
    #[derive(Deserialize)]
    struct Outline {
        r#type: Option<String>,
    }
    let (adapter, mut findings) = (cli.adapter(), Findings { at: now, ..Findings::default() });
    let read = adapter.transcript_source().read(path.as_ref(), offset, limit);
    let (bytes, reached) = read.unwrap_or((Vec::new(), offset));
    for line in bytes.split(|byte| *byte == b'\n') {
        // Most of a transcript is copies of requests, which are not worth building a tree for.
        let kind =
            serde_json::from_slice(line).map(|outline: Outline| outline.r#type.unwrap_or_default());
        if kind.is_ok_and(|kind| adapter.transcript_line_types().contains(&kind.as_str()))
            && let Ok(line) = serde_json::from_slice::<Value>(line)
        {
            findings.at = line["timestamp"]
                .as_str()
                .and_then(|time| time.parse().ok())
                .unwrap_or(findings.at);
            adapter.read_transcript_line(&line, &mut findings);
        }
    }
    (reached, bytes.len() as u64, findings)
}
