//! Reading the transcripts that the agent CLIs wrote in this project before CALC was installed.

use std::path::{Path, PathBuf};

use calc_core::internal::{Capture, Observed, TranscriptCursor};
use calc_core::{Error, ErrorCode, Project, Result, SessionState, Timestamp, Workspace};
use serde::{Deserialize, Serialize};

use super::App;
use crate::AgentCli;
use crate::agents::transcript;
use crate::caller::variable;

/// A transcript says whose it is within one of these lengths. The first is nearly always enough.
const OPENINGS: [u64; 2] = [64 << 10, 4 << 20];

/// Records the sessions that the agent CLIs had in this project, from their transcripts in the
/// user's home folder. One that is recorded already, was forgotten or is past `capture.keep` is left.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct ImportSessions {
    /// Only count them.
    pub dry_run: bool,
}

/// What an import of sessions did.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
pub struct ImportedSessions {
    /// How many came in, or in a dry run would be read.
    pub imported: u64,
    /// How many were recorded already, forgotten or too old.
    pub skipped: u64,
    /// How many had no prompt or reply that could be understood.
    pub empty: u64,
}

struct Earlier {
    cli: AgentCli,
    cursor: TranscriptCursor,
    source_id: String,
    worktree: Option<String>,
    written_at: Timestamp,
}

impl App {
    /// Runs an [`ImportSessions`].
    pub fn import_sessions(&self, input: &ImportSessions) -> Result<ImportedSessions> {
        self.import_sessions_reporting(input, &|_, _| ())
    }

    /// Like `import_sessions`, and tells `progress` how many transcripts are read, and of how many.
    pub fn import_sessions_reporting(
        &self,
        input: &ImportSessions,
        progress: &dyn Fn(u64, u64),
    ) -> Result<ImportedSessions> {
        let keep = self.store.keeps_conversations_for().ok_or_else(|| {
            let hint =
                "Set `capture.enabled` in agents.yaml, or mend that file; `calc doctor` checks it.";
            Error::new(ErrorCode::Refused, "conversations are not recorded in this project", hint)
        })?;
        let (now, known, mut report) =
            (self.store.now()?, self.store.all_conversations(), ImportedSessions::default());
        let found = find(&Project::find(self.folder()?)?, now);
        let total = found.len() as u64;
        for (done, earlier) in (0..).zip(found) {
            progress(done, total);
            // A session may have run under another name than its CLI's.
            if known.iter().any(|known| known.source_id == earlier.source_id)
                || now.since(earlier.written_at) > keep
            {
                report.skipped += 1;
            } else if input.dry_run || self.import_session(earlier)? {
                report.imported += 1;
            } else {
                report.empty += 1;
            }
        }
        if !input.dry_run && report.imported > 0 {
            self.store.update_search_index()?;
        }
        Ok(report)
    }

    /// Returns whether anything was in it.
    fn import_session(&self, earlier: Earlier) -> Result<bool> {
        let Earlier { cli, cursor, source_id, worktree, written_at } = earlier;
        let mut capture = Capture {
            source_id,
            worktree,
            is_from_outside: true,
            is_import: true,
            ..Capture::default()
        };
        self.read_transcript(cli.as_str(), cursor, capture.clone())?;
        // One that was written to lately may still be going on, and is then caught up on later.
        if self.store.now()?.since(written_at) > calc_core::Span::hours(1) {
            capture.observed.push(Observed::Stopped(SessionState::Quit, self.store.now()?, None));
        }
        Ok(self.store.acting_as(cli.as_str()).capture(&capture)?.0.session.is_some())
    }
}

/// The project's transcripts, the oldest first.
fn find(project: &Project, now: Timestamp) -> Vec<Earlier> {
    let Some(home) = variable("HOME").map(PathBuf::from) else { return Vec::new() };
    let linked = project
        .git_folder()
        .and_then(|git| git.join("worktrees").read_dir().ok())
        .into_iter()
        .flatten()
        .flatten();
    let linked = linked.filter_map(|folder| project.checkout_of(folder.file_name().to_str()));
    let checkouts: Vec<PathBuf> = linked.chain([project.root().to_owned()]).collect();
    let mut found = Vec::new();
    for cli in AgentCli::ALL {
        let files = cli.adapter().transcript_files(&home, &checkouts);
        found.extend(
            files
                .into_iter()
                .filter_map(|(file, folder)| identify(project, *cli, &file, folder, now)),
        );
    }
    found.sort_by_key(|earlier| earlier.written_at);
    found
}

/// `folder` is where the session ran, if the file's place says.
fn identify(
    project: &Project,
    cli: AgentCli,
    file: &Path,
    folder: Option<PathBuf>,
    now: Timestamp,
) -> Option<Earlier> {
    let checkout =
        |folder: &Path| Project::find(folder).ok().filter(|theirs| theirs.root() == project.root());
    if folder.as_deref().is_some_and(|folder| checkout(folder).is_none()) {
        return None;
    }
    let written_at = cli.adapter().transcript_source().written_at(file)?;
    let cursor = TranscriptCursor {
        cli: cli.to_string(),
        path: file.to_str()?.to_owned(),
        ..TranscriptCursor::default()
    };
    let mut openings = OPENINGS.iter().map(|limit| transcript::read(cli, &cursor, *limit, now).1);
    let opening = openings
        .find(|opening| opening.session_id.is_some())
        .filter(|opening| !opening.is_subagent)?;
    Some(Earlier {
        worktree: checkout(&folder.or(opening.cwd)?)?.worktree(),
        source_id: opening.session_id?,
        written_at,
        cli,
        cursor,
    })
}
