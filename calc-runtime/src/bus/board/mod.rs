//! The web board.

use axum::Router;
use axum::extract::State;
use axum::routing::get;
use calc_core::{ShowStatus, Status};

use super::failure::Reply;
use super::hub::Hub;

/// What a browser may load without the token. It holds nothing from the store.
pub(super) fn pages() -> Router<Hub> {
    Router::new()
}

/// What the page asks for, with the token.
pub(super) fn routes() -> Router<Hub> {
    Router::new().route("/api/status", get(status))
}

async fn status(State(hub): State<Hub>) -> Reply<axum::Json<Status>> {
    Ok(axum::Json(hub.call(|store| store.run(ShowStatus::new())).await?))
}
