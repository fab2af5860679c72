//! Checking that the place a finding points to exists in the work under review.

use super::ReviewLink;
use super::sensitive::LARGE_FILE_BYTES;
use crate::Result;
use crate::base::text;
use crate::domain::task::evidence::short;
use crate::kernel::reader::Reader;

/// The path that a location starts with, and its first line. Prose has neither.
pub fn parse(location: &str) -> Option<(&str, Option<usize>)> {
    let location = location.trim().trim_start_matches('`');
    let end = location.find([':', '#', '`', ',', ' ']).unwrap_or(location.len());
    let (path, rest) = location.split_at(end);
    let rest = rest.trim_start_matches(['`', ',']);
    let number = [":", "#L", " line ", " lines "].iter().find_map(|mark| rest.strip_prefix(mark));
    let digits = number.and_then(|it| it.split(|c: char| !c.is_ascii_digit()).next());
    let line = digits.filter(|it| !it.is_empty()).map(|it| it.parse().unwrap_or(usize::MAX));
    let extension = path.rsplit_once('.').map(|(_, extension)| extension).unwrap_or_default();
    let has_extension = extension.starts_with(char::is_alphabetic)
        && extension.chars().all(|c| c.is_ascii_alphanumeric());
    // Without a line, `Invoice.total` is more likely a name in the code.
    let is_file = has_extension && (path.contains('/') || (2..=4).contains(&extension.len()));
    let has_line = line.is_some() && (has_extension || rest.starts_with(':'));
    ((is_file || has_line) && !path.is_empty() && !path.contains('*')).then_some((path, line))
}

/// Why the location is not in the pinned commit, if it names a file or a line that is not.
pub(super) fn fault(reader: &Reader, pair: &ReviewLink, location: &str) -> Result<Option<String>> {
    let (Some(head), Some(git), Some(inspector), Some((typed, line))) =
        (&pair.head, reader.workspace.repository(), reader.workspace.inspector(), parse(location))
    else {
        return Ok(None);
    };
    if git.resolve(head)?.is_none() {
        return Ok(None);
    }
    let located = reader.workspace.locate(typed)?.path;
    let in_diff = typed.strip_prefix("a/").or(typed.strip_prefix("b/"));
    let is_meant = |file: &&String| {
        let mut spellings = [typed, &located].into_iter().chain(in_diff);
        spellings.any(|name| format!("/{file}").ends_with(&format!("/{name}")))
    };
    let mut found = None;
    // A finding may be about a file that the work deletes.
    for commit in std::iter::once(head).chain(&pair.base) {
        let files = inspector.files_at(commit)?;
        // A name with a space in it is not what `parse` took it for.
        if files.iter().any(|file| file.len() > typed.len() && location.contains(file)) {
            return Ok(None);
        }
        for file in files.iter().filter(is_meant).take(20) {
            let text = inspector.text_at(commit, file, LARGE_FILE_BYTES)?;
            found = found.max(Some(text.map_or(usize::MAX, |text| text.lines().count())));
        }
        if found.is_some() {
            break;
        }
    }
    let (name, at) = (text::one_line(typed, 200), short(head));
    Ok(match (found, line) {
        (None, _) => Some(format!("there is no file {name} at commit {at}")),
        (Some(count), Some(line)) if line > count.max(1) => {
            Some(format!("{name} has only {} at commit {at}", text::counted(count as u64, "line")))
        }
        _ => None,
    })
}
