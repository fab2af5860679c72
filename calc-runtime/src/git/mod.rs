//! What CALC does by running git: snapshots of the store, sync, redaction, worktrees and landing.

mod blobs;
pub(crate) mod command;
mod diff;
mod doctor;
mod history;
pub(crate) mod landing;
mod overwrite;
pub(crate) mod pins;
pub(crate) mod queue;
mod redact;
pub(crate) mod sync;
pub(crate) mod work;
pub(crate) mod worktree;

pub use diff::{DiffTask, TaskDiff};
pub use doctor::check_repository;
pub use history::History;
pub use landing::{LandTasks, Landing, LandingReport, NotLanded, land, unlanded};
pub use redact::{Redact, Redacted};
pub use sync::{SyncStore, Synced};
