//! The parts of CALC that drive other programs, or read the environment that they leave.

#![warn(missing_docs)]

mod agents;
#[doc(hidden)]
pub mod app;
#[cfg(feature = "bus")]
pub mod bus;
mod caller;
mod check;
mod consult;
mod database;
#[doc(hidden)]
pub mod embed;
mod git;
mod hook;
mod init;
mod install;
mod launch;
#[doc(hidden)]
pub mod local_time;
mod notice;
mod orchestrator;
mod pane;
mod presence;
mod process;
mod supervise;
#[doc(hidden)]
pub mod team_window;
mod tree;
mod trust;

pub use agents::AgentCli;
pub use agents::hook::{HookInput, HookOutput};
pub use agents::steps::{RunStep, RunStepKind, RunTranscript};
pub use caller::{caller, caller_in, caller_of_mcp};
#[doc(hidden)]
pub use caller::{is_agents_shell, mcp_session};
pub use consult::{Answer, AnswerOutcome, Consult, Consultation};
#[doc(hidden)]
pub use consult::{Progress, relay::serve as serve_consultations};
pub use database::{Migration, store_builder};
#[doc(hidden)]
pub use git::check_repository;
pub use git::{
    DiffTask, History, LandTasks, Landing, LandingReport, NotLanded, Redact, Redacted, SyncStore,
    Synced, TaskDiff, land, unlanded,
};
pub use hook::Hook;
pub use init::{Initialized, init};
pub use install::{FileChange, Installation, check_agent_clis, check_recording};
pub use launch::{Launch, Launched};
pub use orchestrator::{Action, Ending, Hold, Orchestrate, Orchestrator, Plan, Report};
pub use pane::{
    Capture, Injection, Pane, PaneList, PaneState, Panes, Reading, ScreenRules, Terminal, Wake,
};
pub use presence::{Activity, Presence, Registry, TerminalId};
pub use process::Process;
pub use tree::{CopyState, FileCopy, Recover, Recovered};
pub use trust::{Guarded, Trust};
