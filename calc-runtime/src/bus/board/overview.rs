//! The status and the columns, made of the library's queries. Reading them delivers nothing.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::{Extension, Json};
use calc_core::internal::one_line;
use calc_core::{
    Error, ListTasks, Project, Result, ShowStatus, ShowTask, Status, Task, TaskList, TaskStatus,
    Timestamp, Verdict,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{CARD_TEXT_BYTES, Input, shorten};
use crate::app::App;
use crate::bus::failure::Reply;
use crate::bus::hub::Hub;
use crate::{Activity, Registry};

/// Hooks' reports, expiry and hand edits change no journal, so the page looks at least this often.
const LONGEST_WAIT: Duration = Duration::from_secs(3);

pub(super) async fn status(State(hub): State<Hub>) -> Reply<Json<Status>> {
    Ok(Json(hub.call(|app| app.run(ShowStatus::new())).await?))
}

#[derive(Debug, Deserialize)]
pub(super) struct Changes {
    after: Option<u64>,
}

/// Answers once the journal's revision is not `after`, or after a few seconds.
pub(super) async fn changes(State(hub): State<Hub>, input: Input<Changes>) -> Reply<Json<Value>> {
    let (after, mut revisions) = (input?.after, hub.changes());
    let changed = revisions.wait_for(|revision| Some(*revision) != after);
    drop(tokio::time::timeout(LONGEST_WAIT, changed).await);
    Ok(Json(json!({ "revision": *revisions.borrow() })))
}

#[derive(Debug, Deserialize)]
pub(super) struct OverviewQuery {
    columns: Vec<ListTasks>,
}

#[derive(Debug, Serialize)]
struct Card {
    #[serde(flatten)]
    task: Task,
    /// In a review, the title of the task under review.
    subject_title: Option<String>,
    /// The review of its latest round that sent it back.
    rejected_in: Option<String>,
}

#[derive(Debug, Serialize)]
struct Column {
    status: Option<TaskStatus>,
    tasks: Vec<Card>,
    omitted: u64,
}

#[derive(Debug, Serialize)]
pub(super) struct BoardOverview {
    now: Timestamp,
    project: String,
    root: String,
    status: Status,
    activity: BTreeMap<String, Activity>,
    columns: Vec<Column>,
}

pub(super) async fn read(
    State(hub): State<Hub>,
    Extension(project): Extension<Arc<Project>>,
    input: Input<OverviewQuery>,
) -> Reply<Json<BoardOverview>> {
    let Json(OverviewQuery { columns }) = input?;
    if columns.len() > TaskStatus::ALL.len() {
        let hint = "Ask for one column for each status at most.";
        return Err(Error::invalid("there are too many columns", hint).into());
    }
    Ok(Json(hub.call(move |app| BoardOverview::read(app, &project, columns)).await?))
}

impl BoardOverview {
    fn read(app: &App, project: &Project, columns: Vec<ListTasks>) -> Result<Self> {
        let mut status = app.run(ShowStatus::new())?;
        (status.needs_human, status.review, status.to_land) = Default::default();
        status.doing.iter_mut().for_each(shorten);
        let (done, dropped) = (status.work.done, status.work.dropped);
        let column = |query: ListTasks| {
            let is_whole = query.owner.is_none() && query.tags.is_empty();
            let (status, list) = match query.status {
                Some(TaskStatus::Done) if is_whole => (query.status, work(app, query, done)?),
                Some(TaskStatus::Dropped) if is_whole => (query.status, work(app, query, dropped)?),
                status => (status, app.run(query)?),
            };
            let cards = list.tasks.into_iter().map(|task| Card::of(app, task));
            Ok(Column { status, tasks: cards.collect::<Result<_>>()?, omitted: list.omitted })
        };
        // Oldest first, so that a handle's latest session has the last word.
        let sessions = Registry::of(project)?.live().into_iter().rev();
        Ok(Self {
            now: app.store().now()?,
            project: project.root().file_name().unwrap_or_default().to_string_lossy().into_owned(),
            root: project.checkout().to_string_lossy().into_owned(),
            status,
            activity: sessions.map(|session| (session.handle, session.state)).collect(),
            columns: columns.into_iter().map(column).collect::<Result<_>>()?,
        })
    }
}

/// Closed tasks without the reviews among them, which their tasks list. `total` is their number.
fn work(app: &App, query: ListTasks, total: u64) -> Result<TaskList> {
    let wanted = query.limit.unwrap_or_default();
    let mut rows = wanted;
    loop {
        let mut list = app.run(query.clone().limit(rows))?;
        list.tasks.retain(|task| task.review_of.is_none());
        if list.omitted == 0 || list.tasks.len() >= wanted as usize {
            list.tasks.truncate(wanted as usize);
            list.omitted = total.saturating_sub(list.tasks.len() as u64);
            return Ok(list);
        }
        rows = rows.saturating_mul(3);
    }
}

impl Card {
    fn of(app: &App, mut task: Task) -> Result<Self> {
        let show = |id: &String| app.run(ShowTask::new(id));
        let subject = task.review_of.as_ref().map(show).transpose()?;
        let mut rejected_in = None;
        for id in task.stages.iter().filter(|_| !task.status.is_closed()) {
            if show(id)?.verdict == Some(Verdict::Rejected) {
                rejected_in = Some(id.clone());
            }
        }
        shorten(&mut task);
        let subject_title = subject.map(|subject| one_line(&subject.title, CARD_TEXT_BYTES));
        Ok(Self { task, subject_title, rejected_in })
    }
}
