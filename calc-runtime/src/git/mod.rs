//! What CALC does by running git: snapshots of the store, sync, redaction, worktrees and landing.

mod blobs;
mod history;
mod land;
mod redact;
pub(crate) mod sync;
pub(crate) mod worktree;

pub use history::History;
pub use land::{Landing, land, unlanded};
pub use redact::{Redact, Redacted};
pub use sync::{SyncStore, Synced};
