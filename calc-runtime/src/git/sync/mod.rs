//! Exchanging the store with other clones through a branch of the project's remote.

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::time::Duration;

use calc_core::backend::{Backend, FilesBackend, Position};
use calc_core::internal::{
    FileLock, check_format, counted, create_folder, one_line, own, remove_folder, replace_durably,
};
use calc_core::{Concern, Error, ErrorCode, Project, Renumbered, Result, ShowObjective, Store};
use serde::{Deserialize, Serialize};

use crate::app::snapshot;
use crate::git::history::BRANCH;

mod branch;
mod sent;
mod settings;

use branch::Branch;
pub(crate) use branch::pushed_refs;
use sent::Sent;
use settings::{Outcome, Sides};

const MARKER: &str = "store.json";
/// The markdown views are pushed for people who browse the branch, and are never read back.
const VIEWS: [&str; 3] = ["STATE.md", "LOG.md", "DECISIONS.md"];
/// How often a sync starts again because another clone pushed first.
const ATTEMPTS: usize = 8;
const ENTRIES_AT_ONCE: usize = 4096;
const LOCK_TIMEOUT: Duration = Duration::from_secs(60);
/// A marker file, under the git folder, that exists while the result of a push is unknown.
pub(crate) const UNCONFIRMED_PUSH: &str = "calc/unconfirmed-push";

/// Exchanges the store with the `calc-context` branch of the project's remote. It is safe to repeat.
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct SyncStore {
    /// The remote. The default is the one last synced with, `origin`, or the only one.
    pub remote: Option<String>,
    /// Take in what the remote has, and send nothing.
    #[serde(default)]
    pub no_push: bool,
}

/// What a sync did.
#[derive(Debug, Clone, Default, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Synced {
    /// The remote's name.
    pub remote: String,
    /// How many transactions came from other clones.
    pub received: u64,
    /// How many transactions the remote gained.
    pub sent: u64,
    /// Whether a commit was pushed.
    pub pushed: bool,
    /// The records that have new ids, because another clone used theirs first.
    pub renumbered: Vec<Renumbered>,
    /// What no longer held, and is now under Needs Human.
    pub concerns: Vec<Concern>,
    /// The settings files that changed here, such as `agents.yaml`.
    pub updated: Vec<String>,
}

impl SyncStore {
    /// Syncs `store`, which is that of the project that holds the folder `start`.
    pub fn run(&self, store: &Store, start: &Path) -> Result<Synced> {
        let project = Project::find(start)?;
        let exchange =
            Exchange::new(store, &project, Branch::of(&project, self.remote.as_deref())?)?;
        exchange.run(|exchange, synced| {
            let tip = exchange.branch.fetch()?;
            match self.no_push {
                true => exchange.merge(tip.as_deref(), synced).map(drop),
                false => exchange.merge_and_push(tip, synced),
            }
        })
    }
}

/// Whether a new store here would be filled from the remote, as far as the last fetch shows.
pub(crate) fn known_remote(project: &Project) -> Option<String> {
    let branch = Branch::of(project, None).ok()?;
    branch.last_fetched().map(|_| branch.remote)
}

/// Fills a new store from the remote's, if there is one. It pushes nothing.
pub(crate) fn pick_up(store: &Store, project: &Project) -> Result<Option<Synced>> {
    let Ok(branch) = Branch::of(project, None) else { return Ok(None) };
    let Some(tip) = branch.quick_fetch() else { return Ok(None) };
    let merge =
        |exchange: &Exchange, synced: &mut Synced| exchange.merge(Some(&tip), synced).map(drop);
    Exchange::new(store, project, branch)?.run(merge).map(Some)
}

/// Runs `work` while no sync runs, in a folder that is cleared before and after.
pub(crate) fn with_lock<T>(store: &Path, work: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
    let scratch = store.join("local/sync");
    own::create_folder(&store.join("local"))?;
    FileLock::new(scratch.with_extension("lock"), LOCK_TIMEOUT).hold(|| {
        remove_folder(&scratch)?;
        let done = work(&scratch);
        let _ = remove_folder(&scratch);
        done
    })
}

struct Exchange<'a> {
    store: &'a Store,
    project: &'a Project,
    branch: Branch,
    folder: PathBuf,
    scratch: PathBuf,
    /// Whether a merge has run, which may have rewritten this store.
    has_merged: Cell<bool>,
}

/// What is ready to be pushed.
struct Outgoing {
    /// How many transactions the remote would gain.
    sent: u64,
    differs: bool,
    /// Whether `shared` has the whole journal, and not only its end.
    is_whole: bool,
    /// The remote would have all that this store shares up to here.
    until: Option<Position>,
}

impl<'a> Exchange<'a> {
    fn new(store: &'a Store, project: &'a Project, branch: Branch) -> Result<Self> {
        let folder = project.required_store()?;
        if store.backend_name() != "files" {
            return Err(Error::new(
                ErrorCode::Refused,
                "this store is in a database, which every machine shares already",
                "To share it through git instead, move it back with `calc migrate files`.",
            ));
        }
        let (scratch, has_merged) = Default::default();
        Ok(Self { store, project, branch, folder, scratch, has_merged })
    }

