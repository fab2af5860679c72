//! Moving a store between its folder and a database.
//!
//! The old location is sealed against writes before the new one accepts any, so the two are never
//! writable at once. An interrupted migration is finished by running it again.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;

use super::paths;
use crate::backend::FilesBackend;
use crate::backend::postgres::{Database, ProjectKey, TeamFiles, id_of};
use crate::base::text;
use crate::disk::marker::{POSTGRES, StoreMarker};
use crate::disk::replica::{Opening, Replica, no_url};
use crate::fs::file;
use crate::fs::lock::{DEFAULT_TIMEOUT, FileLock};
use crate::kernel::backend::{Backend, Entry, Position};
use crate::{Error, ErrorCode, Project, Result};

const ENTRIES_AT_ONCE: usize = 512;
/// The files that a team shares through the database.
const TEAM_FILES: [&str; 2] = [paths::CONFIG, paths::CHARTER];

/// Where a store is after a move.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Moved {
    /// `files` or `postgres`.
    pub backend: String,
    /// The project's name in the database.
    pub project: Option<String>,
    /// Its id there.
    pub id: Option<String>,
    /// The host, port and database that the store was moved to or from.
    pub server: Option<String>,
    /// False if the store was there already.
    pub changed: bool,
    /// How many transactions of the store that was here before are not on the board that it joined.
    pub left_behind: u64,
    /// What the user should know.
    pub notes: Vec<String>,
}

/// The steps of a move that concern the store and the database.
#[derive(Debug)]
pub struct Mover {
    store: PathBuf,
    folder_name: String,
    lock: FileLock,
    files: Arc<FilesBackend>,
}

fn refused(message: String, hint: impl Into<String>) -> Error {
    Error::new(ErrorCode::Refused, message, hint)
}

fn in_database(key: &ProjectKey, moving: bool) -> StoreMarker {
    let (backend, id) = (POSTGRES.to_owned(), Some(key.id.clone()));
    StoreMarker { backend, id, moving, ..StoreMarker::of_files(Some(key.name.clone())) }
}

fn moved(before: &StoreMarker, after: StoreMarker, database: Option<&Database>) -> Moved {
    Moved {
        changed: *before != after,
        backend: after.backend,
        project: after.project,
        id: after.id,
        server: database.map(|database| database.address.to_string()),
        left_behind: 0,
        notes: Vec::new(),
    }
}

fn elsewhere(key: &ProjectKey) -> Error {
    let message = format!("the store is already the project {:?}, and this is not it", key.name);
    refused(message, "Check the URL and the name. To move it, run `calc migrate files` first.")
}

impl Mover {
    /// For the store of `project`.
    pub fn new(project: &Project) -> Result<Self> {
        let store = project.required_store()?;
        let lock = FileLock::new(store.join(paths::LOCK), DEFAULT_TIMEOUT);
        let files = Arc::new(FilesBackend::with_lock(&store, lock.clone()));
        let folder_name = project.root().file_name().unwrap_or_default().to_string_lossy().into();
        Ok(Self { store, folder_name, lock, files })
    }

    /// Refuses a URL that cannot be used, without connecting.
    pub fn check_url(url: &str) -> Result<()> {
        Database::new(url, DEFAULT_TIMEOUT).map(drop)
    }

    /// The project's id in its database, if it is in one.
    pub fn id(&self) -> Result<Option<String>> {
        Ok(StoreMarker::read(&self.store)?.id)
    }

    fn name(&self, given: Option<&str>, marker: &StoreMarker) -> String {
        given.or(marker.project.as_deref()).unwrap_or(&self.folder_name).to_owned()
    }

    fn pages(&self) -> impl Iterator<Item = Result<Vec<Entry>>> {
        let mut at = Position::start();
        std::iter::from_fn(move || match self.files.read(&at, ENTRIES_AT_ONCE) {
            Ok(page) => {
                at = page.last()?.1.clone();
                Some(Ok(page.into_iter().map(|(entry, _)| entry).collect()))
            }
            Err(error) => Some(Err(error)),
        })
    }

    fn transaction_ids(&self) -> Result<HashSet<String>> {
        let mut ids = HashSet::new();
        for page in self.pages() {
            ids.extend(page?.iter().filter_map(id_of));
        }
        Ok(ids)
    }

    fn team_files(&self) -> Result<TeamFiles> {
        let [settings, charter] =
            TEAM_FILES.map(|name| file::read_bytes(&self.store.join(name), text::MAX_TEXT_BYTES));
        Ok([settings?, charter?])
    }

    /// Moves the journal to the database, and leaves this machine's settings and charter there.
    pub fn to_database(&self, url: &str, name: Option<&str>) -> Result<Moved> {
        let mut database = Database::new(url, DEFAULT_TIMEOUT)?;
        self.lock.hold(|| {
            let before = StoreMarker::read(&self.store)?;
            let key = match before.key() {
                Some(key) if name.is_some_and(|name| name != key.name) => return Err(elsewhere(&key)),
                Some(key) => key,
                None => self.upload(&mut database, &self.name(name, &before))?,
            };
            let listed = database.begin(&key.name)?.filter(|listed| listed.key == key);
            let is_sealed = listed.ok_or_else(|| elsewhere(&key))?.is_sealed;
            if is_sealed && before.id.is_some() && !before.moving {
                let message = format!("the project {:?} was moved to files", key.name);
                let hint = "Move it back from the machine that has it, or take a copy with `calc migrate files`.";
                return Err(Error::new(ErrorCode::Sealed, message, hint));
            }
            database.keep_files(&key, &self.team_files()?)?;
            database.seal(&key, false)?;
            database.commit()?;
            let after = in_database(&key, false);
            after.write(&self.store)?;
            Ok(moved(&before, after, Some(&database)))
        })
    }

