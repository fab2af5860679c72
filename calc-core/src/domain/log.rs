//! The log: an entry for each claim, submit, verdict, handover and check-out.

use serde::{Deserialize, Serialize};

use crate::base::actor::HAND_EDIT;
use crate::base::ids::Uid;
use crate::domain::decision::DecisionRecord;
use crate::domain::observation::{Activity, Observation};
use crate::domain::review;
use crate::domain::review::finding::FindingRecord;
use crate::domain::task::record::TaskRecord;
use crate::kernel::change::Change;
use crate::kernel::reader::{Named, Reader, row_limit};
use crate::kernel::record_kind::HasPrefix;
use crate::kernel::state::{Listings, Record, State, sortable, sortable_time};
use crate::kernel::topics::Topic;
use crate::{FileEvidence, Finding, Result, Timestamp};

/// Every entry that has entered the log.
pub(crate) const LOG: &str = "log";
/// The entries that say more than that a task was claimed.
pub(crate) const HANDOFFS: &str = "log/handoffs";
/// Authors' summaries that are held back until a reviewer's first finding or verdict.
const HELD: &str = "log/held";

choice! {
    /// What a log entry records.
    #[derive(Default)]
    pub enum LogKind as "kind of log entry" {
        /// A task was claimed.
        Claim = "claim",
        /// Work was submitted for review.
        Submit = "submit",
        /// A review approved it.
        Approval = "approval",
        /// A review sent it back.
        Rejection = "rejection",
        /// A task was finished without a review.
        Done = "done",
        /// A task passed to another agent.
        Handover = "handover",
        /// An agent checked out.
        Checkout = "checkout",
        /// It was written by hand, or imported.
        #[default]
        Note = "note",
    }
}

output! {
    /// One entry of the log.
    pub struct LogEntry {
        /// Such as `L-001`; none while a blind review holds it back.
        id: Option<String>,
        /// What it records.
        kind: LogKind,
        /// Who did what, in a line.
        headline: String,
        /// The handle that it is from.
        by: String,
        /// The agent that it is for.
        to: Option<String>,
        /// When.
        at: Timestamp,
        /// The tasks that it is about.
        tasks: Vec<String>,
        /// What was done.
        summary: String,
        /// What is next.
        next: Option<String>,
        /// The commit that CALC checked.
        commit: Option<String>,
        /// The files that CALC checked.
        files: Vec<FileEvidence>,
        /// Why there was nothing to check.
        unverified: Option<String>,
        /// What CALC itself saw of the work.
        observed: Option<Observation>,
        /// In a verdict, the review's findings.
        findings: Vec<Finding>,
        /// The decisions made with it.
        decisions: Vec<String>,
        /// The git branch that the work was on.
        branch: Option<String>,
        /// The linked worktree that the work was in; none for the main checkout.
        worktree: Option<String>,
    }

    /// The end of the log.
    pub struct Log {
        /// Oldest first.
        entries: Vec<LogEntry>,
        /// How many earlier entries there are.
        omitted: u64,
    }
}

