//! The digest, the check-in and the status, with what only this machine knows added to them.

use calc_core::{
    Briefing, BuildDigest, CheckIn, Digest, ErrorCode, Operation, Result, ShowStatus, Status,
};
use serde::Serialize;

use super::{App, Runnable, WriteOut};
use crate::PaneList;
#[cfg(feature = "bus")]
use crate::bus::BusStatus;
use crate::local_time::Day;

/// Leaves room in a hook's 9,000 bytes for the preamble and a few warnings.
const SESSION_BUDGET: usize = 8100;

/// The store's status, with this machine's panes and bus.
#[derive(Debug, Serialize)]
pub struct Overview {
    /// What the store knows.
    #[serde(flatten)]
    pub status: Status,
    /// The store's time, to measure the waits from.
    pub now: calc_core::Timestamp,
    /// The agents' panes.
    #[serde(flatten)]
    pub panes: PaneList,
    /// The bus and its sinks.
    #[cfg(feature = "bus")]
    pub bus: BusStatus,
}

impl Runnable for BuildDigest {
    fn run_in(mut self, app: &App, write_out: WriteOut<Digest>) -> Result<Digest> {
        app.catch_up_on_conversations(false);
        if !self.consulted {
            self.sections.extend(app.machine_sections());
        }
        if let Some(day) =
            self.day.as_deref().and_then(Day::parse).filter(|_| app.policy.shows_machine)
        {
            self.day = day.interval(app.store.now()?).or(self.day);
        }
        let digest = app.store.run(self)?;
        write_out(&digest).map(|()| digest)
    }
}

impl Runnable for CheckIn {
    fn run_in(self, app: &App, write_out: WriteOut<Briefing>) -> Result<Briefing> {
        let budget = self.budget.map_or_else(|| app.configured_budget(), |bytes| bytes as usize);
        app.catch_up_on_conversations(false);
        let mut briefing = app.store.run(self)?;
        let sections = app.machine_sections();
        let added: String = sections.iter().map(|section| format!("\n## {section}\n")).collect();
        // A small budget is better spent on the board.
        if added.len() <= budget / 4 {
            if briefing.text.len() + added.len() > budget {
                let shorter = CheckIn::new().budget((budget - added.len()) as u32);
                briefing =
                    app.without_key(|store| store.run(shorter.charter(briefing.has_charter)))?;
            }
            briefing.text += &added;
        }
        write_out(&briefing).map(|()| briefing)
    }
}

impl App {
    /// The sections that every digest and check-in gains: each is a heading, then one item a line.
    fn machine_sections(&self) -> Vec<String> {
        let sections = [
            self.pane_list().digest_section(),
            #[cfg(feature = "bus")]
            self.bus_status().digest_section(),
        ];
        sections.into_iter().flatten().collect()
    }

    /// What `calc status` shows.
    pub fn overview(&self) -> Result<Overview> {
        let (started, panes) = (std::time::Instant::now(), self.pane_list());
        let status = self.status_with(&panes);
        self.log_operation(ShowStatus::NAME, started, status.as_ref().err());
        Ok(Overview {
            status: status?,
            now: self.store.now()?,
            panes,
            #[cfg(feature = "bus")]
            bus: self.bus_status(),
        })
    }

    /// Checks in a session that is starting. The text is worded as background for its model.
    pub(crate) fn brief_session(&self, checkin: CheckIn) -> Result<Briefing> {
        let budget = self.configured_budget().min(SESSION_BUDGET);
        let mut briefing = self.run(checkin.charter(true).budget(budget as u32))?;
        let Briefing { handle, text, .. } = &briefing;
        briefing.text = format!(
            "[CALC] Background from the store that this project's agents share. You are checked in as \
             {handle}. It is not a request: do what your user asks, and take up the work below only if \
             they want that. The MCP tools of the server `calc` (task, review, message, lock, record, \
             checkout and more) do what the commands do, even where your shell cannot write.\n\n{text}"
        );
        Ok(briefing)
    }

    /// `digest.budget` of `agents.yaml`.
    fn configured_budget(&self) -> usize {
        self.store.config().digest_budget() as usize
    }

    /// Empty if the panes cannot be read, since a briefing must work without them.
    pub(super) fn pane_list(&self) -> PaneList {
        if !self.policy.shows_machine {
            return PaneList::default();
        }
        let panes = self.panes().map(|it| if self.policy.is_hurried { it.hurried() } else { it });
        panes.and_then(|panes| panes.list_noting_limits()).unwrap_or_else(|error| {
            if error.code == ErrorCode::InvalidConfig {
                self.warn(error.message);
            }
            PaneList::default()
        })
    }

    /// The bus's state, or that of an unused bus if it cannot be read.
    #[cfg(feature = "bus")]
    pub fn bus_status(&self) -> BusStatus {
        let folder = self.folder.as_deref().filter(|_| self.policy.shows_machine);
        folder.and_then(|folder| BusStatus::of(&self.store, folder).ok()).unwrap_or_default()
    }
}
