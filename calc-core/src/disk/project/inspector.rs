//! File times and history, from the real filesystem and the `git` program.

use std::collections::{BTreeMap, HashSet};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use super::Project;
use super::git::names;
use crate::kernel::inspector::{Commit, Entry, Inspector, MainLine};
use crate::kernel::workspace::Workspace;
use crate::{Result, Timestamp};

const DEFAULT_BRANCHES: [&str; 6] = [
    "refs/heads/main",
    "refs/heads/master",
    "refs/heads/trunk",
    "refs/remotes/*/HEAD",
    "refs/remotes/*/main",
    "refs/remotes/*/master",
];
const REVIEW_BASE: &str = "What a review is compared with";

fn time(seconds: i64, nanoseconds: i64) -> Timestamp {
    (UNIX_EPOCH + Duration::new(seconds.max(0) as u64, nanoseconds as u32)).into()
}

/// Unlike the time of the last write, this one cannot be set, and a move or a copy renews it.
fn changed_at(file: &Metadata) -> Timestamp {
    time(file.ctime(), file.ctime_nsec())
}

/// Whether a line of the reflog, such as `commit (amend): Fix it`, tells of a new commit.
fn makes_a_commit(line: &str) -> bool {
    let (action, rest) = line.split_once(": ").unwrap_or((line, ""));
    let is_move =
        ["(start)", "(finish)", "(abort)", "(reset)"].iter().any(|it| action.ends_with(it))
            || ["checkout", "reset", "clone", "Branch"].contains(&action)
            || rest.to_lowercase().starts_with("fast-forward");
    !is_move && !rest.is_empty()
}

impl Project {
    /// The commits that were made in this checkout, as far as its reflog goes back.
    fn made_here(&self) -> HashSet<String> {
        let reflog =
            ["log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", "HEAD", "--"];
        // With no reflog, no commit is known to have been made here.
        let reflog = self.git(&reflog).unwrap_or_default();
        let entries = reflog.lines().filter_map(|line| line.split_once(' '));
        entries.filter(|(_, line)| makes_a_commit(line)).map(|(hash, _)| hash.into()).collect()
    }

    /// The tips of the main line, but for the branch that is checked out here.
    fn main_tips(&self, main: MainLine) -> Result<Vec<String>> {
        let branch = |worktree| Some(format!("refs/heads/{}", self.branch(worktree)?));
        let worktree = self.worktree();
        let (own, landing) = (branch(worktree.as_deref()), branch(None));
        let mut patterns = Vec::from_iter(landing.as_deref());
        patterns.extend(DEFAULT_BRANCHES.iter().filter(|_| main == MainLine::AnyDefault));
        if patterns.is_empty() {
            return Ok(Vec::new());
        }
        let list = ["for-each-ref", "--format=%(objectname) %(refname)"];
        let refs = self.git(&[&list[..], &patterns].concat())?;
        let refs = refs.lines().filter_map(|line| line.split_once(' '));
        Ok(refs
            .filter(|(_, name)| own.as_deref() != Some(name))
            .map(|(tip, _)| tip.into())
            .collect())
    }

    /// The hash and size of a file in a commit.
    fn blob_at(&self, commit: &str, path: &str) -> Result<Option<(String, u64)>> {
        let listing = self.git(&["ls-tree", "-l", "-z", commit, "--", path])?;
        Ok(match listing.split_whitespace().collect::<Vec<_>>()[..] {
            [_, "blob", hash, size, ..] => size.parse().ok().map(|size| (hash.to_owned(), size)),
            _ => None,
        })
    }

    fn commit_tree(&self, tree: &str, parents: &[&str]) -> Result<String> {
        let mut commit = vec!["commit-tree", tree.trim(), "-m", REVIEW_BASE];
        commit.extend(parents.iter().flat_map(|parent| ["-p", parent]));
        Ok(self.git(&commit)?.trim().to_owned())
    }

