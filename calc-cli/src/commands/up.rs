//! `calc up`.

use std::io::IsTerminal;
use std::os::unix::process::CommandExt;

use calc_core::{Error, Result};
use calc_runtime::team_window::TeamWindow;

use crate::context::Context;
use crate::{output, terminal};

/// With no terminal to measure. tmux fits the panes to the first one that attaches.
const SPARE_SIZE: (usize, usize) = (200, 50);

#[derive(Debug, clap::Args)]
pub struct Command {
    /// Agents of agents.yaml [default: all that can be started]
    #[arg(value_name = "AGENT")]
    agents: Vec<String>,
    /// Open it, and stay in this shell
    #[arg(long, short)]
    detach: bool,
}

impl Command {
    pub fn run(self, context: &Context) -> Result<()> {
        let failed = |program: &str, cause| Error::io("run", program.as_ref(), &cause);
        let calc = std::env::current_exe().map_err(|cause| failed("calc", cause))?;
        let screen = terminal::stdout();
        let size = screen.columns().zip(screen.rows()).unwrap_or(SPARE_SIZE);
        let window =
            TeamWindow::open(context.store()?, context.folder(), &calc, &self.agents, size)?;
        window.left_out.iter().for_each(|why| output::tell("note", why));
        if !self.detach && screen.is_terminal() && std::io::stdin().is_terminal() {
            context.finish();
            return Err(failed("tmux", window.attach().exec()));
        }
        context.print_with(&window, |TeamWindow { session, started, .. }| {
            let opened = match started.is_empty() {
                true => "The team is open already".to_owned(),
                false => format!("Opened a pane for {}", started.join(", ")),
            };
            format!(
                "{opened}, in the tmux session {session}.\nRun `calc up` in a terminal to go there."
            )
        })
    }
}
