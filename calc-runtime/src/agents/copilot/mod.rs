//! GitHub Copilot CLI.

use std::path::{Path, PathBuf};

use calc_core::{SessionEntry, Timestamp};
use serde_json::{Value, json};

use super::headless::HeadlessCommand;
use super::hook::{HookInput, HookSource, Moment, ToolUse};
use super::output::OutputFields;
use super::read_only::ReadOnly;
use super::settings::{self, Fault, HookEntry, Request, Settings, SettingsFile, input};
use super::transcript::{Findings, text_of};
use super::{Adapter, HookLookup, Invocation, ShellVariables, Start};
use crate::caller::variable;

mod output;
mod transcript;

const TIMEOUT_SECONDS: u32 = 10;
const INSTRUCTION_FOLDERS: &str = "COPILOT_CUSTOM_INSTRUCTIONS_DIRS";

/// Under these names its payloads have the keys and the tool names that Claude Code's have.
const HOOKS: &[HookEntry] = &[
    HookEntry::new("SessionStart", TIMEOUT_SECONDS),
    HookEntry::new("UserPromptSubmit", TIMEOUT_SECONDS),
    HookEntry::new("PreToolUse", TIMEOUT_SECONDS).matching("Edit|Write|Bash"),
    HookEntry::new("PostToolUse", TIMEOUT_SECONDS),
    HookEntry::new("PostToolUseFailure", TIMEOUT_SECONDS),
    HookEntry::new("Notification", TIMEOUT_SECONDS),
    HookEntry::new("PreCompact", TIMEOUT_SECONDS),
    HookEntry::new("Stop", TIMEOUT_SECONDS),
    HookEntry::new("SessionEnd", TIMEOUT_SECONDS),
];

const FILES: &[SettingsFile] = &[
    SettingsFile {
        path: ".github/hooks/calc.json",
        edit: |text, request| settings::edit_json(text, request, &[settings::hooks, version]),
    },
    settings::SHARED_MCP_FILE,
];

pub(super) struct Copilot;

