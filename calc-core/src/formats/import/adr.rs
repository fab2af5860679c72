//! Reading an architecture decision record: one decision to a file.

use super::backlog;
use super::draft::Draft;
use super::entries::{self, decision_number};
use super::labels::{normal_form, split_time, trim_joints};
use super::outline::{Kind, Outline};
use super::source::Document;
use crate::base::text;
use crate::formats::views::heading;

/// Whether a file beside the records is their index or their template.
pub(super) fn is_furniture(name: &str) -> bool {
    let words: Vec<String> = text::words(name).filter(|word| word != "md").collect();
    let is_filler = |word: &String| word == "adr" || !word.contains(char::is_alphabetic);
    let words: Vec<&str> = words.iter().filter(|it| !is_filler(it)).map(String::as_str).collect();
    matches!(words[..], ["readme" | "index" | "toc"] | ["template", ..] | [_, "template"])
}

/// Whether it has the sections of one record, and not those of several.
pub(super) fn has_sections(outline: &Outline) -> bool {
    let count = |names: &[&str]| {
        let headings =
            outline.blocks.iter().filter(|block| matches!(block.kind, Kind::Heading(2..)));
        headings
            .filter(|block| names.contains(&normal_form(&block.text).trim_end_matches(':')))
            .count()
    };
    count(&["decision", "decision outcome"]) == 1
        && count(&["context", "context and problem statement", "consequences", "status"]) > 0
}

/// The number that a name or a title starts with, as in `0007-title` or `ADR 7: Title`, and the rest.
fn split_number(title: &str) -> Option<(u32, &str)> {
    let is_named = title.get(..3).is_some_and(|start| start.eq_ignore_ascii_case("adr"));
    let digits = if is_named { title[3..].trim_start_matches(['-', '_', ' ', '#']) } else { title };
    let rest = digits.trim_start_matches(|c: char| c.is_ascii_digit());
    let number = digits[..digits.len() - rest.len()].parse().ok()?;
    let is_date = split_time(digits.get(..10).unwrap_or_default()).is_some();
    let is_joined = is_named || digits.starts_with('0') || rest.starts_with(['.', ':', '-', '_']);
    (is_joined && !is_date && digits.len() - rest.len() < 6)
        .then(|| (number, trim_joints(rest.trim_start_matches(['.', '-', '_']))))
}

/// The first number after a word such as "supersedes", which is often in a link.
fn number_after(status: &str, phrases: &[&str]) -> Option<u32> {
    let status = status.to_lowercase();
    let rest = phrases.iter().find_map(|phrase| status.split_once(phrase))?.1.lines().next()?;
    text::words(rest).take(3).find_map(|word| word.parse().ok().or_else(|| decision_number(&word)))
}

pub(super) fn read(document: &Document, draft: &mut Draft) {
    if document.text.trim().is_empty() {
        return draft.warn(document.path, "skipped the file: it is empty");
    }
    let (mut entry, stated) = backlog::decision(document.path, document.text);
    // The first release's uid covers the text, so it took an amended record for a new one.
    entry.former_uid = Some(entries::uid_of(&entry, entries::Genre::Decisions, draft));
    if let Some((number, title)) = split_number(&entry.title).filter(|(_, it)| !it.is_empty()) {
        (entry.number, entry.title) = (Some(number), title.to_owned());
    }
    entry.number = split_number(document.name()).map(|(number, _)| number).or(entry.number);

    let is_status = |line: &&str| heading(line).is_some_and(|it| normal_form(it.1) == "status");
    let section = entry.body.lines().skip_while(|line| !is_status(line)).skip(1);
    let section: Vec<&str> = section.take_while(|line| heading(line).is_none()).collect();
    let status = format!("{}\n{}", stated.unwrap_or_default(), section.join("\n"));
    entry.standing = text::words(&status).find(|word| word.starts_with(char::is_alphabetic));
    // adr-tools once spelt it with a c.
    entry.standing = entry.standing.map(|word| word.replace("superced", "supersed"));
    entry.supersedes = number_after(&status, &["supersedes", "supercedes"]).or(entry.supersedes);
    entry.superseded_by =
        number_after(&status, &["superseded by", "superceded by"]).or(entry.superseded_by);

    let number = entry.number.map(|number| number.to_string()).unwrap_or_default();
    entry.uid = draft.uid_for("adr", &[&number, &normal_form(&entry.title)]);
    draft.decisions.push(entry);
}
