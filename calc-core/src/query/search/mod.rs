//! Ranked full-text search over the records and the conversations.

use crate::base::text;
use crate::formats::notepad;
use crate::kernel::reader::row_limit;
use crate::{Error, Result, Timestamp};

pub(crate) mod index;
pub(crate) mod indexing;
mod ranking;
pub(crate) mod recall;
mod records;
mod terms;

use index::SearchIndex;
use indexing::Sources;
use ranking::{Found, Query, Scored};
use records::Described;

const SNIPPET_BYTES: usize = 200;
/// How many documents are read for each term, and how many are scored, unless more rows are wanted.
const POSTINGS: usize = 5000;
const CANDIDATES: usize = 100;

input! {
    /// Searches tasks, their notes and findings, the log, decisions, messages, memory and the
    /// sessions recorded on this machine.
    ///
    /// # Errors
    /// - `invalid_input`: the text has no word in it.
    pub struct Search {
        required {
            /// A question, or words in any form. Records with all of them are preferred to those with some.
            text: String,
        }
        options {
            /// The most rows to return. The default is 50.
            limit: u32,
        }
        flags {
            /// Return every row.
            all,
        }
    }
}

output! {
    /// Something that a search found.
    pub struct SearchHit {
        /// `task`, `note`, `finding`, `log`, `decision`, `message`, `memory`, `notepad` or `session`. More may be added.
        kind: String,
        /// Its id; for a note or a finding, its task's; for a notepad's handoff, its file.
        id: String,
        /// What it is, in a line.
        title: String,
        /// The text around the best match.
        snippet: String,
        /// When it was written.
        at: Timestamp,
        /// In a session, the turn that matched.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        turn: Option<u64>,
    }

    /// What a search found.
    pub struct SearchResults {
        /// Best first.
        results: Vec<SearchHit>,
        /// How many more there are.
        omitted: u64,
    }
}

impl Search {
    pub(crate) fn terms(&self) -> Result<Vec<String>> {
        let terms = Some(terms::query_terms(&self.text)).filter(|terms| !terms.is_empty());
        terms.ok_or_else(|| {
            Error::invalid("there is no word to search for", "Give a word or a number.")
        })
    }

    pub(crate) fn answer(
        &self,
        index: &dyn SearchIndex,
        sources: Sources,
        terms: Vec<String>,
    ) -> Result<SearchResults> {
        let (reader, limit) = (sources.reader, row_limit(self.limit, self.all));
        let query = Query::new(index, terms, POSTINGS.max(limit), true)?;
        let (mut found, unread) =
            query.load(index, sources, CANDIDATES.max(limit.saturating_mul(2)), |_| true)?;
        // A notepad's files change without the store knowing, so they are read each time.
        found.extend(notepad::open_handoffs(reader, usize::MAX).into_iter().map(|(topic, at)| {
            let (id, title, body) = (topic.path, topic.title, topic.handoff.unwrap_or_default());
            Found::Record(Described {
                kind: "notepad",
                id,
                title,
                body,
                at,
                ..Described::default()
            })
        }));
        let mut ranked = query.rank(found, reader.now);
        let is_record = |scored: &Scored| matches!(scored.found, Found::Record(_));
        let has_all = |scored: &Scored| scored.frequencies.iter().all(|count| *count > 0.0);
        // Candidates with every term come first, so after one without, the unread have none either.
        let is_narrowed = ranked.iter().any(|scored| is_record(scored) && has_all(scored))
            && !ranked.iter().all(has_all);
        ranked.retain(|scored| !is_narrowed || !is_record(scored) || has_all(scored));
        let omitted = ranked.len().saturating_sub(limit) + if is_narrowed { 0 } else { unread };
        let results =
            ranked.into_iter().take(limit).map(|scored| hit(&query, scored.found)).collect();
        Ok(SearchResults { results, omitted: omitted as u64 })
    }
}

fn hit(query: &Query, found: Found) -> SearchHit {
    let at = found.at();
    let (kind, id, title, body, turn) = match found {
        Found::Record(record) => (record.kind, record.id, record.title, record.body, None),
        Found::Passage(conversation, passage) => {
            let asked = query.excerpt(&passage.asked, SNIPPET_BYTES / 2);
            let title = format!("turn {} with {}: {asked}", passage.turn, conversation.agent());
            let body = if passage.said.is_empty() { passage.asked } else { passage.said };
            (
                "session",
                conversation.id(),
                title.trim_end_matches([':', ' ']).to_owned(),
                body,
                Some(passage.turn),
            )
        }
    };
    let (title, snippet) =
        (text::one_line(&title, SNIPPET_BYTES), query.excerpt(&body, SNIPPET_BYTES));
    SearchHit { kind: kind.to_owned(), id, title, snippet, at, turn }
}
