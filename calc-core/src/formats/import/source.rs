//! Reading what a path holds, with the reader for its kind.

use serde_json::Value;

use super::draft::Draft;
use super::entries::{self, Genre};
use super::outline::Outline;
use super::tally::Progress;
use super::{
    ImportFormat, ImportReport, ImportedTask, MAX_IMPORT_BYTES, Mode, adr, backlog, beads, board,
    bridge_file, github, kiro, notes, plan, recognise, spec_kit, spreadsheet, task_master,
};
use crate::base::text;
use crate::domain::task::record::TaskRecord;
use crate::formats::export;
use crate::kernel::change::Change;
use crate::kernel::state::Record;
use crate::kernel::workspace::Workspace;
use crate::{Error, ErrorCode, PathKind, Result};

pub(super) const HINT: &str = "Name another tool's tasks, log or decisions, or a `calc export` \
                               file. `calc import --help` lists what can be read.";

/// A source that has been read and understood, so that the store's lock is not held for that.
pub(crate) enum Source {
    Foreign(Draft),
    Bridge(bridge_file::Rows),
    Own(export::Records),
}

impl Source {
    pub fn apply(
        &self,
        change: &mut Change,
        mode: Mode,
        progress: Progress,
    ) -> Result<ImportReport> {
        let before = change.events.len();
        let mut report = match self {
            Self::Foreign(draft) => draft.apply(change, mode, progress)?,
            _ if mode == Mode::Update => {
                let message = "--update does not apply to a bridge file or a CALC export";
                return Err(Error::invalid(message, "Leave it out. `calc sync` joins two stores."));
            }
            Self::Bridge(rows) => rows.apply(change, progress)?,
            Self::Own(records) => records.apply(change, progress)?,
        };
        let added =
            change.events[before..].iter().filter(|it| it.new && it.kind == TaskRecord::KIND);
        let added = added.map(|event| ImportedTask::of(change, &event.uid));
        report.tasks.splice(0..0, added.collect::<Result<Vec<_>>>()?);
        Ok(report)
    }
}

/// One file of an import.
#[derive(Clone, Copy)]
pub(super) struct Document<'a> {
    /// As it was typed.
    pub path: &'a str,
    /// From the project's root, so the same however it was typed.
    pub place: &'a str,
    pub text: &'a str,
}

impl<'a> Document<'a> {
    pub fn new(path: &'a str, text: &'a str) -> Self {
        Self { path, place: path, text }
    }

    pub fn name(&self) -> &'a str {
        self.path.rsplit('/').next().unwrap_or(self.path)
    }

    /// At the project's root, the file's name stands in.
    pub fn folder_name(&self) -> &'a str {
        self.place.rsplit('/').nth(1).unwrap_or(self.place.trim_end_matches(".md"))
    }

    /// Names a line, which is counted from 0, in a warning.
    pub fn origin(&self, line: usize) -> String {
        format!("{}, line {}", self.path, line + 1)
    }

    /// The name of a list of tasks in this file.
    pub fn list(&self, part: &[&str]) -> String {
        text::content_key(&[&[self.place], part].concat())
    }
}

/// The files of one import, which share its limit.
pub(super) struct Files<'a> {
    pub workspace: &'a dyn Workspace,
    pub progress: Progress<'a>,
    room: usize,
}

pub(super) fn nothing_at(path: &str) -> Error {
    Error::new(ErrorCode::NotFound, format!("there is nothing to import at {path}"), HINT)
}

pub(super) fn own_store(path: &str) -> Error {
    let hint = "To copy a store, run `calc export` in its project and import that file.";
    Error::invalid(format!("{path} belongs to a CALC store"), hint)
}

fn unclear(path: &str, formats: &str) -> Error {
    let hint = format!("Nothing was imported. Say what it is with --format {formats}.");
    Error::invalid(format!("it is not clear what {path} holds"), hint)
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

    pub fn place(&self, path: &str) -> Result<String> {
        Ok(self.workspace.locate(path)?.path)
    }

    pub fn kind(&self, path: &str) -> PathKind {
        self.workspace.locate(path).map_or(PathKind::Missing, |place| place.kind)
    }

    pub fn read(&mut self, path: &str, format: Option<ImportFormat>) -> Result<Source> {
        let place = self.workspace.locate(path)?;
        if place.kind == PathKind::Folder {
            return self.folder(path.trim_end_matches('/'), format);
        }
        file(&Document { place: &place.path, ..Document::new(path, &self.text(path)?) }, format)
    }

    /// Adds a markdown file to the draft, and returns what it was taken for.
    pub fn markdown(
        &mut self,
        path: &str,
        format: Option<ImportFormat>,
        draft: &mut Draft,
    ) -> Result<&'static str> {
        let (place, text) = (self.place(path)?, self.text(path)?);
        read_as(&Document { path, place: &place, text: &text }, format, draft)
    }
}

