//! The journal on the network: `calc serve` and its clients. `docs/bus.md` describes the protocol.

use std::io::Write;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

mod board;
mod client;
mod cursor_map;
mod envelope;
mod events;
mod failure;
mod feed;
mod forward;
mod guard;
mod housekeeping;
mod hub;
mod local;
mod metrics;
mod server;
pub(crate) mod sink;
mod socket;
mod status;
mod token;
mod writer;

pub use client::Connection;
pub use forward::{Forwarding, forward, forward_in_background};
pub use server::{Addresses, Serve, Server};
pub use sink::SUPABASE_SQL;
pub use status::{BusStatus, SinkStatus};
pub use token::bus_token;

/// The most bytes in an HTTP body or a WebSocket message.
const MAX_MESSAGE_BYTES: usize = calc_core::MAX_TEXT_BYTES;
/// The name under which the server reads the store, and writes what is posted to it.
const BUS: &str = "bus";

/// Prints a warning from a background thread. The same text is printed at most once a minute.
fn report(trouble: &str) {
    static RECENT: Mutex<Vec<(String, Instant)>> = Mutex::new(Vec::new());
    let mut recent = RECENT.lock().unwrap_or_else(PoisonError::into_inner);
    recent.retain(|(_, at)| at.elapsed() < Duration::from_secs(60));
    if recent.iter().all(|(known, _)| known != trouble) {
        recent.push((trouble.to_owned(), Instant::now()));
        let _ = writeln!(std::io::stderr(), "warning: {}", calc_core::internal::printable(trouble));
    }
}

/// Gives TLS its cryptography, unless the program has chosen some already.
#[allow(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but needs no further build tool"
)]
fn prepare_tls() {
    let _ = rustls::crypto::ring::default_provider().install_default();
}
