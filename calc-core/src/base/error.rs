//! The one error type: a code to branch on, the cause, and the next step.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// The result of anything in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

choice! {
    /// The broad class of an error. Each has its own exit status.
    pub enum ErrorKind as "error kind" {
        /// The store or the system failed.
        System = "system",
        /// The input was wrong.
        Invalid = "invalid",
        /// A rule said no.
        Refused = "refused",
        /// There is no such thing, or nothing is available.
        NotFound = "not_found",
        /// A wait ran out.
        TimedOut = "timed_out",
    }

    /// What exactly went wrong. Codes are stable; messages may be reworded.
    pub enum ErrorCode as "error code" {
        /// A file or a program failed.
        System = "system",
        /// The store cannot be written from here.
        ReadOnly = "read_only",
        /// The journal is damaged.
        Damaged = "damaged",
        /// The index is damaged or out of reach. It is rebuilt unasked wherever it can be.
        IndexUnusable = "index_unusable",
        /// A newer CALC wrote something that this one does not understand.
        NewerFormat = "newer_format",
        /// A cursor belongs to a history that has since been rewritten.
        HistoryChanged = "history_changed",
        /// The store's database cannot be reached, or its URL is not set. Nothing was changed.
        Unreachable = "unreachable",
        /// The database was lost in the middle of a write, which may or may not have been applied.
        Unconfirmed = "unconfirmed",
        /// The store has moved, and the place that it left takes no writes.
        Sealed = "sealed",
        /// The caller gave up a wait.
        Interrupted = "interrupted",
        /// An argument is wrong.
        InvalidInput = "invalid_input",
        /// `agents.yaml` has a mistake.
        InvalidConfig = "invalid_config",
        /// The input is past a stated limit.
        TooLarge = "too_large",
        /// Somebody else has the task.
        Taken = "taken",
        /// Somebody else holds the file.
        Locked = "locked",
        /// Only the owner or a person may do that.
        NotYours = "not_yours",
        /// The record is not in a state that allows it.
        WrongState = "wrong_state",
        /// The dependency would make a task wait on itself.
        Cycle = "cycle",
        /// Evidence is missing, or does not hold.
        NoEvidence = "no_evidence",
        /// Nothing changed since the base commit.
        NoChange = "no_change",
        /// Authors do not review their own work.
        OwnWork = "own_work",
        /// A chain of replies is too long.
        HopLimit = "hop_limit",
        /// A sync gave that id to another record.
        Renumbered = "renumbered",
        /// A rule without a code of its own said no.
        Refused = "refused",
        /// There is no such record.
        NotFound = "not_found",
        /// There is no store here.
        NoStore = "no_store",
        /// There is no such agent.
        UnknownAgent = "unknown_agent",
        /// No task or agent is available.
        NothingAvailable = "nothing_available",
        /// The wait ran out.
        TimedOut = "timed_out",
        /// Another writer held the store for too long.
        Busy = "busy",
    }
}

impl ErrorCode {
    /// The class that this code belongs to.
    pub fn kind(self) -> ErrorKind {
        use ErrorCode::*;
        match self {
            System | ReadOnly | Damaged | IndexUnusable | NewerFormat | HistoryChanged
            | Unreachable | Unconfirmed | Sealed | Interrupted => ErrorKind::System,
            InvalidInput | InvalidConfig | TooLarge => ErrorKind::Invalid,
            Taken | Locked | NotYours | WrongState | Cycle | NoEvidence | NoChange | OwnWork
            | HopLimit | Renumbered | Refused => ErrorKind::Refused,
            NotFound | NoStore | UnknownAgent | NothingAvailable => ErrorKind::NotFound,
            TimedOut | Busy => ErrorKind::TimedOut,
        }
    }
}

/// A refusal or a failure.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Error {
    /// What to branch on.
    pub code: ErrorCode,
    /// The cause.
    pub message: String,
    /// The next step.
    pub hint: String,
    #[serde(skip)]
    source: Source,
}

