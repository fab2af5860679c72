//! CALC's worktrees: finding, making and removing them.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use calc_core::internal::{MADE_FOR, create_folder, remove_folder};
use calc_core::{Error, ErrorCode, Project, Repository, Result, Task};

use super::command::Git;

mod commit;
mod contents;
pub(crate) mod links;
mod scratch;
pub(crate) mod submodules;

pub(crate) use scratch::Scratch;

// Files in a worktree's git folder.
/// The name of its branch. It is written first, so without `MADE_FOR` the worktree is half made.
const BRANCH: &str = "calc-branch";
/// The commit that the task's own work builds on.
const BASE: &str = "calc-base";
/// That the set-up has succeeded.
const PREPARED: &str = "calc-prepared";

/// Ends the name of a checkout that was found safe to delete, and is being deleted.
const DISCARDED: &str = "calc-discarded";

/// Held while a worktree is added or removed, because git then reads every other worktree's files.
static WORKTREE_LIST: Mutex<()> = Mutex::new(());

/// The branch that the orchestrator keeps a task's work on. The first release did not record it.
pub(crate) fn branch_of(task: &Task) -> String {
    task.work_branch.clone().unwrap_or_else(|| format!("calc/{}", task.id))
}

pub(crate) fn is_task_branch(branch: &str) -> bool {
    branch.starts_with("calc/T-") || branch.starts_with("calc-T-")
}

/// A name that no branch has. git cannot make `calc/T-001` while a branch is called `calc`.
fn free_branch(git: &Git, name: &str) -> Result<String> {
    let taken = git.lines(&["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"])?;
    let is_under = |inner: &str, outer: &str| Path::new(inner).starts_with(outer);
    let is_free = |name: &String| !taken.iter().any(|it| is_under(name, it) || is_under(it, name));
    let numbered = (2..).map(|number| format!("calc-{name}-{number}"));
    let mut names = [format!("calc/{name}"), format!("calc-{name}")].into_iter().chain(numbered);
    Ok(names.find(is_free).unwrap_or_default())
}

/// Each linked worktree's git folder, and where git believes its checkout to be.
fn linked(project: &Project) -> impl Iterator<Item = (PathBuf, PathBuf)> {
    let entries = project.git_folder().and_then(|git| fs::read_dir(git.join("worktrees")).ok());
    entries.into_iter().flatten().flatten().filter_map(|entry| {
        let pointer = fs::read_to_string(entry.path().join("gitdir")).ok()?;
        Some((entry.path(), entry.path().join(pointer.trim_end()).parent()?.to_owned()))
    })
}

/// A checkout that has a branch checked out, or is in the middle of rebasing it.
#[derive(Debug)]
pub(crate) struct Checkout {
    pub path: PathBuf,
    pub git_folder: PathBuf,
}

pub(crate) fn checkouts_of(project: &Project, branch: &str) -> Result<Vec<Checkout>> {
    let main = project.git_folder().filter(|git| *git != project.root());
    let main = main.map(|git| (git.to_owned(), project.root().to_owned()));
    let (mut found, name) = (Vec::new(), format!("refs/heads/{branch}"));
    for (git_folder, path) in main.into_iter().chain(linked(project)) {
        let read = |file: &str| fs::read_to_string(git_folder.join(file)).unwrap_or_default();
        let Ok(path) = path.canonicalize() else { continue };
        let has_it = match read("HEAD").trim_end().strip_prefix("ref: ") {
            // With the reftable format, only git can read HEAD.
            Some("refs/heads/.invalid") => {
                Git::of_worktree(&path, &git_folder).current_branch()?.as_deref() == Some(branch)
            }
            head => head == Some(&name),
        };
        let rebased = ["rebase-merge/head-name", "rebase-apply/head-name"].map(read);
        if has_it || rebased.iter().any(|head| head.trim_end() == name) {
            found.push(Checkout { path, git_folder });
        }
    }
    Ok(found)
}

