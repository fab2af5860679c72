//! Errors as HTTP responses, in the form that `--json` has.

use axum::Json;
use axum::extract::rejection::{BytesRejection, JsonRejection, PathRejection, QueryRejection};
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use calc_core::{Error, ErrorCode, ErrorKind};

/// What a handler returns. `?` takes the library's errors and axum's rejections.
pub(super) type Reply<T> = Result<T, Failure>;

#[derive(Debug)]
pub(super) struct Failure {
    pub status: StatusCode,
    pub error: Error,
}

impl Failure {
    pub fn refused(status: StatusCode, message: impl Into<String>, hint: &str) -> Self {
        Self { status, error: Error::new(ErrorCode::Refused, message, hint) }
    }

    pub fn too_large() -> Self {
        calc_core::internal::too_large("the request").into()
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = match (error.code, error.kind()) {
            (ErrorCode::TooLarge, _) => StatusCode::PAYLOAD_TOO_LARGE,
            (ErrorCode::HistoryChanged, _) => StatusCode::GONE,
            (_, ErrorKind::Invalid) => StatusCode::BAD_REQUEST,
            (_, ErrorKind::Refused) => StatusCode::CONFLICT,
            (_, ErrorKind::NotFound) => StatusCode::NOT_FOUND,
            (_, ErrorKind::TimedOut) => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self { status, error }
    }
}

macro_rules! from_rejections {
    ($($rejection:ty),+) => {$(
        impl From<$rejection> for Failure {
            fn from(rejection: $rejection) -> Self {
                if rejection.status() == StatusCode::PAYLOAD_TOO_LARGE {
                    return Self::too_large();
                }
                let message = calc_core::internal::one_line(&rejection.body_text(), 400);
                Error::invalid(message, "docs/bus.md describes each request.").into()
            }
        }
    )+};
}

from_rejections!(
    BytesRejection,
    JsonRejection,
    PathRejection,
    QueryRejection,
    WebSocketUpgradeRejection
);

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.status, Json(serde_json::json!({ "error": self.error }))).into_response()
    }
}
