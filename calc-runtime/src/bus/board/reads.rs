//! The reads that draw the page, each made of the library's queries. They deliver nothing.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::extract::rejection::JsonRejection;
use axum::{Extension, Json};
use calc_core::internal::{HUMAN, one_line};
use calc_core::{
    Error, ListTasks, MessageList, Project, Result, ShowStatus, ShowTask, Status, Task, TaskList,
    TaskStatus, Timestamp,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::app::App;
use crate::bus::failure::Reply;
use crate::bus::hub::Hub;
use crate::{Activity, Registry};

/// Hooks' reports, expiry and hand edits change no journal, so the page looks at least this often.
const LONGEST_WAIT: Duration = Duration::from_secs(3);
/// More than a card has room for.
const CARD_TEXT_BYTES: usize = 400;
const UNREAD_CARDS: usize = 20;

type Input<T> = Result<Json<T>, JsonRejection>;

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
struct Column {
    status: Option<TaskStatus>,
    #[serde(flatten)]
    list: TaskList,
}

#[derive(Debug, Serialize)]
pub(super) struct BoardOverview {
    now: Timestamp,
    project: String,
    status: Status,
    activity: BTreeMap<String, Activity>,
    unread: MessageList,
    columns: Vec<Column>,
}

pub(super) async fn overview(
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
        (status.needs_human, status.review) = (Vec::new(), Vec::new());
        status.doing.iter_mut().for_each(shorten);
        let column = |query: ListTasks| {
            let (status, mut list) = (query.status, app.run(query)?);
            list.tasks.iter_mut().for_each(shorten);
            Ok(Column { status, list })
        };
        // Oldest first, so that a handle's latest session has the last word.
        let sessions = Registry::of(project)?.live().into_iter().rev();
        Ok(Self {
            now: app.store().now()?,
            project: project.root().file_name().unwrap_or_default().to_string_lossy().into_owned(),
            status,
            activity: sessions.map(|session| (session.handle, session.state)).collect(),
            unread: unread_by_person(app)?,
            columns: columns.into_iter().map(column).collect::<Result<_>>()?,
        })
    }
}

fn unread_by_person(app: &App) -> Result<MessageList> {
    let mut unread = app.store().unread_by(HUMAN)?;
    let older = unread.messages.len().saturating_sub(UNREAD_CARDS);
    unread.omitted += unread.messages.drain(..older).len() as u64;
    for message in &mut unread.messages {
        (message.text, message.payload) = (one_line(&message.text, CARD_TEXT_BYTES), None);
    }
    Ok(unread)
}

/// Leaves what a card shows, since one text may be a mebibyte.
fn shorten(task: &mut Task) {
    task.body.clear();
    task.title = one_line(&task.title, CARD_TEXT_BYTES);
    task.reason = task.reason.as_ref().map(|reason| one_line(reason, CARD_TEXT_BYTES));
}

#[derive(Debug, Serialize)]
pub(super) struct Detail {
    task: Task,
    related: Vec<Task>,
    dependents: TaskList,
}

pub(super) async fn task(State(hub): State<Hub>, input: Input<ShowTask>) -> Reply<Json<Detail>> {
    let Json(query) = input?;
    let read = |app: &App| {
        let task = app.run(query)?;
        let related = task.after.iter().chain(&task.stages).map(|id| app.run(ShowTask::new(id)));
        let mut related = related.collect::<Result<Vec<_>>>()?;
        let mut dependents = app.run(ListTasks::new().after(&task.id))?;
        related.iter_mut().chain(&mut dependents.tasks).for_each(shorten);
        Ok(Detail { task, related, dependents })
    };
    Ok(Json(hub.call(read).await?))
}
