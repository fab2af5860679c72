//! What Gemini CLI's tools and transcripts say of a session.

use std::path::{Path, PathBuf};

use calc_core::{SessionEntry, SessionEntryKind as Kind, Timestamp};
use serde_json::Value;

use crate::agents::transcript::{Findings, command, listing, text_of, todo_list};
use crate::caller::variable;

/// The prompt without what hooks, the CLI and `@file` put around it.
pub(super) fn typed(prompt: &str) -> String {
    let mut typed =
        prompt.split("--- Content from referenced files ---").next().unwrap_or_default().to_owned();
    for tag in ["hook_context", "session_context", "state_snapshot"] {
        let (open, close) = (format!("<{tag}>"), format!("</{tag}>"));
        while let Some(start) = typed.find(&open) {
            let end =
                typed[start..].find(&close).map_or(typed.len(), |end| start + end + close.len());
            typed.replace_range(start..end, "");
        }
    }
    typed
}

/// What a call of a tool that ran amounts to. `result` is what the model was told of it.
pub(super) fn activity(
    at: Timestamp,
    tool: &str,
    input: &Value,
    result: &str,
) -> Option<SessionEntry> {
    let entry = |kind, text: &str| Some(SessionEntry::new(kind, at, text));
    match tool {
        "write_file" | "replace" => entry(Kind::Edit, input["file_path"].as_str()?),
        "write_todos" => entry(Kind::Plan, &todo_list(&input["todos"], "description")),
        "save_memory" => entry(Kind::Note, input["fact"].as_str()?),
        "run_shell_command" => {
            // The status follows the output, and is left out when it is 0.
            let (output, status) = result.rsplit_once("\nExit Code: ").unwrap_or((result, "0"));
            let output = output.split_once("Output: ").map_or(output, |(_, output)| output);
            let status = status.lines().next().and_then(|status| status.trim().parse().ok());
            Some(command(
                at,
                input["command"].as_str()?,
                status,
                output.trim_end_matches("(empty)"),
            ))
        }
        _ => None,
    }
}

/// Its errors carry no code, so they are told apart by their words.
pub(super) fn is_quota_error(message: &str) -> bool {
    let message = message.to_lowercase();
    let signs = [
        "exhausted your",
        "exceeded your current quota",
        "quota exceeded",
        "resource_exhausted",
        "spending cap",
        "spend cap",
    ];
    signs.iter().any(|sign| message.contains(sign))
}

/// The start of a session's id, from its transcript's name.
pub(super) fn short_id(file: &Path) -> Option<&str> {
    let name = file.file_name()?.to_str()?.strip_suffix(".jsonl")?;
    Some(name.rsplit_once('-')?.1).filter(|id| id.len() == 8)
}

pub(super) fn read_line(line: &Value, findings: &mut Findings) {
    // A message is written again each time that one of its tool calls gets further.
    let key = |part: &Value| Some(format!("{} {part}", line["id"]));
    match line["type"].as_str() {
        None if line["sessionId"].is_string() => {
            findings.session_id = line["sessionId"].as_str().map(Into::into);
            findings.is_subagent = line["kind"] == "subagent";
        }
        Some("user") => {
            findings.said(key(&Value::Null), Kind::Prompt, &typed(&text_of(&line["content"])))
        }
        Some("error") => {
            let notice = text_of(&line["content"]);
            if is_quota_error(&notice) {
                findings.limited(&notice, None);
            }
        }
        Some("gemini") => {
            findings.said(key(&Value::Null), Kind::Reply, &text_of(&line["content"]));
            findings.used(line["id"].to_string(), line["tokens"]["total"].as_u64());
            for call in line["toolCalls"]
                .as_array()
                .into_iter()
                .flatten()
                .filter(|call| call["status"] == "success")
            {
                let at = call["timestamp"]
                    .as_str()
                    .and_then(|time| time.parse().ok())
                    .unwrap_or(findings.at);
                let result = text_of(&call["result"][0]["functionResponse"]["response"]["output"]);
                let entry =
                    activity(at, call["name"].as_str().unwrap_or_default(), &call["args"], &result);
                entry.into_iter().for_each(|entry| findings.add(key(&call["id"]), entry));
            }
        }
        _ => {}
    }
}

/// Gemini CLI keeps a folder for each project, with a file that names the project.
pub(super) fn files(home: &Path) -> Vec<(PathBuf, Option<PathBuf>)> {
    let home = variable("GEMINI_CLI_HOME").map_or_else(|| home.to_owned(), PathBuf::from);
    let of_project = |folder: PathBuf| {
        let root = std::fs::read_to_string(folder.join(".project_root"))
            .ok()
            .map(|root| PathBuf::from(root.trim_end()));
        listing(&folder.join("chats")).map(move |file| (file, root.clone()))
    };
    listing(&home.join(".gemini/tmp")).flat_map(of_project).collect()
}
