//! Importing other tools' boards, logs and decisions.

use crate::base::text;
use crate::kernel::workspace::Workspace;
use crate::{Error, Result, TaskStatus};

pub(crate) mod accept;
mod adr;
mod backlog;
mod beads;
mod board;
mod bridge_file;
mod checklist;
mod criteria;
mod draft;
mod entries;
mod folders;
mod front_matter;
mod github;
mod kiro;
mod labels;
mod links;
mod log_entries;
mod matching;
mod notes;
mod outline;
mod plan;
mod recognise;
mod row;
mod source;
mod spec_kit;
mod spreadsheet;
pub(super) mod tally;
mod task_line;
mod task_master;
mod tasks;
mod update;

pub(crate) use labels::status_named;

/// The most bytes that one import may hold.
pub const MAX_IMPORT_BYTES: usize = 256 << 20;

choice! {
    /// What a file holds.
    pub enum ImportFormat as "format" {
        /// Tasks.
        Board = "board",
        /// Entries of a log.
        Log = "log",
        /// Decisions.
        Decisions = "decisions",
        /// Sub-tasks with dependencies, files and criteria, as `calc plan` asks for them.
        Plan = "plan",
        /// A spec-kit `tasks.md`.
        SpecKit = "spec_kit",
        /// A Kiro `tasks.md`.
        Kiro = "kiro",
        /// A Task Master `tasks.json`.
        TaskMaster = "task_master",
        /// The output of `gh issue list --json`.
        Github = "github",
        /// A CSV export from Jira or another tracker.
        Csv = "csv",
        /// An architecture decision record, or a folder of them.
        Adr = "adr",
        /// A memory bank, or its `progress.md`.
        MemoryBank = "memory_bank",
        /// A handoff note.
        Handoff = "handoff",
    }
}

input! {
    /// Brings in another tool's board, log or decisions, or a CALC export: all of it or nothing, and nothing twice.
    ///
    /// # Errors
    /// - `not_found`: there is nothing at the path.
    /// - `invalid_input`: the source is malformed, holds nothing to import, is of an unclear kind,
    ///   or belongs to a CALC store.
    /// - `too_large`: it is larger than 256 MiB.
    /// - `newer_format`: it is an export from a newer version.
    pub struct Import {
        required {
            /// The file or folder. It is only read.
            path: String,
        }
        options {
            /// How to read it. The default goes by its name and its content.
            format: ImportFormat,
        }
        flags {
            /// Report what would happen, and change nothing.
            dry_run,
            /// Also bring in what the source has changed, but for fields that were changed in CALC.
            update,
        }
    }
}

output! {
    /// What an import did.
    #[derive(Default)]
    pub struct ImportReport {
        /// What the source was taken for: a format's name, `beads`, `backlog`, `context`,
        /// `bridge` or `calc`. More may be added.
        format: String,
        /// How many tasks, log entries, decisions, messages and memories came in.
        imported: u64,
        /// How many comments and other notes on tasks came in.
        comments: u64,
        /// How many were already here, or were deleted in the source.
        skipped: u64,
        /// Whatever was skipped or guessed, each with its file and line.
        warnings: Vec<String>,
        /// How many tasks and decisions were changed by `update`.
        #[serde(default)]
        updated: u64,
        /// How many bullets and boxes were not taken as tasks, or as a part of one.
        #[serde(default)]
        passed_over: u64,
        /// The tasks that were added, and then those that were changed.
        #[serde(default)]
        tasks: Vec<ImportedTask>,
    }

    /// A task that an import added or changed, or that a dry run would.
    pub struct ImportedTask {
        /// Such as `T-007`.
        id: String,
        /// Its id in the source.
        source_id: Option<String>,
        /// Its title.
        title: String,
        /// Where it stands.
        status: TaskStatus,
        /// The task that it is a part of.
        parent: Option<String>,
        /// The tasks that must close before it is ready.
        after: Vec<String>,
        /// What must be true before it counts as done.
        criteria: Vec<String>,
        /// The files that it concerns.
        files: Vec<String>,
        /// The fields that `update` changed. Empty if it is new.
        changed: Vec<String>,
    }
}

/// What to do about the things that an earlier import brought in.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mode {
    /// Leave them as they are.
    Add,
    Update,
}

impl Import {
    pub(crate) fn mode(&self) -> Mode {
        if self.update { Mode::Update } else { Mode::Add }
    }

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
