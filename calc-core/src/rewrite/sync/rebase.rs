//! Building the merged state, by applying this clone's transactions to the remote's one by one.

use std::cell::RefCell;
use std::collections::BTreeMap;

use serde_json::Value;

use super::carry::{self, RemoteChanges};
use super::local::{self, LocalState, is_local};
use super::renumber::{self, Renumbered};
use super::{Fork, Merged, Parsed, replay};
use crate::base::actor::{HAND_EDIT, HUMAN, Identity};
use crate::base::ids::Uid;
use crate::base::text;
use crate::catalog::{self, SyncMethod};
use crate::domain::former_id::{self, FormerId, REMEMBERED_FOR};
use crate::domain::task::record::TaskRecord;
use crate::domain::{concern, session, task};
use crate::kernel::backend::{Entry, Position};
use crate::kernel::change::Change;
use crate::kernel::config::LoadedConfig;
use crate::kernel::journal::{StoredEvent, Transaction};
use crate::kernel::reader::Reader;
use crate::kernel::state::table::{Changes, Empty, Layer};
use crate::kernel::state::{Record, State};
use crate::kernel::topics::Topic;
use crate::kernel::workspace::Detached;
use crate::records::KINDS;
use crate::rewrite::text_fields;
use crate::{Concern, Error, Result};

/// Events that CALC emits by itself. They are emitted again when next due, so dropping one is safe.
const AUTOMATIC_TOPICS: [Topic; 4] =
    [Topic::TASK_STALE, Topic::TASK_RESUMED, Topic::TASK_READY, Topic::TASK_WAITING];
/// A notice names at most this many moves.
const MOVES_IN_A_NOTICE: usize = 10;

/// A change that can no longer be applied: what was asked for, and why not.
struct Overtaken {
    text: String,
    reason: String,
}

pub(super) struct Rebase<'a> {
    state: Changes,
    here: &'a LocalState,
    loaded: &'a LoadedConfig,
    moved: RemoteChanges,
    planned: BTreeMap<Uid, u64>,
    /// Each old id, with the new one.
    moves: BTreeMap<String, String>,
    former_ids: Vec<FormerId>,
    /// Everybody who has acted in this clone since the fork, or is checked in.
    present: Vec<Identity>,
    concerns: Vec<(Identity, Concern)>,
}

impl<'a> Rebase<'a> {
    pub fn onto(
        shared: &[Entry],
        fork: &Fork,
        here: &'a LocalState,
        loaded: &'a LoadedConfig,
    ) -> Result<Self> {
        let mut rebase = Self {
            state: Changes::new(),
            here,
            loaded,
            moved: RemoteChanges::default(),
            planned: BTreeMap::new(),
            moves: BTreeMap::new(),
            former_ids: Vec::new(),
            present: Vec::new(),
            concerns: Vec::new(),
        };
        shared.iter().try_for_each(|entry| rebase.fold(&Transaction::parse(entry)?))?;
        fork.news()
            .flat_map(|their| &their.transaction.events)
            .for_each(|event| rebase.moved.add(event));
        rebase.planned =
            rebase.draft(&mut rebase.blank(), |change, _| match change.unsupported()? {
                Some(topic) => Err(Error::newer(format!("a `{topic}` event"))),
                None => renumber::plan_tasks(change, fork.unsynced()),
            })?;
        // The transactions that replace heartbeats name other clones' agents too.
        let acts =
            fork.ours.iter().map(|our| &our.transaction).filter(|act| !act.events.is_empty());
        for actor in acts.map(|act| &act.actor).chain(&here.checked_in).chain([&here.actor]) {
            let actor =
                if actor.agent == HAND_EDIT { Identity::named(HUMAN) } else { actor.clone() };
            if !rebase.present.contains(&actor) {
                rebase.present.push(actor);
            }
        }
        Ok(rebase)
    }

    fn blank(&self) -> Transaction {
        Transaction::new(local::OP, self.here.actor.clone(), self.here.now, Vec::new())
    }

    fn fold(&mut self, transaction: &Transaction) -> Result<()> {
        let table = Layer { under: &Empty, changes: &self.state };
        let mut state = State::over(&table, KINDS);
        state.fold(transaction, &Position::start())?;
        let changes = state.into_changes();
        self.state.extend(changes);
        Ok(())
    }

    /// Runs `work` as the transaction's actor, at its time and on its facts, and gives the
    /// transaction the events that come of it. Nothing outside the state is looked at or touched.
    fn draft<T>(
        &self,
        transaction: &mut Transaction,
        work: impl FnOnce(&mut Change, &Transaction) -> Result<T>,
    ) -> Result<T> {
        let (table, position) = (Layer { under: &Empty, changes: &self.state }, Position::start());
        let reader = Reader {
            state: State::over(&table, KINDS),
            position: &position,
            actor: transaction.actor.clone(),
            now: transaction.time,
            workspace: &Detached,
            loaded: self.loaded,
            facts: RefCell::new(transaction.facts.clone()),
            warnings: RefCell::default(),
        };
        let mut change = Change::new(reader, transaction.id.clone());
        let planned =
            transaction.events.iter().filter_map(|event| self.planned.get_key_value(&event.uid));
        change.planned_numbers = planned.map(|(uid, number)| (uid.clone(), *number)).collect();
        let done = work(&mut change, transaction)?;
        transaction.events = change.events;
        Ok(done)
    }

