//! The index: the state as one sorted table in SQLite. It can be deleted at any time.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, OptionalExtension};

use super::checksummed;
use crate::fs::file::{Context, FileId, Stat};
use crate::fs::flush::flush;
use crate::fs::lock::{FileLock, HeldLock};
use crate::fs::nofollow;
use crate::kernel::backend::Position;
use crate::kernel::state::Order;
use crate::kernel::state::table::{Changes, Range, RowPage, Table};
use crate::store::engine::Index;
use crate::{Error, ErrorCode, Result};

/// Raise it whenever a record's lists or the fold change. Versions then keep separate files.
const SCHEMA_VERSION: u32 = 7;
/// Sorts before every key of the state, and is in no range of it.
const POSITION_KEY: &str = "";
/// A save that readers hold up for longer is left to a later command.
const SAVE_TIMEOUT: Duration = Duration::from_millis(20);

const CREATE: &str = "CREATE TABLE state (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID";

pub(crate) struct SqliteIndex {
    path: PathBuf,
    lock: FileLock,
    timeout: Duration,
    open: Option<(Connection, Role)>,
    /// The metadata of the index file when it was found unusable.
    rejected: Option<Stat>,
    /// Another process's rebuild stalled, so this one does not wait for it again.
    other_rebuild_stalled: bool,
    is_scratch: bool,
}

enum Role {
    /// The file that everybody uses.
    Shared(FileId),
    /// A new index being built, with the lock that stops other processes from building one too.
    Aside { _lock: HeldLock },
    /// A temporary file with no name, which never takes the place of the shared one.
    Scratch,
}

fn failure(cause: rusqlite::Error) -> Error {
    match cause.sqlite_error_code() {
        Some(rusqlite::ErrorCode::DatabaseBusy) => {
            Error::new(ErrorCode::Busy, "another process is updating the index", "Try again.")
        }
        _ => Error::index(cause),
    }
}

fn rollback_journal_of(database: &Path) -> PathBuf {
    let mut name = database.as_os_str().to_owned();
    name.push("-journal");
    name.into()
}

fn run(connection: &Connection, statement: &str) -> rusqlite::Result<usize> {
    connection.prepare_cached(statement)?.execute([])
}

fn value_of(connection: &Connection, key: &str) -> rusqlite::Result<Option<String>> {
    let mut select = connection.prepare_cached("SELECT value FROM state WHERE key = ?")?;
    select.query_row([key], |row| row.get(0)).optional()
}

/// Applies the changes in one transaction, if the index is still at `from`.
fn advance(
    connection: &mut Connection,
    from: &Position,
    changes: &Changes,
    to: &Position,
) -> rusqlite::Result<bool> {
    let transaction =
        connection.transaction_with_behavior(rusqlite::TransactionBehavior::Immediate)?;
    if value_of(&transaction, POSITION_KEY)?.unwrap_or_default() != from.token() {
        return Ok(false);
    }
    {
        let mut set = transaction.prepare("INSERT OR REPLACE INTO state VALUES (?, ?)")?;
        let mut remove = transaction.prepare("DELETE FROM state WHERE key = ?")?;
        set.execute([POSITION_KEY, to.token()])?;
        for (key, value) in changes {
            match value {
                Some(value) => set.execute([key, value])?,
                None => remove.execute([key])?,
            };
        }
    }
    transaction.commit().map(|()| true)
}

impl SqliteIndex {
    pub fn new(store: &Path, lock: FileLock, timeout: Duration) -> Self {
        let path =
            store.join(crate::disk::paths::CACHE).join(format!("index-v{SCHEMA_VERSION}.sqlite"));
        Self {
            path,
            lock,
            timeout,
            open: None,
            rejected: None,
            other_rebuild_stalled: false,
            is_scratch: false,
        }
    }

    pub fn scratch(store: &Path, lock: FileLock) -> Self {
        Self { is_scratch: true, ..Self::new(store, lock, Duration::ZERO) }
    }

    fn open_scratch(&mut self) -> Result<()> {
        let connection = Connection::open("").map_err(failure)?;
        connection.execute_batch(CREATE).map_err(failure)?;
        self.open = Some((connection, Role::Scratch));
        Ok(())
    }

