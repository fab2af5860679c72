//! The orchestrator's loop: read the store and the panes, plan, act, and sleep until the store changes.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::JoinHandle;
use std::time::Duration;

use calc_core::internal::one_line;
use calc_core::{
    Actor, EditTask, EndRun, Error, ErrorCode, ErrorKind, EscalateTask, HandOverTask, ListEvents,
    OpenRun, OpenWork, Result, RunOutcome, ShowTask, Span, StartRun, Survey, SurveyWork, Timestamp,
};

use super::auto_land::AutoLand;
use super::decide::{Situation, decide};
use super::headless_agents::HeadlessAgents;
use super::job::{AGENT_LOGS, Job, with_retries, withdraw};
use super::prepare::{Preparation, Prepared};
use super::scope::Scope;
use super::{Action, Ending, Hold, Orchestrate, Orchestrator, Plan, instance_lock};
use crate::agents::headless::RunOutput;
use crate::app::{App, Policy};
use crate::git::command::Git;
use crate::git::landing::Branch;
use crate::git::worktree::{self, Worktree};
use crate::supervise::RunFolder;
use crate::{Pane, PaneState, Panes, ScreenRules};

/// The pause between heartbeats while something is going on. It doubles while nothing is.
const ACTIVE_PAUSE: Span = Span::seconds(30);
const QUIET_PAUSE: Span = Span::seconds(300);

struct Worker {
    run: String,
    cancelled: Arc<AtomicBool>,
    thread: JoinHandle<()>,
}

/// Runs the loop, and owns a thread for each run. Dropping it ends those runs.
pub(super) struct Scheduler<'a> {
    owner: &'a Orchestrator,
    options: &'a Orchestrate,
    pub headless: HeadlessAgents,
    panes: Panes,
    rules: ScreenRules,
    started_at: Timestamp,
    workers: Vec<Worker>,
    /// A run has ended since the last heartbeat.
    has_news: Arc<AtomicBool>,
    /// What the store refused at the last heartbeat. If the same is refused again, the loop ends.
    refused: Vec<Action>,
    auto_land: Option<AutoLand>,
    /// The waits for a time that have been announced.
    announced: Vec<Hold>,
    /// What the runs have to add to the report.
    warnings: Arc<Mutex<Vec<String>>>,
}

impl Drop for Scheduler<'_> {
    fn drop(&mut self) {
        self.end_runs();
    }
}

impl<'a> Scheduler<'a> {
    pub fn new(
        owner: &'a Orchestrator,
        options: &'a Orchestrate,
        headless: HeadlessAgents,
    ) -> Result<Self> {
        let (project, settings) = (&owner.project, &headless.settings);
        let branch = match &settings.land_on {
            _ if !settings.land || headless.lacks_commit => None,
            Some(name) => Some(Branch::named(project, name)?),
            None => Some(Branch::current(project)?),
        };
        Ok(Self {
            auto_land: branch.map(AutoLand::new),
            announced: Vec::new(),
            warnings: Arc::default(),
            panes: Panes::new(&owner.store, owner.project.root())?,
            rules: ScreenRules::of(owner.project.root())?,
            started_at: owner.store.now()?,
            workers: Vec::new(),
            has_news: Arc::default(),
            refused: Vec::new(),
            owner,
            options,
            headless,
        })
    }

    fn say(&self, line: impl AsRef<str>) {
        (self.owner.progress)(&one_line(line.as_ref(), 600));
    }

    fn stop_signal(&self) -> impl Fn() -> bool + Send + Sync + use<> {
        let (should_stop, request) =
            (self.owner.should_stop.clone(), instance_lock::stop_request(&self.owner.store_folder));
        move || should_stop() || request.exists()
    }

    /// The work and the panes, as far as they are in its scope.
    pub fn look(&self) -> Result<(Survey, Vec<Pane>, Scope)> {
        let store = &self.owner.store;
        let (mut survey, mut panes) = (store.run(SurveyWork::new())?, self.panes.list()?.panes);
        let scope = Scope::of(store, &self.options.tasks)?;
        survey.work.retain(|work| scope.covers(&work.task));
        let is_running = |id: &String| survey.running.iter().any(|open| open.task.id == *id);
        survey.to_land.retain(|task| scope.covers(task) && !is_running(&task.id));
        panes.retain(|pane| {
            pane.task.as_ref().is_none_or(|id| scope.has(id)) || pane.state == PaneState::Done
        });
        Ok((survey, panes, scope))
    }

