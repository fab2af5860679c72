//! The `calc-context` branch of the project's remote. It is reached from the project's own
//! repository, so that the user's addresses and credentials apply.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use calc_core::internal::{create_folder, one_line};
use calc_core::{Error, ErrorCode, Project, Result};

use crate::git::history::BRANCH;

/// For each remote, the commit whose settings this clone has taken in.
const SYNCED: &str = "refs/calc/synced";
/// How long `calc init` waits for the fetch that it makes unasked.
const QUICK_FETCH_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) struct Branch {
    checkout: PathBuf,
    pub remote: String,
}

fn run(git: &mut Command) -> Result<String> {
    Ok(Project::run_git(git, b"")?.trim_end().to_owned())
}

/// Every ref under which this repository keeps what a remote has of the store.
pub(crate) fn pushed_refs(project: &Project) -> Result<Vec<String>> {
    let mut git = Project::git_command(project.checkout());
    git.args(["for-each-ref", "--format=%(refname)", SYNCED])
        .arg(format!("refs/remotes/*/{BRANCH}"));
    Ok(run(&mut git)?.lines().map(str::to_owned).collect())
}

impl Branch {
    /// On the named remote; otherwise on the one last synced with, `origin`, or the only one.
    pub fn of(project: &Project, named: Option<&str>) -> Result<Self> {
        let refuse = |message: String, hint: String| Error::new(ErrorCode::NotFound, message, hint);
        if project.git_folder().is_none() {
            let hint = "Run `git init` and add a remote, or share the store with `calc migrate`.";
            return Err(refuse("this is not a git repository".into(), hint.into()));
        }
        let mut branch = Self { checkout: project.checkout().to_owned(), remote: String::new() };
        let listing = run(branch.git().arg("remote"))?;
        let (remotes, synced): (Vec<&str>, _) = (listing.lines().collect(), pushed_refs(project)?);
        let used = remotes.iter().find(|remote| synced.contains(&format!("{SYNCED}/{remote}")));
        let wanted = named.or(used.copied()).or((remotes.len() == 1).then(|| remotes[0]));
        branch.remote = wanted.unwrap_or("origin").to_owned();
        match remotes.join(", ") {
            _ if remotes.contains(&branch.remote.as_str()) => Ok(branch),
            none if none.is_empty() => {
                let hint = "Add one with `git remote add origin URL`.";
                Err(refuse("the project has no remote to sync with".into(), hint.into()))
            }
            known => Err(refuse(
                format!("the project has no remote called {}", one_line(&branch.remote, 80)),
                format!("Name one with --remote: {known}."),
            )),
        }
    }

    fn git(&self) -> Command {
        Project::git_command(&self.checkout)
    }

    fn tracking_ref(&self) -> String {
        format!("refs/remotes/{}/{BRANCH}", self.remote)
    }

    fn commit_of(&self, name: &str) -> Option<String> {
        run(self.git().args(["rev-parse", "--quiet", "--verify", &format!("{name}^{{commit}}")]))
            .ok()
    }

    fn fetch_command(&self) -> Command {
        let mut git = self.git();
        git.args([
            "-c",
            "gc.auto=0",
            "-c",
            "maintenance.auto=false",
            "fetch",
            "--quiet",
            "--no-tags",
        ]);
        git.args([
            "--no-prune",
            "--no-recurse-submodules",
            "--no-write-fetch-head",
            "--",
            &self.remote,
        ]);
        git.arg(format!("+refs/heads/{BRANCH}:{}", self.tracking_ref()));
        git
    }

    /// The remote's latest commit, or `None` if it has no such branch yet.
    pub fn fetch(&self) -> Result<Option<String>> {
        if let Err(error) = run(&mut self.fetch_command()) {
            match self.exists() {
                Ok(false) => return Ok(None),
                // Another clone may have made the branch since the first attempt.
                Ok(true) => run(&mut self.fetch_command()),
                Err(_) => Err(error),
            }
            .map_err(|error| self.transfer_failed("fetch from", error))?;
        }
        Ok(self.last_fetched())
    }

    /// Asks the remote whether it has the branch.
    fn exists(&self) -> Result<bool> {
        let name = format!("refs/heads/{BRANCH}");
        let listing = run(self.git().args(["ls-remote", "--", &self.remote, &name]))?;
        Ok(listing.lines().any(|line| line.split('\t').nth(1) == Some(&name)))
    }

    /// Like `fetch`, but it asks for no password, gives up soon, and falls back on the last fetch.
    pub fn quick_fetch(&self) -> Option<String> {
        let mut git = self.fetch_command();
        git.envs([
            ("GIT_TERMINAL_PROMPT", "0"),
            ("GIT_ASKPASS", "false"),
            ("GCM_INTERACTIVE", "never"),
        ]);
        git.envs([("SSH_ASKPASS", "false"), ("SSH_ASKPASS_REQUIRE", "force")]);
        if let Ok(mut fetch) =
            git.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
        {
            let started = Instant::now();
            while fetch.try_wait().is_ok_and(|status| status.is_none())
                && started.elapsed() < QUICK_FETCH_TIMEOUT
            {
                std::thread::sleep(Duration::from_millis(5));
            }
            let _ = fetch.kill().and_then(|()| fetch.wait());
        }
        self.last_fetched()
    }

    pub fn last_fetched(&self) -> Option<String> {
        self.commit_of(&self.tracking_ref())
    }

    fn transfer_failed(&self, action: &str, error: Error) -> Error {
        if error.code == ErrorCode::ReadOnly {
            return error;
        }
        let (remote, cause) = (&self.remote, std::error::Error::source(&error).unwrap_or(&error));
        Error::new(
            ErrorCode::System,
            format!("could not {action} {remote}: {cause}"),
            format!(
                "Nothing is lost. Check your access with `git ls-remote {remote}`, then repeat `calc sync`."
            ),
        ).caused_by(error)
    }