    fn aside_path(&self) -> PathBuf {
        self.path.with_extension("building")
    }

    fn is_usable(&self) -> bool {
        self.is_safe_to_open()
            && Stat::of(&self.path).is_some_and(|stat| Some(stat) != self.rejected)
    }

    /// Whether the path is safe to open. SQLite would follow a symlink, and block on a pipe.
    fn is_safe_to_open(&self) -> bool {
        !nofollow::is_special(&self.path)
            && !nofollow::is_special(&rollback_journal_of(&self.path))
            && nofollow::check_folder(&self.path.with_file_name("")).is_ok()
    }

    fn open_shared(&mut self) -> rusqlite::Result<()> {
        if self.is_scratch {
            return Ok(());
        }
        let id = FileId::of(&self.path).filter(|_| self.rejected.is_none() || self.is_usable());
        match (&self.open, id) {
            (Some((_, Role::Aside { .. })), _) => {}
            (_, None) => self.open = None,
            _ if !self.is_safe_to_open() => self.open = None,
            (Some((_, Role::Shared(open))), Some(id)) if *open == id => {}
            (_, Some(id)) => {
                let connection = checksummed::open(&self.path)?;
                connection.busy_timeout(self.timeout)?;
                // A small cache is faster here: rereading a page costs less than allocating memory
                // to keep it.
                connection.execute_batch("PRAGMA cache_size = 48")?;
                self.open = Some((connection, Role::Shared(id)));
            }
        }
        Ok(())
    }

    /// Takes the rebuild lock. It waits for another rebuild as long as that one's file keeps
    /// changing.
    fn take_rebuild_lock(&mut self, may_wait: bool) -> Result<HeldLock> {
        let may_wait = may_wait && !self.other_rebuild_stalled;
        let timeout = if may_wait { self.timeout } else { Duration::ZERO };
        let lock = FileLock::new(self.path.with_extension("lock"), timeout);
        loop {
            let before = Stat::of(&self.aside_path());
            match lock.take() {
                Err(_) if may_wait && Stat::of(&self.aside_path()) != before => {}
                taken => {
                    self.other_rebuild_stalled |= may_wait && taken.is_err();
                    return taken;
                }
            }
        }
    }

    /// Starts a replacement, unless another process has made one meanwhile, or is about to.
    fn open_aside(&mut self, may_wait: bool) -> Result<()> {
        let path = self.aside_path();
        nofollow::create_folder(&self.path.with_file_name(""))?;
        let lock = self.take_rebuild_lock(may_wait)?;
        if !self.is_usable() {
            let _ = [fs::remove_file(&path), fs::remove_file(rollback_journal_of(&path))];
            File::create_new(&path).at("create", &path)?;
            let connection = checksummed::open(&path).map_err(failure)?;
            let create = format!("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; {CREATE}");
            connection.execute_batch(&create).map_err(failure)?;
            self.open = Some((connection, Role::Aside { _lock: lock }));
        }
        Ok(())
    }

    /// Puts the replacement in place. The store's lock keeps any save out of the old file meanwhile.
    fn publish(&mut self) -> Result<()> {
        let aside = self.aside_path();
        File::open(&aside).and_then(|file| flush(&file)).at("flush", &aside)?;
        self.lock.hold(|| {
            // A rollback journal left by a crash belongs to the old file, and would ruin the new.
            let _ = fs::remove_file(rollback_journal_of(&self.path));
            fs::rename(&aside, &self.path).at("move", &aside)
        })?;
        (self.open, self.rejected) = (None, None);
        Ok(())
    }
}

impl Index for SqliteIndex {
    fn begin(&mut self) -> Result<Position> {
        self.open_shared().map_err(failure)?;
        let Some((connection, _)) = &self.open else { return Ok(Position::start()) };
        run(connection, "BEGIN").map_err(failure)?;
        let token = value_of(connection, POSITION_KEY).map_err(failure)?;
        Ok(Position::new(token.unwrap_or_default()))
    }

