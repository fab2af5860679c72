//! A markdown file in which only the checkboxes are tasks. Several readers build on it.

use std::collections::HashMap;

use super::draft::{Draft, DraftTask};
use super::labels::{is_out_of_scope, normal_form};
use super::outline::{Block, Kind, Outline, dedented};
use super::source::Document;
use super::task_line::{is_placeholder, split_box};
use super::{board, criteria};
use crate::TaskStatus::{self, Doing, Done, Dropped, Todo};
use crate::base::ids::Uid;
use crate::base::text;
use crate::formats::views::{heading, list_item};

pub(super) struct Item {
    /// Counted from 0.
    pub line: usize,
    pub tick: char,
    /// The rest of its first line.
    pub text: String,
    /// The place of the item that it is nested in.
    pub parent: Option<usize>,
    /// Its other lines, without those of the items in it.
    pub lines: Vec<usize>,
    /// How many of those belong to its first paragraph.
    wrapped: usize,
}

pub(super) struct Checklist<'a> {
    pub document: &'a Document<'a>,
    pub outline: &'a Outline<'a>,
    pub items: Vec<Item>,
    /// For each line, the place of the item that it belongs to.
    pub owners: Vec<Option<usize>>,
    /// The lines of the bullets that are neither a task nor a part of one.
    pub passed_over: Vec<usize>,
    former_uids: HashMap<usize, Uid>,
}

/// Titles are taken as typed, since markdown would read `src/__tests__/` as bold type.
pub(super) fn without_bold(text: &str) -> String {
    let parts: Vec<&str> = text.split("**").collect();
    parts.windows(2).fold(parts[0].to_owned(), |plain, two| {
        let is_glob = two[0].ends_with('/') || two[1].starts_with('/');
        plain + if is_glob { "**" } else { "" } + two[1]
    })
}

/// `2.1` and the rest, from `2.1 Title`, `2. Title` or `2: Title`.
pub(super) fn split_number(text: &str) -> (Option<&str>, &str) {
    let (first, rest) = text.split_once(char::is_whitespace).unwrap_or_default();
    let number = first.strip_suffix(['.', ':', ')']).unwrap_or(first);
    let is_number = number.len() <= 32 && number.split('.').all(|part| part.parse::<u32>().is_ok());
    if is_number { (Some(number), rest.trim_start()) } else { (None, text) }
}

/// `T012` and the rest, from `T012 Title` or `[T012a]: Title`.
pub(super) fn split_t_id(text: &str) -> (Option<&str>, &str) {
    let (first, rest) = text.split_once(char::is_whitespace).unwrap_or_default();
    let id = first.trim_matches(['[', ']', ':', '.', '`']);
    let digits = id.strip_prefix(['T', 't']).map(|rest| rest.trim_start_matches('-'));
    let is_id = id.len() <= 32 && digits.is_some_and(|it| it.starts_with(|c: char| c.is_numeric()));
    if is_id { (Some(id), rest.trim_start()) } else { (None, text) }
}

/// The box of a list item or a heading, and the rest of its first line.
pub(super) fn boxed(outline: &Outline, block: &Block) -> Option<(char, String)> {
    let line = outline.lines.get(block.lines.start)?;
    let typed = match block.kind {
        Kind::Item(_) => list_item(line),
        Kind::Heading(_) => heading(line).map(|(_, words)| list_item(words).unwrap_or(words)),
        _ => return None,
    };
    let split = |text: &str| {
        let (tick, rest) = split_box(text);
        Some((tick?, rest.replace("\\*", "*").trim().to_owned()))
    };
    // A link such as `[x](…)` has no box once it is parsed.
    let parsed = split(block.text.trim_start_matches("- ").lines().next()?)?;
    Some(typed.and_then(|typed| split(&without_bold(typed))).unwrap_or(parsed))
}

