//! A tolerant reader of YAML front matter: one malformed field does not lose the others.

use serde_json::Value;

use super::outline::{dedented, indent};

pub(super) struct Field {
    /// In lower case.
    pub name: String,
    /// Counted from 1.
    pub line: usize,
    /// One for a text, any number for a list.
    pub values: Vec<String>,
    /// Its lines as they were written.
    pub typed: String,
}

impl Field {
    pub fn text(&self) -> String {
        self.values.join(", ")
    }
}

/// The top-level fields in these lines, which start a file.
pub(super) fn fields(lines: &[&str]) -> Vec<Field> {
    let starts_field =
        |line: &str| indent(line) == 0 && !line.starts_with(['-', '#']) && line.contains(':');
    let (mut fields, mut line) = (Vec::new(), 1);
    for chunk in lines.chunk_by(|_, next| !starts_field(next)) {
        if let Some((name, first)) = chunk[0].split_once(':').filter(|_| starts_field(chunk[0])) {
            let name = name.trim().trim_matches(['"', '\'']).to_lowercase();
            let rest: Vec<&str> =
                chunk[1..].iter().copied().filter(|line| !line.starts_with('#')).collect();
            let values = values(first.trim(), &dedented(&rest), name == "title");
            let values = values.iter().filter_map(|value| crate::base::text::optional(Some(value)));
            fields.push(Field { name, line, values: values.collect(), typed: chunk.join("\n") });
        }
        line += chunk.len();
    }
    fields
}

/// Plain texts are taken as typed, because YAML would read the id `1.10` as a number, and end a
/// title at its `#`.
fn values(first: &str, rest: &str, is_free_text: bool) -> Vec<String> {
    let whole = format!("{first} {}", rest.replace('\n', " "));
    let whole = whole.trim();
    let list = whole.strip_prefix('[').and_then(|list| list.strip_suffix(']'));
    if first.is_empty() && rest.starts_with('-') {
        let items = rest.strip_prefix('-').unwrap_or(rest).split("\n-");
        return items.map(|item| scalar(item.trim())).collect();
    }
    match list.filter(|_| !is_free_text) {
        Some(list) => match serde_saphyr::from_str::<Vec<String>>(whole) {
            Ok(items) => items,
            Err(_) => list.split(',').map(|item| scalar(item.trim())).collect(),
        },
        None if first.starts_with(['>', '|']) && first.len() <= 3 => {
            vec![scalar(&format!("{first}\n  {}", rest.replace('\n', "\n  ")))]
        }
        None if matches!(whole, "null" | "~") => Vec::new(),
        None if is_free_text || whole.starts_with(['"', '\'']) => vec![scalar(whole)],
        None => vec![whole.split(" #").next().unwrap_or_default().to_owned()],
    }
}

fn scalar(typed: &str) -> String {
    let is_marked = typed.starts_with(['"', '\'', '>', '|']);
    match is_marked.then(|| serde_saphyr::from_str(typed)) {
        Some(Ok(Value::String(text))) => text,
        _ => typed.to_owned(),
    }
}
