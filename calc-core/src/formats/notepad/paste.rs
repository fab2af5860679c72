//! Finding the entry in what was copied from a chat window.

use super::compose::{DraftEntry, Fences, guarded, split_handoff};
use super::document::Entry;
use super::marks::{self, Heading, Literal};
use super::relay::{BODY_PLACEHOLDER, HANDOFF_PLACEHOLDER};
use super::roster::Roster;
use crate::base::escape::unescape;
use crate::base::text;
use crate::{Error, Result};

const INVISIBLE: [char; 3] = ['\u{200B}', '\u{2060}', '\u{FEFF}'];

/// The entries in a block, and how many lines of chat around them are left out.
pub(super) fn read(block: &str, roster: &Roster) -> Result<(Vec<DraftEntry>, usize)> {
    let block = block.replace(INVISIBLE, "").replace('\u{A0}', " ").replace("\r\n", "\n");
    let all: Vec<&str> = block.lines().map(str::trim_end).collect();
    let is_start = |line: &&str| heading(line.trim_start(), roster).is_some();
    let quoted = || all.iter().position(|line| is_start(&line.trim_start_matches(['>', ' '])));
    let Some(start) = all.iter().position(is_start).or_else(quoted) else {
        return Err(Error::invalid(
            "the block has no heading such as `## [Handle, HH:MM]`",
            "Nothing was written. Copy the whole answer, or put that line above it.",
        ));
    };
    let first = all[start];
    let margin = &first[..first.len() - first.trim_start_matches(['>', ' ', '\t']).len()];
    let lines = all[start..end_of_wrapper(&all, start)].iter().map(|line| {
        line.strip_prefix(margin).or(line.strip_prefix(margin.trim_end())).unwrap_or(line)
    });
    let lines: Vec<&str> = lines.collect();
    let literal = Literal::of(&lines).lines;
    let headings: Vec<(usize, Heading)> = (0..lines.len())
        .filter(|index| !literal[*index])
        .filter_map(|index| Some((index, heading(lines[index], roster)?)))
        .collect();

    let said = |lines: &[&str]| {
        let is_said = |line: &&&str| line.contains(char::is_alphanumeric);
        lines.iter().filter(is_said).filter(|line| marks::fence(line).is_none()).count()
    };
    let mut left_out = said(&all[..start]) + said(&all[start + lines.len()..]);
    let ends = headings.iter().skip(1).map(|(index, _)| *index).chain([lines.len()]);
    let (mut drafts, is_wrapped) = (Vec::new(), start + lines.len() < all.len());
    for ((start, heading), end) in headings.iter().zip(ends) {
        let entry = Entry::of_body(&lines[start + 1..end], &literal[start + 1..end]);
        let body: Vec<&str> = entry.text.lines().collect();
        // Without a fence around the entry, only its handoff shows where the chat resumes.
        let end = entry.handoff.filter(|_| !is_wrapped).map_or(body.len(), |found| found.lines.end);
        left_out += said(&body[end..]);
        let (body, handoff) =
            split_handoff(&body[usize::from(entry.relayed).min(end)..end].join("\n"));
        let (handle, title) = (roster.spell(heading.handle), heading.title.map(unescape));
        drafts.push(DraftEntry { handle, title, body, handoff, ..DraftEntry::default() });
    }
    Ok((drafts, left_out))
}

/// Copying rendered text loses the hashes.
fn heading<'a>(line: &'a str, roster: &Roster) -> Option<Heading<'a>> {
    let rendered = || marks::heading_text(line).filter(|_| line.starts_with(['[', '*']));
    let is_stamped = |heading: &Heading| heading.time.is_some() || line.contains("HH:MM");
    let is_known = |heading: &Heading| roster.find(heading.handle).is_some();
    let marked = marks::heading(line).filter(|heading| is_stamped(heading) || is_known(heading));
    marked.or_else(|| rendered().filter(is_stamped))
}

/// The fence that is open just above the entry.
fn wrapper<'a>(lines: &[&'a str], start: usize) -> Option<&'a str> {
    let above =
        lines[..start].iter().rev().find(|line| !line.is_empty() && !marks::is_rule(line))?;
    let fences = lines[..start].iter().filter_map(|line| marks::fence(line)).count();
    marks::fence(above).filter(|_| fences % 2 == 1).map(|(run, _)| run)
}

/// Models nest fences of one length, so the wrapper ends at the first bare fence after the handoff.
fn end_of_wrapper(lines: &[&str], start: usize) -> usize {
    let Some(opener) = wrapper(lines, start) else { return lines.len() };
    let closes = |index: &usize| marks::fence(lines[*index]) == Some((opener, ""));
    let handoff =
        (start..lines.len()).rfind(|index| marks::handoff(lines[*index].trim()).is_some());
    let after_handoff = handoff.and_then(|handoff| (handoff..lines.len()).find(closes));
    after_handoff
        .or_else(|| (start..lines.len()).rfind(closes).filter(|_| handoff.is_none()))
        .unwrap_or(lines.len())
}

impl DraftEntry {
    /// Whether it is the template that the AI was given, not filled in.
    pub fn is_blank_form(&self) -> bool {
        self.body.trim() == BODY_PLACEHOLDER
            || self.handle.eq_ignore_ascii_case("handle")
            || self.handoff.as_ref().is_some_and(|handoff| handoff.text == HANDOFF_PLACEHOLDER)
    }

    /// A normalised form of the entry, for recognising one that is pasted twice.
    pub fn normal_form(&self) -> String {
        let handoff = self.handoff.as_ref().map_or("", |handoff| &handoff.text);
        let all = format!("{} {} {handoff}", self.handle, guarded(&self.body, Fences::Keep));
        text::words(&all).collect::<Vec<_>>().join(" ")
    }
}

impl Entry {
    pub fn normal_form(&self) -> String {
        let is_authors =
            |line: &&str| !marks::is_relay_note(line) && !line.starts_with(marks::KEY_OPENING);
        let (body, handoff) =
            split_handoff(&self.text.lines().filter(is_authors).collect::<Vec<_>>().join("\n"));
        DraftEntry { handle: self.handle.clone(), body, handoff, ..DraftEntry::default() }
            .normal_form()
    }
}
