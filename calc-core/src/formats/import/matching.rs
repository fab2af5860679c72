//! Finding the tasks of a source that an earlier import brought in.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};

use super::draft::{DraftTask, split_title};
use super::labels::normal_form;
use super::update;
use crate::Result;
use crate::base::ids::Uid;
use crate::domain::task::origin::{Origin, imported_from};
use crate::domain::task::record::TaskRecord;
use crate::kernel::reader::Reader;

/// Titles that are less alike than this, from 0 to 1, are about different work.
const ALIKE: f64 = 0.4;

/// For each draft, the stored task that it is: by its uid, or else by its title or id in its list.
pub(super) fn stored(reader: &Reader, drafts: &[DraftTask]) -> Result<Vec<Option<TaskRecord>>> {
    let by_uid = drafts.iter().map(|draft| reader.get::<TaskRecord>(&draft.uid));
    let mut found = by_uid.collect::<Result<Vec<_>>>()?;
    let mut taken: HashSet<Uid> = found.iter().flatten().map(|task| task.uid.clone()).collect();
    for (draft, found) in drafts.iter().zip(&mut found).filter(|(_, found)| found.is_none()) {
        let former = draft.former_uid.as_ref().map(|uid| reader.get::<TaskRecord>(uid));
        *found = former.transpose()?.flatten().filter(|task| {
            task.origin.as_ref().is_none_or(|origin| origin.list == draft.list)
                && taken.insert(task.uid.clone())
        });
    }

    let unmatched = drafts.iter().zip(&found).filter(|(_, found)| found.is_none());
    let lists: BTreeSet<&str> = unmatched.map(|(draft, _)| draft.list.as_str()).collect();
    let mut spare = Vec::new();
    for list in lists.into_iter().filter(|list| !list.is_empty()) {
        spare.extend(reader.list::<TaskRecord>(&imported_from(list)).all()?);
    }
    // The title goes first, since adding a task to a numbered list moves the ids after it.
    for pass in [Pass::Title, Pass::Id] {
        spare.retain(|task| !taken.contains(&task.uid));
        let mut waiting: HashMap<_, VecDeque<&TaskRecord>> = HashMap::new();
        for (task, origin) in spare.iter().filter_map(|task| Some((task, task.origin.as_ref()?))) {
            waiting.entry((&origin.list, pass.key_of(origin))).or_default().push_back(task);
        }
        for (draft, found) in drafts.iter().zip(&mut found).filter(|(_, found)| found.is_none()) {
            let Some(key) = pass.key_for(draft) else { continue };
            let Some(tasks) = waiting.get_mut(&(&draft.list, Some(key))) else { continue };
            *found = tasks.pop_front_if(|task| pass.accepts(draft, task)).cloned();
            taken.extend(found.iter().map(|task| task.uid.clone()));
        }
    }
    Ok(found)
}

#[derive(Clone, Copy)]
enum Pass {
    Title,
    Id,
}

impl Pass {
    fn key_of(self, origin: &Origin) -> Option<String> {
        match self {
            Self::Title => update::seen_title(origin).map(str::to_owned),
            Self::Id => origin.id.as_deref().map(str::to_lowercase),
        }
    }

    fn key_for(self, draft: &DraftTask) -> Option<String> {
        match self {
            Self::Title => (draft.may_be_renumbered || draft.source_id.is_none())
                .then(|| update::checksum(&split_title(&draft.title, "").0)),
            Self::Id => draft.source_id.as_deref().map(str::to_lowercase),
        }
    }

    /// People give the id of a finished task to a new one.
    fn accepts(self, draft: &DraftTask, task: &TaskRecord) -> bool {
        let likeness =
            || strsim::sorensen_dice(&normal_form(&draft.title), &normal_form(&task.title));
        matches!(self, Self::Title)
            || !task.status.is_closed()
            || draft.status.is_closed()
            || likeness() >= ALIKE
    }
}
