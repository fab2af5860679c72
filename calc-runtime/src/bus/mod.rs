//! The journal on the network: `calc serve` and its clients. `docs/bus.md` describes the protocol.

mod board;
mod failure;
mod guard;
mod hub;
mod server;
mod token;

pub use server::{Addresses, Serve, Server};
pub use token::bus_token;

/// The most bytes in an HTTP body or a WebSocket message.
const MAX_MESSAGE_BYTES: usize = calc_core::MAX_TEXT_BYTES;
/// The name under which the server reads the store, and writes what is posted to it.
const BUS: &str = "bus";
