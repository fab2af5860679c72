//! What Codex's transcripts say of a session.

use std::path::{Path, PathBuf};

use calc_core::{Quota, SessionEntryKind as Kind, SessionState, Span};
use serde_json::Value;

use crate::agents::limit::epoch;
use crate::agents::transcript::{Findings, command, listing, text_of};
use crate::caller::variable;

const LIMITS: [&str; 4] = [
    "usage_limit_exceeded",
    "api_key_spend_limit_exceeded",
    "project_spend_limit_exceeded",
    "organization_spend_limit_exceeded",
];

pub(super) fn read_line(line: &Value, findings: &mut Findings) {
    let payload = &line["payload"];
    match payload["type"].as_str().or(line["type"].as_str()) {
        Some("session_meta") if findings.session_id.is_none() => {
            findings.session_id = payload["id"].as_str().map(Into::into);
            findings.cwd = payload["cwd"].as_str().map(Into::into);
            findings.branch = payload["git"]["branch"].as_str().map(Into::into);
            findings.is_subagent = !payload["source"]["subagent"].is_null();
        }
        Some("item_completed") => read_item(&payload["item"], findings),
        Some("token_count") => {
            // The same count is written again when nothing more was used.
            let tokens = |span: &str| &payload["info"][span]["total_tokens"];
            findings
                .used(tokens("total_token_usage").to_string(), tokens("last_token_usage").as_u64());
            let windows = ["primary", "secondary"].map(|it| quota(&payload["rate_limits"][it]));
            if let Some(most) = windows.into_iter().flatten().max_by_key(|it| it.used_percent) {
                findings.quota(most);
            }
        }
        Some("task_complete") if payload["error"].is_object() => {
            let is_limit = LIMITS.iter().any(|code| payload["error"]["codex_error_info"] == *code);
            let state = if is_limit { SessionState::Limit } else { SessionState::Error };
            findings.stopped(state, payload["error"]["message"].as_str().unwrap_or_default());
        }
        _ => {}
    }
}

fn quota(window: &Value) -> Option<Quota> {
    let minutes = window["window_minutes"].as_u64().and_then(|minutes| minutes.try_into().ok());
    let (used, resets_at) = (window["used_percent"].as_f64()?, epoch(&window["resets_at"])?);
    Some(Quota::new(used, minutes.map(Span::minutes), resets_at))
}

fn read_item(item: &Value, findings: &mut Findings) {
    match item["type"].as_str().unwrap_or_default() {
        "UserMessage" => findings.said(None, Kind::Prompt, &text_of(&item["content"])),
        "AgentMessage" => findings.said(None, Kind::Reply, &text_of(&item["content"])),
        "SubAgentActivity" => {
            findings.subagents.extend(item["agent_thread_id"].as_str().map(Into::into));
        }
        "Plan" => findings.said(None, Kind::Plan, &text_of(&item["text"])),
        "HookPrompt"
            if text_of(&item["fragments"]).contains(crate::agents::hook::REMINDER_HEADING) =>
        {
            findings.said(None, Kind::Reminder, "");
        }
        "FileChange" if item["status"] == "completed" => {
            for path in item["changes"].as_object().into_iter().flat_map(|changes| changes.keys()) {
                findings.said(None, Kind::Edit, path);
            }
        }
        "CommandExecution" => {
            // It is the shell, its flag and the script.
            let script = item["command"]
                .as_array()
                .and_then(|words| words.last())
                .unwrap_or(&item["command"]);
            let exit_code = item["exit_code"].as_i64().and_then(|code| code.try_into().ok());
            findings.add(
                None,
                command(
                    findings.at,
                    &text_of(script),
                    exit_code,
                    &text_of(&item["aggregated_output"]),
                ),
            );
        }
        _ => {}
    }
}

/// Codex keeps the transcripts of every project together, in a folder for each day.
pub(super) fn files(home: &Path) -> Vec<(PathBuf, Option<PathBuf>)> {
    let settings = variable("CODEX_HOME").map_or_else(|| home.join(".codex"), PathBuf::from);
    files_under(&settings.join("sessions")).map(|file| (file, None)).collect()
}

pub(super) fn files_under(sessions: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let days = listing(sessions).flat_map(|year| listing(&year)).flat_map(|month| listing(&month));
    days.flat_map(|day| listing(&day))
}
