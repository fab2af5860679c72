//! The YAML parser's errors, in words for somebody who knows neither it nor Rust.

use crate::base::text::one_line;

/// How each of the parser's messages starts, and what is wrong in plain words.
const WORDINGS: [(&str, &str); 12] = [
    ("invalid u", "must be a whole number such as 3, with no quotes, and not a huge one"),
    ("invalid i", "must be a whole number such as 3, with no quotes, and not a huge one"),
    ("invalid f", "must be a number"),
    ("invalid bool", "must be true or false"),
    ("expected string scalar", "must be one value, not a list or settings"),
    ("externally tagged enum", "must be one word"),
    ("expected mapping start", "must hold settings, each written as `name: value`"),
    ("expected sequence start", "must be a list, written as [one, two]"),
    ("cannot deserialize null", "has no value; give it one, or take it out"),
    ("cannot deserialize", "has a value of the wrong kind"),
    ("duplicate mapping key", "is set twice; keep one"),
    ("missing field", ""),
];

/// The setting whose name or value is at a place in the text.
fn setting_at(text: &str, line: usize, column: usize, is_name: bool) -> Option<String> {
    let line = text.lines().nth(line.checked_sub(1)?)?;
    let split = line.char_indices().nth(column.saturating_sub(1)).map_or(line.len(), |(at, _)| at);
    let (before, after) = line.split_at(split);
    let name = match is_name || (before.trim().is_empty() && after.contains(':')) {
        true => after.split_once(':')?.0,
        // An empty value is placed at its colon.
        false if after.starts_with(':') => before.rsplit([' ', '{', ',']).next()?,
        false => before.rsplit_once(':')?.0.rsplit([' ', '{', ',']).next()?,
    };
    Some(format!("`{}`", one_line(name, 80)))
}

/// The error with its file and line.
pub(super) fn located(file: &str, text: &str, error: &serde_saphyr::Error) -> String {
    let (line, column) = error.location().map_or((1, 1), |at| (at.line(), at.column()));
    let cause = one_line(&error.without_snippet().to_string(), 300);
    let cause = cause.split(" at line ").next().unwrap_or_default();
    let is_name = cause.starts_with("duplicate");
    let setting = setting_at(text, line as usize, column as usize, is_name);
    let setting = setting.as_deref().unwrap_or("this");
    let is_choice =
        ["invalid type", "invalid value", "unknown variant"].iter().any(|it| cause.starts_with(it));
    let expected = cause.rsplit_once(", expected ").filter(|_| is_choice);
    let said = match (expected, WORDINGS.iter().find(|(start, _)| cause.starts_with(start))) {
        (Some((_, expected)), _) => format!("{setting} must be {expected}"),
        (_, Some((start, ""))) => format!("this entry needs a{}", &cause[start.len()..]),
        (_, Some((_, fault))) => format!("{setting} {fault}"),
        (None, None) => cause.to_owned(),
    };
    format!("{file}, line {line}: {said}")
}