    pub fn last_synced(&self) -> Option<String> {
        self.commit_of(&format!("{SYNCED}/{}", self.remote))
    }

    pub fn record_synced(&self, commit: &str) -> Result<()> {
        run(self.git().args(["update-ref", &format!("{SYNCED}/{}", self.remote), commit])).map(drop)
    }

    /// The names of a commit's journal segments, in order.
    pub fn segments(&self, commit: &str) -> Result<Vec<String>> {
        let list = ["ls-tree", "-r", "-z", "--name-only", "--full-tree", commit, "--", "journal"];
        let listing = run(self.git().args(list))?;
        Ok(listing.split('\0').filter(|name| super::is_segment(name)).map(str::to_owned).collect())
    }

    /// Writes the files of a commit that `is_wanted` accepts into a folder, as plain files.
    pub fn extract(
        &self,
        commit: &str,
        folder: &Path,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<()> {
        create_folder(folder)?;
        let listing = run(self.git().args(["ls-tree", "-r", "-z", "--full-tree", commit]))?;
        for (object, name) in listing.split('\0').filter_map(|row| row.split_once('\t')) {
            let Some((_, blob)) = object.split_once(" blob ").filter(|_| is_wanted(name)) else {
                continue;
            };
            let path = folder.join(name);
            create_folder(&path.with_file_name(""))?;
            let file = File::create(&path).map_err(|cause| Error::io("create", &path, &cause))?;
            let status = self
                .git()
                .args(["cat-file", "blob", blob])
                .stdout(file)
                .stderr(Stdio::null())
                .status();
            if !status.is_ok_and(|status| status.success()) {
                let message = format!("git could not read {name} from {commit}");
                return Err(Error::new(
                    ErrorCode::System,
                    message,
                    "Check the disk, and run `git fsck`.",
                ));
            }
        }
        Ok(())
    }

    /// A commit on top of `parent` with these files, each given by its name there and its path here.
    /// Its objects stay in `scratch`, so that what is never pushed never enters the repository.
    /// With `is_whole`, the files have every segment of the journal.
    pub fn draft(
        &self,
        parent: Option<&str>,
        is_whole: bool,
        files: &[(String, PathBuf)],
        scratch: &Path,
    ) -> Result<Draft<'_>> {
        let objects =
            run(self.git().args(["rev-parse", "--path-format=absolute", "--git-path", "objects"]))?;
        create_folder(&scratch.join("objects/info"))?;
        let alternates = scratch.join("objects/info/alternates");
        std::fs::write(&alternates, format!("{objects}\n"))
            .map_err(|cause| Error::io("write", &alternates, &cause))?;
        let mut draft = Draft {
            branch: self,
            scratch: scratch.to_owned(),
            parent: parent.map(str::to_owned),
            tree: String::new(),
        };
        run(draft.git().args(["read-tree", "--no-sparse-checkout", parent.unwrap_or("--empty")]))?;
        let hashes = run(draft
            .git()
            .args(["hash-object", "-w", "--no-filters", "--"])
            .args(files.iter().map(|(_, path)| path)))?;
        // A rewritten journal may have fewer segments than it had.
        let old = is_whole.then(|| run(draft.git().args(["ls-files", "--", "journal"])));
        let old = old.transpose()?.unwrap_or_default();
        let removals = old.lines().map(|name| {
            format!("0 {}\t{name}\n", "0".repeat(hashes.lines().next().map_or(40, str::len)))
        });
        let additions =
            hashes.lines().zip(files).map(|(hash, (name, _))| format!("100644 {hash}\t{name}\n"));
        let rows: String = removals.chain(additions).collect();
        Project::run_git(draft.git().args(["update-index", "--index-info"]), rows.as_bytes())?;
        draft.tree = run(draft.git().arg("write-tree"))?;
        Ok(draft)
    }
}

/// A commit that is ready to be pushed.
pub(super) struct Draft<'a> {
    branch: &'a Branch,
    scratch: PathBuf,
    parent: Option<String>,
    tree: String,
}

impl Draft<'_> {
    fn git(&self) -> Command {
        let mut git = self.branch.git();
        git.args(["-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false"]);
        git.env("GIT_INDEX_FILE", self.scratch.join("index"));
        git.env("GIT_OBJECT_DIRECTORY", self.scratch.join("objects"));
        git
    }

    /// Pushes it, never by force, so it fails if another clone has pushed meanwhile. Returns its hash.
    pub fn push(&self, subject: &str) -> Result<String> {
        let commit = |as_user: bool| {
            let mut git = self.git();
            for variable in
                ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"]
            {
                match std::env::var_os(variable) {
                    _ if !as_user => &mut git,
                    Some(value) => git.env(variable, value),
                    None => git.env_remove(variable),
                };
            }
            git.args(["commit-tree", "-m", subject, &self.tree]);
            run(git.args(self.parent.iter().flat_map(|parent| ["-p", parent])))
        };
        let commit = commit(true).or_else(|_| commit(false))?;
        // By address: a push by name would point a ref at objects that the repository lacks.
        let url = run(self.git().args(["remote", "get-url", "--push", "--", &self.branch.remote]))?;
        let mut push = self.git();
        push.args(["push", "--quiet", "--no-follow-tags", "--recurse-submodules=no", "--", &url]);
        let pushed = run(push.arg(format!("{commit}:refs/heads/{BRANCH}")));
        pushed.map(|_| commit).map_err(|error| self.branch.transfer_failed("push to", error))
    }
}
