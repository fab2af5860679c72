//! Telling a signal that was sent to this process from one that its whole process group had.
//!
//! A terminal sends Ctrl-C to the whole group. On macOS nothing in the signal says so, and it may
//! name a sender as if it came from `kill`. So an idle process in the group listens too.

use std::io;
use std::process::{Child, Command, Stdio};

/// Fails if it gets the signal of a key, and succeeds if its stdin closes first.
const LISTEN: &str = "trap '' HUP TERM USR1 USR2; trap 'exit 1' INT QUIT; read line; exit 0";

#[derive(Debug)]
pub struct GroupListener(Child);

impl GroupListener {
    pub fn start() -> io::Result<Self> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", LISTEN]).env_clear().stdin(Stdio::piped());
        shell.stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(Self)
    }

    /// Whether the group has had `SIGINT` or `SIGQUIT` since this was last asked.
    pub fn was_interrupted(&mut self) -> io::Result<bool> {
        let mut earlier = std::mem::replace(self, Self::start()?);
        Ok(!earlier.0.wait()?.success())
    }
}

impl Drop for GroupListener {
    fn drop(&mut self) {
        // This closes its stdin first.
        let _ = self.0.wait();
    }
}
