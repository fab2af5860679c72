//! A journal in PostgreSQL, read through a copy in the store's folder.
//!
//! Each call asks the server once for what the copy lacks, and then reads the copy. Every write
//! goes to the server.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::paths;
use crate::backend::files::segment::Mark;
use crate::backend::postgres::{Address, EntryPage, ProjectKey, id_of};
use crate::backend::{FilesBackend, PostgresBackend};
use crate::base::{locked, text};
use crate::disk::Remote;
use crate::disk::marker::{MigrationGuard, StoreMarker};
use crate::fs::lock::FileLock;
use crate::kernel::backend::{Backend, Entry, Position};
use crate::{Check, Error, ErrorCode, Result, Timestamp};

/// Its modification time is when a request to the server last timed out.
const SILENCE_FILE: &str = "database-silent";
/// For this long after a timeout, a caller with a short timeout does not try the server.
const SILENCE_REMEMBERED: Duration = Duration::from_secs(20);
const RETRY: Duration = Duration::from_millis(250);
const ENTRIES_AT_ONCE: usize = 1024;

/// What reads are answered from.
#[derive(Debug, Clone)]
enum Source {
    Copy,
    /// The copy cannot be brought up to date now: its folder is read-only, or its lock is held.
    Server,
    StaleCopy(Error),
}

#[derive(Debug)]
pub(super) struct Replica {
    server: Result<PostgresBackend>,
    copy: Arc<FilesBackend>,
    migration_guard: MigrationGuard,
    silence_file: PathBuf,
    /// How long catching up may take, for a caller that would rather fail than wait.
    catch_up_timeout: Option<Duration>,
    is_due: AtomicBool,
    source: Mutex<Source>,
    warnings: Mutex<Vec<String>>,
}

pub(super) struct Opening<'a> {
    pub store: &'a Path,
    pub marker: &'a StoreMarker,
    pub url: Result<Option<String>>,
    pub lock: FileLock,
    pub timeout: Duration,
    pub is_hurried: bool,
}

pub(super) fn no_url() -> Error {
    let hint = "Set CALC_DATABASE_URL, or save the URL for this user with `calc join URL`.";
    Error::new(ErrorCode::Unreachable, "the store is in PostgreSQL, and its URL is not set", hint)
}

/// For a program that did not say where to look, and which no variable would help.
pub(super) fn no_url_given() -> Error {
    let hint = "Open it with `StoreBuilder::database_url`, or with `calc_runtime::store_builder`.";
    no_url().with_hint(hint)
}

impl StoreMarker {
    pub(super) fn key(&self) -> Option<ProjectKey> {
        Some(ProjectKey { name: self.project.clone()?, id: self.id.clone()? })
    }
}

impl Replica {
    pub fn new(opening: Opening, copy: Arc<FilesBackend>) -> Self {
        let Opening { store, marker, url, lock, timeout, is_hurried } = opening;
        let silence_file = store.join(paths::LOCAL).join(SILENCE_FILE);
        let server = url.and_then(|url| {
            let (url, key) = url.zip(marker.key()).ok_or_else(no_url)?;
            let server = PostgresBackend::new(Arc::new(Address::parse(&url)?), key, timeout);
            let silence = || silence_file.metadata().ok()?.modified().ok()?.elapsed().ok();
            if is_hurried && silence().is_some_and(|age| age < SILENCE_REMEMBERED) {
                let message = format!("{server} did not answer a moment ago");
                return Err(Error::new(ErrorCode::Unreachable, message, "Run `calc doctor`."));
            }
            Ok(server)
        });
        Self {
            server,
            copy,
            migration_guard: MigrationGuard::new(store, marker, lock),
            silence_file,
            catch_up_timeout: is_hurried.then_some(timeout),
            is_due: AtomicBool::new(true),
            source: Mutex::new(Source::Copy),
            warnings: Mutex::default(),
        }
    }

    fn server(&self) -> Result<&PostgresBackend> {
        self.server.as_ref().map_err(Error::clone)
    }

    fn source(&self) -> Source {
        let mut source = locked(&self.source);
        if self.is_due.swap(false, Ordering::Relaxed) {
            *source =
                self.refresh(PostgresBackend::page).unwrap_or_else(|error| self.give_up(error));
        }
        source.clone()
    }

    fn give_up(&self, error: Error) -> Source {
        if self.server.as_ref().is_ok_and(PostgresBackend::has_timed_out) {
            let _ = crate::fs::nofollow::write(&self.silence_file, b"\n");
        }
        Source::StaleCopy(error)
    }

    /// Brings the copy up to the server's head, or fails. The caller holds the lock.
    pub fn complete(&self) -> Result<()> {
        self.repair(self.server()?)
    }

