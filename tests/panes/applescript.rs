//! The AppleScript driver, against a stand-in for `osascript`. The scripts themselves do not run here.

use std::os::unix::fs::PermissionsExt;

use crate::common::{CALC, Sandbox, assert_has, assert_lacks};
use crate::stage::{register, sample};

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

fn in_terminal(program: &str, tty: &str) -> (Sandbox, Sandbox) {
    let project = Sandbox::new();
    let tools = project.cd("../tools");
    tools.write("osascript", OSASCRIPT);
    tools.write("calls", "");
    std::fs::set_permissions(tools.path("osascript"), PermissionsExt::from_mode(0o755)).unwrap();
    register(&project, "claude", |presence| {
        (presence.terminal.program, presence.terminal.tty) =
            (Some(program.into()), Some(tty.into()));
    });
    let calc = CALC.trim_end_matches("/calc");
    let path = format!("{}:{calc}:{}", tools.dir.display(), std::env::var("PATH").unwrap());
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
