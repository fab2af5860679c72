//! Reading a tracker's CSV export: Jira's, and others that name their columns as plainly.

use std::collections::{BTreeSet, HashMap};

use csv::{ReaderBuilder, StringRecord};

use super::criteria;
use super::draft::{Draft, DraftComment, DraftTask};
use super::labels::{normal_form, priority_named, status_in};
use super::row::{Row, key_of, report_discarded, section, time_in};
use super::source::Document;
use super::task_line::is_placeholder;
use crate::TaskStatus::{Done, Dropped, Todo};
use crate::{Error, Result};

/// Each list has the keys of the columns that hold one thing, the best first.
const TITLE: [&str; 9] =
    ["summary", "title", "taskname", "task", "subject", "cardname", "name", "item", "todo"];
const ID: [&str; 8] =
    ["issuekey", "workitemkey", "key", "id", "taskid", "issueid", "number", "iid"];
const STATUS: [&str; 5] = ["status", "state", "sectioncolumn", "listname", "progress"];
const CLOSED_AT: [&str; 6] =
    ["resolved", "completedat", "completed", "closedat", "closedatutc", "closed"];
const PARENT: [&str; 6] =
    ["parentkey", "parent", "parentid", "parentissue", "parenttask", "customfieldepiclink"];
const AFTER: [&str; 5] =
    ["inwardissuelinkblocks", "blockedby", "blockedbydependencies", "dependson", "dependencies"];
/// The starts of the keys of columns that say nothing about the work.
const BOOKKEEPING: [&str; 12] = [
    "projectkey",
    "projecttype",
    "projectlead",
    "projectdescription",
    "projecturl",
    "watchers",
    "votes",
    "lastviewed",
    "assigneeid",
    "reporterid",
    "creatorid",
    "customfieldrank",
];
/// A title and some blank rows may stand above the header.
const HEADER_WITHIN: usize = 10;

fn records(text: &str, delimiter: u8) -> impl Iterator<Item = StringRecord> {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false).flexible(true);
    // Valid UTF-8 in rows of any length gives the reader nothing to refuse.
    builder.from_reader(text.as_bytes()).into_records().flatten()
}

/// The delimiter, and the place of the row that names a title column and the most others.
fn header(text: &str) -> Option<(u8, usize, StringRecord)> {
    let rows = [b',', b';', b'\t'].into_iter().flat_map(|delimiter| {
        let rows = records(text, delimiter).take(HEADER_WITHIN).enumerate();
        rows.map(move |(place, row)| (delimiter, place, row))
    });
    let count = |row: &StringRecord, keys: &[&str]| {
        usize::from(row.iter().any(|name| keys.contains(&&*key_of(name))))
    };
    let headers = rows.filter(|(.., row)| count(row, &TITLE) > 0);
    headers.min_by_key(|(_, place, row)| (2 - count(row, &ID) - count(row, &STATUS), *place))
}

/// Whether it has a column of titles, but could as well be a list of people or prices.
pub(super) fn is_unclear(text: &str) -> bool {
    !header(text).is_none_or(|(.., names)| {
        let has = |keys: &[&str]| names.iter().any(|name| keys.contains(&&*key_of(name)));
        has(&["issuekey", "issueid", "issuetype", "workitemtype", "taskid", "task", "taskname"])
            || (has(&["summary", "title", "subject"]) && has(&STATUS))
            || (has(&STATUS) && has(&["assignee", "priority", "listname"]))
    })
}

pub(super) fn read(document: &Document, draft: &mut Draft) -> Result<()> {
    let Document { path, text, .. } = *document;
    let (delimiter, place, names) = header(text).ok_or_else(|| {
        let hint = "Name it Summary, Title or Task. Columns are known by their English names.";
        Error::invalid(format!("{path} has no header with a column of titles"), hint)
    })?;
    let (mut discarded, mut last) = (BTreeSet::new(), None);
    // Jira names a parent by a number of its own, and Asana by its title.
    let (mut ids, mut blocks) = (HashMap::new(), HashMap::<String, Vec<String>>::new());
    for record in records(text, delimiter).skip(place + 1) {
        let Some(position) = record.position() else { continue };
        // A row's position is before any blank lines above it.
        let rest = text.get(position.byte() as usize..).unwrap_or_default();
        let blank = rest.len() - rest.trim_start_matches('\n').len();
        let origin = format!("{path}, line {}", position.line() as usize + blank);
        last = Some((origin.clone(), rest, record.iter().any(|cell| cell.contains('\n'))));
        if record.iter().map(key_of).eq(names.iter().map(key_of)) {
            continue;
        }
        if record.iter().skip(names.len()).any(|cell| !cell.trim().is_empty()) {
            let hint = "Nothing was imported. Put quotes around a cell that holds the delimiter.";
            return Err(Error::invalid(format!("{origin}: more cells than the header has"), hint));
        }
        let cells = names.iter().zip(&record).filter(|(_, cell)| !cell.trim().is_empty());
        let cells: Vec<_> = cells.map(|(name, cell)| (name.trim().into(), cell.into())).collect();
        if cells.is_empty() {
            continue;
        }
        let mut row = Row::new(cells);
        let title_key = TITLE.into_iter().find(|key| names.iter().any(|it| key_of(it) == *key));
        let Some(title) = row.text(title_key.as_slice()).filter(|it| !it.starts_with("```")) else {
            draft.warn(&origin, "skipped one: the row has no title");
            draft.report.skipped += 1;
            continue;
        };
        row.discard(|key| BOOKKEEPING.iter().any(|start| key.starts_with(start)), &mut discarded);
        let source_id = row.text(&ID);
        // Such as a row of totals, or a remark under the table.
        if source_id.is_none() && !ids.is_empty() && !STATUS.iter().any(|key| row.has(key)) {
            draft.warn(&origin, "skipped one: the row has no id and no status");
            draft.report.skipped += 1;
            continue;
        }
        if let Some(id) = &source_id {
            for other in row.text(&["issueid"]).into_iter().chain([title.clone()]) {
                ids.entry(other).or_insert_with(|| id.clone());
            }
            for later in row.texts(&["outwardissuelinkblocks"]) {
                blocks.entry(later).or_default().push(id.clone());
            }
        }
        let task = DraftTask { origin, source_id, title, ..DraftTask::default() };
        add(document, task, row, draft);
    }
    if let Some((origin, rest, true)) = last
        && rest.matches('"').count() % 2 == 1
    {
        let hint = "Nothing was imported. Close the quote, or export the file again.";
        return Err(Error::invalid(format!("{origin}: a quote is never closed"), hint));
    }
    for task in &mut draft.tasks {
        task.after
            .extend(task.source_id.as_ref().and_then(|id| blocks.remove(id)).unwrap_or_default());
        for link in task.after.iter_mut().chain(&mut task.parent) {
            *link = ids.get(link).unwrap_or(link).clone();
        }
    }
    report_discarded(path, discarded, draft);
    Ok(())
}

