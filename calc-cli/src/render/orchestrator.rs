//! The orchestrator's plans, runs and reports.

use std::path::PathBuf;

use calc_core::internal::counted;
use calc_core::{Run, RunList, RunOutcome, Task};
use calc_runtime::{Ending, Hold, Plan, Report};

use super::{Render, lines, list, row_text, section, whole_line};

/// The most rows in one section of a plan or a report.
const SECTION_ROWS: usize = 50;

fn rows<T>(heading: &str, items: &[T], row: impl Fn(&T) -> String) -> String {
    let more = items.len().checked_sub(SECTION_ROWS).filter(|more| *more > 0);
    let more = more.map(|more| format!("({more} more; --json shows them)"));
    let rows = items.iter().take(SECTION_ROWS).map(row).chain(more);
    section(heading, rows.map(|row| format!("  {row}")))
}

fn hold(hold: &Hold) -> String {
    format!("{}: {}", hold.task, row_text(&hold.reason))
}

fn task(task: &Task) -> String {
    let owner = task.owner.iter().map(|owner| format!(" ({owner})")).collect::<String>();
    let reason =
        task.reason.iter().map(|reason| format!(": {}", whole_line(reason))).collect::<String>();
    format!("{} {}{owner}{reason}", task.id, row_text(&task.title))
}

fn finished(done: &Task) -> String {
    let place = done.landed.iter().map(|landed| format!(", on {}", landed.branch));
    task(done) + &place.collect::<String>()
}

fn ending(ending: Ending) -> &'static str {
    match ending {
        Ending::Finished => "Nothing is left that the orchestrator can do.",
        Ending::Once => "One heartbeat was taken.",
        Ending::TimeUp => "The time is up. Go on with a later --until, or with --reset.",
        Ending::RunCap => "max_runs is spent. Raise it in agents.yaml, or go on with --reset.",
        Ending::TokenCap => "max_tokens is spent. Raise it in agents.yaml, or go on with --reset.",
        _ => "Stopped. Unfinished work is back in the queue.",
    }
}

impl Render for Plan {
    fn render(&self) -> String {
        let steps = self.actions.iter().map(|action| whole_line(&action.to_string()));
        lines(steps.chain(self.ending.map(|why| ending(why).to_owned())))
            + &rows("Not yet", &self.holds, hold)
            + &rows("Warnings", &self.warnings, |warning| whole_line(warning))
    }
}

impl Render for Report {
    fn render(&self) -> String {
        let failed = self
            .runs
            .iter()
            .filter(|run| !matches!(run.outcome, Some(RunOutcome::Finished | RunOutcome::Stopped)));
        let tokens = self.runs.iter().map(|run| run.tokens).fold(0, u64::saturating_add);
        let done: Vec<_> = self.done.iter().filter(|task| !task.to_land).collect();
        let runs = counted(self.runs.len() as u64, "run");
        format!(
            "{}\n{runs}, {} failed; {} reported.\n",
            ending(self.ending),
            failed.count(),
            counted(tokens, "token")
        ) + &rows("Done", &done, |it| finished(it))
            + &rows("Ready to land (`calc task land --all`)", &self.to_land, task)
            + &rows("Needs you (`calc task answer ID TEXT`)", &self.needs_human, task)
            + &rows("Not started", &self.holds, hold)
            + &rows("Blocked, or with somebody else", &self.unfinished, task)
            + &rows("Warnings", &self.warnings, |warning| whole_line(warning))
    }
}

pub fn runs(runs: &RunList, output_of: impl Fn(&Run) -> Option<PathBuf>) -> String {
    let row = |run: &Run| {
        let outcome = run.outcome.map_or("running", RunOutcome::as_str);
        let detail = row_text(run.detail.as_deref().unwrap_or_default());
        let output =
            output_of(run).map(|folder| format!("\n  {}", folder.display())).unwrap_or_default();
        let (Run { id, task, handle, .. }, at) = (run, run.started_at.to_minute());
        format!("{id} {at} {task:<9} {handle:<10} {outcome:<9} {detail}{output}")
    };
    list(runs.runs.iter().map(row), runs.omitted, "No runs.")
}