    pub fn landings(&self, survey: &Survey) -> Vec<Action> {
        let Some(AutoLand { branch, .. }) = &self.auto_land else { return Vec::new() };
        let land = |task: &calc_core::Task| Action::Land {
            task: task.id.clone(),
            branch: branch.name.clone(),
        };
        survey.to_land.iter().map(land).collect()
    }

    fn is_landing(&self) -> bool {
        self.auto_land.as_ref().is_some_and(AutoLand::is_busy)
    }

    fn folder_of(&self, open: &OpenRun) -> RunFolder {
        RunFolder::of(&self.owner.store_folder, open.run.session.as_deref().unwrap_or(&open.run.id))
    }

    /// Whether no orchestrator is supervising the run. A run with no folder here is another machine's,
    /// and counts only after four times the timeout.
    fn is_orphan(&self, open: &OpenRun, now: Timestamp) -> bool {
        let longest = Duration::from(self.headless.settings.timeout).saturating_mul(4);
        self.workers.iter().all(|worker| worker.run != open.run.id)
            && (self.folder_of(open).0.is_dir() || now.since(open.run.started_at) > longest.into())
    }

    pub fn decide(&self, survey: &Survey, panes: &[Pane], another_is_running: bool) -> Plan {
        let unwatched = survey.running.iter().filter(|open| self.is_orphan(open, survey.now));
        let mut orphans: Vec<_> = unwatched.map(|open| open.run.id.clone()).collect();
        let mut own: Vec<_> = self.workers.iter().map(|worker| worker.run.clone()).collect();
        if another_is_running {
            own.append(&mut orphans);
        }
        decide(&Situation {
            survey,
            panes,
            headless: &self.headless.launches.keys().cloned().collect::<Vec<_>>(),
            own: &own,
            orphans: &orphans,
            settings: &self.headless.settings,
            waits_for_limits: self.options.wait_for_limits,
            pane_timeout: self.owner.store.config().panes().stuck_after,
            started_at: self.started_at,
        })
    }

    /// Returns the last plan, once every run has ended.
    pub fn work(&mut self) -> Result<Plan> {
        let (store, is_stopped) = (&self.owner.store, self.stop_signal());
        let (mut pause, mut is_first) = (ACTIVE_PAUSE, true);
        self.recover_all()?;
        self.auto_land.iter().try_for_each(|auto_land| auto_land.branch.create_if_missing())?;
        let mut last = loop {
            if is_stopped() {
                break Plan::default();
            }
            self.has_news.swap(false, Ordering::Acquire);
            self.auto_land.iter_mut().for_each(AutoLand::collect);
            self.workers.retain(|worker| !worker.thread.is_finished());
            let cursor = store.run(ListEvents::new().limit(0))?.cursor;
            let (survey, panes, scope) = match self.sense() {
                // A mistake in agents.yaml, which may be mid-edit, must not end the runs under way.
                Err(error) if error.code == ErrorCode::InvalidConfig && !is_first => {
                    self.say(format!("{error}. {}", error.hint));
                    self.sleep(cursor, ACTIVE_PAUSE)?;
                    continue;
                }
                situation => situation?,
            };
            let plan = match self.beat(&survey, &panes, self.options.once && !is_first) {
                // A short database outage must not end the runs that are under way.
                Err(error) if error.code == ErrorCode::Unreachable && !is_first => {
                    self.say(format!("not done: {error}"));
                    self.sleep(cursor, ACTIVE_PAUSE)?;
                    continue;
                }
                plan => plan?,
            };
            if plan.ending.is_some_and(|ending| ending != Ending::Finished || !self.options.watch) {
                let warnings = panes.iter().filter_map(pane_warning).collect();
                break Plan { warnings, holds: [plan.holds, scope.holds].concat(), ..plan };
            }
            self.announce(&plan);
            is_first = false;
            let is_active = !self.workers.is_empty()
                || !plan.actions.is_empty()
                || panes.iter().any(|pane| pane.state == PaneState::Working);
            pause = if is_active {
                ACTIVE_PAUSE
            } else {
                QUIET_PAUSE.min((Duration::from(pause) * 2).into())
            };
            let times = plan.holds.iter().filter_map(|hold| hold.until).chain(survey.budget.until);
            let now = store.now()?;
            let nap = times.map(|time| time.max(now).since(now)).fold(pause, Span::min);
            if self.options.once && self.workers.is_empty() && !self.is_landing() {
                continue;
            }
            if !self.sleep(cursor, nap)? && nap == pause {
                self.report_waits(&survey, &plan)?;
            }
        };
        self.end_runs();
        last.warnings.append(&mut self.warnings.lock().unwrap_or_else(PoisonError::into_inner));
        if let Some(auto_land) = &mut self.auto_land {
            let waiting = store.run(SurveyWork::new())?.to_land;
            let held =
                auto_land.held.iter().filter(|held| waiting.iter().any(|task| task.id == held.id));
            last.warnings.extend(held.map(|held| format!("{}. {}", held.error(), held.hint)));
            last.warnings.append(&mut auto_land.warnings);
        }
        Ok(last)
    }

