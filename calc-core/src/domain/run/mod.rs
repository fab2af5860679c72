//! Runs: unattended attempts by one agent at one task. They are in the store so that counts and
//! caps survive a restart of the orchestrator.

use serde::{Deserialize, Serialize};

use crate::base::actor::Identity;
use crate::base::ids::Uid;
use crate::base::text;
use crate::domain::log::{self, LogKind};
use crate::domain::task::record::TaskRecord;
use crate::domain::usage::{Spell, Usage};
use crate::domain::{lock, review, session, task};
use crate::kernel::change::Change;
use crate::kernel::reader::{Named, Reader, row_limit};
use crate::kernel::state::{Listings, Record, sortable};
use crate::kernel::topics::Topic;
use crate::{EndSession, Error, ErrorCode, NoteKind, Result, TaskStatus, Timestamp};

pub(crate) mod survey;

const ALL: &str = "runs";
const OPEN: &str = "runs/open";

choice! {
    /// How a run ended.
    pub enum RunOutcome as "outcome of a run" {
        /// The task moved on.
        Finished = "finished",
        /// The agent crashed, did nothing, or failed the check.
        Failed = "failed",
        /// The agent took too long.
        TimedOut = "timed_out",
        /// The agent reached its usage limit.
        Limited = "limited",
        /// It was ended from outside, through no fault of the agent.
        Stopped = "stopped",
    }
}

output! {
    /// One agent's attempt at one task.
    pub struct Run {
        /// Such as `R-001`.
        id: String,
        /// The task.
        task: String,
        /// The agent.
        agent: String,
        /// The handle that it works under.
        handle: String,
        /// The session that it works in.
        session: Option<String>,
        /// The commit that the task's work started from.
        base: Option<String>,
        /// When it started.
        started_at: Timestamp,
        /// When it ended.
        ended_at: Option<Timestamp>,
        /// How it ended.
        outcome: Option<RunOutcome>,
        /// What happened, in words.
        detail: Option<String>,
        /// The tokens that the agent reported.
        tokens: u64,
        /// What it cost in US dollars, if the agent's CLI said.
        cost_usd: Option<f64>,
        /// Whether a blind review of its task hides the agent's words from the caller for now.
        #[serde(default)]
        blind: bool,
    }

    /// Some runs.
    pub struct RunList {
        /// Newest first.
        runs: Vec<Run>,
        /// How many more there are.
        omitted: u64,
    }

    /// What runs have spent since the count was last reset.
    #[derive(Default)]
    #[serde(default)]
    pub struct RunBudget {
        /// How many were started.
        runs: u64,
        /// The tokens that their agents reported.
        tokens: u64,
        /// When they must end.
        until: Option<Timestamp>,
    }
}

