//! The store as a whole: its status, agents, locks, routing and health.

use calc_core::internal::counted;
use calc_core::{Agent, AgentList, Health, Lease, LockList, Routing, Status};
use calc_runtime::app::Overview;

use super::{Render, field, lines, list, row_text, section, task};

pub fn lease(lease: &Lease) -> String {
    let task = lease.task.as_ref().map(|task| format!(" for {task}")).unwrap_or_default();
    let reason =
        lease.reason.as_ref().map(|reason| format!(": {}", row_text(reason))).unwrap_or_default();
    format!(
        "{} ({}{task}, until {}){reason}",
        lease.path,
        lease.holder,
        lease.expires_at.to_minute()
    )
}

impl Render for LockList {
    fn render(&self) -> String {
        list(self.locks.iter().map(lease), self.omitted, "No locks.")
    }
}

impl Render for Agent {
    fn render(&self) -> String {
        let details = [
            Some(if self.active { "active" } else { "away" }.to_owned()),
            self.status.clone(),
            (!self.tasks.is_empty()).then(|| format!("on {}", self.tasks.join(" "))),
            self.worktree.as_ref().map(|name| format!("in worktree {name}")),
            self.unavailable_until.map(|until| format!("unavailable until {}", until.to_minute())),
            self.last_seen.map(|at| format!("last seen {}", at.to_minute())),
        ];
        format!(
            "{:<10} {}",
            self.handle,
            details.into_iter().flatten().collect::<Vec<_>>().join(", ")
        )
    }
}

impl Render for AgentList {
    fn render(&self) -> String {
        list(self.agents.iter().map(Render::render), 0, "The roster in agents.yaml is empty.")
    }
}

impl Render for Routing {
    fn render(&self) -> String {
        format!(
            "{}\n{}",
            self.agent,
            lines(self.reasons.iter().map(|reason| format!("  {reason}")))
        )
    }
}

impl Render for Health {
    fn render(&self) -> String {
        lines(self.checks.iter().map(|check| {
            format!("{:<4} {}: {}", if check.ok { "ok" } else { "FAIL" }, check.name, check.detail)
        }))
    }
}

impl Render for Status {
    fn render(&self) -> String {
        let counts = &self.counts;
        let tasks = format!(
            "Tasks: {} to do ({} ready), {} doing, {} in review, {} blocked, {} for a person, {} done, {} dropped",
            counts.todo,
            counts.ready,
            counts.doing,
            counts.review,
            counts.blocked,
            counts.needs_human,
            counts.done,
            counts.dropped,
        );
        let unread = (self.unread > 0).then(|| {
            format!("{} has {}: `calc inbox`", self.handle, counted(self.unread, "new message"))
        });
        let concerns = self.concerns.iter().map(|concern| {
            format!(
                "{:<8} not applied: “{}”, since {}",
                concern.id,
                row_text(&concern.text),
                concern.reason
            )
        });
        lines(
            [field("Objective", row_text(&self.objective)), Some(tasks), unread]
                .into_iter()
                .flatten(),
        ) + &section("Needs Human", self.needs_human.iter().map(task::row).chain(concerns))
            + &section("Doing", self.doing.iter().map(task::row))
            + &section("In review", self.review.iter().map(task::row))
            + &section("Ready to land (`calc task land --all`)", self.to_land.iter().map(task::row))
            + &section("Agents", self.agents.iter().map(Render::render))
            + &section("Locks", self.locks.iter().map(lease))
    }
}

impl Render for Overview {
    fn render(&self) -> String {
        let panes = self.panes.panes.iter().map(|pane| format!("  {}", pane.summary()));
        let bus = self.bus.lines().into_iter().map(|line| format!("  {line}"));
        self.status.render() + &section("Panes", panes) + &section("Bus", bus)
    }
}
