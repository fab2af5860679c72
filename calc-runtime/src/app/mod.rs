//! The application layer: an operation together with everything that must follow it.
//!
//! Every front end (the CLI, MCP, the hooks, the bindings, the bus and the board) wraps its store
//! in an [`App`], runs operations with [`App::run`] or [`App::respond`], and calls [`App::finish`]
//! at the end of each command, call or hook. What differs between front ends is their [`Policy`].
//!
//! | To add | Edit |
//! | --- | --- |
//! | Something that follows any write | [`App::finish`] |
//! | Something that goes with one operation | its [`Runnable`] implementation |
//! | A section of the digest and the check-in | `briefing.rs` |
//!
//! This module is for this workspace, and may change in any release.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use calc_core::{Actor, Error, ErrorCode, Result, Store};

use crate::Wake;

mod ask;
mod briefing;
mod conversations;
mod delivery;
mod forward;
pub mod hints;
mod import_sessions;
mod limits;
pub mod log;
pub mod notify;
mod operation;
mod pending;
mod policy;
pub mod projects;
mod recent;
pub(crate) mod snapshot;
mod status;
mod wake;
pub mod wake_worker;

pub use briefing::Overview;
pub use import_sessions::{ImportSessions, ImportedSessions};
pub use operation::{Runnable, WriteOut};
use pending::Pending;
pub use policy::Policy;
pub use recent::{AgentWork, Deed, Recent};

/// A store as one front end uses it. It is cheap to clone.
#[derive(Debug, Clone)]
pub struct App {
    store: Store,
    /// A folder of the project. `None` for a store that is not on disk.
    folder: Option<Arc<Path>>,
    policy: Policy,
    program: Option<Arc<Path>>,
    report_wakes: fn(&Result<Vec<Wake>>),
    /// Shows a warning at once, if the front end can.
    report_warning: Option<fn(&str)>,
    pending: Arc<Pending>,
    /// The warnings that did not come from the store itself.
    warnings: Arc<Mutex<Vec<String>>>,
}

impl App {
    /// Wraps a store that was opened from `folder`.
    pub fn new(store: &Store, folder: Option<&Path>, policy: Policy) -> Self {
        folder.inspect(|folder| log::write_to_store_of(folder));
        let pending = Arc::new(Pending::new());
        let observer = Arc::clone(&pending);
        Self {
            store: store.on_commit(move |commit| observer.record_commit(commit)),
            folder: folder.map(Arc::from),
            policy,
            program: None,
            report_wakes: |_| {},
            report_warning: None,
            pending,
            warnings: Arc::default(),
        }
    }

    /// Names the `calc` program. Without it no background process is started, so nothing is forwarded.
    #[must_use]
    pub fn with_program(self, calc: Option<PathBuf>) -> Self {
        Self { program: calc.map(Arc::from), ..self }
    }

    /// Calls `report` with the outcome of each round of waking that follows a write.
    #[must_use]
    pub fn reporting_wakes(self, report: fn(&Result<Vec<Wake>>)) -> Self {
        Self { report_wakes: report, ..self }
    }

    /// Calls `report` with a warning that its caller should have before a wait, not after it.
    #[must_use]
    pub fn reporting_warnings(self, report: fn(&str)) -> Self {
        Self { report_warning: Some(report), ..self }
    }

    /// The same, with another handle on its store, such as one with an idempotency key.
    #[must_use]
    pub fn map_store(&self, derive: impl FnOnce(&Store) -> Store) -> Self {
        Self { store: derive(&self.store), ..self.clone() }
    }

    /// The same, as somebody else.
    #[must_use]
    pub fn acting_as(&self, actor: impl Into<Actor>) -> Self {
        Self { store: self.store.acting_as(actor), warnings: Arc::default(), ..self.clone() }
    }

    /// The store, for its settings and its clock, and to pass to sync, landing and the like.
    /// Operations go through [`App::run`].
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// The folder, for what only a store on disk can do.
    pub fn folder(&self) -> Result<&Path> {
        self.folder.as_deref().ok_or_else(|| {
            let message = "hooks and panes need a store on disk";
            Error::new(ErrorCode::NoStore, message, "Open the project's store instead.")
        })
    }

    pub(crate) fn program(&self) -> Option<&Path> {
        self.program.as_deref()
    }

    pub(crate) fn is_mcp(&self) -> bool {
        self.policy == Policy::MCP
    }

    /// Does what the writes since the last call have made due. It fails nothing, since they are stored.
    pub fn finish(&self) {
        self.forward_if_due();
        self.notify_if_due();
        self.wake_if_due();
    }

    /// Keeps a warning for [`App::take_warnings`].
    pub fn warn(&self, warning: String) {
        let mut warnings = self.own_warnings();
        if !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }

    /// Like `warn`, before a wait.
    pub(crate) fn warn_now(&self, warning: String) {
        match self.report_warning {
            Some(report) => report(&warning),
            None => self.warn(warning),
        }
    }

    /// The store's warnings and this layer's, since the last call.
    pub fn take_warnings(&self) -> Vec<String> {
        let mut warnings = std::mem::take(&mut *self.own_warnings());
        warnings.extend(self.store.take_warnings());
        warnings
    }

    fn own_warnings(&self) -> MutexGuard<'_, Vec<String>> {
        self.warnings.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Calls `work` with a handle that has no idempotency key, since a key covers only one write.
    pub fn without_key<T>(&self, work: impl FnOnce(&Store) -> T) -> T {
        let store = self.store.acting_as(self.store.actor().clone());
        let value = work(&store);
        store.take_warnings().into_iter().for_each(|warning| self.warn(warning));
        value
    }
}
