//! Reading agents' panes and typing into them, on tmux servers of the tests' own.

#[path = "../common/mod.rs"]
mod common;

mod applescript;
mod classify;
mod injection;
mod limits;
mod real_clis;
mod stage;
mod states;
mod waking;
