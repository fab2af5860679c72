//! Starting the process that sends new events to another machine's bus.

use super::App;

impl App {
    #[cfg(feature = "bus")]
    pub(super) fn forward_if_due(&self) {
        if let Some((calc, folder)) = self.program.as_ref().zip(self.folder.as_ref())
            && self.pending.take_forward()
        {
            crate::bus::forward_in_background(calc, folder, Some(&self.store));
        }
    }

    /// Without the bus, the events wait for a process that has it.
    #[cfg(not(feature = "bus"))]
    pub(super) fn forward_if_due(&self) {
        self.pending.take_forward();
    }
}
