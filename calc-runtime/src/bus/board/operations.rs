//! The operations that the page may run. None of them runs a command, waits, or grants trust.

use axum::Json;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, State};
use axum::http::HeaderMap;
use calc_core::internal::{HUMAN, one_line};
use calc_core::{
    AddFinding, AddTask, AnswerTask, ApproveReview, CommentOnTask, DismissConcern, DropTask,
    EditTask, Error, ErrorCode, ListDecisions, ListMessages, ListRuns, ListSessions, MarkDelivered,
    RejectReview, ReopenTask, Reply as ReplyTo, Result, Search, SendMessage, ShowLog, ShowSession,
    ShowTask, ShowThread, ShowUsage, Unlock,
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Input;
use super::markdown::with_trees;
use crate::app::{App, Runnable};
use crate::bus::failure::Reply;
use crate::bus::hub::Hub;

/// An operation's name, and the function that runs it with JSON in and out.
type Route = (&'static str, Run);
type Run = fn(&App, Value) -> Result<Value>;

const fn route<O: Runnable>() -> Route {
    (O::NAME, |app, input| {
        let input = if input.is_null() { json!({}) } else { input };
        let operation: O = serde_json::from_value(input).map_err(|cause| {
            let message = format!("{}: {}", O::NAME, one_line(&cause.to_string(), 400));
            Error::invalid(message, "Check the names and types of the arguments.")
        })?;
        Ok(json!(app.run(operation)?))
    })
}

/// These run as the server, so that an open page does not mark the person as active, or use up
/// their warnings.
const READS: &[Route] = &[
    route::<ListDecisions>(),
    route::<ListMessages>(),
    route::<ListRuns>(),
    route::<ListSessions>(),
    route::<Search>(),
    route::<ShowLog>(),
    route::<ShowSession>(),
    route::<ShowTask>(),
    route::<ShowThread>(),
    route::<ShowUsage>(),
];

/// These run as `human`.
const WRITES: &[Route] = &[
    route::<AddFinding>(),
    route::<AddTask>(),
    route::<AnswerTask>(),
    route::<ApproveReview>(),
    route::<CommentOnTask>(),
    route::<DismissConcern>(),
    route::<DropTask>(),
    route::<EditTask>(),
    route::<MarkDelivered>(),
    route::<RejectReview>(),
    route::<ReopenTask>(),
    route::<ReplyTo>(),
    route::<SendMessage>(),
    route::<Unlock>(),
];

pub(super) async fn run(
    State(hub): State<Hub>,
    operation: Result<Path<String>, PathRejection>,
    headers: HeaderMap,
    input: Input<Value>,
) -> Reply<Json<Value>> {
    let (Path(operation), Json(input)) = (operation?, input?);
    let key = headers.get("idempotency-key").map(|key| String::from_utf8_lossy(key.as_bytes()));
    let key = key.map(String::from).filter(|key| !key.is_empty());
    let find =
        |routes: &[Route]| routes.iter().find(|route| route.0 == operation).map(|route| route.1);
    let output = if let Some(run) = find(READS) {
        hub.call(move |app| Ok(with_trees(&run(app, input)?))).await
    } else if let Some(run) = find(WRITES) {
        hub.call(move |app| write(app, run, input, key.as_deref())).await
    } else {
        let message = format!("the board cannot run {:?}", one_line(&operation, 80));
        Err(Error::new(ErrorCode::NotFound, message, "Use the `calc` command for it."))
    };
    Ok(Json(output?))
}

fn write(app: &App, run: Run, input: Value, key: Option<&str>) -> Result<Value> {
    let mut person = app.acting_as(HUMAN);
    if let Some(key) = key {
        person = person.map_store(|store| store.with_idempotency_key(key));
    }
    let mut output = run(&person, input)?;
    // A write takes the person's pending warnings out of the store, so the page has to show them.
    output["warnings"] = person.take_warnings().into();
    Ok(output)
}

#[derive(Debug, Deserialize)]
pub(super) struct Receipt {
    key: String,
}

/// Says whether a write whose answer was lost has been stored, and with what result.
pub(super) async fn receipt(State(hub): State<Hub>, input: Input<Receipt>) -> Reply<Json<Value>> {
    let Json(Receipt { key }) = input?;
    let result = hub.call(move |app| app.store().result_under_key(&key)).await?;
    Ok(Json(json!({ "result": result })))
}
