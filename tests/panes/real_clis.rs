//! The real CLIs in tmux, with their real hooks. Only their model is a mock.

use std::sync::mpsc::channel;

use serde_json::json;

use crate::common::agents::{Agents, Step};
use crate::common::{Sandbox, assert_has, assert_lacks};
use crate::stage::{Tmux, eventually};

fn each_state_is_seen_and_only_an_idle_pane_is_typed_into(cli: &str, options: &str) {
    let Some(agents) = Agents::in_project(&Sandbox::new()) else { return };
    let (project, model) = (&agents.sandbox, agents.model(cli));
    let Some(tmux) = Tmux::start(project) else { return };
    project.ok(&["install", cli]);
    // opencode asks for no approval unless it is told to.
    project.write("opencode.json", json!({"permission": {"bash": "ask"}}).to_string());
    let (answer, may_answer) = channel::<()>();
    model.queue([Step::lazy(move |_| {
        let _ = may_answer.recv();
        Step::say("Hello.")
    })]);
    let pane = tmux.open(&format!("{cli} {options} 'Say hello'"));
    let keys = |keys: &[&str]| tmux.run(&[&["send-keys", "-t", &pane], keys].concat());
    let shows = |text: &str| {
        eventually(|| {
            Some(tmux.screen(&pane)).filter(|screen| !screen.contains(text)).map_or(Ok(()), Err)
        })
    };
    // The screen alone must tell, with no help from the hooks.
    let screen_says = |state: &str| {
        eventually(|| {
            let screen = tmux.run(&["capture-pane", "-ep", "-t", &pane]);
            let said = project.run_with_input(&["pane", "classify", cli], screen).stdout;
            (said.trim() == state)
                .then_some(())
                .ok_or_else(|| format!("{said}{}", tmux.screen(&pane)))
        });
        tmux.await_state(cli, &pane, state);
    };

    screen_says("working");
    drop(answer);
    shows("Hello.");
    screen_says("idle");

    keys(&["half typed"]);
    shows("half typed");
    screen_says("drafting");
    assert_has(&project.fails(&["pane", "inject", cli, "MARK_FIRST"], 3, "refused"), "unsent text");
    assert_lacks(&tmux.screen(&pane), "[calc]");
    keys(&["C-u"]);
    screen_says("idle");

    let asked = model.requests().len();
    model.queue([Step::ShellWithApproval("touch made.txt".into())]);
    project.ok(&["pane", "inject", cli, "!MARK_SECOND"]);
    screen_says("waiting");
    let requests = model.requests().split_off(asked);
    assert_eq!(requests.len(), 1);
    for heard in ["MARK_FIRST", "!MARK_SECOND", "You have mail"] {
        assert_eq!(requests[0].matches(heard).count(), 1, "{heard}");
    }
    assert_eq!(project.json(&["message", "show", "M-002"])["state"], "delivered");

    assert_has(&project.fails(&["pane", "inject", cli, "MARK_THIRD"], 3, "refused"), "dialog");
    std::thread::sleep(std::time::Duration::from_secs(1));
    screen_says("waiting");
    assert!(!project.path("made.txt").exists());
    assert_eq!(model.requests().len(), asked + 1);
    // Enter does approve it, so the checks above could have failed.
    keys(&["Enter"]);
    eventually(|| {
        project.path("made.txt").exists().then_some(()).ok_or_else(|| tmux.screen(&pane))
    });
    screen_says("idle");

    // In Gemini CLI, Ctrl-Z is undo.
    if cli == "gemini" {
        return;
    }
    keys(&["C-z"]);
    shows("Stopped");
    assert_has(
        &project.fails(&["pane", "inject", cli, "MARK_LAST"], 3, "refused"),
        "left its pane",
    );
    keys(&["fg", "Enter"]);
    tmux.await_state(cli, &pane, "idle");
}

#[test]
fn claude() {
    each_state_is_seen_and_only_an_idle_pane_is_typed_into("claude", "--permission-mode manual");
}

#[test]
fn codex() {
    each_state_is_seen_and_only_an_idle_pane_is_typed_into(
        "codex",
        "--no-daemon --dangerously-bypass-hook-trust",
    );
}

#[test]
fn gemini() {
    each_state_is_seen_and_only_an_idle_pane_is_typed_into("gemini", "-i");
}

#[test]
fn copilot() {
    each_state_is_seen_and_only_an_idle_pane_is_typed_into("copilot", "-i");
}

#[test]
fn opencode() {
    each_state_is_seen_and_only_an_idle_pane_is_typed_into("opencode", "--prompt");
}

#[test]
fn a_waiting_mcp_ask_of_each_cli_wakes_its_recipient() {
    for (cli, recipient) in [
        ("claude", "codex"),
        ("codex", "gemini"),
        ("gemini", "claude"),
        ("copilot", "claude"),
        ("opencode", "claude"),
    ] {
        let Some(agents) = Agents::in_project(&Sandbox::new()) else { return };
        let project = &agents.sandbox;
        let Some(tmux) = Tmux::start(project) else { return };
        project.ok(&["install", cli]);
        let stand_in = tmux.stand_in(recipient);
        let ask = json!({"action": "ask", "to": recipient, "text": "Which port?", "wait": "50s"});
        let requests = std::thread::scope(|scope| {
            scope.spawn(|| {
                stand_in.hears("Which port?");
                project.by(recipient).ok(&["reply", "M-001", "MARK_ANSWER"]);
            });
            agents.play(cli, &project.dir, [Step::Mcp("message", ask), Step::say("Thanks.")])
        });
        assert_has(&requests[1], "answered in M-002");
        assert_eq!(
            requests[1].matches("MARK_ANSWER").count(),
            1,
            "the next hook must not repeat it"
        );
    }
}
