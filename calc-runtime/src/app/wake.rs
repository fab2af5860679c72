//! Waking idle agents. Whether a write calls for it is decided by the events that it emitted.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use calc_core::{Result, SendMessage};

use super::policy::Waking;
use super::{App, log, wake_worker};
use crate::{Injection, Panes, Wake};

impl App {
    /// The panes of this store's agents, for listing.
    pub fn panes(&self) -> Result<Panes> {
        Panes::new(&self.store, self.folder()?)
    }

    /// Sends a message, wakes its recipient, and waits to see it delivered.
    pub fn inject(&self, message: SendMessage) -> Result<Injection> {
        let started = Instant::now();
        let result = self.panes().and_then(|panes| panes.inject(message));
        // `finish` must not type into a pane that has just failed to take the nudge.
        self.pending.take_wake();
        self.log_operation("inject", started, result.as_ref().err());
        result
    }

    /// Wakes each idle agent that has mail or a task, whatever the policy and the settings say.
    pub fn wake_now(&self) -> Result<Vec<Wake>> {
        let result = self.panes()?.wake();
        self.pending.take_wake();
        result
    }

    /// Like `wake_now`, unless `agents.yaml` turns waking off.
    pub(crate) fn wake_if_enabled(&self) -> Result<Vec<Wake>> {
        if !self.store.config().panes().wake {
            return Ok(Vec::new());
        }
        // Reading as the caller would count as a sign of life of a session that may have just ended.
        let panes = Panes::new(&self.store.acting_as("script"), self.folder()?);
        let result = panes.and_then(|panes| panes.wake_all_but(self.store.actor().session()));
        result.inspect_err(|error| tracing::warn!(error = log::cause(error), "waking failed"))
    }

    pub(super) fn wake_if_due(&self) {
        if !self.pending.take_wake() {
            return;
        }
        match self.policy.waking {
            Waking::Now => (self.report_wakes)(&self.wake_if_enabled()),
            Waking::InBackground => {
                let app = self.clone();
                std::thread::spawn(move || (app.report_wakes)(&app.wake_if_enabled()));
            }
            Waking::ByRequest => wake_worker::request(self),
            Waking::Never => {}
        }
    }

    /// Runs an operation that writes and then waits for another agent, and calls `finish` as soon
    /// as it has written. Otherwise that agent would hear nothing until the wait was over.
    pub(super) fn finishing_meanwhile<T>(&self, operation: impl FnOnce() -> T) -> T {
        /// Ends the other thread when dropped, so that a panic does too.
        struct Running<'a>(&'a App, &'a AtomicBool);

        impl Drop for Running<'_> {
            fn drop(&mut self) {
                self.1.store(true, Ordering::Relaxed);
                self.0.pending.notify();
            }
        }

        if self.policy.waking == Waking::Never {
            return operation();
        }
        let is_over = AtomicBool::new(false);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                while self.pending.wait_for_wake(|| is_over.load(Ordering::Relaxed)) {
                    self.finish();
                }
            });
            let _running = Running(self, &is_over);
            operation()
        })
    }
}
