//! Planning tasks and their plans.

use std::collections::HashMap;

use calc_core::internal::{counted, quote};
use calc_core::{Breakdown, ImportedTask, Task, TaskStatus};

use super::style::Tone;
use super::subtasks::MAX_DEPTH;
use super::task::outcome;
use super::{Render, field, lines, section, whole_line};

pub fn started(task: &Task) -> String {
    let file = task.plan.as_ref().map(|plan| whole_line(&plan.file)).unwrap_or_default();
    format!(
        "{}An agent writes {file} and another reviews it; `calc orchestrate` starts them.\n\
         Then read it with `calc plan show {}`. Nothing is queued until you accept it.",
        outcome(task),
        task.id
    )
}

/// Where a planning task's plan stands, for `task show`.
pub(super) fn standing(task: &Task) -> String {
    let Some(plan) = &task.plan else { return String::new() };
    match &plan.accepted_as {
        Some(root) => format!("{}, accepted as {root}", plan.file),
        None => format!("{}; read it with `calc plan show {}`", plan.file, task.id),
    }
}

/// The tasks under their parents. Unless they were just queued, they go by the plan's numbers.
fn tasks(plan: &Breakdown, is_queued: bool) -> Vec<String> {
    let name = |id: &String| {
        let task = plan.tasks.iter().find(|task| task.id == *id && !is_queued);
        task.map_or(id.clone(), |task| task.source_id.clone().unwrap_or_else(|| "-".to_owned()))
    };
    let mut depths: HashMap<&String, usize> = HashMap::new();
    let mut rows = Vec::new();
    for ImportedTask { id, title, status, parent, after, files, criteria, .. } in &plan.tasks {
        let depth = parent.as_ref().and_then(|id| depths.get(id)).map_or(0, |above| above + 1);
        depths.insert(id, depth);
        let indent = "  ".repeat(depth.min(MAX_DEPTH));
        let status =
            if *status == TaskStatus::Todo { String::new() } else { format!("  ({status})") };
        rows.push(format!("{indent}{} {}{status}", Tone::Id.paint(name(id)), whole_line(title)));
        let after = after.iter().map(name).collect::<Vec<_>>().join(", ");
        let details = [field("After", after), field("Files", files.join(", "))].into_iter();
        let details = details.chain(criteria.iter().map(|it| field("Criterion", it)));
        rows.extend(details.flatten().map(|detail| format!("{indent}    {detail}")));
    }
    rows
}

fn problems(plan: &Breakdown) -> String {
    section("Problems", plan.problems.iter().map(|problem| whole_line(problem)))
}

fn next_step(plan: &Breakdown) -> String {
    let (id, file) = (&plan.id, whole_line(&plan.file));
    let edit = match plan.in_checkout {
        true => format!("edit {file}"),
        false => format!("`calc task land {id}` and edit {file}"),
    };
    match (&plan.accepted_as, plan.status) {
        (Some(root), _) => {
            format!("It was accepted as {root}, and later edits to {file} are not queued.")
        }
        (None, TaskStatus::Done) => format!(
            "Queue it:     calc plan accept {id}\nChange it:    {edit}\n\
             Send it back: calc task reopen {id} \"what to change\"\nTurn it down: calc task drop {id}"
        ),
        (None, status) => format!("It has not been approved: the status of {id} is {status}."),
    }
}

impl Render for Breakdown {
    fn render(&self) -> String {
        let purpose = (!self.purpose.is_empty()).then(|| quote(&self.purpose));
        lines([Tone::Heading.paint(whole_line(&self.title))].into_iter().chain(purpose))
            + &section(&counted(self.tasks.len() as u64, "task"), tasks(self, false))
            + &problems(self)
            + &format!("\n{}", next_step(self))
    }
}

pub fn accepted(plan: &Breakdown) -> String {
    let (count, root) = (counted(plan.tasks.len() as u64, "task"), plan.accepted_as.as_deref());
    let (root, title) = (root.unwrap_or_default(), whole_line(&plan.title));
    format!("Queued {count} under {root} {title}.\n{}{}", lines(tasks(plan, true)), problems(plan))
        + &format!("\n`calc orchestrate --task {root}` has them built.")
}