    /// Says once for each wait, such as a back-off, until when it lasts.
    fn announce(&mut self, plan: &Plan) {
        let waits: Vec<_> =
            plan.holds.iter().filter(|hold| hold.until.is_some()).cloned().collect();
        for hold in waits.iter().filter(|hold| !self.announced.contains(hold)) {
            self.say(format!("{}: {}", hold.task, hold.reason));
        }
        self.announced = waits;
    }

    /// Decides and acts. While draining, it starts nothing new.
    fn beat(&mut self, survey: &Survey, panes: &[Pane], is_draining: bool) -> Result<Plan> {
        let (mut plan, is_stopped) = (self.decide(survey, panes, false), self.stop_signal());
        plan.actions.retain(|action| !is_draining || matches!(action, Action::Cancel { .. }));
        if let Some(auto_land) =
            self.auto_land.as_mut().filter(|_| !is_draining && plan.ending != Some(Ending::TimeUp))
        {
            let tasks: Vec<_> = survey.to_land.iter().collect();
            auto_land.start(self.owner, &self.headless.settings, &tasks, self.has_news.clone())?;
        }
        if self.is_landing() {
            // A task that builds on others starts once they have landed, or have been sent back.
            let builds_on_others = |id: &String| {
                let mut tasks = survey.work.iter().map(|work| &work.task);
                tasks.any(|task| {
                    task.id == *id && (!task.builds_on.is_empty() || task.conflict.is_some())
                })
            };
            plan.actions.retain(
                |action| !matches!(action, Action::Start { task, .. } if builds_on_others(task)),
            );
            plan.ending.take_if(|ending| *ending != Ending::TimeUp);
        }
        let mut refused = Vec::new();
        for action in plan.actions.iter().take_while(|_| !is_stopped()) {
            match self.act(action, survey) {
                // Somebody else was quicker. The next heartbeat sees what they did.
                Err(error) if error.kind() != ErrorKind::System => {
                    self.say(format!("not done: {error}"));
                    refused.push(action.clone());
                }
                done => done?,
            }
        }
        self.owner.store.take_warnings().iter().for_each(|warning| self.say(warning));
        let is_own = |open: &OpenRun| self.workers.iter().any(|worker| worker.run == open.run.id);
        if !survey.running.iter().any(is_own) && !self.is_landing() {
            let is_stalled =
                !refused.is_empty() && refused == plan.actions && refused == self.refused;
            let ending = if is_draining {
                Some(Ending::Once)
            } else {
                is_stalled.then_some(Ending::Finished)
            };
            plan.ending = plan.ending.or(ending);
        }
        self.refused = refused;
        Ok(plan)
    }

    fn sense(&self) -> Result<(Survey, Vec<Pane>, Scope)> {
        let app = App::new(&self.owner.store, Some(self.owner.project.root()), Policy::COMMAND);
        app.look_for_limits();
        let wakes = app.wake_if_enabled()?;
        wakes.iter().filter(|wake| wake.woken).for_each(|wake| self.say(wake.summary()));
        self.look()
    }

    /// Returns whether something happened before the time was up.
    fn sleep(&self, cursor: String, longest: Span) -> Result<bool> {
        let (is_stopped, has_news) = (self.stop_signal(), self.has_news.clone());
        let store = self
            .owner
            .store
            .interruptible(move || is_stopped() || has_news.load(Ordering::Relaxed));
        match store.run(ListEvents::new().after(cursor).limit(1).wait(longest)) {
            Ok(page) => Ok(!page.events.is_empty()),
            Err(error)
                if matches!(error.code, ErrorCode::Interrupted | ErrorCode::HistoryChanged) =>
            {
                Ok(true)
            }
            Err(error) => Err(error),
        }
    }

    fn report_waits(&self, survey: &Survey, plan: &Plan) -> Result<()> {
        let now = self.owner.store.now()?;
        for OpenRun { run, .. } in &survey.running {
            self.say(format!(
                "{}: {} has been running for {}",
                run.task,
                run.handle,
                now.since(run.started_at).rounded()
            ));
        }
        if let Some(hold) = plan.holds.iter().find(|hold| hold.until.is_some()) {
            self.say(format!("{}: {}", hold.task, hold.reason));
        }
        Ok(())
    }

