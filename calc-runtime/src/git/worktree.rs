//! A task's worktree: made from the work that it depends on, and committed for its agent.

use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};

use calc_core::internal::{create_folder, one_line, remove_folder};
use calc_core::{Error, ErrorCode, OpenWork, Project, Repository, Result, Task};

/// In a worktree's git folder: which task it was made for. It is written last.
const MADE_FOR: &str = "calc-task";
/// In a worktree's git folder: that the set-up has succeeded.
const PREPARED: &str = "calc-prepared";
/// In a worktree's git folder: the files that the set-up and the check made, which are not work.
const EXCLUDED: &str = "calc-litter";

/// Held while a worktree is added or removed, because git then reads every other worktree's files.
static WORKTREE_LIST: Mutex<()> = Mutex::new(());

fn command(folder: &Path) -> Command {
    let mut git = Project::git_command(folder);
    // In a group of its own, so that Ctrl-C does not cut a commit short.
    git.args(["-c", "gc.auto=0", "-c", "maintenance.auto=false"]).process_group(0);
    git
}

pub(super) fn git(folder: &Path, arguments: &[&str]) -> Result<String> {
    Ok(Project::run_git(command(folder).args(arguments), b"")?.trim_end().to_owned())
}

fn branch_of(task: &str) -> String {
    format!("calc/{task}")
}

/// The commit that holds a finished task's work.
pub(crate) fn finished_work(project: &Project, task: &Task) -> Result<Option<String>> {
    match task.evidence.as_ref().map(|evidence| &evidence.commit) {
        Some(Some(commit)) => Ok(Some(commit.clone())),
        Some(None) => project.resolve(&format!("refs/heads/{}", branch_of(&task.id))),
        None => Ok(None),
    }
}

/// Each linked worktree's git folder and checkout.
fn linked(project: &Project) -> impl Iterator<Item = (PathBuf, PathBuf)> {
    let entries = project.git_folder().and_then(|git| fs::read_dir(git.join("worktrees")).ok());
    entries.into_iter().flatten().flatten().filter_map(|entry| {
        let pointer = fs::read_to_string(entry.path().join("gitdir")).ok()?;
        let checkout = entry.path().join(pointer.trim_end()).parent()?.canonicalize().ok()?;
        Some((entry.path(), checkout))
    })
}

/// Where worktrees go: beside the project, where its tools do not look, or else in the store.
fn parent_folders(project: &Project) -> Result<[PathBuf; 2]> {
    let mut beside = project.root().as_os_str().to_owned();
    beside.push(".worktrees");
    Ok([beside.into(), project.required_store()?.join("local/worktrees")])
}

#[derive(Debug, Clone)]
pub(crate) struct Worktree {
    pub path: PathBuf,
    /// Named in every command, since an agent can rewrite the checkout's `.git`.
    git_folder: PathBuf,
    root: PathBuf,
    task: String,
}

impl Worktree {
    /// The task's worktree, if it has one.
    pub fn find(project: &Project, task: &str) -> Result<Option<Self>> {
        let places = parent_folders(project)?.map(|home| home.join(task).canonicalize().ok());
        let is_its = |(_, checkout): &(PathBuf, PathBuf)| {
            places.iter().flatten().any(|place| place == checkout)
        };
        let (root, task) = (project.root().to_owned(), task.to_owned());
        Ok(linked(project).find(is_its).map(|(git_folder, path)| Self {
            path,
            git_folder,
            root,
            task,
        }))
    }

