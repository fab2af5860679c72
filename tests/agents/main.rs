//! Hooks, MCP, the installer and the wrapper.

#[path = "../common/mod.rs"]
mod common;

mod boundary;
mod hooks;
mod install;
mod mcp;
mod real_clis;
mod run;
mod session;
mod trust;
