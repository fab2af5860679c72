//! Tasks, reviews and the log.

use calc_core::internal::quote;
use calc_core::{Finding, Handoff, Log, LogEntry, Note, Review, Task, TaskList, TaskStatus};

use super::style::{self, Tone};
use super::table::Table;
use super::time::local;
use super::{Render, field, lines, list, row_text, section, subtasks, whole_line};
use crate::terminal;

/// Where a task stands, in a few words.
fn standing(task: &Task) -> String {
    let detail = match (task.status, &task.owner, &task.assignee) {
        _ if task.verdict.is_some() => task.verdict.map(|verdict| verdict.to_string()),
        (TaskStatus::Done, ..) => {
            task.evidence.as_ref().map(|evidence| row_text(&evidence.summary()))
        }
        (TaskStatus::Review, ..) => Some(format!("in {}", task.stages.join(", "))),
        (TaskStatus::Todo, ..) if !task.waits_for.is_empty() => {
            Some(format!("after {}", task.waits_for.join(", ")))
        }
        (TaskStatus::Todo | TaskStatus::Doing, ..) if task.conflict.is_some() => {
            task.conflict.as_ref().map(|it| row_text(&format!("sent back: {}", it.reason)))
        }
        _ => task.reason.as_deref().map(row_text),
    };
    let who =
        task.owner.clone().or(task.assignee.as_ref().map(|assignee| format!("for {assignee}")));
    [who, subtasks::progress(task), detail].into_iter().flatten().collect::<Vec<_>>().join("; ")
}

fn status(task: &Task) -> String {
    let tone = match task.status {
        TaskStatus::Doing | TaskStatus::Review => Tone::Active,
        TaskStatus::NeedsHuman => Tone::Attention,
        TaskStatus::Blocked => Tone::Bad,
        TaskStatus::Done => Tone::Good,
        TaskStatus::Dropped => Tone::Faint,
        _ => Tone::Plain,
    };
    tone.paint(task.status.as_str())
}

fn cells(task: &Task) -> [String; 5] {
    let tags: String = task.tags.iter().map(|tag| format!(" #{tag}")).collect();
    let urgency = if task.priority < 2 { Tone::Bad } else { Tone::Faint };
    [
        Tone::Id.paint(&task.id),
        status(task),
        urgency.paint(format!("P{}", task.priority)),
        row_text(&task.title) + &Tone::Faint.paint(tags),
        standing(task),
    ]
}

/// Whether tasks go in a table. A pipe keeps the plain rows, which need no second pass.
fn is_tabled() -> bool {
    terminal::stdout().is_terminal() || terminal::stdout().has_colour
}

/// Tasks of one status, to go under a heading that names it.
pub(super) fn of_one_status(tasks: &[Task]) -> Vec<String> {
    if !is_tabled() {
        return tasks.iter().map(row).collect();
    }
    let rows = tasks.iter().map(cells).map(|[id, _, _, title, standing]| [id, title, standing]);
    Table::new(rows).favouring(1).indented().lines()
}

fn row(task: &Task) -> String {
    // A list may have thousands, which is why this is not one `format!`.
    let mut row = String::with_capacity(64);
    for (cell, width) in [(task.id.as_str(), 8), (task.status.as_str(), 7)] {
        row.extend([cell, &"         "[cell.len().min(width)..=width]]);
    }
    row.extend(["P", &task.priority.to_string(), " ", &row_text(&task.title)]);
    task.tags.iter().for_each(|tag| row.extend([" #", tag]));
    match standing(task) {
        standing if standing.is_empty() => row,
        standing => row + "  (" + &standing + ")",
    }
}

/// What an operation left a task as.
pub fn outcome(task: &Task) -> String {
    let pinned = task.commit.as_ref().filter(|_| task.status == TaskStatus::Review);
    let rows = if is_tabled() { Table::new([cells(task)]).lines() } else { vec![row(task)] };
    lines(rows.into_iter().chain(pinned.map(|commit| format!("Pinned at {commit}."))))
}

