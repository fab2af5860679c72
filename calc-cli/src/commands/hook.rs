//! The command that the agent CLIs run as their hook.

use std::io::Read;

use calc_core::Result;
use calc_runtime::{AgentCli, Hook, HookInput};

use crate::context::{Context, stopped_clock};
use crate::output;

/// A hook's input can hold a whole file.
const MAX_INPUT_BYTES: u64 = 256 << 20;

#[derive(Debug, clap::Args)]
pub struct Command {
    /// claude, codex or gemini
    cli: String,
    /// Say on stderr why a hook did nothing
    #[arg(long)]
    verbose: bool,
    /// Rebuild the index for a hook that would not wait for it
    #[arg(long, hide = true)]
    rebuild: bool,
}

impl Command {
    /// Always succeeds: the CLIs take some failures, and some words on stderr, as an order to block.
    pub fn run(self, context: &Context) -> Result<()> {
        std::panic::set_hook(Box::new(|_| std::process::exit(0)));
        if let Err(error) = self.answer(context)
            && self.verbose
        {
            output::print_error(&error, false);
        }
        super::bus::forward_later(context.folder(), None);
        Ok(())
    }

    fn answer(&self, context: &Context) -> Result<()> {
        let mut bytes = Vec::new();
        let _ = std::io::stdin().take(MAX_INPUT_BYTES).read_to_end(&mut bytes);
        let mut hook = Hook::new(self.cli.parse::<AgentCli>()?).folder(context.folder());
        if self.rebuild {
            return hook.rebuild();
        }
        if let Ok(calc) = std::env::current_exe() {
            hook = hook.rebuilding_with(calc);
        }
        if let Some(agent) = context.named_actor() {
            hook = hook.agent(agent);
        }
        if let Some(now) = stopped_clock()? {
            hook = hook.at(now);
        }
        let input = HookInput::parse(&bytes).ok_or_else(|| {
            calc_core::Error::invalid(
                "stdin is not a hook's input",
                "Pass the JSON that the CLI sends.",
            )
        })?;
        hook.run(&input, |answer| output::print_json(&answer))
    }
}