    /// Applies one of this clone's transactions to the merged state. Returns the entries to send.
    pub fn replay(&mut self, our: &Parsed) -> Result<Vec<Entry>> {
        let mut transaction = our.transaction.clone();
        transaction.events.retain(|event| !is_local(event));
        self.follow_moves(&mut transaction);
        let asked = transaction.events.clone();
        let (overtaken, was_refused) = self.draft(&mut transaction, |change, original| {
            let outcome = self.apply(change, original)?;
            name_former_ids(change, original)?;
            Ok(outcome)
        })?;
        transaction.events.retain(|event| !is_local(event));
        transaction.refused |= was_refused;
        if !overtaken.is_empty() {
            asked.iter().for_each(|event| self.moved.add(event));
        }
        transaction.events.iter().for_each(|event| self.moved.settle(event));
        self.fold(&transaction)?;
        let moves =
            self.moves_of(&our.transaction)?.map(|(former, new)| (former.uid, new)).collect();
        transaction
            .retry
            .iter_mut()
            .for_each(|retry| renumber::follow_in_result(&mut retry.output, &moves));
        transaction.retry.take_if(|_| was_refused);
        let mut entries = Vec::new();
        if !transaction.events.is_empty() {
            entries.push(transaction.to_entry_like(&our.entry)?);
        }
        if !overtaken.is_empty() {
            entries.push(self.raise(&transaction.actor, &overtaken)?);
        }
        Ok(entries)
    }

    /// Updates renumbered ids in the transaction's texts.
    fn follow_moves(&self, transaction: &mut Transaction) {
        // The ids in an imported text are the other tool's.
        if let SyncMethod::CarryVerbatim = catalog::sync_method(&transaction.op) {
            return;
        }
        let mut follow = |_: &str, text: &mut String| renumber::follow_in_text(text, &self.moves);
        text_fields::in_input(&transaction.op, &mut transaction.input, &mut follow);
        for event in &mut transaction.events {
            text_fields::in_event(event, &mut follow);
        }
    }

    /// Returns what no longer holds, and whether that is the whole operation.
    fn apply(&self, change: &mut Change, original: &Transaction) -> Result<(Vec<Overtaken>, bool)> {
        let Some(rule) = replay::rule_of(original) else {
            return Ok((self.carry(change, original)?, false));
        };
        task::resume_stale_tasks(change)?;
        let refusal = match replay::objection(change, original, &self.moved)? {
            None => change.attempt(rule)?.err().map(|refusal| refusal.message),
            objection => objection,
        };
        for event in &original.events {
            carry::salvage(change, event, refusal.is_some())?;
        }
        let Some(reason) = refusal else { return Ok((Vec::new(), false)) };
        task::settle(change)?;
        let about =
            original.events.iter().find(|event| event.kind == TaskRecord::KIND && !event.new);
        let text = describe(change, original, about, None)?;
        Ok((vec![Overtaken { text, reason }], true))
    }

    fn carry(&self, change: &mut Change, original: &Transaction) -> Result<Vec<Overtaken>> {
        let (mut overtaken, mut disputed) = (Vec::new(), Vec::new());
        for event in &original.events {
            let mut about = event.set.get("tasks").and_then(Value::as_array).into_iter().flatten();
            if about.any(|task| disputed.iter().any(|uid: &Uid| *task == **uid)) {
                carry::salvage(change, event, true)?;
                continue;
            }
            let Some(reason) = carry::carry(change, event, &self.moved)? else { continue };
            if !AUTOMATIC_TOPICS.contains(&event.topic)
                && !matches!(catalog::sync_method(&original.op), SyncMethod::CarryQuietly)
            {
                let text = describe(change, original, Some(event), Some(event))?;
                overtaken.push(Overtaken { text, reason });
                disputed.push(event.uid.clone());
            }
        }
        task::settle(change)?;
        Ok(overtaken)
    }

    fn raise(&mut self, actor: &Identity, overtaken: &[Overtaken]) -> Result<Entry> {
        let mut transaction = self.blank();
        let raised = self.draft(&mut transaction, |change, _| {
            let raise =
                |Overtaken { text, reason }: &Overtaken| concern::new_concern(change, text, reason);
            overtaken.iter().map(raise).collect::<Result<Vec<_>>>()
        })?;
        self.concerns.extend(raised.into_iter().map(|concern| (actor.clone(), concern.view())));
        self.fold(&transaction)?;
        Ok(transaction.to_entry())
    }