/// What git is in the middle of, in the checkout with this git folder.
pub(crate) fn operation_under_way(git_folder: &Path) -> Option<&'static str> {
    let signs = [
        ("rebase-merge", "rebase"),
        ("rebase-apply", "rebase"),
        ("CHERRY_PICK_HEAD", "cherry-pick"),
        ("REVERT_HEAD", "revert"),
        ("MERGE_HEAD", "merge"),
    ];
    signs.into_iter().find(|(file, _)| git_folder.join(file).exists()).map(|(_, name)| name)
}

/// Where worktrees go: beside the project, where its tools do not look, or else in the store.
pub(crate) fn parent_folders(project: &Project) -> Result<[PathBuf; 2]> {
    let mut beside = project.root().as_os_str().to_owned();
    beside.push(".worktrees");
    Ok([beside.into(), project.required_store()?.join("local/worktrees")])
}

#[derive(Debug, Clone)]
pub(crate) struct Worktree {
    pub path: PathBuf,
    pub git: Git,
    git_folder: PathBuf,
    project: Project,
    /// The name of its folder: the id that its task had when it was made.
    label: String,
}

impl Worktree {
    fn new(project: &Project, path: PathBuf, git_folder: PathBuf) -> Self {
        let label = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let git = Git::of_worktree(&path, &git_folder);
        Self { path, git, git_folder, project: project.clone(), label }
    }

