//! A stretch of network between the clients and the test's server, which can be made to fail.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread;

use crate::common::postgres::Postgres;

/// What befalls a connection when the client sends a COMMIT.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum AtCommit {
    /// It never reaches the server.
    LoseRequest,
    /// The server commits, and the client never hears.
    LoseAnswer,
    /// The same, and no connection can be made afterwards.
    LoseAnswerAndClose,
    /// It is held back, and the connection stays open.
    Stall,
}

#[derive(Default)]
pub struct Relay {
    pub port: u16,
    /// Nothing is passed on, and nothing is refused.
    pub is_silent: AtomicBool,
    pub is_closed: AtomicBool,
    /// How many COMMITs pass unharmed first, and what happens to the next.
    pub plan: Mutex<Option<(usize, AtCommit)>>,
    pub connections: AtomicUsize,
    /// How many times clients have sent something.
    pub requests: AtomicUsize,
    open: Mutex<Vec<TcpStream>>,
}

fn is_commit(bytes: &[u8]) -> bool {
    bytes.windows(7).any(|window| window == b"COMMIT\0")
}

impl Relay {
    pub fn to(server: &Postgres) -> Arc<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let relay =
            Arc::new(Self { port: listener.local_addr().unwrap().port(), ..Self::default() });
        let (shared, port) = (Arc::clone(&relay), server.port);
        thread::spawn(move || {
            for client in listener.incoming().flatten().filter(|_| !shared.is_closed.load(SeqCst)) {
                shared.connections.fetch_add(1, SeqCst);
                if let Ok(server) = TcpStream::connect(("127.0.0.1", port)) {
                    shared.connect(client, server);
                }
            }
        });
        relay
    }

    pub fn url(&self) -> String {
        Postgres::url_at(self.port)
    }

    pub fn at_commit(&self, after: usize, fault: AtCommit) {
        *self.plan.lock().unwrap() = Some((after, fault));
    }

    pub fn has_struck(&self) -> bool {
        self.plan.lock().unwrap().is_none()
    }

    pub fn cut_all(&self) {
        for stream in self.open.lock().unwrap().drain(..) {
            let _ = stream.shutdown(Shutdown::Both);
        }
    }

    fn due_fault(&self) -> Option<AtCommit> {
        let mut plan = self.plan.lock().unwrap();
        let due = plan.take_if(|(after, _)| *after == 0);
        plan.iter_mut().for_each(|(after, _)| *after -= 1);
        due.map(|(_, fault)| fault)
    }

    fn connect(self: &Arc<Self>, client: TcpStream, server: TcpStream) {
        self.open.lock().unwrap().push(client.try_clone().unwrap());
        let is_deaf = Arc::new(AtomicBool::new(false));
        let (relay, deafen) = (Arc::clone(self), Arc::clone(&is_deaf));
        pump(&client, &server, move |bytes| {
            relay.requests.fetch_add(1, SeqCst);
            match is_commit(bytes).then(|| relay.due_fault()).flatten() {
                None => Some(!relay.is_silent.load(SeqCst)),
                Some(AtCommit::LoseRequest) => None,
                Some(AtCommit::Stall) => Some(false),
                Some(fault) => {
                    relay.is_closed.store(fault == AtCommit::LoseAnswerAndClose, SeqCst);
                    deafen.store(true, SeqCst);
                    Some(true)
                }
            }
        });
        // The server's word that it has committed is where the line is cut.
        pump(&server, &client, move |bytes| match is_deaf.load(SeqCst) {
            true if is_commit(bytes) => None,
            is_deaf => Some(!is_deaf),
        });
    }
}

/// Copies what `judge` passes, drops what it does not, and cuts the connection at `None`.
fn pump(from: &TcpStream, to: &TcpStream, judge: impl Fn(&[u8]) -> Option<bool> + Send + 'static) {
    let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
    let _ = to.set_nodelay(true);
    thread::spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(count @ 1..) = from.read(&mut buffer)
            && let Some(passes) = judge(&buffer[..count])
            && (!passes || to.write_all(&buffer[..count]).is_ok())
        {}
        let _ = [from, to].map(|stream| stream.shutdown(Shutdown::Both));
    });
}
