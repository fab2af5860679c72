//! Hashes of content that was imported from outside, so that importing it again adds nothing.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::kernel::change::Change;
use crate::kernel::reader::Reader;
use crate::kernel::state::{Listings, Record};
use crate::kernel::topics::Topic;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ContentMarker {
    /// A hash of the content and of where it came from.
    uid: String,
    value: String,
}

impl Record for ContentMarker {
    const KIND: &'static str = "marker";

    fn uid(&self) -> &str {
        &self.uid
    }

    fn list_in(&self, _: &mut Listings) {}
}

impl Reader<'_> {
    /// What was remembered under this content, if anything.
    pub fn recall(&self, content: &[&str]) -> Result<Option<String>> {
        let marker = self.get_by_key::<ContentMarker>(&crate::base::text::content_key(content))?;
        Ok(marker.map(|marker| marker.value))
    }
}

impl Change<'_> {
    pub fn mark(&mut self, content: &[&str], value: impl Into<String>) -> Result<()> {
        let (uid, value) = (crate::base::text::content_key(content), value.into());
        self.save(Topic::INTERNAL, &ContentMarker { uid, value })
    }

    /// Records the content, and returns whether it was new.
    pub fn is_first_sight(&mut self, content: &[&str]) -> Result<bool> {
        let is_first = self.recall(content)?.is_none();
        if is_first {
            self.mark(content, "")?;
        }
        Ok(is_first)
    }
}
