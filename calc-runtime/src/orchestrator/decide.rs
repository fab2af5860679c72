//! Deciding what to do next: a pure function of the store and the panes.

use std::cmp::Reverse;
use std::time::Duration;

use calc_core::internal::{HUMAN, counted, one_line, shared_path};
use calc_core::{OpenRun, OpenWork, OrchestratorConfig, Span, Survey, Task, TaskStatus, Timestamp};

use super::report::{Action, Ending, Hold, Plan};
use crate::{Pane, PaneState};

/// The back-off stops doubling here.
const MAX_DOUBLINGS: usize = 6;

/// All that a heartbeat knows.
#[derive(Debug)]
pub(super) struct Situation<'a> {
    pub survey: &'a Survey,
    pub panes: &'a [Pane],
    /// The agents that can be started headless.
    pub headless: &'a [String],
    /// The open runs that this orchestrator is watching.
    pub own: &'a [String],
    /// The open runs whose orchestrator is gone.
    pub orphans: &'a [String],
    pub settings: &'a OrchestratorConfig,
    pub waits_for_limits: bool,
    /// How long a pane has to take up a task, counted from `started_at` at the earliest.
    pub pane_timeout: Span,
    pub started_at: Timestamp,
}

/// Why a task is not being started, and when to look again if time alone may change that.
type Held = (String, Option<Timestamp>);

struct Planner<'a> {
    situation: &'a Situation<'a>,
    plan: Plan,
    /// The agent of each run, under way or planned.
    busy: Vec<&'a str>,
    /// Each task that is being worked on, or is about to be.
    under_way: Vec<&'a Task>,
    free_panes: Vec<&'a Pane>,
    runs: u64,
    cap: Option<Ending>,
}

fn to_second(time: Timestamp) -> String {
    format!("{}Z", time.to_string().get(..19).unwrap_or_default().replace('T', " "))
}

pub(super) fn decide(situation: &Situation) -> Plan {
    let survey = situation.survey;
    let here = survey.running.iter().filter(|open| situation.own.contains(&open.run.id));
    let mut planner = Planner {
        situation,
        plan: Plan::default(),
        busy: here.map(|open| open.run.agent.as_str()).collect(),
        under_way: survey.running.iter().map(|open| &open.task).chain(&survey.in_hand).collect(),
        free_panes: situation.panes.iter().filter(|pane| situation.is_free(pane)).collect(),
        runs: survey.budget.runs,
        cap: None,
    };
    let is_late = survey.budget.until.is_some_and(|until| until <= survey.now);
    for OpenRun { run, task, .. } in &survey.running {
        let (id, task_id) = (run.id.clone(), task.id.clone());
        let was_taken = matches!(task.status, TaskStatus::Todo | TaskStatus::Dropped)
            || task.owner.as_ref() != Some(&run.handle);
        if situation.orphans.contains(&id) {
            planner.plan.actions.push(Action::Recover { task: task_id, run: id });
        } else if was_taken && situation.own.contains(&id) {
            planner.plan.actions.push(Action::Cancel { task: task_id, run: id });
        }
    }
    if is_late {
        return Plan { ending: Some(Ending::TimeUp), ..planner.plan };
    }
    situation.panes.iter().for_each(|pane| planner.relieve(pane));
    survey.work.iter().for_each(|work| planner.place(work));
    planner.finish()
}

