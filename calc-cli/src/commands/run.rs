//! Running an agent's CLI in the foreground.

use std::io::IsTerminal;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ExitCode, ExitStatus};

use calc_core::{CheckOut, Error, Result};
use calc_runtime::{Launch, Launched};
use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithOrigin;

use crate::context::Context;
use crate::output;
use crate::render::Render;

#[derive(Debug, clap::Args)]
pub struct Command {
    /// An agent of agents.yaml
    agent: String,
    /// Continue this agent's tasks, with its locks, its checkpoint and its uncommitted work
    #[arg(long, value_name = "AGENT")]
    take_over: Option<String>,
    /// Further arguments for the CLI
    #[arg(last = true, value_name = "ARGUMENT")]
    arguments: Vec<String>,
}

impl Command {
    pub fn run(self, context: &Context) -> Result<()> {
        let failed = |cause| Error::io("run", self.agent.as_ref(), &cause);
        let mut signals = SignalsInfo::<WithOrigin>::new([
            SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2,
        ])
        .map_err(failed)?;
        let mut launch = Launch::new(&self.agent).arguments(&self.arguments);
        if let Some(from) = &self.take_over {
            launch = launch.take_over(from);
        }
        let (mut child, launched) = launch.start(context.store()?, context.folder())?;
        let status = wait(&mut child, &mut signals).map_err(failed)?;
        let may_ask = status.signal().is_none() && std::io::stdin().is_terminal();
        // From here a signal ends this process, and the next session to start tidies up after it.
        std::thread::spawn(move || {
            if let Some(origin) = signals.forever().find(|origin| origin.signal != SIGCHLD) {
                let _ = signal_hook::low_level::emulate_default_handler(origin.signal);
            }
        });
        // The CLI's own result matters more to the caller than trouble with the store.
        for outcome in [offer_checkout(&launched, may_ask), launched.finish()] {
            outcome.err().inspect(|error| output::tell("warning", &error.message));
        }
        if let Some(signal) = status.signal() {
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        }
        let code = status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1);
        context.set_exit_code(ExitCode::from(code as u8));
        Ok(())
    }
}

/// Waits for the child, passing on every signal that it has not had too.
fn wait(child: &mut Child, signals: &mut SignalsInfo<WithOrigin>) -> std::io::Result<ExitStatus> {
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        for origin in signals.wait() {
            // The terminal sends its keys' signals to the whole foreground group.
            let is_key = origin.process.is_none() && matches!(origin.signal, SIGINT | SIGQUIT);
            if let Some(signal) = Signal::from_named_raw(origin.signal)
                .filter(|_| !is_key && origin.signal != SIGCHLD)
            {
                let _ = kill_process(Pid::from_child(child), signal);
            }
        }
    }
}

fn offer_checkout(launched: &Launched, may_ask: bool) -> Result<()> {
    if !launched.owes_checkout()? {
        return Ok(());
    }
    let handle = launched.handle();
    if !may_ask {
        output::tell(
            "calc",
            &format!(
                "{handle} did not check out. To do it: calc --as {handle} checkout --summary TEXT"
            ),
        );
        return Ok(());
    }
    let summary = output::ask(&format!("{handle} did not check out. What was done? (Enter skips)"));
    if summary.is_empty() {
        return Ok(());
    }
    let checkout = CheckOut::new(summary).next(output::ask("What is next?"));
    let handoff = launched.app().run(checkout)?;
    launched.app().take_warnings().iter().for_each(|warning| output::tell("warning", warning));
    output::print(&handoff.render())
}
