//! The status, less the work that the user has merged by hand since it was last asked for.

use calc_core::{Result, ShowStatus, Status};

use super::{App, Runnable, WriteOut};
use crate::git::landing::recognise;

impl Runnable for ShowStatus {
    fn run_in(self, app: &App, write_out: WriteOut<Status>) -> Result<Status> {
        let mut status = app.store.run(self.clone())?;
        let mut found = Vec::new();
        while let (false, Ok(folder)) = (status.to_land.is_empty(), app.folder()) {
            // Where git cannot say, the store's own list stands.
            let more = app.without_key(|store| recognise(store, folder, &status.to_land));
            let more = more.unwrap_or_default();
            if more.is_empty() {
                break;
            }
            found.extend(more);
            status = app.store.run(self.clone())?;
            let listed = status.to_land.len();
            status.to_land.retain(|task| !found.contains(&task.id));
            if status.to_land.len() < listed {
                // The store is read-only, so it has no further page to give.
                break;
            }
        }
        write_out(&status).map(|()| status)
    }
}
