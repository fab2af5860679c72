//! What changes a journal other than by appending to it: sync, redaction and restore.

pub(crate) mod redact;
pub(crate) mod repeated_ids;
pub(crate) mod restore;
pub(crate) mod sync;
mod text_fields;
