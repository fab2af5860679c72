//! The web board: a page that is built into the binary, and the few routes that it calls.

mod operations;
mod page;
mod reads;

use std::sync::Arc;

use axum::routing::{get, post};
use axum::{Extension, Router};
use calc_core::Project;

use super::hub::Hub;

pub(super) use page::pages;

/// What the page asks for, with the token.
pub(super) fn routes(project: &Project) -> Router<Hub> {
    Router::new()
        .route("/api/status", get(reads::status))
        .route("/board/api/changes", post(reads::changes))
        .route("/board/api/overview", post(reads::overview))
        .route("/board/api/task", post(reads::task))
        .route("/board/api/run/{operation}", post(operations::run))
        .layer(Extension(Arc::new(project.clone())))
}
