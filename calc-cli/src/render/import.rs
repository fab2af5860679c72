//! What an import did, or would do.

use std::collections::HashMap;

use calc_core::internal::counted;
use calc_core::{ImportReport, ImportedTask};

use super::{lines, row_text};

/// Sub-tasks that are deeper than this are indented no further.
const DEEPEST: usize = 8;

/// A dry run lists every task, and a real one only those that it changed.
pub fn report(report: &ImportReport, dry_run: bool) -> String {
    let mut depths = HashMap::new();
    let listed = report.tasks.iter().filter(|task| dry_run || !task.changed.is_empty());
    let rows = listed.map(|task| {
        let depth = task.parent.as_ref().and_then(|id| depths.get(id)).map_or(0, |above| above + 1);
        depths.insert(&task.id, depth);
        row(task, depth)
    });
    let verb = if dry_run { "Would import" } else { "Imported" };
    let (items, comments) = (counted(report.imported, "item"), counted(report.comments, "comment"));
    let mut summary = format!("{verb} {items} and {comments} from {}", report.format);
    if report.updated > 0 {
        summary +=
            &format!("; {} {}", if dry_run { "would update" } else { "updated" }, report.updated);
    }
    summary += &format!("; skipped {}", report.skipped);
    if report.passed_over > 0 {
        summary += &format!("; passed over {}", counted(report.passed_over, "bullet"));
    }
    lines(rows.chain([summary + "."]))
}

fn row(task: &ImportedTask, depth: usize) -> String {
    let margin = "  ".repeat(depth.min(DEEPEST));
    let title = task.source_id.iter().chain([&task.title]).cloned().collect::<Vec<_>>().join(" ");
    let note = match (&task.changed[..], &task.after[..]) {
        ([], []) => String::new(),
        ([], after) => format!("  (after {})", row_text(&after.join(", "))),
        (changed, _) => format!("  (new {})", changed.join(", ")),
    };
    format!("{:8} {:7} {margin}{}{note}", task.id, task.status, row_text(&title))
}
