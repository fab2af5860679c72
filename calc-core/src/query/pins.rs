//! Which pinned commits no task needs any more.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::base::ids::Uid;
use crate::domain::review::{PINNED_FOR, Verdict};
use crate::domain::task::record::TaskRecord;
use crate::kernel::reader::Reader;
use crate::{Result, TaskStatus};

/// Work that was approved or finished. Its pin may go only if a branch has the work.
#[derive(Debug, Clone)]
pub struct AcceptedWork {
    /// The commit that it started from.
    pub base: Option<String>,
    /// The commit by which it landed.
    pub landed_as: Option<String>,
}

/// Commits by their hashes, each with the accepted work that it holds, if any.
pub type SpentCommits = BTreeMap<String, Option<AcceptedWork>>;

fn commits_of(task: &TaskRecord) -> impl Iterator<Item = &String> {
    let reviewed = task.pair.iter().flat_map(|pair| pair.base.iter().chain(&pair.head));
    (reviewed.chain(&task.base))
        .chain(task.evidence.iter().flat_map(|evidence| &evidence.commit))
        .chain(task.landed.iter().map(|landed| &landed.work))
        .chain(task.conflict.iter().map(|conflict| &conflict.work))
}

/// The commits that only tasks which closed long ago name.
pub(crate) fn spent_commits(reader: &Reader) -> Result<SpentCommits> {
    let tasks = reader.all::<TaskRecord>()?;
    let by_uid: HashMap<&Uid, &TaskRecord> = tasks.iter().map(|task| (&task.uid, task)).collect();
    let is_current = |task: &&TaskRecord| {
        task.is_ready_to_land() || task.closed_at.is_none_or(|at| reader.now.since(at) < PINNED_FOR)
    };
    // Work is landed as its difference from that of the tasks which it came after.
    let current = tasks.iter().filter(is_current);
    let current: HashSet<&Uid> =
        current.flat_map(|task| task.after.iter().chain([&task.uid])).collect();
    let (mut spent, mut needed) = (SpentCommits::new(), HashSet::new());
    for task in &tasks {
        let work = task.pair.as_ref().and_then(|pair| by_uid.get(&pair.of)).unwrap_or(&task);
        if current.contains(&task.uid) || current.contains(&work.uid) {
            needed.extend(commits_of(task));
            continue;
        }
        for commit in commits_of(task) {
            spent.entry(commit.clone()).or_default();
        }
        let (commit, base) = match &task.pair {
            Some(pair) if pair.verdict == Some(Verdict::Approved) => {
                (pair.head.clone(), pair.base.clone())
            }
            None if task.status == TaskStatus::Done => {
                let finished = task.evidence.as_ref().and_then(|it| it.commit.clone());
                (task.landed.as_ref().map(|it| it.work.clone()).or(finished), task.base.clone())
            }
            _ => continue,
        };
        if let Some(accepted) = commit.and_then(|commit| spent.get_mut(&commit)) {
            // A review knows best where the work began.
            accepted.take_if(|_| task.pair.is_some());
            let landed_as = work.landed.as_ref().map(|landed| landed.commit.clone());
            accepted.get_or_insert(AcceptedWork { base, landed_as });
        }
    }
    spent.retain(|commit, _| !needed.contains(commit));
    Ok(spent)
}
