//! Finding the topics of a project, and reading them.

use super::document::Document;
use super::roster::Roster;
use super::{Notepad, NotepadEntry, NotepadTopic, PROTOCOL, SESSIONS};
use crate::base::text;
use crate::kernel::workspace::Workspace;
use crate::{Error, ErrorCode, MAX_IMPORT_BYTES, PathKind, Result, Timestamp};

/// The file of a topic that has a folder of its own.
const IN_FOLDER: &str = "session.md";
/// Beside that file, it closes the topic.
const ARCHIVED: &str = "ARCHIVED";

/// The `doc/collab` folder of a project.
pub(super) struct TopicFolder<'a> {
    pub workspace: &'a dyn Workspace,
    pub roster: Roster,
}

pub(super) struct Topic {
    pub path: String,
    pub document: Document,
    pub roster: Roster,
    pub closed: bool,
}

/// The folder of a topic that has its own.
fn own_folder(path: &str) -> Option<&str> {
    let (folder, file) = path.rsplit_once('/')?;
    file.eq_ignore_ascii_case(IN_FOLDER).then_some(folder)
}

/// The file whose presence closes this topic, if it is of that kind.
pub(super) fn archive_marker(path: &str) -> Option<String> {
    own_folder(path).map(|folder| format!("{folder}/{ARCHIVED}"))
}

/// Such as `2026-05-11-retry-policy`.
fn name_of(path: &str) -> &str {
    let name = own_folder(path).unwrap_or(path).rsplit('/').next().unwrap_or_default();
    name.rsplit_once('.')
        .filter(|(_, end)| end.eq_ignore_ascii_case("md"))
        .map_or(name, |(stem, _)| stem)
}

fn date_of(path: &str) -> Option<Timestamp> {
    Timestamp::start_of_day(name_of(path).get(..10)?).ok()
}

pub(super) fn slug(title: &str) -> String {
    let slug = text::words(title).collect::<Vec<_>>().join("-");
    slug[..slug.floor_char_boundary(60)].trim_end_matches('-').to_owned()
}

impl<'a> TopicFolder<'a> {
    pub fn open(workspace: &'a dyn Workspace) -> Result<Self> {
        let protocol = text::decode(&workspace.read(PROTOCOL)?.unwrap_or_default(), PROTOCOL)?;
        Ok(Self { workspace, roster: Roster::parse(&protocol) })
    }

    /// The latest date first, and within a day the one written last.
    pub fn paths(&self) -> Vec<String> {
        let Ok(folder) = self.workspace.locate_from_root(SESSIONS) else { return Vec::new() };
        let is_topic = |path: &String| {
            let inner = path.get(folder.path.len() + 1..).unwrap_or_default().to_lowercase();
            match inner.split_once('/') {
                None => inner.ends_with(".md") && inner != "readme.md",
                Some((_, file)) => file == IN_FOLDER,
            }
        };
        let files = self.workspace.files(&folder.path).into_iter();
        let mut paths: Vec<String> = files.map(|(path, _)| path).filter(is_topic).collect();
        paths.sort_by_cached_key(|path| (date_of(path), self.workspace.modified(path)));
        paths.reverse();
        paths
    }

    pub fn read(&self, path: &str) -> Result<Topic> {
        let bytes = self.workspace.read_large(path, MAX_IMPORT_BYTES)?;
        self.parse(path, &text::decode(&bytes.ok_or_else(|| missing(path))?, path)?)
    }

    pub fn parse(&self, path: &str, text: &str) -> Result<Topic> {
        let document = Document::parse(text, &self.roster);
        let marker = archive_marker(path).map(|marker| self.workspace.locate_from_root(&marker));
        let is_archived = marker.transpose()?.is_some_and(|place| place.kind != PathKind::Missing);
        let (roster, closed) = (self.roster.with(&document), is_archived || document.is_closed());
        Ok(Topic { path: path.to_owned(), document, roster, closed })
    }

    /// The path of the topic that was named by its file, folder or name; or of the active one.
    pub fn find(&self, typed: Option<&str>) -> Result<String> {
        let Some(typed) = typed else { return self.active() };
        for place in [self.workspace.locate(typed)?, self.workspace.locate_from_root(typed)?] {
            match place.kind {
                PathKind::File => return Ok(place.path),
                PathKind::Folder => {
                    let file = format!("{}/{IN_FOLDER}", place.path);
                    if self.workspace.locate_from_root(&file)?.kind == PathKind::File {
                        return Ok(file);
                    }
                }
                _ => {}
            }
        }
        let wanted = slug(name_of(typed));
        let is_named = |path: &String| {
            let name = name_of(path);
            slug(name) == wanted || (date_of(path).is_some() && slug(&name[10..]) == wanted)
        };
        self.paths().into_iter().find(is_named).ok_or_else(|| missing(typed))
    }

    fn active(&self) -> Result<String> {
        for path in self.paths() {
            if !self.read(&path)?.closed {
                return Ok(path);
            }
        }
        let message = format!("there is no open topic in {SESSIONS}");
        Err(Error::new(ErrorCode::NotFound, message, "Start one with `calc notepad new TOPIC`."))
    }
}

fn missing(name: &str) -> Error {
    let message = format!("there is no topic {:?}", text::clip(name, 200));
    Error::new(ErrorCode::NotFound, message, "`calc notepad list --closed` shows the topics.")
}

impl Topic {
    pub fn date(&self) -> Option<Timestamp> {
        date_of(&self.path)
    }

    pub fn summary(&self) -> NotepadTopic {
        let latest = self.document.latest_handoff().filter(|_| !self.closed);
        NotepadTopic {
            path: self.path.clone(),
            title: self.document.title.clone().unwrap_or_else(|| name_of(&self.path).to_owned()),
            closed: self.closed,
            entry_count: self.document.entries.len() as u64,
            handoff: latest.map(|(_, handoff, _)| handoff.text.clone()),
            handoff_from: latest.map(|(entry, ..)| self.roster.spell(&entry.handle)),
            turn: latest
                .and_then(|(from, handoff, _)| self.roster.turn(&self.document, from, handoff)),
        }
    }

    pub fn view(self) -> Notepad {
        let NotepadTopic { path, title, closed, handoff, handoff_from, turn, .. } = self.summary();
        let latest = self.document.latest_handoff().filter(|_| !closed);
        let entries = self.document.entries.iter().map(|entry| NotepadEntry {
            handle: self.roster.spell(&entry.handle),
            time: entry.time.clone(),
            title: entry.title.clone(),
            line: entry.line as u64,
            relayed: entry.relayed,
        });
        Notepad {
            path,
            title,
            closed,
            handoff,
            handoff_from,
            turn,
            entries: entries.collect(),
            details: latest.map(|(_, handoff, _)| handoff.details.clone()).unwrap_or_default(),
            entries_since: latest.map_or(0, |(.., since)| since as u64),
            latest: self.document.entries.last().map(|entry| entry.text.clone()),
            goal: self.document.goal,
            participants: self.document.participants,
        }
    }
}
