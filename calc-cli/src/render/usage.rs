//! Runs, and what agents have used.

use std::path::PathBuf;

use calc_core::internal::counted;
use calc_core::{Run, RunList, RunOutcome, Timestamp, UsageReport, UsageRow};
use calc_runtime::{RunStep, RunStepKind};

use super::style::Tone;
use super::table::Table;
use super::time::{local, roughly};
use super::{Render, lines, list, row_text, section};

/// The most rows in one section of a report.
const SECTION_ROWS: usize = 15;

/// Such as `50,035`.
pub fn grouped(number: u64) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", grouped(thousands), number % 1000),
    }
}

pub fn dollars(cost: f64) -> String {
    if cost > 0.0 && cost < 0.005 { "<$0.01".to_owned() } else { format!("${cost:.2}") }
}

/// Such as `50,035 tokens, $0.20`.
pub fn amount(tokens: u64, cost: Option<f64>) -> String {
    let tokens = counted(tokens, "token").replace(&tokens.to_string(), &grouped(tokens));
    tokens + &cost.map(|cost| format!(", {}", dollars(cost))).unwrap_or_default()
}

impl Render for UsageReport {
    fn render(&self) -> String {
        if self.by_agent.is_empty() {
            return "No use is on record. It is counted from the orchestrator's runs, and by the hooks that `calc install` sets up.".to_owned();
        }
        let width = grouped(self.total.tokens).len();
        let cost_width = self.total.cost_usd.map_or(0, |cost| dollars(cost).len().max(6));
        let row = |row: &UsageRow| {
            let name = row.name.as_deref().map_or("(no task)".to_owned(), row_text);
            let cost = row.cost_usd.map(|cost| format!("{:>cost_width$}", dollars(cost)));
            [
                format!("{name:<10}"),
                format!("{:>width$}", grouped(row.tokens)),
                cost.unwrap_or_default(),
            ]
        };
        let rows = |heading: &str, rows: &[UsageRow]| {
            let more = rows.len().checked_sub(SECTION_ROWS).filter(|more| *more > 0);
            let more = more.map(|more| format!("  ({more} more; --json shows them)"));
            let table = Table::new(rows.iter().take(SECTION_ROWS).map(row)).indented();
            section(heading, table.lines().into_iter().chain(more))
        };
        let note =
            self.total.cost_usd.map(|_| " Money is only what the CLIs reported, at list prices.");
        format!("{}.{}\n", amount(self.total.tokens, self.total.cost_usd), note.unwrap_or_default())
            + &rows("By agent", &self.by_agent)
            + &rows("By task", &self.by_task)
            + &rows("By day", &self.by_day)
    }
}

fn outcome(run: &Run) -> String {
    let tone = match run.outcome {
        None => Tone::Active,
        Some(RunOutcome::Finished) => Tone::Good,
        Some(RunOutcome::Failed | RunOutcome::TimedOut) => Tone::Bad,
        Some(_) => Tone::Attention,
    };
    tone.paint(run.outcome.map_or("running", RunOutcome::as_str))
}

fn duration(run: &Run, now: Timestamp) -> String {
    roughly(run.ended_at.unwrap_or(now).since(run.started_at))
}

pub fn runs(runs: &RunList, now: Timestamp, output_of: impl Fn(&Run) -> Option<PathBuf>) -> String {
    let row = |run: &Run| {
        [
            Tone::Id.paint(&run.id),
            local(run.started_at),
            run.task.clone(),
            row_text(&run.handle),
            outcome(run),
            duration(run, now),
            if run.tokens > 0 { amount(run.tokens, run.cost_usd) } else { String::new() },
            row_text(run.detail.as_deref().unwrap_or_default()),
        ]
    };
    let rows = Table::new(runs.runs.iter().map(row)).lines().into_iter().zip(&runs.runs);
    let with_output = |(row, run): (String, &Run)| match output_of(run) {
        Some(folder) => format!("{row}\n  {}", folder.display()),
        None => row,
    };
    list(rows.map(with_output), runs.omitted, "No runs.")
}

pub fn heading(run: &Run) -> String {
    let Run { id, task, handle, .. } = run;
    Tone::Heading.paint(format!("{id}: {handle} on {task}, from {}", local(run.started_at))) + "\n"
}

/// Every line has a mark, so that nothing an agent prints can pass for the run's ending.
pub fn steps(steps: &[RunStep]) -> String {
    let step = |step: &RunStep| {
        let (mark, tone) = match step.kind {
            RunStepKind::Said => ("> ", Tone::Plain),
            RunStepKind::Tool => ("* ", Tone::Id),
            RunStepKind::Result => ("    ", Tone::Faint),
            RunStepKind::Error => ("  ! ", Tone::Bad),
            _ => ("| ", Tone::Plain),
        };
        lines(step.text.trim_end().lines().map(|line| tone.paint(format!("{mark}{line}"))))
    };
    steps.iter().map(step).collect()
}

pub fn ending(run: &Run, now: Timestamp) -> String {
    let (outcome, duration) = (outcome(run), duration(run, now));
    if run.outcome.is_none() {
        return format!("{outcome} for {duration}; --follow shows the rest\n");
    }
    let detail =
        run.detail.iter().flat_map(|detail| detail.lines()).map(|line| format!("  {line}"));
    format!("{outcome} after {duration}, {}\n", amount(run.tokens, run.cost_usd)) + &lines(detail)
}