    pub fn take_repairs(&self) -> Vec<String> {
        std::mem::take(&mut locked(&self.warnings))
    }

    fn refresh(
        &self,
        ask: impl FnOnce(&PostgresBackend, Mark, usize) -> Result<EntryPage>,
    ) -> Result<Source> {
        let (server, end) = (self.server()?, self.copy.end());
        let page = ask(server, end.unwrap_or(Mark::START), end.map_or(0, |_| usize::MAX))?;
        if end.is_some_and(|end| end.position() == page.head) {
            return Ok(Source::Copy);
        }
        self.with_copy(|| match self.copy.end() {
            Some(now) if Some(now) == end => self.pull(server, now, page),
            Some(now) => self.pull(server, now, server.page(now, usize::MAX)?),
            None => self.repair(server),
        })
    }

    /// Changes the copy, if that can be done at once.
    fn with_copy(&self, change: impl FnOnce() -> Result<()>) -> Result<Source> {
        let change = || self.migration_guard.check().and_then(|()| change());
        match self.migration_guard.lock.hold_within(Duration::ZERO, change) {
            Ok(()) => Ok(Source::Copy),
            Err(error) if matches!(error.code, ErrorCode::Unreachable | ErrorCode::Damaged) => {
                Err(error)
            }
            Err(_) => Ok(Source::Server),
        }
    }

    fn pull(&self, server: &PostgresBackend, mut end: Mark, mut page: EntryPage) -> Result<()> {
        let started = Instant::now();
        while page.is_known {
            let is_held_up = page.entries.is_empty() && page.head != end.position();
            if self
                .catch_up_timeout
                .is_some_and(|catch_up_timeout| is_held_up || started.elapsed() > catch_up_timeout)
            {
                return Err(far_behind());
            } else if is_held_up {
                page.entries = match server.read(&end.position(), 1) {
                    Err(error) if error.code == ErrorCode::HistoryChanged => break,
                    entries => entries?,
                };
            }
            end = self.copy.extend(end, page.entries.iter().map(|(entry, _)| entry))?;
            if end.position() == page.head {
                return Ok(());
            }
            page = server.page(end, usize::MAX)?;
        }
        self.repair(server)
    }

    /// Replaces the part of the copy that is damaged, or is no longer the server's history.
    fn repair(&self, server: &PostgresBackend) -> Result<()> {
        if self.catch_up_timeout.is_some() && self.copy.end().is_some_and(|end| end.segment > 1) {
            return Err(far_behind());
        }
        let (mut keep, mut at, mut ours) = (Mark::START, Mark::START, Vec::new());
        while let Ok(page) = self.copy.peek(at, ENTRIES_AT_ONCE)
            && let Some((_, end)) = page.last()
        {
            at = Mark::parse(end)?;
            if ours.is_empty() && server.page(at, 0)?.is_known {
                keep = at;
            } else {
                ours.extend(page.into_iter().map(|(entry, _)| entry));
            }
        }
        let (mut at, mut theirs) = (keep.position(), Vec::new());
        while let page = server.read(&at, usize::MAX)?
            && let Some((_, end)) = page.last()
        {
            at = end.clone();
            theirs.extend(page.into_iter().map(|(entry, _)| entry));
        }
        // A redacted transaction keeps its id, so its old text is not among these.
        let ids: HashSet<_> = theirs.iter().map(id_of).collect();
        ours.retain(|entry| !ids.contains(&id_of(entry)));
        if !ours.is_empty() {
            let lines: String = ours.iter().flat_map(|entry| [entry.json(), "\n"]).collect();
            let kept = self.copy.set_aside("not-on-server", lines.as_bytes())?;
            locked(&self.warnings).push(format!(
                "the server lacks {} that this machine had, now kept in {}",
                text::counted(ours.len() as u64, "transaction"),
                kept.display()
            ));
        }
        self.copy.replace_after(keep, &theirs)
    }

    /// Makes the next read check the server, after a write whose outcome is unknown.
    fn mark_outdated(&self) {
        self.is_due.store(true, Ordering::Relaxed);
    }
}

fn far_behind() -> Error {
    let hint = "Run any calc command, such as `calc status`, to bring it up to date.";
    Error::new(ErrorCode::Unreachable, "the local copy is far behind the server", hint)
}

impl Remote for Replica {
    fn begin_call(&self) {
        self.mark_outdated();
    }

    fn gained_lock(&self) {
        // The views and the index must not get ahead of the copy that they are read with.
        if matches!(*locked(&self.source), Source::Server) {
            self.mark_outdated();
        }
    }

    fn is_stale(&self) -> bool {
        matches!(*locked(&self.source), Source::StaleCopy(_))
    }

