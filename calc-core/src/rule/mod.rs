//! What a rule can see ([`Reader`]) and what it can do ([`Change`]). Neither touches the outside.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::actor::Identity;
use crate::config::{Config, LoadedConfig};
use crate::ids::{self, Uid};
use crate::journal::{Facts, StoredEvent, to_fields, to_value};
use crate::state::{Record, State};
use crate::topics::Topic;
use crate::workspace::Workspace;
use crate::{Error, ErrorCode, Result, Timestamp};

pub(crate) mod marker;
pub(crate) mod ties;

/// Rows in a list, unless the caller asks for all.
const DEFAULT_ROWS: usize = 50;

pub(crate) fn row_limit(limit: Option<u32>, all: bool) -> usize {
    match limit {
        _ if all => usize::MAX,
        Some(limit) => limit as usize,
        None => DEFAULT_ROWS,
    }
}

/// A record that people refer to by a short id.
pub(crate) trait Named: Record {
    const PREFIX: char;
    /// The command that lists them, for the hint in an error.
    const LISTED_BY: &'static str;

    fn id(&self) -> String {
        ids::display(Self::PREFIX, self.number())
    }

    /// The list that finds them by display id.
    fn by_id() -> String {
        format!("id/{}", Self::KIND)
    }

    /// Finds one by a name that is not its display id.
    fn by_other_name(_: &State, _: &str) -> Result<Option<Self>> {
        Ok(None)
    }
}

/// The state, as one actor sees it at one time.
pub(crate) struct Reader<'a> {
    pub state: State<'a>,
    /// The place in the journal that the state was folded up to.
    pub position: &'a crate::backend::Position,
    pub actor: Identity,
    pub now: Timestamp,
    pub workspace: &'a dyn Workspace,
    pub loaded: &'a LoadedConfig,
    pub facts: RefCell<Facts>,
    pub warnings: RefCell<Vec<String>>,
}

impl<'a> Deref for Reader<'a> {
    type Target = State<'a>;

    fn deref(&self) -> &State<'a> {
        &self.state
    }
}

impl<'a> Reader<'a> {
    /// The settings, or the defaults while `agents.yaml` has a mistake.
    pub fn config(&self) -> &'a Config {
        self.loaded.config()
    }

    /// The settings, for a rule whose result would be wrong under the defaults.
    pub fn sound_config(&self) -> Result<&'a Config> {
        self.loaded.mistake.clone().map_or(Ok(self.config()), Err)
    }

    /// Looks at something outside the state, once. The answer is journalled with the operation,
    /// and a replay gets that answer instead of looking again.
    pub fn observe<T: Serialize + DeserializeOwned>(
        &self,
        name: impl Into<String>,
        look: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let name = name.into();
        let known = self.facts.borrow().get(&name).map(T::deserialize);
        if let Some(Ok(fact)) = known {
            return Ok(fact);
        }
        let fact = look()?;
        self.facts.borrow_mut().insert(name, to_value(&fact));
        Ok(fact)
    }

    /// Finds a record by an id as somebody typed it.
    pub fn find<R: Named>(&self, typed: &str) -> Result<R> {
        let uid: Uid = self.observe(format!("{} {typed}", R::KIND), || {
            let typed = crate::sync::former_id::unguarded(typed);
            let id = ids::canonical(R::PREFIX, typed);
            let found = id.as_ref().map(|id| self.lookup::<R>(&R::by_id(), id));
            let found = match found.transpose()?.flatten() {
                None => R::by_other_name(self, typed)?,
                found => found,
            };
            found.map(|record| record.uid().to_owned()).ok_or_else(|| {
                let id = id.unwrap_or_else(|| format!("{:?}", crate::text::clip(typed, 80)));
                let hint = format!("`{}` shows the ids.", R::LISTED_BY);
                Error::new(ErrorCode::NotFound, format!("there is no {} {id}", R::KIND), hint)
            })
        })?;
        self.load(&uid)
    }

    /// The display id of a record that another one refers to.
    pub fn id_of<R: Named>(&self, uid: Option<&Uid>) -> Result<Option<String>> {
        let record = uid.map(|uid| self.get::<R>(uid)).transpose()?;
        Ok(record.flatten().map(|record| record.id()))
    }

    /// The display ids of records that another one refers to.
    pub fn ids_of<R: Named>(&self, uids: &[Uid]) -> Result<Vec<String>> {
        uids.iter().filter_map(|uid| self.id_of::<R>(Some(uid)).transpose()).collect()
    }

    /// Tells the caller something that is not part of the result.
    pub fn warn(&self, warning: impl Into<String>) {
        self.warnings.borrow_mut().push(warning.into());
    }
}

