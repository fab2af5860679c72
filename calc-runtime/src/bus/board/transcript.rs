//! What a run has printed, in steps that the page adds to those it has.

use std::sync::Arc;

use axum::extract::State;
use axum::{Extension, Json};
use calc_core::{Project, Result, ShowLog, ShowRun};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Input;
use super::markdown::with_trees;
use crate::Orchestrator;
use crate::app::App;
use crate::bus::failure::Reply;
use crate::bus::hub::Hub;

#[derive(Debug, Deserialize)]
pub(super) struct Query {
    id: String,
    from: u64,
}

pub(super) async fn read(
    State(hub): State<Hub>,
    Extension(project): Extension<Arc<Project>>,
    input: Input<Query>,
) -> Reply<Json<Value>> {
    let Json(query) = input?;
    Ok(Json(hub.call(move |app| transcript(app, &project, query)).await?))
}

fn transcript(app: &App, project: &Project, Query { id, from }: Query) -> Result<Value> {
    let run = app.run(ShowRun::new(id))?;
    let part = Orchestrator::new(app.store(), project.checkout())?.transcript(&run, from);
    let (steps, next) = part.map(|part| (part.steps, part.next)).unzip();
    let mut entries = app.run(ShowLog::new().task(&run.task).all(true))?.entries;
    entries.retain(|entry| {
        let is_during =
            entry.at >= run.started_at && run.ended_at.is_none_or(|end| entry.at <= end);
        is_during && entry.by == run.handle
    });
    let observed = entries.into_iter().rev().find_map(|entry| entry.observed);
    Ok(with_trees(&json!({ "run": run, "steps": steps, "next": next, "observed": observed })))
}
