//! Finding a project's checkouts and its store, without running git.

use std::fs;
use std::path::{Path, PathBuf};

use crate::disk::paths;
use crate::fs::nofollow::STORE_NAMES;
use crate::{Error, ErrorCode, Result};

mod append;
pub(crate) mod git;
mod inspector;
pub(crate) mod made;
mod tree;

/// In a git folder that is not inside its main checkout: the path of that checkout.
pub(crate) const ROOT_POINTER: &str = "calc-root";

/// A project folder, seen from somewhere inside it or inside one of its worktrees.
#[derive(Debug, Clone)]
pub struct Project {
    pub(super) start: PathBuf,
    pub(super) checkout: PathBuf,
    root: PathBuf,
    pub(super) git: Option<GitFolders>,
}

#[derive(Debug, Clone)]
pub(super) struct GitFolders {
    /// Holds this checkout's `HEAD` and index.
    pub own: PathBuf,
    /// Holds the objects and branches that every worktree shares.
    pub common: PathBuf,
}

pub(crate) fn is_store(folder: &Path) -> bool {
    folder.join(paths::MARKER).is_file() || folder.join("journal/000001.jsonl").is_file()
}

fn store_in(root: &Path) -> Option<PathBuf> {
    STORE_NAMES.iter().map(|name| root.join(name)).find(|folder| is_store(folder))
}

/// The path that a one-line file names, after an optional prefix.
pub(super) fn follow(pointer: &Path, prefix: &str) -> Option<PathBuf> {
    let text = fs::read_to_string(pointer).ok()?;
    let target = text.strip_prefix(prefix)?.trim_end_matches(['\r', '\n']);
    pointer.parent()?.join(target).canonicalize().ok()
}

impl GitFolders {
    /// The git folders of the checkout whose top is `folder`.
    pub(super) fn at(folder: &Path) -> Option<Self> {
        let dot_git = folder.join(".git");
        let is_folder = dot_git.metadata().ok()?.is_dir();
        let own = if is_folder { dot_git } else { follow(&dot_git, "gitdir: ")? };
        // A store is a repository too, but it is never the project.
        if !own.join("HEAD").is_file() || (!is_folder && is_store(folder)) {
            return None;
        }
        let common = follow(&own.join("commondir"), "").unwrap_or_else(|| own.clone());
        Some(Self { own, common })
    }

    fn main_checkout(&self, checkout: &Path) -> PathBuf {
        let parent = self.common.parent().unwrap_or(&self.common);
        if self.common.ends_with(".git") {
            return parent.to_owned();
        }
        // A bare repository has no main checkout. Its store is where it was first made: in the
        // repository itself, or in the folder whose `.git` file names it.
        let is_top = || follow(&parent.join(".git"), "gitdir: ").as_ref() == Some(&self.common);
        let places = [
            (self.own == self.common).then(|| checkout.to_owned()),
            follow(&self.common.join(ROOT_POINTER), "").filter(|_| self.own != self.common),
            Some(self.common.clone()),
            is_top().then(|| parent.to_owned()),
        ];
        let mut places = places.into_iter().flatten();
        let with_store = places.clone().find(|place| store_in(place).is_some());
        with_store.or_else(|| places.next()).unwrap_or_default()
    }

    /// The name that git has for a linked worktree.
    pub(super) fn worktree(&self) -> Option<String> {
        let name = self.own.file_name().filter(|_| self.own != self.common)?;
        Some(name.to_string_lossy().into_owned())
    }

    fn is_submodule(&self) -> bool {
        self.common.ancestors().any(|folder| folder.ends_with(".git/modules"))
    }
}

impl Project {
    /// The project that holds the folder `start`. It may have no store yet.
    pub fn find(start: impl AsRef<Path>) -> Result<Self> {
        let typed = start.as_ref();
        let start = typed.canonicalize().ok().filter(|start| start.is_dir()).ok_or_else(|| {
            let message = format!("{} is not a folder", typed.display());
            Error::invalid(message, "Name a folder inside the project.")
        })?;
        let project = |checkout: &Path, root: PathBuf, git| Self {
            start: start.clone(),
            checkout: checkout.to_owned(),
            root,
            git,
        };
        let mut innermost = None;
        for folder in start.ancestors() {
            if let Some(git) = GitFolders::at(folder) {
                let is_submodule = git.is_submodule();
                let found = project(folder, git.main_checkout(folder), Some(git));
                if found.store().is_some() {
                    return Ok(found);
                }
                innermost.get_or_insert(found);
                if !is_submodule {
                    break;
                }
            } else if store_in(folder).is_some() {
                return Ok(project(folder, folder.to_owned(), None));
            }
        }
        Ok(innermost.unwrap_or_else(|| project(&start, start.clone(), None)))
    }

    /// Like `find`, but outside any repository or store, the root is the folder that contains
    /// `inner`.
    pub(crate) fn find_holding(start: &Path, inner: &str) -> Result<Self> {
        let found = Self::find(start)?;
        let top = found.start.ancestors().find(|folder| folder.join(inner).is_dir());
        Ok(match top.filter(|_| found.git.is_none() && found.store().is_none()) {
            Some(top) => Self { checkout: top.to_owned(), root: top.to_owned(), ..found.clone() },
            None => found,
        })
    }

    /// The top of the main checkout, where the store lives.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The top of the checkout that the caller is in: the root, or a linked worktree.
    pub fn checkout(&self) -> &Path {
        &self.checkout
    }

    /// The git folder that all checkouts share; `None` outside a repository.
    pub fn git_folder(&self) -> Option<&Path> {
        self.git.as_ref().map(|git| git.common.as_path())
    }

    /// The store's folder, if there is a store.
    pub fn store(&self) -> Option<PathBuf> {
        store_in(&self.root)
    }

    /// The store's folder, or an error that says how to get one.
    pub fn required_store(&self) -> Result<PathBuf> {
        self.store().ok_or_else(|| {
            let had_one = self.git_folder().is_some_and(|git| git.join("calc").is_dir());
            let hint = match had_one {
                true => "It was deleted. Run `calc init` to restore it from its history.",
                false => "Run `calc install` to create one and connect your agents to it.",
            };
            let message = format!("there is no CALC store in {}", self.root.display());
            Error::new(ErrorCode::NoStore, message, hint)
        })
    }

    /// Lets a worktree's agent find the board by its usual name. Commands work without the link.
    pub(crate) fn link(&self, store: &Path) {
        if let Some(name) = store.file_name().filter(|_| self.checkout != self.root) {
            let _ = std::os::unix::fs::symlink(store, self.checkout.join(name));
        }
    }
}