impl<'a> Checklist<'a> {
    pub fn read(document: &'a Document<'a>, outline: &'a Outline<'a>, draft: &mut Draft) -> Self {
        let (mut items, mut passed_over) = (Vec::<Item>::new(), Vec::new());
        let mut owners = vec![None; outline.lines.len()];
        let is_criterion = criteria::under_labels(&outline.lines);
        // The level of the heading that rules out what is under it.
        let mut excluded: Option<usize> = None;
        for (place, block) in outline.blocks.iter().enumerate() {
            let (line, mut end) = (block.lines.start, block.lines.end);
            let Some(&parent) = owners.get(line) else { continue };
            let found = boxed(outline, block);
            if let Kind::Heading(level) = block.kind {
                let rules_out = found.is_none() && is_out_of_scope(&block.text);
                excluded = excluded.filter(|outer| *outer < level).or(rules_out.then_some(level));
                let ends = |next: &&Block| matches!(next.kind, Kind::Heading(own) if own <= level);
                let next = outline.blocks[place + 1..].iter().find(ends);
                end = next.map_or(owners.len(), |next| next.lines.start);
            }
            let is_task = |(_, text): &(char, String)| {
                let has_id = split_number(text).0.or(split_t_id(text).0).is_some();
                excluded.is_none() && !is_placeholder(text) && (has_id || !is_criterion[line])
            };
            match found.filter(is_task) {
                Some((tick, text)) => {
                    let end = end.min(owners.len());
                    owners[line..end].fill(Some(items.len()));
                    let wrapped = block.text_end.saturating_sub(line + 1);
                    items.push(Item { line, tick, text, parent, lines: Vec::new(), wrapped });
                }
                None if matches!(block.kind, Kind::Item(_)) && parent.is_none() => {
                    passed_over.push(line)
                }
                None => {}
            }
        }
        for (line, owner) in owners.iter().enumerate() {
            if let Some(item) = owner.map(|owner| &mut items[owner]).filter(|it| it.line != line) {
                item.lines.push(line);
            }
        }
        let former_uids = board::former_uids(document.path, outline, draft);
        Self { document, outline, items, owners, passed_over, former_uids }
    }

    /// Makes `2.1` a part of `2`, even where it is not indented.
    pub fn nest_by_number(&mut self) {
        let mut places = HashMap::new();
        for (place, item) in self.items.iter_mut().enumerate() {
            let Some(number) = split_number(item.text.trim_start_matches(['*', ' '])).0 else {
                continue;
            };
            let above = number.rsplit_once('.').and_then(|(above, _)| places.get(above));
            item.parent = above.copied().or(item.parent);
            places.insert(number.to_owned(), place);
        }
    }

    /// Takes the rest of each item's first paragraph for a part of its title.
    pub fn join_wrapped_titles(&mut self) {
        for item in &mut self.items {
            for line in item.lines.drain(..item.wrapped.min(item.lines.len())) {
                item.text += &format!(" {}", without_bold(self.outline.lines[line].trim()));
            }
        }
    }

    pub fn text_of(&self, lines: &[usize]) -> String {
        let lines: Vec<&str> = lines.iter().map(|line| self.outline.lines[*line]).collect();
        dedented(&lines).trim_end_matches("\n---").trim_end().to_owned()
    }

    /// An item as a task. `list` names the list, so that like tasks of two lists stay two.
    pub fn task(
        &self,
        item: &Item,
        (id, title): (Option<&str>, &str),
        list: &[&str],
        draft: &mut Draft,
    ) -> DraftTask {
        let origin = self.document.origin(item.line);
        let name = [normal_form(id.unwrap_or_default()), normal_form(title)];
        let body = self.text_of(&item.lines);
        DraftTask {
            uid: draft.uid_for(&text::content_key(list), &[&name[0], &name[1]]),
            former_uid: self.former_uids.get(&item.line).cloned(),
            list: self.document.list(list),
            may_be_renumbered: true,
            source_id: id.map(str::to_owned),
            title: text::one_line(title, usize::MAX),
            criteria: criteria::in_body(&body),
            body,
            status: status_of(item, title, &origin, draft),
            is_unticked: item.tick == ' ',
            origin,
            ..DraftTask::default()
        }
    }
}

fn status_of(item: &Item, title: &str, origin: &str, draft: &mut Draft) -> TaskStatus {
    match item.tick {
        'x' | 'X' | '✓' | '✔' | '✅' => Done,
        ' ' if title.starts_with("~~") || item.text.starts_with("~~") => Dropped,
        ' ' => Todo,
        '-' => Dropped,
        tick => {
            let status = if ">/~".contains(tick) { Doing } else { Todo };
            draft.warn(origin, format!("the box [{tick}] is taken as {status}"));
            status
        }
    }
}
