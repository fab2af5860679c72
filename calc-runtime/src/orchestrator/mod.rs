//! The orchestrator: assigns ready tasks to agents and follows them through review.
//!
//! It uses the store's ordinary operations, and all of its state is in the store and in git, so it
//! can be killed and started again. One pass of its loop is called a heartbeat.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use calc_core::{
    Error, ErrorCode, ListRuns, ListTasks, Project, Result, Run, RunBudget, SetRunBudget, Store,
    SurveyWork, TaskStatus, Timestamp,
};

mod auto_land;
mod decide;
mod headless_agents;
mod heartbeat;
mod instance_lock;
mod job;
mod prepare;
mod prompt;
mod report;
mod scope;

use crate::app::{App, Policy};
use crate::{RunTranscript, supervise};
use headless_agents::HeadlessAgents;
use heartbeat::Scheduler;
use instance_lock::InstanceLock;
pub(crate) use job::with_retries;
pub use report::{Action, Ending, Hold, Orchestrate, Plan, Report};

/// The name that it acts under.
const NAME: &str = "orchestrator";

/// Whether one is running on this machine, for the store in this folder.
pub(crate) fn is_running(store_folder: &Path) -> bool {
    InstanceLock::is_held(store_folder)
}

/// Drives a store's board with its agents.
///
/// ```no_run
/// use calc_runtime::{Orchestrate, Orchestrator};
///
/// let store = calc_core::Store::open(".", "human")?;
/// let orchestrator = Orchestrator::new(&store, ".")?.on_progress(|line| println!("{line}"));
/// let report = orchestrator.run(&Orchestrate::default())?;
/// println!("{} done, {} need you", report.done.len(), report.needs_human.len());
/// # Ok::<(), calc_core::Error>(())
/// ```
#[derive(Clone)]
pub struct Orchestrator {
    store: Store,
    project: Project,
    store_folder: PathBuf,
    progress: Arc<dyn Fn(&str) + Send + Sync>,
    should_stop: Arc<dyn Fn() -> bool + Send + Sync>,
}

impl std::fmt::Debug for Orchestrator {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("Orchestrator")
            .field("project", &self.project)
            .finish_non_exhaustive()
    }
}

impl Orchestrator {
    /// For the store of the project that holds `folder`. New worktrees start from its `HEAD`.
    pub fn new(store: &Store, folder: impl AsRef<Path>) -> Result<Self> {
        let project = Project::find(folder)?;
        Ok(Self {
            store: store.acting_as(NAME),
            store_folder: project.required_store()?,
            project,
            progress: Arc::new(|_| {}),
            should_stop: Arc::new(|| false),
        })
    }

    /// Calls `report`, from any thread, with a line for each thing that happens.
    #[must_use]
    pub fn on_progress(self, report: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self { progress: Arc::new(report), ..self }
    }

    /// Ends the runs and returns soon after `should_stop` returns true.
    #[must_use]
    pub fn stop_when(self, should_stop: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self { should_stop: Arc::new(should_stop), ..self }
    }

    /// What the next heartbeat would do. Nothing is changed.
    pub fn plan(&self, options: &Orchestrate) -> Result<Plan> {
        let headless = self.headless_agents(options)?;
        let warnings = headless.warnings.clone();
        let scheduler = Scheduler::new(self, options, headless)?;
        let (mut survey, panes, scope) = scheduler.look()?;
        if options.reset {
            survey.budget = RunBudget::default();
        }
        survey.budget.until = options.until.or(survey.budget.until);
        let mut plan = scheduler.decide(&survey, &panes, InstanceLock::is_held(&self.store_folder));
        plan.holds.extend(scope.holds);
        let landings = scheduler.landings(&survey);
        plan.ending = plan.ending.filter(|_| landings.is_empty());
        plan.actions.splice(..0, landings);
        Ok(Plan { warnings, ..plan })
    }

    /// Works until nothing is left that it can do, a cap is reached, or it is told to stop.
    pub fn run(&self, options: &Orchestrate) -> Result<Report> {
        let started = self.store.now()?;
        let _lock = InstanceLock::take(&self.store_folder, started)?;
        let app = App::new(&self.store, Some(self.project.root()), Policy::COMMAND);
        app.notifying(|| self.work(options, started), report::notice)
    }