    fn run(mut self, work: impl FnOnce(&Self, &mut Synced) -> Result<()>) -> Result<Synced> {
        let mut synced = Synced { remote: self.branch.remote.clone(), ..Synced::default() };
        let done = with_lock(&self.folder.clone(), |scratch| {
            self.scratch = scratch.to_owned();
            work(&self, &mut synced)
        });
        // Snapshot now, or a restore would undo the merge. If this fails, the next snapshot does it.
        if self.has_merged.get() {
            let subject = format!("Sync with {}", synced.remote);
            let _ = snapshot::take(self.project.root(), self.store.actor().name(), &subject);
        }
        match done {
            Ok(()) => Ok(synced),
            Err(error) => Err(with_progress(error, &synced)),
        }
    }

    /// Merges, pushes, and starts again whenever another clone has pushed first.
    fn merge_and_push(&self, mut tip: Option<String>, synced: &mut Synced) -> Result<()> {
        let unconfirmed = self.project.git_folder().unwrap_or(&self.folder).join(UNCONFIRMED_PUSH);
        for _ in 0..ATTEMPTS {
            let Outgoing { sent, differs, is_whole, until } = self.merge(tip.as_deref(), synced)?;
            if !differs {
                let _ = std::fs::remove_file(&unconfirmed);
                return Ok(());
            }
            // A read redraws any view that the merge could not.
            self.store.run(ShowObjective::new())?;
            let files = self.files_to_push()?;
            let draft = self.branch.draft(tip.as_deref(), is_whole, &files, &self.scratch)?;
            let subject = format!(
                "Sync {} from {}",
                counted(sent, "transaction"),
                one_line(self.store.actor().name(), 60)
            );
            create_folder(&unconfirmed.with_file_name(""))?;
            replace_durably(&unconfirmed, b"")?;
            let pushed = draft.push(&subject);
            let now = self.branch.fetch();
            if now.is_ok() {
                let _ = std::fs::remove_file(&unconfirmed);
            }
            match (pushed, now) {
                (Ok(commit), now) => {
                    (synced.sent, synced.pushed) = (sent, true);
                    Sent::record(&self.folder, &commit, until);
                    // The fetch brought the commit into the repository, unless it failed.
                    return now.map_or(Ok(()), |_| self.branch.record_synced(&commit));
                }
                (Err(_), Ok(now)) if now != tip => tip = now,
                (Err(error), _) => return Err(error),
            }
        }
        Err(Error::new(
            ErrorCode::Busy,
            "other clones kept pushing first",
            "Nothing is lost. Repeat `calc sync`.",
        ))
    }

    fn shared(&self) -> PathBuf {
        self.scratch.join("shared")
    }

    /// Merges a commit into the store, and leaves the journal to push in `shared`.
    fn merge(&self, tip: Option<&str>, synced: &mut Synced) -> Result<Outgoing> {
        remove_folder(&self.scratch)?;
        let outgoing = match tip.map(|tip| self.add_to(tip)).transpose()?.flatten() {
            Some(outgoing) => outgoing,
            None => self.merge_whole(tip, synced)?,
        };
        if let Some(tip) = tip.filter(|_| !outgoing.differs) {
            Sent::record(&self.folder, tip, outgoing.until.clone());
        }
        Ok(outgoing)
    }

    /// If nobody has pushed since the last sync, adds what is new here without reading either
    /// journal whole.
    fn add_to(&self, tip: &str) -> Result<Option<Outgoing>> {
        let from = Sent::until(&self.folder, tip)
            .filter(|_| self.branch.last_synced().is_some_and(|commit| commit == tip));
        let unsent = from.map(|from| self.store.unsent_since(&from)).transpose()?.flatten();
        let Some((entries, until)) = unsent else { return Ok(None) };
        let (shared, last) = (self.shared(), self.branch.segments(tip)?.pop());
        self.branch
            .extract(tip, &shared, |name| is_setting(name) || last.as_deref() == Some(name))?;
        FilesBackend::open(&shared)?.extend_tail(&entries)?;
        let sides = Sides { base: &shared, theirs: &shared, ours: &self.folder };
        let mut differs = !entries.is_empty();
        for name in settings::FILES {
            if settings::is_missing(&sides, name)? {
                return remove_folder(&self.scratch).map(|()| None);
            }
            differs |= settings::differ(&sides, name)?;
        }
        let sent = entries.len() as u64;
        Ok(Some(Outgoing { sent, differs, is_whole: false, until: Some(until) }))
    }

