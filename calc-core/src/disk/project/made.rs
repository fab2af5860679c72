//! What the set-up made in one of the orchestrator's worktrees, which is never an agent's work.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::Project;
use crate::Result;

// Files in a worktree's git folder.
/// Which task it was made for.
pub const MADE_FOR: &str = "calc-task";
/// The untracked files that the set-up made, each ended by a NUL.
pub const MADE_FILES: &str = "calc-litter";
/// The tracked files that the set-up changed, with their stamps, as JSON.
pub const MADE_STAMPS: &str = "calc-altered";

/// A text that changes when the file does, or anything in the folder.
pub fn file_stamp(path: &Path) -> String {
    let Ok(file) = path.symlink_metadata() else { return String::new() };
    if !file.is_dir() {
        return format!("{} {} {}.{}", file.mode(), file.len(), file.mtime(), file.mtime_nsec());
    }
    let entries = fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path());
    // git rewrites a repository's index when it only reads.
    let entries = entries.filter(|entry| !entry.ends_with(".git/index"));
    let stamp =
        |entry: std::path::PathBuf| format!("{:?} {}", entry.file_name(), file_stamp(&entry));
    let mut stamps: Vec<_> = entries.map(stamp).collect();
    stamps.sort();
    crate::base::text::content_key(&[&stamps.join("\n")])
}

/// The files that the set-up made and no commit has, and those that it alone has changed.
pub fn made_files(checkout: &Path, git_folder: &Path) -> Result<Vec<String>> {
    let read = |name| fs::read_to_string(git_folder.join(name)).unwrap_or_default();
    let mut made: Vec<_> = read(MADE_FILES).split_terminator('\0').map(str::to_owned).collect();
    if !made.is_empty() {
        let mut git = Project::git_command(checkout);
        git.arg("--git-dir").arg(git_folder).args(["ls-tree", "-r", "-z", "--name-only", "HEAD"]);
        let listing = Project::run_git(&mut git, b"")?;
        let committed: HashSet<_> = listing.split('\0').collect();
        made.retain(|file| !committed.contains(file.trim_end_matches('/')));
    }
    let altered: BTreeMap<String, String> =
        serde_json::from_str(&read(MADE_STAMPS)).unwrap_or_default();
    let is_as_left = |(path, stamp): &(String, String)| file_stamp(&checkout.join(path)) == *stamp;
    made.extend(altered.into_iter().filter(is_as_left).map(|(path, _)| path));
    Ok(made)
}
