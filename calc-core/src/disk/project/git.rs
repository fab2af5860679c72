//! Facts about commits, from the `git` program.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use super::Project;
use crate::fs::file::Context;
use crate::kernel::workspace::Repository;
use crate::{Error, ErrorCode, Result};

/// Variables that git sets in its hooks. They would point our commands at the wrong repository.
const REDIRECTS: [&str; 12] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_NAMESPACE",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_QUARANTINE_PATH",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_PREFIX",
    "GIT_REFLOG_ACTION",
    "GIT_CONFIG_PARAMETERS",
];

/// Keeps what a calling git hook set from reaching a command, or any git that it runs.
pub fn leave_git_hook(command: &mut Command) {
    for variable in REDIRECTS {
        command.env_remove(variable);
    }
    // A commit's hooks are also given that commit's author.
    if std::env::var_os("GIT_INDEX_FILE").is_some() {
        command.env_remove("GIT_AUTHOR_NAME").env_remove("GIT_AUTHOR_EMAIL");
        command.env_remove("GIT_AUTHOR_DATE");
    }
}

/// Whatever the user's settings, a diff is plain, whole, and runs no program of theirs.
const PLAIN_DIFF: [&str; 6] =
    ["diff-tree", "-r", "--no-ext-diff", "--no-textconv", "--no-color", "--no-commit-id"];

/// The subcommands that CALC runs which write to the repository.
const WRITERS: [&str; 14] = [
    "add",
    "commit",
    "commit-tree",
    "fetch",
    "gc",
    "hash-object",
    "init",
    "merge",
    "read-tree",
    "reset",
    "update-index",
    "update-ref",
    "worktree",
    "write-tree",
];

impl Project {
    /// A `git` command that runs in `folder`, takes paths literally, runs no hook and commits as CALC.
    pub fn git_command(folder: &Path) -> Command {
        let mut git = Command::new("git");
        git.current_dir(folder).args(["--literal-pathspecs", "--no-optional-locks"]);
        for setting in ["core.fsmonitor=false", "core.hooksPath=/dev/null", "commit.gpgSign=false"]
        {
            git.args(["-c", setting]);
        }
        leave_git_hook(&mut git);
        for role in ["AUTHOR", "COMMITTER"] {
            git.env(format!("GIT_{role}_NAME"), "CALC");
            git.env(format!("GIT_{role}_EMAIL"), "calc@localhost");
        }
        git.env("LC_ALL", "C");
        git
    }

