//! Whether the session in a pane is at a usage limit, and since when.

use calc_core::internal::{Conversation, Limit, Observed};
use calc_core::{Result, SessionState, Timestamp};

use super::{LastOutput, Observation, PaneList, PaneState, Panes};
use crate::agents::limit::of_notice;
use crate::presence::{load, save};
use crate::{Activity, Presence};

impl Panes {
    /// Like [`Panes::list`], and makes the agents that are at a limit unavailable.
    pub(crate) fn list_noting_limits(&self) -> Result<PaneList> {
        self.noting_limits(|_| true)
    }

    /// The same, for only some sessions.
    pub(crate) fn noting_limits(
        &self,
        is_wanted: impl FnMut(&Presence) -> bool,
    ) -> Result<PaneList> {
        let note = |Observation { pane, limit, .. }| {
            if let Some(limit) = limit {
                // A store that cannot be written still has panes to show.
                let _ = self.store.observe_agent(&pane.agent, &[&Observed::Limit(limit)]);
            }
            pane
        };
        Ok(PaneList { panes: self.survey(is_wanted)?.into_iter().map(note).collect() })
    }

    /// Replaces the notice on the screen, if any, with the limit that holds now. What the session's
    /// CLI reported counts for more than the screen's words.
    pub(super) fn read_limit(&self, seen: &mut Observation) -> Result<()> {
        let Observation { pane, presence, .. } = seen;
        let id = presence.cli_sessions.last();
        let recorded = id.and_then(|id| self.store.conversation(&presence.agent, id));
        let limit = match (recorded, pane.limit.take()) {
            (Some(Conversation { state: SessionState::Limit, state_at, notice, .. }), _) => {
                Some(of_notice(&notice.unwrap_or_default(), state_at, None))
            }
            // Its last turn ended well, so the notice is a quotation or an old one.
            (Some(_), _) if presence.state == Activity::Idle => None,
            (_, shown) => self.shown_limit(presence, shown)?,
        };
        let Some(limit) = limit else { return Ok(()) };
        if self.store.limit_holds(&pane.agent, &limit)? {
            // Some CLIs fire no hook at a limit.
            if pane.state == PaneState::Working && pane.unreachable.is_some() {
                pane.state = PaneState::Idle;
            }
            (pane.limit, seen.limit) = (Some(limit.notice.clone()), Some(limit));
        }
        Ok(())
    }

    /// A notice is taken to be as old as the session's last hook, or without hooks, as its first sighting.
    fn shown_limit(&self, presence: &Presence, notice: Option<String>) -> Result<Option<Limit>> {
        let file = self.registry.file(&presence.agent, &presence.session, "limit");
        let Some(notice) = notice else {
            let _ = std::fs::remove_file(file);
            return Ok(None);
        };
        let earlier = load::<LastOutput>(&file).filter(|earlier| earlier.fingerprint == notice);
        let since: Timestamp = match earlier {
            Some(earlier) => earlier.since,
            None if presence.cli_sessions.is_empty() => self.store.now()?,
            None => presence.seen_at,
        };
        let limit = of_notice(&notice, since, None);
        let _ = save(&file, &LastOutput { fingerprint: notice, since });
        Ok(Some(limit))
    }
}
