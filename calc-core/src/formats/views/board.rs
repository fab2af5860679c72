//! Drawing `STATE.md`.

use super::stamp::{Footer, NestStamp, TaskStamp, mark, mark_part};
use crate::TaskStatus::{self, Blocked, Doing, Done, NeedsHuman, Review, Todo};
use crate::base::escape::{self, DOT};
use crate::base::text;
use crate::domain::board_notes::BoardNotes;
use crate::domain::concern::{self, ConcernRecord};
use crate::domain::needs::Needs;
use crate::domain::objective::ObjectiveRecord;
use crate::domain::review;
use crate::domain::task::note::{self, NoteKind};
use crate::domain::task::record::TaskRecord;
use crate::domain::task::subtasks::as_trees;
use crate::domain::task::{self, DEFAULT_PRIORITY};
use crate::kernel::reader::{Named, Reader};
use crate::kernel::state::{Record, State};
use crate::{Need, NeedKind, Result, Timestamp};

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
const INTRODUCTION: &str = "Edit freely: add, tick, retitle, indent or move a line, and end it with @name to say \
    whose it is. The next `calc` command takes it in.";

pub(crate) const TITLE_BYTES: usize = 200;
pub(super) const OBJECTIVE_BYTES: usize = 4000;
const ASIDE_BYTES: usize = 240;
const TAGS_SHOWN: usize = 8;
const CRITERIA_SHOWN: usize = 6;
/// A longer criterion is not drawn, so that an edit never cuts one short.
const CRITERION_BYTES: usize = 400;

