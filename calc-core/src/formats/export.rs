//! CALC's own export: every lasting record as a line of JSON, and reading those back.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::domain::review;
use crate::domain::task::note::NoteRecord;
use crate::domain::task::record::TaskRecord;
use crate::formats::import::tally::Progress;
use crate::formats::import::{ImportReport, bad_line, json_lines};
use crate::kernel::change::Change;
use crate::kernel::content_marker::ContentMarker;
use crate::kernel::journal::{FORMAT_VERSION, StoredEvent};
use crate::kernel::reader::{Named, Reader};
use crate::kernel::state::Record;
use crate::kernel::state::fold::KINDS;
use crate::kernel::topics::Topic;
use crate::rewrite::sync::local;
use crate::{Error, ErrorCode, Result};

input! {
    /// The whole store as JSON lines, which `import` reads back. Locks and presence are left out.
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
        for kind in KINDS.iter().copied().filter(|kind| !local::KINDS.contains(kind)) {
            for row in reader.all_json(kind) {
                lines += &format!("{{\"kind\":\"{kind}\",\"record\":{}}}\n", row?.1);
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
            macro_rules! dispatch {
                ($($record:ty),+) => {
                    match line.kind.as_str() {
                        kind if local::KINDS.contains(&kind) => report.skipped += 1,
                        $(<$record>::KIND => self.add::<$record>(change, *number, line, &mut report)?,)+
                        kind => return Err(Error::newer(format!("{}, line {number}, a `{kind}`", self.path))),
                    }
                };
            }
            for_each_record!(dispatch);
        }
        // A task that came in may wait on one that was already here, and has moved on.
        for (_, line) in self.lines.iter().filter(|(_, line)| line.record.contains_key("after")) {
            let mut task =
                change.load::<TaskRecord>(line.record["uid"].as_str().unwrap_or_default())?;
            task.waiting = !task.open_dependencies(change)?.is_empty();
            change.save(Topic::TASK_UPDATED, &task)?;
        }
        Ok(report)
    }

    fn add<R: Record>(
        &self,
        change: &mut Change,
        at: usize,
        line: &Line,
        report: &mut ImportReport,
    ) -> Result<()> {
        let record = R::deserialize(&line.record)
            .map_err(|cause| bad_line(&self.path, at, &cause.to_string()))?;
        let uid = line
            .record
            .get("uid")
            .and_then(Value::as_str)
            .filter(|uid| *uid == record.uid() && !uid.is_empty());
        let uid = uid.ok_or_else(|| bad_line(&self.path, at, "the record has no `uid`"))?;
        let is_counted = R::KIND != ContentMarker::KIND;
        if change.get::<R>(uid)?.is_some() {
            report.skipped += u64::from(is_counted && R::KIND != NoteRecord::KIND);
            return Ok(());
        }
        let mut set = line.record.clone();
        set.remove("uid");
        if record.number() > 0 {
            let mut number =
                record.number().min(u64::from(u32::MAX)).max(change.next_number::<R>()?);
            if let Some(pair) = set.get("pair") {
                let work = change.load::<TaskRecord>(pair["of"].as_str().unwrap_or_default())?;
                let suffix = set.get("suffix").and_then(Value::as_str).unwrap_or_default();
                if change
                    .lookup::<TaskRecord>(&TaskRecord::by_id(), &format!("{}-{suffix}", work.id()))?
                    .is_none()
                {
                    number = work.number;
                }
            }
            if number != record.number() && R::KIND == TaskRecord::KIND {
                let (path, old) = (&self.path, record.number());
                report.warnings.push(format!(
                    "{path}, line {at}: task {old} is now {number}, because its id was taken"
                ));
            }
            set.insert("number".to_owned(), number.into());
        }
        match R::KIND {
            NoteRecord::KIND => report.comments += 1,
            _ => report.imported += u64::from(is_counted),
        }
        let topic = if is_counted { Topic::imported(R::KIND) } else { Topic::INTERNAL };
        change.emit(StoredEvent {
            topic,
            kind: R::KIND.to_owned(),
            uid: uid.to_owned(),
            set,
            ..StoredEvent::default()
        })
    }
}
