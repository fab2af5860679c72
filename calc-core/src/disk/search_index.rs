//! The full-text index, in SQLite's FTS5. Like the rest of `cache/`, it can be deleted at any time.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, OptionalExtension, Params, params};

use super::{checksummed, paths};
use crate::fs::file::Context;
use crate::fs::nofollow;
use crate::query::search::index::{Document, Pattern, SearchIndex};
use crate::{Error, ErrorCode, Result, Timestamp};

/// A change to the tables, or to how text becomes terms, needs a new name.
const FILE: &str = "search-v2.sqlite";

/// Terms arrive already cut and stemmed, and are ranked elsewhere, so FTS5 keeps only which
/// documents have each.
const CREATE: &str = "
    CREATE TABLE IF NOT EXISTS marks (name TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS documents
        (number INTEGER PRIMARY KEY, source TEXT, turn INTEGER, at INTEGER, asked TEXT, said TEXT);
    CREATE INDEX IF NOT EXISTS by_source ON documents (source, turn);
    CREATE VIRTUAL TABLE IF NOT EXISTS terms
        USING fts5(words, content='', contentless_delete=1, detail=none, tokenize=ascii);
    PRAGMA user_version = 1";

pub(super) struct SqliteSearchIndex(Connection);

fn files(store: &Path) -> [PathBuf; 2] {
    [FILE.to_owned(), format!("{FILE}-journal")].map(|name| store.join(paths::CACHE).join(name))
}

pub(super) fn delete(store: &Path) -> Result<()> {
    let cache = store.join(paths::CACHE);
    nofollow::check_folder(&cache).at("use", &cache)?;
    files(store).iter().try_for_each(|path| match fs::remove_file(path) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed.at("remove", path),
    })
}

fn failure(cause: rusqlite::Error) -> Error {
    use rusqlite::ErrorCode::{CannotOpen, DatabaseBusy, DiskFull, ReadOnly};
    let code = match cause.sqlite_error_code() {
        Some(DatabaseBusy) => ErrorCode::Busy,
        Some(ReadOnly | CannotOpen | DiskFull) => ErrorCode::ReadOnly,
        _ => return Error::index(cause),
    };
    Error::new(code, "the search index cannot be updated now", "Try again.").caused_by(cause)
}

impl SqliteSearchIndex {
    /// `timeout` is how long it waits for another process that is updating the index.
    pub fn open(store: &Path, timeout: Duration) -> Result<Self> {
        let [path, journal] = files(store);
        if nofollow::create_folder(&store.join(paths::CACHE)).is_err()
            || nofollow::is_special(&path)
            || nofollow::is_special(&journal)
        {
            return Err(Error::index("its file or folder is not a plain one"));
        }
        if !path.exists() {
            // It holds conversations, which are for this user alone.
            nofollow::open(&path, File::options().append(true).create(true).mode(0o600))
                .map_err(Error::index)?;
        }
        let open = || {
            let connection = checksummed::open(&path)?;
            connection.busy_timeout(timeout)?;
            connection.execute_batch("PRAGMA synchronous = OFF")?;
            if connection.query_row("PRAGMA user_version", [], |row| row.get::<_, u32>(0))? == 0 {
                connection.execute_batch(CREATE)?;
            }
            // Marks are read before they are changed, so writers must take turns from the start.
            let is_writable = !connection.is_readonly(rusqlite::MAIN_DB)?;
            connection.execute_batch(if is_writable { "BEGIN IMMEDIATE" } else { "BEGIN" })?;
            Ok(connection)
        };
        open().map(Self).map_err(failure)
    }

    fn run(&self, statement: &str, values: impl Params) -> Result<()> {
        self.0
            .prepare_cached(statement)
            .and_then(|mut prepared| prepared.execute(values))
            .map(drop)
            .map_err(failure)
    }

