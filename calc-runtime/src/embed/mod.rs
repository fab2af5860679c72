//! What the Python, Node and Swift packages share: a store that is called by name, with JSON.
//!
//! Their typed methods are generated from `catalog()`, so their native halves know no operation.
//! This module may change in any release.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use calc_core::backend::MemoryBackend;
use calc_core::{Actor, Error, ErrorCode, Project, Result, Span};
use serde::{Deserialize, Serialize};

use crate::app::hints;
use crate::app::{App, Policy, log};

mod arguments;
mod catalog;
mod operations;

use arguments::read;
#[cfg(feature = "schemars")]
pub use catalog::catalog;

/// An error on its way to the host language.
#[derive(Debug)]
struct Failure {
    error: Error,
    /// An argument has the wrong type, for which Python and JavaScript have an error of their own.
    wrong_type: bool,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error, wrong_type: false }
    }
}

/// A value, or an error as JSON with `code`, `kind`, `message`, `hint` and `wrong_type`.
pub type CallResult<T> = std::result::Result<T, String>;

/// The form in which a result crosses to the host language.
pub trait Encoded: Sized {
    /// Converts a result.
    fn encode(output: impl Serialize + Send + 'static) -> serde_json::Result<Self>;
}

impl Encoded for String {
    fn encode(output: impl Serialize + Send + 'static) -> serde_json::Result<Self> {
        serde_json::to_string(&output)
    }
}

/// A store, and the folder that it was opened from.
#[derive(Debug, Clone)]
pub struct Handle {
    app: App,
    process: u32,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Mode {
    Open,
    Init,
    Memory,
    Notepad,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct OpenOptions {
    mode: Mode,
    path: Option<PathBuf>,
    agent: Option<String>,
    session: Option<String>,
    config: Option<String>,
    lock_wait: Option<Span>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum Variation {
    ActingAs { agent: String, session: Option<String> },
    IdempotencyKey(String),
}

/// Ends a wait from another thread.
#[derive(Debug, Clone, Default)]
pub struct Stop(Arc<AtomicBool>);

impl Stop {
    /// Makes the wait fail with `interrupted`.
    pub fn stop(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// The `should_stop` for [`Handle::call_until`].
    pub fn check(&self) -> impl Fn() -> bool + Send + Sync + 'static {
        let stopped = Arc::clone(&self.0);
        move || stopped.load(Ordering::Relaxed)
    }
}

impl Handle {
    /// Opens a store as `options` says.
    pub fn open(options: &str) -> CallResult<Self> {
        let process = std::process::id();
        catch_errors(|| {
            let OpenOptions { mode, path, agent, session, config, lock_wait } =
                read("open", options)?;
            // Absolute, since the host may change its working directory later.
            let start = Path::new(".").join(path.as_deref().unwrap_or(Path::new("")));
            let folder =
                std::path::absolute(&start).map_err(|cause| Error::io("find", &start, &cause))?;
            log::start(&folder);
            let actor = in_session(crate::caller_in(&folder, agent.as_deref()), session);
            let mut builder = crate::store_builder(actor.clone());
            if let Some(wait) = lock_wait {
                builder = builder.lock_wait(wait.into());
            }
            if let Mode::Memory = mode {
                if let Some(project) = path {
                    builder = builder.workspace(Project::find(project)?);
                }
                if let Some(config) = config {
                    builder = builder.config(config);
                }
                let store = builder.with_backend(MemoryBackend::new());
                return Ok(Self { app: App::new(&store, None, Policy::LIBRARY), process });
            }
            let notes = match mode {
                Mode::Init => crate::init(&folder, &actor, false)?.notes,
                _ => Vec::new(),
            };
            let store = match mode {
                Mode::Notepad => builder.open_notepad(&folder)?,
                _ => builder.open(&folder)?,
            };
            let app = App::new(&store, Some(&folder), Policy::LIBRARY);
            notes.into_iter().for_each(|note| app.warn(note));
            Ok(Self { app, process })
        })
    }

    /// The same store as somebody else, or with an idempotency key.
    pub fn vary(&self, variation: &str) -> CallResult<Self> {
        catch_errors(|| match read("the handle", variation)? {
            Variation::ActingAs { agent, session } => {
                Ok(Self { app: self.app.acting_as(in_session(agent.into(), session)), ..*self })
            }
            Variation::IdempotencyKey(key) => Ok(Self {
                app: self.app.map_store(|store| store.with_idempotency_key(&key)),
                ..*self
            }),
        })
    }

    /// The name that this handle acts under.
    pub fn agent(&self) -> &str {
        self.app.store().actor().name()
    }

    /// Runs an operation.
    pub fn call<E: Encoded>(&self, name: &str, input: &str) -> CallResult<E> {
        catch_errors(|| {
            // A forked child would share its parent's file locks and SQLite connection.
            if self.process != std::process::id() && self.app.folder().is_ok() {
                let message = "this handle was opened before the process forked";
                return Err(Error::invalid(message, "Open the store again in this process.").into());
            }
            let output = catalog::dispatch(&self.app, name, input);
            self.app.finish();
            output
        })
    }

    /// Like `call`, but a wait ends soon after `should_stop` returns true.
    pub fn call_until<E: Encoded>(
        &self,
        name: &str,
        input: &str,
        should_stop: impl Fn() -> bool + Send + Sync + 'static,
    ) -> CallResult<E> {
        let app = self.app.map_store(|store| store.interruptible(should_stop));
        Self { app, ..*self }.call(name, input)
    }
}

fn in_session(actor: Actor, session: Option<String>) -> Actor {
    session.into_iter().fold(actor, Actor::in_session)
}

fn write<E: Encoded>(output: impl Serialize + Send + 'static) -> Result<E, Failure> {
    E::encode(output).map_err(|cause| bug(&cause.to_string()).into())
}

fn bug(cause: &str) -> Error {
    let message = format!("CALC failed unexpectedly: {cause}");
    Error::new(ErrorCode::System, message, "This is a bug. Run `calc doctor`, and report it.")
}

/// Turns a panic into an error, since unwinding into the host would abort it.
fn catch_errors<T>(work: impl FnOnce() -> Result<T, Failure>) -> CallResult<T> {
    let outcome = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        Err(bug(text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic")).into())
    });
    outcome.map_err(|Failure { mut error, wrong_type }| {
        error.hint = hints::reword(&error.hint, &hints::Bindings);
        let mut fields = serde_json::json!(error);
        fields["kind"] = error.kind().as_str().into();
        fields["wrong_type"] = wrong_type.into();
        fields.to_string()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error() {
        let error = catch_errors::<()>(|| panic!("out of {}", "range")).unwrap_err();
        let error: Error = serde_json::from_str(&error).unwrap();
        assert_eq!(error.code, ErrorCode::System);
        assert_eq!(error.message, "CALC failed unexpectedly: out of range");
    }
}
