//! Agents that share one working tree: what is refused, what is noticed and what can be recovered.

#[path = "../common/mod.rs"]
mod common;
#[allow(dead_code, reason = "the suite `agents` uses the rest")]
#[path = "../agents/session.rs"]
mod session;

mod agent;
mod installing;
mod interleaving;
mod noticing;
mod real_clis;
mod recovering;
mod refusing;
