//! Bringing boards in, and writing the store out.

use crate::store::Call;
use crate::{Error, Result, text};

mod backlog;
mod beads;
mod board;
mod bridge_file;
mod draft;
mod entries;
pub(crate) mod export;
mod front_matter;
mod outline;
mod source;
mod story;
mod tally;
mod task_line;
#[cfg(test)]
mod tests;
mod wording;

pub(crate) use wording::status_named;

/// The most bytes that one import may hold.
pub const MAX_IMPORT_BYTES: usize = 256 << 20;

choice! {
    /// What a markdown file holds.
    pub enum ImportFormat as "format" {
        /// Tasks.
        Board = "board",
        /// Entries of a log.
        Log = "log",
        /// Decisions.
        Decisions = "decisions",
    }
}

input! {
    /// Brings in another tool's board, log or decisions, or a CALC export: all of it or nothing, and nothing twice.
    pub struct Import {
        required {
            /// The file or folder. It is only read.
            path: String,
        }
        options {
            /// How to read a markdown file. The default goes by its name and its headings.
            format: ImportFormat,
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
        /// What the source was taken for: `beads`, `backlog`, `board`, `log`, `decisions`,
        /// `context`, `bridge` or `calc`. More may be added.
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

impl Import {
    pub(crate) fn perform(self, call: &Call) -> Result<ImportReport> {
        let progress: tally::Progress = &|step, done, total| call.progress(step, done, total);
        progress("reading", 0, 0);
        let source =
            source::Files::new(call.workspace(), progress).read(&self.path, self.format)?;
        if self.dry_run {
            return call.trial(|change| source.apply(change, progress));
        }
        call.write(|change| source.apply(change, progress).inspect(|_| progress("saving", 0, 0)))
    }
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
