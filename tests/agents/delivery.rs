//! Mail is marked as delivered only after it was written out whole, and reaches one session.

use std::io::Read;

use serde_json::{Value, json};

use crate::common::mcp::Client;
use crate::common::{Run, Sandbox, assert_has, assert_lacks};
use crate::session::Session;

fn state(project: &Sandbox, id: &str) -> Value {
    project.json(&["message", "show", id])["state"].take()
}

fn with_stdout_closed(place: &Sandbox, command: &str) -> std::process::Child {
    place.program("sh").args(["-c", &format!("exec calc {command} >&-")]).spawn().unwrap()
}

/// Waits for claude's request M-001, and answers it with M-002.
fn answer_as_codex(project: &Sandbox) {
    project.by("codex").ok(&["inbox", "--wait", "1m"]);
    project.by("codex").ok(&["reply", "M-001", "Port 8600"]);
}

/// Codex is checked in first, since a model does not wait long for an agent that is not running.
fn ask_and_wait(project: &Sandbox) -> Value {
    project.by("codex").ok(&["checkin"]);
    json!({"action": "ask", "to": "codex", "text": "Which port?", "wait": "1m"})
}

#[test]
fn mail_stays_queued_when_stdout_is_closed() {
    let project = Sandbox::new();
    let session = Session::started(&project, "claude", "one");
    project.ok(&["send", "claude", "Hello"]);
    project.write("hook.json", session.payload("UserPromptSubmit", json!({})));
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "any", "version": "1"}});
    let inbox = json!({"name": "message", "arguments": {"action": "inbox"}});
    let calls = [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": inbox}),
    ];
    project.write("mcp.json", calls.map(|call| format!("{call}\n")).concat());
    for command in ["inbox", "--json inbox --wait 1m", "hook claude <hook.json", "mcp <mcp.json"] {
        Run::of(with_stdout_closed(&session.shell(), command)).ok();
        assert_eq!(state(&project, "M-001"), "queued", "{command}");
    }
    // Discarding the output on purpose is a way to clear the inbox.
    let mut discard = session.shell().program("sh");
    Run::of(discard.args(["-c", "calc inbox >/dev/null"]).spawn().unwrap()).ok();
    assert_eq!(state(&project, "M-001"), "delivered");
}

#[test]
fn a_reply_stays_queued_when_the_askers_stdout_is_closed() {
    let project = Sandbox::new();
    let asker = with_stdout_closed(&project.by("claude"), "ask codex Port --wait 1m");
    answer_as_codex(&project);
    assert_has(&Run::of(asker).ok().stderr, "the mail stays queued");
    assert_has(&project.by("claude").ok(&["inbox"]), "Port 8600");
}

#[test]
fn mail_stays_queued_when_the_mcp_client_has_closed_its_pipe() {
    let project = Sandbox::new();
    let mut asker = Client::connect(&project, "claude-code");
    asker.replies.take();
    asker.start("message", ask_and_wait(&project));
    answer_as_codex(&project);
    drop(asker);
    assert_eq!(state(&project, "M-002"), "queued");

    let mut reader = Client::connect(&project, "claude-code");
    reader.replies.take();
    reader.start("message", json!({"action": "inbox"}));
    drop(reader);
    assert_eq!(state(&project, "M-002"), "queued");

    let read = Client::connect(&project, "claude-code").call("message", json!({"action": "inbox"}));
    assert_has(&read.unwrap(), "Port 8600");
    assert_eq!(state(&project, "M-002"), "delivered");
}

#[test]
fn a_cancelled_mcp_inbox_takes_no_mail() {
    let project = Sandbox::new();
    let mut client = Client::connect(&project, "claude-code");
    client.start("message", json!({"action": "inbox", "wait": "1m"}));
    let cancel = json!({"requestId": 1});
    client.send(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": cancel}));
    project.ok(&["send", "claude", "Hello"]);
    drop(client);
    assert_eq!(state(&project, "M-001"), "queued");
}

#[test]
fn the_reply_that_an_mcp_ask_returned_is_not_delivered_again() {
    let project = Sandbox::new();
    let mut client = Client::connect(&project, "claude-code");
    client.start("message", ask_and_wait(&project));
    answer_as_codex(&project);
    assert_has(&client.finish().unwrap(), "Port 8600");
    assert_eq!(client.call("message", json!({"action": "inbox"})).unwrap(), "No new messages.");
}

#[test]
fn a_hook_leaves_alone_the_mail_that_a_slow_inbox_is_printing() {
    let project = Sandbox::new();
    let first = Session::started(&project, "claude", "first");
    project.ok(&["send", "claude", "Deploy now"]);
    project.run_with_input(&["send", "claude", "-"], "fills the pipe ".repeat(30_000)).ok();
    let mut inbox = first.shell().spawn(&["inbox"]);
    inbox.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();

    // It returns while the inbox is still stuck, with the rest of what it had to say.
    let told = Session::new(&project, "claude", "second").prompt();
    assert_has(&told, "checked in as claude-2");
    assert_lacks(&told, "[CALC] New messages");

    assert_has(&Run::of(inbox).ok().stdout, "Deploy now");
    assert_eq!(project.json(&["message", "show", "M-001"])["delivered_to"], json!(["claude"]));
}
