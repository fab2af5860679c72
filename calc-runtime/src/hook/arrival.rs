//! The start of a session: its handle and its briefing.

use std::time::Duration;

use calc_core::{Briefing, CheckIn, Result};

use super::session::{Notes, Session};
use crate::presence::load;
use crate::{Activity, Presence};

impl Session {
    /// Checks in, for a context that has not been told anything yet.
    pub fn arrive(&mut self, after_clear: bool) -> Result<String> {
        // Compaction comes in mid-turn.
        let state = self.presence.state;
        self.report(if state == Activity::Working && !after_clear {
            state
        } else {
            Activity::Idle
        });
        if state == Activity::Ended {
            self.presence.cwd = self.here.clone();
        }
        let mut checkin = CheckIn::new();
        let earlier =
            (after_clear && !self.notes.was_cleared).then(|| self.predecessor()).flatten();
        checkin.continues = earlier.as_ref().map(|earlier| earlier.session.clone());
        if earlier.is_none() {
            self.end_dead_sessions();
        }
        self.notes.is_briefed = false;
        let Briefing { handle, text, .. } = self.app.brief_session(checkin)?;
        self.presence.handle = handle;
        if let Some(mut earlier) = earlier {
            self.notes = self.notes_of(&earlier);
            self.inherit_notices(&earlier);
            self.presence.cli_sessions.splice(..0, earlier.cli_sessions.drain(..));
            earlier.report(Activity::Ended, self.now);
            self.registry.save(&earlier)?;
        }
        self.reassign_former_holders();
        (self.notes.was_cleared, self.notes.is_briefed) = (false, false);
        self.notes.advised.clear();
        self.notes.read.clear();
        self.notes.pointed_to.clear();
        Ok(text)
    }

    /// Gives a new handle to any open session that lost its own to this one, by checking out or
    /// falling silent. The registry must not list two sessions under one handle.
    fn reassign_former_holders(&self) {
        let own = &self.presence;
        let was_holder =
            |other: &Presence| other.handle == own.handle && other.session != own.session;
        let has_checked_in = |other: &Presence| self.notes_of(other).is_briefed;
        for other in self.registry.live().into_iter().filter(was_holder).filter(has_checked_in) {
            let _ = self.acting_for(other, |other| {
                other.notes.is_briefed = false;
                match other.presence.process {
                    Some(_) => other.presence.handle = other.app.run(CheckIn::new())?.handle,
                    // It comes back with its next hook, if there is one.
                    None => other.report(Activity::Ended),
                }
                Ok(())
            });
        }
    }

    fn acting_for(
        &self,
        other: Presence,
        act: impl FnOnce(&mut Session) -> Result<()>,
    ) -> Result<()> {
        let app = self.app.acting_as(other.actor());
        let mut session = Session::open(self.project.clone(), app, other, Duration::ZERO)?;
        act(&mut session).and(session.close())
    }

    fn notes_of(&self, other: &Presence) -> Notes {
        load(&self.registry.file(&other.agent, &other.session, "notes")).unwrap_or_default()
    }

    /// The session that `/clear` replaced with this one. Codex does not say which has ended.
    fn predecessor(&self) -> Option<Presence> {
        let own = &self.presence;
        let mut others = self.registry.live();
        others.retain(|other| {
            other.agent == own.agent && other.session != own.session && other.process == own.process
        });
        if let Some(cleared) = others.iter().find(|other| self.notes_of(other).was_cleared) {
            return Some(cleared.clone());
        }
        others.retain(|other| other.cwd == own.cwd && other.state == Activity::Idle);
        others.pop().filter(|_| others.is_empty())
    }

    /// Does for sessions that were killed what their last hook would have done.
    pub fn end_dead_sessions(&self) {
        let is_dead = |other: &Presence| {
            other.state != Activity::Ended
                && !other.is_live()
                && other.session != self.presence.session
        };
        let mut dead = self.registry.all().into_iter().filter(is_dead);
        // A busy store leaves the rest to the next session that starts.
        let _ = dead.try_for_each(|dead| {
            self.acting_for(dead, |dead| {
                let recorded = dead
                    .presence
                    .cli_sessions
                    .last()
                    .map_or(Ok(()), |id| dead.app.record_crash(id));
                dead.end().and(recorded)
            })
        });
        self.registry.forget_old(self.now);
    }
}
