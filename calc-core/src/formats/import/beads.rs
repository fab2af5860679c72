//! Reading a beads `issues.jsonl`.

use std::collections::HashMap;

use serde_json::{Map, Value};

use super::draft::{Draft, DraftComment, DraftTask};
use super::{bad_line, json_lines, status_named};
use crate::base::ids::Uid;
use crate::base::text;
use crate::domain::task::LOWEST_PRIORITY;
use crate::{Result, TaskStatus, Timestamp};

/// The fields that follow the description in a task's body, with their headings.
const BODY_PARTS: [(&str, &str); 4] = [
    ("design", "Design"),
    ("acceptance_criteria", "Acceptance criteria"),
    ("notes", "Notes"),
    ("external_ref", "External reference"),
];

/// One JSON object, with its keys in lower case.
struct Row(Map<String, Value>);

impl Row {
    fn new(fields: Map<String, Value>) -> Self {
        Self(fields.into_iter().map(|(key, value)| (key.trim().to_lowercase(), value)).collect())
    }

    fn text(&self, key: &str) -> Option<String> {
        match self.0.get(key)? {
            Value::Null => None,
            Value::String(text) => text::optional(Some(text)),
            other => Some(other.to_string()),
        }
    }

    fn word(&self, key: &str) -> Option<String> {
        self.text(key).map(|word| word.to_lowercase())
    }

    fn items(&self, key: &str) -> &[Value] {
        match self.0.get(key) {
            None | Some(Value::Null) => &[],
            Some(Value::Array(items)) => items,
            Some(single) => std::slice::from_ref(single),
        }
    }

    /// The objects in a list. A bare value stands for an object with only `main_key`.
    fn rows(&self, key: &str, main_key: &str) -> Vec<Self> {
        let row = |item: &Value| {
            Self::new(
                item.as_object()
                    .cloned()
                    .unwrap_or_else(|| Map::from_iter([(main_key.to_owned(), item.clone())])),
            )
        };
        self.items(key).iter().map(row).collect()
    }

    fn time(&self, key: &str, warn: &mut impl FnMut(String)) -> Option<Timestamp> {
        self.text(key)?
            .parse()
            .map_err(|error| warn(format!("{error}, so `{key}` is left out")))
            .ok()
    }
}

pub(super) fn read(path: &str, text: &str) -> Result<Draft> {
    let mut draft = Draft::of("beads");
    let mut places = HashMap::new();
    for row in json_lines(path, text) {
        let (line, row) = row.map(|(line, fields)| (line, Row::new(fields)))?;
        let origin = format!("{path}, line {line}");
        let mut warn = |warning: String| draft.report.warnings.push(format!("{origin}: {warning}"));
        let skip = match (row.word("_type").as_deref(), row.word("status").as_deref()) {
            (Some("memory"), _) => {
                let parts: Vec<String> =
                    ["key", "value"].iter().filter_map(|key| row.text(key)).collect();
                draft.memories.extend((!parts.is_empty()).then(|| parts.join(": ")));
                continue;
            }
            (Some("issue") | None, Some("tombstone")) => "it was deleted".to_owned(),
            (Some("issue") | None, _) => {
                let title = row
                    .text("title")
                    .ok_or_else(|| bad_line(path, line, "the issue has no `title`"))?;
                let task = DraftTask { origin: origin.clone(), ..task(&row, title, &mut warn) };
                let place = *places.entry(task.uid.clone()).or_insert(draft.tasks.len());
                if place == draft.tasks.len() {
                    draft.tasks.push(task);
                    continue;
                }
                let earlier = std::mem::replace(&mut draft.tasks[place], task);
                format!("the same issue at {} is replaced by this one", earlier.origin)
            }
            (Some(other), _) => format!("`{other}` is not a kind of line that CALC keeps"),
        };
        warn(format!("skipped one: {skip}"));
        draft.report.skipped += 1;
    }
    Ok(draft)
}

fn task(row: &Row, title: String, warn: &mut impl FnMut(String)) -> DraftTask {
    let word = row.word("status").unwrap_or_else(|| "open".to_owned());
    let status = status_named(&word).unwrap_or_else(|| {
        warn(format!("the status `{word}` is taken as todo"));
        TaskStatus::Todo
    });
    let priority = row.word("priority").and_then(|typed| {
        let priority = typed
            .trim_start_matches('p')
            .parse()
            .ok()
            .filter(|priority| *priority <= LOWEST_PRIORITY);
        priority.or_else(|| {
            warn(format!("the priority {typed} is not from 0 to 4, so the default applies"));
            None
        })
    });
    let mut body: Vec<String> = row.text("description").into_iter().collect();
    body.extend(
        BODY_PARTS
            .iter()
            .filter_map(|(key, heading)| Some(format!("## {heading}\n\n{}", row.text(key)?))),
    );
    let (source_id, created_at) = (row.text("id"), row.time("created_at", warn));
    // Two projects can both have a `bd-1`, so the creation time is part of the name.
    let name = source_id
        .as_deref()
        .map(str::to_lowercase)
        .unwrap_or_else(|| text::content_key(&[&title, &body.concat()]));
    let mut task = DraftTask {
        uid: Uid::of_content(&["beads", &name, &created_at.unwrap_or_default().to_string()]),
        source_id,
        title,
        status,
        reason: row
            .text("close_reason")
            .or((status == TaskStatus::Blocked).then(|| format!("{word} in beads"))),
        priority,
        tags: row.rows("labels", "name").iter().filter_map(|label| label.text("name")).collect(),
        assignee: row.text("assignee"),
        created_by: row.text("created_by").or(row.text("owner")),
        created_at,
        updated_at: row.time("updated_at", warn),
        closed_at: row.time("closed_at", warn),
        ..DraftTask::default()
    };
    task.tags.extend(row.word("issue_type").filter(|kind| kind != "task"));
    for link in row.rows("dependencies", "depends_on_id") {
        let Some(target) = link.text("depends_on_id") else {
            warn("a dependency names no issue, and is left out".to_owned());
            continue;
        };
        match link.word("type").as_deref().unwrap_or("blocks").replace('_', "-").as_str() {
            "blocks" | "blocked-by" | "conditional-blocks" | "waits-for" => task.after.push(target),
            "parent-child" | "parent" if task.parent.is_none() => task.parent = Some(target),
            other => body.push(format!("Linked ({other}): {target}")),
        }
    }
    for comment in row.rows("comments", "text") {
        let (by, at) = (comment.text("author"), comment.time("created_at", warn));
        task.comments.extend(comment.text("text").map(|text| DraftComment { by, text, at }));
    }
    DraftTask { body: body.join("\n\n"), ..task }
}
