//! Landings, and a task's diff.

use calc_runtime::{Landing, LandingReport, NotLanded, TaskDiff};

use super::{Render, lines, row_text, section, whole_line};

fn landed(landing: &Landing, dry_run: bool) -> String {
    let Landing { task, branch, .. } = landing;
    let (id, title) = (&task.id, row_text(&task.title));
    let line = match (landing.was_there, dry_run) {
        (true, _) => format!("{id} is on {branch} already: {title}"),
        (false, true) => format!("{id} would land on {branch}: {title}"),
        (false, false) => format!("{id} is on {branch}: {title}"),
    };
    let stays = if dry_run { "would stay" } else { "stays" };
    let kept = landing.kept_worktree.iter().zip(&landing.kept_because);
    let kept = kept
        .map(|(path, why)| format!("  Its worktree {stays}, since {}: {path}", whole_line(why)));
    lines([line].into_iter().chain(kept))
}

fn not_landed(task: &NotLanded, dry_run: bool) -> String {
    let fate = match (task.sent_back, dry_run) {
        (true, true) => "would go back to an agent",
        (true, false) => "is sent back",
        (false, true) => "would not land yet",
        (false, false) => "is not landed",
    };
    let hint = if dry_run { String::new() } else { format!("\n  {}", whole_line(&task.hint)) };
    format!("{} {fate}: {}{hint}", task.id, task.reason.replace('\n', "\n    "))
}

impl Render for LandingReport {
    fn render(&self) -> String {
        let mut text = lines(self.tasks.iter().map(|landing| landed(landing, self.dry_run)))
            + &lines(self.not_landed.iter().map(|task| not_landed(task, self.dry_run)));
        if text.is_empty() {
            text = "Nothing to land.\n".to_owned();
        } else if self.dry_run {
            text += "Nothing was changed. Your hooks and the check run only in a real landing.\n";
        }
        text + &section("Warnings", self.warnings.iter().map(|it| format!("  {}", whole_line(it))))
    }
}

impl Render for TaskDiff {
    fn render(&self) -> String {
        match self.diff.is_empty() {
            true => format!("{} has changed nothing.", self.id),
            false => super::style::diff(&self.diff),
        }
    }
}
