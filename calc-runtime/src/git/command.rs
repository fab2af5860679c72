//! Running git in one checkout as CALC, with none of the user's hooks.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use calc_core::internal::one_line;
use calc_core::{Error, ErrorCode, Project, Result};

/// The most paths that are passed as arguments to narrow a search.
pub(crate) const MAX_PATHS: usize = 200;

/// Settings that would start background work, or change what CALC's own commands do.
const SETTINGS: [&str; 7] = [
    "gc.auto=0",
    "maintenance.auto=false",
    "submodule.recurse=false",
    "rerere.enabled=false",
    "core.ignoreStat=false",
    "core.safecrlf=false",
    "log.showSignature=false",
];

#[derive(Debug, Clone)]
pub(crate) struct Git {
    pub folder: PathBuf,
    /// Named in every command, where an agent could have rewritten the checkout's `.git`.
    git_folder: Option<PathBuf>,
}

/// What a three-way merge gave.
#[derive(Debug)]
pub(crate) enum Merge {
    Tree(String),
    Conflicts(Vec<String>),
}

/// One path that differs between two trees. A side that lacks it has the mode `000000`.
#[derive(Debug)]
pub(crate) struct Difference {
    pub path: String,
    pub old_mode: String,
    pub new_mode: String,
    pub old: String,
    pub new: String,
}

pub(crate) const ABSENT: &str = "000000";
pub(crate) const GITLINK: &str = "160000";

/// A few names for a message, with a count of the rest.
pub(crate) fn listed(names: &[String]) -> String {
    let shown: Vec<_> = names.iter().take(5).map(|name| one_line(name, 120)).collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

pub(crate) fn split_names(listing: &str) -> Vec<String> {
    listing.split('\0').filter(|name| !name.is_empty()).map(str::to_owned).collect()
}

pub(crate) fn join_names<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    names.into_iter().flat_map(|name| [name.as_str(), "\0"]).collect()
}