    fn has_path_ending_in(&self, tail: &str) -> Result<bool> {
        let Some(git) = self.git_folder() else {
            return Ok(!self.files(&format!("**/{tail}")).is_empty());
        };
        let worktrees = git.join("worktrees").read_dir().into_iter().flatten().flatten();
        let mut others = worktrees.filter_map(|it| self.checkout_of(it.file_name().to_str()));
        if others.any(|checkout| checkout.join(tail).exists()) {
            return Ok(true);
        }
        let pattern = format!(":(glob,icase)**/{}", tail.replace('[', "\\["));
        let list = ["--no-literal-pathspecs", "ls-files", "-z", "--cached", "--others", "--"];
        let found = self.git(&[&list[..], &[&pattern]].concat())?;
        Ok(names(&found).any(|file| self.checkout.join(file).symlink_metadata().is_ok()))
    }
}

impl Inspector for Project {
    fn file_clock(&self) -> Option<Timestamp> {
        Some(changed_at(&tempfile::tempfile_in(self.store()?).ok()?.metadata().ok()?))
    }

    fn linked(&self, worktree: &str) -> Option<Box<dyn Workspace>> {
        Some(Box::new(Self::find(self.checkout_of(Some(worktree))?).ok()?))
    }

    fn is_merging(&self) -> bool {
        self.git.as_ref().is_some_and(|git| git.own.join("MERGE_HEAD").exists())
    }

    fn entry(&self, path: &str, worktree: Option<&str>) -> Option<Entry> {
        let is_here = worktree == self.worktree().as_deref();
        let top = if is_here { self.checkout.clone() } else { self.checkout_of(worktree)? };
        let file = top.join(path).symlink_metadata().ok()?;
        // Moving a folder changes no time of the files in it, and only this one of its own.
        let folders = Path::new(path).ancestors().skip(1).filter(|it| !it.as_os_str().is_empty());
        let folders = folders.filter_map(|folder| top.join(folder).metadata().ok());
        let moves = folders.filter(|it| changed_at(it) != time(it.mtime(), it.mtime_nsec()));
        Some(Entry {
            is_file: file.is_file(),
            is_folder: file.is_dir(),
            size: file.len(),
            changed_at: moves.map(|it| changed_at(&it)).fold(changed_at(&file), Ord::max),
        })
    }

    fn lacks(&self, typed: &str) -> bool {
        let places = [&self.start, &self.checkout, self.root()];
        // A path outside the project may be one in a container or on a server.
        self.locate(typed).is_ok_and(|place| place.is_inside())
            && places.iter().all(|folder| folder.join(typed).symlink_metadata().is_err())
            && (typed.starts_with('/')
                || self
                    .has_path_ending_in(typed.trim_start_matches("../").trim_start_matches("./"))
                    .is_ok_and(|has| !has))
    }

    fn untracked(&self) -> Result<Vec<String>> {
        let listing = self.git(&["ls-files", "-z", "--others", "--exclude-standard"])?;
        Ok(names(&listing).map(str::to_owned).collect())
    }

    fn ignored(&self, files: &[&str]) -> Result<Vec<String>> {
        let list = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--"];
        let mut ignored = Vec::new();
        for some in files.chunks(200) {
            ignored.extend(names(&self.git(&[&list[..], some].concat())?).map(str::to_owned));
        }
        Ok(ignored)
    }

    fn files_at(&self, commit: &str) -> Result<Vec<String>> {
        let listing = self.git(&["ls-tree", "-r", "-z", "--name-only", commit])?;
        Ok(names(&listing).map(str::to_owned).collect())
    }

    fn text_at(&self, commit: &str, path: &str, limit: u64) -> Result<Option<String>> {
        let blob = self.blob_at(commit, path)?.filter(|(_, size)| *size <= limit);
        blob.map(|(hash, _)| self.git(&["cat-file", "blob", &hash])).transpose()
    }

    fn is_same_at(&self, commit: &str, path: &str) -> Result<bool> {
        let Some((hash, _)) = self.blob_at(commit, path)? else { return Ok(false) };
        Ok(self.git(&["hash-object", "--", path])?.trim() == hash)
    }

