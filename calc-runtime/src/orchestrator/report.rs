//! What the orchestrator is asked, what it plans, and what it reports.

use calc_core::{Run, RunBudget, Task, Timestamp};
use serde::{Deserialize, Serialize};

/// How to orchestrate. The caps and commands are in `agents.yaml`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Orchestrate {
    /// Plan once, and wait for the runs that this starts.
    pub once: bool,
    /// Stay when there is nothing to do, and take up new work as it comes.
    pub watch: bool,
    /// Wait for a usage limit to reset, where no other agent can take the work.
    pub wait_for_limits: bool,
    /// Start the count of runs and tokens afresh, and forget an earlier `until`.
    pub reset: bool,
    /// End every run at this time. It holds after a restart too.
    pub until: Option<Timestamp>,
    /// The most runs at one time, in place of the setting.
    pub parallel: Option<u32>,
    /// Work only on these tasks, their sub-tasks and their reviews.
    pub tasks: Vec<String>,
}

/// One step of a plan.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are ids, names and reasons")]
pub enum Action {
    /// Start an agent headless, in the task's worktree.
    Start { task: String, agent: String },
    /// Give a task to an idle pane.
    Assign { task: String, handle: String },
    /// Pass on the task of a pane that has reached its usage limit.
    HandOver { task: String, from: String, notice: String },
    /// Move a task to Needs Human.
    Escalate { task: String, reason: String },
    /// End a run whose task somebody has taken over or dropped.
    Cancel { task: String, run: String },
    /// End a run whose orchestrator is gone, and keep its work.
    Recover { task: String, run: String },
    /// Land a finished task.
    Land { task: String, branch: String },
}

impl std::fmt::Display for Action {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&match self {
            Self::Start { task, agent } => format!("{task}: start {agent}"),
            Self::Assign { task, handle } => format!("{task}: give it to the pane of {handle}"),
            Self::HandOver { task, from, .. } => {
                format!("{task}: hand it over; {from} is at its usage limit")
            }
            Self::Escalate { task, reason } => format!("{task}: ask a person; {reason}"),
            Self::Cancel { task, run } => format!("{task}: end {run}; the task was taken from it"),
            Self::Recover { task, run } => format!("{task}: end {run}; its orchestrator is gone"),
            Self::Land { task, branch } => format!("{task}: land it on {branch}"),
        })
    }
}

/// A task that could start, but does not yet.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Hold {
    /// The task.
    pub task: String,
    /// Why not.
    pub reason: String,
    /// When the orchestrator will look again, if it is waiting for a time.
    pub until: Option<Timestamp>,
}

/// Why the orchestrator ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Ending {
    /// Nothing is left that it can do.
    Finished,
    /// It was asked for one heartbeat.
    Once,
    /// It was told to stop.
    Stopped,
    /// The time was up.
    TimeUp,
    /// `max_runs` was spent.
    RunCap,
    /// `max_tokens` was spent.
    TokenCap,
}

/// What one heartbeat would do.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Plan {
    /// In order.
    pub actions: Vec<Action>,
    /// What is left for later.
    pub holds: Vec<Hold>,
    /// Why there is no point in another heartbeat.
    pub ending: Option<Ending>,
    /// Why some agents cannot be started.
    pub warnings: Vec<String>,
}

/// What was done, and what needs a person.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// Why it ended.
    pub ending: Ending,
    /// The runs that ended meanwhile, oldest first.
    pub runs: Vec<Run>,
    /// The tasks that were finished meanwhile, reviews aside.
    pub done: Vec<Task>,
    /// The finished tasks that are ready to land.
    #[serde(default)]
    pub to_land: Vec<Task>,
    /// The tasks that wait for a person.
    pub needs_human: Vec<Task>,
    /// The tasks that were ready but not started.
    pub holds: Vec<Hold>,
    /// Tasks that are blocked or in somebody else's hands.
    pub unfinished: Vec<Task>,
    /// What was spent, earlier starts included.
    pub budget: RunBudget,
    /// Agents that could not be started, and panes that need attention.
    pub warnings: Vec<String>,
}

/// What the person is told when it ends.
pub(super) fn notice(outcome: &calc_core::Result<Report>) -> String {
    let report = match outcome {
        Ok(report) => report,
        Err(error) => return format!("The orchestrator failed: {error}"),
    };
    let why = match report.ending {
        Ending::Finished | Ending::Once => "has finished",
        Ending::Stopped => "was stopped",
        Ending::TimeUp => "ran out of time",
        Ending::RunCap => "has spent max_runs",
        Ending::TokenCap => "has spent max_tokens",
    };
    let [done, to_land, waiting] =
        [&report.done, &report.to_land, &report.needs_human].map(Vec::len);
    format!("The orchestrator {why}: {done} done, {to_land} ready to land, {waiting} for you.")
}
