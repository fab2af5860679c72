//! Finding the files that a checkout would lose by moving to another commit.
//!
//! git makes this check too, but it overwrites ignored files, and settings can blind it to others.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use calc_core::{Error, Project, Result};

use super::command::{ABSENT, Difference, GITLINK, Git, split_names};

/// The ignored, untracked and uncommitted files in `checkout` that going from `from` to `to` touches.
pub(super) fn files_in_the_way(checkout: &Git, from: &str, to: &str) -> Result<Vec<String>> {
    let differences = checkout.differences(from, to)?;
    let (added, tracked): (Vec<_>, Vec<_>) =
        differences.iter().partition(|changed| changed.old_mode == ABSENT);
    let mut found: BTreeSet<String> = edited(checkout, &tracked)?.into_iter().collect();

    let staged = checkout.names(&["diff-index", "--cached", "--name-only", "-z", "HEAD", "--"])?;
    let touched: HashSet<_> = differences.iter().map(|changed| &changed.path).collect();
    found.extend(staged.into_iter().filter(|path| touched.contains(path)));

    let replaced: HashSet<_> = tracked.iter().map(|changed| Path::new(&changed.path)).collect();
    let top = &checkout.folder;
    for changed in &added {
        let path = Path::new(&changed.path);
        let is_file = |path: &&Path| top.join(path).symlink_metadata().is_ok_and(|it| !it.is_dir());
        match path.ancestors().filter(is_file).last() {
            Some(file) if replaced.contains(file) => {}
            Some(file) => drop(found.insert(file.display().to_string())),
            None if changed.new_mode == GITLINK => {}
            None => files_under(top, path, &replaced, &mut found),
        }
    }
    for changed in tracked.iter().filter(|changed| ![ABSENT, GITLINK].contains(&&*changed.new_mode))
    {
        // A folder that stands where a file is to be written.
        files_under(top, Path::new(&changed.path), &replaced, &mut found);
    }
    Ok(found.into_iter().collect())
}

fn files_under(top: &Path, folder: &Path, except: &HashSet<&Path>, found: &mut BTreeSet<String>) {
    if !top.join(folder).symlink_metadata().is_ok_and(|folder| folder.is_dir()) {
        return;
    }
    for entry in std::fs::read_dir(top.join(folder)).into_iter().flatten().flatten() {
        let path = folder.join(entry.file_name());
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            files_under(top, &path, except, found);
        } else if !except.contains(path.as_path()) {
            found.insert(path.display().to_string());
        }
    }
}

/// Compares contents through a new index, which has no `assume-unchanged` marks or cached times.
fn edited(checkout: &Git, tracked: &[&Difference]) -> Result<Vec<String>> {
    if tracked.is_empty() {
        return Ok(Vec::new());
    }
    let scratch = tempfile::tempdir();
    let scratch = scratch.map_err(|cause| Error::io("write", &std::env::temp_dir(), &cause))?;
    let git = |arguments: &[&str], input: &str| {
        let mut git = checkout.command();
        git.env("GIT_INDEX_FILE", scratch.path().join("index"));
        git.args(["-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false"]);
        Project::run_git(git.args(arguments), input.as_bytes())
    };
    let entry = |file: &&Difference| format!("{} {}\t{}\0", file.old_mode, file.old, file.path);
    git(&["update-index", "-z", "--index-info"], &tracked.iter().map(entry).collect::<String>())?;
    git(&["update-index", "-q", "--ignore-submodules", "--refresh"], "")?;
    let compare = ["diff-files", "--name-only", "-z", "--diff-filter=MT", "--ignore-submodules"];
    Ok(split_names(&git(&compare, "")?))
}
