//! What a headless agent says of itself: its last words, its errors and its tokens.

use serde_json::Value;

/// A summary keeps this much of the end of an agent's plain output.
const LAST_LINES: usize = 20;

#[derive(Debug, Default, PartialEq)]
pub(super) struct Transcript {
    pub reply: String,
    pub error: Option<String>,
    pub tokens: u64,
}

/// The last lines of a log, of a size that suits a note.
pub(super) fn last_lines(log: &str) -> String {
    let lines = log.lines().rev().filter(|line| !line.trim().is_empty()).take(LAST_LINES);
    let mut lines: Vec<_> = lines.map(|line| calc_core::internal::one_line(line, 400)).collect();
    lines.reverse();
    lines.join("\n")
}

impl Transcript {
    /// Reads the JSON of Claude Code, Codex or Gemini CLI, or else plain text.
    pub fn read(output: &str) -> Self {
        let (mut transcript, mut offset) = (Self::default(), 0);
        let mut has_json = false;
        for line in output.split_inclusive('\n') {
            if line.starts_with('{') {
                let mut values = serde_json::Deserializer::from_str(&output[offset..]).into_iter();
                if let Some(Ok(value)) = values.next() {
                    transcript.take_in(&value);
                    has_json = true;
                }
            }
            offset += line.len();
        }
        transcript.reply = last_lines(if has_json { &transcript.reply } else { output });
        transcript
    }

    fn take_in(&mut self, value: &Value) {
        let is_message = value["item"]["type"] == "agent_message";
        let message = if is_message { &value["item"]["text"] } else { &Value::Null };
        if let Some(reply) =
            [&value["result"], &value["response"], message].into_iter().find_map(Value::as_str)
        {
            reply.clone_into(&mut self.reply);
        }
        if value["is_error"] == true {
            self.error = Some(last_lines(&self.reply));
        } else if let Some(message) = value["error"]["message"].as_str() {
            self.error = Some(last_lines(message));
        }
        let kinds = [
            "input_tokens",
            "cache_creation_input_tokens",
            "cache_read_input_tokens",
            "output_tokens",
        ];
        let models = value["stats"]["models"].as_object().into_iter().flatten();
        let counts = kinds.map(|kind| &value["usage"][kind]).into_iter();
        let counts = counts.chain(models.map(|(_, model)| &model["tokens"]["total"]));
        self.tokens = counts.filter_map(Value::as_u64).fold(self.tokens, u64::saturating_add);
    }
}
