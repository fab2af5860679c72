//! The slow work that hooks leave to a process which none of them waits for: indexes, long
//! transcripts, snapshots and pinned commits.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

use calc_core::internal::{FileLock, own};
use calc_core::{Project, Result, Span, StoreBuilder, Timestamp};

use crate::app::{App, Policy, snapshot};
use crate::presence::{load, save};
use crate::process::spawn_detached;
use crate::{AgentCli, History};

/// A run that failed, as on a full disk, is not tried again sooner.
const RETRY_AFTER: Duration = Duration::from_secs(60);
const SNAPSHOT_EVERY: Span = Span::minutes(10);
const PINS_EVERY: Span = Span::hours(24);

/// Is locked while a run lasts, and removed when it has succeeded.
fn marker(project: &Project) -> Result<PathBuf> {
    Ok(project.required_store()?.join("cache/rebuilding"))
}

/// Whether a chore is due. If it is, or has never been asked about, its next period starts now.
fn take_turn(project: &Project, chore: &str, every: Span, now: Timestamp) -> bool {
    let Some(path) = project.store().map(|store| store.join("local").join(chore)) else {
        return false;
    };
    let last: Option<Timestamp> = load(&path);
    last.is_none_or(|last| now.distance(last) >= every)
        && save(&path, &now).is_ok()
        && last.is_some()
}

/// Is asked at the end of each turn.
pub(super) fn is_due(project: &Project, now: Timestamp) -> bool {
    take_turn(project, "last-housekeeping", SNAPSHOT_EVERY, now)
        || History::of(project).is_ok_and(|it| it.is_some_and(|it| it.is_link_outgrown()))
}

/// Starts `calc` to do the work, unless it is running or has just failed.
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
    let mut worker = Command::new(calc);
    worker.args(["hook", &cli.to_string(), "--rebuild"]).current_dir(project.root());
    // As its stdin, the lock lasts as long as the process.
    spawn_detached(&mut worker, marker.into()).ok().map(drop)
}

/// A snapshot that cannot be taken fails nothing, and `calc doctor` says why.
pub(super) fn take_snapshot(folder: &Path) {
    let _ = snapshot::take(folder, "calc", "Record the latest work");
}

pub(super) fn run(folder: &Path, builder: impl Fn() -> StoreBuilder) -> Result<()> {
    let catch_up = |may_rebuild| builder().rebuild_index(may_rebuild).open(folder)?.catch_up();
    // Saving the index is silently skipped if a writer is active, so check by opening as a hook does.
    let attempt = || catch_up(true).and_then(|()| catch_up(false));
    let rebuilt = attempt().or_else(|_| attempt());
    take_snapshot(folder);
    rebuilt?;
    let (store, project) = (builder().open(folder)?, Project::find(folder)?);
    App::new(&store, Some(folder), Policy::LIBRARY).catch_up_on_conversations(true);
    store.update_search_index()?;
    if take_turn(&project, "last-pin-release", PINS_EVERY, store.now()?) {
        crate::git::pins::release(&store, &project)?;
    }
    let path = marker(&project)?;
    let _ = own::check_folder(&path.with_file_name("")).and_then(|()| fs::remove_file(&path));
    Ok(())
}
