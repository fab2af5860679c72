//! A private tmux server, and panes in it that pass for agents'.

use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

use calc_core::{Project, Timestamp};
use calc_runtime::{Presence, Registry};
use serde_json::Value;

use crate::common::{Run, Sandbox, skip};

pub const HERE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/panes");

pub fn sample(name: &str) -> String {
    std::fs::read_to_string(format!("{HERE}/../samples/panes/{name}")).unwrap()
}

#[track_caller]
pub fn eventually(mut check: impl FnMut() -> Result<(), String>) {
    let started = Instant::now();
    while let Err(why) = check() {
        assert!(started.elapsed() < Duration::from_secs(60), "{why}");
        std::thread::sleep(Duration::from_millis(100));
    }
}

/// Records a session as its hook would.
pub fn register(project: &Sandbox, agent: &str, describe: impl FnOnce(&mut Presence)) {
    let now = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap().as_millis();
    let now = Timestamp::from_unix_millis(now as i64);
    let registry = Registry::of(&Project::find(&project.dir).unwrap()).unwrap();
    let mut presence = registry
        .get(agent, agent)
        .unwrap_or_else(|| Presence::new(agent, agent, &project.dir, now));
    describe(&mut presence);
    registry.save(&presence).unwrap();
}

pub struct Tmux {
    pub project: Sandbox,
    socket: PathBuf,
}

impl Tmux {
    pub fn start(project: &Sandbox) -> Option<Self> {
        if project.program("tmux").arg("-V").output().is_err() {
            skip("tmux");
            return None;
        }
        let project = project.with_variable("LANG", "C.UTF-8").with_variable("SHELL", "/bin/sh");
        Some(Self { socket: project.home().join("tmux"), project })
    }

    #[track_caller]
    pub fn run(&self, arguments: &[&str]) -> String {
        let mut tmux = self.project.program("tmux");
        tmux.args(["-u", "-f", "/dev/null", "-S"]).arg(&self.socket).args(arguments);
        Run::of(tmux.spawn().unwrap()).ok().stdout.trim_end().to_owned()
    }

    /// Opens a pane with a shell, types a command into that, and returns the pane's id.
    pub fn open(&self, command: &str) -> String {
        let new = "new-session -d -x 120 -y 40 -P -F #{pane_id} bash --norc --noprofile";
        let pane = self.run(&new.split(' ').collect::<Vec<_>>());
        self.run(&["send-keys", "-t", &pane, command, "Enter"]);
        pane
    }

    pub fn screen(&self, pane: &str) -> String {
        self.run(&["capture-pane", "-p", "-t", pane])
    }

    pub fn listed(&self, handle: &str) -> Value {
        let list = self.project.json(&["pane", "list"]);
        let mut panes = list["panes"].as_array().unwrap().iter();
        panes.find(|pane| pane["handle"] == handle).cloned().unwrap_or_default()
    }

    #[track_caller]
    pub fn await_state(&self, handle: &str, pane: &str, state: &str) {
        eventually(|| match self.listed(handle) {
            listed if listed["state"] == state => Ok(()),
            listed => Err(format!("not {state}: {listed}\n{}", self.screen(pane))),
        });
    }

    /// An idle stand-in that the store knows as `agent`, and reads by Claude Code's rules.
    pub fn stand_in(&self, agent: &'static str) -> StandIn<'_> {
        let folder = self.project.cd(&format!("../{agent}"));
        folder.write("keys", "");
        folder.write("heard", "");
        let script = format!("bash '{HERE}/stand-in.sh' '{}'", folder.dir.display());
        let pane = self.open(&format!("CALC_AGENT={agent} CALC_SESSION={agent} {script}"));
        register(&self.project, agent, |presence| {
            presence.cli = Some(calc_runtime::AgentCli::Claude);
            presence.terminal.tmux_socket = Some(self.socket.clone());
            presence.terminal.tmux_pane = Some(pane.clone());
            presence.terminal.tty = Some(self.run(&["display", "-p", "-t", &pane, "#{pane_tty}"]));
        });
        let stand_in = StandIn { tmux: self, agent, pane, folder };
        stand_in.becomes("idle");
        stand_in
    }
}

impl Drop for Tmux {
    fn drop(&mut self) {
        let _ =
            self.project.program("tmux").arg("-S").arg(&self.socket).arg("kill-server").output();
    }
}

pub struct StandIn<'a> {
    tmux: &'a Tmux,
    agent: &'static str,
    pub pane: String,
    pub folder: Sandbox,
}

impl StandIn<'_> {
    #[track_caller]
    pub fn becomes(&self, state: &str) {
        self.tmux.await_state(self.agent, &self.pane, state);
    }

    #[track_caller]
    pub fn shows(&self, screen: &str, state: &str) {
        self.folder.write("next", screen);
        std::fs::rename(self.folder.path("next"), self.folder.path("screen")).unwrap();
        self.becomes(state);
    }

    /// Waits until its inbox has shown `text`.
    #[track_caller]
    pub fn hears(&self, text: &str) {
        eventually(|| self.folder.read("heard").contains(text).then_some(()).ok_or(self.keys()));
    }

    pub fn keys(&self) -> String {
        self.folder.read("keys")
    }

    pub fn enters(&self) -> usize {
        self.keys().matches('\n').count()
    }
}

/// Runs a test in a new project with a tmux server of its own.
pub fn staged(test: impl FnOnce(&Sandbox, &Tmux)) {
    let project = Sandbox::new();
    if let Some(tmux) = Tmux::start(&project) {
        test(&project, &tmux);
    }
}