    fn numbers(&self, query: &str, values: impl Params) -> Result<Vec<u64>> {
        let read = || {
            self.0
                .prepare_cached(query)?
                .query_map(values, |row| row.get(0).map(i64::cast_unsigned))?
                .collect()
        };
        rusqlite::Result::map_err(read(), failure)
    }

    fn remove_numbers(&self, numbers: Vec<u64>) -> Result<()> {
        numbers.into_iter().map(u64::cast_signed).try_for_each(|number| {
            self.run("DELETE FROM terms WHERE rowid = ?", [number])?;
            self.run("DELETE FROM documents WHERE number = ?", [number])
        })
    }
}

impl SearchIndex for SqliteSearchIndex {
    fn mark(&self, name: &str) -> Result<Option<String>> {
        let select = self.0.prepare_cached("SELECT value FROM marks WHERE name = ?");
        select
            .and_then(|mut select| select.query_row([name], |row| row.get(0)).optional())
            .map_err(failure)
    }

    fn set_mark(&mut self, name: &str, value: &str) -> Result<()> {
        self.run("INSERT OR REPLACE INTO marks VALUES (?, ?)", [name, value])
    }

    fn add(&mut self, document: Document, terms: Vec<String>) -> Result<()> {
        let Document { source, turn, at, asked, said } = document;
        self.run(
            "INSERT INTO documents VALUES (NULL, ?, ?, ?, ?, ?)",
            params![source, turn.cast_signed(), at.unix_millis(), asked, said],
        )?;
        self.run(
            "INSERT INTO terms (rowid, words) VALUES (?, ?)",
            params![self.0.last_insert_rowid(), terms.join(" ")],
        )
    }

    fn remove(&mut self, source: &str, from_turn: u64) -> Result<()> {
        let query = "SELECT number FROM documents WHERE source = ? AND turn >= ?";
        self.remove_numbers(self.numbers(query, params![source, from_turn.cast_signed()])?)
    }

    fn remove_all(&mut self, prefix: &str) -> Result<()> {
        let query = "SELECT number FROM documents WHERE source >= ? AND source < ? ORDER BY number";
        self.remove_numbers(self.numbers(query, [prefix, &format!("{prefix}{}", char::MAX)])?)
    }

    fn matching(&self, patterns: &[Pattern], limit: usize) -> Result<Vec<u64>> {
        // A term has only letters and digits, so it cannot close its quotes.
        let quote = |pattern: &Pattern| {
            format!("\"{}\"{}", pattern.term, if pattern.is_prefix { "*" } else { "" })
        };
        let wanted = patterns.iter().map(quote).collect::<Vec<_>>().join(" AND ");
        let query = "SELECT rowid FROM terms WHERE terms MATCH ? ORDER BY rowid DESC LIMIT ?";
        self.numbers(query, params![wanted, i64::try_from(limit).unwrap_or(i64::MAX)])
    }

    fn document(&self, number: u64) -> Result<Option<Document>> {
        let read = |row: &rusqlite::Row| {
            let (turn, at) =
                (i64::cast_unsigned(row.get(1)?), Timestamp::from_unix_millis(row.get(2)?));
            Ok(Document { source: row.get(0)?, turn, at, asked: row.get(3)?, said: row.get(4)? })
        };
        let select = self
            .0
            .prepare_cached("SELECT source, turn, at, asked, said FROM documents WHERE number = ?");
        select
            .and_then(|mut select| select.query_row([number.cast_signed()], read).optional())
            .map_err(failure)
    }

    fn last_number(&self) -> Result<u64> {
        Ok(self
            .numbers("SELECT number FROM documents ORDER BY number DESC LIMIT 1", [])?
            .pop()
            .unwrap_or(0))
    }

    fn commit(&mut self) -> Result<bool> {
        // What follows reads from one snapshot, and keeps no writer waiting for long.
        self.0.execute_batch("COMMIT; BEGIN").map(|()| true).map_err(failure)
    }
}