    /// The linked worktrees whose folder's name is wanted, wherever they and the project are now.
    fn named(project: &Project, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<Self>> {
        let (parents, mut found) = (parent_folders(project)?, Vec::new());
        for (git_folder, recorded) in linked(project) {
            let Some(name) = recorded.file_name().and_then(|name| name.to_str()) else { continue };
            if !is_wanted(name) {
                continue;
            }
            let is_marked = [MADE_FOR, BRANCH].iter().any(|file| git_folder.join(file).exists());
            let moved = parents.iter().map(|parent| parent.join(name)).filter(|_| is_marked);
            let places = [recorded.clone()].into_iter().chain(moved);
            let mut places = places.filter_map(|place| place.canonicalize().ok());
            // In a copy of the project, the checkouts still belong to the original.
            let is_ours = |place: &PathBuf| git_folder_of(place).is_none_or(|it| it == git_folder);
            if let Some(path) = places.find(is_ours) {
                let worktree = Self::new(project, path, git_folder);
                if is_marked {
                    worktree.repair_links(&recorded);
                }
                found.push(worktree);
            }
        }
        Ok(found)
    }

    fn store_link(&self) -> Option<PathBuf> {
        Some(self.path.join(self.project.store()?.file_name()?)).filter(|link| link.is_symlink())
    }

    /// The task's worktree, if it has one.
    pub fn find(project: &Project, task: &Task) -> Result<Option<Self>> {
        // A sync may have renumbered the task since its worktree was made.
        let is_named = |name: &str| name == task.id || task.aliases.iter().any(|it| it == name);
        let found = Self::named(project, is_named)?;
        Ok(found.into_iter().find(|it| it.marker(MADE_FOR) == Some(task.created_at.to_string())))
    }

    /// The worktrees that were kept from this one's reviews.
    pub fn of_reviews(project: &Project, task: &Task) -> Result<Vec<Self>> {
        let prefix = format!("{}-", task.id);
        let mut found = Self::named(project, |name| name.starts_with(&prefix))?;
        found.retain(|it| it.marker(MADE_FOR).is_some() && it.branch().is_none());
        Ok(found)
    }

    /// The ids that the existing worktrees were made for.
    pub fn labels(project: &Project) -> Result<Vec<String>> {
        let all = Self::named(project, |name| name.starts_with("T-"))?;
        Ok(all.into_iter().map(|worktree| worktree.label).collect())
    }

    /// Makes the task's worktree at `start`. `own_branch` is the branch that it had before, if that
    /// is at `start`. A review's has no branch.
    pub fn create(
        project: &Project,
        task: &Task,
        start: &str,
        own_branch: Option<String>,
    ) -> Result<Self> {
        let git = Git::at(project.root());
        let mut half_made_branch = None;
        for other in Self::named(project, |name| name == task.id)? {
            let is_empty = fs::read_dir(&other.path).is_ok_and(|files| files.count() <= 1);
            if other.marker(MADE_FOR).is_none() && (other.marker(BRANCH).is_some() || is_empty) {
                half_made_branch = other.branch();
                other.delete()?;
            } else if parent_folders(project)?.iter().any(|it| other.path.parent() == Some(it)) {
                let message = format!("{} was not made for this {}", other.path.display(), task.id);
                let hint =
                    "Move it with `git worktree move`, or remove it with `git worktree remove`.";
                return Err(Error::new(ErrorCode::Refused, message, hint));
            }
        }
        let is_at_start =
            |name: &String| git.branch_tip(name).is_ok_and(|it| it.as_deref() == Some(start));
        let branch = match own_branch.or(half_made_branch.filter(is_at_start)) {
            _ if task.review_of.is_some() => None,
            Some(branch) => Some(branch),
            None => Some(free_branch(&git, &task.id)?),
        };
        if let Some(branch) = &branch
            && let Some(other) = checkouts_of(project, branch)?.first()
        {
            return Err(checked_out_elsewhere(branch, other));
        }
        let worktree = Self::add(project, &task.id, start)?;
        worktree.write_marker(BRANCH, branch.as_deref().unwrap_or_default())?;
        if let Some(branch) = &branch {
            if !is_at_start(branch) {
                git.run(&["update-ref", &format!("refs/heads/{branch}"), start, ""])?;
            }
            worktree.git.run(&["symbolic-ref", "HEAD", &format!("refs/heads/{branch}")])?;
        }
        worktree.check_out(start)?;
        worktree.write_marker(MADE_FOR, &task.created_at.to_string())?;
        Ok(worktree)
    }

    /// Adds a worktree with no files yet, and with no branch.
    fn add(project: &Project, name: &str, commit: &str) -> Result<Self> {
        let _alone = WORKTREE_LIST.lock().unwrap_or_else(PoisonError::into_inner);
        let [beside, inside] = parent_folders(project)?;
        let parent = create_folder(&beside)
            .map(|()| beside)
            .or_else(|_| create_folder(&inside).map(|()| inside))?;
        let (path, mut add) = (parent.join(name), Git::at(project.root()).command());
        // Forced, for a checkout that was deleted by hand. git still refuses a folder that has
        // files, and a locked worktree.
        add.args(["worktree", "add", "--quiet", "--force", "--detach", "--no-checkout"]);
        Project::run_git(add.arg(&path).arg(commit), b"")?;
        let made = path.canonicalize().ok().zip(git_folder_of(&path));
        let (path, git_folder) = made.ok_or_else(|| {
            let message = format!("git made no worktree at {}", path.display());
            Error::new(ErrorCode::System, message, "Look at `git worktree list`.")
        })?;
        let worktree = Self::new(project, path, git_folder);
        // git copies a sparse checkout's patterns, but an agent and the check need every file.
        if fs::remove_file(worktree.git_folder.join("info/sparse-checkout")).is_ok() {
            let own = worktree.git_folder.join("config.worktree").display().to_string();
            worktree.git.run(&["config", "--file", &own, "core.sparseCheckout", "false"])?;
        }
        Ok(worktree)
    }

    /// Sets the index and the tracked files to a tree, discarding any changes to them.
    pub fn check_out(&self, tree: &str) -> Result<()> {
        self.git.run(&["read-tree", "--reset", "-u", "--end-of-options", tree]).map(drop)
    }

    fn marker(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.git_folder.join(name)).ok()
    }

    pub fn write_marker(&self, name: &str, text: &str) -> Result<()> {
        // Renamed into place, so that a kill leaves no half of a list.
        let (path, new) = (self.git_folder.join(name), self.git_folder.join("calc-new"));
        let written = fs::write(&new, text).and_then(|()| fs::rename(&new, &path));
        written.map_err(|cause| Error::io("write", &path, &cause))
    }

