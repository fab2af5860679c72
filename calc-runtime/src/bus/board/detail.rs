//! One task in full, with the tasks around it.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::extract::State;
use axum::{Extension, Json};
use calc_core::internal::parse_location;
use calc_core::{ListRuns, ListTasks, Project, Result, RunList, ShowTask, Task, TaskList};
use serde::Serialize;
use serde_json::Value;

use super::landing::{Landability, Landings};
use super::markdown::with_trees;
use super::{Input, shorten};
use crate::app::App;
use crate::bus::failure::Reply;
use crate::bus::hub::Hub;

const CHILDREN: u32 = 200;

#[derive(Debug, Serialize)]
struct Detail {
    task: Task,
    /// In a review, the task under review.
    subject: Option<Task>,
    after: Vec<Task>,
    /// Every round's reviews of the work, oldest first.
    reviews: Vec<Task>,
    children: TaskList,
    dependents: TaskList,
    runs: RunList,
    /// The file and the line that each finding's location names.
    places: BTreeMap<String, (String, Option<usize>)>,
    landing: Landability,
}

pub(super) async fn read(
    State(hub): State<Hub>,
    Extension(project): Extension<Arc<Project>>,
    Extension(landings): Extension<Landings>,
    input: Input<ShowTask>,
) -> Reply<Json<Value>> {
    let Json(query) = input?;
    let read = move |app: &App| Ok(with_trees(&Detail::of(app, &project, &landings, query)?));
    Ok(Json(hub.call(read).await?))
}

impl Detail {
    fn of(app: &App, project: &Project, landings: &Landings, query: ShowTask) -> Result<Self> {
        let show = |id: &String| app.run(ShowTask::new(id));
        let briefly = |ids: &[String]| -> Result<Vec<Task>> {
            let mut tasks = ids.iter().map(show).collect::<Result<Vec<_>>>()?;
            tasks.iter_mut().for_each(shorten);
            Ok(tasks)
        };
        let list = |query: ListTasks| -> Result<TaskList> {
            let mut list = app.run(query)?;
            list.tasks.iter_mut().for_each(shorten);
            Ok(list)
        };
        let task = app.run(query)?;
        let subject = task.review_of.as_ref().map(show).transpose()?;
        let work = subject.as_ref().unwrap_or(&task);
        let places = work.findings.iter().filter_map(|finding| {
            let (path, line) = parse_location(&finding.location)?;
            Some((finding.location.clone(), (path.to_owned(), line)))
        });
        let mut children = list(ListTasks::new().parent(&task.id).limit(CHILDREN))?;
        children.tasks.sort_by_key(|child| task.children.iter().position(|id| *id == child.id));
        Ok(Self {
            after: briefly(&task.after)?,
            reviews: briefly(&review_ids(work))?,
            children,
            dependents: list(ListTasks::new().after(&task.id))?,
            runs: app.run(ListRuns::new().task(&task.id))?,
            places: places.collect(),
            landing: landings.of(app, project, work)?,
            subject,
            task,
        })
    }
}

/// A task keeps only its latest round, and the log names the others.
fn review_ids(work: &Task) -> Vec<String> {
    let logged = work.log.iter().flat_map(|entry| &entry.tasks);
    let (prefix, mut ids) = (format!("{}-", work.id), Vec::new());
    for id in logged.chain(&work.stages) {
        if id.starts_with(&prefix) && !ids.contains(id) {
            ids.push(id.clone());
        }
    }
    ids
}
