//! Reading a markdown board such as `TODO.md`, or a hand-kept `STATE.md`.

use std::collections::HashMap;

use super::criteria;
use super::draft::{Draft, DraftTask};
use super::labels::{field, has_phrase, is_out_of_scope, normal_form, status_in};
use super::outline::{Block, Kind, Outline, dedented};
use super::source::Document;
use super::task_line::{TaskLine, is_placeholder, split_box};
use crate::TaskStatus::{self, Doing, Done, Dropped, Review, Todo};
use crate::base::ids::Uid;
use crate::base::text;

/// Under a heading with one of these words, a bullet is a remark unless it has a box.
const REMARKS: [&str; 16] = [
    "notes",
    "note",
    "legend",
    "references",
    "links",
    "conventions",
    "rules",
    "context",
    "decisions",
    "log",
    "about",
    "overview",
    "format",
    "instructions",
    "glossary",
    "resources",
];
/// The same, for headings under which the first release did see tasks.
const DESCRIPTIONS: [&str; 14] = [
    "what works",
    "what this is",
    "implemented",
    "summary",
    "description",
    "background",
    "introduction",
    "current features",
    "existing features",
    "key files",
    "tech stack",
    "how to",
    "assumptions",
    "lessons",
];
const TITLE_COLUMNS: [&str; 9] =
    ["task", "title", "todo", "item", "name", "feature", "summary", "what", "description"];
/// A placeholder for the name of a table's title column.
const TITLE: &str = "*";

/// What a heading or an item is, or is part of.
///
/// A task's uid covers that of the nearest candidate above it. The first release took every
/// candidate for a task, so uids are worked out as it did even for those that are now passed over.
#[derive(Clone, Copy, Default)]
struct Owner {
    /// Its place among the candidates.
    candidate: Option<usize>,
    /// Its place in the draft.
    task: Option<usize>,
}

#[derive(Clone, Copy, Default)]
struct Section {
    level: usize,
    status: Option<TaskStatus>,
    is_remarks: bool,
    is_description: bool,
    is_out_of_scope: bool,
    owner: Owner,
}

/// What a line of the file became.
#[derive(Clone, Copy, PartialEq)]
enum Use {
    Nothing,
    Taken,
    BodyOf(usize),
    Objective,
}

struct Reading<'a> {
    document: &'a Document<'a>,
    outline: &'a Outline<'a>,
    draft: &'a mut Draft,
    uses: Vec<Use>,
    sections: Vec<Section>,
    /// One for each list item that is open.
    items: Vec<Owner>,
    /// The line and uid of all that looks like a task.
    candidates: Vec<(usize, Uid)>,
    columns: Vec<String>,
    has_boxes: bool,
    /// For each line, whether it is under a label such as "Acceptance criteria".
    is_criterion: Vec<bool>,
}

/// By its line, the uid of each task that the first release made of a file. The draft notes them.
pub(super) fn former_uids(path: &str, outline: &Outline, draft: &mut Draft) -> HashMap<usize, Uid> {
    let document = Document::new(path, "");
    let candidates = read(&document, outline, &mut Draft::default());
    let former = candidates.iter().map(|(line, uid)| (document.origin(*line), uid.clone()));
    draft.former_tasks.extend(former);
    candidates.into_iter().collect()
}

/// Whether a heading below the title has a status line under it.
pub(super) fn has_cards(outline: &Outline) -> bool {
    let is_status = |line: &str| field(line).is_some_and(|(name, _)| name == "status");
    let is_card = |two: &[Block]| {
        matches!(two[0].kind, Kind::Heading(2..)) && two[1].text.lines().any(is_status)
    };
    outline.blocks.windows(2).any(is_card)
}

