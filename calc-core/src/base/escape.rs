//! Writing text into markdown so that it stays text, and reading it back.

use crate::base::text;

/// Separates a task's title from the rest of its line.
pub(crate) const DOT: char = '·';
const DOT_ENTITY: &str = "&middot;";

/// The text on one line, for use after something else on that line.
pub fn inline(text: &str, max_bytes: usize) -> String {
    escaped(&text::one_line(text, max_bytes))
}

/// The text as lines of its own. Its line breaks and its plain lists stay.
pub fn block(text: &str) -> String {
    let line = |line: &str| {
        let content = line.trim();
        let indent = &line[..line.len() - line.trim_start().len()];
        let is_rule = content.chars().all(|c| "-=:| \t".contains(c));
        let guard = if content.starts_with(['>', '|']) || (is_rule && !content.is_empty()) {
            "\\"
        } else {
            ""
        };
        format!("{indent}{guard}{}", escaped(content)).trim_end().to_owned()
    };
    text::printable(text.trim()).lines().map(line).collect::<Vec<_>>().join("\n")
}

fn escaped(text: &str) -> String {
    let mut output = String::with_capacity(text.len());
    let (mut characters, mut previous) = (text.chars().peekable(), ' ');
    while let Some(character) = characters.next() {
        let next = characters.peek().copied().unwrap_or(' ');
        let is_active = match character {
            '\\' | '`' | '*' | '[' | '<' | '~' => true,
            '_' => !(previous.is_alphanumeric() && next.is_alphanumeric()),
            '&' => next.is_alphanumeric() || next == '#',
            '#' => previous.is_whitespace(),
            '@' => (previous.is_whitespace() || previous == '(') && !next.is_whitespace(),
            _ => false,
        };
        if is_active {
            output.push('\\');
        }
        match character {
            DOT => output.push_str(DOT_ENTITY),
            _ => output.push(character),
        }
        previous = character;
    }
    output
}

/// Undoes [`inline`] and [`block`].
pub fn unescape(markdown: &str) -> String {
    let (mut output, mut rest) = (String::with_capacity(markdown.len()), markdown);
    while let Some(character) = rest.chars().next() {
        let escaped = rest.strip_prefix('\\').and_then(|rest| rest.chars().next());
        let (character, length) = match escaped {
            Some(escaped) if escaped.is_ascii_punctuation() => (escaped, 2),
            _ if rest.starts_with(DOT_ENTITY) => (DOT, DOT_ENTITY.len()),
            _ => (character, character.len_utf8()),
        };
        output.push(character);
        rest = &rest[length..];
    }
    output
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

    use super::*;

    const MARKUP: &str = r"([\\`*_\[\]<>~&#@|=:!()·; a1-]|&amp;|<b>|<!--|```){0,24}";

    proptest! {
        #[test]
        fn a_real_parser_reads_back_the_text_and_no_markup(text in MARKUP) {
            let markdown = format!("x {}", inline(&text, usize::MAX));
            let mut rendered = String::new();
            for event in Parser::new_ext(&markdown, Options::ENABLE_STRIKETHROUGH) {
                match event {
                    Event::Text(text) => rendered += &text,
                    Event::Start(Tag::Paragraph) | Event::End(TagEnd::Paragraph) => {}
                    markup => prop_assert!(false, "{markup:?} in {markdown}"),
                }
            }
            let expected = text::one_line(&format!("x {text}"), usize::MAX);
            prop_assert_eq!(&rendered, &expected);
            prop_assert_eq!(unescape(markdown.trim()), expected);
        }

        #[test]
        fn no_block_becomes_a_heading_or_html(lines in prop::collection::vec(MARKUP, 0..4)) {
            let markdown = block(&lines.join("\n"));
            for event in Parser::new(&markdown) {
                let is_markup = matches!(
                    event,
                    Event::Start(Tag::Heading { .. }) | Event::Html(_) | Event::InlineHtml(_)
                );
                prop_assert!(!is_markup, "{event:?} in {markdown}");
            }
        }
    }
}
