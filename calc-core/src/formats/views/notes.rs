//! Importing the notes that somebody typed on the board.

use super::stamp::mark;
use crate::Result;
use crate::domain::board_notes::BoardNotes;
use crate::kernel::change::Change;
use crate::kernel::topics::Topic;

/// Imports the notes of a saved board. `drawn` is the hash of the notes that it was drawn with.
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
