//! The links between a project and its worktrees, which are absolute paths that a move breaks.

use std::fs;
use std::path::{Path, PathBuf};

use calc_core::{Check, Project};

use super::{Worktree, git_folder_of, linked};
use crate::git::command::listed;

impl Worktree {
    fn has_broken_link(&self, recorded: &Path) -> bool {
        git_folder_of(&self.path).is_none()
            || recorded.canonicalize().ok().as_ref() != Some(&self.path)
            || self.store_link().is_some_and(|link| !link.exists())
    }

    /// Unlike `git worktree repair`, it leaves alone the worktrees of a project that this is a copy of.
    pub(super) fn repair_links(&self, recorded: &Path) {
        let dot_git = self.path.join(".git");
        // CALC's own commands name both folders, so they work even if these writes fail.
        if git_folder_of(&self.path).is_none() && !dot_git.is_dir() && !dot_git.is_symlink() {
            let _ = fs::write(&dot_git, format!("gitdir: {}\n", self.git_folder.display()));
        }
        if recorded.canonicalize().ok().as_ref() != Some(&self.path) {
            let _ = self.write_marker("gitdir", &format!("{}\n", dot_git.display()));
        }
        let dangling = self.store_link().filter(|link| !link.exists());
        if let Some((link, store)) = dangling.zip(self.project.store()) {
            let _ = fs::remove_file(&link).and_then(|()| std::os::unix::fs::symlink(store, link));
        }
    }
}

/// Where a checkout is now: where it was, or moved along with the project.
fn locate(project: &Project, git_folder: &Path, recorded: &Path) -> Option<PathBuf> {
    let name = Path::new("worktrees").join(git_folder.file_name()?);
    let is_it = |place: &PathBuf| match git_folder_of(place) {
        Some(found) => found == git_folder,
        None => fs::read_to_string(place.join(".git"))
            .is_ok_and(|pointer| Path::new(pointer.trim_end()).ends_with(&name)),
    };
    let tails = recorded.ancestors().skip(1).filter_map(|top| recorded.strip_prefix(top).ok());
    let beside = super::parent_folders(project).into_iter().flatten();
    let tops: Vec<_> =
        project.root().ancestors().take(3).map(Path::to_owned).chain(beside).collect();
    let moved = tails.flat_map(|tail| tops.iter().map(move |top| top.join(tail)));
    [recorded.to_owned()].into_iter().chain(moved).find(is_it)?.canonicalize().ok()
}

/// Says nothing unless a link is broken.
pub(crate) fn check(project: &Project, fix: bool) -> Option<Check> {
    let (mut broken, mut mended) = (Vec::new(), Vec::new());
    for (git_folder, recorded) in linked(project) {
        let Some(path) = locate(project, &git_folder, &recorded) else { continue };
        let worktree = Worktree::new(project, path, git_folder);
        if !worktree.has_broken_link(&recorded) {
            continue;
        }
        if fix {
            worktree.repair_links(&recorded);
        }
        let now = linked(project).find(|(folder, _)| *folder == worktree.git_folder)?.1;
        let found = if worktree.has_broken_link(&now) { &mut broken } else { &mut mended };
        found.push(worktree.path.display().to_string());
    }
    const NAME: &str = "worktrees";
    if broken.is_empty() {
        let detail = format!("mended the links of {}", listed(&mended));
        return (!mended.is_empty()).then(|| Check::passed(NAME, detail));
    }
    let next = if fix { "Check that you can write there." } else { "Run `calc doctor --fix`." };
    Some(Check::failed(NAME, format!("a move broke the links of {}. {next}", listed(&broken))))
}
