//! Recognising what a path holds, and reading it.

use super::draft::Draft;
use super::entries::{self, Genre};
use super::outline::{Kind, Outline};
use super::tally::Progress;
use super::{ImportFormat, ImportReport, MAX_IMPORT_BYTES, backlog, beads, board, bridge_file};
use crate::base::text;
use crate::formats::export;
use crate::kernel::change::Change;
use crate::kernel::workspace::Workspace;
use crate::{Error, ErrorCode, PathKind, Result};

const HINT: &str = "Name a beads or Backlog.md project, a markdown board, log or decision file, \
                    a hand-kept .context folder, a bridge file or a `calc export` file.";
/// The files of a folder that is kept by hand.
const HAND_KEPT: [&str; 8] = [
    "state.md",
    "todo.md",
    "tasks.md",
    "board.md",
    "backlog.md",
    "log.md",
    "handoffs.md",
    "decisions.md",
];

/// A source that has been read and understood, so that the store's lock is not held for that.
pub(crate) enum Source {
    Foreign(Draft),
    Bridge(bridge_file::Rows),
    Own(export::Records),
}

impl Source {
    pub fn apply(&self, change: &mut Change, progress: Progress) -> Result<ImportReport> {
        match self {
            Self::Foreign(draft) => draft.apply(change, progress),
            Self::Bridge(rows) => rows.apply(change, progress),
            Self::Own(records) => records.apply(change, progress),
        }
    }
}

/// The files of one import, which share its limit.
pub(super) struct Files<'a> {
    workspace: &'a dyn Workspace,
    pub progress: Progress<'a>,
    room: usize,
}

fn nothing_at(path: &str) -> Error {
    Error::new(ErrorCode::NotFound, format!("there is nothing to import at {path}"), HINT)
}

fn own_store(path: &str) -> Error {
    let hint = "To copy a store, run `calc export` in its project and import that file.";
    Error::invalid(format!("{path} belongs to a CALC store"), hint)
}

impl<'a> Files<'a> {
    pub fn new(workspace: &'a dyn Workspace, progress: Progress<'a>) -> Self {
        Self { workspace, progress, room: MAX_IMPORT_BYTES }
    }

    pub fn text(&mut self, path: &str) -> Result<String> {
        let bytes =
            self.workspace.read_named(path, MAX_IMPORT_BYTES)?.ok_or_else(|| nothing_at(path))?;
        self.room = self.room.checked_sub(bytes.len()).ok_or_else(|| {
            let message = format!("with {path}, the import is larger than the limit of 256 MiB");
            Error::new(ErrorCode::TooLarge, message, "Import its folders one at a time.")
        })?;
        text::decode(&bytes, path)
    }

    /// The files under a folder, each by its path from there.
    fn walk(&self, folder: &str) -> Result<Vec<String>> {
        let (mut files, mut pending) = (Vec::new(), vec![String::new()]);
        while let Some(inner) = pending.pop() {
            for entry in self.workspace.list_named(&format!("{folder}/{inner}"))? {
                match entry.kind {
                    _ if entry.path.starts_with('.') => {}
                    PathKind::Folder => pending.push(format!("{inner}{}/", entry.path)),
                    _ => files.push(format!("{inner}{}", entry.path)),
                }
            }
        }
        Ok(files)
    }

    pub fn read(&mut self, path: &str, format: Option<ImportFormat>) -> Result<Source> {
        match (self.workspace.locate(path)?.kind, format) {
            (PathKind::Folder, None) => self.folder(path.trim_end_matches('/')),
            (PathKind::Folder, Some(format)) => Err(Error::invalid(
                format!("{path} is a folder, and a {format} is one file"),
                "Name the file, or leave out the format.",
            )),
            _ => file(path, &self.text(path)?, format),
        }
    }

