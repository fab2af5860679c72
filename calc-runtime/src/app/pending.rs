//! What the commits so far have made due.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

/// Shared by all handles of one [`App`](super::App). The store sets it while holding its locks.
#[derive(Debug)]
pub(super) struct Pending {
    due: Mutex<Due>,
    changed: Condvar,
}

#[derive(Debug)]
struct Due {
    wake: bool,
    forward: bool,
    background: bool,
    notify: bool,
}

impl Pending {
    /// Forwarding is due from the start, since an earlier forwarder may have given up.
    pub fn new() -> Self {
        Self {
            due: Mutex::new(Due { wake: false, forward: true, background: false, notify: false }),
            changed: Condvar::new(),
        }
    }

    fn due(&self) -> MutexGuard<'_, Due> {
        self.due.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn record_commit(&self, commit: &calc_core::internal::Committed) {
        let mut due = self.due();
        due.wake |= commit.may_wake;
        due.notify |= commit.may_change_needs;
        due.forward = true;
        self.changed.notify_all();
    }

    pub fn ask_for_background(&self) {
        self.due().background = true;
    }

    pub fn needs_background(&self) -> bool {
        self.due().background
    }

    pub fn take_wake(&self) -> bool {
        std::mem::take(&mut self.due().wake)
    }

    pub fn ask_for_notices(&self) {
        self.due().notify = true;
    }

    pub fn take_notices(&self) -> bool {
        std::mem::take(&mut self.due().notify)
    }

    pub fn take_forward(&self) -> bool {
        std::mem::take(&mut self.due().forward)
    }

    /// Blocks until a wake is due, and returns true, or until `is_over`, and returns false.
    /// Whoever makes `is_over` true calls [`Pending::notify`] afterwards.
    pub fn wait_for_wake(&self, is_over: impl Fn() -> bool) -> bool {
        drop(self.changed.wait_while(self.due(), |due| !due.wake && !is_over()));
        !is_over()
    }

    pub fn notify(&self) {
        let _due = self.due();
        self.changed.notify_all();
    }
}
