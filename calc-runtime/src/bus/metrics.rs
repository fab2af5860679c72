//! `GET /metrics`, in Prometheus's text format.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::atomic::Ordering;

use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use calc_core::{Agent, ListLocks, Result, ShowStatus, TaskStatus};

use super::cursor_map::CursorMap;
use super::failure::Reply;
use super::hub::Hub;
use super::status::{BusStatus, SinkStatus};

/// Clients can invent topics, and each is a Prometheus series. Past this many, the rarest share one.
const MAX_TOPICS: usize = 200;
const AGENT_STATES: [&str; 4] = ["working", "idle", "unavailable", "offline"];

#[derive(Default)]
struct Exposition(String);

impl Exposition {
    /// Adds a metric with one label, or with none if `label` is empty.
    fn add(
        &mut self,
        name: &str,
        help: &str,
        label: &str,
        samples: impl IntoIterator<Item = (impl AsRef<str>, impl Display)>,
    ) {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        self.0 += &format!("# HELP {name} {help}\n# TYPE {name} {kind}\n");
        for (text, value) in samples {
            let text = text.as_ref().replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
            let labels =
                if label.is_empty() { String::new() } else { format!("{{{label}=\"{text}\"}}") };
            self.0 += &format!("{name}{labels} {value}\n");
        }
    }
}

fn state_of(agent: &Agent) -> &'static str {
    match agent {
        _ if agent.unavailable_until.is_some() => "unavailable",
        _ if !agent.active => "offline",
        _ if agent.tasks.is_empty() => "idle",
        _ => "working",
    }
}

fn of_store(cursor_map: &CursorMap) -> Result<Exposition> {
    let (store, mut text) = (&cursor_map.store, Exposition::default());
    let mut topics = store.events_by_topic()?;
    topics.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    let rest: u64 = topics.drain(topics.len().min(MAX_TOPICS)..).map(|(_, count)| count).sum();
    topics.extend((rest > 0).then(|| ("(other)".to_owned(), rest)));
    text.add("calc_events_total", "Events in the journal.", "topic", BTreeMap::from_iter(topics));

    let status = store.run(ShowStatus::new())?;
    let counts = serde_json::json!(status.counts);
    let tasks = TaskStatus::ALL.iter().map(|status| (status.as_str(), &counts[status.as_str()]));
    text.add("calc_tasks", "Tasks by status.", "status", tasks);
    let agents = |state| status.agents.iter().filter(|agent| state_of(agent) == state).count();
    text.add(
        "calc_agents",
        "Agents by state.",
        "state",
        AGENT_STATES.map(|state| (state, agents(state))),
    );
    let locks = store.run(ListLocks::new())?.locks.len();
    text.add("calc_locks", "File locks that are held.", "", [("", locks)]);

    let (sinks, now) = (BusStatus::read(store, &cursor_map.local)?.sinks, store.now()?);
    let mut each_sink = |name, help, value: &dyn Fn(&SinkStatus) -> u64| {
        text.add(name, help, "sink", sinks.iter().map(|sink| (&sink.name, value(sink))));
    };
    each_sink("calc_sink_lag_events", "Events that a sink has yet to get.", &|sink| sink.lag);
    each_sink("calc_sink_lag_seconds", "The age of the oldest of those.", &|sink| {
        sink.oldest.map_or(0, |oldest| std::time::Duration::from(now.since(oldest)).as_secs())
    });
    each_sink("calc_sink_up", "Whether a sink is free of errors.", &|sink| {
        sink.error.is_none().into()
    });
    Ok(text)
}

pub(super) async fn get(State(hub): State<Hub>) -> Reply<impl IntoResponse> {
    let mut text = hub.with_feed(|feed| of_store(&feed.cursor_map)).await?;
    let [connected, dropped] = [&hub.clients.connected, &hub.clients.dropped]
        .map(|count| [("", count.load(Ordering::Relaxed))]);
    text.add("calc_bus_clients", "WebSocket clients that are connected.", "", connected);
    text.add("calc_bus_dropped_clients_total", "Clients dropped for being slow.", "", dropped);
    Ok(([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text.0))
}
