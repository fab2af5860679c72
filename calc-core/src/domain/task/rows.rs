//! Tasks as the rows of a text list, which shows only a few of their fields.
//!
//! The ready tasks make the longest list, and most of them have nothing to show but a title and
//! tags. The index keeps those in the keys of one list, so that the tasks themselves are not read.

use super::record::TaskRecord;
use crate::base::json::to_json;
use crate::kernel::reader::Reader;
use crate::{Error, Result, Task};

/// Every ready task, best first. A key is the rank, a tab, and the row if it is a short one.
pub(super) const READY_ROWS: &str = "tasks/ready-rows";
const MAX_ROW_BYTES: usize = 300;

impl TaskRecord {
    pub(super) fn row_key(&self, rank: &str) -> String {
        let has_details = self.assignee.is_some()
            || self.owner.is_some()
            || self.reason.is_some()
            || self.conflict.is_some()
            || self.pair.is_some()
            || self.derived.has_children;
        let row = to_json(&(self.number, self.priority, &self.title, &self.tags));
        let is_short = !has_details && row.len() <= MAX_ROW_BYTES;
        [rank, "\t", if is_short { &row } else { "" }].concat()
    }
}

/// The ready tasks, best first. A short row's task has only its id, status, priority, title and tags.
pub(super) fn ready_rows(reader: &Reader) -> impl Iterator<Item = Result<Task>> {
    reader.entries(READY_ROWS).map(|entry| {
        let (key, uid) = entry?;
        let task = match key.split_once('\t').filter(|(_, row)| !row.is_empty()) {
            Some((_, row)) => {
                let (number, priority, title, tags) =
                    serde_json::from_str(row).map_err(Error::index)?;
                TaskRecord { number, priority, title, tags, ..TaskRecord::default() }
            }
            None => reader.load(&uid)?,
        };
        task.brief(reader)
    })
}
