//! The orchestrator, with shell scripts for agents, and with the real CLIs against a mock model.

#[path = "../common/mod.rs"]
mod common;

mod caps;
mod chaos;
mod failures;
mod limits;
mod pipeline;
mod real_clis;
mod runs;
mod stopping;
mod subtasks;
mod team;
