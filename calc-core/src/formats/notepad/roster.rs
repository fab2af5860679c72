//! Who takes part: the table in `PROTOCOL.md`, and whoever a topic names.

use std::collections::HashMap;

use super::document::{Document, Entry, Handoff};
use super::marks;
use crate::base::actor::HUMAN;
use crate::base::text;
use crate::{Error, ErrorCode, Result};

/// Any of these in a participant's row says that it cannot write the file.
const READ_ONLY: [&str; 5] = ["read-only", "read only", "cannot write", "can't write", "relay"];

#[derive(Debug, Clone, Default)]
pub(super) struct Roster {
    handles: Vec<String>,
    /// By handle in lower case: its place in `handles`, and whether it is read-only.
    by_handle: HashMap<String, (usize, bool)>,
}

impl Roster {
    pub fn parse(protocol: &str) -> Self {
        let (mut roster, mut is_in_table) = (Self::default(), false);
        for line in protocol.lines() {
            let row = line.trim().trim_start_matches('|').split_once('|');
            let Some((first, rest)) = row else {
                is_in_table = false;
                continue;
            };
            let handle = first.trim_matches([' ', '\t', '*', '`', '[', ']', '@']);
            if is_in_table && marks::is_handle(handle) {
                let rest = rest.to_lowercase();
                let is_read_only = READ_ONLY.iter().any(|words| rest.contains(words));
                roster.add(handle, is_read_only && !handle.eq_ignore_ascii_case(HUMAN));
            }
            is_in_table |= handle.eq_ignore_ascii_case("handle");
        }
        roster
    }

    fn add(&mut self, handle: &str, is_read_only: bool) {
        let entry = self.by_handle.entry(handle.to_lowercase()).or_insert_with(|| {
            self.handles.push(handle.to_owned());
            (self.handles.len() - 1, false)
        });
        entry.1 |= is_read_only;
    }

    /// The roster plus everybody that the topic names or that wrote in it.
    pub fn with(&self, document: &Document) -> Self {
        let mut roster = self.clone();
        document.participants.iter().for_each(|name| roster.add(name, false));
        document.entries.iter().for_each(|entry| roster.add(&entry.handle, entry.relayed));
        roster
    }

    pub fn handles(&self) -> impl Iterator<Item = &str> {
        self.handles.iter().map(String::as_str)
    }

    pub fn find(&self, name: &str) -> Option<&str> {
        self.by_handle.get(&name.to_lowercase()).map(|(place, _)| self.handles[*place].as_str())
    }

    /// The name as the table spells it.
    pub fn spell(&self, name: &str) -> String {
        self.find(name).unwrap_or(name).to_owned()
    }

    pub fn is_read_only(&self, name: &str) -> bool {
        self.by_handle.get(&name.to_lowercase()).is_some_and(|(_, is_read_only)| *is_read_only)
    }

    /// Refuses a name that looks like a misspelling of a participant's.
    pub fn check_spelling(&self, name: &str) -> Result<()> {
        let letters = |name: &str| name.to_lowercase().replace(|c: char| !c.is_alphabetic(), "");
        let is_slip = |known: &&str| {
            known.len() > 3 && strsim::damerau_levenshtein(&letters(known), &letters(name)) == 1
        };
        match self.handles().find(is_slip).filter(|_| self.find(name).is_none()) {
            None => Ok(()),
            Some(meant) => Err(Error::new(
                ErrorCode::UnknownAgent,
                format!("{name} is not a participant"),
                format!("Did you mean {meant}? For a new one, add a row to {}.", super::PROTOCOL),
            )),
        }
    }

    /// Whom a handoff is for: who it names, who its text starts with, or the only other AI.
    pub fn turn(&self, document: &Document, from: &Entry, handoff: &Handoff) -> Option<String> {
        if let Some(to) = &handoff.to {
            return Some(self.spell(to));
        }
        let first = handoff.text.split([' ', '\t', ',', ':']).next().unwrap_or_default();
        if let Some(named) = self.find(first.trim_matches(['*', '@', '[', ']'])) {
            return Some(named.to_owned());
        }
        let names =
            document.participants.iter().chain(document.entries.iter().map(|entry| &entry.handle));
        let author = from.handle.to_lowercase();
        let mut others =
            names.map(|name| name.to_lowercase()).filter(|name| *name != author && name != HUMAN);
        let other = others.next()?;
        others.all(|name| name == other).then(|| self.spell(&other))
    }
}

/// The name, if it can stand in a heading.
pub(super) fn checked_handle(name: &str) -> Result<&str> {
    let name = name.trim().trim_start_matches('@');
    if marks::is_handle(name) {
        return Ok(name);
    }
    Err(Error::invalid(
        format!("{:?} cannot be a handle", text::clip(name, 80)),
        "Use a short name that starts with a letter, such as Gemini.",
    ))
}
