//! Where an imported task came from, and finding it by the id that it had there.

use serde::{Deserialize, Serialize};

use super::record::{TaskRecord, known_as};
use crate::base::text;
use crate::kernel::reader::Named;
use crate::kernel::state::State;
use crate::{Error, Result};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Origin {
    /// A hash that names the list that it was in; empty if its uid alone identifies it.
    pub list: String,
    /// Its id in that list.
    pub id: Option<String>,
    /// A checksum of each field as it was last imported, with spaces between them.
    pub seen: String,
}

pub(crate) fn imported_from(list: &str) -> String {
    format!("imported-from/{list}")
}

/// The first task with this alias. If several lists have the id, it must be open in only one.
pub(super) fn find_by_alias(state: &State, alias: &str) -> Result<Option<TaskRecord>> {
    let mut found = state.list::<TaskRecord>(&known_as(alias)).all()?;
    let list = |task: &TaskRecord| task.origin.as_ref().map(|origin| origin.list.clone());
    let is_one_list =
        |tasks: &[TaskRecord]| tasks.windows(2).all(|two| list(&two[0]) == list(&two[1]));
    if !is_one_list(&found) && found.iter().any(|task| !task.status.is_closed()) {
        found.retain(|task| !task.status.is_closed());
    }
    if is_one_list(&found) {
        return Ok(found.into_iter().next());
    }
    let name = |task: &TaskRecord| format!("{} {}", task.id(), text::quoted(&task.title, 60));
    let names: Vec<String> = found.iter().take(5).map(name).collect();
    let message = format!("{} is an id in several imported lists", text::one_line(alias, 80));
    Err(Error::invalid(message, format!("Use CALC's id: {}.", names.join(", "))))
}
