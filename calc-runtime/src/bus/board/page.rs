//! The page's files.

use axum::Router;
use axum::http::header::{CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::routing::{MethodRouter, get};

use crate::bus::hub::Hub;

/// Nothing runs or loads but these files, and no string can become markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

fn file(media_type: &'static str, content: &'static str) -> MethodRouter<Hub> {
    get(async move || ([(CONTENT_TYPE, media_type), (CONTENT_SECURITY_POLICY, POLICY)], content))
}

macro_rules! with_files {
    ($router:expr, $($media_type:literal => [$($name:literal),+],)+) => {
        $router$($(.route(
            concat!("/board/", $name),
            file($media_type, include_str!(concat!("page/", $name))),
        ))+)+
    };
}

/// What a browser may load without the token. It holds nothing from the store.
pub(in crate::bus) fn pages() -> Router<Hub> {
    with_files! {
        Router::new().route("/", file("text/html; charset=utf-8", include_str!("page/index.html"))),
        "image/svg+xml" => ["icon.svg"],
        "text/css; charset=utf-8" => [
            "base.css", "columns.css", "markdown.css", "review.css", "views.css"
        ],
        "text/javascript; charset=utf-8" => [
            "api.js", "columns.js", "decisions.js", "diff.js", "dom.js", "editing.js", "forms.js",
            "keys.js", "landing.js", "live.js", "main.js", "markdown.js", "messages.js", "needs.js",
            "parts.js", "patch.js", "prompts.js", "review.js", "runs.js", "search.js",
            "sessions.js", "shell.js", "state.js", "storage.js", "syntax.js", "task.js", "time.js",
            "timeline.js", "usage.js", "writes.js"
        ],
    }
}
