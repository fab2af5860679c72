//! Finding a text again after it was respaced, escaped or cut short.

/// What stands in the place of a removed text.
pub(crate) const MARK: &str = "[redacted]";
/// A shorter secret would match inside other texts by chance.
pub(crate) const SHORTEST: usize = 6;

/// A text to remove.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Secret(String);

impl Secret {
    /// `None` if there is nothing to remove.
    pub fn new(text: &str) -> Option<Self> {
        let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
        (!MARK.contains(&words)).then_some(Self(words))
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_distinctive(&self) -> bool {
        self.len() >= SHORTEST
    }

    /// The text with each copy replaced by `[redacted]`, if it has any. A short secret matches only
    /// a whole text.
    pub fn removed_from(&self, text: &str) -> Option<String> {
        if !self.is_distinctive() {
            return (Self::new(text).as_ref() == Some(self)).then(|| MARK.to_owned());
        }
        let first = self.0.chars().next()?;
        let (mut clean, mut copied) = (String::new(), 0);
        for (start, _) in text.match_indices(|c: char| c.eq_ignore_ascii_case(&first)) {
            if text.len() - start < SHORTEST {
                break;
            }
            if start >= copied
                && let Some(length) = self.length_at(&text[start..])
            {
                clean.extend([&text[copied..start], MARK]);
                copied = start + length;
            }
        }
        (copied > 0).then(|| clean + &text[copied..])
    }

    /// Whether this is what `typed` became as a label, which is in lower case, hyphenated or cut.
    pub fn is_label_for(&self, typed: &str) -> bool {
        let letters = |text: &str| crate::base::text::words(text).collect::<String>();
        let (own, other) = (letters(&self.0), letters(typed));
        let is_same = own == other || (self.0.ends_with('…') && other.starts_with(&own));
        self.0 == typed || (is_same && !own.is_empty() && typed != MARK)
    }

    /// The length of the copy that `text` starts with.
    fn length_at(&self, text: &str) -> Option<usize> {
        let mut rest = text;
        for (matched, wanted) in self.0.char_indices() {
            let next = match wanted {
                ' ' => after_space(rest),
                _ => after_character(rest, wanted),
            };
            let Some(next) = next else {
                let rest = rest.strip_prefix('…').filter(|_| matched >= SHORTEST)?;
                return Some(text.len() - rest.len());
            };
            rest = next;
        }
        Some(text.len() - rest.len())
    }

    /// What was removed from `whole` to leave `clean`.
    pub fn recover(clean: &str, whole: &str) -> Vec<Self> {
        let gaps = || {
            let (start, rest) = clean.split_once(MARK)?;
            let (middle, end) = rest.rsplit_once(MARK).map_or((None, rest), |(a, b)| (Some(a), b));
            let mut whole = whole.strip_prefix(start)?.strip_suffix(end)?;
            let mut gaps = Vec::new();
            for kept in middle.into_iter().flat_map(|middle| middle.split(MARK)) {
                let (gap, after) = whole.split_once(kept)?;
                gaps.push(gap);
                whole = after;
            }
            gaps.push(whole);
            Some(gaps)
        };
        gaps().into_iter().flatten().filter_map(Self::new).collect()
    }
}

/// Markdown and JSON put a backslash before some characters.
fn after_character(text: &str, wanted: char) -> Option<&str> {
    let is_wanted = |c: char| c.eq_ignore_ascii_case(&wanted);
    let escaped = text.strip_prefix('\\').map(|rest| rest.trim_start_matches('\\'));
    text.strip_prefix(is_wanted).or_else(|| escaped?.strip_prefix(is_wanted))
}

fn after_space(text: &str) -> Option<&str> {
    let mut rest = text.trim_start();
    while let Some(after) = ["\\n", "\\r", "\\t"].iter().find_map(|space| rest.strip_prefix(space))
    {
        rest = after.trim_start();
    }
    (rest.len() < text.len()).then_some(rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn remove(secret: &str, text: &str) -> Option<String> {
        Secret::new(secret).unwrap().removed_from(text)
    }

    #[test]
    fn a_secret_is_found_however_it_was_copied() {
        for (secret, text) in [
            ("sk_live_42", "a sk_live_42 b"),
            ("sk_live_42", "a SK_LIVE_42 b"),
            ("_sk*live_42", "a _sk\\*live_42 b"),
            ("sk_live_42", "a sk_live… b"),
            ("BEGIN KEY\nabcd\n", "a BEGIN KEY abcd b"),
            ("BEGIN KEY\nabcd\n", "a BEGIN KEY\\nabcd b"),
            ("pass\\\\word", "a pass\\\\word b"),
            ("pässwört", "a pässwört b"),
        ] {
            assert_eq!(remove(secret, text).as_deref(), Some("a [redacted] b"), "{text}");
        }
        assert_eq!(remove("aaaaaa", "aaaaaaaaaaaaa").as_deref(), Some("[redacted][redacted]a"));
    }

    #[test]
    fn other_text_is_left_alone() {
        assert_eq!(remove("sk_live_42", "sk_live_43 and sk_…"), None);
        assert_eq!(remove("ok", "ok, thanks"), None);
        assert_eq!(remove("ok", " ok ").as_deref(), Some(MARK));
        assert!(Secret::new("redacted").is_none() && Secret::new(" ").is_none());
    }

    #[test]
    fn two_copies_give_away_what_was_removed() {
        let recovered = |clean, whole| -> Vec<String> {
            Secret::recover(clean, whole).into_iter().map(|secret| secret.0).collect()
        };
        assert_eq!(recovered("use [redacted] now", "use hunter22 now"), ["hunter22"]);
        assert_eq!(recovered("[redacted] or [redacted]", "first1 or second"), ["first1", "second"]);
        assert_eq!(recovered("[redacted] or [redacted]", "[redacted] or second"), ["second"]);
        assert!(recovered("use [redacted]", "another text").is_empty());
    }
}
