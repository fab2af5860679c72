//! Drawing `STATE.md`.

use super::stamp::{Footer, TaskStamp, mark, mark_part};
use crate::Result;
use crate::TaskStatus::{self, Blocked, Doing, Done, NeedsHuman, Review, Todo};
use crate::base::escape::{self, DOT};
use crate::base::text;
use crate::domain::board_notes::BoardNotes;
use crate::domain::concern::{self, ConcernRecord};
use crate::domain::objective::ObjectiveRecord;
use crate::domain::review;
use crate::domain::task::note::{self, NoteKind};
use crate::domain::task::record::{TO_LAND, TaskRecord};
use crate::domain::task::{self, DEFAULT_PRIORITY};
use crate::kernel::reader::{Named, Reader};
use crate::kernel::state::{Record, State};

pub(crate) const FILE: &str = "STATE.md";

/// Each section's heading, and how many tasks it shows.
const SECTIONS: [(TaskStatus, &str, usize); 6] = [
    (NeedsHuman, "Needs Human", 30),
    (Doing, "Doing", 20),
    (Review, "Ready for Review", 20),
    (Blocked, "Blocked", 10),
    (Todo, "Queue", 20),
    (Done, "Done", 10),
];
const INTRODUCTION: &str = "Edit freely: add, tick, retitle or move a line, and end it with @name to say \
    whose it is. The next `calc` command takes it in.";

pub(crate) const TITLE_BYTES: usize = 200;
pub(super) const OBJECTIVE_BYTES: usize = 4000;
const ASIDE_BYTES: usize = 240;
const TAGS_SHOWN: usize = 8;
const TO_LAND_SHOWN: usize = 20;

/// Changes whenever something that the board shows may have.
pub(crate) fn revision(state: &State) -> Result<Vec<u32>> {
    let kinds = [TaskRecord::KIND, ObjectiveRecord::KIND, ConcernRecord::KIND, BoardNotes::KIND];
    kinds.iter().map(|kind| state.revision(kind)).collect()
}

/// The owner of a task that somebody has, or else its assignee.
pub(crate) fn who(task: &TaskRecord) -> Option<&str> {
    task.owner.as_ref().map(|owner| owner.handle.as_str()).or(task.assignee.as_deref())
}

/// A name as one word.
fn word(name: &str) -> String {
    name.replace(' ', "_")
}

/// The read-only details on a task's line. Edits to them are ignored.
fn aside(reader: &Reader, task: &TaskRecord) -> Result<String> {
    let ids = |tasks: &[TaskRecord]| tasks.iter().map(Named::id).collect::<Vec<_>>().join(", ");
    let aside = match (task.status, &task.pair) {
        (Done, Some(pair)) => pair.verdict.map(|verdict| verdict.to_string()),
        (Done, None) => {
            let landed = task.landed.as_ref().map(|landed| format!("on {}", landed.branch));
            let place = landed.or(task.is_ready_to_land().then(|| "ready to land".to_owned()));
            let evidence = task.evidence.as_ref().map(crate::Evidence::summary);
            Some(place.into_iter().chain(evidence).collect::<Vec<_>>().join("; "))
        }
        (Todo, _) if task.waiting => {
            Some(format!("after {}", ids(&task.open_dependencies(reader)?)))
        }
        (Todo | Doing, None) if task.conflict.is_some() => {
            task.conflict.as_ref().map(|conflict| format!("sent back: {}", conflict.reason))
        }
        (Todo, Some(pair)) => Some(format!("for anyone but {}", pair.author.handle)),
        (Review, _) => Some(format!("in {}", ids(&review::stages_of(reader, task)?))),
        (Doing, None) if task.round > 0 => {
            Some(format!("back from {}", ids(&review::stages_of(reader, task)?)))
        }
        (NeedsHuman, _) => {
            let checkpoint = note::latest(reader, &task.uid, NoteKind::Checkpoint)?;
            let checkpoint = checkpoint.map(|note| {
                format!(
                    "; last checkpoint: {}{}",
                    text::one_line(&note.text, ASIDE_BYTES),
                    crate::Observation::suffix(note.observed.as_ref())
                )
            });
            let reason = text::one_line(task.reason.as_deref().unwrap_or_default(), ASIDE_BYTES);
            return Ok(reason + &checkpoint.unwrap_or_default());
        }
        _ => task.reason.clone(),
    };
    Ok(text::one_line(&aside.unwrap_or_default(), ASIDE_BYTES))
}

