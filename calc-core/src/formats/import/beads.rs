//! Reading a beads `issues.jsonl`, or the output of `bd list --json`.

use std::collections::{BTreeSet, HashMap};

use serde_json::{Map, Value};

use super::draft::{Draft, DraftComment, DraftTask};
use super::row::{Row, report_discarded, section};
use super::{bad_line, criteria, json_lines, status_named};
use crate::base::ids::Uid;
use crate::base::text;
use crate::domain::task::LOWEST_PRIORITY;
use crate::{Result, TaskStatus, Timestamp};

/// The fields that follow the description in a task's body, with their headings.
const BODY_PARTS: [(&str, &str); 4] = [
    ("design", "Design"),
    ("acceptancecriteria", "Acceptance criteria"),
    ("notes", "Notes"),
    ("externalref", "External reference"),
];
const DELETED: &str = "tombstone";
const BOOKKEEPING: [&str; 7] = [
    "contenthash",
    "dependencycount",
    "dependentcount",
    "commentcount",
    "sourcerepo",
    "compactionlevel",
    "originalsize",
];

type Fields = Map<String, Value>;

/// The issues that `bd list --json` printed, if the text is that.
pub(super) fn issue_list(text: &str) -> Option<Vec<Fields>> {
    let is_own =
        |issue: &Fields| ["issue_type", "title"].iter().all(|key| issue.contains_key(*key));
    let issues: Vec<Fields> = serde_json::from_str(text).ok()?;
    (!issues.is_empty() && issues.iter().all(is_own)).then_some(issues)
}

/// Without a `list`, each line of the text is an issue.
pub(super) fn read(path: &str, text: &str, list: Option<Vec<Fields>>) -> Result<Draft> {
    let unit = if list.is_some() { "item" } else { "line" };
    let rows: Box<dyn Iterator<Item = _>> = match list {
        Some(issues) => Box::new((1..).zip(issues).map(Ok)),
        None => Box::new(json_lines::<Fields>(path, text)),
    };
    let mut draft = Draft::of("beads");
    let (mut places, mut discarded) = (HashMap::new(), BTreeSet::new());
    for row in rows {
        let (line, fields) = row?;
        // `_type` and `type` would have one key.
        let kind = fields.iter().find(|(name, _)| name.trim().eq_ignore_ascii_case("_type"));
        let kind = kind.and_then(|(_, kind)| Some(kind.as_str()?.trim().to_lowercase()));
        let fields = fields.into_iter().filter(|(name, _)| !name.eq_ignore_ascii_case("_type"));
        let (mut row, origin) = (Row::new(fields), format!("{path}, {unit} {line}"));
        let mut warn = |warning: String| draft.report.warnings.push(format!("{origin}: {warning}"));
        let skip = match kind.as_deref() {
            Some("memory") => {
                let parts =
                    Vec::from_iter(["key", "value"].iter().filter_map(|it| row.text(&[it])));
                draft.memories.extend((!parts.is_empty()).then(|| parts.join(": ")));
                continue;
            }
            Some("issue") | None => {
                let is_deleted =
                    row.peek("status").is_some_and(|it| it.eq_ignore_ascii_case(DELETED));
                let title = row
                    .text(&["title"])
                    .or(is_deleted.then(String::new))
                    .ok_or_else(|| bad_line(path, line, "the issue has no `title`"))?;
                row.discard(|key| BOOKKEEPING.contains(&key), &mut discarded);
                let task = task(row, title, &mut discarded, &mut warn);
                let task = DraftTask { origin: origin.clone(), ..task };
                let place = *places.entry(task.uid.clone()).or_insert(draft.tasks.len());
                if place < draft.tasks.len() {
                    let earlier = std::mem::replace(&mut draft.tasks[place], task);
                    format!("the same issue at {} is replaced by this one", earlier.origin)
                } else {
                    draft.tasks.push(task);
                    if !is_deleted {
                        continue;
                    }
                    "it was deleted".to_owned()
                }
            }
            Some(other) => format!("`{other}` is not a kind of line that CALC keeps"),
        };
        warn(format!("skipped one: {skip}"));
        draft.report.skipped += 1;
    }
    report_discarded(path, discarded, &mut draft);
    Ok(draft)
}

