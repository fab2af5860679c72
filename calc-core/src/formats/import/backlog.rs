//! Reading a Backlog.md project: a markdown file for each task and each decision.

use std::collections::HashMap;

use super::draft::{Draft, DraftTask};
use super::entries::{self, Genre};
use super::front_matter::{Field, fields};
use super::labels::{
    field, id_in, normal_form, priority_named, split_time, status_in, trim_joints,
};
use super::log_entries::DraftEntry;
use super::outline::front_matter_lines;
use super::recognise::ADR_FOLDERS;
use super::source::{Document, Files};
use super::{adr, criteria};
use crate::base::text;
use crate::formats::views::{fenced, heading};
use crate::{PathKind, Result, TaskStatus};

/// If two files have the same id, the one in the earlier folder keeps it.
pub(super) const TASK_FOLDERS: [&str; 4] = ["tasks", "completed", "drafts", "archive"];

/// What `config.yml` says.
pub(super) struct Settings {
    prefix: String,
    statuses: Vec<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { prefix: "task".to_owned(), statuses: Vec::new() }
    }
}

/// One file: its front matter or what stands for it, and the text below.
struct TaskFile<'a> {
    name: &'a str,
    fields: Vec<Field>,
    body: Vec<&'a str>,
}

/// `inside` is the path of each file from the project's folder.
pub(super) fn read(
    files: &mut Files,
    folder: &str,
    mut inside: Vec<String>,
    draft: &mut Draft,
) -> Result<()> {
    let area = |path: &str| path.split('/').next().unwrap_or_default().to_lowercase();
    inside.sort_by_cached_key(|path| {
        let place = TASK_FOLDERS.iter().position(|name| *name == area(path));
        let name = path.rsplit('/').next().unwrap_or_default();
        (
            place,
            numbers(name.split(" - ").next().unwrap_or(name)),
            path.matches('/').count(),
            path.clone(),
        )
    });
    let at_root = ["/..", ""].map(|up| format!("{folder}{up}/backlog.config.yml"));
    let mut settings = match at_root.iter().find(|path| files.kind(path) == PathKind::File) {
        Some(path) => Settings::read(path, &files.text(path)?, draft),
        None => Settings::default(),
    };
    for (done, name) in inside.iter().enumerate() {
        (files.progress)("reading files", done as u64, inside.len() as u64);
        let (path, lower) = (format!("{folder}/{name}"), name.to_lowercase());
        let is_sheet = lower.ends_with(".md") && !lower.ends_with("readme.md");
        let holds_tasks =
            TASK_FOLDERS.contains(&&*area(name)) && !lower.starts_with("archive/milestones");
        match area(name).as_str() {
            "config.yml" | "config.yaml" => {
                settings = Settings::read(&path, &files.text(&path)?, draft)
            }
            "decisions" if is_sheet => adr::read(&Document::new(&path, &files.text(&path)?), draft),
            area if is_sheet && holds_tasks => {
                task(&path, &files.text(&path)?, area, &settings, draft)
            }
            _ => draft.warn(
                &format!("{path}, line 1"),
                "skipped the file: it is not a task or a decision",
            ),
        }
    }
    settings.spell_links_as_ids(draft);
    let list = text::content_key(&[&files.place(folder)?]);
    draft.tasks.iter_mut().for_each(|task| task.list.clone_from(&list));
    Ok(())
}

/// `[3, 1]` for `task-003.01`.
pub(super) fn numbers(id: &str) -> Vec<u64> {
    id.split(|c: char| !c.is_ascii_digit()).filter_map(|number| number.parse().ok()).collect()
}

impl Settings {
    fn read(path: &str, text: &str, draft: &mut Draft) -> Self {
        let mut settings = Self::default();
        for field in fields(&text.lines().collect::<Vec<_>>()) {
            match field.name.replace('_', "").as_str() {
                "taskprefix" if !field.values.is_empty() => settings.prefix = field.text(),
                "statuses" => {
                    settings.statuses = field.values.iter().map(|name| normal_form(name)).collect()
                }
                "onstatuschange" => draft.warn(
                    &format!("{path}, line {}", field.line),
                    format!("CALC does not run this: {}", text::one_line(&field.typed, 400)),
                ),
                _ => {}
            }
        }
        settings
    }

    /// Maps a custom status by the position of its column: first, last or in between.
    fn guess(&self, word: &str) -> TaskStatus {
        match self.statuses.iter().position(|status| *status == normal_form(word)) {
            None | Some(0) => TaskStatus::Todo,
            Some(place) if place + 1 == self.statuses.len() => TaskStatus::Done,
            Some(_) => TaskStatus::Doing,
        }
    }

