//! Results in words for people. Whatever somebody wrote is kept to one line, or quoted.

use calc_core::internal::one_line;
use style::Tone;

pub mod consult;
mod conversation;
pub mod import;
mod knowledge;
mod landing;
pub mod message;
pub mod orchestrator;
pub mod plan;
pub mod status;
pub mod style;
pub mod subtasks;
pub mod table;
pub mod task;
pub mod team;
pub mod time;
pub mod usage;

/// The most bytes of one text in a row of a list.
const ROW_BYTES: usize = 160;

pub trait Render {
    fn render(&self) -> String;
}

pub fn lines(rows: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    rows.into_iter().fold(String::new(), |text, row| text + row.as_ref().trim_end() + "\n")
}

/// Rows with a count of the rest, or `empty` if there are none at all.
pub fn list(rows: impl IntoIterator<Item = String>, omitted: u64, empty: &str) -> String {
    match (lines(rows), omitted) {
        (rows, 0) if rows.is_empty() => empty.to_owned(),
        (rows, 0) => rows,
        (rows, _) => format!("{rows}({omitted} more; --all shows them)\n"),
    }
}

/// Rows under a heading; nothing if there are none.
pub fn section(heading: &str, rows: impl IntoIterator<Item = String>) -> String {
    let rows = lines(rows);
    if rows.is_empty() { rows } else { format!("\n{}\n{rows}", Tone::Heading.paint(heading)) }
}

fn row_text(text: &str) -> String {
    one_line(text, ROW_BYTES)
}

fn whole_line(text: &str) -> String {
    one_line(text, usize::MAX)
}

/// `label: text`, if there is any text.
fn field(label: &str, text: impl AsRef<str>) -> Option<String> {
    let text = whole_line(text.as_ref());
    (!text.is_empty()).then(|| format!("{} {text}", Tone::Faint.paint(format!("{label}:"))))
}
