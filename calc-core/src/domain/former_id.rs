//! Ids that a sync gave to other records, and refusing callers who may still mean the old record.

use serde::{Deserialize, Serialize};

use crate::base::actor::Identity;
use crate::base::ids::{self, SKIP_CHECK_PREFIX, Uid};
use crate::base::text;
use crate::domain::task::record::TaskRecord;
use crate::kernel::change::Change;
use crate::kernel::reader::Reader;
use crate::kernel::record_kind::RecordKind;
use crate::kernel::state::{Listings, Record, State};
use crate::kernel::topics::Topic;
use crate::{Error, ErrorCode, Result, Span, Timestamp};

/// How long an old id is guarded, except for a caller who still works on the task that had it.
pub(crate) const REMEMBERED_FOR: Span = Span::hours(7 * 24);

/// The present id of a record whose ids a sync may change.
pub(crate) fn id_of(state: &State, kind: &str, uid: &Uid) -> Result<Option<String>> {
    state
        .kind(kind)
        .and_then(RecordKind::shared_ids)
        .map_or(Ok(None), |ids| (ids.id_of)(state, uid))
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct FormerId {
    /// The display id.
    pub uid: String,
    /// The kind of the record that had the id in this clone.
    pub kind: String,
    pub record: Uid,
    /// Those who may know the old id and have not been refused for it yet.
    pub unaware: Vec<Identity>,
    pub until: Timestamp,
}

impl Record for FormerId {
    const KIND: &'static str = "former_id";

    fn uid(&self) -> &str {
        &self.uid
    }

    fn list_in(&self, _: &mut Listings) {}
}

/// Whether two identities share a context. A later session does not: its digest has the new ids.
fn is_same_context(one: &Identity, other: &Identity) -> bool {
    one.handle == other.handle
        && (one.session == other.session || one.session.is_none() || other.session.is_none())
}

impl FormerId {
    fn is_held_by(&self, reader: &Reader) -> Result<bool> {
        let task = reader.get::<TaskRecord>(&self.record)?.filter(|task| !task.status.is_closed());
        Ok(task
            .and_then(|task| task.owner)
            .is_some_and(|owner| is_same_context(&owner, &reader.actor)))
    }

    fn misleads(&self, reader: &Reader) -> Result<bool> {
        let is_unaware = self.unaware.iter().any(|known| is_same_context(known, &reader.actor));
        Ok(is_unaware && (reader.now < self.until || self.is_held_by(reader)?))
    }

    fn present_id(&self, state: &State) -> Result<String> {
        Ok(id_of(state, &self.kind, &self.record)?.unwrap_or_default())
    }

    fn explanation(&self, reader: &Reader) -> Result<String> {
        let title =
            reader.get::<TaskRecord>(&self.record)?.map(|task| text::quoted(&task.title, 80));
        let (old, new) = (&self.uid, self.present_id(reader)?);
        let what = title.map_or(String::new(), |title| format!(", {title},"));
        Ok(format!("what was {old} here{what} is {new} since a sync, and {old} is another clone's"))
    }
}

/// The first id that the caller typed, and may have meant as it was before a sync.
fn misleading(reader: &Reader) -> Result<Option<FormerId>> {
    let facts: Vec<String> = reader.facts.borrow().keys().cloned().collect();
    for (kind, typed) in facts.iter().filter_map(|fact| fact.split_once(' ')) {
        let known = reader.kind(kind).and_then(RecordKind::shared_ids);
        let id = known.and_then(|known| ids::canonical(known.prefix, typed));
        if let Some(former) = id.map(|id| reader.get_by_key::<FormerId>(&id)).transpose()?.flatten()
            && former.misleads(reader)?
        {
            return Ok(Some(former));
        }
    }
    Ok(None)
}

/// Tells the caller of a query that an id which it typed has moved.
pub(crate) fn warn(reader: &Reader) -> Result<()> {
    if !reader.facts.borrow().is_empty()
        && let Some(former) = misleading(reader)?
    {
        reader.warn(former.explanation(reader)?);
    }
    Ok(())
}

/// Runs a rule, and refuses it if it was given a renumbered id. Each caller is refused once, or for
/// as long as it holds the task that had the id.
pub(crate) fn guard<T>(
    change: &mut Change,
    rule: impl FnOnce(&mut Change) -> Result<T>,
) -> Result<T> {
    if change.revision(FormerId::KIND)? == 0 {
        return rule(change);
    }
    let before = change.savepoint();
    let outcome = rule(change);
    let Some(former) = misleading(change)? else {
        let taken = change.facts.borrow().get("next").and_then(|uid| uid.as_str().map(Uid::stored));
        if let Some(id) = change.id_of::<TaskRecord>(taken.as_ref())? {
            make_aware(change, &id)?;
        }
        return outcome;
    };
    change.roll_back(before);
    let (old, new) = (&former.uid, former.present_id(change)?);
    let hint = match former.is_held_by(change)? {
        true => format!("Use {new}. If you do mean the other one, write {SKIP_CHECK_PREFIX}{old}."),
        false => format!("Use {new}. If you do mean the other one, repeat the command."),
    };
    make_aware(change, old)?;
    make_aware(change, &new)?;
    change.keep_if_refused = true;
    Err(Error::new(ErrorCode::Renumbered, former.explanation(change)?, hint))
}

fn make_aware(change: &mut Change, id: &str) -> Result<()> {
    let Some(mut former) = change.get_by_key::<FormerId>(id)? else { return Ok(()) };
    if !former.is_held_by(change)? {
        former.unaware.retain(|known| !is_same_context(known, &change.actor));
    }
    change.save(Topic::INTERNAL, &former)
}