    /// Runs a [`git_command`](Self::git_command) with `input` on stdin, and returns its output.
    ///
    /// If git fails, the error's source is what it wrote to stderr. The code is `ReadOnly` if the
    /// command writes to the repository and this process may not.
    pub fn run_git(git: &mut Command, input: &[u8]) -> Result<String> {
        let output = Self::git_output(git, input)?;
        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
        }
        let cause = crate::base::text::one_line(&String::from_utf8_lossy(&output.stderr), 400);
        let error = if is_denied_writing(git) {
            Error::new(
                ErrorCode::ReadOnly,
                format!("git cannot write to the repository from here: {cause}"),
                "In a sandbox, use the calc MCP tools, or leave this step to the orchestrator.",
            )
        } else {
            let hint = "Check the repository with `git status`.";
            Error::new(ErrorCode::System, format!("git failed: {cause}"), hint)
        };
        Err(error.caused_by(cause))
    }

    /// Like [`run_git`](Self::run_git), for a command whose exit status is an answer.
    #[doc(hidden)]
    pub fn git_output(git: &mut Command, input: &[u8]) -> Result<Output> {
        let piped = git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let output = piped.spawn().and_then(|mut child| {
            let stdin = child.stdin.take().filter(|_| !input.is_empty());
            std::thread::scope(|scope| {
                // If git stops reading, its exit status says why.
                stdin.map(|mut stdin| scope.spawn(move || stdin.write_all(input)));
                child.wait_with_output()
            })
        });
        output.map_err(|cause| {
            let (message, hint) = match git.get_current_dir().filter(|folder| !folder.is_dir()) {
                Some(folder) => (
                    format!("the folder {} no longer exists", folder.display()),
                    "If it was a worktree, go on from the main checkout, and run `git worktree prune` there.",
                ),
                None => (format!("could not run git: {cause}"), "Install git and put it on PATH."),
            };
            Error::new(ErrorCode::System, message, hint).caused_by(cause)
        })
    }

    pub(super) fn git(&self, arguments: &[&str]) -> Result<String> {
        Self::run_git(Self::git_command(&self.checkout).args(arguments), b"")
    }

    /// Reads `HEAD` from its files, which saves a claim the cost of starting git.
    fn loose_head(&self) -> Option<String> {
        let git = self.git.as_ref()?;
        let mut text = fs::read_to_string(git.own.join("HEAD")).ok()?;
        if let Some(branch) = text.strip_prefix("ref: ") {
            text = fs::read_to_string(git.common.join(branch.trim())).ok()?;
        }
        let hash = text.trim();
        let is_hash = hash.len() >= 40 && hash.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_hash.then(|| hash.to_owned())
    }

    /// The tree of `base` after an `update-index` command, made in a scratch index.
    pub(super) fn edited_tree(
        &self,
        base: Option<&str>,
        update: &[&str],
        input: &[u8],
    ) -> Result<String> {
        let folder = self.git.as_ref().map_or(&self.checkout, |git| &git.own);
        let scratch = tempfile::tempdir().or_else(|_| tempfile::tempdir_in(folder));
        let scratch = scratch.at("create a scratch index in", folder)?;
        let with_scratch_index = |arguments: &[&str], input: &[u8]| {
            let mut git = Self::git_command(&self.checkout);
            git.env("GIT_INDEX_FILE", scratch.path().join("index"));
            Self::run_git(git.args(arguments), input)
        };
        with_scratch_index(&["read-tree", base.unwrap_or("--empty")], b"")?;
        with_scratch_index(update, input)?;
        with_scratch_index(&["write-tree"], b"")
    }

    pub(super) fn compare(
        &self,
        options: &[&str],
        base: Option<&str>,
        head: &str,
    ) -> Result<String> {
        let base = match base {
            Some(base) => base.to_owned(),
            None => self.git(&["hash-object", "-t", "tree", "--stdin"])?,
        };
        let commits = ["--end-of-options", base.trim(), head];
        // git treats a larger file as binary, and so does not load it.
        let large = format!("core.bigFileThreshold={}", crate::domain::review::LARGE_FILE_BYTES);
        self.git(
            &[&["-c", "core.quotePath=false", "-c", &large], &PLAIN_DIFF[..], options, &commits]
                .concat(),
        )
    }
}

/// Whether the command writes to its repository, and the system refuses a new file there.
fn is_denied_writing(git: &Command) -> bool {
    let (mut arguments, mut folders) = (git.get_args(), Vec::new());
    let subcommand = loop {
        match arguments.next().and_then(|argument| argument.to_str()) {
            Some("--git-dir") => folders.extend(arguments.next().map(PathBuf::from)),
            Some("-c" | "--work-tree") => drop(arguments.next()),
            Some(option) if option.starts_with('-') => {}
            word => break word.unwrap_or_default(),
        }
    };
    if !WRITERS.contains(&subcommand) {
        return false;
    }
    let project = Project::find(git.get_current_dir().unwrap_or(Path::new(".")));
    if let Some(git) = project.ok().and_then(|project| project.git) {
        folders.extend([git.common.join("objects"), git.common.join("refs"), git.common, git.own]);
    }
    // Try a real write, since a sandbox does not show in a folder's permissions.
    folders.iter().filter_map(|folder| tempfile::tempfile_in(folder).err()).any(|cause| {
        matches!(cause.kind(), ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem)
    })
}

pub(super) fn names(listing: &str) -> impl Iterator<Item = &str> {
    listing.split('\0').filter(|name| !name.is_empty())
}

impl Repository for Project {
    fn head(&self) -> Result<Option<String>> {
        self.loose_head().map_or_else(|| self.resolve("HEAD"), |head| Ok(Some(head)))
    }

