//! Acceptance criteria as people write them: a list under a heading or a label.

use super::outline::indent;
use super::task_line::{is_placeholder, split_box};
use crate::base::text;
use crate::formats::views::{fenced, heading, list_item};

const LABELS: [&str; 6] = [
    "acceptance criteria",
    "acceptance",
    "criteria",
    "success criteria",
    "done when",
    "definition of done",
];

pub(super) fn is_label(words: &str) -> bool {
    words.len() < 60 && LABELS.contains(&&*text::words(words).collect::<Vec<_>>().join(" "))
}

#[derive(Clone, Copy)]
enum Label {
    /// With its level.
    Heading(usize),
    /// With its indentation, as is the next.
    Bullet(usize),
    Line(usize),
}

/// For each line, whether it is under such a heading or label.
pub(super) fn under_labels(lines: &[&str]) -> Vec<bool> {
    let mut open = None;
    let is_under = |(line, is_fenced): (&&str, bool)| {
        if is_fenced || line.trim().is_empty() {
            return false;
        }
        let (head, item, column) = (heading(line), list_item(line), indent(line));
        open = open.filter(|label| match *label {
            Label::Heading(level) => head.is_none_or(|(own, _)| own > level),
            Label::Bullet(margin) => column > margin,
            Label::Line(margin) => column > margin || (column == margin && item.is_some()),
        });
        if open.is_some() {
            return head.is_none();
        }
        open = match (head, item) {
            (Some((level, words)), _) => is_label(words).then_some(Label::Heading(level)),
            (_, Some(item)) if split_box(item).0.is_some() => None,
            (_, Some(item)) => is_label(item).then_some(Label::Bullet(column)),
            _ => is_label(line).then_some(Label::Line(column)),
        };
        false
    };
    lines.iter().zip(fenced(lines)).map(is_under).collect()
}

/// The criteria in a task's text.
pub(super) fn in_body(body: &str) -> Vec<String> {
    let lines: Vec<&str> = body.lines().collect();
    let under = lines.iter().zip(under_labels(&lines)).filter(|(_, is_under)| *is_under);
    listed(&under.map(|(line, _)| *line).collect::<Vec<_>>())
}

/// Each item of a list, without its box and number; in a text with no list, each line.
pub(super) fn listed(lines: &[&str]) -> Vec<String> {
    let has_list = lines.iter().any(|line| list_item(line).is_some());
    let mut criteria: Vec<String> = Vec::new();
    let is_text = |line: &&&str| heading(line).is_none() && !line.trim().starts_with("<!--");
    for line in lines.iter().filter(is_text) {
        match (list_item(line), criteria.last_mut()) {
            (Some(item), _) => criteria.push(without_number(split_box(item).1.trim()).to_owned()),
            (None, _) if !has_list => criteria.push((*line).to_owned()),
            (None, Some(last)) if indent(line) > 0 => *last += &format!(" {line}"),
            (None, _) => {}
        }
    }
    criteria.retain(|criterion| !is_placeholder(criterion));
    criteria
}

/// Backlog.md numbers them: `#1 Works`.
fn without_number(criterion: &str) -> &str {
    let numbered = criterion.strip_prefix('#').and_then(|rest| rest.split_once(' '));
    numbered.filter(|(number, _)| number.parse::<u32>().is_ok()).map_or(criterion, |(_, rest)| rest)
}
