//! The project's files and repository, as far as the rules need to know them.

use serde::{Deserialize, Serialize};

use crate::kernel::reader::Reader;
use crate::{Error, ErrorCode, Result, Timestamp};

choice! {
    /// What a path names.
    pub enum PathKind as "kind of path" {
        /// A file.
        File = "file",
        /// A folder.
        Folder = "folder",
        /// Nothing yet.
        Missing = "missing",
    }
}

/// A path in the canonical form that is the same for every agent and worktree.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Place {
    /// From the project's root, with `/` between names; `.` is the root. Absolute if outside it.
    pub path: String,
    /// What is there.
    pub kind: PathKind,
    /// The linked worktree that it was named in; `None` for the main checkout.
    pub worktree: Option<String>,
}

impl Place {
    /// A path that is already in canonical form.
    pub fn new(path: impl Into<String>, kind: PathKind) -> Self {
        Self { path: path.into(), kind, worktree: None }
    }

    #[doc(hidden)]
    pub fn is_inside(&self) -> bool {
        !self.path.starts_with('/') && self.path.split('/').next() != Some("..")
    }
}

output! {
    /// A file as CALC saw it.
    pub struct FileEvidence {
        /// From the project's root.
        path: String,
        /// In bytes.
        size: u64,
        /// The SHA-256 of its content, in hex.
        sha256: String,
    }
}

impl FileEvidence {
    /// What a [`Workspace`](crate::Workspace) saw.
    pub fn new(path: impl Into<String>, size: u64, sha256: impl Into<String>) -> Self {
        Self { path: path.into(), size, sha256: sha256.into() }
    }
}

/// Given the bytes of a file, returns those to add to it.
pub type Addition<'a> = &'a mut dyn FnMut(&[u8]) -> Result<Vec<u8>>;

fn no_folder(path: &str) -> Error {
    let message = format!("{path} cannot be written: this store has no project folder");
    Error::new(ErrorCode::Refused, message, "Open the store in a project.")
}

/// Where the rules get facts about the outside. Each method's default is that of an empty project
/// with no repository. Paths, but for the one given to `locate`, are those of a [`Place`].
pub trait Workspace: Send + Sync + std::fmt::Debug {
    /// The canonical form of a path as the caller typed it. It may hold glob characters.
    fn locate(&self, typed: &str) -> Result<Place> {
        let mut names: Vec<&str> = Vec::new();
        for name in typed.split('/').filter(|name| !matches!(*name, "" | ".")) {
            match names.last() {
                Some(last) if name == ".." && *last != ".." => drop(names.pop()),
                _ => names.push(name),
            }
        }
        let root = if typed.starts_with('/') {
            "/"
        } else if names.is_empty() {
            "."
        } else {
            ""
        };
        Ok(Place::new(format!("{root}{}", names.join("/")), PathKind::Missing))
    }

    /// Like `locate`, for a path from the top of the caller's checkout.
    fn locate_from_root(&self, path: &str) -> Result<Place> {
        self.locate(path)
    }

    /// Whether `A.txt` and `a.txt` are one file.
    fn ignores_case(&self) -> bool {
        false
    }

    /// The name of the linked worktree that the caller is in; `None` in the main checkout.
    fn worktree(&self) -> Option<String> {
        None
    }

    /// The branch that is checked out in the named linked worktree, or else in the main checkout.
    fn branch(&self, _worktree: Option<&str>) -> Option<String> {
        None
    }

    /// The size and hash of a file: in the named worktree while it exists, or else in the main checkout.
    fn fingerprint(&self, _path: &str, _worktree: Option<&str>) -> Result<Option<FileEvidence>> {
        Ok(None)
    }

    /// The files that a path or a glob names, each with its size in bytes.
    fn files(&self, _pattern: &str) -> Vec<(String, u64)> {
        Vec::new()
    }

    /// The bytes of a file, or `None` if there is no such file.
    fn read(&self, _path: &str) -> Result<Option<Vec<u8>>> {
        Ok(None)
    }

    /// Like `read`, for a file of up to `limit` bytes, which may be outside the project.
    fn read_large(&self, path: &str, _limit: usize) -> Result<Option<Vec<u8>>> {
        self.read(path)
    }