input! {
    /// Claims a task for the caller and records a run. A task has one open run at most.
    ///
    /// # Errors
    /// - `not_found`: there is no such task.
    /// - `taken`: it has an open run, or its owner is working on it.
    /// - `not_yours`: it is meant for another agent.
    /// - `wrong_state`: it is not in the queue, or it waits on other tasks.
    /// - `own_work`: it is a review of the caller's work.
    pub struct StartRun {
        required {
            /// The task: a ready one, or one that its owner has not taken up.
            id: String,
        }
        texts {
            /// The commit that is checked out where it runs. The default is the caller's.
            head,
            /// The name of the linked worktree that it runs in. The default is the caller's.
            worktree,
            /// The branch that its work is kept on. The task is then ready to land once it is done.
            branch,
            /// The commit that its own work builds on, in place of any earlier one.
            base,
        }
    }

    /// Ends a run and its session. A task that it still holds goes back to the queue.
    ///
    /// # Errors
    /// - `not_found`: there is no such run.
    /// - `wrong_state`: it has already ended.
    pub struct EndRun {
        required {
            /// The run.
            id: String,
            /// How it ended.
            outcome: RunOutcome,
        }
        texts {
            /// What happened. Unless the run finished, it is kept as a checkpoint.
            detail,
        }
        options {
            /// The tokens that the agent reported.
            tokens: u64,
            /// What it cost in US dollars.
            cost_usd: f64,
            /// Gives the agent no work until then.
            unavailable_until: Timestamp,
        }
        flags {
            /// Do not count it among the task's failed attempts.
            excused,
        }
    }

    /// The latest runs.
    ///
    /// # Errors
    /// - `not_found`: there is no such task.
    pub struct ListRuns {
        texts {
            /// Only those of this task.
            task,
        }
        options {
            /// The most rows to return. The default is 50.
            limit: u32,
        }
        flags {
            /// Return every row.
            all,
        }
    }

    /// One run.
    ///
    /// # Errors
    /// - `not_found`: there is no such run.
    pub struct ShowRun {
        required {
            /// The run.
            id: String,
        }
    }

    /// Sets the time by which runs must end, or starts the count of runs and tokens afresh.
    ///
    /// # Errors
    /// Only those that any call can return.
    pub struct SetRunBudget {
        options {
            /// When runs must end.
            until: Timestamp,
        }
        flags {
            /// Forget the runs, the tokens and the time so far.
            reset,
        }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct RunRecord {
    uid: Uid,
    number: u64,
    task: Uid,
    pub by: Identity,
    base: Option<String>,
    started_at: Timestamp,
    ended_at: Option<Timestamp>,
    outcome: Option<RunOutcome>,
    pub detail: Option<String>,
    tokens: u64,
    cost_usd: Option<f64>,
}

fn runs_of(task: &Uid) -> String {
    format!("runs/of/{task}")
}

impl Record for RunRecord {
    const KIND: &'static str = "run";

    fn uid(&self) -> &str {
        &self.uid
    }

    fn number(&self) -> u64 {
        self.number
    }

    fn list_in(&self, lists: &mut Listings) {
        lists.add(Self::by_id(), self.id());
        lists.add_counted(ALL, sortable(self.number));
        lists.add_counted(runs_of(&self.task), sortable(self.number));
        if self.outcome.is_none() {
            lists.add(OPEN, sortable(self.number));
        }
    }
}

impl Named for RunRecord {
    const LISTED_BY: &'static str = "calc runs";
}

impl RunRecord {
    pub fn view(self, reader: &Reader) -> Result<Run> {
        Ok(Run {
            id: self.id(),
            task: reader.id_of::<TaskRecord>(Some(&self.task))?.unwrap_or_default(),
            blind: review::is_blind_to(reader, &self.task, &self.by.handle)?,
            agent: self.by.agent,
            handle: self.by.handle,
            session: self.by.session,
            base: self.base,
            started_at: self.started_at,
            ended_at: self.ended_at,
            outcome: self.outcome,
            detail: self.detail,
            tokens: self.tokens,
            cost_usd: self.cost_usd,
        })
    }

    /// What it used, once it has ended and reported that.
    pub fn spell(&self) -> Option<Spell> {
        let (tokens, cost_usd) = (self.tokens, self.cost_usd);
        let at = self.ended_at.filter(|_| tokens > 0 || cost_usd.is_some())?;
        Some(Spell { at, task: Some(self.task.clone()), tokens, cost_usd })
    }
}

/// A task's failed runs and review rounds since a person last sent it back.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Tally {
    /// The task's uid.
    uid: Uid,
    /// The agent of each failed run in a row.
    failed: Vec<String>,
    failed_at: Option<Timestamp>,
    pub failure: Option<String>,
    /// Review rounds that a person has already seen.
    rounds_seen: u32,
    /// How often it was sent back after it was done.
    returns: u32,
}

impl Record for Tally {
    const KIND: &'static str = "tally";

    fn uid(&self) -> &str {
        &self.uid
    }

    fn list_in(&self, _: &mut Listings) {}
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct BudgetRecord {
    #[serde(flatten)]
    spent: RunBudget,
}

impl Record for BudgetRecord {
    const KIND: &'static str = "run_budget";

    fn uid(&self) -> &str {
        Self::KIND
    }

    fn list_in(&self, _: &mut Listings) {}
}

fn current_budget(reader: &Reader) -> Result<RunBudget> {
    Ok(reader.get_by_key::<BudgetRecord>(BudgetRecord::KIND)?.unwrap_or_default().spent)
}

fn latest_run(reader: &Reader, task: &Uid) -> Result<Option<RunRecord>> {
    reader.newest(&runs_of(task)).next().transpose()
}

fn tally_of(reader: &Reader, task: &Uid) -> Result<Tally> {
    Ok(reader.get(task)?.unwrap_or(Tally { uid: task.clone(), ..Tally::default() }))
}

/// A task that a person has sent back gets its attempts and its review rounds anew.
pub(crate) fn forgive_runs(change: &mut Change, task: &TaskRecord) -> Result<()> {
    if task.round == 0 && change.get::<Tally>(&task.uid)?.is_none() {
        return Ok(());
    }
    let tally = Tally { uid: task.uid.clone(), rounds_seen: task.round, ..Tally::default() };
    change.save(Topic::INTERNAL, &tally)
}

/// Counts one more return of finished work, whose rework gets its own rounds of review.
pub(crate) fn count_return(change: &mut Change, task: &TaskRecord) -> Result<u32> {
    let mut tally = tally_of(change, &task.uid)?;
    (tally.rounds_seen, tally.returns) = (task.round, tally.returns + 1);
    change.save(Topic::INTERNAL, &tally).map(|()| tally.returns)
}

fn spend(change: &mut Change, spend: impl FnOnce(&mut RunBudget)) -> Result<RunBudget> {
    let mut budget = BudgetRecord { spent: current_budget(change)? };
    spend(&mut budget.spent);
    change.save(Topic::INTERNAL, &budget)?;
    Ok(budget.spent)
}

impl StartRun {
    pub(crate) fn apply(&self, change: &mut Change) -> Result<Run> {
        let mut task = change.find::<TaskRecord>(&self.id)?;
        let earlier = latest_run(change, &task.uid)?;
        if let Some(open) = earlier.as_ref().filter(|run| run.outcome.is_none()) {
            let message = format!("{} is being run by {}", task.id(), open.by.handle);
            let hint = "`calc runs` shows the run, and `calc stop` ends it.";
            return Err(Error::new(ErrorCode::Taken, message, hint));
        }
        if task.offered && task.owner.as_ref().is_some_and(|owner| !owner.is_person()) {
            (task.status, task.assignee) = (TaskStatus::Todo, None);
        }
        let actor = change.actor.clone();
        if let Some(assignee) = &task.assignee
            && session::identity_of(change, assignee)?.agent == actor.agent
        {
            task.assignee = Some(actor.agent.clone());
        }
        // Record these as facts, so that the claim below uses them instead of the caller's own
        // checkout.
        for (fact, stated) in [("head", &self.head), ("worktree", &self.worktree)] {
            if stated.is_some() {
                change.observe(fact, || Ok(stated.clone()))?;
            }
        }
        let cut_short = earlier.filter(|run| run.outcome != Some(RunOutcome::Finished));
        if let Some(run) = cut_short.filter(|run| run.by.agent != actor.agent) {
            let account = run.detail.unwrap_or_default();
            let mut entry = log::new_entry(change, LogKind::Handover, &[&task], account);
            (entry.by, entry.to) = (run.by.handle, Some(actor.handle.clone()));
            log::add_entry(change, entry)?;
        }
        task::claim_task(change, &mut task, actor.clone(), false)?;
        task.base = self.base.clone().or(task.base);
        task.work_branch = self.branch.clone().or(task.work_branch);
        change.save(Topic::INTERNAL, &task)?;
        let run = RunRecord {
            uid: change.new_uid::<RunRecord>(),
            number: change.next_number::<RunRecord>()?,
            task: task.uid,
            by: actor,
            base: task.base,
            started_at: change.now,
            ..RunRecord::default()
        };
        change.save(Topic::RUN_STARTED, &run)?;
        spend(change, |budget| budget.runs += 1)?;
        run.view(change)
    }
}

impl EndRun {
    pub(crate) fn apply(&self, change: &mut Change) -> Result<Run> {
        let mut run = change.find::<RunRecord>(&self.id)?;
        if let Some(outcome) = run.outcome {
            let message = format!("{} has already ended: {outcome}", run.id());
            return Err(Error::new(ErrorCode::WrongState, message, "`calc runs` shows it."));
        }
        (run.outcome, run.ended_at) = (Some(self.outcome), Some(change.now));
        run.detail = text::optional(self.detail.as_deref());
        Usage { tokens: run.tokens, cost_usd: run.cost_usd } =
            Usage::new(self.tokens.unwrap_or(0), self.cost_usd);
        change.save(Topic::RUN_ENDED, &run)?;
        spend(change, |budget| budget.tokens = budget.tokens.saturating_add(run.tokens))?;
        self.count(change, &run)?;
        if self.unavailable_until.is_some() {
            session::set_unavailable(change, &run.by.agent, self.unavailable_until)?;
        }
        let caller = std::mem::replace(&mut change.actor, run.by.clone());
        let left = self.put_back(change, &run).and_then(|()| EndSession::new().apply(change));
        change.actor = caller;
        left?;
        run.view(change)
    }

    fn count(&self, change: &mut Change, run: &RunRecord) -> Result<()> {
        let mut tally = tally_of(change, &run.task)?;
        match self.outcome {
            RunOutcome::Finished => {
                (tally.failed, tally.failed_at, tally.failure) = Default::default()
            }
            RunOutcome::Stopped => {}
            _ if self.excused => {}
            _ => {
                tally.failed.push(run.by.agent.clone());
                (tally.failed_at, tally.failure) = (run.ended_at, run.detail.clone());
            }
        }
        change.save(Topic::INTERNAL, &tally)
    }

    fn put_back(&self, change: &mut Change, run: &RunRecord) -> Result<()> {
        let mut task = change.load::<TaskRecord>(&run.task)?;
        if self.outcome == RunOutcome::Finished && task.offered {
            return Ok(());
        }
        if self.outcome != RunOutcome::Finished && !task.status.is_closed() {
            // A checkpoint also keeps the task's base, so that its review covers the partial work.
            let detail = run.detail.clone().unwrap_or_else(|| self.outcome.to_string());
            task::add_note(
                change,
                &task.uid,
                NoteKind::Checkpoint,
                format!("{}: {detail}", run.id()),
            )?;
        }
        if !task.is_owned_by(&run.by) || !(task.status == TaskStatus::Doing || task.stale) {
            return Ok(());
        }
        lock::release_task_leases(change, &task)?;
        task.owner = None;
        if self.outcome != RunOutcome::Stopped {
            task.assignee = None;
        }
        task.set_status(TaskStatus::Todo, None);
        task::save_task(change, Topic::TASK_RELEASED, &mut task)
    }
}

impl ListRuns {
    pub(crate) fn answer(&self, reader: &Reader) -> Result<RunList> {
        let list = match &self.task {
            Some(id) => runs_of(&reader.find::<TaskRecord>(id)?.uid),
            None => ALL.to_owned(),
        };
        let records = reader.newest::<RunRecord>(&list).first(row_limit(self.limit, self.all))?;
        let runs = records.into_iter().map(|run| run.view(reader)).collect::<Result<Vec<_>>>()?;
        Ok(RunList { omitted: reader.count(&list)?.saturating_sub(runs.len() as u64), runs })
    }
}

impl ShowRun {
    pub(crate) fn answer(&self, reader: &Reader) -> Result<Run> {
        reader.find::<RunRecord>(&self.id)?.view(reader)
    }
}

impl SetRunBudget {
    pub(crate) fn apply(&self, change: &mut Change) -> Result<RunBudget> {
        spend(change, |budget| {
            if self.reset {
                *budget = RunBudget::default();
            }
            budget.until = self.until.or(budget.until);
        })
    }
}
