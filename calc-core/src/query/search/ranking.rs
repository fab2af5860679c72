//! Finding the candidates for some terms, and scoring them by BM25.

use std::collections::HashMap;

use super::index::{Document, Pattern, SearchIndex};
use super::indexing::{RECORD, SESSION, Sources};
use super::records::{Described, describe};
use super::terms::{is_lone_character, terms};
use crate::base::ids::Uid;
use crate::base::text;
use crate::domain::conversation::storage::Conversation;
use crate::query::conversation::BlindReviews;
use crate::query::sentences::sentences;
use crate::{Result, Timestamp};

/// A word in a title counts as this many in a body.
const TITLE_WEIGHT: f64 = 3.0;
// The usual constants of BM25.
const SATURATION: f64 = 1.2;
const LENGTH_EFFECT: f64 = 0.75;
/// What is new scores this much more than what is very old, and a month takes about two thirds of that away.
const FRESHNESS: f64 = 0.1;
const MONTH_MILLIS: f64 = 30.0 * 24.0 * 3600.0 * 1000.0;

/// The terms of a question, each with how rare it is.
pub(super) struct Query {
    pub patterns: Vec<Pattern>,
    pub rarities: Vec<f64>,
    /// For each term, how many documents have it.
    pub counts: Vec<f64>,
    /// The documents that have any term, the most promising first.
    pub candidates: Vec<u64>,
}

/// What a candidate turned out to be.
pub(super) enum Found {
    Record(Described),
    Passage(Box<Conversation>, Document),
}

pub(super) struct Scored {
    pub found: Found,
    pub score: f64,
    /// For each term of the query, its weighted count.
    pub frequencies: Vec<f64>,
}

impl Found {
    pub fn at(&self) -> Timestamp {
        match self {
            Self::Record(record) => record.at,
            Self::Passage(_, passage) => passage.at,
        }
    }

    fn fields(&self) -> [(&str, f64); 2] {
        match self {
            Self::Record(record) => [(&record.title, TITLE_WEIGHT), (&record.body, 1.0)],
            Self::Passage(_, passage) => [(&passage.asked, 1.0), (&passage.said, 1.0)],
        }
    }
}

impl Query {
    /// Reads at most `most` documents for each term, so that a common one costs no more than a
    /// rare one. With `prefixes`, a term that is nowhere stands for the words that start with it.
    pub fn new(
        index: &dyn SearchIndex,
        terms: Vec<String>,
        most: usize,
        prefixes: bool,
    ) -> Result<Self> {
        let total = index.last_number()?;
        let (mut patterns, mut rarities, mut counts) = (Vec::new(), Vec::new(), Vec::new());
        let (mut promise, mut common) = (HashMap::<u64, f64>::new(), Vec::new());
        for term in terms {
            let mut pattern = [Pattern { is_prefix: is_lone_character(&term), term }];
            let mut found = index.matching(&pattern, most)?;
            if found.is_empty() && prefixes && pattern[0].term.len() > 3 {
                pattern[0].is_prefix = true;
                found = index.matching(&pattern, most)?;
            }
            // Past the limit, the share among the latest documents stands for the share among all.
            let read_back_to =
                found.last().filter(|_| found.len() == most).map_or(1, |oldest| *oldest);
            let count =
                found.len() as f64 * total as f64 / (total + 1 - read_back_to).max(1) as f64;
            let rarity = (1.0 + (total as f64 - count + 0.5) / (count + 0.5)).ln();
            found.iter().for_each(|number| *promise.entry(*number).or_default() += rarity);
            let [pattern] = pattern;
            common.extend((read_back_to > 1).then(|| (pattern.clone(), rarity)));
            patterns.push(pattern);
            rarities.push(rarity);
            counts.push(count);
        }
        // Terms that are common alone may be rare together, and in older documents than were read.
        if common.len() > 1 {
            common.sort_by(|one, other| other.1.total_cmp(&one.1));
            let (rarest, together): (Vec<_>, Vec<_>) = common.into_iter().take(3).unzip();
            for number in index.matching(&rarest, 20)? {
                let promised = promise.entry(number).or_default();
                *promised = promised.max(together.iter().sum());
            }
        }
        let mut candidates: Vec<(u64, f64)> = promise.into_iter().collect();
        candidates
            .sort_unstable_by(|one, other| other.1.total_cmp(&one.1).then(other.0.cmp(&one.0)));
        Ok(Self {
            patterns,
            rarities,
            counts,
            candidates: candidates.into_iter().map(|(number, _)| number).collect(),
        })
    }

