//! Reading the output of `gh issue list --json`, with whichever fields were asked for.

use std::collections::BTreeSet;

use serde_json::Value;

use super::criteria;
use super::draft::{Draft, DraftComment, DraftTask};
use super::labels::{normal_form, status_named};
use super::row::{Row, key_of, report_discarded};
use super::source::Document;
use crate::TaskStatus::{Blocked, Done, Dropped, Todo};
use crate::base::text;
use crate::{Error, Result};

const BOOKKEEPING: [&str; 4] = ["id", "nodeid", "reactiongroups", "reactions"];

pub(super) fn is_issue_list(json: &Value) -> bool {
    let has = |issue: &Value, keys: &[&str]| {
        issue.as_object().is_some_and(|it| it.keys().any(|name| keys.contains(&&*key_of(name))))
    };
    // Another tracker's closed issues would be taken as open.
    let is_own =
        |issue| has(issue, &["number", "state", "url", "labels"]) && !has(issue, &["status"]);
    json.as_array().is_some_and(|issues| issues.iter().all(is_own))
}

pub(super) fn read(document: &Document, json: Value, draft: &mut Draft) -> Result<()> {
    let issues = Row::new([("issues".to_owned(), json)]).rows(&["issues"], "text");
    let (mut discarded, mut has_states) = (BTreeSet::new(), issues.is_empty());
    let mut tasks = Vec::new();
    for (place, mut row) in (1..).zip(issues) {
        let origin = format!("{}, item {place}", document.path);
        let title = row.text(&["title"]).ok_or_else(|| {
            let hint = "Nothing was imported. Run `gh issue list --json number,title,body,state`.";
            Error::invalid(format!("{origin}: the issue has no `title`"), hint)
        })?;
        if row.has("pullrequest") {
            draft.warn(&origin, "skipped one: it is a pull request");
            draft.report.skipped += 1;
            continue;
        }
        has_states |= row.has("state") || row.has("closed") || row.has("closedat");
        row.discard(|key| BOOKKEEPING.contains(&key), &mut discarded);
        let number =
            row.peek("number").or_else(|| Some(row.peek("url")?.rsplit('/').next()?.into()));
        let number = number.and_then(|number| number.parse::<u64>().ok());
        tasks.push((number, DraftTask { origin, ..task(row, number, title) }));
    }
    // gh lists the newest first.
    tasks.sort_by_key(|(number, _)| *number);
    for (_, mut task) in tasks {
        let id = task.source_id.as_deref().unwrap_or_default();
        task.uid = draft.uid_for("github", &[id, &normal_form(&task.title)]);
        if task.list.is_empty() {
            task.list = document.list(&[]);
        }
        draft.tasks.push(task);
    }
    if !has_states {
        draft.warn(document.path, "the issues have no `state`, so all are taken as open");
    }
    report_discarded(document.path, discarded, draft);
    Ok(())
}

fn task(mut row: Row, number: Option<u64>, title: String) -> DraftTask {
    row.take(&["number"]);
    let url = row.peek("url").unwrap_or_default().to_lowercase();
    let (state, why) = (row.word(&["state"]), row.word(&["statereason"]));
    let (is_marked_closed, closed_at) = (row.word(&["closed"]), row.time(&["closedat"]));
    let is_closed = match (state, is_marked_closed) {
        (Some(state), _) => state != "open",
        (None, Some(closed)) => closed == "true",
        (None, None) => closed_at.is_some(),
    };
    let why = why.filter(|why| is_closed && why != "completed").map(|why| why.replace('_', " "));
    let body = row.text(&["body"]).map(|body| body.replace("\r\n", "\n"));
    let mut assignees = row.texts(&["assignees", "assignee"]).into_iter();
    let mut task = DraftTask {
        // The repository, if the export names it, holds however the file is called.
        list: url.rsplit_once("/issues/").map(|it| text::content_key(&[it.0])).unwrap_or_default(),
        source_id: number.map(|number| format!("#{number}")),
        title,
        criteria: criteria::in_body(body.as_deref().unwrap_or_default()),
        status: match (is_closed, &why) {
            (false, _) => Todo,
            (true, None) => Done,
            (true, Some(_)) => Dropped,
        },
        reason: why,
        tags: row.texts(&["labels"]),
        assignee: assignees.next(),
        after: linked(&mut row, "blockedby"),
        parent: linked(&mut row, "parent").pop(),
        created_by: row.text(&["author", "user"]),
        created_at: row.time(&["createdat"]),
        updated_at: row.time(&["updatedat"]),
        closed_at,
        ..DraftTask::default()
    };
    let says_blocked =
        |label: &&String| label.rsplit([':', '/']).next().and_then(status_named) == Some(Blocked);
    if let Some(label) = task.tags.iter().find(says_blocked) {
        task.hold(format!("labelled {} on GitHub", text::quoted(label, 60)));
    }
    // The REST API gives only their count, which is a row with no body.
    for mut comment in row.rows(&["comments"], "count") {
        let (by, at) = (comment.text(&["author"]), comment.time(&["createdat"]));
        task.comments.extend(comment.text(&["body"]).map(|text| DraftComment { by, text, at }));
    }
    let mut parts = Vec::from_iter(body);
    parts.extend(assignees.map(|name| format!("Also named: {name}")));
    parts.extend(row.text(&["milestone"]).map(|name| format!("Milestone: {name}")));
    DraftTask { body: row.into_body(parts), ..task }
}

/// The ids in a field that holds an issue, a list of them, or such a list as its `nodes`.
fn linked(row: &mut Row, key: &str) -> Vec<String> {
    let issues = row.rows(&[key], "number").into_iter().flat_map(|mut issue| {
        if issue.has("nodes") { issue.rows(&["nodes"], "number") } else { vec![issue] }
    });
    issues.filter_map(|issue| Some(format!("#{}", issue.peek("number")?))).collect()
}
