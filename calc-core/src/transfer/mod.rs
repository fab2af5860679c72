//! Bringing boards in, and writing the store out.

use crate::rule::Change;
use crate::workspace::Workspace;
use crate::{Error, ErrorCode, Result, TaskStatus, text};

mod beads;
pub(crate) mod draft;
pub(crate) mod export;

/// The most bytes that one import may hold.
pub const MAX_IMPORT_BYTES: usize = 256 << 20;

input! {
    /// Brings in a beads `issues.jsonl` or a CALC export: all of it or nothing, and nothing twice.
    pub struct Import {
        required {
            /// The file. It is only read.
            path: String,
        }
        flags {
            /// Report what would happen, and change nothing.
            dry_run,
        }
    }
}

output! {
    /// What an import did.
    #[derive(Default)]
    pub struct ImportReport {
        /// What the source was taken for, such as `beads`.
        format: String,
        /// How many tasks, log entries, decisions, messages and memories came in.
        imported: u64,
        /// How many comments and other notes on tasks came in.
        comments: u64,
        /// How many were already here, or were deleted in the source.
        skipped: u64,
        /// Whatever was skipped or guessed, each with its file and line.
        warnings: Vec<String>,
    }
}

/// A source that has been read and understood, so that the store's lock is not held for that.
pub(crate) enum Source {
    Foreign(draft::Draft),
    Own(export::Records),
}

impl Import {
    pub(crate) fn read(&self, workspace: &dyn Workspace) -> Result<Source> {
        let is_folder = workspace.locate(&self.path)?.kind == crate::PathKind::Folder;
        let inside =
            [".beads/issues.jsonl", "issues.jsonl"].map(|file| format!("{}/{file}", self.path));
        for path in if is_folder { &inside[..] } else { std::slice::from_ref(&self.path) } {
            if let Some(bytes) = workspace.read_named(path, MAX_IMPORT_BYTES)? {
                let text = text::decode(&bytes, path)?;
                drop(bytes);
                return match export::is_export(&text) {
                    true => export::read(path, &text).map(Source::Own),
                    false => beads::read(path, &text).map(Source::Foreign),
                };
            }
        }
        let message = format!("there is nothing to import at {}", self.path);
        Err(Error::new(
            ErrorCode::NotFound,
            message,
            "Name a beads issues.jsonl or a `calc export` file.",
        ))
    }
}

impl Source {
    pub(crate) fn apply(&self, change: &mut Change) -> Result<ImportReport> {
        match self {
            Self::Foreign(draft) => draft.apply(change),
            Self::Own(records) => records.apply(change),
        }
    }
}

/// The status that another tool's word stands for.
pub(crate) fn status_named(word: &str) -> Option<TaskStatus> {
    let letters: String = word.chars().filter(|c| c.is_alphabetic()).collect();
    Some(match letters.to_lowercase().as_str() {
        "todo" | "open" | "pending" | "queued" | "new" | "pinned" | "assigned" => TaskStatus::Todo,
        "doing" | "inprogress" | "hooked" | "working" | "active" => TaskStatus::Doing,
        "review" | "inreview" => TaskStatus::Review,
        "blocked" | "deferred" => TaskStatus::Blocked,
        "needshuman" => TaskStatus::NeedsHuman,
        "done" | "closed" | "complete" | "completed" => TaskStatus::Done,
        "dropped" | "cancelled" | "canceled" | "wontdo" | "wontfix" => TaskStatus::Dropped,
        _ => return None,
    })
}

/// Each line of a JSON-lines file that is not blank, with its number.
fn json_lines<T: serde::de::DeserializeOwned>(
    path: &str,
    text: &str,
) -> impl Iterator<Item = Result<(usize, T)>> {
    let lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
    lines.map(move |(number, line)| match serde_json::from_str(line.trim()) {
        Ok(row) => Ok((number, row)),
        Err(cause) => {
            let cause = cause.to_string();
            Err(bad_line(
                path,
                number,
                &text::one_line(cause.split(" at line ").next().unwrap_or_default(), 200),
            ))
        }
    })
}

fn bad_line(path: &str, line: usize, cause: &str) -> Error {
    Error::invalid(
        format!("{path}, line {line}: {cause}"),
        "Nothing was imported. Mend or remove that line; each must be one JSON object.",
    )
}
