//! CALC's own export: every lasting record as a line of JSON, and reading those back.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::base::ids::Uid;
use crate::domain::review;
use crate::domain::task::note::NoteRecord;
use crate::domain::task::{self, record::TaskRecord};
use crate::formats::import::tally::Progress;
use crate::formats::import::{ImportReport, bad_line, json_lines};
use crate::kernel::change::Change;
use crate::kernel::content_marker::ContentMarker;
use crate::kernel::journal::{FORMAT_VERSION, StoredEvent};
use crate::kernel::reader::{Named, Reader};
use crate::kernel::record_kind::RecordKind;
use crate::kernel::state::Record;
use crate::kernel::state::fold::DERIVED;
use crate::kernel::topics::Topic;
use crate::records::{self, KINDS};
use crate::{Error, ErrorCode, Result};

input! {
    /// The whole store as JSON lines, which `import` reads back. Locks and presence are left out.
    ///
    /// # Errors
    /// - `refused`: the caller has a review that is still blind.
    pub struct Export {}
}

output! {
    /// An export.
    pub struct Exported {
        /// The lines.
        text: String,
        /// How many records they hold.
        records: u64,
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Line {
    calc_export: Option<u32>,
    records: usize,
    kind: String,
    record: Map<String, Value>,
}

/// The records of an export, each with its line.
pub(crate) struct Records {
    path: String,
    lines: Vec<(usize, Line)>,
}

impl Export {
    pub(crate) fn answer(&self, reader: &Reader) -> Result<Exported> {
        if let Some(review) = review::pending_blind_review(reader)? {
            let message =
                format!("an export holds the author's account, and {review} is still blind");
            return Err(Error::new(
                ErrorCode::Refused,
                message,
                "Record a finding or a verdict first.",
            ));
        }
        let (mut lines, mut records) = (String::new(), 0);
        for kind in KINDS.iter().filter(|kind| kind.is_shared()).map(|kind| kind.name) {
            for row in reader.all_json(kind) {
                let record = as_journalled(row?.1)?;
                lines += &format!("{{\"kind\":\"{kind}\",\"record\":{record}}}\n");
                records += 1;
            }
        }
        lines.insert_str(
            0,
            &format!("{{\"calc_export\":{FORMAT_VERSION},\"records\":{records}}}\n"),
        );
        Ok(Exported { text: lines, records })
    }
}

/// A stored record without what the index derived.
fn as_journalled(json: String) -> Result<String> {
    if !json.contains(DERIVED) {
        return Ok(json);
    }
    let mut fields: Map<String, Value> = serde_json::from_str(&json).map_err(Error::index)?;
    fields.remove(DERIVED);
    Ok(Value::Object(fields).to_string())
}

pub(super) fn is_export(text: &str) -> bool {
    json_lines::<Line>("", text)
        .next()
        .is_some_and(|line| line.is_ok_and(|(_, line)| line.calc_export.is_some()))
}

pub(super) fn read(path: &str, text: &str) -> Result<Records> {
    let mut lines = json_lines::<Line>(path, text).collect::<Result<Vec<_>>>()?;
    let (_, header) = lines.remove(0);
    if header.calc_export > Some(FORMAT_VERSION) {
        return Err(Error::newer(path));
    }
    if header.records > lines.len() {
        let message = format!(
            "{path} is cut short: it has {} of its {} records",
            lines.len(),
            header.records
        );
        return Err(Error::invalid(message, "Nothing was imported. Export it again."));
    }
    if let Some((number, _)) = lines.iter().find(|(_, line)| line.kind.is_empty()) {
        let message = format!("{path}, line {number}, has no `kind`");
        return Err(Error::invalid(message, "Nothing was imported. Export it again."));
    }
    // Numbers are given out in order, and a review takes the number of its task.
    lines.sort_by_key(|(_, line)| {
        (line.record.get("number").and_then(Value::as_u64), line.record.contains_key("pair"))
    });
    Ok(Records { path: path.to_owned(), lines })
}

impl Records {
    pub fn apply(&self, change: &mut Change, progress: Progress) -> Result<ImportReport> {
        let mut report = ImportReport { format: "calc".to_owned(), ..ImportReport::default() };
        for (done, (number, line)) in (0..).zip(&self.lines) {
            progress("adding items", done, self.lines.len() as u64);
            match records::kind(&line.kind) {
                Some(kind) if kind.is_shared() => {
                    self.add(change, kind, *number, line, &mut report)?
                }
                Some(_) => report.skipped += 1,
                None => {
                    return Err(Error::newer(format!(
                        "{}, line {number}, a `{}`",
                        self.path, line.kind
                    )));
                }
            }
        }
        // A task that came in may wait on one that was already here, and has moved on.
        task::settle(change)?;
        Ok(report)
    }

    fn add(
        &self,
        change: &mut Change,
        kind: &RecordKind,
        at: usize,
        line: &Line,
        report: &mut ImportReport,
    ) -> Result<()> {
        let (key, old_number) = (kind.parse)(&line.record)
            .map_err(|cause| bad_line(&self.path, at, &cause.to_string()))?;
        let uid = line
            .record
            .get("uid")
            .and_then(Value::as_str)
            .filter(|uid| *uid == key && !uid.is_empty());
        let uid = uid
            .map(Uid::stored)
            .ok_or_else(|| bad_line(&self.path, at, "the record has no `uid`"))?;
        let is_counted = kind.name != ContentMarker::KIND;
        if change.fields_of(kind.name, &uid)?.is_some() {
            report.skipped += u64::from(is_counted && kind.name != NoteRecord::KIND);
            return Ok(());
        }
        let mut set = line.record.clone();
        set.remove("uid");
        if old_number > 0 {
            let mut number =
                old_number.min(u64::from(u32::MAX)).max(change.next_number_of(kind.name)?);
            if let Some(pair) = set.get("pair") {
                let work = change
                    .load::<TaskRecord>(&Uid::stored(pair["of"].as_str().unwrap_or_default()))?;
                let suffix = set.get("suffix").and_then(Value::as_str).unwrap_or_default();
                if change
                    .lookup::<TaskRecord>(&TaskRecord::by_id(), &format!("{}-{suffix}", work.id()))?
                    .is_none()
                {
                    number = work.number;
                }
            }
            if number != old_number && kind.name == TaskRecord::KIND {
                let (path, old) = (&self.path, old_number);
                report.warnings.push(format!(
                    "{path}, line {at}: task {old} is now {number}, because its id was taken"
                ));
            }
            set.insert("number".to_owned(), number.into());
        }
        match kind.name {
            NoteRecord::KIND => report.comments += 1,
            _ => report.imported += u64::from(is_counted),
        }
        let topic = if is_counted { Topic::imported(kind.name) } else { Topic::INTERNAL };
        change.emit(StoredEvent {
            topic,
            kind: kind.name.to_owned(),
            uid,
            set,
            ..StoredEvent::default()
        })
    }
}
