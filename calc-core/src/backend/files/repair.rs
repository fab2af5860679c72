//! Repairing a damaged journal. Unreadable bytes are copied to `set-aside/` before they are
//! removed.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use super::FilesBackend;
use super::segment::{self, Mark};
use crate::base::locked;
use crate::fs::file::Context;
use crate::fs::flush::flush_data;
use crate::fs::nofollow;
use crate::{Error, Result};

/// Reads without a size limit, since one import can make a segment arbitrarily large.
fn read_whole(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    nofollow::open_to_read(path)?.read_to_end(&mut bytes).map(|_| bytes)
}

pub(super) fn damage_at(path: &Path, offset: u64) -> Error {
    let bytes = read_whole(path).unwrap_or_default();
    let before = bytes.iter().take(offset as usize);
    let line = 1 + before.filter(|byte| **byte == b'\n').count();
    Error::damaged(format!("{}, line {line}: the checksum does not match", path.display()))
}

impl FilesBackend {
    /// Removes the unfinished batch at `torn`. The caller holds the lock.
    pub(super) fn mend_tail(&self, torn: Mark) -> Result<()> {
        let path = segment::path(&self.journal, torn.segment);
        let bytes = read_whole(&path).at("read", &path)?;
        let tail = bytes.get(torn.offset as usize..).unwrap_or_default();
        let mut file = nofollow::open(&path, File::options().append(true)).at("open", &path)?;
        let completed = segment::decode(torn.sum, &[tail, b"\n"].concat());
        if completed.is_some_and(|line| !line.more) {
            file.write_all(b"\n").at("write", &path)?;
        } else {
            let kept = self.set_aside("torn", tail)?;
            file.set_len(torn.offset).at("shorten", &path)?;
            locked(&self.warnings).push(format!(
                "the journal ended in a torn or damaged write, which was not applied; \
                 its {} bytes are kept in {}",
                tail.len(),
                kept.display()
            ));
        }
        flush_data(&file).at("flush", &path)
    }

    /// Rewrites the journal without its damaged lines, and says where those are kept.
    pub(crate) fn salvage(&self) -> Result<String> {
        self.lock.hold(|| {
            let (mut entries, mut damaged, mut count) = (Vec::new(), Vec::new(), 0);
            let mut sums = vec![0];
            for number in segment::numbers(&self.journal).at("read", &self.journal)? {
                let path = segment::path(&self.journal, number);
                let bytes = read_whole(&path).at("read", &path)?;
                let bytes = bytes.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&bytes);
                let mut lines: Vec<&[u8]> = bytes.rsplit(|byte| *byte == b'\n').collect();
                while let Some(mut line) = lines.pop() {
                    if let Some(at) = sums.iter().find_map(|sum| segment::lost_newline(*sum, line))
                    {
                        damaged.extend([line[at - 1], b'\n']);
                        count += 1;
                        lines.push(&line[at..]);
                        line = &line[..at - 1];
                    }
                    // An editor's line endings and blank lines are not damage.
                    let line = [line.trim_ascii_end(), b"\n"].concat();
                    match sums.iter().find_map(|sum| segment::decode(*sum, &line)) {
                        Some(sound) => {
                            sums = vec![sound.sum];
                            entries.push(sound.entry);
                        }
                        None if line.len() == 1 => {}
                        None => {
                            sums = segment::possible_sums(sums[0], &line);
                            damaged.extend(line);
                            count += 1;
                        }
                    }
                }
            }
            let kept = self.set_aside("damaged", &damaged)?;
            self.rewrite(Mark::START, &entries)?;
            let lines = crate::base::text::counted(count, "damaged line");
            Ok(format!("{lines} moved to {}; the rest of the journal is kept", kept.display()))
        })
    }

    pub(crate) fn set_aside(&self, label: &str, bytes: &[u8]) -> Result<PathBuf> {
        let folder = self.folder.join("set-aside");
        nofollow::create_folder(&folder)?;
        let path = folder.join(format!("{label}-{:08x}.txt", crc32fast::hash(bytes)));
        nofollow::replace_durably(&path, bytes)?;
        Ok(path)
    }
}