    fn resolve(&self, revision: &str) -> Result<Option<String>> {
        if revision.contains(char::is_control) || revision.len() > 1024 {
            return Ok(None);
        }
        let mut git = Self::git_command(&self.checkout);
        let query = format!("{revision}^{{commit}}\n");
        let found = Self::run_git(git.args(["cat-file", "--batch-check"]), query.as_bytes());
        match found {
            Ok(found) => {
                let fields: Vec<&str> = found.split_whitespace().collect();
                let is_commit = matches!(fields[..], [_, "commit", size] if size != "missing");
                Ok(is_commit.then(|| fields[0].to_owned()))
            }
            // git dies on a reflog entry or an upstream that is not there.
            Err(_) if revision.contains("@{") => Ok(None),
            Err(error) => Err(error),
        }
    }

    fn parent(&self, commit: &str) -> Result<Option<String>> {
        self.resolve(&format!("{commit}^"))
    }

    fn is_reachable(&self, commit: &str) -> Result<bool> {
        let holders = ["--not", "--exclude=refs/calc/*", "--all"];
        Ok(self.git(&[&["rev-list", "-1", commit], &holders[..]].concat())?.is_empty())
    }

    fn uncommitted(&self) -> Result<Vec<String>> {
        let status = ["status", "--porcelain", "-z", "--untracked-files=all", "--no-renames"];
        let listing = self.git(&status)?;
        // A name that ends in a slash is another repository, which a commit cannot hold.
        let files = names(&listing).filter_map(|entry| entry.get(3..));
        let mut unique = Vec::new();
        crate::base::text::add_new(
            &mut unique,
            files.filter(|file| !file.ends_with('/')).map(str::to_owned),
        );
        if let Some(git) = &self.git {
            let made: std::collections::HashSet<_> =
                super::made::made_files(&self.checkout, &git.own)?.into_iter().collect();
            unique.retain(|file| !made.contains(file));
        }
        Ok(unique)
    }

    fn snapshot(&self, files: &[String]) -> Result<String> {
        let folder = self.git.as_ref().map_or(&self.checkout, |git| &git.own);
        let head = self.head()?;
        let paths: String = files.iter().map(|file| format!("{file}\0")).collect();
        let update = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"];
        let tree = self.edited_tree(head.as_deref(), &update, paths.as_bytes())?;
        let mut commit = vec!["commit-tree", tree.trim(), "-m", "Work submitted for review"];
        // In a task's own worktree the files are all of it, so they may be a merge's resolution.
        let merged = fs::read_to_string(folder.join("MERGE_HEAD")).unwrap_or_default();
        let merged = merged.lines().filter(|_| folder.join(super::made::MADE_FOR).exists());
        commit.extend(head.as_deref().into_iter().chain(merged).flat_map(|parent| ["-p", parent]));
        Ok(self.git(&commit)?.trim().to_owned())
    }

    fn pin(&self, commit: &str) -> Result<()> {
        self.git(&["update-ref", &format!("refs/calc/pins/{commit}"), commit]).map(drop)
    }

    fn changed_files(&self, base: Option<&str>, head: &str) -> Result<Vec<String>> {
        let listing = self.compare(&["--name-only", "-z"], base, head)?;
        Ok(names(&listing).map(str::to_owned).collect())
    }

    fn diff(&self, base: Option<&str>, head: &str) -> Result<String> {
        self.compare(&["--patch", "--find-renames"], base, head)
    }

    fn remote(&self) -> Option<(String, String)> {
        let line = |arguments: &[&str]| Some(self.git(arguments).ok()?.lines().next()?.to_owned());
        let url = |remote: String| line(&["config", "--get", &format!("remote.{remote}.url")]);
        let branch = line(&["symbolic-ref", "--short", "HEAD"]).or_else(|| self.head().ok()?)?;
        let tracked = line(&["config", "--get", &format!("branch.{branch}.remote")]);
        let remotes = [tracked, Some("origin".to_owned()), line(&["remote"])];
        Some((remotes.into_iter().flatten().find_map(url)?, branch))
    }
}
