//! What becomes of finished work: it lands on a branch, or is sent back because it does not fit there.

use super::TaskStatus::{Done, NeedsHuman, Todo};
use super::cycle::check_no_cycle;
use super::note::{NoteKind, add_note};
use super::record::{CONFLICTED, TO_LAND, TaskRecord, save_and_view};
use crate::base::text;
use crate::domain::run;
use crate::kernel::change::Change;
use crate::kernel::effect::Effect;
use crate::kernel::reader::{Named, Reader};
use crate::kernel::state::Records;
use crate::kernel::topics::Topic;
use crate::{Error, ErrorCode, Result, Task, Timestamp};

/// A conflict names this many of its files.
const MAX_FILES: usize = 100;

output! {
    /// Where a task's work landed.
    #[derive(Default)]
    #[serde(default)]
    pub struct Landed {
        /// The branch.
        branch: String,
        /// The commit of that branch that first had all of the work.
        commit: String,
        /// The task's own commit, as it was approved.
        work: String,
        /// Whether it was found on the branch, where somebody had merged or squashed it.
        by_hand: bool,
        /// When that was recorded.
        at: Timestamp,
    }

    /// Why finished work went back to an agent.
    #[derive(Default)]
    #[serde(default)]
    pub struct Conflict {
        /// The branch that the work must fit.
        branch: Option<String>,
        /// The commit that does not fit.
        work: String,
        /// What went wrong.
        reason: String,
        /// The files that conflict. There are none if it merges, and then fails.
        files: Vec<String>,
    }
}

input! {
    /// Records that a finished task's work is on a branch. `land_tasks` is what puts it there.
    pub struct RecordLanding {
        required {
            /// The task.
            id: String,
            /// The branch.
            branch: String,
            /// The commit of that branch that first has all of the work.
            commit: String,
            /// The task's own commit.
            work: String,
        }
        flags {
            /// The work was found on the branch, where somebody had merged or squashed it.
            by_hand,
        }
    }

    /// Returns a finished task to the queue, because its work conflicts or fails once it is merged.
    /// After `max_attempts` returns it goes to Needs Human.
    pub struct SendBackTask {
        required {
            /// The task.
            id: String,
            /// The commit that does not fit.
            work: String,
            /// What went wrong.
            reason: String,
        }
        texts {
            /// The branch that the work must fit.
            branch,
        }
        lists {
            /// The files that conflict.
            files,
            /// Tasks that have not landed and that it must fit too. It comes after them from now on.
            after,
        }
    }
}

/// The tasks that are ready to land, in the order that they finished.
pub(crate) fn ready_to_land<'a>(reader: &'a Reader) -> Records<'a, TaskRecord> {
    reader.list(TO_LAND)
}

/// A task that was reopened, and that `task` builds on through work that has not landed.
pub(crate) fn reopened_foundation(reader: &Reader, task: &TaskRecord) -> Result<Option<String>> {
    let (mut pending, mut seen) = (task.foundations(reader)?, std::collections::HashSet::new());
    while let Some(uid) = pending.pop() {
        match reader.get::<TaskRecord>(&uid)?.filter(|_| seen.insert(uid)) {
            Some(other) if !other.status.is_closed() => return Ok(Some(other.id())),
            Some(other) if other.is_ready_to_land() || other.closed_with_children => {
                pending.extend(other.foundations(reader)?)
            }
            _ => {}
        }
    }
    Ok(None)
}

/// The task, and the full hash of `work`, if that is what it was finished with.
fn finished_with(
    reader: &Reader,
    id: &str,
    work: &str,
    action: &str,
) -> Result<(TaskRecord, String)> {
    let task = reader.find::<TaskRecord>(id)?;
    task.check_status(&[Done], action)?;
    let work = super::proven_commit(reader, work)?;
    let finished = task.evidence.as_ref().and_then(|evidence| evidence.commit.as_ref());
    if task.pair.is_some() || finished.is_some_and(|commit| *commit != work) {
        let (id, commit) = (task.id(), super::evidence::short(&work));
        let hint = format!("`calc task show {id}` says what backs it.");
        return Err(Error::new(
            ErrorCode::WrongState,
            format!("{commit} is not the work of {id}"),
            hint,
        ));
    }
    Ok((task, work))
}

impl RecordLanding {
    pub(crate) fn apply(&self, change: &mut Change) -> Result<Task> {
        let (mut task, work) = finished_with(change, &self.id, &self.work, "landed")?;
        let (branch, commit) =
            (text::required("branch", &self.branch)?, super::proven_commit(change, &self.commit)?);
        let earlier =
            task.landed.take().filter(|it| (&it.branch, &it.commit) == (&branch, &commit));
        if earlier.is_none() {
            add_note(change, &task.uid, NoteKind::Comment, format!("Landed on {branch}."))?;
        }
        change.effects.push(Effect::Pin { commit: work.clone() });
        let at = earlier.map_or(change.now, |earlier| earlier.at);
        task.landed = Some(Landed { branch, commit, work, by_hand: self.by_hand, at });
        if change.load::<TaskRecord>(&task.uid)?.landed == task.landed {
            return task.view(change);
        }
        save_and_view(change, Topic::TASK_LANDED, task)
    }
}

impl SendBackTask {
    pub(crate) fn apply(&self, change: &mut Change) -> Result<Task> {
        let reason = text::required("reason", &self.reason)?;
        let (mut task, work) = finished_with(change, &self.id, &self.work, "sent back")?;
        let mut others =
            self.after.iter().map(|id| change.find(id)).collect::<Result<Vec<TaskRecord>>>()?;
        // Two resolutions of one file that are made side by side would only conflict again.
        let shares_a_file = |other: &TaskRecord| {
            Ok(other.conflict.iter().flat_map(|it| &it.files).any(|file| self.files.contains(file)))
        };
        others.extend(change.list(CONFLICTED).first_where(usize::MAX, shares_a_file)?);
        for other in others {
            match check_no_cycle(change, &task, &other.uid) {
                Err(error) if error.code == ErrorCode::Cycle => {}
                checked => text::add_new(&mut task.after, [checked.map(|()| other.uid)?]),
            }
        }
        add_note(change, &task.uid, NoteKind::Comment, format!("Sent back: {reason}"))?;
        change.effects.push(Effect::Pin { commit: work.clone() });
        let limit =
            change.observe("max_attempts", || Ok(change.config().orchestrator().max_attempts))?;
        match run::count_return(change, &task)? {
            returns if returns > limit.max(1) => {
                let tries = text::counted((returns - 1).into(), "rework");
                task.set_status(NeedsHuman, Some(format!("after {tries}, {reason}")));
            }
            _ => task.set_status(Todo, None),
        }
        (task.owner, task.evidence) = (None, None);
        let files = self.files.iter().take(MAX_FILES).cloned().collect();
        task.conflict = Some(Conflict { branch: self.branch.clone(), work, reason, files });
        save_and_view(change, Topic::TASK_SENT_BACK, task)
    }
}
