//! Adding a source's tasks to a store, and updating those that it has already.

use std::collections::HashSet;

use super::draft::Draft;
use super::links::{self, Incoming};
use super::tally::Tally;
use super::{ImportedTask, Mode, matching, update};
use crate::base::ids::{self, Uid};
use crate::base::text;
use crate::domain::task::cycle::check_parent;
use crate::domain::task::record::TaskRecord;
use crate::domain::task::settle;
use crate::kernel::change::Change;
use crate::kernel::reader::{Named, Reader};
use crate::kernel::topics::Topic;
use crate::{ErrorCode, Result};

impl Draft {
    pub(super) fn add_tasks(
        &self,
        change: &mut Change,
        mode: Mode,
        tally: &mut Tally,
    ) -> Result<()> {
        let mut tasks = Vec::new();
        for (draft, stored) in self.tasks.iter().zip(matching::stored(change, &self.tasks)?) {
            if draft.is_only_an_update && stored.is_none() {
                tally.step();
                continue;
            }
            let mut warnings = Vec::new();
            let mut task = draft.record(change, &mut warnings)?;
            let is_new = stored.is_none();
            task.uid = stored.map_or(task.uid, |stored| stored.uid);
            tasks.push(Incoming { draft, task, is_new, warnings });
        }
        links::link(change, &mut tasks)?;
        let events = change.events.len();
        add_new(change, &mut tasks, tally)?;
        merge_stored(change, &tasks, mode, tally)?;
        if change.events.len() > events {
            keep_unticked_parents_open(change, &tasks)?;
            settle(change)?;
        }
        for Incoming { draft, task, .. } in &tasks {
            draft.add_comments(change, &task.uid, &mut tally.report)?;
        }
        self.report_false_tasks(change, tally)
    }

    /// Names the open tasks that the first release made of lines which are no longer taken for any.
    fn report_false_tasks(&self, reader: &Reader, tally: &mut Tally) -> Result<()> {
        for (origin, uid) in &self.former_tasks {
            let task = reader.get::<TaskRecord>(uid)?;
            if let Some(task) = task.filter(|it| it.origin.is_none() && !it.status.is_closed()) {
                let id = task.id();
                let warning = format!("this is no task, but an earlier version made {id} of it");
                tally.warn(origin, format!("{warning}: `calc task drop {id}`"));
            }
        }
        Ok(())
    }
}

fn add_new(change: &mut Change, tasks: &mut [Incoming], tally: &mut Tally) -> Result<()> {
    let stored: HashSet<Uid> =
        tasks.iter().filter(|it| !it.is_new).map(|it| it.task.uid.clone()).collect();
    let mut shadowed = Vec::new();
    for Incoming { draft, task, warnings, .. } in tasks.iter_mut().filter(|it| it.is_new) {
        task.number = change.next_number::<TaskRecord>()?;
        // Links that were added in CALC can close a cycle through a parent that is stored.
        if let Some(parent) = task.part_of().filter(|parent| stored.contains(parent)) {
            match check_parent(change, task, parent) {
                Err(error) if error.code == ErrorCode::Cycle => {
                    task.after.clear();
                    warnings.push("its dependencies would make a cycle, and are left out".into());
                }
                other => other?,
            }
        }
        task.origin = Some(update::origin_of(draft, task));
        // An old id that is spelt like one of CALC's leads to another task.
        if let Some(old) = task.aliases.first().filter(|old| ids::is_own_spelling('T', old))
            && ids::canonical('T', old).is_some_and(|id| id != task.id())
        {
            match task.aliases.get(1) {
                Some(qualified) => shadowed.push((&draft.origin, old.clone(), qualified.clone())),
                None => warnings.push(format!("{old} is now {}", task.id())),
            }
        }
        warnings.iter().for_each(|warning| tally.warn(&draft.origin, warning));
        change.save(Topic::TASK_IMPORTED, task)?;
        tally.add();
    }
    if let Some((origin, old, qualified)) = shadowed.first() {
        let warning = format!("a number alone means CALC's task, so write {qualified} for {old}");
        tally.warn(origin, warning);
    }
    Ok(())
}

fn merge_stored(
    change: &mut Change,
    tasks: &[Incoming],
    mode: Mode,
    tally: &mut Tally,
) -> Result<()> {
    let mut outdated = Vec::new();
    for Incoming { draft, task, warnings, .. } in tasks.iter().filter(|it| !it.is_new) {
        let differences = update::merge(change, draft, task, mode == Mode::Update)?;
        if mode == Mode::Update && !differences.contested.is_empty() {
            let id = change.load::<TaskRecord>(&task.uid)?.id();
            let fields = differences.contested.join(", ");
            tally.warn(&draft.origin, format!("{id} was changed in CALC, and keeps its {fields}"));
        }
        if mode == Mode::Update && !differences.free.is_empty() {
            warnings.iter().for_each(|warning| tally.warn(&draft.origin, warning));
            let changed = differences.free.iter().map(|field| (*field).to_owned()).collect();
            let row = ImportedTask { changed, ..ImportedTask::of(change, &task.uid)? };
            tally.report.tasks.push(row);
            tally.update();
            continue;
        }
        outdated.extend((!differences.free.is_empty()).then_some(&draft.origin));
        if draft.is_only_an_update { tally.step() } else { tally.skip(&draft.origin) }
    }
    if let Some(first) = outdated.first() {
        let count = text::counted(outdated.len() as u64, "task");
        tally.warn(first, format!("the source has changes to {count}; --update brings them in"));
    }
    Ok(())
}

/// A parent closes with its last sub-task, but an empty box says that it has work left.
fn keep_unticked_parents_open(change: &mut Change, tasks: &[Incoming]) -> Result<()> {
    let parents: HashSet<&Uid> = tasks.iter().filter_map(|it| it.task.parent.as_ref()).collect();
    for it in tasks.iter().filter(|it| it.draft.is_unticked && parents.contains(&it.task.uid)) {
        let task = change.load::<TaskRecord>(&it.task.uid)?;
        if !task.status.is_closed() && task.derived.are_children_done() {
            change.save(Topic::INTERNAL, &TaskRecord { kept_open: true, ..task })?;
        }
    }
    Ok(())
}

impl ImportedTask {
    pub(super) fn of(reader: &Reader, uid: &Uid) -> Result<Self> {
        let task = reader.load::<TaskRecord>(uid)?;
        Ok(Self {
            id: task.id(),
            parent: task.parent_id(reader)?,
            after: reader.ids_of::<TaskRecord>(&task.after)?,
            source_id: task.origin.and_then(|origin| origin.id),
            title: task.title,
            status: task.status,
            criteria: task.criteria,
            files: task.files,
            changed: Vec::new(),
        })
    }
}
