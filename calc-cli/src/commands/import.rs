//! `calc import`, which reports its progress on stderr.

use std::time::Duration;

use calc_core::{Import, ImportFormat, ImportReport, Result};
use calc_runtime::app::App;

use super::parse;
use crate::context::Context;
use crate::{output, progress, render};

const REPORT_EVERY: Duration = Duration::from_secs(1);

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// A markdown board, plan, log, decision or handoff file; a beads, Backlog.md, spec-kit, Kiro
    /// or Task Master project; `gh issue list --json` output; a CSV export; a folder of ADRs; a
    /// memory bank; a hand-kept .context folder; a bridge file; or the output of `calc export`
    path: String,
    /// Read it as board, plan, spec-kit, kiro, task-master, github, csv, memory-bank, handoff,
    /// log, decisions or adr [default: by its name and content]
    #[arg(long, value_parser = parse::<ImportFormat>)]
    format: Option<ImportFormat>,
    /// List the tasks that would be added or changed, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Also bring in changed statuses and text, but for what was changed in CALC since
    #[arg(long)]
    update: bool,
}

impl Arguments {
    pub fn run(self, context: &Context) -> Result<()> {
        let mut import = Import::new(self.path).dry_run(self.dry_run).update(self.update);
        import.format = self.format;
        let report = run_showing_progress(context.app()?, import)?;
        context.print_with(&report, |report| {
            report.warnings.iter().for_each(|warning| output::tell("warning", warning));
            render::import::report(report, self.dry_run)
        })
    }
}

fn run_showing_progress(app: &App, import: Import) -> Result<ImportReport> {
    let step = |step: &str, done, total| progress::step(&format!("importing: {step}"), done, total);
    let app = app.map_store(|store| store.watched(step));
    progress::logged("importing", REPORT_EVERY, || app.run(import))
}
