//! Usage limits and quotas in interactive sessions, and what the other agents are told of them.

use serde_json::{Value, json};

use crate::common::mcp::Client;
use crate::common::{Sandbox, assert_has, assert_lacks};
use crate::session::Session;

/// 2026-04-02 13:00 UTC.
const ONE_PM: u64 = 1_775_134_800;

fn claude_is_stopped(claude: &Session, error: &str, notice: &str) {
    claude.fire("StopFailure", json!({"error": error, "last_assistant_message": notice}));
}

fn codex_line(time: &str, payload: Value) -> Value {
    json!({"type": "event_msg", "timestamp": format!("2026-04-02T{time}:00Z"), "payload": payload})
}

fn codex_limit(time: &str, notice: &str) -> Value {
    let error = json!({"codex_error_info": "usage_limit_exceeded", "message": notice});
    codex_line(time, json!({"type": "task_complete", "error": error}))
}

fn codex_quota(time: &str, percent: u32) -> Value {
    let window = json!({"used_percent": percent, "window_minutes": 300, "resets_at": ONE_PM});
    let used = json!({"total_token_usage": {"total_tokens": percent}, "last_token_usage": {"total_tokens": 1}});
    codex_line(
        time,
        json!({"type": "token_count", "info": used, "rate_limits": {"primary": window}}),
    )
}

/// A session that is in the middle of T-001, and has a.rs locked.
fn at_work(project: &Sandbox, cli: &'static str) -> Session {
    let session = Session::started(project, cli, cli);
    session.ask("Parse the dates");
    session.shell().ok(&["task", "claim", &project.add("Parse dates")]);
    session.edit("a.rs").unwrap();
    session.shell().ok(&["lock", "a.rs"]);
    session.after_writing(&[]);
    session
}

#[test]
fn a_refusal_says_that_the_holder_is_out_and_its_one_step_takes_the_work_over() {
    let project = Sandbox::new().at("09:00");
    let (claude, codex) = (at_work(&project, "claude"), Session::started(&project, "codex", "c"));
    assert_lacks(&codex.edit("a.rs").unwrap_err(), "handover");
    claude_is_stopped(&claude, "rate_limit", "You've hit your limit · resets 3pm (Europe/Paris)");

    let mut over_mcp = Client::connect(&project, "gemini-cli-mcp-client");
    let refusal = over_mcp.call("task", json!({"action": "claim", "id": "T-001"})).unwrap_err();
    assert_has(&refusal, "handover");
    assert_lacks(&refusal, "calc task");
    for refusal in [
        codex.edit("a.rs").unwrap_err(),
        codex.shell().fails(&["task", "claim", "T-001"], 3, "taken"),
        codex.shell().fails(&["task", "next"], 4, "nothing_available"),
    ] {
        assert_has(&refusal, "claude is at its usage limit until 2026-04-02 13:00Z");
        assert_has(&refusal, "`calc task handover T-001 --to codex`");
    }
    codex.shell().ok(&["task", "handover", "T-001", "--to", "codex"]);
    codex.edit("a.rs").unwrap();
    assert_eq!(project.task("T-001")["owner"], "codex");
    assert_eq!(project.at("13:01").out_until("claude"), "");
}

#[test]
fn a_lock_without_a_task_gives_way_while_its_holder_is_out() {
    let project = Sandbox::new().at("09:00");
    let claude = Session::started(&project, "claude", "one");
    claude.shell().ok(&["lock", "a.rs", "b.rs"]);
    claude_is_stopped(&claude, "billing_error", "Credit balance is too low");
    assert_eq!(project.out_until("claude"), "2026-04-02T10:00");
    assert_has(
        &project.by("codex").run(&["lock", "a.rs"]).ok().stderr,
        "its lock on a.rs has ended",
    );
    let holders = crate::common::column(&project.json(&["locks"])["locks"], "holder");
    assert_eq!(holders, ["codex", "claude"]);
}

