//! Passing on what a CLI prints, and keeping the end of it.

use std::io::{Read, Write};
use std::process::Child;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

const KEPT_BYTES: usize = 4 << 20;
/// A process that the CLI left behind may keep a pipe open for ever.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Debug)]
struct Stream {
    kept: Arc<Mutex<Vec<u8>>>,
    reader: JoinHandle<()>,
}

#[derive(Debug)]
pub(super) struct Relay {
    streams: [Stream; 2],
    /// Its stdout is JSON that the user did not ask for, and was not passed on.
    pub is_muted: bool,
}

impl Stream {
    fn new(mut from: impl Read + Send + 'static, mut to: Box<dyn Write + Send>) -> Self {
        let kept = Arc::<Mutex<Vec<u8>>>::default();
        let shared = kept.clone();
        let reader = std::thread::spawn(move || {
            let mut buffer = [0; 8192];
            while let Ok(length @ 1..) = from.read(&mut buffer) {
                let mut kept = shared.lock().unwrap_or_else(PoisonError::into_inner);
                if kept.len() > 2 * KEPT_BYTES {
                    kept.drain(..KEPT_BYTES);
                }
                kept.extend(&buffer[..length]);
                // Closing the pipe tells the CLI that its reader has gone.
                if to.write_all(&buffer[..length]).and_then(|()| to.flush()).is_err() {
                    break;
                }
            }
        });
        Self { kept, reader }
    }
}

impl Relay {
    /// `None` unless the child's output is piped.
    pub fn of(child: &mut Child, is_muted: bool) -> Option<Self> {
        let stdout: Box<dyn Write + Send> =
            if is_muted { Box::new(std::io::sink()) } else { Box::new(std::io::stdout()) };
        let output = Stream::new(child.stdout.take()?, stdout);
        let errors = Stream::new(child.stderr.take()?, Box::new(std::io::stderr()));
        Some(Self { streams: [output, errors], is_muted })
    }

    /// Its stdout and its stderr, once it has exited.
    pub fn drain(&self) -> [String; 2] {
        let started = Instant::now();
        self.streams.each_ref().map(|Stream { kept, reader }| {
            while !reader.is_finished() && started.elapsed() < DRAIN_TIMEOUT {
                std::thread::sleep(Duration::from_millis(10));
            }
            String::from_utf8_lossy(&kept.lock().unwrap_or_else(PoisonError::into_inner)).into()
        })
    }
}