/// A transaction in the making. Each event is folded in at once, so a rule sees its own changes.
pub(crate) struct Change<'a> {
    pub reader: Reader<'a>,
    pub id: Uid,
    pub events: Vec<StoredEvent>,
    /// The events so far are kept even though the rule goes on to refuse.
    pub keep_if_refused: bool,
    /// The actor is leaving, so this transaction is no sign of life.
    pub leaving: bool,
    /// In a replay, the number that each new task gets.
    pub planned_numbers: BTreeMap<Uid, u64>,
    records_made: BTreeMap<&'static str, u64>,
}

impl<'a> Deref for Change<'a> {
    type Target = Reader<'a>;

    fn deref(&self) -> &Reader<'a> {
        &self.reader
    }
}

impl DerefMut for Change<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.reader
    }
}

impl<'a> Change<'a> {
    pub fn new(reader: Reader<'a>, id: Uid) -> Self {
        Self {
            reader,
            id,
            events: Vec::new(),
            keep_if_refused: false,
            leaving: false,
            planned_numbers: BTreeMap::new(),
            records_made: BTreeMap::new(),
        }
    }

    /// Derived from the transaction's id and counted by kind, so that a replay makes the same
    /// records even where it makes more or fewer of another kind.
    pub fn new_uid<R: Record>(&mut self) -> Uid {
        let made = self.records_made.entry(R::KIND).or_default();
        *made += 1;
        format!("{}.{}{made}", self.id, R::KIND)
    }

    pub fn next_number<R: Record>(&self) -> Result<u64> {
        self.next_number_of(R::KIND)
    }

    pub fn next_number_of(&self, kind: &str) -> Result<u64> {
        Ok(self.last_number(kind)?.max(crate::restore::floor(self, kind)?) + 1)
    }

    /// Stores a new or changed record as an event that holds the fields that differ, if any do.
    pub fn save<R: Record>(&mut self, topic: Topic, record: &R) -> Result<()> {
        let event = self.difference(topic, record)?;
        if event.set.is_empty() && !event.new { Ok(()) } else { self.emit(event) }
    }

    /// Like `save`, but it is an event even if nothing differs.
    pub fn announce<R: Record>(&mut self, topic: Topic, record: &R) -> Result<()> {
        self.emit(self.difference(topic, record)?)
    }

    pub fn difference<R: Record>(&self, topic: Topic, record: &R) -> Result<StoredEvent> {
        let stored = self.get::<R>(record.uid())?;
        let new = stored.is_none();
        let set = changed_fields(&stored.unwrap_or_default(), record);
        Ok(StoredEvent { set, new, ..event_about(topic, record) })
    }

    /// The event carries the record's last fields, for those who follow events.
    pub fn remove<R: Record>(&mut self, topic: Topic, record: &R) -> Result<()> {
        let set = changed_fields(&R::default(), record);
        self.emit(StoredEvent { set, remove: true, ..event_about(topic, record) })
    }

    pub fn emit(&mut self, event: StoredEvent) -> Result<()> {
        self.reader.state.fold_event(&self.id, &event)?;
        self.events.push(event);
        Ok(())
    }

    /// Runs a rule as somebody whose words are being relayed.
    pub fn on_behalf_of<T>(
        &mut self,
        name: &str,
        rule: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let speaker = self.identity_of(name)?;
        let relay = std::mem::replace(&mut self.actor, speaker);
        let result = rule(self);
        self.actor = relay;
        result
    }

    /// Runs a rule, and undoes what it did if it refuses. A failure of the system is passed up.
    pub fn attempt<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<Result<T>> {
        let before = self.savepoint();
        match rule(self) {
            Err(error) if error.kind() == crate::ErrorKind::System => Err(error),
            Err(refusal) => {
                self.roll_back(before);
                Ok(Err(refusal))
            }
            done => Ok(done),
        }
    }

    pub fn savepoint(&mut self) -> Savepoint {
        let (events, warnings) = (self.events.len(), self.warnings.borrow().len());
        Savepoint { state: self.reader.state.savepoint(), events, warnings }
    }

    pub fn roll_back(&mut self, to: Savepoint) {
        self.reader.state.roll_back(to.state);
        self.events.truncate(to.events);
        self.warnings.borrow_mut().truncate(to.warnings);
    }
}

/// How far a transaction had got.
pub(crate) struct Savepoint {
    state: usize,
    events: usize,
    warnings: usize,
}

pub(crate) fn event_about<R: Record>(topic: Topic, record: &R) -> StoredEvent {
    StoredEvent {
        topic,
        kind: R::KIND.to_owned(),
        uid: record.uid().to_owned(),
        ..StoredEvent::default()
    }
}

fn changed_fields<R: Record>(old: &R, new: &R) -> serde_json::Map<String, serde_json::Value> {
    let (old, mut fields) = (to_fields(old), to_fields(new));
    fields.retain(|name, value| name != "uid" && old.get(name) != Some(value));
    fields
}
