//! Waking up when another machine writes: by LISTEN where that works, and by polling elsewhere.

use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::connection::{Connection, wait_for};
use super::{PostgresBackend, sql};
use crate::Result;
use crate::base::locked;
use crate::kernel::backend::Position;

const POLL: Duration = Duration::from_millis(250);
/// A connection can drop silently, so a listener also polls at this interval.
const LONGEST_UNCHECKED: Duration = Duration::from_secs(10);
/// A transaction pooler accepts LISTEN but forwards no notifications. So a listener is sent a test
/// notification, and falls back to polling if none arrives within this time.
const PROBE_TIMEOUT: Duration = Duration::from_secs(3);
const AFTER_LOSS: Duration = Duration::from_secs(1);
const AFTER_FAILED_TRIAL: Duration = Duration::from_secs(600);

#[derive(Default)]
pub(super) struct Listener {
    line: Mutex<Line>,
    heard: Arc<(Mutex<Heard>, Condvar)>,
}

#[derive(Default)]
struct Line {
    connection: Option<(Connection, Instant)>,
    closed_until: Option<Instant>,
    /// The last check of the head. A wait is split into short slices, which need not each query the
    /// server.
    last_look: Option<Look>,
}

#[derive(Clone, Copy, Default)]
struct Heard {
    signals: u64,
    is_listening: bool,
}

struct Look {
    head: Position,
    signals: u64,
    at: Instant,
}

impl PostgresBackend {
    pub(super) fn wait_for_change(&self, head: &Position, timeout: Duration) -> Result<bool> {
        let (started, (heard, signal)) = (Instant::now(), &*self.listener.heard);
        loop {
            let mut line = locked(&self.listener.line);
            let Heard { signals, is_listening } = *locked(heard);
            let interval = if is_listening { LONGEST_UNCHECKED } else { POLL };
            let look = line.last_look.as_ref();
            let look = look.filter(|look| look.head == *head && look.signals == signals);
            let Some(next_look) = look.and_then(|look| interval.checked_sub(look.at.elapsed()))
            else {
                line.last_look = Some(Look { head: head.clone(), signals, at: Instant::now() });
                if self.head()? != *head {
                    line.last_look = None;
                    return Ok(true);
                }
                self.keep_listening(&mut line, is_listening);
                continue;
            };
            drop(line);
            let Some(left) = timeout.checked_sub(started.elapsed()) else { return Ok(false) };
            let is_quiet = |heard: &mut Heard| heard.signals == signals;
            let woken = signal.wait_timeout_while(locked(heard), left.min(next_look), is_quiet);
            drop(woken.unwrap_or_else(PoisonError::into_inner));
        }
    }

    /// On any failure here, the waiter falls back to polling.
    fn keep_listening(&self, line: &mut Line, is_listening: bool) {
        let close = |line: &mut Line, rest| {
            (line.connection, line.closed_until) = (None, Some(Instant::now() + rest));
        };
        match &line.connection {
            Some((open, _)) if open.client.is_closed() => close(line, Duration::ZERO),
            Some((open, since)) if !is_listening && since.elapsed() > PROBE_TIMEOUT => {
                let _ = wait_for(POLL, open.client.batch_execute("UNLISTEN *"));
                close(line, AFTER_FAILED_TRIAL);
            }
            None if line.closed_until.is_none_or(|until| until <= Instant::now()) => {
                match self.listen() {
                    Some(connection) => line.connection = Some((connection, Instant::now())),
                    None => close(line, AFTER_LOSS),
                }
            }
            _ => {}
        }
    }

    fn listen(&self) -> Option<Connection> {
        let shared = Arc::clone(&self.listener.heard);
        let hear = move |is_listening| {
            let mut heard = locked(&shared.0);
            *heard = Heard { signals: heard.signals + 1, is_listening };
            shared.1.notify_all();
        };
        let (limit, channel) = (locked(&self.link).answer_time, sql::channel(&self.project.id));
        let connection = Connection::open(&self.address, limit, hear).ok()?;
        wait_for(limit, connection.client.batch_execute(&format!("LISTEN {channel}"))).ok()?;
        // A pooler does forward notifications during a request, so those do not show that LISTEN
        // works.
        locked(&self.listener.heard.0).is_listening = false;
        let notify = format!("NOTIFY {channel}");
        locked(&self.link)
            .ask(Duration::ZERO, async |client| client.batch_execute(&notify).await)
            .ok()?;
        Some(connection)
    }
}
