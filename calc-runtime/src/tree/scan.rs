//! Finding what has changed in a checkout, with one `git status`.

use std::collections::{BTreeMap, BTreeSet};

use calc_core::{Project, Result, Workspace};

use super::command::Action;
use super::state::{
    Author, Call, Cause, Change, CopyState, FileTime, MAX_FILES, Observation, Status, Target,
    beneath,
};
use super::{Tree, disk};

/// With more paths than this, git is quicker at the whole checkout.
const MAX_PATHSPECS: usize = 100;
/// A hook holds its user up, so one scan copies no more than this.
const MAX_BYTES_A_SCAN: u64 = 50_000_000;
const EVERYTHING: &str = ".";
const NANOSECONDS: i64 = 1_000_000_000;

impl Tree {
    /// Before a call: takes in what has changed since the last one, so that the call is not blamed
    /// for it, and copies what the call is about to destroy.
    pub fn catch_up(&mut self, effects: &[(Action, Target)]) -> Result<Vec<Change>> {
        let files = &self.state.files;
        let at_risk = effects.iter().filter(|(action, Target { path, .. })| {
            matches!(action, Action::Replace | Action::Remove | Action::Discard(_))
                && !files.contains_key(path)
                && self.checkout().join(path).exists()
        });
        let paths: Vec<String> =
            self.touched().chain(at_risk.map(|(_, target)| &target.path)).cloned().collect();
        self.scan(&paths, None)
    }

    /// The known files that have been written, moved or deleted since they were last seen.
    fn touched(&self) -> impl Iterator<Item = &String> {
        let files = self.state.files.iter();
        files
            .filter(|(path, known)| disk::stamp(&self.checkout().join(path)) != known.stamp)
            .map(|(path, _)| path)
    }

    /// Takes in every change.
    pub fn scan_all(&mut self) -> Result<Vec<Change>> {
        self.scan(&[EVERYTHING.to_owned()], None)
    }

    /// After a call, which need not have been seen to start: takes in what it changed.
    pub fn finish(&mut self, call: Call) -> Result<Vec<Change>> {
        let mut paths: Vec<String> =
            call.writes.iter().map(|target| &target.path).chain(&call.affects).cloned().collect();
        if call.discards {
            let staged =
                self.state.files.iter().filter(|(_, known)| known.status == Status::Staged);
            paths.extend(self.touched().chain(staged.map(|(path, _)| path)).cloned());
        }
        paths.extend(call.is_opaque.then(|| EVERYTHING.to_owned()));
        self.state.scanned_at = self.state.scanned_at.min(call.started);
        let by = call.by.clone();
        self.state.calls.push(call);
        let changes = self.scan(&paths, Some(&by));
        self.state.calls.pop();
        changes
    }

    /// Looks at what is beneath `paths`. A change that the running call of anybody but `caller`
    /// made is left for the end of that call.
    pub(super) fn scan(
        &mut self,
        paths: &[String],
        caller: Option<&Author>,
    ) -> Result<Vec<Change>> {
        let head = self.head()?;
        let has_moved = head != self.state.head;
        let is_whole =
            has_moved || paths.len() > MAX_PATHSPECS || paths.iter().any(|path| path == EVERYTHING);
        if paths.is_empty() && !is_whole {
            return Ok(Vec::new());
        }
        let (began, scope) = (self.clock()?, (!is_whole).then_some(paths));
        let listed = self.status(scope, paths)?;
        let (in_head, in_new_commits) = match head.as_deref().filter(|_| has_moved) {
            Some(head) => self.changed_by_commits(head),
            None => Default::default(),
        };
        let is_in_scope = |file: &&String| {
            scope.is_none_or(|paths| paths.iter().any(|path| beneath(path, file).is_some()))
        };
        let candidates: BTreeSet<&String> = self
            .state
            .files
            .keys()
            .filter(is_in_scope)
            .chain(listed.keys())
            .chain(&in_head)
            .collect();
        let mut seen: Vec<(Observation, FileTime)> = Vec::new();
        for path in candidates {
            let (stamp, status) =
                (disk::stamp(&self.checkout().join(path)), listed.get(path).copied());
            let is_untouched = self.state.is_unchanged(path, stamp, None);
            if is_untouched && status == self.state.files.get(path).map(|known| known.status) {
                continue;
            }
            // A commit leaves no time on the file.
            let at = if is_untouched { began } else { self.changed_at(path) };
            let observation = Observation {
                path: path.clone(),
                status,
                stamp,
                content: None,
                cause: Cause::among(&self.state.calls, path, at),
                differs_in_head: in_head.contains(path),
                is_in_new_commit: in_new_commits.contains(path),
            };
            seen.push((observation, at));
        }
        // If not all can be followed, agents' work comes first, and then the latest.
        seen.sort_by_key(|(seen, at)| (seen.cause == Cause::Unknown, std::cmp::Reverse(*at)));
        let (mut changes, mut budget, mut has_left_some) = (Vec::new(), MAX_BYTES_A_SCAN, false);
        for (mut seen, at) in seen {
            let is_known = self.state.files.contains_key(&seen.path);
            // Half of the room is kept for the files that agents change.
            let room = if seen.cause == Cause::Unknown { MAX_FILES / 2 } else { MAX_FILES };
            let is_named = paths.contains(&seen.path);
            if !is_known && !is_named && seen.status.is_some() && self.state.files.len() >= room {
                continue;
            }
            let is_worth_reading = is_known || seen.status.is_some() || seen.is_in_new_commit;
            let is_affordable = seen.stamp.is_some_and(|stamp| stamp.bytes <= budget);
            if let Some(bytes) = (is_worth_reading && is_affordable)
                .then(|| disk::content(self.checkout(), &seen.path))
                .flatten()
            {
                budget = budget.saturating_sub(bytes.len() as u64);
                // What git no longer lists may be ignored now, and is only compared.
                let is_kept = seen.status.is_some() || seen.is_in_new_commit;
                seen.content = Some(if is_kept {
                    self.keep(&seen.path, &bytes)?
                } else {
                    super::hash(&bytes)
                });
            }
            if seen
                .cause
                .author()
                .is_some_and(|by| caller.is_none_or(|caller| caller.session != by.session))
            {
                has_left_some = true;
                let is_listed = self.state.versions.iter().any(|version| {
                    version.path == seen.path && Some(&version.content) == seen.content.as_ref()
                });
                if seen.status.is_some() && !is_listed {
                    self.state.add_version(&seen, None, &[], CopyState::Superseded, self.now);
                }
                continue;
            }
            let is_news = is_known || at >= self.state.scanned_at;
            changes.extend(self.state.observe(seen, self.now).filter(|_| is_news));
        }
        if is_whole && !has_left_some {
            (self.state.head, self.state.scanned_at) = (head, began);
        }
        changes.sort_by(|one, other| one.path.cmp(&other.path));
        Ok(changes)
    }

