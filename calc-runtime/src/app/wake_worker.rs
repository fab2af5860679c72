//! Waking on behalf of the MCP server, which must not type, and of hooks, which must not wait.
//!
//! They leave a request: an empty file. A background process that only a hook starts carries it
//! out. No hook fires while an MCP `ask` waits, so the worker is started with each turn, and stays
//! for as long as any session is in one. It is only started where there is a pane to wake.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use calc_core::internal::{FileLock, own};
use calc_core::{Error, Project, Result};

use super::{App, Policy, log};
use crate::process::spawn_detached;
use crate::{AgentCli, Registry};

const POLL_EVERY: Duration = Duration::from_millis(250);

struct Files {
    request: PathBuf,
    /// Held by the worker.
    lock: PathBuf,
    registry: Registry,
}

impl Files {
    fn of(project: &Project) -> Result<Self> {
        let local = project.required_store()?.join("local");
        let registry = Registry::of(project)?;
        Ok(Self { request: local.join("wake-due"), lock: local.join("wake-worker.lock"), registry })
    }

    fn has_request(&self) -> bool {
        self.request.symlink_metadata().is_ok()
    }

    fn take_request(&self) -> bool {
        own::check_folder(&self.request.with_file_name(""))
            .and_then(|()| std::fs::remove_file(&self.request))
            .is_ok()
    }

    /// Whether a session other than the caller's is in a terminal.
    fn has_other_pane(&self, app: &App) -> bool {
        let own = app.store.actor().session();
        self.registry.all().iter().any(|session| {
            session.terminal.tty.is_some() && own != Some(&session.session) && session.is_live()
        })
    }
}

/// Asks for a round of waking, if there is anybody to wake.
pub(super) fn request(app: &App) {
    let leave = || {
        let files = Files::of(&Project::find(app.folder()?)?)?;
        if files.has_other_pane(app) {
            own::write(&files.request, b"")
                .map_err(|cause| Error::io("write", &files.request, &cause))?;
            tracing::info!("wake requested");
        }
        Ok(())
    };
    if let Err(error) = leave() {
        tracing::warn!(error = log::cause(&error), "no wake could be requested");
    }
}

/// Called at the end of every hook. Starts the worker if a request is waiting or a turn is starting.
/// Without a `calc` program to start, it carries out the request itself.
pub(crate) fn start_if_needed(
    app: &App,
    project: &Project,
    cli: AgentCli,
    starts_turn: bool,
) -> Result<()> {
    let files = Files::of(project)?;
    let Some(calc) = &app.program else {
        return if files.take_request() { app.wake_if_enabled().map(drop) } else { Ok(()) };
    };
    let is_needed = files.has_request()
        || (starts_turn && files.has_other_pane(app) && app.store.config().panes().wake);
    if !is_needed || FileLock::is_held(&files.lock) {
        return Ok(());
    }
    let mut worker = Command::new(&**calc);
    worker.args(["hook", cli.as_str(), "--wake"]).current_dir(project.root());
    let pid = spawn_detached(&mut worker, Stdio::null())
        .map_err(|cause| Error::io("run", calc, &cause))?;
    tracing::info!(pid, "wake worker started");
    Ok(())
}

/// The worker: carries out requests until no session is in a turn.
pub fn run(folder: &Path) -> Result<()> {
    let files = Files::of(&Project::find(folder)?)?;
    // The store is opened for each request, so that an idle worker holds no database connection.
    let wake = || {
        let store = crate::store_builder("script").open(folder)?;
        App::new(&store, Some(folder), Policy::COMMAND).wake_if_enabled()
    };
    let serve = || {
        if let Some(Err(error)) = files.take_request().then(wake) {
            tracing::warn!(error = log::cause(&error), "a wake request failed");
        }
    };
    // A hook may be trying the lock just now, to see whether a worker is running.
    let lock = FileLock::new(files.lock.clone(), POLL_EVERY).take()?;
    serve();
    while files.registry.has_session_in_turn() {
        std::thread::sleep(POLL_EVERY);
        serve();
    }
    // A hook may have seen the lock just now, and left its request to this process.
    drop(lock);
    serve();
    Ok(())
}
