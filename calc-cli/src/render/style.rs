//! Colour, and the width of text that may have it.
//!
//! `output` replaces every control character, so that stored text cannot drive a terminal. Colour
//! therefore travels as marks that only this process can write, which `output` turns into escapes.

use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;

use anstyle::{AnsiColor, Style};
use calc_core::internal::printable;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::terminal;

/// What a piece of text is, which decides its colour.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Heading,
    /// An id, or a command to type.
    Id,
    Good,
    Bad,
    /// Something that waits for the person.
    Attention,
    Active,
    Faint,
}

const TONES: [Tone; 8] = {
    use Tone::*;
    [Plain, Heading, Id, Good, Bad, Attention, Active, Faint]
};

/// Followed by one digit, which is the place in `TONES` of the tone that starts there.
static MARK: LazyLock<String> =
    LazyLock::new(|| format!("\u{1}{:016x}", RandomState::new().hash_one(0)));

impl Tone {
    pub fn style(self) -> Style {
        match self {
            Self::Plain => Style::new(),
            Self::Heading => Style::new().bold(),
            Self::Id => AnsiColor::Cyan.on_default(),
            Self::Good => AnsiColor::Green.on_default(),
            Self::Bad => AnsiColor::Red.on_default(),
            Self::Attention => AnsiColor::Yellow.on_default(),
            Self::Active => AnsiColor::Magenta.on_default(),
            Self::Faint => Style::new().dimmed(),
        }
    }

    /// The text in this tone, if stdout has colour. Paint last: `one_line` and `quote` spoil the
    /// marks, and `format!` cannot pad them.
    pub fn paint(self, text: impl AsRef<str>) -> String {
        let text = text.as_ref();
        if self == Self::Plain || text.is_empty() || !terminal::stdout().has_colour {
            return text.to_owned();
        }
        let mark = &*MARK;
        format!("{mark}{}{text}{mark}0", self as u8)
    }
}

/// The runs of one tone that a text is made of.
fn pieces(text: &str) -> impl Iterator<Item = (Tone, &str)> {
    let mut parts = text.split(MARK.as_str());
    let first = parts.next().map(|part| (Tone::Plain, part));
    first.into_iter().chain(parts.filter_map(|part| {
        let (digit, rest) = part.split_at_checked(1)?;
        Some((*TONES.get(digit.parse::<usize>().ok()?)?, rest))
    }))
}

/// The text as it may be written: with escapes for its marks, and no other control character.
pub fn escaped(text: &str) -> std::borrow::Cow<'_, str> {
    if !terminal::stdout().has_colour {
        return printable(text);
    }
    let piece = |(tone, part): (Tone, &str)| {
        let style = tone.style();
        format!("{style}{}{style:#}", printable(part))
    };
    pieces(text).map(piece).collect::<String>().into()
}

/// How many columns of a terminal one line takes.
pub fn width(line: &str) -> usize {
    pieces(line).map(|(_, part)| part.width()).sum()
}

/// Splits a line after at most `columns`.
fn split_at_width(line: &str, columns: usize) -> (String, String) {
    let (mut head, mut tail, mut room) = (String::new(), String::new(), columns);
    for (tone, part) in pieces(line) {
        let mut used = 0;
        let is_past = |(_, c): &(usize, char)| {
            // This selector makes the symbol before it an emoji, which is two columns wide.
            used += if *c == '\u{FE0F}' { 1 } else { c.width().unwrap_or(0) };
            used > room || !tail.is_empty()
        };
        let mut end = part.char_indices().find(is_past).map_or(part.len(), |(at, _)| at);
        if part[end..].starts_with('\u{FE0F}') {
            end = part.floor_char_boundary(end.saturating_sub(1));
        }
        room = room.saturating_sub(part[..end].width());
        head += &tone.paint(&part[..end]);
        tail += &tone.paint(&part[end..]);
    }
    (head, tail)
}

/// The line in at most `columns`, ending in an ellipsis if anything was cut.
pub fn cut(line: &str, columns: usize) -> String {
    match width(line) <= columns {
        true => line.to_owned(),
        false => split_at_width(line, columns.saturating_sub(1)).0 + "…",
    }
}

/// The line broken at spaces into lines of at most `columns`. A longer word is broken too.
pub fn wrap(line: &str, columns: usize) -> Vec<String> {
    let columns = columns.max(2);
    let mut words = vec![String::new()];
    for (tone, part) in pieces(line) {
        for (place, word) in part.split(' ').enumerate() {
            words.extend((place > 0).then(String::new));
            words.last_mut().into_iter().for_each(|last| *last += &tone.paint(word));
        }
    }
    let mut lines: Vec<String> = Vec::new();
    for mut word in words {
        match lines.last_mut() {
            Some(last) if width(last) + 1 + width(&word) <= columns => *last += &format!(" {word}"),
            _ => {
                while width(&word) > columns {
                    let (head, tail) = split_at_width(&word, columns);
                    lines.push(head);
                    word = tail;
                }
                lines.push(word);
            }
        }
    }
    lines
}

/// A unified diff in the colours that git gives it.
pub fn diff(patch: &str) -> String {
    if !terminal::stdout().has_colour {
        return patch.to_owned();
    }
    let mut is_in_hunk = false;
    let paint = |whole: &str| {
        let line = whole.trim_end_matches(['\r', '\n']);
        is_in_hunk = line.starts_with("@@") || (is_in_hunk && !line.starts_with("diff "));
        let tone = match line.as_bytes().first() {
            _ if !is_in_hunk => Tone::Heading,
            Some(b'@') => Tone::Id,
            Some(b'+') => Tone::Good,
            Some(b'-') => Tone::Bad,
            _ => Tone::Plain,
        };
        tone.paint(line) + &whole[line.len()..]
    };
    patch.split_inclusive('\n').map(paint).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_characters_take_two_columns() {
        assert_eq!(cut("請求書を作る", 7), "請求書…");
        assert_eq!(cut("請求書を作る", 8), "請求書…");
        assert_eq!(cut("請求書", 6), "請求書");
        assert_eq!(cut("ab\u{26A0}\u{FE0F}cd", 4), "ab…");
        assert_eq!(cut("cafe\u{301} noir", 5), "cafe\u{301}…");
    }

    #[test]
    fn wrapping_loses_nothing() {
        assert_eq!(wrap("one two three", 7), ["one two", "three"]);
        assert_eq!(wrap("a 請求書を作る b", 5), ["a", "請求", "書を", "作る", "b"]);
        assert_eq!(wrap("", 5), [""]);
    }
}
