//! Reading a hand-kept log or decision file: dated entries, newest first or newest last.

use std::cmp::Ordering;

use super::draft::Draft;
use super::labels::{field, id_in, normal_form, split_time, trim_joints};
use super::log_entries::DraftEntry;
use super::outline::{Block, Kind, Outline, dedented};
use super::task_line::is_placeholder;
use crate::base::ids::Uid;
use crate::base::text;

const ID_PREFIXES: [&str; 4] = ["d", "adr", "dec", "decision"];

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Genre {
    Log,
    Decisions,
}

/// The number in `D1`, `D-001` or `ADR-7`.
pub(super) fn decision_number(word: &str) -> Option<u32> {
    let id = id_in(word, true)?.to_lowercase();
    let prefix = id.trim_end_matches(|c: char| c.is_ascii_digit());
    ID_PREFIXES.contains(&prefix.trim_end_matches('-')).then(|| id[prefix.len()..].parse().ok())?
}

fn undated(heading: &str) -> String {
    split_time(heading).map_or_else(|| heading.to_owned(), |(_, rest)| rest)
}

fn has_number(heading: &str) -> bool {
    undated(heading).split_whitespace().next().and_then(decision_number).is_some()
}

fn headings<'a>(outline: &'a Outline) -> impl Iterator<Item = (usize, &'a Block)> {
    let level = |block: &'a Block| match block.kind {
        Kind::Heading(level) => Some((level, block)),
        _ => None,
    };
    outline.blocks.iter().filter_map(level)
}

/// What the headings of a file suggest, if its name says nothing.
pub(super) fn genre_of(outline: &Outline) -> Option<Genre> {
    let count =
        |test: fn(&str) -> bool| headings(outline).filter(|(_, block)| test(&block.text)).count();
    let (numbered, dated) = (count(has_number), count(|heading| split_time(heading).is_some()));
    let is_boxed = |block: &&Block| super::task_line::split_box(&block.text).0.is_some();
    match outline.blocks.iter().filter(is_boxed).count() {
        boxes if boxes >= numbered.max(dated) => None,
        _ if numbered * 2 >= dated => Some(Genre::Decisions),
        _ => Some(Genre::Log),
    }
}

/// The level of the headings that start entries; none if the entries are bullets or rows.
fn entry_level(outline: &Outline, genre: Genre) -> Option<usize> {
    let has_title = headings(outline).filter(|(level, _)| *level == 1).count() == 1
        && headings(outline).next().is_some_and(|(level, _)| level == 1);
    let level_of = |test: &dyn Fn(&str) -> bool| {
        let all = headings(outline).skip(usize::from(has_title));
        all.filter(|(_, block)| test(&block.text)).map(|(level, _)| level).min()
    };
    let is_dated = |text: &str| split_time(text).is_some();
    let has_dated_bullets = || {
        outline.blocks.iter().any(|block| {
            block.kind == Kind::Item(0) && is_dated(text::clip(&block.text, 24).as_ref())
        })
    };
    level_of(&|heading| genre == Genre::Decisions && has_number(heading))
        .or_else(|| level_of(&|heading| is_dated(heading) && !undated(heading).is_empty()))
        .or_else(|| level_of(&is_dated))
        .or_else(|| level_of(&|_| true).filter(|_| !has_dated_bullets()))
}

pub(super) fn read(path: &str, outline: &Outline, genre: Genre, draft: &mut Draft) {
    let level = entry_level(outline, genre);
    let has_rows =
        outline.blocks.iter().any(|block| matches!(block.kind, Kind::Item(_) | Kind::Row { .. }));
    let starts_entry = |block: &Block| match (&block.kind, level) {
        (Kind::Heading(own), Some(level)) => *own == level,
        (Kind::Item(0) | Kind::Row { is_header: false, .. }, None) => true,
        (Kind::Paragraph, None) => !has_rows,
        _ => false,
    };
    let ends_entry = |block: &&Block| {
        starts_entry(block)
            || matches!(block.kind, Kind::Heading(own) if level.is_none_or(|level| own < level))
    };
    let bounds: Vec<&Block> = outline.blocks.iter().filter(ends_entry).collect();
    let line_of =
        |place: usize| bounds.get(place).map_or(outline.lines.len(), |block| block.lines.start);
    let mut around = Vec::from_iter(std::iter::once(0..line_of(0)));
    let (mut entries, mut day) = (Vec::new(), None);
    for (place, block) in bounds.iter().enumerate() {
        let end = line_of(place + 1);
        let origin = format!("{path}, line {}", block.lines.start + 1);
        let (heading, rest) = match &block.kind {
            Kind::Row { cells, .. } => (cells.join(" — "), block.lines.end),
            Kind::Heading(_) => (block.text.clone(), block.lines.end),
            _ => (block.text.replace('\n', " "), block.text_end),
        };
        let body = &outline.lines[rest.min(end)..end];
        let is_dated = split_time(&heading).is_some();
        let is_form = heading.to_uppercase().contains("YYYY-MM-DD") || is_placeholder(&heading);
        let is_group =
            !starts_entry(block) && (!is_dated || body.iter().all(|line| line.is_empty()));
        if is_group {
            day = split_time(&heading).map(|(at, _)| at);
            around.push(rest.min(end)..end);
        } else if is_form {
            around.push(block.lines.start..end);
        } else {
            let mut entry = entry(origin, &heading, body, genre);
            entry.at = entry.at.or(day);
            entries.push(entry);
        }
    }
    let first = bounds.iter().find(|block| starts_entry(block));
    let opening = outline.lines[..first.map_or(0, |block| block.lines.start)].join(" ");
    for lines in around {
        let is_said = |line: &usize| outline.lines[*line].contains(char::is_alphanumeric);
        if let Some((first, last)) = lines.clone().find(is_said).zip(lines.clone().rfind(is_said)) {
            draft.leave_out(path, first..last + 1, outline.lines[first]);
        }
    }
    put_oldest_first(&mut entries, &opening, draft);
    for entry in entries {
        add(entry, genre, draft);
    }
}

