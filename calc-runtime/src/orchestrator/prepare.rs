//! Getting a task's worktree ready for a run: the user's branch, then its dependencies, then its own work.

use calc_core::{
    Error, ErrorCode, OpenWork, Project, Repository, Result, SendBackTask, Store, Task,
};

use crate::git::command::{Git, Merge, listed};
use crate::git::queue::{self, Entry, Standing, missing_commit};
use crate::git::work::{TASK_TRAILER, Work, covering};
use crate::git::worktree::{Worktree, branch_of, submodules};

/// One dependency, merged into the branch and the dependencies before it.
#[derive(Debug, Clone)]
pub(super) struct Step {
    pub task: String,
    pub work: String,
    pub before: String,
    pub after: String,
}

#[derive(Debug)]
pub(super) struct Ready {
    pub worktree: Worktree,
    /// The commit that the task's own work builds on, where that is known here.
    pub base: Option<String>,
    /// The merges that were made for it, if their result has never been checked.
    pub unchecked: Vec<Step>,
    pub warnings: Vec<String>,
}

#[derive(Debug)]
pub(super) enum Prepared {
    Ready(Box<Ready>),
    /// A dependency must be reworked first. That is where the resolution belongs, since it would
    /// otherwise be needed again when the dependency lands.
    Conflict(SendBackTask),
}

/// The branch with the work of a task's dependencies on top.
struct Foundation {
    commit: String,
    unchecked: Vec<Step>,
}

pub(super) struct Preparation<'a> {
    pub store: &'a Store,
    pub project: &'a Project,
    pub work: &'a OpenWork,
    /// The branch that the work is meant for. Without one it is the caller's `HEAD`.
    pub branch: Option<String>,
}

/// Some tasks, or else the branch.
pub(super) fn named(tasks: &[String], branch: &Option<String>) -> String {
    match tasks {
        [] => branch.clone().unwrap_or("HEAD".to_owned()),
        _ => listed(tasks),
    }
}

pub(super) fn send_back(
    id: &str,
    work: &str,
    reason: String,
    after: Vec<String>,
    branch: &Option<String>,
) -> SendBackTask {
    let mut send_back = SendBackTask::new(id, work, reason).after(after);
    send_back.branch = branch.clone();
    send_back
}