input! {
    /// The latest entries of the log.
    ///
    /// # Errors
    /// - `not_found`: there is no such task.
    pub struct ShowLog {
        texts {
            /// Only those about this task.
            task,
        }
        options {
            /// The most entries to return. The default is 50.
            limit: u32,
        }
        flags {
            /// Return every entry.
            all,
        }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct LogRecord {
    pub uid: Uid,
    /// Zero while it is held back.
    pub number: u64,
    pub kind: LogKind,
    pub by: String,
    pub to: Option<String>,
    pub at: Timestamp,
    /// The work first, then any reviews of it.
    pub tasks: Vec<Uid>,
    /// What the work was called at the time.
    pub title: String,
    pub summary: String,
    pub next: Option<String>,
    pub commit: Option<String>,
    pub files: Vec<FileEvidence>,
    pub unverified: Option<String>,
    pub observed: Option<Observation>,
    pub findings: Vec<Uid>,
    pub decisions: Vec<Uid>,
    pub branch: Option<String>,
    pub worktree: Option<String>,
    /// The markdown of an entry that was written or amended by hand.
    pub typed: Option<String>,
}

fn entries_about(task: &Uid) -> String {
    format!("log-about/{task}")
}

pub(crate) fn entries_for(name: &str) -> String {
    format!("log-for/{name}")
}

/// A handle's entries other than claims, by time, with those that are held back.
fn reports_by(handle: &str) -> String {
    format!("reports-by/{handle}")
}

/// When a handle last checked out, submitted, finished or otherwise accounted for its work.
pub(crate) fn last_report(state: &State, handle: &str) -> Result<Option<Timestamp>> {
    Ok(state.newest::<LogRecord>(&reports_by(handle)).first(1)?.pop().map(|entry| entry.at))
}

impl Record for LogRecord {
    const KIND: &'static str = "handoff";

    fn uid(&self) -> &str {
        &self.uid
    }

    fn number(&self) -> u64 {
        self.number
    }

    fn list_in(&self, lists: &mut Listings) {
        let place = match self.number {
            0 => format!("~{}", self.uid),
            number => sortable(number),
        };
        for task in &self.tasks {
            lists.add(entries_about(task), &place);
        }
        if self.kind != LogKind::Claim {
            lists.add(reports_by(&self.by), format!("{}{}", sortable_time(self.at), self.uid));
        }
        if self.number == 0 {
            return lists.add(HELD, place);
        }
        lists.add_counted(LOG, &place);
        if self.kind != LogKind::Claim {
            lists.add_counted(HANDOFFS, &place);
        }
        if let (LogKind::Checkout, Some(to)) = (self.kind, &self.to) {
            lists.add(entries_for(to), place);
        }
    }
}

impl Named for LogRecord {
    const LISTED_BY: &'static str = "calc log";

    fn by_other_name(state: &State, name: &str) -> Result<Option<Self>> {
        let id = crate::base::ids::canonical(Self::PREFIX, name);
        let number = id.and_then(|id| id[2..].parse().ok());
        number.map_or(Ok(None), |number| state.lookup(LOG, &sortable(number)))
    }
}

impl LogRecord {
    /// Whether it is an author's own summary of work on a task for which `applies` is true.
    fn is_account_of(&self, applies: impl Fn(&Uid) -> Result<bool>) -> Result<bool> {
        if matches!(self.kind, LogKind::Submit | LogKind::Checkout | LogKind::Handover) {
            for task in &self.tasks {
                if applies(task)? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// `None` while a blind review keeps it from this reader.
    pub fn view(self, reader: &Reader) -> Result<Option<LogEntry>> {
        if self.is_account_of(|task| review::is_blind_to(reader, task, &self.by))? {
            return Ok(None);
        }
        self.unfiltered(reader).map(Some)
    }

    /// The entry as `LOG.md` has it, for everyone.
    pub fn unfiltered(self, reader: &Reader) -> Result<LogEntry> {
        let tasks = self.tasks.iter().map(|uid| reader.load::<TaskRecord>(uid));
        let tasks = tasks.collect::<Result<Vec<_>>>()?;
        let findings =
            self.findings.iter().map(|uid| reader.load::<FindingRecord>(uid)?.view(reader));
        Ok(LogEntry {
            id: (self.number > 0).then(|| self.id()),
            headline: self.headline(&tasks),
            tasks: tasks.iter().map(Named::id).collect(),
            findings: findings.collect::<Result<_>>()?,
            decisions: reader.ids_of::<DecisionRecord>(&self.decisions)?,
            kind: self.kind,
            by: self.by,
            to: self.to,
            at: self.at,
            summary: self.summary,
            next: self.next,
            commit: self.commit,
            files: self.files,
            unverified: self.unverified,
            observed: self.observed.map(Observation::view),
            branch: self.branch,
            worktree: self.worktree,
        })
    }

    fn headline(&self, tasks: &[TaskRecord]) -> String {
        let (work, reviews) = tasks.split_at(tasks.len().min(1));
        let ids = |tasks: &[TaskRecord]| tasks.iter().map(Named::id).collect::<Vec<_>>().join(", ");
        let (by, id, reviews) = (&self.by, ids(work), ids(reviews));
        let to = self.to.as_deref().unwrap_or("whoever is next");
        let title = &self.title;
        match self.kind {
            LogKind::Claim => format!("{by} claimed {id}: {title}"),
            LogKind::Submit => format!("{by} submitted {id} for {reviews}"),
            LogKind::Approval => format!("{by} approved {id} in {reviews}"),
            LogKind::Rejection => format!("{by} rejected {id} in {reviews}"),
            LogKind::Done => format!("{by} finished {id}: {title}"),
            LogKind::Handover if to == by => format!("{by} took {id} over"),
            LogKind::Handover => format!("{by} handed {id} over to {to}"),
            LogKind::Checkout => format!("{by} checked out, handing off to {to}"),
            LogKind::Note => format!("{by} wrote"),
        }
    }
}

/// Those of `entries` that this reader may see, at most `limit`.
pub(crate) fn visible(
    reader: &Reader,
    entries: impl Iterator<Item = Result<LogRecord>>,
    limit: usize,
) -> Result<Vec<LogEntry>> {
    let entries =
        entries.filter_map(|entry| entry.and_then(|entry| entry.view(reader)).transpose());
    entries.take(limit).collect()
}

/// The entries about a task that this reader may see, oldest first.
pub(crate) fn about(reader: &Reader, task: &Uid) -> Result<Vec<LogEntry>> {
    visible(reader, reader.list(&entries_about(task)), usize::MAX)
}

/// The branch and the worktree, for an entry that hands work on.
fn place_of_work(
    reader: &Reader,
    kind: LogKind,
    task: Option<&TaskRecord>,
) -> Result<(Option<String>, Option<String>)> {
    use LogKind::{Checkout, Done, Handover, Submit};
    if !matches!(kind, Checkout | Done | Handover | Submit) || reader.actor.agent == HAND_EDIT {
        return Ok((None, None));
    }
    // Somebody who acts on another's task may be in a different checkout than the work is.
    let worktree = match task {
        Some(task) if kind == Handover => task.worktree.clone(),
        // The orchestrator submits as the owner, from the checkout that it was started in.
        Some(task) if kind == Submit && task.work_branch.is_some() => task.worktree.clone(),
        Some(task) if task.owner.is_some() && !task.is_owned_by(&reader.actor) => {
            task.worktree.clone()
        }
        _ => reader.worktree()?,
    };
    let branch = reader.observe("branch", || Ok(reader.workspace.branch(worktree.as_deref())))?;
    Ok((branch, worktree))
}

pub(crate) fn new_entry(
    change: &mut Change,
    kind: LogKind,
    tasks: &[&TaskRecord],
    summary: String,
) -> LogRecord {
    // Neither fact can fail to be observed.
    let (branch, worktree) =
        place_of_work(change, kind, tasks.first().copied()).unwrap_or_default();
    LogRecord {
        uid: change.new_uid::<LogRecord>(),
        observed: Activity::of(change)
            .observed
            .stored()
            .filter(|_| !matches!(kind, LogKind::Claim | LogKind::Note)),
        branch,
        worktree,
        kind,
        by: change.actor.handle.clone(),
        at: change.now,
        tasks: tasks.iter().map(|task| task.uid.clone()).collect(),
        title: tasks
            .first()
            .map(|task| crate::base::text::one_line(&task.title, 100))
            .unwrap_or_default(),
        summary,
        ..LogRecord::default()
    }
}

pub(crate) fn is_held_back(change: &Change, entry: &LogRecord) -> Result<bool> {
    entry.is_account_of(|task| review::is_sealed(change, task))
}

/// Adds an entry to the log, or holds it back while a review of its work is blind.
pub(crate) fn add_entry(change: &mut Change, mut entry: LogRecord) -> Result<LogRecord> {
    let is_held = is_held_back(change, &entry)?;
    if !is_held {
        entry.number = change.next_number::<LogRecord>()?;
    }
    change.save(if is_held { Topic::LOG_HELD } else { Topic::LOG_ADDED }, &entry)?;
    Ok(entry)
}

pub(crate) fn release_held_entries(change: &mut Change, task: &Uid) -> Result<()> {
    let held = change.list::<LogRecord>(&entries_about(task)).after("~").all()?;
    held.into_iter().try_for_each(|entry| add_entry(change, entry).map(drop))
}

impl ShowLog {
    pub(crate) fn answer(&self, reader: &Reader) -> Result<Log> {
        let limit = row_limit(self.limit, self.all);
        let (mut entries, total) = match &self.task {
            Some(id) => {
                let all = about(reader, &reader.find::<TaskRecord>(id)?.uid)?;
                let total = all.len() as u64;
                (all.into_iter().rev().take(limit).collect(), total)
            }
            None => {
                let mut entries = visible(reader, reader.newest(HELD), limit)?;
                let total = reader.count(LOG)? + entries.len() as u64;
                entries.extend(visible(reader, reader.newest(LOG), limit - entries.len())?);
                (entries, total)
            }
        };
        entries.reverse();
        Ok(Log { omitted: total.saturating_sub(entries.len() as u64), entries })
    }
}
