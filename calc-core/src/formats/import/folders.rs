//! Recognising what a folder holds, and reading it.

use std::collections::HashSet;

use super::draft::Draft;
use super::labels::normal_form;
use super::recognise::ADR_FOLDERS;
use super::source::{Files, HINT, Source, nothing_at, own_store};
use super::{ImportFormat, adr, backlog};
use crate::{Error, ErrorCode, PathKind, Result};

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
/// Where other tools keep their files in a project.
const KEPT_BY_TOOLS: [&str; 9] = [
    ".taskmaster",
    ".kiro/specs",
    "specs",
    "memory-bank",
    "doc/adr",
    "docs/adr",
    "docs/decisions",
    "docs/architecture/decisions",
    "HANDOFF.md",
];
const MEMORY_BANK: [&str; 3] = ["progress.md", "activecontext.md", "decisionlog.md"];

impl Files<'_> {
    pub fn folder(&mut self, folder: &str, format: Option<ImportFormat>) -> Result<Source> {
        let place = self.place(folder)?.to_lowercase();
        let name = place.rsplit('/').next().unwrap_or_default();
        let lists = ["tasks/tasks.json", "tasks.json"].map(|path| format!("{folder}/{path}"));
        if (place.contains(".taskmaster") || format == Some(ImportFormat::TaskMaster))
            && let Some(file) = lists.iter().find(|path| self.kind(path) == PathKind::File)
        {
            return self.read(file, format);
        }
        let draft = match (format, name) {
            (None, ".kiro") => return self.read(&format!("{folder}/specs"), None),
            (Some(ImportFormat::Adr), _) => self.decision_records(folder)?,
            (None, _) if ADR_FOLDERS.contains(&name) => self.decision_records(folder)?,
            (Some(ImportFormat::MemoryBank), _) | (None, "memory-bank") => {
                self.memory_bank(folder)?
            }
            (Some(ImportFormat::SpecKit | ImportFormat::Kiro), _) | (None, "specs") => {
                self.specs(folder, format)?
            }
            (Some(format), _) => {
                let message = format!("{folder} is a folder, and `{format}` reads one file");
                return Err(Error::invalid(message, "Name the file, or leave out the format."));
            }
            (None, _) => return self.project(folder),
        };
        draft.finish(folder, HINT).map(Source::Foreign)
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

    fn decision_records(&mut self, folder: &str) -> Result<Draft> {
        let (mut draft, mut names) = (Draft::of("adr"), self.walk(folder)?);
        names.sort_by_cached_key(|name| (backlog::numbers(name), name.clone()));
        for name in names {
            let (path, name) = (format!("{folder}/{name}"), name.to_lowercase());
            if name.ends_with(".md") && !name.split('/').any(adr::is_furniture) {
                self.markdown(&path, Some(ImportFormat::Adr), &mut draft)?;
            } else {
                draft.warn(&path, "skipped the file: it is not a decision in markdown");
            }
        }
        Ok(draft)
    }

    /// The `tasks.md` of each feature.
    fn specs(&mut self, folder: &str, format: Option<ImportFormat>) -> Result<Draft> {
        let (mut draft, mut names) = (Draft::of("specs"), self.walk(folder)?);
        names.sort();
        for name in names.iter().filter(|name| name.rsplit('/').next() == Some("tasks.md")) {
            let format = self.markdown(&format!("{folder}/{name}"), format, &mut draft)?;
            draft.report.format = format.to_owned();
        }
        Ok(draft)
    }

    fn memory_bank(&mut self, folder: &str) -> Result<Draft> {
        let (mut draft, mut names) = (Draft::of("memory_bank"), self.walk(folder)?);
        let place = |name: &String| MEMORY_BANK.iter().position(|it| name.eq_ignore_ascii_case(it));
        names.sort_by_key(place);
        for name in &names {
            let path = format!("{folder}/{name}");
            let formats =
                [ImportFormat::MemoryBank, ImportFormat::Handoff, ImportFormat::Decisions];
            let Some(format) = place(name).map(|place| formats[place]) else {
                draft.warn(&path, "skipped the file: it describes the project");
                continue;
            };
            // The active context repeats the tasks that are next.
            let (count, titles) = (draft.tasks.len(), draft.tasks.iter());
            let titles: HashSet<String> = titles.map(|task| normal_form(&task.title)).collect();
            self.markdown(&path, Some(format), &mut draft)?;
            let mut added = draft.tasks.split_off(count);
            added.retain(|task| !titles.contains(&normal_form(&task.title)));
            draft.tasks.extend(added);
        }
        Ok(draft)
    }

    fn project(&mut self, folder: &str) -> Result<Source> {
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
        let by_tools = KEPT_BY_TOOLS.iter().map(|path| format!("{folder}/{path}"));
        let by_tools: Vec<_> = by_tools.filter(|it| self.kind(it) != PathKind::Missing).collect();
        let is_hand_kept =
            |inner: &String| self.kind(&format!("{inner}/store.json")) == PathKind::Missing;
        let context = named(&[".context"], PathKind::Folder).pop().filter(is_hand_kept);

        let mut draft = Draft::of("backlog");
        if !others.is_empty() {
            return self.first_of(&[others, hand_kept, by_tools].concat());
        } else if is_backlog && (has_config || hand_kept.is_empty()) {
            let inside = self.walk(folder)?;
            backlog::read(self, folder, inside, &mut draft)?;
        } else if !hand_kept.is_empty() {
            draft = Draft::of("context");
            for path in &hand_kept {
                self.markdown(path, None, &mut draft)?;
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
        } else if backlog::TASK_FOLDERS.contains(&name) {
            let inside = self.walk(folder)?.iter().map(|file| format!("{name}/{file}")).collect();
            backlog::read(self, above, inside, &mut draft)?;
        } else if name == ".beads" {
            let hint = format!("Run `bd export -o {folder}/issues.jsonl` first.");
            return Err(Error::new(ErrorCode::NotFound, format!("{folder} has no export"), hint));
        } else if context.is_some() || !by_tools.is_empty() {
            return self.first_of(&context.into_iter().chain(by_tools).collect::<Vec<_>>());
        } else {
            return Err(nothing_at(folder));
        }
        draft.finish(folder, HINT).map(Source::Foreign)
    }

    /// Reads the first of a project's sources, and names the others.
    fn first_of(&mut self, paths: &[String]) -> Result<Source> {
        let mut source = self.read(&paths[0], None)?;
        if let Source::Foreign(draft) = &mut source {
            for other in &paths[1..] {
                draft.warn(other, "skipped: it takes an import of its own");
            }
        }
        Ok(source)
    }
}
