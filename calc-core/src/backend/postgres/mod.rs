//! A journal in PostgreSQL, which agents on many machines share.
//!
//! Its positions are those that the same entries would have in a files journal with one entry a
//! batch. So a position means the same on the server and in a machine's local copy.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures_util::future::{OptionFuture, join, join4};
use tokio_postgres::Row;

use super::files::segment::Mark;
use crate::base::locked;
use crate::fs::lock::DEFAULT_TIMEOUT;
use crate::kernel::backend::{Backend, Entry, Position};
use crate::{Error, ErrorCode, Result, Timestamp};

pub(crate) mod address;
mod connection;
mod link;
mod listen;
mod projects;
mod sql;
mod tls;

pub(crate) use address::Address;
use link::{Link, Response};
pub(crate) use projects::{Database, ProjectKey, TeamFiles};
use sql::Rows;
pub(crate) use sql::id_of;

/// The most entries, and bytes, that one answer holds. An answer this small has a short deadline.
const PAGE: (usize, i64) = (1024, 256 << 10);
/// The timeout for fetching an entry larger than a page, as a multiple of the write timeout.
const LARGE_ENTRY_TIMEOUT_FACTOR: u32 = 60;
/// A writer that holds the write lock idle for longer loses it. Its append is conditional, so still
/// safe.
const LOCK_IDLE_TIMEOUT: Duration = Duration::from_secs(4);
/// How long the server's time is extrapolated locally before it is read again.
const CLOCK_REFRESH: Duration = Duration::from_secs(1);

/// One project's journal in a PostgreSQL database. It may be called from inside an async runtime,
/// which it blocks like any other backend.
///
/// This is the bare journal. A store with a folder, views and a local copy comes from
/// [`Store::open`](crate::Store::open), once it has been moved to the database.
pub struct PostgresBackend {
    address: Arc<Address>,
    project: ProjectKey,
    timeout: Duration,
    link: Mutex<Link>,
    clock: Mutex<Option<(Timestamp, Instant)>>,
    is_sealed: AtomicBool,
    listener: listen::Listener,
}

impl std::fmt::Debug for PostgresBackend {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "PostgresBackend({self})")
    }
}

/// The project and its server, without the user or the password.
impl std::fmt::Display for PostgresBackend {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "the project {:?} in PostgreSQL at {}", self.project.name, self.address)
    }
}

/// What the server said of the entries after a position.
pub(crate) struct EntryPage {
    pub entries: Vec<(Entry, Position)>,
    pub head: Position,
    /// Whether the position is part of the server's history. If not, there are no entries.
    pub is_known: bool,
}

impl PostgresBackend {
    /// Opens the journal of `project` in the database that a libpq URL names, starting an empty one
    /// if there is none.
    pub fn open(url: &str, project: &str) -> Result<Self> {
        let mut database = Database::new(url, DEFAULT_TIMEOUT)?;
        let key = match database.begin(project)? {
            Some(listed) => listed.key,
            None => {
                database.create(project).and_then(|key| database.seal(&key, false).map(|()| key))?
            }
        };
        database.commit()?;
        Ok(Self::new(database.address, key, DEFAULT_TIMEOUT))
    }

    /// Connects only when it is first used.
    pub(crate) fn new(address: Arc<Address>, project: ProjectKey, timeout: Duration) -> Self {
        Self {
            link: Mutex::new(Link::new(Arc::clone(&address), timeout)),
            address,
            project,
            timeout,
            clock: Mutex::default(),
            is_sealed: AtomicBool::new(false),
            listener: listen::Listener::default(),
        }
    }

    /// The error for a write, if the project was sealed at the last response from the server.
    pub(crate) fn seal(&self) -> Option<Error> {
        let hint = "It was moved to files. Work where it was moved to, or take a copy with \
                    `calc migrate files`. If a `calc migrate` was interrupted, run it again.";
        let sealed = || Error::new(ErrorCode::Sealed, format!("{self} is sealed"), hint);
        self.is_sealed.load(Ordering::Relaxed).then(sealed)
    }

    fn missing(&self) -> Error {
        let hint = "Check that the URL names the database that the store was moved to.";
        Error::new(ErrorCode::Unreachable, format!("{self} is not there, or is another one"), hint)
    }

    /// Whether the last request timed out, as opposed to failing at once.
    pub(crate) fn has_timed_out(&self) -> bool {
        locked(&self.link).silent_at.is_some()
    }

