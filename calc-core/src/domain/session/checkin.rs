//! Arriving and leaving: check-in briefs an agent, and check-out hands its work on.

use super::{find_recipient, handle_record, take_handle};
use crate::base::text;
use crate::domain::lock::{self, LockRecord};
use crate::domain::log::{self, LogKind};
use crate::domain::session::HandleRecord;
use crate::domain::task;
use crate::domain::task::record::{TaskRecord, owned_by};
use crate::kernel::change::Change;
use crate::kernel::reader::Named;
use crate::kernel::topics::Topic;
use crate::{Decide, LogEntry, Result, TaskStatus};

const DECISION_QUESTION: &str = "Did you learn anything that should bind whoever comes next? \
    Record it with `calc decide \"what\" --why \"why\"`.";

input! {
    /// Announces the caller and briefs it. Tasks whose owners fell silent move to Needs Human.
    ///
    /// # Errors
    /// - `invalid_input`: the budget is 0.
    pub struct CheckIn {
        texts {
            /// An earlier session whose handle, tasks and locks this one carries on, as after `/clear`.
            continues,
        }
        options {
            /// The most bytes in the briefing, the charter included. The default is 9,000.
            budget: u32,
        }
        flags {
            /// Include the charter even if this session has had it.
            charter,
        }
    }

    /// Logs what was done and what is next, and releases the caller's locks. Its tasks stay its own.
    ///
    /// # Errors
    /// - `invalid_input`: the summary or a decision is blank, or a path is not valid.
    /// - `no_evidence`: the commit or a file does not exist.
    /// - `unknown_agent`: `to` is not a known agent or handle.
    /// - `invalid_config`: the recipient cannot be looked up, since `agents.yaml` has a mistake.
    pub struct CheckOut {
        required {
            /// What was done.
            summary: String,
        }
        texts {
            /// What is next.
            next,
            /// The agent that should do it.
            to,
            /// A commit that holds the work. It must exist.
            commit,
        }
        lists {
            /// Files that were written. Each must exist; its size and hash are recorded.
            wrote,
            /// Decisions to record, each as "what because why".
            decisions,
        }
    }

    /// Frees the handle and the locks of the caller's session, and of no later one. Logs nothing.
    ///
    /// # Errors
    /// Only those that any call can return.
    pub struct EndSession {}
}

output! {
    /// What an agent is told when it arrives.
    pub struct Briefing {
        /// The caller's handle.
        handle: String,
        /// The digest, followed by the charter the first time.
        text: String,
        /// Whether `text` has the charter.
        has_charter: bool,
    }

    /// What came of a check-out.
    pub struct Handoff {
        /// The log entry.
        entry: LogEntry,
        /// The locks that were released.
        released: Vec<String>,
        /// What the caller is asked, if it recorded no decision.
        question: Option<String>,
    }

    /// What the end of a session freed.
    pub struct SessionEnd {
        /// The handle, if the session still held one.
        handle: Option<String>,
        /// The locks that were released.
        released: Vec<String>,
    }
}

/// What the briefing needs to know of a check-in.
pub(crate) struct Arrival {
    pub handle: String,
    pub has_charter: bool,
}

impl CheckIn {
    pub(crate) fn apply(&self, change: &mut Change) -> Result<Arrival> {
        if let Some(earlier) = &self.continues {
            carry_on_from(change, earlier)?;
        }
        task::escalate_stale_tasks(change)?;
        let mut record = take_handle(change)?;
        let has_charter = self.charter || !record.briefed;
        record.briefed = true;
        record.worktree = change.worktree()?;
        change.save(Topic::AGENT_STATUS, &record)?;
        change.announce(Topic::AGENT_CHECKIN, &record)?;

        Ok(Arrival { handle: record.handle, has_charter })
    }
}

fn carry_on_from(change: &mut Change, earlier: &str) -> Result<()> {
    let is_earlier = |agent: &str, session: &Option<String>, change: &Change| {
        agent == change.actor.agent && session.as_deref() == Some(earlier)
    };
    let mut records = change.all::<HandleRecord>()?.into_iter();
    let Some(record) = records.find(|record| is_earlier(&record.agent, &record.session, change))
    else {
        return Ok(());
    };
    change.actor.handle = record.handle;
    for lease in change.all::<LockRecord>()? {
        if is_earlier(&lease.holder.agent, &lease.holder.session, change) {
            change
                .save(Topic::LOCK_RENEWED, &LockRecord { holder: change.actor.clone(), ..lease })?;
        }
    }
    for task in change.list::<TaskRecord>(&owned_by(&change.actor.handle)).all()? {
        change
            .save(Topic::TASK_UPDATED, &TaskRecord { owner: Some(change.actor.clone()), ..task })?;
    }
    Ok(())
}

/// Frees the actor's handle if its session still holds it, and that session's locks in any case.
fn leave(change: &mut Change) -> Result<SessionEnd> {
    change.leaving = true;
    let actor = change.actor.clone();
    let record = change
        .get_by_key::<HandleRecord>(&actor.handle)?
        .filter(|record| record.session == actor.session);
    if let Some(record) = record.clone() {
        change.save(
            Topic::AGENT_STATUS,
            &HandleRecord { checked_in: false, status: None, ..record },
        )?;
    }
    let is_own = |lease: &LockRecord| match (&lease.holder.session, &actor.session) {
        (Some(holder), Some(own)) => holder == own,
        (None, Some(_)) => lease.holder.handle == actor.handle && record.is_some(),
        (_, None) => lease.holder.handle == actor.handle,
    };
    let released = lock::release_leases(change, is_own)?;
    Ok(SessionEnd { handle: record.map(|record| record.handle), released })
}

impl EndSession {
    pub(crate) fn apply(&self, change: &mut Change) -> Result<SessionEnd> {
        leave(change)
    }
}

impl CheckOut {
    pub(crate) fn apply(&self, change: &mut Change) -> Result<Handoff> {
        let summary = text::required("summary", &self.summary)?;
        let mut tasks = change.list::<TaskRecord>(&owned_by(&change.actor.handle)).all()?;
        tasks.retain(|task| task.pair.is_none() || task.status == TaskStatus::Doing);
        let mut entry =
            log::new_entry(change, LogKind::Checkout, &tasks.iter().collect::<Vec<_>>(), summary);
        entry.next = text::optional(self.next.as_deref());
        entry.to = self.to.as_ref().map(|to| find_recipient(change, to)).transpose()?;
        entry.commit =
            self.commit.as_ref().map(|commit| task::proven_commit(change, commit)).transpose()?;
        entry.files = task::proven_files(change, &self.wrote)?;
        for decision in &self.decisions {
            let (title, why) = decision.split_once(" because ").unwrap_or((decision, ""));
            let decide = Decide::new(title.trim_end_matches([',', ' ']), why);
            entry.decisions.push(decide.record(change, None)?.uid);
        }
        let entry = log::add_entry(change, entry)?;
        if entry.number == 0 {
            let in_review = tasks.iter().filter(|task| task.status == TaskStatus::Review);
            let ids = in_review.map(Named::id).collect::<Vec<_>>().join(", ");
            change.warn(format!("this enters the log at the first finding or verdict on {ids}"));
        }
        change.announce(Topic::AGENT_CHECKOUT, &handle_record(change, &change.actor)?)?;
        Ok(Handoff {
            released: leave(change)?.released,
            question: self.decisions.is_empty().then(|| DECISION_QUESTION.to_owned()),
            entry: entry.unfiltered(change)?,
        })
    }
}
