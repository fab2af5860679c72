//! Turning a saved `STATE.md` into operations.

use std::collections::{HashMap, HashSet};

use super::board::{self, Drawing, FILE, OBJECTIVE_BYTES};
use super::board_parse::{self, Line, SavedBoard, Tick};
use super::nesting::{self, Placed};
use super::notes;
use super::stamp::{Footer, TaskStamp, mark, mark_part};
use super::task_edits::{Field, TypedTask, with_hidden_end};
use crate::TaskStatus::{self, Done, Dropped, Todo};
use crate::base::ids::Uid;
use crate::base::text;
use crate::domain::objective::ObjectiveRecord;
use crate::domain::task::record::{TaskRecord, known_as};
use crate::kernel::change::Change;
use crate::kernel::reader::{Named, Reader};
use crate::{DismissConcern, Result, SetObjective};

/// Applies what the user of this copy changed, and nothing else.
pub(crate) fn take_in_board(change: &mut Change, saved: &str) -> Result<()> {
    let (mut before, footer, after) = Footer::split(saved);
    let has_footer = footer.is_some();
    let drawn = match footer {
        Some(footer) => footer,
        // Without its stamps, a copy can only be compared with the board as it is now.
        None => {
            let current = Drawing::of(change)?;
            let whole_lines = before.rfind('\n').map_or(0, |end| end + 1);
            if current.text().starts_with(before) {
                before = &before[..whole_lines];
            }
            let mut footer = Footer { drawing: text::content_key(&[saved]), ..current.footer };
            // It may be old or cut short, so a criterion that it lacks was not removed.
            footer.nests.values_mut().for_each(|nest| nest.criteria.clear());
            footer
        }
    };
    let board = board_parse::parse(before, after, &drawn);
    let is_cut_short =
        !has_footer && board.lines.is_empty() && Drawing::of(change)?.text().starts_with(before);
    if let Some(typed) = board.objective.as_deref().filter(|_| !is_cut_short) {
        take_in_objective(change, &drawn, typed.trim())?;
    }
    take_in_lines(change, &drawn, &board)?;
    for id in &board.dismissed {
        if let Err(refusal) = change.attempt(|change| DismissConcern::new(id).apply(change))? {
            change.warn(format!("{FILE}: {refusal}"));
        }
    }
    notes::take_in(change, &drawn.drawing, has_footer.then_some(&drawn.notes), &board.notes)
}

fn take_in_objective(change: &mut Change, drawn: &Footer, typed: &str) -> Result<()> {
    let current = ObjectiveRecord::current(change)?.text;
    if typed.is_empty() {
        return Ok(());
    }
    let field = Field {
        key: [&drawn.drawing, "", "objective"],
        drawn: &drawn.objective,
        typed: &mark(typed),
        now: &mark(&board::shown_objective(&current)),
        line: typed,
    };
    let objective = with_hidden_end(typed, &current, OBJECTIVE_BYTES);
    field.merge(change, |change| SetObjective::new(objective).apply(change))
}

fn take_in_lines(change: &mut Change, drawn: &Footer, board: &SavedBoard) -> Result<()> {
    let lines = &board.lines;
    let has_drawn_title = |line: &Line| {
        let stamp = line.id.as_ref().and_then(|id| drawn.tasks.get(id));
        stamp.is_some_and(|stamp| stamp.title == mark_part(&line.typed.title))
    };
    let originals: HashSet<_> =
        lines.iter().filter(|line| has_drawn_title(line)).map(|line| &line.id).collect();
    let mut repeats: HashMap<&str, u32> = HashMap::new();
    let mut placed = Vec::new();
    for line in lines {
        // A line that was copied and retitled beside its original is a new task.
        let is_copy = originals.contains(&line.id) && !has_drawn_title(line);
        placed.push(match meant_task(change, drawn, line)?.filter(|_| !is_copy) {
            Some((uid, stamp)) => {
                let (typed, id) = (with_status(line, stamp.status), line.id.as_deref());
                Some(Placed { line, id, uid, stamp, typed })
            }
            None if line.typed.title.is_empty() => {
                change.warn(format!("{FILE}: there is no task for “{}”", line.typed.line));
                None
            }
            None => {
                let repeat =
                    repeats.entry(&line.typed.title).and_modify(|count| *count += 1).or_default();
                let key = [&drawn.drawing, "new task", &line.typed.title, &repeat.to_string()];
                let mut typed = with_status(line, Todo);
                // The end of the file is under Done, but an open box there is new work.
                typed.status.take_if(|status| *status == Done && line.tick == Some(Tick::Empty));
                let (uid, stamp) = typed.create(change, &key, |_| {})?;
                Some(Placed { line, id: None, uid, stamp, typed })
            }
        });
    }
    placed.iter_mut().flatten().for_each(|line| line.stay_queued_if_indented(drawn));
    nesting::take_in_parents(change, drawn, &placed)?;
    nesting::take_in_criteria(change, drawn, &placed, &board.criteria)?;
    for Placed { uid, stamp, typed, .. } in nesting::in_closing_order(change, &placed)? {
        typed.merge(change, &drawn.drawing, uid, stamp)?;
    }
    let present: HashSet<&String> = lines.iter().filter_map(|line| line.id.as_ref()).collect();
    let missing: Vec<&str> =
        drawn.tasks.keys().filter(|id| !present.contains(id)).map(String::as_str).collect();
    if !missing.is_empty() {
        change.warn(format!(
            "{FILE} was saved without {}; nothing was deleted, and it is redrawn \
             (`calc task drop ID` gives a task up)",
            text::clip(&missing.join(", "), 200)
        ));
    }
    Ok(())
}

/// The task that a line is about, and how it was drawn.
fn meant_task(reader: &Reader, drawn: &Footer, line: &Line) -> Result<Option<(Uid, TaskStamp)>> {
    let Some(id) = &line.id else { return Ok(None) };
    let task = reader.lookup::<TaskRecord>(&TaskRecord::by_id(), id)?;
    if let Some(stamp) = drawn.tasks.get(id) {
        // A sync may have given the id to another task, and kept it as an alias of this one.
        let mut candidates =
            task.into_iter().chain(reader.list::<TaskRecord>(&known_as(id)).all()?);
        let task = candidates.find(|task| mark_part(&task.uid) == stamp.uid);
        return Ok(task.map(|task| (task.uid, stamp.clone())));
    }
    // An existing id with a different title is a new task, whose author guessed at the next free
    // id.
    let Some(task) = task else { return Ok(None) };
    let stamp = board::task_line(reader, &task)?.1;
    let is_meant = line.typed.title.is_empty() || mark_part(&line.typed.title) == stamp.title;
    Ok(is_meant.then_some((task.uid, stamp)))
}

/// The status that a line's box and section ask for. Whichever of the two was changed decides.
fn with_status(line: &Line, drawn: TaskStatus) -> TypedTask {
    let status = match (line.tick, line.under) {
        (Some(Tick::Struck), _) => Some(Dropped),
        (Some(Tick::Ticked), _) if drawn != Done => Some(Done),
        (Some(Tick::Empty), Some(Done) | None) if drawn == Done => Some(Todo),
        (_, under) => under,
    };
    TypedTask { status, ..line.typed.clone() }
}
