//! The parts of CALC that drive other programs, or read the environment that they leave.

#![warn(missing_docs)]

mod caller;
mod history;
mod init;

pub use caller::caller;
pub use history::History;
pub use init::{Initialized, init};
