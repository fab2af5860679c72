//! The record that a journal rewrite saves, so that every view knows to redraw in full.

use serde::{Deserialize, Serialize};

use crate::kernel::journal::StoredEvent;
use crate::kernel::state::{Listings, Record};
use crate::kernel::topics::Topic;

/// It has no fields: its revision changes with each transaction that announces it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct RewriteMarker {}

impl Record for RewriteMarker {
    const KIND: &'static str = "edition";

    fn uid(&self) -> &str {
        Self::KIND
    }

    fn list_in(&self, _: &mut Listings) {}
}

impl RewriteMarker {
    pub fn announcement(topic: Topic) -> StoredEvent {
        crate::kernel::change::event_about(topic, &Self {})
    }
}
