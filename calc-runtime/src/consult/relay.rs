//! Consulting on an agent's behalf, from outside its sandbox.
//!
//! A sandboxed shell cannot reach a model, an MCP server may lack its user's keys, and either call
//! may be cut off. So while agents may consult, the hooks keep a worker running during each turn.
//! An asker leaves its request in a folder of `local/consult`. The worker answers with numbered
//! files, which the asker removes as it reads them, so that no consulted agent finds one.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use calc_core::internal::{FileLock, own};
use calc_core::{Actor, Error, ErrorCode, Project, Result};
use rustix::fs::Access;
use serde::{Deserialize, Serialize};

use super::{Consult, Consultation, POLL, Progress, Report, allowance};
use crate::Registry;
use crate::app::{App, Policy, log};
use crate::caller::variable;
use crate::presence::{load, save};
use crate::process::spawn_detached;

/// A client may give up on a tool call after a minute.
const MCP_WAIT: Duration = Duration::from_secs(50);
/// The worker stays this long after its start, for the request that it was started for.
const FIRST_REQUEST: Duration = Duration::from_secs(2);
const IDLE_POLL: Duration = Duration::from_millis(250);

const REQUEST: &str = "request";
/// Locked for as long as the asker listens.
const ASKER: &str = "asker";
const STOP: &str = "stop";

#[derive(Serialize, Deserialize)]
struct Request {
    input: Consult,
    folder: PathBuf,
    agent: String,
    session: Option<String>,
}

#[derive(Serialize, Deserialize)]
enum Response {
    Progress(Progress),
    Ended { result: Result<Consultation>, warnings: Vec<String> },
}

fn requests(project: &Project) -> Result<PathBuf> {
    Ok(project.required_store()?.join("local/consult"))
}

/// Locked by the worker.
fn worker_lock(project: &Project) -> Result<PathBuf> {
    Ok(requests(project)?.with_extension("lock"))
}

/// Starts the worker, if agents may consult and none is running.
pub(crate) fn start_if_allowed(app: &App, project: &Project) {
    let Some(calc) = app.program() else { return };
    let start = || -> Result<()> {
        if let Some(lock) = FileLock::try_take_for_child(&worker_lock(project)?)? {
            let mut worker = Command::new(calc);
            worker.args(["consult", "--serve"]).current_dir(project.root());
            // As its stdin, the lock lasts as long as the process.
            spawn_detached(&mut worker, lock.into()).map_err(|it| Error::io("run", calc, &it))?;
        }
        Ok(())
    };
    if let Ok(Err(error)) = allowance(&app.store().config(), project).map(|_| start()) {
        tracing::warn!(error = log::cause(&error), "the worker for consultations did not start");
    }
}

/// Refuses where the CLIs could not run. Each of them writes to the home folder, and no sandbox
/// allows that.
pub(super) fn refuse_in_sandbox() -> Result<()> {
    match variable("HOME") {
        Some(home) if rustix::fs::access(home.as_str(), Access::WRITE_OK).is_err() => {
            let message =
                "other agents cannot be started from this sandbox, and no hook relays for it";
            Err(Error::new(ErrorCode::ReadOnly, message, "Use the calc MCP tool `consult`."))
        }
        _ => Ok(()),
    }
}

