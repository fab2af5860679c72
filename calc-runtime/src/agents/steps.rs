//! A headless run's output as a transcript that a person can read.

use calc_core::internal::{mask, one_line};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::output::{Piece, pieces};

/// The argument that says most about a call of a tool, the likeliest first.
const TELLING: [&str; 9] = [
    "command",
    "file_path",
    "filePath",
    "path",
    "pattern",
    "url",
    "query",
    "description",
    "action",
];
const LINE_BYTES: usize = 400;
const RESULT_LINES: usize = 6;
/// About this much output is turned into steps at one call.
const PAGE_BYTES: usize = 1 << 20;

/// What a step of a run is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RunStepKind {
    /// The model's words.
    Said,
    /// A call of a tool, in one line.
    Tool,
    /// The last lines of what a tool returned.
    Result,
    /// A failure of a tool or of the CLI.
    Error,
    /// Text in no format that CALC knows, as it was printed.
    Output,
}

/// One thing that was said or done in a run.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct RunStep {
    /// What it is.
    pub kind: RunStepKind,
    /// Its text, with secrets masked.
    pub text: String,
}

/// A part of a run's transcript.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct RunTranscript {
    /// In order.
    pub steps: Vec<RunStep>,
    /// Where the next part starts. If it is where this one started, there is no more for now.
    pub next: u64,
}

impl RunStep {
    pub(crate) fn new(kind: RunStepKind, text: &str) -> Self {
        Self { kind, text: mask(text).into_owned() }
    }

    pub(crate) fn said(text: &str) -> Self {
        Self::new(RunStepKind::Said, text)
    }

    pub(crate) fn tool(name: &str, arguments: &Value) -> Self {
        let telling = TELLING.iter().find_map(|key| arguments[key].as_str());
        let subject = telling.or(arguments.as_str()).unwrap_or_default();
        Self {
            kind: RunStepKind::Tool,
            text: one_line(&mask(&format!("{name} {subject}")), LINE_BYTES),
        }
    }

    pub(crate) fn result(text: &str, has_failed: bool) -> Self {
        // Before it is cut, since a part of a secret may not be recognised.
        let text = mask(text);
        let lines: Vec<_> = text.lines().filter(|line| !line.trim().is_empty()).collect();
        let cut = lines.len().saturating_sub(RESULT_LINES);
        let kept = lines[cut..].iter().map(|line| one_line(line, LINE_BYTES));
        let note = (cut > 0).then(|| format!("({} of {} lines)", RESULT_LINES, lines.len()));
        let kind = if has_failed { RunStepKind::Error } else { RunStepKind::Result };
        Self { kind, text: note.into_iter().chain(kept).collect::<Vec<_>>().join("\n") }
    }
}

impl RunTranscript {
    /// Reads an agent's output from the line numbered `from`, which masking the log does not move.
    /// Unless `is_whole`, words that the agent may be in the middle of are left for a later call.
    pub(crate) fn read(agent: &str, log: &str, from: u64, is_whole: bool) -> Self {
        let log = if is_whole { log } else { &log[..log.rfind('\n').map_or(0, |end| end + 1)] };
        let lines = |text: &str| text.split_inclusive('\n').count() as u64;
        // A log that has shrunk was cut down to its tail.
        let from = if from > lines(log) { 0 } else { from };
        let start: usize = log.split_inclusive('\n').take(from as usize).map(str::len).sum();
        let mut part = Self { steps: Vec::new(), next: from };
        // Text that comes in fragments is masked as one.
        let (mut open, mut open_at, mut bytes) = (None::<(RunStepKind, String)>, from, 0);
        for (piece, text) in pieces(agent, &log[start..]) {
            let (fragment, steps) = match piece {
                Piece::Line(line) => (Some((RunStepKind::Output, line.to_owned())), Vec::new()),
                Piece::Json(it) => {
                    (it.reply_part.map(|words| (RunStepKind::Said, words)), it.steps)
                }
            };
            match (&mut open, fragment) {
                (Some((kind, all)), Some((next, more))) if *kind == next => *all += &more,
                (_, fragment) => {
                    let ended = std::mem::replace(&mut open, fragment);
                    part.steps.extend(ended.map(|(kind, all)| RunStep::new(kind, &all)));
                    open_at = part.next;
                }
            }
            part.steps.extend(steps);
            part.next += lines(text);
            bytes += text.len();
            if bytes > PAGE_BYTES {
                break;
            }
        }
        match open {
            Some((RunStepKind::Said, _)) if !is_whole && bytes <= PAGE_BYTES => part.next = open_at,
            last => part.steps.extend(last.map(|(kind, all)| RunStep::new(kind, &all))),
        }
        part.steps.retain(|step| !step.text.trim().is_empty());
        part
    }
}