    /// The server's time, extrapolated from its last response, however old that is.
    pub(crate) fn last_known_time(&self) -> Option<Timestamp> {
        locked(&self.clock).map(|(time, at)| time.plus(at.elapsed().into()))
    }

    pub(crate) fn head(&self) -> Result<Position> {
        Ok(self.page(Mark::START, 0)?.head)
    }

    /// Up to `limit` entries. There may be none short of the head, if the next one is large.
    pub(crate) fn page(&self, from: Mark, limit: usize) -> Result<EntryPage> {
        self.fetch(from, (limit.min(PAGE.0), PAGE.1), Duration::ZERO)
    }

    /// The one entry after `from`, however large.
    pub(crate) fn large_page(&self, from: Mark) -> Result<EntryPage> {
        let time = self.timeout.max(DEFAULT_TIMEOUT).saturating_mul(LARGE_ENTRY_TIMEOUT_FACTOR);
        self.fetch(from, (1, i64::MAX), time)
    }

    fn fetch(&self, from: Mark, limits: (usize, i64), extra: Duration) -> Result<EntryPage> {
        let read = async |client: &_| sql::read(client, &self.project.id, from, limits).await;
        let rows = locked(&self.link).ask(extra, read)?;
        self.take_in(from, &rows)
    }

    fn take_in(&self, from: Mark, rows: &[Row]) -> Result<EntryPage> {
        let first = rows.first().ok_or_else(|| self.missing())?;
        let now = Timestamp::from_unix_millis(self.column(first, "now")?);
        *locked(&self.clock) = Some((now, Instant::now()));
        self.is_sealed.store(self.column(first, "sealed")?, Ordering::Relaxed);
        let head = Position::new(self.column::<&str>(first, "head")?);
        let mut page =
            EntryPage { entries: Vec::new(), head, is_known: self.column(first, "known")? };
        let mut at = from;
        for row in rows.iter().filter(|_| page.is_known) {
            let Some(mark) = self.column::<Option<&str>>(row, "mark")? else { break };
            let entry = Entry::new(String::from_utf8_lossy(self.column(row, "entry")?));
            at = at.after(&entry);
            if at.position().token() != mark {
                return Err(self.damaged(format!("the entry at {mark} fails its checksum")));
            }
            page.entries.push((entry, at.position()));
        }
        Ok(page)
    }

    fn column<'a, T: tokio_postgres::types::FromSql<'a>>(
        &self,
        row: &'a Row,
        name: &str,
    ) -> Result<T> {
        row.try_get(name).map_err(|cause| self.damaged(link::describe(&cause)))
    }

    pub(crate) fn damaged(&self, fault: String) -> Error {
        let hint = "Its tables were changed by something else than calc. Restore them from a \
                    backup, or carry on from this machine's copy with `calc migrate files --force`.";
        Error::new(ErrorCode::Damaged, format!("{self} is damaged: {fault}"), hint)
    }

    fn begin_locked(&self) -> String {
        sql::begin_locked(&self.project.name, self.timeout, LOCK_IDLE_TIMEOUT)
    }

    /// Takes the project's write lock, and reads the entries after `from` in the same round trip.
    pub(crate) fn lock_and_read(&self, from: Mark, limit: usize) -> Result<EntryPage> {
        let (begin, limits) = (self.begin_locked(), (limit.min(PAGE.0), PAGE.1));
        let mut link = locked(&self.link);
        let rows = link.ask(self.timeout, async |client| {
            let read = sql::read(client, &self.project.id, from, limits);
            let (begun, rows) = join(client.batch_execute(&begin), read).await;
            begun.and(rows)
        })?;
        link.holds_write_lock = true;
        drop(link);
        let page = self.take_in(from, &rows).and_then(|page| self.seal().map_or(Ok(page), Err));
        page.inspect_err(|_| self.end_turn())
    }

