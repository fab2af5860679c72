//! What rules are written with: the journal, the state that it folds into, [`reader::Reader`] and
//! [`change::Change`], the settings, and the traits through which outside facts arrive. Nothing
//! here knows about tasks, messages or any other subject.

pub(crate) mod backend;
pub(crate) mod change;
pub(crate) mod config;
pub(crate) mod content_marker;
pub(crate) mod effect;
pub(crate) mod file_links;
pub(crate) mod id_floor;
pub(crate) mod inspector;
pub(crate) mod journal;
pub(crate) mod reader;
pub(crate) mod record_kind;
pub(crate) mod scope;
pub(crate) mod state;
pub(crate) mod topics;
pub(crate) mod workspace;
