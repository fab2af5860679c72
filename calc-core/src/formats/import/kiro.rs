//! Reading a Kiro `tasks.md`: numbered tasks that run in order.

use std::collections::HashMap;

use super::checklist::{Checklist, split_number};
use super::draft::Draft;
use super::outline::Outline;
use super::source::Document;
use crate::TaskStatus;
use crate::base::ids::Uid;
use crate::domain::task::DEFAULT_PRIORITY;

pub(super) fn read(document: &Document, outline: &Outline, draft: &mut Draft) {
    let mut checklist = Checklist::read(document, outline, draft);
    checklist.nest_by_number();
    // `[~]` is a task that is queued to run.
    checklist.items.iter_mut().filter(|item| item.tick == '~').for_each(|item| item.tick = ' ');
    let (feature, first) = (document.folder_name(), draft.tasks.len());
    // For each parent, its latest task that is not optional.
    let mut latest: HashMap<Option<usize>, Uid> = HashMap::new();
    for item in &checklist.items {
        let required = item.text.trim_start_matches(['*', ' ']);
        let mut task = checklist.task(item, split_number(required), &["kiro", feature], draft);
        if item.tick == '-' {
            task.status = TaskStatus::Doing;
        }
        task.group = Some(feature.to_owned());
        task.parent_uid = item.parent.map(|parent| draft.tasks[first + parent].uid.clone());
        task.after_uids.extend(latest.get(&item.parent).cloned());
        if required.len() < item.text.len() {
            (task.tags, task.priority) = (vec!["optional".to_owned()], Some(DEFAULT_PRIORITY + 1));
            if item.parent.is_some_and(|parent| draft.tasks[first + parent].status.is_closed()) {
                task.hold("it is optional, and its parent was finished without it".to_owned());
            }
        } else {
            latest.insert(item.parent, task.uid.clone());
        }
        draft.tasks.push(task);
    }
    draft.pass_over(document, &checklist.passed_over);
}
