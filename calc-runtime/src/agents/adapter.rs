//! The trait that each agent CLI implements. Its defaults are what most CLIs do.

use std::path::{Path, PathBuf};

use calc_core::{SessionEntry, SessionState, Timestamp};
use serde_json::{Map, Value, json};

use super::headless::{HeadlessCommand, OutputFields};
use super::hook::{HookInput, HookSource, Moment, ToolUse};
use super::read_only::ReadOnly;
use super::settings::{self, Fault, HookEntry, SettingsFile};
use super::transcript::{Files, Findings, TranscriptSource};
use crate::caller::variable;

/// What CALC knows about one agent CLI. The methods only describe: none starts a process or writes
/// a file.
pub(crate) trait Adapter: Sync {
    // Recognising it.

    /// Its program's name, which is also its name in the roster and in `calc hook NAME`.
    fn name(&self) -> &'static str;

    /// What messages to the user call it.
    fn title(&self) -> &'static str;

    /// The version that `tests/setup/agent-clis.sh` installs.
    fn tested_version(&self) -> &'static str;

    /// The environment variables that it sets for the commands that it runs.
    fn variables(&self) -> ShellVariables;

    /// Whether it is the MCP client with this name, which is given in lower case.
    fn is_mcp_client(&self, client: &str) -> bool {
        client.starts_with(self.name())
    }

    /// Its session's id, if it sends that in the `_meta` of an MCP call.
    fn mcp_session<'a>(&self, _meta: &'a Map<String, Value>) -> Option<&'a str> {
        None
    }

    /// Whether a running program, or the script that Node runs, is this CLI.
    fn is_program(&self, path: &str) -> bool {
        crate::process::file_name(path).starts_with(self.name())
    }

    /// Whether its process with these arguments serves many terminals, so that its environment
    /// does not tell which one a session is in.
    fn is_shared_daemon(&self, _arguments: &[String]) -> bool {
        false
    }

    // Reading and answering its hooks.

    /// Whether the payload and the hook's environment show that this CLI fired it, whichever CLI
    /// the hook was installed for.
    fn has_fired(&self, input: &HookInput) -> bool {
        variable(self.variables().session).is_some_and(|id| input.has("session_id", &id))
    }

    /// Keys that it never sends, and that other CLIs send when they run its hooks.
    fn foreign_keys(&self) -> &'static [&'static str] {
        &[]
    }

    /// The fields that every payload has.
    fn hook_source(&self, input: &HookInput) -> Option<HookSource> {
        Some(HookSource {
            event_name: input.text("hook_event_name")?,
            session_id: input.text("session_id")?,
            cwd: input.text("cwd").map(Into::into),
            agent_id: input.text("agent_id"),
        })
    }

    /// What the event of this name means, if it is one of this CLI's and matters to CALC.
    fn hook_moment(&self, event: &str, input: &HookInput) -> Option<Moment>;

    /// What the tool in the payload does, if it is one of this CLI's and matters to CALC.
    fn hook_tool(&self, input: &HookInput) -> Option<ToolUse>;

    /// The model's last reply, in the payload that ends a turn.
    fn hook_reply(&self, input: &HookInput) -> Option<String>;

    /// The output that adds text to the model's context.
    fn context_output(&self, event: &str, text: &str) -> Value {
        json!({"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}})
    }

    /// The output that stops a tool. A CLI runs the tool anyway if the output is in another CLI's
    /// form, or has an extra key.
    fn refusal_output(&self, reason: &str) -> Value {
        json!({"hookSpecificOutput": {
            "hookEventName": "PreToolUse",
            "permissionDecision": "deny",
            "permissionDecisionReason": reason,
        }})
    }

    /// The output that makes the model continue when it was about to end its turn.
    fn reminder_output(&self, reason: &str) -> Value {
        json!({"decision": "block", "reason": reason})
    }

    /// Whether the model sees the context that the start hook adds after `/clear`.
    fn shows_context_after_clear(&self) -> bool {
        true
    }

    // Recording its conversations.

    /// What the person typed, in the payload of a prompt.
    fn hook_prompt(&self, input: &HookInput) -> Option<String> {
        input.text("prompt")
    }

    /// The edits, commands, plans and notes in the payload that follows a tool.
    fn hook_activity(&self, input: &HookInput, at: Timestamp, succeeded: bool)
    -> Vec<SessionEntry>;

    /// Why the turn failed, in the payload that says that it did.
    fn hook_failure(&self, _input: &HookInput) -> SessionState {
        SessionState::Error
    }

    /// The path of the session's transcript.
    fn hook_transcript(&self, input: &HookInput) -> Option<String> {
        input.text("transcript_path").filter(|path| !path.is_empty())
    }

    /// What its transcripts are kept in.
    fn transcript_source(&self) -> &'static dyn TranscriptSource {
        &Files
    }

    /// The values of `type` in the transcript's lines that are worth reading. `""` stands for none.
    fn transcript_line_types(&self) -> &'static [&'static str];

    /// Reads one such line.
    fn read_transcript_line(&self, line: &Value, findings: &mut Findings);

    /// The files under `home` that may be transcripts of sessions in these checkouts, each with the
    /// folder that it ran in if its place says. It reads the disk.
    fn transcript_files(
        &self,
        home: &Path,
        checkouts: &[PathBuf],
    ) -> Vec<(PathBuf, Option<PathBuf>)>;

    /// Whether one of those files is the transcript of the session with this id.
    fn is_transcript_of(&self, file: &Path, session_id: &str) -> bool {
        file.to_string_lossy().ends_with(&format!("{session_id}.jsonl"))
    }

    /// The transcripts of a session's subagents, of which only the tokens are read. `named` are the
    /// ids that were just found in the session's own. This reads the disk too.
    fn subagent_transcripts(&self, _transcript: &Path, _named: &[String]) -> Vec<PathBuf> {
        Vec::new()
    }

    // Installing.

    /// The project's files that `calc install` edits. The first has the hooks.
    fn settings_files(&self) -> &'static [SettingsFile];

    /// The hooks to install. A CLI may tie its user's approval to an entry's exact text and
    /// position, so an entry must never change, and a new one goes last.
    fn hook_entries(&self) -> &'static [HookEntry];

    /// The names of the entries that are missing from `text`, the content of the file with the hooks.
    /// `None` if they all are.
    fn missing_hooks(&self, text: &str) -> Result<Option<Vec<String>>, Fault> {
        settings::missing_hooks(text, self.name(), self.hook_entries())
    }

    /// Where it looks for that file.
    fn hook_lookup(&self) -> HookLookup {
        HookLookup::StartingFolder
    }

    /// A folder whose presence shows that a project uses this CLI.
    fn project_folder(&self) -> String {
        format!(".{}", self.name())
    }

    /// What the user must do after an install before the hooks run.
    fn approval_steps(&self) -> &'static str;

    // Running it.

    /// How `calc run` starts it for a person.
    fn interactive(&self, start: Start) -> Invocation;

    /// How the orchestrator starts it. The prompt is on stdin, and the store must be writable.
    ///
    /// `allowed` are shell commands that it may run without approval, besides those of `calc`.
    fn headless(&self, store: &Path, allowed: &[String]) -> HeadlessCommand;

    /// How `calc consult` starts it. The prompt is on stdin, and the output is as for `headless`.
    ///
    /// No tool, shell command or MCP server may change anything, whatever the user's and the
    /// project's settings allow.
    fn read_only(&self, start: &ReadOnly) -> calc_core::Result<HeadlessCommand>;

    /// A headless prompt, with anything escaped that the CLI would expand.
    fn literal_prompt(&self, prompt: &str) -> String {
        prompt.to_owned()
    }

    /// Reads one JSON value that a headless run printed.
    fn read_output(&self, value: &Value) -> OutputFields;

    /// The status with which a headless run exits at a usage limit, and at nothing else.
    fn limit_exit_code(&self) -> Option<i32> {
        None
    }

    // Reading its screen.

    /// Its entry in the built-in `screens.yaml`.
    fn screen_rules(&self) -> &'static str;

    /// Patterns for its usage-limit notices, beyond the shared ones in `screens.yaml`.
    fn limit_notices(&self) -> &'static [&'static str] {
        &[]
    }
}

