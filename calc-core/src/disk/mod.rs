//! A store on disk: its folder, and opening it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::backend::FilesBackend;
use crate::base::{locked, text};
use crate::disk::project::Project;
use crate::fs::file::{self, Context};
use crate::fs::lock::{DEFAULT_PATIENCE, FileLock};
use crate::fs::nofollow;
use crate::kernel::backend::Backend;
use crate::kernel::config::LoadedConfig;
use crate::kernel::reader::Reader;
use crate::store::engine::Index;
use crate::store::environment::{Environment, Work};
use crate::store::guard::StoreGuard;
use crate::{Actor, Check, Result, Store, StoreBuilder};

mod bridge_file;
mod index;
pub(crate) mod init;
mod marker;
#[cfg(feature = "postgres")]
pub(crate) mod migrate;
mod parsed_config;
pub(crate) mod project;
#[cfg(feature = "postgres")]
mod replica;
mod views;

use marker::{MigrationGuard, OwnJournal, StoreMarker};

const CONFIG_FILE: &str = "agents.yaml";
const CHARTER_FILE: &str = "CHARTER.md";
/// This machine's own state, which is never versioned.
const LOCAL: &str = "local";
/// What can be worked out again, and so deleted at any time.
const CACHE: &str = "cache";

pub(crate) struct Folder {
    path: PathBuf,
    lock: FileLock,
    timeout: Duration,
    journal: Arc<FilesBackend>,
    /// With this, `journal` is only a copy.
    remote: Option<Arc<dyn Remote>>,
    config: Mutex<Option<KnownConfig>>,
}

/// A journal that is kept elsewhere, and read through a copy in the folder.
trait Remote: Backend {
    fn begin_call(&self);

    /// The caller has just taken the store's lock.
    fn gained_lock(&self);

    fn is_stale(&self) -> bool;

    fn check(&self) -> Check;
}

/// `agents.yaml` as it was last read, and what it meant.
type KnownConfig = (Result<Option<String>>, Arc<LoadedConfig>);

impl Store {
    /// Opens the store of the project that holds the folder `start`.
    pub fn open(start: impl AsRef<Path>, actor: impl Into<Actor>) -> Result<Self> {
        Self::builder(actor).open(start)
    }

    /// A handle for the notepad of the project that holds `start`, which needs no store on disk.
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
        let timeout = self.lock_wait.unwrap_or(DEFAULT_PATIENCE);
        let lock = FileLock::new(path.join("lock"), timeout);
        let journal = Arc::new(FilesBackend::with_lock(&path, lock.clone()));
        let index = index::SqliteIndex::new(&path, lock.clone(), timeout);
        let remote = match &marker.id {
            None => None,
            #[cfg(feature = "postgres")]
            Some(id) => {
                let url = self
                    .database_url
                    .as_ref()
                    .map_or_else(|| Err(replica::no_url_given()), |find| find(id));
                let (store, marker, is_hurried) = (path.as_path(), &marker, !self.may_rebuild);
                let opening = replica::Opening {
                    store,
                    marker,
                    url,
                    lock: lock.clone(),
                    timeout,
                    is_hurried,
                };
                self.clock = None;
                Some(Arc::new(replica::Replica::new(opening, Arc::clone(&journal)))
                    as Arc<dyn Remote>)
            }
            #[cfg(not(feature = "postgres"))]
            Some(_) => {
                let hint = "Build calc-core with its `postgres` feature.";
                return Err(crate::Error::new(
                    crate::ErrorCode::Unreachable,
                    "the store is in PostgreSQL",
                    hint,
                ));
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
        let folder = Folder { path, lock, timeout, journal, remote, config: Mutex::default() };
        self.workspace.get_or_insert_with(|| Box::new(project));
        Ok(self.assemble(backend, Box::new(index), Box::new(folder)))
    }
}

impl Folder {
    /// A file in `local/`, which is made if need be.
    fn local(&self, name: &str) -> Result<PathBuf> {
        nofollow::create_folder(&self.path.join(LOCAL))?;
        Ok(self.path.join(LOCAL).join(name))
    }

