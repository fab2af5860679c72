//! Where the journal is kept. A backend orders entries and knows nothing of what they mean.

pub mod conformance;
#[cfg(feature = "files")]
pub(crate) mod files;
mod memory;
#[cfg(feature = "postgres")]
pub(crate) mod postgres;

#[cfg(feature = "files")]
pub use files::FilesBackend;
pub use memory::MemoryBackend;
#[cfg(feature = "postgres")]
pub use postgres::PostgresBackend;

pub use crate::kernel::backend::{Backend, Entry, Position};
