//! Terminals that can be read and typed into.

use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use calc_core::{Error, ErrorCode, Result};

use crate::TerminalId;
use crate::process::{BRIEFLY, run_until};

/// How long a hook waits for all panes together. Its CLI drops the output of one that takes ten.
const HOOK_TIMEOUT: Duration = Duration::from_secs(2);

/// A pane as it looks now.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Capture {
    /// The visible text, with its colours if the terminal gives them.
    pub screen: String,
    /// The pane's title.
    pub title: String,
    /// The device that the pane's programs read keys from.
    pub tty: String,
    /// Why a key would not reach this pane's program, and it alone.
    pub obstacle: Option<String>,
}

/// One pane of a terminal program.
pub trait Terminal: std::fmt::Debug + Send + Sync {
    /// What people call the pane, such as `tmux %3`.
    fn name(&self) -> String;

    /// Reads it.
    fn capture(&self) -> Result<Capture>;

    /// Puts one line of text in without submitting it. Returns false, having done nothing, if the
    /// terminal can only type and submit in one step.
    fn paste(&self, text: &str) -> Result<bool>;

    /// Types `text`, which is usually empty, and presses Enter once.
    fn enter(&self, text: &str) -> Result<()>;
}

/// The built-in driver for a session's terminal.
pub(super) fn driver_for(id: &TerminalId) -> Option<Box<dyn Terminal>> {
    driver(id, None)
}

/// Drivers for a caller that cannot wait. They share one deadline, and none runs `osascript`,
/// which is slow and may put a permission dialog in front of the user.
pub(super) fn hurried_drivers() -> impl Fn(&TerminalId) -> Option<Box<dyn Terminal>> {
    let deadline = Instant::now() + HOOK_TIMEOUT;
    move |id| driver(id, Some(deadline))
}

fn driver(id: &TerminalId, deadline: Option<Instant>) -> Option<Box<dyn Terminal>> {
    // Without a device of its own, a session has only inherited its parent's variables.
    let tty = id.tty.clone()?;
    if let (Some(socket), Some(pane)) = (id.tmux_socket.clone(), id.tmux_pane.clone()) {
        let is_id = pane.strip_prefix('%').is_some_and(|number| number.parse::<u32>().is_ok());
        return is_id.then(|| Box::new(Tmux { socket, pane, deadline }) as _);
    }
    let (application, script) = match id.program.as_deref()? {
        "Apple_Terminal" => ("Terminal", include_str!("terminal.applescript")),
        "iTerm.app" => ("iTerm2", include_str!("iterm.applescript")),
        _ => return None,
    };
    deadline.is_none().then(|| Box::new(AppleScript { application, script, tty }) as _)
}

/// Runs a program to its end, and returns what it printed.
fn ask(command: &mut Command, input: &str, deadline: Option<Instant>) -> Result<String> {
    let deadline = deadline.unwrap_or_else(|| Instant::now() + BRIEFLY);
    let program = command.get_program().to_string_lossy().into_owned();
    run_until(command, input, deadline).map_err(|cause| {
        let hint =
            "An agent's sandbox hides the terminal; a person or the orchestrator can reach it.";
        Error::new(ErrorCode::System, format!("{program} failed: {cause}"), hint).caused_by(cause)
    })
}

#[derive(Debug)]
struct Tmux {
    socket: PathBuf,
    pane: String,
    deadline: Option<Instant>,
}

impl Tmux {
    fn run(&self, arguments: &[&str], input: &str) -> Result<String> {
        ask(
            Command::new("tmux").arg("-u").arg("-S").arg(&self.socket).args(arguments),
            input,
            self.deadline,
        )
    }
}

impl Terminal for Tmux {
    fn name(&self) -> String {
        format!("tmux {}", self.pane)
    }

    fn capture(&self) -> Result<Capture> {
        let facts =
            "#{pane_tty} #{pane_in_mode} #{pane_synchronized} #{pane_input_off} #{pane_title}";
        let describe = ["display-message", "-p", "-t", &self.pane, facts, ";"];
        let capture = ["capture-pane", "-p", "-e", "-t", &self.pane];
        let output = self.run(&[&describe[..], &capture].concat(), "")?;
        let (facts, screen) = output.split_once('\n').unwrap_or_default();
        let mut facts = facts.splitn(5, ' ');
        let tty = facts.next().unwrap_or_default().to_owned();
        let obstacles =
            ["it is in copy mode", "its window's panes are synchronised", "its input is off"];
        let flags: Vec<_> = obstacles.into_iter().zip(facts.by_ref()).collect();
        let obstacle = flags.into_iter().find(|(_, flag)| *flag != "0");
        Ok(Capture {
            screen: screen.to_owned(),
            title: facts.next().unwrap_or_default().to_owned(),
            tty,
            obstacle: obstacle.map(|(why, _)| why.to_owned()),
        })
    }

    fn paste(&self, text: &str) -> Result<bool> {
        let buffer = format!("calc-{}", self.pane);
        let load = ["load-buffer", "-b", &buffer, "-", ";"];
        let paste = ["paste-buffer", "-p", "-d", "-b", &buffer, "-t", &self.pane];
        self.run(&[&load[..], &paste].concat(), text).map(|_| true)
    }

    fn enter(&self, text: &str) -> Result<()> {
        if !text.is_empty() {
            self.paste(text)?;
        }
        self.run(&["send-keys", "-t", &self.pane, "Enter"], "").map(drop)
    }
}

/// A tab of Terminal.app or a session of iTerm2. The script is fixed, and text is its argument.
#[derive(Debug)]
struct AppleScript {
    application: &'static str,
    script: &'static str,
    tty: String,
}

impl AppleScript {
    fn run(&self, verb: &str, text: &str) -> Result<String> {
        ask(Command::new("osascript").args(["-", verb, &self.tty, text]), self.script, None)
    }
}

impl Terminal for AppleScript {
    fn name(&self) -> String {
        format!("{} {}", self.application, self.tty)
    }

    fn capture(&self) -> Result<Capture> {
        let output = self.run("capture", "")?.replace("\r\n", "\n").replace('\r', "\n");
        let (title, screen) = output.split_once('\n').unwrap_or_default();
        let (title, screen) = (title.to_owned(), screen.to_owned());
        Ok(Capture { screen, title, tty: self.tty.clone(), obstacle: None })
    }

    fn paste(&self, text: &str) -> Result<bool> {
        Ok(self.run("paste", text)?.trim() == "typed")
    }

    fn enter(&self, text: &str) -> Result<()> {
        self.run("enter", text).map(drop)
    }
}
