//! Turning a source's ids into links between tasks, without those that would make a cycle.

use std::collections::{HashMap, HashSet};

use super::draft::DraftTask;
use crate::Result;
use crate::base::ids::Uid;
use crate::base::text;
use crate::domain::task::record::{TaskRecord, known_as};
use crate::kernel::reader::Reader;

/// A task as the source gives it.
pub(super) struct Incoming<'a> {
    pub draft: &'a DraftTask,
    /// With the stored task's uid, unless it is new.
    pub task: TaskRecord,
    pub is_new: bool,
    pub warnings: Vec<String>,
}

pub(super) fn link(reader: &Reader, tasks: &mut [Incoming]) -> Result<()> {
    let (mut by_id, mut by_draft) = (HashMap::new(), HashMap::new());
    for Incoming { draft, task, .. } in tasks.iter().rev() {
        let draft = *draft;
        by_draft.insert(&draft.uid, task.uid.clone());
        if let Some(id) = &draft.source_id {
            by_id.insert((&draft.group, id.to_lowercase()), task.uid.clone());
        }
    }
    for Incoming { draft, task, warnings, .. } in tasks.iter_mut() {
        let draft = *draft;
        let mut find = |id: &String, role: &str| -> Result<Option<Uid>> {
            let uid = match by_id.get(&(&draft.group, id.to_lowercase())) {
                Some(uid) => Some(uid.clone()),
                None if draft.group.is_some() => None,
                None => reader.list::<TaskRecord>(&known_as(id)).uids()?.pop(),
            };
            if uid.is_none() {
                let id = text::one_line(id, 80);
                warnings.push(format!("its {role} {id} is not there, so the link is left out"));
            }
            Ok(uid)
        };
        let placed = |uid: &Uid| by_draft.get(uid).cloned();
        let after = draft.after.iter().filter_map(|id| find(id, "dependency").transpose());
        let after = after.collect::<Result<Vec<_>>>()?;
        text::add_new(&mut task.after, draft.after_uids.iter().filter_map(placed).chain(after));
        let named = draft.parent.as_ref().map(|id| find(id, "parent")).transpose()?.flatten();
        task.parent = named.or_else(|| draft.parent_uid.as_ref().and_then(placed));
    }
    let places: HashMap<Uid, usize> =
        tasks.iter().enumerate().map(|(place, it)| (it.task.uid.clone(), place)).collect();
    cut_parent_cycles(tasks, &places);
    for (place, uid) in dependencies_closing_cycles(tasks, &places) {
        tasks[place].task.after.retain(|dependency| *dependency != uid);
        tasks[place].warnings.push("one dependency would make a cycle, and is left out".into());
    }
    Ok(())
}

fn cut_parent_cycles(tasks: &mut [Incoming], places: &HashMap<Uid, usize>) {
    // For each task, the one from which a climb first reached it.
    let mut reached_from = vec![None; tasks.len()];
    for start in 0..tasks.len() {
        let mut place = start;
        while reached_from[place].is_none() {
            reached_from[place] = Some(start);
            let parent = tasks[place].task.parent.as_ref().and_then(|uid| places.get(uid));
            let Some(&parent) = parent else { break };
            if reached_from[parent] == Some(start) {
                tasks[place].task.parent = None;
                tasks[place].warnings.push("its parent would make a cycle, and is left out".into());
            }
            place = parent;
        }
    }
}

/// Each task is a start and an end, as in `domain::task::cycle`. The walk is depth-first, and kept
/// off the call stack because a chain can be as long as the file.
fn dependencies_closing_cycles(
    tasks: &[Incoming],
    places: &HashMap<Uid, usize>,
) -> Vec<(usize, Uid)> {
    let (start, end) = (|place: usize| 2 * place, |place: usize| 2 * place + 1);
    let is_dependency = |from: usize, to: usize| from.is_multiple_of(2) && !to.is_multiple_of(2);
    // For each point, those that must come before it.
    let mut before = vec![Vec::new(); 2 * tasks.len()];
    for (place, Incoming { task, .. }) in tasks.iter().enumerate() {
        before[end(place)].push(start(place));
        if let Some(&parent) = task.part_of().and_then(|uid| places.get(uid)) {
            before[start(place)].push(start(parent));
            before[end(parent)].push(end(place));
        }
        let after = task.after.iter().filter_map(|uid| places.get(uid).copied());
        let after = after.filter(|other| tasks[*other].task.parent.as_ref() != Some(&task.uid));
        before[start(place)].extend(after.map(end));
    }

    let (mut is_finished, mut is_on_path) = (vec![false; before.len()], vec![false; before.len()]);
    let (mut path, mut cut, mut closing) = (Vec::new(), HashSet::new(), Vec::new());
    for root in 0..before.len() {
        path.extend((!is_finished[root]).then_some((root, 0)));
        while let Some((point, link)) = path.pop() {
            let next = before[point].get(link).copied();
            (is_finished[point], is_on_path[point]) = (next.is_none(), next.is_some());
            let Some(mut next) = next else { continue };
            path.push((point, link + 1));
            if is_finished[next] || cut.contains(&(point, next)) {
                continue;
            } else if !is_on_path[next] {
                path.push((next, 0));
                continue;
            }
            // Parents alone make no cycle, so this goes back to a dependency that is part of it.
            while let Some(&(point, _)) = path.last() {
                if is_dependency(point, next) {
                    cut.insert((point, next));
                    closing.push((point / 2, tasks[next / 2].task.uid.clone()));
                    break;
                }
                (is_on_path[point], next) = (false, point);
                path.pop();
            }
        }
    }
    closing
}
