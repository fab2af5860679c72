//! Hooks, MCP, the installer and the wrapper.

#[path = "../common/mod.rs"]
mod common;

mod asking;
mod boundary;
mod carry_on;
mod claims;
mod consult;
mod consult_real_clis;
mod conversations;
mod delivery;
mod failover;
mod hooks;
mod housekeeping;
mod install;
mod limits;
mod log;
mod mcp;
mod real_clis;
mod run;
mod session;
mod trust;
mod usage;
