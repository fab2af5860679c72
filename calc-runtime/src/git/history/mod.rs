//! The store's own git history, in a small repository inside the project's git folder.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use calc_core::internal::{FileLock, create_folder, one_line, own, remove_folder, replace_durably};
use calc_core::{Check, Error, Project, Result, Timestamp};

mod purge;
mod upkeep;

pub(crate) const BRANCH: &str = "calc-context";
/// A folder with a hard link to the journal's last segment, so that writes made since the last
/// snapshot survive `rm -rf` of the store.
const SEGMENT_LINK: &str = "lifeline";
/// At this size the journal starts a new segment, which the hard link does not cover.
const FULL_SEGMENT_BYTES: usize = 4 << 20;

/// Says why the last snapshot failed, since one that is taken in the background can tell nobody.
const FAILURE: &str = "snapshot-failure";

const LOCK_TIMEOUT: Duration = Duration::from_secs(20);

/// Snapshots of a store.
#[derive(Debug, Clone)]
pub struct History {
    repository: PathBuf,
    store: PathBuf,
}

/// What a restore brought back.
pub(crate) struct Restored {
    pub snapshot_at: Timestamp,
    /// The journal is known to be whole, including all that was written after the snapshot.
    pub is_whole: bool,
}

impl History {
    /// The history of a project's store; `None` outside a git repository.
    pub fn of(project: &Project) -> Result<Option<Self>> {
        let Some(git) = project.git_folder() else { return Ok(None) };
        Ok(Some(Self { repository: git.join("calc"), store: project.store_location()? }))
    }

    /// Passes `--git-dir`, since anyone may rewrite the pointer in the store.
    fn command(&self, work_tree: &Path) -> Command {
        let mut git = Project::git_command(work_tree);
        git.arg("--git-dir").arg(&self.repository).arg("--work-tree").arg(work_tree);
        for setting in ["core.excludesFile=/dev/null", "gc.auto=0", "maintenance.auto=false"] {
            git.args(["-c", setting]);
        }
        git
    }

    fn git(&self, arguments: &[&str]) -> Result<String> {
        Project::run_git(self.command(&self.store).args(arguments), b"")
    }

    pub(crate) fn exists(&self) -> bool {
        self.repository.join("HEAD").is_file()
    }

    fn pointer(&self) -> String {
        match self.store.with_file_name(".git/calc") == self.repository {
            true => "gitdir: ../.git/calc\n".to_owned(),
            false => format!("gitdir: {}\n", self.repository.display()),
        }
    }

    pub(crate) fn is_linked(&self) -> bool {
        self.exists()
            && own::read(&self.store.join(".git"))
                .is_ok_and(|text| text == self.pointer().as_bytes())
    }

    /// Creates the repository if need be, and points the store at it.
    fn link(&self) -> Result<()> {
        if !self.exists() {
            let mut git = Project::git_command(&self.store);
            git.args(["init", "--quiet", "--bare", "--template=", "--initial-branch", BRANCH]);
            Project::run_git(git.arg(&self.repository), b"")?;
            self.git(&["config", "core.bare", "false"])?;
            // These outrank the store's own attributes, which any agent can edit.
            create_folder(&self.repository.join("info"))?;
            replace_durably(&self.repository.join("info/attributes"), b"* -text -filter -ident\n")?;
        }
        own::replace_durably(&self.store.join(".git"), self.pointer().as_bytes())
    }

    /// When the last snapshot was taken.
    pub fn last_snapshot(&self) -> Option<Timestamp> {
        let mut git = self.exists().then(|| self.command(&self.repository))?;
        let seconds =
            Project::run_git(git.args(["show", "-s", "--format=%ct", BRANCH, "--"]), b"").ok()?;
        Some(Timestamp::from_unix_millis(
            seconds.lines().last()?.trim().parse::<i64>().ok()? * 1000,
        ))
    }

    /// Takes the snapshot that follows a check-out. Its failure fails nothing, and gives a warning.
    pub fn snapshot_handoff(start: &Path, handoff: &calc_core::Handoff) -> Option<String> {
        crate::app::snapshot::of_handoff(start, handoff)
    }

    /// Commits the store as it stands, if it has changed. Returns whether it had.
    pub fn snapshot(&self, author: &str, subject: &str) -> Result<bool> {
        let taken = self.with_lock(|| self.commit(author, subject));
        let _ = match &taken {
            Ok(_) => fs::remove_file(self.repository.join(FAILURE)),
            Err(error) => fs::write(self.repository.join(FAILURE), &error.message),
        };
        taken
    }

