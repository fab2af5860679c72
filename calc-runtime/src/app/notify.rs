//! Telling the person what needs them, once for each thing, with no server.
//!
//! A write that may change the list starts `calc notify --due`. That sends what is new, and then
//! stays only while some task's owner could yet fall silent, since no write marks that moment.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use calc_core::internal::{FileLock, HUMAN, Notify, counted};
use calc_core::{Check, Need, NeedKind, Project, Result, Status, Store};
use serde::{Deserialize, Serialize};

use super::policy::Waking;
use super::{App, Policy, log};
use crate::notice::Notice;
use crate::presence::{load, make_folder_for, save};
use crate::process::spawn_detached;
use crate::trust::fingerprint;

/// More new things than this share one notice.
const MOST_AT_ONCE: usize = 3;
const LOCK_TIMEOUT: Duration = Duration::from_secs(60);
const SHORTEST_PAUSE: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

/// What this machine remembers of its notices.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Told {
    /// The keys of the needs that were sent and are still open.
    needs: BTreeSet<String>,
    /// Why the last notice could not be sent.
    failure: Option<String>,
}

fn file(project: &Project, ending: &str) -> Result<PathBuf> {
    Ok(project.required_store()?.join("local").join(format!("notify.{ending}")))
}

/// The same for as long as a need stays the same thing. A comment moves a task's `since`, so only
/// where that is all there is to tell two apart does it count.
fn key(need: &Need) -> String {
    match need.kind {
        NeedKind::Approval | NeedKind::ReadyToLand => {
            fingerprint(&(need.kind, &need.id, need.since))
        }
        _ => fingerprint(&(need.kind, &need.id, &need.text)),
    }
}

fn message(needs: &[&Need]) -> String {
    match needs {
        [only] => only.sentence(),
        _ => format!(
            "{} need you. {}",
            counted(needs.len() as u64, "new thing"),
            needs[0].sentence()
        ),
    }
}

/// Whether time alone may yet add to the list.
fn has_owner_to_watch(status: &Status) -> bool {
    let is_listed =
        |id: &str| status.needs.iter().any(|it| it.kind == NeedKind::SilentOwner && it.id == id);
    status.doing.iter().any(|task| task.owner.as_deref() != Some(HUMAN) && !is_listed(&task.id))
}

fn log_failure<T>(result: Result<T>) {
    if let Err(error) = result {
        tracing::warn!(error = log::cause(&error), "no notice was sent");
    }
}

impl App {
    fn notifies(&self) -> bool {
        self.policy.shows_machine && *self.store.config().notify() != Notify::Off
    }

    /// Has [`App::finish`] look for new needs, although nothing was written.
    pub(crate) fn look_for_needs(&self) {
        self.pending.ask_for_notices();
    }

    pub(super) fn notify_if_due(&self) {
        if !self.pending.take_notices() || !self.notifies() {
            return;
        }
        match self.program.as_ref().zip(self.folder.as_ref()) {
            Some((calc, folder)) => {
                let mut worker = Command::new(&**calc);
                worker.args(["notify", "--due"]).current_dir(folder);
                if let Err(cause) = spawn_detached(&mut worker, Stdio::null()) {
                    tracing::warn!(%cause, "the notifier could not be started");
                }
            }
            None if self.policy.waking == Waking::InBackground => {
                let app = self.clone();
                std::thread::spawn(move || log_failure(app.send_new_needs()));
            }
            None => log_failure(self.send_new_needs()),
        }
    }

    /// Sends one notice now.
    pub fn send_notice(&self, message: &str) -> Result<()> {
        let project = Project::find(self.folder()?)?;
        self.remembering(&project, |told| self.send(&Notice::new(&project, message, &[]), told))
    }

    fn send(&self, notice: &Notice, told: &mut Told) -> Result<()> {
        let sent = notice.send(self.store.config().notify());
        told.failure = sent.as_ref().err().map(|error| error.in_full());
        sent
    }