    /// Moving a folder leaves no time on the files in it, so the folder's own time counts too.
    fn changed_at(&self, path: &str) -> FileTime {
        let targets = self.state.calls.iter().flat_map(|call| &call.writes);
        let folders = targets.filter(|target| target.filter.is_none() && target.covers(path));
        let paths = folders.map(|target| &*target.path).chain([path]);
        paths.map(|path| disk::last_change(&self.checkout().join(path))).max().unwrap_or(0)
    }

    fn git(&self, arguments: &[&str]) -> Result<String> {
        Project::run_git(Project::git_command(self.checkout()).args(arguments), b"")
    }

    /// The uncommitted files that git does not ignore. Without git, those that are `named` or known.
    fn status(
        &self,
        scope: Option<&[String]>,
        named: &[String],
    ) -> Result<BTreeMap<String, Status>> {
        if self.project.repository().is_none() {
            let files = named.iter().chain(self.state.files.keys());
            let files = files.filter(|path| disk::stamp(&self.checkout().join(path)).is_some());
            return Ok(files.map(|path| (path.clone(), Status::Untracked)).collect());
        }
        let mut arguments = vec![
            "status",
            "--porcelain",
            "-z",
            "--untracked-files=all",
            "--no-renames",
            "--ignore-submodules=all",
            "--",
        ];
        arguments.extend(scope.into_iter().flatten().map(String::as_str));
        let store = self.project.required_store()?;
        let store = store.file_name().unwrap_or_default().to_string_lossy();
        let entry = |line: &str| {
            let status = match line.get(..1)? {
                "?" => Status::Untracked,
                " " => Status::Unstaged,
                _ => Status::Staged,
            };
            // A name that ends in a slash is another repository. One that is not UTF-8 cannot be kept.
            let is_file = |path: &&str| {
                !path.ends_with('/')
                    && !path.contains('\u{FFFD}')
                    && beneath(&store, path).is_none()
            };
            Some((line.get(3..).filter(is_file)?.to_owned(), status))
        };
        Ok(self.git(&arguments)?.split('\0').filter_map(entry).collect())
    }

    /// The files that differ between the last known `HEAD` and this one, and those of them that are
    /// in commits which were written during a running call, unlike any that were pulled or rebased.
    fn changed_by_commits(&self, head: &str) -> (BTreeSet<String>, BTreeSet<String>) {
        let old = self
            .state
            .head
            .as_deref()
            .filter(|old| old.bytes().all(|byte| byte.is_ascii_hexdigit()));
        let differing = self.project.repository().and_then(|git| git.changed_files(old, head).ok());
        let mut written = BTreeSet::new();
        if let Some(started) = self.state.calls.last().map(|call| call.started / NANOSECONDS) {
            let range = old.map_or(head.to_owned(), |old| format!("{old}..{head}"));
            // The reflog tells a commit that was made here from one that a merge brought.
            let made = self
                .git(&["log", "-g", "-50", "--no-show-signature", "--format=%H %at %gs", "HEAD"])
                .unwrap_or_default();
            let new = self.git(&["rev-list", "-50", "--no-merges", &range]).unwrap_or_default();
            for line in made.lines() {
                if let [commit, at, how, ..] = line.split(' ').collect::<Vec<_>>()[..]
                    && how.starts_with("commit")
                    && at.parse().is_ok_and(|at: i64| at >= started)
                    && new.contains(commit)
                {
                    let files = self.git(&[
                        "diff-tree",
                        "-r",
                        "-z",
                        "--root",
                        "--name-only",
                        "--no-commit-id",
                        commit,
                    ]);
                    written.extend(files.unwrap_or_default().split('\0').map(str::to_owned));
                }
            }
        }
        (differing.into_iter().flatten().collect(), written)
    }
}
