//! Adding what a hook reports to its session's conversation.

use calc_core::internal::{Capture, Observed};
use calc_core::{Quota, Result, SessionEntry, SessionEntryKind as Kind, SessionState};

use super::session::Session;
use crate::agents::hook::{HookEvent, HookInput, Moment};
use crate::agents::limit;
use crate::caller::variable;

/// A generator may write thousands of files, which would bury the rest of the turn.
const MAX_SHELL_EDITS: usize = 100;

impl Session {
    /// `has_reminded` says that this hook has just given the model a reminder.
    pub(super) fn record(
        &mut self,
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
            Moment::TurnFailed => vec![match (adapter.hook_failure(input), event.last_reply()) {
                (SessionState::Limit, notice) => {
                    Observed::Limit(limit::of_notice(notice.unwrap_or_default(), now, None))
                }
                (state, notice) => Observed::Stopped(state, now, notice.map(Into::into)),
            }],
            Moment::Clear | Moment::End => vec![Observed::Stopped(SessionState::Quit, now, None)],
            Moment::Start { .. }
            | Moment::BeforeTool
            | Moment::Approval
            | Moment::Compaction
            | Moment::Suggestion => {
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
        // A subagent's hook may name a transcript of its own.
        let transcript = adapter.hook_transcript(input).filter(|_| event.agent_id.is_none());
        let quota = self.app.record(event.cli, transcript.as_deref(), capture)?;
        quota.filter(Quota::is_nearly_spent).map_or(Ok(()), |quota| self.ask_for_checkpoint(quota))
    }

    /// Asks once for each allowance, as soon as the session has something to write down.
    fn ask_for_checkpoint(&mut self, quota: Quota) -> Result<()> {
        if self.notes.quota_told_until > Some(self.now) {
            return Ok(());
        }
        let how = match self.task()? {
            Some(id) => format!("calc task checkpoint {id} \"done; next; traps\""),
            None if self.notes.edited.is_empty() => return Ok(()),
            None => "calc checkout --summary TEXT --next TEXT".to_owned(),
        };
        self.notes.quota_told_until = Some(quota.resets_at);
        self.notes.untold.push(format!(
            "you have used {}% of your quota, and may be cut off without warning. Say now where the \
             work stands, with `{how}`, so that another agent could take it over. Then carry on.",
            quota.used_percent
        ));
        Ok(())
    }
}
