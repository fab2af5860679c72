//! opencode's SQLite database, read as one transcript for each session.
//!
//! A transcript's path is the database's with the session's id added, and an offset in it is a time
//! in milliseconds. A row is read again whenever it has changed.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use calc_core::Timestamp;
use rusqlite::{Connection, OpenFlags, Row};

use crate::agents::transcript::TranscriptSource;
use crate::caller::variable;

const BUSY_TIMEOUT: Duration = Duration::from_millis(200);

/// Each row as its time and a line. `?1` is the session, and the times are between `?2` and `?3`.
const LINES: &str = "
    SELECT time_created AS at, json_object('type', 'session', 'id', id, 'parent', parent_id)
        FROM session WHERE id = ?1 AND time_created > ?2 AND time_created < ?3
    UNION ALL
    SELECT part.time_updated, json_object('type', 'part', 'id', part.id, 'part', json(part.data),
            'created', part.time_created, 'role', message.data ->> 'role',
            'is_summary', json_type(message.data, '$.summary') = 'true')
        FROM part JOIN message ON message.id = part.message_id
        WHERE part.session_id = ?1 AND part.time_updated > ?2 AND part.time_updated < ?3
    UNION ALL
    SELECT time_updated, json_object('type', 'message', 'created', time_updated, 'error', data -> 'error')
        FROM message
        WHERE session_id = ?1 AND time_updated > ?2 AND time_updated < ?3 AND data -> 'error' NOTNULL
    ORDER BY at";

const UNREAD_BYTES: &str = "
    SELECT (SELECT total(octet_length(data)) FROM part WHERE session_id = ?1 AND time_updated > ?2)
        + (SELECT count(*) FROM message
            WHERE session_id = ?1 AND time_updated > ?2 AND data -> 'error' NOTNULL)";

fn location(home: &Path) -> PathBuf {
    let data = variable("XDG_DATA_HOME").map_or_else(|| home.join(".local/share"), PathBuf::from);
    data.join("opencode").join(variable("OPENCODE_DB").as_deref().unwrap_or("opencode.db"))
}

fn open(file: &Path) -> Option<Connection> {
    let connection = Connection::open_with_flags(file, OpenFlags::SQLITE_OPEN_READ_ONLY).ok()?;
    connection.busy_timeout(BUSY_TIMEOUT).ok().map(|()| connection)
}

/// The database and the session that a transcript's path names.
fn open_session(transcript: &Path) -> Option<(Connection, &str)> {
    Some((open(transcript.parent()?)?, transcript.file_name()?.to_str()?))
}

pub(super) fn transcript(home: &Path, session_id: &str) -> Option<String> {
    let file = Some(location(home)).filter(|file| file.is_file())?;
    file.join(session_id).into_os_string().into_string().ok()
}

/// Those of every session that is no subagent's, each with the folder that it ran in.
pub(super) fn transcripts(home: &Path) -> Option<Vec<(PathBuf, Option<PathBuf>)>> {
    let file = location(home);
    let database = open(&file)?;
    let mut query =
        database.prepare("SELECT id, directory FROM session WHERE parent_id IS NULL").ok()?;
    let read = |row: &Row| {
        let (id, folder): (String, String) = row.try_into()?;
        Ok((file.join(id), Some(PathBuf::from(folder))))
    };
    query.query_map([], read).and_then(Iterator::collect).ok()
}

pub(super) struct Database;

impl TranscriptSource for Database {
    fn unread_bytes(&self, path: &Path, offset: u64) -> Option<u64> {
        let (database, session) = open_session(path)?;
        let bytes = database.query_row(UNREAD_BYTES, (session, offset as i64), |row| row.get(0));
        bytes.ok().map(|bytes: f64| bytes as u64)
    }

    fn read(&self, path: &Path, offset: u64, limit: u64) -> Option<(Vec<u8>, u64)> {
        let (database, session) = open_session(path).filter(|_| limit > 0)?;
        // More rows may yet be written in this millisecond.
        let (now, mut reached) = (Timestamp::from(SystemTime::now()).unix_millis(), offset as i64);
        let (mut query, mut lines) = (database.prepare(LINES).ok()?, Vec::new());
        let rows = query.query_map((session, reached, now), |row| <(i64, String)>::try_from(row));
        for (at, line) in rows.ok()?.map_while(Result::ok) {
            if lines.len() as u64 >= limit && at > reached {
                break;
            }
            lines.extend(line.bytes().chain([b'\n']));
            reached = at;
        }
        Some((lines, reached as u64))
    }

    fn written_at(&self, path: &Path) -> Option<Timestamp> {
        let (database, session) = open_session(path)?;
        let query = "SELECT time_updated FROM session WHERE id = ?1";
        database.query_row(query, [session], |row| row.get(0)).ok().map(Timestamp::from_unix_millis)
    }
}