    /// The first `most` candidates that the reader may see and `is_wanted` accepts, and how many
    /// candidates were not looked at.
    pub fn load(
        &self,
        index: &dyn SearchIndex,
        sources: Sources,
        most: usize,
        is_wanted: impl Fn(&Found) -> bool,
    ) -> Result<(Vec<Found>, usize)> {
        let (reviews, mut headers) = (BlindReviews::of(sources.reader)?, HashMap::new());
        let (mut loaded, mut candidates) = (Vec::new(), self.candidates.iter());
        for number in candidates.by_ref().take(most.saturating_mul(8)) {
            let Some(document) = index.document(*number)? else { continue };
            let found = if let Some(key) = document.source.strip_prefix(SESSION) {
                if !headers.contains_key(key) {
                    let header =
                        sources.conversations.header(key).filter(|header| !header.forgotten);
                    let is_hidden = header
                        .as_ref()
                        .map(|header| reviews.hiding(header))
                        .transpose()?
                        .flatten()
                        .is_some();
                    headers.insert(key.to_owned(), header.filter(|_| !is_hidden));
                }
                headers[key].clone().map(|header| Found::Passage(Box::new(header), document))
            } else {
                let (kind, uid) =
                    document.source.trim_start_matches(RECORD).split_once('/').unwrap_or_default();
                describe(sources.reader, kind, &Uid::stored(uid))?
                    .filter(|record| !record.is_hidden)
                    .map(Found::Record)
            };
            loaded.extend(found.filter(&is_wanted));
            if loaded.len() >= most {
                break;
            }
        }
        Ok((loaded, candidates.len()))
    }

    /// Those that have any term, the best first, and of each turn only its best passage.
    pub fn rank(&self, found: Vec<Found>, now: Timestamp) -> Vec<Scored> {
        let counted = found.into_iter().map(|found| {
            let (mut frequencies, mut length) = (vec![0.0; self.patterns.len()], 0.0);
            for (field, weight) in found.fields() {
                for term in terms(field) {
                    length += 1.0;
                    for (pattern, frequency) in self.patterns.iter().zip(&mut frequencies) {
                        *frequency += if pattern.matches(&term) { weight } else { 0.0 };
                    }
                }
            }
            (found, frequencies, length)
        });
        let counted: Vec<_> = counted
            .filter(|(_, frequencies, _)| frequencies.iter().any(|count| *count > 0.0))
            .collect();
        let mean_length =
            counted.iter().map(|(.., length)| length).sum::<f64>() / counted.len() as f64;
        let score = |(found, frequencies, length): (Found, Vec<f64>, f64)| {
            let damping = SATURATION * (1.0 - LENGTH_EFFECT + LENGTH_EFFECT * length / mean_length);
            let parts = frequencies
                .iter()
                .zip(&self.rarities)
                .map(|(count, rarity)| rarity * count / (count + damping));
            let age = (now.unix_millis() - found.at().unix_millis()).max(0) as f64;
            let score = parts.sum::<f64>() * (1.0 + FRESHNESS * (-age / MONTH_MILLIS).exp());
            Scored { found, score, frequencies }
        };
        let mut ranked: Vec<Scored> = counted.into_iter().map(score).collect();
        ranked.sort_by(|one, other| {
            other.score.total_cmp(&one.score).then(other.found.at().cmp(&one.found.at()))
        });
        let mut turns = std::collections::HashSet::new();
        ranked.retain(|scored| match &scored.found {
            Found::Passage(_, passage) => turns.insert((passage.source.clone(), passage.turn)),
            Found::Record(_) => true,
        });
        ranked
    }

    /// The sentence that matches best, with as many after it as fit, on one line.
    pub fn excerpt(&self, whole: &str, max_bytes: usize) -> String {
        let worth = |piece: &str| -> f64 {
            let terms = terms(piece);
            let found = self.patterns.iter().zip(&self.rarities);
            found
                .filter(|(pattern, _)| terms.iter().any(|term| pattern.matches(term)))
                .map(|(_, rarity)| rarity)
                .sum()
        };
        let sentences = sentences(whole);
        let worths: Vec<f64> = sentences.iter().map(|sentence| worth(sentence)).collect();
        let Some(best) =
            (0..sentences.len()).rev().max_by(|one, other| worths[*one].total_cmp(&worths[*other]))
        else {
            return String::new();
        };
        // What comes before it is shown too, if there is room.
        let fits_from = |start: &usize| {
            sentences[*start..=best].iter().map(|sentence| sentence.len() + 1).sum::<usize>()
                <= max_bytes / 2
        };
        let start = if whole.len() <= max_bytes {
            0
        } else {
            (best.saturating_sub(3)..best).find(fits_from).unwrap_or(best)
        };
        let mut words: Vec<&str> = sentences[start..]
            .iter()
            .take(40)
            .flat_map(|sentence| sentence.split_whitespace())
            .collect();
        if sentences[best].len() > max_bytes {
            let first = words.iter().position(|word| worth(word) > 0.0).unwrap_or(0);
            words.drain(..first.saturating_sub(6));
        }
        text::one_line(&words.join(" "), max_bytes)
    }
}
