//! What agents have used: tokens, and money where a CLI reports it.

use serde::{Deserialize, Serialize};

use crate::Timestamp;
use crate::base::ids::Uid;

/// Every time zone is a whole number of quarter hours from UTC, so no quarter spans two days.
const QUARTER_HOUR_MILLIS: i64 = 15 * 60 * 1000;

output! {
    /// An amount that was used.
    #[derive(Copy, Default)]
    pub struct Usage {
        /// Tokens of every kind, with cached ones and those of subagents.
        tokens: u64,
        /// US dollars, for the part that a CLI put a price on.
        cost_usd: Option<f64>,
    }

    /// What one agent, task or day used.
    pub struct UsageRow {
        /// The agent, the task's id, or a date such as `2026-04-02`. Null for work outside any task.
        name: Option<String>,
        /// Tokens of every kind, with cached ones and those of subagents.
        tokens: u64,
        /// US dollars, for the part that a CLI put a price on.
        cost_usd: Option<f64>,
    }

    /// What was used, in all and divided in three ways.
    pub struct UsageReport {
        /// In all.
        total: Usage,
        /// The one that used most comes first.
        by_agent: Vec<UsageRow>,
        /// The one that used most comes first.
        by_task: Vec<UsageRow>,
        /// Newest first. Days are the user's own, except on a bare `Store`, where they are UTC's.
        by_day: Vec<UsageRow>,
    }
}

input! {
    /// What the orchestrator's runs, and the sessions recorded on this machine, have used.
    ///
    /// # Errors
    /// - `not_found`: there is no such task.
    /// - `unknown_agent`: `agent` is not a known agent or handle.
    pub struct ShowUsage {
        texts {
            /// Only what this agent used.
            agent,
            /// Only what this task and its reviews used.
            task,
        }
        options {
            /// Only what was used from then on. A session's use is known to the quarter hour.
            since: Timestamp,
        }
    }
}

impl Usage {
    #[doc(hidden)]
    pub fn new(tokens: u64, cost_usd: Option<f64>) -> Self {
        Self { tokens, cost_usd: cost_usd.filter(|cost| cost.is_finite() && *cost >= 0.0) }
    }
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        self.tokens = self.tokens.saturating_add(more.tokens);
        self.cost_usd = self.cost_usd.into_iter().chain(more.cost_usd).reduce(|sum, it| sum + it);
    }
}

/// What a session used on one task in one quarter of an hour.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Spell {
    /// The time of the last of it.
    pub at: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<Uid>,
    pub tokens: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
}

impl Spell {
    pub fn usage(&self) -> Usage {
        Usage::new(self.tokens, self.cost_usd)
    }
}

/// Adds to a session's spells.
pub(crate) fn add(spells: &mut Vec<Spell>, at: Timestamp, task: Option<&Uid>, mut usage: Usage) {
    let quarter = |time: Timestamp| time.unix_millis().div_euclid(QUARTER_HOUR_MILLIS);
    let is_same = |spell: &Spell| quarter(spell.at) == quarter(at) && spell.task.as_ref() == task;
    let earlier = spells.iter().rposition(is_same).map(|place| spells.remove(place));
    let at = earlier.as_ref().map_or(at, |earlier| earlier.at.max(at));
    usage += earlier.unwrap_or_default().usage();
    spells.push(Spell { at, task: task.cloned(), tokens: usage.tokens, cost_usd: usage.cost_usd });
}

/// Takes in the price of a whole session so far. What is new of it is shared out, by their tokens,
/// among the spells that have no price yet, or else goes to the last.
pub(crate) fn price(spells: &mut [Spell], total_usd: f64) {
    let rest = total_usd - spells.iter().filter_map(|spell| spell.cost_usd).sum::<f64>();
    if rest <= 0.0 {
        return;
    }
    let mut unpriced: Vec<_> = spells.iter_mut().filter(|spell| spell.cost_usd.is_none()).collect();
    let tokens: f64 = unpriced.iter().map(|spell| spell.tokens as f64).sum();
    if tokens > 0.0 {
        for spell in &mut unpriced {
            spell.cost_usd = Some(rest * spell.tokens as f64 / tokens);
        }
    } else if let Some(last) = spells.last_mut() {
        last.cost_usd = Some(last.cost_usd.unwrap_or(0.0) + rest);
    }
}
