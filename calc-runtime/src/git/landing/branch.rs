//! The user's branch, which only ever moves forward, and the checkout that has it.

use std::fs::File;
use std::os::unix::process::CommandExt;

use calc_core::internal::one_line;
use calc_core::{Error, ErrorCode, Project, Result};

use super::user::{self, User};
use crate::git::command::{Git, listed};
use crate::git::overwrite::files_in_the_way;
use crate::git::worktree::{Checkout, checkouts_of, is_task_branch, operation_under_way};

#[derive(Debug, Clone)]
pub(crate) struct Branch {
    pub name: String,
    project: Project,
}

impl Branch {
    /// The one that is checked out where the caller is.
    pub fn current(project: &Project) -> Result<Self> {
        let git = Git::at(project.checkout());
        let name = project.git_folder().map(|_| git.current_branch()).transpose()?.flatten();
        let name = name.filter(|name| !is_task_branch(name)).ok_or_else(|| {
            let hint = "Run it in your own checkout, on the branch that should get the work.";
            Error::new(ErrorCode::WrongState, "no branch of yours is checked out here", hint)
        })?;
        Ok(Self { name, project: project.clone() })
    }

    /// It need not exist yet.
    pub fn named(project: &Project, name: &str) -> Result<Self> {
        let is_valid =
            Git::at(project.root()).ask(&["check-ref-format", &format!("refs/heads/{name}")])?.0;
        if !is_valid || is_task_branch(name) || name.starts_with('-') || name == "HEAD" {
            let message = format!("work cannot land on a branch called {:?}", one_line(name, 200));
            let hint = "Correct orchestrator.land_on in agents.yaml.";
            return Err(Error::new(ErrorCode::InvalidConfig, message, hint));
        }
        Ok(Self { name: name.to_owned(), project: project.clone() })
    }

    pub fn create_if_missing(&self) -> Result<()> {
        let git = Git::at(self.project.checkout());
        match git.branch_tip(&self.name)? {
            Some(_) => Ok(()),
            None => git.run(&["branch", "--no-track", &self.name, "HEAD"]).map(drop),
        }
    }

    pub fn tip(&self) -> Result<String> {
        Git::at(self.project.root()).branch_tip(&self.name)?.ok_or_else(|| {
            let message = format!("the branch {} has no commit", self.name);
            Error::new(ErrorCode::WrongState, message, "Make its first commit, and try again.")
        })
    }

    fn checkout(&self) -> Result<Option<Checkout>> {
        let mut all = checkouts_of(&self.project, &self.name)?;
        all.sort_by_key(|checkout| checkout.path != self.project.checkout());
        Ok(all.into_iter().next())
    }

    pub(super) fn user(&self) -> Result<User> {
        let checkout = self.checkout()?.map(|checkout| checkout.path);
        User::of(checkout.as_deref().unwrap_or(self.project.checkout()), &self.name)
    }

    /// Refuses if going from `from` to `to` would disturb the checkout that has the branch.
    pub(super) fn check_movable(&self, from: &str, to: &str) -> Result<()> {
        let Some(Checkout { path, git_folder }) = self.checkout()? else { return Ok(()) };
        if let Some(operation) = operation_under_way(&git_folder) {
            let message = format!("a {operation} is under way in {}", path.display());
            return Err(Error::new(ErrorCode::WrongState, message, "Finish it, and land again."));
        }
        let files = files_in_the_way(&Git::at(path), from, to)?;
        if files.is_empty() {
            return Ok(());
        }
        let message = format!("it would overwrite your uncommitted or ignored {}", listed(&files));
        Err(Error::new(ErrorCode::Refused, message, "Commit, stash or move that, and land again."))
    }

    /// Moves it from `from` to `to`. Returns false, having changed nothing, if it is elsewhere now.
    ///
    /// git inherits the landing's `lock` and is not interrupted, so that after a kill it finishes
    /// the checkout, and the next landing waits for that.
    pub(super) fn advance(&self, user: &User, from: &str, to: &str, lock: &File) -> Result<bool> {
        if self.tip()? != from {
            return Ok(false);
        }
        self.check_movable(from, to)?;
        let mut git = match self.checkout()? {
            Some(checkout) => {
                let mut git = user.git(&checkout.path);
                git.args(["merge", "--quiet", "--ff-only", "--no-squash", "--commit"]);
                git.args(["--no-autostash", "--no-overwrite-ignore", to]);
                git
            }
            None => {
                let mut git = user.git(self.project.root());
                git.args([
                    "update-ref",
                    "-m",
                    "calc: land",
                    &format!("refs/heads/{}", self.name),
                    to,
                    from,
                ]);
                git
            }
        };
        let lock =
            lock.try_clone().map_err(|cause| Error::io("lock", self.project.root(), &cause))?;
        git.env("GIT_REFLOG_ACTION", "calc: land").stdin(lock).process_group(0);
        let failure = user::run(&mut git, |_| false)?;
        let tip = self.tip()?;
        if Git::at(self.project.root()).contains(&tip, to)? {
            return Ok(true);
        } else if tip != from {
            return Ok(false);
        }
        let said = one_line(&failure.unwrap_or_default(), 400);
        let message = format!("git did not move {}: {said}", self.name);
        Err(Error::new(ErrorCode::Refused, message, "Look at `git status`, and land again."))
    }
}
