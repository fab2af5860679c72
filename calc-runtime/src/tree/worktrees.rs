//! Changes to a file that another checkout of the project has, and this one lacks.

use std::path::{Path, PathBuf};

use calc_core::{Project, Workspace};

use super::state::{Author, State};
use super::{STATE, disk, folder_of};
use crate::presence::load;

/// Each costs up to two git commands, the first time that a session meets a file.
const MAX_ASKED: usize = 8;

/// The main checkout and the linked worktrees, each with git's name for it.
pub(crate) fn checkouts(project: &Project) -> Vec<(Option<String>, PathBuf)> {
    let linked = project.git_folder().and_then(|git| git.join("worktrees").read_dir().ok());
    let names = linked
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| entry.file_name().into_string().ok());
    let with_top =
        |name: Option<String>| project.checkout_of(name.as_deref()).map(|top| (name, top));
    [None].into_iter().chain(names.map(Some)).filter_map(with_top).collect()
}

pub(crate) fn label(worktree: Option<&str>) -> String {
    worktree.map_or("the main checkout".to_owned(), |name| format!("the worktree {name}"))
}

/// The other checkouts with unlanded changes to `path`, each with the agent that made them if a hook saw it.
pub(crate) fn with_unlanded_changes(
    project: &Project,
    path: &str,
) -> Vec<(Option<String>, Option<Author>)> {
    let mut others = checkouts(project);
    others.retain(|(_, top)| top != project.checkout() && top.join(".git").exists());
    if others.is_empty() {
        return Vec::new();
    }
    let here = disk::content(project.checkout(), path);
    others.retain(|(_, top)| disk::content(top, path) != here);
    others.sort_by_cached_key(|(_, top)| std::cmp::Reverse(disk::last_change(&top.join(path))));
    let head = project.repository().and_then(|git| git.head().ok()?);
    let prints = |top: &Path, arguments: &[&str]| {
        let output =
            Project::run_git(Project::git_command(top).args(arguments).args(["--", path]), b"");
        output.is_ok_and(|output| !output.is_empty())
    };
    let has_changes = |(name, top): &(Option<String>, PathBuf)| {
        // What the main checkout has committed has landed.
        let unmerged =
            head.as_ref().filter(|_| name.is_some()).map(|head| format!("{head}...HEAD"));
        prints(top, &["status", "--porcelain"])
            || unmerged.is_some_and(|range| {
                let landed = Project::find(project.root())
                    .ok()
                    .and_then(|main| main.repository()?.head().ok()?);
                let options = [
                    "rev-list",
                    "-1",
                    "--right-only",
                    "--cherry-pick",
                    "--no-merges",
                    &range,
                    "--not",
                ];
                prints(top, &[&options[..], &Vec::from_iter(landed.as_deref())].concat())
            })
    };
    let author = |top: &Path| {
        let folder = folder_of(project, top).ok()?;
        let mut state: State = load(&folder.join(STATE))?;
        state.read_archive(&folder);
        state.versions.into_iter().rfind(|version| version.path == path)?.by
    };
    others
        .into_iter()
        .take(MAX_ASKED)
        .filter(has_changes)
        .map(|(name, top)| (name, author(&top)))
        .collect()
}
