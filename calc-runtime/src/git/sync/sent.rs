//! How far this store's journal is known to be in a commit of the remote's branch.

use std::path::Path;

use calc_core::backend::Position;
use serde::{Deserialize, Serialize};

use crate::presence::{load, save};

const FILE: &str = "local/sent.json";

/// The commit has all that the store shares up to the position, and nothing else. A rewrite of the
/// journal makes the position invalid.
#[derive(Serialize, Deserialize)]
pub(super) struct Sent {
    commit: String,
    position: String,
}

impl Sent {
    pub fn until(store: &Path, commit: &str) -> Option<Position> {
        let sent = load::<Self>(&store.join(FILE)).filter(|sent| sent.commit == commit)?;
        Some(Position::new(sent.position))
    }

    /// Without the record, the next sync merely reads both journals whole.
    pub fn record(store: &Path, commit: &str, until: Option<Position>) {
        if let Some(until) = until {
            let sent = Self { commit: commit.to_owned(), position: until.token().to_owned() };
            let _ = save(&store.join(FILE), &sent);
        }
    }
}
