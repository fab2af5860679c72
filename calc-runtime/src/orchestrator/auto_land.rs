//! Landing approved work as it arrives, on a thread beside the runs.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use calc_core::internal::one_line;
use calc_core::{OrchestratorConfig, Result, Task, Timestamp};

use super::Orchestrator;
use crate::git::landing::{Branch, Lander};
use crate::{LandTasks, LandingReport, NotLanded};

/// What is held up by the user's checkout is tried again this often, even if nothing else changes.
const RETRY: Duration = Duration::from_secs(300);

/// The branch's tip, and each task with the time of its last change.
type Round = (String, Vec<(String, Timestamp)>);

pub(super) struct AutoLand {
    pub branch: Branch,
    thread: Option<JoinHandle<Result<LandingReport>>>,
    /// Set just before the thread ends, so that whoever it wakes sees that.
    is_done: Arc<AtomicBool>,
    cancelled: Arc<AtomicBool>,
    last_round: Option<(Round, Instant)>,
    /// What the latest landing left ready to land.
    pub held: Vec<NotLanded>,
    pub warnings: Vec<String>,
}

impl AutoLand {
    pub fn new(branch: Branch) -> Self {
        Self {
            branch,
            thread: None,
            is_done: Arc::default(),
            cancelled: Arc::default(),
            last_round: None,
            held: Vec::new(),
            warnings: Vec::new(),
        }
    }

    pub fn is_busy(&self) -> bool {
        self.thread.is_some()
    }

    /// Takes in the result of a landing that has ended.
    pub fn collect(&mut self) {
        if self.is_done.swap(false, Ordering::Relaxed) {
            self.join();
        }
    }

    pub fn stop(&mut self) {
        self.cancelled.store(true, Ordering::Relaxed);
        self.join();
    }

    fn join(&mut self) {
        let warnings = match self.thread.take().map(JoinHandle::join) {
            Some(Ok(Ok(report))) => {
                self.held = report.not_landed.into_iter().filter(|it| !it.sent_back).collect();
                let kept = report.tasks.iter().filter_map(|it| {
                    let (path, reason) = (it.kept_worktree.as_ref()?, it.kept_because.as_ref()?);
                    Some(format!("The worktree of {} stays, since {reason}: {path}", it.task.id))
                });
                kept.chain(report.warnings).collect()
            }
            Some(Ok(Err(error))) => vec![format!("Nothing was landed: {error}. {}", error.hint)],
            _ => Vec::new(),
        };
        for warning in warnings {
            if !self.warnings.contains(&warning) {
                self.warnings.push(warning);
            }
        }
    }

    /// Starts landing these tasks, unless that was just tried.
    pub fn start(
        &mut self,
        owner: &Orchestrator,
        settings: &OrchestratorConfig,
        tasks: &[&Task],
        has_news: Arc<AtomicBool>,
    ) -> Result<()> {
        if tasks.is_empty() || self.is_busy() {
            return Ok(());
        }
        let round =
            (self.branch.tip()?, tasks.iter().map(|it| (it.id.clone(), it.updated_at)).collect());
        if self.last_round.as_ref().is_some_and(|(last, at)| *last == round && at.elapsed() < RETRY)
        {
            return Ok(());
        }
        self.last_round = Some((round, Instant::now()));
        let ids: Vec<_> = tasks.iter().map(|task| task.id.clone()).collect();
        let (cancelled, is_done) = (self.cancelled.clone(), self.is_done.clone());
        let store = owner.store.interruptible(move || cancelled.load(Ordering::Relaxed));
        let (owner, settings, branch) = (owner.clone(), settings.clone(), self.branch.clone());
        let known: Vec<_> = self.held.clone();
        self.thread = Some(std::thread::spawn(move || {
            let progress = |line: &str| (owner.progress)(&one_line(line, 600));
            let (project, options) = (&owner.project, &LandTasks::default());
            let lander = Lander {
                store: &store,
                project,
                settings: &settings,
                branch: &branch,
                options,
                progress: &progress,
            };
            let outcome = lander.land(&ids);
            if let Ok(report) = &outcome {
                report
                    .tasks
                    .iter()
                    .for_each(|it| progress(&format!("{}: landed on {}", it.task.id, it.branch)));
                for it in report.not_landed.iter().filter(|it| !known.contains(it)) {
                    let fate = if it.sent_back { "sent back" } else { "not landed yet" };
                    progress(&format!("{}: {fate}: {}", it.id, it.reason));
                }
            }
            is_done.store(true, Ordering::Relaxed);
            has_news.store(true, Ordering::Release);
            outcome
        }));
        Ok(())
    }
}
