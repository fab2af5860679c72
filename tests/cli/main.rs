//! The `calc` binary, used as people and agents use it.

#[path = "../common/mod.rs"]
mod common;

mod demo;
