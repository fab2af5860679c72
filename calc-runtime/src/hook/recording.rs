//! Adding what a hook reports to its session's conversation.

use calc_core::internal::{Capture, Observed};
use calc_core::{Result, SessionEntry, SessionEntryKind as Kind, SessionState};

use super::session::Session;
use crate::agents::hook::{HookEvent, HookInput, Moment};
use crate::caller::variable;

/// A generator may write thousands of files, which would bury the rest of the turn.
const MAX_SHELL_EDITS: usize = 100;

impl Session {
    /// `has_reminded` says that this hook has just given the model a reminder.
    pub(super) fn record(
        &self,
        event: &HookEvent,
        input: &HookInput,
        has_reminded: bool,
    ) -> Result<()> {
        let (adapter, now) = (event.cli.adapter(), self.now);
        let entry = |kind, text: Option<&str>| {
            text.map(|text| Observed::Entry(SessionEntry::new(kind, now, text)))
        };
        let observed = match event.moment {
            // A subagent's edits and commands are its session's, and its words are not.
            Moment::AfterTool { succeeded } => {
                let mut entries = adapter.hook_activity(input, now, succeeded);
                for edit in entries.iter_mut().filter(|entry| entry.kind == Kind::Edit) {
                    edit.text = self.here.join(&edit.text).display().to_string();
                }
                // Before the command, since a check at its end has run on what it wrote.
                let found = self.shell_edits.iter().take(MAX_SHELL_EDITS);
                let found = found
                    .map(|file| SessionEntry::new(Kind::Edit, now, file.display().to_string()));
                found.chain(entries).map(Observed::Entry).collect()
            }
            _ if event.agent_id.is_some() => return Ok(()),
            Moment::Prompt => Vec::from_iter(entry(Kind::Prompt, event.prompt())),
            Moment::TurnEnd { .. } => {
                let reply = entry(
                    Kind::Reply,
                    event.last_reply().filter(|_| !self.notes.is_reminded || has_reminded),
                );
                reply.into_iter().chain(entry(Kind::Reminder, has_reminded.then_some(""))).collect()
            }
            Moment::TurnFailed => {
                vec![Observed::Stopped(
                    adapter.hook_failure(input),
                    now,
                    event.last_reply().map(Into::into),
                )]
            }
            Moment::Clear | Moment::End => vec![Observed::Stopped(SessionState::Quit, now, None)],
            Moment::Start { .. } | Moment::BeforeTool | Moment::Approval | Moment::Compaction => {
                return Ok(());
            }
        };
        let prompted_by = variable("CALC_TASK").map(|task| format!("the orchestrator, for {task}"));
        let capture = Capture {
            source_id: event.session_id.clone(),
            observed,
            prompted_by,
            ..Capture::default()
        };
        self.app.record(event.cli, adapter.hook_transcript(input).as_deref(), capture)
    }
}
