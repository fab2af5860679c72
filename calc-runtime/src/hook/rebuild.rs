//! Leaving the indexes and long transcripts to a process that no hook waits for.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

use calc_core::internal::{FileLock, own};
use calc_core::{Project, Result};

use crate::AgentCli;
use crate::app::{App, Policy};
use crate::process::spawn_detached;

/// A rebuild that failed, as on a full disk, is not tried again sooner.
const RETRY_AFTER: Duration = Duration::from_secs(60);

/// Is locked while a rebuild runs, and removed when it has succeeded.
fn marker(project: &Project) -> Result<PathBuf> {
    Ok(project.required_store()?.join("cache/rebuilding"))
}

/// Starts `calc` to rebuild the index, unless a rebuild is running or has just failed.
pub(super) fn start(calc: &Path, cli: AgentCli, project: &Project) -> Option<()> {
    let path = marker(project).ok()?;
    let age =
        path.metadata().and_then(|file| file.modified()).ok().and_then(|at| at.elapsed().ok());
    if age.is_some_and(|age| age < RETRY_AFTER) {
        return None;
    }
    own::create_folder(path.parent()?).ok()?;
    let marker = FileLock::try_take_for_child(&path).ok()??;
    marker.set_modified(SystemTime::now()).ok()?;
    let mut rebuild = Command::new(calc);
    rebuild.args(["hook", &cli.to_string(), "--rebuild"]).current_dir(project.root());
    // As its stdin, the lock lasts as long as the process.
    spawn_detached(&mut rebuild, marker.into()).ok().map(drop)
}

pub(super) fn run(folder: &Path) -> Result<()> {
    let catch_up = |may_rebuild| {
        crate::store_builder("script").rebuild_index(may_rebuild).open(folder)?.catch_up()
    };
    // Saving the index is silently skipped if a writer is active, so check by opening as a hook does.
    let attempt = || catch_up(true).and_then(|()| catch_up(false));
    attempt().or_else(|_| attempt())?;
    let store = crate::store_builder("script").open(folder)?;
    App::new(&store, Some(folder), Policy::LIBRARY).catch_up_on_conversations(true);
    store.update_search_index()?;
    let path = marker(&Project::find(folder)?)?;
    let _ = own::check_folder(&path.with_file_name("")).and_then(|()| fs::remove_file(&path));
    Ok(())
}
