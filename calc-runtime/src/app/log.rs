//! The diagnostic log that `CALC_LOG` turns on: one line for each `tracing` event of this workspace.
//!
//! Events hold names, ids, codes and times. They never hold what a user or a model wrote, nor an
//! error's message, which can quote such text or a database URL: errors go through [`cause`].

use std::fmt::Write as _;
use std::io::Write as _;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::{Duration, SystemTime};

use calc_core::internal::{FileLock, one_line, own};
use calc_core::{Error, Project, Timestamp};
use tracing::field::{Field, Visit};
use tracing::{Event, Metadata, Subscriber, span};

/// At this size the log replaces the one before it, so the two stay within twice as much.
const ROTATE_AT_BYTES: u64 = 1 << 20;
const MAX_VALUE_BYTES: usize = 200;

/// A folder of the project whose store has the log. It is unset while logging is off.
static FOLDER: OnceLock<Mutex<PathBuf>> = OnceLock::new();

/// Starts logging to the store of the project that holds `folder`, if `CALC_LOG` is set.
pub fn start(folder: &Path) {
    let is_on = std::env::var("CALC_LOG").is_ok_and(|value| !matches!(value.trim(), "" | "0"));
    if is_on && FOLDER.set(Mutex::new(folder.to_owned())).is_ok() {
        // A program that has a subscriber of its own gets the events there.
        let _ = tracing::subscriber::set_global_default(FileLog);
    }
}

/// Sends later lines to the store of the project that holds `folder`.
pub(crate) fn write_to_store_of(folder: &Path) {
    if let Some(current) = FOLDER.get() {
        folder.clone_into(&mut current.lock().unwrap_or_else(PoisonError::into_inner));
    }
}

/// What may be logged of an error: its code, and the system's reason if it has one.
pub fn cause(error: &Error) -> String {
    let first: &dyn std::error::Error = error;
    let mut causes = std::iter::successors(Some(first), |cause| cause.source());
    match causes.find_map(|cause| cause.downcast_ref::<std::io::Error>()) {
        Some(cause) => format!("{}: {}", error.code, cause.kind()),
        None => error.code.to_string(),
    }
}

/// Logs where a panic happened. Its message is left out, since it may quote anything.
pub fn panic(panic: &std::panic::PanicHookInfo) {
    tracing::error!(at = panic.location().map(ToString::to_string), "panic");
}

struct FileLog;

impl Subscriber for FileLog {
    /// Other crates' events are left out: those of the MCP library hold whole requests.
    fn enabled(&self, metadata: &Metadata) -> bool {
        let from = metadata.target().split("::").next();
        metadata.is_event() && matches!(from, Some("calc" | "calc_runtime"))
    }

    fn event(&self, event: &Event) {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis();
        let now = Timestamp::from_unix_millis(now as i64);
        let mut line = Line(format!("{now} {} {}", std::process::id(), event.metadata().level()));
        event.record(&mut line);
        // A log that cannot be written fails nothing.
        let _ = append(&(line.0 + "\n"));
    }

    // There are no spans: the process id ties lines together.
    fn new_span(&self, _: &span::Attributes) -> span::Id {
        span::Id::from_u64(1)
    }
    fn record(&self, _: &span::Id, _: &span::Record) {}
    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}
    fn enter(&self, _: &span::Id) {}
    fn exit(&self, _: &span::Id) {}
}

struct Line(String);

impl Visit for Line {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.record_debug(field, &one_line(value, MAX_VALUE_BYTES));
    }

    fn record_debug(&mut self, field: &Field, value: &dyn std::fmt::Debug) {
        let _ = match field.name() {
            "message" => write!(self.0, " {value:?}"),
            "took" => write!(self.0, " took={value:.1?}"),
            name => write!(self.0, " {name}={value:?}"),
        };
    }
}

fn append(line: &str) -> Option<()> {
    let folder = FOLDER.get()?.lock().unwrap_or_else(PoisonError::into_inner).clone();
    let local = Project::find(folder).ok()?.store()?.join("local");
    own::create_folder(&local).ok()?;
    let path = local.join("calc.log");
    let is_full = || path.symlink_metadata().is_ok_and(|file| file.len() >= ROTATE_AT_BYTES);
    if is_full() {
        // Two processes that both rotated would replace the full log with a nearly empty one.
        let _lock =
            FileLock::new(local.join("calc.log.lock"), Duration::from_millis(50)).take().ok()?;
        if is_full() {
            std::fs::rename(&path, local.join("calc.log.1")).ok()?;
        }
    }
    own::open_to_append(&path).ok()?.write_all(line.as_bytes()).ok()
}
