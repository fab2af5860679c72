//! The projects of a database: finding one, filling it, and sealing it.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use tokio_postgres::Client;
use tokio_postgres::types::Type;

use super::address::Address;
use super::link::{Link, Response};
use super::sql::{self, Rows};
use crate::backend::files::segment::Mark;
use crate::base::ids::TransactionId;
use crate::kernel::backend::Entry;
use crate::{Error, Result};

/// The timeout for one step of a migration, and for the pause between two steps.
const STEP_TIME: Duration = Duration::from_secs(120);
const MAX_NAME_BYTES: usize = 200;

/// A project's name, and an id that distinguishes it from one of that name in another database.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct ProjectKey {
    pub name: String,
    pub id: String,
}

/// The settings and the charter, which a machine that joins starts from.
pub(crate) type TeamFiles = [Option<Vec<u8>>; 2];

pub(crate) struct Listed {
    pub key: ProjectKey,
    pub is_sealed: bool,
    pub files: TeamFiles,
}

/// A connection for work on whole projects.
pub(crate) struct Database {
    pub address: Arc<Address>,
    link: Link,
    timeout: Duration,
}

fn check_name(name: &str) -> Result<()> {
    if name.trim().is_empty() || name.len() > MAX_NAME_BYTES || name.contains(char::is_control) {
        let hint =
            format!("Give the project a name of one line and {MAX_NAME_BYTES} bytes at most.");
        return Err(Error::invalid("the project's name cannot be used", hint));
    }
    Ok(())
}

impl Database {
    pub fn new(url: &str, timeout: Duration) -> Result<Self> {
        let address = Arc::new(Address::parse(url)?);
        Ok(Self { link: Link::new(Arc::clone(&address), timeout), address, timeout })
    }

    /// Requests that belong to the open transaction, and so must not go to a new connection.
    fn send<T>(&mut self, requests: impl AsyncFnOnce(&Client) -> Response<T>) -> Result<T> {
        self.link.send(STEP_TIME, requests).map_err(|fault| fault.explain(&self.address))
    }

    pub fn names(&mut self) -> Result<Vec<String>> {
        self.link.ask(Duration::ZERO, async |client| {
            let exists = "SELECT to_regclass('calc.journal') IS NOT NULL";
            if !client.query_typed_one(exists, &[]).await?.try_get::<_, bool>(0)? {
                return Ok(Vec::new());
            }
            let rows = client.query_typed("SELECT name FROM calc.projects ORDER BY name", &[]);
            rows.await?.iter().map(|row| row.try_get(0)).collect()
        })
    }

    /// Locks the project of this name until `commit`, whether or not it exists yet.
    pub fn begin(&mut self, name: &str) -> Result<Option<Listed>> {
        const FIND: &str =
            "SELECT id, sealed, settings, charter FROM calc.projects WHERE name = $1";
        check_name(name)?;
        let begin = sql::begin_locked(name, self.timeout, STEP_TIME);
        self.link.ask(self.timeout, async |client| {
            client.batch_execute(sql::CREATE).await?;
            client.batch_execute(&begin).await?;
            let Some(row) = client.query_typed_opt(FIND, &[(&name, Type::TEXT)]).await? else {
                return Ok(None);
            };
            let key = ProjectKey { name: name.to_owned(), id: row.try_get(0)? };
            let files = [row.try_get(2)?, row.try_get(3)?];
            Ok(Some(Listed { key, is_sealed: row.try_get(1)?, files }))
        })
    }

    pub fn commit(&mut self) -> Result<()> {
        self.send(async |client| client.batch_execute("COMMIT").await)
    }

    /// Creates a project. It starts sealed, so it takes no writes until it is filled.
    pub fn create(&mut self, name: &str) -> Result<ProjectKey> {
        const CREATE: &str = "INSERT INTO calc.projects (id, name, sealed) VALUES ($1, $2, true)";
        let id = TransactionId::new(std::time::SystemTime::now().into()).to_string();
        self.send(async |client| {
            client.execute_typed(CREATE, &[(&id, Type::TEXT), (&name, Type::TEXT)]).await
        })?;
        Ok(ProjectKey { name: name.to_owned(), id })
    }

    pub fn seal(&mut self, project: &ProjectKey, is_sealed: bool) -> Result<()> {
        const SEAL: &str = "UPDATE calc.projects SET sealed = $2 WHERE id = $1";
        self.send(async |client| {
            client.execute_typed(SEAL, &[(&project.id, Type::TEXT), (&is_sealed, Type::BOOL)]).await
        })
        .map(drop)
    }

    pub fn keep_files(&mut self, project: &ProjectKey, files: &TeamFiles) -> Result<()> {
        const KEEP: &str = "UPDATE calc.projects SET settings = $2, charter = $3 WHERE id = $1";
        let (id, [settings, charter]) = (&project.id, files);
        self.send(async |client| {
            let values: [(&(dyn tokio_postgres::types::ToSql + Sync), Type); 3] =
                [(id, Type::TEXT), (settings, Type::BYTEA), (charter, Type::BYTEA)];
            client.execute_typed(KEEP, &values).await
        })
        .map(drop)
    }

    pub fn transaction_ids(&mut self, project: &ProjectKey) -> Result<HashSet<String>> {
        const IDS: &str = "SELECT id FROM calc.journal WHERE project = $1 AND id IS NOT NULL";
        self.send(async |client| {
            let rows = client.query_typed(IDS, &[(&project.id, Type::TEXT)]).await?;
            rows.iter().map(|row| row.try_get(0)).collect()
        })
    }

    /// Makes `pages` the whole journal of a sealed project.
    pub fn fill(
        &mut self,
        project: &ProjectKey,
        pages: impl Iterator<Item = Result<Vec<Entry>>>,
    ) -> Result<()> {
        const EMPTY: &str = "WITH emptied AS (DELETE FROM calc.journal WHERE project = $1)
            UPDATE calc.projects SET head = '' WHERE id = $1";
        let (id, mut end) = (&project.id, Mark::START);
        self.send(async |client| client.execute_typed(EMPTY, &[(id, Type::TEXT)]).await)?;
        for page in pages {
            let page = page?;
            let (head, rows) = (end.position(), Rows::after(end, &page));
            let time = STEP_TIME + rows.sending_time();
            let added = self.link.send(time, async |client| {
                let row = rows.add(client, id, &head, true).await?;
                row.map_or(Ok(false), |row| row.try_get("added"))
            });
            if !added.map_err(|fault| fault.explain(&self.address))? {
                return Err(Error::history_changed());
            }
            end = rows.end;
        }
        Ok(())
    }
}
