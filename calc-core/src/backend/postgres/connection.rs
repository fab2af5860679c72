//! One connection, with a thread of its own for the socket. Callers only park their thread, so it
//! makes no difference whether they are inside an async runtime.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::{Arc, Mutex, mpsc};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use futures_util::future::select;
use tokio::sync::oneshot;
use tokio::time::timeout;
use tokio_postgres::{AsyncMessage, Client};

use super::address::Address;
use super::link::Fault;
use crate::base::locked;

/// How long closing waits to send the Terminate message, without which the server logs an error.
const CLOSE_TIMEOUT: Duration = Duration::from_millis(50);

pub(super) struct Connection {
    // Dropped first, which makes the connection's thread send Terminate.
    pub client: Client,
    _thread: Stop,
}

struct Stop {
    order: Option<oneshot::Sender<()>>,
    ended: Mutex<mpsc::Receiver<()>>,
}

impl Drop for Stop {
    fn drop(&mut self) {
        self.order = None;
        let _ = locked(&self.ended).recv_timeout(CLOSE_TIMEOUT);
    }
}

impl Connection {
    /// `hear` gets `true` at each notification, and `false` when the connection has ended.
    pub fn open(
        address: &Address,
        limit: Duration,
        hear: impl Fn(bool) + Send + Sync + 'static,
    ) -> Result<Self, Fault> {
        let (config, tls) = (address.config.clone(), address.tls.connector()?);
        let ((opened, outcome), (end, ended)) = (mpsc::channel(), mpsc::channel());
        let (order, stop) = oneshot::channel();
        let serve = async move {
            let _end: mpsc::Sender<()> = end;
            let (client, mut socket) = match timeout(limit, config.connect(tls)).await {
                Ok(Ok(parts)) => parts,
                Ok(Err(cause)) => return drop(opened.send(Err(Fault::Driver(cause)))),
                Err(_) => return drop(opened.send(Err(Fault::Silence(limit)))),
            };
            let _ = opened.send(Ok(client));
            let mut messages = pin!(async {
                while let Some(Ok(message)) = poll_fn(|cx| socket.poll_message(cx)).await {
                    if matches!(message, AsyncMessage::Notification(_)) {
                        hear(true);
                    }
                }
            });
            if let futures_util::future::Either::Right(_) = select(&mut messages, stop).await {
                let _ = timeout(CLOSE_TIMEOUT, messages).await;
            }
            hear(false);
        };
        let (failed, failure) = mpsc::channel();
        let run = move || match tokio::runtime::Builder::new_current_thread().enable_all().build() {
            Ok(runtime) => {
                runtime.block_on(serve);
                // A name lookup that hangs is not waited for.
                runtime.shutdown_background();
            }
            Err(cause) => drop(failed.send(cause.to_string())),
        };
        let started = thread::Builder::new().name("calc-postgres".to_owned()).spawn(run);
        started.map_err(|cause| Fault::System(cause.to_string()))?;
        let lost = |_| Fault::System(failure.try_recv().unwrap_or_default());
        let client = outcome.recv().map_err(lost)??;
        Ok(Self { client, _thread: Stop { order: Some(order), ended: Mutex::new(ended) } })
    }
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// Waits for a client's requests, which need no runtime: they only talk to the connection's thread.
pub(super) fn wait_for<T>(
    limit: Duration,
    requests: impl Future<Output = Result<T, tokio_postgres::Error>>,
) -> Result<T, Fault> {
    let (started, waker) = (Instant::now(), Waker::from(Arc::new(Unpark(thread::current()))));
    let mut requests = pin!(requests);
    loop {
        if let Poll::Ready(answer) = requests.as_mut().poll(&mut Context::from_waker(&waker)) {
            return answer.map_err(Fault::Driver);
        }
        thread::park_timeout(limit.checked_sub(started.elapsed()).ok_or(Fault::Silence(limit))?);
    }
}
