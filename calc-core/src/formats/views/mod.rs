//! The three markdown views: drawing them from the state, and turning edits into operations.

pub(crate) mod board;
mod board_edits;
mod board_parse;
pub(crate) mod decisions;
pub(crate) mod ledger;
pub(crate) mod log;
mod nesting;
pub(crate) mod notes;
pub(crate) mod stamp;
pub(crate) mod task_edits;

pub(crate) use board_edits::take_in_board;

/// The level and text of a heading line.
pub(crate) fn heading(line: &str) -> Option<(usize, &str)> {
    let line = line.trim();
    let text = line.trim_start_matches('#');
    let level = line.len() - text.len();
    let is_spaced = text.starts_with(char::is_whitespace);
    ((1..=6).contains(&level) && (is_spaced || level > 1)).then(|| (level, text.trim()))
}

/// The line after its bullet or number, if it is a list item.
pub(crate) fn list_item(line: &str) -> Option<&str> {
    let line = line.trim();
    let unnumbered = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let rest = match unnumbered.len() < line.len() {
        true => unnumbered.strip_prefix(['.', ')'])?,
        false => line.strip_prefix(['-', '*', '+', '•', '–'])?,
    };
    rest.starts_with(|c: char| c.is_whitespace() || c == '[').then(|| rest.trim())
}

/// For each line, whether it is part of a code fence. A fence that never closes is just text.
pub(crate) fn fenced(lines: &[&str]) -> Vec<bool> {
    let (mut inside, mut open) = (vec![false; lines.len()], None);
    for (index, line) in lines.iter().enumerate() {
        let marker =
            ["```", "~~~"].into_iter().find(|marker| line.trim_start().starts_with(marker));
        match (open, marker) {
            (None, Some(marker)) => open = Some((index, marker)),
            (Some((start, opened)), Some(marker)) if opened == marker => {
                inside[start..=index].fill(true);
                open = None;
            }
            _ => {}
        }
    }
    inside
}