impl Situation<'_> {
    fn is_free(&self, pane: &Pane) -> bool {
        let is_spoken_for = |work: &OpenWork| {
            let name = work.task.owner.as_ref().or(work.task.assignee.as_ref());
            name.is_some_and(|name| *name == pane.handle || *name == pane.agent)
        };
        (pane.state == PaneState::Done || (pane.state == PaneState::Idle && pane.task.is_none()))
            && pane.unreachable.is_none()
            && pane.limit.is_none()
            && !self.survey.work.iter().any(is_spoken_for)
    }

    fn limited_until(&self, agent: &str) -> Option<Timestamp> {
        self.survey.agents.iter().find(|known| known.agent == agent)?.unavailable_until
    }

    fn is_nearly_out(&self, agent: &str) -> bool {
        let mut own = self.survey.agents.iter().filter(|known| known.agent == agent);
        own.any(|known| known.quota.is_some_and(|quota| quota.is_nearly_spent()))
    }

    fn is_running(&self, task: &String) -> bool {
        self.survey.running.iter().any(|open| open.task.id == *task)
    }

    fn can_start(&self, agent: &String) -> bool {
        self.headless.contains(agent) && self.limited_until(agent).is_none()
    }

    /// The task whose run must end before this one starts, so that the work it builds on is final.
    fn awaited<'a>(&'a self, work: &'a OpenWork) -> Option<&'a String> {
        let task = &work.task;
        let mut sources = [&task.id].into_iter().chain(&task.review_of).chain(&task.builds_on);
        let will_run = |stage: &&String| {
            let open = self.survey.work.iter().find(|other| other.task.id == **stage);
            self.is_running(stage)
                || open.is_some_and(|stage| {
                    self.eligible(stage).any(|(agent, _)| self.can_start(agent))
                })
        };
        // Rework waits for every stage, so that one round answers all of the findings.
        sources.find(|id| self.is_running(id)).or_else(|| task.stages.iter().find(will_run))
    }

    /// The agents that may have the task, with routing's points. An assignment is binding, but
    /// work that is already in an agent's hands may pass to another.
    fn eligible<'a>(
        &self,
        work: &'a OpenWork,
    ) -> impl Iterator<Item = (&'a String, u32)> + use<'a> {
        let bound_to = work.meant_for.as_ref().filter(|_| work.task.owner.is_none());
        let candidates =
            work.candidates.iter().map(|candidate| (&candidate.agent, candidate.points));
        candidates.filter(move |(agent, _)| bound_to.is_none_or(|only| only == *agent))
    }
}

impl<'a> Planner<'a> {
    fn relieve(&mut self, pane: &Pane) {
        let (Some(task), Some(notice)) = (&pane.task, &pane.limit) else { return };
        let is_other = |agent: &String| *agent != pane.agent && self.situation.can_start(agent);
        let has_substitute = self.situation.headless.iter().any(is_other)
            || self.free_panes.iter().any(|other| other.agent != pane.agent);
        if has_substitute && pane.state != PaneState::Done {
            let (task, from, notice) = (task.clone(), pane.handle.clone(), notice.clone());
            self.plan.actions.push(Action::HandOver { task, from, notice });
        }
    }

    fn place(&mut self, work: &'a OpenWork) {
        match self.action_for(work) {
            Ok(action) => {
                let starts = matches!(action, Action::Start { .. } | Action::Assign { .. });
                self.under_way.extend(starts.then_some(&work.task));
                self.plan.actions.push(action);
            }
            Err((reason, until)) => {
                self.plan.holds.push(Hold { task: work.task.id.clone(), reason, until });
            }
        }
    }

    fn action_for(&mut self, work: &'a OpenWork) -> Result<Action, Held> {
        let (situation, task) = (self.situation, work.task.id.clone());
        let (settings, failures) = (situation.settings, work.failed.len());
        let failure = one_line(work.failure.as_deref().unwrap_or_default(), 300);
        if let Some(owner) = work.task.owner.as_ref().filter(|_| work.attended) {
            return Err((format!("it is with {owner}"), self.pane_deadline(work)));
        } else if work.meant_for.as_deref() == Some(HUMAN) {
            return Err(("it is meant for a person".to_owned(), None));
        } else if let Some(other) = &work.awaits {
            return Err((format!("it builds on {other}, which is being reworked"), None));
        } else if let Some(other) = situation.awaited(work) {
            return Err((format!("it waits for the run of {other}"), None));
        } else if failures >= settings.max_attempts.max(1) as usize {
            let runs = counted(failures as u64, "run");
            let reason = format!("{runs} failed in a row. The last: {failure}");
            return Ok(Action::Escalate { task, reason });
        } else if work.task.owner.is_some() && work.rounds >= settings.max_rounds.max(1) {
            let rounds = counted(work.rounds.into(), "round");
            return Ok(Action::Escalate {
                task,
                reason: format!("not approved after {rounds} of review"),
            });
        } else if let Some(until) = self.pane_deadline(work).filter(|_| work.runs == 0) {
            return Err(("its agent's pane may still take it".to_owned(), Some(until)));
        } else if let Some((other, path)) = self.rival(&work.task) {
            return Err((format!("{other} is being worked on, and also concerns {path}"), None));
        }
        let Some((agent, pane)) = self.choose(work) else {
            let headless =
                situation.eligible(work).filter(|(agent, _)| situation.headless.contains(agent));
            let Some(reset) =
                headless.filter_map(|(agent, _)| situation.limited_until(agent)).min()
            else {
                return Err(("no agent that may take it can be started".to_owned(), None));
            };
            let reason = format!(
                "every agent that may take it is at a usage limit until {}",
                reset.to_minute()
            );
            return Err((reason, situation.waits_for_limits.then_some(reset)));
        };
        if let Some(pane) = pane {
            return Ok(Action::Assign {
                task,
                handle: self.free_panes.remove(pane).handle.clone(),
            });
        }
        self.check_room()?;
        if let Some(failed_at) = work.failed_at.filter(|_| work.failed.contains(agent)) {
            let doublings = (failures - 1).min(MAX_DOUBLINGS);
            let pause = Duration::from(settings.backoff).saturating_mul(1 << doublings);
            let until = failed_at.plus(pause.into());
            if until > situation.survey.now {
                return Err((
                    format!("backing off until {} after: {failure}", to_second(until)),
                    Some(until),
                ));
            }
        }
        self.busy.push(agent);
        self.runs += 1;
        Ok(Action::Start { task, agent: agent.clone() })
    }