/// The names of the environment variables that a CLI sets.
pub(crate) struct ShellVariables {
    /// Is set in every command that its model runs.
    pub marker: &'static str,
    /// Holds its session's id.
    pub session: &'static str,
    /// Holds the folder that it was started in, for hooks.
    pub project: Option<&'static str>,
    /// The others that a headless agent must not inherit.
    pub others: &'static [&'static str],
    /// When one CLI has started another, both markers are set. The lowest number is the caller.
    pub precedence: u8,
}

/// Where a CLI looks for a project's hooks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum HookLookup {
    /// Only in the folder that it was started in.
    StartingFolder,
    /// At the top of the checkout that it was started in, from any subfolder.
    OwnCheckout,
    /// At the top of the main checkout, from any subfolder or worktree.
    MainCheckout,
}

/// What `calc run` has to pass to a CLI.
pub(crate) struct Start<'a> {
    /// The store, if it is outside the folder that the CLI starts in.
    pub outside_store: Option<&'a Path>,
    /// The briefing, unless the CLI's hooks will give it.
    pub briefing: Option<String>,
    /// A file that has the briefing, alone in its folder.
    pub briefing_file: &'a Path,
    /// A first prompt, in the user's voice.
    pub prompt: Option<String>,
    /// The user's own arguments, which will follow the adapter's.
    pub user_arguments: &'a [String],
}

/// The arguments and environment variables that start a CLI, and any text for its stdin.
#[derive(Default)]
pub(crate) struct Invocation {
    pub arguments: Vec<String>,
    pub variables: Vec<(&'static str, String)>,
    pub stdin: Option<String>,
}
