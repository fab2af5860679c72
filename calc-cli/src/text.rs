//! Text arguments, for which `-` reads stdin.

use std::io::Read;
use std::str::FromStr;

use calc_core::internal::{decode, too_large};
use calc_core::{Error, MAX_TEXT_BYTES, Result};

/// A text as it was typed. Its argument allows a leading dash, so that `"- did this"` works.
#[derive(Debug, Clone)]
pub struct Text(String);

impl FromStr for Text {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        let name = typed.strip_prefix("--").unwrap_or_default();
        let is_flag = name.starts_with(char::is_alphabetic) && !name.contains(char::is_whitespace);
        if is_flag && !std::env::args_os().any(|word| word == "--") {
            return Err("that looks like a flag; if it is the text, put `--` before it".to_owned());
        }
        Ok(Self(typed.to_owned()))
    }
}

impl Text {
    pub fn stdin() -> Self {
        Self("-".to_owned())
    }

    pub fn is_stdin(&self) -> bool {
        self.0 == "-"
    }

    /// The text, if it is nothing but ids such as `7`, `t7`, `T-007` and `T-007-R`.
    pub fn as_task_ids(&self) -> Option<&str> {
        let is_id = |word: &str| {
            let number = word.trim_start_matches(['t', 'T', '#']).trim_start_matches('-');
            let (number, stage) = number.split_once('-').unwrap_or((number, "R"));
            number.parse::<u64>().is_ok()
                && stage.starts_with(char::is_alphabetic)
                && stage.len() < 4
        };
        let mut words = self.0.split([' ', ',']).filter(|word| !word.is_empty()).peekable();
        (words.peek().is_some() && words.all(is_id)).then_some(&self.0)
    }

    pub fn read(self) -> Result<String> {
        if !self.is_stdin() {
            return Ok(self.0);
        }
        // Room for a text at the limit in UTF-16; the store checks the exact size.
        let (limit, mut bytes) = (2 * MAX_TEXT_BYTES + 8, Vec::new());
        let read = std::io::stdin().take(limit as u64).read_to_end(&mut bytes);
        if read.map_err(|cause| Error::io("read", "stdin".as_ref(), &cause))? == limit {
            return Err(too_large("the text on stdin"));
        }
        Ok(decode(&bytes, "stdin")?.trim_end_matches('\n').to_owned())
    }

    pub fn read_json(self) -> Result<serde_json::Value> {
        serde_json::from_str(&self.read()?).map_err(|cause| {
            let hint = r#"Quote it for the shell, as in '{"key": "value"}'."#;
            Error::invalid(format!("the payload is not JSON: {cause}"), hint)
        })
    }
}

pub fn read_optional(text: Option<Text>) -> Result<Option<String>> {
    text.map(Text::read).transpose()
}
