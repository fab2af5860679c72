//! People's own text on the board, kept as they typed it.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::kernel::state::{Listings, Record, State};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct BoardNotes {
    pub markdown: String,
}

impl Record for BoardNotes {
    const KIND: &'static str = "board_notes";

    fn uid(&self) -> &str {
        Self::KIND
    }

    fn list_in(&self, _: &mut Listings) {}
}

impl BoardNotes {
    pub fn with_lines_of_both(first: &str, second: &str) -> String {
        let present: HashSet<&str> = first.lines().map(str::trim).collect();
        let added: Vec<&str> =
            second.lines().filter(|line| !present.contains(line.trim())).collect();
        format!("{first}\n\n{}", added.join("\n")).trim().to_owned()
    }

    pub fn current(state: &State) -> Result<Self> {
        Ok(state.get_by_key(Self::KIND)?.unwrap_or_default())
    }
}
