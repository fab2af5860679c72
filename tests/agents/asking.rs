//! Asking agents that may not be running, asking all of them, and talk that does not end.

use std::io::{BufRead, BufReader};

use serde_json::json;

use crate::common::mcp::Client;
use crate::common::{Run, Sandbox, assert_has, column};
use crate::session::Session;

#[test]
fn ask_says_at_once_that_its_recipient_is_not_running() {
    let project = Sandbox::new();
    let warning = |to: &str| project.by("claude").run(&["ask", to, "Well?"]).ok().stderr;
    assert_has(&warning("codex"), "codex is not running");
    assert_has(&warning("all"), "no other agent is running");
    assert_eq!(warning("human"), "");
    let session = Session::started(&project, "codex", "one");
    assert_eq!([warning("codex"), warning("all")], ["", ""]);
    session.end("logout");
    assert_has(&warning("codex"), "`calc consult codex TEXT`");
    project.by("gemini").ok(&["checkin"]);
    assert_eq!(warning("gemini"), "");
}

#[test]
fn a_person_may_wait_on_for_an_absent_agent_but_a_model_is_not_kept_waiting() {
    let project = Sandbox::new();
    let mut person = project.spawn(&["ask", "codex", "Well?", "--wait", "1h"]);
    let mut warnings = BufReader::new(person.stderr.take().unwrap()).lines();
    assert_has(&warnings.next().unwrap().unwrap(), "codex is not running");

    let shell = project.with_variable("CLAUDECODE", "1");
    let by_shell = shell.spawn(&["ask", "codex", "Well?", "--wait", "1h"]);
    let ask = json!({"action": "ask", "to": "codex", "text": "Well?", "wait": "1h"});
    let by_mcp = Client::connect(&project, "claude-code").call("message", ask).unwrap_err();
    assert_has(&by_mcp, "the consult tool starts an agent");
    assert_eq!(Run::of(by_shell).status, 5);

    project.by("codex").ok(&["reply", "M-001", "Here now"]);
    assert_has(&Run::of(person).ok().stdout, "Here now");
}

#[test]
fn a_wait_on_all_can_collect_every_reply() {
    let project = Sandbox::new();
    let [claude, codex, gemini] = ["claude", "codex", "gemini"].map(|name| project.by(name));
    codex.ok(&["checkin"]);
    gemini.ok(&["checkin"]);
    let asker = claude.spawn(&["--json", "ask", "all", "Port?", "--wait", "1h", "--every"]);
    codex.ok(&["inbox", "--wait", "1m"]);
    gemini.ok(&["reply", "1", "Seen", "--ack"]);
    codex.ok(&["reply", "1", "8600"]);
    gemini.ok(&["reply", "1", "No idea", "--decline"]);
    let replies = Run::of(asker).ok().json()["replies"].take();
    assert_eq!(column(&replies, "text"), ["8600", "No idea"]);
    assert_eq!(column(&replies, "outcome"), ["answered", "declined"]);
    assert_eq!(column(&claude.json(&["inbox"])["messages"], "text"), ["Seen"]);

    let asker = claude.spawn(&["ask", "all", "Host?", "--wait", "5s", "--every"]);
    codex.ok(&["inbox", "--wait", "1m"]);
    codex.ok(&["reply", "5", "localhost"]);
    let partial = Run::of(asker).ok();
    assert_has(&partial.stdout, "codex answered in M-006:\n> localhost");
    assert_has(&partial.stderr, "gemini has not replied");
}

/// Each of three agents writes to the next, a round every `minutes`. Returns whether the last
/// message was quiet.
fn go_round(project: &Sandbox, rounds: std::ops::Range<u32>, minutes: u32) -> bool {
    let turns = [("claude", "codex"), ("codex", "gemini"), ("gemini", "claude")];
    let sent = rounds.flat_map(|round| {
        let now = project.at(&format!("09:{:02}", round * minutes));
        turns.map(|(from, to)| now.by(from).json(&["send", to, "Thanks!"])["quiet"] == true)
    });
    sent.fold(false, |_, is_quiet| is_quiet)
}

#[test]
fn runaway_talk_is_stored_and_put_to_the_person_once() {
    let project = Sandbox::new().at("09:20");
    assert!(!go_round(&project, 0..12, 1));
    assert!(go_round(&project, 12..16, 1));
    assert_eq!(
        project.json(&["message", "list", "--all"])["messages"].as_array().unwrap().len(),
        48
    );
    let needs = project.json(&["status"])["needs"].take();
    assert_eq!(column(&needs, "kind"), ["runaway"]);
    assert_has(&column(&needs, "text")[0], "claude, codex, gemini keep answering each other");
    assert_has(&project.read(".context/STATE.md"), "H-001 Runaway talk");
    assert_has(&project.by("codex").run(&["send", "claude", "Hi"]).stderr, "wakes nobody");
    assert_eq!(project.by("codex").json(&["send", "human", "Help"])["quiet"], false);
    assert_eq!(project.by("human").json(&["send", "codex", "Stop"])["quiet"], false);

    project.by("human").ok(&["dismiss", "H-001"]);
    assert!(!go_round(&project, 20..23, 1));
}

#[test]
fn slow_or_one_sided_talk_is_no_runaway() {
    let project = Sandbox::new();
    assert!(!go_round(&project, 0..20, 2));
    for number in 0..30 {
        let to = ["codex", "gemini"][number % 2];
        assert_eq!(project.at("11:00").by("claude").json(&["send", to, "Do this"])["quiet"], false);
    }
}
