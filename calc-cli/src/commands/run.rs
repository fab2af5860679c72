//! Running an agent's CLI in the foreground.

use std::io::{IsTerminal, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ExitCode, ExitStatus};
use std::time::{Duration, Instant};

use calc_core::{CheckOut, Error, Result, Timestamp};
use calc_runtime::{Launch, Launched};
use rustix::process::{Pid, Signal, kill_process};
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcsetattr};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithOrigin;

use crate::context::Context;
use crate::group_signals::GroupListener;
use crate::output;
use crate::render::Render;

#[derive(Debug, clap::Args)]
pub struct Command {
    /// An agent of agents.yaml
    agent: String,
    /// Continue this agent's tasks, with its locks, its checkpoint and its uncommitted work
    #[arg(long, value_name = "AGENT")]
    take_over: Option<String>,
    /// At a usage limit, go on with the next available agent; at a terminal it asks first
    #[arg(long)]
    failover: bool,
    /// Further arguments for the CLI
    #[arg(last = true, value_name = "ARGUMENT")]
    arguments: Vec<String>,
}

/// How often an agent in a terminal is looked at for a usage limit.
const LIMIT_POLL: Duration = Duration::from_secs(2);
/// Leaves the alternate screen, shows the cursor, and ends the reporting of keys, pastes, focus and
/// the mouse. A CLI that is ended by a signal may leave any of them on.
const PLAIN_TERMINAL: &str = "\x1b[<u\x1b[>4m\x1b[?1047l\x1b[?25h\x1b[?2004l\x1b[?1004l\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l\x1b[0m\r\x1b[J\n";

type Signals = SignalsInfo<WithOrigin>;

impl Command {
    pub fn run(self, context: &Context) -> Result<()> {
        let failed = |cause| Error::io("run", self.agent.as_ref(), &cause);
        let mut launch = Launch::new(&self.agent).arguments(&self.arguments);
        if let Some(from) = &self.take_over {
            launch = launch.take_over(from);
        }
        if self.failover {
            launch = launch.failover();
        }
        let (terminal, mut earlier) = (tcgetattr(std::io::stdin()).ok(), None::<Launched>);
        loop {
            let all = [SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2];
            let mut signals = Signals::new(all).map_err(failed)?;
            let started = launch.start(context.store()?, context.folder());
            earlier.take().inspect(|earlier| warn(earlier.finish()));
            let (mut child, launched) = started?;
            let watched = terminal.as_ref().filter(|_| self.failover).map(|it| (&launched, it));
            let (status, out_until) = wait(&mut child, &mut signals, watched).map_err(failed)?;
            let was_ended = out_until.is_some();
            // The CLI's own result matters more to the caller than trouble with the store.
            let signal = status.signal().filter(|_| !was_ended);
            let next = with_default_signals(signals, || {
                let reply = launched.read_output(status);
                warn(reply.and_then(|reply| output::print(&reply.unwrap_or_default())));
                let next =
                    (self.failover && signal.is_none()).then(|| successor(&launched, out_until));
                let next = next.flatten();
                if next.is_none() {
                    let may_ask = status.signal().is_none() && !was_ended && terminal.is_some();
                    warn(offer_checkout(&launched, may_ask));
                    warn(launched.finish());
                }
                next
            });
            if let Some(next) = next {
                (launch, earlier) = (next, Some(launched));
                continue;
            }
            if let Some(signal) = signal {
                let _ = signal_hook::low_level::emulate_default_handler(signal);
            }
            let code = status.code().or(signal.map(|signal| 128 + signal)).filter(|_| !was_ended);
            context.set_exit_code(ExitCode::from(code.unwrap_or(1) as u8));
            return Ok(());
        }
    }
}

fn warn(outcome: Result<()>) {
    outcome.err().inspect(|error| output::tell("warning", &error.message));
}

/// While `work` runs a signal ends this process, and the next session to start tidies up after it.
fn with_default_signals<T>(mut signals: Signals, work: impl FnOnce() -> T) -> T {
    let handle = signals.handle();
    std::thread::spawn(move || {
        if let Some(origin) = signals.forever().find(|origin| origin.signal != SIGCHLD) {
            let _ = signal_hook::low_level::emulate_default_handler(origin.signal);
        }
    });
    let value = work();
    handle.close();
    value
}

/// Waits for the child, passing on every signal that it has not had too.
///
/// A CLI in a terminal stays open at its usage limit. If it is `watched` and another agent could go
/// on, it is ended, and the terminal gets these settings back. Returns the limit's end if that happened.
fn wait(
    child: &mut Child,
    signals: &mut Signals,
    watched: Option<(&Launched, &Termios)>,
) -> std::io::Result<(ExitStatus, Option<Timestamp>)> {
    let mut looked_at = Instant::now();
    let mut group = GroupListener::start()?;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok((status, None));
        }
        if let Some((launched, settings)) = watched {
            if looked_at.elapsed() > LIMIT_POLL {
                if let Ok(Some(until)) = launched.limit()
                    && launched.successor().is_ok()
                {
                    launched.interrupt(child);
                    // Flushed, so that keys meant for the CLI do not answer the question.
                    tcsetattr(std::io::stdin(), OptionalActions::Flush, settings)?;
                    if std::io::stderr().is_terminal() {
                        std::io::stderr().write_all(PLAIN_TERMINAL.as_bytes())?;
                    }
                    return child.wait().map(|status| (status, Some(until)));
                }
                looked_at = Instant::now();
            }
            std::thread::sleep(Duration::from_millis(50));
        }
        for origin in if watched.is_some() { signals.pending() } else { signals.wait() } {
            // The terminal sends its keys' signals to the whole foreground group.
            let is_key = matches!(origin.signal, SIGINT | SIGQUIT) && group.was_interrupted()?;
            if let Some(signal) = Signal::from_named_raw(origin.signal)
                .filter(|_| !is_key && origin.signal != SIGCHLD)
            {
                let _ = kill_process(Pid::from_child(child), signal);
            }
        }
    }
}

/// Who goes on, if the session stopped at a usage limit and the person at the terminal agrees.
/// A limit that was `seen` in its pane cannot be looked up again, since that pane is gone.
fn successor(launched: &Launched, seen: Option<Timestamp>) -> Option<Launch> {
    let until = if seen.is_some() { Ok(seen) } else { launched.limit() };
    let until = until.inspect_err(|error| output::tell("warning", &error.message));
    let (handle, until) = (launched.handle(), until.ok()??.to_minute());
    output::tell("calc", &format!("{handle} is at its usage limit until {until}"));
    let next = launched.successor().inspect_err(|error| {
        output::tell("warning", &error.message);
        output::tell("hint", &error.hint);
    });
    let next = next.ok()?;
    let agent = next.agent();
    if std::io::stdin().is_terminal() && !output::agrees(&format!("Go on with {agent}?")) {
        output::tell("hint", &format!("To do it later: calc run {agent} --take-over {handle}"));
        return None;
    }
    output::tell("calc", &format!("{agent} takes over"));
    Some(next)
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
    launched.app().take_warnings().iter().for_each(|warning| output::warn(warning));
    output::print(&handoff.render())
}
