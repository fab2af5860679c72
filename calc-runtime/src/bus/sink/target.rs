//! A sink's address and secret, and one request to it.

use std::time::Duration;

use calc_core::internal::one_line;
use calc_core::{Error, ErrorCode, Event, Result};
use serde_json::Value;
use ureq::http::Uri;

use super::{Sink, discord, supabase};
use crate::bus::local::{Local, machine};
use crate::bus::{MAX_MESSAGE_BYTES, envelope, token};
use crate::caller::variable;

const TIMEOUT: Duration = Duration::from_secs(20);
const LONGEST_PAUSE: Duration = Duration::from_secs(24 * 3600);
const MAX_ANSWER_BYTES: u64 = 64 << 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Discord,
    Supabase,
    Webhook,
    Bus,
}

/// Where a sink's events go. It has no `Debug`, since its URL and key are secrets.
#[derive(PartialEq)]
pub(super) struct Target {
    pub kind: Kind,
    pub url: String,
    pub key: Option<String>,
    pub table: Option<String>,
    store_id: String,
}

/// A request that carries the first `count` of the events offered.
pub(super) struct SinkRequest {
    pub count: usize,
    pub url: String,
    pub headers: Vec<(&'static str, String)>,
    pub body: String,
}

#[derive(Debug)]
pub(super) struct SinkResponse {
    pub status: u16,
    /// How long the other side wants before the next request.
    pub pause: Option<Duration>,
    /// The start of its answer.
    pub words: String,
}

/// As many of `items` as fit into one request, as a JSON list, and how many those are.
pub(super) fn list_of(items: impl Iterator<Item = Value>) -> (usize, String) {
    let (mut count, mut list) = (0, String::new());
    for item in items.map(|item| item.to_string()) {
        if count > 0 && list.len() + item.len() + 2 > MAX_MESSAGE_BYTES {
            break;
        }
        list += if count == 0 { "[" } else { "," };
        (count, list) = (count + 1, list + &item);
    }
    (count, list + "]")
}

impl Target {
    pub fn of(sink: &Sink, local: &Local) -> Result<Self> {
        let (config, setting) = (&sink.config, sink.setting());
        let mistake = |message: &str, hint: &str| {
            Error::new(ErrorCode::InvalidConfig, format!("agents.yaml: {setting} {message}"), hint)
        };
        let kind = match config.kind.as_deref().map(str::to_lowercase).as_deref() {
            Some("discord") => Kind::Discord,
            Some("supabase") => Kind::Supabase,
            Some("webhook") => Kind::Webhook,
            Some("bus") => Kind::Bus,
            _ => return Err(mistake("has no known `kind`", "Use discord, supabase or webhook.")),
        };
        sink.require_approval(local)?;
        let secret = |name: &String| {
            let value = variable(name.trim_start_matches('$')).map(|value| value.trim().to_owned());
            let missing = format!("needs the variable {}", one_line(name, 40));
            value.ok_or_else(|| mistake(&missing, "Set it where calc is started."))
        };
        let url = match (&config.url, &config.url_env) {
            (Some(_), None) if kind == Kind::Discord => {
                let hint = "Put it in an environment variable, and name that with `url_env`.";
                return Err(mistake("holds a Discord URL, which is a secret", hint));
            }
            (Some(url), None) => url.trim().to_owned(),
            (None, Some(name)) => secret(name)?,
            _ => {
                return Err(mistake(
                    "needs one of `url` and `url_env`",
                    "docs/bus.md has examples.",
                ));
            }
        };
        let is_web =
            |uri: Uri| matches!(uri.scheme_str(), Some("http" | "https")) && uri.host().is_some();
        if !url.parse().is_ok_and(is_web) {
            return Err(mistake("has no usable URL", "Start it with https:// or http://."));
        }
        let key = match (&config.key_env, kind) {
            (Some(name), _) => Some(secret(name)?),
            (None, Kind::Supabase) => {
                return Err(mistake(
                    "needs `key_env`",
                    "Name the variable that holds its secret key.",
                ));
            }
            (None, Kind::Bus) => token::stated_token()?,
            (None, _) => None,
        };
        Ok(Self { kind, url, key, table: config.table.clone(), store_id: local.store_id() })
    }

