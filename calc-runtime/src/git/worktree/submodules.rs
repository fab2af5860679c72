//! The submodules of a worktree. They are cloned from the user's own copies, which needs no network.

use std::path::{Path, PathBuf};

use calc_core::{Project, Result};

use crate::git::command::{GITLINK, Git};

/// In a submodule: the commits that it was given, which therefore exist elsewhere.
const GIVEN: &str = "refs/calc/given";

/// The path and the commit of each submodule in the index.
pub(crate) fn gitlinks(git: &Git) -> Result<Vec<(String, String)>> {
    let link = |entry: &String| {
        let (commit, path) = entry.strip_prefix(GITLINK)?.trim_start().split_once(" 0\t")?;
        Some((path.to_owned(), commit.to_owned()))
    };
    Ok(git.names(&["ls-files", "--stage", "-z"])?.iter().filter_map(link).collect())
}

/// The paths that `.gitmodules` lists in a commit or a tree.
pub(crate) fn registered(git: &Git, tree: &str) -> Vec<String> {
    let blob = format!("{tree}:.gitmodules");
    let entries = git.names(&["config", "--blob", &blob, "-z", "--get-regexp", r"\.path$"]);
    let path = |entry: &String| Some(entry.split_once('\n')?.1.to_owned());
    entries.unwrap_or_default().iter().filter_map(path).collect()
}

fn is_repository(folder: &Path) -> bool {
    folder.join(".git").exists()
}

/// Brings each submodule to the commit that the index names. `sources` are other checkouts of the
/// project, the user's first. Returns a warning for each one that could not be.
pub(crate) fn update(git: &Git, sources: &[PathBuf]) -> Result<Vec<String>> {
    let mut warnings = Vec::new();
    if !git.folder.join(".gitmodules").exists() {
        return Ok(warnings);
    }
    for (path, commit) in gitlinks(git)? {
        let sources = sources.iter().map(|source| source.join(&path));
        let sources: Vec<_> = sources.filter(|source| is_repository(source)).collect();
        match update_one(git, &path, &commit, &sources) {
            Ok(()) if is_repository(&git.folder.join(&path)) => {
                warnings.extend(update(&Git::at(git.folder.join(&path)), &sources)?);
            }
            Ok(()) => {}
            Err(error) => {
                warnings.push(format!("the submodule {path} is not checked out: {error}"))
            }
        }
    }
    Ok(warnings)
}

fn update_one(git: &Git, path: &str, commit: &str, sources: &[PathBuf]) -> Result<()> {
    // These commands make another repository, so they must not be told of this one.
    let (git, inner) = (Git::at(&git.folder), Git::at(git.folder.join(path)));
    let give = |commit: &str| inner.run(&["update-ref", &format!("{GIVEN}/{commit}"), commit]);
    if is_repository(&inner.folder) {
        if inner.resolve("HEAD")?.as_deref() == Some(commit) {
            return Ok(());
        }
    } else if let Some(source) = sources.first() {
        let mut clone = git.command();
        clone.args(["-c", "protocol.file.allow=always", "clone", "--quiet", "--no-checkout"]);
        Project::run_git(clone.args(["--origin=origin", "--"]).arg(source).arg(path), b"")?;
        inner.resolve("HEAD")?.map(|head| give(&head)).transpose()?;
        if let Some(url) = Git::at(source).setting("remote.origin.url")? {
            inner.run(&["config", "--", "remote.origin.url", &url])?;
        }
    } else {
        // `--init` would turn the submodule on in the user's checkout too.
        let update = ["--no-literal-pathspecs", "-c", "submodule.active=.", "submodule", "update"];
        return git.run(&[&update[..], &["--quiet", "--", path]].concat()).map(drop);
    }
    let paths = sources.iter().map(|source| source.display().to_string());
    for source in paths.chain(["origin".to_owned()]) {
        if inner.resolve(commit)?.is_none() {
            // The checkout below fails if no source had it.
            let _ =
                inner.run(&["fetch", "--quiet", "--no-recurse-submodules", "--", &source, commit]);
        }
    }
    inner.run(&["checkout", "--quiet", "--detach", "--no-overwrite-ignore", commit])?;
    give(commit).map(drop)
}

/// A submodule with commits or stashes that were made in it.
pub(super) fn with_own_commits(git: &Git) -> Result<Option<String>> {
    for (path, _) in gitlinks(git)? {
        let inner = Git::at(git.folder.join(&path));
        if !is_repository(&inner.folder) {
            continue;
        }
        let given = format!("--glob={GIVEN}");
        let own =
            ["rev-list", "-1", "--exclude=refs/tags/*", "--all", "--reflog", "--not", "--remotes"];
        if !inner.run(&[&own[..], &[&given]].concat())?.is_empty() {
            return Ok(Some(path));
        } else if let Some(deeper) = with_own_commits(&inner)? {
            return Ok(Some(format!("{path}/{deeper}")));
        }
    }
    Ok(None)
}

/// Copies a submodule's commit from one checkout of the project to another that lacks it, so that
/// `git submodule update` works there. Returns whether the commit is on none of its remotes.
pub(crate) fn copy_commit(from: &Path, to: &Path, path: &str, commit: &str) -> Result<bool> {
    let (from, to) = (Git::at(from.join(path)), Git::at(to.join(path)));
    if !is_repository(&from.folder) || from.resolve(commit)?.is_none() {
        return Ok(false);
    }
    if is_repository(&to.folder) && to.resolve(commit)?.is_none() {
        let (source, pin) =
            (from.folder.to_string_lossy(), format!("{commit}:refs/calc/pins/{commit}"));
        to.run(&["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--", &source, &pin])?;
    }
    Ok(!from.run(&["rev-list", "-1", commit, "--not", "--remotes"])?.is_empty())
}
