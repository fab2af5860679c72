//! Text in and out: the markdown views, imports, the export, the bridge file and the notepad.
//! Files are reached only through the `Workspace` trait.

pub(crate) mod bridge;
pub(crate) mod export;
pub(crate) mod import;
pub(crate) mod notepad;
pub(crate) mod views;
