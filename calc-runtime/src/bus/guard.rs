//! Who may talk to the server. What is posted here reaches agents that can run commands.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Query, Request, State};
use axum::http::header::{self, HeaderName, HeaderValue};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use sha2::{Digest, Sha256};

use super::MAX_MESSAGE_BYTES;
use super::failure::{Failure, Reply};

/// On every response, unless its handler set the header itself.
const SECURITY_HEADERS: [(HeaderName, &str); 4] = [
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::X_FRAME_OPTIONS, "DENY"),
    (header::REFERRER_POLICY, "same-origin"),
    (header::CACHE_CONTROL, "no-store"),
];

#[derive(Debug)]
pub(super) struct Guard {
    /// `None` under `--no-auth`.
    pub token: Option<String>,
    /// The names, besides `localhost`, that the server may be reached by.
    pub hosts: Vec<String>,
}

fn text(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

impl Guard {
    /// Guards against DNS rebinding: a web page can point its own host name at this machine, so a
    /// name must be allowed explicitly. An IP address is safe.
    fn is_own_host(&self, host: &str) -> bool {
        let Some(authority) = host.parse::<Authority>().ok().filter(|_| !host.contains('@')) else {
            return false;
        };
        let name = authority.host().trim_matches(['[', ']']).trim_end_matches('.');
        let address = name.parse::<IpAddr>();
        address.is_ok_and(|address| address.is_loopback() || self.token.is_some())
            || name.eq_ignore_ascii_case("localhost")
            || self.hosts.iter().any(|own| own.eq_ignore_ascii_case(name))
    }

    fn check_caller(&self, headers: &HeaderMap) -> Reply<()> {
        let host = text(headers, header::HOST).unwrap_or_default();
        if !self.is_own_host(host) {
            let message =
                format!("this server is not {:?}", calc_core::internal::one_line(host, 80));
            let hint = "Use its address, or start it with `--allow-host NAME`.";
            return Err(Failure::refused(StatusCode::FORBIDDEN, message, hint));
        }
        let is_own_page = |origin: &str| {
            let page = origin.strip_prefix("http://").or(origin.strip_prefix("https://"));
            page.is_some_and(|page| page.eq_ignore_ascii_case(host))
        };
        if !text(headers, header::ORIGIN).is_none_or(is_own_page) {
            let (message, hint) = ("another site's page made this request", "Send no Origin.");
            return Err(Failure::refused(StatusCode::FORBIDDEN, message, hint));
        }
        let length = text(headers, header::CONTENT_LENGTH).and_then(|length| length.parse().ok());
        if length.is_some_and(|length: u64| length > MAX_MESSAGE_BYTES as u64) {
            return Err(Failure::too_large());
        }
        Ok(())
    }
}

/// Refuses a foreign `Host` or `Origin`, and a body that is declared too large.
pub(super) async fn screen(
    State(guard): State<Arc<Guard>>,
    request: Request,
    next: Next,
) -> Response {
    let mut response = match guard.check_caller(request.headers()) {
        Ok(()) => next.run(request).await,
        Err(failure) => failure.into_response(),
    };
    for (name, value) in SECURITY_HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

fn offered_token(request: &Request) -> Option<String> {
    #[derive(serde::Deserialize)]
    struct InQuery {
        token: String,
    }
    let credentials = text(request.headers(), header::AUTHORIZATION);
    match credentials.and_then(|credentials| credentials.split_once(' ')) {
        Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => {
            Some(token.trim().to_owned())
        }
        // The standard WebSocket class cannot set a header.
        _ if request.headers().contains_key(header::SEC_WEBSOCKET_KEY) => {
            Query::<InQuery>::try_from_uri(request.uri()).ok().map(|query| query.0.token)
        }
        _ => None,
    }
}

pub(super) async fn require_token(
    State(guard): State<Arc<Guard>>,
    request: Request,
    next: Next,
) -> Response {
    // Hashes are compared, so that the timing reveals nothing about the token.
    let is_offered = |token: &String| {
        offered_token(&request)
            .is_some_and(|offered| Sha256::digest(offered) == Sha256::digest(token))
    };
    if guard.token.as_ref().is_none_or(is_offered) {
        return next.run(request).await;
    }
    let hint = "Send `Authorization: Bearer TOKEN`, with the token that `calc bus token` prints.";
    let failure = Failure::refused(StatusCode::UNAUTHORIZED, "the token is missing or wrong", hint);
    ([(header::WWW_AUTHENTICATE, "Bearer")], failure).into_response()
}
