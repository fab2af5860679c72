//! The operations that the page may run. None of them runs a command, waits, or grants trust.

use axum::Json;
use axum::extract::rejection::{JsonRejection, PathRejection};
use axum::extract::{Path, State};
use axum::http::HeaderMap;
use calc_core::internal::{HUMAN, one_line};
use calc_core::{
    AddTask, AnswerTask, CommentOnTask, DismissConcern, EditTask, Error, ErrorCode, ListDecisions,
    ListMessages, MarkDelivered, Operation, Reply as ReplyTo, Result, Search, SendMessage, ShowLog,
    ShowTask, ShowThread, Store,
};
use serde_json::Value;

use crate::bus::failure::Reply;
use crate::bus::hub::Hub;

/// These run as the server, so that an open page does not mark the person as active, or use up
/// their warnings.
const READS: [&str; 6] = [
    ListDecisions::NAME,
    ListMessages::NAME,
    Search::NAME,
    ShowLog::NAME,
    ShowTask::NAME,
    ShowThread::NAME,
];

/// These run as `human`.
const WRITES: [&str; 8] = [
    AddTask::NAME,
    AnswerTask::NAME,
    CommentOnTask::NAME,
    DismissConcern::NAME,
    EditTask::NAME,
    MarkDelivered::NAME,
    ReplyTo::NAME,
    SendMessage::NAME,
];

pub(super) async fn run(
    State(hub): State<Hub>,
    operation: Result<Path<String>, PathRejection>,
    headers: HeaderMap,
    input: Result<Json<Value>, JsonRejection>,
) -> Reply<Json<Value>> {
    let (Path(operation), Json(input)) = (operation?, input?);
    let key = headers.get("idempotency-key").map(|key| String::from_utf8_lossy(key.as_bytes()));
    let key = key.map(String::from).filter(|key| !key.is_empty());
    let output = if READS.contains(&operation.as_str()) {
        hub.call(move |store| store.call(&operation, input)).await
    } else if WRITES.contains(&operation.as_str()) {
        let written = hub.call(move |store| write(store, &operation, input, key.as_deref())).await;
        written.inspect(|_| hub.wake_agents())
    } else {
        let message = format!("the board cannot run {:?}", one_line(&operation, 80));
        Err(Error::new(ErrorCode::NotFound, message, "Use the `calc` command for it."))
    };
    Ok(Json(output?))
}

fn write(store: &Store, operation: &str, input: Value, key: Option<&str>) -> Result<Value> {
    let mut person = store.acting_as(HUMAN);
    if let Some(key) = key {
        person = person.with_idempotency_key(key);
    }
    let mut output = person.call(operation, input)?;
    // A write takes the person's pending warnings out of the store, so the page has to show them.
    output["warnings"] = person.take_warnings().into();
    Ok(output)
}
