//! `calc import`, which reports its progress on stderr.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use calc_core::internal::counted;
use calc_core::{Import, ImportFormat, ImportReport, Result};
use calc_runtime::app::App;

use super::parse;
use crate::context::Context;
use crate::output;

const REPORT_EVERY: Duration = Duration::from_secs(1);

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// A beads or Backlog.md project, a markdown board, log or decision file, a hand-kept
    /// .context folder, a bridge file, or the output of `calc export`
    path: String,
    /// Read a markdown file as a board, log or decisions [default: by its name and headings]
    #[arg(long, value_parser = parse::<ImportFormat>)]
    format: Option<ImportFormat>,
    /// Report what would happen, and change nothing
    #[arg(long)]
    dry_run: bool,
}

impl Arguments {
    pub fn run(self, context: &Context) -> Result<()> {
        let mut import = Import::new(self.path).dry_run(self.dry_run);
        import.format = self.format;
        let report = run_showing_progress(context.app()?, import)?;
        context.print_with(&report, |report| imported(report, self.dry_run))
    }
}

/// Progress is printed from another thread, so that a long step with no count is reported too.
fn run_showing_progress(app: &App, import: Import) -> Result<ImportReport> {
    let latest = Arc::new(Mutex::new(String::new()));
    let heard = Arc::clone(&latest);
    let record = move |step: &str, done: u64, total: u64| {
        let count = if total > 0 { format!(", {done} of {total}") } else { String::new() };
        *heard.lock().unwrap_or_else(PoisonError::into_inner) = format!("{step}{count}");
    };
    let app = app.map_store(|store| store.watched(record));
    let (running, ended) = channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            while ended.recv_timeout(REPORT_EVERY) == Err(RecvTimeoutError::Timeout) {
                let step = latest.lock().unwrap_or_else(PoisonError::into_inner).clone();
                output::tell("calc", &format!("importing: {step}"));
            }
        });
        let _running = running;
        app.run(import)
    })
}

fn imported(report: &ImportReport, dry_run: bool) -> String {
    report.warnings.iter().for_each(|warning| output::tell("warning", warning));
    let verb = if dry_run { "Would import" } else { "Imported" };
    let (items, comments) = (counted(report.imported, "item"), counted(report.comments, "comment"));
    format!("{verb} {items} and {comments} from {}; skipped {}.", report.format, report.skipped)
}
