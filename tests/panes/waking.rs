//! What each front end does about idle agents and their panes.

use serde_json::json;

use crate::common::mcp::Client;
use crate::common::served::Served;
use crate::common::{Sandbox, assert_has};
use crate::stage::{eventually, staged};

/// Fires a hook of a Codex session, and returns what it printed.
fn codex_hook(project: &Sandbox, event: &str) -> String {
    let event = json!({"hook_event_name": event, "session_id": "sender", "cwd": project.dir});
    project.run_with_input(&["hook", "codex"], event.to_string()).ok().stdout
}

#[test]
fn dropping_a_task_wakes_the_agent_whose_task_came_after_it() {
    staged(|project, tmux| {
        let claude = tmux.stand_in("claude");
        project.add("First");
        project.ok(&["task", "add", "Second", "--after", "1", "--to", "claude"]);
        assert_eq!(claude.keys(), "");
        assert_has(&project.run(&["task", "drop", "1"]).ok().stderr, "claude was woken");
        assert_has(&claude.keys(), "calc task next\n");
    });
}

#[test]
fn an_mcp_tool_types_nothing_and_the_next_hook_wakes_even_after_a_timeout() {
    staged(|project, tmux| {
        let claude = tmux.stand_in("claude");
        let ask = json!({"action": "ask", "to": "claude", "text": "Look", "wait": "1s"});
        let failure = Client::connect(project, "codex").call("message", ask).unwrap_err();
        assert_has(&failure, "timed_out");
        assert_eq!(claude.keys(), "");
        codex_hook(project, "Stop");
        claude.hears("Look");
    });
}

#[test]
fn an_mcp_ask_wakes_its_recipient_while_it_waits() {
    staged(|project, tmux| {
        let (claude, project) = (tmux.stand_in("claude"), &project.with_variable("CALC_LOG", "1"));
        codex_hook(project, "UserPromptSubmit");
        let mut codex = Client::connect(project, "codex");
        codex.start(
            "message",
            json!({"action": "ask", "to": "claude", "text": "Port?", "wait": "3m"}),
        );
        claude.hears("Port?");
        project.by("claude").ok(&["reply", "M-001", "8600"]);
        assert_has(&codex.finish().unwrap(), "8600");

        codex_hook(project, "Stop");
        let lock = std::fs::File::open(project.path(".context/local/wake-worker.lock")).unwrap();
        eventually(|| lock.try_lock().map_err(|_| "the worker outlives the turn".to_owned()));
        assert_has(&project.read(".context/local/calc.log"), r#"wake handle="claude" woken=true"#);
    });
}

#[test]
fn a_write_on_the_board_wakes_its_recipient() {
    staged(|project, tmux| {
        let (claude, bus) = (tmux.stand_in("claude"), Served::start(project));
        bus.post("/board/api/run/send", &json!({"to": "claude", "text": "Look"}));
        claude.hears("Look");
    });
}

#[test]
fn every_briefing_lists_the_panes_within_its_budget() {
    staged(|project, tmux| {
        let claude = tmux.stand_in("claude");
        let mut client = Client::connect(project, "gemini");
        let mut texts = vec![codex_hook(project, "SessionStart")];
        for name in ["checkin", "digest", "status"] {
            texts.extend([project.ok(&[name]), client.call(name, json!({})).unwrap()]);
        }
        for text in texts {
            assert_has(&text, &format!("in tmux {}", claude.pane));
        }

        for number in 0..12 {
            project.ok(&["decide", &format!("Rule {number}"), "--why", &"Because ".repeat(9)]);
        }
        for budget in (300..700).step_by(20) {
            let text = project.ok(&["checkin", "--charter", "--budget", &budget.to_string()]);
            assert!(text.len() <= budget && text.contains("## Panes"), "{budget}: {text}");
        }
    });
}

#[test]
fn a_comment_wakes_the_owner_of_the_task() {
    staged(|project, tmux| {
        let claude = tmux.stand_in("claude");
        project.add("Tidy up");
        project.by("claude").ok(&["task", "claim", "1"]);
        assert_eq!(claude.keys(), "");
        project.ok(&["task", "comment", "1", "Leave the README alone"]);
        assert_has(&claude.keys(), "calc inbox");
    });
}

#[test]
fn runaway_talk_wakes_nobody_until_a_person_dismisses_it() {
    staged(|project, tmux| {
        project.replace(".context/agents.yaml", "talk_limit: 12", "talk_limit: 2");
        for _ in 0..4 {
            project.by("codex").ok(&["send", "claude", "Thanks"]);
            project.by("claude").ok(&["inbox"]);
            project.by("claude").ok(&["send", "codex", "No, thank you"]);
        }
        let claude = tmux.stand_in("claude");
        project.by("codex").ok(&["send", "claude", "Thanks again"]);
        project.by("codex").run(&["send", "claude", "Really", "--urgent"]);
        project.ok(&["pane", "wake"]);
        assert_eq!(claude.keys(), "");
        project.ok(&["dismiss", "H-001"]);
        project.by("codex").ok(&["send", "claude", "Some news"]);
        claude.hears("Some news");
    });
}
