//! Starting a topic, and with the first one the rules and the skill file.

use super::roster::{Roster, checked_handle};
use super::topic::{TopicFolder, slug};
use super::{NotepadStart, PROTOCOL, SESSIONS, SKILL, Writer};
use crate::base::{escape, text};
use crate::{Error, Result};

/// It ends with the table of participants, so that more rows can follow.
const PROTOCOL_TEXT: &str = include_str!("PROTOCOL.md");
const SKILL_TEXT: &str = include_str!("SKILL.md");

input! {
    /// Starts a dated topic in the notepad. The first one also brings the rules and a skill file.
    ///
    /// # Errors
    /// - `invalid_input`: the title has no letter or digit, or a participant's name is not valid.
    /// - `refused`: the store has no project to write to.
    pub struct NewNotepad {
        required {
            /// What it is about.
            title: String,
        }
        texts {
            /// What it should achieve. The default is the title.
            goal,
        }
        lists {
            /// Who takes part. The default is everybody in `PROTOCOL.md`.
            participants,
        }
    }
}

impl NewNotepad {
    pub(crate) fn write(&self, writer: &Writer) -> Result<NotepadStart> {
        let title = text::one_line(&text::required("topic", &self.title)?, usize::MAX);
        let date = writer.now.to_string()[..10].to_owned();
        let slug = slug(&title);
        if slug.is_empty() {
            let hint = "Name it in a few words, such as \"Retry policy\".";
            return Err(Error::invalid("the topic has no letter or digit", hint));
        }
        let names = self.participants.iter().flat_map(|names| names.split(','));
        let names = names.map(checked_handle).collect::<Result<Vec<_>>>()?;

        let (workspace, mut created) = (writer.workspace, Vec::new());
        for (path, text) in [(PROTOCOL, &*protocol_with(&names)), (SKILL, SKILL_TEXT)] {
            created.extend(workspace.create(path, text.as_bytes())?.then(|| path.to_owned()));
        }
        let folder = TopicFolder::open(workspace)?;
        let opening = self.opening(&title, &date, &names, &folder.roster);
        let mut name = format!("{date}-{slug}");
        for attempt in 2.. {
            let path = format!("{SESSIONS}/{name}.md");
            if folder.find(Some(&name)).is_err() && workspace.create(&path, opening.as_bytes())? {
                created.push(path);
                break;
            }
            let there = folder.read(&folder.find(Some(&name))?)?.summary();
            if !there.closed && there.title.to_lowercase() == title.to_lowercase() {
                writer.warn([format!("{} is already there, and is left as it is", there.path)]);
                return Ok(NotepadStart { path: there.path, created });
            }
            name = format!("{date}-{slug}-{attempt}");
        }
        Ok(NotepadStart { path: format!("{SESSIONS}/{name}.md"), created })
    }

    fn opening(&self, title: &str, date: &str, names: &[&str], roster: &Roster) -> String {
        let mut participants = Vec::new();
        text::add_new(&mut participants, names.iter().map(|name| roster.spell(name)));
        if participants.is_empty() {
            participants.extend(roster.handles().map(str::to_owned));
        }
        let goal = text::optional(self.goal.as_deref());
        format!(
            "# Session: {}\n\n**Date:** {date}  \n**Participants:** {}  \n**Goal:** {}\n",
            escape::inline(title, usize::MAX),
            participants.join(", "),
            escape::inline(goal.as_deref().unwrap_or(title), usize::MAX),
        )
    }
}

fn protocol_with(names: &[&str]) -> String {
    let usual = Roster::parse(PROTOCOL_TEXT);
    let others = names.iter().filter(|name| usual.find(name).is_none());
    others.fold(PROTOCOL_TEXT.to_owned(), |text, name| format!("{text}| {name} | {name} |\n"))
}
