//! The bus's state, as any process on this machine can read it.

use std::path::Path;

use calc_core::internal::{counted, one_line, quoted};
use calc_core::{Result, Store, Timestamp};
use serde::{Deserialize, Serialize};

use super::local::Local;
use super::server::Addresses;
use super::sink::Sink;
use crate::presence::load;

/// Held by the server that writes [`SERVER_INFO`] and feeds the sinks.
pub(super) const SERVER_LOCK: &str = "server.lock";
pub(super) const SERVER_INFO: &str = "server.json";

/// What a running server writes to `server.json`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct ServerInfo {
    pub addresses: Addresses,
    pub clients: u64,
}

impl ServerInfo {
    pub fn read(local: &Local) -> Option<Self> {
        local.is_locked(SERVER_LOCK).then(|| load(&local.path(SERVER_INFO))).flatten()
    }
}

/// The state of a store's bus on this machine.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct BusStatus {
    /// Whether `calc serve` is running.
    pub running: bool,
    /// Its HTTP address.
    pub http: Option<String>,
    /// Its WebSocket address.
    pub ws: Option<String>,
    /// How many WebSocket clients it has.
    pub clients: u64,
    /// The sinks in `agents.yaml`. Forwarding is one, named `forward`.
    pub sinks: Vec<SinkStatus>,
}

/// How far a sink has got.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SinkStatus {
    /// Its name in `agents.yaml`.
    pub name: String,
    /// Such as `discord`.
    pub kind: String,
    /// How many events it has yet to get.
    pub lag: u64,
    /// When the oldest of those was stored, if an attempt has been made to send it.
    pub oldest: Option<Timestamp>,
    /// Why it is getting none.
    pub error: Option<String>,
}

impl BusStatus {
    /// That of the project that holds `folder`.
    pub fn of(store: &Store, folder: &Path) -> Result<Self> {
        Self::read(store, &Local::find(folder)?)
    }

    pub(super) fn read(store: &Store, local: &Local) -> Result<Self> {
        let sinks = Sink::all_in(&store.config()).into_iter().map(|sink| sink.status(store, local));
        let idle = Self { sinks: sinks.collect::<Result<_>>()?, ..Self::default() };
        Ok(match ServerInfo::read(local) {
            Some(ServerInfo { addresses: Addresses { http, ws }, clients }) => {
                Self { running: true, http: Some(http), ws: Some(ws), clients, ..idle }
            }
            None => idle,
        })
    }

    /// A line for the server and one for each sink. None where the bus is not in use.
    pub fn lines(&self) -> Vec<String> {
        let server = match self.http.as_ref().zip(self.ws.as_ref()) {
            Some((http, ws)) => {
                Some(format!("serving at {http} and {ws}, to {}", counted(self.clients, "client")))
            }
            None if self.sinks.iter().all(|sink| sink.name == super::sink::FORWARD) => None,
            None => Some("not running; `calc serve` feeds the sinks".to_owned()),
        };
        let sinks = self.sinks.iter().map(|sink| {
            let lag = match sink.lag {
                0 => "nothing waits".to_owned(),
                lag => format!("{} behind", counted(lag, "event")),
            };
            let error = sink.error.as_ref().map(|error| format!("; {}", quoted(error, 300)));
            format!("{} ({}): {lag}{}", sink.name, sink.kind, error.unwrap_or_default())
        });
        server.into_iter().chain(sinks).map(|line| one_line(&line, 500)).collect()
    }

    /// The same as a section for `BuildDigest`.
    pub fn digest_section(&self) -> Option<String> {
        let items: String = self.lines().iter().map(|line| format!("\n- {line}")).collect();
        (!items.is_empty()).then(|| format!("Bus{items}"))
    }
}