fn time(row: &mut Row, key: &str, warn: &mut impl FnMut(String)) -> Option<Timestamp> {
    let typed = row.text(&[key])?;
    typed.parse().map_err(|error| warn(format!("{error}, so it is left out"))).ok()
}

fn task(
    mut row: Row,
    title: String,
    discarded: &mut BTreeSet<String>,
    warn: &mut impl FnMut(String),
) -> DraftTask {
    let word = row.word(&["status"]).unwrap_or_else(|| "open".to_owned());
    let is_deleted = word == DELETED;
    let status = status_named(&word).or(is_deleted.then_some(TaskStatus::Dropped));
    let status = status.unwrap_or_else(|| {
        warn(format!("the status `{word}` is taken as todo"));
        TaskStatus::Todo
    });
    let priority = row.word(&["priority"]).and_then(|typed| {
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
    let accepted_when = row.peek("acceptancecriteria").unwrap_or_default();
    let mut body: Vec<String> = row.text(&["description"]).into_iter().collect();
    let criteria = match accepted_when.is_empty() {
        true => criteria::in_body(&body.concat()),
        false => criteria::listed(&accepted_when.lines().collect::<Vec<_>>()),
    };
    body.extend(BODY_PARTS.iter().filter_map(|(key, it)| Some(section(it, &row.text(&[key])?))));
    let (source_id, created_at) = (row.text(&["id"]), time(&mut row, "createdat", warn));
    // Two projects can both have a `bd-1`, so the creation time is part of the name.
    let name = source_id
        .as_deref()
        .map(str::to_lowercase)
        .unwrap_or_else(|| text::content_key(&[&title, &body.concat()]));
    let mut task = DraftTask {
        uid: Uid::of_content(&["beads", &name, &created_at.unwrap_or_default().to_string()]),
        source_id,
        title,
        criteria,
        status,
        is_only_an_update: is_deleted,
        reason: row.text(&["closereason", "deletereason"]).or_else(|| {
            (status == TaskStatus::Blocked || is_deleted).then(|| format!("{word} in beads"))
        }),
        not_before: row.peek("deferuntil").and_then(|typed| typed.parse().ok()),
        priority,
        tags: row.texts(&["labels"]),
        assignee: row.text(&["assignee"]),
        created_by: row.text(&["createdby", "owner"]),
        created_at,
        updated_at: time(&mut row, "updatedat", warn),
        closed_at: time(&mut row, "closedat", warn),
        ..DraftTask::default()
    };
    let kind = row.word(&["issuetype"]).filter(|kind| kind != "task");
    // What `bd ready` does not offer either.
    let is_set = |key| row.peek(key).is_some_and(|value| value.eq_ignore_ascii_case("true"));
    let held = match () {
        () if word == "pinned" || is_set("pinned") => Some("pinned"),
        () if kind.as_deref() == Some("gate") => Some("a gate"),
        () if is_set("istemplate") => Some("a template"),
        () if is_set("ephemeral") => Some("ephemeral"),
        () => None,
    };
    held.into_iter().for_each(|what| task.hold(format!("{what} in beads")));
    task.tags.extend(kind);
    for mut link in row.rows(&["dependencies"], "depends_on_id") {
        let Some(target) = link.text(&["dependsonid"]) else {
            warn("a dependency names no issue, and is left out".to_owned());
            continue;
        };
        match link.word(&["type"]).as_deref().unwrap_or("blocks").replace('_', "-").as_str() {
            "blocks" | "blocked-by" | "waits-for" => task.after.push(target),
            "conditional-blocks" => {
                task.hold(format!("it is needed only if {target} fails"));
                task.after.push(target);
            }
            "parent-child" | "parent" if task.parent.is_none() => task.parent = Some(target),
            other => body.push(format!("Linked ({other}): {target}")),
        }
        link.take(&["issueid"]);
        link.discard_rest("dependencies", discarded);
    }
    for mut comment in row.rows(&["comments"], "text") {
        let (by, at) = (comment.text(&["author"]), time(&mut comment, "createdat", warn));
        task.comments.extend(comment.text(&["text"]).map(|text| DraftComment { by, text, at }));
        comment.take(&["issueid"]);
        comment.discard_rest("comments", discarded);
    }
    DraftTask { body: row.into_body(body), ..task }
}