impl Preparation<'_> {
    pub fn run(&self) -> Result<Prepared> {
        let (project, task) = (self.project, &self.work.task);
        let (worktree, is_new) = match Worktree::find(project, task)? {
            Some(worktree) => (worktree, false),
            None => match self.earlier_work()? {
                Some((start, branch)) => (Worktree::create(project, task, &start, branch)?, true),
                None => return self.start_afresh(),
            },
        };
        let recorded = task.base.clone().filter(|_| task.work_branch.is_some());
        let base = worktree.base().or(recorded);
        let mut ready = Ready { worktree, base, unchecked: Vec::new(), warnings: Vec::new() };
        if is_new {
            self.update_submodules(&mut ready)?;
        }
        // A person may have worked here since the last run. A merge that is unresolved stays so.
        if task.review_of.is_none()
            && ready.worktree.commit(self.store, task, None)?.is_none()
            && let Some(conflict) = self.bring_up_to_date(&mut ready)?
        {
            return Ok(Prepared::Conflict(conflict));
        }
        Ok(Prepared::Ready(Box::new(ready)))
    }

    fn git(&self) -> Git {
        Git::at(self.project.checkout())
    }

    fn tip(&self) -> Result<String> {
        let named = self.branch.as_ref().map(|branch| self.git().branch_tip(branch)).transpose()?;
        named.flatten().map_or_else(|| self.git().run(&["rev-parse", "--verify", "HEAD"]), Ok)
    }

    fn update_submodules(&self, ready: &mut Ready) -> Result<()> {
        let mut sources = vec![self.project.root().to_owned()];
        if ready.worktree.path.join(".gitmodules").exists() {
            // A submodule's new commit is only in the worktree of the task that made it.
            let task = &self.work.task;
            for id in task.builds_on.iter().chain(&task.review_of) {
                let other = self.store.run(calc_core::ShowTask::new(id))?;
                sources.extend(Worktree::find(self.project, &other)?.map(|other| other.path));
            }
        }
        ready.warnings.extend(submodules::update(&ready.worktree.git, &sources)?);
        Ok(())
    }

    fn start_afresh(&self) -> Result<Prepared> {
        let Foundation { commit, unchecked } = match self.foundation()? {
            Ok(foundation) => foundation,
            Err(conflict) => return Ok(Prepared::Conflict(conflict)),
        };
        let worktree = Worktree::create(self.project, &self.work.task, &commit, None)?;
        worktree.set_base(&commit)?;
        let mut ready = Ready { worktree, base: Some(commit), unchecked, warnings: Vec::new() };
        self.update_submodules(&mut ready)?;
        Ok(Prepared::Ready(Box::new(ready)))
    }

    /// Where a task that has no worktree left off: its own branch, or what was last submitted, or
    /// a snapshot of what another agent left in its checkout.
    fn earlier_work(&self) -> Result<Option<(String, Option<String>)>> {
        let (project, work, task) = (self.project, self.work, &self.work.task);
        if task.review_of.is_some() {
            return Ok(Some((task.commit.clone().map_or_else(|| self.tip(), Ok)?, None)));
        }
        if (work.runs > 0 || task.work_branch.is_some())
            && let Some(tip) = self.git().branch_tip(&branch_of(task))?
        {
            return Ok(Some((tip, Some(branch_of(task)))));
        }
        let sent_back = task.conflict.as_ref().map(|conflict| &conflict.work);
        let landed = task.landed.as_ref().map(|landed| &landed.work);
        if let Some(commit) = sent_back.or(task.commit.as_ref()).or(landed) {
            return Ok(Some((commit.clone(), None)));
        }
        let place = work.worktree.as_deref().and_then(|name| project.checkout_of(Some(name)));
        let checkout = Project::find(place.as_deref().unwrap_or(project.root()))?;
        let mut left = if work.touched.is_empty() { Vec::new() } else { checkout.uncommitted()? };
        left.retain(|file| work.touched.contains(file));
        let start = match (left.is_empty(), place.is_some() || !work.touched.is_empty()) {
            (false, _) => Some(checkout.snapshot(&left)?),
            (true, true) => checkout.head()?,
            (true, false) => None,
        };
        Ok(start.map(|start| (start, None)))
    }

    fn foundation(&self) -> Result<Result<Foundation, SendBackTask>> {
        let (git, tip) = (self.git(), self.tip()?);
        let (mut commit, mut steps, mut is_checked) = (tip.clone(), Vec::<Step>::new(), true);
        let mut merged: Vec<(String, Work)> = Vec::new();
        for Entry { task, standing, .. } in
            queue::dependencies(self.store, self.project, &tip, &self.work.task)?
        {
            let work = match standing {
                Standing::Pending(work) => work,
                Standing::Missing(commit) => return Err(missing_commit(&task.id, &commit)),
                _ => continue,
            };
            let tree = match work.apply_to(&git, &commit)? {
                Merge::Tree(tree) => tree,
                Merge::Conflicts(files) => {
                    let mut others = Vec::new();
                    for (id, other) in merged.iter().filter(|(id, _)| !task.builds_on.contains(id))
                    {
                        let is_involved =
                            other.files(&git, &tip)?.iter().any(|it| files.contains(it));
                        others.extend(is_involved.then(|| id.clone()));
                    }
                    if others.is_empty() && matches!(work.apply_to(&git, &tip)?, Merge::Tree(_)) {
                        // A rename can conflict under a name that the other side never had.
                        others = merged.iter().map(|(id, _)| id.clone()).collect();
                    }
                    let reason = format!(
                        "it conflicts with {} in {}",
                        named(&others, &self.branch),
                        listed(&files)
                    );
                    return Ok(Err(send_back(
                        &task.id,
                        &work.commit,
                        reason,
                        others,
                        &self.branch,
                    )
                    .files(files)));
                }
            };
            is_checked = tree == git.tree_of(&work.commit)?;
            let after = match is_checked && git.contains(&work.commit, &commit)? {
                true => work.commit.clone(),
                false => {
                    let message =
                        format!("Merge the work of {0}\n\n{TASK_TRAILER}: {0}\n", task.id);
                    git.commit_tree(&tree, &[&commit, &work.commit], &message)?
                }
            };
            let before = std::mem::replace(&mut commit, after.clone());
            steps.push(Step { task: task.id.clone(), work: work.commit.clone(), before, after });
            merged.push((task.id, work));
        }
        Ok(Ok(Foundation { commit, unchecked: if is_checked { Vec::new() } else { steps } }))
    }

    /// Merges a new foundation into the task's work, if the old one no longer serves.
    fn bring_up_to_date(&self, ready: &mut Ready) -> Result<Option<SendBackTask>> {
        let (task, worktree) = (&self.work.task, ready.worktree.clone());
        let (git, head) = (&worktree.git, worktree.head()?);
        if let Some(commit) =
            task.commit.as_ref().filter(|_| task.worktree != Some(worktree.name()))
            && !git.contains(&head, commit)?
        {
            // It was last submitted from another checkout.
            worktree.merge(commit, "Merge the work that was last submitted")?;
            if worktree.commit(self.store, task, None)?.is_some() {
                return Ok(None);
            }
        }
        let (head, mut old_bases) = (worktree.head()?, Vec::from_iter(ready.base.clone()));
        let base = ready.base.as_ref().unwrap_or(&head);
        let dependencies = queue::dependencies(self.store, self.project, base, task)?;
        if ready.base.is_none() {
            old_bases.extend(dependencies.iter().filter_map(|it| match &it.standing {
                Standing::Present { at, .. } => Some(at.clone()).filter(|at| *at != head),
                _ => None,
            }));
        }
        let landed = self.landed_work(task, base)?;
        let is_stale = task.conflict.is_some()
            || landed.is_some()
            || (ready.base.is_none() && !task.builds_on.is_empty())
            || ready.base.as_ref() == Some(&head)
            || dependencies.iter().any(Entry::is_lacking)
            || !git.contains(&head, base)?;
        if !is_stale {
            return Ok(None);
        }
        let Foundation { commit, unchecked } = match self.foundation()? {
            Ok(foundation) => foundation,
            Err(conflict) => return Ok(Some(conflict)),
        };
        ready.unchecked = unchecked;
        let is_same = |base: &String| {
            Ok::<_, Error>(
                git.contains(&head, base)? && git.tree_of(base)? == git.tree_of(&commit)?,
            )
        };
        if landed.is_none() && ready.base.as_ref().map(is_same).transpose()? == Some(true) {
            return Ok(None);
        }
        old_bases.extend(landed);
        let base = covering(git, &commit, &old_bases)?;
        worktree.set_base(&base)?;
        worktree.merge(&base, &format!("Merge {}", named(&[], &self.branch)))?;
        ready.base = Some(base);
        self.update_submodules(ready).map(|()| None)
    }

    /// In a task that was reopened after it landed: that earlier work, if it is not yet part of `base`.
    fn landed_work(&self, task: &Task, base: &str) -> Result<Option<String>> {
        let (git, Some(landed)) = (self.git(), &task.landed) else { return Ok(None) };
        if git.resolve(&landed.work)?.is_none() {
            let message =
                format!("the work that landed, commit {}, is not in this repository", landed.work);
            return Err(Error::new(
                ErrorCode::NotFound,
                message,
                "Fetch it, or run the task where it was done.",
            ));
        }
        let (tip, is_known) = (self.tip()?, task.work_branch.is_some());
        if is_known && git.contains(base, &landed.work)? {
            return Ok(None);
        }
        let work = Work {
            commit: landed.work.clone(),
            bases: Vec::from_iter(is_known.then(|| base.to_owned())),
        };
        let is_on_branch = (git.resolve(&landed.commit)?.is_some()
            && git.contains(&tip, &landed.commit)?)
            || work.find_copy(&git, &tip, &task.id)?.is_some();
        Ok(is_on_branch.then_some(work.commit))
    }
}
