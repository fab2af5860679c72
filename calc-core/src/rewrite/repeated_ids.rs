//! Parting records that have the same id, of which the later hides the earlier.

use crate::Result;
use crate::base::ids::{self, Uid};
use crate::domain::rewrite_marker::RewriteMarker;
use crate::domain::task::record::TaskRecord;
use crate::kernel::change::Change;
use crate::kernel::journal::StoredEvent;
use crate::kernel::state::Record;
use crate::kernel::topics::Topic;
use crate::records::KINDS;

pub(crate) fn warning(id: &str) -> String {
    format!("two records have the id {id}, and one is hidden. Run `calc doctor --fix`.")
}

/// Gives each record that took another's id a new one, and says what was done.
pub(crate) fn renumber(change: &mut Change) -> Result<Vec<String>> {
    let mut done = Vec::new();
    while let Some((id, uid)) = change.repeated_id()? {
        let mut numbered = KINDS.iter().filter_map(|kind| Some((kind.name, kind.ids.as_ref()?)));
        let Some((kind, display)) = numbered.find(|(_, it)| id.starts_with(it.prefix)) else {
            break;
        };
        let number = change.next_number_of(kind)?;
        let reviews = reviews_of(change, &uid)?;
        for uid in std::iter::once(uid).chain(reviews) {
            let set = [("number".to_owned(), number.into())].into_iter().collect();
            let (topic, kind) = (Topic::INTERNAL, kind.to_owned());
            change.emit(StoredEvent { topic, kind, uid, set, ..StoredEvent::default() })?;
        }
        done.push(format!("the later {id} is now {}", ids::display(display.prefix, number)));
    }
    if !done.is_empty() {
        change.emit(RewriteMarker::announcement(Topic::INTERNAL))?;
    }
    Ok(done)
}

/// A review has the number of the task that it reviews. The lists may hide one, so all are read.
fn reviews_of(change: &Change, task: &Uid) -> Result<Vec<Uid>> {
    let mut reviews = change.all::<TaskRecord>()?;
    reviews.retain(|other| other.pair.as_ref().is_some_and(|pair| pair.of == *task));
    Ok(reviews.iter().map(|review| Uid::stored(review.uid())).collect())
}