/// Has the worker consult. Returns `None` if there is no worker to do it.
pub(super) fn ask(
    app: &App,
    project: &Project,
    input: &Consult,
    report: Report,
) -> Result<Option<Consultation>> {
    if app.is_mcp() {
        start_if_allowed(app, project);
    }
    let (lock, requests) = (worker_lock(project)?, requests(project)?);
    if !FileLock::is_held(&lock) {
        return Ok(None);
    }
    own::create_folder(&requests)?;
    let failed = |cause| Error::io("write", &requests, &cause);
    let scratch = tempfile::tempdir_in(&requests).map_err(failed)?;
    let (post, actor) = (scratch.path(), app.store().actor());
    let _listening = FileLock::new(post.join(ASKER), POLL).take()?;
    let request = Request {
        input: input.clone(),
        folder: app.folder()?.canonicalize().map_err(failed)?,
        agent: actor.name().to_owned(),
        session: actor.session().map(str::to_owned),
    };
    save(&post.join(REQUEST), &request)?;

    let (started, mut seen, mut next) = (Instant::now(), Consultation::default(), 0);
    loop {
        // Looked at first, since the worker may write its last response and then exit.
        let has_worker = FileLock::is_held(&lock);
        match take(&post.join(next.to_string())) {
            Some(Response::Ended { result, warnings }) => {
                warnings.into_iter().for_each(|warning| app.warn(warning));
                return result.map(Some);
            }
            Some(Response::Progress(progress)) => {
                seen.follow(&progress);
                report(progress);
                next += 1;
                continue;
            }
            None if !has_worker && post.join(REQUEST).exists() => return Ok(None),
            None if !has_worker => {
                let message = "the process that ran the consultation has died";
                return Err(Error::new(ErrorCode::System, message, "Try again."));
            }
            None if app.store().is_interrupted() => save(&post.join(STOP), &())?,
            None if app.is_mcp() && started.elapsed() > MCP_WAIT && !seen.id.is_empty() => {
                return Ok(Some(seen));
            }
            None => report(Progress::Waiting),
        }
        sleep(POLL);
    }
}

/// Reads a file and removes it, so that only one reader gets it.
fn take<T: serde::de::DeserializeOwned>(path: &Path) -> Option<T> {
    load(path).filter(|_| fs::remove_file(path).is_ok())
}

/// The worker: carries out requests until no session is in a turn.
pub fn serve(folder: &Path) -> Result<()> {
    let project = &Project::find(folder)?;
    let (registry, requests, started) =
        (Registry::of(project)?, requests(project)?, Instant::now());
    own::create_folder(&requests)?;
    std::thread::scope(|scope| {
        let mut running = Vec::new();
        while !running.is_empty()
            || started.elapsed() < FIRST_REQUEST
            || registry.has_session_in_turn()
        {
            for post in fs::read_dir(&requests).into_iter().flatten().flatten() {
                let post = post.path();
                if let Some(request) = take(&post.join(REQUEST)) {
                    running.push(scope.spawn(move || respond(project, &post, request)));
                }
            }
            sleep(IDLE_POLL);
            // After a panic, only the worker's exit tells the asker that no response will come.
            if running.extract_if(.., |thread| thread.is_finished()).any(|it| it.join().is_err()) {
                break;
            }
        }
    });
    Ok(())
}

fn respond(project: &Project, post: &Path, request: Request) {
    let (is_heard, mut next) = (|| FileLock::is_held(&post.join(ASKER)), 0);
    let mut send = |response: Response| {
        // What an asker does not hear reaches its inbox.
        if is_heard() && save(&post.join(next.to_string()), &response).is_ok() {
            next += 1;
        }
    };
    // Nothing is spent on a request that was left behind.
    let opened = is_heard().then(|| open(project, post, &request));
    match &opened {
        Some(Ok(app)) => {
            let report: Report = &mut |progress| match progress {
                Progress::Waiting => {}
                progress => send(Response::Progress(progress)),
            };
            let result = allowance(&app.store().config(), project)
                .and_then(|per_hour| app.carry_out(&request.input, Some(per_hour), report));
            send(Response::Ended { result, warnings: app.take_warnings() });
        }
        Some(Err(error)) => send(Response::Ended { result: Err(error.clone()), warnings: vec![] }),
        None => {}
    }
    if !is_heard() {
        let _ = fs::remove_dir_all(post);
        // The asker may have ended its turn to wait for the answers.
        opened.into_iter().flatten().for_each(|app| app.acting_as("script").finish());
    }
}

/// The store as the asker, in the asker's checkout.
fn open(project: &Project, post: &Path, request: &Request) -> Result<App> {
    if Project::find(&request.folder)?.store() != project.store() {
        let message = "the request comes from another project";
        return Err(Error::new(ErrorCode::Refused, message, "Consult from inside this one."));
    }
    let actor = request.session.iter().fold(Actor::new(&request.agent), Actor::in_session);
    let stop = post.join(STOP);
    let store = crate::store_builder(actor).open(&request.folder)?;
    let store = store.interruptible(move || stop.exists());
    Ok(App::new(&store, Some(&request.folder), Policy::COMMAND))
}
