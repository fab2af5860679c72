//! A store on disk: its folder, and opening it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::Deserialize;

use crate::backend::files::lock::{DEFAULT_PATIENCE, FileLock};
use crate::backend::{FilesBackend, locked};
use crate::config::LoadedConfig;
use crate::journal::FORMAT_VERSION;
use crate::rule::Reader;
use crate::store::desk::Desk;
use crate::store::home::{Home, Work};
use crate::workspace::project::{Project, STORE_MARKER};
use crate::{Actor, Check, Error, Result, Store, StoreBuilder, text};

mod bridge_file;
pub(crate) mod disk;
mod index;
pub(crate) mod init;
mod views;

const CONFIG_FILE: &str = "agents.yaml";
const CHARTER_FILE: &str = "CHARTER.md";
/// This machine's own state, which is never versioned.
const LOCAL: &str = "local";

pub(crate) struct Folder {
    path: PathBuf,
    lock: FileLock,
    patience: Duration,
    journal: Arc<FilesBackend>,
    config: Mutex<Option<KnownConfig>>,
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
        let project = Project::find_holding(start.as_ref(), crate::notepad::SESSIONS)?;
        Ok(self.workspace(project).with_backend(crate::backend::MemoryBackend::new()))
    }

    /// Opens the store of the project that holds the folder `start`, which relative paths are from.
    pub fn open(mut self, start: impl AsRef<Path>) -> Result<Store> {
        let project = Project::find(start)?;
        let path = project.required_store()?;
        check_marker(&path)?;
        project.link(&path);
        let patience = self.lock_wait.unwrap_or(DEFAULT_PATIENCE);
        let lock = FileLock::new(path.join("lock"), patience);
        let journal = Arc::new(FilesBackend::with_lock(&path, lock.clone()));
        let index = index::SqliteIndex::new(&path, lock.clone(), patience);
        let folder = Folder {
            path,
            lock,
            patience,
            journal: Arc::clone(&journal),
            config: Mutex::default(),
        };
        self.workspace.get_or_insert_with(|| Box::new(project));
        Ok(self.assemble(journal, Box::new(index), Box::new(folder)))
    }
}

/// Refuses a store of another format or backend, rather than treating it as one of files.
fn check_marker(store: &Path) -> Result<()> {
    #[derive(Deserialize)]
    struct Marker {
        format: u32,
        backend: String,
    }
    let path = store.join(STORE_MARKER);
    let Some(text) = disk::read_text(&path, text::MAX_TEXT_BYTES)? else { return Ok(()) };
    match serde_json::from_str(&text) {
        Ok(Marker { format, .. }) if format > FORMAT_VERSION => {
            Err(Error::newer(format!("this store, in format {format}")))
        }
        Ok(Marker { backend, .. }) if backend != "files" => {
            Err(Error::newer(format!("this store, on the backend `{backend}`")))
        }
        Ok(_) => Ok(()),
        Err(cause) => {
            let hint = "Put it back with `git checkout store.json` in that folder, or delete it and run `calc init`.";
            Err(Error {
                hint: hint.to_owned(),
                ..Error::damaged(format!("{} cannot be read: {cause}", path.display()))
            })
        }
    }
}

impl Folder {
    /// A file in `local/`, which is made if need be.
    fn local(&self, name: &str) -> Result<PathBuf> {
        disk::create_subfolder(&self.path.join(LOCAL))?;
        Ok(self.path.join(LOCAL).join(name))
    }

    /// Moves a file that cannot be read out of the way, and says where it is.
    fn set_aside(&self, path: &Path) -> Result<PathBuf> {
        use disk::Context;
        let folder = self.path.join("set-aside");
        disk::create_subfolder(&folder)?;
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let kept =
            (1..).map(|number| folder.join(format!("{number}-{name}"))).find(|kept| !kept.exists());
        let kept = kept.unwrap_or(folder);
        std::fs::rename(path, &kept).at("move", path).map(|()| kept)
    }
}

impl Home for Folder {
    fn config(&self) -> (Arc<LoadedConfig>, bool) {
        let found = disk::read_text(&self.path.join(CONFIG_FILE), text::MAX_TEXT_BYTES);
        let mut known = locked(&self.config);
        if let Some((_, loaded)) = known.as_ref().filter(|(text, _)| *text == found) {
            return (Arc::clone(loaded), false);
        }
        let loaded = Arc::new(match &found {
            Ok(text) => text.as_deref().map(LoadedConfig::parse).unwrap_or_default(),
            Err(error) => LoadedConfig::failed(error.message.clone()),
        });
        *known = Some((found, Arc::clone(&loaded)));
        (loaded, true)
    }

    fn charter(&self) -> String {
        let charter = disk::read_text(&self.path.join(CHARTER_FILE), text::MAX_TEXT_BYTES);
        charter
            .unwrap_or_else(|error| Some(error.in_full()))
            .unwrap_or_else(|| crate::shift::CHARTER.to_owned())
    }

    fn exclusively(&self, work: Work) -> Result<()> {
        self.lock.hold(work)
    }

    fn delivering(&self, agent: &str, work: Work) -> Result<()> {
        let path = self.local(&format!("inbox-{}.lock", text::content_key(&[agent])))?;
        FileLock::new(path, self.patience).hold(work)
    }

    fn is_current(&self, reader: &Reader) -> Result<bool> {
        self.views_are_current(reader)
    }

    fn reconcile(&self, desk: &mut Desk) -> Result<()> {
        self.reconcile_views(desk)
    }

    fn salvage(&self) -> Result<Option<String>> {
        self.journal.salvage().map(Some)
    }

    fn check(&self, fix: bool) -> Result<Vec<Check>> {
        let missing = init::put_missing_files(&self.path, !fix)?.join(", ");
        Ok(vec![match (missing.is_empty(), fix) {
            (true, _) => Check::passed("files", format!("all there, in {}", self.path.display())),
            (false, true) => Check::passed("files", format!("put back {missing}")),
            (false, false) => {
                Check::failed("files", format!("missing: {missing}. Run `calc doctor --fix`."))
            }
        }])
    }
}