    fn end_runs(&mut self) {
        self.workers.iter().for_each(|worker| worker.cancelled.store(true, Ordering::Relaxed));
        self.auto_land.iter_mut().for_each(AutoLand::stop);
        for worker in self.workers.drain(..) {
            // A run that failed to end is recovered by whoever comes next.
            let _ = worker.thread.join();
        }
    }

    pub fn recover_all(&self) -> Result<usize> {
        let survey = self.owner.store.run(SurveyWork::new())?;
        let orphans: Vec<_> =
            survey.running.iter().filter(|open| self.is_orphan(open, survey.now)).collect();
        for open in &orphans {
            self.say(
                Action::Recover { task: open.task.id.clone(), run: open.run.id.clone() }
                    .to_string(),
            );
            self.recover(open)?;
        }
        worktree::clear_remains(&self.owner.project)?;
        Ok(orphans.len())
    }

    fn act(&mut self, action: &Action, survey: &Survey) -> Result<()> {
        let store = &self.owner.store;
        let work_on = |id: &String| survey.work.iter().find(|work| work.task.id == *id);
        if let Action::Cancel { run, .. } = action {
            let worker = self.workers.iter().find(|worker| worker.run == *run);
            if worker.is_none_or(|worker| worker.cancelled.swap(true, Ordering::Relaxed)) {
                return Ok(());
            }
        }
        if !matches!(action, Action::Start { .. }) {
            self.say(action.to_string());
        }
        match action {
            Action::Start { task, agent } => {
                work_on(task).map_or(Ok(()), |work| self.start(work, agent))
            }
            Action::Assign { task, handle } => store.run(EditTask::new(task).to(handle)).map(drop),
            Action::HandOver { task, notice, .. } => {
                store.run(HandOverTask::new(task).reason(notice)).map(drop)
            }
            Action::Escalate { task, reason } => {
                work_on(task).map_or(Ok(()), |work| self.escalate(work, reason))
            }
            Action::Recover { run, .. } => survey
                .running
                .iter()
                .filter(|open| open.run.id == *run)
                .try_for_each(|open| self.recover(open)),
            Action::Cancel { .. } | Action::Land { .. } => Ok(()),
        }
    }

    fn escalate(&self, work: &OpenWork, reason: &str) -> Result<()> {
        // Only an owner or a person may set a claimed task aside, so act as the owner.
        let store = match &work.task.owner {
            Some(owner) => self.owner.store.acting_as(owner.as_str()),
            None => self.owner.store.clone(),
        };
        store.run(EscalateTask::new(&work.task.id, reason)).map(drop)
    }

    /// The branch that a task's work is meant for, unless `HEAD` is detached.
    fn branch_for(&self, work: &OpenWork) -> Result<Option<String>> {
        let named = self.auto_land.as_ref().map(|auto_land| auto_land.branch.name.clone());
        let refused_by = work.task.conflict.as_ref().and_then(|conflict| conflict.branch.clone());
        match named.or(refused_by) {
            None => Git::at(self.owner.project.checkout()).current_branch(),
            branch => Ok(branch),
        }
    }

    fn prepare(&self, work: &OpenWork, branch: Option<String>) -> Result<Prepared> {
        let Orchestrator { store, project, .. } = self.owner;
        let preparation = Preparation { store, project, work, branch };
        let mut prepared = preparation.run();
        // Git may be busy for somebody else, or still be finishing for a dead orchestrator.
        for pause in [200, 1000, 3000] {
            if prepared.as_ref().is_err_and(|error| error.code == ErrorCode::System) {
                std::thread::sleep(Duration::from_millis(pause));
                prepared = preparation.run();
            }
        }
        prepared
    }

