//! The bottom of a terminal's screen, as plain text that remembers what was drawn dim.

use std::ops::Range;

const LINES_READ: usize = 40;

#[derive(Debug, Default)]
pub(super) struct Screen {
    /// The last lines that are not blank, without trailing spaces.
    pub text: String,
    /// For each byte of the text, whether it is dim or under a drawn cursor.
    faint: Vec<bool>,
}

impl Screen {
    /// Reads a capture, with or without its colours.
    pub fn parse(capture: &str) -> Self {
        let (mut lines, mut style) = (vec![Vec::new()], Style::default());
        let mut characters = capture.chars();
        while let Some(character) = characters.next() {
            let shown = match character {
                '\u{1b}' => {
                    style.follow_escape(&mut characters);
                    continue;
                }
                '\n' => {
                    lines.push(Vec::new());
                    continue;
                }
                '\u{feff}' => continue,
                blank if blank.is_whitespace() || blank.is_control() => ' ',
                other => other,
            };
            if let Some(line) = lines.last_mut() {
                line.push((shown, style));
            }
        }
        lines.retain(|line| line.iter().any(|(character, _)| *character != ' '));
        let mut screen = Self::default();
        for line in &lines[lines.len().saturating_sub(LINES_READ)..] {
            screen.push_line(line);
        }
        screen
    }

    fn push_line(&mut self, line: &[(char, Style)]) {
        if !self.text.is_empty() {
            self.push('\n', false);
        }
        let length =
            line.iter().rposition(|(character, _)| *character != ' ').map_or(0, |at| at + 1);
        for (at, (character, style)) in line[..length].iter().enumerate() {
            // A cursor on the first letter of a hint hides that the letter is dim.
            let starts_hint =
                style.inverse && line[..length].get(at + 1).is_some_and(|next| next.1.dim);
            self.push(*character, style.dim || starts_hint);
        }
    }

    fn push(&mut self, character: char, is_faint: bool) {
        self.text.push(character);
        self.faint.resize(self.text.len(), is_faint);
    }

    /// Whether this part has nothing but blanks and dim text, as a hint in an input line does.
    pub fn is_faint(&self, part: Range<usize>) -> bool {
        part.into_iter().all(|at| self.faint[at] || self.text.as_bytes()[at].is_ascii_whitespace())
    }
}

#[derive(Debug, Clone, Copy, Default)]
struct Style {
    dim: bool,
    inverse: bool,
}

impl Style {
    /// Consumes the rest of an escape sequence.
    fn follow_escape(&mut self, characters: &mut std::str::Chars) {
        match characters.next() {
            Some('[') => {
                let mut parameters = String::new();
                for character in characters {
                    match character {
                        'm' => return self.apply(&parameters),
                        '@'..='~' | '\n' => return,
                        _ => parameters.push(character),
                    }
                }
            }
            Some(']') => {
                let end =
                    characters.find(|character| matches!(character, '\u{7}' | '\u{1b}' | '\n'));
                if end == Some('\u{1b}') {
                    characters.next();
                }
            }
            _ => {}
        }
    }

    fn apply(&mut self, parameters: &str) {
        let mut codes = parameters.split(';');
        while let Some(code) = codes.next() {
            match code {
                "" | "0" => *self = Self::default(),
                "2" | "22" => self.dim = code == "2",
                "7" | "27" => self.inverse = code == "7",
                // The numbers of a colour are not codes.
                "38" | "48" | "58" => {
                    let numbers = if codes.next() == Some("2") { 3 } else { 1 };
                    codes.nth(numbers - 1);
                }
                _ => {}
            }
        }
    }
}
