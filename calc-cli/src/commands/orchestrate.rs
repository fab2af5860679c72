//! `calc orchestrate` and `calc stop`.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use calc_core::{Error, ErrorCode, Result};
use calc_runtime::{Ending, Orchestrate, Orchestrator};
use clap::{Args, Subcommand};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::When;
use crate::context::Context;
use crate::output;
use crate::render::Render;

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Give the board's tasks to agents, and follow them through review
    Orchestrate(Options),
    /// End the orchestrator and its runs; their tasks return to the queue
    Stop,
}

#[derive(Debug, Args)]
pub struct Options {
    /// Take one heartbeat, and see its runs to their end
    #[arg(long, conflicts_with = "watch")]
    once: bool,
    /// Print what the next heartbeat would do, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// End every run at this time, or after this long; it holds after a restart too
    #[arg(long, value_name = "TIME")]
    until: Option<When>,
    /// Stay when there is nothing to do, and take up new work
    #[arg(long)]
    watch: bool,
    /// Wait for a usage limit to reset, where no other agent can take the work
    #[arg(long)]
    wait_for_limits: bool,
    /// The most runs at one time [default: from agents.yaml, or 3]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    parallel: Option<u32>,
    /// Start the count of runs and tokens afresh, and forget an earlier --until
    #[arg(long)]
    reset: bool,
    /// Work only on this task, its sub-tasks and its reviews; repeat it for more
    #[arg(long = "task", value_name = "ID")]
    tasks: Vec<String>,
}

impl Command {
    pub fn run(self, context: &Context) -> Result<()> {
        let orchestrator = Orchestrator::new(context.store()?, context.folder())?;
        match self {
            Self::Orchestrate(options) => options.run(context, orchestrator),
            Self::Stop => context.print_with(&orchestrator.stop()?, |report| match report.ending {
                Ending::Stopped => report.render(),
                _ => "No orchestrator is running here.".to_owned(),
            }),
        }
    }
}

impl Options {
    fn run(self, context: &Context, orchestrator: Orchestrator) -> Result<()> {
        let mut options = Orchestrate::default();
        (options.once, options.watch, options.reset) = (self.once, self.watch, self.reset);
        (options.wait_for_limits, options.parallel) = (self.wait_for_limits, self.parallel);
        options.until = self.until.map(|when| when.ahead(context)).transpose()?;
        options.tasks = self.tasks;
        if self.dry_run {
            return context.print(&orchestrator.plan(&options)?);
        }
        let clock = context.store()?.clone();
        let orchestrator = orchestrator.stop_when(catch_signals()?).on_progress(move |line| {
            let now = calc_runtime::local_time::zoned(clock.now().unwrap_or_default());
            output::tell(&now.strftime("%H:%M:%S").to_string(), line);
        });
        context.print(&orchestrator.run(&options)?)
    }
}

/// Catches Ctrl-C and the like, and returns a function that says whether one has come.
pub(super) fn catch_signals() -> Result<impl Fn() -> bool + Send + Sync + 'static> {
    let is_interrupted = Arc::<AtomicBool>::default();
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        signal_hook::flag::register(signal, is_interrupted.clone()).map_err(|cause| {
            Error::new(ErrorCode::System, format!("could not catch signals: {cause}"), "Try again.")
        })?;
    }
    Ok(move || is_interrupted.load(Ordering::Relaxed))
}