    fn folder(&mut self, folder: &str) -> Result<Source> {
        let entries = self.workspace.list_named(&format!("{folder}/"))?;
        let named = |names: &[&str], kind| -> Vec<String> {
            let place = |name: &&str| {
                entries
                    .iter()
                    .find(|entry| entry.kind == kind && entry.path.eq_ignore_ascii_case(name))
            };
            names.iter().filter_map(place).map(|entry| format!("{folder}/{}", entry.path)).collect()
        };
        if !named(&["store.json"], PathKind::File).is_empty()
            && !named(&["journal"], PathKind::Folder).is_empty()
        {
            return Err(own_store(folder));
        }
        let hand_kept = named(&HAND_KEPT, PathKind::File);
        let mut others = named(&["issues.jsonl"], PathKind::File);
        others.extend(named(&[".beads", "backlog", ".backlog"], PathKind::Folder));
        let has_config = !named(&["config.yml", "config.yaml"], PathKind::File).is_empty();
        let is_backlog = !named(&backlog::TASK_FOLDERS[..3], PathKind::Folder).is_empty();
        let (above, name) = folder.rsplit_once('/').unwrap_or((".", folder));

        let mut draft = Draft::of("backlog");
        if let Some((first, rest)) = others.split_first() {
            let mut source = self.read(first, None)?;
            if let Source::Foreign(draft) = &mut source {
                for other in rest.iter().chain(&hand_kept) {
                    draft.warn(other, "skipped: it takes an import of its own");
                }
            }
            return Ok(source);
        } else if is_backlog && (has_config || hand_kept.is_empty()) {
            let inside = self.walk(folder)?;
            backlog::read(self, folder, inside, &mut draft)?;
        } else if !hand_kept.is_empty() {
            draft = Draft::of("context");
            for path in &hand_kept {
                markdown(path, &self.text(path)?, None, &mut draft)?;
            }
            let visible = entries.iter().filter(|entry| !entry.path.starts_with('.'));
            let paths = visible.map(|entry| format!("{folder}/{}", entry.path));
            for path in paths.filter(|path| !hand_kept.contains(path)) {
                let is_settings = path.ends_with("/agents.yaml") || path.ends_with("/CHARTER.md");
                let advice = if is_settings {
                    "copy what you need into the store's own"
                } else {
                    "import it by name if it holds work"
                };
                draft.warn(&path, format!("skipped: {advice}"));
            }
        } else if backlog::TASK_FOLDERS.contains(&name) || name == "decisions" {
            let inside = self.walk(folder)?.iter().map(|file| format!("{name}/{file}")).collect();
            backlog::read(self, above, inside, &mut draft)?;
        } else {
            let inner = named(&[".context"], PathKind::Folder).pop();
            let is_hand_kept = |inner: &String| {
                self.workspace
                    .locate(&format!("{inner}/store.json"))
                    .is_ok_and(|marker| marker.kind == PathKind::Missing)
            };
            return self.folder(&inner.filter(is_hand_kept).ok_or_else(|| nothing_at(folder))?);
        }
        draft.finish(folder, HINT).map(Source::Foreign)
    }
}

pub(super) fn file(path: &str, text: &str, format: Option<ImportFormat>) -> Result<Source> {
    let extension = path.rsplit_once('.').unwrap_or_default().1.to_lowercase();
    let is_json =
        extension.starts_with("json") || (text.trim_start().starts_with('{') && extension != "md");
    if format.is_some() || !is_json {
        let mut draft = Draft::default();
        draft.report.format = markdown(path, text, format, &mut draft)?.to_owned();
        return draft.finish(path, HINT).map(Source::Foreign);
    }
    if export::is_export(text) {
        return export::read(path, text).map(Source::Own);
    }
    match bridge_file::read(path, text)? {
        Some(rows) => Ok(Source::Bridge(rows)),
        None => beads::read(path, text).map(Source::Foreign),
    }
}

/// Adds a markdown file to the draft, and returns what it was taken for.
fn markdown(
    path: &str,
    text: &str,
    format: Option<ImportFormat>,
    draft: &mut Draft,
) -> Result<&'static str> {
    if text.contains('\0') {
        return Err(Error::invalid(format!("{path} is not a text file"), HINT));
    }
    if format.is_none() {
        if text.lines().any(|line| {
            line.starts_with("<!-- calc:entry ") || line.starts_with("<!-- calc:drawn ")
        }) {
            return Err(own_store(path));
        }
        if backlog::is_task_file(path, text) {
            backlog::task(path, text, "tasks", &backlog::Settings::default(), draft);
            return Ok("backlog");
        }
    }
    let outline = Outline::of(text);
    let format = format.unwrap_or_else(|| format_of(path, &outline));
    match format {
        ImportFormat::Board => board::read(path, &outline, draft),
        ImportFormat::Log => entries::read(path, &outline, Genre::Log, draft),
        ImportFormat::Decisions => entries::read(path, &outline, Genre::Decisions, draft),
    }
    Ok(format.as_str())
}

/// By the file's name, then its title, then its headings.
fn format_of(path: &str, outline: &Outline) -> ImportFormat {
    let by_words = |name: &str| {
        let format = |word: String| match word.as_str() {
            "decisions" | "decision" | "adr" | "adrs" => Some(ImportFormat::Decisions),
            "todo" | "todos" | "tasks" | "state" | "board" | "backlog" => Some(ImportFormat::Board),
            "log" | "worklog" | "devlog" | "changelog" | "journal" | "handoffs" => {
                Some(ImportFormat::Log)
            }
            _ => None,
        };
        text::words(name).find_map(format)
    };
    let title = outline.blocks.first().filter(|block| block.kind == Kind::Heading(1));
    let by_headings = || match entries::genre_of(outline) {
        Some(Genre::Log) => ImportFormat::Log,
        Some(Genre::Decisions) => ImportFormat::Decisions,
        None => ImportFormat::Board,
    };
    by_words(path.rsplit('/').next().unwrap_or(path))
        .or_else(|| by_words(&title?.text))
        .unwrap_or_else(by_headings)
}
