//! Reading a Task Master `tasks.json`: one list of tasks, or one for each tag.

use std::collections::HashSet;

use serde_json::Value;

use super::draft::{Draft, DraftTask};
use super::labels::{normal_form, priority_named};
use super::row::{Row, key_of, section};
use super::source::Document;
use super::{criteria, status_named};
use crate::TaskStatus::{Done, Dropped};
use crate::base::text;
use crate::{Error, Result};

const DEFAULT_TAG: &str = "master";

fn tasks_in(value: &Value) -> Option<&Vec<Value>> {
    value.as_object()?.iter().find(|(name, _)| key_of(name) == "tasks")?.1.as_array()
}

/// Each tag with its tasks, the default one first.
pub(super) fn lists(json: &Value) -> Vec<(&str, &Vec<Value>)> {
    let tags = json["tags"].as_object().into_iter().chain(json.as_object()).flatten();
    let tagged = tags.filter_map(|(tag, value)| Some((tag.as_str(), tasks_in(value)?)));
    let untagged = tasks_in(json).or(json.as_array()).map(|tasks| (DEFAULT_TAG, tasks));
    let mut lists: Vec<_> = untagged.into_iter().chain(tagged).collect();
    lists.sort_by_key(|(tag, _)| !tag.eq_ignore_ascii_case(DEFAULT_TAG));
    lists
}

pub(super) fn read(document: &Document, json: &Value, draft: &mut Draft) -> Result<()> {
    for (tag, tasks) in lists(json) {
        let tag = text::one_line(tag, 60).to_lowercase();
        add(document, &tag, tasks.clone(), None, draft)?;
    }
    Ok(())
}

/// Adds sibling tasks. `parent` is a place in the draft.
fn add(
    document: &Document,
    tag: &str,
    tasks: Vec<Value>,
    parent: Option<usize>,
    draft: &mut Draft,
) -> Result<()> {
    let above = parent.and_then(|parent| draft.tasks[parent].source_id.clone());
    let full_id = |id: String| match &above {
        Some(above) if id.parse::<u64>().is_ok() => format!("{above}.{id}"),
        _ => id,
    };
    let mut rows = Row::new([("tasks".to_owned(), tasks.into())]).rows(&["tasks"], "title");
    let ids = (1..).zip(&mut rows).map(|(at, row)| row.text(&["id"]).unwrap_or(format!("{at}")));
    let ids: Vec<String> = ids.map(full_id).collect();
    let siblings: HashSet<&String> = ids.iter().collect();
    for (mut row, id) in rows.into_iter().zip(&ids) {
        let origin = format!("{}, task {tag}:{}", document.path, text::one_line(id, 60));
        let title = row.text(&["title", "name", "description"]).ok_or_else(|| {
            Error::invalid(format!("{origin}: it has no `title`"), "Nothing was imported. Add one.")
        })?;
        let mut task = DraftTask {
            uid: draft.uid_for("task master", &[tag, &normal_form(id), &normal_form(&title)]),
            list: document.list(&[tag]),
            group: Some(tag.to_owned()),
            may_be_renumbered: true,
            source_id: Some(id.clone()),
            title: text::one_line(&title, usize::MAX),
            priority: row.peek("priority").and_then(|word| priority_named(&word)),
            tags: row.texts(&["tags"]),
            assignee: row.text(&["assignee"]),
            created_at: row.time(&["createdat"]),
            updated_at: row.time(&["updatedat"]),
            origin,
            ..DraftTask::default()
        };
        if task.priority.is_some() {
            row.take(&["priority"]);
        }
        row.take(&["parenttaskid", "parentid"]);
        task.tags.extend((tag != DEFAULT_TAG).then(|| tag.to_owned()));
        let word = row.word(&["status"]).unwrap_or_else(|| "pending".to_owned());
        task.take_status(&word, status_named(&word), "Task Master", draft);
        // A sub-task names a sibling by its number alone.
        let sibling =
            |id: String| Some(full_id(id.clone())).filter(|it| siblings.contains(it)).unwrap_or(id);
        task.after = row.texts(&["dependencies"]).into_iter().map(sibling).collect();
        if let Some(parent) = parent.map(|parent| &draft.tasks[parent]) {
            task.parent_uid = Some(parent.uid.clone());
            task.priority = task.priority.or(parent.priority);
            match parent.status {
                Dropped if !task.status.is_closed() => task.status = Dropped,
                Done => task.hold("its parent is done in Task Master".to_owned()),
                _ => {}
            }
        }
        let accepted_when = row.texts(&["acceptancecriteria"]);
        let lines = |text: &String| criteria::listed(&text.lines().collect::<Vec<_>>());
        task.criteria = accepted_when.iter().flat_map(lines).collect();
        let mut body = Vec::from_iter(row.text(&["description"]));
        for (key, heading) in [("details", "Details"), ("teststrategy", "Test strategy")] {
            body.extend(row.text(&[key]).map(|text| section(heading, &text)));
        }
        let subtasks = row.take(&["subtasks"]);
        draft.tasks.push(DraftTask { body: row.into_body(body), ..task });
        add(document, tag, subtasks, Some(draft.tasks.len() - 1), draft)?;
    }
    Ok(())
}
