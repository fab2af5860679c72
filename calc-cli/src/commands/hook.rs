//! The command that the agent CLIs run as their hook.

use std::io::Read;

use calc_core::{Error, ErrorCode, Result};
use calc_runtime::app::{log, wake_worker};
use calc_runtime::{AgentCli, Hook, HookInput};

use crate::context::{Context, stopped_clock};
use crate::output;

/// A hook's input can hold a whole file.
const MAX_INPUT_BYTES: u64 = 256 << 20;

#[derive(Debug, clap::Args)]
pub struct Command {
    /// claude, codex, gemini, copilot or opencode
    cli: String,
    /// Say on stderr why a hook did nothing
    #[arg(long)]
    verbose: bool,
    /// Do the housekeeping that a hook would not wait for
    #[arg(long, hide = true)]
    rebuild: bool,
    /// Wake idle agents on behalf of hooks and the MCP server
    #[arg(long, hide = true)]
    wake: bool,
}

impl Command {
    /// Always succeeds: the CLIs take some failures, and some words on stderr, as an order to block.
    pub fn run(self, context: &Context) -> Result<()> {
        std::panic::set_hook(Box::new(|panic| {
            log::panic(panic);
            std::process::exit(0)
        }));
        if let Err(error) = self.answer(context)
            && self.verbose
        {
            output::print_error(&error, false);
        }
        Ok(())
    }

    fn answer(&self, context: &Context) -> Result<()> {
        let mut bytes = Vec::new();
        let _ = std::io::stdin().take(MAX_INPUT_BYTES).read_to_end(&mut bytes);
        let log_failure = |what: &str, error: &Error| {
            tracing::warn!(cli = self.cli, error = log::cause(error), "{what}");
        };
        let hook = self.hook(context).inspect_err(|error| {
            log_failure("hook not run: the CLI's name or CALC_NOW is wrong", error);
        })?;
        if self.rebuild {
            return hook.rebuild().inspect_err(|error| log_failure("housekeeping failed", error));
        } else if self.wake {
            return wake_worker::run(context.folder());
        }
        let input = HookInput::parse(&bytes).ok_or_else(|| {
            tracing::warn!(
                cli = self.cli,
                bytes = bytes.len(),
                "hook not run: its input cannot be parsed"
            );
            Error::invalid("stdin is not a hook's input", "Pass the JSON that the CLI sends.")
        })?;
        hook.run(&input, |answer| {
            if output::is_stdout_closed() {
                return Err(Error::new(
                    ErrorCode::Interrupted,
                    "stdout is closed",
                    "Leave it open.",
                ));
            }
            output::print_json(&answer)
        })
    }

    fn hook(&self, context: &Context) -> Result<Hook> {
        let mut hook = Hook::new(self.cli.parse::<AgentCli>()?).folder(context.folder());
        if let Ok(calc) = std::env::current_exe() {
            hook = hook.rebuilding_with(calc);
        }
        if let Some(agent) = context.named_actor() {
            hook = hook.agent(agent);
        }
        Ok(stopped_clock()?.into_iter().fold(hook, Hook::at))
    }
}