    /// Runs `work` under a lock, because git fails if another git is using the repository.
    fn with_lock<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        create_folder(&self.repository)?;
        FileLock::new(self.repository.join("snapshot-turn"), LOCK_TIMEOUT).hold(|| {
            self.clear_git_locks();
            if !self.is_linked() {
                self.link()?;
            }
            // If this fails, a restore loses only what was written after this snapshot.
            let _ = self.link_last_segment();
            work()
        })
    }

    fn commit(&self, author: &str, subject: &str) -> Result<bool> {
        self.git(&["add", "--all"]).or_else(|_| {
            // A power cut can leave git's index empty. It holds nothing that the files do not.
            let _ = fs::remove_file(self.repository.join("index"));
            self.git(&["add", "--all"])
        })?;
        if self.git(&["diff", "--cached", "--name-only"])?.is_empty() {
            return Ok(false);
        }
        let mut git = self.command(&self.store);
        git.args(["commit", "--quiet", "--file", "-"]);
        if author.contains(char::is_alphanumeric) {
            git.env("GIT_AUTHOR_NAME", one_line(author, 128));
        }
        Project::run_git(&mut git, one_line(subject, 200).as_bytes()).map(|_| true)
    }

    fn link_last_segment(&self) -> std::io::Result<()> {
        let journal = self.store.join("journal");
        let segments = journal
            .read_dir()?
            .flatten()
            .map(|entry| entry.file_name().to_string_lossy().into_owned());
        let last = segments
            .filter(|name| name.ends_with(".jsonl"))
            .max()
            .unwrap_or_else(|| "000001.jsonl".into());
        let segment = own::open_to_append(&journal.join(&last))?;
        // Copying the project breaks the hard link. The inode in the name lets a restore see that.
        let link = self
            .repository
            .join(SEGMENT_LINK)
            .join(format!("{}-{last}", segment.metadata()?.ino()));
        if !link.exists() {
            let _ = fs::remove_dir_all(self.repository.join(SEGMENT_LINK));
            fs::create_dir(self.repository.join(SEGMENT_LINK))?;
            fs::hard_link(journal.join(&last), link)?;
        }
        Ok(())
    }

    /// Extends the journal in `staged` from the hard link, and says whether it is then complete.
    fn recover_last_segment(&self, staged: &Path) -> Option<bool> {
        let link = self.repository.join(SEGMENT_LINK).read_dir().ok()?.next()?.ok()?;
        let name = link.file_name().into_string().ok()?;
        let (inode, segment) = name.split_once('-')?;
        let (latest, path) = (fs::read(link.path()).ok()?, staged.join("journal").join(segment));
        latest
            .starts_with(&fs::read(&path).ok()?)
            .then(|| own::replace_durably(&path, &latest).ok())??;
        Some(link.metadata().ok()?.ino().to_string() == inode && latest.len() < FULL_SEGMENT_BYTES)
    }

    /// Puts back the store, or its journal, as of the last snapshot or later.
    pub(crate) fn restore(&self) -> Result<Option<Restored>> {
        let Some(snapshot_at) = self.last_snapshot() else { return Ok(None) };
        let staged = self.store.with_file_name(format!(".calc-restore-{}.tmp", std::process::id()));
        create_folder(&staged)?;
        let restore = || {
            Project::run_git(
                self.command(&staged).args(["read-tree", "--reset", "-u", BRANCH]),
                b"",
            )?;
            let is_whole = self.recover_last_segment(&staged).unwrap_or(false);
            // A store that lost only its journal keeps its other files.
            let moved = fs::rename(&staged, &self.store)
                .or_else(|_| fs::rename(staged.join("journal"), self.store.join("journal")));
            moved.map_err(|cause| Error::io("restore", &self.store, &cause))?;
            Ok(Some(Restored { snapshot_at, is_whole }))
        };
        let restored = restore();
        remove_folder(&staged).and(restored)
    }

    /// Checks that snapshots can be taken, and with `fix` takes one.
    pub fn check(&self, fix: bool) -> Check {
        const NAME: &str = "history";
        let mend = || self.snapshot("calc", "Check the store").and_then(|_| self.pack_if_due());
        if fix && let Err(error) = mend() {
            return Check::failed(NAME, format!("{error}. {}", error.hint));
        }
        if let Ok(cause) = fs::read_to_string(self.repository.join(FAILURE)) {
            let cause = one_line(&cause, 500);
            let detail = format!("the last snapshot failed: {cause}. Run `calc doctor --fix`.");
            return Check::failed(NAME, detail);
        }
        match self.last_snapshot().filter(|_| self.is_linked()) {
            Some(at) => Check::passed(NAME, format!("last snapshot {}", at.to_minute())),
            None => {
                Check::failed(NAME, "the store has no history of its own. Run `calc doctor --fix`.")
            }
        }
    }
}
