//! One task as a person writes it on a board: a box, an id, a title and labels.

use super::draft::DraftTask;
use super::labels::{id_in, priority_named, status_in, status_named, status_sign, trim_joints};
use crate::TaskStatus;
use crate::base::text;

const PLACEHOLDERS: [&str; 9] =
    ["", "none", "none yet", "nothing", "nothing yet", "nothing here", "empty", "n a", "tbd"];
const WAITS_ON: [&str; 6] =
    ["after", "depends on", "blocked by", "blocked-by", "waits on", "needs"];

#[derive(Default)]
pub(super) struct TaskLine {
    pub task: DraftTask,
    /// What its box holds, if it has one.
    pub tick: Option<char>,
    /// What a sign, a tag, a cell or a status line says.
    pub stated: Option<TaskStatus>,
    /// What was guessed or left out.
    pub doubts: Vec<String>,
}

pub(super) fn split_box(text: &str) -> (Option<char>, &str) {
    let boxed = text.trim_start().strip_prefix('[').and_then(|rest| rest.split_once(']'));
    let tick = boxed.and_then(|(inside, rest)| {
        let mut signs = inside.trim().chars();
        let tick = signs.next().unwrap_or(' ');
        let is_box = signs.next().is_none() && (!tick.is_alphanumeric() || "xX".contains(tick));
        is_box.then_some((Some(tick), rest))
    });
    tick.unwrap_or((None, text))
}

pub(super) fn is_placeholder(title: &str) -> bool {
    let words = text::words(title).take(5).collect::<Vec<_>>().join(" ");
    let is_aside = title.starts_with('(') && title.ends_with(')');
    PLACEHOLDERS.contains(&words.as_str())
        || (is_aside && ["no", "empty"].iter().any(|start| words.starts_with(start)))
}

/// The name after `@` or `#`. `#12` is a reference and `@scope/name` a package, so neither counts.
fn label(word: &str, sigil: char) -> Option<&str> {
    let name = word.trim_matches(['(', ')', '[', ']', ',', '.', ':']).strip_prefix(sigil)?;
    (name.starts_with(char::is_alphabetic) && (sigil == '#' || !name.contains('/'))).then_some(name)
}

impl TaskLine {
    /// `bold` is the first part of the text that was in bold.
    pub fn parse(text: &str, bold: Option<&str>) -> Self {
        let (tick, text) = split_box(text);
        let mut line = Self { tick, ..Self::default() };
        let mut words: Vec<&str> = text.split_whitespace().collect();
        for word in &words {
            line.note_label(word);
        }
        line.task.after = dependencies(text);

        let (mut start, mut end) = (0, words.len());
        while start < end && line.take_sign(&mut words[start]) {
            start += 1;
        }
        let is_label = |word: &str| label(word, '@').or(label(word, '#')).is_some();
        let is_joint = |word: &str| matches!(word, "-" | "—" | "–" | "·" | "|");
        while end > start + 1 {
            let last = &mut words[end - 1];
            if !(is_label(last) || is_joint(last) || line.take_sign(last)) {
                break;
            }
            end -= 1;
        }
        if end > start + 1 {
            let (first, last) = (words[start], words[end - 1]);
            let is_bold = bold.is_some_and(|bold| {
                bold.trim_end_matches([':', '.']) == first.trim_end_matches([':', '.'])
            });
            let is_set_apart =
                is_bold || first.starts_with(['[', '(', '`']) || first.ends_with(':');
            let is_bracketed = last.starts_with(['(', '[']) && last.ends_with([')', ']']);
            if let Some(id) = id_in(first, is_set_apart) {
                (line.task.source_id, start) = (Some(id.to_owned()), start + 1);
            } else if let Some(id) = id_in(last, true).filter(|_| is_bracketed) {
                (line.task.source_id, end) = (Some(id.to_owned()), end - 1);
            }
        }
        while end > start + 1 && (is_label(words[end - 1]) || line.take_sign(&mut words[end - 1])) {
            end -= 1;
        }
        while end > start + 1 && line.take_sign(&mut words[start]) {
            start += 1;
        }
        line.task.title = trim_joints(&words[start..end].join(" ")).to_owned();
        line
    }

