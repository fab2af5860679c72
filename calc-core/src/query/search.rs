//! Ranked full-text search. It reads the records themselves, so a write has no index to update.

use rust_stemmers::{Algorithm, Stemmer};

use crate::base::text;
use crate::domain::decision::DecisionRecord;
use crate::domain::log::LogRecord;
use crate::domain::memory::MemoryRecord;
use crate::domain::message::record::MessageRecord;
use crate::domain::review::finding::FindingRecord;
use crate::domain::task::note::NoteRecord;
use crate::domain::task::record::TaskRecord;
use crate::kernel::reader::{Named, Reader, row_limit};
use crate::kernel::state::Record;
use crate::{Error, Result, Timestamp};

const MAX_TERMS: usize = 32;
const SNIPPET_BYTES: usize = 200;
/// A word in a title counts as this many in a body.
const TITLE_WEIGHT: f64 = 3.0;
// The usual constants of BM25.
const SATURATION: f64 = 1.2;
const LENGTH_EFFECT: f64 = 0.75;

input! {
    /// Searches tasks, their notes and findings, the log, decisions, messages and memory.
    ///
    /// # Errors
    /// - `invalid_input`: the text has no word in it.
    pub struct Search {
        required {
            /// Words to look for, in any form. What has all of them is preferred to what has some.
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
        /// `task`, `note`, `finding`, `log`, `decision`, `message`, `memory` or `notepad`. More may be added.
        kind: String,
        /// Its id; for a note or a finding, its task's; for a notepad's handoff, its file.
        id: String,
        /// What it is, in a line.
        title: String,
        /// The text around the first match.
        snippet: String,
        /// When it was written.
        at: Timestamp,
    }

    /// What a search found.
    pub struct SearchResults {
        /// Best first.
        results: Vec<SearchHit>,
        /// How many more there are.
        omitted: u64,
    }
}

struct Term {
    word: String,
    stem: String,
    /// What every form of the word starts with.
    start: String,
}

struct Candidate {
    hit: SearchHit,
    frequencies: Vec<f64>,
    length: f64,
}

struct Searcher<'a> {
    reader: &'a Reader<'a>,
    stemmer: Stemmer,
    terms: Vec<Term>,
    documents: f64,
    candidates: Vec<Candidate>,
}

impl Searcher<'_> {
    fn is_match(&self, term: &Term, word: &str) -> bool {
        // Some scripts put no spaces between words.
        (!term.word.is_ascii() && word.contains(&term.word))
            || (word.starts_with(&term.start) && self.stemmer.stem(word) == term.stem)
            || (term.word.len() > 3 && word.starts_with(&term.word))
    }

    /// `describe` gives a record's id, title, body and time, or nothing if the reader may not see it.
    fn scan<R: Record>(
        &mut self,
        kind: &str,
        describe: impl Fn(R) -> Result<Option<(String, String, String, Timestamp)>>,
    ) -> Result<()> {
        for row in self.reader.all_json(R::KIND) {
            let json = row?.1;
            self.documents += 1.0;
            let lower = json.to_lowercase();
            if !self.terms.iter().any(|term| lower.contains(&term.start)) {
                continue;
            }
            let record = serde_json::from_str(&json).map_err(Error::index)?;
            if let Some((id, title, body, at)) = describe(record)? {
                let hit = SearchHit { kind: kind.to_owned(), id, title, snippet: body, at };
                self.consider(hit);
            }
        }
        Ok(())
    }

    /// Takes a hit whose title and snippet are still whole.
    fn consider(&mut self, mut hit: SearchHit) {
        let (mut frequencies, mut length) = (vec![0.0; self.terms.len()], 0.0);
        for (field, weight) in [(&hit.title, TITLE_WEIGHT), (&hit.snippet, 1.0)] {
            for word in text::words(field) {
                length += 1.0;
                for (term, frequency) in self.terms.iter().zip(&mut frequencies) {
                    *frequency += if self.is_match(term, &word) { weight } else { 0.0 };
                }
            }
        }
        if frequencies.iter().any(|frequency| *frequency > 0.0) {
            let has_term = |chunk: &str| {
                text::words(chunk)
                    .any(|word| self.terms.iter().any(|term| self.is_match(term, &word)))
            };
            let first = hit.snippet.split_whitespace().position(has_term).unwrap_or(0);
            let around: Vec<&str> =
                hit.snippet.split_whitespace().skip(first.saturating_sub(6)).take(50).collect();
            hit.snippet = text::one_line(&around.join(" "), SNIPPET_BYTES);
            hit.title = text::one_line(&hit.title, SNIPPET_BYTES);
            self.candidates.push(Candidate { hit, frequencies, length });
        }
    }

    fn ranked(mut self) -> Vec<SearchHit> {
        let with_term = |term: usize| {
            self.candidates.iter().filter(|found| found.frequencies[term] > 0.0).count() as f64
        };
        let rarity = |count: f64| (1.0 + (self.documents - count + 0.5) / (count + 0.5)).ln();
        let rarities: Vec<f64> = (0..self.terms.len()).map(with_term).map(rarity).collect();
        let mean_length = self.candidates.iter().map(|found| found.length).sum::<f64>()
            / self.candidates.len() as f64;
        let has_all =
            |found: &Candidate| found.frequencies.iter().all(|frequency| *frequency > 0.0);
        if self.candidates.iter().any(has_all) {
            self.candidates.retain(has_all);
        }
        let score = |found: &Candidate| -> f64 {
            let damping =
                SATURATION * (1.0 - LENGTH_EFFECT + LENGTH_EFFECT * found.length / mean_length);
            let scores = found.frequencies.iter().zip(&rarities);
            scores.map(|(frequency, rarity)| rarity * frequency / (frequency + damping)).sum()
        };
        let mut scored: Vec<_> =
            self.candidates.into_iter().map(|found| (score(&found), found.hit)).collect();
        scored.sort_by(|one, other| other.0.total_cmp(&one.0).then(other.1.at.cmp(&one.1.at)));
        scored.into_iter().map(|(_, hit)| hit).collect()
    }
}

