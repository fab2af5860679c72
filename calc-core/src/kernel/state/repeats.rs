//! Records that have the same id, as an earlier release wrote when its index was damaged.

use super::table::Table;
use super::{Listings, Order, Record, State, id_list, key, parse};
use crate::Result;
use crate::base::ids::Uid;

/// For each id that several records have: their uids, in the order that they took it.
const REPEATS: &str = "#repeat";

/// The record's display id, if its kind has them.
fn id_of<R: Record>(record: Option<&R>) -> Option<String> {
    let list = id_list(R::KIND);
    Listings::of(record).0.into_iter().find(|it| it.list == list).map(|it| it.sort)
}

impl State<'_> {
    /// Notes it if a record is about to take another's id.
    pub(super) fn note_repeat<R: Record>(&mut self, record: &R, uid: &Uid) -> Result<()> {
        let Some(id) = id_of(Some(record)) else { return Ok(()) };
        let holder = self.table().get(&key(&id_list(R::KIND), &id))?.map(Uid::stored);
        if let Some(holder) = holder.filter(|holder| holder != uid) {
            let mut holders = self.value(REPEATS, &id)?.unwrap_or(vec![holder]);
            holders.push(uid.clone());
            self.set_value(REPEATS, &id, &holders);
        }
        Ok(())
    }

    /// If a record has given up a repeated id, gives the others back their places in the lists.
    pub(super) fn end_repeat<R: Record>(
        &mut self,
        old: &R,
        new: Option<&R>,
        uid: &Uid,
    ) -> Result<()> {
        let Some(id) = id_of(Some(old)).filter(|id| id_of(new).as_ref() != Some(id)) else {
            return Ok(());
        };
        let Some(mut holders) = self.value::<Vec<Uid>>(REPEATS, &id)? else { return Ok(()) };
        holders.retain(|holder| holder != uid);
        for holder in &holders {
            for listing in Listings::of(Some(&self.load::<R>(holder)?)).0 {
                self.put(key(&listing.list, &listing.sort), Some(holder.to_string()));
            }
        }
        match holders.len() {
            0 | 1 => self.put(key(REPEATS, &id), None),
            _ => self.set_value(REPEATS, &id, &holders),
        }
        Ok(())
    }

    /// The first id that several records have, and the last of them to take it.
    pub fn repeated_id(&self) -> Result<Option<(String, Uid)>> {
        let Some((key, holders)) = self.rows(REPEATS, Order::Ascending).next().transpose()? else {
            return Ok(None);
        };
        let last = parse::<Vec<Uid>>(&holders)?.pop();
        Ok(last.map(|uid| (key[REPEATS.len() + 1..].to_owned(), uid)))
    }
}
