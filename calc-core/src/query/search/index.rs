//! What a full-text index must do. It only finds candidates: `ranking` puts them in order.

use std::collections::BTreeMap;

use crate::{Result, Timestamp};

/// A record, or a passage of a conversation.
#[derive(Debug, Clone, Default)]
pub(crate) struct Document {
    /// `record/KIND/UID` or `session/KEY`.
    pub source: String,
    /// The passage's turn; 0 for a record.
    pub turn: u64,
    pub at: Timestamp,
    /// A passage's words. A record's are read from the state, as the reader may see them.
    pub asked: String,
    pub said: String,
}

/// A term to look for.
#[derive(Debug, Clone)]
pub(crate) struct Pattern {
    pub term: String,
    /// Any term that starts with it matches too.
    pub is_prefix: bool,
}

impl Pattern {
    pub fn matches(&self, term: &str) -> bool {
        if self.is_prefix { term.starts_with(&self.term) } else { term == self.term }
    }
}

/// Documents are numbered from 1 in the order that they were added.
pub(crate) trait SearchIndex {
    /// A note of how far something has been indexed.
    fn mark(&self, name: &str) -> Result<Option<String>>;

    fn set_mark(&mut self, name: &str, value: &str) -> Result<()>;

    fn add(&mut self, document: Document, terms: Vec<String>) -> Result<()>;

    /// Removes the documents of a source from this turn on.
    fn remove(&mut self, source: &str, from_turn: u64) -> Result<()>;

    /// Removes the documents of every source whose name starts with this.
    fn remove_all(&mut self, prefix: &str) -> Result<()>;

    /// The last `limit` documents that have all of the patterns, the last first.
    fn matching(&self, patterns: &[Pattern], limit: usize) -> Result<Vec<u64>>;

    fn document(&self, number: u64) -> Result<Option<Document>>;

    /// The highest number that a document has, which is about how many there are.
    fn last_number(&self) -> Result<u64>;

    /// Saves the changes. Returns whether they outlast this index.
    fn commit(&mut self) -> Result<bool>;
}

/// An index for one search, where none can be saved.
#[derive(Default)]
pub(crate) struct MemoryIndex {
    documents: Vec<(Document, Vec<String>)>,
    marks: BTreeMap<String, String>,
}

impl SearchIndex for MemoryIndex {
    fn mark(&self, name: &str) -> Result<Option<String>> {
        Ok(self.marks.get(name).cloned())
    }

    fn set_mark(&mut self, name: &str, value: &str) -> Result<()> {
        self.marks.insert(name.to_owned(), value.to_owned());
        Ok(())
    }

    fn add(&mut self, document: Document, terms: Vec<String>) -> Result<()> {
        self.documents.push((document, terms));
        Ok(())
    }

    fn remove(&mut self, source: &str, from_turn: u64) -> Result<()> {
        self.documents
            .retain(|(document, _)| document.source != source || document.turn < from_turn);
        Ok(())
    }

    fn remove_all(&mut self, prefix: &str) -> Result<()> {
        self.documents.retain(|(document, _)| !document.source.starts_with(prefix));
        Ok(())
    }

    fn matching(&self, patterns: &[Pattern], limit: usize) -> Result<Vec<u64>> {
        let has_all = |terms: &[String]| {
            patterns.iter().all(|pattern| terms.iter().any(|term| pattern.matches(term)))
        };
        let found =
            self.documents.iter().enumerate().rev().filter(|(_, (_, terms))| has_all(terms));
        Ok(found.take(limit).map(|(place, _)| place as u64 + 1).collect())
    }

    fn document(&self, number: u64) -> Result<Option<Document>> {
        Ok(self.documents.get(number as usize - 1).map(|(document, _)| document.clone()))
    }

    fn last_number(&self) -> Result<u64> {
        Ok(self.documents.len() as u64)
    }

    fn commit(&mut self) -> Result<bool> {
        Ok(false)
    }
}
