//! People's own text on the board, kept as they typed it.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::stamp::mark;
use crate::Result;
use crate::rule::Change;
use crate::state::{Listings, Record, State};
use crate::topics::Topic;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct BoardNotes {
    pub markdown: String,
}

impl Record for BoardNotes {
    const KIND: &'static str = "board_notes";

    fn uid(&self) -> &str {
        Self::KIND
    }

    fn list_in(&self, _: &mut Listings) {}
}

impl BoardNotes {
    pub fn with_lines_of_both(first: &str, second: &str) -> String {
        let present: HashSet<&str> = first.lines().map(str::trim).collect();
        let added: Vec<&str> =
            second.lines().filter(|line| !present.contains(line.trim())).collect();
        format!("{first}\n\n{}", added.join("\n")).trim().to_owned()
    }

    pub fn current(state: &State) -> Result<Self> {
        Ok(state.get(Self::KIND)?.unwrap_or_default())
    }
}

/// Takes in the notes of a saved board. `drawn` is the mark of the notes that it was drawn with.
pub(super) fn take_in(
    change: &mut Change,
    drawing: &str,
    drawn: Option<&str>,
    typed: &str,
) -> Result<()> {
    let (mut notes, typed_mark) = (BoardNotes::current(change)?, mark(typed));
    let is_unchanged = drawn == Some(&typed_mark) || typed_mark == mark(&notes.markdown);
    if is_unchanged || !change.is_first_sight(&[drawing, "notes", typed])? {
        return Ok(());
    }
    if drawn == Some(&mark(&notes.markdown)) {
        notes.markdown = typed.to_owned();
    } else {
        // Changed on both sides, or of unknown origin: keep the lines of both.
        notes.markdown = BoardNotes::with_lines_of_both(&notes.markdown, typed);
    }
    change.save(Topic::BOARD_NOTES, &notes)
}
