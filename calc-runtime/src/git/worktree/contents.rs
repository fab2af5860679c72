//! What a worktree holds besides its commit: what the set-up made, and what exists nowhere else.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs;
use std::path::Path;

use calc_core::internal::{MADE_FILES, MADE_STAMPS, file_stamp, made_files};
use calc_core::{LeftOutFile, Project, Result, Store};

use super::{Worktree, operation_under_way, submodules};
use crate::git::command::{Git, join_names, listed, split_names};

// Files in a worktree's git folder.
/// The stamps from before a set-up that has not ended.
const BEFORE: &str = "calc-before";
/// The stamps of all that the set-up made, ignored files included.
const DISPOSABLE: &str = "calc-disposable";
/// The paths that the check also makes in a clean checkout.
const REGENERATED: &str = "calc-regenerated";
const IGNORE_RULES: &str = "calc-ignore";
const GIT_SETTINGS: &str = "calc-config";

/// The file by which a tool says that it can rebuild all of a folder.
const CACHE_TAG: &str = "CACHEDIR.TAG";

type Stamps = BTreeMap<String, String>;

/// The files of a checkout and of its submodules that its commit lacks or has otherwise. Deleted
/// files are left out, since there is nothing to lose. Another repository is one name that ends in `/`.
fn loose_files(git: &Git) -> Result<BTreeSet<String>> {
    let mut files: BTreeSet<_> = git.names(&["ls-files", "--others", "-z"])?.into_iter().collect();
    let status =
        ["status", "--porcelain", "-z", "-uno", "--no-renames", "--ignore-submodules=dirty"];
    let changed = git.names(&status)?.into_iter().filter(|it| !matches!(&it[..2], " D" | "D "));
    files.extend(changed.map(|entry| entry[3..].to_owned()));
    for entry in git.names(&["ls-files", "-v", "-z"])? {
        // git does not look at a file that is marked assume-unchanged or skip-worktree.
        if !entry.starts_with(['H', 'M']) && git.folder.join(&entry[2..]).exists() {
            files.insert(entry[2..].to_owned());
        }
    }
    for (path, _) in submodules::gitlinks(git)? {
        let folder = git.folder.join(&path);
        if folder.join(".git").exists() {
            files
                .extend(loose_files(&Git::at(folder))?.iter().map(|file| format!("{path}/{file}")));
        } else if fs::read_dir(folder).is_ok_and(|mut files| files.next().is_some()) {
            files.insert(format!("{path}/"));
        }
    }
    Ok(files)
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    let content = |path: &Path| match path.read_link() {
        Ok(target) => Some((true, target.into_os_string().into_encoded_bytes())),
        Err(_) => path.is_file().then(|| fs::read(path).ok()).flatten().map(|bytes| (false, bytes)),
    };
    content(one).is_some_and(|one| Some(one) == content(other))
}

/// A pattern that matches this text alone, in an ignore file or a condition.
fn literal_pattern(text: &str) -> String {
    let escape = |c: char| if "\\*?[ ".contains(c) { format!("\\{c}") } else { c.to_string() };
    text.chars().map(escape).collect()
}

impl Worktree {
    fn stamps(&self) -> Result<Stamps> {
        let stamped = |path: String| (path.clone(), file_stamp(&self.path.join(path)));
        Ok(loose_files(&self.git)?.into_iter().map(stamped).collect())
    }

    fn read_stamps(&self, marker: &str) -> Option<Stamps> {
        serde_json::from_str(&self.marker(marker)?).ok()
    }

    fn write_stamps(&self, marker: &str, stamps: &Stamps) -> Result<()> {
        self.write_marker(marker, &serde_json::json!(stamps).to_string())
    }

    fn read_names(&self, marker: &str) -> BTreeSet<String> {
        split_names(&self.marker(marker).unwrap_or_default()).into_iter().collect()
    }

    /// Runs the set-up, and notes what it makes, which is then never committed for the agent.
    pub fn recording<T>(&self, set_up: impl FnOnce() -> Result<T>) -> Result<T> {
        self.finish_interrupted_recording()?;
        self.write_stamps(BEFORE, &self.stamps()?)?;
        let outcome = set_up();
        self.finish_recording(true)?;
        outcome
    }

    /// After a kill, a person may have written some of the new files, so none is ever deleted.
    pub(super) fn finish_interrupted_recording(&self) -> Result<()> {
        self.finish_recording(false)
    }

