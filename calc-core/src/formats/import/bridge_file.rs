//! Reading a bridge file once, by the rules that keep a live one current.

use std::collections::BTreeMap;

use serde_json::Value;
use serde_json::value::RawValue;

use super::ImportReport;
use super::labels::status_named;
use super::tally::{Progress, Tally};
use crate::base::text;
use crate::domain::concern::ConcernRecord;
use crate::domain::message::record::MessageRecord;
use crate::domain::task::record::TaskRecord;
use crate::formats::bridge;
use crate::kernel::change::Change;
use crate::{Error, MessageKind, Result};

pub(crate) struct Rows {
    report: ImportReport,
    /// CALC drew the file, so some of its messages may be this store's own.
    is_drawn: bool,
    /// Each with its file and line. No kind means a task.
    rows: Vec<(String, Option<MessageKind>, Value)>,
}

/// `None` if the text is some other JSON.
pub(super) fn read(path: &str, text: &str) -> Result<Option<Rows>> {
    let is_spread = text.trim_start().lines().next().is_some_and(|first| first.trim() == "{");
    let object: BTreeMap<String, &RawValue> = match serde_json::from_str(text) {
        Ok(object) => object,
        Err(cause) if is_spread => {
            let hint = "Nothing was imported. Mend the JSON there.";
            return Err(Error::invalid(format!("{path} is not valid JSON: {cause}"), hint));
        }
        Err(_) => return Ok(None),
    };
    if object.contains_key("title")
        || !object.keys().any(|key| bridge::KEYS.contains(&&*key.to_lowercase()))
    {
        return Ok(None);
    }
    let breaks: Vec<usize> = text.match_indices('\n').map(|(offset, _)| offset).collect();
    let origin = |raw: &RawValue| {
        let offset = raw.get().as_ptr().addr() - text.as_ptr().addr();
        format!("{path}, line {}", breaks.partition_point(|at| *at < offset) + 1)
    };
    let mut report = ImportReport { format: "bridge".to_owned(), ..ImportReport::default() };
    let mut rows = Vec::new();
    for (key, raw) in object.iter().filter(|(key, _)| *key != bridge::STAMP) {
        let list = serde_json::from_str::<Vec<&RawValue>>(raw.get());
        let (kind, list) = match (key.to_lowercase().as_str(), list) {
            ("task_queue", Ok(list)) => (None, list),
            ("messages", Ok(list)) => (Some(MessageKind::Message), list),
            ("discoveries", Ok(list)) => (Some(MessageKind::Discovery), list),
            (key, _) => {
                let (origin, key) = (origin(raw), text::one_line(key, 60));
                report.warnings.push(format!(
                    "{origin}: left out `{key}`: it is not a list of tasks or messages"
                ));
                continue;
            }
        };
        for raw in list {
            let row = serde_json::from_str(raw.get()).map_err(|cause| {
                Error::invalid(
                    format!("{}: {cause}", origin(raw)),
                    "Nothing was imported. Mend it.",
                )
            })?;
            rows.push((origin(raw), kind, row));
        }
    }
    // A message may name a task.
    rows.sort_by_key(|(_, kind, _)| *kind);
    Ok(Some(Rows { report, is_drawn: object.contains_key(bridge::STAMP), rows }))
}

impl Rows {
    pub fn apply(&self, change: &mut Change, progress: Progress) -> Result<ImportReport> {
        let mut tally = Tally::new(self.report.clone(), self.rows.len(), progress);
        let counts = |change: &Change| -> Result<_> {
            let items =
                change.next_number::<TaskRecord>()? + change.next_number::<MessageRecord>()?;
            Ok((items, change.next_number::<ConcernRecord>()?))
        };
        let mut known = bridge::Known::default();
        for (origin, kind, row) in &self.rows {
            let before = counts(change)?;
            match kind {
                None => bridge::take_in_task(change, "bridge", row)?,
                Some(kind) if self.is_drawn && known.has(change, *kind, row)? => {}
                Some(kind) => bridge::take_in_message(change, *kind, row)?,
            }
            let after = counts(change)?;
            if after.1 > before.1 {
                tally
                    .warn(origin, "this breaks a rule, so it is under Needs Human with the reason");
            }
            match (after.0 > before.0, after.1 > before.1) {
                (true, _) => tally.add(),
                (false, true) => tally.step(),
                (false, false) => tally.skip(origin),
            }
            let status = row["status"].as_str().filter(|word| status_named(word).is_none());
            if let (None, Some(word)) = (kind, status) {
                tally.warn(
                    origin,
                    format!("the status `{}` is taken as todo", text::one_line(word, 60)),
                );
            }
        }
        Ok(tally.finish())
    }
}