impl Adapter for Copilot {
    fn name(&self) -> &'static str {
        "copilot"
    }

    fn title(&self) -> &'static str {
        "Copilot CLI"
    }

    fn tested_version(&self) -> &'static str {
        "1.0.102"
    }

    fn variables(&self) -> ShellVariables {
        ShellVariables {
            marker: "COPILOT_CLI",
            session: "COPILOT_AGENT_SESSION_ID",
            project: Some("COPILOT_PROJECT_DIR"),
            others: &["COPILOT_LOADER_PID"],
            precedence: 22,
        }
    }

    /// Only its hooks get this variable, so a CLI that its shell has started lacks it.
    fn has_fired(&self, input: &HookInput) -> bool {
        variable("COPILOT_PROJECT_DIR").is_some() && input.has_field("timestamp")
    }

    /// A subagent has a session id of its own, and some events spell the key in camel case.
    fn hook_source(&self, input: &HookInput) -> Option<HookSource> {
        let session_keys = ["parent_agent_id", "session_id", "sessionId"];
        Some(HookSource {
            event_name: input.text("hook_event_name")?,
            session_id: session_keys.iter().find_map(|key| input.text(key))?,
            cwd: input.text("cwd").map(Into::into),
            agent_id: input.text("agent_id"),
        })
    }

    fn hook_moment(&self, event: &str, input: &HookInput) -> Option<Moment> {
        Some(match event {
            "SessionStart" => input.session_start(),
            "UserPromptSubmit" => Moment::Prompt,
            "PreToolUse" => Moment::BeforeTool,
            "PostToolUse" => Moment::AfterTool { succeeded: true },
            "PostToolUseFailure" => Moment::AfterTool { succeeded: false },
            "Notification" => match input.text("notification_type")?.as_str() {
                "permission_prompt" | "elicitation_dialog" => Moment::Approval,
                _ => return None,
            },
            "PreCompact" => Moment::Compaction,
            "Stop" => input.turn_end(),
            "SessionEnd" => input.session_end(),
            _ => return None,
        })
    }

    fn hook_tool(&self, input: &HookInput) -> Option<ToolUse> {
        let files = || input.tool_arguments(&["path"]);
        match input.text("tool_name")?.as_str() {
            // With OpenAI's models the whole input is a patch.
            "Edit" | "Write" => Some(match input.text("tool_input") {
                Some(patch) => ToolUse::of_patch(&patch),
                None => ToolUse::Edit(files()),
            }),
            "Bash" => input.shell_call(&[]),
            "Read" => Some(ToolUse::Read(files())),
            _ => None,
        }
    }

    /// The payload has no reply, so it is read from the transcript.
    fn hook_reply(&self, input: &HookInput) -> Option<String> {
        let is_own_stop = input.has_field("stop_reason") && !input.has_field("agent_id");
        transcript::last_reply(&is_own_stop.then(|| self.hook_transcript(input))??)
    }

    fn context_output(&self, _event: &str, text: &str) -> Value {
        json!({"additionalContext": text})
    }

    fn refusal_output(&self, reason: &str) -> Value {
        json!({"permissionDecision": "deny", "permissionDecisionReason": reason})
    }

    fn hook_activity(
        &self,
        input: &HookInput,
        at: Timestamp,
        succeeded: bool,
    ) -> Vec<SessionEntry> {
        if !succeeded {
            return Vec::new();
        }
        let ((tool, arguments), result) =
            (input.tool_call(), input.field::<Value>("tool_result").unwrap_or_default());
        transcript::activity(at, &tool, &arguments, &text_of(&result["text_result_for_llm"]))
    }

    /// Few of its events name the file.
    fn hook_transcript(&self, input: &HookInput) -> Option<String> {
        let usual = variable("HOME").zip(input.text("session_id"));
        let usual = usual.map(|(home, id)| transcript::file(home.as_ref(), &id));
        let usual = usual.filter(|file| file.is_file()).map(|file| file.display().to_string());
        let file = usual.or_else(|| input.text("transcript_path"))?;
        if input.has("hook_event_name", "Stop") || input.has("hook_event_name", "SessionEnd") {
            input.field("timestamp").inspect(|fired_at| transcript::wait_for(&file, *fired_at));
        }
        Some(file)
    }

    fn transcript_line_types(&self) -> &'static [&'static str] {
        transcript::LINE_TYPES
    }

    fn read_transcript_line(&self, line: &Value, findings: &mut Findings) {
        transcript::read_line(line, findings);
    }

    fn transcript_files(&self, home: &Path, _: &[PathBuf]) -> Vec<(PathBuf, Option<PathBuf>)> {
        transcript::files(home)
    }

    fn is_transcript_of(&self, file: &Path, session_id: &str) -> bool {
        file.parent().is_some_and(|folder| folder.ends_with(session_id))
    }

    fn settings_files(&self) -> &'static [SettingsFile] {
        FILES
    }

    fn hook_entries(&self) -> &'static [HookEntry] {
        HOOKS
    }

    fn hook_lookup(&self) -> HookLookup {
        HookLookup::OwnCheckout
    }

    fn project_folder(&self) -> String {
        ".github/hooks".to_owned()
    }

    fn approval_steps(&self) -> &'static str {
        "start it, trust the folder, and approve the `calc` MCP tools when it asks."
    }

    fn interactive(&self, start: Start) -> Invocation {
        let arguments = [
            start.outside_store.map(|store| format!("--add-dir={}", store.display())),
            start.prompt.map(|prompt| format!("--interactive={prompt}")),
        ];
        let folder = start.briefing.and(start.briefing_file.parent());
        let with_the_users = |folder: &Path| {
            let theirs = variable(INSTRUCTION_FOLDERS).map(|folders| folders + ",");
            (INSTRUCTION_FOLDERS, format!("{}{}", theirs.unwrap_or_default(), folder.display()))
        };
        Invocation {
            arguments: arguments.into_iter().flatten().collect(),
            variables: Vec::from_iter(folder.map(with_the_users)),
            ..Invocation::default()
        }
    }

    /// It approves most programs whole or not at all, and some commands of `calc` start programs.
    /// So it gets CALC's MCP tools, and no `calc` in its shell.
    fn headless(&self, _store: &Path, allowed: &[String]) -> HeadlessCommand {
        let server =
            json!({"mcpServers": {settings::SERVER: {"command": "calc", "args": ["mcp"]}}});
        // Either mark would end the rule early, and what follows would be read as another.
        let allowed = allowed.iter().filter(|command| !command.contains([',', ')']));
        // Every worktree is a new folder, in which it would otherwise load no hooks.
        HeadlessCommand::new(["copilot", "--output-format=json", "--no-ask-user", "--trust-folder"])
            .args(["--allow-tool=write", &format!("--allow-tool={}", settings::SERVER)])
            .args([format!("--additional-mcp-config={server}")])
            .args(allowed.map(|command| format!("--allow-tool=shell({command})")))
            .note("Your shell may not run `calc`. For each such command, use the calc MCP tools.")
    }

    /// The search tool is `grep` or `rg`, by model.
    fn read_only(&self, _: &ReadOnly) -> calc_core::Result<HeadlessCommand> {
        Ok(HeadlessCommand::new(["copilot", "--output-format=json", "--no-ask-user"])
            .args(["--available-tools=view,grep,rg,glob", "--disable-builtin-mcps"])
            .args(["--deny-tool=write", "--deny-tool=shell"]))
    }

    fn read_output(&self, value: &Value) -> OutputFields {
        output::read(value)
    }

    fn screen_rules(&self) -> &'static str {
        include_str!("screens.yaml")
    }
}

/// It ignores a file of hooks that has no version.
fn version(settings: &Settings, request: &Request) -> Result<(), Fault> {
    match (settings.object(&[]).and_then(|top| top.get("version")), request.wanted) {
        (None, true) => drop(settings.object_or_new(&[])?.insert(0, "version", input(&json!(1)))),
        (Some(version), false) if settings.object(&["hooks"]).is_none() => version.remove(),
        _ => {}
    }
    Ok(())
}