    /// `3`, `TASK-3` and `task-003` are one id, and so is `back-3` where that is the prefix.
    fn key(&self, id: &str) -> (String, Vec<u64>) {
        let prefix = id.trim_end_matches(|c: char| !c.is_alphabetic()).to_lowercase();
        let is_usual = prefix == "task" || prefix.eq_ignore_ascii_case(&self.prefix);
        (if is_usual { String::new() } else { prefix }, numbers(id))
    }

    fn spell_links_as_ids(&self, draft: &mut Draft) {
        let mut spellings = HashMap::new();
        for id in draft.tasks.iter_mut().filter_map(|task| task.source_id.as_mut()) {
            *id = spellings.entry(self.key(id)).or_insert_with(|| id.clone()).clone();
        }
        for link in
            draft.tasks.iter_mut().flat_map(|task| task.after.iter_mut().chain(&mut task.parent))
        {
            if let Some(id) = spellings.get(&self.key(link)) {
                link.clone_from(id);
            }
        }
    }
}

impl<'a> TaskFile<'a> {
    fn read(path: &'a str, text: &'a str) -> Self {
        let lines: Vec<&str> = text.lines().map(str::trim_end).collect();
        let (front, rest) = lines.split_at(front_matter_lines(&lines));
        let name = path.rsplit('/').next().unwrap_or(path);
        let name = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
        let fields = fields(&front[..front.len().saturating_sub(1)]);
        let mut task_file = Self { name, fields, body: Vec::new() };
        for (place, (line, is_fenced)) in rest.iter().zip(fenced(rest)).enumerate() {
            let is_marker = ["<!-- section:", "<!-- ac:", "<!-- dod:"].iter().any(|marker| {
                line.trim().to_lowercase().starts_with(marker) && line.ends_with("-->")
            });
            if is_fenced || !(is_marker || task_file.take_field(line, front.len() + place + 1)) {
                task_file.body.push(line);
            }
        }
        task_file
    }

    /// Takes a first heading or a `**Status:**` line for the field that the front matter lacks.
    fn take_field(&mut self, typed: &str, line: usize) -> bool {
        const NAMES: [&str; 7] =
            ["status", "priority", "assignee", "labels", "dependencies", "created", "date"];
        let (name, values) = match (heading(typed), field(typed)) {
            (Some((1, title)), _) => ("title".to_owned(), vec![without_id(title).to_owned()]),
            (_, Some((name, value))) if NAMES.contains(&name.as_str()) && !value.is_empty() => {
                let values = value
                    .split(',')
                    .filter(|value| !super::task_line::is_placeholder(value.trim()));
                (name, values.map(|value| value.trim().to_owned()).collect())
            }
            _ => return false,
        };
        let is_new = self.get(&name).is_none();
        self.fields.extend(is_new.then(|| Field { name, line, values, typed: typed.to_owned() }));
        is_new
    }

    fn get(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.name == name)
    }

    fn text(&self, name: &str) -> Option<String> {
        text::optional(Some(&self.get(name)?.text()))
    }

    /// From the front matter, or else from a name such as `task-2 - Title`.
    fn id(&self) -> Option<String> {
        let parts = || self.name.match_indices([' ', '-', '_']).map(|(end, _)| &self.name[..end]);
        let named =
            || parts().chain([self.name]).find_map(|start| id_in(start, false)).map(str::to_owned);
        self.text("id").or_else(named)
    }

    fn title(&self) -> String {
        let named =
            || self.name.split_once(" - ").map_or(self.name, |(_, title)| title).replace('-', " ");
        text::one_line(&self.text("title").unwrap_or_else(named), usize::MAX)
    }
}

/// `Task 3: Title` or `task-3 - Title`, without its start.
fn without_id(heading: &str) -> &str {
    let is_id = |start: &str| id_in(&start.trim().replace(' ', "-"), false).is_some();
    let splits = [":", " - ", " — "].into_iter().filter_map(|joint| heading.split_once(joint));
    splits
        .filter(|(start, _)| is_id(start))
        .map(|(_, title)| trim_joints(title))
        .next()
        .unwrap_or(heading)
}

/// Whether a file by itself is one task.
pub(super) fn is_task_file(document: &Document) -> bool {
    let Document { path, text, .. } = *document;
    let lines: Vec<&str> = text.lines().take(200).collect();
    let front = fields(&lines[..front_matter_lines(&lines)]);
    let has = |name| front.iter().any(|field| field.name == name);
    let named = path.rsplit('/').next().and_then(|name| id_in(name.split_once(" - ")?.0, false));
    let is_decision = ADR_FOLDERS.contains(&document.folder_name())
        || front.iter().any(|it| it.name == "id" && entries::decision_number(&it.text()).is_some());
    (has("id") && has("status") && !is_decision)
        || named.is_some_and(|id| entries::decision_number(id).is_none())
}

