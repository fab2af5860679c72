//! The web board: a page that is built into the binary, and the few routes that it calls.

mod detail;
mod diff;
mod landing;
mod markdown;
mod operations;
mod overview;
mod page;
mod transcript;

use std::sync::Arc;

use axum::extract::rejection::JsonRejection;
use axum::routing::{get, post};
use axum::{Extension, Json, Router};
use calc_core::internal::one_line;
use calc_core::{Project, Task};

use super::hub::Hub;

pub(super) use page::pages;

/// More than a card has room for.
const CARD_TEXT_BYTES: usize = 400;

type Input<T> = Result<Json<T>, JsonRejection>;

/// What the page asks for, with the token.
pub(super) fn routes(project: &Project) -> Router<Hub> {
    Router::new()
        .route("/api/status", get(overview::status))
        .route("/board/api/changes", post(overview::changes))
        .route("/board/api/overview", post(overview::read))
        .route("/board/api/task", post(detail::read))
        .route("/board/api/diff", post(diff::read))
        .route("/board/api/transcript", post(transcript::read))
        .route("/board/api/land", post(landing::start))
        .route("/board/api/stop-landing", post(landing::stop))
        .route("/board/api/receipt", post(operations::receipt))
        .route("/board/api/run/{operation}", post(operations::run))
        .layer(Extension(Arc::new(project.clone())))
        .layer(Extension(landing::Landings::default()))
}

/// Leaves what a card shows, since one text may be a mebibyte.
fn shorten(task: &mut Task) {
    task.body.clear();
    task.criteria.clear();
    task.notes.clear();
    task.findings.clear();
    task.log.clear();
    task.related.clear();
    task.title = one_line(&task.title, CARD_TEXT_BYTES);
    task.reason = task.reason.as_ref().map(|reason| one_line(reason, CARD_TEXT_BYTES));
}