/// A task's line, and the stamp of what the line says.
pub(crate) fn task_line(reader: &Reader, task: &TaskRecord) -> Result<(String, TaskStamp)> {
    let (title, aside) = (text::one_line(&task.title, TITLE_BYTES), aside(reader, task)?);
    let (who, tags) = (who(task).map(word), &task.tags[..task.tags.len().min(TAGS_SHOWN)]);
    let prefixed = |sign, name: &String| format!("{sign}{}", escape::inline(name, usize::MAX));
    let labels = (who.iter().map(|name| prefixed('@', name)))
        .chain((task.priority != DEFAULT_PRIORITY).then(|| format!("P{}", task.priority)))
        .chain(tags.iter().map(|tag| prefixed('#', tag)));
    let parts = [
        format!(
            "- [{}] {} {}",
            if task.status == Done { 'x' } else { ' ' },
            task.id(),
            escape::inline(&title, usize::MAX)
        ),
        labels.collect::<Vec<_>>().join(" "),
        if aside.is_empty() {
            String::new()
        } else {
            format!("*{}*", escape::inline(&aside, usize::MAX))
        },
    ];
    let stamp = TaskStamp {
        uid: mark_part(&task.uid),
        status: task.status,
        priority: task.priority,
        title: mark_part(&title),
        who: mark_part(&who.unwrap_or_default()),
        aside: mark_part(&aside),
        tags: tags.iter().map(|tag| mark_part(tag)).collect(),
    };
    let parts: Vec<String> = parts.into_iter().filter(|part| !part.is_empty()).collect();
    Ok((parts.join(&format!(" {DOT} ")), stamp))
}

/// The objective as it is drawn, before escaping.
pub(super) fn shown_objective(objective: &str) -> String {
    text::printable(text::clip(objective.trim(), OBJECTIVE_BYTES).trim()).into_owned()
}

#[derive(Default)]
pub(crate) struct Drawing {
    body: String,
    pub footer: Footer,
}

impl Drawing {
    pub fn of(reader: &Reader) -> Result<Self> {
        let mut drawing = Self::default();
        drawing.footer.drawing = revision(reader)?.iter().map(|part| format!("{part:x}")).collect();
        drawing.fixed("# Board\n");
        drawing.fixed(INTRODUCTION);
        drawing.body += "\n## Objective\n\n";
        let objective = shown_objective(&ObjectiveRecord::current(reader)?.text);
        drawing.footer.objective = mark(&objective);
        if !objective.is_empty() {
            drawing.body += &format!("{}\n\n", escape::block(&objective));
        }
        for (status, heading, rows) in SECTIONS {
            drawing.body += &format!("## {heading}\n\n");
            drawing.section(reader, status, rows)?;
            if !drawing.body.ends_with("\n\n") {
                drawing.body.push('\n');
            }
        }
        let notes = BoardNotes::current(reader)?.markdown;
        drawing.footer.notes = mark(&notes);
        if !notes.is_empty() {
            drawing.body += &format!("## Notes\n\n{notes}\n\n");
        }
        Ok(drawing)
    }

    pub fn text(&self) -> String {
        format!("{}{}", self.body, self.footer)
    }

    /// Adds a line that is not read back.
    fn fixed(&mut self, line: &str) {
        self.footer.text.push(mark(&line.to_lowercase()));
        self.body += &format!("{line}\n");
    }

    /// A line under Done, since an earlier release would take a section of its own for an edit.
    fn ready_to_land(&mut self, reader: &Reader) -> Result<()> {
        let ids =
            task::landing::ready_to_land(reader).map_first(TO_LAND_SHOWN, |task| Ok(task.id()))?;
        let more = match reader.count(TO_LAND)?.saturating_sub(ids.len() as u64) {
            0 => String::new(),
            more => format!(" and {more} more"),
        };
        if !ids.is_empty() {
            self.fixed(&format!(
                "Ready to land with `calc task land --all`: {}{more}",
                ids.join(", ")
            ));
            self.body.push('\n');
        }
        Ok(())
    }

    fn section(&mut self, reader: &Reader, status: TaskStatus, rows: usize) -> Result<()> {
        if status == Done {
            self.ready_to_land(reader)?;
        }
        for task in task::tasks_with_status(reader, status).take(rows) {
            let task = task?;
            let (line, stamp) = task_line(reader, &task)?;
            self.body += &format!("{line}\n");
            self.footer.tasks.insert(task.id(), stamp);
        }
        let mut rest = task::count_tasks(reader, status)?.saturating_sub(rows as u64);
        let mut command = format!("calc task list --status {status}");
        if status == NeedsHuman {
            for concern in reader.list::<ConcernRecord>(concern::OPEN).first(rows)? {
                let (text, reason) =
                    (escape::inline(&concern.text, 1000), escape::inline(&concern.reason, 400));
                self.fixed(&format!(
                    "- [ ] {} Not applied: “{text}” {DOT} *{reason}*",
                    concern.id()
                ));
            }
            rest += reader.count(concern::OPEN)?.saturating_sub(rows as u64);
            command = "calc status".to_owned();
        }
        if rest > 0 {
            self.fixed(&format!("\n…and {rest} more: `{command}`"));
        }
        Ok(())
    }
}