    fn work(&self, options: &Orchestrate, started: Timestamp) -> Result<Report> {
        let headless = self.headless_agents(options)?;
        let mut warnings = headless.warnings.clone();
        let mut scheduler = Scheduler::new(self, options, headless)?;
        let (survey, panes, _) = scheduler.look()?;
        let has_nobody = scheduler.headless.launches.is_empty() && panes.is_empty();
        if has_nobody && !options.watch && !survey.work.is_empty() {
            let message = format!("there is no agent to give work to: {}", warnings.join(" "));
            let hint = match scheduler.headless.lacks_commit {
                true => "Make the project's first commit, and try again.",
                false => {
                    "Install an agent CLI, or give an agent a `command` in agents.yaml and run `calc trust`."
                }
            };
            return Err(Error::new(ErrorCode::NothingAvailable, message, hint));
        }
        warnings.iter().for_each(|warning| (self.progress)(warning));
        let mut budget = SetRunBudget::new().reset(options.reset);
        budget.until = options.until;
        self.store.run(budget)?;
        let last = scheduler.work()?;
        // Not earlier, because recovering a dead orchestrator's runs needs their folders.
        supervise::RunFolder::forget_old(&self.store_folder);
        warnings.extend(last.warnings);
        let mut report = self.report(last.ending.unwrap_or(Ending::Stopped), started)?;
        let scope = scope::Scope::of(&self.store, &options.tasks)?;
        for tasks in
            [&mut report.done, &mut report.to_land, &mut report.needs_human, &mut report.unfinished]
        {
            tasks.retain(|task| scope.covers(task));
        }
        if report.ending == Ending::Finished {
            // The work that the caps were for is over.
            self.store.run(SetRunBudget::new().reset(true))?;
        }
        Ok(Report { holds: last.holds, warnings, ..report })
    }

    /// Stops this machine's orchestrator, and ends any runs that a dead one left behind.
    pub fn stop(&self) -> Result<Report> {
        let started = self.store.now()?;
        let (_lock, was_running) = InstanceLock::take_over(&self.store_folder, started)?;
        let headless = HeadlessAgents {
            settings: self.store.config().orchestrator().clone(),
            ..HeadlessAgents::default()
        };
        let options = Orchestrate::default();
        let recovered = Scheduler::new(self, &options, headless)?.recover_all()?;
        self.report(
            if was_running || recovered > 0 { Ending::Stopped } else { Ending::Finished },
            started,
        )
    }

    /// The folder that has a run's prompt and output, if it ran on this machine.
    pub fn output_of(&self, run: &Run) -> Option<PathBuf> {
        Some(supervise::RunFolder::of(&self.store_folder, run.session.as_ref()?).0)
            .filter(|folder| folder.is_dir())
    }

    /// What a run has said and done, from the place `from` on. Start at 0, and go on from each
    /// part's `next`. `None` if it ran on another machine, or while a blind review hides it.
    pub fn transcript(&self, run: &Run, from: u64) -> Option<RunTranscript> {
        let folder = supervise::RunFolder(self.output_of(run).filter(|_| !run.blind)?);
        let log = folder.read(job::AGENT_LOGS[0]);
        Some(RunTranscript::read(&run.agent, &log, from, run.outcome.is_some()))
    }

    fn headless_agents(&self, options: &Orchestrate) -> Result<HeadlessAgents> {
        // This fails if agents.yaml is invalid. The settings would then be the defaults, which must
        // not be run.
        self.store.run(SurveyWork::new())?;
        let mut headless = HeadlessAgents::check(&self.store.config(), &self.project)?;
        headless.settings.parallel = options.parallel.unwrap_or(headless.settings.parallel);
        Ok(headless)
    }

    fn report(&self, ending: Ending, started: Timestamp) -> Result<Report> {
        let tasks = |status| {
            Ok::<_, Error>(self.store.run(ListTasks::new().status(status).all(true))?.tasks)
        };
        let mut runs = self.store.run(ListRuns::new().all(true))?.runs;
        runs.retain(|run| run.ended_at >= Some(started));
        runs.reverse();
        let mut done = tasks(TaskStatus::Done)?;
        done.retain(|task| task.review_of.is_none() && task.updated_at >= started);
        done.reverse();
        let survey = self.store.run(SurveyWork::new())?;
        Ok(Report {
            ending,
            runs,
            done,
            needs_human: tasks(TaskStatus::NeedsHuman)?,
            holds: Vec::new(),
            unfinished: [tasks(TaskStatus::Blocked)?, tasks(TaskStatus::Doing)?].concat(),
            budget: survey.budget,
            to_land: survey.to_land,
            warnings: Vec::new(),
        })
    }
}