pub fn verification(task: &Task) -> String {
    let evidence = task.evidence.clone().unwrap_or_default();
    match (&evidence.problems[..], evidence.verified) {
        ([], true) => format!("{} still holds: {}", task.id, whole_line(&evidence.summary())),
        ([], false) if evidence.commit.is_some() || !evidence.files.is_empty() => {
            format!("{} is still unverified: {}", task.id, whole_line(&evidence.summary()))
        }
        ([], false) => {
            format!("{} has nothing to check; {}", task.id, whole_line(&evidence.summary()))
        }
        (problems, _) => lines(problems.iter().map(|problem| format!("{}: {problem}", task.id))),
    }
}

fn landing(task: &Task) -> String {
    match (&task.conflict, &task.landed) {
        _ if task.to_land => format!("ready; run `calc task land {}`", task.id),
        (Some(conflict), _) => row_text(&format!("sent back, since {}", conflict.reason)),
        (None, Some(landed)) => format!("on {} in {:.7}", landed.branch, landed.commit),
        (None, None) => String::new(),
    }
}

fn definition(task: &Task) -> String {
    let fields = [
        Some(format!(
            "{} {}",
            Tone::Id.paint(&task.id),
            Tone::Heading.paint(whole_line(&task.title))
        )),
        Some(format!("{} {}", Tone::Faint.paint("Status:"), status(task))),
        field("Owner", task.owner.as_deref().unwrap_or_default()),
        field("Assignee", task.assignee.as_deref().unwrap_or_default()),
        field("Priority", task.priority.to_string()),
        field("Tags", task.tags.join(", ")),
        field("After", task.after.join(", ")),
        field("Part of", task.parent.as_deref().unwrap_or_default()),
        field("Progress", task.progress.as_ref().map(ToString::to_string).unwrap_or_default()),
        field("Files", task.files.join(", ")),
        field("Also known as", task.aliases.join(", ")),
        field("Reason", task.reason.as_deref().unwrap_or_default()),
        field("Reviews", task.stages.join(", ")),
        field("Verdict", task.verdict.map_or("", |verdict| verdict.as_str())),
        field(
            "Evidence",
            task.evidence.as_ref().map(|evidence| evidence.summary()).unwrap_or_default(),
        ),
        field("Plan", super::plan::standing(task)),
        field("Landing", landing(task)),
        field("Added", format!("{} by {}", local(task.created_at), task.created_by)),
        task.review_of
            .as_ref()
            .map(|work| format!("Read {work} with `calc review show {}`.", task.id)),
        (!task.body.trim().is_empty()).then(|| format!("\n{}", quote(&task.body))),
    ];
    lines(fields.into_iter().flatten()) + &subtasks::details(task)
}

fn account(notes: &[Note], findings: &[Finding], log: &[LogEntry]) -> String {
    let note = |note: &Note| {
        let seen = note.observed.as_ref().map(|seen| format!("\n  CALC saw: {}", seen.text));
        let said = quote(&note.text) + &seen.unwrap_or_default();
        format!("{} by {}, {}:\n{said}", note.kind, note.by, local(note.at))
    };
    let brief = |entry: &LogEntry| told(entry, |label| !label.starts_with("Finding"));
    section("Notes", notes.iter().map(note))
        + &section("Findings", findings.iter().map(Render::render))
        + &section("Log", log.iter().map(brief))
}

impl Render for Task {
    fn render(&self) -> String {
        definition(self) + &account(&self.notes, &self.findings, &self.log)
    }
}

/// A list in which `indent` gives each task's margin.
pub(super) fn listing<'a>(
    tasks: &'a TaskList,
    mut indent: impl FnMut(&'a Task) -> String,
) -> String {
    let rows = tasks.tasks.iter().map(|task| Row::indented(task, indent(task)));
    of_rows(rows.collect(), tasks.omitted)
}

/// A task's line in a list, or its cells if the list is a table.
pub enum Row {
    Line(String),
    Cells(Box<[String; 5]>),
}

impl Row {
    pub fn of(task: &Task) -> Self {
        Self::indented(task, String::new())
    }

    fn indented(task: &Task, indent: String) -> Self {
        if !is_tabled() {
            return Self::Line(if indent.is_empty() { row(task) } else { indent + &row(task) });
        }
        let [id, status, priority, title, standing] = cells(task);
        Self::Cells(Box::new([id, status, priority, indent + &title, standing]))
    }
}

