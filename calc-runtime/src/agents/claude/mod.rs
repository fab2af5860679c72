//! Claude Code.

use std::path::{Path, PathBuf};

use calc_core::{SessionEntry, SessionState, Timestamp};
use serde_json::{Value, json};

use super::headless::{ALLOWED_COMMANDS, HeadlessCommand, OutputFields};
use super::hook::{HookInput, Moment, ToolUse};
use super::read_only::ReadOnly;
use super::settings::{self, Fault, HookEntry, Request, Settings, SettingsFile, input, value_of};
use super::transcript::{Findings, transcripts_in};
use super::{Adapter, Invocation, ShellVariables, Start};

mod output;
mod transcript;

/// The permission rule that covers all of CALC's MCP tools.
const MCP_RULE: &str = "mcp__calc";
const TIMEOUT_SECONDS: u32 = 10;

const HOOKS: &[HookEntry] = &[
    HookEntry::new("SessionStart", TIMEOUT_SECONDS),
    HookEntry::new("UserPromptSubmit", TIMEOUT_SECONDS),
    HookEntry::new("PreToolUse", TIMEOUT_SECONDS).matching("Edit|MultiEdit|Write|NotebookEdit"),
    HookEntry::new("PostToolUse", TIMEOUT_SECONDS),
    HookEntry::new("PostToolUseFailure", TIMEOUT_SECONDS),
    HookEntry::new("PermissionRequest", TIMEOUT_SECONDS),
    HookEntry::new("Notification", TIMEOUT_SECONDS).matching("idle_prompt"),
    HookEntry::new("Stop", TIMEOUT_SECONDS),
    HookEntry::new("StopFailure", TIMEOUT_SECONDS),
    HookEntry::new("SubagentStop", TIMEOUT_SECONDS),
    HookEntry::new("SessionEnd", TIMEOUT_SECONDS),
    HookEntry::new("PreToolUse", TIMEOUT_SECONDS).matching("Bash").additional(),
];

const FILES: &[SettingsFile] = &[
    SettingsFile {
        path: ".claude/settings.json",
        edit: |text, request| settings::edit_json(text, request, &[settings::hooks, allow_mcp]),
    },
    settings::SHARED_MCP_FILE,
];

pub(super) struct Claude;