    fn finish_recording(&self, is_certain: bool) -> Result<()> {
        let Some(before) = self.read_stamps(BEFORE) else { return Ok(()) };
        let mut made = self.stamps()?;
        made.retain(|path, stamp| before.get(path) != Some(stamp));
        let mut names = self.read_names(MADE_FILES);
        let untracked = self.git.names(&["ls-files", "--others", "--exclude-standard", "-z"])?;
        names.extend(untracked.into_iter().filter(|path| made.contains_key(path)));
        self.write_marker(MADE_FILES, &join_names(&names))?;

        let mut altered = self.read_stamps(MADE_STAMPS).unwrap_or_default();
        for path in self.git.names(&["ls-files", "--modified", "-z"])? {
            altered.extend(made.get(&path).map(|stamp| (path, stamp.clone())));
        }
        self.write_stamps(MADE_STAMPS, &altered)?;
        if is_certain {
            let mut disposable = self.read_stamps(DISPOSABLE).unwrap_or_default();
            // A file that was there before holds more than what the set-up added to it.
            made.retain(|path, _| {
                before.get(path).is_none_or(|it| disposable.get(path) == Some(it))
            });
            disposable.extend(made);
            self.write_stamps(DISPOSABLE, &disposable)?;
        }
        let _ = fs::remove_file(self.git_folder.join(BEFORE));
        Ok(())
    }

    /// What the set-up made or changed, and the agent has not committed on purpose.
    pub(super) fn made_files(&self) -> Result<Vec<String>> {
        made_files(&self.path, &self.git_folder)
    }

    /// A value for `GIT_CONFIG_PARAMETERS` that has git ignore the set-up's files here, so that
    /// `git add --all` passes over them and only `git add --force` commits one.
    pub fn ignoring_made_files(&self) -> Result<Option<String>> {
        let names = self.read_names(MADE_FILES);
        if names.is_empty() {
            return Ok(None);
        }
        // The setting replaces the user's own file, so that is copied in.
        let (is_set, configured) =
            self.git.ask(&["config", "--path", "--get", "core.excludesFile"])?;
        let variable = crate::caller::variable;
        let folder = variable("XDG_CONFIG_HOME").or_else(|| Some(variable("HOME")? + "/.config"));
        let own = if is_set { configured } else { folder.unwrap_or_default() + "/git/ignore" };
        let mut rules = fs::read_to_string(self.path.join(own)).unwrap_or_default();
        for name in names.iter().filter(|name| !name.contains('\n')) {
            rules += &format!("\n/{}", literal_pattern(name));
        }
        self.write_marker(IGNORE_RULES, &rules)?;
        let [rules, settings] =
            [IGNORE_RULES, GIT_SETTINGS].map(|it| self.git_folder.join(it).display().to_string());
        self.git.run(&["config", "--file", &settings, "core.excludesFile", &rules])?;
        let here = literal_pattern(&self.git_folder.to_string_lossy());
        let quoted = |text: String| format!("'{}'", text.replace('\'', r"'\''"));
        Ok(Some(format!(
            "{}={}",
            quoted(format!("includeIf.gitdir:{here}.path")),
            quoted(settings)
        )))
    }

    /// Undoes what the set-up did to the wanted files, if nobody has changed them since.
    pub(super) fn discard_made(&self, is_wanted: impl Fn(&String) -> bool) -> Result<()> {
        let altered = self.read_stamps(MADE_STAMPS).unwrap_or_default();
        for (path, stamp) in self.read_stamps(DISPOSABLE).unwrap_or_default() {
            if !is_wanted(&path) || file_stamp(&self.path.join(&path)) != stamp {
                continue;
            }
            if altered.contains_key(&path) {
                self.git.run(&["checkout-index", "--force", "-u", "--", &path])?;
            } else if self.git.run(&["ls-files", "--", &path])?.is_empty() {
                // If it stays, the merge is refused with its name.
                let _ = fs::remove_file(self.path.join(path));
            }
        }
        Ok(())
    }

    /// Sets the tracked files back to what is staged, except those that the set-up changed.
    pub fn discard_unstaged(&self) -> Result<()> {
        let (mut files, made) =
            (self.git.names(&["ls-files", "--modified", "-z"])?, self.made_files()?);
        files.retain(|file| !made.contains(file));
        if !files.is_empty() {
            self.git
                .feed(&["checkout-index", "--force", "-u", "-z", "--stdin"], &join_names(&files))?;
        }
        Ok(())
    }

    /// Notes what was made in a `clean` checkout. A path that the check made there comes here from
    /// the agent running the check. A file of the set-up's must also have the same content.
    pub fn learn_from(&self, clean: &Self) -> Result<()> {
        let from_set_up = clean.read_stamps(DISPOSABLE).unwrap_or_default();
        let mut names = self.read_names(REGENERATED);
        let others = clean.git.names(&["ls-files", "--others", "-z"])?;
        names.extend(others.into_iter().filter(|path| !from_set_up.contains_key(path)));
        self.write_marker(REGENERATED, &join_names(&names))?;

        let mut disposable = self.read_stamps(DISPOSABLE).unwrap_or_default();
        for path in from_set_up.into_keys() {
            let (here, there) = (self.path.join(&path), clean.path.join(&path));
            let stamp = file_stamp(&here);
            if disposable.get(&path) != Some(&stamp) && is_same_file(&here, &there) {
                disposable.insert(path, stamp);
            }
        }
        self.write_stamps(DISPOSABLE, &disposable)
    }

