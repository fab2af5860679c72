//! Keeping the versions that have ended in a second file, and dropping those past the bounds.
//!
//! Every tool call reads and writes the state. A week's versions would make that several times
//! slower, and they are needed only to recover a file, or when an old content comes back.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use calc_core::internal::own;
use calc_core::{Result, Span};

use super::state::{CopyState, State, Version};
use super::{Tree, is_expired, load_or_set_aside};
use crate::presence::save;

const ARCHIVE: &str = "ended.json";
/// The versions are archived and pruned once the state has gained this many, or this many bytes.
const BATCH_VERSIONS: usize = 50;
const BATCH_BYTES: u64 = 10_000_000;
/// And at least this often while the checkout is in use, so that old copies expire.
const INTERVAL: Span = Span::hours(1);

impl State {
    /// Adds the archived versions. A crash may have left one in both files.
    pub(super) fn read_archive(&mut self, folder: &Path) {
        let mut archived: Vec<Version> = load_or_set_aside(folder, ARCHIVE).unwrap_or_default();
        let recent: BTreeSet<u64> = self.versions.iter().map(|version| version.id).collect();
        archived.retain(|version| version.is_safe() && !recent.contains(&version.id));
        self.last_id = archived.iter().map(|version| version.id).fold(self.last_id, u64::max);
        self.versions.splice(..0, archived);
        self.versions.sort_by_key(|version| version.saved_at);
    }
}

impl Tree {
    /// From here on the state has every version, and not only the recent and the current ones.
    pub(super) fn include_archive(&mut self) {
        if !std::mem::replace(&mut self.has_archive, true) {
            self.state.read_archive(&self.folder);
        }
    }

    pub(super) fn is_archiving_due(&self) -> bool {
        let Some((at, last_id)) = self.state.archived else { return true };
        let is_new = |it: &&Version| it.id > last_id || it.state != CopyState::Current;
        let new = self.state.versions.iter().filter(is_new);
        self.has_archive
            || self.now < at
            || self.now.since(at) > INTERVAL
            || new.clone().count() > BATCH_VERSIONS
            || new.map(|version| version.bytes).sum::<u64>() > BATCH_BYTES
    }

    /// Prunes the versions, and moves those that have ended out of the state.
    pub(super) fn archive(&mut self) -> Result<()> {
        self.include_archive();
        let dropped = self.state.prune(self.now);
        let has_ended = |version: &mut Version| version.state != CopyState::Current;
        let ended: Vec<Version> = self.state.versions.extract_if(.., has_ended).collect();
        save(&self.folder.join(ARCHIVE), &ended)?;
        self.state.archived = Some((self.now, self.state.last_id));
        self.save_state()?;
        if !dropped.is_empty() && own::check_folder(&self.copy_path("")).is_ok() {
            let kept = ended.iter().chain(&self.state.versions);
            let kept: BTreeSet<&str> = kept.map(|version| &*version.content).collect();
            let dropped: BTreeSet<&str> = dropped.iter().map(|version| &*version.content).collect();
            for copy in self.copy_path("").read_dir().into_iter().flatten().flatten() {
                let name = copy.file_name();
                let name = &*name.to_string_lossy();
                // One that no version names was left by a crash, or listed in a damaged file.
                if !kept.contains(name)
                    && (dropped.contains(name) || is_expired(&copy.path(), self.now))
                {
                    let _ = fs::remove_file(copy.path());
                }
            }
        }
        Ok(())
    }
}
