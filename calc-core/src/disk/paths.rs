//! The names in a store's folder. Every version shares them, so none is ever renamed.

/// Says which format and backend the store uses.
pub(super) const MARKER: &str = "store.json";
pub(super) const CONFIG: &str = "agents.yaml";
pub(super) const CHARTER: &str = "CHARTER.md";
/// Held for the length of one write.
pub(super) const LOCK: &str = "lock";
/// This machine's own state, which is never versioned.
pub(super) const LOCAL: &str = "local";
/// In `local`, the recorded sessions.
pub(super) const CONVERSATIONS: &str = "conversations";
/// What can be worked out again, and so deleted at any time.
pub(super) const CACHE: &str = "cache";
/// Old entries of the log.
pub(super) const ARCHIVE: &str = "archive";
/// Files that could not be read or had to be replaced, kept for the user.
pub(super) const SET_ASIDE: &str = "set-aside";