impl Git {
    pub fn at(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), git_folder: None }
    }

    pub fn of_worktree(folder: &Path, git_folder: &Path) -> Self {
        Self { folder: folder.to_owned(), git_folder: Some(git_folder.to_owned()) }
    }

    pub fn command(&self) -> Command {
        let mut git = Project::git_command(&self.folder);
        git.args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
        if let Some(git_folder) = &self.git_folder {
            git.arg("--git-dir").arg(git_folder).arg("--work-tree").arg(&self.folder);
        }
        // In a group of its own, so that Ctrl-C does not cut a commit short.
        git.env("GIT_TERMINAL_PROMPT", "0").process_group(0);
        git
    }

    pub fn run(&self, arguments: &[&str]) -> Result<String> {
        self.feed(arguments, "")
    }

    pub fn feed(&self, arguments: &[&str], input: &str) -> Result<String> {
        let output = Project::run_git(self.command().args(arguments), input.as_bytes())?;
        Ok(output.trim_end().to_owned())
    }

    /// The output of a command that ends each name with a NUL.
    pub fn names(&self, arguments: &[&str]) -> Result<Vec<String>> {
        Ok(split_names(&self.run(arguments)?))
    }

    pub fn lines(&self, arguments: &[&str]) -> Result<Vec<String>> {
        Ok(self.run(arguments)?.lines().map(str::to_owned).collect())
    }

    /// Runs a command whose exit status 1 is an answer. Returns whether it was 0, and the output.
    pub fn ask(&self, arguments: &[&str]) -> Result<(bool, String)> {
        let output = Project::git_output(self.command().args(arguments), b"")?;
        if let Some(status @ (0 | 1)) = output.status.code() {
            return Ok((
                status == 0,
                String::from_utf8_lossy(&output.stdout).trim_end().to_owned(),
            ));
        }
        let cause = one_line(&String::from_utf8_lossy(&output.stderr), 400);
        let hint = "Check the repository with `git status`. Landing needs git 2.38 or later.";
        Err(Error::new(ErrorCode::System, format!("git failed: {cause}"), hint).caused_by(cause))
    }

    fn optional(&self, arguments: &[&str]) -> Result<Option<String>> {
        self.ask(arguments).map(|(is_there, output)| is_there.then_some(output))
    }

    pub fn resolve(&self, revision: &str) -> Result<Option<String>> {
        let commit = format!("{revision}^{{commit}}");
        self.optional(&["rev-parse", "--quiet", "--verify", "--end-of-options", &commit])
    }

    pub fn branch_tip(&self, branch: &str) -> Result<Option<String>> {
        self.resolve(&format!("refs/heads/{branch}"))
    }

    pub fn current_branch(&self) -> Result<Option<String>> {
        let head = self.optional(&["symbolic-ref", "--quiet", "HEAD"])?;
        Ok(head.and_then(|head| Some(head.strip_prefix("refs/heads/")?.to_owned())))
    }

    pub fn setting(&self, name: &str) -> Result<Option<String>> {
        self.optional(&["config", "--get", name])
    }

    pub fn tree_of(&self, commit: &str) -> Result<String> {
        self.run(&["rev-parse", "--verify", "--end-of-options", &format!("{commit}^{{tree}}")])
    }

    /// Whether `commit` is `ancestor` or descends from it. Both must exist.
    pub fn contains(&self, commit: &str, ancestor: &str) -> Result<bool> {
        let question = ["merge-base", "--is-ancestor", "--end-of-options", ancestor, commit];
        Ok(commit == ancestor || self.ask(&question)?.0)
    }

    pub fn merge_base(&self, one: &str, other: &str) -> Result<Option<String>> {
        self.optional(&["merge-base", "--end-of-options", one, other])
    }

    pub fn commit_tree(&self, tree: &str, parents: &[&str], message: &str) -> Result<String> {
        let mut arguments = vec!["commit-tree", tree];
        arguments.extend(parents.iter().flat_map(|parent| ["-p", parent]));
        self.feed(&arguments, message)
    }

    /// Merges two commits without touching any checkout.
    pub fn merge_trees(&self, ours: &str, theirs: &str) -> Result<Merge> {
        let options = ["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z"];
        let (is_clean, output) = self.ask(&[&options[..], &[ours, theirs]].concat())?;
        let mut names = split_names(&output).into_iter();
        let tree = names.next().ok_or_else(|| {
            let message = format!("git could not merge {theirs} into {ours}");
            Error::new(ErrorCode::System, message, "Check the repository with `git fsck`.")
        })?;
        Ok(if is_clean { Merge::Tree(tree) } else { Merge::Conflicts(names.collect()) })
    }

    pub fn differences(&self, from: &str, to: &str) -> Result<Vec<Difference>> {
        let options = ["diff-tree", "-r", "-z", "--raw", "--ignore-submodules=none"];
        let fields = self.names(&[&options[..], &["--end-of-options", from, to]].concat())?;
        let difference = |pair: &[String]| {
            let mut words = pair[0].trim_start_matches(':').split(' ').map(str::to_owned);
            Some(Difference {
                old_mode: words.next()?,
                new_mode: words.next()?,
                old: words.next()?,
                new: words.next()?,
                path: pair.get(1)?.clone(),
            })
        };
        Ok(fields.chunks(2).filter_map(difference).collect())
    }

    pub fn changed_files(&self, from: &str, to: &str) -> Result<Vec<String>> {
        Ok(self.differences(from, to)?.into_iter().map(|changed| changed.path).collect())
    }

    /// The files in which `to` has conflict markers and `from` has none. As in git, a file that is
    /// meant to hold such lines says so with the `conflict-marker-size` attribute.
    pub fn new_conflict_markers(&self, from: &str, to: &str) -> Result<Vec<String>> {
        let marked = |revision: &str, files: &[String]| -> Result<Vec<String>> {
            let mut arguments = vec!["grep", "-lzIE", "--no-color", "--full-name", "--all-match"];
            arguments.extend(["-e", "^<{7}( |$)", "-e", "^>{7}( |$)", revision, "--"]);
            arguments.extend(files.iter().map(String::as_str));
            let found = split_names(&self.ask(&arguments)?.1);
            Ok(found.iter().filter_map(|name| Some(name.split_once(':')?.1.to_owned())).collect())
        };
        let mut files = Vec::new();
        for changed in self.changed_files(from, to)?.chunks(MAX_PATHS) {
            for file in marked(to, changed)? {
                let size =
                    self.names(&["check-attr", "-z", "conflict-marker-size", "--", &file])?;
                if size.last().is_some_and(|size| size == "unspecified")
                    && marked(from, std::slice::from_ref(&file))?.is_empty()
                {
                    files.push(file);
                }
            }
        }
        Ok(files)
    }
}
