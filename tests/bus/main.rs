//! `calc serve`: the event bus, its WebSockets, its sinks and its guard.

#[path = "../common/mod.rs"]
mod common;

mod safety;
