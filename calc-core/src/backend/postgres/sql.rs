//! The tables, and the requests on them. Each request stands alone or in one transaction, and no
//! statement is prepared, so that all of it works through a transaction pooler.

use std::time::Duration;

use serde::Deserialize;
use tokio_postgres::types::Type;
use tokio_postgres::{Client, Row};

use super::link::Response;
use crate::backend::files::segment::Mark;
use crate::kernel::backend::{Entry, Position};

/// The first half of every advisory lock's key: `calc` in ASCII.
const LOCKS: i32 = 0x6361_6c63;

/// A schema of its own keeps the tables out of APIs that publish `public`, as Supabase's does.
pub(super) const CREATE: &str = "DO $$ BEGIN
    IF to_regclass('calc.journal') IS NULL THEN
        PERFORM pg_advisory_xact_lock(1667329123);
        IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'calc') THEN
            CREATE SCHEMA calc;
        END IF;
        CREATE TABLE IF NOT EXISTS calc.projects (
            id text COLLATE \"C\" PRIMARY KEY,
            name text NOT NULL UNIQUE,
            head text NOT NULL DEFAULT '',
            sealed boolean NOT NULL,
            settings bytea,
            charter bytea);
        CREATE TABLE IF NOT EXISTS calc.journal (
            project text COLLATE \"C\" NOT NULL REFERENCES calc.projects ON DELETE CASCADE,
            place bigint NOT NULL,
            mark text NOT NULL,
            id text COLLATE \"C\",
            entry bytea NOT NULL,
            PRIMARY KEY (project, place));
        CREATE INDEX IF NOT EXISTS journal_id ON calc.journal (id);
    END IF;
END $$";

/// Opens a transaction and waits for the project's advisory lock, which the server grants in order
/// of arrival. The server disconnects a holder that does nothing for `idle`.
pub(super) fn begin_locked(project: &str, timeout: Duration, idle: Duration) -> String {
    let key = crc32fast::hash(project.as_bytes()).cast_signed();
    let [timeout, idle] = [timeout, idle].map(|time| time.as_millis().clamp(1, i32::MAX as u128));
    format!(
        "BEGIN ISOLATION LEVEL READ COMMITTED;
         SET LOCAL lock_timeout = {timeout};
         SET LOCAL statement_timeout = 0;
         SET LOCAL idle_in_transaction_session_timeout = {idle};
         SELECT pg_advisory_xact_lock({LOCKS}, ({key})::int),
             CASE current_setting('synchronous_commit')
                 WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END"
    )
}

pub(super) fn channel(id: &str) -> String {
    format!("calc_{id}")
}

/// The sort key of a project's rows.
pub(super) fn place(mark: Mark) -> i64 {
    ((u64::from(mark.segment) << 40) | mark.offset).cast_signed()
}

/// One row for each entry after `from` that is within both limits, or one row with no entry.
/// No row at all means that there is no such project.
pub(super) async fn read(
    client: &Client,
    id: &str,
    from: Mark,
    (entries, bytes): (usize, i64),
) -> Response<Vec<Row>> {
    const READ: &str = "
        SELECT p.head, p.sealed, (extract(epoch FROM clock_timestamp()) * 1000)::bigint AS now,
            $3 = '' OR EXISTS (
                SELECT FROM calc.journal WHERE project = $1 AND place = $2 AND mark = $3) AS known,
            j.mark, j.entry
        FROM calc.projects p LEFT JOIN (
            SELECT place, mark, entry,
                sum(octet_length(entry)) OVER (ORDER BY place ROWS UNBOUNDED PRECEDING) AS bytes
            FROM (SELECT * FROM calc.journal WHERE project = $1 AND place > $2
                  ORDER BY place LIMIT $4) page) j ON j.bytes <= $5
        WHERE p.id = $1 ORDER BY j.place";
    let (position, entries) = (from.position(), i64::try_from(entries).unwrap_or(i64::MAX));
    client
        .query_typed(
            READ,
            &[
                (&id, Type::TEXT),
                (&place(from), Type::INT8),
                (&position.token(), Type::TEXT),
                (&entries, Type::INT8),
                (&bytes, Type::INT8),
            ],
        )
        .await
}

