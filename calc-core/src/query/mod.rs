//! Answers that draw on several subjects. They read the state and change nothing.

pub(crate) mod activity;
pub(crate) mod briefing;
mod checks;
pub(crate) mod claims;
pub(crate) mod conversation;
pub(crate) mod digest;
pub(crate) mod events;
pub(crate) mod health;
pub(crate) mod pins;
pub(crate) mod search;
mod sentences;
pub(crate) mod status;
pub(crate) mod usage;
