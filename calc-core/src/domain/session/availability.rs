//! Whether an agent can work: its usage limit, and how much of its quota is spent.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{HandleRecord, handle_record};
use crate::base::actor::Identity;
use crate::base::secrets::mask;
use crate::base::text;
use crate::domain::conversation::record::Observed;
use crate::kernel::change::Change;
use crate::kernel::reader::Reader;
use crate::kernel::topics::Topic;
use crate::{Error, Result, SessionEntryKind, Span, Timestamp};

/// From this percentage of its quota on, an agent is spared and is asked for a checkpoint.
const NEARLY_SPENT: u32 = 90;
/// Notices give times to the minute, so two that are this close name the same moment.
const SAME_MOMENT: Span = Span::minutes(1);

output! {
    /// How much of its plan's allowance an agent has used, as its CLI last reported.
    #[derive(Copy)]
    pub struct Quota {
        /// From 0 to 100.
        used_percent: u32,
        /// The period that the allowance is for. Of several, this is the one that is most used.
        window: Option<Span>,
        /// When the allowance starts afresh.
        resets_at: Timestamp,
    }
}

impl Quota {
    #[doc(hidden)]
    pub fn new(used_percent: f64, window: Option<Span>, resets_at: Timestamp) -> Self {
        Self { used_percent: (used_percent.round() as u32).min(100), window, resets_at }
    }

    /// Whether so little is left that other agents should have the work.
    pub fn is_nearly_spent(&self) -> bool {
        self.used_percent >= NEARLY_SPENT
    }
}

impl fmt::Display for Quota {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let window = match self.window {
            Some(window) if window == Span::hours(7 * 24) => "weekly ".to_owned(),
            Some(window) => format!("{window} "),
            None => String::new(),
        };
        write!(formatter, "{}% of its {window}quota used", self.used_percent)
    }
}

/// A CLI's word that its agent can do no more: a usage limit, a spend cap or an end of credit.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Limit {
    /// What the CLI said.
    pub notice: String,
    /// When it said so.
    pub at: Timestamp,
    /// When the limit ends, if the CLI said.
    pub resets_at: Option<Timestamp>,
}

impl Limit {
    /// When it ends, given how long one lasts that names no time.
    pub fn until(&self, usual: Span) -> Timestamp {
        self.resets_at.unwrap_or(self.at.plus(usual))
    }
}

impl HandleRecord {
    /// Until when the agent gets no work, if that is still ahead.
    pub fn out_until(&self, now: Timestamp) -> Option<Timestamp> {
        self.unavailable_until.filter(|until| *until > now)
    }

    pub fn current_limit(&self, now: Timestamp) -> Option<&Limit> {
        self.out_until(now).and(self.limit.as_ref())
    }

    pub fn current_quota(&self, now: Timestamp) -> Option<Quota> {
        self.quota.filter(|quota| quota.resets_at > now)
    }

    /// Reports arrive late and more than once: from a hook, a transcript and a screen.
    fn take(&mut self, reader: &Reader, observed: &Observed) {
        match observed {
            Observed::Limit(limit) => self.take_limit(reader, limit),
            Observed::Quota(at, quota) => {
                let known = self.current_quota(reader.now).map(|known| known.used_percent);
                if known != Some(quota.used_percent)
                    && quota.resets_at > reader.now
                    && Some(*at) >= self.quota_at
                {
                    (self.quota, self.quota_at) = (Some(*quota), Some(*at));
                }
            }
            Observed::Used(at, usage) if usage.tokens > 0 => self.take_work(reader, *at),
            Observed::Entry(entry) if entry.kind == SessionEntryKind::Reply => {
                self.take_work(reader, entry.at);
            }
            _ => {}
        }
    }

    pub fn is_bound_by(&self, reader: &Reader, limit: &Limit) -> bool {
        limit.until(reader.config().orchestrator().limit_lasts) > reader.now
            && Some(limit.at) >= self.available_since
    }

    fn take_limit(&mut self, reader: &Reader, limit: &Limit) {
        let until = limit.until(reader.config().orchestrator().limit_lasts);
        let is_news = match (self.out_until(reader.now), &self.limit) {
            (None, _) => true,
            (Some(set_by_hand), None) => until > set_by_hand,
            (Some(known_until), Some(known)) => {
                limit.resets_at.is_some()
                    && until.distance(known_until) >= SAME_MOMENT
                    && limit.at.plus(SAME_MOMENT) >= known.at
            }
        };
        if is_news && self.is_bound_by(reader, limit) {
            let notice = text::one_line(&mask(&limit.notice), 300);
            self.limit = Some(Limit { notice, ..*limit });
            self.unavailable_until = Some(until);
        }
    }

    /// An answer from its model ends a limit early, as when its user has bought more credit.
    /// One that comes just after the notice may have been under way in another session.
    fn take_work(&mut self, reader: &Reader, at: Timestamp) {
        if self.current_limit(reader.now).is_some_and(|limit| at > limit.at.plus(SAME_MOMENT)) {
            (self.unavailable_until, self.limit, self.available_since) = (None, None, Some(at));
        }
    }
}

/// The record that holds the availability of all of an agent's handles.
pub(crate) fn of(reader: &Reader, agent: &str) -> Result<HandleRecord> {
    handle_record(reader, &Identity::named(agent))
}

/// The agent's record after these observations, and whether they changed it.
pub(crate) fn after(
    reader: &Reader,
    agent: &str,
    observed: &[&Observed],
) -> Result<(HandleRecord, bool)> {
    let before = of(reader, agent)?;
    let mut record = before.clone();
    observed.iter().for_each(|observed| record.take(reader, observed));
    let has_changed = record != before;
    Ok((record, has_changed))
}

pub(crate) fn observe(change: &mut Change, agent: &str, observed: &[&Observed]) -> Result<()> {
    let (record, _) = after(change, agent, observed)?;
    let is_news = record.unavailable_until != of(change, agent)?.unavailable_until;
    change.save(if is_news { Topic::AGENT_STATUS } else { Topic::INTERNAL }, &record)
}

/// Gives the agent no work until then, or with `None` makes it available, whatever its CLI said.
pub(crate) fn set_unavailable(
    change: &mut Change,
    agent: &str,
    until: Option<Timestamp>,
) -> Result<()> {
    let mut record = of(change, agent)?;
    if record.limit.take().is_some() {
        // Its notice may still be on a screen. This is just after it, even on a stopped clock.
        record.available_since = Some(Timestamp::from_unix_millis(change.now.unix_millis() + 1));
    }
    record.unavailable_until = until;
    change.save(Topic::AGENT_STATUS, &record)
}

/// Such as `is at its usage limit until 2026-04-02 15:00Z`, if the agent gets no work now.
pub(crate) fn absence(reader: &Reader, agent: &str) -> Result<Option<String>> {
    let record = of(reader, agent)?;
    let state = if record.limit.is_some() { "at its usage limit" } else { "unavailable" };
    Ok(record.out_until(reader.now).map(|until| format!("is {state} until {}", until.to_minute())))
}

/// Adds to a refusal that the holder of `task` is out, if it is, and how to take the task over.
pub(crate) fn offer_take_over(
    reader: &Reader,
    holder: &Identity,
    task: &str,
    mut refusal: Error,
) -> Result<Error> {
    if let Some(absence) = absence(reader, &holder.agent)?
        && holder.handle != reader.actor.handle
    {
        refusal.message += &format!("; {} {absence}", holder.handle);
        refusal.hint = format!(
            "Take {task} over, with its checkpoint and its locks: `calc task handover {task} --to {}`.",
            reader.actor.handle
        );
    }
    Ok(refusal)
}
