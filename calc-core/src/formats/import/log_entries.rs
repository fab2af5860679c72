//! Adding another tool's log entries, decisions and objective to a store.

use std::collections::HashMap;

use super::Mode;
use super::draft::{Draft, split_title};
use super::tally::Tally;
use crate::base::ids::Uid;
use crate::base::text;
use crate::domain::decision::DecisionRecord;
use crate::domain::log::{self, LogRecord};
use crate::domain::objective::ObjectiveRecord;
use crate::domain::session;
use crate::kernel::change::Change;
use crate::kernel::reader::Named;
use crate::kernel::topics::Topic;
use crate::{LogKind, Result, SetObjective, Timestamp};

/// Decisions with these statuses were never in force, or no longer are.
const NOT_IN_FORCE: [&str; 5] = ["proposed", "rejected", "deprecated", "superseded", "withdrawn"];

/// Names the marker that holds a hash of a decision as it was last imported.
const SEEN: &str = "imported decision";

/// A log entry or a decision.
#[derive(Clone, Default)]
pub(crate) struct DraftEntry {
    pub uid: Uid,
    /// The uid that the first release gave it, if that was another.
    pub former_uid: Option<Uid>,
    /// Its file and line, for warnings.
    pub origin: String,
    pub title: String,
    pub body: String,
    pub by: Option<String>,
    pub at: Option<Timestamp>,
    /// A decision's status, in the source's word.
    pub standing: Option<String>,
    /// A decision's number in the source, as are the next two.
    pub number: Option<u32>,
    pub supersedes: Option<u32>,
    pub superseded_by: Option<u32>,
}

impl DraftEntry {
    fn check_size(&self) -> Result<()> {
        match self.title.len() + self.body.len() {
            0..=text::MAX_TEXT_BYTES => Ok(()),
            _ => Err(text::too_large(&format!("{}: a text", self.origin))),
        }
    }

    /// Whom it names as its author, or the agent that its heading starts with.
    fn author(&self, change: &Change) -> String {
        let first = text::words(&self.title).next().unwrap_or_default();
        let name = self.by.as_deref().or(change.config().agent_named(&first));
        let who =
            name.and_then(|name| session::identity_of(change, &text::one_line(name, 100)).ok());
        who.unwrap_or_else(|| change.actor.clone()).handle
    }

    fn stored_uid(&self, change: &Change) -> Result<Uid> {
        let former = self.former_uid.as_ref().map(|uid| change.get::<DecisionRecord>(uid));
        Ok(match former.transpose()?.flatten() {
            Some(former) => former.uid,
            None => self.uid.clone(),
        })
    }

    /// A decision's title and reasons. `standing` says that it is not in force.
    fn wording(&self, standing: Option<&str>, number: u64) -> (String, String) {
        let (title, why) = split_title(&self.title, &self.body);
        let title = standing.map_or(title.clone(), |standing| format!("({standing}) {title}"));
        match self.number.filter(|old| u64::from(*old) != number) {
            Some(old) => {
                (title, format!("{why}\n\nWas decision {old} before the import.").trim().into())
            }
            None => (title, why),
        }
    }

    /// Only a decision with a file of its own keeps its uid when its text changes.
    fn mark_as_seen(&self, change: &mut Change, title: &str, why: &str) -> Result<()> {
        match self.former_uid {
            Some(_) => change.mark(&[SEEN, &self.uid], text::content_key(&[title, why])),
            None => Ok(()),
        }
    }

    fn update_decision(
        &self,
        change: &mut Change,
        old: DecisionRecord,
        standing: Option<&str>,
        tally: &mut Tally,
    ) -> Result<()> {
        let (title, why) = self.wording(standing, old.number);
        let seen = change.recall(&[SEEN, &self.uid])?;
        if seen.as_ref().is_none_or(|seen| *seen == text::content_key(&[&title, &why])) {
            tally.skip(&self.origin);
        } else if old.typed.is_some() || seen != Some(text::content_key(&[&old.title, &old.why])) {
            tally.warn(
                &self.origin,
                format!("{} was changed in CALC, and keeps its text", old.id()),
            );
            tally.skip(&self.origin);
        } else {
            self.mark_as_seen(change, &title, &why)?;
            change.save(Topic::DECISION_AMENDED, &DecisionRecord { title, why, ..old })?;
            tally.update();
        }
        Ok(())
    }

    /// An entry without a date is as old as the one before it.
    fn time(
        &self,
        latest: &mut Option<Timestamp>,
        change: &Change,
        tally: &mut Tally,
    ) -> Timestamp {
        *latest = self.at.or(*latest);
        let at = latest.unwrap_or(change.now);
        if self.at.is_none() {
            tally.warn(&self.origin, format!("it has no date, and is given {}", at.to_minute()));
        }
        at
    }
}