    /// The name by which tasks and runs refer to it.
    pub fn name(&self) -> String {
        self.git_folder.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// The branch that CALC made for it, whatever is checked out now.
    pub fn branch(&self) -> Option<String> {
        let is_review = self.label.matches('-').count() > 1;
        let unrecorded = || (!is_review).then(|| format!("calc/{}", self.label));
        self.marker(BRANCH).or_else(unrecorded).filter(|branch| !branch.is_empty())
    }

    pub fn head(&self) -> Result<String> {
        self.git.run(&["rev-parse", "--verify", "HEAD"])
    }

    pub fn base(&self) -> Option<String> {
        self.marker(BASE)
    }

    pub fn set_base(&self, commit: &str) -> Result<()> {
        self.write_marker(BASE, commit)
    }

    pub fn is_prepared(&self) -> bool {
        self.git_folder.join(PREPARED).exists()
    }

    pub fn mark_prepared(&self) -> Result<()> {
        self.write_marker(PREPARED, "")
    }

    /// Removes it, unless it holds something that the commit `kept` lacks. Returns why it stays.
    pub fn remove_if_spent(&self, kept: &str, evidence: &[String]) -> Result<Option<String>> {
        if let Some(reason) = self.reason_to_keep(kept, evidence)? {
            return Ok(Some(reason));
        }
        // The reflog goes with the worktree, and may be all that holds an amended or abandoned commit.
        let mut visited = self.git.lines(&["reflog", "show", "--format=%H", "HEAD", "--"])?;
        visited.push(format!("^{kept}\n"));
        let unheld =
            ["rev-list", "--stdin", "--not", "--branches", "--remotes", "--glob=refs/calc"];
        for commit in self.git.feed(&unheld, &visited.join("\n"))?.lines() {
            self.project.pin(commit)?;
        }
        self.delete().map(|()| None)
    }

    /// Deletes it with whatever it holds.
    fn delete(&self) -> Result<()> {
        // Renamed first, so that a kill leaves no half-empty worktree.
        let discarded = self.path.with_extension(DISCARDED);
        remove_folder(&discarded)?;
        {
            let _alone = WORKTREE_LIST.lock().unwrap_or_else(PoisonError::into_inner);
            if self.path.exists() {
                fs::rename(&self.path, &discarded)
                    .map_err(|cause| Error::io("remove", &self.path, &cause))?;
            }
            remove_folder(&self.git_folder)?;
        }
        remove_folder(&discarded)?;
        let _alone = WORKTREE_LIST.lock().unwrap_or_else(PoisonError::into_inner);
        // This removes the parent folder only if it is now empty.
        let _ = self.path.parent().map(fs::remove_dir);
        Ok(())
    }
}

/// Finishes the removals that a kill cut short. What cannot be removed is tried again next time.
pub(crate) fn clear_remains(project: &Project) -> Result<()> {
    for (git_folder, path) in linked(project) {
        if !path.exists() && path.with_extension(DISCARDED).exists() {
            let _ = remove_folder(&git_folder);
        }
    }
    let parents = parent_folders(project)?;
    for entry in parents.iter().flat_map(fs::read_dir).flatten().flatten() {
        if entry.path().extension().is_some_and(|end| end == DISCARDED) {
            let _ = remove_folder(&entry.path());
        }
    }
    scratch::clear_abandoned(project)
}

/// The existing git folder that a checkout's `.git` file names.
fn git_folder_of(checkout: &Path) -> Option<PathBuf> {
    let pointer = fs::read_to_string(checkout.join(".git")).ok()?;
    checkout.join(pointer.strip_prefix("gitdir: ")?.trim_end()).canonicalize().ok()
}

fn checked_out_elsewhere(branch: &str, checkout: &Checkout) -> Error {
    let message = format!("{branch} is checked out in {}", checkout.path.display());
    Error::new(ErrorCode::Refused, message, "Switch that checkout to another branch.")
}
