//! The team in tmux: one session for a project, with a pane for each agent and one for the status.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use calc_core::internal::HUMAN;
use calc_core::{Error, ErrorCode, Project, Result, Store};
use serde::Serialize;

use crate::Launch;
use crate::caller::variable;
use crate::process::run_briefly;
use crate::trust::fingerprint;

/// The pane option that says what a pane is for. The CLIs overwrite titles.
const ROLE: &str = "@calc";
/// No agent has this name, since a name has no space.
const STATUS: &str = "calc status";

/// A project's tmux session.
#[derive(Debug, Serialize)]
pub struct TeamWindow {
    /// Its name.
    pub session: String,
    /// Whether it was open already.
    pub was_open: bool,
    /// The agents that got a pane just now.
    pub started: Vec<String>,
    /// Why others of the roster got none.
    pub left_out: Vec<String>,
    #[serde(skip)]
    folder: PathBuf,
}

impl TeamWindow {
    /// Opens the session unless it is open, and gives each of `agents` a pane unless it has one. With
    /// none named, a new session gets all that can be started. `size` is in columns and rows.
    pub fn open(
        store: &Store,
        folder: &Path,
        calc: &Path,
        agents: &[String],
        size: (usize, usize),
    ) -> Result<Self> {
        which::which("tmux").map_err(|_| {
            let hint = "Install it, or start each agent in a terminal with `calc run AGENT`.";
            Error::new(ErrorCode::NotFound, "tmux is not installed", hint)
        })?;
        let project = Project::find(folder)?;
        let mut window = Self {
            session: session_name(project.checkout()),
            was_open: false,
            started: Vec::new(),
            left_out: Vec::new(),
            folder: project.checkout().to_owned(),
        };
        window.was_open = window.tmux(["has-session", "-t", &window.target()]).is_ok();
        let wanted = window.choose(store, agents)?;
        let mut roles = window.roles()?;
        for role in [STATUS.to_owned()].into_iter().chain(wanted) {
            if !roles.contains(&role) {
                window.add_pane(calc, &role, roles.len(), size)?;
                window.started.extend((role != STATUS).then(|| role.clone()));
                roles.push(role);
            }
        }
        Ok(window)
    }

    fn choose(&mut self, store: &Store, named: &[String]) -> Result<Vec<String>> {
        let check = |agent: &str| Launch::new(agent).check(store, &self.folder);
        if self.was_open || !named.is_empty() {
            return named.iter().map(|agent| check(agent)).collect();
        }
        let (config, mut agents) = (store.config(), Vec::new());
        // One with only a `command` takes a prompt and ends, so it has no use for a pane.
        let roster = config.agents().filter(|(name, agent)| {
            !agent.interactive.is_empty() || name.parse::<crate::AgentCli>().is_ok()
        });
        for (name, _) in roster {
            match check(name) {
                Ok(agent) => agents.push(agent),
                Err(error) => self.left_out.push(format!("{name} gets no pane: {error}")),
            }
        }
        if agents.is_empty() {
            let message = format!("no agent can be started. {}", self.left_out.join("; "));
            let hint = "Install an agent CLI, or give an agent `interactive` in agents.yaml and run `calc trust`.";
            return Err(Error::new(ErrorCode::NothingAvailable, message, hint));
        }
        Ok(agents)
    }

    /// What each running pane is for. Ours that have ended are closed, to be opened anew.
    fn roles(&self) -> Result<Vec<String>> {
        if !self.was_open {
            return Ok(Vec::new());
        }
        let format = format!("#{{pane_id}} #{{pane_dead}} #{{{ROLE}}}");
        let panes = self.tmux(["list-panes", "-s", "-t", &self.target(), "-F", &format])?;
        let mut roles = Vec::new();
        for pane in panes.lines() {
            match pane.splitn(3, ' ').collect::<Vec<_>>()[..] {
                [id, "1", role] if !role.is_empty() => _ = self.tmux(["kill-pane", "-t", id])?,
                [_, _, role] => roles.push(role.to_owned()),
                _ => {}
            }
        }
        Ok(roles)
    }

    fn add_pane(&self, calc: &Path, role: &str, others: usize, size: (usize, usize)) -> Result<()> {
        let (target, [columns, rows]) = (self.target(), [size.0, size.1].map(|it| it.to_string()));
        let mut command = self.command();
        match others {
            0 => command
                .args(["new-session", "-d", "-s", &self.session, "-n", "team"])
                .args(["-x", &columns, "-y", &rows]),
            _ => command.args(["split-window", "-t", &target]),
        };
        // A tmux server may have been started by an agent, whose variables its panes would inherit.
        command.args(["-e", "CALC_AGENT=", "-e", "CALC_SESSION="]).arg(calc);
        match role {
            STATUS => command.args(["status", "--watch", "--as", HUMAN]),
            agent => command.args(["run", agent]),
        };
        // In the same call, so that they hold even for a program that fails at once.
        let label = format!(" #{{{ROLE}}} ");
        let layout = if others == 1 { "even-horizontal" } else { "tiled" };
        let steps: [&[&str]; 5] = [
            &["set-option", "-p", "-t", &target, ROLE, role],
            &["set-option", "-w", "-t", &target, "pane-border-status", "top"],
            &["set-option", "-w", "-t", &target, "pane-border-format", &label],
            &["set-option", "-p", "-t", &target, "remain-on-exit", "failed"],
            &["select-layout", "-t", &target, layout],
        ];
        steps.iter().for_each(|step| _ = command.arg(";").args(*step));
        run(&mut command).map(drop)
    }

    /// The command that brings it to this terminal.
    pub fn attach(&self) -> Command {
        let verb = if variable("TMUX").is_some() { "switch-client" } else { "attach-session" };
        let mut command = self.command();
        command.args([verb, "-t", &self.target()]);
        command
    }

    /// Without `=`, tmux would also take a session whose name only starts so.
    fn target(&self) -> String {
        format!("={}:", self.session)
    }

    /// New panes start where the command is run. `-c` would read a `#` in the path as a format.
    fn command(&self) -> Command {
        let mut command = Command::new("tmux");
        command.current_dir(&self.folder).env("PWD", &self.folder);
        command
    }

    fn tmux(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<String> {
        run(self.command().args(arguments))
    }
}

fn run(tmux: &mut Command) -> Result<String> {
    run_briefly(tmux, "").map_err(|cause| {
        let hint = "It needs tmux 3.2 or later, and a terminal with room for the panes.";
        Error::new(ErrorCode::System, format!("tmux failed: {cause}"), hint)
    })
}

/// Two checkouts may have one name, so a part of the path's hash follows it.
fn session_name(checkout: &Path) -> String {
    let name = checkout.file_name().unwrap_or_default().to_string_lossy();
    let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    format!("calc-{name}-{}", &fingerprint(&checkout.as_os_str().as_encoded_bytes())[..6])
}
