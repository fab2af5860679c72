//! Operations whose answer depends on limits and tokens that no hook has reported yet.

use calc_core::{
    ClaimTask, ErrorCode, ListAgents, Lock, NextTask, Operation, Result, ShowUsage, UsageReport,
};

use super::{App, Runnable, WriteOut};
use crate::local_time::zoned;

impl App {
    /// Takes in the limits that only a transcript or a screen shows. Trouble fails nothing.
    pub(crate) fn look_for_limits(&self) {
        self.catch_up_on_conversations(false);
        self.pane_list();
    }

    fn absent_agents(&self) -> Result<Vec<String>> {
        let agents = self.store.run(ListAgents::new())?.agents.into_iter();
        Ok(agents.filter(|it| it.unavailable_until.is_some()).map(|it| it.handle).collect())
    }

    /// Runs it again if it was refused in favour of an agent that may just have been found to be out.
    /// Looking first would slow every edit.
    fn run_past_limits<O: Operation + Clone>(&self, operation: O) -> Result<O::Output> {
        use ErrorCode::{Locked, NotYours, NothingAvailable, Taken};
        match self.store.run(operation.clone()) {
            Err(refusal)
                if matches!(refusal.code, Locked | Taken | NotYours | NothingAvailable) =>
            {
                let before = self.absent_agents()?;
                self.look_for_limits();
                if self.absent_agents()? == before {
                    Err(refusal)
                } else {
                    self.store.run(operation)
                }
            }
            outcome => outcome,
        }
    }
}

macro_rules! past_limits {
    ($($operation:ty),+) => {$(
        impl Runnable for $operation {
            fn run_in(self, app: &App, write_out: WriteOut<Self::Output>) -> Result<Self::Output> {
                let output = app.run_past_limits(self)?;
                write_out(&output).map(|()| output)
            }
        }
    )+};
}

past_limits!(ClaimTask, NextTask);

impl Runnable for Lock {
    fn run_in(self, app: &App, write_out: WriteOut<Self::Output>) -> Result<Self::Output> {
        if self.wait.is_some() {
            app.look_for_limits();
        }
        let output = app.run_past_limits(self)?;
        write_out(&output).map(|()| output)
    }
}

impl Runnable for ShowUsage {
    fn run_in(self, app: &App, write_out: WriteOut<UsageReport>) -> Result<UsageReport> {
        // A CLI may write its totals after its last hook.
        app.catch_up_on_conversations(true);
        let report = app.store.usage_by_days(&self, &|time| zoned(time).date().to_string())?;
        write_out(&report).map(|()| report)
    }
}
