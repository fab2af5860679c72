//! A session of an agent CLI, as `calc hook` sees it.

use serde_json::{Value, json};

use crate::common::Sandbox;

pub const CLIS: [&str; 3] = ["claude", "codex", "gemini"];

#[derive(Clone)]
pub struct Session {
    pub place: Sandbox,
    cli: &'static str,
    id: String,
}

/// The text that a hook injects, or nothing.
pub fn context(answer: &Value) -> String {
    let places = [
        &answer["hookSpecificOutput"]["additionalContext"],
        &answer["additionalContext"],
        &answer["context"],
    ];
    places.into_iter().find_map(Value::as_str).unwrap_or_default().to_owned()
}

impl Session {
    pub fn new(place: &Sandbox, cli: &'static str, id: &str) -> Self {
        Self { place: place.clone(), cli, id: id.to_owned() }
    }

    pub fn started(place: &Sandbox, cli: &'static str, id: &str) -> Self {
        let session = Self::new(place, cli, id);
        assert_ne!(session.start("startup"), "");
        session
    }

    pub fn at(&self, time: &str) -> Self {
        Self { place: self.place.at(time), ..self.clone() }
    }

    /// The environment of the commands that its model runs.
    pub fn shell(&self) -> Sandbox {
        match self.cli {
            "claude" => self
                .place
                .with_variable("CLAUDECODE", "1")
                .with_variable("CLAUDE_CODE_SESSION_ID", &self.id),
            "codex" => self.place.with_variable("CODEX_THREAD_ID", &self.id),
            _ => self.place.with_variable("GEMINI_CLI", "1"),
        }
    }

    pub fn payload(&self, event: &str, mut fields: Value) -> String {
        fields["hook_event_name"] = json!(event);
        fields["session_id"] = json!(self.id);
        fields["cwd"] = json!(self.place.dir);
        fields.to_string()
    }

    /// Adds lines to its transcript, which is made if need be, and returns that file's path.
    pub fn transcribe(&self, lines: &[Value]) -> std::path::PathBuf {
        let file = self.place.home().join(format!("{}.jsonl", self.id));
        let earlier = std::fs::read_to_string(&file).unwrap_or_default();
        let text = lines.iter().fold(earlier, |text, line| format!("{text}{line}\n"));
        std::fs::write(&file, text).unwrap();
        file
    }

    /// Ends a call of a tool, with these lines new in its transcript. Returns what the agent is told.
    pub fn after_writing(&self, lines: &[Value]) -> String {
        let fields = json!({"tool_name": "Bash", "transcript_path": self.transcribe(lines)});
        context(&self.fire(self.event("PostToolUse", "AfterTool"), fields))
    }

    /// What the hook printed, or null. It must succeed, and keep stderr empty.
    #[track_caller]
    pub fn fire(&self, event: &str, fields: Value) -> Value {
        let run = self.place.run_with_input(&["hook", self.cli], self.payload(event, fields)).ok();
        assert_eq!(run.stderr, "");
        if run.stdout.is_empty() { Value::Null } else { run.json() }
    }

    fn event(&self, usual: &'static str, gemini: &'static str) -> &'static str {
        if self.cli == "gemini" { gemini } else { usual }
    }

    pub fn start(&self, source: &str) -> String {
        context(&self.fire("SessionStart", json!({"source": source})))
    }

    pub fn prompt(&self) -> String {
        self.ask("Go")
    }

    pub fn ask(&self, prompt: &str) -> String {
        context(
            &self.fire(self.event("UserPromptSubmit", "BeforeAgent"), json!({"prompt": prompt})),
        )
    }

    pub fn after_tool(&self) -> String {
        context(&self.fire(self.event("PostToolUse", "AfterTool"), json!({"tool_name": "Bash"})))
    }

    pub fn edit_tool(&self, path: &str) -> Value {
        let patch =
            format!("*** Begin Patch\n*** Update File: {path}\n@@\n-a\n+b\n*** End Patch\n");
        match self.cli {
            "claude" => {
                json!({"tool_name": "Edit", "tool_input": {"file_path": self.place.path(path)}})
            }
            "codex" => json!({"tool_name": "apply_patch", "tool_input": {"command": patch}}),
            _ => json!({"tool_name": "replace", "tool_input": {"file_path": path}}),
        }
    }

    /// Edits a file. Returns what the agent is told afterwards, or why it was refused.
    #[track_caller]
    pub fn edit(&self, path: &str) -> Result<String, String> {
        let answer = self.fire(self.event("PreToolUse", "BeforeTool"), self.edit_tool(path));
        if answer.is_null() {
            self.place.write(path, format!("by {}\n", self.id));
            return Ok(context(
                &self.fire(self.event("PostToolUse", "AfterTool"), self.edit_tool(path)),
            ));
        }
        let specific = &answer["hookSpecificOutput"];
        let (decision, reason) = match self.cli {
            "gemini" => (&answer["decision"], &answer["reason"]),
            _ => (&specific["permissionDecision"], &specific["permissionDecisionReason"]),
        };
        assert_eq!(decision, "deny");
        Err(reason.as_str().unwrap().to_owned())
    }

    /// Ends a turn, and returns any reminder.
    pub fn stop(&self, reply: &str) -> Option<String> {
        let field = self.event("last_assistant_message", "prompt_response");
        let answer = self.fire(
            self.event("Stop", "AfterAgent"),
            json!({field: reply, "stop_hook_active": false}),
        );
        assert!(answer.is_null() || answer["decision"] == "block", "{answer}");
        answer["reason"].as_str().map(str::to_owned)
    }

    pub fn end(&self, reason: &str) {
        assert_eq!(self.fire("SessionEnd", json!({"reason": reason})), Value::Null);
    }
}
