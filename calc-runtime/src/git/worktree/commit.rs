//! Committing what an agent left in its worktree, and merging a newer base into it.

use std::collections::BTreeMap;
use std::fs;

use calc_core::internal::one_line;
use calc_core::{Error, ErrorCode, Project, Repository, Result, Store, Task};

use super::{Worktree, checked_out_elsewhere, checkouts_of, free_branch, operation_under_way};
use crate::git::command::{Merge, join_names, listed};
use crate::git::overwrite::files_in_the_way;
use crate::git::work::TASK_TRAILER;

fn has_markers(text: &[u8]) -> bool {
    let is_marker = |line: &[u8]| line.starts_with(b"<<<<<<<") || line.starts_with(b">>>>>>>");
    text.split(|byte| *byte == b'\n').any(is_marker)
}

impl Worktree {
    /// The conflicted files that nobody has settled. An agent may be unable to run `git add`, so an
    /// edit counts: one that removes the markers, or any edit if git could write no markers.
    pub fn conflicts(&self) -> Result<Vec<String>> {
        let mut sides: BTreeMap<String, usize> = BTreeMap::new();
        for entry in self.git.names(&["ls-files", "--unmerged", "-z"])? {
            let Some((about, path)) = entry.split_once('\t') else { continue };
            let is_a_file_side = about.starts_with("100") && !about.ends_with(" 1");
            *sides.entry(path.to_owned()).or_default() += usize::from(is_a_file_side);
        }
        let modified = |path: std::path::PathBuf| path.symlink_metadata().ok()?.modified().ok();
        let merged_at =
            ["MERGE_HEAD", "index"].iter().find_map(|it| modified(self.git_folder.join(it)));
        sides.retain(|path, sides| {
            let path = self.path.join(path);
            let text =
                if path.is_file() { fs::read(&path).unwrap_or_default() } else { Vec::new() };
            let had_markers = *sides == 2 && !text.contains(&0);
            has_markers(&text)
                || (!had_markers && modified(path).is_some_and(|at| Some(at) <= merged_at))
        });
        Ok(sides.into_keys().collect())
    }

    /// What keeps its files from being committed: a conflict, or a half-done rebase or the like.
    pub fn unresolved(&self) -> Result<Option<String>> {
        let (files, operation) = (self.conflicts()?, operation_under_way(&self.git_folder));
        Ok(match operation {
            Some("merge") | None if files.is_empty() => None,
            Some(name) if files.is_empty() => Some(format!("a {name} is not finished")),
            _ => Some(format!(
                "a {} is unresolved in {}",
                operation.unwrap_or("merge"),
                listed(&files)
            )),
        })
    }

    /// Removes the lock files of a git that was killed. Call it only once a run's processes are gone.
    pub fn clear_git_locks(&self) {
        let branch_lock = self.branch().map(|branch| format!("../../refs/heads/{branch}.lock"));
        for lock in ["index.lock", "HEAD.lock"].into_iter().chain(branch_lock.as_deref()) {
            let _ = fs::remove_file(self.git_folder.join(lock));
        }
    }

    /// Commits whatever has changed to the task's own branch, on top of any snapshot that the agent
    /// `submitted`. Returns what is unresolved instead, having changed nothing.
    pub fn commit(
        &self,
        store: &Store,
        task: &Task,
        submitted: Option<&str>,
    ) -> Result<Option<String>> {
        self.finish_interrupted_recording()?;
        if let Some(unresolved) = self.unresolved()? {
            return Ok(Some(unresolved));
        }
        let mut head = self.return_to_own_branch()?;
        if let Some(snapshot) = submitted
            && self.git.contains(snapshot, &head)?
        {
            self.git.run(&["update-ref", "HEAD", snapshot, &head])?;
            head = snapshot.to_owned();
        }
        let mut parents = vec![head.as_str()];
        let merged = self.marker("MERGE_HEAD").unwrap_or_default();
        for commit in merged.lines() {
            if !self.git.contains(&head, commit)? {
                parents.push(commit);
            }
        }
        let mut kept_out = self.made_files()?;
        kept_out.extend(self.withheld(store, &task.id)?.into_iter().map(|file| file.path));
        self.stage_all_but(&kept_out)?;
        let tree = self.git.run(&["write-tree"])?;
        if parents.len() > 1 || tree != self.git.tree_of(&head)? {
            let message =
                format!("{}\n\n{TASK_TRAILER}: {}\n", one_line(&task.title, 72), self.label);
            let commit = self.git.commit_tree(&tree, &parents, &message)?;
            self.git.run(&["update-ref", "-m", "calc: commit", "HEAD", &commit, &head])?;
        }
        if !merged.is_empty() {
            self.git.run(&["merge", "--quit"])?;
        }
        Ok(None)
    }

