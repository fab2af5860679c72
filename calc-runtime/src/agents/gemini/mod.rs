//! Gemini CLI.

use std::path::{Path, PathBuf};

use calc_core::{SessionEntry, Timestamp};
use serde_json::{Value, json};

use super::headless::{ALLOWED_COMMANDS, HeadlessCommand, OutputFields};
use super::hook::{HookInput, Moment, ToolUse};
use super::read_only::ReadOnly;
use super::settings::{self, Fault, HookEntry, Request, Settings, SettingsFile};
use super::transcript::{Findings, listing, text_of, transcripts_in};
use super::{Adapter, Invocation, ShellVariables, Start};

mod output;
mod transcript;

const IGNORE_COMMENT: &str = "# Lets Gemini CLI read the CALC store, which git ignores.";
const TIMEOUT_MILLIS: u32 = 10_000;

/// Its plan mode will not do, since a headless model may leave that by itself.
const READ_ONLY_POLICY: &str = r#"[[rule]]
toolName = ["read_file", "list_directory", "glob", "grep_search"]
decision = "allow"
priority = 999

[[rule]]
toolName = "*"
decision = "deny"
priority = 998
"#;

const HOOKS: &[HookEntry] = &[
    HookEntry::new("SessionStart", TIMEOUT_MILLIS),
    HookEntry::new("BeforeAgent", TIMEOUT_MILLIS),
    HookEntry::new("BeforeTool", TIMEOUT_MILLIS).matching("write_file|replace"),
    HookEntry::new("AfterTool", TIMEOUT_MILLIS),
    HookEntry::new("Notification", TIMEOUT_MILLIS),
    HookEntry::new("PreCompress", TIMEOUT_MILLIS).matching("manual"),
    HookEntry::new("AfterAgent", TIMEOUT_MILLIS),
    HookEntry::new("SessionEnd", TIMEOUT_MILLIS),
    HookEntry::new("BeforeTool", TIMEOUT_MILLIS).matching("run_shell_command").additional(),
];

const FILES: &[SettingsFile] = &[
    SettingsFile {
        path: ".gemini/settings.json",
        edit: |text, request| settings::edit_json(text, request, &[settings::hooks, mcp_server]),
    },
    SettingsFile { path: ".geminiignore", edit: unignore_store },
];

pub(super) struct Gemini;

