//! The shared notepad: one markdown file for each topic, in which AIs and a person take turns.
//! The files are the truth, and are committed with the project. Nothing goes into the journal.

pub use relay::shell_word;

use crate::kernel::reader::{Reader, row_limit};
use crate::kernel::workspace::Workspace;
use crate::{FileEvidence, Result, Timestamp};

mod compose;
mod document;
mod marks;
mod paste;
mod relay;
mod roster;
mod start;
#[cfg(test)]
mod tests;
mod topic;
mod write;

pub use start::NewNotepad;
use topic::TopicFolder;
pub use write::{AppendToNotepad, CloseNotepad, PasteIntoNotepad};

pub(crate) const SESSIONS: &str = "doc/collab/sessions";
const PROTOCOL: &str = "doc/collab/PROTOCOL.md";
const SKILL: &str = "doc/collab/SKILL.md";

input! {
    /// Reads a notepad topic: its latest handoff, and whose turn it is.
    ///
    /// # Errors
    /// - `not_found`: there is no such topic, or none is open.
    pub struct CheckNotepad {
        texts {
            /// Its file or its name. The default is the newest open topic.
            topic,
        }
    }

    /// The open topics of the notepad.
    ///
    /// # Errors
    /// Only those that any call can return.
    pub struct ListNotepads {
        options {
            /// The most rows to return. The default is 50.
            limit: u32,
        }
        flags {
            /// Include those that are closed.
            closed,
            /// Return every row.
            all,
        }
    }
}

output! {
    /// The heading of one turn in a topic.
    pub struct NotepadEntry {
        /// Who wrote it.
        handle: String,
        /// The time as it was written, which may be wrong. The order of the entries is what counts.
        time: Option<String>,
        /// What its heading adds.
        title: Option<String>,
        /// The line of its heading.
        line: u64,
        /// Whether somebody pasted it in for its author.
        relayed: bool,
    }

    /// A topic of the notepad, and where it stands.
    pub struct Notepad {
        /// Its file, from the project's root.
        path: String,
        /// What it is about.
        title: String,
        /// What it should achieve.
        goal: Option<String>,
        /// Whom its opening lines name.
        participants: Vec<String>,
        /// Whether it is over. A closed topic has no handoff.
        closed: bool,
        /// In the order of the file.
        entries: Vec<NotepadEntry>,
        /// The text of the last entry.
        latest: Option<String>,
        /// The latest handoff that is neither quoted nor an example.
        handoff: Option<String>,
        /// Who wrote that handoff.
        handoff_from: Option<String>,
        /// Its Task, Context and Deliverable lines.
        details: Vec<String>,
        /// How many entries were written after it.
        entries_since: u64,
        /// Whom it is for, if that can be told.
        turn: Option<String>,
    }

    /// A topic of the notepad, in brief.
    pub struct NotepadTopic {
        /// Its file, from the project's root.
        path: String,
        /// What it is about.
        title: String,
        /// Whether it is over.
        closed: bool,
        /// How many entries it has.
        entry_count: u64,
        /// Its open handoff.
        handoff: Option<String>,
        /// Who wrote that handoff.
        handoff_from: Option<String>,
        /// Whom it is for, if that can be told.
        turn: Option<String>,
    }

    /// Some topics of the notepad.
    pub struct NotepadList {
        /// Newest first.
        topics: Vec<NotepadTopic>,
        /// How many more there are.
        omitted: u64,
    }

    /// A topic that was started.
    pub struct NotepadStart {
        /// Its file, from the project's root.
        path: String,
        /// Every file that was made. None if the topic was there already.
        created: Vec<String>,
    }

    /// Proof that an entry is in a topic, as it was read back from the file.
    pub struct NotepadReceipt {
        /// The topic's file, from the project's root.
        path: String,
        /// The entry.
        entry: NotepadEntry,
        /// Its place among the entries, from 1.
        number: u64,
        /// The files that it claims, as CALC saw them.
        files: Vec<FileEvidence>,
        /// Its handoff.
        handoff: Option<String>,
        /// Whom that is for, if that can be told.
        turn: Option<String>,
        /// What to paste into the next AI; none without a handoff.
        block: Option<String>,
        /// The file on the project's remote, if the next AI can only read.
        link: Option<String>,
    }
}

/// Who is writing to the notepad, where and when.
pub(crate) struct Writer<'a> {
    pub workspace: &'a dyn Workspace,
    pub name: &'a str,
    pub now: Timestamp,
    /// The idempotency key, which is kept in the entry since nothing is journalled.
    pub key: Option<&'a str>,
    pub on_warning: &'a dyn Fn(String),
}

impl Writer<'_> {
    fn warn(&self, warnings: impl IntoIterator<Item = String>) {
        warnings.into_iter().for_each(self.on_warning);
    }
}

impl CheckNotepad {
    pub(crate) fn answer(&self, reader: &Reader) -> Result<Notepad> {
        let folder = TopicFolder::open(reader.workspace)?;
        let topic = folder.read(&folder.find(self.topic.as_deref())?)?;
        if let Some(line) = topic.document.unclosed {
            reader.warn(format!(
                "{}, line {line}: this code fence or comment is never closed, so it is read as text",
                topic.path
            ));
        }
        Ok(topic.view())
    }
}

impl ListNotepads {
    pub(crate) fn answer(&self, reader: &Reader) -> Result<NotepadList> {
        let folder = TopicFolder::open(reader.workspace)?;
        let topics = readable(&folder, reader, usize::MAX).map(|topic| topic.summary());
        let mut topics: Vec<_> = topics.filter(|topic| self.closed || !topic.closed).collect();
        let total = topics.len();
        topics.truncate(row_limit(self.limit, self.all));
        Ok(NotepadList { omitted: (total - topics.len()) as u64, topics })
    }
}

/// The newest topics. One that cannot be read is reported, and hides no other.
fn readable(
    folder: &TopicFolder,
    reader: &Reader,
    most: usize,
) -> impl Iterator<Item = topic::Topic> {
    let read = |path: String| folder.read(&path).map_err(|error| reader.warn(error.in_full())).ok();
    folder.paths().into_iter().take(most).filter_map(read)
}

/// Those of the newest `most` topics that have an open handoff, each with its date.
pub(crate) fn open_handoffs(reader: &Reader, most: usize) -> Vec<(NotepadTopic, Timestamp)> {
    let folder = TopicFolder::open(reader.workspace).unwrap_or_else(|error| {
        reader.warn(error.in_full());
        TopicFolder { workspace: reader.workspace, roster: roster::Roster::default() }
    });
    let topics = readable(&folder, reader, most);
    let topics = topics.map(|topic| (topic.summary(), topic.date().unwrap_or(reader.now)));
    topics.filter(|(topic, _)| topic.handoff.is_some()).collect()
}