/// `area` is the folder of the project that the file is in.
pub(super) fn task(path: &str, text: &str, area: &str, settings: &Settings, draft: &mut Draft) {
    let (task_file, origin) = (TaskFile::read(path, text), format!("{path}, line 1"));
    let (source_id, title) = (task_file.id(), task_file.title());
    if title.is_empty() || (source_id.is_none() && task_file.get("status").is_none()) {
        return draft.warn(&origin, "skipped the file: it has no id and no status");
    }
    let uid = draft.uid_for(
        "backlog",
        &[&normal_form(source_id.as_deref().unwrap_or_default()), &normal_form(&title)],
    );
    let (mut task, mut kept) =
        (DraftTask { uid, origin, source_id, title, ..DraftTask::default() }, Vec::new());
    for field in task_file.fields.iter().filter(|field| !field.values.is_empty()) {
        let doubt = take(&mut task, field, settings, &mut kept);
        doubt.iter().for_each(|doubt| draft.warn(&format!("{path}, line {}", field.line), doubt));
    }
    let by_folder = match area {
        _ if task.status.is_closed() => None,
        "completed" => Some((TaskStatus::Done, "completed")),
        "archive" => Some((TaskStatus::Dropped, "archived")),
        "drafts" => Some((TaskStatus::Blocked, "a draft")),
        _ => None,
    };
    if let Some((status, what)) = by_folder {
        (task.status, task.reason) = (status, Some(format!("{what} in Backlog.md")));
        draft.warn(&task.origin, format!("it is {what}, so it is taken as {status}"));
    } else if task_file.text("status").is_none() {
        draft.warn(&task.origin, "it has no status, and is taken as todo");
    }
    task.criteria = criteria::in_body(&task_file.body.join("\n"));
    task.body = format!("{}\n\n{}", task_file.body.join("\n").trim(), kept.join("\n"));
    draft.tasks.push(task);
}

/// Returns what had to be guessed. A field that a task has no place for goes into `kept`, as text.
fn take<'a>(
    task: &mut DraftTask,
    field: &'a Field,
    settings: &Settings,
    kept: &mut Vec<&'a str>,
) -> Option<String> {
    let (name, value) = (field.name.replace('_', ""), field.text());
    let (time, shown) = (split_time(&value).map(|(at, _)| at), text::one_line(&value, 60));
    match name.as_str() {
        "id" | "title" => {}
        "status" => match status_in(&value) {
            Some(status) => task.status = status,
            None if value.eq_ignore_ascii_case("draft") => {}
            None => {
                task.status = settings.guess(&value);
                kept.push(&field.typed);
                return Some(format!("the status `{shown}` is taken as {}", task.status));
            }
        },
        "assignee" | "assignees" => {
            task.assignee = field.values.first().cloned();
            kept.extend((field.values.len() > 1).then_some(&*field.typed));
        }
        "modifiedfiles" => task.files.clone_from(&field.values),
        "labels" | "tags" => task.tags.clone_from(&field.values),
        "dependencies" => {
            let ids = field.values.iter().flat_map(|ids| ids.split(','));
            task.after = ids.map(|id| id.trim().to_owned()).collect()
        }
        "parenttaskid" | "parent" => task.parent = Some(value),
        "reporter" => task.created_by = Some(value.trim_start_matches('@').to_owned()),
        "priority" if priority_named(&value).is_some() => task.priority = priority_named(&value),
        "createddate" | "created" if time.is_some() => task.created_at = time,
        "updateddate" | "updated" if time.is_some() => task.updated_at = time,
        "priority" | "createddate" | "created" | "updateddate" | "updated" => {
            kept.push(&field.typed);
            return Some(format!("the {} `{shown}` is unclear, and stays in the body", field.name));
        }
        _ => kept.push(&field.typed),
    }
    None
}

/// A file with one decision, and the status that its fields give.
pub(super) fn decision(path: &str, text: &str) -> (DraftEntry, Option<String>) {
    let task_file = TaskFile::read(path, text);
    let mut entry = entries::entry(
        format!("{path}, line 1"),
        &task_file.title(),
        &task_file.body,
        Genre::Decisions,
    );
    entry.number = task_file.id().and_then(|id| entries::decision_number(&id)).or(entry.number);
    entry.at =
        task_file.text("date").and_then(|date| split_time(&date)).map(|(at, _)| at).or(entry.at);
    let others = task_file.fields.iter().filter(|field| !["id", "title"].contains(&&*field.name));
    let others: Vec<&str> = others.map(|field| &*field.typed).collect();
    entry.body = format!("{}\n\n{}", entry.body, others.join("\n")).trim().to_owned();
    (entry, task_file.text("status"))
}
