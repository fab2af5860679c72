//! An orchestrator on a backend of its own: `cargo run --example orchestrator [FILE]`.
//!
//! It plans three tasks and lets two workers race for them. The journal is a SQLite table, which is
//! first put through the conformance suite. Put your own agent in `work`, and your own database in
//! `Sqlite`.

use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, Instant, SystemTime};

use calc_core::backend::{Backend, Entry, Position, conformance};
use calc_core::{
    AddTask, Error, ErrorCode, FinishTask, ListEvents, ListTasks, NextTask, Result, ShowStatus,
    Span, Store, Task, Timestamp,
};
use rusqlite::{Connection, OptionalExtension, Transaction, TransactionBehavior};

/// A position is a row's random token, so it means nothing once that row is replaced.
const SCHEMA: &str = "CREATE TABLE IF NOT EXISTS journal (
    number INTEGER PRIMARY KEY,
    token TEXT NOT NULL UNIQUE DEFAULT (hex(randomblob(16))),
    entry TEXT NOT NULL
)";

#[derive(Debug)]
struct Sqlite(Mutex<Connection>);

fn failed(cause: rusqlite::Error) -> Error {
    Error::new(ErrorCode::System, format!("SQLite failed: {cause}"), "Check the database file.")
}

impl Sqlite {
    fn open(path: &Path) -> Result<Self> {
        let connection = Connection::open(path).map_err(failed)?;
        connection.busy_timeout(Duration::from_secs(60)).map_err(failed)?;
        connection.execute_batch(SCHEMA).map_err(failed)?;
        Ok(Self(Mutex::new(connection)))
    }

    fn transaction<T>(&self, work: impl FnOnce(&Transaction) -> Result<T>) -> Result<T> {
        let mut connection = self.0.lock().expect("no thread panics with the connection");
        let transaction =
            connection.transaction_with_behavior(TransactionBehavior::Immediate).map_err(failed)?;
        let value = work(&transaction)?;
        transaction.commit().map_err(failed)?;
        Ok(value)
    }
}

fn head_of(journal: &Transaction) -> Result<Position> {
    let last = "SELECT token FROM journal ORDER BY number DESC LIMIT 1";
    let token = journal.query_row(last, [], |row| row.get::<_, String>(0)).optional();
    Ok(token.map_err(failed)?.map_or_else(Position::start, Position::new))
}

fn number_at(journal: &Transaction, position: &Position) -> Result<i64> {
    if *position == Position::start() {
        return Ok(0);
    }
    let find = "SELECT number FROM journal WHERE token = ?";
    let number = journal.query_row(find, [position.token()], |row| row.get(0)).optional();
    number.map_err(failed)?.ok_or_else(Error::history_changed)
}

impl Backend for Sqlite {
    fn read(&self, from: &Position, limit: usize) -> Result<Vec<(Entry, Position)>> {
        self.transaction(|journal| {
            let select = "SELECT entry, token FROM journal WHERE number > ? ORDER BY number";
            let mut select = journal.prepare(select).map_err(failed)?;
            let rows = select.query_map([number_at(journal, from)?], |row| {
                Ok((Entry::new(row.get::<_, String>(0)?), Position::new(row.get::<_, String>(1)?)))
            });
            rows.and_then(|rows| rows.take(limit).collect()).map_err(failed)
        })
    }

    fn append(&self, head: &Position, entries: &[Entry]) -> Result<Option<Position>> {
        self.replace_tail(head, head, entries)
    }

    fn replace_tail(
        &self,
        keep: &Position,
        head: &Position,
        entries: &[Entry],
    ) -> Result<Option<Position>> {
        self.transaction(|journal| {
            // This check is what gives a race for a task exactly one winner.
            if head_of(journal)? != *head {
                return Ok(None);
            }
            let kept = number_at(journal, keep)?;
            journal.execute("DELETE FROM journal WHERE number > ?", [kept]).map_err(failed)?;
            for entry in entries {
                let insert = "INSERT INTO journal (entry) VALUES (?)";
                journal.execute(insert, [entry.json()]).map_err(failed)?;
            }
            head_of(journal).map(Some)
        })
    }

    fn wait(&self, head: &Position, timeout: Duration) -> Result<bool> {
        let started = Instant::now();
        while self.transaction(head_of)? == *head {
            let Some(left) = timeout.checked_sub(started.elapsed()) else { return Ok(false) };
            std::thread::sleep(left.min(Duration::from_millis(20)));
        }
        Ok(true)
    }

    fn now(&self) -> Result<Timestamp> {
        Ok(SystemTime::now().into())
    }
}

/// Stands in for an agent. A real one would finish with the commit or the files that it made.
fn work(task: &Task) -> FinishTask {
    FinishTask::new(&task.id).no_evidence("a stand-in writes no files")
}

/// Takes ready tasks until none is left, sleeping while the rest wait on other workers.
fn run_worker(store: &Store) -> Result<()> {
    loop {
        let seen = store.run(ListEvents::new().limit(0))?.cursor;
        match store.run(NextTask::new()) {
            Ok(task) => drop(store.run(work(&task))?),
            Err(error) if error.code != ErrorCode::NothingAvailable => return Err(error),
            Err(_) if store.run(ShowStatus::new())?.counts.todo == 0 => return Ok(()),
            Err(_) => drop(store.run(ListEvents::new().after(seen).wait(Span::minutes(1)))?),
        }
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    conformance::check(|| {
        let folder = tempfile::tempdir().expect("a scratch folder");
        move || Sqlite::open(&folder.path().join("journal.db")).expect("a new database")
    });
    println!("The SQLite backend passes the conformance suite.");

    let scratch = tempfile::tempdir()?;
    let path = std::env::args_os().nth(1).map_or(scratch.path().join("journal.db"), Into::into);
    let planner = Store::with_backend(Sqlite::open(&path)?, "planner");
    let schema = planner.run(AddTask::new("Design the schema"))?;
    planner.run(AddTask::new("Write the API").after([&schema.id]))?;
    planner.run(AddTask::new("Write the docs").after([&schema.id]))?;

    std::thread::scope(|scope| {
        let path = &path;
        let workers = ["claude", "codex"].map(|agent| {
            scope.spawn(move || run_worker(&Store::with_backend(Sqlite::open(path)?, agent)))
        });
        workers.into_iter().try_for_each(|worker| worker.join().expect("a worker panicked"))
    })?;

    for task in planner.run(ListTasks::new())?.tasks {
        println!("{} {} {}", task.id, task.status, task.title);
    }
    Ok(())
}
