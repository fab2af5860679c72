//! Usage limits on a screen, and `calc run --failover` in a terminal.

use serde_json::json;

use crate::common::agents::{Agents, Step, reset_in};
use crate::common::{Sandbox, assert_has};
use crate::stage::{Tmux, eventually, staged};

#[track_caller]
fn shows(tmux: &Tmux, pane: &str, text: &str) {
    eventually(|| Some(tmux.screen(pane)).filter(|it| !it.contains(text)).map_or(Ok(()), Err));
}

#[test]
fn a_notice_that_stays_on_the_screen_after_its_reset_benches_nobody() {
    staged(|project, tmux| {
        let claude = tmux.stand_in("claude");
        claude
            .folder
            .write("screen", "  ⎿  You've hit your limit · resets 11am\n────────\n❯\n────────");
        shows(tmux, &claude.pane, "resets 11am");
        for (time, until) in [("09:00", "2026-04-02T11:00"), ("11:30", "")] {
            project.at(time).ok(&["status"]);
            assert_eq!(project.at(time).out_until("claude"), until, "at {time}");
        }
    });
}

#[test]
fn each_real_cli_is_relieved_at_its_limit_if_the_person_agrees() {
    let Some(agents) = Agents::subscribed(&Sandbox::new()) else { return };
    let project = &agents.sandbox;
    let Some(tmux) = Tmux::start(project) else { return };
    let last = json!({"interactive": ["touch", "started"]});
    let roster =
        json!({"agents": {"codex": {}, "claude": {}, "gemini": {}, "last": last}, "routing": []});
    project.write(".context/agents.yaml", roster.to_string());
    project.ok(&["trust", "--yes"]);
    project.ok(&["install", "claude", "codex", "gemini"]);
    let turns = [("codex", "claude", 2), ("claude", "gemini", 80), ("gemini", "last", 4)];
    let turns = turns.map(|(cli, next, hours)| (cli, next, reset_in(hours)));
    for (cli, _, (resets_at, _)) in &turns {
        let step = Step::Read(project.path("README.md")).after_saying(&format!("MARK_{cli}"));
        agents.model(cli).queue([step, Step::Limit { resets_at: *resets_at }]);
    }

    let pane =
        tmux.open("calc run codex --failover -- --dangerously-bypass-hook-trust 'Parse the dates'");
    for (cli, next, (_, minute)) in &turns {
        shows(&tmux, &pane, &format!("Go on with {next}?"));
        println!("{}", tmux.screen(&pane));
        assert_eq!(project.out_until(cli), *minute, "{}", project.agent(cli));
        tmux.run(&["send-keys", "-t", &pane, if *next == "last" { "n" } else { "y" }, "Enter"]);
    }
    shows(&tmux, &pane, "calc run last --take-over gemini");
    assert!(!project.path("started").exists());
    assert_has(&agents.model("claude").requests()[0], "MARK_codex");
    for told in ["MARK_claude", "Parse the dates"] {
        assert_has(&agents.model("gemini").requests()[0], told);
    }
}
