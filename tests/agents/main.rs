//! Hooks, MCP, the installer and the wrapper.

#[path = "../common/mod.rs"]
mod common;

mod real_clis;
mod trust;
