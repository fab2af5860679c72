//! Merging this store's journal with another clone's. Theirs is kept as it is, and ours is replayed
//! after it.

use std::collections::HashMap;

use crate::base::ids::{TransactionId, Uid};
use crate::kernel::backend::{Backend, Entry, Position};
use crate::kernel::config::LoadedConfig;
use crate::kernel::journal::{Transaction, each_entry};
use crate::rewrite::redact;
use crate::rewrite::redact::scrub::{Lost, Reach, Scrubber};
use crate::{Concern, Result};

mod carry;
pub(crate) mod local;
mod rebase;
mod renumber;
mod replay;

use local::{LocalState, is_local};
use rebase::Rebase;
pub use renumber::Renumbered;

/// What a merge did.
#[doc(hidden)]
#[derive(Debug, Default)]
pub struct Merged {
    /// Transactions that only the other journal had.
    pub received: u64,
    /// Transactions that the other journal gained.
    pub sent: u64,
    /// Whether the other journal changed. A redaction can change it without adding a transaction.
    pub has_changed_other: bool,
    pub renumbered: Vec<Renumbered>,
    pub concerns: Vec<Concern>,
    /// The other journal now has all that this store shares up to here.
    pub sent_until: Option<Position>,
}

/// A whole journal, with the position before each entry and after the last.
pub(crate) struct JournalCopy {
    pub entries: Vec<Entry>,
    positions: Vec<Position>,
}

impl JournalCopy {
    pub fn read(journal: &dyn Backend) -> Result<Self> {
        let (mut entries, mut positions) = (Vec::new(), vec![Position::start()]);
        each_entry(journal, |entry, end| {
            entries.push(entry);
            positions.push(end);
            Ok(())
        })?;
        Ok(Self { entries, positions })
    }

    pub fn head(&self) -> &Position {
        &self.positions[self.entries.len()]
    }

    /// Makes the journal hold `entries`, and returns its head. `None` if it has changed since it
    /// was read.
    pub fn overwrite(&self, journal: &dyn Backend, entries: &[Entry]) -> Result<Option<Position>> {
        let kept = common_start(&self.entries, entries);
        if kept == self.entries.len() && kept == entries.len() {
            return Ok(Some(self.head().clone()));
        }
        journal.replace_tail(&self.positions[kept], self.head(), &entries[kept..])
    }
}

/// What other clones get of an entry, if anything.
pub(crate) fn shared_part(entry: Entry) -> Result<Option<Entry>> {
    let parsed = Parsed::new(entry)?;
    parsed.is_for_others().then(|| parsed.for_others()).transpose()
}

fn common_start(one: &[Entry], other: &[Entry]) -> usize {
    one.iter().zip(other).take_while(|(one, other)| one == other).count()
}

/// An entry, parsed. The entry keeps the fields that this version does not know.
struct Parsed {
    entry: Entry,
    transaction: Transaction,
}

impl Parsed {
    fn all(entries: &[Entry]) -> Result<Vec<Self>> {
        entries.iter().cloned().map(Self::new).collect()
    }

    fn new(entry: Entry) -> Result<Self> {
        Ok(Self { transaction: Transaction::parse(&entry)?, entry })
    }

    fn is_for_others(&self) -> bool {
        !self.transaction.events.iter().all(is_local)
    }

    /// The entry without what stays in this clone.
    fn for_others(&self) -> Result<Entry> {
        if !self.transaction.events.iter().any(is_local) {
            return Ok(self.entry.clone());
        }
        let mut shared = self.transaction.clone();
        shared.events.retain(|event| !is_local(event));
        shared.to_entry_like(&self.entry)
    }
}

/// Where two journals diverge.
struct Fork<'a> {
    common: &'a [Entry],
    ours: Vec<Parsed>,
    theirs: Vec<Parsed>,
    /// The transactions that both have past the fork, as after a redaction, a restore, or a
    /// sync that only sent.
    twins: HashMap<TransactionId, (usize, usize)>,
}

