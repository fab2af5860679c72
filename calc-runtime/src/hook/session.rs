//! One session's own state, held for the length of one hook.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use calc_core::internal::{FileLock, HeldLock};
use calc_core::{Project, Result, Timestamp};
use serde::{Deserialize, Serialize};

use super::notices::FileRead;
use super::tree::OpenCall;
use crate::app::App;
use crate::presence::{load, make_folder_for, save};
use crate::tree::notice::Notice;
use crate::{Activity, Presence, Registry};

const MAX_UNTOLD: usize = 20;

/// What the hooks remember between one event and the next.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Notes {
    /// `calc run` started it, and will end it.
    pub is_wrapped: bool,
    pub is_briefed: bool,
    /// `/clear` ended it, so its successor is about to start.
    pub was_cleared: bool,
    pub holds_leases: bool,
    /// The files that it changed and has not accounted for, and the task that they were for.
    pub edited: BTreeSet<String>,
    pub edited_for: Option<String>,
    pub edited_at: Option<Timestamp>,
    pub last_reply: Option<String>,
    /// The files, decisions and memories that this context has had, each after its subagent's id.
    pub advised: BTreeSet<String>,
    /// Messages that it was shown. If marking one as delivered fails, it is not shown again.
    pub shown: BTreeSet<String>,
    /// Messages that were too long to inject, and that it was told to fetch.
    pub pointed_to: BTreeSet<String>,
    /// It was reminded in this turn, so what it says now is not its last word on the work.
    pub is_reminded: bool,
    pub reminded_of: BTreeSet<String>,
    /// Warnings that came up at an event which cannot speak to the model.
    pub untold: Vec<String>,
    /// The last hook's warnings, so that one which comes up at every call is told only once.
    pub standing: Vec<String>,
    /// Its tool calls that may change files, and have not been seen to end.
    pub open_calls: Vec<OpenCall>,
    /// The files that it has read, and has not since been told are changed.
    pub read: BTreeMap<String, FileRead>,
    /// How many bytes of its file of notices it has been told.
    pub notices_told: u64,
    /// The end of the allowance that it has been told is nearly used.
    pub quota_told_until: Option<Timestamp>,
}

pub(crate) struct Session {
    pub project: Project,
    pub registry: Registry,
    pub app: App,
    pub presence: Presence,
    pub notes: Notes,
    pub now: Timestamp,
    /// Where this call was made from. The presence keeps where the session started.
    pub here: std::path::PathBuf,
    /// The files that this hook found a shell command to have changed.
    pub shell_edits: Vec<std::path::PathBuf>,
    /// What this hook found its own call to have done to others' files.
    pub caused: Vec<Notice>,
    as_loaded: Notes,
    seen_warnings: Vec<String>,
    /// A CLI runs the hooks of parallel tools at the same time.
    lock: HeldLock,
}

impl Session {
    /// The session that `app` acts as. `fresh` describes it, if it is not known yet.
    pub fn open(project: Project, app: App, fresh: Presence, timeout: Duration) -> Result<Self> {
        let registry = Registry::of(&project)?;
        let file = |ending| registry.file(&fresh.agent, &fresh.session, ending);
        make_folder_for(&file("lock"))?;
        let lock = FileLock::new(file("lock"), timeout * 2).take()?;
        let notes: Notes = load(&file("notes")).unwrap_or_default();
        Ok(Self {
            here: fresh.cwd.clone(),
            presence: registry.get(&fresh.agent, &fresh.session).unwrap_or(fresh),
            now: app.store().now()?,
            as_loaded: notes.clone(),
            seen_warnings: Vec::new(),
            shell_edits: Vec::new(),
            caused: Vec::new(),
            notes,
            project,
            registry,
            app,
            lock,
        })
    }

    pub fn report(&mut self, state: Activity) {
        self.presence.report(state, self.now);
    }

    /// Paths from the project's root, in a form that the store reads alike from any folder.
    pub fn absolute<'a>(&self, files: impl IntoIterator<Item = &'a String>) -> Vec<String> {
        files
            .into_iter()
            .map(|file| self.project.checkout().join(file).display().to_string())
            .collect()
    }

    /// Keeps the store's warnings until the model can be told.
    pub fn collect_warnings(&mut self) {
        for warning in self.app.take_warnings() {
            let is_new = [&self.notes.standing, &self.notes.untold, &self.seen_warnings]
                .iter()
                .all(|known| !known.contains(&warning));
            if is_new && self.notes.untold.len() < MAX_UNTOLD {
                self.notes.untold.push(warning.clone());
            }
            self.seen_warnings.push(warning);
        }
    }

    /// Ends a hook that spoke to the store: a warning that did not come up may be told anew.
    pub fn settle_warnings(&mut self) {
        self.collect_warnings();
        self.notes.standing = self.seen_warnings.clone();
    }

    /// Saves the session and unlocks it, and then does what follows its writes.
    pub fn close(mut self) -> Result<()> {
        self.collect_warnings();
        if self.notes != self.as_loaded {
            save(
                &self.registry.file(&self.presence.agent, &self.presence.session, "notes"),
                &self.notes,
            )?;
        }
        self.registry.save(&self.presence)?;
        drop(self.lock);
        self.app.finish();
        Ok(())
    }
}
