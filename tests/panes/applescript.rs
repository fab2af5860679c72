//! The AppleScript driver, against a stand-in for `osascript`. The scripts themselves do not run here.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::common::agents::{Agents, Step};
use crate::common::{CALC, Sandbox, assert_has, assert_lacks};
use crate::stage::{Tmux, eventually, register, sample};

/// Logs each call, and keeps an input line as the application that the script names would.
const OSASCRIPT: &str = r#"#!/bin/sh
cd "$(dirname "$0")" && cat > script && cat script >> scripts
[ "$2" = capture ] || echo "$2|$3|$4" >> calls
case $2 in
  capture) printf 'A title\r'; cat screen 2>/dev/null || printf '────────\r❯ %s\r────────\r' "$(cat line)" ;;
  paste) if grep -q iTerm2 script; then printf %s "$4" > line; echo typed; else echo unable; fi ;;
  enter) if [ -n "$4" ]; then printf '────────\r❯\r────────\r  esc to interrupt' > screen; fi
         : > line; calc -C ../project --as claude inbox >/dev/null ;;
esac
"#;

/// Terminal.app over a tmux pane: plain text out, and text with its Return in one write.
const TERMINAL_APP: &str = r#"#!/bin/sh
tmux="tmux -u -S $HOME/tmux"
case $2 in
  capture) echo; $tmux capture-pane -p ;;
  paste) echo unable ;;
  enter) $tmux send-keys -l "$4$(printf '\r')"; echo "[$4]" >> "$HOME/typed" ;;
esac
"#;

fn install(folder: &Sandbox, name: &str, script: &str) {
    folder.write(name, script);
    std::fs::set_permissions(folder.path(name), PermissionsExt::from_mode(0o755)).unwrap();
}

fn in_terminal(program: &str, tty: &str) -> (Sandbox, Sandbox) {
    let project = Sandbox::new();
    let tools = project.cd("../tools");
    install(&tools, "osascript", OSASCRIPT);
    tools.write("calls", "");
    register(&project, "claude", |presence| {
        (presence.terminal.program, presence.terminal.tty) =
            (Some(program.into()), Some(tty.into()));
    });
    let calc = CALC.trim_end_matches("/calc");
    let path = format!("{}:{calc}:{}", tools.dir.display(), crate::common::outer_path());
    (project.with_variable("PATH", &path), tools)
}

#[test]
fn text_goes_as_an_argument_and_never_into_the_script() {
    let (tty, nudge) = (
        r#"/dev/ttys004" & beep & ""#,
        "[calc] You have mail. If it is not shown here, run: calc inbox",
    );
    for (program, calls) in [
        ("iTerm.app", format!("paste|{tty}|{nudge}\nenter|{tty}|\n")),
        ("Apple_Terminal", format!("paste|{tty}|{nudge}\nenter|{tty}|{nudge}\n")),
    ] {
        let (project, tools) = in_terminal(program, tty);
        assert_eq!(project.json(&["pane", "inject", "claude", "hello"])["state"], "delivered");
        assert_eq!(tools.read("calls"), calls);
        assert_lacks(&tools.read("scripts"), "ttys004");
        assert_lacks(&tools.read("scripts"), "You have mail");
    }
}

#[test]
fn a_dialog_gets_no_key() {
    let (project, tools) = in_terminal("Apple_Terminal", "/dev/ttys004");
    tools.write("screen", sample("claude/permission-command.txt"));
    assert_has(&project.ok(&["pane", "list"]), "waiting, in Terminal /dev/ttys004");
    assert_has(&project.fails(&["pane", "inject", "claude", "hello"], 3, "refused"), "dialog");
    assert_eq!(tools.read("calls"), "");
}

#[test]
fn a_terminal_that_does_not_answer_costs_no_briefing() {
    let (project, tools) = in_terminal("Apple_Terminal", "/dev/ttys004");
    // Each leaves a mark if it is waited for as long as a CLI waits for its hook.
    for program in ["osascript", "tmux"] {
        install(
            &tools,
            program,
            "#!/bin/sh\necho $0 >> \"$HOME/asked\"\nexec >&- 2>&-\nsleep 9\necho >> \"$HOME/waited\"\n",
        );
    }
    for (agent, pane) in [("gemini", "%1"), ("local", "%2")] {
        register(&project, agent, |presence| {
            presence.terminal.tty = Some(format!("/dev/ttys00{}", &pane[1..]));
            presence.terminal.tmux_socket = Some(tools.path("socket"));
            presence.terminal.tmux_pane = Some(pane.into());
        });
    }
    let start = json!({"hook_event_name": "SessionStart", "session_id": "one"});
    let briefing = project.run_with_input(&["hook", "codex"], start.to_string()).ok().stdout;
    for pane in ["claude     idle", "gemini     idle, in tmux %1", "local      idle"] {
        assert_has(&briefing, pane);
    }
    assert_lacks(&project.read("../home/asked"), "osascript");
    assert!(!project.home().join("waited").exists());
}

