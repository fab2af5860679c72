//! Codex CLI.

use std::path::{Path, PathBuf};

use calc_core::{SessionEntry, SessionEntryKind, Timestamp};
use serde_json::{Map, Value};

use super::headless::{HeadlessCommand, OutputFields};
use super::hook::{HookInput, Moment, ToolUse};
use super::read_only::ReadOnly;
use super::settings::{self, HookEntry, SettingsFile};
use super::transcript::{Findings, command, text_of, todo_list};
use super::{Adapter, HookLookup, Invocation, ShellVariables, Start};

mod config;
mod output;
mod transcript;

const TIMEOUT_SECONDS: u32 = 10;
const EXIT_TIMEOUT_SECONDS: u32 = 3;

const HOOKS: &[HookEntry] = &[
    HookEntry::new("SessionStart", TIMEOUT_SECONDS),
    HookEntry::new("UserPromptSubmit", TIMEOUT_SECONDS),
    HookEntry::new("PreToolUse", TIMEOUT_SECONDS).matching("apply_patch"),
    HookEntry::new("PostToolUse", TIMEOUT_SECONDS),
    HookEntry::new("PermissionRequest", TIMEOUT_SECONDS),
    HookEntry::new("Stop", TIMEOUT_SECONDS),
    HookEntry::new("Interrupt", EXIT_TIMEOUT_SECONDS),
    HookEntry::new("SessionEnd", EXIT_TIMEOUT_SECONDS),
    HookEntry::new("PreToolUse", TIMEOUT_SECONDS).matching("Bash").additional(),
];

const FILES: &[SettingsFile] = &[
    SettingsFile {
        path: ".codex/hooks.json",
        edit: |text, request| settings::edit_json(text, request, &[settings::hooks]),
    },
    SettingsFile { path: ".codex/config.toml", edit: config::mcp_server },
];

pub(super) struct Codex;

impl Adapter for Codex {
    fn name(&self) -> &'static str {
        "codex"
    }

    fn title(&self) -> &'static str {
        "Codex"
    }

    fn tested_version(&self) -> &'static str {
        "0.177.3"
    }

    fn variables(&self) -> ShellVariables {
        ShellVariables {
            marker: "CODEX_THREAD_ID",
            session: "CODEX_THREAD_ID",
            project: None,
            others: &["CODEX_SESSION_ID"],
            precedence: 10,
        }
    }

    fn mcp_session<'a>(&self, meta: &'a Map<String, Value>) -> Option<&'a str> {
        meta.get("threadId")?.as_str()
    }

    fn is_shared_daemon(&self, arguments: &[String]) -> bool {
        arguments.iter().any(|argument| argument == "app-server")
    }

    /// Its hooks get no variable of its own.
    fn has_fired(&self, input: &HookInput) -> bool {
        let transcript = input.text("transcript_path").unwrap_or_default();
        crate::process::file_name(&transcript).starts_with("rollout-")
    }

    fn hook_moment(&self, event: &str, input: &HookInput) -> Option<Moment> {
        Some(match event {
            "SessionStart" => input.session_start(),
            "UserPromptSubmit" => Moment::Prompt,
            "PreToolUse" => Moment::BeforeTool,
            "PostToolUse" => Moment::AfterTool { succeeded: true },
            "PermissionRequest" => Moment::Approval,
            "Stop" => input.turn_end(),
            "Interrupt" => Moment::TurnEnd { may_remind: false },
            "SessionEnd" => input.session_end(),
            _ => return None,
        })
    }

    fn hook_tool(&self, input: &HookInput) -> Option<ToolUse> {
        match input.text("tool_name")?.as_str() {
            "Bash" => input.shell_call(&[]),
            "apply_patch" => Some(ToolUse::of_patch(&input.tool_arguments(&["command"]).concat())),
            _ => None,
        }
    }

    fn hook_reply(&self, input: &HookInput) -> Option<String> {
        input.text("last_assistant_message")
    }

    fn hook_activity(&self, input: &HookInput, at: Timestamp, _: bool) -> Vec<SessionEntry> {
        let (tool, arguments) = input.tool_call();
        match (tool.as_str(), self.hook_tool(input)) {
            (_, Some(ToolUse::Edit(paths))) => paths
                .iter()
                .map(|path| SessionEntry::new(SessionEntryKind::Edit, at, path))
                .collect(),
            // Its exit status is only in the transcript.
            ("Bash", _) => vec![command(at, &text_of(&arguments["command"]), None, "")],
            ("update_plan", _) => vec![SessionEntry::new(
                SessionEntryKind::Plan,
                at,
                todo_list(&arguments["plan"], "step"),
            )],
            _ => Vec::new(),
        }
    }

    fn transcript_line_types(&self) -> &'static [&'static str] {
        &["session_meta", "event_msg"]
    }

    fn read_transcript_line(&self, line: &Value, findings: &mut Findings) {
        transcript::read_line(line, findings);
    }

    fn transcript_files(&self, home: &Path, _: &[PathBuf]) -> Vec<(PathBuf, Option<PathBuf>)> {
        transcript::files(home)
    }

    fn subagent_transcripts(&self, transcript: &Path, named: &[String]) -> Vec<PathBuf> {
        let sessions = transcript.ancestors().nth(4).filter(|_| !named.is_empty());
        let all = sessions.into_iter().flat_map(transcript::files_under);
        all.filter(|file| named.iter().any(|id| self.is_transcript_of(file, id))).collect()
    }

    fn settings_files(&self) -> &'static [SettingsFile] {
        FILES
    }

    fn hook_entries(&self) -> &'static [HookEntry] {
        HOOKS
    }

    fn hook_lookup(&self) -> HookLookup {
        HookLookup::MainCheckout
    }

    fn approval_steps(&self) -> &'static str {
        "start it once, trust the project, and approve the hooks under \"Hooks need review\". Until then it skips them silently."
    }

    fn interactive(&self, start: Start) -> Invocation {
        // The shared daemon would give the session another terminal's environment.
        let lacks_flag = !start.user_arguments.iter().any(|word| word == "--no-daemon");
        let setting =
            |text| format!("--config=developer_instructions={}", toml_edit::Value::from(text));
        let arguments = [
            start.outside_store.map(|store| format!("--add-dir={}", store.display())),
            lacks_flag.then(|| "--no-daemon".to_owned()),
            start.briefing.map(setting),
            start.prompt,
        ];
        Invocation { arguments: arguments.into_iter().flatten().collect(), ..Invocation::default() }
    }

    fn headless(&self, store: &Path, _allowed: &[String]) -> HeadlessCommand {
        HeadlessCommand::new(["codex", "exec", "--json", "-s", "workspace-write"]).args([
            "--add-dir",
            &store.display().to_string(),
            "-",
        ])
    }

    /// MCP servers, hooks and commands that a rule allows all run outside its sandbox. It has no
    /// flag against the servers, so each is turned off by name.
    fn read_only(&self, start: &ReadOnly) -> calc_core::Result<HeadlessCommand> {
        let features = "--config=features={hooks=false,plugins=false,apps=false}";
        let servers = (start.output_of)(&["codex", features, "mcp", "list", "--json"])?;
        Ok(HeadlessCommand::new(["codex", "exec", "--json", "-s", "read-only", "--ignore-rules"])
            .args(["--config=approval_policy=never", features, &config::without(&servers)?])
            .args(["--ephemeral", "--skip-git-repo-check", "-"]))
    }

    fn read_output(&self, value: &Value) -> OutputFields {
        output::read(value)
    }

    fn screen_rules(&self) -> &'static str {
        include_str!("screens.yaml")
    }
}
