//! Opening a store with options.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::engine::{Backlog, Engine, Index, NoIndex, Progress};
use super::environment::{Environment, NoEnvironment};
use super::{Clock, Shared, Store};
use crate::kernel::backend::Backend;
use crate::kernel::config::LoadedConfig;
use crate::kernel::workspace::{Detached, Workspace};
use crate::{Actor, Result, Timestamp};

type FindUrl = Box<dyn Fn(&str) -> Result<Option<String>> + Send + Sync>;

/// Options for opening a [`Store`]. Get one from [`Store::builder`].
#[must_use]
pub struct StoreBuilder {
    actor: Actor,
    pub(crate) clock: Option<Clock>,
    progress: Option<Progress>,
    pub(crate) may_rebuild: bool,
    pub(crate) is_short_lived: bool,
    pub(crate) backlog: Option<Backlog>,
    #[cfg_attr(not(feature = "postgres"), allow(dead_code))]
    pub(crate) database_url: Option<FindUrl>,
    config: Option<String>,
    pub(crate) lock_wait: Option<Duration>,
    pub(crate) workspace: Option<Box<dyn Workspace>>,
}

impl std::fmt::Debug for StoreBuilder {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("StoreBuilder").field("actor", &self.actor).finish_non_exhaustive()
    }
}

impl StoreBuilder {
    pub(super) fn new(actor: Actor) -> Self {
        Self {
            actor,
            clock: None,
            progress: None,
            may_rebuild: true,
            is_short_lived: false,
            backlog: None,
            database_url: None,
            config: None,
            lock_wait: None,
            workspace: None,
        }
    }

    /// Takes the time from `clock` instead of from the backend. A project's store that is in
    /// PostgreSQL ignores it, since all of its machines must go by one clock.
    pub fn clock(self, clock: impl Fn() -> Timestamp + Send + Sync + 'static) -> Self {
        Self { clock: Some(Box::new(clock)), ..self }
    }

    /// How long a write waits for the store's lock. The default is ten seconds.
    pub fn lock_wait(self, wait: Duration) -> Self {
        Self { lock_wait: Some(wait), ..self }
    }

    /// Calls `report` with the number of transactions read so far, while a large index is rebuilt.
    pub fn on_progress(self, report: impl Fn(u64) + Send + Sync + 'static) -> Self {
        Self { progress: Some(Arc::new(report)), ..self }
    }

    /// With `false`, a call fails with `busy` where it would have waited for a long rebuild.
    pub fn rebuild_index(self, may_rebuild: bool) -> Self {
        Self { may_rebuild, ..self }
    }

    /// For a store that is dropped within moments, as a hook's is. It reads the settings once, and
    /// only its first call and its writes look for hand edits.
    #[doc(hidden)]
    pub fn short_lived(self) -> Self {
        Self { is_short_lived: true, ..self }
    }

    /// The URL of the database, should the store be in PostgreSQL. Without it such a store is read
    /// from its local copy, and refuses writes.
    pub fn database_url(self, url: impl Into<String>) -> Self {
        let url = url.into();
        self.find_database_url(move |_| Ok(Some(url.clone())))
    }

    /// Like `database_url`, but `find` is called only for a store that needs one, with its id.
    pub fn find_database_url(
        self,
        find: impl Fn(&str) -> Result<Option<String>> + Send + Sync + 'static,
    ) -> Self {
        Self { database_url: Some(Box::new(find)), ..self }
    }

    /// Where evidence is checked and paths are resolved, such as a `Project`.
    pub fn workspace(self, workspace: impl Workspace + 'static) -> Self {
        Self { workspace: Some(Box::new(workspace)), ..self }
    }

    /// The text of an `agents.yaml`, for a store that has no folder to keep one in.
    pub fn config(self, yaml: impl Into<String>) -> Self {
        Self { config: Some(yaml.into()), ..self }
    }

    /// Opens a store on any backend. It has no folder, so no views and no saved index;
    /// `open_with_backend` gives it both.
    pub fn with_backend(self, backend: impl Backend + 'static) -> Store {
        let loaded = self.config.as_deref().map(LoadedConfig::parse).unwrap_or_default();
        self.assemble(Arc::new(backend), Box::new(NoIndex), Box::new(NoEnvironment::new(loaded)))
    }

    pub(crate) fn assemble(
        self,
        backend: Arc<dyn Backend>,
        index: Box<dyn Index>,
        environment: Box<dyn Environment>,
    ) -> Store {
        let mut engine = Engine::new(Arc::clone(&backend), index);
        (engine.progress, engine.may_rebuild) = (self.progress, self.may_rebuild);
        engine.backlog = self.backlog;
        let workspace = self.workspace.unwrap_or_else(|| Box::new(Detached));
        let shared = Shared {
            backend,
            engine: Mutex::new(engine),
            environment,
            workspace,
            clock: self.clock,
        };
        Store {
            shared: Arc::new(shared),
            actor: self.actor,
            key: None,
            interrupt: None,
            watcher: None,
            observer: None,
            warnings: Arc::default(),
        }
    }
}
