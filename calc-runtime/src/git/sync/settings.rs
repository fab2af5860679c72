//! Three-way merging of the settings files, which are not in the journal.

use std::fs;
use std::path::Path;

use calc_core::internal::own::replace_durably;
use calc_core::internal::{is_unedited, parse_yaml, read_bytes, set_aside_as, template_of};
use calc_core::{Concern, Error, MAX_TEXT_BYTES, Project, Result, Store};

pub(super) const FILES: [&str; 3] = ["CHARTER.md", "agents.yaml", "screens.yaml"];

/// The three folders of a merge.
pub(super) struct Sides<'a> {
    /// What both had at the last sync.
    pub base: &'a Path,
    pub theirs: &'a Path,
    pub ours: &'a Path,
}

pub(super) enum Outcome {
    /// This clone's file already has all that the remote's has.
    Kept,
    Updated,
    /// Both changed the same lines. The remote's stands, and this clone's is set aside.
    Conflicted(Concern),
}

/// The file's text with plain line ends, so that how an editor saved it is no change.
fn read(folder: &Path, name: &str) -> Result<Option<String>> {
    let decode = |bytes: Vec<u8>| calc_core::internal::decode(&bytes, name);
    let text = read_bytes(&folder.join(name), MAX_TEXT_BYTES)?.map(decode).transpose()?;
    Ok(text.map(|text| text.lines().map(|line| format!("{line}\n")).collect()))
}

/// Whether the remote lacks something that this clone's file has.
pub(super) fn differ(sides: &Sides, name: &str) -> Result<bool> {
    let is_pushed = !sides.ours.join(name).is_symlink();
    let ours = read(sides.ours, name)?.filter(|_| is_pushed);
    Ok(ours.is_some() && ours != read(sides.theirs, name)?)
}

/// Whether this clone's file is gone, or was put back from its template while the remote's has edits.
pub(super) fn is_missing(sides: &Sides, name: &str) -> Result<bool> {
    let (ours, Some(theirs)) = (read(sides.ours, name)?, read(sides.theirs, name)?) else {
        return Ok(false);
    };
    Ok(ours.is_none_or(|ours| is_unedited(name, &ours) && !is_unedited(name, &theirs)))
}

pub(super) fn merge(store: &Store, sides: &Sides, name: &str) -> Result<Outcome> {
    // A link is neither pushed nor written through.
    let is_own = !sides.ours.join(name).is_symlink();
    let Some(theirs) = read(sides.theirs, name)?.filter(|_| is_own) else {
        return Ok(Outcome::Kept);
    };
    let template = template_of(name).unwrap_or_default();
    let base = read(sides.base, name)?.unwrap_or_else(|| template.to_owned());
    // A file that is new, or was put back from its template, has no local changes to keep.
    let ours = read(sides.ours, name)?.filter(|ours| !is_unedited(name, ours));
    // Going from one version's default to another's is not an edit.
    let theirs_is_unchanged =
        base == theirs || (is_unedited(name, &base) && is_unedited(name, &theirs));
    if ours.as_ref().is_some_and(|ours| *ours == theirs || theirs_is_unchanged) {
        return Ok(Outcome::Kept);
    }
    let path = sides.ours.join(name);
    let merged = match ours {
        None if is_unedited(name, &theirs) && path.exists() => return Ok(Outcome::Kept),
        None => Some(theirs.clone()),
        Some(ours) => merge_lines(sides.base, [&ours, &base, &theirs])?,
    };
    let is_sound = |text: &String| {
        *text == theirs
            || !name.ends_with(".yaml")
            || parse_yaml::<serde_json::Value>(name, text).is_ok()
    };
    if let Some(merged) = merged.filter(is_sound) {
        return replace_durably(&path, merged.as_bytes()).map(|()| Outcome::Updated);
    }
    let kept = set_aside_as(sides.ours, &path)?;
    fs::copy(&path, &kept).map_err(|cause| Error::io("copy", &path, &cause))?;
    let kept = kept.strip_prefix(sides.ours).unwrap_or(&kept).display();
    let reason = format!(
        "another clone changed the same lines first. Yours is {kept} in the clone that synced"
    );
    let concern =
        store.raise_concern(&format!("{}: an edit of {name}", store.actor().name()), &reason)?;
    replace_durably(&path, theirs.as_bytes()).map(|()| Outcome::Conflicted(concern))
}

/// Ours and theirs merged over the base, or `None` if they conflict.
fn merge_lines(scratch: &Path, versions: [&str; 3]) -> Result<Option<String>> {
    let mut git = Project::git_command(scratch);
    git.args(["merge-file", "--stdout", "--quiet"]);
    for (side, text) in ["ours", "base", "theirs"].into_iter().zip(versions) {
        replace_durably(&scratch.join(side), text.as_bytes())?;
        git.arg(side);
    }
    Ok(Project::run_git(&mut git, b"").ok())
}
