//! Landing from the page. A check may take minutes, so it runs on a thread, and the page follows it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use axum::extract::State;
use axum::{Extension, Json};
use calc_core::internal::{HUMAN, mask, shell_word};
use calc_core::{Error, ErrorCode, Project, Result, ShowTask, Task, TaskStatus};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Input;
use crate::app::App;
use crate::bus::failure::Reply;
use crate::bus::hub::Hub;
use crate::git::landing::Branch;
use crate::supervise::RunFolder;
use crate::{LandTasks, LandingReport};

const OUTPUT_BYTES: usize = 30_000;

/// The latest landing of each task that this server was asked for.
#[derive(Debug, Clone, Default)]
pub(super) struct Landings(Arc<Mutex<HashMap<String, Attempt>>>);

#[derive(Debug, Clone, Serialize)]
struct Attempt {
    #[serde(skip)]
    started: SystemTime,
    /// The commit of the work.
    commit: Option<String>,
    /// A line for each check that has started.
    progress: Vec<String>,
    stopping: bool,
    report: Option<LandingReport>,
    error: Option<Value>,
}

impl Attempt {
    fn is_running(&self) -> bool {
        self.report.is_none() && self.error.is_none()
    }
}

/// What the page shows of landing one task.
#[derive(Debug, Serialize)]
pub(super) struct Landability {
    /// Where it would land. None if it is not finished, has landed or has no commit.
    branch: Option<String>,
    /// As it would be typed. Empty if none is set.
    check: String,
    attempt: Option<Attempt>,
    /// The end of what that attempt's set-up or check printed.
    output: Option<String>,
}

#[derive(Debug, Deserialize)]
pub(super) struct Land {
    id: String,
    /// The work and the branch that the person was shown.
    commit: Option<String>,
    branch: String,
}

fn commit_of(task: &Task) -> Option<String> {
    task.evidence.as_ref()?.commit.clone()
}

impl Landings {
    fn all(&self) -> MutexGuard<'_, HashMap<String, Attempt>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn update(&self, id: &str, change: impl FnOnce(&mut Attempt)) {
        self.all().get_mut(id).map(change);
    }

    pub fn of(&self, app: &App, project: &Project, task: &Task) -> Result<Landability> {
        let (is_done, commit) = (task.status == TaskStatus::Done, commit_of(task));
        let can_land = is_done
            && task.review_of.is_none()
            && task.landed.is_none()
            && (task.to_land || commit.is_some());
        // One that sent the work back is news until the task is finished again.
        let attempt = self.all().get(&task.id).cloned();
        let attempt = attempt.filter(|attempt| !is_done || attempt.commit == commit);
        let folder = RunFolder::of(&project.required_store()?, &format!("landing-{}", task.id));
        let config = app.store().config();
        let check: Vec<_> = config.orchestrator().check.iter().map(|it| shell_word(it)).collect();
        Ok(Landability {
            branch: can_land.then(|| Branch::current(project).ok()).flatten().map(|it| it.name),
            check: check.join(" "),
            output: attempt.as_ref().and_then(|attempt| output_since(&folder, attempt.started)),
            attempt,
        })
    }

    fn start(&self, app: &App, project: &Project, asked: &Land) -> Result<()> {
        let task = app.run(ShowTask::new(&asked.id))?;
        let (id, commit) = (task.id.clone(), commit_of(&task));
        if commit != asked.commit || Branch::current(project)?.name != asked.branch {
            let message = format!("{id} or your branch has changed since the page showed it");
            return Err(Error::new(ErrorCode::WrongState, message, "Look again, and land it."));
        }
        let mut all = self.all();
        if all.get(&id).is_some_and(Attempt::is_running) {
            return Ok(());
        }
        let attempt = Attempt {
            started: SystemTime::now(),
            commit,
            progress: Vec::new(),
            stopping: false,
            report: None,
            error: None,
        };
        all.insert(id.clone(), attempt);
        let (landings, person, project) = (self.clone(), app.acting_as(HUMAN), project.clone());
        std::thread::spawn(move || landings.land(&person, &project, &id));
        Ok(())
    }

    fn land(&self, person: &App, project: &Project, id: &str) {
        let (landings, task) = (self.clone(), id.to_owned());
        let should_stop = move || landings.all().get(&task).is_some_and(|it| it.stopping);
        let store = person.store().interruptible(should_stop);
        let progress = |line: &str| self.update(id, |it| it.progress.push(line.to_owned()));
        let options = LandTasks { ids: vec![id.to_owned()], ..LandTasks::default() };
        let outcome = options.run_reporting(&store, project.checkout(), &progress);
        let warnings = person.take_warnings();
        self.update(id, |attempt| match outcome {
            Ok(mut report) => {
                report.warnings.extend(warnings);
                attempt.report = Some(report);
            }
            Err(error) => attempt.error = Some(json!(error)),
        });
        person.finish();
    }
}

/// The folder also has the logs of earlier landings.
fn output_since(folder: &RunFolder, started: SystemTime) -> Option<String> {
    let is_new = |name: &&str| {
        let modified = folder.0.join(name).symlink_metadata().and_then(|log| log.modified());
        modified.is_ok_and(|at| at >= started)
    };
    let log = folder.tail(["check.log", "setup.log"].into_iter().find(is_new)?);
    let log = mask(&log);
    let start = log.floor_char_boundary(log.len().saturating_sub(OUTPUT_BYTES));
    Some(log[start..].to_owned())
}

pub(super) async fn start(
    State(hub): State<Hub>,
    Extension(project): Extension<Arc<Project>>,
    Extension(landings): Extension<Landings>,
    input: Input<Land>,
) -> Reply<Json<Value>> {
    let Json(asked) = input?;
    hub.call(move |app| landings.start(app, &project, &asked)).await?;
    Ok(Json(json!({})))
}

pub(super) async fn stop(
    Extension(landings): Extension<Landings>,
    input: Input<ShowTask>,
) -> Reply<Json<Value>> {
    landings.update(&input?.id, |attempt| attempt.stopping = true);
    Ok(Json(json!({})))
}
