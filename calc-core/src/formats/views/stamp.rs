//! Stamps: short hashes of what CALC wrote to a view, which distinguish a hand edit from a stale
//! copy.

use std::collections::BTreeMap;
use std::fmt;

use crate::TaskStatus;

const COMMENT_OPENING: &str = "<!--";
const FOOTER_NAME: &str = "calc:drawn";
const COMMENT_CLOSING: &str = "-->";

/// A hash of text that ignores how it is spaced and which bullets it uses. Empty for no text.
pub(crate) fn mark(text: &str) -> String {
    let words = normal_form(text);
    if words.is_empty() { words } else { format!("{:06x}", crc32fast::hash(words.as_bytes()) >> 8) }
}

pub(crate) fn normal_form(text: &str) -> String {
    let lines = text.lines().map(|line| super::list_item(line).unwrap_or(line));
    lines.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
}

/// Like [`mark`], for a part of a line, in which a dash or a number is never a bullet.
pub(crate) fn mark_part(text: &str) -> String {
    if text.trim().is_empty() { String::new() } else { mark(&format!(": {text}")) }
}

/// One task's line as it was drawn.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct TaskStamp {
    pub uid: String,
    pub status: TaskStatus,
    pub priority: u8,
    pub title: String,
    pub who: String,
    pub aside: String,
    pub tags: Vec<String>,
}

impl fmt::Display for TaskStamp {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { uid, status, priority, title, who, aside, tags } = self;
        write!(formatter, "{uid}.{status}.{priority}.{title}.{who}.{aside}.{}", tags.join("+"))
    }
}

impl TaskStamp {
    pub fn parse(text: &str) -> Option<Self> {
        let mut parts = text.split('.');
        Some(Self {
            uid: parts.next()?.to_owned(),
            status: parts.next()?.parse().ok()?,
            priority: parts.next()?.parse().ok()?,
            title: parts.next()?.to_owned(),
            who: parts.next()?.to_owned(),
            aside: parts.next()?.to_owned(),
            tags: split_marks(parts.next()?),
        })
    }
}

/// Where a task's line was drawn, and what was drawn under it.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct NestStamp {
    /// The mark of its parent's uid, whether or not the parent was drawn.
    pub parent: String,
    /// It was indented under its parent's line.
    pub is_nested: bool,
    pub criteria: Vec<String>,
}

impl NestStamp {
    fn parse(text: &str) -> Option<Self> {
        let mut parts = text.split('.');
        Some(Self {
            parent: parts.next()?.to_owned(),
            is_nested: parts.next()? == "1",
            criteria: split_marks(parts.next()?),
        })
    }
}

fn split_marks(text: &str) -> Vec<String> {
    text.split('+').filter(|mark| !mark.is_empty()).map(str::to_owned).collect()
}

/// The comment at the end of `STATE.md`.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Footer {
    /// A unique id for this rendering of the board, so that each edit of it is applied once.
    pub drawing: String,
    pub objective: String,
    pub notes: String,
    /// Every other line that was drawn.
    pub text: Vec<String>,
    /// By display id.
    pub tasks: BTreeMap<String, TaskStamp>,
    /// The same, for the tasks that have a parent or criteria.
    pub nests: BTreeMap<String, NestStamp>,
}

impl fmt::Display for Footer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { drawing, objective, notes, text, tasks, nests } = self;
        let text = text.join("+");
        write!(
            formatter,
            "{COMMENT_OPENING} {FOOTER_NAME} id={drawing} objective={objective} notes={notes} text={text}"
        )?;
        tasks.iter().try_for_each(|(id, stamp)| write!(formatter, " {id}={stamp}"))?;
        for (id, NestStamp { parent, is_nested, criteria }) in nests {
            write!(formatter, " +{id}={parent}.{}.{}", u8::from(*is_nested), criteria.join("+"))?;
        }
        writeln!(formatter, " {COMMENT_CLOSING}")
    }
}

impl Footer {
    /// The text before the footer, the footer if it is whole, and the text after it.
    pub fn split(text: &str) -> (&str, Option<Self>, &str) {
        let lower = text.to_ascii_lowercase();
        let is_footer = |start: &usize| {
            let is_escaped = lower[..*start].ends_with('\\');
            !is_escaped
                && lower[start + COMMENT_OPENING.len()..].trim_start().starts_with(FOOTER_NAME)
        };
        let Some(start) =
            lower.rmatch_indices(COMMENT_OPENING).map(|(start, _)| start).find(is_footer)
        else {
            return (text, None, "");
        };
        let Some(length) = lower[start..].find(COMMENT_CLOSING) else {
            let line_end = text[start..].find('\n').map_or(text.len(), |end| start + end);
            return (&text[..start], None, &text[line_end..]);
        };
        let mut footer = Self::default();
        for (name, value) in lower[start..start + length]
            .split_whitespace()
            .filter_map(|field| field.split_once('='))
        {
            match name {
                "id" => footer.drawing = value.to_owned(),
                "objective" => footer.objective = value.to_owned(),
                "notes" => footer.notes = value.to_owned(),
                "text" => footer.text = split_marks(value),
                id if id.starts_with('+') => footer
                    .nests
                    .extend(NestStamp::parse(value).map(|stamp| (id[1..].to_uppercase(), stamp))),
                id => footer
                    .tasks
                    .extend(TaskStamp::parse(value).map(|stamp| (id.to_uppercase(), stamp))),
            }
        }
        let is_whole = !footer.drawing.is_empty();
        (
            &text[..start],
            is_whole.then_some(footer),
            &text[start + length + COMMENT_CLOSING.len()..],
        )
    }
}
