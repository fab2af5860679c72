//! Importing other tools' boards, logs and decisions.

use crate::base::text;
use crate::kernel::workspace::Workspace;
use crate::{Error, Result};

mod backlog;
mod beads;
mod board;
mod bridge_file;
mod draft;
mod entries;
mod front_matter;
mod labels;
mod log_entries;
mod outline;
mod source;
pub(super) mod tally;
mod task_line;

pub(crate) use labels::status_named;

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
    ///
    /// # Errors
    /// - `not_found`: there is nothing at the path.
    /// - `invalid_input`: the source is malformed, holds nothing to import, or belongs to a CALC
    ///   store.
    /// - `too_large`: it is larger than 256 MiB.
    /// - `newer_format`: it is an export from a newer version.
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
    /// Reads and parses the source, which can then be applied to any state.
    pub(crate) fn read(
        &self,
        workspace: &dyn Workspace,
        progress: tally::Progress,
    ) -> Result<source::Source> {
        progress("reading", 0, 0);
        source::Files::new(workspace, progress).read(&self.path, self.format)
    }
}

/// Each line of a JSON-lines file that is not blank, with its number.
pub(super) fn json_lines<T: serde::de::DeserializeOwned>(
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

pub(super) fn bad_line(path: &str, line: usize, cause: &str) -> Error {
    Error::invalid(
        format!("{path}, line {line}: {cause}"),
        "Nothing was imported. Mend or remove that line; each must be one JSON object.",
    )
}
