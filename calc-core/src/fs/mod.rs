//! File operations that know nothing of a journal: atomic writes, no-follow opens and the lock.

pub(crate) mod file;
pub(crate) mod flush;
pub(crate) mod lock;
pub mod nofollow;
