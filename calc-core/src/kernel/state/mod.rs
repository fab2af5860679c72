//! The state that the journal folds into: records, and the ordered lists that find them.

use std::marker::PhantomData;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::record_kind::{Catalogued, RecordKind};
use crate::base::ids::Uid;
use crate::{Error, Result};

pub(crate) mod fold;
mod repeats;
pub(crate) mod table;

pub(crate) use table::Order;
use table::{Changes, Layer, Range, Table};

/// Separates a list's name from the sort key after it. It sorts before all text.
const SEPARATOR: &str = "\u{1}";
const AFTER_SEPARATOR: char = '\u{2}';

/// Something that the store keeps. Missing fields take their defaults, so a kind can gain fields.
pub(crate) trait Record:
    Serialize + DeserializeOwned + Default + Clone + Catalogued
{
    const KIND: &'static str;

    /// What it is stored under: its uid, or a natural key such as a handle.
    fn uid(&self) -> &str;

    /// Its place among its kind, from 1. Zero if the kind is not numbered.
    fn number(&self) -> u64 {
        0
    }

    /// Enters the record in every list that should find it.
    fn list_in(&self, lists: &mut Listings);

    /// Updates what the state derives from several records, once an event has changed this one.
    fn derive(&self, _state: &mut State, _before: Option<&Self>) -> Result<()> {
        Ok(())
    }
}

/// The lists that one record is in.
#[derive(Debug, Default)]
pub(crate) struct Listings(Vec<Listing>);

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Listing {
    list: String,
    sort: String,
    counted: bool,
}

impl Listings {
    /// Sorted, so that two records' listings can be compared quickly.
    fn of(record: Option<&impl Record>) -> Self {
        let mut listings = Self::default();
        record.iter().for_each(|record| record.list_in(&mut listings));
        listings.0.sort_unstable();
        listings.0.dedup();
        listings
    }

    /// `sort` orders the list, and no two records in it may share one.
    pub fn add(&mut self, list: impl Into<String>, sort: impl Into<String>) {
        let (list, sort) = (list.into(), sort.into());
        self.0.push(Listing { list, sort, counted: false });
    }

    /// Like `add`, for a list whose length is kept.
    pub fn add_counted(&mut self, list: impl Into<String>, sort: impl Into<String>) {
        let (list, sort) = (list.into(), sort.into());
        self.0.push(Listing { list, sort, counted: true });
    }
}

/// The list that finds records of a kind by display id.
pub(crate) fn id_list(kind: &str) -> String {
    format!("id/{kind}")
}

/// A number that sorts as text.
pub(crate) fn sortable(number: u64) -> String {
    format!("{number:010}")
}

/// A time that sorts as text.
pub(crate) fn sortable_time(time: crate::Timestamp) -> String {
    format!("{:015}", time.unix_millis().max(0))
}

fn record_list(kind: &str) -> String {
    ["=", kind].concat()
}

fn key(list: &str, sort: &str) -> String {
    [list, SEPARATOR, sort].concat()
}

fn parse<T: DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json).map_err(Error::index)
}

/// The state at one point in the journal, with whatever has been folded in since.
pub(crate) struct State<'a> {
    under: &'a dyn Table,
    kinds: &'static [RecordKind],
    changes: Changes,
    /// Once there is a savepoint: each key that was changed since, with the change it had before.
    undo: Option<Vec<(String, Option<Option<String>>)>>,
}

impl<'a> State<'a> {
    pub fn over(under: &'a dyn Table, kinds: &'static [RecordKind]) -> Self {
        Self { under, kinds, changes: Changes::new(), undo: None }
    }

