use calc_core::Timestamp;
use calc_runtime::Activity;

use crate::common::{Sandbox, assert_has};
use crate::stage::{eventually, register, sample, staged};

fn at(time: &str) -> Timestamp {
    format!("2026-04-02T{time}:00Z").parse().unwrap()
}

#[test]
fn a_pane_is_listed_with_its_task_and_shows_in_status_and_the_digest() {
    staged(|project, tmux| {
        let (pane, claude) = (tmux.stand_in("claude"), project.by("claude"));
        claude.ok(&["task", "claim", &project.add("Write it")]);
        let line = format!("on T-001, in tmux {}", pane.pane);
        for command in [&["pane", "list"][..], &["digest"]] {
            assert_has(&project.ok(command), &format!("idle, {line}"));
        }
        assert_has(&project.ok(&["status"]), &format!("claude  idle  {line}"));
        assert_eq!(project.json(&["status"])["panes"][0]["task"], "T-001");
        claude.ok(&["task", "done", "T-001", "--wrote", "README.md"]);
        pane.becomes("done");
    });
}

#[test]
fn hook_reports_fill_in_for_the_screen_but_an_old_one_yields_to_it() {
    staged(|project, tmux| {
        let claude = tmux.stand_in("claude");
        register(project, "claude", |presence| presence.report(Activity::Waiting, at("09:00")));
        let state = |time| project.at(time).json(&["pane", "list"])["panes"][0]["state"].clone();
        assert_eq!([state("09:00"), state("09:01")], ["waiting", "idle"]);
        claude.shows("A redesigned dialog", "waiting");
        assert_eq!(state("09:01"), "waiting");
    });
}

#[test]
fn three_minutes_of_nothing_but_spinners_and_timers_is_stuck() {
    staged(|project, tmux| {
        let gemini = tmux.stand_in("gemini");
        register(project, "gemini", |presence| {
            presence.cli = Some(calc_runtime::AgentCli::Gemini);
            presence.report(Activity::Working, at("09:00"));
        });
        let state_at = |time, screen: &str, sign: &str| {
            gemini.folder.write("screen", screen);
            eventually(|| {
                tmux.screen(&gemini.pane).contains(sign).then_some(()).ok_or(sign.to_owned())
            });
            project.at(time).json(&["pane", "list"])["panes"][0]["state"].clone()
        };
        let first = sample("gemini/working.txt");
        let ticked = first
            .replace("⠧ Thinking... (esc to cancel, 3s)", "⠙ Musing... (esc to cancel, 3m 4s)");
        let moved = ticked.replace("do the task", "new output");
        assert_eq!(state_at("09:00", &first, "Thinking"), "working");
        assert_eq!(state_at("09:02", &ticked, "Musing"), "working");
        assert_eq!(state_at("09:03", &ticked, "Musing"), "stuck");
        assert_eq!(state_at("09:04", &moved, "new output"), "working");
        project.append(".context/agents.yaml", "panes:\n  stuck_after: 1m\n");
        assert_eq!(state_at("09:05", &moved, "new output"), "stuck");
    });
}

#[test]
fn the_orchestrator_gives_an_idle_pane_one_task_and_relieves_it_at_its_limit() {
    staged(|project, tmux| {
        let roster = "agents:\n  claude:\n    command: [absent]\n  spare:\n    command: [sh, -c, 'cp draft.txt final.txt']\n";
        project.write(".context/agents.yaml", roster);
        project.add("First");
        project.add("Second");
        let (pane, claude) = (tmux.stand_in("claude"), project.by("claude"));
        project.ok(&["orchestrate", "--once"]);
        assert_eq!(project.all_tasks("assignee"), ["claude", ""]);
        assert_eq!(pane.enters(), 1);

        project.ok(&["task", "drop", "T-002"]);
        claude.ok(&["task", "next"]);
        project.write("draft.txt", "half of it\n");
        claude.ok(&["task", "checkpoint", "T-001", "Half done", "--file", "draft.txt"]);
        pane.shows("  ⎿  You've hit your usage limit\n────────\n❯\n────────", "idle");
        eventually(|| {
            tmux.listed("claude")["limit"].is_string().then_some(()).ok_or("no limit".into())
        });
        project.ok(&["trust", "--yes"]);
        project.ok(&["orchestrate"]);
        assert_eq!(file_of(project, "final.txt"), "half of it");
    });
}

fn file_of(project: &Sandbox, name: &str) -> String {
    let task = project.task("T-001");
    project
        .git(&["show", &format!("{}:{name}", task["commit"].as_str().expect("it was submitted"))])
}
