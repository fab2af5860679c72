//! The orchestrator's loop: read the store and the panes, plan, act, and sleep until the store changes.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;
use std::time::Duration;

use calc_core::internal::one_line;
use calc_core::{
    Actor, EditTask, EndRun, Error, ErrorCode, ErrorKind, EscalateTask, HandOverTask, ListEvents,
    OpenRun, OpenWork, Result, RunOutcome, ShowTask, Span, StartRun, Survey, SurveyWork, Timestamp,
};

use super::decide::{Situation, decide};
use super::headless_agents::HeadlessAgents;
use super::job::{Job, with_retries, withdraw};
use super::supervise::RunFolder;
use super::{Action, Ending, Orchestrate, Orchestrator, Plan, instance_lock};
use crate::agents::headless::RunOutput;
use crate::agents::limit::resets_at;
use crate::app::{App, Policy};
use crate::git::worktree::{Worktree, finished_work};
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
        Ok(Self {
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

    pub fn panes(&self) -> Result<Vec<Pane>> {
        Ok(self.panes.list()?.panes)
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
        let last = loop {
            if is_stopped() {
                break Plan::default();
            }
            self.has_news.store(false, Ordering::Relaxed);
            self.workers.retain(|worker| !worker.thread.is_finished());
            let cursor = store.run(ListEvents::new().limit(0))?.cursor;
            let (survey, panes) = match self.sense() {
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
                break Plan { warnings: panes.iter().filter_map(pane_warning).collect(), ..plan };
            }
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
            if self.options.once && self.workers.is_empty() {
                continue;
            }
            if !self.sleep(cursor, nap)? && nap == pause {
                self.report_waits(&survey, &plan)?;
            }
        };
        self.end_runs();
        Ok(last)
    }

    /// Decides and acts. While draining, it starts nothing new.
    fn beat(&mut self, survey: &Survey, panes: &[Pane], is_draining: bool) -> Result<Plan> {
        let (mut plan, is_stopped) = (self.decide(survey, panes, false), self.stop_signal());
        plan.actions.retain(|action| !is_draining || matches!(action, Action::Cancel { .. }));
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
        if !survey.running.iter().any(is_own) {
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

    fn sense(&self) -> Result<(Survey, Vec<Pane>)> {
        let app = App::new(&self.owner.store, Some(self.owner.project.root()), Policy::COMMAND);
        let wakes = app.wake_if_enabled()?;
        wakes.iter().filter(|wake| wake.woken).for_each(|wake| self.say(wake.summary()));
        Ok((self.owner.store.run(SurveyWork::new())?, self.panes()?))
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
        self.say(action.to_string());
        match action {
            Action::Start { task, agent } => {
                work_on(task).map_or(Ok(()), |work| self.start(work, agent))
            }
            Action::Assign { task, handle } => store.run(EditTask::new(task).to(handle)).map(drop),
            Action::HandOver { task, notice, .. } => {
                let until = resets_at(notice, survey.now, self.headless.settings.limit_lasts);
                store.run(HandOverTask::new(task).reason(notice).unavailable_until(until)).map(drop)
            }
            Action::Escalate { task, reason } => {
                work_on(task).map_or(Ok(()), |work| self.escalate(work, reason))
            }
            Action::Recover { run, .. } => survey
                .running
                .iter()
                .filter(|open| open.run.id == *run)
                .try_for_each(|open| self.recover(open)),
            Action::Cancel { .. } => Ok(()),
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

    fn prepare(&self, work: &OpenWork) -> Result<Worktree> {
        let Orchestrator { store, project, .. } = self.owner;
        let mut commits = Vec::new();
        for id in &work.task.after {
            let commit = finished_work(project, &store.run(ShowTask::new(id))?)?;
            commits.extend(commit.map(|commit| (id.clone(), commit)));
        }
        let mut prepared = Worktree::prepare(project, work, &commits);
        // Git may be busy for somebody else, or still be finishing for a dead orchestrator.
        for pause in [200, 1000, 3000] {
            if prepared.as_ref().is_err_and(|error| error.code == ErrorCode::System) {
                std::thread::sleep(Duration::from_millis(pause));
                prepared = Worktree::prepare(project, work, &commits);
            }
        }
        prepared
    }

    fn start(&mut self, work: &OpenWork, agent: &str) -> Result<()> {
        let (store, id) = (&self.owner.store, &work.task.id);
        let worktree = match self.prepare(work) {
            Ok(worktree) => worktree,
            Err(Error { message, hint, .. }) => {
                let reason = format!("its worktree cannot be made: {message}. {hint}");
                self.say(format!("{id}: {reason}"));
                return self.escalate(work, &reason);
            }
        };
        let session = format!("run-{id}-{}-{}", work.runs + 1, store.now()?.unix_millis());
        let folder = RunFolder::of(&self.owner.store_folder, &session);
        folder.write("group", "")?;
        let start = StartRun::new(id).head(worktree.head()?).worktree(worktree.name());
        let run = store.acting_as(Actor::new(agent).in_session(session)).run(start)?;
        let (run_id, cancelled) = (run.id.clone(), Arc::<AtomicBool>::default());
        let job = Job {
            store: store.clone(),
            task: work.task.clone(),
            launch: self.headless.launches[agent].clone(),
            settings: self.headless.settings.clone(),
            rules: self.rules.clone(),
            waits_for_limits: self.options.wait_for_limits,
            cancelled: cancelled.clone(),
            run,
            worktree,
            folder,
        };
        let (progress, has_news) = (self.owner.progress.clone(), self.has_news.clone());
        let thread = std::thread::spawn(move || {
            let outcome = match job.perform() {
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
        let worktree = Worktree::find(project, &task.id)?;
        let place = worktree.as_ref().map_or(project.root(), |worktree| &worktree.path);
        if !folder.end_orphans(place) {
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
            let _ = match task.review_of {
                Some(_) => worktree.delete_checkout(),
                None => task
                    .commit
                    .iter()
                    .try_for_each(|commit| worktree.adopt(commit))
                    .and_then(|()| worktree.commit(&task.title).map(drop)),
            };
        }
        if !self.headless.settings.check.is_empty()
            && !folder.0.join(super::job::CHECK_PASSED).exists()
        {
            withdraw(store, run, "the orchestrator died before the check")?;
        }
        let tokens = RunOutput::read(&run.agent, &folder.tail("stdout.log")).tokens;
        let detail = "its orchestrator died; its work so far is in the task's worktree";
        with_retries(|| {
            store.run(EndRun::new(&run.id, RunOutcome::Stopped).detail(detail).tokens(tokens))
        })
        .map(drop)
    }
}

/// A warning for a pane that has a task and cannot go on with it.
fn pane_warning(pane: &Pane) -> Option<String> {
    let is_held_up =
        matches!(pane.state, PaneState::Stuck | PaneState::Waiting | PaneState::Exited);
    (pane.task.is_some() && (is_held_up || pane.limit.is_some()))
        .then(|| one_line(&pane.summary(), 300))
}