/// The id of an entry's transaction.
pub(crate) fn id_of(entry: &Entry) -> Option<String> {
    #[derive(Deserialize)]
    struct Identified {
        id: String,
    }
    let Identified { id } = serde_json::from_str(entry.json()).ok()?;
    (id.len() <= 64 && id.bytes().all(|byte| byte.is_ascii_graphic())).then_some(id)
}

/// Entries as the columns of their rows.
pub(super) struct Rows<'a> {
    places: Vec<i64>,
    marks: Vec<String>,
    ids: Vec<Option<String>>,
    entries: Vec<&'a [u8]>,
    pub end: Mark,
}

impl<'a> Rows<'a> {
    pub fn after(mut end: Mark, entries: &'a [Entry]) -> Self {
        let (mut places, mut marks) = (Vec::new(), Vec::new());
        for entry in entries {
            end = end.after(entry);
            places.push(place(end));
            marks.push(end.position().token().to_owned());
        }
        let ids = entries.iter().map(id_of).collect();
        let entries = entries.iter().map(|entry| entry.json().as_bytes()).collect();
        Self { places, marks, ids, entries, end }
    }

    /// How long sending them may take on a slow line.
    pub fn sending_time(&self) -> Duration {
        let bytes: usize = self.entries.iter().map(|entry| entry.len()).sum();
        Duration::from_millis(bytes as u64 / 50)
    }

    /// Inserts the rows if the project's head is `head` and its sealed flag is as expected. The one
    /// result row has `added`, `sealed`, and whether the last row was already `there`, or its `id`.
    pub async fn add(
        &self,
        client: &Client,
        id: &str,
        head: &Position,
        sealed: bool,
    ) -> Response<Option<Row>> {
        const ADD: &str = "
            WITH moved AS (
                UPDATE calc.projects SET head = $3 WHERE id = $1 AND head = $2 AND sealed = $4
                RETURNING id, pg_notify($5, '')),
            added AS (
                INSERT INTO calc.journal SELECT moved.id, e.* FROM moved, unnest($6, $7, $8, $9) e)
            SELECT EXISTS (SELECT FROM moved) AS added, sealed,
                head = $3 OR EXISTS (SELECT FROM calc.journal
                    WHERE project = $1 AND place = $10 AND mark = $3) AS there,
                $1 IN (SELECT project FROM calc.journal WHERE id = $11) AS id
            FROM calc.projects WHERE id = $1";
        let (end, last_id) = (self.end.position(), self.ids.last().cloned().flatten());
        client
            .query_typed_opt(
                ADD,
                &[
                    (&id, Type::TEXT),
                    (&head.token(), Type::TEXT),
                    (&end.token(), Type::TEXT),
                    (&sealed, Type::BOOL),
                    (&channel(id), Type::TEXT),
                    (&self.places, Type::INT8_ARRAY),
                    (&self.marks, Type::TEXT_ARRAY),
                    (&self.ids, Type::TEXT_ARRAY),
                    (&self.entries, Type::BYTEA_ARRAY),
                    (&place(self.end), Type::INT8),
                    (&last_id, Type::TEXT),
                ],
            )
            .await
    }
}

/// Deletes the entries after `keep`, on the condition on which [`Rows::add`] adds.
pub(super) async fn delete(
    client: &Client,
    id: &str,
    keep: Mark,
    head: &Position,
) -> Response<u64> {
    const DELETE: &str = "
        DELETE FROM calc.journal WHERE project = $1 AND place > $2
            AND EXISTS (SELECT FROM calc.projects WHERE id = $1 AND head = $3 AND NOT sealed)";
    let (place, head) = (place(keep), head.token());
    client
        .execute_typed(DELETE, &[(&id, Type::TEXT), (&place, Type::INT8), (&head, Type::TEXT)])
        .await
}
