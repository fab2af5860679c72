//! Reading the text of a topic.

use std::collections::HashSet;

use super::marks::{self, Literal};
use super::roster::Roster;
use crate::base::escape::unescape;

#[derive(Debug, Default)]
pub(super) struct Document {
    pub title: Option<String>,
    pub goal: Option<String>,
    pub participants: Vec<String>,
    pub entries: Vec<Entry>,
    /// Its opening lines say that it is over.
    pub marked_closed: bool,
    /// The line of a code fence or comment that is never closed.
    pub unclosed: Option<usize>,
}

#[derive(Debug, Default)]
pub(super) struct Entry {
    pub line: usize,
    pub handle: String,
    pub time: Option<String>,
    pub title: Option<String>,
    /// All that follows its heading.
    pub text: String,
    pub handoff: Option<Handoff>,
    pub relayed: bool,
    pub closes: bool,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Handoff {
    pub to: Option<String>,
    pub text: String,
    pub details: Vec<String>,
    /// Which lines of the entry's text it takes up.
    pub lines: std::ops::Range<usize>,
}

impl Document {
    pub fn parse(text: &str, roster: &Roster) -> Self {
        let lines: Vec<&str> = text.lines().map(str::trim_end).collect();
        let literal = Literal::of_entries(&lines);
        let mut document =
            Self { unclosed: literal.unclosed.map(|line| line + 1), ..Self::default() };
        let mut known: HashSet<String> = roster.handles().map(str::to_lowercase).collect();
        let (mut headings, mut is_after_rule) = (Vec::new(), false);
        for (index, line) in lines.iter().enumerate() {
            if line.is_empty() || literal.lines[index] {
                continue;
            }
            // `## [Unreleased]` in the middle of an entry is only a heading.
            let heading = marks::heading(line).filter(|heading| {
                is_after_rule
                    || heading.time.is_some()
                    || known.contains(&heading.handle.to_lowercase())
            });
            match heading {
                Some(heading) => {
                    known.insert(heading.handle.to_lowercase());
                    headings.push((index, heading));
                }
                None if headings.is_empty() => document.read_opening(line, &mut known),
                None => {}
            }
            is_after_rule = marks::is_rule(line);
        }
        let ends = headings.iter().skip(1).map(|(index, _)| *index).chain([lines.len()]);
        for ((start, heading), end) in headings.iter().zip(ends) {
            document.entries.push(Entry {
                line: start + 1,
                handle: heading.handle.to_owned(),
                time: heading.time.map(str::to_owned),
                title: heading.title.map(unescape),
                ..Entry::of_body(&lines[start + 1..end], &literal.lines[start + 1..end])
            });
        }
        document
    }

    fn read_opening(&mut self, line: &str, known: &mut HashSet<String>) {
        if let Some(title) = line.strip_prefix('#').filter(|_| self.title.is_none()) {
            self.title = Some(unescape(marks::field(title, "session").unwrap_or(title.trim())));
        } else if let Some(goal) = marks::field(line, "goal") {
            self.goal = crate::base::text::optional(Some(&unescape(goal)));
        } else if let Some(status) = marks::field(line, "status") {
            let word = crate::base::text::words(status).next().unwrap_or_default();
            self.marked_closed = matches!(word.as_str(), "closed" | "archived");
        } else if let Some(names) = marks::field(line, "participants") {
            let names = names.split([',', ';', '&']).flat_map(|name| name.split(" and "));
            let names = names.filter_map(|name| name.split('(').next());
            let names = names.map(|name| name.trim_matches([' ', '\t', '*', '@', '`']));
            self.participants = names
                .filter(|name| marks::is_handle(name) && !name.ends_with(')'))
                .map(Into::into)
                .collect();
            known.extend(self.participants.iter().map(|name| name.to_lowercase()));
        }
    }

    pub fn is_closed(&self) -> bool {
        self.marked_closed || self.entries.last().is_some_and(|entry| entry.closes)
    }

    /// The last entry with a handoff, and how many follow it. `Handoff: none` ends the chain.
    pub fn latest_handoff(&self) -> Option<(&Entry, &Handoff, usize)> {
        let mut entries = self.entries.iter().rev().enumerate();
        let latest =
            entries.find_map(|(since, entry)| Some((entry, entry.handoff.as_ref()?, since)));
        latest.filter(|(_, handoff, _)| !handoff.is_none())
    }
}

impl Entry {
    /// Reads what follows a heading. `literal` says which lines are code or comments.
    pub fn of_body(lines: &[&str], literal: &[bool]) -> Self {
        let is_content = |line: &&str| !line.trim().is_empty() && !marks::is_rule(line);
        let start = lines.iter().position(|line| !line.trim().is_empty()).unwrap_or(0);
        let end = lines.iter().rposition(is_content).map_or(start, |last| last + 1);
        let (lines, literal) = (&lines[start..end], &literal[start..end]);
        let text_lines = || (0..lines.len()).filter(|index| !literal[*index]);
        let marker = text_lines().rev().find(|index| marks::handoff(lines[*index]).is_some());
        Self {
            text: lines.join("\n"),
            handoff: marker.and_then(|marker| Handoff::read(lines, marker)),
            relayed: lines.first().is_some_and(|line| marks::is_relay_note(line)),
            closes: text_lines().any(|index| marks::is_closing(lines[index])),
            ..Self::default()
        }
    }
}

impl Handoff {
    fn read(lines: &[&str], marker: usize) -> Option<Self> {
        let (to, text) = marks::handoff(lines[marker])?;
        let mut handoff = Self {
            to: to.map(str::to_owned),
            text: text.to_owned(),
            details: Vec::new(),
            lines: marker..marker + 1,
        };
        let mut is_after_gap = false;
        for (index, line) in lines.iter().enumerate().skip(marker + 1) {
            let (line, open) =
                (line.trim(), handoff.details.last_mut().unwrap_or(&mut handoff.text));
            let is_other_block = marks::is_rule(line)
                || marks::fence(line).is_some()
                || line.starts_with("<!--")
                || line.starts_with("# ")
                || line.starts_with("##");
            // A list is part of the handoff if the sentence before it introduces it.
            let is_announced = open.is_empty() || open.ends_with(':');
            match marks::detail(line) {
                _ if line.is_empty() => {}
                Some(detail) => handoff.details.push(detail),
                None if is_other_block || (is_after_gap && !is_announced) => break,
                None if open.is_empty() => *open += line,
                None => *open += &format!(" {line}"),
            }
            is_after_gap = line.is_empty();
            if !is_after_gap {
                handoff.lines.end = index + 1;
            }
        }
        if handoff.text.is_empty() && !handoff.details.is_empty() {
            handoff.text = handoff.details.remove(0);
        }
        (!handoff.text.is_empty()).then_some(handoff)
    }

    pub fn is_none(&self) -> bool {
        let first = self.text.split(['.', ',', '—', '(', ';']).next().unwrap_or_default();
        let first = first.trim_matches([' ', '*', '_']).to_lowercase();
        matches!(first.as_str(), "none" | "n/a" | "none needed" | "nothing")
    }
}
