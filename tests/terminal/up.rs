//! `calc up`, on a tmux server that only the test's `TMUX_TMPDIR` leads to.

use serde_json::json;

use crate::SETTINGS;
use crate::common::{Run, Sandbox, assert_has};
use crate::screen::Screen;
use crate::stage::{Tmux, eventually};

/// Each stand-in keeps its briefing, says who it is, and ends with the status that is typed.
const ROSTER: &str = r#"
agents:
  ann: {interactive: &agent [sh, -c, 'cp "$CALC_BRIEFING" "$CALC_AGENT.md"; echo "I am $CALC_AGENT"; read -r status; exit $status']}
  bob: {interactive: *agent}
  cy: {interactive: [no-such-program]}
  headless: {command: [cat]}
"#;

struct Team {
    project: Sandbox,
    /// Stands for the user's terminal, and is another server.
    terminal: Tmux,
}

impl Team {
    fn new() -> Option<Self> {
        let project = Sandbox::empty().cd("my #{pane_id} shop; v1.2");
        let project = project.with_variable("TMUX_TMPDIR", project.home().to_str().unwrap());
        project.ok(&["init"]);
        project.write(SETTINGS, ROSTER);
        project.ok(&["objective", "Sell hats"]);
        project.ok(&["trust", "--yes"]);
        let terminal = Tmux::start(&project)?;
        Some(Self { project: terminal.project.clone(), terminal })
    }

    fn tmux(&self, arguments: &[&str]) -> String {
        Run::of(self.project.program("tmux").args(arguments).spawn().unwrap()).stdout
    }

    /// One fact about each pane, in the order of their roles.
    fn panes(&self, format: &str) -> Vec<String> {
        let listed = self.tmux(&["list-panes", "-a", "-F", &format!("#{{@calc}}={format}")]);
        let mut panes: Vec<_> = listed.lines().map(str::to_owned).collect();
        panes.sort();
        panes
    }

    fn pane_of(&self, role: &str) -> String {
        let found = self.panes("#{pane_id}").into_iter().find(|pane| pane.starts_with(role));
        found.unwrap().split_once('=').unwrap().1.to_owned()
    }

    #[track_caller]
    fn shows(&self, role: &str, part: &str) {
        eventually(|| {
            let screen = self.tmux(&["capture-pane", "-p", "-t", &self.pane_of(role)]);
            screen.contains(part).then_some(()).ok_or(screen)
        });
    }
}

impl Drop for Team {
    fn drop(&mut self) {
        self.tmux(&["kill-server"]);
    }
}

#[test]
fn it_opens_a_briefed_agent_to_a_pane_beside_a_live_status() {
    let Some(team) = Team::new() else { return };
    let opened = team.project.json(&["up"]);
    assert_eq!((&opened["was_open"], &opened["started"]), (&json!(false), &json!(["ann", "bob"])));
    assert_eq!(
        opened["left_out"],
        json!(["cy gets no pane: there is no program called no-such-program"])
    );
    for agent in ["ann", "bob"] {
        team.shows(agent, &format!("I am {agent}"));
        let briefing = team.project.read(&format!("{agent}.md"));
        assert_has(&briefing, &format!("You are checked in as {agent}."));
        assert_has(&briefing, "Sell hats");
    }
    team.shows("calc status", "Nothing needs you.");
    team.project.by("ann").ok(&["ask", "human", "Felt or straw?"]);
    team.shows("calc status", "Felt or straw?");
}

#[test]
fn it_reattaches_and_starts_nobody_twice() {
    let Some(team) = Team::new() else { return };
    let mut processes = Vec::new();
    for command in ["env -u TMUX calc up ann", "env -u TMUX calc up"] {
        let screen = Screen::start(&team.terminal, 30, command);
        screen.shows("I am ann");
        screen.shows("Nothing needs you.");
        processes.push(team.panes("#{pane_pid}"));
        ["C-b", "d"].into_iter().for_each(|key| screen.press(key));
        screen.ends();
    }
    assert_eq!(processes[0].len(), 2);
    assert_eq!(processes[0], processes[1]);
    assert_eq!(team.project.json(&["up", "ann", "BOB", "bob"])["started"], json!(["bob"]));
}

#[test]
fn a_pane_that_failed_stays_to_be_read_and_can_be_started_again() {
    let Some(team) = Team::new() else { return };
    team.project.ok(&["up", "ann"]);
    team.shows("ann", "I am ann");
    team.tmux(&["send-keys", "-t", &team.pane_of("ann"), "3", "Enter"]);
    team.shows("ann", "did not check out");
    team.tmux(&["send-keys", "-t", &team.pane_of("ann"), "Enter"]);
    eventually(|| match team.panes("#{pane_dead}") {
        panes if panes == ["ann=1", "calc status=0"] => Ok(()),
        panes => Err(panes.join(" ")),
    });
    assert_eq!(team.project.json(&["up", "ann"])["started"], json!(["ann"]));
    assert_eq!(team.panes("#{pane_dead}"), ["ann=0", "calc status=0"]);
}

#[test]
fn nothing_opens_if_an_agent_cannot_be_started() {
    let Some(team) = Team::new() else { return };
    team.project.fails(&["up", "ann", "nobody"], 4, "unknown_agent");
    team.project.fails(&["up", "cy"], 4, "not_found");
    let no_tmux = team.project.with_variable("PATH", "/nowhere");
    assert_has(&no_tmux.fails(&["up"], 4, "not_found"), "tmux is not installed");
    team.project.ok(&["trust", "--revoke"]);
    assert_has(&team.project.fails(&["up"], 4, "nothing_available"), "nobody has approved");
    assert_eq!(team.panes(""), [""; 0]);
}
