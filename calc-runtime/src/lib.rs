//! The parts of CALC that drive other programs, or read the environment that they leave.

#![warn(missing_docs)]

mod agent_cli;
mod blobs;
#[cfg(feature = "bus")]
pub mod bus;
mod caller;
mod database;
#[doc(hidden)]
pub mod embed;
mod history;
mod hook;
mod init;
mod install;
mod launch;
mod orchestrator;
mod pane;
mod presence;
mod process;
mod redact;
mod surroundings;
mod sync;
mod trust;

pub use agent_cli::AgentCli;
pub use caller::{caller, caller_in, caller_of_mcp};
pub use database::{Migration, store_builder};
pub use history::History;
pub use hook::{Hook, HookInput, HookOutput};
pub use init::{Initialized, init};
pub use install::{FileChange, Installation, check_agent_clis};
pub use launch::{Launch, Launched};
pub use orchestrator::{
    Action, Ending, Hold, Landing, Orchestrate, Orchestrator, Plan, Report, land, unlanded,
};
pub use pane::{
    Capture, Injection, Pane, PaneList, PaneState, Panes, Reading, ScreenRules, Terminal, Wake,
};
pub use presence::{Activity, Presence, Registry, TerminalId};
pub use process::Process;
pub use redact::{Redact, Redacted};
pub use surroundings::machine_sections;
pub use sync::{SyncStore, Synced};
pub use trust::{Guarded, Trust};