pub fn of_rows(rows: Vec<Row>, omitted: u64) -> String {
    let (mut plain, mut tabled) = (Vec::new(), Vec::new());
    for row in rows {
        match row {
            Row::Line(line) => plain.push(line),
            Row::Cells(cells) => tabled.push(*cells),
        }
    }
    if is_tabled() {
        let heading = ["TASK", "STATUS", "", "TITLE", "DETAILS"];
        plain = Table::new(tabled).favouring(3).heading(&heading).lines();
    }
    list(plain, omitted, "No tasks. Add one with `calc task add TITLE`.")
}

impl Render for TaskList {
    fn render(&self) -> String {
        listing(self, |_| String::new())
    }
}

impl Render for Finding {
    fn render(&self) -> String {
        let Self { review, severity, by, .. } = self;
        let details = quote(&format!("{}\nFix: {}", self.evidence, self.fix));
        format!(
            "{severity} at {}, by {by} in {review}:\n{details}",
            whole_line(&self.marked_location())
        )
    }
}

impl Render for Review {
    fn render(&self) -> String {
        let Self { id, author, .. } = self;
        let (page, pages) = (self.page.unwrap_or(1), self.pages);
        let more = match self.page {
            Some(page) if page < pages => format!(
                "\nThat was page {page} of {pages}. Read on with `calc review show {id} --page {}`.\n",
                page + 1
            ),
            _ => String::new(),
        };
        if page > 1 {
            return format!("{id}, page {page} of {pages}:\n\n{}{more}", style::diff(&self.diff));
        }
        let range = match (&self.base, &self.commit) {
            (Some(base), Some(commit)) => format!("from {base} to {commit}"),
            (None, Some(commit)) => format!("at {commit}"),
            (_, None) => "with no pinned commit, since there is no git repository".to_owned(),
        };
        let next = match self.verdict {
            Some(verdict) => format!("It was {verdict}."),
            None if self.blind => {
                format!("{author}'s own account opens after your first finding or verdict.")
            }
            None => format!("End it with `calc review approve {id}` or `calc review reject {id}`."),
        };
        let (task, account) =
            (definition(&self.task), account(&self.notes, &self.findings, &self.log));
        format!(
            "{id} reviews {author}'s work {range}.\n{next}\n\n{task}{account}{}\n{}{more}",
            file_lists(self),
            style::diff(&self.diff)
        )
    }
}

/// The files in a review, and those that were left out of it.
fn file_lists(review: &Review) -> String {
    let first = |rows: Vec<String>, most: usize| {
        let more = rows.len().checked_sub(most).filter(|more| *more > 0);
        rows.into_iter()
            .take(most)
            .chain(more.map(|more| format!("and {more} more, which --json lists")))
    };
    let is_paged = review.page.is_some() && review.pages > 1;
    let files = review.files.iter().map(|file| {
        let page = if is_paged { format!(", page {}", file.page) } else { String::new() };
        format!("{} (+{} -{}{page})", whole_line(&file.path), file.added, file.removed)
    });
    let left_out = review
        .left_out
        .iter()
        .map(|file| format!("{}: {}", whole_line(&file.path), file.reason.explanation()));
    section("Files changed", first(files.collect(), 150))
        + &section("Left out", first(left_out.collect(), 20))
}

/// An entry with those of its details whose label is wanted.
fn told(entry: &LogEntry, is_wanted: impl Fn(&str) -> bool) -> String {
    let held =
        if entry.id.is_none() { " (held back until the first finding or verdict)" } else { "" };
    let details = entry.details().into_iter().filter(|(label, _)| is_wanted(label));
    let rows = [
        format!("{} {}{held}", Tone::Faint.paint(local(entry.at)), entry.headline),
        quote(&entry.summary),
    ];
    let rows = rows.into_iter().filter(|row| !row.is_empty());
    lines(rows.chain(details.map(|(label, text)| format!("  {label}: {}", whole_line(&text)))))
}

impl Render for Log {
    fn render(&self) -> String {
        list(
            self.entries.iter().map(|entry| told(entry, |_| true)),
            self.omitted,
            "The log is empty.",
        )
    }
}

impl Render for Handoff {
    fn render(&self) -> String {
        let after = [field("Unlocked", self.released.join(", ")), self.question.clone()];
        told(&self.entry, |_| true) + &lines(after.into_iter().flatten())
    }
}
