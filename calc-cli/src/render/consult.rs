//! Consultations.

use calc_core::internal::quote;
use calc_runtime::{Answer, AnswerOutcome, Consultation};

use super::Render;
use super::style::Tone;

impl Render for Answer {
    fn render(&self) -> String {
        let verb = match self.outcome {
            AnswerOutcome::Answered => "answered in",
            AnswerOutcome::TimedOut => "timed out after",
            AnswerOutcome::Limited => "reached its usage limit after",
            AnswerOutcome::Stopped => "was stopped after",
            _ => "failed after",
        };
        let tone = if self.outcome == AnswerOutcome::Answered { Tone::Heading } else { Tone::Bad };
        let heading = tone.paint(format!("{} {verb} {}:", self.agent, self.took));
        format!("{heading}\n{}\n\n", quote(&self.text))
    }
}

/// For a model that called the MCP tool.
pub fn for_model(consultation: &Consultation) -> String {
    let (id, awaited) = (&consultation.id, consultation.awaited());
    let answers: String = consultation.answers.iter().map(Render::render).collect();
    if awaited.is_empty() {
        return format!("{answers}To ask more, call this tool with follow_up {id}.");
    }
    format!(
        "{answers}{id} still waits for {}. Do not ask again: all the answers will come to your \
         inbox. Work on, or call the message tool's `inbox` with a wait of 50s until they do.",
        awaited.join(", ")
    )
}