impl Search {
    pub(crate) fn answer(&self, reader: &Reader) -> Result<SearchResults> {
        let stemmer = Stemmer::create(Algorithm::English);
        let term = |word: String| {
            let stem = stemmer.stem(&word).into_owned();
            let shared = word.chars().zip(stem.chars()).take_while(|(one, other)| one == other);
            let start: String = shared.map(|(letter, _)| letter).collect();
            // The stem of "retries" ends in an i that "retry" lacks.
            let start = start
                .strip_suffix('i')
                .filter(|start| start.len() > 2)
                .unwrap_or(&start)
                .to_owned();
            Term { word, stem, start }
        };
        let terms: Vec<Term> = text::words(&self.text).take(MAX_TERMS).map(term).collect();
        if terms.is_empty() {
            return Err(Error::invalid(
                "there is no word to search for",
                "Give a word or a number.",
            ));
        }
        let mut searcher =
            Searcher { reader, stemmer, terms, documents: 0.0, candidates: Vec::new() };
        scan_everything(&mut searcher, reader)?;
        let mut results = searcher.ranked();
        let total = results.len();
        results.truncate(row_limit(self.limit, self.all));
        Ok(SearchResults { omitted: (total - results.len()) as u64, results })
    }
}

fn scan_everything(searcher: &mut Searcher, reader: &Reader) -> Result<()> {
    for (topic, at) in crate::formats::notepad::open_handoffs(reader, usize::MAX) {
        let (id, title, snippet) = (topic.path, topic.title, topic.handoff.unwrap_or_default());
        searcher.documents += 1.0;
        searcher.consider(SearchHit { kind: "notepad".to_owned(), id, title, snippet, at });
    }
    searcher.scan("task", |task: TaskRecord| {
        let labels =
            [&task.tags[..], &task.aliases, &task.files, task.reason.as_slice()].concat().join(" ");
        Ok(Some((task.id(), task.title, format!("{} {labels}", task.body), task.created_at)))
    })?;
    searcher.scan("note", |note: NoteRecord| {
        Ok(note
            .view(reader)?
            .map(|note| (note.task, format!("{} by {}", note.kind, note.by), note.text, note.at)))
    })?;
    searcher.scan("finding", |finding: FindingRecord| {
        let found = finding.view(reader)?;
        let title = format!("{} at {}", found.severity, found.location);
        Ok(Some((found.review, title, format!("{} {}", found.evidence, found.fix), found.at)))
    })?;
    searcher.scan("log", |entry: LogRecord| {
        Ok(entry.view(reader)?.map(|entry| {
            let body = format!("{} {}", entry.summary, entry.next.unwrap_or_default());
            (entry.id.unwrap_or_else(|| entry.tasks.join(" ")), entry.headline, body, entry.at)
        }))
    })?;
    searcher.scan("decision", |decision: DecisionRecord| {
        let newer = reader.id_of::<DecisionRecord>(decision.superseded_by.as_ref())?;
        let title =
            newer.map(|id| format!("(superseded by {id}) ")).unwrap_or_default() + &decision.title;
        Ok(Some((
            decision.id(),
            title,
            format!("{} {}", decision.why, decision.files.join(" ")),
            decision.at,
        )))
    })?;
    searcher.scan("message", |message: MessageRecord| {
        Ok(Some((
            message.id(),
            format!("{} to {}", message.from, message.to),
            message.text,
            message.at,
        )))
    })?;
    searcher.scan("memory", |memory: MemoryRecord| {
        let title = format!("{}{}", if memory.retired { "retired " } else { "" }, memory.kind);
        Ok(Some((
            memory.id(),
            title,
            format!("{} {}", memory.text, memory.files.join(" ")),
            memory.at,
        )))
    })
}