impl Draft {
    pub(super) fn add_log(&self, change: &mut Change, tally: &mut Tally) -> Result<()> {
        let mut latest = None;
        for draft in &self.log {
            if tally.is_new::<LogRecord>(change, &draft.uid, &draft.origin)? {
                draft.check_size()?;
                let summary = format!("{}\n{}", draft.title, draft.body).trim().to_owned();
                let (by, at) = (draft.author(change), draft.time(&mut latest, change, tally));
                let entry = log::new_entry(change, LogKind::Note, &[], summary);
                log::add_entry(change, LogRecord { uid: draft.uid.clone(), by, at, ..entry })?;
                tally.add();
            }
        }
        Ok(())
    }

    pub(super) fn add_decisions(
        &self,
        change: &mut Change,
        mode: Mode,
        tally: &mut Tally,
    ) -> Result<()> {
        let mut drafts = self.decisions.clone();
        for draft in &mut drafts {
            draft.uid = draft.stored_uid(change)?;
        }
        let successors = successors(&drafts, tally);
        let predecessors: HashMap<&Uid, &Uid> =
            drafts.iter().filter_map(|old| Some((*successors.get(&old.uid)?, &old.uid))).collect();
        let mut latest = None;
        for draft in &drafts {
            draft.check_size()?;
            let superseded_by = successors.get(&draft.uid).map(|uid| (*uid).clone());
            let standing = draft.standing.as_deref().filter(|word| NOT_IN_FORCE.contains(word));
            let standing = standing.filter(|_| superseded_by.is_none());
            if let Some(old) = change.get::<DecisionRecord>(&draft.uid)? {
                let superseded_by = old.superseded_by.clone().or(superseded_by);
                let old = DecisionRecord { superseded_by, ..old };
                change.save(Topic::DECISION_SUPERSEDED, &old)?;
                match mode {
                    Mode::Update => draft.update_decision(change, old, standing, tally)?,
                    Mode::Add => tally.skip(&draft.origin),
                }
                continue;
            }
            if let Some(standing) = standing {
                let warning = format!("the decision is {standing}, as its title now says");
                tally.warn(&draft.origin, warning);
            }
            let number = change.next_number::<DecisionRecord>()?;
            let (title, why) = draft.wording(standing, number);
            draft.mark_as_seen(change, &title, &why)?;
            let decision = DecisionRecord {
                uid: draft.uid.clone(),
                number,
                title,
                why,
                supersedes: predecessors.get(&draft.uid).map(|uid| (*uid).clone()),
                superseded_by,
                by: draft.author(change),
                at: draft.time(&mut latest, change, tally),
                ..DecisionRecord::default()
            };
            change.save(Topic::DECISION_MADE, &decision)?;
            tally.add();
        }
        Ok(())
    }

    pub(super) fn add_objective(&self, change: &mut Change, tally: &mut Tally) -> Result<()> {
        let Some((origin, objective)) = &self.objective else { return Ok(()) };
        match ObjectiveRecord::current(change)?.text.as_str() {
            _ if objective.len() > text::MAX_TEXT_BYTES => {
                return Err(text::too_large(&format!("{origin}: the objective")));
            }
            "" => drop(SetObjective::new(objective).apply(change)?),
            current if current == objective.trim() => {}
            _ => tally.warn(origin, "the store has an objective already, so this one is left out"),
        }
        Ok(())
    }
}

/// For each decision that was overturned, the later one that did it.
fn successors<'a>(decisions: &'a [DraftEntry], tally: &mut Tally) -> HashMap<&'a Uid, &'a Uid> {
    let mut places = HashMap::new();
    for (place, draft) in decisions.iter().enumerate() {
        if let Some(number) = draft.number
            && places.insert(number, place).is_some()
        {
            tally.warn(&draft.origin, format!("the decision number {number} repeats"));
        }
    }
    let mut successors = HashMap::new();
    for (place, draft) in decisions.iter().enumerate() {
        let older = draft.supersedes.map(|old| (old, places.get(&old).copied(), Some(place)));
        let newer = draft.superseded_by.map(|new| (new, Some(place), places.get(&new).copied()));
        for (number, old, new) in older.into_iter().chain(newer) {
            match old.zip(new).filter(|(old, new)| old < new) {
                Some((old, new)) => {
                    successors.insert(&decisions[old].uid, &decisions[new].uid);
                }
                None => tally.warn(
                    &draft.origin,
                    format!(
                        "decision {number} is missing or out of order, so the link is left out"
                    ),
                ),
            }
        }
    }
    successors
}
