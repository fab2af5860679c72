//! Listing the copies of uncommitted work, and bringing one back.

use std::collections::BTreeMap;
use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;

use calc_core::internal::{flush, one_line, own, replace_durably};
use calc_core::{Error, ErrorCode, Lease, Project, Result, Timestamp, Workspace};
use serde::{Deserialize, Serialize};

use super::state::{Author, Cause, Change, CopyState, Observation, Status, Version, beneath};
use super::{Tree, disk, hash};
use crate::app::App;
use crate::hook::audience::Audience;
use crate::{Activity, Registry};

const ROWS: usize = 50;
const LIST_HINT: &str = "`calc recover --all` lists every copy that is kept for this checkout.";

/// Brings back uncommitted work that was overwritten, discarded or deleted, from the copies that
/// the hooks keep on this machine. With no path and no copy, it lists what can be brought back.
///
/// # Errors
/// - `not_found`: there is no such copy, or none of that path.
/// - `locked`: somebody other than the caller and the copy's author holds the file.
/// - `refused`: what is now at the path cannot be saved, so it is not replaced.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Recover {
    /// Files or folders. Each file gets the caller's own last lost version, or else anybody's.
    pub paths: Vec<String>,
    /// The numbers of particular copies to bring back.
    pub copies: Vec<u64>,
    /// Change nothing, and list every copy: of `paths` if there are any.
    pub all: bool,
}

/// A copy of a file as somebody left it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct FileCopy {
    /// Its number in this checkout.
    pub copy: u64,
    /// From the top of the checkout.
    pub path: String,
    /// Its size.
    pub bytes: u64,
    /// The agent that left the file so, if that is known.
    pub author: Option<String>,
    /// The task that it was working on.
    pub task: Option<String>,
    /// When the copy was made.
    pub saved_at: Timestamp,
    /// What became of it.
    pub state: CopyState,
    /// Who did that, if it is known.
    pub changed_by: Option<String>,
}

/// What `recover` found or did.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Recovered {
    /// In a listing, what can be brought back, the latest first.
    pub copies: Vec<FileCopy>,
    /// How many more there are.
    pub omitted: u64,
    /// What was brought back.
    pub restored: Vec<FileCopy>,
    /// The copies of what that replaced.
    pub saved: Vec<FileCopy>,
}

impl From<&Version> for FileCopy {
    fn from(version: &Version) -> Self {
        let Version { id, path, bytes, by, saved_at, state, ended_by, .. } = version.clone();
        let (author, task) = by.map_or((None, None), |by| (Some(by.handle), by.task));
        Self { copy: id, path, bytes, author, task, saved_at, state, changed_by: ended_by }
    }
}

impl App {
    /// Runs a [`Recover`].
    pub fn recover(&self, input: &Recover) -> Result<Recovered> {
        let project = Project::find(self.folder()?)?;
        let paths =
            input.paths.iter().map(|typed| locate(&project, typed)).collect::<Result<Vec<_>>>()?;
        let actor = self.store().actor();
        let registry = Registry::of(&project)?;
        let session = actor.session().and_then(|session| registry.get(actor.name(), session));
        let caller = Author {
            handle: session.as_ref().map_or(actor.name(), |known| &known.handle).to_owned(),
            session: actor.session().unwrap_or_default().to_owned(),
            task: None,
        };
        // From an agent's sandbox no other process can be seen, so only an end that was reported counts.
        let mut live = registry.all();
        live.retain(|session| session.state != Activity::Ended);
        let worktree = project.worktree();
        let audience =
            Audience { app: self, registry: &registry, worktree: worktree.as_deref(), live: &live };
        let mut leases = audience.leases()?;
        // A lock that a hook took for an edit is there to stop other agents, and not a person.
        leases.retain(|lease| !lease.automatic || session.is_some());
        let mut tree = Tree::open(project, self.store().now()?)?;
        tree.include_archive();
        let damaged = tree.folder.join(super::DAMAGED_STATE);
        if damaged.exists() && !super::is_expired(&damaged, tree.now) {
            let copies = tree.copy_path("");
            self.warn(format!("the list of copies was damaged, so earlier ones are not shown. They are plain files in {}", copies.display()));
        }
        let mut changes = tree.scan_all()?;
        let recovered = match input.all || (paths.is_empty() && input.copies.is_empty()) {
            true => Ok(tree.list(&paths, input.all)),
            false => tree.choose(&paths, &input.copies, &caller).and_then(|chosen| {
                chosen.iter().try_for_each(|version| tree.check(version, &caller, &leases))?;
                let mut done = Recovered::default();
                for version in &chosen {
                    changes.extend(tree.restore(version, &caller, self, &mut done)?);
                }
                Ok(done)
            }),
        };
        tree.close()?;
        if let Err(error) = audience.announce(&changes, &caller.handle) {
            self.warn(format!("the other agents were not told of the change: {error}"));
        }
        recovered
    }
}

