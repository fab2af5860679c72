//! The plugin that `calc install` writes, since opencode has no hooks that run a command.

use crate::agents::settings::{Fault, Request};
use crate::trust::fingerprint;

const SOURCE: &str = include_str!("calc.js");
const HEADING: &str =
    "// Written by `calc install`, which updates it unless it has been edited. Checksum: ";

/// Whitespace is left out, so that git and editors may change the line endings.
fn checksum(source: &str) -> String {
    fingerprint(&source.split_whitespace().collect::<String>())[..12].to_owned()
}

/// The checksum that the heading states, and the text under it.
fn split(text: &str) -> Option<(&str, &str)> {
    let (stated, source) =
        text.trim_start_matches('\u{FEFF}').strip_prefix(HEADING)?.split_once(['\r', '\n'])?;
    Some((stated.trim(), source))
}

pub(super) fn edit(text: &str, request: &Request) -> Result<String, Fault> {
    let is_untouched = text.trim().is_empty()
        || split(text).is_some_and(|(stated, source)| stated == checksum(source));
    match (is_untouched, request.wanted) {
        (true, true) if missing(text) == Some(Vec::new()) => Ok(text.to_owned()),
        (true, true) => Ok(format!("{HEADING}{}\n{SOURCE}", checksum(SOURCE))),
        (true, false) => Ok(String::new()),
        (false, false) if split(text).is_some() => {
            Err("line 1: it has been edited, so delete it yourself".to_owned())
        }
        (false, true) if split(text).is_none() => {
            Err("line 1: this is another plugin, and CALC needs that name".to_owned())
        }
        (false, _) => Ok(text.to_owned()),
    }
}

pub(super) fn missing(text: &str) -> Option<Vec<String>> {
    let (stated, source) = split(text)?;
    // An edited one is the user's to keep up to date.
    let is_old = stated != checksum(SOURCE) && stated == checksum(source);
    Some(Vec::from_iter(is_old.then(|| "this version of calc".to_owned())))
}
