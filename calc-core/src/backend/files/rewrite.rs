//! Replacing the end of the journal. The new journal is built beside the old one, then swapped in.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use rustix::fs::{CWD, RenameFlags, renameat_with};

use super::FilesBackend;
use super::segment::{self, Mark};
use crate::Result;
use crate::fs::file::{self, Context};
use crate::fs::flush::flush;
use crate::fs::nofollow;
use crate::kernel::backend::Entry;

const STAGED: &str = "journal.new";
const RETIRED: &str = "journal.old";

impl FilesBackend {
    /// Keeps the journal up to `keep`, and follows it with `entries`. The caller holds the lock.
    pub(super) fn rewrite(&self, keep: Mark, entries: &[Entry]) -> Result<Mark> {
        let (staged, retired) = (self.folder.join(STAGED), self.folder.join(RETIRED));
        for leftover in [&staged, &retired] {
            file::remove_folder(leftover)?;
        }
        file::create_folder(&staged)?;
        let end = self.stage(&staged, keep, entries).at("write", &staged).inspect_err(|_| {
            // On a full disk, half a copy would keep everybody else from writing.
            let _ = file::remove_folder(&staged);
        })?;
        if renameat_with(CWD, &staged, CWD, &self.journal, RenameFlags::EXCHANGE).is_ok() {
            file::sync_folder(&self.folder).at("flush", &self.folder)?;
            file::remove_folder(&staged)?;
        } else {
            // Not every filesystem can exchange two names. After a crash here, the next caller
            // finishes the swap.
            fs::rename(&self.journal, &retired).at("move", &self.journal)?;
            self.finish_rewrite()?;
        }
        Ok(end)
    }

    /// Completes a swap that has begun, and says whether there was one. The caller holds the lock.
    pub(super) fn finish_rewrite(&self) -> Result<bool> {
        let (staged, retired) = (self.folder.join(STAGED), self.folder.join(RETIRED));
        if self.journal.exists() || !staged.exists() || !retired.exists() {
            return Ok(false);
        }
        fs::rename(&staged, &self.journal).at("move", &staged)?;
        file::sync_folder(&self.folder).at("flush", &self.folder)?;
        file::remove_folder(&retired)?;
        Ok(true)
    }

    fn stage(&self, staged: &Path, keep: Mark, entries: &[Entry]) -> io::Result<Mark> {
        let old = |number| segment::path(&self.journal, number);
        let new = |number| segment::path(staged, number);
        for number in 1..keep.segment {
            if fs::hard_link(old(number), new(number)).is_err() {
                let mut copy = File::create_new(new(number))?;
                io::copy(&mut nofollow::open_to_read(&old(number))?, &mut copy)?;
                flush(&copy)?;
            }
        }
        let mut file = File::create_new(new(keep.segment))?;
        if keep.offset > 0 {
            io::copy(
                &mut nofollow::open_to_read(&old(keep.segment))?.take(keep.offset),
                &mut file,
            )?;
        }
        let mut end = keep;
        for entry in entries {
            let at = end.for_writing();
            if at != end {
                flush(&file)?;
                file = File::create_new(new(at.segment))?;
            }
            let (bytes, after) = segment::encode(at, std::slice::from_ref(entry));
            file.write_all(&bytes)?;
            end = after;
        }
        flush(&file)?;
        file::sync_folder(staged)?;
        Ok(end)
    }
}
