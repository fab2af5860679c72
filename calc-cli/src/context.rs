//! What every command is run with: the folder, the caller, the store and the form of output.

use std::cell::{Cell, OnceCell};
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use calc_core::{Actor, Error, Operation, Project, Result, Store, StoreBuilder, Timestamp};
use calc_runtime::History;
use serde::Serialize;

use crate::output;
use crate::render::Render;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Options of every command")]
pub struct Global {
    /// Who is acting [default: $CALC_AGENT, the calling agent, or human]
    #[arg(long = "as", global = true, value_name = "NAME")]
    actor: Option<String>,
    /// Run as if started in DIR
    #[arg(short = 'C', global = true, value_name = "DIR")]
    folder: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long, global = true)]
    json: bool,
    /// Make a write safe to repeat: the same key changes nothing twice
    #[arg(long, global = true, value_name = "KEY")]
    idempotency_key: Option<String>,
}

#[derive(Debug)]
pub struct Context {
    global: Global,
    store: OnceCell<Store>,
    exit_code: Cell<ExitCode>,
}

impl Context {
    pub fn new(global: Global) -> Self {
        Self { global, store: OnceCell::new(), exit_code: Cell::new(ExitCode::SUCCESS) }
    }

    pub fn folder(&self) -> &Path {
        self.global.folder.as_deref().unwrap_or(Path::new("."))
    }

    pub fn actor(&self) -> Actor {
        calc_runtime::caller_in(self.folder(), self.named_actor())
    }

    /// The value of `--as`.
    pub fn named_actor(&self) -> Option<&str> {
        self.global.actor.as_deref()
    }

    pub fn is_json(&self) -> bool {
        self.global.json
    }

    /// The options that any store of this command is opened with.
    pub fn builder(&self, actor: Actor) -> Result<StoreBuilder> {
        let builder = calc_runtime::store_builder(actor).on_progress(show_progress);
        Ok(match stopped_clock()? {
            Some(now) => builder.clock(move || now),
            None => builder,
        })
    }

    pub fn store(&self) -> Result<&Store> {
        if let Some(store) = self.store.get() {
            return Ok(store);
        }
        Ok(self.keep(self.builder(self.actor())?.open(self.folder())?))
    }

    pub fn store_if_open(&self) -> Option<&Store> {
        self.store.get()
    }

    /// From here on, operations see the project's files but not its store, which need not exist.
    pub fn do_without_store(&self) -> Result<()> {
        self.keep(self.builder(self.actor())?.open_notepad(self.folder())?);
        Ok(())
    }

    fn keep(&self, store: Store) -> &Store {
        let keyed =
            self.global.idempotency_key.as_deref().map(|key| store.with_idempotency_key(key));
        self.store.get_or_init(|| keyed.unwrap_or(store))
    }

    /// Runs an operation and prints its result.
    pub fn run<O: Operation<Output: Render>>(&self, operation: O) -> Result<()> {
        // The process is about to end, and freeing a long list would add a tenth to its time.
        self.print(&*std::mem::ManuallyDrop::new(self.store()?.run(operation)?))
    }

    /// Like `run`, with other words for people.
    pub fn run_with<O: Operation>(
        &self,
        operation: O,
        words: impl FnOnce(&O::Output) -> String,
    ) -> Result<()> {
        self.print_with(&self.store()?.run(operation)?, words)
    }

    pub fn print<T: Render + Serialize>(&self, value: &T) -> Result<()> {
        self.print_with(value, T::render)
    }

    pub fn print_with<T: Serialize>(
        &self,
        value: &T,
        words: impl FnOnce(&T) -> String,
    ) -> Result<()> {
        self.print_warnings();
        if !self.is_json() {
            return output::print(&words(value));
        }
        let is_stale = self.store.get().is_some_and(Store::is_stale);
        match is_stale.then(|| serde_json::json!(value)) {
            Some(serde_json::Value::Object(mut fields)) => {
                fields.insert("stale_copy".to_owned(), true.into());
                output::print_json(&fields)
            }
            _ => output::print_json(value),
        }
    }

    /// Prints a result that is also bad news: its JSON gains an `error`, and the exit code says so.
    pub fn print_failed<T: Serialize>(
        &self,
        value: &T,
        words: impl FnOnce(&T) -> String,
        error: &Error,
    ) -> Result<()> {
        self.set_exit_code(crate::exit_code(error.kind()));
        if self.is_json() {
            let mut fields = serde_json::json!(value);
            fields["error"] = serde_json::json!(error);
            return output::print_json(&fields);
        }
        self.print_with(value, words)?;
        output::print_error(error, false);
        Ok(())
    }

    pub fn print_warnings(&self) {
        for warning in self.store.get().map(Store::take_warnings).unwrap_or_default() {
            output::tell("warning", &warning);
        }
    }

    pub fn set_exit_code(&self, code: ExitCode) {
        self.exit_code.set(code);
    }

    pub fn exit_code(&self) -> ExitCode {
        self.exit_code.get()
    }

    pub fn history(&self) -> Result<Option<History>> {
        History::of(&Project::find(self.folder())?)
    }
}

/// The time that `CALC_NOW` sets.
pub fn stopped_clock() -> Result<Option<Timestamp>> {
    let now = std::env::var("CALC_NOW").ok().filter(|now| !now.is_empty());
    let named = |error: Error| Error::invalid(format!("CALC_NOW: {error}"), error.hint);
    now.map(|now| now.parse().map_err(named)).transpose()
}

fn show_progress(transactions: u64) {
    use std::sync::atomic::{AtomicU32, Ordering};
    static REPORTS: AtomicU32 = AtomicU32::new(0);
    // A log file needs fewer lines than somebody who is watching.
    let every = if std::io::stderr().is_terminal() { 4 } else { 32 };
    if REPORTS.fetch_add(1, Ordering::Relaxed) % every == 1 {
        output::tell("calc", &format!("rebuilding the index: {transactions} transactions read"));
    }
}