impl Adapter for Claude {
    fn name(&self) -> &'static str {
        "claude"
    }

    fn title(&self) -> &'static str {
        "Claude Code"
    }

    fn tested_version(&self) -> &'static str {
        "2.1.358"
    }

    fn variables(&self) -> ShellVariables {
        ShellVariables {
            marker: "CLAUDECODE",
            session: "CLAUDE_CODE_SESSION_ID",
            project: Some("CLAUDE_PROJECT_DIR"),
            others: &["CLAUDE_PID", "CLAUDE_ENV_FILE"],
            precedence: 30,
        }
    }

    /// The desktop app's name starts with `claude` too, and it is not a session of Claude Code.
    fn is_mcp_client(&self, client: &str) -> bool {
        client.starts_with("claude-code")
    }

    /// The native installer names the program after its version.
    fn is_program(&self, path: &str) -> bool {
        crate::process::file_name(path).starts_with("claude") || path.contains("/claude/versions/")
    }

    fn foreign_keys(&self) -> &'static [&'static str] {
        &["timestamp", "turn_id", "cursor_version", "hookEventName"]
    }

    fn hook_moment(&self, event: &str, input: &HookInput) -> Option<Moment> {
        Some(match event {
            "SessionStart" => input.session_start(),
            "UserPromptSubmit" => Moment::Prompt,
            "PreToolUse" => Moment::BeforeTool,
            "PostToolUse" => Moment::AfterTool { succeeded: true },
            "PostToolUseFailure" => Moment::AfterTool { succeeded: false },
            "PermissionRequest" => Moment::Approval,
            "Notification" => match input.text("notification_type")?.as_str() {
                "permission_prompt" => Moment::Approval,
                "idle_prompt" => Moment::TurnEnd { may_remind: false },
                _ => return None,
            },
            "Stop" => input.turn_end(),
            "StopFailure" => Moment::TurnFailed,
            // A suggestion is written by a subagent that has no type.
            "SubagentStop" if input.has("agent_type", "") => Moment::Suggestion,
            "SessionEnd" => input.session_end(),
            _ => return None,
        })
    }

    fn hook_tool(&self, input: &HookInput) -> Option<ToolUse> {
        let files = || input.tool_arguments(&["file_path", "notebook_path"]);
        match input.text("tool_name")?.as_str() {
            "Edit" | "MultiEdit" | "Write" | "NotebookEdit" => Some(ToolUse::Edit(files())),
            "Bash" => input.shell_call(&[]),
            "Read" => Some(ToolUse::Read(files())),
            _ => None,
        }
    }

    fn hook_reply(&self, input: &HookInput) -> Option<String> {
        input.text("last_assistant_message")
    }

    fn hook_prompt(&self, input: &HookInput) -> Option<String> {
        input.text("prompt").filter(|prompt| transcript::is_typed(prompt))
    }

    fn hook_activity(
        &self,
        input: &HookInput,
        at: Timestamp,
        succeeded: bool,
    ) -> Vec<SessionEntry> {
        let (tool, arguments) = input.tool_call();
        let error = (!succeeded).then(|| input.text("error").unwrap_or_default());
        Vec::from_iter(transcript::activity(at, &tool, &arguments, error.as_deref()))
    }

    fn hook_failure(&self, input: &HookInput) -> SessionState {
        transcript::failure_state(input.text("error").as_deref())
    }

    fn transcript_line_types(&self) -> &'static [&'static str] {
        &["user", "assistant", "cost-state"]
    }

    fn read_transcript_line(&self, line: &Value, findings: &mut Findings) {
        transcript::read_line(line, findings);
    }

    fn transcript_files(
        &self,
        home: &Path,
        checkouts: &[PathBuf],
    ) -> Vec<(PathBuf, Option<PathBuf>)> {
        transcript::files(home, checkouts)
    }

    fn subagent_transcripts(&self, transcript: &Path, _: &[String]) -> Vec<PathBuf> {
        transcripts_in(&transcript.with_extension("").join("subagents"))
    }

    fn settings_files(&self) -> &'static [SettingsFile] {
        FILES
    }

    fn hook_entries(&self) -> &'static [HookEntry] {
        HOOKS
    }

    fn approval_steps(&self) -> &'static str {
        "start it at the top of the project, trust the folder, and enable the `calc` MCP server."
    }

    fn interactive(&self, start: Start) -> Invocation {
        let arguments = [
            start.outside_store.map(|store| format!("--add-dir={}", store.display())),
            start.briefing.map(|text| format!("--append-system-prompt={text}")),
            start.prompt,
        ];
        Invocation { arguments: arguments.into_iter().flatten().collect(), ..Invocation::default() }
    }

    fn headless(&self, _store: &Path, allowed: &[String]) -> HeadlessCommand {
        let rules = allowed.iter().flat_map(|command| {
            let command = command.replace('\\', r"\\").replace('(', r"\(").replace(')', r"\)");
            [format!("Bash({command})"), format!("Bash({command} *)")]
        });
        HeadlessCommand::new(["claude", "-p", "--permission-mode", "acceptEdits"])
            .args(["--output-format", "stream-json", "--verbose", "--allowedTools", MCP_RULE])
            .args(ALLOWED_COMMANDS.map(|command| format!("Bash(calc {command} *)")))
            .args(rules)
    }

    fn read_only(&self, _: &ReadOnly) -> calc_core::Result<HeadlessCommand> {
        Ok(HeadlessCommand::new(["claude", "-p", "--output-format", "stream-json", "--verbose"])
            .args(["--tools=Read,Grep,Glob", "--permission-mode=dontAsk", "--strict-mcp-config"])
            .args(["--settings", r#"{"disableAllHooks":true}"#])
            .args(["--disable-slash-commands", "--no-session-persistence"]))
    }

    fn read_output(&self, value: &Value) -> OutputFields {
        output::read(value)
    }

    fn screen_rules(&self) -> &'static str {
        include_str!("screens.yaml")
    }

    fn limit_notices(&self) -> &'static [&'static str] {
        &[r"(?i)^\W*(error: |claude (ai )?)?(usage|weekly|session|\d+-hour) limit reached"]
    }
}

/// Approves CALC's MCP tools in advance. That is safe because none of them starts a program of the
/// agent's choosing, or types into a pane.
fn allow_mcp(settings: &Settings, request: &Request) -> Result<(), Fault> {
    let rules = settings.object(&["permissions"]).and_then(|rules| rules.array_value("allow"));
    let rule =
        rules.iter().flat_map(|rules| rules.elements()).find(|rule| value_of(rule) == MCP_RULE);
    match (rule, request.wanted) {
        (None, true) => {
            drop(settings.list_or_new(&["permissions"], "allow")?.append(input(&json!(MCP_RULE))))
        }
        (Some(rule), false) => {
            rule.remove();
            settings.prune(&["permissions", "allow"]);
        }
        _ => {}
    }
    Ok(())
}