impl Adapter for Gemini {
    fn name(&self) -> &'static str {
        "gemini"
    }

    fn title(&self) -> &'static str {
        "Gemini CLI"
    }

    fn tested_version(&self) -> &'static str {
        "0.72.0"
    }

    fn variables(&self) -> ShellVariables {
        ShellVariables {
            marker: "GEMINI_CLI",
            session: "GEMINI_SESSION_ID",
            project: Some("GEMINI_PROJECT_DIR"),
            others: &[],
            precedence: 20,
        }
    }

    fn hook_moment(&self, event: &str, input: &HookInput) -> Option<Moment> {
        Some(match event {
            "SessionStart" => input.session_start(),
            "BeforeAgent" => Moment::Prompt,
            "BeforeTool" => Moment::BeforeTool,
            "AfterTool" => Moment::AfterTool { succeeded: true },
            "Notification" if input.has("notification_type", "ToolPermission") => Moment::Approval,
            // The automatic kind is sent before every model call, whether or not it compacts.
            "PreCompress" if input.has("trigger", "manual") => Moment::Compaction,
            "AfterAgent" => input.turn_end(),
            "SessionEnd" => input.session_end(),
            _ => return None,
        })
    }

    fn hook_tool(&self, input: &HookInput) -> Option<ToolUse> {
        let files = || input.tool_arguments(&["file_path"]);
        match input.text("tool_name")?.as_str() {
            "write_file" | "replace" => Some(ToolUse::Edit(files())),
            "run_shell_command" => input.shell_call(&["dir_path"]),
            "read_file" => Some(ToolUse::Read(files())),
            _ => None,
        }
    }

    fn hook_reply(&self, input: &HookInput) -> Option<String> {
        input.text("prompt_response")
    }

    fn refusal_output(&self, reason: &str) -> Value {
        json!({"decision": "deny", "reason": reason})
    }

    fn shows_context_after_clear(&self) -> bool {
        false
    }

    fn hook_prompt(&self, input: &HookInput) -> Option<String> {
        input.text("prompt").map(|prompt| transcript::typed(&prompt))
    }

    fn hook_activity(&self, input: &HookInput, at: Timestamp, _: bool) -> Vec<SessionEntry> {
        let ((tool, arguments), response) =
            (input.tool_call(), input.field::<Value>("tool_response").unwrap_or_default());
        let entry = transcript::activity(at, &tool, &arguments, &text_of(&response["llmContent"]));
        Vec::from_iter(entry.filter(|entry| {
            response["error"].is_null() || entry.exit_code.is_some_and(|code| code != 0)
        }))
    }

    fn transcript_line_types(&self) -> &'static [&'static str] {
        &["", "user", "gemini", "error"]
    }

    fn read_transcript_line(&self, line: &Value, findings: &mut Findings) {
        transcript::read_line(line, findings);
    }

    fn transcript_files(&self, home: &Path, _: &[PathBuf]) -> Vec<(PathBuf, Option<PathBuf>)> {
        transcript::files(home)
    }

    /// A file's name ends in only the start of its session's id.
    fn is_transcript_of(&self, file: &Path, session_id: &str) -> bool {
        transcript::short_id(file).is_some_and(|id| session_id.starts_with(id))
    }

    /// They are in a folder beside it, which is named after the session.
    fn subagent_transcripts(&self, transcript: &Path, _: &[String]) -> Vec<PathBuf> {
        let is_its = |folder: &PathBuf| {
            folder
                .file_name()
                .is_some_and(|id| self.is_transcript_of(transcript, &id.to_string_lossy()))
        };
        let folders = transcript.parent().into_iter().flat_map(listing).filter(is_its);
        folders.flat_map(|folder| transcripts_in(&folder)).collect()
    }

    fn settings_files(&self) -> &'static [SettingsFile] {
        FILES
    }

    fn hook_entries(&self) -> &'static [HookEntry] {
        HOOKS
    }

    fn approval_steps(&self) -> &'static str {
        "start it at the top of the project, and trust the folder."
    }

    /// It has no flag that adds to the system prompt, so the briefing is part of the first prompt.
    fn interactive(&self, start: Start) -> Invocation {
        let include = |store: &Path| format!("--include-directories={}", store.display());
        let mut arguments = Vec::from_iter(start.outside_store.map(include));
        // In a prompt, `@name` would pull that file in.
        let briefing = start.briefing.map(|text| text.replace('@', "\\@"));
        let parts: Vec<String> = briefing.into_iter().chain(start.prompt).collect();
        let has_prompt =
            |word: &String| matches!(&**word, "-p" | "-i") || word.starts_with("--prompt");
        let is_headless = |word: &String| matches!(word.split('=').next(), Some("-p" | "--prompt"));
        if start.user_arguments.iter().any(is_headless) {
            return Invocation {
                arguments,
                stdin: parts.into_iter().next(),
                variables: Vec::new(),
            };
        }
        if !parts.is_empty() && !start.user_arguments.iter().any(has_prompt) {
            arguments.push(format!("--prompt-interactive={}", parts.join("\n")));
        }
        Invocation { arguments, ..Invocation::default() }
    }

    fn headless(&self, _store: &Path, allowed: &[String]) -> HeadlessCommand {
        // It splits a rule at each comma, and would take the parts for the names of tools.
        let allowed = allowed.iter().filter(|command| !command.contains(','));
        let calc = ALLOWED_COMMANDS.map(|command| format!("calc {command}"));
        // The flag takes one value, so it is repeated.
        let rule = |command: &String| format!("--allowed-tools=run_shell_command({command})");
        HeadlessCommand::new(["gemini", "--prompt=", "--approval-mode", "auto_edit"])
            .args(["-o", "stream-json"])
            .args(calc.iter().chain(allowed).map(rule))
            // Every worktree is a new folder, in which it would otherwise refuse to start.
            .env("GEMINI_CLI_TRUST_WORKSPACE", "true")
    }

    fn read_only(&self, start: &ReadOnly) -> calc_core::Result<HeadlessCommand> {
        let policy = (start.write)("read-only.toml", READ_ONLY_POLICY)?;
        // It ignores the first flag on a machine that has an administrator's policy.
        let policies =
            ["--admin-policy", "--policy"].map(|it| format!("{it}={}", policy.display()));
        Ok(HeadlessCommand::new(["gemini", "--prompt=", "-o", "stream-json", "--skip-trust"])
            .args([
                "--approval-mode=default",
                "--allowed-mcp-server-names=none",
                "--extensions=none",
            ])
            .args(policies))
    }

    /// `@name` would pull in every file whose path holds that name.
    fn literal_prompt(&self, prompt: &str) -> String {
        match prompt.replace('@', "\\@") {
            escaped if escaped == prompt => escaped,
            escaped => {
                escaped + "\nThe backslash before each at sign above is not in the original.\n"
            }
        }
    }

    fn read_output(&self, value: &Value) -> OutputFields {
        output::read(value)
    }

    /// It exits with the HTTP status, of which the system keeps one byte.
    fn limit_exit_code(&self) -> Option<i32> {
        Some(429 % 256)
    }

    fn screen_rules(&self) -> &'static str {
        include_str!("screens.yaml")
    }

    fn limit_notices(&self) -> &'static [&'static str] {
        &["(?i)you have exhausted your (daily quota|capacity)"]
    }
}

fn mcp_server(settings: &Settings, request: &Request) -> Result<(), Fault> {
    settings::mcp_server(settings, request, json!({"trust": true}))
}

/// Gemini CLI will not read a file that git ignores until `.geminiignore` makes an exception.
fn unignore_store(text: &str, request: &Request) -> Result<String, Fault> {
    let store = request.project.store_location().map_err(|error| error.message)?;
    let rule = format!("!/{}/", store.file_name().unwrap_or_default().to_string_lossy());
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let ours = format!("{IGNORE_COMMENT}{newline}{rule}{newline}");
    Ok(match request.wanted {
        false => text
            .split_inclusive('\n')
            .filter(|line| ![IGNORE_COMMENT, &rule].contains(&line.trim()))
            .collect(),
        true if text.lines().any(|line| line.trim() == rule) => text.to_owned(),
        true if text.is_empty() || text.ends_with('\n') => format!("{text}{ours}"),
        true => format!("{text}{newline}{ours}"),
    })
}
