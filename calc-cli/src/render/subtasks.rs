//! Sub-tasks and criteria.

use calc_core::internal::quote;
use calc_core::{RelatedTask, Relation, Task, TaskList};

use super::task::listing;
use super::{row_text, section, whole_line};

/// A deeper task is indented no further.
pub(super) const MAX_DEPTH: usize = 12;

/// A list that `tree` put in order, with each sub-task indented under its parent.
pub fn tree(tasks: &TaskList) -> String {
    let mut above: Vec<&String> = Vec::new();
    listing(tasks, |task| {
        while above.pop_if(|id| Some(*id) != task.parent.as_ref()).is_some() {}
        let indent = "  ".repeat(above.len().min(MAX_DEPTH));
        above.push(&task.id);
        indent
    })
}

/// An open parent's progress, for its row.
pub(super) fn progress(task: &Task) -> Option<String> {
    task.progress.as_ref().filter(|_| !task.status.is_closed()).map(ToString::to_string)
}

/// A task's criteria, and the tasks around it.
pub(super) fn details(task: &Task) -> String {
    let criteria = task.criteria.iter().zip(1..).map(|(criterion, number)| {
        let mark = if task.unmet.contains(criterion) { "  (not met)" } else { "" };
        format!("{number}. {}{mark}", whole_line(criterion))
    });
    let told = |other: &RelatedTask| {
        let line = format!("{} {} ({})", other.id, row_text(&other.title), other.status);
        format!("{line}\n{}", quote(&other.summary)).trim_end().to_owned()
    };
    let related = |relation| task.related.iter().filter(move |other| other.relation == relation);
    let shown = related(Relation::Child).count();
    let more = (shown > 0 && shown < task.children.len()).then(|| {
        format!("and {} more: `calc task list --parent {}`", task.children.len() - shown, task.id)
    });
    section("Criteria", criteria)
        + &section("What it is part of", related(Relation::Parent).map(told))
        + &section("What came before it", related(Relation::Earlier).map(told))
        + &section("Sub-tasks", related(Relation::Child).map(told).chain(more))
}