/// The lower-level error behind an [`Error`]. It is left out of comparisons and of JSON.
#[derive(Debug, Clone, Default)]
struct Source(Option<Arc<dyn std::error::Error + Send + Sync>>);

impl PartialEq for Source {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Source {}

// It is only ever read, so a panic cannot leave it half changed.
impl std::panic::UnwindSafe for Source {}
impl std::panic::RefUnwindSafe for Source {}

impl std::fmt::Display for Error {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.source.0.as_deref().map(|source| source as _)
    }
}

/// Something else stands where the store keeps a file or folder of its own.
#[derive(Debug, thiserror::Error)]
#[error("{} is a link or a special file", .0.display())]
pub(crate) struct NotPlain(pub std::path::PathBuf);

impl Error {
    /// Makes an error. Backends and workspaces outside this crate use it too.
    pub fn new(code: ErrorCode, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { code, message: message.into(), hint: hint.into(), source: Source(None) }
    }

    /// Keeps the error that led to this one, for [`source`](std::error::Error::source).
    #[must_use]
    pub fn caused_by(self, cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self { source: Source(Some(cause.into().into())), ..self }
    }

    /// The same error with another next step.
    pub(crate) fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: hint.into(), ..self }
    }

    /// An argument is wrong.
    pub fn invalid(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::new(ErrorCode::InvalidInput, message, hint)
    }

    /// A file operation failed. `action` completes "could not …".
    pub fn io(action: &str, path: &std::path::Path, cause: &std::io::Error) -> Self {
        use std::io::ErrorKind::{PermissionDenied, ReadOnlyFilesystem, StorageFull};
        let (code, hint) = match cause.kind() {
            _ if cause.get_ref().is_some_and(|inner| inner.is::<NotPlain>()) => (
                ErrorCode::System,
                "CALC follows no link inside its store. Remove it, or put what it stands for in its place.",
            ),
            PermissionDenied | ReadOnlyFilesystem => (
                ErrorCode::ReadOnly,
                "Check the folder's permissions. In a sandbox, use the calc MCP tools, or make \
                 the store writable (Codex: --add-dir with the main checkout's .context).",
            ),
            StorageFull => (ErrorCode::System, "Free some disk space and try again."),
            _ => (ErrorCode::System, "Check the path, then run `calc doctor`."),
        };
        let message = format!("could not {action} {}: {cause}", path.display());
        // `io::Error` cannot be cloned.
        let copy = match cause.raw_os_error() {
            Some(number) => std::io::Error::from_raw_os_error(number),
            None => std::io::Error::new(cause.kind(), cause.to_string()),
        };
        Self::new(code, message, hint).caused_by(copy)
    }

    /// The class of the error.
    pub fn kind(&self) -> ErrorKind {
        self.code.kind()
    }

    pub(crate) fn damaged(message: impl Into<String>) -> Self {
        let hint = "Run `calc doctor` to see the damage, and `calc doctor --fix` to repair it.";
        Self::new(ErrorCode::Damaged, message, hint)
    }

    pub(crate) fn index(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        let cause = cause.into();
        let message = format!("the index cannot be used: {cause}");
        let hint = "Run `calc doctor --fix`, or delete the store's cache folder.";
        Self::new(ErrorCode::IndexUnusable, message, hint).caused_by(cause)
    }

    pub(crate) fn newer(what: impl std::fmt::Display) -> Self {
        let message = format!("a newer CALC wrote {what}, which this version does not understand");
        let hint = "Upgrade calc and its bindings. Nothing was changed.";
        Self::new(ErrorCode::NewerFormat, message, hint)
    }

    /// A position is not part of the journal as it stands now.
    pub fn history_changed() -> Self {
        Self::new(
            ErrorCode::HistoryChanged,
            "the cursor belongs to another history: the store was synced, restored or moved",
            "Read again without the cursor.",
        )
    }

    /// The cause and the next step in one line.
    #[doc(hidden)]
    pub fn in_full(&self) -> String {
        format!("{}. {}", self.message, self.hint)
    }
}
