//! A journal in a folder: segments of checksummed JSON lines.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::base::locked;
use crate::fs::file::{self, Context};
use crate::fs::flush::{flush_data, flush_plainly};
use crate::fs::lock::{self, FileLock};
use crate::fs::nofollow;
use crate::kernel::backend::{Backend, Entry, Position};
use crate::{Error, ErrorCode, Result, Timestamp};

#[cfg(feature = "postgres")]
mod copy;
mod repair;
mod rewrite;
pub(crate) mod segment;
mod tail;
mod watch;

use segment::{Mark, Stop};

/// A journal in the `journal/` of a folder, shared between processes through its `lock` file.
#[derive(Debug)]
pub struct FilesBackend {
    folder: PathBuf,
    journal: PathBuf,
    lock: FileLock,
    watch: watch::Watch,
    warnings: Mutex<Vec<String>>,
}

type Flush = fn(&File) -> io::Result<()>;

/// What one pass over the journal found.
struct Pass {
    entries: Vec<(Entry, Position)>,
    /// Where the unfinished batch at the very end starts, if there is one.
    torn: Option<Mark>,
}

impl FilesBackend {
    /// Opens the journal in `folder`, starting an empty one if there is none.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        let folder = folder.as_ref();
        let lock = FileLock::new(folder.join("lock"), lock::DEFAULT_TIMEOUT);
        let backend = Self::with_lock(folder, lock);
        if !backend.journal.is_dir() {
            file::create_folder(folder)?;
            backend.lock.hold(|| {
                backend.finish_rewrite()?;
                file::create_folder(&backend.journal)
            })?;
        }
        Ok(backend)
    }

    pub(crate) fn with_lock(folder: &Path, lock: FileLock) -> Self {
        Self {
            folder: folder.to_owned(),
            journal: folder.join("journal"),
            lock,
            watch: watch::Watch::default(),
            warnings: Mutex::default(),
        }
    }

    /// The bytes after a position in its segment and the next, from the file sizes alone.
    pub(crate) fn bytes_after(&self, from: &Position) -> u64 {
        let from = Mark::parse(from).unwrap_or(Mark::START);
        let size = |at: Mark| {
            let path = segment::path(&self.journal, at.segment);
            path.metadata().map_or(0, |file| file.len().saturating_sub(at.offset))
        };
        size(from) + size(from.next_segment())
    }

    fn pass(&self, from: Mark, limit: usize) -> Result<Pass> {
        let (mut at, mut entries) = (from, Vec::new());
        loop {
            let path = segment::path(&self.journal, at.segment);
            let stop = match nofollow::open_to_read(&path) {
                Ok(file) => segment::read(file, &mut at, limit, &mut entries).at("read", &path)?,
                Err(cause) if cause.kind() != ErrorKind::NotFound => {
                    return Err(Error::io("read", &path, &cause));
                }
                Err(_) if at.offset > 0 => Stop::Foreign,
                Err(_) => {
                    self.check_none_after(at.segment)?;
                    return Ok(Pass { entries, torn: None });
                }
            };
            let has_successor = || segment::path(&self.journal, at.next_segment().segment).exists();
            let torn = match stop {
                Stop::End if at.offset >= segment::FULL_BYTES || has_successor() => {
                    at = at.next_segment();
                    continue;
                }
                Stop::Limit | Stop::End => None,
                Stop::Foreign => return Err(Error::history_changed()),
                Stop::Torn if !has_successor() => Some(at),
                Stop::Torn => return Err(repair::damage_at(&path, at.offset)),
                Stop::Damaged(offset) => return Err(repair::damage_at(&path, offset)),
            };
            return Ok(Pass { entries, torn });
        }
    }

    fn check_none_after(&self, missing: u32) -> Result<()> {
        let numbers = segment::numbers(&self.journal).map_err(|cause| {
            let journal = self.journal.display();
            let message = format!("could not read the journal in {journal}: {cause}");
            Error::new(ErrorCode::Damaged, message, "Run `calc init` to restore the last snapshot.")
        })?;
        if numbers.last().is_some_and(|last| *last > missing) {
            let path = segment::path(&self.journal, missing);
            return Err(Error::damaged(format!("{} is missing", path.display())));
        }
        Ok(())
    }

    /// A pass that first repairs what a crashed writer left. The caller holds the lock.
    fn settled_pass(&self, from: Mark, limit: usize) -> Result<Pass> {
        let pass = self.pass(from, limit).or_else(|error| match self.finish_rewrite()? {
            true => self.pass(from, limit),
            false => Err(error),
        })?;
        let Some(torn) = pass.torn else { return Ok(pass) };
        self.mend_tail(torn)?;
        self.pass(from, limit)
    }

    /// The mark of `head`, if it is the head. The caller holds the lock.
    fn current(&self, head: &Position) -> Result<Option<Mark>> {
        let found = Mark::parse(head).and_then(|mark| Ok((mark, self.settled_pass(mark, 1)?)));
        match found {
            Ok((mark, pass)) => Ok(pass.entries.is_empty().then_some(mark)),
            Err(error) if error.code == ErrorCode::HistoryChanged => Ok(None),
            Err(error) => Err(error),
        }
    }

    fn append_with(
        &self,
        head: &Position,
        entries: &[Entry],
        flush: Flush,
    ) -> Result<Option<Position>> {
        self.lock.hold(|| match self.current(head)? {
            None => Ok(None),
            Some(_) if entries.is_empty() => Ok(Some(head.clone())),
            Some(mark) => {
                Ok(Some(self.write_batch(mark.for_writing(), entries, flush)?.position()))
            }
        })
    }

    fn write_batch(&self, at: Mark, entries: &[Entry], flush: Flush) -> Result<Mark> {
        let path = segment::path(&self.journal, at.segment);
        let (bytes, end) = segment::encode(at, entries);
        let file = nofollow::open(&path, File::options().append(true).create(at.offset == 0));
        let mut file = file.at("open", &path)?;
        let mut write = || -> io::Result<()> {
            // Done first, because a later writer assumes that a non-empty segment's name is already
            // on disk.
            if at.offset == 0 {
                file::sync_folder(&self.journal)?;
            }
            file.write_all(&bytes)?;
            flush(&file)
        };
        if let Err(cause) = write() {
            // A write that is reported as failed must not appear later. If truncating fails too,
            // the next reader sets the partial batch aside.
            let _ = file.set_len(at.offset);
            return Err(Error::io("write", &path, &cause));
        }
        Ok(end)
    }
}

