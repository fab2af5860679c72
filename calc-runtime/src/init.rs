//! `calc init`: creates the store and its history, or restores a deleted store from that history.

use std::path::{Path, PathBuf};

use calc_core::{Actor, Project, Result, ShowObjective, Timestamp};
use serde::Serialize;

use crate::app::snapshot;
use crate::git::sync;
use crate::{History, Synced};

/// What [`init`] did, or in a dry run would do.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Initialized {
    /// The store's folder.
    pub path: PathBuf,
    /// What was made. Empty if everything was there.
    pub created: Vec<String>,
    /// When the snapshot that the store was restored from was taken.
    pub restored_from: Option<Timestamp>,
    /// The remote whose board a new store was filled from.
    pub synced_from: Option<String>,
    /// What the user should know.
    pub notes: Vec<String>,
}

/// Gives the project that holds `start` a store with a history. It is safe to repeat, and restores
/// a store that was deleted.
pub fn init(start: &Path, actor: &Actor, dry_run: bool) -> Result<Initialized> {
    let project = Project::find(start)?;
    let (path, history) = (project.store_location()?, History::of(&project)?);
    let mut done = Initialized {
        path,
        created: Vec::new(),
        restored_from: None,
        synced_from: None,
        notes: Vec::new(),
    };
    if done.path.ends_with(".calc") {
        done.notes.push(
            ".context holds something else and is left alone, so the store is .calc.".to_owned(),
        );
    }
    let has_journal = ["journal", "journal.new"].iter().any(|name| done.path.join(name).is_dir());
    let lost = history.as_ref().filter(|_| !has_journal);
    if dry_run && let Some(at) = lost.and_then(History::last_snapshot) {
        done.notes
            .push(format!("The store would be restored from its snapshot of {}.", at.to_minute()));
        return Ok(Initialized { restored_from: Some(at), ..done });
    }
    let restored = lost.filter(|_| !dry_run).map(History::restore).transpose()?.flatten();
    let is_new = !has_journal && restored.is_none();
    if dry_run
        && is_new
        && let Some(remote) = sync::known_remote(&project)
    {
        done.notes.push(format!("The board would be taken from {remote}."));
    }
    done.created = project.create_store(dry_run)?;
    match &history {
        Some(history) if !history.exists() => done.created.push("its git history".to_owned()),
        Some(_) => {}
        None => done.notes.push(
            "This is not a git repository: there is no history, and no commit check.".to_owned(),
        ),
    }
    if dry_run {
        return Ok(done);
    }
    let store = crate::store_builder(actor.clone()).open(start)?;
    if let Some(restored) = restored.as_ref().filter(|_| store.backend_name() == "postgres") {
        done.notes
            .push("Restored. The journal is in PostgreSQL, so none of it was lost.".to_owned());
        done.restored_from = Some(restored.snapshot_at);
    } else if let Some(restored) = &restored {
        store.settle_after_restore(!restored.is_whole)?;
        let (at, age) = (restored.snapshot_at, store.now()?.since(restored.snapshot_at).rounded());
        let later = match restored.is_whole {
            true => "with all that was written to the journal since",
            false => "and anything later may be lost, so new ids skip ahead",
        };
        done.notes.push(format!(
            "Restored from the snapshot of {} ({age} old), {later}. Locks are void.",
            at.to_minute()
        ));
        done.restored_from = Some(at);
    }
    match is_new.then(|| sync::pick_up(&store, &project)).transpose() {
        Ok(Some(Some(Synced { remote, .. }))) => {
            done.notes.push(format!(
                "The board was taken from {remote}. `calc sync` keeps the two in step."
            ));
            done.synced_from = Some(remote);
        }
        Ok(_) => {}
        Err(error) => {
            done.notes.push(format!("The remote's board was not taken in: {error}. {}", error.hint))
        }
    }
    store.run(ShowObjective::new())?;
    done.notes.extend(store.take_warnings());
    let subject = if restored.is_some() { "Restore the store" } else { "Set up the store" };
    let is_unchanged = |history: &History| done.created.is_empty() && history.is_linked();
    if history.iter().any(|history| !is_unchanged(history))
        && let Err(error) = snapshot::take(project.root(), actor.name(), subject)
    {
        done.notes.push(format!("No snapshot could be taken: {error}."));
    }
    Ok(done)
}
