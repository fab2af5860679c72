//! Landing, with real git and with shell scripts for agents.

#[path = "../common/mod.rs"]
mod common;
#[allow(dead_code, reason = "the orchestrator's suite uses the rest")]
#[path = "../orchestrator/team.rs"]
mod team;

mod checked;
mod conflicts;
mod keeping;
mod property;
mod repositories;
mod support;
mod users_branch;