    /// The row of a kind of record, if this version knows it.
    pub fn kind(&self, name: &str) -> Option<&'static RecordKind> {
        self.kinds.iter().find(|kind| kind.name == name)
    }

    pub fn into_changes(self) -> Changes {
        self.changes
    }

    pub fn savepoint(&mut self) -> usize {
        self.undo.get_or_insert_default().len()
    }

    pub fn roll_back(&mut self, savepoint: usize) {
        for (key, before) in self.undo.iter_mut().flat_map(|undo| undo.drain(savepoint..).rev()) {
            match before {
                Some(change) => self.changes.insert(key, change),
                None => self.changes.remove(&key),
            };
        }
    }

    fn put(&mut self, key: String, value: Option<String>) {
        match &mut self.undo {
            Some(undo) => undo.push((key.clone(), self.changes.insert(key, value))),
            None => drop(self.changes.insert(key, value)),
        }
    }

    fn table(&self) -> Layer<'_> {
        Layer { under: self.under, changes: &self.changes }
    }

    pub fn get<R: Record>(&self, uid: &Uid) -> Result<Option<R>> {
        self.get_by_key(uid)
    }

    /// A record that is stored under a natural key, such as a handle or its kind's name.
    pub fn get_by_key<R: Record>(&self, key: &str) -> Result<Option<R>> {
        self.value(&record_list(R::KIND), key)
    }

    /// A record of any kind, as it is stored.
    pub fn fields_of(
        &self,
        kind: &str,
        uid: &Uid,
    ) -> Result<Option<serde_json::Map<String, serde_json::Value>>> {
        self.value(&record_list(kind), uid)
    }

    /// A record that another one refers to. It is blank if damage to the journal took it.
    pub fn load<R: Record>(&self, uid: &Uid) -> Result<R> {
        let blank = || R::deserialize(serde_json::json!({ "uid": uid })).map_err(Error::index);
        self.get(uid)?.map_or_else(blank, Ok)
    }

    /// The record that has this sort key in the list.
    pub fn lookup<R: Record>(&self, list: &str, sort: &str) -> Result<Option<R>> {
        let uid = self.table().get(&key(list, sort))?;
        uid.map(|uid| self.load(&Uid::stored(uid))).transpose()
    }

    pub fn list<R: Record>(&self, list: &str) -> Records<'_, R> {
        self.list_by(list, Order::Ascending)
    }

    pub fn newest<R: Record>(&self, list: &str) -> Records<'_, R> {
        self.list_by(list, Order::Descending)
    }

    pub fn list_by<R: Record>(&self, list: &str, order: Order) -> Records<'_, R> {
        Records { rows: self.rows(list, order), kind: PhantomData }
    }

    /// Every record of a kind, as JSON, by uid.
    pub fn all_json(&self, kind: &str) -> Rows<'_> {
        self.rows(&record_list(kind), Order::Ascending)
    }

    pub fn all_uids(&self, kind: &str) -> Result<Vec<Uid>> {
        let start = key(&record_list(kind), "").len();
        self.all_json(kind).map(|row| Ok(Uid::stored(&row?.0[start..]))).collect()
    }

    /// Every record of a kind that only ever has a few.
    pub fn all<R: Record>(&self) -> Result<Vec<R>> {
        self.all_json(R::KIND).map(|row| parse(&row?.1)).collect()
    }

    /// The sort keys of a list, without loading the records.
    pub fn sort_keys(&self, list: &str) -> Result<Vec<String>> {
        self.entries(list).map(|entry| Ok(entry?.0)).collect()
    }

    /// Each sort key of a list, with its record's uid.
    pub fn entries(&self, list: &str) -> impl Iterator<Item = Result<(String, Uid)>> + use<'_> {
        let start = key(list, "").len();
        self.rows(list, Order::Ascending).map(move |row| {
            let (mut key, uid) = row?;
            key.drain(..start);
            Ok((key, Uid::stored(uid)))
        })
    }

    /// Whether `mark` entered the record in the list.
    pub fn is_marked(&self, list: &str, uid: &Uid) -> Result<bool> {
        Ok(self.table().get(&key(list, uid))?.is_some())
    }

    /// The length of a counted list.
    pub fn count(&self, list: &str) -> Result<u64> {
        Ok(self.value(fold::COUNTS, list)?.unwrap_or(0))
    }

    /// The highest number that any record of the kind has had.
    pub fn last_number(&self, kind: &str) -> Result<u64> {
        Ok(self.value(fold::NUMBERS, kind)?.unwrap_or(0))
    }

    fn value<T: DeserializeOwned>(&self, list: &str, sort: &str) -> Result<Option<T>> {
        self.table().get(&key(list, sort))?.map(|json| parse(&json)).transpose()
    }

    fn set_value(&mut self, list: &str, sort: &str, value: &impl Serialize) {
        self.put(key(list, sort), Some(crate::base::json::to_json(value)));
    }

    fn rows(&self, list: &str, order: Order) -> Rows<'_> {
        let (above, below) = (key(list, ""), format!("{list}{AFTER_SEPARATOR}"));
        self.rows_in(Range { above, below, order })
    }

    /// Every row, for comparing two states.
    pub fn everything(&self) -> Rows<'_> {
        let (above, below) = (String::new(), char::MAX.to_string());
        self.rows_in(Range { above, below, order: Order::Ascending })
    }

    fn rows_in(&self, range: Range) -> Rows<'_> {
        Rows { state: self, range: Some(range), page: Vec::new().into_iter(), page_size: 8 }
    }
}

