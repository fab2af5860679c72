//! Sending this store's events to another machine's bus, from a process that no command waits for.

use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use calc_core::{Error, ErrorCode, Result, Span, Store};

use super::BUS;
use super::cursor_map::CursorMap;
use super::local::Local;
use super::sink::{Delivery, DeliveryWorker, FORWARD, Sink};
use crate::app::log;
use crate::process::spawn_detached;

/// Locked by the forwarder. That the file exists shows, without a store, that forwarding is on.
const LOCK: &str = "forward.lock";
/// How long a background forwarder waits for more events, which spares a busy agent a process each.
const LINGER: Span = Span::seconds(5);
/// How long it tries a bus that is down. The next command starts another.
const RETRY_FOR: Duration = Duration::from_secs(120);

/// How long [`forward`] goes on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Forwarding {
    /// Until the bus has everything, or the first failure.
    Once,
    /// Until nothing has come for a while, or the bus has been down for a while.
    Lingering,
    /// Until the process is stopped.
    Following,
}

/// Starts `calc`, the given program, as a background forwarder, if `bus.forward` is set and
/// approved and none is running. It never fails and never waits for the network.
///
/// Without a `store`, it only goes on with forwarding that was begun with one.
pub fn forward_in_background(calc: &Path, folder: &Path, store: Option<&Store>) {
    let sink = store.map(|store| Sink::named(&store.config(), FORWARD));
    if matches!(sink, Some(None)) {
        return;
    }
    let Ok(local) = Local::find(folder) else { return };
    let is_on = match store.zip(sink.flatten()) {
        Some((store, sink)) => {
            let cursor_map = CursorMap::new(store.acting_as(BUS), local.clone());
            let begun = sink.require_approval(&local).and_then(|()| sink.begin(&cursor_map));
            begun
                .inspect_err(|error| {
                    tracing::warn!(error = log::cause(error), "forwarder not started")
                })
                .is_ok()
        }
        None => local.path(LOCK).exists(),
    };
    if !is_on || local.is_locked(LOCK) {
        return;
    }
    let mut forwarder = Command::new(calc);
    forwarder.args(["bus", "forward", "--linger"]).current_dir(local.project.root());
    match spawn_detached(&mut forwarder, Stdio::null()) {
        Ok(pid) => tracing::info!(pid, "forwarder started"),
        Err(cause) => tracing::warn!(error = %cause.kind(), "forwarder not started"),
    }
}

/// Sends the events that the bus under `bus.forward` has not had.
pub fn forward(store: &Store, folder: &Path, how: Forwarding) -> Result<()> {
    let cursor_map = Arc::new(CursorMap::new(store.acting_as(BUS), Local::find(folder)?));
    let (local, mut worker) = (&cursor_map.local, DeliveryWorker::new(&cursor_map, FORWARD));
    let Some(sink) = Sink::named(&store.config(), FORWARD) else {
        let _ = std::fs::remove_file(local.path(LOCK));
        let hint = "Give it the other machine's `url`, as docs/bus.md shows.";
        return Err(Error::new(ErrorCode::InvalidConfig, "agents.yaml has no `bus.forward`", hint));
    };
    sink.require_approval(local)?;
    // The bus keeps an event once, so a second forwarder wastes work but does no harm.
    let lock = local.try_lock(LOCK)?;
    match how {
        Forwarding::Following => worker.run_until(|| false),
        Forwarding::Once => drain(&mut worker, Span::default(), Duration::ZERO)?,
        Forwarding::Lingering if lock.is_none() => {}
        Forwarding::Lingering => {
            // Do not wait at first: a forwarder that lacks its environment variables must fail at
            // once, and free the lock for one that has them.
            drain(&mut worker, Span::default(), RETRY_FOR)?;
            drain(&mut worker, LINGER, RETRY_FOR)?;
            // A command may have seen the lock just now, and left its events to this process.
            drop(lock);
            drain(&mut worker, Span::default(), RETRY_FOR)?;
        }
    }
    Ok(())
}

/// Sends events until none has come for `wait`, or the bus has failed for `retry_for`.
fn drain(worker: &mut DeliveryWorker, wait: Span, retry_for: Duration) -> Result<()> {
    let mut succeeded = Instant::now();
    loop {
        match worker.deliver(wait) {
            Delivery::Idle => return Ok(()),
            Delivery::Busy => succeeded = Instant::now(),
            Delivery::Failed(_) if succeeded.elapsed() < retry_for => {}
            Delivery::Failed(error) | Delivery::Blocked(error) => {
                tracing::warn!(error = log::cause(&error), "forwarding failed");
                return Err(Error::new(error.code, format!("{FORWARD}: {error}"), &error.hint)
                    .caused_by(error));
            }
        }
    }
}