/// Returns the line and uid of each candidate.
pub(super) fn read(document: &Document, outline: &Outline, draft: &mut Draft) -> Vec<(usize, Uid)> {
    let mut reading = Reading {
        document,
        outline,
        draft,
        uses: vec![Use::Nothing; outline.lines.len()],
        sections: Vec::new(),
        items: Vec::new(),
        candidates: Vec::new(),
        columns: Vec::new(),
        has_boxes: outline.has_boxes(),
        is_criterion: criteria::under_labels(&outline.lines),
    };
    for (index, block) in outline.blocks.iter().enumerate() {
        match &block.kind {
            Kind::Heading(level) => reading.heading(*level, block, &outline.blocks[index + 1..]),
            Kind::Item(depth) => reading.item(*depth, block),
            Kind::Row { cells, is_header: true } => reading.header(cells, block),
            Kind::Row { cells, .. } => reading.row(cells, block),
            Kind::Paragraph | Kind::Literal => {}
        }
    }
    reading.finish()
}

impl Reading<'_> {
    fn section(&self) -> Section {
        self.sections.last().copied().unwrap_or_default()
    }

    fn mark(&mut self, lines: std::ops::Range<usize>, what: Use) {
        let end = lines.end.min(self.uses.len());
        self.uses[lines.start.min(end)..end].fill(what);
    }

    fn heading(&mut self, level: usize, block: &Block, rest: &[Block]) {
        let is_first = self.sections.is_empty();
        self.sections.retain(|section| section.level < level);
        let count = rest.iter().take_while(|block| !matches!(block.kind, Kind::Heading(_))).count();
        let end = rest.get(count).map_or(self.uses.len(), |next| next.lines.start);
        let (outer, under) = (self.section(), block.lines.end..end);
        let words: Vec<String> = text::words(&block.text).take(6).collect();
        let has_any = |names: &[&str]| words.iter().any(|word| names.contains(&word.as_str()));

        let mut line = TaskLine::parse(&block.text, block.bold.as_deref());
        let fields = self.fields(&rest[..count]);
        let has_status = fields.iter().any(|(_, name, _)| name == "status");
        // The status under a file's title is the project's.
        let is_title = is_first && level == 1 && (count < rest.len() || self.has_boxes);
        let is_card =
            line.task.source_id.is_some() && (outer.status.is_some() || line.stated.is_some());
        let mut section = Section { level, ..outer };
        if !is_title && (has_status || is_card || line.tick.is_some()) {
            let taken: Vec<_> =
                fields.iter().map(|(place, name, value)| (*place, line.set(name, value))).collect();
            section.owner = self.add(line, block, outer.owner, true).unwrap_or_default();
            self.mark(under, section.owner.task.map_or(Use::Nothing, Use::BodyOf));
            for fields in taken.chunk_by(|one, next| one.0 == next.0) {
                if fields.iter().all(|(_, is_taken)| *is_taken) {
                    self.mark(fields[0].0..fields[0].0 + 1, Use::Taken);
                }
            }
        } else if outer.owner.candidate.is_some() {
            self.mark(block.lines.start..end, outer.owner.task.map_or(Use::Nothing, Use::BodyOf));
            section.is_out_of_scope |= is_out_of_scope(&block.text);
        } else {
            self.mark(block.lines.clone(), Use::Taken);
            let status = status_in(&block.text).filter(|_| !is_title || words.len() <= 2);
            section.status = status.or(outer.status).filter(|_| !has_any(&REMARKS));
            section.is_remarks = has_any(&REMARKS) || (outer.is_remarks && status.is_none());
            section.is_remarks &= !is_title;
            let is_description = outer.is_description || has_phrase(&block.text, &DESCRIPTIONS);
            section.is_description = is_description && status.is_none() && !is_title;
            section.is_out_of_scope |= is_out_of_scope(&block.text) && !is_title;
            if words.len() <= 2 && has_any(&["objective", "goal"]) {
                section.is_remarks = true;
                self.mark(under, Use::Objective);
            }
        }
        self.sections.push(section);
    }

    /// The `Name: value` parts of the lines under a heading, up to the first subtask.
    fn fields(&self, blocks: &[Block]) -> Vec<(usize, String, String)> {
        let is_field =
            |block: &&Block| block.kind == Kind::Paragraph || field(&block.text).is_some();
        let text_blocks = blocks.iter().filter(|block| block.kind != Kind::Literal);
        let own =
            text_blocks.take_while(|block| is_field(block) && split_box(&block.text).0.is_none());
        let mut fields = Vec::new();
        for place in own.flat_map(|block| block.lines.start..block.text_end) {
            let line = self.outline.lines.get(place).copied().unwrap_or_default();
            if field(line).is_some() {
                let parts =
                    line.split(['|', '·']).map(|part| field(part).unwrap_or(("text".into(), part)));
                fields.extend(parts.map(|(name, value)| (place, name, value.to_owned())));
            }
        }
        fields
    }

    fn item(&mut self, depth: usize, block: &Block) {
        self.items.truncate(depth);
        let section = self.section();
        let above = self.items.last().copied().filter(|above| above.candidate.is_some());
        let above = above.unwrap_or(section.owner);
        let mut line = TaskLine::parse(&block.text, block.bold.as_deref());
        let is_marked = line.task.source_id.is_some() || line.stated.is_some();
        let is_candidate = match (line.tick, above.candidate) {
            (Some(_), _) => true,
            _ if section.is_remarks => false,
            (None, Some(_)) => is_marked,
            _ if is_marked || section.status.is_some() => true,
            _ => !self.has_boxes || section.level > 1,
        };
        let is_criterion = self.is_criterion.get(block.lines.start) == Some(&true);
        let is_task = match line.tick {
            Some(_) => !is_criterion || above.task.is_none(),
            None => !self.has_boxes && !section.is_description && !is_criterion,
        };
        if block.struck * 2 > line.task.title.len()
            && line.stated.is_none()
            && section.status != Some(Done)
        {
            line.stated = Some(Dropped);
            if matches!(line.tick, None | Some(' ')) {
                line.doubts.push("it is struck through, so it is taken as dropped".into());
            }
        }
        let owner = is_candidate.then(|| self.add(line, block, above, is_task)).flatten();
        let owner = owner.unwrap_or(above);
        match owner.task {
            Some(task) if owner.task != above.task => {
                self.mark(block.text_end..block.lines.end, Use::BodyOf(task))
            }
            Some(_) => {}
            None => self.draft.report.passed_over += 1,
        }
        self.items.push(owner);
    }

    fn header(&mut self, cells: &[String], block: &Block) {
        let name = |cell: &String| text::words(cell).collect::<Vec<_>>().join(" ");
        let (mut columns, section): (Vec<String>, _) =
            (cells.iter().map(name).collect(), self.section());
        let place = |name: &str| columns.iter().position(|column| column == name);
        let has_status = ["status", "state", "done"].into_iter().any(|name| place(name).is_some());
        let title = TITLE_COLUMNS.into_iter().find_map(place).or(place("id").map(|id| id + 1));
        let is_board = has_status || place("task").is_some() || section.status.is_some();
        let is_board =
            is_board && !section.is_remarks && (has_status || section.owner.candidate.is_none());
        match title.filter(|title| is_board && *title < columns.len()) {
            Some(title) => {
                columns[title] = TITLE.to_owned();
                self.mark(block.lines.start..block.lines.end + 1, Use::Taken);
            }
            None => columns.clear(),
        }
        self.columns = columns;
    }

    fn row(&mut self, cells: &[String], block: &Block) {
        let named = || self.columns.iter().zip(cells);
        let Some((_, title)) = named().find(|(name, _)| *name == TITLE) else { return };
        let mut line = TaskLine::parse(title, None);
        for (name, value) in named().filter(|(name, _)| *name != TITLE) {
            if !line.set(name, value) {
                line.task.body += &format!("{name}: {value}\n");
            }
        }
        let typed = self.outline.lines.get(block.lines.start).copied().unwrap_or_default();
        if typed.replace("\\|", "").trim().trim_matches('|').split('|').count() > cells.len() {
            line.task.body += typed;
            line.doubts
                .push("the row has more cells than the table, so it is in the body too".into());
        }
        self.add(line, block, self.section().owner, true);
    }

    /// Notes a candidate, and adds it to the draft if it is a task. `None` for a placeholder.
    fn add(
        &mut self,
        mut line: TaskLine,
        block: &Block,
        above: Owner,
        is_task: bool,
    ) -> Option<Owner> {
        let origin = self.document.origin(block.lines.start);
        if is_placeholder(&line.task.title) {
            self.mark(block.lines.start..block.text_end, Use::Taken);
            let text = text::one_line(self.outline.lines.get(block.lines.start)?, 80);
            self.draft.warn(&origin, format!("skipped a placeholder: {text}"));
            return None;
        }
        let name: [&str; 3] = [
            &normal_form(line.task.source_id.as_deref().unwrap_or_default()),
            &normal_form(&line.task.title),
            above.candidate.map_or("", |above| &*self.candidates[above].1),
        ];
        let uid = self.draft.uid_for("board", &name);
        let candidate = Some(self.candidates.len());
        self.candidates.push((block.lines.start, uid.clone()));
        if !is_task || self.section().is_out_of_scope {
            self.draft.former_tasks.push((origin, uid));
            return Some(Owner { candidate, ..above });
        }
        self.mark(block.lines.start..block.text_end, Use::Taken);
        // An empty box under a task says that this part of it is still to do.
        let is_open_part = above.task.is_some() && line.tick == Some(' ');
        let under = self
            .section()
            .status
            .filter(|status| !is_open_part || ![Doing, Review, Done].contains(status));
        let status = match (line.tick, line.stated) {
            (Some('x' | 'X' | '✓' | '✔' | '✅'), _) => Done,
            (Some('-'), _) => Dropped,
            (Some(tick), stated) if stated.or(under) == Some(Done) => {
                line.doubts.push(format!("the box [{tick}] is not ticked, so it is not done"));
                if tick == ' ' { Todo } else { Doing }
            }
            (_, Some(stated)) => stated,
            (Some(tick @ ('>' | '/' | '~')), _) => {
                let status = under.filter(|status| *status != Todo).unwrap_or(Doing);
                line.doubts.push(format!("the box [{tick}] is taken as {status}"));
                status
            }
            (Some(tick), _) if tick != ' ' => {
                let status = under.unwrap_or(Todo);
                line.doubts
                    .push(format!("the box [{tick}] is taken as {status}, as its section is"));
                status
            }
            _ => under.unwrap_or(Todo),
        };
        line.doubts.iter().for_each(|doubt| self.draft.warn(&origin, doubt));
        let parent_uid = above.task.map(|parent| self.draft.tasks[parent].uid.clone());
        let (list, is_unticked) = (self.document.list(&[]), line.tick == Some(' '));
        let task = DraftTask { uid, origin, list, status, is_unticked, parent_uid, ..line.task };
        self.draft.tasks.push(task);
        Some(Owner { candidate, task: Some(self.draft.tasks.len() - 1) })
    }

    /// Gives each task its body, and reports the text that was not imported.
    fn finish(self) -> Vec<(usize, Uid)> {
        let mut start = 0;
        for run in self.uses.chunk_by(|one, next| one == next) {
            let lines = &self.outline.lines[start..start + run.len()];
            let is_said = |line: &&str| line.contains(char::is_alphanumeric);
            let said = lines.iter().position(is_said).zip(lines.iter().rposition(is_said));
            match (run[0], said) {
                (Use::Taken, _) | (_, None) => {}
                (Use::BodyOf(task), _) => {
                    let (task, text) = (&mut self.draft.tasks[task], dedented(lines));
                    task.criteria.extend(criteria::in_body(&text));
                    task.body += &format!("\n{}\n", text.trim_end_matches("\n---"));
                }
                (Use::Objective, Some((first, last))) if self.draft.objective.is_none() => {
                    let origin = self.document.origin(start + first);
                    self.draft.objective = Some((origin, dedented(&lines[first..=last])));
                }
                (_, Some((first, last))) => self.draft.leave_out(
                    self.document.path,
                    start + first..start + last + 1,
                    lines[first],
                ),
            }
            start += run.len();
        }
        self.candidates
    }
}
