//! Reading a markdown board such as `TODO.md`, or a hand-kept `STATE.md`.

use super::draft::{Draft, DraftTask};
use super::labels::{field, normal_form, status_in};
use super::outline::{Block, Kind, Outline, dedented};
use super::task_line::{TaskLine, is_placeholder, split_box};
use crate::TaskStatus::{self, Doing, Done, Dropped, Review, Todo};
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
const TITLE_COLUMNS: [&str; 9] =
    ["task", "title", "todo", "item", "name", "feature", "summary", "what", "description"];
/// A placeholder for the name of a table's title column.
const TITLE: &str = "*";

#[derive(Clone, Copy, Default)]
struct Section {
    level: usize,
    status: Option<TaskStatus>,
    is_remarks: bool,
    /// The task that this heading is, or is part of.
    task: Option<usize>,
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
    path: &'a str,
    outline: &'a Outline<'a>,
    draft: &'a mut Draft,
    uses: Vec<Use>,
    sections: Vec<Section>,
    /// For each list item that is open, the task that it is or is part of.
    items: Vec<Option<usize>>,
    columns: Vec<String>,
    has_boxes: bool,
}

pub(super) fn read(path: &str, outline: &Outline, draft: &mut Draft) {
    let is_boxed =
        |block: &Block| matches!(block.kind, Kind::Item(_)) && split_box(&block.text).0.is_some();
    let mut reading = Reading {
        path,
        outline,
        draft,
        uses: vec![Use::Nothing; outline.lines.len()],
        sections: Vec::new(),
        items: Vec::new(),
        columns: Vec::new(),
        has_boxes: outline.blocks.iter().any(is_boxed),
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
    reading.finish();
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
            section.task = self.add(line, block, outer.task);
            self.mark(under, section.task.map_or(Use::Nothing, Use::BodyOf));
            for fields in taken.chunk_by(|one, next| one.0 == next.0) {
                if fields.iter().all(|(_, is_taken)| *is_taken) {
                    self.mark(fields[0].0..fields[0].0 + 1, Use::Taken);
                }
            }
        } else if let Some(task) = outer.task {
            self.mark(block.lines.start..end, Use::BodyOf(task));
        } else {
            self.mark(block.lines.clone(), Use::Taken);
            let status = status_in(&block.text).filter(|_| !is_title || words.len() <= 2);
            section.status = status.or(outer.status).filter(|_| !has_any(&REMARKS));
            section.is_remarks = has_any(&REMARKS) || (outer.is_remarks && status.is_none());
            section.is_remarks &= !is_title;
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
        let parent = self.items.last().copied().flatten().or(section.task);
        let mut line = TaskLine::parse(&block.text, block.bold.as_deref());
        let is_marked = line.task.source_id.is_some() || line.stated.is_some();
        let is_task = match (line.tick, parent) {
            (Some(_), _) => true,
            _ if section.is_remarks => false,
            (None, Some(_)) => is_marked,
            _ if is_marked || section.status.is_some() => true,
            // Beside boxes, the bullets under a file's title are its introduction.
            _ if self.has_boxes => {
                line.doubts.push("this bullet has no box or status, and is taken as a task".into());
                section.level > 1
            }
            _ => true,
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
        let task = is_task.then(|| self.add(line, block, parent)).flatten();
        if let Some(task) = task {
            self.mark(block.text_end..block.lines.end, Use::BodyOf(task));
        }
        self.items.push(task.or(parent));
    }

    fn header(&mut self, cells: &[String], block: &Block) {
        let name = |cell: &String| text::words(cell).collect::<Vec<_>>().join(" ");
        let (mut columns, section): (Vec<String>, _) =
            (cells.iter().map(name).collect(), self.section());
        let place = |name: &str| columns.iter().position(|column| column == name);
        let has_status = ["status", "state", "done"].into_iter().any(|name| place(name).is_some());
        let title = TITLE_COLUMNS.into_iter().find_map(place).or(place("id").map(|id| id + 1));
        let is_board = has_status || place("task").is_some() || section.status.is_some();
        let is_board = is_board && !section.is_remarks && (has_status || section.task.is_none());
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
        self.add(line, block, self.section().task);
    }

    /// Returns the task's place in the draft; none for a placeholder.
    fn add(&mut self, mut line: TaskLine, block: &Block, parent: Option<usize>) -> Option<usize> {
        let origin = format!("{}, line {}", self.path, block.lines.start + 1);
        self.mark(block.lines.start..block.text_end, Use::Taken);
        if is_placeholder(&line.task.title) {
            let text = text::one_line(self.outline.lines.get(block.lines.start)?, 80);
            self.draft.warn(&origin, format!("skipped a placeholder: {text}"));
            return None;
        }
        // An empty box under a task says that this part of it is still to do.
        let is_open_part = parent.is_some() && line.tick == Some(' ');
        let under = self
            .section()
            .status
            .filter(|status| !is_open_part || ![Doing, Review, Done].contains(status));
        let status = match (line.tick, line.stated) {
            (Some('x' | 'X' | '✓' | '✔'), _) => Done,
            (Some('-'), _) => Dropped,
            (_, Some(stated)) => stated,
            (Some(tick @ ('>' | '/' | '~')), _) => {
                let status = under.filter(|status| *status != Todo).unwrap_or(Doing);
                line.doubts.push(format!("the box [{tick}] is taken as {status}"));
                status
            }
            (Some(tick), _) if tick != ' ' || under == Some(Done) => {
                let status = under.unwrap_or(Todo);
                line.doubts
                    .push(format!("the box [{tick}] is taken as {status}, as its section is"));
                status
            }
            _ => under.unwrap_or(Todo),
        };
        line.doubts.iter().for_each(|doubt| self.draft.warn(&origin, doubt));
        let parent_uid = parent.map(|parent| self.draft.tasks[parent].uid.clone());
        let id = line.task.source_id.as_deref().unwrap_or_default();
        let name = [
            &normal_form(id),
            &normal_form(&line.task.title),
            parent_uid.as_deref().unwrap_or_default(),
        ];
        let uid = self.draft.uid_for("board", &name);
        self.draft.tasks.push(DraftTask { uid, origin, status, parent_uid, ..line.task });
        Some(self.draft.tasks.len() - 1)
    }

    /// Gives each task its body, and reports the text that was not imported.
    fn finish(self) {
        let mut start = 0;
        for run in self.uses.chunk_by(|one, next| one == next) {
            let lines = &self.outline.lines[start..start + run.len()];
            let is_said = |line: &&str| line.contains(char::is_alphanumeric);
            let said = lines.iter().position(is_said).zip(lines.iter().rposition(is_said));
            match (run[0], said) {
                (Use::Taken, _) | (_, None) => {}
                (Use::BodyOf(task), _) => {
                    let body = &mut self.draft.tasks[task].body;
                    *body += &format!("\n{}\n", dedented(lines).trim_end_matches("\n---"));
                }
                (Use::Objective, Some((first, last))) if self.draft.objective.is_none() => {
                    let origin = format!("{}, line {}", self.path, start + first + 1);
                    self.draft.objective = Some((origin, dedented(&lines[first..=last])));
                }
                (_, Some((first, last))) => {
                    self.draft.leave_out(self.path, start + first..start + last + 1, lines[first])
                }
            }
            start += run.len();
        }
    }
}
