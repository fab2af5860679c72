//! Sending requests to the server: connecting on demand, with timeouts and clear errors.

use std::error::Error as _;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio_postgres::Client;
use tokio_postgres::error::SqlState;

use super::address::Address;
use super::connection::{Connection, wait_for};
use crate::{Error, ErrorCode, Result};

/// The timeout for connecting, and for a request with a small response.
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(5);
/// After a timeout the server is not tried again for this long, so that a command waits only once.
const RETRY_DELAY: Duration = Duration::from_secs(5);
const ATTEMPTS: usize = 3;
pub(super) const PAUSE: Duration = Duration::from_millis(100);

pub(super) type Response<T> = Result<T, tokio_postgres::Error>;

#[derive(Debug)]
pub(super) enum Fault {
    Driver(tokio_postgres::Error),
    Silence(Duration),
    System(String),
    Settings(Error),
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Settings(error)
    }
}

pub(super) fn describe(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(refusal), _) => refusal.message().to_owned(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}

impl Fault {
    fn state(&self) -> Option<&SqlState> {
        if let Self::Driver(error) = self { error.code() } else { None }
    }

    /// Whether the connection failed, as opposed to the server rejecting the request.
    pub fn is_loss(&self) -> bool {
        let Self::Driver(error) = self else { return matches!(self, Self::Silence(_)) };
        if let Some(state) = error.code() {
            return ["08", "57P", "25P03"].iter().any(|class| state.code().starts_with(class));
        }
        let io = error.source().and_then(|cause| cause.downcast_ref::<std::io::Error>());
        // rustls reports a certificate that it refuses as invalid data.
        error.is_closed() || io.is_some_and(|io| io.kind() != std::io::ErrorKind::InvalidData)
    }

    pub fn explain(self, address: &Address) -> Error {
        let (is_loss, state) = (self.is_loss(), self.state().cloned());
        let cause = match &self {
            Self::Settings(error) => return error.clone(),
            Self::Driver(error) => describe(error),
            Self::Silence(limit) => format!("no answer within {}", crate::Span::from(*limit)),
            Self::System(cause) => format!("no thread could be started for it: {cause}"),
        };
        let (code, verb, hint) = match state.as_ref().map(SqlState::code) {
            _ if is_loss => (
                ErrorCode::Unreachable,
                "cannot be reached",
                "Check that the server is running and that the URL is right, then try again.",
            ),
            Some("55P03") => (ErrorCode::Busy, "has other writers ahead", "Try again."),
            Some("53300") => (
                ErrorCode::Busy,
                "is full",
                "Raise its max_connections, or put a pooler in front of it.",
            ),
            None | Some("28000" | "28P01" | "3D000") => (
                ErrorCode::Unreachable,
                "cannot be connected to",
                "Check the user, password, database, sslmode and sslrootcert in the URL.",
            ),
            Some("42P01" | "3F000") => (
                ErrorCode::Unreachable,
                "holds no CALC store",
                "Check that the URL names the database that the store was moved to.",
            ),
            Some("25006" | "42501") => (
                ErrorCode::System,
                "refused",
                "Use the primary server, and a user that may create and change the schema `calc`.",
            ),
            Some(_) => (ErrorCode::System, "failed", "Look in the server's log."),
        };
        let error = Error::new(code, format!("PostgreSQL at {address} {verb}: {cause}"), hint);
        if let Self::Driver(driver) = self { error.caused_by(driver) } else { error }
    }
}

pub(super) struct Link {
    address: Arc<Address>,
    timeout: Duration,
    pub answer_time: Duration,
    connection: Option<Connection>,
    /// A transaction is open, and holds the project's advisory write lock.
    pub holds_write_lock: bool,
    pub silent_at: Option<Instant>,
}

impl Link {
    pub fn new(address: Arc<Address>, timeout: Duration) -> Self {
        let usual = address.config.get_connect_timeout().copied().unwrap_or(RESPONSE_TIMEOUT);
        // A caller with a short lock timeout, such as a hook, gets a short server timeout too.
        let answer_time = usual.min(timeout.saturating_mul(2).max(Duration::from_secs(1)));
        Self {
            address,
            timeout,
            answer_time,
            connection: None,
            holds_write_lock: false,
            silent_at: None,
        }
    }

    /// Connects if there is no connection, and returns whether it did.
    pub fn connect(&mut self) -> Result<bool, Fault> {
        if self.connection.as_ref().is_some_and(|open| !open.client.is_closed()) {
            return Ok(false);
        }
        self.close();
        if self.silent_at.is_some_and(|at| at.elapsed() < RETRY_DELAY) {
            return Err(Fault::Silence(self.answer_time));
        }
        let started = Instant::now();
        loop {
            match Connection::open(&self.address, self.answer_time, |_| {}) {
                Ok(connection) => {
                    (self.connection, self.silent_at) = (Some(connection), None);
                    return Ok(true);
                }
                Err(fault)
                    if fault.state() == Some(&SqlState::TOO_MANY_CONNECTIONS)
                        && started.elapsed() < self.timeout =>
                {
                    std::thread::sleep(PAUSE)
                }
                Err(fault) => {
                    self.silent_at = matches!(fault, Fault::Silence(_)).then(Instant::now);
                    return Err(fault);
                }
            }
        }
    }

    /// Any open transaction is rolled back.
    pub fn close(&mut self) {
        (self.connection, self.holds_write_lock) = (None, false);
    }

    /// Sends requests once, on the present connection. They may take `extra` longer than usual.
    pub fn send<T>(
        &mut self,
        extra: Duration,
        requests: impl AsyncFnOnce(&Client) -> Response<T>,
    ) -> Result<T, Fault> {
        let limit = self.answer_time.saturating_add(extra);
        let connection = self.connection.as_ref().ok_or(Fault::Silence(limit))?;
        wait_for(limit, requests(&connection.client)).inspect_err(|_| self.close())
    }

    /// Sends requests that are safe to repeat, and retries them if the connection was lost.
    pub fn ask<T>(
        &mut self,
        extra: Duration,
        requests: impl AsyncFn(&Client) -> Response<T>,
    ) -> Result<T> {
        let mut attempts = 0;
        loop {
            attempts += 1;
            let answer = self.connect().and_then(|is_new| {
                let answer = self.send(extra, &requests);
                if is_new && matches!(answer, Err(Fault::Silence(_))) {
                    self.silent_at = Some(Instant::now());
                }
                answer
            });
            match answer {
                Err(fault) if fault.is_loss() && attempts < ATTEMPTS => {}
                answer => return answer.map_err(|fault| fault.explain(&self.address)),
            }
        }
    }
}