    fn merge_whole(&self, tip: Option<&str>, synced: &mut Synced) -> Result<Outgoing> {
        self.has_merged.set(true);
        let (shared, base) = (self.shared(), self.scratch.join("base"));
        create_folder(&base)?;
        if let Some(tip) = tip {
            self.branch.extract(tip, &shared, |name| {
                name == MARKER || is_setting(name) || is_segment(name)
            })?;
            self.check_remote(&shared)?;
        }
        let merged = self.store.merge_with(&FilesBackend::open(&shared)?)?;
        synced.received += merged.received;
        synced.renumbered.extend(merged.renumbered);
        synced.concerns.extend(merged.concerns);

        if let Some(commit) = self.branch.last_synced() {
            self.branch.extract(&commit, &base, is_setting)?;
        }
        let sides = Sides { base: &base, theirs: &shared, ours: &self.folder };
        let (mut sent, mut until) = (merged.sent, merged.sent_until);
        let mut needs_push = tip.is_none() || merged.has_changed_other;
        for name in settings::FILES {
            let outcome = settings::merge(self.store, &sides, name)?;
            synced.updated.extend((!matches!(outcome, Outcome::Kept)).then(|| name.to_owned()));
            if let Outcome::Conflicted(concern) = outcome {
                synced.concerns.push(concern);
                let again = self.store.merge_with(&FilesBackend::open(&shared)?)?;
                (sent, until) = (sent + again.sent, again.sent_until);
            }
            needs_push |= settings::differ(&sides, name)?;
        }
        tip.map_or(Ok(()), |tip| self.branch.record_synced(tip))?;
        Ok(Outgoing { sent, differs: needs_push || sent > 0, is_whole: true, until })
    }

    fn check_remote(&self, shared: &Path) -> Result<()> {
        if shared.join(MARKER).exists() {
            return verify(shared).map_err(|error| self.remote_damage(error, shared));
        }
        Err(Error::new(
            ErrorCode::Refused,
            format!("the branch {BRANCH} of {} does not hold a CALC store", self.branch.remote),
            "Nothing was changed. Rename that branch, or sync with another remote by --remote.",
        ))
    }

    /// Points to the remote's branch in place of its scratch copy, which `calc doctor` cannot repair.
    fn remote_damage(&self, error: Error, shared: &Path) -> Error {
        if error.code != ErrorCode::Damaged {
            return error;
        }
        let place = format!("{}/{BRANCH}", self.branch.remote);
        let hint = format!(
            "Nothing was changed here. Find the commit with `git log -p {place}`, and revert it."
        );
        let message = error.message.replace(&shared.display().to_string(), &place);
        Error::new(error.code, message, hint).caused_by(error)
    }

    /// Each file's name on the branch, and its path here.
    fn files_to_push(&self) -> Result<Vec<(String, PathBuf)>> {
        let inside = |root: &Path, folder: &str| {
            let names = root.join(folder).read_dir().into_iter().flatten().flatten();
            names
                .map(|file| {
                    (format!("{folder}/{}", file.file_name().to_string_lossy()), file.path())
                })
                .collect::<Vec<_>>()
        };
        let fixed = [MARKER, ".gitattributes"].into_iter().chain(settings::FILES).chain(VIEWS);
        let mut files: Vec<_> =
            fixed.map(|name| (name.to_owned(), self.folder.join(name))).collect();
        files.extend(
            inside(&self.folder, "archive")
                .into_iter()
                .filter(|(name, _)| name.ends_with(".md") && !name.contains('\n')),
        );
        files.extend(inside(&self.shared(), "journal"));
        // Symlinks are not pushed, since one could point to any file on this machine.
        files.retain(|(_, path)| {
            path.symlink_metadata().is_ok_and(|file| file.is_file())
                && own::check_folder(&path.with_file_name("")).is_ok()
        });
        Ok(files)
    }
}

/// Reads a store's marker and journal by themselves, so that any damage is known to be theirs.
fn verify(store: &Path) -> Result<()> {
    check_format(store)?;
    let (journal, mut at) = (FilesBackend::open(store)?, Position::start());
    while let Some((_, next)) = journal.read(&at, ENTRIES_AT_ONCE)?.pop() {
        at = next;
    }
    // A read sets a torn tail aside with a warning. No push has one unless it was edited.
    journal
        .take_warnings()
        .pop()
        .map_or(Ok(()), |fault| Err(Error::new(ErrorCode::Damaged, fault, "")))
}

fn is_setting(name: &str) -> bool {
    settings::FILES.contains(&name)
}

fn is_segment(name: &str) -> bool {
    let number = name.strip_prefix("journal/").and_then(|name| name.strip_suffix(".jsonl"));
    number.is_some_and(|number| number.parse::<u32>().is_ok())
}

/// Adds to the hint what was merged before the failure, since that may have changed ids here.
fn with_progress(error: Error, synced: &Synced) -> Error {
    if synced.received == 0 {
        return error;
    }
    let moves =
        synced.renumbered.iter().map(|moved| format!("; {} is now {}", moved.from, moved.to));
    let concerns =
        synced.concerns.iter().map(|concern| format!("; {} is under Needs Human", concern.id));
    let news = one_line(&moves.chain(concerns).collect::<String>(), 1000);
    let hint = format!("{} What the remote had was taken in{news}.", error.hint);
    Error::new(error.code, &error.message, hint).caused_by(error)
}