fn locate(project: &Project, typed: &str) -> Result<String> {
    let place = project.locate(typed)?;
    if place.path.starts_with('/') || place.worktree != project.worktree() {
        let message = format!("{} is not in this checkout", one_line(typed, 200));
        return Err(Error::invalid(message, "Run the command in the checkout that has the file."));
    }
    Ok(place.path)
}

impl Tree {
    fn present_content(&self, path: &str) -> Option<String> {
        disk::content(self.checkout(), path).map(|bytes| hash(&bytes))
    }

    /// Whether the file no longer has this version, through no later edit of its author's. One that
    /// is still listed as current was lost to a call whose end no hook has reported.
    fn is_lost(&self, version: &Version) -> bool {
        (version.state.is_lost() || version.state == CopyState::Current)
            && self.present_content(&version.path).as_ref() != Some(&version.content)
    }

    fn list(&self, paths: &[String], all: bool) -> Recovered {
        let is_meant = |version: &&Version| {
            paths.is_empty() || paths.iter().any(|path| beneath(path, &version.path).is_some())
        };
        let versions = self.state.versions.iter().rev().filter(is_meant);
        let mut copies: Vec<FileCopy> =
            versions.filter(|version| all || self.is_lost(version)).map(Into::into).collect();
        let omitted = if all { 0 } else { copies.len().saturating_sub(ROWS) };
        copies.truncate(copies.len() - omitted);
        Recovered { copies, omitted: omitted as u64, ..Recovered::default() }
    }

    fn choose(&self, paths: &[String], copies: &[u64], caller: &Author) -> Result<Vec<Version>> {
        let versions = &self.state.versions;
        let missing = |message: String| Error::new(ErrorCode::NotFound, message, LIST_HINT);
        let is_own = |version: &Version| version.by.as_ref().is_some_and(|by| by.is(caller));
        let mut chosen: BTreeMap<&str, &Version> = BTreeMap::new();
        for path in paths {
            let mut lost: Vec<&Version> = versions
                .iter()
                .filter(|version| beneath(path, &version.path).is_some() && self.is_lost(version))
                .collect();
            if lost.is_empty() && copies.is_empty() {
                let message = format!(
                    "nothing that was overwritten or discarded is kept for {}",
                    one_line(path, 200)
                );
                return Err(missing(message));
            }
            lost.sort_by_key(|version| is_own(version));
            chosen.extend(lost.into_iter().map(|version| (&*version.path, version)));
        }
        let mut numbered: BTreeMap<&str, &Version> = BTreeMap::new();
        for id in copies {
            let version = versions
                .iter()
                .find(|version| version.id == *id)
                .ok_or_else(|| missing(format!("there is no copy {id}")))?;
            if let Some(other) =
                numbered.insert(&version.path, version).filter(|other| other.id != *id)
            {
                let message = format!("copies {} and {id} are of the same file", other.id);
                return Err(Error::invalid(message, "Name one copy for each file."));
            }
        }
        // With both, the paths only say which files the numbered copies are expected to be of.
        if let Some(stray) = numbered.values().find(|version| {
            !paths.is_empty() && !paths.iter().any(|path| beneath(path, &version.path).is_some())
        }) {
            let message = format!("copy {} is of {}", stray.id, one_line(&stray.path, 200));
            return Err(Error::invalid(message, LIST_HINT));
        }
        chosen.extend(numbered);
        Ok(chosen.into_values().cloned().collect())
    }

    fn read_copy(&self, version: &Version) -> Result<Vec<u8>> {
        let path = self.copy_path(&version.content);
        own::read(&path).map_err(|cause| Error::io("read", &path, &cause))
    }

