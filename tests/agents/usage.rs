//! `calc usage`, for sessions that the hooks record.

use serde_json::{Value, json};

use crate::common::agents::{Agents, Step};
use crate::common::{Sandbox, assert_has, assert_lacks};
use crate::session::Session;

/// A line of Claude Code's transcript. Two at the same time are blocks of one answer.
fn answer(time: &str, tokens: u64) -> Value {
    let usage = json!({"input_tokens": 1, "cache_read_input_tokens": tokens - 1});
    let message = json!({"id": time, "content": "Working.", "usage": usage});
    json!({"type": "assistant", "timestamp": format!("2026-04-02T{time}:00Z"), "message": message})
}

fn rows(report: &Value, list: &str) -> Vec<String> {
    let row = |row: &Value| format!("{} {}", row["name"].as_str().unwrap_or("-"), row["tokens"]);
    report[list].as_array().unwrap().iter().map(row).collect()
}

#[test]
fn tokens_are_counted_once_by_agent_task_and_the_users_own_day() {
    let project = Sandbox::new().at("09:00");
    assert_has(&project.ok(&["usage"]), "No use is on record");
    let claude = Session::started(&project, "claude", "one");
    claude.ask("Go");
    claude.after_writing(&[answer("09:00", 100), answer("09:00", 100)]);
    claude.shell().ok(&["task", "claim", &project.add("Parse dates")]);
    claude.after_writing(&[answer("09:01", 2000)]);
    // No hook follows these two.
    claude.transcribe(&[answer("16:00", 30_000)]);
    project.write("../home/one/subagents/agent-1.jsonl", format!("{}\n", answer("16:01", 400_000)));
    let codex = Session::started(&project, "codex", "two");
    codex.ask("Go");
    let used =
        json!({"total_token_usage": {"total_tokens": 7}, "last_token_usage": {"total_tokens": 7}});
    codex.after_writing(&[
        json!({"type": "event_msg", "payload": {"type": "token_count", "info": used}}),
    ]);

    let later = project.at("17:00").with_variable("TZ", "Asia/Tokyo");
    let report = later.json(&["usage"]);
    assert_eq!(report["total"], json!({"tokens": 432_107, "cost_usd": null}));
    assert_eq!(rows(&report, "by_agent"), ["claude 432100", "codex 7"]);
    assert_eq!(rows(&report, "by_task"), ["T-001 432000", "- 107"]);
    assert_eq!(rows(&report, "by_day"), ["2026-04-03 430000", "2026-04-02 2107"]);
    assert_lacks(&later.ok(&["usage"]), "$");
    for (option, tokens) in [("--since=2h", 430_000), ("--agent=codex", 7), ("--task=t1", 432_000)]
    {
        assert_eq!(later.json(&["usage", option])["total"]["tokens"], tokens, "{option}");
    }
    later.fails(&["usage", "--agent", "nobody"], 4, "unknown_agent");
    later.fails(&["usage", "--task", "9"], 4, "not_found");

    let by_model = json!({"m": {"inputTokens": 432_100}});
    claude
        .transcribe(&[json!({"type": "cost-state", "modelUsage": by_model, "totalCostUSD": 1.5})]);
    assert_has(&later.ok(&["usage"]), "432,107 tokens, $1.50");
    assert_eq!(later.json(&["usage", "--agent=codex"])["total"]["cost_usd"], Value::Null);
    later.ok(&["session", "forget", "1"]);
    assert_has(&later.ok(&["usage"]), "432,107 tokens, $1.50");
}

#[test]
fn the_real_claudes_subagent_is_counted() {
    let Some(agents) = Agents::in_project(&Sandbox::repository()) else { return };
    let project = &agents.sandbox;
    project.ok(&["install", "claude"]);
    let steps = [
        Step::Delegate("Look".into()),
        Step::shell("ls"),
        Step::say("Looked."),
        Step::say("Done."),
    ];
    let requests = agents.play("claude", &project.dir, steps);
    assert_eq!(requests.len(), 4);
    assert_eq!(rows(&project.json(&["usage"]), "by_agent"), ["claude 60"]);
}