    /// Whether it takes this event. One that was forwarded goes no further, so no loop can form.
    pub fn wants(&self, event: &Event) -> bool {
        let origin = event.fields.as_ref().and_then(|fields| fields.get(envelope::FORWARDED_FROM));
        self.kind != Kind::Bus || origin.is_none()
    }

    /// Builds a request from as many of `events` as fit. There must be at least one.
    pub fn pack(&self, events: &[Event]) -> SinkRequest {
        let mut headers =
            Vec::from_iter(self.key.iter().map(|key| ("Authorization", format!("Bearer {key}"))));
        match self.kind {
            Kind::Discord => discord::pack(self, events),
            Kind::Supabase => supabase::pack(self, events),
            Kind::Webhook => {
                headers.push(("Idempotency-Key", events[0].id.clone()));
                let body = envelope::of(&events[0]).to_string();
                SinkRequest { count: 1, url: self.url.clone(), headers, body }
            }
            Kind::Bus => {
                let machine = machine();
                let (count, body) = list_of(
                    events.iter().map(|event| envelope::forwarded(event, &machine, &self.store_id)),
                );
                let base = self.url.trim_end_matches('/').trim_end_matches("/events");
                SinkRequest { count, url: format!("{base}/events"), headers, body }
            }
        }
    }

    pub fn agent(&self) -> ureq::Agent {
        crate::bus::prepare_tls();
        // A redirect leads to a URL that nobody approved.
        let mut config = ureq::Agent::config_builder().max_redirects(0).http_status_as_error(false);
        let host = self.url.parse::<Uri>().ok().and_then(|uri| uri.host().map(str::to_owned));
        if matches!(host.as_deref(), Some("localhost" | "127.0.0.1" | "[::1]")) {
            config = config.proxy(None);
        }
        let version = env!("CARGO_PKG_VERSION");
        let name = match self.kind {
            // Discord documents this form, and may block any other.
            Kind::Discord => format!("DiscordBot (calc, {version})"),
            _ => format!("calc/{version}"),
        };
        config.user_agent(name).timeout_global(Some(TIMEOUT)).build().into()
    }

    /// Fails only where no answer came.
    pub fn send(&self, agent: &ureq::Agent, parcel: &SinkRequest) -> Result<SinkResponse> {
        if self.kind == Kind::Bus && parcel.body.len() > MAX_MESSAGE_BYTES {
            // A bus hangs up on such a body, so its own answer might never be read.
            return Ok(SinkResponse { status: 413, pause: None, words: String::new() });
        }
        let mut request = agent.post(&parcel.url).content_type("application/json");
        for (name, value) in &parcel.headers {
            request = request.header(*name, value);
        }
        let mut response = request.send(&parcel.body).map_err(|cause| {
            let message =
                format!("it cannot be reached: {}", self.without_secrets(&cause.to_string()));
            // The cause is not kept as the source, since it may quote the secret URL.
            Error::new(ErrorCode::System, message, "The events are kept for it.")
        })?;
        let body = response
            .body_mut()
            .with_config()
            .limit(MAX_ANSWER_BYTES)
            .lossy_utf8(true)
            .read_to_string();
        let (status, body) = (response.status().as_u16(), body.unwrap_or_default());
        let number = |name| response.headers().get(name)?.to_str().ok()?.trim().parse::<f64>().ok();
        let in_body =
            serde_json::from_str::<Value>(&body).ok().and_then(|body| body["retry_after"].as_f64());
        let seconds = match status {
            429 | 503 => in_body.or_else(|| number("Retry-After")),
            _ if number("X-RateLimit-Remaining") == Some(0.0) => number("X-RateLimit-Reset-After"),
            _ => None,
        };
        let pause = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let words = self.without_secrets(&body);
        Ok(SinkResponse { status, pause: pause.map(|pause| pause.min(LONGEST_PAUSE)), words })
    }

    /// Masks the URL and the key in an error's text, which is saved and shown to agents.
    fn without_secrets(&self, text: &str) -> String {
        /// A shorter part of a URL is a word such as `api`, not a token.
        const SHORTEST_SECRET: usize = 12;
        let parts =
            self.url.split(['/', '?', '&', '=', '@']).filter(|part| part.len() >= SHORTEST_SECRET);
        let secrets = parts.chain(self.key.as_deref());
        one_line(&secrets.fold(text.to_owned(), |text, secret| text.replace(secret, "…")), 160)
    }
}
