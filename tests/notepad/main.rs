//! The shared notepad.

#[path = "../common/mod.rs"]
mod common;

mod relay;
mod resave;
mod topics;
