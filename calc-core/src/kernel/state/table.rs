//! An ordered map from text to text: all that the state needs from an index.

use std::collections::BTreeMap;
use std::ops::Bound;

use crate::Result;

/// Keys that were set, or removed (`None`), on top of another table.
pub(crate) type Changes = BTreeMap<String, Option<String>>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Order {
    Ascending,
    Descending,
}

/// The keys strictly between two others, and the end to start from.
#[derive(Debug, Clone)]
pub(crate) struct Range {
    pub above: String,
    pub below: String,
    pub order: Order,
}

impl Range {
    /// Leaves out `key` and everything that comes before it.
    pub fn resume_after(&mut self, key: String) {
        match self.order {
            Order::Ascending => self.above = key,
            Order::Descending => self.below = key,
        }
    }

    fn comes_before(&self, one: &str, other: &str) -> bool {
        match self.order {
            Order::Ascending => one < other,
            Order::Descending => one > other,
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct RowPage {
    pub rows: Vec<(String, String)>,
    /// The last key that was looked at, if the range may hold more.
    pub resume: Option<String>,
}

pub(crate) trait Table {
    fn get(&self, key: &str) -> Result<Option<String>>;

    /// The first rows of the range: at most `limit`, which is not zero, and possibly none.
    fn page(&self, range: &Range, limit: usize) -> Result<RowPage>;
}

/// A table with nothing in it.
pub(crate) struct Empty;

impl Table for Empty {
    fn get(&self, _: &str) -> Result<Option<String>> {
        Ok(None)
    }

    fn page(&self, _: &Range, _: usize) -> Result<RowPage> {
        Ok(RowPage::default())
    }
}

/// A table as it looks with changes laid over it.
pub(crate) struct Layer<'a> {
    pub under: &'a dyn Table,
    pub changes: &'a Changes,
}

impl Table for Layer<'_> {
    fn get(&self, key: &str) -> Result<Option<String>> {
        match self.changes.get(key) {
            Some(changed) => Ok(changed.clone()),
            None => self.under.get(key),
        }
    }

    fn page(&self, range: &Range, limit: usize) -> Result<RowPage> {
        if range.above >= range.below {
            return Ok(RowPage::default());
        }
        let RowPage { rows, resume } = self.under.page(range, limit)?;
        let bounds = (Bound::Excluded(&*range.above), Bound::Excluded(&*range.below));
        let mut changes = self.changes.range::<str, _>(bounds);
        let changes = std::iter::from_fn(|| match range.order {
            Order::Ascending => changes.next(),
            Order::Descending => changes.next_back(),
        });
        // Past the end of the page underneath, its rows are unknown, so changes there must wait.
        let covered = |key: &str| resume.as_ref().is_none_or(|end| !range.comes_before(end, key));
        let mut changes = changes.take_while(|(key, _)| covered(key)).peekable();
        let mut rows = rows.into_iter().peekable();
        let mut merged = Vec::new();
        while merged.len() < limit {
            let is_first = |(key, _): &(String, String)| {
                changes.peek().is_none_or(|(changed, _)| range.comes_before(key, changed))
            };
            if let Some(row) = rows.next_if(is_first) {
                merged.push(row);
            } else if let Some((key, value)) = changes.next() {
                rows.next_if(|(hidden, _)| hidden == key);
                merged.extend(value.clone().map(|value| (key.clone(), value)));
            } else {
                return Ok(RowPage { rows: merged, resume: resume.clone() });
            }
        }
        let resume = merged.last().map(|(key, _)| key.clone());
        Ok(RowPage { rows: merged, resume })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn changes() -> impl Strategy<Value = Changes> {
        prop::collection::btree_map("[b-m]", prop::option::of("[0-9]"), 0..12)
    }

    proptest! {
        #[test]
        fn pages_of_two_layers_add_up_to_the_merged_map(
            lower in changes(), upper in changes(), limit in 1..5_usize, descending: bool,
        ) {
            let under = Layer { under: &Empty, changes: &lower };
            let table = Layer { under: &under, changes: &upper };
            let order = if descending { Order::Descending } else { Order::Ascending };
            let mut range = Range { above: "a".into(), below: "z".into(), order };
            let mut rows = Vec::new();
            loop {
                let page = table.page(&range, limit).unwrap();
                rows.extend(page.rows);
                let Some(key) = page.resume else { break };
                range.resume_after(key);
            }
            let mut merged = lower.clone();
            merged.extend(upper.clone());
            let mut expected: Vec<_> =
                merged.into_iter().filter_map(|(key, value)| Some((key, value?))).collect();
            if descending {
                expected.reverse();
            }
            prop_assert_eq!(rows, expected);
        }
    }
}
