//! Everything that an orchestrator needs to assign work, read at one point in the journal.

use super::{OPEN, Run, RunBudget, RunRecord, current_budget, latest_run, runs_of, tally_of};
use crate::domain::routing::{self, Table, Work};
use crate::domain::session::{self, HandleRecord};
use crate::domain::task;
use crate::domain::task::record::{READY, TaskRecord, owned_by, ready_for};
use crate::kernel::reader::Reader;
use crate::{Agent, Result, Task, TaskStatus, Timestamp};

input! {
    /// The tasks that wait for somebody to start, who could take each, and the runs under way.
    ///
    /// # Errors
    /// - `invalid_config`: `agents.yaml` has a mistake.
    pub struct SurveyWork {}
}

output! {
    /// An agent that may take a task.
    pub struct Candidate {
        /// The agent.
        agent: String,
        /// How strongly routing prefers it.
        points: u32,
    }

    /// A task that is ready, or that was handed to an agent which has not started on it.
    pub struct OpenWork {
        /// The task.
        task: Task,
        /// The agent behind its owner or assignee.
        meant_for: Option<String>,
        /// Whether that owner is a live session which no run started.
        attended: bool,
        /// The agents that it fits and that did not write what it reviews, best first.
        candidates: Vec<Candidate>,
        /// How many runs it has had.
        runs: u64,
        /// The agent of each failed run in a row.
        failed: Vec<String>,
        /// When the last of them ended.
        failed_at: Option<Timestamp>,
        /// What went wrong in it.
        failure: Option<String>,
        /// How often it was submitted since a person last sent it back.
        rounds: u32,
        /// The linked worktree that it was last claimed in.
        worktree: Option<String>,
        /// The files that its work is known to have changed.
        touched: Vec<String>,
        /// A task that was reopened, and that this one builds on through work that has not landed.
        awaits: Option<String>,
    }

    /// A run that has not ended.
    pub struct OpenRun {
        /// The run.
        run: Run,
        /// Its task as it is now.
        task: Task,
    }

    /// The work that could be handed out.
    pub struct Survey {
        /// Work in hand first, then reviews, then the queue; by priority within each.
        work: Vec<OpenWork>,
        /// Oldest first.
        running: Vec<OpenRun>,
        /// The tasks that are ready to land, in the order that they finished.
        #[serde(default)]
        to_land: Vec<Task>,
        /// The tasks with files that live sessions are working on, outside any run.
        #[serde(default)]
        in_hand: Vec<Task>,
        /// The roster, and everybody else who is active.
        agents: Vec<Agent>,
        /// What has been spent.
        budget: RunBudget,
        /// The store's time.
        now: Timestamp,
    }
}

impl SurveyWork {
    pub(crate) fn answer(&self, reader: &Reader) -> Result<Survey> {
        let table = Table::new(reader.sound_config()?);
        let mut tasks =
            task::tasks_with_status(reader, TaskStatus::Doing).collect::<Result<Vec<_>>>()?;
        let mut in_hand = Vec::new();
        for task in tasks.iter().filter(|task| !task.offered && !task.files.is_empty()) {
            if !task.derived.has_open_children && is_attended(reader, task)? {
                in_hand.push(task.clone().brief(reader)?);
            }
        }
        tasks.retain(is_on_offer);
        tasks.extend(reader.list::<TaskRecord>(READY).all()?);
        tasks.sort_by_key(|task| (!task.offered, task.pair.is_none()));
        let open_run = |run: RunRecord| {
            let task = reader.load::<TaskRecord>(&run.task)?.brief(reader)?;
            Ok(OpenRun { task, run: run.view(reader)? })
        };
        let work = tasks.into_iter().map(|task| open_work(reader, &table, task));
        Ok(Survey {
            work: work.collect::<Result<_>>()?,
            running: reader.list(OPEN).map(|run| open_run(run?)).collect::<Result<_>>()?,
            to_land: task::landing::ready_to_land(reader)
                .map(|task| task?.brief(reader))
                .collect::<Result<_>>()?,
            in_hand,
            agents: session::list_agents(reader)?,
            budget: current_budget(reader)?,
            now: reader.now,
        })
    }
}

fn is_on_offer(task: &TaskRecord) -> bool {
    task.offered && !task.waits() && task.owner.as_ref().is_some_and(|by| !by.is_person())
}

/// The part of a survey's work that is for one session. A busy session gets nothing from the queue.
pub(crate) fn meant_for(reader: &Reader, handle: &str, agent: &str) -> Result<Vec<Task>> {
    reader.sound_config()?;
    let is_doing = |task: &TaskRecord| Ok(task.status == TaskStatus::Doing);
    let doing = reader.list(&owned_by(handle)).first_where(usize::MAX, is_doing)?;
    let (is_free, mut tasks) = (doing.iter().all(is_on_offer), Vec::new());
    for task in doing.into_iter().filter(is_on_offer) {
        if is_attended(reader, &task)? {
            tasks.push(task);
        }
    }
    let names = std::collections::BTreeSet::from([handle, agent]);
    for name in names.into_iter().filter(|_| is_free) {
        tasks.extend(reader.list::<TaskRecord>(&ready_for(Some(name))).all()?);
    }
    tasks.sort_by_key(|task| (!task.offered, task.pair.is_none(), task.priority, task.number));
    tasks.into_iter().map(|task| task.brief(reader)).collect()
}

fn open_work(reader: &Reader, table: &Table, task: TaskRecord) -> Result<OpenWork> {
    let tally = tally_of(reader, &task.uid)?;
    let assignee =
        task.assignee.as_ref().map(|name| session::identity_of(reader, name)).transpose()?;
    let ranked = routing::rank(reader, table, &Work::of(&task));
    Ok(OpenWork {
        meant_for: task.owner.clone().or(assignee).map(|who| who.agent),
        attended: is_attended(reader, &task)?,
        candidates: ranked.into_iter().map(|(agent, points)| Candidate { agent, points }).collect(),
        runs: reader.count(&runs_of(&task.uid))?,
        failed: tally.failed,
        failed_at: tally.failed_at,
        failure: tally.failure,
        rounds: task.round.saturating_sub(tally.rounds_seen),
        worktree: task.worktree.clone(),
        touched: task.touched.clone(),
        awaits: task::landing::reopened_foundation(reader, &task)?,
        task: Task { builds_on: task.builds_on(reader)?, ..task.brief(reader)? },
    })
}

fn is_attended(reader: &Reader, task: &TaskRecord) -> Result<bool> {
    let Some(owner) = &task.owner else { return Ok(false) };
    let is_its_run = |run: RunRecord| {
        let has_submitted =
            run.outcome == Some(super::RunOutcome::Finished) && owner.session.is_none();
        run.by == *owner || (has_submitted && run.by.handle == owner.handle)
    };
    // Handles are reused, so the handle of a finished run may now belong to another session.
    if latest_run(reader, &task.uid)?.is_some_and(is_its_run) {
        return Ok(false);
    }
    let record = reader.get_by_key::<HandleRecord>(&owner.handle)?.unwrap_or_default();
    let open_runs = reader.list::<RunRecord>(OPEN).all()?;
    let is_a_run = open_runs.iter().any(|run| run.by.session == record.session);
    Ok(!is_a_run && session::is_live(reader, &owner.handle)?)
}
