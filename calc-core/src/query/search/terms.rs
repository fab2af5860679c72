//! Turning text into the terms that the index holds and a search looks for.

use rust_stemmers::{Algorithm, Stemmer};

/// A longer run of letters is a hash or an encoding.
const MAX_WORD_BYTES: usize = 64;
const MAX_QUERY_TERMS: usize = 32;

/// Words that give a question its shape, and say nothing of its subject.
const FUNCTION_WORDS: &str = "a about again all also am an and any anything are as at be because been \
    before being between but by can could d did didn do does doesn doing don done else for from get got had has \
    have he her here him his how i if in into is isn it its just let ll m may me might more much my no \
    not now of on one or other our ourselves out over rather re s she should so some something still t than that the \
    their them then there these they thing things this those to too up us ve very was wasn way we were \
    what when where whether which while who why will with won would you your";
/// Words with which people ask about the past.
const ASKING_WORDS: &str = "ago agree agreed conclude concluded decide decided discuss discussed earlier \
    end ended exactly forget forgot happen happened know last mention mentioned please previously recall \
    remember remind said say settle settled talk talked tell told week yesterday";

/// Whether a character belongs to a script whose words are not reliably set apart by spaces.
fn is_unspaced(c: char) -> bool {
    matches!(c,
        '\u{0E00}'..='\u{0EFF}' | '\u{1000}'..='\u{109F}' | '\u{1780}'..='\u{17FF}' // Thai, Lao, Burmese, Khmer
        | '\u{3005}' | '\u{3041}'..='\u{30FA}' | '\u{30FC}'..='\u{30FF}' | '\u{FF66}'..='\u{FF9F}' // kana
        | '\u{3400}'..='\u{9FFF}' | '\u{F900}'..='\u{FAFF}' | '\u{20000}'..='\u{3FFFF}' // Han
        | '\u{AC00}'..='\u{D7A3}' // Hangul, whose particles are joined to the word
    )
}

/// The runs of letters and digits, cut wherever spaced and unspaced scripts meet.
fn runs(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|c: char| !c.is_alphanumeric() && !is_unspaced(c));
        let unspaced = is_unspaced(rest.chars().next()?);
        let is_over = |c: char| is_unspaced(c) != unspaced || !(unspaced || c.is_alphanumeric());
        let (run, after) = rest.split_at(rest.find(is_over).unwrap_or(rest.len()));
        rest = after;
        Some(run)
    })
}

/// The words of `RetryPolicy` or `parseHTTPDate`; none for a plain word.
fn humps(word: &str) -> Vec<&str> {
    let bytes = word.as_bytes();
    let is_start = |place: &usize| {
        let is_after_capitals = bytes[place - 1].is_ascii_uppercase()
            && bytes.get(place + 2).is_some_and(u8::is_ascii_lowercase)
            && bytes[place + 1].is_ascii_lowercase();
        bytes[*place].is_ascii_uppercase()
            && (bytes[place - 1].is_ascii_lowercase() || is_after_capitals)
    };
    let starts: Vec<usize> = (1..bytes.len()).filter(is_start).collect();
    if starts.is_empty() {
        return Vec::new();
    }
    let ends = starts.iter().copied().chain([word.len()]);
    [0].into_iter()
        .chain(starts.iter().copied())
        .zip(ends)
        .map(|(start, end)| &word[start..end])
        .collect()
}

/// Every term of a text, in order, with repeats. An unspaced run gives each pair of its characters.
pub(super) fn terms(text: &str) -> Vec<String> {
    let (stemmer, mut terms) = (Stemmer::create(Algorithm::English), Vec::new());
    for run in runs(text) {
        if run.starts_with(is_unspaced) {
            let characters: Vec<char> = run.chars().collect();
            terms.extend(characters.windows(2).map(String::from_iter));
            // So that every character starts a term, and one alone can be looked for.
            terms.extend(characters.last().map(char::to_string));
        } else if run.len() <= MAX_WORD_BYTES {
            let words = [run].into_iter().chain(humps(run));
            terms.extend(words.map(|word| stemmer.stem(&word.to_lowercase()).into_owned()));
        }
    }
    terms
}

/// Whether a term is one character of an unspaced script.
pub(super) fn is_lone_character(term: &str) -> bool {
    term.starts_with(is_unspaced) && term.chars().nth(1).is_none()
}

fn is_listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed.eq_ignore_ascii_case(word))
}

/// The distinct terms of a question that say what it is about.
pub(super) fn subject_terms(question: &str) -> Vec<String> {
    distinct(
        runs(question)
            .filter(|run| !is_listed(FUNCTION_WORDS, run) && !is_listed(ASKING_WORDS, run)),
    )
}

/// Whether a text asks something, as opposed to telling.
pub(super) fn is_question(text: &str) -> bool {
    const OPENINGS: &str =
        "are can could did do does has have how is should was were what when where which who why";
    let mut words = runs(text);
    text.contains(['?', '？'])
        || words.next().is_some_and(|first| is_listed(OPENINGS, first))
        || words.any(|word| is_listed("why remember recall remind", word))
}

/// The terms of the words that are written as names are: `Prisma` in mid-sentence, `JWT`, `retryLimit`.
pub(super) fn name_terms(text: &str) -> Vec<String> {
    let sentences = crate::query::sentences::sentences(text);
    let words = sentences.iter().flat_map(|sentence| runs(sentence).enumerate());
    let names = words.filter(|(place, word)| {
        word.len() > 2 && word.chars().skip(usize::from(*place == 0)).any(char::is_uppercase)
    });
    names.filter_map(|(_, name)| terms(name).into_iter().next()).take(MAX_QUERY_TERMS).collect()
}

/// Like `subject_terms`, but a search for nothing but common words looks for those.
pub(super) fn query_terms(question: &str) -> Vec<String> {
    Some(subject_terms(question))
        .filter(|terms| !terms.is_empty())
        .unwrap_or_else(|| distinct(runs(question)))
}

fn distinct<'a>(runs: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut distinct = Vec::new();
    for run in runs.take(4 * MAX_QUERY_TERMS) {
        let mut found = terms(run);
        if run.starts_with(is_unspaced) && found.len() > 1 {
            found.pop();
        }
        crate::base::text::add_new(&mut distinct, found);
    }
    distinct.truncate(MAX_QUERY_TERMS);
    distinct
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_found_inside_unspaced_text_and_identifiers() {
        assert_eq!(terms("设定Redis缓存库"), ["设定", "定", "redi", "缓存", "存库", "库"]);
        assert_eq!(terms("parseHTTPDate retries"), ["parsehttpd", "pars", "http", "date", "retri"]);
        assert_eq!(query_terms("What did we decide about the 缓存库?"), ["缓存", "存库"]);
        assert_eq!(query_terms("to do"), ["to", "do"]);
    }
}