impl<'a> Fork<'a> {
    fn of(ours: &'a [Entry], theirs: &[Entry]) -> Result<Self> {
        let (common, ours) = ours.split_at(common_start(ours, theirs));
        let (ours, theirs) = (Parsed::all(ours)?, Parsed::all(&theirs[common.len()..])?);
        let places: HashMap<&TransactionId, usize> =
            (0..).zip(&theirs).map(|(place, their)| (&their.transaction.id, place)).collect();
        let twin = |(place, our): (usize, &Parsed)| {
            Some((our.transaction.id.clone(), (place, *places.get(&our.transaction.id)?)))
        };
        let twins = ours.iter().enumerate().filter_map(twin).collect();
        Ok(Self { common, ours, theirs, twins })
    }

    fn is_twin(&self, parsed: &Parsed) -> bool {
        self.twins.contains_key(&parsed.transaction.id)
    }

    fn unsynced(&self) -> impl Iterator<Item = &Parsed> {
        self.ours.iter().filter(|our| !self.is_twin(our) && our.is_for_others())
    }

    fn news(&self) -> impl Iterator<Item = &Parsed> {
        self.theirs.iter().filter(|their| !self.is_twin(their))
    }

    /// Repeats each side's redactions on the other. The journal does not record a redacted secret,
    /// so it is recovered by comparing the two copies of each transaction that held it.
    fn spread_redactions(&mut self) -> Result<()> {
        let redactions =
            self.unsynced().chain(self.news()).filter(|one| one.transaction.op == redact::OP);
        let records =
            redactions.map(|one| one.transaction.input["record"].as_str().map(Uid::stored));
        let reach = match records.collect::<Option<Vec<_>>>() {
            Some(records) if records.is_empty() => return Ok(()),
            Some(records) => Reach::About(records),
            None => Reach::Everywhere,
        };
        let mut lost = Lost::default();
        for (our, their) in self.twins.values() {
            let (our, their) = (&self.ours[*our].for_others()?, &self.theirs[*their].entry);
            if our != their {
                let (our, their) = (our.tree()?, their.tree()?);
                match reach {
                    // Compare only the events: they have all that was removed, and the input names
                    // its labels differently.
                    Reach::About(_) => lost.recover("", &our["events"], &their["events"]),
                    Reach::Everywhere => lost.recover("", &our, &their),
                };
            }
        }
        let scrubber = Scrubber::new(lost, reach);
        for parsed in self.ours.iter_mut().chain(&mut self.theirs).filter(|_| !scrubber.is_empty())
        {
            if let Ok(Some(clean)) = scrubber.entry(&parsed.entry) {
                *parsed = Parsed::new(clean)?;
            }
        }
        Ok(())
    }
}

/// The journal that both will share, and what follows it in this clone if it has to be rewritten.
pub(crate) fn merge(
    ours: &[Entry],
    theirs: &[Entry],
    here: &LocalState,
    loaded: &LoadedConfig,
) -> Result<(Vec<Entry>, Option<Vec<Entry>>, Merged)> {
    let mut fork = Fork::of(ours, theirs)?;
    fork.spread_redactions()?;
    let mut shared = fork.common.to_vec();
    shared.extend(fork.theirs.iter().map(|their| their.entry.clone()));
    let received = fork.news().count() as u64;
    if received == 0 {
        fork.unsynced().try_for_each(|our| our.for_others().map(|entry| shared.push(entry)))?;
    }
    let mut merged = Merged { received, ..Merged::default() };
    let mut own = None;
    if !ours.starts_with(&shared) || received > 0 {
        let mut rebase = Rebase::onto(&shared, &fork, here, loaded)?;
        for our in &fork.ours {
            if received > 0 && !fork.is_twin(our) && our.is_for_others() {
                shared.extend(rebase.replay(our)?);
            }
            rebase.note_ids(&our.transaction)?;
        }
        own = Some(rebase.finish(&mut merged)?);
    }
    (merged.sent, merged.has_changed_other) =
        ((shared.len() - theirs.len()) as u64, shared != theirs);
    Ok((shared, own, merged))
}
