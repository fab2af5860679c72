//! The next prompt that a CLI suggests in its empty input line. It is drawn dim, but Terminal.app
//! and iTerm2 give plain text, so it is told from a draft by what a hook reported.

use calc_core::Result;

use crate::Registry;
use crate::presence::{load, save};

const ENDING: &str = "suggestion";

/// The same however the pane has wrapped the text, and keeps the text itself off the disk.
fn fingerprint(text: &str) -> String {
    crate::trust::fingerprint(&text.split_whitespace().collect::<String>())
}

pub(crate) fn remember(registry: &Registry, agent: &str, session: &str, text: &str) -> Result<()> {
    save(&registry.file(agent, session, ENDING), &fingerprint(text))
}

/// Called at each prompt, since the user may type the same words later.
pub(crate) fn forget(registry: &Registry, agent: &str, session: &str) {
    let _ = std::fs::remove_file(registry.file(agent, session, ENDING));
}

pub(super) fn is(registry: &Registry, agent: &str, session: &str, text: &str) -> bool {
    load(&registry.file(agent, session, ENDING)) == Some(fingerprint(text))
}