    fn contains(&self, commit: &str, ancestor: &str) -> Result<bool> {
        Ok(self.git(&["rev-list", "-1", ancestor, "--not", commit, "--"])?.is_empty())
    }

    fn committed_at(&self, commit: &str) -> Result<Option<Timestamp>> {
        let line = self.git(&["rev-list", "-1", "--timestamp", commit, "--"])?;
        Ok(line.split(' ').next().and_then(|at| at.parse().ok()).map(|at| time(at, 0)))
    }

    fn commits(&self, base: Option<&str>, head: &str, main: MainLine) -> Result<Vec<Commit>> {
        let range: Vec<&str> = [head, "--not"].into_iter().chain(base).collect();
        let log = ["log", "-z", "--topo-order", "--reverse", "--raw", "--root", "--no-renames"];
        let plain = ["--no-show-signature", "--no-color", "--format=%H %P"];
        let listing = self.git(&[&log[..], &plain, &range, &["--"]].concat())?;
        let (mut fields, mut commits) = (names(&listing), Vec::<Commit>::new());
        while let Some(field) = fields.next().map(str::trim) {
            match commits.last_mut().filter(|_| field.starts_with(':')) {
                Some(commit) => commit.files.extend(fields.next().map(str::to_owned)),
                None => {
                    let mut hashes = field.split(' ').map(str::to_owned);
                    let (hash, files) = (hashes.next().unwrap_or_default(), Vec::new());
                    let parents = hashes.collect();
                    commits.push(Commit { hash, parents, files, is_upstream: false });
                }
            }
        }
        let tips = self.main_tips(main)?;
        if !tips.is_empty() {
            let tips: Vec<&str> = tips.iter().map(String::as_str).collect();
            let ahead = self.git(&[&["rev-list"], &range[..], &tips, &["--"]].concat())?;
            let mut own = self.made_here();
            own.extend(ahead.lines().map(str::to_owned));
            commits.iter_mut().for_each(|commit| commit.is_upstream = !own.contains(&commit.hash));
        }
        Ok(commits)
    }

    fn fork_point(&self, head: &str) -> Result<Option<String>> {
        let tips = self.main_tips(MainLine::AnyDefault)?;
        let arguments = ["merge-base", head].into_iter().chain(tips.iter().map(String::as_str));
        // git fails if there is no other branch, or no shared history.
        Ok(self.git(&arguments.collect::<Vec<_>>()).ok().map(|hash| hash.trim().to_owned()))
    }

    fn merged(&self, one: &str, other: &str) -> Result<Option<String>> {
        if self.contains(other, one)? {
            return Ok(Some(other.to_owned()));
        }
        // It exits with an error for a conflict, and for histories that have nothing in common.
        let tree = self.git(&["merge-tree", "--write-tree", "--no-messages", one, other]).ok();
        tree.map(|tree| self.commit_tree(&tree, &[one, other])).transpose()
    }

    fn overlaid(&self, base: Option<&str>, files: &[(&str, &str)]) -> Result<String> {
        let mut by_commit: BTreeMap<&str, HashSet<&str>> = BTreeMap::new();
        for (path, commit) in files {
            by_commit.entry(commit).or_default().insert(path);
        }
        let mut entries = String::new();
        for (commit, paths) in by_commit {
            let listing = self.compare(&["--raw", "-z"], base, commit)?;
            let fields: Vec<&str> = names(&listing).collect();
            for [change, path] in fields.as_chunks().0.iter().filter(|it| paths.contains(it[1])) {
                // A deleted file has the mode 0, which removes it from the index.
                if let [_, mode, _, hash, ..] = change.split(' ').collect::<Vec<_>>()[..] {
                    entries += &format!("{mode} {hash}\t{path}\0");
                }
            }
        }
        let update = ["update-index", "--add", "--replace", "-z", "--index-info"];
        let tree = self.edited_tree(base, &update, entries.as_bytes())?;
        self.commit_tree(&tree, base.as_slice())
    }
}
