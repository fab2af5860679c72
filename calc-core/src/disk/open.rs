//! Opening the store of a project, on whichever backend its marker names.

use super::marker::{MigrationGuard, OwnJournal, StoreMarker};
use super::{Folder, Remote, index, paths};
use crate::backend::FilesBackend;
use crate::disk::project::Project;
use crate::fs::file;
use crate::fs::lock::{DEFAULT_TIMEOUT, FileLock};
use crate::kernel::backend::Backend;
use crate::{Actor, Error, ErrorCode, Result, Store, StoreBuilder};
use std::path::Path;
use std::sync::Arc;

impl Store {
    /// Opens the store of the project that holds the folder `start`.
    pub fn open(start: impl AsRef<Path>, actor: impl Into<Actor>) -> Result<Self> {
        Self::builder(actor).open(start)
    }

    /// A `Store` for the notepad of the project that holds `start`, which needs no store on disk.
    /// Any other operation works on an empty store in memory.
    pub fn open_notepad(start: impl AsRef<Path>, actor: impl Into<Actor>) -> Result<Self> {
        Self::builder(actor).open_notepad(start)
    }
}

impl StoreBuilder {
    /// Like [`Store::open_notepad`], with these options.
    pub fn open_notepad(self, start: impl AsRef<Path>) -> Result<Store> {
        let project = Project::find_holding(start.as_ref(), crate::formats::notepad::SESSIONS)?;
        Ok(self.workspace(project).with_backend(crate::backend::MemoryBackend::new()))
    }

    /// Opens the store of the project that holds the folder `start`, which relative paths are from.
    pub fn open(mut self, start: impl AsRef<Path>) -> Result<Store> {
        let project = Project::find(start)?;
        let path = project.required_store()?;
        let marker = StoreMarker::read(&path)?;
        project.link(&path);
        let timeout = self.lock_wait.unwrap_or(DEFAULT_TIMEOUT);
        let lock = FileLock::new(path.join(paths::LOCK), timeout);
        let journal = Arc::new(FilesBackend::with_lock(&path, lock.clone()));
        let index = index::SqliteIndex::new(&path, lock.clone(), timeout);
        let remote = match &marker.id {
            None => None,
            #[cfg(feature = "postgres")]
            Some(id) => {
                let url = self
                    .database_url
                    .as_ref()
                    .map_or_else(|| Err(super::replica::no_url_given()), |find| find(id));
                let (store, marker, is_hurried) = (path.as_path(), &marker, !self.may_rebuild);
                let opening = super::replica::Opening {
                    store,
                    marker,
                    url,
                    lock: lock.clone(),
                    timeout,
                    is_hurried,
                };
                self.clock = None;
                Some(Arc::new(super::replica::Replica::new(opening, Arc::clone(&journal)))
                    as Arc<dyn Remote>)
            }
            #[cfg(not(feature = "postgres"))]
            Some(_) => {
                let hint = "Build calc-core with its `postgres` feature.";
                return Err(Error::new(ErrorCode::Unreachable, "the store is in PostgreSQL", hint));
            }
        };
        let backend: Arc<dyn Backend> = match &remote {
            Some(remote) => Arc::<dyn Remote>::clone(remote),
            None => Arc::new(OwnJournal {
                files: Arc::clone(&journal),
                migration_guard: MigrationGuard::new(&path, &marker, lock.clone()),
            }),
        };
        let measured = Arc::clone(&journal);
        self.backlog = Some(Box::new(move |from| measured.bytes_after(from)));
        let mut folder = Folder::new(path, lock, timeout, Some(journal), remote);
        folder.is_short_lived = self.is_short_lived;
        self.workspace.get_or_insert_with(|| Box::new(project));
        Ok(self.assemble(backend, Box::new(index), Box::new(folder)))
    }

    /// Like [`open`](Self::open), with the journal in a backend of your own. The store's folder is
    /// made if need be, and holds the settings, the saved index and the markdown views as usual.
    ///
    /// The folder records `name`, which should tell this journal from any other. From then on it
    /// opens only under that name, so that its views are never taken for those of another journal.
    ///
    /// # Errors
    /// `refused` if the project has a store whose journal is somewhere else.
    pub fn open_with_backend(
        mut self,
        start: impl AsRef<Path>,
        name: &str,
        backend: impl Backend + 'static,
    ) -> Result<Store> {
        let project = Project::find(start)?;
        let wanted = StoreMarker::of_custom(name);
        if project.store().is_none() {
            project.check_nothing_to_restore()?;
            let path = project.store_location()?;
            file::create_folder(&path)?;
            wanted.write(&path)?;
        }
        let path = project.required_store()?;
        let marker = StoreMarker::read_any(&path)?;
        if marker != wanted {
            let kept_by = marker.name.unwrap_or(marker.backend);
            let message =
                format!("the store in {} is kept by {kept_by:?}, not by {name:?}", path.display());
            let hint =
                "Open it on that backend, or use another project folder. Nothing was changed.";
            return Err(Error::new(ErrorCode::Refused, message, hint));
        }
        project.complete_store(&path, false)?;
        project.link(&path);
        let timeout = self.lock_wait.unwrap_or(DEFAULT_TIMEOUT);
        let lock = FileLock::new(path.join(paths::LOCK), timeout);
        let index = index::SqliteIndex::new(&path, lock.clone(), timeout);
        let folder = Folder::new(path, lock, timeout, None, None);
        self.workspace.get_or_insert_with(|| Box::new(project));
        Ok(self.assemble(Arc::new(backend), Box::new(index), Box::new(folder)))
    }
}
