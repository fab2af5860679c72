//! Releasing the commits that were pinned for tasks which closed long ago.

use calc_core::internal::AcceptedWork;
use calc_core::{Project, Result, Store};

use super::command::{ABSENT, Git, MAX_PATHS};

const PINS: &str = "refs/calc/pins";
const USERS_REFS: [&str; 3] = ["--branches", "--tags", "--remotes"];

/// Returns how many were released. A pin that no task names is kept: it may hold abandoned work.
pub(crate) fn release(store: &Store, project: &Project) -> Result<usize> {
    if project.git_folder().is_none() {
        return Ok(0);
    }
    let git = Git::at(project.checkout());
    let pinned = git.lines(&["for-each-ref", "--format=%(objectname)", PINS])?;
    if pinned.is_empty() {
        return Ok(0);
    }
    let (spent, mut deletions) = (store.spent_commits()?, Vec::new());
    let is_only_copy =
        |commit: &str, work: &AcceptedWork| !has_another_copy(&git, commit, work).unwrap_or(false);
    let kept = pinned.iter().filter_map(|commit| Some((commit, spent.get(commit)?.as_ref()?)));
    let kept: Vec<_> = kept.filter(|(commit, work)| is_only_copy(commit, work)).collect();
    for commit in pinned.iter().filter(|commit| spent.contains_key(*commit)) {
        // Without its base, work that is kept could not be read as a diff.
        if !kept.iter().any(|(it, work)| *it == commit || work.base.as_ref() == Some(commit)) {
            deletions.push(format!("delete {PINS}/{commit}\n"));
        }
    }
    git.feed(&["update-ref", "--stdin"], &deletions.concat()).map(|_| deletions.len())
}

/// Whether a branch has the commit, the commit that it landed as, or each file as the work left it.
fn has_another_copy(git: &Git, commit: &str, work: &AcceptedWork) -> Result<bool> {
    for copy in [commit].into_iter().chain(work.landed_as.as_deref()) {
        let unheld = git.run(&[&["rev-list", "-1", copy, "--not"], &USERS_REFS[..]].concat());
        if unheld.is_ok_and(|unheld| unheld.is_empty()) {
            return Ok(true);
        }
    }
    let Some(base) = &work.base else { return Ok(false) };
    let mut written = git.differences(base, commit)?;
    written.retain(|file| file.new_mode != ABSENT);
    for files in written.chunks(MAX_PATHS) {
        let mut log = vec!["log", "--format=", "--raw", "--no-abbrev", "--no-renames", "-m"];
        log.extend(USERS_REFS.into_iter().chain(["--no-follow", "--not", base, "--"]));
        log.extend(files.iter().map(|file| file.path.as_str()));
        let versions = git.run(&log)?;
        if !files.iter().all(|file| versions.contains(&file.new)) {
            return Ok(false);
        }
    }
    Ok(true)
}
