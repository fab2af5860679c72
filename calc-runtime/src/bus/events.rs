//! `POST /events` and `GET /events`.

use std::time::Duration;

use axum::Json;
use axum::body::Bytes;
use axum::extract::rejection::QueryRejection;
use axum::extract::{FromRequest, Query, Request, State};
use axum::http::StatusCode;
use calc_core::internal::one_line;
use calc_core::{Error, ListEvents, Publish, Result, Span, Timestamp};
use serde_json::{Value, json};
use tokio::time::{Instant, timeout, timeout_at};

use super::envelope::{self, FORWARDED_FROM};
use super::failure::{Failure, Reply};
use super::hub::Hub;

/// The most events in one post, or in one page.
const MAX_EVENTS: u32 = 1000;
const BODY_TIMEOUT: Duration = Duration::from_secs(30);
const LONGEST_WAIT: Span = Span::minutes(5);

pub(super) async fn post(State(hub): State<Hub>, request: Request) -> Reply<Json<Value>> {
    let body = timeout(BODY_TIMEOUT, Bytes::from_request(request, &())).await.map_err(|_| {
        Failure::refused(StatusCode::REQUEST_TIMEOUT, "the body never came", "Send it again.")
    })??;
    let mut events = envelope::parse_all(&body)?;
    if events.len() > MAX_EVENTS as usize {
        let message = format!("one post may hold {MAX_EVENTS} events");
        return Err(Error::invalid(message, "Send them in several.").into());
    }
    // A team shares `agents.yaml`, so the bus's own machine may be told to forward to it.
    let is_own = |event: &Publish| {
        event.fields.as_ref().is_some_and(|fields| fields[FORWARDED_FROM] == *hub.store_id)
    };
    events.retain(|event| !is_own(event));
    let stored = hub.writer.queue(events).await.await?;
    let ids: Vec<String> = stored.into_iter().map(|publication| publication.id).collect();
    Ok(Json(json!({ "event_ids": ids })))
}

/// A time, or a length of time ago.
fn time(text: &str, now: Timestamp) -> Result<Timestamp> {
    // In a query, a `+` that was not escaped arrives as a space.
    let exact = text.parse().or_else(|error| text.replace(' ', "+").parse().map_err(|_| error));
    exact.or_else(|error| text.parse().map(|span| now.minus(span)).map_err(|_| error))
}

fn parse_query(parameters: Vec<(String, String)>, now: Timestamp) -> Result<ListEvents> {
    let mut query = ListEvents::new();
    for (name, value) in parameters.into_iter().filter(|(_, value)| !value.is_empty()) {
        match name.as_str() {
            "after" | "cursor" => query.after = Some(value),
            "type" | "topic" => {
                query.topics.extend(value.split(',').map(|topic| topic.trim().to_owned()))
            }
            "since" => query.since = Some(time(&value, now)?),
            "until" => query.until = Some(time(&value, now)?),
            "wait" => query.wait = Some(value.parse::<Span>()?.min(LONGEST_WAIT)),
            "limit" => {
                let limit = value.parse::<u64>().map_err(|_| {
                    Error::invalid("`limit` is not a number", "Write it as limit=100.")
                })?;
                query.limit = Some(limit.min(MAX_EVENTS.into()) as u32);
            }
            _ => {
                let message = format!("there is no parameter {:?}", one_line(&name, 80));
                return Err(Error::invalid(
                    message,
                    "Use after, type, since, until, limit or wait.",
                ));
            }
        }
    }
    Ok(query)
}

pub(super) async fn get(
    State(hub): State<Hub>,
    parameters: Result<Query<Vec<(String, String)>>, QueryRejection>,
) -> Reply<Json<Value>> {
    let Query(parameters) = parameters?;
    let mut query = hub.call(|app| parse_query(parameters, app.store().now()?)).await?;
    let deadline = Instant::now() + Duration::from(query.wait.take().unwrap_or_default());
    let mut changes = hub.changes();
    loop {
        let next = query.clone();
        let page = hub.with_feed(move |feed| feed.cursor_map.read(next)).await?;
        let is_done = !page.events.is_empty() || page.more || Instant::now() >= deadline;
        if is_done || timeout_at(deadline, changes.changed()).await.is_err() {
            let events: Vec<Value> = page.events.iter().map(envelope::of).collect();
            let (cursor, more, omitted) = (page.cursor, page.more, page.omitted);
            return Ok(Json(
                json!({ "events": events, "cursor": cursor, "more": more, "omitted": omitted }),
            ));
        }
        query.after = Some(page.cursor);
    }
}
