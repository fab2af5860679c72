//! The status, with this machine's approval dialogs, and less the work that the user has merged by
//! hand since it was last asked for.

use calc_core::internal::one_line;
use calc_core::{Need, NeedKind, Project, Result, ShowStatus, Status};

use super::{App, Runnable, WriteOut};
use crate::git::landing::recognise;
use crate::{Activity, PaneList, PaneState, Presence, Registry};

impl Runnable for ShowStatus {
    fn run_in(self, app: &App, write_out: WriteOut<Status>) -> Result<Status> {
        let status = app.status_with(&app.pane_list())?;
        write_out(&status).map(|()| status)
    }
}

impl App {
    pub(super) fn status_with(&self, panes: &PaneList) -> Result<Status> {
        self.catch_up_on_conversations(false);
        let mut status = self.store.run(ShowStatus::new())?;
        let mut found = Vec::new();
        while let (false, Ok(folder)) = (status.to_land.is_empty(), self.folder()) {
            // Where git cannot say, the store's own list stands.
            let more = self.without_key(|store| recognise(store, folder, &status.to_land));
            let more = more.unwrap_or_default();
            if more.is_empty() {
                break;
            }
            found.extend(more);
            status = self.store.run(ShowStatus::new())?;
            let listed = status.to_land.len();
            status.to_land.retain(|task| !found.contains(&task.id));
            if status.to_land.len() < listed {
                let is_landed =
                    |need: &Need| need.kind == NeedKind::ReadyToLand && found.contains(&need.id);
                status.needs.retain(|need| !is_landed(need));
                // The store is read-only, so it has no further page to give.
                break;
            }
        }
        let approvals = self.live_sessions().into_iter();
        let approvals: Vec<_> = approvals.filter_map(|it| approval(&it, panes, &status)).collect();
        status.needs.splice(..0, approvals);
        Ok(status)
    }

    fn live_sessions(&self) -> Vec<Presence> {
        let folder = self.folder.as_deref().filter(|_| self.policy.shows_machine);
        let registry = folder.and_then(|folder| Registry::of(&Project::find(folder).ok()?).ok());
        registry.map(|registry| registry.live()).unwrap_or_default()
    }
}

/// No hook fires when a dialog is answered or dismissed, so a pane's screen has the last word.
fn approval(session: &Presence, panes: &PaneList, status: &Status) -> Option<Need> {
    let handle = &session.handle;
    let was_reported = session.state == Activity::Waiting;
    let pane = panes.panes.iter().find(|pane| pane.handle == *handle);
    if !pane.map_or(was_reported, |pane| pane.state == PaneState::Waiting) {
        return None;
    }
    let since = if was_reported { session.state_since } else { session.seen_at };
    let mut need = Need::new(NeedKind::Approval, handle.clone(), Some(handle.clone()), since);
    if let Some(task) = status.doing.iter().find(|task| task.owner.as_ref() == Some(handle)) {
        (need.task, need.title) = (Some(task.id.clone()), Some(one_line(&task.title, 400)));
    }
    need.text = match pane.and_then(|pane| pane.pane.as_ref()) {
        Some(pane) => format!("waits for an approval in {pane}"),
        None => "waits for an approval in its terminal".to_owned(),
    };
    Some(need)
}
