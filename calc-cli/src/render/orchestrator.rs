//! The orchestrator's plans, runs and reports.

use calc_core::internal::counted;
use calc_core::{RunOutcome, Task};
use calc_runtime::{Ending, Hold, Plan, Report};

use super::usage::amount;
use super::{Render, lines, row_text, section, whole_line};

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
            .filter(|run| matches!(run.outcome, Some(RunOutcome::Failed | RunOutcome::TimedOut)));
        let tokens = self.runs.iter().map(|run| run.tokens).fold(0, u64::saturating_add);
        let limited = self.runs.iter().filter(|run| run.outcome == Some(RunOutcome::Limited));
        let limited = Some(limited.count()).filter(|count| *count > 0);
        let limited =
            limited.map(|count| format!(", {count} at a usage limit")).unwrap_or_default();
        let done: Vec<_> = self.done.iter().filter(|task| !task.to_land).collect();
        let is_plan = |task: &&Task| task.plan.as_ref().is_some_and(|it| it.accepted_as.is_none());
        let plans: Vec<_> = self.done.iter().filter(is_plan).collect();
        let runs = counted(self.runs.len() as u64, "run");
        format!(
            "{}\n{runs}, {} failed{limited}; {} reported.\n",
            ending(self.ending),
            failed.count(),
            amount(
                tokens,
                self.runs.iter().filter_map(|run| run.cost_usd).reduce(|sum, it| sum + it)
            )
        ) + &rows("Done", &done, |it| finished(it))
            + &rows("Ready to land (`calc task land --all`)", &self.to_land, task)
            + &rows("Plans to accept (`calc plan show ID`)", &plans, |it| task(it))
            + &rows("Needs you (`calc task answer ID TEXT`)", &self.needs_human, task)
            + &rows("Not started", &self.holds, hold)
            + &rows("Blocked, or with somebody else", &self.unfinished, task)
            + &rows("Warnings", &self.warnings, |warning| whole_line(warning))
    }
}
