//! opencode. Its hooks are fired by CALC's own plugin, `calc.js`, which chooses their form.

use std::path::{Path, PathBuf};

use calc_core::{SessionEntry, SessionState, Timestamp};
use serde_json::{Map, Value, json};

use super::headless::{ALLOWED_COMMANDS, HeadlessCommand};
use super::hook::{HookInput, Moment, ToolUse};
use super::output::OutputFields;
use super::read_only::ReadOnly;
use super::settings::{Fault, HookEntry, SettingsFile};
use super::transcript::{Findings, TranscriptSource};
use super::{Adapter, HookLookup, Invocation, ShellVariables, Start};
use crate::caller::variable;

mod database;
mod output;
mod plugin;
mod transcript;

/// Holds settings that are laid over those of the user and the project.
const SETTINGS: &str = "OPENCODE_CONFIG_CONTENT";
const READ_ONLY_AGENT: &str = "calc-read-only";
/// The other CLIs run these without approval.
const READING_COMMANDS: [&str; 5] = ["git diff", "git log", "git show", "git status", "ls"];

const FILES: &[SettingsFile] =
    &[SettingsFile { path: ".opencode/plugins/calc.js", edit: plugin::edit }];

pub(super) struct Opencode;

impl Adapter for Opencode {
    fn name(&self) -> &'static str {
        "opencode"
    }

    fn title(&self) -> &'static str {
        "opencode"
    }

    fn tested_version(&self) -> &'static str {
        "1.19.5"
    }

    fn variables(&self) -> ShellVariables {
        ShellVariables {
            marker: "OPENCODE",
            session: "CALC_OPENCODE_SESSION",
            project: None,
            others: &["OPENCODE_PID"],
            precedence: 24,
        }
    }

    fn hook_moment(&self, event: &str, input: &HookInput) -> Option<Moment> {
        Some(match event {
            "SessionStart" => input.session_start(),
            "UserPromptSubmit" => Moment::Prompt,
            "PreToolUse" => Moment::BeforeTool,
            "PostToolUse" => Moment::AfterTool { succeeded: true },
            "PermissionRequest" => Moment::Approval,
            "PreCompact" => Moment::Compaction,
            "Stop" => input.turn_end(),
            "StopFailure" => Moment::TurnFailed,
            "SessionEnd" => input.session_end(),
            _ => return None,
        })
    }

    fn hook_tool(&self, input: &HookInput) -> Option<ToolUse> {
        let files = || input.tool_arguments(&["filePath"]);
        match input.text("tool_name")?.as_str() {
            "edit" | "multiedit" | "write" => Some(ToolUse::Edit(files())),
            "apply_patch" => Some(ToolUse::of_patch(&input.tool_arguments(&["patchText"]).pop()?)),
            "bash" => input.shell_call(&["workdir"]),
            "read" => Some(ToolUse::Read(files())),
            _ => None,
        }
    }

    fn hook_reply(&self, input: &HookInput) -> Option<String> {
        input.text("last_assistant_message")
    }

    fn context_output(&self, _event: &str, text: &str) -> Value {
        json!({"context": text})
    }

    fn refusal_output(&self, reason: &str) -> Value {
        json!({"refusal": reason})
    }

    fn hook_activity(&self, input: &HookInput, at: Timestamp, _: bool) -> Vec<SessionEntry> {
        let (tool, arguments) = input.tool_call();
        let result = input.field("tool_response").unwrap_or_default();
        transcript::activity(at, &tool, &arguments, &result)
    }

    fn hook_failure(&self, input: &HookInput) -> SessionState {
        match input.field("is_limit") == Some(true) {
            true => SessionState::Limit,
            false => transcript::failure_state(&input.field("error").unwrap_or_default()),
        }
    }

    fn hook_transcript(&self, input: &HookInput) -> Option<String> {
        database::transcript(variable("HOME")?.as_ref(), &input.text("session_id")?)
    }

    fn transcript_source(&self) -> &'static dyn TranscriptSource {
        &database::Database
    }

    fn transcript_line_types(&self) -> &'static [&'static str] {
        &["session", "part", "message"]
    }

    fn read_transcript_line(&self, line: &Value, findings: &mut Findings) {
        transcript::read_line(line, findings);
    }

    fn transcript_files(&self, home: &Path, _: &[PathBuf]) -> Vec<(PathBuf, Option<PathBuf>)> {
        database::transcripts(home).unwrap_or_default()
    }

    fn is_transcript_of(&self, file: &Path, session_id: &str) -> bool {
        file.ends_with(session_id)
    }

    fn subagent_transcripts(&self, transcript: &Path, named: &[String]) -> Vec<PathBuf> {
        named.iter().map(|id| transcript.with_file_name(id)).collect()
    }

    fn settings_files(&self) -> &'static [SettingsFile] {
        FILES
    }

    fn hook_entries(&self) -> &'static [HookEntry] {
        &[]
    }

    fn missing_hooks(&self, text: &str) -> Result<Option<Vec<String>>, Fault> {
        Ok(plugin::missing(text))
    }

    fn hook_lookup(&self) -> HookLookup {
        HookLookup::OwnCheckout
    }

    fn approval_steps(&self) -> &'static str {
        "restart it if it is open. It loads the plugin without asking."
    }

    fn interactive(&self, start: Start) -> Invocation {
        let briefing = start.briefing.map(|_| {
            let mut settings = users_settings();
            let mut files = settings["instructions"].as_array().cloned().unwrap_or_default();
            files.push(json!(start.briefing_file.to_string_lossy()));
            settings["instructions"] = json!(files);
            (SETTINGS, settings.to_string())
        });
        Invocation {
            arguments: Vec::from_iter(start.prompt.map(|prompt| format!("--prompt={prompt}"))),
            variables: Vec::from_iter(briefing),
            ..Invocation::default()
        }
    }

    /// Left to itself it runs any command. A rule that asks would end the run, so these refuse.
    fn headless(&self, _store: &Path, allowed: &[String]) -> HeadlessCommand {
        let calc = ALLOWED_COMMANDS.map(|command| format!("calc {command}"));
        // Either mark would be a wildcard.
        let allowed = allowed.iter().filter(|command| !command.contains(['*', '?']));
        let commands = calc.iter().chain(allowed).map(String::as_str).chain(READING_COMMANDS);
        // The last rule that matches counts, and a map would sort them.
        let rules: String = commands
            .map(|command| format!(r#",{}:"allow""#, json!(format!("{command} *"))))
            .collect();
        let permissions =
            format!(r#"{{"external_directory":"deny","bash":{{"*":"deny"{rules}}}}}"#);
        run().env("OPENCODE_PERMISSION", permissions)
    }

    /// An agent's own rules come after the user's and the project's, and so win.
    fn read_only(&self, _: &ReadOnly) -> calc_core::Result<HeadlessCommand> {
        let mut settings = users_settings();
        let files = json!({"*": "allow", "*.env": "deny", "*.env.*": "deny"});
        let permission = json!({"*": "deny", "glob": "allow", "grep": "allow", "read": files});
        settings["agent"] = json!({READ_ONLY_AGENT: {"mode": "primary", "permission": permission}});
        settings["snapshot"] = json!(false);
        Ok(run().args(["--pure", "--agent", READ_ONLY_AGENT]).env(SETTINGS, settings.to_string()))
    }

    fn read_output(&self, value: &Value) -> OutputFields {
        output::read(value)
    }

    fn screen_rules(&self) -> &'static str {
        include_str!("screens.yaml")
    }

    /// The plugin prints this when it ends an orchestrated run.
    fn limit_notices(&self) -> &'static [&'static str] {
        &["^Usage limit reached: "]
    }
}

/// It works in `PWD` if that is set, which may be the folder of whatever started it.
fn run() -> HeadlessCommand {
    HeadlessCommand::new(["opencode", "run", "--format", "json"]).env("PWD", "")
}

/// What the user has put in that variable already.
fn users_settings() -> Value {
    let parsed = variable(SETTINGS).and_then(|text| serde_json::from_str::<Map<_, _>>(&text).ok());
    Value::Object(parsed.unwrap_or_default())
}
