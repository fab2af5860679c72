//! Reading a CLI's transcript from where the last read stopped. No CLI promises its format, so a
//! line that is not understood is skipped.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use calc_core::internal::{Observed, TranscriptCursor, TranscriptPart, own};
use calc_core::{SessionEntry, SessionEntryKind as Kind, SessionState, Timestamp};
use serde::Deserialize;
use serde_json::Value;

use super::AgentCli;
use super::hook::REMINDER_HEADING;

/// A longer line is passed over. One with a pasted image takes a few megabytes.
const LINE_BYTES: u64 = 16 << 20;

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
        self.observed
            .extend(tokens.map(|tokens| (Some(format!("tokens {key}")), Observed::Tokens(tokens))));
    }

    pub fn stopped(&mut self, state: SessionState, notice: &str) {
        self.observed.push((None, Observed::Stopped(state, self.at, Some(notice.to_owned()))));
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

/// How many bytes of a transcript follow the cursor.
pub(crate) fn unread_bytes(cursor: &TranscriptCursor) -> u64 {
    let file = Path::new(&cursor.path).metadata().ok().filter(|file| file.is_file());
    file.map_or(0, |file| file.len().saturating_sub(cursor.offset))
}

/// Reads the whole lines that start in the next `limit` bytes.
pub(crate) fn read(
    cli: AgentCli,
    from: &TranscriptCursor,
    limit: u64,
    now: Timestamp,
) -> (TranscriptPart, Findings) {
    #[derive(Deserialize)]
    struct Outline {
        r#type: Option<String>,
    }
    let bytes = read_bytes(from, limit).unwrap_or_default();
    let end = bytes.iter().rposition(|byte| *byte == b'\n').map(|newline| newline + 1);
    let end = end.unwrap_or(if bytes.len() as u64 >= LINE_BYTES { bytes.len() } else { 0 });
    let (adapter, mut findings) = (cli.adapter(), Findings { at: now, ..Findings::default() });
    for line in bytes[..end].split(|byte| *byte == b'\n') {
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
    let observed = std::mem::take(&mut findings.observed);
    let to = TranscriptCursor {
        offset: from.offset + end as u64,
        is_understood: !observed.is_empty(),
        ..from.clone()
    };
    (TranscriptPart { from: from.offset, to, observed, branch: findings.branch.clone() }, findings)
}

fn read_bytes(from: &TranscriptCursor, limit: u64) -> io::Result<Vec<u8>> {
    let mut file = own::open_to_read(from.path.as_ref())?;
    let mut bytes =
        Vec::with_capacity(file.metadata()?.len().saturating_sub(from.offset).min(limit) as usize);
    file.seek(SeekFrom::Start(from.offset))?;
    (&file).take(limit).read_to_end(&mut bytes)?;
    if bytes.last().is_some_and(|byte| *byte != b'\n') {
        BufReader::new(file).take(LINE_BYTES).read_until(b'\n', &mut bytes)?;
    }
    Ok(bytes)
}