    fn check(&self) -> Check {
        const NAME: &str = "database";
        let reached = self.server().and_then(|server| {
            server.head()?;
            server.seal().map_or(Ok(server), Err)
        });
        match (reached, self.source()) {
            (Err(error), _) | (_, Source::StaleCopy(error)) => Check::failed(NAME, error.in_full()),
            (Ok(server), _) => {
                let _ = fs::remove_file(&self.silence_file);
                Check::passed(NAME, server.to_string())
            }
        }
    }
}

impl Backend for Replica {
    fn read(&self, from: &Position, limit: usize) -> Result<Vec<(Entry, Position)>> {
        self.migration_guard.check_now_and_then()?;
        let mark = Mark::parse(from)?;
        let mut source = self.source();
        if !matches!(source, Source::Server) {
            match self.copy.peek(mark, limit) {
                Err(error) if error.code == ErrorCode::Damaged => {
                    source = self.with_copy(|| self.complete())?;
                    *locked(&self.source) = source.clone();
                }
                entries => return entries,
            }
        }
        if matches!(source, Source::Server) {
            match self.server()?.read(from, limit) {
                Err(error) if error.code == ErrorCode::Unreachable => {
                    *locked(&self.source) = self.give_up(error);
                }
                entries => return entries,
            }
        }
        self.copy.peek(mark, limit)
    }

    fn append(&self, head: &Position, entries: &[Entry]) -> Result<Option<Position>> {
        let appended = self.server()?.append(head, entries);
        let extend = || match self.copy.end().filter(|end| end.position() == *head) {
            Some(end) => self.copy.extend(end, entries).map(drop),
            None => Err(Error::history_changed()),
        };
        if !matches!(appended, Ok(Some(_))) || !matches!(self.with_copy(extend), Ok(Source::Copy)) {
            self.mark_outdated();
        }
        appended
    }

    fn replace_tail(
        &self,
        keep: &Position,
        head: &Position,
        entries: &[Entry],
    ) -> Result<Option<Position>> {
        self.migration_guard.lock.hold(|| {
            self.migration_guard.check()?;
            let replaced = self.server()?.replace_tail(keep, head, entries);
            if let Ok(Some(_)) = replaced {
                // If this fails, the next read finds that the copy differs and repairs it.
                let _ = self.copy.replace_after(Mark::parse(keep)?, entries);
            }
            self.mark_outdated();
            replaced
        })
    }

    fn wait(&self, head: &Position, timeout: Duration) -> Result<bool> {
        self.migration_guard.wait(timeout, |slice| {
            // A wait outlasts a restart of the server.
            match self.server()?.wait(head, slice) {
                Ok(true) => self.mark_outdated(),
                Ok(false) => return Ok(false),
                Err(_) => {}
            }
            if !self.is_due.load(Ordering::Relaxed) || matches!(self.source(), Source::StaleCopy(_))
            {
                std::thread::sleep(slice.min(RETRY));
                return Ok(false);
            }
            Ok(true)
        })
    }

    fn now(&self) -> Result<Timestamp> {
        let is_stale = matches!(self.source(), Source::StaleCopy(_));
        let known = self.server().ok().and_then(|server| {
            (!is_stale).then(|| server.now().ok()).flatten().or_else(|| server.last_known_time())
        });
        // Only reads fall back to this machine's clock, since a write has just had the server's
        // time.
        known.map_or_else(|| self.copy.now(), Ok)
    }

    fn take_turn(&self) -> Result<bool> {
        self.migration_guard.check()?;
        let mut source = locked(&self.source);
        match self.refresh(PostgresBackend::lock_and_read) {
            Ok(fresh) => *source = fresh,
            Err(error) => {
                self.end_turn();
                if error.code == ErrorCode::Unreachable {
                    *source = self.give_up(error.clone());
                }
                let hint = format!("Nothing was changed. {}", error.hint);
                return Err(error.with_hint(hint));
            }
        }
        self.is_due.store(false, Ordering::Relaxed);
        Ok(true)
    }

    fn end_turn(&self) {
        self.server.iter().for_each(PostgresBackend::end_turn);
    }

    fn take_warnings(&self) -> Vec<String> {
        let mut warnings = self.take_repairs();
        if let Source::StaleCopy(cause) = &*locked(&self.source) {
            let age = self.copy.changed_at().map(|at| format!(", last changed {}", at.to_minute()));
            let age = age.unwrap_or_default();
            warnings.push(format!("stale: reading this machine's copy{age}, because {cause}"));
        }
        warnings
            .extend(self.server().ok().and_then(PostgresBackend::seal).map(|seal| seal.in_full()));
        warnings
    }
}