    /// Appends `rows` if `head` is still the head. With `keep`, they replace everything after it.
    ///
    /// When an answer is lost, the same write is sent again. Being conditional, it lands once at
    /// most, and its id shows whether the first attempt was the one that did.
    fn write(&self, keep: Option<Mark>, head: &Position, rows: &Rows) -> Result<Option<Position>> {
        let (id, begin) = (&self.project.id, self.begin_locked());
        let (mut link, mut lost_at) = (locked(&self.link), None::<Instant>);
        let row = loop {
            let sent = link.connect().map(|_| {
                let needs_turn = !std::mem::take(&mut link.holds_write_lock);
                link.send(
                    self.timeout.saturating_add(rows.sending_time()),
                    async |client| -> Response<_> {
                        let (begun, deleted, added, committed) = join4(
                            OptionFuture::from(needs_turn.then(|| client.batch_execute(&begin))),
                            OptionFuture::from(
                                keep.map(|keep| sql::delete(client, id, keep, head)),
                            ),
                            rows.add(client, id, head, false),
                            client.batch_execute("COMMIT"),
                        )
                        .await;
                        begun.transpose().and(deleted.transpose())?;
                        added.and_then(|row| committed.map(|()| row))
                    },
                )
            });
            let fault = match sent {
                Ok(Ok(row)) => break row.ok_or_else(|| self.missing())?,
                Ok(Err(fault)) if fault.is_loss() && lost_at.is_none() => {
                    lost_at = Some(Instant::now());
                    continue;
                }
                Ok(Err(fault)) | Err(fault) => fault,
            };
            match lost_at {
                None => return Err(fault.explain(&self.address)),
                Some(at) if at.elapsed() < self.timeout => std::thread::sleep(link::PAUSE),
                Some(_) => return Err(unconfirmed(&fault.explain(&self.address))),
            }
        };
        self.is_sealed.store(self.column(&row, "sealed")?, Ordering::Relaxed);
        // Rewritten entries keep their ids, so only the new head shows whether a rewrite was
        // applied.
        let was_applied = self.column(&row, "there")?
            || (keep.is_none() && self.column::<Option<bool>>(&row, "id")? == Some(true));
        if self.column(&row, "added")? || (lost_at.is_some() && was_applied) {
            return Ok(Some(rows.end.position()));
        }
        self.seal().map_or(Ok(None), Err)
    }
}

fn unconfirmed(cause: &Error) -> Error {
    let message = format!("a write was sent, but whether it was applied is not known: {cause}");
    let hint = "When the server is back, look before you repeat it. A write with an idempotency \
                key is safe to repeat without looking.";
    Error::new(ErrorCode::Unconfirmed, message, hint)
}

impl Backend for PostgresBackend {
    fn read(&self, from: &Position, limit: usize) -> Result<Vec<(Entry, Position)>> {
        let mark = Mark::parse(from)?;
        let is_held_up = |page: &EntryPage| {
            page.is_known && page.entries.is_empty() && page.head != *from && limit > 0
        };
        let mut page = self.page(mark, limit)?;
        if is_held_up(&page) {
            page = self.large_page(mark)?;
        }
        if is_held_up(&page) {
            return Err(self.damaged("its last entries are missing".to_owned()));
        }
        if page.is_known { Ok(page.entries) } else { Err(Error::history_changed()) }
    }

    fn append(&self, head: &Position, entries: &[Entry]) -> Result<Option<Position>> {
        let Ok(mark) = Mark::parse(head) else { return Ok(None) };
        self.write(None, head, &Rows::after(mark, entries))
    }

    fn replace_tail(
        &self,
        keep: &Position,
        head: &Position,
        entries: &[Entry],
    ) -> Result<Option<Position>> {
        let keep = Mark::parse(keep)?;
        // A position includes a checksum of all before it, so `keep` stays valid while `head` is
        // the head.
        match self.page(keep, 0)? {
            page if page.head != *head => return Ok(None),
            page if !page.is_known => return Err(Error::history_changed()),
            _ => {}
        }
        let replaced = self.write(Some(keep), head, &Rows::after(keep, entries))?;
        if replaced.is_some() {
            // It frees the old rows now. Where it is not allowed, autovacuum does so later.
            let vacuum = async |client: &tokio_postgres::Client| {
                client.batch_execute("VACUUM (SKIP_LOCKED) calc.journal").await
            };
            let _ = locked(&self.link).send(self.timeout, vacuum);
        }
        Ok(replaced)
    }

    fn wait(&self, head: &Position, timeout: Duration) -> Result<bool> {
        self.wait_for_change(head, timeout)
    }

    fn now(&self) -> Result<Timestamp> {
        if locked(&self.clock).is_none_or(|(_, at)| at.elapsed() > CLOCK_REFRESH) {
            self.head()?;
        }
        self.last_known_time().ok_or_else(|| self.missing())
    }

    fn take_turn(&self) -> Result<bool> {
        self.lock_and_read(Mark::START, 0).map(|_| true)
    }

    fn end_turn(&self) {
        let mut link = locked(&self.link);
        if std::mem::take(&mut link.holds_write_lock) {
            // If this fails the connection is closed, which releases the lock too.
            let _ =
                link.send(Duration::ZERO, async |client| client.batch_execute("ROLLBACK").await);
        }
    }
}
