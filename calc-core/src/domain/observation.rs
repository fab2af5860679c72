//! What CALC saw of the work that a summary tells of. It is stored and shown with that summary.

use serde::{Deserialize, Serialize};

use crate::base::actor::HAND_EDIT;
use crate::base::text;
use crate::kernel::reader::Reader;

/// The fact that holds an [`Activity`]. The store supplies it, since rules cannot read conversations.
pub(crate) const ACTIVITY: &str = "activity";
const FILES_KEPT: usize = 20;
const FILES_SHOWN: usize = 5;

output! {
    /// What CALC itself saw of some work, when its summary was written.
    #[derive(Default)]
    #[serde(default)]
    pub struct Observation {
        /// The first 20 of the files that changed.
        files: Vec<String>,
        /// How many changed in all.
        file_count: u64,
        /// Whether the author's commands were being recorded. If not, no check could be seen.
        recorded: bool,
        /// The last test or check that ran, such as `cargo test`. An ellipsis stands for arguments.
        check: Option<String>,
        /// Whether it passed. Null if its exit status is unknown, as it is behind a pipe.
        check_passed: Option<bool>,
        /// Whether files changed after it ran.
        changed_after_check: bool,
        /// Files that the summary says were written, and that did not exist.
        missing: Vec<String>,
        /// All of this in one line.
        text: String,
    }
}

/// What the conversations on this machine show, without any of their words.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Activity {
    pub observed: Observation,
    /// For a submit: the files that the author's tools edited, and those that others' tools did.
    pub edited: Vec<String>,
    pub edited_by_others: Vec<String>,
    /// For a submit: its commands were recorded, and none of them makes a commit.
    pub made_no_commit: bool,
}

impl Activity {
    pub fn of(reader: &Reader) -> Self {
        let known = reader.facts.borrow().get(ACTIVITY).map(Self::deserialize);
        known.and_then(Result::ok).filter(|_| reader.actor.agent != HAND_EDIT).unwrap_or_default()
    }
}

impl Observation {
    pub(crate) fn with_files(self, files: &[String]) -> Self {
        let kept = files.iter().take(FILES_KEPT).cloned().collect();
        Self { files: kept, file_count: files.len() as u64, ..self }
    }

    /// As a record keeps it; nothing if nothing was seen.
    pub(crate) fn stored(self) -> Option<Self> {
        (self != Self::default()).then_some(self)
    }

    /// As a reader gets it.
    pub(crate) fn view(self) -> Self {
        let names = |files: &[String]| {
            let names = files.iter().take(FILES_SHOWN).map(|file| text::quoted(file, 80));
            names.collect::<Vec<_>>().join(", ")
        };
        let missing =
            (!self.missing.is_empty()).then(|| format!("no such file as {}", names(&self.missing)));
        let changed = match self.file_count.saturating_sub(FILES_SHOWN as u64) {
            _ if self.files.is_empty() => self.recorded.then(|| "no file changed".to_owned()),
            0 => Some(format!("changed {}", names(&self.files))),
            more => Some(format!("changed {} and {more} more", names(&self.files))),
        };
        let check = match &self.check {
            Some(name) => Some(describe_check(name, self.check_passed, self.changed_after_check)),
            None => self.recorded.then(|| "no test or check was seen".to_owned()),
        };
        let parts: Vec<_> = [missing, check, changed].into_iter().flatten().collect();
        Self { text: parts.join("; "), ..self }
    }

    /// What follows a summary that is shown on one line.
    pub(crate) fn suffix(observed: Option<&Self>) -> String {
        observed.map(|it| format!(" (CALC saw: {})", it.clone().view().text)).unwrap_or_default()
    }
}

pub(crate) fn describe_check(name: &str, passed: Option<bool>, changed_after: bool) -> String {
    let result = match passed {
        Some(true) => "passed",
        Some(false) => "failed",
        None => "ran with an unknown result",
    };
    let after = if changed_after { "files changed after it" } else { "no file changed after it" };
    format!("{name} {result}, and {after}")
}
