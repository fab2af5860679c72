//! `calc serve`: the event bus, its WebSockets, its sinks and its guard.

#[path = "../common/mod.rs"]
mod common;

mod commands;
mod events;
mod forwarding;
mod metrics;
mod mocks;
mod recovery;
mod safety;
mod sinks;
mod sockets;
mod support;
