//! What opencode's tools and the rows of its database say of a session.

use calc_core::{SessionEntry, SessionEntryKind as Kind, SessionState, Timestamp, Usage};
use serde_json::Value;

use crate::agents::hook::patched_files;
use crate::agents::output::sum_of;
use crate::agents::transcript::{Findings, command, text_of, todo_list};

/// Whether an error is the provider's refusal for a usage limit or for lack of credit.
pub(super) fn failure_state(error: &Value) -> SessionState {
    match error["data"]["statusCode"].as_u64() {
        Some(402 | 429) => SessionState::Limit,
        _ => SessionState::Error,
    }
}

pub(super) fn failure_notice(error: &Value) -> String {
    error["data"]["message"].as_str().or(error["name"].as_str()).unwrap_or_default().to_owned()
}

/// What the request used that a `step-finish` part ends. A model with no known price costs 0.
pub(super) fn usage(part: &Value) -> Usage {
    let (tokens, cache) = (&part["tokens"], &part["tokens"]["cache"]);
    let kinds = [
        &tokens["input"],
        &tokens["output"],
        &tokens["reasoning"],
        &cache["read"],
        &cache["write"],
    ];
    Usage::new(sum_of(kinds).unwrap_or(0), part["cost"].as_f64().filter(|cost| *cost > 0.0))
}

/// What a call of a tool that ran amounts to. `result` has a command's `exit` and `output`.
pub(super) fn activity(
    at: Timestamp,
    tool: &str,
    input: &Value,
    result: &Value,
) -> Vec<SessionEntry> {
    let entry = |kind, text: &str| SessionEntry::new(kind, at, text);
    let text = |key: &str| text_of(&input[key]);
    match tool {
        "edit" | "multiedit" | "write" => vec![entry(Kind::Edit, &text("filePath"))],
        "apply_patch" => {
            patched_files(&text("patchText")).map(|path| entry(Kind::Edit, path)).collect()
        }
        "todowrite" => vec![entry(Kind::Plan, &todo_list(&input["todos"], "content"))],
        "bash" => {
            let status = result["exit"].as_i64().and_then(|status| status.try_into().ok());
            vec![command(at, &text("command"), status, &text_of(&result["output"]))]
        }
        _ => Vec::new(),
    }
}

pub(super) fn read_line(line: &Value, findings: &mut Findings) {
    findings.at = line["created"].as_i64().map_or(findings.at, Timestamp::from_unix_millis);
    let error = &line["error"];
    match line["type"].as_str() {
        Some("session") => {
            findings.session_id = line["id"].as_str().map(Into::into);
            findings.is_subagent = line["parent"].is_string();
        }
        Some("part") => read_part(line, &line["part"], findings),
        // That one is Esc.
        _ if error["name"] == "MessageAbortedError" => {}
        _ => findings.stopped(failure_state(error), &failure_notice(error)),
    }
}

fn read_part(line: &Value, part: &Value, findings: &mut Findings) {
    let (key, state, text) = (line["id"].to_string(), &part["state"], text_of(&part["text"]));
    match part["type"].as_str() {
        Some("text") if part["synthetic"] == true || line["is_summary"] == 1 => {}
        Some("text") if line["role"] == "user" => findings.said(Some(key), Kind::Prompt, &text),
        Some("text") if part["time"]["end"].is_number() => {
            findings.said(Some(key), Kind::Reply, &text)
        }
        Some("step-finish") => findings.spent(key, usage(part)),
        Some("tool") if part["tool"] == "task" => {
            findings.subagents.extend(state["metadata"]["sessionId"].as_str().map(Into::into))
        }
        // Compaction marks old calls, which changes their rows.
        Some("tool") if state["status"] == "completed" && state["time"]["compacted"].is_null() => {
            let at = state["time"]["end"].as_i64().map_or(findings.at, Timestamp::from_unix_millis);
            let entries =
                activity(at, &text_of(&part["tool"]), &state["input"], &state["metadata"]);
            for (index, entry) in entries.into_iter().enumerate() {
                findings.add(Some(format!("{key} {index}")), entry);
            }
        }
        _ => {}
    }
}