    /// Each id that a transaction gave out and the merged state has changed, with the new id.
    fn moves_of(
        &self,
        original: &Transaction,
    ) -> Result<impl Iterator<Item = (FormerId, String)> + use<>> {
        let (table, mut moves) = (Layer { under: &Empty, changes: &self.state }, Vec::new());
        for event in &original.events {
            let Some(old) = renumber::id_in(event) else { continue };
            let new = former_id::id_of(&State::over(&table, KINDS), &event.kind, &event.uid)?;
            let mut unaware = self.present.clone();
            let named =
                ["assignee", "to"].into_iter().filter_map(|field| event.set.get(field)?.as_str());
            unaware.extend(
                named
                    .filter(|name| self.present.iter().all(|who| who.handle != *name))
                    .map(Identity::named),
            );
            let (kind, record, until) =
                (event.kind.clone(), event.uid.clone(), self.here.now.plus(REMEMBERED_FOR));
            if let Some(new) = new.filter(|new| *new != old) {
                moves.push((FormerId { uid: old, kind, record, unaware, until }, new));
            }
        }
        Ok(moves.into_iter())
    }

    /// Records which of a transaction's ids were renumbered, once the merged state has it.
    pub fn note_ids(&mut self, original: &Transaction) -> Result<()> {
        for (former, new) in self.moves_of(original)? {
            self.moves.insert(former.uid.clone(), new);
            self.former_ids.push(former);
        }
        Ok(())
    }

    /// Fills in the report, and returns the transactions that stay in this clone.
    pub fn finish(self, merged: &mut Merged) -> Result<Vec<Entry>> {
        let mut transaction = self.blank();
        let signs = self.draft(&mut transaction, |change, _| {
            self.here.restore(change)?;
            for former in &self.former_ids {
                change.save(Topic::INTERNAL, former)?;
                let title = change.get::<TaskRecord>(&former.record)?.map(|task| task.title);
                let (from, to) = (former.uid.clone(), self.moves[&former.uid].clone());
                merged.renumbered.push(Renumbered { from, to, title });
            }
            self.notify(change, &merged.renumbered)?;
            self.here.signs_of_life(change)
        })?;
        merged.concerns = self.concerns.into_iter().map(|(_, concern)| concern).collect();
        Ok(signs.iter().chain([&transaction]).map(Transaction::to_entry).collect())
    }

    fn notify(&self, change: &mut Change, renumbered: &[Renumbered]) -> Result<()> {
        for (actor, Concern { id, text, reason, .. }) in &self.concerns {
            let text = text::quoted(text, 120);
            session::notify(
                change,
                &actor.handle,
                format!("{text} did not hold in a sync, and is {id} under Needs Human: {reason}"),
            )?;
        }
        let tasks = renumbered.iter().filter(|moved| moved.title.is_some());
        let mut moves: Vec<_> =
            tasks.map(|moved| format!("{} is now {}", moved.from, moved.to)).collect();
        if moves.len() > MOVES_IN_A_NOTICE {
            let more = moves.split_off(MOVES_IN_A_NOTICE).len();
            moves.push(format!("and {more} more"));
        }
        let mut handles = Vec::new();
        text::add_new(&mut handles, self.present.iter().map(|who| who.handle.clone()));
        let notice = format!("a sync renumbered tasks: {}", moves.join(", "));
        handles
            .iter()
            .filter(|_| !moves.is_empty())
            .try_for_each(|handle| session::notify(change, handle, notice.clone()))
    }
}

/// Keeps a task's old id as an alias, by which a search or an old copy of the board finds it.
fn name_former_ids(change: &mut Change, original: &Transaction) -> Result<()> {
    for event in original.events.iter().filter(|event| event.kind == TaskRecord::KIND) {
        if let (Some(old), Some(mut task)) =
            (renumber::id_in(event), change.get::<TaskRecord>(&event.uid)?)
            && crate::kernel::reader::Named::id(&task) != old
        {
            text::add_new(&mut task.aliases, [old]);
            change.save(Topic::TASK_RENUMBERED, &task)?;
        }
    }
    Ok(())
}

/// Who asked for what, with all that they wrote: in the `carried` event, or else in the input.
fn describe(
    reader: &Reader,
    original: &Transaction,
    about: Option<&StoredEvent>,
    carried: Option<&StoredEvent>,
) -> Result<String> {
    let what = match about.filter(|_| replay::rule_of(original).is_none()) {
        Some(event) => event.topic.as_str().replace('.', " "),
        None => original.op.replace('_', " "),
    };
    let id =
        about.map(|event| former_id::id_of(reader, &event.kind, &event.uid)).transpose()?.flatten();
    let mut parts = vec![
        format!("{}: {what} {}", original.actor.handle, id.unwrap_or_default())
            .trim_end()
            .to_owned(),
    ];
    let mut quote = |field: &str, text: &mut String| parts.push(format!("{field}: {text}"));
    let asked: Value = match carried {
        Some(event) => {
            text_fields::in_event(&mut event.clone(), &mut quote);
            event.set.clone().into()
        }
        None => {
            text_fields::in_input(&original.op, &mut original.input.clone(), &mut quote);
            original.input.clone()
        }
    };
    for field in
        ["priority", "to", "assignee", "parent", "commit", "wrote", "add_after", "add_files"]
    {
        let value =
            asked.get(field).map(|value| value.as_str().map_or(value.to_string(), str::to_owned));
        parts.extend(value.map(|value| format!("{field}: {value}")));
    }
    Ok(parts.join("; "))
}