    /// A task under way that concerns one of the same files, and that file.
    fn rival(&self, task: &'a Task) -> Option<(&'a String, &'a String)> {
        let mut others = self.under_way.iter().filter(|other| other.id != task.id);
        others.find_map(|other| Some((&other.id, shared_path(&task.files, &other.files)?)))
    }

    /// Until when the pane of the agent that the task is meant for may take it up.
    fn pane_deadline(&self, work: &OpenWork) -> Option<Timestamp> {
        let situation = self.situation;
        let is_its_pane = |pane: &Pane| {
            work.meant_for.as_ref() == Some(&pane.agent)
                && pane.state != PaneState::Exited
                && pane.limit.is_none()
        };
        let until = work.task.updated_at.max(situation.started_at).plus(situation.pane_timeout);
        (situation.panes.iter().any(is_its_pane) && until > situation.survey.now).then_some(until)
    }

    /// Picks an agent for the task. It prefers, in order: the one that has failed it least, one with
    /// quota to spare, its owner, routing's choice, an idle pane, and the least busy.
    fn choose(&self, work: &'a OpenWork) -> Option<(&'a String, Option<usize>)> {
        let situation = self.situation;
        let option = |(agent, points): (&'a String, u32)| {
            // A pane's checkout lacks the work in worktrees, be it this task's or its dependencies'.
            let suits_a_pane = work.runs == 0
                && work.meant_for.is_none()
                && (work.task.conflict.is_none() || situation.headless.is_empty())
                && (work.task.builds_on.is_empty() || situation.headless.is_empty());
            let pane = self.free_panes.iter().position(|pane| suits_a_pane && pane.agent == *agent);
            let failures = work.failed.iter().filter(|failed| *failed == agent).count();
            let load = self.busy.iter().filter(|busy| *busy == agent).count();
            let is_new = work.meant_for.as_ref() != Some(agent);
            let is_possible = situation.can_start(agent)
                || (pane.is_some() && situation.limited_until(agent).is_none());
            is_possible.then_some((
                (
                    failures,
                    situation.is_nearly_out(agent),
                    is_new,
                    Reverse(points),
                    pane.is_none(),
                    load,
                ),
                agent,
                pane,
            ))
        };
        situation.eligible(work).filter_map(option).min().map(|(_, agent, pane)| (agent, pane))
    }

    fn check_room(&mut self) -> Result<(), Held> {
        let (settings, tokens) = (self.situation.settings, self.situation.survey.budget.tokens);
        let reason = if self.runs >= settings.max_runs {
            self.cap = Some(Ending::RunCap);
            format!("max_runs ({}) is spent", settings.max_runs)
        } else if let Some(cap) = settings.max_tokens.filter(|cap| tokens >= *cap) {
            self.cap = Some(Ending::TokenCap);
            format!("max_tokens ({cap}) is spent")
        } else if self.busy.len() >= settings.parallel.max(1) as usize {
            "every worker is busy".to_owned()
        } else {
            return Ok(());
        };
        Err((reason, None))
    }

    fn finish(self) -> Plan {
        let Self { mut plan, situation, .. } = self;
        let is_at_work = |pane: &Pane| pane.state == PaneState::Working && pane.task.is_some();
        let is_awaiting = plan.holds.iter().any(|hold| hold.until.is_some())
            || situation.panes.iter().any(is_at_work);
        if plan.actions.is_empty() && self.busy.is_empty() && (self.cap.is_some() || !is_awaiting) {
            plan.ending = Some(self.cap.unwrap_or(Ending::Finished));
        }
        plan
    }
}