pub(super) fn uid_of(entry: &DraftEntry, genre: Genre, draft: &mut Draft) -> Uid {
    let when = entry.at.unwrap_or_default().to_string();
    let name = [&*when, &normal_form(&entry.title), &normal_form(&entry.body)];
    draft.uid_for(if genre == Genre::Log { "log" } else { "decision" }, &name)
}

pub(super) fn add(mut entry: DraftEntry, genre: Genre, draft: &mut Draft) {
    entry.uid = uid_of(&entry, genre, draft);
    match genre {
        Genre::Log => draft.log.push(entry),
        Genre::Decisions => draft.decisions.push(entry),
    }
}

pub(super) fn entry(origin: String, heading: &str, lines: &[&str], genre: Genre) -> DraftEntry {
    let body = dedented(lines).trim_end_matches("\n---").trim().to_owned();
    let at = split_time(heading).map(|(at, _)| at);
    let mut entry = DraftEntry { origin, title: undated(heading), at, ..DraftEntry::default() };
    for (name, value) in body.lines().filter_map(field) {
        match name.as_str() {
            "date" | "when" => entry.at = entry.at.or(split_time(value).map(|(at, _)| at)),
            "by" | "author" | "agent" | "from" | "decided by" => {
                entry.by = text::optional(Some(value))
            }
            "status" => entry.standing = text::words(value).next(),
            _ => {}
        }
    }
    if genre == Genre::Decisions {
        let (first, rest) = entry.title.split_once(char::is_whitespace).unwrap_or_default();
        if let Some(number) = decision_number(first) {
            (entry.number, entry.title) = (Some(number), trim_joints(rest).to_owned());
        }
        let words: Vec<&str> =
            entry.title.split_whitespace().chain(body.split_whitespace()).collect();
        let plain = |word: &str| word.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
        let number = |place: usize| decision_number(&plain(words.get(place)?));
        for (place, word) in words.iter().enumerate() {
            match plain(word).as_str() {
                "supersedes" | "replaces" => {
                    entry.supersedes = entry.supersedes.or(number(place + 1))
                }
                "superseded" => entry.superseded_by = entry.superseded_by.or(number(place + 2)),
                _ => {}
            }
        }
        if entry.title.is_empty() {
            entry.title = text::one_line(body.lines().next().unwrap_or(heading), 200);
        }
    }
    DraftEntry { body, ..entry }
}

/// The file's order is kept or reversed, never sorted, since any one time in it may be wrong.
fn put_oldest_first(entries: &mut [DraftEntry], opening: &str, draft: &mut Draft) {
    let trend = |key: fn(&DraftEntry) -> Option<i64>| {
        let keys: Vec<i64> = entries.iter().filter_map(key).collect();
        keys.windows(2).map(|pair| pair[1].cmp(&pair[0]) as i64).sum::<i64>().cmp(&0)
    };
    let opening = normal_form(opening);
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| opening.contains(phrase));
    let stated = says(&["oldest first", "newest last", "newest at the bottom"]).cmp(&says(&[
        "newest first",
        "newest at the top",
        "newest on top",
        "recent first",
    ]));
    let order = stated
        .then_with(|| trend(|entry| entry.number.map(i64::from)))
        .then_with(|| trend(|entry| entry.at.map(|at| at.unix_millis())));
    match (order, &*entries) {
        (Ordering::Less, [first, ..]) => {
            draft.warn(&first.origin, "the file is taken to run newest first");
            entries.reverse();
        }
        (Ordering::Equal, [first, _, ..]) => draft.warn(
            &first.origin,
            "nothing shows the file's order, so it is taken to run oldest first",
        ),
        _ => {}
    }
}
