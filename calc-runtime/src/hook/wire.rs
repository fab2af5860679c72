//! What the CLIs send to a hook, and what they take back.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::AgentCli;

const PATCH_PATHS: [&str; 4] =
    ["*** Add File: ", "*** Update File: ", "*** Move to: ", "*** Delete File: "];

/// The JSON that a CLI gives a hook. Fields that CALC has no use for are ignored.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct HookInput {
    pub(super) hook_event_name: String,
    pub(super) session_id: String,
    pub(super) cwd: Option<PathBuf>,
    /// Set in a subagent, whose `session_id` is its parent's.
    pub(super) agent_id: Option<String>,
    source: Option<String>,
    reason: Option<String>,
    trigger: Option<String>,
    notification_type: Option<String>,
    tool_name: Option<String>,
    tool_input: Value,
    stop_hook_active: Option<bool>,
    last_assistant_message: Option<String>,
    prompt_response: Option<String>,
}

/// An event, whichever CLI's name it came under.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Moment {
    Start { after_clear: bool },
    Prompt,
    BeforeTool,
    AfterTool { succeeded: bool },
    Approval,
    Compaction,
    TurnEnd { may_remind: bool },
    Clear,
    End,
}

impl HookInput {
    /// Reads a hook's stdin. `None` if it is not what a CLI sends.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        serde_json::from_slice(bytes).ok().or_else(|| {
            let text = String::from_utf8_lossy(bytes);
            serde_json::from_str(&without_surrogates(text.trim_start_matches('\u{FEFF}'))).ok()
        })
    }

    pub(super) fn moment(&self) -> Option<Moment> {
        let is = |field: &Option<String>, value: &str| field.as_deref() == Some(value);
        Some(match self.hook_event_name.as_str() {
            "SessionStart" => Moment::Start { after_clear: is(&self.source, "clear") },
            "UserPromptSubmit" | "BeforeAgent" => Moment::Prompt,
            "PreToolUse" | "BeforeTool" => Moment::BeforeTool,
            "PostToolUse" | "AfterTool" => Moment::AfterTool { succeeded: true },
            "PostToolUseFailure" => Moment::AfterTool { succeeded: false },
            "PermissionRequest" => Moment::Approval,
            "Notification" => match self.notification_type.as_deref()? {
                "permission_prompt" | "ToolPermission" => Moment::Approval,
                "idle_prompt" => Moment::TurnEnd { may_remind: false },
                _ => return None,
            },
            // Gemini CLI sends the automatic kind before every model call, compacting or not.
            "PreCompress" if is(&self.trigger, "manual") => Moment::Compaction,
            "Stop" | "AfterAgent" => {
                Moment::TurnEnd { may_remind: self.stop_hook_active != Some(true) }
            }
            "Interrupt" | "StopFailure" => Moment::TurnEnd { may_remind: false },
            "SessionEnd" if is(&self.reason, "clear") => Moment::Clear,
            "SessionEnd" => Moment::End,
            _ => return None,
        })
    }

    /// Whether the tool is one of CALC's own that can give another agent something to do.
    pub(super) fn may_have_given_work(&self) -> bool {
        let tool = self.tool_name.as_deref().unwrap_or_default().replace("__", "_");
        matches!(tool.strip_prefix("mcp_calc_"), Some("message" | "task" | "review"))
    }

    /// The files that the tool changes, as it names them.
    pub(super) fn edited_files(&self) -> Vec<&str> {
        match self.tool_name.as_deref().unwrap_or_default() {
            "Edit" | "MultiEdit" | "Write" | "NotebookEdit" | "write_file" | "replace" => {
                self.named_file()
            }
            "apply_patch" => {
                let patch = self.tool_input["command"].as_str().unwrap_or_default();
                let path = |line| PATCH_PATHS.iter().find_map(|mark| str::strip_prefix(line, mark));
                patch.lines().filter_map(path).map(str::trim).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The files that the tool reads or changes.
    pub(super) fn touched_files(&self) -> Vec<&str> {
        match self.tool_name.as_deref() {
            Some("Read" | "read_file") => self.named_file(),
            _ => self.edited_files(),
        }
    }

    fn named_file(&self) -> Vec<&str> {
        ["file_path", "notebook_path"]
            .iter()
            .filter_map(|key| self.tool_input[key].as_str())
            .collect()
    }

    pub(super) fn last_reply(&self) -> Option<&str> {
        let reply = self.last_assistant_message.as_ref().or(self.prompt_response.as_ref())?;
        // At a failure it holds the error, and not what the model said.
        Some(reply.trim())
            .filter(|reply| !reply.is_empty() && self.hook_event_name != "StopFailure")
    }
}

/// JavaScript may cut a string inside a surrogate pair, and the JSON of that is not valid Unicode.
fn without_surrogates(json: &str) -> String {
    let mut pieces = json.split("\\ud");
    let mut mended = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.get(3..).filter(|_| piece.starts_with(['8', '9', 'a', 'b', 'c', 'd', 'e', 'f']))
        {
            Some(rest) => mended.extend(["\\ufffd", rest]),
            None => mended.extend(["\\ud", piece]),
        }
    }
    mended
}

/// What a hook prints, in the form that its CLI obeys. It never grants a permission.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(transparent)]
pub struct HookOutput(Value);

impl HookOutput {
    pub(super) fn context(input: &HookInput, text: &str) -> Self {
        let event = &input.hook_event_name;
        Self(serde_json::json!({
            "hookSpecificOutput": {"hookEventName": event, "additionalContext": text},
        }))
    }

    /// Each CLI lets the edit through if it is refused in another's words, or with any extra key.
    pub(super) fn refusal(cli: AgentCli, reason: &str) -> Self {
        match cli {
            AgentCli::Gemini => Self(serde_json::json!({"decision": "deny", "reason": reason})),
            AgentCli::Claude | AgentCli::Codex => Self(serde_json::json!({"hookSpecificOutput": {
                "hookEventName": "PreToolUse",
                "permissionDecision": "deny",
                "permissionDecisionReason": reason,
            }})),
        }
    }

    pub(super) fn reminder(reason: &str) -> Self {
        Self(serde_json::json!({"decision": "block", "reason": reason}))
    }
}
