//! What Claude Code's tools and transcripts say of a session.

use std::path::{Path, PathBuf};

use calc_core::{SessionEntry, SessionEntryKind as Kind, SessionState, Timestamp, Usage};
use serde_json::Value;

use crate::agents::headless::sum_of;
use crate::agents::limit::epoch;
use crate::agents::transcript::{Findings, command, listing, text_of, todo_list};
use crate::caller::variable;

/// How the messages start that Claude Code itself sends in the user's role.
const INJECTED: [&str; 6] = [
    "<bash-",
    "<command-",
    "<local-command",
    "<system-reminder>",
    "<task-notification>",
    "[Request interrupted",
];
const TOKEN_KINDS: [&str; 4] =
    ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens"];

const MODEL_TOKEN_KINDS: [&str; 4] =
    ["inputTokens", "cacheCreationInputTokens", "cacheReadInputTokens", "outputTokens"];

pub(super) fn tokens(usage: &Value) -> Option<u64> {
    sum_of(TOKEN_KINDS.map(|kind| &usage[kind]))
}

/// The counts by model are the only ones that take in subagents.
pub(super) fn total(by_model: &Value, cost: &Value) -> Usage {
    let models = by_model.as_object().into_iter().flat_map(|models| models.values());
    let tokens = sum_of(models.flat_map(|model| MODEL_TOKEN_KINDS.map(|kind| &model[kind])));
    Usage::new(tokens.unwrap_or(0), cost.as_f64())
}

pub(super) fn rejected_until(limits: &Value) -> Option<Timestamp> {
    epoch(&limits["resetsAt"]).filter(|_| limits["status"] == "rejected")
}

pub(super) fn is_typed(prompt: &str) -> bool {
    !INJECTED.iter().any(|start| prompt.trim_start().starts_with(start))
}

pub(super) fn failure_state(error: Option<&str>) -> SessionState {
    if matches!(error, Some("rate_limit" | "billing_error")) {
        SessionState::Limit
    } else {
        SessionState::Error
    }
}

/// What a finished call of a tool amounts to. `error` is its complaint, if it failed.
pub(super) fn activity(
    at: Timestamp,
    tool: &str,
    input: &Value,
    error: Option<&str>,
) -> Option<SessionEntry> {
    let text = |key: &str| input[key].as_str();
    let entry = |kind, text: &str| Some(SessionEntry::new(kind, at, text));
    match (tool, error) {
        ("Bash", None) => Some(command(
            at,
            text("command")?,
            (input["run_in_background"] != true).then_some(0),
            "",
        )),
        ("Bash", Some(error)) => {
            // Without an exit status it was refused or interrupted, and did not fail by itself.
            let status = error.strip_prefix("Exit code ")?;
            let (status, output) = status.split_once('\n').unwrap_or((status, ""));
            Some(command(at, text("command")?, status.trim().parse().ok(), output))
        }
        (_, Some(_)) => None,
        ("TodoWrite", _) => entry(Kind::Plan, &todo_list(&input["todos"], "content")),
        ("ExitPlanMode", _) => entry(Kind::Plan, text("plan")?),
        ("TaskCreate", _) => entry(Kind::Note, &format!("To do: {}", text("subject")?)),
        ("Edit" | "MultiEdit" | "Write" | "NotebookEdit", _) => {
            let (path, written) = (
                text("file_path").or(text("notebook_path"))?,
                text("content").or(text("new_string")),
            );
            match path.split_once("/.claude/").map(|(_, own)| own) {
                Some(own) if own.starts_with("plans/") => entry(Kind::Plan, text("content")?),
                Some(own) if own.starts_with("projects/") && own.contains("/memory/") => {
                    entry(Kind::Note, written?)
                }
                _ => entry(Kind::Edit, path),
            }
        }
        _ => None,
    }
}

pub(super) fn read_line(line: &Value, findings: &mut Findings) {
    let (text, message) = (|key: &str| line[key].as_str(), &line["message"]);
    if line["type"] == "cost-state" {
        return findings.total(total(&line["modelUsage"], &line["totalCostUSD"]));
    }
    // Each block of one answer is a line of its own, with the same usage.
    findings.used(message["id"].to_string(), tokens(&message["usage"]).filter(|it| *it > 0));
    if line["isSidechain"] == true || line["isCompactSummary"] == true {
        return;
    }
    findings.session_id = findings.session_id.take().or(text("sessionId").map(Into::into));
    findings.cwd = findings.cwd.take().or(text("cwd").map(Into::into));
    findings.branch =
        text("gitBranch").filter(|branch| !["", "HEAD"].contains(branch)).map(Into::into);
    let said = text_of(&message["content"]);
    if line["isApiErrorMessage"] == true {
        match failure_state(text("error")) {
            SessionState::Limit => findings.limited(&said, rejected_until(&line["quotaLimits"])),
            state => findings.stopped(state, &said),
        }
    } else if line["type"] == "assistant" && message["model"] != "<synthetic>" {
        findings.said(None, Kind::Reply, &said);
    } else if line["isMeta"] == true {
        if said.contains(crate::agents::hook::REMINDER_HEADING) {
            findings.said(None, Kind::Reminder, "");
        }
    } else if line["type"] == "user" {
        let parts = message["content"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|part| part["text"].as_str());
        let typed: Vec<&str> = message["content"]
            .as_str()
            .into_iter()
            .chain(parts)
            .filter(|part| is_typed(part))
            .collect();
        findings.said(None, Kind::Prompt, &typed.join("\n"));
    }
    for block in message["content"].as_array().into_iter().flatten() {
        if let (Some(id), Some(tool)) = (block["id"].as_str(), block["name"].as_str()) {
            findings.calls.insert(id.to_owned(), (tool.to_owned(), block["input"].clone()));
        } else if let Some((tool, input)) =
            block["tool_use_id"].as_str().and_then(|id| findings.calls.remove(id))
        {
            let error = (block["is_error"] == true).then(|| text_of(&block["content"]));
            activity(findings.at, &tool, &input, error.as_deref())
                .into_iter()
                .for_each(|entry| findings.add(None, entry));
        }
    }
}

/// Claude Code keeps a folder for each folder that it was started in, named after its path.
pub(super) fn files(home: &Path, checkouts: &[PathBuf]) -> Vec<(PathBuf, Option<PathBuf>)> {
    let name_of = |checkout: &PathBuf| {
        checkout.to_string_lossy().replace(|c: char| !c.is_ascii_alphanumeric(), "-")
    };
    let names: Vec<String> = checkouts.iter().map(name_of).collect();
    let is_wanted = |folder: &PathBuf| {
        folder
            .file_name()
            .is_some_and(|found| names.iter().any(|name| found.to_string_lossy().starts_with(name)))
    };
    let settings =
        variable("CLAUDE_CONFIG_DIR").map_or_else(|| home.join(".claude"), PathBuf::from);
    listing(&settings.join("projects"))
        .filter(is_wanted)
        .flat_map(|folder| listing(&folder))
        .map(|file| (file, None))
        .collect()
}