/// Changes whenever something that the board shows may have.
pub(crate) fn revision(state: &State) -> Result<Vec<u32>> {
    let kinds = [TaskRecord::KIND, ObjectiveRecord::KIND, ConcernRecord::KIND, BoardNotes::KIND];
    kinds.iter().map(|kind| state.revision(kind)).chain([Needs::mail_revision(state)]).collect()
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
fn aside(reader: &Reader, task: &TaskRecord, is_nested: bool) -> Result<String> {
    let parent = task.parent_id(reader)?.filter(|_| !is_nested);
    let progress = task.progress(reader)?.filter(|_| !task.status.is_closed());
    let parts = [
        parent.map(|parent| format!("part of {parent}")),
        progress.map(|progress| progress.to_string()),
        text::optional(Some(&standing(reader, task)?)),
    ];
    Ok(parts.into_iter().flatten().collect::<Vec<_>>().join("; "))
}

fn standing(reader: &Reader, task: &TaskRecord) -> Result<String> {
    let ids = |tasks: &[TaskRecord]| tasks.iter().map(Named::id).collect::<Vec<_>>().join(", ");
    let aside = match (task.status, &task.pair) {
        (Done, Some(pair)) => pair.verdict.map(|verdict| verdict.to_string()),
        (Done, None) => {
            let landed = task.landed.as_ref().map(|landed| format!("on {}", landed.branch));
            let place = landed.or(task.is_ready_to_land().then(|| "ready to land".to_owned()));
            let evidence = task.evidence.as_ref().map(crate::Evidence::summary);
            Some(place.into_iter().chain(evidence).collect::<Vec<_>>().join("; "))
        }
        (Todo, _) if task.waits() => {
            let open = task.waits_for(reader)?.join(", ");
            (!open.is_empty()).then(|| format!("after {open}"))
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
    line_at(reader, task, 0)
}

/// The same for a line that is nested `depth` deep.
fn line_at(reader: &Reader, task: &TaskRecord, depth: usize) -> Result<(String, TaskStamp)> {
    let (title, aside) =
        (text::one_line(&task.title, TITLE_BYTES), aside(reader, task, depth > 0)?);
    let (who, tags) = (who(task).map(word), &task.tags[..task.tags.len().min(TAGS_SHOWN)]);
    let prefixed = |sign, name: &String| format!("{sign}{}", escape::inline(name, usize::MAX));
    let labels = (who.iter().map(|name| prefixed('@', name)))
        .chain((task.priority != DEFAULT_PRIORITY).then(|| format!("P{}", task.priority)))
        .chain(tags.iter().map(|tag| prefixed('#', tag)));
    let parts = [
        format!(
            "{}- [{}] {} {}",
            "  ".repeat(depth),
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

/// The first `rows` tasks with a status, and as many again of their parents with that status.
fn with_parents(reader: &Reader, status: TaskStatus, rows: usize) -> Result<Vec<TaskRecord>> {
    let mut tasks: Vec<TaskRecord> =
        task::tasks_with_status(reader, status).take(rows).collect::<Result<_>>()?;
    let mut next = 0;
    while let Some(task) = tasks.get(next).filter(|_| tasks.len() < 2 * rows) {
        if let Some(uid) = &task.parent
            && tasks.iter().all(|other| other.uid != *uid)
        {
            let parent = reader.get::<TaskRecord>(uid)?;
            tasks.extend(parent.filter(|parent| parent.status == status));
        }
        next += 1;
    }
    Ok(tasks)
}

/// The objective as it is drawn, before escaping.
pub(super) fn shown_objective(objective: &str) -> String {
    text::printable(text::clip(objective.trim(), OBJECTIVE_BYTES).trim()).into_owned()
}

#[derive(Default)]
pub(crate) struct Drawing {
    body: String,
    pub footer: Footer,
    pub expiry: Expiry,
}

/// What outdates a drawing although its revision stays the same.
#[derive(Debug, Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Expiry {
    /// An owner may fall silent, or a request expire, at this time.
    at: Option<Timestamp>,
    /// It shows a silent owner, whom any transaction after this many may bring back.
    after_transactions: Option<u64>,
}

impl Expiry {
    pub fn has_passed(&self, reader: &Reader) -> Result<bool> {
        Ok(match self.after_transactions {
            Some(count) if count != reader.transaction_count()? => true,
            _ => self.at.is_some_and(|at| at <= reader.now),
        })
    }
}

/// A line for a need that is not a task of the section or a concern, which have boxes to tick.
fn need_line(need: &Need) -> Option<String> {
    let shown = |text: &str| escape::inline(text, ASIDE_BYTES);
    let (id, who) = (&need.id, shown(need.who.as_deref()?));
    let about = need.task.as_ref().map(|task| format!(" about {task}")).unwrap_or_default();
    let what = match need.kind {
        NeedKind::Request => format!("{who} asks in {id}{about}: “{}”", shown(&need.text)),
        NeedKind::Message => format!("{who} wrote in {id}{about}: “{}”", shown(&need.text)),
        NeedKind::PlanToAccept => format!("The plan that {who} wrote in {id} is ready to accept"),
        NeedKind::SilentOwner => {
            let (since, title) = (need.since.to_minute(), shown(need.title.as_deref()?));
            format!("No sign of {who} since {since}, who has {id} {title}")
        }
        _ => return None,
    };
    Some(format!("- {what} {DOT} `{}`", need.command.as_ref()?))
}

impl Drawing {
    pub fn of(reader: &Reader) -> Result<Self> {
        let mut drawing = Self::default();
        // The mail is left out, since it changes no line that can be edited.
        let revision = revision(reader)?;
        let editable = &revision[..revision.len() - 1];
        drawing.footer.drawing = editable.iter().map(|part| format!("{part:x}")).collect();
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

    /// What needs the person besides the section's tasks. Returns how many were left out.
    fn other_needs(&mut self, reader: &Reader, rows: usize) -> Result<u64> {
        for concern in reader.list::<ConcernRecord>(concern::OPEN).first(rows)? {
            let (text, reason) =
                (escape::inline(&concern.text, 1000), escape::inline(&concern.reason, 400));
            let what = match concern.talkers.is_empty() {
                true => format!("Not applied: “{text}”"),
                false => format!("Runaway talk: {text}"),
            };
            self.fixed(&format!("- [ ] {} {what} {DOT} *{reason}*", concern.id()));
        }
        let needs = Needs::of(reader, rows)?;
        self.expiry.at = needs.changes_at;
        for need in &needs.list {
            let is_drawn = self.footer.tasks.contains_key(&need.id);
            if let Some(line) = need_line(need).filter(|_| !is_drawn) {
                self.fixed(&line);
                if need.kind == NeedKind::SilentOwner {
                    self.expiry.after_transactions = Some(reader.transaction_count()?);
                }
            }
        }
        let to_land = needs.list.iter().filter(|need| need.kind == NeedKind::ReadyToLand);
        let ids = to_land.map(|need| need.id.as_str()).collect::<Vec<_>>().join(", ");
        if !ids.is_empty() {
            self.fixed(&format!("- Ready to land with `calc task land --all`: {ids}"));
        }
        Ok(needs.omitted)
    }

    /// A task's line, and under it the first criteria of one that is open.
    fn task(&mut self, reader: &Reader, task: &TaskRecord, depth: usize) -> Result<()> {
        let (line, stamp) = line_at(reader, task, depth)?;
        self.body += &format!("{line}\n");
        self.footer.tasks.insert(task.id(), stamp);
        let parent = mark_part(task.parent.as_deref().unwrap_or_default());
        let mut nest = NestStamp { parent, is_nested: depth > 0, criteria: Vec::new() };
        if !task.status.is_closed() {
            let indent = "  ".repeat(depth + 1);
            let whole = task.criteria.iter().filter(|it| it.len() <= CRITERION_BYTES);
            for criterion in whole.take(CRITERIA_SHOWN) {
                // An older version then passes over the line.
                let shown = escape::inline(criterion, usize::MAX);
                self.fixed(&format!("{indent}- Criterion: {shown}"));
                nest.criteria.push(mark_part(criterion));
            }
            if let rest @ 1.. = task.criteria.len() - nest.criteria.len() {
                self.fixed(&format!("{indent}- …and {rest} more: `calc task show {}`", task.id()));
            }
        }
        if nest != NestStamp::default() {
            self.footer.nests.insert(task.id(), nest);
        }
        Ok(())
    }

    fn section(&mut self, reader: &Reader, status: TaskStatus, rows: usize) -> Result<()> {
        let tasks = with_parents(reader, status, rows)?;
        for (task, depth) in as_trees(&tasks) {
            self.task(reader, task, depth)?;
        }
        let mut rest = task::count_tasks(reader, status)?.saturating_sub(tasks.len() as u64);
        let mut command = format!("calc task list --status {status}");
        if status == NeedsHuman {
            rest = self.other_needs(reader, rows)?;
            command = "calc status".to_owned();
        }
        if rest > 0 {
            self.fixed(&format!("\n…and {rest} more: `{command}`"));
        }
        Ok(())
    }
}
