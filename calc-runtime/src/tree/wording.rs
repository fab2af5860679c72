//! Lists of paths in text for a model.

use calc_core::internal::one_line;

const MAX_NAMED: usize = 8;
const MAX_PATH_BYTES: usize = 150;
const MAX_COMMAND_BYTES: usize = 1000;

/// The first few paths, and a count of the rest.
pub(super) fn some_of(paths: &[&str]) -> String {
    let named: Vec<String> =
        paths.iter().take(MAX_NAMED).map(|path| one_line(path, MAX_PATH_BYTES)).collect();
    match paths.len() - named.len() {
        0 => named.join(", "),
        rest => format!("{} and {rest} more", named.join(", ")),
    }
}

/// All of the paths as shell words. `None` if there are none, or they would not make a short line.
pub(super) fn quoted_paths(paths: &[&str]) -> Option<String> {
    let quote = |path: &&str| match path.chars().all(|c| c.is_alphanumeric() || "._-/".contains(c))
    {
        true => (*path).to_owned(),
        false => format!("'{}'", path.replace('\'', r"'\''")),
    };
    let words = paths.iter().map(quote).collect::<Vec<_>>().join(" ");
    let is_usable = (1..MAX_COMMAND_BYTES).contains(&words.len())
        && !words.contains(|c: char| c.is_control() || c == '`');
    is_usable.then_some(words)
}