    fn end(&mut self) {
        let is_stuck = |(connection, _): &mut (Connection, Role)| {
            !connection.is_autocommit() && run(connection, "ROLLBACK").is_err()
        };
        self.open.take_if(is_stuck);
    }

    fn save(
        &mut self,
        from: &Position,
        changes: &Changes,
        to: &Position,
        more: bool,
    ) -> Result<bool> {
        // Everything is in the journal, so a failed save only makes later calls slower.
        let opened = match self.open {
            Some(_) => Ok(()),
            None if self.is_scratch => self.open_scratch(),
            None => self.open_aside(more),
        };
        if opened.is_err() {
            return Ok(false);
        }
        let (path, timeout) = (&self.path, self.timeout);
        match &mut self.open {
            None => Ok(false),
            Some((connection, Role::Scratch)) => {
                Ok(advance(connection, from, changes, to).unwrap_or(false))
            }
            Some((connection, Role::Shared(id))) => {
                let saved = self.lock.hold_within(Duration::ZERO, || {
                    let mut save = || {
                        connection.busy_timeout(SAVE_TIMEOUT)?;
                        connection.execute_batch(
                            "PRAGMA synchronous = NORMAL; PRAGMA journal_mode = TRUNCATE;
                             PRAGMA cache_size = 500",
                        )?;
                        Ok(FileId::of(path) == Some(*id) && advance(connection, from, changes, to)?)
                    };
                    Ok(save().map_err(|cause: rusqlite::Error| cause.sqlite_error_code()))
                });
                connection.busy_timeout(timeout).map_err(failure)?;
                match saved {
                    Ok(Err(Some(rusqlite::ErrorCode::DatabaseCorrupt))) => {
                        Err(Error::index("it is corrupt"))
                    }
                    saved => Ok(saved == Ok(Ok(true))),
                }
            }
            Some((connection, Role::Aside { .. })) => {
                let is_saved = advance(connection, from, changes, to).unwrap_or(false);
                // A replacement that missed a change, or cannot be put in place, is given up.
                if !is_saved || (!more && self.publish().is_err()) {
                    self.open = None;
                    return Ok(false);
                }
                Ok(true)
            }
        }
    }

    fn start_over(&mut self) {
        (self.open, self.rejected) = (None, Stat::of(&self.path));
    }

    fn remove_rejected(&mut self) {
        let Some(rejected) = self.rejected else { return };
        // The lock keeps a replacement from being put in place meanwhile.
        let _ = self.lock.hold_within(Duration::ZERO, || {
            match self.is_safe_to_open() && Stat::of(&self.path) == Some(rejected) {
                true => fs::remove_file(&self.path).at("remove", &self.path),
                false => Ok(()),
            }
        });
    }

    fn is_rebuilding(&self) -> bool {
        matches!(self.open, Some((_, Role::Aside { .. })))
            || (self.open.is_none() && self.rejected.is_some())
    }
}

impl Table for SqliteIndex {
    fn get(&self, key: &str) -> Result<Option<String>> {
        self.open
            .as_ref()
            .map_or(Ok(None), |(connection, _)| value_of(connection, key).map_err(failure))
    }

    fn page(&self, range: &Range, limit: usize) -> Result<RowPage> {
        let Some((connection, _)) = &self.open else { return Ok(RowPage::default()) };
        let query = match range.order {
            Order::Ascending => {
                "SELECT key, value FROM state WHERE key > ? AND key < ? ORDER BY key"
            }
            Order::Descending => {
                "SELECT key, value FROM state WHERE key > ? AND key < ? ORDER BY key DESC"
            }
        };
        let read = || -> rusqlite::Result<Vec<(String, String)>> {
            let mut select = connection.prepare_cached(query)?;
            let rows = select
                .query_map([&range.above, &range.below], |row| Ok((row.get(0)?, row.get(1)?)))?;
            rows.take(limit).collect()
        };
        let rows = read().map_err(failure)?;
        let resume = rows.last().filter(|_| rows.len() == limit).map(|(key, _)| key.clone());
        Ok(RowPage { rows, resume })
    }
}
