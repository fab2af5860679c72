//! The rules, by subject. Each is a pure function of the state, the input, the actor and the time.

pub(crate) mod board_notes;
pub(crate) mod concern;
pub(crate) mod conversation;
pub(crate) mod decision;
pub(crate) mod events;
pub(crate) mod former_id;
pub(crate) mod lock;
pub(crate) mod log;
pub(crate) mod memory;
pub(crate) mod message;
pub(crate) mod needs;
pub(crate) mod objective;
pub(crate) mod observation;
pub(crate) mod pin;
pub(crate) mod review;
pub(crate) mod rewrite_marker;
pub(crate) mod routing;
pub(crate) mod run;
pub(crate) mod session;
pub(crate) mod task;
pub(crate) mod usage;
