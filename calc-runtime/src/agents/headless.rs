//! The command that runs a CLI without a person.

pub(crate) use super::output::{OutputFields, RunOutput, last_lines, sum_of};

/// The `calc` commands that a headless agent may run without approval. None of them starts a
/// program, or types the agent's words into a pane.
pub(super) const ALLOWED_COMMANDS: [&str; 19] = [
    "review",
    "task show",
    "task list",
    "task diff",
    "task checkpoint",
    "task comment",
    "task submit",
    "task done",
    "task block",
    "task escalate",
    "task add",
    "plan show",
    "digest",
    "inbox",
    "search",
    "decide",
    "discover",
    "remember",
    "checkout",
];

/// How to start one agent.
#[derive(Debug, Clone)]
pub(crate) struct HeadlessCommand {
    /// The program, and then its arguments.
    pub words: Vec<String>,
    pub variables: Vec<(&'static str, String)>,
    /// What its model must be told besides its task.
    pub note: Option<&'static str>,
}

impl HeadlessCommand {
    pub fn new(words: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let words = words.into_iter().map(Into::into).collect();
        Self { words, variables: Vec::new(), note: None }
    }

    pub(super) fn args(mut self, words: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.words.extend(words.into_iter().map(Into::into));
        self
    }

    pub(super) fn env(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.variables.push((name, value.into()));
        self
    }

    pub(super) fn note(self, note: &'static str) -> Self {
        Self { note: Some(note), ..self }
    }
}
