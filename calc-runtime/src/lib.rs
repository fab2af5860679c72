//! The parts of CALC that drive other programs, or read the environment that they leave.

#![warn(missing_docs)]

mod agent_cli;
mod caller;
mod history;
mod init;
#[allow(dead_code, reason = "the hooks will use the rest")]
mod presence;
#[allow(dead_code, reason = "the hooks will use the rest")]
mod process;
mod trust;

pub use agent_cli::AgentCli;
pub use caller::caller;
pub use history::History;
pub use init::{Initialized, init};
pub use presence::{Activity, Presence, Registry, TerminalId};
pub use process::Process;
pub use trust::{Guarded, Trust};