fn add(document: &Document, mut task: DraftTask, mut row: Row, draft: &mut Draft) {
    let id = normal_form(task.source_id.as_deref().unwrap_or_default());
    // A key such as SHOP-1 names an issue wherever it is; a row's number does not.
    let is_key = row.has("issuetype") && id.contains('-');
    let title = if is_key { String::new() } else { normal_form(&task.title) };
    (task.uid, task.list) = (draft.uid_for("csv", &[&id, &title]), document.list(&[]));
    let items = |cells: Vec<String>| -> Vec<String> {
        let items = cells.iter().flat_map(|cell| cell.split([',', ';'])).map(str::trim);
        items.filter(|item| !is_placeholder(item)).map(str::to_owned).collect()
    };
    task.title = crate::base::text::one_line(&task.title, usize::MAX);
    task.tags = items(row.texts(&["labels", "tags"]));
    let kind = row.word(&["issuetype", "worktype", "workitemtype"]);
    task.tags.extend(kind.filter(|kind| !["task", "subtask"].contains(&&*key_of(kind))));
    (task.after, task.parent) = (items(row.texts(&AFTER)), row.text(&PARENT));
    task.priority = row.peek("priority").and_then(|word| priority_named(&word));
    if task.priority.is_some() {
        row.take(&["priority"]);
    }
    task.assignee = row.text(&["assignee", "assignedto", "owner"]);
    task.created_by = row.text(&["reporter", "creator", "author", "createdby"]);
    task.created_at = row.time(&["created", "createdat", "createdatutc", "createddate"]);
    task.updated_at = row.time(&["updated", "updatedat", "updatedatutc", "lastmodified"]);
    take_status(&mut task, &mut row, draft);
    task.comments = row.texts(&["comment", "comments"]).into_iter().map(comment).collect();
    let mut body = Vec::from_iter(row.text(&["description", "carddescription", "notes", "body"]));
    let accepted_when = row.text(&["acceptancecriteria", "customfieldacceptancecriteria"]);
    body.extend(accepted_when.map(|text| section("Acceptance criteria", &text)));
    let body_text = body.join("\n\n");
    // In Jira's markup, `#` starts an item of a numbered list.
    task.criteria =
        criteria::in_body(&if is_key { body_text.replace("\n# ", "\n- ") } else { body_text });
    draft.tasks.push(DraftTask { body: row.into_body(body), ..task });
}

/// A team names its own statuses, so the category and the resolution decide where there are any.
fn take_status(task: &mut DraftTask, row: &mut Row, draft: &mut Draft) {
    let is_ticked = |cell: String| ["true", "yes", "x"].contains(&&*cell.to_lowercase());
    let is_ticked = ["done", "completed"].iter().filter_map(|key| row.peek(key)).any(is_ticked);
    task.closed_at = row.time(&CLOSED_AT);
    let word = row.text(&STATUS);
    let named = word.as_deref().map_or(Some(Todo), status_in);
    let category = row.text(&["statuscategory"]).and_then(|word| status_in(&word));
    let resolution = row.word(&["resolution"]).filter(|word| word != "unresolved");
    let is_over = is_ticked || task.closed_at.is_some() || resolution.is_some();
    let is_refused = |word: &String| {
        status_in(word) == Some(Dropped)
            || ["duplicate", "cannotreproduce"].contains(&&*key_of(word))
    };
    let status = match (named, category) {
        (Some(status), Some(Done)) if !status.is_closed() => Some(Done),
        (Some(Done), Some(open)) if !is_over => Some(open),
        (Some(_), None) if is_over && word.is_none() => Some(Done),
        _ => named.or(category).or(is_over.then_some(Done)),
    };
    task.take_status(word.as_deref().unwrap_or_default(), status, "the export", draft);
    if task.status == Done && resolution.as_ref().is_some_and(is_refused) {
        (task.status, task.reason) = (Dropped, resolution);
    }
}

/// Jira writes a comment as `time;author;text`.
fn comment(cell: String) -> DraftComment {
    let parts: Vec<&str> = cell.splitn(3, ';').collect();
    match (time_in(parts[0]), &parts[1..]) {
        (Some(at), [by, text]) => {
            DraftComment { by: Some((*by).to_owned()), text: (*text).to_owned(), at: Some(at) }
        }
        _ => DraftComment { by: None, text: cell.clone(), at: None },
    }
}