/// Keys and values, fetched in growing pages so that a short read stays cheap.
pub(crate) struct Rows<'a> {
    state: &'a State<'a>,
    range: Option<Range>,
    page: std::vec::IntoIter<(String, String)>,
    page_size: usize,
}

impl Iterator for Rows<'_> {
    type Item = Result<(String, String)>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let Some(row) = self.page.next() {
                return Some(Ok(row));
            }
            let mut range = self.range.take()?;
            let page = match self.state.table().page(&range, self.page_size) {
                Ok(page) => page,
                Err(error) => return Some(Err(error)),
            };
            self.page = page.rows.into_iter();
            self.page_size = (self.page_size * 4).min(512);
            self.range = page.resume.map(|key| {
                range.resume_after(key);
                range
            });
        }
    }
}

/// The records of one list, in order.
pub(crate) struct Records<'a, R> {
    rows: Rows<'a>,
    kind: PhantomData<R>,
}

impl<R: Record> Records<'_, R> {
    /// Starts past this sort key.
    pub fn after(mut self, sort: &str) -> Self {
        if let Some(range) = &mut self.rows.range {
            range.resume_after(format!("{}{sort}", range.above));
        }
        self
    }

    pub fn first(self, limit: usize) -> Result<Vec<R>> {
        self.take(limit).collect()
    }

    pub fn all(self) -> Result<Vec<R>> {
        self.collect()
    }

    /// What `convert` makes of the first `limit` records, in the list's order. They are read in the
    /// order that they are stored in, so that a long list fetches each page of the index once.
    pub fn map_first<T>(
        self,
        limit: usize,
        mut convert: impl FnMut(R) -> Result<T>,
    ) -> Result<Vec<T>> {
        let state = self.rows.state;
        let uids =
            self.rows.take(limit).enumerate().map(|(place, row)| Ok((Uid::stored(row?.1), place)));
        let mut uids = uids.collect::<Result<Vec<_>>>()?;
        uids.sort_unstable_by(|one, other| one.0.cmp(&other.0));
        let mut converted: Vec<Option<T>> = uids.iter().map(|_| None).collect();
        for (uid, place) in uids {
            converted[place] = Some(convert(state.load(&uid)?)?);
        }
        // Unlike `flatten`, this reuses the allocation.
        Ok(converted.into_iter().map_while(|value| value).collect())
    }

    /// The first `limit` records that `keep` accepts.
    pub fn first_where(
        self,
        limit: usize,
        mut keep: impl FnMut(&R) -> Result<bool>,
    ) -> Result<Vec<R>> {
        let kept = self.map(|record| {
            let record = record?;
            Ok(keep(&record)?.then_some(record))
        });
        kept.filter_map(Result::transpose).take(limit).collect()
    }

    /// The uids alone, without loading the records.
    pub fn uids(self) -> Result<Vec<Uid>> {
        self.rows.map(|row| Ok(Uid::stored(row?.1))).collect()
    }
}

impl<R: Record> Iterator for Records<'_, R> {
    type Item = Result<R>;

    fn next(&mut self) -> Option<Self::Item> {
        let state = self.rows.state;
        Some(self.rows.next()?.and_then(|(_, uid)| state.load(&Uid::stored(uid))))
    }

    /// Loads none of the records that it passes over.
    fn nth(&mut self, skipped: usize) -> Option<Self::Item> {
        let failure = self.rows.by_ref().take(skipped).find_map(Result::err);
        failure.map(Err).or_else(|| self.next())
    }
}
