//! Acceptance criteria: what must be true before a task counts as done.

use super::record::TaskRecord;
use crate::base::text;
use crate::kernel::reader::Named;
use crate::{Error, Result};

/// Each criterion on one line, once.
pub(crate) fn criteria_from(typed: &[String]) -> Result<Vec<String>> {
    let line = |typed: &String| text::required("criterion", &text::one_line(typed, usize::MAX));
    let mut criteria = Vec::new();
    text::add_new(&mut criteria, typed.iter().map(line).collect::<Result<Vec<_>>>()?);
    Ok(criteria)
}

impl TaskRecord {
    /// The criteria that somebody named, each by its text or by its number from 1.
    pub fn criteria_named(&self, typed: &[String]) -> Result<Vec<String>> {
        let find = |typed: &String| {
            let words = text::one_line(typed, usize::MAX).to_lowercase();
            let by_text = self.criteria.iter().find(|it| it.to_lowercase() == words);
            let by_number = || self.criteria.get(words.parse::<usize>().ok()?.checked_sub(1)?);
            by_text.or_else(by_number).cloned().ok_or_else(|| {
                let id = self.id();
                let hint = match self.criteria.len() {
                    0 => "It has none, so leave that out.".to_owned(),
                    count => {
                        format!("Use a number from 1 to {count}, as in `calc task show {id}`.")
                    }
                };
                Error::invalid(format!("{id} has no criterion {:?}", text::clip(typed, 80)), hint)
            })
        };
        typed.iter().map(find).collect()
    }
}
