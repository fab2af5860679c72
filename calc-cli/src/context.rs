//! What every command is run with: the folder, the caller, the store and the form of output.

use std::cell::{Cell, OnceCell};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use calc_core::{Actor, Error, Result, Store, StoreBuilder, Timestamp};
use calc_runtime::Wake;
use calc_runtime::app::{App, Policy, Runnable};
use serde::Serialize;

use crate::render::Render;
use crate::{output, progress, terminal};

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
    app: OnceCell<App>,
    starts_forwarder: bool,
    exit_code: Cell<ExitCode>,
    is_paged: Cell<bool>,
}

impl Context {
    pub fn new(global: Global, starts_forwarder: bool) -> Self {
        Self {
            global,
            app: OnceCell::new(),
            starts_forwarder,
            exit_code: Cell::new(ExitCode::SUCCESS),
            is_paged: Cell::new(false),
        }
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

    /// Opens the store on the first call.
    pub fn app(&self) -> Result<&App> {
        if let Some(app) = self.app.get() {
            return Ok(app);
        }
        let store = self.builder(self.actor())?.open(self.folder())?;
        calc_runtime::app::projects::remember(self.folder());
        Ok(self.keep(store, Some(self.folder())))
    }

    /// See [`App::store`].
    pub fn store(&self) -> Result<&Store> {
        self.app().map(App::store)
    }

    /// Does what follows the command's writes, and prints any warnings that are left.
    pub fn finish(&self) {
        self.app.get().inspect(|app| app.finish());
        self.print_warnings();
        drop(progress::erase());
    }

    /// From here on, operations see the project's files but not its store, which need not exist.
    pub fn do_without_store(&self) -> Result<()> {
        self.keep(self.builder(self.actor())?.open_notepad(self.folder())?, None);
        Ok(())
    }

    fn keep(&self, mut store: Store, folder: Option<&Path>) -> &App {
        if let Some(key) = &self.global.idempotency_key {
            store = store.with_idempotency_key(key);
        }
        let program = self.starts_forwarder.then(std::env::current_exe).and_then(Result::ok);
        let app = App::new(&store, folder, Policy::COMMAND);
        self.app.get_or_init(|| {
            let app = app.with_program(program).reporting_wakes(report_wakes);
            app.reporting_warnings(output::warn)
        })
    }

    /// Runs an operation and prints its result.
    pub fn run<O: Runnable<Output: Render>>(&self, operation: O) -> Result<()> {
        self.run_with(operation, Render::render)
    }

    /// Like `run`, with other words for people.
    pub fn run_with<O: Runnable>(
        &self,
        operation: O,
        words: impl Fn(&O::Output) -> String,
    ) -> Result<()> {
        let printed = self.app()?.respond(operation, |output| self.print_with(output, &words));
        // The process is about to end, and freeing a long list would add a tenth to its time.
        printed.map(std::mem::forget)
    }

    /// What is printed from here on goes to the pager if it is taller than the terminal.
    pub fn paged(&self) -> &Self {
        self.is_paged.set(true);
        self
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
            let show = if self.is_paged.get() { crate::pager::show } else { output::print };
            return show(&words(value));
        }
        let is_stale = self.app.get().is_some_and(|app| app.store().is_stale());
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

    fn print_warnings(&self) {
        for warning in self.app.get().map(App::take_warnings).unwrap_or_default() {
            output::warn(&warning);
        }
    }

    pub fn set_exit_code(&self, code: ExitCode) {
        self.exit_code.set(code);
    }

    pub fn exit_code(&self) -> ExitCode {
        self.exit_code.get()
    }
}

fn report_wakes(wakes: &Result<Vec<Wake>>) {
    match wakes {
        Ok(wakes) => wakes.iter().for_each(|wake| output::tell("note", &wake.summary())),
        Err(error) => output::tell("warning", &format!("nobody was woken: {error}")),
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
    let text = format!("rebuilding the index: {transactions} transactions read");
    if terminal::stderr().is_terminal() {
        progress::show(&text);
    } else if REPORTS.fetch_add(1, Ordering::Relaxed) % 32 == 1 {
        output::tell("calc", &text);
    }
}
