//! A store on disk: its folder with the settings, the index and the views, and the project around it.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::backend::FilesBackend;
use crate::base::{locked, text};
use crate::domain::conversation::storage::ConversationStorage;
use crate::domain::session::charter::{self, CHARTER};
use crate::fs::file::{self, Context};
use crate::fs::lock::FileLock;
use crate::fs::nofollow;
use crate::kernel::backend::Backend;
use crate::kernel::config::LoadedConfig;
use crate::kernel::reader::Reader;
use crate::query::search::index::SearchIndex;
use crate::store::engine::Index;
use crate::store::environment::{Environment, Work};
use crate::store::guard::StoreGuard;
use crate::{Check, Result};

mod bridge_file;
mod checksummed;
mod conversations;
mod index;
pub(crate) mod init;
mod marker;
#[cfg(feature = "postgres")]
pub(crate) mod migrate;
mod open;
mod parsed_config;
mod paths;
pub(crate) mod project;
mod replaced;
#[cfg(feature = "postgres")]
mod replica;
mod search_index;
mod views;

use marker::StoreMarker;

pub(crate) struct Folder {
    path: PathBuf,
    lock: FileLock,
    timeout: Duration,
    /// `None` if the journal is in a backend of the caller's own.
    journal: Option<Arc<FilesBackend>>,
    /// If this is set, `journal` is only a local copy of it.
    remote: Option<Arc<dyn Remote>>,
    config: Mutex<Option<KnownConfig>>,
    conversations: conversations::ConversationFiles,
    /// The settings and the views are not checked again for each call.
    is_short_lived: bool,
    were_views_current: AtomicBool,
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

impl Folder {
    fn new(
        path: PathBuf,
        lock: FileLock,
        timeout: Duration,
        journal: Option<Arc<FilesBackend>>,
        remote: Option<Arc<dyn Remote>>,
    ) -> Self {
        let conversations = conversations::ConversationFiles::new(&path, timeout);
        Self {
            path,
            lock,
            timeout,
            journal,
            remote,
            config: Mutex::default(),
            conversations,
            is_short_lived: false,
            were_views_current: AtomicBool::new(false),
        }
    }

    /// A file in `local/`, which is made if need be.
    fn local(&self, name: &str) -> Result<PathBuf> {
        nofollow::create_folder(&self.path.join(paths::LOCAL))?;
        Ok(self.path.join(paths::LOCAL).join(name))
    }

    /// Moves a file that cannot be read out of the way, and says where it is.
    fn set_aside(&self, path: &Path) -> Result<PathBuf> {
        let kept = set_aside_as(&self.path, path)?;
        std::fs::rename(path, &kept).at("move", path).map(|()| kept)
    }
}

/// A free name under which the store can keep a file that is being replaced.
pub fn set_aside_as(store: &Path, file: &Path) -> Result<PathBuf> {
    let folder = store.join(paths::SET_ASIDE);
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
        let mut known = locked(&self.config);
        if let Some((_, loaded)) = known.as_ref().filter(|_| self.is_short_lived) {
            return (Arc::clone(loaded), false);
        }
        let found = file::read_text(&self.path.join(paths::CONFIG), text::MAX_TEXT_BYTES);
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
        let path = self.path.join(paths::CHARTER);
        let read = || file::read_text(&path, text::MAX_TEXT_BYTES);
        match read() {
            Ok(Some(found)) if charter::is_former_default(&found) => {
                // The agent gets the new text even where the file cannot or must not be replaced.
                if !path.is_symlink() {
                    let is_unchanged = || read().is_ok_and(|now| now.as_ref() == Some(&found));
                    let _ = file::replace_if(&path, CHARTER.as_bytes(), is_unchanged);
                }
                CHARTER.to_owned()
            }
            Ok(found) => found.unwrap_or_else(|| CHARTER.to_owned()),
            Err(error) => error.in_full(),
        }
    }

    fn conversations(&self) -> &dyn ConversationStorage {
        &self.conversations
    }

    fn search_index(&self) -> Option<Result<Box<dyn SearchIndex>>> {
        let opened = search_index::SqliteSearchIndex::open(&self.path, self.timeout);
        Some(opened.map(|index| Box::new(index) as _))
    }

    fn delete_search_index(&self) -> Result<()> {
        search_index::delete(&self.path)
    }

    fn backend_name(&self) -> &'static str {
        match (&self.journal, &self.remote) {
            (None, _) => marker::CUSTOM,
            (_, Some(_)) => marker::POSTGRES,
            _ => marker::FILES,
        }
    }

    fn begin_call(&self) {
        self.remote.iter().for_each(|remote| remote.begin_call());
    }

    fn is_stale(&self) -> bool {
        self.remote.as_ref().is_some_and(|remote| remote.is_stale())
    }

    fn lock_timeout(&self) -> Duration {
        self.timeout
    }

    fn exclusively(&self, wait: Duration, work: Work) -> Result<()> {
        self.lock.hold_within(wait, || {
            self.remote.iter().for_each(|remote| remote.gained_lock());
            work()
        })
    }

    fn delivering(&self, agent: &str, work: Work) -> Result<()> {
        let path = self.local(&format!("inbox-{}.lock", text::content_key(&[agent])))?;
        FileLock::new(path, self.timeout).hold(work)
    }

    fn is_current(&self, reader: &Reader) -> Result<bool> {
        let is_known = self.is_short_lived && self.were_views_current.load(Relaxed);
        let is_current = is_known || self.views_are_current(reader)?;
        self.were_views_current.store(is_current, Relaxed);
        Ok(is_current)
    }

    fn reconcile(&self, guard: &mut StoreGuard) -> Result<()> {
        self.reconcile_views(guard)
    }

    fn scratch_index(&self) -> Box<dyn Index> {
        Box::new(index::SqliteIndex::scratch(&self.path, self.lock.clone()))
    }

    fn salvage(&self) -> Result<Option<String>> {
        // A local copy is repaired from the server instead.
        let own = self.journal.as_ref().filter(|_| self.remote.is_none());
        own.map(|journal| journal.salvage()).transpose()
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
        // If some of these are unusable the store is merely slow, so only this check would reveal
        // it.
        let folders = [paths::ARCHIVE, paths::CACHE, paths::LOCAL, paths::SET_ASIDE]
            .map(|name| self.path.join(name));
        let links = folders
            .iter()
            .filter_map(|folder| nofollow::check_folder(folder).at("use", folder).err());
        let links = links.map(|error| Check::failed("files", error.in_full()));
        Ok(self.remote.iter().map(|remote| remote.check()).chain([files]).chain(links).collect())
    }
}