    /// The folders that have a `.git` of their own and are not submodules.
    pub(super) fn nested_repositories(&self) -> Result<Vec<String>> {
        let mut others = self.git.names(&["ls-files", "--others", "--exclude-standard", "-z"])?;
        others.retain(|name| name.ends_with('/'));
        Ok(others)
    }

    /// The large, binary and secret files that are uncommitted, and that the task does not name.
    pub(super) fn withheld(&self, store: &Store, task: &str) -> Result<Vec<LeftOutFile>> {
        store.withheld_files(task, &Project::find(&self.path)?)
    }

    /// Says which of the agent's changes were not committed, if there are any.
    pub fn left_out(&self, store: &Store, task: &str) -> Result<Option<String>> {
        let made = self.read_names(MADE_FILES);
        let mut nested = self.nested_repositories()?;
        nested.retain(|name| !made.contains(name));
        let mut parts = Vec::new();
        if !nested.is_empty() {
            parts.push(format!("{}, which has a .git of its own", listed(&nested)));
        }
        for (path, _) in submodules::gitlinks(&self.git)? {
            let inner = Git::at(self.path.join(&path));
            if inner.folder.join(".git").exists()
                && !inner.run(&["status", "--porcelain"])?.is_empty()
            {
                parts.push(format!("the uncommitted edits in the submodule {path}"));
            }
        }
        let mut withheld = self.withheld(store, task)?;
        withheld.sort_by_key(|file| file.reason);
        for files in withheld.chunk_by(|one, other| one.reason == other.reason) {
            let names: Vec<_> = files.iter().map(|file| file.path.clone()).collect();
            parts.push(format!("{}, since {}", listed(&names), files[0].reason.explanation()));
        }
        let remedy = match withheld.is_empty() {
            true => String::new(),
            false => format!(" To include a file, name it: `calc task submit {task} --file PATH`."),
        };
        let note = || format!("Left out of the commit: {}.{remedy}", parts.join("; "));
        Ok((!parts.is_empty()).then(note))
    }

    /// Why it must not be removed, given that the commit `kept` stays.
    pub fn reason_to_keep(&self, kept: &str, evidence: &[String]) -> Result<Option<String>> {
        let exists = |name: &str| self.git_folder.join(name).exists();
        let reason = if exists("locked") {
            "it is locked".to_owned()
        } else if exists("index.lock") {
            "it is in use".to_owned()
        } else if let Some(operation) = operation_under_way(&self.git_folder) {
            format!("a {operation} is under way in it")
        } else if self.path.join(".git").is_dir() {
            "it has become a repository of its own".to_owned()
        } else if !self.is_held_by(kept)? {
            "it has further commits".to_owned()
        } else if let Some(path) = submodules::with_own_commits(&self.git)? {
            format!("the submodule {path} has commits that are not pushed")
        } else {
            let files = self.only_copies(evidence)?;
            if files.is_empty() {
                return Ok(None);
            }
            format!("it has the only copy of {}", listed(&files))
        };
        Ok(Some(reason))
    }

    /// Whether what is checked out and the worktree's branch add nothing to `kept`.
    fn is_held_by(&self, kept: &str) -> Result<bool> {
        let branch =
            self.branch().map(|branch| self.git.branch_tip(&branch)).transpose()?.flatten();
        for head in [self.head()?].into_iter().chain(branch) {
            if !self.git.contains(kept, &head)?
                && self.git.tree_of(&head)? != self.git.tree_of(kept)?
            {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn only_copies(&self, evidence: &[String]) -> Result<Vec<String>> {
        let made = self.read_stamps(DISPOSABLE).unwrap_or_default();
        let regenerated = self.read_names(REGENERATED);
        let tags = regenerated.iter().chain(made.keys()).map(Path::new);
        let caches: HashSet<_> =
            tags.filter(|it| it.ends_with(CACHE_TAG)).filter_map(Path::parent).collect();
        let is_disposable = |path: &String, stamp: &String| match made.get(path) {
            _ if evidence.contains(path) => false,
            Some(as_made) if as_made == stamp => true,
            None if regenerated.contains(path) && !path.ends_with('/') => true,
            _ => Path::new(path).ancestors().any(|it| it != Path::new("") && caches.contains(it)),
        };
        let (mut files, link) = (self.stamps()?, self.store_link());
        files.retain(|path, stamp| {
            !is_disposable(path, stamp) && Some(self.path.join(path)) != link
        });
        Ok(files.into_keys().collect())
    }
}
