//! Further facts about a project, by which a claim is checked and one author's work is told apart.

use super::workspace::Workspace;
use crate::{Result, Timestamp};

/// What is at a path. A symlink is neither a file nor a folder.
#[derive(Debug, Clone, Copy)]
pub struct Entry {
    pub is_file: bool,
    pub is_folder: bool,
    pub size: u64,
    /// When it was last written or moved, by the clock of [`Inspector::file_clock`].
    pub changed_at: Timestamp,
}

/// A commit in the history of some work.
#[derive(Debug, Clone)]
pub struct Commit {
    pub hash: String,
    pub parents: Vec<String>,
    /// The files that it changed; none for a merge.
    pub files: Vec<String>,
    /// The project's main line has it, and it was not made in this checkout.
    pub is_upstream: bool,
}

/// Which branches count as the project's main line.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum MainLine {
    /// The branch of the main checkout, which is where work lands.
    LandingBranch,
    /// That, and the default branches of the repository and its remotes.
    AnyDefault,
}

/// Only a project on disk has one. The methods that return a `Result` need a repository.
pub trait Inspector {
    /// The time that a file written now would get. The store's clock may be another machine's.
    fn file_clock(&self) -> Option<Timestamp>;

    /// What is at a path of the named linked worktree, or else of the main checkout.
    fn entry(&self, path: &str, worktree: Option<&str>) -> Option<Entry>;

    /// The project as it is seen from the named linked worktree, if that is still there.
    fn linked(&self, worktree: &str) -> Option<Box<dyn Workspace>>;

    /// Whether a merge is under way in the caller's checkout.
    fn is_merging(&self) -> bool;

    /// Whether it is certain that nothing in the project has this path, or a path that ends in it.
    fn lacks(&self, typed: &str) -> bool;

    /// The files that git neither tracks nor ignores. Another repository's name ends in a slash.
    fn untracked(&self) -> Result<Vec<String>>;

    /// Those of these files that git ignores.
    fn ignored(&self, files: &[&str]) -> Result<Vec<String>>;

    /// The path of every file in a commit.
    fn files_at(&self, commit: &str) -> Result<Vec<String>>;

    /// A file's text in a commit, unless it has no such file of at most `limit` bytes.
    fn text_at(&self, commit: &str, path: &str, limit: u64) -> Result<Option<String>>;

    /// Whether a commit has this file just as the caller's checkout does.
    fn is_same_at(&self, commit: &str, path: &str) -> Result<bool>;

    /// Whether `ancestor` is `commit` or in its history.
    fn contains(&self, commit: &str, ancestor: &str) -> Result<bool>;

    /// When a commit was made, rounded down to the second.
    fn committed_at(&self, commit: &str) -> Result<Option<Timestamp>>;

    /// The commits of `head` that `base` lacks, parents first.
    fn commits(&self, base: Option<&str>, head: &str, main: MainLine) -> Result<Vec<Commit>>;

    /// The latest commit of `head` that the project's main line has, if it has another branch.
    fn fork_point(&self, head: &str) -> Result<Option<String>>;

    /// A commit with the changes of both, unless they conflict.
    fn merged(&self, one: &str, other: &str) -> Result<Option<String>>;

    /// A commit on top of `base` in which each file is as the commit paired with it has it.
    fn overlaid(&self, base: Option<&str>, files: &[(&str, &str)]) -> Result<String>;
}
