//! Running a CLI without a person: its command, and what its output says.

use serde_json::Value;

use super::{AgentCli, ask_any};

/// The `calc` commands that a headless agent may run without approval. None of them starts a
/// program, or types the agent's words into a pane.
pub(super) const ALLOWED_COMMANDS: [&str; 18] = [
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
    "digest",
    "inbox",
    "search",
    "decide",
    "discover",
    "remember",
    "checkout",
];

/// A summary keeps this much of the end of an agent's plain output.
const LAST_LINES: usize = 20;

/// How to start one agent.
#[derive(Debug, Clone)]
pub(crate) struct HeadlessCommand {
    /// The program, and then its arguments.
    pub words: Vec<String>,
    pub variables: Vec<(&'static str, &'static str)>,
}

impl HeadlessCommand {
    pub fn new(words: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { words: words.into_iter().map(Into::into).collect(), variables: Vec::new() }
    }

    pub(super) fn args(mut self, words: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.words.extend(words.into_iter().map(Into::into));
        self
    }

    pub(super) fn env(mut self, name: &'static str, value: &'static str) -> Self {
        self.variables.push((name, value));
        self
    }
}

/// What one JSON value in a run's output says.
pub(crate) struct OutputFields {
    /// Replaces any earlier reply.
    pub reply: Option<String>,
    pub error: Option<String>,
    /// Is added to the run's total.
    pub tokens: Option<u64>,
}

/// The sum of those values that are counts, if any is.
pub(super) fn sum_of<'a>(values: impl IntoIterator<Item = &'a Value>) -> Option<u64> {
    values.into_iter().filter_map(Value::as_u64).reduce(u64::saturating_add)
}

/// What a whole run printed: its last reply, any error, and the tokens that it used.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct RunOutput {
    pub reply: String,
    pub error: Option<String>,
    pub tokens: u64,
}

/// The last lines of a log, of a size that suits a note.
pub(crate) fn last_lines(log: &str) -> String {
    let lines = log.lines().rev().filter(|line| !line.trim().is_empty()).take(LAST_LINES);
    let mut lines: Vec<_> = lines.map(|line| calc_core::internal::one_line(line, 400)).collect();
    lines.reverse();
    lines.join("\n")
}

impl RunOutput {
    /// Reads the JSON of any known CLI, or else plain text, from the agent with this name.
    pub fn read(agent: &str, output: &str) -> Self {
        let cli = agent.parse().ok();
        let (mut run, mut offset) = (Self::default(), 0);
        let mut has_json = false;
        for line in output.split_inclusive('\n') {
            if line.starts_with('{') {
                let mut values = serde_json::Deserializer::from_str(&output[offset..]).into_iter();
                if let Some(Ok(value)) = values.next() {
                    run.add(cli, &value);
                    has_json = true;
                }
            }
            offset += line.len();
        }
        run.reply = last_lines(if has_json { &run.reply } else { output });
        run
    }

    fn add(&mut self, cli: Option<AgentCli>, value: &Value) {
        if let Some(reply) = ask_any(cli, |adapter| adapter.read_output(value).reply) {
            self.reply = reply;
        }
        if let Some(error) = ask_any(cli, |adapter| adapter.read_output(value).error) {
            self.error = Some(last_lines(&error));
        }
        let tokens = ask_any(cli, |adapter| adapter.read_output(value).tokens);
        self.tokens = self.tokens.saturating_add(tokens.unwrap_or(0));
    }
}
