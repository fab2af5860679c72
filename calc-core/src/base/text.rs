//! Handling of users' text: decoding it, bounding it, and showing it safely.

use std::borrow::Cow;
use std::fmt;
use std::hash::Hash;
use std::str::FromStr;

use sha2::{Digest, Sha256};

use crate::{Error, ErrorCode, Result};

/// The most bytes that one text may hold.
pub const MAX_TEXT_BYTES: usize = 1 << 20;

/// Reads a file's bytes as UTF-8, or as UTF-16 after a byte order mark, with any line ending.
/// `name` says in an error which file it was.
pub fn decode(bytes: &[u8], name: &str) -> Result<String> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed {
        let sound = text.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default();
        let line = 1 + sound.matches('\n').count();
        let message = format!("{name}, line {line}: the encoding is neither UTF-8 nor UTF-16");
        return Err(Error::invalid(message, "Save it as UTF-8 and try again."));
    }
    Ok(if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n")
    } else {
        text.into_owned()
    })
}

/// Replaces characters that a terminal would interpret. Line feeds and tabs stay.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_active = |c: char| {
        let reorders = matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
        let breaks = matches!(c, '\u{2028}' | '\u{2029}');
        (c.is_control() && c != '\n' && c != '\t') || reorders || breaks
    };
    let is_plain = text.bytes().all(|byte| matches!(byte, b' '..=b'~' | b'\n'));
    if !is_plain && text.contains(is_active) {
        let text = text.replace("\r\n", "\n");
        Cow::Owned(text.replace(is_active, "\u{FFFD}"))
    } else {
        Cow::Borrowed(text)
    }
}

/// The text on one line, printable, and cut to at most `max_bytes` with an ellipsis.
pub fn one_line(text: &str, max_bytes: usize) -> String {
    let is_plain = |word: &[u8]| !word.is_empty() && word.iter().all(u8::is_ascii_graphic);
    if text.len() <= max_bytes && text.as_bytes().split(|byte| *byte == b' ').all(is_plain) {
        return text.to_owned();
    }
    let mut line = String::with_capacity(text.len().min(max_bytes));
    for word in text.split_whitespace() {
        if line.len() > max_bytes {
            break;
        }
        if !line.is_empty() {
            line.push(' ');
        }
        line.push_str(&printable(word));
    }
    if line.len() <= max_bytes { line } else { clip(&line, max_bytes).into_owned() }
}

/// The text as a markdown quotation, so that a model cannot mistake a line of it for CALC's own.
pub fn quote(text: &str) -> String {
    let text = printable(text.trim());
    let lines: Vec<String> = text.lines().map(|line| format!("> {line}")).collect();
    lines.join("\n")
}

/// Untrusted text on one line in quotes, altered so that it cannot close them or form a tag.
pub fn quoted(said: &str, max_bytes: usize) -> String {
    let said = one_line(said, max_bytes).replace(['“', '”'], "\"");
    format!("“{}”", said.replace("</", "<\\/"))
}

/// The text cut to at most `max_bytes`, ending in an ellipsis if anything was cut.
pub fn clip(text: &str, max_bytes: usize) -> Cow<'_, str> {
    if text.len() <= max_bytes {
        return Cow::Borrowed(text);
    }
    let end = text.floor_char_boundary(max_bytes.saturating_sub('…'.len_utf8()));
    Cow::Owned(format!("{}…", &text[..end]))
}

/// The text without surrounding space, or an error that names `what` was left empty.
pub(crate) fn required(what: &str, text: &str) -> Result<String> {
    optional(Some(text))
        .ok_or_else(|| Error::invalid(format!("the {what} is empty"), format!("Write the {what}.")))
}

/// The text without surrounding space; blank counts as absent.
pub(crate) fn optional(text: Option<&str>) -> Option<String> {
    let text = text?.trim();
    (!text.is_empty()).then(|| text.to_owned())
}

/// The error for a text past [`MAX_TEXT_BYTES`].
pub fn too_large(what: &str) -> Error {
    Error::new(
        ErrorCode::TooLarge,
        format!("{what} is larger than the limit of 1 MiB"),
        "Put it in a file and name the file instead.",
    )
}

/// The candidate that `typed` most likely meant.
pub(crate) fn nearest<'a>(
    typed: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let typed = clip(typed, 100).to_lowercase();
    let scored = candidates.into_iter();
    let scored = scored.map(|name| (strsim::jaro_winkler(&typed, &name.to_lowercase()), name));
    let best = scored.max_by(|a, b| a.0.total_cmp(&b.0))?;
    (best.0 > 0.75).then_some(best.1)
}

/// Lower-case words, split at everything that is not a letter or a digit.
pub(crate) fn words(text: &str) -> impl Iterator<Item = String> {
    let pieces = text.split(|c: char| !c.is_alphanumeric());
    pieces.filter(|word| !word.is_empty()).map(str::to_lowercase)
}

pub(crate) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// A hash of content, for recognising duplicates.
pub(crate) fn content_key(parts: &[&str]) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.len() as u64).to_le_bytes());
        hasher.update(part);
    }
    hex(&hasher.finalize()[..12])
}

/// `1 task`, `2 tasks`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Adds each item that the list does not have yet, keeping the order.
pub(crate) fn add_new<T: Clone + Eq + Hash>(list: &mut Vec<T>, items: impl IntoIterator<Item = T>) {
    let mut present: std::collections::HashSet<T> = list.iter().cloned().collect();
    list.extend(items.into_iter().filter(|item| present.insert(item.clone())));
}

/// A number as people write a large one: `150000`, `150,000`, `150k` or `1.5M`.
pub(crate) fn amount(text: &str) -> Option<u64> {
    let text = text.trim().to_lowercase().replace([',', '_'], "");
    let (number, scale) = match text.strip_suffix('k') {
        Some(thousands) => (thousands, 1e3),
        None => text.strip_suffix('m').map_or((&*text, 1.0), |millions| (millions, 1e6)),
    };
    let number =
        number.parse::<f64>().ok().filter(|number| number.is_finite() && *number >= 0.0)?;
    Some((number * scale) as u64)
}

/// Reads a value from its text, or from a bare number.
pub(crate) struct Parsed<T>(&'static str, std::marker::PhantomData<T>);

impl<T> Parsed<T> {
    pub fn expecting(what: &'static str) -> Self {
        Self(what, std::marker::PhantomData)
    }
}

impl<T: FromStr<Err = Error>> serde::de::Visitor<'_> for Parsed<T> {
    type Value = T;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.0)
    }

    fn visit_str<E: serde::de::Error>(self, text: &str) -> Result<T, E> {
        let explain = |error: Error| E::custom(error.in_full().trim_end_matches('.'));
        text.parse().map_err(explain)
    }

    fn visit_u64<E: serde::de::Error>(self, number: u64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_i64<E: serde::de::Error>(self, number: i64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_f64<E: serde::de::Error>(self, number: f64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }
}