    fn check(&self, version: &Version, caller: &Author, leases: &[Lease]) -> Result<()> {
        let (path, shown) = (&version.path, one_line(&version.path, 200));
        let may_hold = |handle: &String| {
            *handle == caller.handle
                || version.authors.iter().any(|author| author.handle == *handle)
        };
        if let Some(Lease { holder, .. }) =
            leases.iter().find(|lease| lease.covers(path) && !may_hold(&lease.holder))
        {
            let hint = format!(
                "Ask with `calc ask {holder} TEXT`. A person can break the lock with `calc unlock --force PATH`."
            );
            return Err(Error::new(
                ErrorCode::Locked,
                format!("{shown} is locked by {holder}"),
                hint,
            ));
        }
        let is_in_the_way =
            self.checkout().join(path).exists() && self.present_content(path).is_none();
        if is_in_the_way || disk::passes_a_link(self.checkout(), path) {
            let message = format!(
                "{shown} is now a folder, behind a link, unreadable or too large to save, so it was not replaced"
            );
            return Err(Error::new(
                ErrorCode::Refused,
                message,
                "Move it out of the way, and try again.",
            ));
        }
        self.read_copy(version).map(drop)
    }

    fn observation(&self, path: &str, content: String) -> Observation {
        Observation {
            path: path.to_owned(),
            status: Some(self.state.files.get(path).map_or(Status::Unstaged, |known| known.status)),
            stamp: disk::stamp(&self.checkout().join(path)),
            content: Some(content),
            cause: Cause::Unknown,
            differs_in_head: false,
            is_in_new_commit: false,
        }
    }

    /// Keeps what the file holds now, flushed to disk, since it is about to be the only copy.
    fn save_present(&mut self, path: &str, caller: &Author) -> Result<Option<FileCopy>> {
        let Some(bytes) = disk::content(self.checkout(), path) else { return Ok(None) };
        let content = self.keep(path, &bytes)?;
        let copy = self.copy_path(&content);
        match own::read(&copy).is_ok_and(|kept| kept == bytes) {
            true => File::open(&copy)
                .and_then(|file| flush(&file))
                .map_err(|cause| Error::io("write", &copy, &cause))?,
            false => own::replace_durably(&copy, &bytes)?,
        }
        self.state.observe(self.observation(path, content), self.now);
        let saved = self
            .state
            .end_version(path, CopyState::Replaced, Some(caller), self.now)
            .map(Into::into);
        self.state.files.remove(path);
        self.save_state()?;
        Ok(saved)
    }

    fn restore(
        &mut self,
        version: &Version,
        caller: &Author,
        app: &App,
        done: &mut Recovered,
    ) -> Result<Option<Change>> {
        let (bytes, real) = (self.read_copy(version)?, self.checkout().join(&version.path));
        let content = hash(&bytes);
        if content != version.content {
            app.warn(format!(
                "copy {} is not as it was saved: `calc redact` changed it, or it is damaged",
                version.id
            ));
        }
        let mut change = None;
        if self.present_content(&version.path).as_ref() != Some(&content) {
            let owners = self.state.files.get(&version.path).map(|known| known.authors.clone());
            let saved = self.save_present(&version.path, caller)?;
            let folder = real.parent().unwrap_or(&real);
            fs::create_dir_all(folder).map_err(|cause| Error::io("create", folder, &cause))?;
            replace_durably(&real, &bytes)?;
            fs::set_permissions(&real, Permissions::from_mode(version.mode & 0o777))
                .map_err(|cause| Error::io("write", &real, &cause))?;
            let content = self.keep(&version.path, &bytes)?;
            self.state.reinstate(self.observation(&version.path, content), version, self.now);
            // git says whether the file is now staged, untracked or as it was committed.
            self.scan(std::slice::from_ref(&version.path), None)?;
            change = Some(Change {
                path: version.path.clone(),
                kind: CopyState::Overwritten,
                cause: Cause::Agent(caller.clone()),
                stamp: disk::stamp(&real),
                owners: owners.unwrap_or_default(),
                copy: saved.as_ref().map(|saved| saved.copy),
                is_work: false,
            });
            done.saved.extend(saved);
        }
        done.restored.push(FileCopy {
            state: CopyState::Current,
            changed_by: None,
            ..version.into()
        });
        Ok(change)
    }
}