    fn start(&mut self, work: &OpenWork, agent: &str) -> Result<()> {
        let (store, id) = (&self.owner.store, &work.task.id);
        let branch = self.branch_for(work)?;
        let ready = match self.prepare(work, branch.clone()) {
            Ok(Prepared::Ready(ready)) => *ready,
            Ok(Prepared::Conflict(send_back)) => {
                self.say(format!(
                    "{}: sent back before {id} starts: {}",
                    send_back.id, send_back.reason
                ));
                return store.run(send_back).map(drop);
            }
            Err(Error { message, hint, .. }) => {
                let reason = format!("its worktree cannot be made: {message}. {hint}");
                self.say(format!("{id}: {reason}"));
                return self.escalate(work, &reason);
            }
        };
        self.say(Action::Start { task: id.clone(), agent: agent.to_owned() }.to_string());
        let (worktree, warnings) = (ready.worktree, self.warnings.clone());
        let warn =
            move |warning| warnings.lock().unwrap_or_else(PoisonError::into_inner).push(warning);
        ready.warnings.iter().for_each(|warning| warn(format!("{id}: {warning}")));
        let session = format!("run-{id}-{}-{}", work.runs + 1, store.now()?.unix_millis());
        let folder = RunFolder::of(&self.owner.store_folder, &session);
        folder.write("group", "")?;
        let mut start = StartRun::new(id).head(worktree.head()?).worktree(worktree.name());
        (start.branch, start.base) = (worktree.branch(), ready.base);
        let run = store.acting_as(Actor::new(agent).in_session(session)).run(start)?;
        let (run_id, cancelled) = (run.id.clone(), Arc::<AtomicBool>::default());
        let job = Job {
            store: store.clone(),
            project: self.owner.project.clone(),
            task: work.task.clone(),
            unchecked: ready.unchecked,
            branch,
            launch: self.headless.launches[agent].clone(),
            settings: self.headless.settings.clone(),
            rules: self.rules.clone(),
            cancelled: cancelled.clone(),
            run,
            worktree,
            folder,
        };
        let (progress, has_news) = (self.owner.progress.clone(), self.has_news.clone());
        let thread = std::thread::spawn(move || {
            let outcome = match job.perform(&warn) {
                Ok(run) if run.outcome == Some(RunOutcome::Finished) => {
                    run.detail.unwrap_or_default()
                }
                Ok(run) => format!(
                    "{} (output in {})",
                    one_line(&run.detail.unwrap_or_default(), 200),
                    job.folder.0.display()
                ),
                Err(error) => format!("the end of the run was not recorded: {error}"),
            };
            progress(&one_line(&format!("{}: {}: {outcome}", job.run.task, job.run.handle), 600));
            has_news.store(true, Ordering::Relaxed);
        });
        self.workers.push(Worker { run: run_id, cancelled, thread });
        Ok(())
    }

    /// Closes a run whose orchestrator died. Its processes are ended first, so that two agents never
    /// work on the task at once.
    fn recover(&self, open: &OpenRun) -> Result<()> {
        let Orchestrator { store, project, .. } = self.owner;
        let (OpenRun { run, task, .. }, folder) = (open, self.folder_of(open));
        let worktree = Worktree::find(project, task)?;
        let checkout = worktree.as_ref().map_or(project.root(), |it| &it.path).to_owned();
        if !folder.end_orphans(project) {
            let reason = format!(
                "a process of {} is still writing to {}; end it first",
                run.id,
                folder.0.display()
            );
            // A refusal means that the task has moved on, and no second agent will be started on it.
            let _ = store.acting_as(run.handle.as_str()).run(EscalateTask::new(&task.id, reason));
        } else if let Some(worktree) = worktree {
            let task = store.run(ShowTask::new(&task.id))?;
            // The next run's preparation reports a worktree that cannot be committed.
            worktree.clear_git_locks();
            let _ = match (&task.review_of, &task.commit) {
                (Some(_), Some(commit)) => worktree.remove_if_spent(commit, &[]),
                (Some(_), None) => Ok(None),
                (None, submitted) => worktree.commit(store, &task, submitted.as_deref()),
            };
        }
        if !self.headless.settings.check.is_empty()
            && !folder.0.join(super::job::CHECK_PASSED).exists()
        {
            withdraw(store, run, "the orchestrator died before the check")?;
        }
        let output = RunOutput::read(&run.agent, &folder.read(AGENT_LOGS[0]));
        let used = output.with_transcript(&run.agent, &checkout, store.now()?).usage;
        let detail = "its orchestrator died; its work so far is in the task's worktree";
        let mut end = EndRun::new(&run.id, RunOutcome::Stopped).detail(detail).tokens(used.tokens);
        end.cost_usd = used.cost_usd;
        with_retries(|| store.run(end.clone())).map(drop)
    }
}

/// A warning for a pane that has a task and cannot go on with it.
fn pane_warning(pane: &Pane) -> Option<String> {
    let is_held_up =
        matches!(pane.state, PaneState::Stuck | PaneState::Waiting | PaneState::Exited);
    (pane.task.is_some() && (is_held_up || pane.limit.is_some()))
        .then(|| one_line(&pane.summary(), 300))
}