    /// The task's worktree, holding its earlier work and these commits. A review's is the commit
    /// under review.
    pub fn prepare(
        project: &Project,
        work: &OpenWork,
        commits: &[(String, String)],
    ) -> Result<Self> {
        let task = &work.task;
        let stamp = task.created_at.to_string();
        let found = Self::find(project, &task.id)?;
        let made_for = found
            .as_ref()
            .and_then(|found| fs::read_to_string(found.git_folder.join(MADE_FOR)).ok());
        let worktree = match (found, made_for) {
            (Some(found), Some(made_for)) if made_for == stamp => found,
            (Some(found), Some(_)) => {
                let message =
                    format!("{} was made for an earlier {}", found.path.display(), task.id);
                return Err(Error::new(
                    ErrorCode::Refused,
                    message,
                    "Remove it with `git worktree remove`.",
                ));
            }
            (half_made, _) => {
                half_made.map(|half_made| half_made.delete_checkout()).transpose()?;
                let worktree = Self::create(project, work)?;
                worktree.write_marker(MADE_FOR, &stamp)?;
                worktree
            }
        };
        if task.review_of.is_none() {
            // A person may have worked here since the last run.
            worktree.commit("Keep the work as it stood")?;
            let own = task.commit.iter().map(|commit| (task.id.clone(), commit.clone()));
            for (source, commit) in own.chain(commits.iter().cloned()) {
                worktree.merge(&source, &commit)?;
            }
        }
        Ok(worktree)
    }

    fn create(project: &Project, work: &OpenWork) -> Result<Self> {
        let (task, root) = (&work.task, project.root());
        let [beside, inside] = parent_folders(project)?;
        let home = create_folder(&beside)
            .map(|()| beside)
            .or_else(|_| create_folder(&inside).map(|()| inside))?;
        let (path, branch) = (home.join(&task.id), branch_of(&task.id));
        let earlier = project.resolve(&format!("refs/heads/{branch}"))?;
        let start = match earlier.clone().filter(|_| work.runs > 0) {
            Some(earlier) => earlier,
            None => starting_point(project, work)?,
        };
        if let Some(earlier) = earlier.filter(|earlier| *earlier != start) {
            project.pin(&earlier)?;
        }
        let mut add = command(root);
        // Forced, for a checkout that was deleted by hand. Git still refuses a folder with files.
        add.args(["worktree", "add", "--quiet", "--force", "--force"]);
        if task.review_of.is_some() {
            add.arg("--detach");
        } else {
            git(root, &["update-ref", &format!("refs/heads/{branch}"), &start])?;
        }
        add.arg(&path).arg(if task.review_of.is_some() { &start } else { &branch });
        let _alone = WORKTREE_LIST.lock().unwrap_or_else(PoisonError::into_inner);
        Project::run_git(&mut add, b"")?;
        Self::find(project, &task.id)?.ok_or_else(|| {
            let message = format!("git made no worktree at {}", path.display());
            Error::new(ErrorCode::System, message, "Look at `git worktree list`.")
        })
    }

    fn git_with(&self, arguments: &[&str], input: &str) -> Result<String> {
        let mut git = command(&self.path);
        git.arg("--git-dir").arg(&self.git_folder).arg("--work-tree").arg(&self.path);
        Ok(Project::run_git(git.args(arguments), input.as_bytes())?.trim_end().to_owned())
    }

    fn git(&self, arguments: &[&str]) -> Result<String> {
        self.git_with(arguments, "")
    }

    fn write_marker(&self, name: &str, text: &str) -> Result<()> {
        let path = self.git_folder.join(name);
        fs::write(&path, text).map_err(|cause| Error::io("write", &path, &cause))
    }