    /// Leaves both places sealed, with the whole journal in each.
    fn upload(&self, database: &mut Database, name: &str) -> Result<ProjectKey> {
        let key = match database.begin(name)? {
            None => database.create(name)?,
            Some(listed) => {
                let (ours, theirs) =
                    (self.transaction_ids()?, database.transaction_ids(&listed.key)?);
                if !listed.is_sealed || !theirs.is_subset(&ours) {
                    let message = format!(
                        "PostgreSQL at {} already has a project {name:?}",
                        database.address
                    );
                    let hint = match listed.is_sealed {
                        true => {
                            "It is sealed, and holds work that this store lacks. Give this one another name with --project."
                        }
                        false => {
                            "Use its board with `calc join`, or give this one another name with --project."
                        }
                    };
                    return Err(refused(message, hint));
                }
                listed.key
            }
        };
        database.fill(&key, self.pages())?;
        database.commit()?;
        in_database(&key, true).write(&self.store)?;
        Ok(key)
    }

    /// Makes the store a copy of a project that is in the database, with its settings and charter.
    pub fn join(&self, url: &str, name: Option<&str>) -> Result<Moved> {
        let mut database = Database::new(url, DEFAULT_TIMEOUT)?;
        self.lock.hold(|| {
            let before = StoreMarker::read(&self.store)?;
            let (name, names) = (self.name(name, &before), database.names()?);
            let listed = if names.contains(&name) { database.begin(&name)? } else { None };
            let listed = listed.ok_or_else(|| no_such_project(&database, &name, &names))?;
            if let Some(key) = before.key().filter(|key| *key != listed.key) {
                return Err(elsewhere(&key));
            } else if listed.is_sealed && before.id.is_none() {
                let message = format!("the project {name:?} is sealed");
                let hint = "Run `calc migrate URL` on the machine that has its files, then join.";
                return Err(Error::new(ErrorCode::Sealed, message, hint));
            }
            let theirs = if before.id.is_none() {
                Some(database.transaction_ids(&listed.key)?)
            } else {
                None
            };
            database.commit()?;
            let left_behind = match theirs {
                Some(theirs) => self.transaction_ids()?.difference(&theirs).count() as u64,
                None => 0,
            };
            let notes = self.adopt(listed.files)?;
            let after = in_database(&listed.key, before.moving);
            after.write(&self.store)?;
            Ok(Moved { left_behind, notes, ..moved(&before, after, Some(&database)) })
        })
    }

    fn adopt(&self, theirs: TeamFiles) -> Result<Vec<String>> {
        let mut notes = Vec::new();
        for ((name, ours), theirs) in TEAM_FILES.into_iter().zip(self.team_files()?).zip(theirs) {
            let Some(theirs) = theirs.filter(|theirs| Some(theirs) != ours.as_ref()) else {
                continue;
            };
            let is_unedited = |bytes: &[u8]| {
                text::decode(bytes, name).is_ok_and(|found| super::init::is_unedited(name, &found))
            };
            if let Some(ours) = ours.filter(|ours| !is_unedited(ours)) {
                let kept = self.files.set_aside(name, &ours)?;
                notes.push(format!(
                    "{name} is now the team's. Yours is kept as {}.",
                    kept.display()
                ));
            }
            crate::fs::nofollow::replace_durably(&self.store.join(name), &theirs)?;
        }
        Ok(notes)
    }

    /// Seals the project in its database, and makes the local copy the journal. `url` is given the
    /// project's id.
    pub fn to_files(&self, url: impl FnOnce(&str) -> Result<Option<String>>) -> Result<Moved> {
        self.lock.hold(|| {
            let before = StoreMarker::read(&self.store)?;
            let Some(key) = before.key() else { return Ok(moved(&before, before.clone(), None)) };
            let url = url(&key.id)?.ok_or_else(no_url)?;
            let mut database = Database::new(&url, DEFAULT_TIMEOUT)?;
            let opening = Opening {
                store: &self.store,
                marker: &before,
                url: Ok(Some(url)),
                lock: self.lock.clone(),
                timeout: DEFAULT_TIMEOUT,
                is_hurried: false,
            };
            let replica = Replica::new(opening, Arc::clone(&self.files));
            // Copy once before sealing, so that a failure to copy leaves the database writable.
            replica.complete()?;
            database.begin(&key.name)?;
            database.seal(&key, true)?;
            database.commit()?;
            replica.complete()?;
            Ok(Moved { notes: replica.take_repairs(), ..self.settle(&before, Some(&database))? })
        })
    }

    /// Makes the local copy the journal as it stands, for when the server is gone for good.
    pub fn abandon_database(&self) -> Result<Moved> {
        self.lock.hold(|| self.settle(&StoreMarker::read(&self.store)?, None))
    }

    fn settle(&self, before: &StoreMarker, database: Option<&Database>) -> Result<Moved> {
        self.files.flush()?;
        let after = StoreMarker::of_files(before.project.clone());
        after.write(&self.store)?;
        Ok(moved(before, after, database))
    }
}

fn no_such_project(database: &Database, name: &str, names: &[String]) -> Error {
    let hint = match names {
        [] => "It has none. Run `calc migrate URL` on the machine that has the board.".to_owned(),
        _ => format!("Name one with --project: {}.", text::one_line(&names.join(", "), 600)),
    };
    let message = format!("PostgreSQL at {} has no project {name:?}", database.address);
    Error::new(ErrorCode::NotFound, message, hint)
}