    /// When a file was last written.
    fn modified(&self, _path: &str) -> Option<Timestamp> {
        None
    }

    /// The bytes of a file that the caller named, which may be anywhere, unless past `limit`.
    fn read_named(&self, _typed: &str, _limit: usize) -> Result<Option<Vec<u8>>> {
        Ok(None)
    }

    /// What is in a folder that the caller named, each by its name alone, in order.
    fn list_named(&self, _typed: &str) -> Result<Vec<Place>> {
        Ok(Vec::new())
    }

    /// Replaces a file.
    fn write(&self, path: &str, _bytes: &[u8]) -> Result<()> {
        Err(no_folder(path))
    }

    /// Makes a file and its folders, unless it exists. Says whether it did.
    fn create(&self, path: &str, _bytes: &[u8]) -> Result<bool> {
        Err(no_folder(path))
    }

    /// Adds to the end of a file while no other caller can, and returns the file as read back.
    fn append(&self, path: &str, _addition: Addition) -> Result<Vec<u8>> {
        Err(no_folder(path))
    }

    #[doc(hidden)]
    fn inspector(&self) -> Option<&dyn super::inspector::Inspector> {
        None
    }

    /// The project's repository, if it has one.
    fn repository(&self) -> Option<&dyn Repository> {
        None
    }
}

/// Version control. Commits are named by their full hash.
pub trait Repository {
    /// The commit that is checked out; `None` before the first one.
    fn head(&self) -> Result<Option<String>>;

    /// The commit that a revision names, if there is one.
    fn resolve(&self, revision: &str) -> Result<Option<String>>;

    /// The first parent of a commit.
    fn parent(&self, commit: &str) -> Result<Option<String>>;

    /// Whether any branch, tag or checkout still holds the commit.
    fn is_reachable(&self, commit: &str) -> Result<bool>;

    /// The files that differ from the checked-out commit, new ones included.
    fn uncommitted(&self) -> Result<Vec<String>>;

    /// Commits these files on top of the checked-out commit, leaving the checkout untouched.
    fn snapshot(&self, files: &[String]) -> Result<String>;

    /// Keeps a commit from being collected as garbage.
    fn pin(&self, commit: &str) -> Result<()>;

    /// The files that differ between two commits. No base stands for an empty project.
    fn changed_files(&self, base: Option<&str>, head: &str) -> Result<Vec<String>>;

    /// The whole difference between two commits, as a patch.
    fn diff(&self, base: Option<&str>, head: &str) -> Result<String>;

    /// The address that the checked-out branch is pushed to, and the branch's name.
    fn remote(&self) -> Option<(String, String)> {
        None
    }
}

/// The workspace of a store that belongs to no project.
#[derive(Debug)]
pub(crate) struct Detached;

impl Workspace for Detached {}

impl Reader<'_> {
    pub fn locate(&self, typed: &str) -> Result<Place> {
        if typed.trim().is_empty() || typed.contains(char::is_control) || typed.len() > 4096 {
            let message = format!("{:?} is not a path", crate::base::text::clip(typed, 80));
            return Err(Error::invalid(message, "Name a file, a folder or a glob."));
        }
        self.observe(format!("path {typed}"), || self.workspace.locate(typed))
    }

    pub fn locate_inside(&self, typed: &str) -> Result<Place> {
        let place = self.locate(typed)?;
        if place.is_inside() {
            return Ok(place);
        }
        let message = format!("{typed} is outside the project");
        Err(Error::invalid(message, "Name a path inside the project or one of its worktrees."))
    }

    /// The canonical form of each path, without repeats.
    pub fn paths(&self, typed: &[String]) -> Result<Vec<String>> {
        let located = typed.iter().map(|path| Ok(self.locate(path)?.path));
        let mut paths = Vec::new();
        crate::base::text::add_new(&mut paths, located.collect::<Result<Vec<_>>>()?);
        Ok(paths)
    }

    pub fn worktree(&self) -> Result<Option<String>> {
        self.observe("worktree", || Ok(self.workspace.worktree()))
    }
}
