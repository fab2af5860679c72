//! Agents, locks, routing and health.

use calc_core::{Agent, AgentList, Check, Health, Lease, LockList, Routing};

use super::style::Tone;
use super::table::Table;
use super::time::{local, localised};
use super::{Render, lines, list, row_text, whole_line};

pub fn lease(lease: &Lease) -> String {
    let task = lease.task.as_ref().map(|task| format!(" for {task}")).unwrap_or_default();
    let reason =
        lease.reason.as_ref().map(|reason| format!(": {}", row_text(reason))).unwrap_or_default();
    format!("{} ({}{task}, until {}){reason}", lease.path, lease.holder, local(lease.expires_at))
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
            self.unavailable_until.map(|until| format!("unavailable until {}", local(until))),
            self.limit
                .as_ref()
                .map(|notice| format!("at its usage limit (“{}”)", row_text(notice))),
            self.quota.map(|quota| quota.to_string()),
            self.last_seen.map(|at| format!("last seen {}", local(at))),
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
        let row = |check: &Check| {
            let mark = match check.ok {
                false => Tone::Bad.paint("FAIL"),
                true if check.unconfirmed => Tone::Attention.paint("?"),
                true => Tone::Good.paint("ok"),
            };
            let name = Tone::Heading.paint(format!("{}:", check.name));
            [mark, format!("{name} {}", localised(&whole_line(&check.detail)))]
        };
        lines(Table::new(self.checks.iter().map(row)).wrapping().lines())
    }
}