#[test]
fn only_the_latest_suggestion_is_not_a_draft() {
    let (project, tools) = in_terminal("iTerm.app", "/dev/ttys004");
    let fire = |event: &str, agent_type: &str| {
        let payload = json!({"hook_event_name": event, "session_id": "claude",
            "agent_type": agent_type, "last_assistant_message": "run the tests"});
        project.run_with_input(&["hook", "claude"], payload.to_string()).ok();
    };
    let state_with = |line: &str| {
        tools.write("line", line);
        project.json(&["pane", "list"])["panes"][0]["state"].take()
    };
    register(&project, "claude", |presence| presence.cli_sessions.push("claude".into()));
    fire("SubagentStop", "Explore");
    assert_eq!(state_with("run the tests"), "drafting");
    fire("SubagentStop", "");
    assert_eq!(state_with("run the tests"), "idle");
    assert_eq!(state_with("run the tests twice"), "drafting");
    fire("UserPromptSubmit", "");
    assert_eq!(state_with("run the tests"), "drafting");
}

/// Starts a real CLI in what passes for Terminal.app, and wakes it once it shows any `suggestion`.
/// Returns what was typed, with each `do script` in brackets.
fn woken_in_terminal_app(
    cli: &str,
    command: &str,
    suggestion: Option<&'static str>,
) -> Option<String> {
    let agents = Agents::in_project(&Sandbox::new())?;
    let (project, model) = (&agents.sandbox, agents.model(cli));
    let tmux = Tmux::start(project)?;
    install(&project.cd("../bin"), "osascript", TERMINAL_APP);
    project.ok(&["install", cli]);
    model.queue([Step::say("Hello."), Step::say("Hello again.")]);
    // Claude does not show a suggestion that arrives before its turn has ended on the screen.
    let (suggest, suggested) = std::sync::mpsc::channel();
    if suggestion.is_some() {
        model.queue([Step::lazy(move |request| {
            let reply = suggested.recv().ok().filter(|_| request.contains("SUGGESTION"));
            Step::say(reply.unwrap_or("Fine."))
        })]);
    }
    let pane = tmux.open(&format!("unset TMUX; TERM_PROGRAM=Apple_Terminal {command} 'Say hello'"));
    let wait_until = |text: &str, state: &str| {
        eventually(|| {
            let (screen, listed) = (tmux.screen(&pane), tmux.listed(cli));
            let is_ready = screen.contains(text) && listed["state"] == state;
            is_ready.then_some(()).ok_or(format!("{listed}\n{screen}"))
        })
    };
    wait_until("Hello.", "idle");
    if let Some(suggestion) = suggestion {
        // It suggests a prompt only after its second turn.
        tmux.run(&["send-keys", "-t", &pane, "-l", "Once more"]);
        wait_until("Once more", "drafting");
        tmux.run(&["send-keys", "-t", &pane, "Enter"]);
        eventually(|| {
            let screen = tmux.screen(&pane);
            (screen.matches("· done").count() == 2).then_some(()).ok_or(screen)
        });
        suggest.send(suggestion).unwrap();
        wait_until(suggestion, "idle");
    }
    assert_has(tmux.listed(cli)["pane"].as_str().unwrap(), "Terminal /dev/");
    project.ok(&["pane", "inject", cli, "MARK_MAIL"]);
    eventually(|| {
        let heard = model.requests().into_iter().find(|request| request.contains("MARK_MAIL"));
        let is_once = heard.is_some_and(|request| request.matches("You have mail").count() == 1);
        is_once.then_some(()).ok_or_else(|| tmux.screen(&pane))
    });
    Some(project.read("../home/typed"))
}

#[test]
fn claude_is_woken_in_terminal_app_past_its_suggestion() {
    let command = "CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION=1 claude --permission-mode acceptEdits";
    woken_in_terminal_app("claude", command, Some("run the tests"));
}

#[test]
fn codex_and_gemini_get_a_second_return_in_terminal_app() {
    let codex = "codex --no-daemon --dangerously-bypass-hook-trust";
    for (cli, command) in [("codex", codex), ("gemini", "gemini -i")] {
        let Some(typed) = woken_in_terminal_app(cli, command, None) else { return };
        assert!(typed.ends_with("calc inbox]\n[]\n"), "{cli}: {typed}");
    }
}
