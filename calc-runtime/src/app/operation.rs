//! Running one operation.

use std::time::Instant;

use calc_core::*;

use super::{App, log};

/// Writes a result to whoever asked for it. `Ok` means that it was written whole.
pub type WriteOut<'a, T> = &'a mut dyn FnMut(&T) -> Result<()>;

/// An operation, with whatever this layer adds to it.
pub trait Runnable: Operation {
    /// Runs it, and passes its result to `write_out` once. Front ends call [`App::respond`].
    fn run_in(self, app: &App, write_out: WriteOut<Self::Output>) -> Result<Self::Output> {
        let output = app.store.run(self)?;
        write_out(&output).map(|()| output)
    }
}

/// Gives an operation the default, unless one of the files named here adds something to it.
macro_rules! runnable {
    // ask.rs
    (ask, $input:ty) => {};
    // briefing.rs
    (checkin, $input:ty) => {};
    (digest, $input:ty) => {};
    // conversations.rs
    (hand_over_task, $input:ty) => {};
    (list_agents, $input:ty) => {};
    (list_sessions, $input:ty) => {};
    (route, $input:ty) => {};
    (search, $input:ty) => {};
    (show_session, $input:ty) => {};
    // delivery.rs
    (inbox, $input:ty) => {};
    // limits.rs
    (claim_task, $input:ty) => {};
    (lock, $input:ty) => {};
    (next_task, $input:ty) => {};
    (usage, $input:ty) => {};
    // snapshot.rs
    (checkout, $input:ty) => {};
    // status.rs
    (status, $input:ty) => {};
    ($name:ident, $input:ty) => {
        impl Runnable for $input {}
    };
}

macro_rules! all_runnable {
    ($($name:ident($input:ty) -> $output:ty, $mode:ident $(, $column:ident: $value:tt)*;)+) => {
        $(runnable!($name, $input);)+
    };
}

for_each_operation!(all_runnable);

impl App {
    /// Runs an operation for a caller in this process. Mail that it returns counts as delivered.
    pub fn run<O: Runnable>(&self, operation: O) -> Result<O::Output> {
        self.respond(operation, |_| Ok(()))
    }

    /// Runs an operation and writes its result out. Mail in the result counts as delivered only
    /// once `write_out` has succeeded.
    pub fn respond<O: Runnable>(
        &self,
        operation: O,
        mut write_out: impl FnMut(&O::Output) -> Result<()>,
    ) -> Result<O::Output> {
        let started = Instant::now();
        let result = operation.run_in(self, &mut write_out);
        self.log_operation(O::NAME, started, result.as_ref().err());
        result
    }

    /// Publishes all of `events` or none, with one flush.
    pub fn publish_together(&self, events: &[Publish]) -> Result<Vec<Publication>> {
        let started = Instant::now();
        let result = self.store.publish_together(events);
        self.log_operation(Publish::NAME, started, result.as_ref().err());
        result
    }

    /// Runs a list for a front end that shows each task as a row of text.
    #[doc(hidden)]
    pub fn task_rows<T>(
        &self,
        list: &ListTasks,
        row: impl Fn(&Task) -> T,
    ) -> Result<(Vec<T>, u64)> {
        let started = Instant::now();
        let result = self.store.task_rows(list, row);
        self.log_operation(ListTasks::NAME, started, result.as_ref().err());
        result
    }

    pub(crate) fn log_operation(&self, op: &str, started: Instant, error: Option<&Error>) {
        tracing::info!(
            op,
            via = self.policy.name,
            actor = self.store.actor().name(),
            error = error.map(log::cause),
            took = ?started.elapsed(),
            "operation"
        );
    }
}