    /// Under a lock, so that two processes cannot both send one thing.
    fn remembering<T>(
        &self,
        project: &Project,
        work: impl FnOnce(&mut Told) -> Result<T>,
    ) -> Result<T> {
        let path = file(project, "json")?;
        make_folder_for(&path)?;
        let _lock = FileLock::new(file(project, "lock")?, LOCK_TIMEOUT).take()?;
        let before: Told = load(&path).unwrap_or_default();
        let mut told = before.clone();
        let result = work(&mut told);
        if told != before {
            save(&path, &told)?;
        }
        result
    }

    /// A need counts as told only once its notice has gone, so one that fails is tried again.
    fn send_new_needs(&self) -> Result<Status> {
        // Reading as the caller would count as a sign of life.
        let (app, project) = (self.acting_as("script"), Project::find(self.folder()?)?);
        self.remembering(&project, |told| {
            let status = app.status_with(&app.pane_list())?;
            let open: BTreeSet<String> = status.needs.iter().map(key).collect();
            told.needs.retain(|key| open.contains(key));
            let lands_by_itself = app.store.config().orchestrator().land
                && crate::orchestrator::is_running(&project.required_store()?);
            let mut new: Vec<&Need> = status.needs.iter().collect();
            new.retain(|need| !(lands_by_itself && need.kind == NeedKind::ReadyToLand));
            new.retain(|need| !told.needs.contains(&key(need)));
            for needs in new.chunks(if new.len() > MOST_AT_ONCE { new.len() } else { 1 }) {
                self.send(&Notice::new(&project, &message(needs), needs), told)?;
                told.needs.extend(needs.iter().map(|need| key(need)));
            }
            Ok(status)
        })
    }

    /// Sends new needs for as long as `work` runs, and then the notice that `ending` words.
    pub(crate) fn notifying<T>(
        &self,
        work: impl FnOnce() -> T,
        ending: impl FnOnce(&T) -> String,
    ) -> T {
        if !self.notifies() {
            return work();
        }
        let (running, ended) = channel::<()>();
        let outcome = std::thread::scope(|scope| {
            scope.spawn(move || {
                while ended.recv_timeout(SHORTEST_PAUSE) == Err(RecvTimeoutError::Timeout) {
                    log_failure(self.send_new_needs());
                }
            });
            let _running = running;
            work()
        });
        log_failure(self.send_new_needs());
        log_failure(self.send_notice(&ending(&outcome)));
        outcome
    }

    /// For `doctor`, if notices are on.
    pub fn check_notices(&self) -> Option<Check> {
        let project = Project::find(self.folder().ok()?).ok().filter(|_| self.notifies())?;
        let told: Option<Told> = load(&file(&project, "json").ok()?);
        Some(match told.and_then(|told| told.failure) {
            Some(failure) => Check::failed("notices", failure),
            None => Check::unconfirmed("notices", "on; `calc notify` sends one to try them"),
        })
    }
}

/// The background process. The store is opened for each look, so that no connection is held.
pub fn run(folder: &Path, open: impl Fn() -> Result<Store>) -> Result<()> {
    let look = || -> Result<Option<Duration>> {
        let app = App::new(&open()?, Some(folder), Policy::COMMAND);
        let is_watching = app.notifies() && has_owner_to_watch(&app.send_new_needs()?);
        let pause = Duration::from(app.store.config().stale_after()) / 4;
        Ok(is_watching.then_some(pause.clamp(SHORTEST_PAUSE, LONGEST_PAUSE)))
    };
    let watch = || {
        // The look is repeated with the lock free, since a claim may have found it held just before.
        while let Some(mut pause) = look()? {
            let lock = FileLock::try_take(&file(&Project::find(folder)?, "watching")?)?;
            let Some(_watching) = lock else { break };
            loop {
                std::thread::sleep(pause);
                let Some(next) = look()? else { break };
                pause = next;
            }
        }
        Ok(())
    };
    watch().inspect_err(|error| tracing::warn!(error = log::cause(error), "no notice was sent"))
}
