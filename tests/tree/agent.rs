//! A session's shell and file tools, with the hooks that its CLI fires around them.

use serde_json::{Value, json};

use crate::common::{Run, Sandbox};
use crate::session::{Session, context};

#[derive(Clone)]
pub struct Agent {
    pub name: &'static str,
    pub session: Session,
}

/// A project with `a.txt` and `b.txt` committed, and sessions of claude and gemini in it.
pub fn two_agents() -> (Sandbox, Agent, Agent) {
    let project = Sandbox::new();
    project.git(&["config", "user.name", "Test"]);
    project.git(&["config", "user.email", "test@example.com"]);
    project.write("b.txt", "two\n");
    project.git(&["add", "b.txt"]);
    project.commit("a.txt", "one\n");
    let (claude, gemini) = (Agent::start(&project, "claude"), Agent::start(&project, "gemini"));
    (project, claude, gemini)
}

/// A command with the same effect, which CALC cannot read.
pub fn hidden(command: &str) -> String {
    format!("eval '{}'", command.replace('\'', r"'\''"))
}

impl Agent {
    pub fn start(place: &Sandbox, name: &'static str) -> Self {
        Self { name, session: Session::started(place, name, &format!("{name}-1")) }
    }

    fn before(&self, call: Value) -> Result<(), String> {
        let event = if self.name == "gemini" { "BeforeTool" } else { "PreToolUse" };
        let answer = self.session.fire(event, call);
        let reason = answer["reason"]
            .as_str()
            .or(answer["hookSpecificOutput"]["permissionDecisionReason"].as_str());
        assert_eq!(answer.is_null(), reason.is_none(), "{answer}");
        reason.map_or(Ok(()), |reason| Err(reason.to_owned()))
    }

    fn after(&self, call: Value) -> String {
        context(
            &self
                .session
                .fire(if self.name == "gemini" { "AfterTool" } else { "PostToolUse" }, call),
        )
    }

    fn shell_tool(&self, command: &str) -> Value {
        let tool = if self.name == "gemini" { "run_shell_command" } else { "Bash" };
        json!({"tool_name": tool, "tool_input": {"command": command}})
    }

    /// Fires the hook before a command. An error is the reason for its refusal.
    pub fn begin(&self, command: &str) -> Result<(), String> {
        self.before(self.shell_tool(command))
    }

    /// Runs a command with no hook, and returns whether it succeeded.
    pub fn execute(&self, command: &str) -> bool {
        Run::of(self.session.shell().program("bash").args(["-c", command]).spawn().unwrap()).status
            == 0
    }

    /// Fires the hook after a command, and returns what the agent is told.
    pub fn end(&self, command: &str) -> String {
        self.after(self.shell_tool(command))
    }

    #[track_caller]
    pub fn run(&self, command: &str) -> String {
        self.begin(command).unwrap();
        assert!(self.execute(command), "{command} failed");
        self.end(command)
    }

    pub fn write(&self, path: &str, content: &str) -> Result<String, String> {
        self.before(self.session.edit_tool(path))?;
        self.session.place.write(path, content);
        Ok(self.after(self.session.edit_tool(path)))
    }

    /// Writes a file and ends the turn, so that the edit's lock is gone.
    pub fn leave(&self, path: &str, content: &str) {
        self.write(path, content).unwrap();
        // A reminder prolongs the turn.
        while self.session.stop("Done.").is_some() {}
    }

    /// Adds a task and claims it.
    pub fn take_task(&self) -> String {
        let id = self.session.place.add(&format!("Work for {}", self.name));
        self.session.shell().ok(&["--as", self.name, "task", "claim", &id]);
        id
    }

    /// The files in the automatic checkpoint of a task.
    pub fn edits_for(&self, task: &str) -> Vec<String> {
        let notes = self.session.place.task(task)["notes"].as_array().cloned().unwrap_or_default();
        let files = notes.iter().flat_map(|note| note["files"].as_array().into_iter().flatten());
        files.map(|file| file.as_str().unwrap().to_owned()).collect()
    }
}
