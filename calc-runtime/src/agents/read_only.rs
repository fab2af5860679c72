//! Starting a CLI so that its model can read the project and change nothing.

use std::path::PathBuf;

use calc_core::Result;

/// What an adapter may use to work out its read-only command.
pub(crate) struct ReadOnly<'a> {
    /// Writes a file of this name and content outside the project, and returns its path.
    pub write: &'a dyn Fn(&str, &str) -> Result<PathBuf>,
    /// Runs a command where the CLI will run, and returns what it printed.
    pub output_of: &'a dyn Fn(&[&str]) -> Result<String>,
}