    fn note_label(&mut self, word: &str) {
        if let Some(name) = label(word, '@') {
            self.set_owner(name);
        } else if let Some(tag) = label(word, '#') {
            // `#review` is the kind of a task more often than its state.
            match status_named(tag).filter(|_| !tag.eq_ignore_ascii_case("review")) {
                Some(status) => self.stated = Some(status),
                None => self.task.tags.push(tag.to_owned()),
            }
        }
    }

    fn set_owner(&mut self, name: &str) {
        match &self.task.assignee {
            None => self.task.assignee = Some(name.to_owned()),
            Some(owner) if owner.eq_ignore_ascii_case(name) => {}
            Some(_) => self.task.body += &format!("Also named: {name}\n"),
        }
    }

    /// Takes a status sign or a priority off the word, and says whether that was all of it.
    fn take_sign(&mut self, word: &mut &str) -> bool {
        let inside = word.trim_matches(['(', ')', '[', ']']);
        let is_bracketed = inside.len() + 2 == word.len();
        if matches!(inside.as_bytes(), [b'P' | b'p', b'0'..=b'4']) {
            self.task.priority = priority_named(inside);
            return true;
        }
        if let Some(status) = status_named(inside).filter(|_| is_bracketed) {
            self.stated = Some(status);
            return true;
        }
        let is_sign = |c: char| status_sign(c).is_some() || c == '\u{FE0F}';
        let rest = word.trim_matches(is_sign);
        if rest.len() < word.len() {
            self.stated = word.chars().find_map(status_sign).or(self.stated);
            *word = rest;
        }
        word.is_empty()
    }

    /// Applies a table's cell or a line such as `Owner: codex`. False if CALC has no such field.
    pub fn set(&mut self, name: &str, value: &str) -> bool {
        let list = || value.split([',', ';']).map(str::trim).filter(|item| !is_placeholder(item));
        match name {
            "status" | "state" | "done" if value.is_empty() => {}
            "status" | "state" | "done" => {
                self.tick = split_box(value).0.or(self.tick);
                let is_yes = name == "done" && matches!(&*value.to_lowercase(), "x" | "yes");
                let status = status_in(value).or(is_yes.then_some(TaskStatus::Done));
                self.stated = status.or(self.stated);
                if status.is_none() && self.tick.is_none() && !is_placeholder(value) {
                    let value = text::one_line(value, 60);
                    self.doubts
                        .push(format!("the status `{value}` is unknown, and stays in the body"));
                    return false;
                }
                return text::words(value).count() <= 2;
            }
            "id" | "key" | "" if !is_placeholder(value) && !value.contains(' ') => {
                self.task.source_id = Some(value.trim_matches('`').to_owned())
            }
            "owner" | "assignee" | "assigned" | "assigned to" | "agent" | "who" => {
                list().for_each(|name| self.set_owner(name.trim_start_matches('@')))
            }
            "priority" | "pri" if priority_named(value).is_some() => {
                self.task.priority = priority_named(value)
            }
            "tags" | "labels" => self.task.tags.extend(list().map(|tag| tag.replace('`', ""))),
            "after" | "depends on" | "dependencies" | "deps" | "blocked by" => {
                let ids = |item: &str| id_in(item, true).map(str::to_owned);
                self.task.after.extend(list().flat_map(str::split_whitespace).filter_map(ids));
                return list().all(|item| ids(item).is_some());
            }
            _ => return is_placeholder(value),
        }
        true
    }
}

/// The ids that follow words such as `depends on`.
pub(super) fn dependencies(text: &str) -> Vec<String> {
    let words: Vec<&str> =
        text.split([' ', '\t', '\n', ':', ',', '(']).filter(|word| !word.is_empty()).collect();
    let (mut ids, mut is_listing) = (Vec::new(), false);
    for (index, word) in words.iter().enumerate() {
        match id_in(word, false).filter(|_| is_listing) {
            Some(id) => ids.push(id.to_owned()),
            None if is_listing && *word == "and" => {}
            None => {
                let pair = words[index.saturating_sub(1)..=index].join(" ");
                let is_lead = |lead: &&str| {
                    lead.eq_ignore_ascii_case(word) || lead.eq_ignore_ascii_case(&pair)
                };
                is_listing = WAITS_ON.iter().any(is_lead);
            }
        }
    }
    ids
}