    /// The name by which tasks and runs refer to it.
    pub fn name(&self) -> String {
        self.git_folder.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn head(&self) -> Result<String> {
        self.git(&["rev-parse", "HEAD"])
    }

    pub fn is_prepared(&self) -> bool {
        self.git_folder.join(PREPARED).exists()
    }

    pub fn mark_prepared(&self) -> Result<()> {
        self.write_marker(PREPARED, "")
    }

    /// Keeps the files that are untracked now out of every later commit.
    pub fn exclude_untracked(&self) -> Result<()> {
        self.write_marker(
            EXCLUDED,
            &self.git(&["ls-files", "--others", "--exclude-standard", "-z"])?,
        )
    }

    fn merge(&self, source: &str, commit: &str) -> Result<()> {
        let message = format!("Merge the work of {source}");
        let Err(failure) =
            self.git(&["merge", "--ff", "--no-edit", "-m", &message, "--end-of-options", commit])
        else {
            return Ok(());
        };
        let files = self.git(&["diff", "--name-only", "--diff-filter=U"])?;
        if files.is_empty() {
            return Err(failure);
        }
        self.git(&["merge", "--abort"])?;
        let message =
            format!("the work of {source} conflicts with the rest in {}", one_line(&files, 300));
        let hint =
            format!("Run `git merge {commit}` in {}, and commit the result.", self.path.display());
        Err(Error::new(ErrorCode::Refused, message, hint).caused_by(failure))
    }

    /// Commits whatever has changed, and returns the head. No agent may be running here.
    pub fn commit(&self, subject: &str) -> Result<String> {
        let branch_lock = format!("../../refs/heads/{}.lock", branch_of(&self.task));
        for lock in ["index.lock", "HEAD.lock", &branch_lock] {
            // Left by an agent that was killed.
            let _ = fs::remove_file(self.git_folder.join(lock));
        }
        self.git(&["add", "--all"])?;
        let excluded = fs::read_to_string(self.git_folder.join(EXCLUDED)).unwrap_or_default();
        if !excluded.is_empty() {
            self.git_with(&["update-index", "--force-remove", "-z", "--stdin"], &excluded)?;
        }
        let is_merging = self.git_folder.join("MERGE_HEAD").exists();
        if is_merging
            || !self.git(&["diff", "--cached", "--name-only", "--no-ext-diff"])?.is_empty()
        {
            let message = format!("{}\n\nTask: {}", one_line(subject, 72), self.task);
            self.git_with(&["commit", "--quiet", "--file=-"], &message)?;
        }
        self.head()
    }

    /// Moves the branch on to a snapshot that the agent itself submitted.
    pub fn adopt(&self, snapshot: &str) -> Result<()> {
        if self.git(&["merge-base", "--is-ancestor", "HEAD", snapshot]).is_ok() {
            self.git(&["reset", "--quiet", "--soft", snapshot])?;
        }
        Ok(())
    }

    pub fn differs_from(&self, commit: &str) -> Result<bool> {
        Ok(!self.git(&["diff-tree", "-r", "--name-only", commit, "HEAD"])?.is_empty())
    }

    pub fn delete_checkout(&self) -> Result<()> {
        let _alone = WORKTREE_LIST.lock().unwrap_or_else(PoisonError::into_inner);
        remove_folder(&self.path)?;
        remove_folder(&self.git_folder)?;
        // This removes the parent folder only if it is now empty.
        let _ = self.path.parent().map(fs::remove_dir);
        Ok(())
    }

    pub fn delete_with_branch(&self) -> Result<()> {
        self.delete_checkout()?;
        git(&self.root, &["update-ref", "-d", &format!("refs/heads/{}", branch_of(&self.task))])
            .map(drop)
    }
}

/// The commit that a new worktree starts from: the last one submitted, or else a snapshot of what
/// another agent left in its checkout, or else `HEAD`.
fn starting_point(project: &Project, work: &OpenWork) -> Result<String> {
    if let Some(commit) = &work.task.commit {
        return Ok(commit.clone());
    }
    let is_named =
        |git: &PathBuf| git.file_name().and_then(|name| name.to_str()) == work.worktree.as_deref();
    let checkout = match linked(project).find(|(git, _)| is_named(git)) {
        Some((_, checkout)) => Project::find(checkout)?,
        None if work.touched.is_empty() => project.clone(),
        None => Project::find(project.root())?,
    };
    let mut left = if work.touched.is_empty() { Vec::new() } else { checkout.uncommitted()? };
    left.retain(|file| work.touched.contains(file));
    if left.is_empty() {
        git(checkout.checkout(), &["rev-parse", "HEAD"])
    } else {
        checkout.snapshot(&left)
    }
}