pub(super) fn file(document: &Document, mut format: Option<ImportFormat>) -> Result<Source> {
    let Document { path, text, .. } = *document;
    let extension = document.name().rsplit_once('.').unwrap_or_default().1.to_lowercase();
    let start = text.trim_start();
    let is_array = start.strip_prefix('[').is_some_and(|it| it.trim_start().starts_with('{'));
    let is_json = extension.starts_with("json")
        || (extension != "md" && (is_array || start.starts_with('{')));
    if format.is_none() && is_json {
        if export::is_export(text) {
            return export::read(path, text).map(Source::Own);
        }
        if let Some(rows) = bridge_file::read(path, text)? {
            return Ok(Source::Bridge(rows));
        }
        let list = beads::issue_list(text);
        format = if list.is_some() { None } else { json_format(document)? };
        if format.is_none() {
            return beads::read(path, text, list).map(Source::Foreign);
        }
    } else if format.is_none() && ["csv", "tsv"].contains(&extension.as_str()) {
        if spreadsheet::is_unclear(text) {
            return Err(unclear(path, "csv"));
        }
        format = Some(ImportFormat::Csv);
    }
    let mut draft = Draft::default();
    draft.report.format = read_as(document, format, &mut draft)?.to_owned();
    draft.finish(path, HINT).map(Source::Foreign)
}

fn json(document: &Document) -> Result<Value> {
    serde_json::from_str(document.text).map_err(|cause| {
        let message = format!("{} is not valid JSON: {cause}", document.path);
        Error::invalid(message, "Nothing was imported. Mend the JSON there.")
    })
}

/// `None` if it has an object on each line, as beads writes.
fn json_format(document: &Document) -> Result<Option<ImportFormat>> {
    let text = document.text.trim();
    // A new beads project has an empty `issues.jsonl`. An empty `.json` is a failed export.
    let is_empty = text.is_empty() && !document.name().to_lowercase().ends_with(".jsonl");
    let json = match json(document) {
        Err(error) if text.starts_with('[') || is_empty => return Err(error),
        Err(_) => return Ok(None),
        Ok(json) => json,
    };
    match json {
        _ if github::is_issue_list(&json) => Ok(Some(ImportFormat::Github)),
        Value::Object(_) if json["title"].is_null() && !task_master::lists(&json).is_empty() => {
            Ok(Some(ImportFormat::TaskMaster))
        }
        Value::Object(_) if !text.contains('\n') => Ok(None),
        _ => Err(unclear(document.path, "github or task-master")),
    }
}

/// Adds a file to the draft, and returns what it was taken for. With no format it is markdown.
fn read_as(
    document: &Document,
    format: Option<ImportFormat>,
    draft: &mut Draft,
) -> Result<&'static str> {
    let Document { path, text, .. } = *document;
    if text.contains('\0') {
        return Err(Error::invalid(format!("{path} is not a text file"), HINT));
    }
    let outline = std::cell::LazyCell::new(|| Outline::of(text));
    let format = match format {
        Some(format) => format,
        None => {
            let stamps = ["<!-- calc:entry ", "<!-- calc:drawn "];
            if text.lines().any(|line| stamps.iter().any(|stamp| line.starts_with(stamp))) {
                return Err(own_store(path));
            }
            if backlog::is_task_file(document) {
                backlog::task(path, text, "tasks", &backlog::Settings::default(), draft);
                return Ok("backlog");
            }
            let formats =
                "board, plan, spec-kit, kiro, memory-bank, handoff, log, decisions or adr";
            recognise::format_of(document, &outline).ok_or_else(|| unclear(path, formats))?
        }
    };
    match format {
        ImportFormat::Board => drop(board::read(document, &outline, draft)),
        ImportFormat::Log => entries::read(path, &outline, Genre::Log, draft),
        ImportFormat::Decisions => entries::read(path, &outline, Genre::Decisions, draft),
        ImportFormat::Plan => plan::read(document, &outline, draft),
        ImportFormat::SpecKit => spec_kit::read(document, &outline, draft),
        ImportFormat::Kiro => kiro::read(document, &outline, draft),
        ImportFormat::MemoryBank => notes::progress(document, &outline, draft),
        ImportFormat::Handoff => notes::handoff(document, &outline, draft),
        ImportFormat::Adr => adr::read(document, draft),
        ImportFormat::TaskMaster => task_master::read(document, &json(document)?, draft)?,
        ImportFormat::Github => github::read(document, json(document)?, draft)?,
        ImportFormat::Csv => spreadsheet::read(document, draft)?,
    }
    Ok(format.as_str())
}