    /// Stages everything but these files, and folders that are repositories of their own.
    fn stage_all_but(&self, kept_out: &[String]) -> Result<()> {
        let mut paths = String::from(":/\0");
        for path in kept_out.iter().chain(&self.nested_repositories()?) {
            paths += &format!(":(top,literal,exclude){path}\0");
        }
        let mut add = self.git.command();
        add.args(["--no-literal-pathspecs", "add", "--all", "--sparse"]);
        Project::run_git(
            add.args(["--pathspec-from-file=-", "--pathspec-file-nul"]),
            paths.as_bytes(),
        )?;
        if !kept_out.is_empty() {
            let unstage =
                ["reset", "--quiet", "HEAD", "--pathspec-from-file=-", "--pathspec-file-nul"];
            self.git.feed(&unstage, &join_names(kept_out))?;
        }
        Ok(())
    }

    /// Points `HEAD` at the task's own branch again, moved to wherever the agent went, so that a
    /// commit moves no other branch. Returns the head.
    fn return_to_own_branch(&self) -> Result<String> {
        let Some(branch) = self.branch() else { return self.head() };
        if self.git.current_branch()?.as_ref() == Some(&branch) {
            return self.head();
        }
        if let Some(other) = checkouts_of(&self.project, &branch)?.first() {
            return Err(checked_out_elsewhere(&branch, other));
        }
        let (name, earlier) = (format!("refs/heads/{branch}"), self.git.branch_tip(&branch)?);
        if let Some(head) = self.git.resolve("HEAD")? {
            if let Some(earlier) = earlier.filter(|earlier| Some(earlier) != self.base().as_ref())
                && !self.git.contains(&head, &earlier)?
            {
                let spare = free_branch(&self.git, &format!("{}-earlier", self.label))?;
                self.git.run(&["update-ref", &format!("refs/heads/{spare}"), &earlier, ""])?;
            }
            self.git.run(&["update-ref", &name, &head])?;
        }
        self.git.run(&["symbolic-ref", "HEAD", &name])?;
        self.head()
    }

    /// Merges `commit` into the committed work. A conflict is left in the files, for the agent.
    pub fn merge(&self, commit: &str, message: &str) -> Result<()> {
        let head = self.head()?;
        let merged = self.git.merge_trees(&head, commit)?;
        let base = self.git.merge_base(&head, commit)?.unwrap_or(head.clone());
        let touched = self.git.changed_files(&base, commit)?;
        self.discard_made(|path| touched.contains(path))?;
        let mut in_the_way = files_in_the_way(&self.git, &head, commit)?;
        in_the_way
            .retain(|path| touched.iter().any(|it| it.starts_with(path) || path.starts_with(it)));
        if !in_the_way.is_empty() {
            let message =
                format!("a merge would overwrite {}, which no commit has", listed(&in_the_way));
            let hint = format!("Move that out of {}.", self.path.display());
            return Err(Error::new(ErrorCode::Refused, message, hint));
        }
        self.project.pin(commit)?;
        let options = ["merge", "--ff", "--commit", "--no-squash", "--no-edit", "--no-autostash"];
        let rest = ["--no-verify-signatures", "--quiet", "-m", message, "--end-of-options", commit];
        match (self.git.run(&[&options[..], &rest].concat()), merged) {
            (Err(_), Merge::Conflicts(_)) if self.marker("MERGE_HEAD").is_some() => Ok(()),
            (outcome, _) => outcome.map(drop),
        }
    }
}
