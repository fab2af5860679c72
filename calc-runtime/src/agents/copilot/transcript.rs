//! What Copilot CLI's tools and transcripts say of a session.

use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use calc_core::internal::own;
use calc_core::{SessionEntry, SessionEntryKind as Kind, SessionState, Timestamp};
use serde_json::Value;

use crate::agents::hook::patched_files;
use crate::agents::output::sum_of;
use crate::agents::transcript::{Findings, command, listing, text_of};
use crate::caller::variable;

const FILE: &str = "events.jsonl";
/// The last reply is looked for in this much of the end of a transcript.
const TAIL_BYTES: u64 = 128 << 10;
const LONGEST_DELAY: Duration = Duration::from_millis(500);

pub(super) const LINE_TYPES: &[&str] = &[
    "session.start",
    "session.usage_record",
    "session.error",
    "user.message",
    "assistant.message",
    "tool.execution_start",
    "tool.execution_complete",
];

/// Whether the data of a `session.error` is a usage limit or an end of credit.
pub(super) fn is_limit(error: &Value) -> bool {
    matches!(error["errorType"].as_str(), Some("rate_limit" | "quota"))
        || error["statusCode"] == 402
}

/// What a call of a tool that ran amounts to. Hooks and transcripts name the tools differently.
pub(super) fn activity(
    at: Timestamp,
    tool: &str,
    input: &Value,
    result: &str,
) -> Vec<SessionEntry> {
    let entry = |kind, text: &str| SessionEntry::new(kind, at, text);
    let text = |key: &str| input[key].as_str();
    match (tool.to_lowercase().as_str(), input.as_str().or(text("input")), text("path")) {
        ("bash", ..) => {
            // The status follows the output, unless the command is still running.
            let (output, ending) = result.rsplit_once("<shellId: ").unwrap_or((result, ""));
            let status = ending.split_once("exit code ").and_then(|(_, rest)| rest.split_once('>'));
            let status = status.and_then(|(status, _)| status.parse().ok());
            Vec::from_iter(text("command").map(|typed| command(at, typed, status, output)))
        }
        ("apply_patch" | "edit", Some(patch), _) => {
            patched_files(patch).map(|path| entry(Kind::Edit, path)).collect()
        }
        ("create" | "write" | "edit", _, Some(path)) => {
            let is_plan = path.contains("/session-state/") && path.ends_with("/plan.md");
            let plan = text("file_text").filter(|_| is_plan);
            vec![plan.map_or_else(|| entry(Kind::Edit, path), |plan| entry(Kind::Plan, plan))]
        }
        _ => Vec::new(),
    }
}

pub(super) fn read_line(line: &Value, findings: &mut Findings) {
    let data = &line["data"];
    let text = |key: &str| text_of(&data[key]);
    match line["type"].as_str().unwrap_or_default() {
        "session.usage_record" => {
            let tokens = sum_of(["inputTokens", "outputTokens"].map(|kind| &data["usage"][kind]));
            findings.used(line["id"].to_string(), tokens);
        }
        // Subagents write to their session's transcript, and only their tokens count.
        _ if line["agentId"].is_string() => {}
        "session.start" => {
            findings.session_id = data["sessionId"].as_str().map(Into::into);
            findings.cwd = data["context"]["cwd"].as_str().map(Into::into);
            findings.branch = data["context"]["branch"].as_str().map(Into::into);
        }
        "session.error" if is_limit(data) => findings.limited(&text("message"), None),
        "session.error" => findings.stopped(SessionState::Error, &text("message")),
        // One with a source is from a skill, another agent or the CLI itself.
        "user.message" if data["source"].as_str().is_none_or(|source| source == "user") => {
            findings.said(None, Kind::Prompt, &text("content"))
        }
        "assistant.message" => findings.said(None, Kind::Reply, &text("content")),
        "tool.execution_start" => {
            let call = (text("toolName"), data["arguments"].clone());
            findings.calls.insert(text("toolCallId"), call);
        }
        "tool.execution_complete" if data["success"] == true => {
            let Some((tool, input)) = findings.calls.remove(&text("toolCallId")) else { return };
            let entries =
                activity(findings.at, &tool, &input, &text_of(&data["result"]["content"]));
            entries.into_iter().for_each(|entry| findings.add(None, entry));
        }
        _ => {}
    }
}

/// The latest line that is `wanted`, near the end of a transcript.
fn last_line(transcript: &str, wanted: impl Fn(&Value) -> bool) -> Option<Value> {
    let (mut file, mut tail) = (own::open_to_read(transcript.as_ref()).ok()?, Vec::new());
    let start = file.metadata().ok()?.len().saturating_sub(TAIL_BYTES);
    file.seek(SeekFrom::Start(start)).and_then(|_| file.read_to_end(&mut tail)).ok()?;
    let lines = tail.rsplit(|byte| *byte == b'\n');
    lines.filter_map(|line| serde_json::from_slice(line).ok()).find(wanted)
}

/// Waits until the transcript has what happened up to `time`. Its lines are written about a tenth
/// of a second late, and the start of each hook is one of them.
pub(super) fn wait_for(transcript: &str, time: Timestamp) {
    let written_until = || last_line(transcript, |_| true)?["timestamp"].as_str()?.parse().ok();
    let started = Instant::now();
    while written_until() < Some(time) && started.elapsed() < LONGEST_DELAY {
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// What the model said last, if nothing was asked of it since.
pub(super) fn last_reply(transcript: &str) -> Option<String> {
    let is_message = |line: &Value| {
        matches!(line["type"].as_str(), Some("user.message" | "assistant.message"))
            && line["agentId"].is_null()
    };
    let last =
        last_line(transcript, is_message).filter(|line| line["type"] == "assistant.message")?;
    last["data"]["content"].as_str().map(Into::into)
}

fn sessions_folder(home: &Path) -> PathBuf {
    variable("COPILOT_HOME")
        .map_or_else(|| home.join(".copilot"), PathBuf::from)
        .join("session-state")
}

pub(super) fn file(home: &Path, session_id: &str) -> PathBuf {
    sessions_folder(home).join(session_id).join(FILE)
}

/// Copilot CLI keeps a folder for each session, of whichever project.
pub(super) fn files(home: &Path) -> Vec<(PathBuf, Option<PathBuf>)> {
    listing(&sessions_folder(home)).map(|folder| (folder.join(FILE), None)).collect()
}
