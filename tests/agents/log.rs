//! The log that `CALC_LOG` turns on.

use serde_json::json;

use crate::common::mcp::Client;
use crate::common::{Sandbox, assert_has, assert_lacks};
use crate::session::Session;

const LOG: &str = ".context/local/calc.log";

fn logging() -> Sandbox {
    Sandbox::new().with_variable("CALC_LOG", "1")
}

fn last_line(project: &Sandbox) -> String {
    project.read(LOG).lines().last().unwrap().to_owned()
}

#[test]
fn nothing_is_logged_unless_it_is_asked_for() {
    let project = Sandbox::new();
    Session::started(&project, "claude", "one");
    project.with_variable("CALC_LOG", "0").add("Quietly");
    assert!(!project.path(LOG).exists());
}

#[test]
fn the_log_says_why_a_hook_was_silent() {
    let project = logging();
    let session = Session::started(&project, "claude", "one");
    assert_has(
        &last_line(&project),
        r#"event="SessionStart" session="one" outcome="answered" took="#,
    );
    session.after_tool();
    assert_has(&last_line(&project), "had nothing to say");
    session.fire("Sneeze", json!({}));
    assert_has(
        &last_line(&project),
        r#"event="Sneeze" session="one" outcome="ignored: not an event"#,
    );
    Session::new(&project.with_variable("CALC_OFF", "1"), "claude", "one").prompt();
    assert_has(&last_line(&project), "CALC_OFF is set");
    project.run_with_input(&["hook", "claude"], "{ cut short").ok();
    assert_has(&last_line(&project), r#"its input cannot be parsed cli="claude" bytes=11"#);

    let writer = std::fs::File::open(project.path(".context/lock")).unwrap();
    writer.lock().unwrap();
    assert!(session.fire("PreToolUse", session.edit_tool("a.rs")).is_null());
    assert_has(
        &last_line(&project),
        r#"event="PreToolUse" session="one" outcome="failed" error="busy""#,
    );
    assert_has(&project.read(LOG), r#"operation op="lock" via="hook" actor="claude" error="busy""#);
}

#[test]
fn the_log_has_what_was_done_and_nothing_that_was_said() {
    let project = logging().with_variable("CALC_BUS_TOKEN", "hush-token");
    let session = Session::started(&project, "claude", "one");
    project.ok(&["send", "claude", "hush, a message"]);
    session.fire("UserPromptSubmit", json!({"prompt": "hush, a prompt"}));
    session.stop("hush, a reply");
    assert_has(&project.fails(&["task", "show", "hush"], 4, "not_found"), "hush");
    project.run(&["join", "postgres://user:hush@"]);
    project.run_with_input(&["hook", "claude"], "hush, not JSON").ok();
    let mut client = Client::connect(&project, "codex");
    client.call("task", json!({"action": "add", "title": "hush, a title"})).unwrap();
    client.call("task", json!({"action": "claim", "id": "hush"})).unwrap_err();
    client.call("checkout", json!({"summary": "hush, the first"})).unwrap();
    project.write(".git/calc/HEAD", "garbage");
    client.call("checkout", json!({"summary": "hush, a summary"})).unwrap();
    drop(client);

    let log = project.read(LOG);
    for line in [
        r#"operation op="send" via="command" actor="script" took="#,
        r#"mail delivered to="claude" ids="M-001""#,
        r#"op="add_task" via="mcp""#,
        "snapshot taken=true",
        "snapshot failed error=",
    ] {
        assert_has(&log, line);
    }
    assert_lacks(&log, "hush");
}

#[test]
fn the_log_is_rotated_by_size() {
    let project = logging();
    for round in ["first", "later"] {
        project.write(LOG, format!("{round} line\n").repeat(100_000));
        project.add("One more");
        assert!(project.read(&format!("{LOG}.1")).starts_with(round));
        assert_eq!(project.read(LOG).lines().count(), 1);
    }
    assert!(!project.path(&format!("{LOG}.2")).exists());
}

#[test]
fn a_link_in_place_of_the_log_is_not_followed() {
    let project = logging();
    project.write("notes.txt", "mine");
    std::os::unix::fs::symlink(project.path("notes.txt"), project.path(LOG)).unwrap();
    project.add("Still works");
    assert_eq!(project.read("notes.txt"), "mine");
}
