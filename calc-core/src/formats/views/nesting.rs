//! Turning the nested lines of a saved `STATE.md` into parents and criteria.
//!
//! People cut and paste single lines, which leaves other lines under a task that they were never
//! meant for. Nesting that may have come about in that way changes nothing.

use std::collections::{BTreeMap, HashSet};

use super::board::FILE;
use super::board_parse::{Line, Tick};
use super::stamp::{Footer, NestStamp, TaskStamp, mark_part};
use super::task_edits::{Field, TypedTask};
use crate::TaskStatus::{Done, Dropped, Todo};
use crate::base::ids::Uid;
use crate::base::text;
use crate::domain::task::record::TaskRecord;
use crate::kernel::change::Change;
use crate::kernel::reader::{Named, Reader};
use crate::{EditTask, Result};

/// A saved line, and the task that it is about.
pub(super) struct Placed<'a> {
    pub line: &'a Line,
    /// `None` for a new task.
    pub id: Option<&'a str>,
    pub uid: Uid,
    pub stamp: TaskStamp,
    pub typed: TypedTask,
}

impl Placed<'_> {
    fn nest(&self, drawn: &Footer) -> NestStamp {
        self.id.and_then(|id| drawn.nests.get(id)).cloned().unwrap_or_default()
    }

    /// A queued or new task that was put under a parent is in that section only to be near it.
    pub fn stay_queued_if_indented(&mut self, drawn: &Footer) {
        let was_indented = self.line.parent.is_some() && !self.nest(drawn).is_nested;
        if was_indented && self.stamp.status == Todo && self.line.tick == Some(Tick::Empty) {
            self.typed.status = None;
        }
    }

    fn is_in_its_section(&self) -> bool {
        self.line.under == Some(self.stamp.status)
    }
}

/// Gives each task the parent that its line was indented under, or takes it out of one.
pub(super) fn take_in_parents(
    change: &mut Change,
    drawn: &Footer,
    lines: &[Option<Placed>],
) -> Result<()> {
    let unmoved = lines.iter().flatten().filter(|line| line.is_in_its_section());
    let unmoved: HashSet<String> = unmoved.map(|line| mark_part(&line.uid)).collect();
    let mut seen = HashSet::new();
    for line in lines.iter().flatten().filter(|line| seen.insert(&line.uid)) {
        let nest = line.nest(drawn);
        if nest.is_nested && !(line.is_in_its_section() && unmoved.contains(&nest.parent)) {
            continue;
        }
        let parent = match line.line.parent.map(|place| &lines[place]) {
            Some(Some(parent)) => Some(&parent.uid),
            None if nest.is_nested => None,
            _ => continue,
        };
        let task = change.load::<TaskRecord>(&line.uid)?;
        let mark = |uid: Option<&Uid>| uid.map(|uid| mark_part(uid)).unwrap_or_default();
        let field = Field {
            key: [&drawn.drawing, &line.uid, "parent"],
            drawn: &nest.parent,
            typed: &mark(parent),
            now: &mark(task.parent.as_ref()),
            line: &line.typed.line,
        };
        let parent = change.id_of::<TaskRecord>(parent)?.unwrap_or_default();
        field.merge(change, |change| EditTask::new(task.id()).parent(parent).apply(change))?;
    }
    Ok(())
}

/// Adds the criteria that were typed, and removes those whose lines were deleted.
pub(super) fn take_in_criteria(
    change: &mut Change,
    drawn: &Footer,
    lines: &[Option<Placed>],
    criteria: &[(Option<usize>, String)],
) -> Result<()> {
    let mut tasks: BTreeMap<&Uid, (&Placed, Vec<&String>)> =
        lines.iter().flatten().map(|line| (&line.uid, (line, Vec::new()))).collect();
    // The marks of drawn criteria that are no longer under their own task.
    let mut adrift: Vec<String> = drawn.nests.values().flat_map(|it| it.criteria.clone()).collect();
    let mut others = Vec::new();
    for (place, text) in criteria {
        let (owner, mark) = (place.and_then(|place| lines[place].as_ref()), mark_part(text));
        if let Some(owner) = owner.filter(|owner| owner.nest(drawn).criteria.contains(&mark)) {
            adrift.iter().position(|it| *it == mark).map(|place| adrift.swap_remove(place));
            tasks.entry(&owner.uid).and_modify(|(_, typed)| typed.push(text));
        } else {
            others.push((owner, mark, text));
        }
    }
    let mut strays = Vec::new();
    for (owner, mark, text) in others {
        if adrift.contains(&mark) {
            let text = text::one_line(text, 80);
            change.warn(format!("{FILE}: the criterion “{text}” stays with its task"));
            strays.push(mark);
        } else if let Some(owner) = owner {
            tasks.entry(&owner.uid).and_modify(|(_, typed)| typed.push(text));
        }
    }
    for (line, typed) in tasks.into_values() {
        let was_drawn = line.nest(drawn).criteria;
        let marks: Vec<String> = typed.iter().map(|text| mark_part(text)).collect();
        let task = change.load::<TaskRecord>(&line.uid)?;
        let is_deleted = |criterion: &&String| {
            let mark = mark_part(criterion);
            was_drawn.contains(&mark) && !marks.contains(&mark) && !strays.contains(&mark)
        };
        let edit = EditTask::new(task.id())
            .add_criteria(typed.into_iter().filter(|text| !was_drawn.contains(&mark_part(text))))
            .remove_criteria(task.criteria.iter().filter(is_deleted));
        if edit != EditTask::new(task.id()) {
            let field = Field {
                key: [&drawn.drawing, &line.uid, "criteria"],
                drawn: "",
                typed: &format!("={}", marks.concat()),
                now: "",
                line: &line.typed.line,
            };
            field.merge(change, |change| edit.apply(change))?;
        }
    }
    Ok(())
}

/// The lines in an order in which a whole tree can be closed with one save: a parent is dropped
/// before its sub-tasks, and finished after them.
pub(super) fn in_closing_order<'a>(
    reader: &Reader,
    lines: &'a [Option<Placed<'a>>],
) -> Result<Vec<&'a Placed<'a>>> {
    let mut ranked = Vec::new();
    for line in lines.iter().flatten() {
        let task = reader.load::<TaskRecord>(&line.uid)?;
        let depth = || task.ancestors(reader).count() as i64;
        let rank = match line.typed.status.filter(|_| task.derived.has_open_children) {
            Some(Dropped) => (0, depth()),
            Some(Done) => (2, -depth()),
            _ => (1, 0),
        };
        ranked.push((rank, line));
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    Ok(ranked.into_iter().map(|(_, line)| line).collect())
}
