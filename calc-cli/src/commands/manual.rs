//! Shell completions and man pages, from the same definitions as `--help`.

use std::path::PathBuf;

use calc_core::internal::create_folder;
use calc_core::{Error, Result};
use clap::Subcommand;

use crate::output;

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Print the completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man {
        /// Instead, write a page for every command into this folder
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
    },
}

impl Command {
    pub fn run(self) -> Result<()> {
        let (mut cli, mut text) = (super::help::with_examples(), Vec::new());
        match self {
            Self::Completions { shell } => {
                clap_complete::generate(shell, &mut cli, "calc", &mut text)
            }
            Self::Man { out: None } => clap_mangen::Man::new(cli)
                .render(&mut text)
                .map_err(|cause| Error::io("write to", "stdout".as_ref(), &cause))?,
            Self::Man { out: Some(folder) } => {
                create_folder(&folder)?;
                clap_mangen::generate_to(cli, &folder)
                    .map_err(|cause| Error::io("write to", &folder, &cause))?;
            }
        }
        output::print(&String::from_utf8_lossy(&text))
    }
}
