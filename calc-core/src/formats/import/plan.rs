//! Reading the plan that `calc plan` asks for: numbered boxes, each with labelled lines.

use super::checklist::{Checklist, split_number, without_bold};
use super::criteria;
use super::draft::{Draft, DraftTask};
use super::labels::{normal_form, priority_named};
use super::outline::{Outline, dedented, indent};
use super::source::Document;
use super::task_line::{is_placeholder, split_box};
use crate::base::text;
use crate::formats::views::{fenced, list_item};

#[derive(Clone, Copy, PartialEq)]
enum Label {
    After,
    Files,
    Criteria,
    For,
    Priority,
    Tags,
}

/// The label of a line such as `- **Files:** a.rs`, and the text after it.
fn labelled(line: &str) -> Option<(Label, String)> {
    let line = without_bold(list_item(line).unwrap_or(line));
    let (name, value) = line.split_once(':')?;
    let label = match normal_form(name).as_str() {
        "after" | "depends on" | "dependencies" | "blocked by" => Label::After,
        "file" | "files" => Label::Files,
        "for" | "assignee" => Label::For,
        "priority" => Label::Priority,
        "tag" | "tags" => Label::Tags,
        name if name == "criterion" || criteria::is_label(name) => Label::Criteria,
        _ => return None,
    };
    Some((label, value.trim().to_owned()))
}

pub(super) fn read(document: &Document, outline: &Outline, draft: &mut Draft) {
    let mut checklist = Checklist::read(document, outline, draft);
    checklist.nest_by_number();
    // One path may hold one plan after another.
    let title = normal_form(outline.title().unwrap_or_default());
    let (list, first) = (["plan", document.place, &title], draft.tasks.len());
    let is_fenced = fenced(&outline.lines);
    for item in &checklist.items {
        let mut task = checklist.task(item, split_number(&item.text), &list, draft);
        (task.group, task.has_no_alias) = (Some(document.place.to_owned()), true);
        task.parent_uid = item.parent.map(|parent| draft.tasks[first + parent].uid.clone());
        task.criteria.clear();
        let (mut body, mut rest) = (Vec::new(), &item.lines[..]);
        while let Some((&line, below)) = rest.split_first() {
            rest = below;
            let Some((label, value)) = labelled(outline.lines[line]).filter(|_| !is_fenced[line])
            else {
                body.push(outline.lines[line]);
                continue;
            };
            let below = below.iter().map(|line| outline.lines[*line]);
            let (values, taken) = values(outline.lines[line], value, below);
            rest = &rest[taken..];
            if let Err(doubt) = set(&mut task, label, &values) {
                draft.warn(&document.origin(line), doubt);
            }
        }
        task.body = dedented(&body);
        draft.tasks.push(task);
    }
    draft.report.passed_over += checklist.passed_over.len() as u64;
    // A label that has slipped out from under its task would otherwise be lost unseen.
    for pair in checklist.owners.windows(2).enumerate() {
        if let (before, [Some(_), None]) = pair
            && labelled(outline.lines[before + 1]).is_some()
        {
            draft
                .warn(&document.origin(before + 1), "this belongs to no task: indent it under one");
        }
    }
}

/// A label's values: the text after it and each bullet under it. Also how many lines those take.
fn values<'a>(
    label: &str,
    first: String,
    below: impl Iterator<Item = &'a str>,
) -> (Vec<String>, usize) {
    let (margin, heads_a_list) = (indent(label), first.is_empty() && list_item(label).is_none());
    let (mut values, mut taken) = (vec![first], 0);
    for line in below {
        let item = list_item(line);
        let is_listed = heads_a_list && item.is_some() && labelled(line).is_none();
        if !(line.is_empty() || indent(line) > margin || (is_listed && indent(line) == margin)) {
            break;
        }
        match (item, values.last_mut()) {
            (None, Some(last)) => *last += &format!(" {}", line.trim()),
            _ => values.extend(item.map(|item| split_box(item).1.to_owned())),
        }
        taken += 1;
    }
    (values.iter().filter_map(|value| text::optional(Some(value))).collect(), taken)
}

fn set(task: &mut DraftTask, label: Label, values: &[String]) -> Result<(), String> {
    let values = values.iter().filter(|value| !is_placeholder(value));
    let parts = values.clone().flat_map(|value| value.split([',', ';']));
    let parts = parts.map(str::trim).filter(|part| !part.is_empty());
    match label {
        Label::Criteria => task.criteria.extend(values.cloned()),
        Label::Files => task.files.extend(parts.flat_map(paths_in)),
        Label::Tags => task.tags.extend(parts.map(str::to_owned)),
        Label::For => task.assignee = parts.map(|name| name.replace(['@', '`'], "")).next(),
        Label::After => {
            let words = parts.flat_map(str::split_whitespace);
            let words = words.map(|word| word.trim_matches(['#', '`', '.']));
            let is_filler = |word: &str| ["and", "task", "tasks"].contains(&&*word.to_lowercase());
            task.after.extend(words.filter(|word| !is_filler(word)).map(str::to_owned));
        }
        Label::Priority => {
            for value in values {
                let unclear =
                    || format!("the priority {} is not from 0 to 4", text::quoted(value, 40));
                task.priority = Some(priority_named(value).ok_or_else(unclear)?);
            }
        }
    }
    Ok(())
}

/// The paths in backticks, or else the text without a remark such as `(new)`.
fn paths_in(part: &str) -> Vec<String> {
    match part.contains('`') {
        true => {
            part.split('`').skip(1).step_by(2).filter_map(|it| text::optional(Some(it))).collect()
        }
        false => Vec::from_iter(text::optional(part.split(" (").next())),
    }
}
