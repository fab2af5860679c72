//! What one agent takes over from another.

use std::path::{Path, PathBuf};

use calc_core::{Error, ErrorCode, ListSessions, ListTasks, Project, Result, Store, TaskStatus};

/// The tasks that an agent is in the middle of, or else its latest session.
#[derive(Debug, Clone, Default)]
pub(super) struct Work {
    pub tasks: Vec<String>,
    pub session: Option<String>,
    /// Where the work is, if not in the caller's checkout.
    pub checkout: Option<PathBuf>,
}

impl Work {
    pub fn of(store: &Store, from: &str, folder: &Path) -> Result<Self> {
        let mut tasks = Vec::new();
        // A task whose owner fell silent has moved to Needs Human.
        for status in [TaskStatus::Doing, TaskStatus::Blocked, TaskStatus::NeedsHuman] {
            if tasks.is_empty() {
                tasks = store.run(ListTasks::new().status(status).owner(from))?.tasks;
                tasks.retain(|task| task.owner.is_some());
            }
        }
        let (worktree, session) = match tasks.first() {
            Some(first) => (first.worktree.clone(), None),
            None => {
                let latest = store.run(ListSessions::new().agent(from).limit(1))?.sessions.pop().ok_or_else(|| {
                    let message = format!("{from} has no task and no recorded session to take over");
                    let hint = "`calc status` shows who has what, and `calc session list` who was here.";
                    Error::new(ErrorCode::NothingAvailable, message, hint)
                })?;
                (latest.worktree, Some(latest.id))
            }
        };
        let project = Project::find(folder)?;
        let checkout = project
            .checkout_of(worktree.as_deref())
            .filter(|checkout| checkout != project.checkout());
        Ok(Self { tasks: tasks.into_iter().map(|task| task.id).collect(), session, checkout })
    }

    /// The first prompt. The model reads it as its user's words, so it holds ids and no text from the store.
    pub fn order(&self) -> Option<String> {
        let (what, command) = match (self.tasks.first(), &self.session) {
            (Some(first), _) => (self.tasks.join(", "), format!("task show {first}")),
            (None, session) => (
                format!("the work of session {}", session.as_ref()?),
                format!("session show {}", session.as_ref()?),
            ),
        };
        Some(format!(
            "[calc] Take over {what}. Read `calc {command}` and the uncommitted changes here, then carry on."
        ))
    }
}
