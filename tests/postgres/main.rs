//! Stores in a real PostgreSQL, each test with a server of its own.

#[path = "../common/mod.rs"]
mod common;

/// Starts a server, or skips the test.
macro_rules! server {
    () => {
        match crate::common::postgres::Postgres::start() {
            Some(server) => server,
            None => return,
        }
    };
}

mod backend;
mod copy;
mod machines;
mod migrate;
mod outages;
mod programs;
mod relay;
mod tls;