#[test]
fn a_limit_that_only_a_transcript_shows_is_found_by_whoever_is_refused() {
    let gemini = json!({"id": "1", "type": "error", "timestamp": "2026-04-02T09:00:00Z",
        "content": "[API Error: Your project has exceeded its monthly spending cap.]"});
    for (cli, line, until) in [
        ("codex", codex_limit("09:00", "Try again at Apr 4th, 2026 2:10 AM."), "2026-04-04 02:10Z"),
        ("gemini", gemini, "2026-04-02 10:00Z"),
    ] {
        let project = Sandbox::new().at("09:00");
        let claude = Session::started(&project, "claude", "other");
        at_work(&project, cli).transcribe(&[line]);
        let refusal = claude.at("09:01").edit("a.rs").unwrap_err();
        assert_has(&refusal, &format!("{cli} is at its usage limit until {until}"));
    }
}

#[test]
fn a_reset_is_counted_from_when_its_notice_appeared() {
    for (notice, read_at, until) in [
        ("Try again in 2 hours.", "10:00", "2026-04-02T11:00"),
        ("Try again at 11:00 AM.", "11:30", ""),
        ("Try again later.", "10:30", ""),
    ] {
        let project = Sandbox::new();
        at_work(&project.at("09:00"), "codex").transcribe(&[codex_limit("09:00", notice)]);
        assert_eq!(project.at(read_at).out_until("codex"), until, "{notice}");
    }
}

#[test]
fn a_quoted_notice_and_another_kind_of_failure_are_no_limit() {
    let project = Sandbox::new().at("09:00");
    let (claude, notice) = (at_work(&project, "claude"), "You've hit your limit · resets 3pm");
    claude.stop(notice);
    claude_is_stopped(&claude, "server_error", notice);
    assert_eq!(project.out_until("claude"), "");
}

#[test]
fn a_limit_ends_early_when_the_model_answers_or_a_person_says_so() {
    let project = Sandbox::new().at("09:00");
    let codex = at_work(&project, "codex");
    codex.transcribe(&[codex_limit("09:00", "Try again in 5 hours.")]);
    assert_eq!(project.out_until("codex"), "2026-04-02T14:00");
    codex.at("09:20").after_writing(&[codex_quota("09:20", 1)]);
    assert_eq!(project.at("09:20").out_until("codex"), "");

    codex.at("09:30").after_writing(&[codex_limit("09:30", "Try again in 5 hours.")]);
    assert_eq!(project.at("09:30").out_until("codex"), "2026-04-02T14:30");
    project.at("09:40").by("codex").ok(&["agent", "set", "--available"]);
    assert_eq!(project.at("09:40").out_until("codex"), "");
}

#[test]
fn an_agent_that_is_nearly_out_is_shown_spared_and_asked_once_for_a_checkpoint() {
    let project = Sandbox::new().at("09:00");
    let codex = at_work(&project, "codex");
    let route =
        |place: &Sandbox| place.ok(&["route", "Type the npm package", "--author", "claude"]);
    let told =
        |percent| codex.after_writing(&[codex_quota("09:00", percent)]) + &codex.after_tool();
    assert_eq!(told(89), "");
    assert_has(&project.ok(&["status"]), "89% of its 5h quota used");
    assert!(route(&project).starts_with("codex"));

    assert_has(&told(93), "calc task checkpoint T-001");
    assert_eq!(told(95), "");
    assert_has(&project.ok(&["agent", "list"]), "95% of its 5h quota used");
    assert!(route(&project).starts_with("gemini"));
    assert_has(&route(&project), "not codex: 95%");
    project.by("gemini").ok(&["agent", "set", "--unavailable-until", "1h"]);
    assert!(route(&project).starts_with("codex"), "nobody else is left");
    assert_eq!(project.at("13:01").agent("codex")["quota"], Value::Null);
}
