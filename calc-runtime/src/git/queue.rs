//! Tasks in dependency order, each with what a branch still lacks of it.

use std::collections::HashSet;

use calc_core::{Error, ErrorCode, Project, Result, ShowTask, Store, Task, TaskStatus};

use super::command::{Git, Merge};
use super::work::{Work, finished_commit};

#[derive(Debug, Clone)]
pub(crate) enum Standing {
    /// The task is not finished.
    Open,
    /// It has no commit.
    NoWork,
    /// Its commit is not in this repository.
    Missing(String),
    /// The branch has had its work since the commit `at`.
    Present {
        work: Work,
        at: String,
    },
    Pending(Work),
}

#[derive(Debug, Clone)]
pub(crate) struct Entry {
    pub task: Task,
    pub standing: Standing,
    /// Those of its dependencies that the branch lacks.
    pub needs: Vec<String>,
}

impl Entry {
    pub fn is_lacking(&self) -> bool {
        match self.standing {
            Standing::Present { .. } => false,
            Standing::NoWork => !self.needs.is_empty(),
            _ => true,
        }
    }

    pub fn work(&self) -> Option<&Work> {
        match &self.standing {
            Standing::Present { work, .. } | Standing::Pending(work) => Some(work),
            _ => None,
        }
    }
}

pub(crate) fn missing_commit(task: &str, commit: &str) -> Error {
    let message = format!("the work of {task}, commit {commit}, is not in this repository");
    Error::new(ErrorCode::NotFound, message, "Fetch it, or land it in the clone where it was made.")
}

struct Builder<'a> {
    store: &'a Store,
    project: &'a Project,
    git: Git,
    tip: &'a str,
    asked: &'a [String],
    seen: HashSet<String>,
    entries: Vec<Entry>,
}

/// The tasks `ids` and all that they depend on, dependencies first, as the branch at `tip` has them.
pub(crate) fn in_order(
    store: &Store,
    project: &Project,
    tip: &str,
    ids: &[String],
) -> Result<Vec<Entry>> {
    build(store, project, tip, ids, ids)
}

/// The same for the dependencies of one task.
pub(crate) fn dependencies(
    store: &Store,
    project: &Project,
    tip: &str,
    task: &Task,
) -> Result<Vec<Entry>> {
    build(store, project, tip, &task.builds_on, &[])
}

fn build(
    store: &Store,
    project: &Project,
    tip: &str,
    ids: &[String],
    asked: &[String],
) -> Result<Vec<Entry>> {
    let (git, seen, entries) = (Git::at(project.root()), HashSet::new(), Vec::new());
    let mut builder = Builder { store, project, git, tip, asked, seen, entries };
    ids.iter().try_for_each(|id| builder.visit(id))?;
    Ok(builder.entries)
}

impl Builder<'_> {
    fn visit(&mut self, id: &str) -> Result<()> {
        if !self.seen.insert(id.to_owned()) {
            return Ok(());
        }
        let task = self.store.run(ShowTask::new(id))?;
        let mut entry = Entry { standing: self.by_ancestry(&task)?, needs: Vec::new(), task };
        if entry.task.status == TaskStatus::Done
            && matches!(entry.standing, Standing::Pending(_) | Standing::NoWork)
        {
            entry.task.builds_on.iter().try_for_each(|id| self.visit(id))?;
            let before =
                self.entries.iter().filter(|it| entry.task.builds_on.contains(&it.task.id));
            entry.needs =
                before.clone().filter(|it| it.is_lacking()).map(|it| it.task.id.clone()).collect();
            if let Standing::Pending(mut work) = entry.standing {
                if work.bases.is_empty() {
                    work.bases = before.filter_map(|it| Some(it.work()?.commit.clone())).collect();
                }
                entry.standing = match self.by_content(&entry.task, &work, &entry.needs)? {
                    Some(at) => Standing::Present { work, at },
                    None => Standing::Pending(work),
                };
            }
        }
        self.entries.push(entry);
        Ok(())
    }

    fn by_ancestry(&self, task: &Task) -> Result<Standing> {
        let git = &self.git;
        if !task.status.is_closed() {
            return Ok(Standing::Open);
        }
        let commit = finished_commit(self.project, task)?.filter(|_| task.review_of.is_none());
        let Some(commit) = commit else { return Ok(Standing::NoWork) };
        if git.resolve(&commit)?.is_none() {
            return Ok(if task.landed.is_some() {
                Standing::NoWork
            } else {
                Standing::Missing(commit)
            });
        }
        // Only the orchestrator keeps a base that has none of the task's own work.
        let base = task.base.as_ref().filter(|_| task.work_branch.is_some());
        let bases = base.map(|base| git.resolve(base)).transpose()?.into_iter().flatten().collect();
        let work = Work { commit, bases };
        if let Some(landed) = task.landed.as_ref().filter(|landed| landed.work == work.commit)
            && git.resolve(&landed.commit)?.is_some()
            && git.contains(self.tip, &landed.commit)?
        {
            return Ok(Standing::Present { work, at: landed.commit.clone() });
        }
        Ok(match git.contains(self.tip, &work.commit)? {
            true => Standing::Present { at: work.commit.clone(), work },
            false => Standing::Pending(work),
        })
    }

    fn by_content(&mut self, task: &Task, work: &Work, needs: &[String]) -> Result<Option<String>> {
        let (git, tip) = (&self.git, self.tip);
        if !needs.is_empty() {
            // One squash of its branch brings its dependencies too.
            let whole = Work { commit: work.commit.clone(), bases: Vec::new() };
            let Some(at) = whole.find_copy(git, tip, &task.id)? else { return Ok(None) };
            for entry in &mut self.entries {
                if let Standing::Pending(inner) = &entry.standing
                    && git.contains(&work.commit, &inner.commit)?
                {
                    entry.standing = Standing::Present { work: inner.clone(), at: at.clone() };
                }
            }
            return Ok(Some(at));
        }
        if let Some(at) = work.find_copy(git, tip, &task.id)? {
            return Ok(Some(at));
        }
        let is_there = match work.apply_to(git, tip)? {
            Merge::Tree(tree) => tree == git.tree_of(tip)?,
            // A dependency that was done in the user's own checkout is theirs to commit with edits.
            Merge::Conflicts(_) => {
                task.worktree.is_none()
                    && task.work_branch.is_none()
                    && !self.asked.contains(&task.id)
            }
        };
        Ok(is_there.then(|| tip.to_owned()))
    }
}
