//! Committing the store to its own git history.

use std::path::Path;
use std::time::Instant;

use calc_core::{CheckOut, Handoff, Project, Result};

use super::{App, Runnable, WriteOut, log};
use crate::History;

impl Runnable for CheckOut {
    fn run_in(self, app: &App, write_out: WriteOut<Handoff>) -> Result<Handoff> {
        let handoff = app.store.run(self)?;
        // A hook leaves the snapshot to housekeeping.
        let folder = app.folder.as_ref().filter(|_| !app.policy.is_hurried);
        if let Some(warning) = folder.and_then(|folder| of_handoff(folder, &handoff)) {
            app.warn(warning);
        }
        write_out(&handoff).map(|()| handoff)
    }
}

impl App {
    /// Takes a snapshot. Returns false if nothing has changed, or the store has no history.
    pub fn snapshot(&self, author: &str, subject: &str) -> Result<bool> {
        self.folder.as_ref().map_or(Ok(false), |folder| take(folder, author, subject))
    }
}

/// Like [`App::snapshot`], for the project that holds `folder`, whose store need not be open.
pub(crate) fn take(folder: &Path, author: &str, subject: &str) -> Result<bool> {
    let started = Instant::now();
    let history = Project::find(folder).and_then(|project| History::of(&project));
    let result = history.and_then(|history| {
        let Some(history) = history else { return Ok(false) };
        let taken = history.snapshot(author, subject)?;
        if taken && let Err(error) = history.pack_if_due() {
            tracing::warn!(error = log::cause(&error), "snapshots not packed");
        }
        Ok(taken)
    });
    match &result {
        Ok(taken) => tracing::info!(taken, took = ?started.elapsed(), "snapshot"),
        Err(error) => {
            tracing::warn!(error = log::cause(error), took = ?started.elapsed(), "snapshot failed")
        }
    }
    result
}

/// Takes the snapshot that follows a check-out, and returns a warning if that fails.
pub(crate) fn of_handoff(folder: &Path, handoff: &Handoff) -> Option<String> {
    // The subject leaves out the summary, which a blind review may be holding back.
    let error = take(folder, &handoff.entry.by, &handoff.entry.headline).err()?;
    Some(format!("the handoff is stored, but no snapshot was taken: {error}"))
}
