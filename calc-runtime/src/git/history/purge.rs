//! Removing a secret from the snapshots permanently.

use std::fs;

use calc_core::Result;
use calc_core::internal::create_folder;

use super::{BRANCH, History};
use crate::git::blobs;

impl History {
    /// Puts one new snapshot in the place of the first that holds a secret and all those after it.
    /// Returns how many were dropped. The journal in the new one has every change that they had.
    pub(crate) fn purge(&self, author: &str, is_secret: impl Fn(&[u8]) -> bool) -> Result<u64> {
        // A pack that is being written would keep the secret.
        create_folder(&self.repository)?;
        let _packing = self.packing().take()?;
        self.with_lock(|| {
            let (branch, mut dropped) = (format!("refs/heads/{BRANCH}"), 0);
            let first = match self.last_snapshot() {
                Some(_) => {
                    blobs::first_commit_with(|| self.command(&self.store), &[&branch], is_secret)?
                }
                None => None,
            };
            if let Some(first) = first {
                let snapshots = self.git(&["rev-list", "--first-parent", &branch])?;
                let mut older = snapshots.lines().skip_while(|commit| *commit != first).skip(1);
                let kept = older.next();
                dropped = snapshots.lines().take_while(|commit| Some(*commit) != kept).count();
                match kept {
                    Some(kept) => self.git(&["update-ref", &branch, kept])?,
                    None => self.git(&["update-ref", "-d", &branch])?,
                };
            }
            // The staged files are those of the last snapshot, and would keep them alive.
            for name in ["index", "ORIG_HEAD", "COMMIT_EDITMSG"] {
                let _ = fs::remove_file(self.repository.join(name));
            }
            self.commit(author, "Redact")?;
            self.git(&["reflog", "expire", "--expire=now", "--all"])?;
            self.git(&["gc", "--quiet", "--force", "--prune=now"])?;
            Ok(dropped as u64)
        })
    }
}
