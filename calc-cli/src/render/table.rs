//! Rows in columns. In a terminal they are fitted to its width; in a pipe nothing is cut.

use super::style::{Tone, cut, width, wrap};
use crate::terminal;

const GAP: usize = 2;
/// A column is not narrowed past this.
const MIN_WIDTH: usize = 10;
/// In a pipe, a longer cell pushes its own row along and leaves the others as they are.
const MAX_PADDING: usize = 60;

/// Each cell is one line, and may be painted. A column with nothing in it is left out.
#[derive(Debug, Default)]
#[must_use]
pub struct Table {
    heading: Vec<String>,
    rows: Vec<Vec<String>>,
    indent: usize,
    wraps: bool,
    favoured: Option<usize>,
}

impl Table {
    pub fn new<Row: Into<Vec<String>>>(rows: impl IntoIterator<Item = Row>) -> Self {
        Self { rows: rows.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// Names the columns, unless there are no rows.
    pub fn heading(self, names: &[&str]) -> Self {
        Self { heading: names.iter().map(|name| Tone::Faint.paint(name)).collect(), ..self }
    }

    pub fn indented(self) -> Self {
        Self { indent: GAP, ..self }
    }

    /// A last cell that does not fit goes on over further lines, and is not cut.
    pub fn wrapping(self) -> Self {
        Self { wraps: true, ..self }
    }

    /// This column, counted from 0, keeps twice the width of any other before it gives way.
    pub fn favouring(self, column: usize) -> Self {
        Self { favoured: Some(column), ..self }
    }

    pub fn lines(&self) -> Vec<String> {
        self.lines_within(terminal::stdout().columns())
    }

    fn widths(&self, columns: Option<usize>) -> Vec<usize> {
        let count = self.rows.iter().map(Vec::len).max().unwrap_or(0);
        let widest = |place: usize| {
            let cells = self.rows.iter().filter_map(|row| row.get(place));
            match cells.map(|cell| width(cell)).max().unwrap_or(0) {
                0 => 0,
                most => most.max(self.heading.get(place).map_or(0, |name| width(name))),
            }
        };
        let mut widths: Vec<usize> = (0..count).map(widest).collect();
        let Some(columns) = columns else {
            return widths.into_iter().map(|width| width.min(MAX_PADDING)).collect();
        };
        let gaps = widths.iter().filter(|width| **width > 0).count().saturating_sub(1) * GAP;
        let needed = self.indent + gaps + widths.iter().sum::<usize>();
        for _ in columns..needed {
            let wide = (0..count).filter(|place| widths[*place] > MIN_WIDTH);
            let excess = |place: &usize| widths[*place] << u8::from(self.favoured != Some(*place));
            let Some(widest) = wide.max_by_key(excess) else { break };
            widths[widest] -= 1;
        }
        widths
    }

    fn lines_within(&self, columns: Option<usize>) -> Vec<String> {
        let widths = self.widths(columns);
        let heading = Some(&self.heading).filter(|it| !it.is_empty() && !self.rows.is_empty());
        let mut lines = Vec::with_capacity(self.rows.len());
        for row in heading.into_iter().chain(&self.rows) {
            let mut line = " ".repeat(self.indent);
            let cells = row.iter().zip(&widths).enumerate().filter(|(_, (_, room))| **room > 0);
            for (place, (cell, &room)) in cells {
                let cell = match columns {
                    None => cell.clone(),
                    Some(_) if self.wraps && place + 1 == widths.len() => {
                        let (margin, mut parts) = (" ".repeat(width(&line)), wrap(cell, room));
                        let last = parts.pop().unwrap_or_default();
                        for part in parts {
                            lines.push(std::mem::replace(&mut line, margin.clone()) + &part);
                        }
                        last
                    }
                    Some(_) => cut(cell, room),
                };
                line.extend([cell.as_str(), &" ".repeat(room.saturating_sub(width(&cell)) + GAP)]);
            }
            let line = line.trim_end();
            lines.push(columns.map_or_else(|| line.to_owned(), |columns| cut(line, columns)));
        }
        lines
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn table() -> Table {
        let rows =
            [["1", "", "請求書を作って送って確かめる", "codex"], ["22", "", "Pay", "claude"]];
        Table::new(rows.map(|row| row.map(str::to_owned))).heading(&["N", "UNUSED", "WHAT", "WHO"])
    }

    #[test]
    fn the_widest_column_gives_way() {
        let fitted =
            ["N   WHAT          WHO", "1   請求書を作…   codex", "22  Pay           claude"];
        assert_eq!(table().lines_within(Some(24)), fitted);
    }

    #[test]
    fn a_pipe_gets_every_cell_whole() {
        assert_eq!(table().lines_within(None)[1], "1   請求書を作って送って確かめる  codex");
    }

    #[test]
    fn a_last_cell_can_wrap() {
        let table = Table::new([["ok", "one two three four"].map(str::to_owned)]).wrapping();
        assert_eq!(table.lines_within(Some(15)), ["ok  one two", "    three four"]);
    }
}
