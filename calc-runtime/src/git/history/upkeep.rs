//! Keeping the history able to take snapshots, and small.

use std::fs;
use std::time::Duration;

use calc_core::Result;
use calc_core::internal::FileLock;

use super::{BRANCH, FULL_SEGMENT_BYTES, History, LOCK_TIMEOUT, SEGMENT_LINK};

/// No git command holds one of its locks in this small repository for longer.
const LONGEST_GIT_LOCK: Duration = Duration::from_secs(5);
/// A snapshot stores the journal's last segment whole, and packing leaves only its new lines.
const MOST_LOOSE_KIB: u64 = 4096;

impl History {
    /// Removes the locks that a killed git left. The caller has the turn, so a lock that is still
    /// in use is that of the user's own git, or of one whose parent was killed.
    pub(super) fn clear_git_locks(&self) {
        let branch = format!("refs/heads/{BRANCH}");
        for name in ["index", "HEAD", "config", "packed-refs", &branch] {
            let lock = self.repository.join(format!("{name}.lock"));
            while let Ok(written) = lock.symlink_metadata().and_then(|file| file.modified()) {
                if written.elapsed().unwrap_or_else(|ahead| ahead.duration()) > LONGEST_GIT_LOCK {
                    let _ = fs::remove_file(&lock);
                    break;
                }
                std::thread::sleep(Duration::from_millis(20));
            }
        }
    }

    /// Is held while packs are written. Snapshots go on meanwhile.
    pub(super) fn packing(&self) -> FileLock {
        FileLock::new(self.repository.join("packing-turn"), LOCK_TIMEOUT * 6)
    }

    /// Packs the snapshots once enough of them are loose. Unlike `git gc`, it locks no ref.
    pub(crate) fn pack_if_due(&self) -> Result<()> {
        let counts = self.git(&["count-objects", "-v"])?;
        let loose = counts.lines().find_map(|line| line.strip_prefix("size: ")?.parse().ok());
        if loose < Some(MOST_LOOSE_KIB) {
            return Ok(());
        }
        self.packing().hold(|| {
            self.git(&["repack", "-A", "-d", "-n", "-q", "--threads=1", "--window-memory=32m"])?;
            self.git(&["prune", "--expire=1.hour.ago"]).map(drop)
        })
    }

    /// Whether the journal may have gone on past the segment that the hard link covers.
    pub(crate) fn is_link_outgrown(&self) -> bool {
        let links = self.repository.join(SEGMENT_LINK).read_dir().into_iter().flatten().flatten();
        let mut links = links.filter_map(|link| link.metadata().ok());
        links.any(|segment| segment.len() >= FULL_SEGMENT_BYTES as u64)
    }
}