    /// Moves a file that cannot be read out of the way, and says where it is.
    fn set_aside(&self, path: &Path) -> Result<PathBuf> {
        let kept = set_aside_as(&self.path, path)?;
        std::fs::rename(path, &kept).at("move", path).map(|()| kept)
    }
}

/// A free name under which the store can keep a file that is being replaced.
pub fn set_aside_as(store: &Path, file: &Path) -> Result<PathBuf> {
    let folder = store.join("set-aside");
    nofollow::create_folder(&folder)?;
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let kept = (1..)
        .map(|number| folder.join(format!("{number}-{name}")))
        .find(|kept| kept.symlink_metadata().is_err());
    Ok(kept.unwrap_or(folder))
}

/// Refuses a folder whose format or backend this version does not know.
pub fn check_format(store: &Path) -> Result<()> {
    StoreMarker::read(store).map(drop)
}

impl Environment for Folder {
    fn config(&self) -> (Arc<LoadedConfig>, bool) {
        let found = file::read_text(&self.path.join(CONFIG_FILE), text::MAX_TEXT_BYTES);
        let mut known = locked(&self.config);
        if let Some((_, loaded)) = known.as_ref().filter(|(text, _)| *text == found) {
            return (Arc::clone(loaded), false);
        }
        let loaded = Arc::new(match &found {
            Ok(text) => parsed_config::load(&self.path, text.as_deref()),
            Err(error) => LoadedConfig::failed(error.message.clone()),
        });
        *known = Some((found, Arc::clone(&loaded)));
        (loaded, true)
    }

    fn charter(&self) -> String {
        let charter = file::read_text(&self.path.join(CHARTER_FILE), text::MAX_TEXT_BYTES);
        charter
            .unwrap_or_else(|error| Some(error.in_full()))
            .unwrap_or_else(|| crate::domain::session::checkin::CHARTER.to_owned())
    }

    fn backend_name(&self) -> &'static str {
        if self.remote.is_some() { marker::POSTGRES } else { marker::FILES }
    }

    fn begin_call(&self) {
        self.remote.iter().for_each(|remote| remote.begin_call());
    }

    fn is_stale(&self) -> bool {
        self.remote.as_ref().is_some_and(|remote| remote.is_stale())
    }

    fn exclusively(&self, work: Work) -> Result<()> {
        self.lock.hold(|| {
            self.remote.iter().for_each(|remote| remote.gained_lock());
            work()
        })
    }

    fn delivering(&self, agent: &str, work: Work) -> Result<()> {
        let path = self.local(&format!("inbox-{}.lock", text::content_key(&[agent])))?;
        FileLock::new(path, self.timeout).hold(work)
    }

    fn is_current(&self, reader: &Reader) -> Result<bool> {
        self.views_are_current(reader)
    }

    fn reconcile(&self, guard: &mut StoreGuard) -> Result<()> {
        self.reconcile_views(guard)
    }

    fn scratch_index(&self) -> Box<dyn Index> {
        Box::new(index::SqliteIndex::scratch(&self.path, self.lock.clone()))
    }

    fn salvage(&self) -> Result<Option<String>> {
        // A copy is mended from its original.
        self.remote.is_none().then(|| self.journal.salvage()).transpose()
    }

    fn check(&self, fix: bool) -> Result<Vec<Check>> {
        let missing = init::put_missing_files(&self.path, !fix)?.join(", ");
        let files = match (missing.is_empty(), fix) {
            (true, _) => Check::passed("files", format!("all there, in {}", self.path.display())),
            (false, true) => Check::passed("files", format!("put back {missing}")),
            (false, false) => {
                Check::failed("files", format!("missing: {missing}. Run `calc doctor --fix`."))
            }
        };
        // Without some of these a store only goes slowly, and nothing else would say why.
        let folders = ["archive", CACHE, LOCAL, "set-aside"].map(|name| self.path.join(name));
        let links = folders
            .iter()
            .filter_map(|folder| nofollow::check_folder(folder).at("use", folder).err());
        let links = links.map(|error| Check::failed("files", error.in_full()));
        Ok(self.remote.iter().map(|remote| remote.check()).chain([files]).chain(links).collect())
    }
}