impl Backend for FilesBackend {
    fn read(&self, from: &Position, limit: usize) -> Result<Vec<(Entry, Position)>> {
        let from = Mark::parse(from)?;
        let settle = |wait| self.lock.hold_within(wait, || self.settled_pass(from, limit));
        // Without the lock, another process's write in progress looks like a fault.
        let mut pass = match self.pass(from, limit) {
            Ok(pass) if pass.torn.is_some() => settle(Duration::ZERO).unwrap_or(pass),
            Ok(pass) => pass,
            Err(error) => settle(Duration::from_secs(1)).map_err(|_| error)?,
        };
        pass.entries.truncate(limit);
        Ok(pass.entries)
    }

    fn append(&self, head: &Position, entries: &[Entry]) -> Result<Option<Position>> {
        self.append_with(head, entries, flush_data)
    }

    fn append_transient(&self, head: &Position, entries: &[Entry]) -> Result<Option<Position>> {
        self.append_with(head, entries, flush_plainly)
    }

    fn replace_tail(
        &self,
        keep: &Position,
        head: &Position,
        entries: &[Entry],
    ) -> Result<Option<Position>> {
        self.lock.hold(|| {
            if self.current(head)?.is_none() {
                return Ok(None);
            }
            let keep = Mark::parse(keep)?;
            self.pass(keep, 1)?;
            Ok(Some(self.rewrite(keep, entries)?.position()))
        })
    }

    fn wait(&self, head: &Position, timeout: Duration) -> Result<bool> {
        let started = Instant::now();
        loop {
            let armed = self.watch.arm(&self.journal);
            match self.read(head, 1) {
                Ok(entries) if entries.is_empty() => {}
                Err(error) if error.code != ErrorCode::HistoryChanged => return Err(error),
                _ => return Ok(true),
            }
            match timeout.checked_sub(started.elapsed()) {
                Some(left) if !left.is_zero() => self.watch.sleep(&armed, left),
                _ => return Ok(false),
            }
        }
    }

    fn now(&self) -> Result<Timestamp> {
        Ok(std::time::SystemTime::now().into())
    }

    fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut locked(&self.warnings))
    }
}
