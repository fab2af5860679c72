//! Recording conversations, and catching up on those whose hooks have not told all.

use calc_core::internal::{Capture, Conversation, Observed, Recollection, TranscriptCursor};
use calc_core::{
    Actor, AgentList, HandOverTask, ListAgents, ListSessions, Quota, Result, Route, Routing,
    Search, SearchResults, SessionDetail, SessionEntryKind, SessionList, SessionState, ShowSession,
    Task,
};

use super::{App, Runnable, WriteOut, log};
use crate::AgentCli;
use crate::agents::transcript;

/// How much of a transcript is recorded at once, while other hooks wait their turn. A hook leaves
/// more than this to a background process.
const CHUNK_BYTES: u64 = 2 << 20;

impl App {
    /// Records what a hook reports, after whatever its transcript has gained. Returns the agent's quota.
    pub(crate) fn record(
        &self,
        cli: AgentCli,
        transcript: Option<&str>,
        mut capture: Capture,
    ) -> Result<Option<Quota>> {
        let known = self.store.conversation(self.store.actor().name(), &capture.source_id);
        let is_recorded = self.store.keeps_conversations_for().is_some()
            && !known.as_ref().is_some_and(|known| known.forgotten);
        let cursor = match (known.and_then(|known| known.transcript), transcript) {
            (Some(cursor), path) if path.is_none_or(|path| path == cursor.path) => Some(cursor),
            (_, path) => path.map(|path| TranscriptCursor {
                cli: cli.to_string(),
                path: path.to_owned(),
                ..TranscriptCursor::default()
            }),
        };
        let mut is_understood = false;
        if let Some(cursor) = cursor.filter(|_| is_recorded) {
            let limit = if self.leaves_to_background(&cursor) { 0 } else { CHUNK_BYTES };
            let (part, _) = transcript::read(cli, &cursor, limit, self.store.now()?);
            is_understood = cursor.is_understood || part.to.is_understood;
            capture.transcript = Some(part);
        }
        // A command whose hook has no exit status is better taken from the transcript, which has.
        let lacks_status = |observed: &Observed| matches!(observed, Observed::Entry(entry) if entry.kind == SessionEntryKind::Command && entry.exit_code.is_none());
        capture.observed.retain(|observed| !(is_understood && lacks_status(observed)));
        self.store.capture(&capture).map(|(_, quota)| quota)
    }

    /// Notes that the process of one of the caller's sessions is gone.
    pub(crate) fn record_crash(&self, source_id: &str) -> Result<()> {
        let Some(known) = self.store.conversation(self.store.actor().name(), source_id) else {
            return Ok(());
        };
        self.catch_up_on(&known)?;
        let observed = vec![Observed::Stopped(
            SessionState::Crashed,
            self.store.now()?.max(known.updated_at),
            None,
        )];
        let capture = Capture {
            source_id: source_id.to_owned(),
            observed,
            is_from_outside: true,
            ..Capture::default()
        };
        self.store.capture(&capture).map(drop)
    }

    fn leaves_to_background(&self, cursor: &TranscriptCursor) -> bool {
        let is_left = self.policy.is_hurried
            && self.program.is_some()
            && transcript::unread_bytes(cursor) > CHUNK_BYTES;
        if is_left {
            self.pending.ask_for_background();
        }
        is_left
    }

    /// Whether a transcript or an index has more in it than a hook may take the time for.
    pub(crate) fn needs_background(&self) -> bool {
        self.pending.needs_background() || self.store.needs_rebuild()
    }

    /// Reads what the transcripts of open sessions have gained, or with `all` those of every session.
    /// A usage limit or a kill fires no hook in some CLIs. Trouble fails nothing.
    pub(crate) fn catch_up_on_conversations(&self, all: bool) {
        if self.folder.is_none() || self.store.keeps_conversations_for().is_none() {
            return;
        }
        let known =
            if all { self.store.all_conversations() } else { self.store.open_conversations() };
        for known in &known {
            if let Err(error) = self.catch_up_on(known) {
                tracing::warn!(
                    session = known.id(),
                    error = log::cause(&error),
                    "transcript not recorded"
                );
            }
        }
    }

    pub(crate) fn catch_up_on(&self, known: &Conversation) -> Result<()> {
        let Some(cursor) =
            known.transcript.clone().filter(|cursor| !self.leaves_to_background(cursor))
        else {
            return Ok(());
        };
        let capture = Capture {
            source_id: known.source_id.clone(),
            is_from_outside: true,
            ..Capture::default()
        };
        self.read_transcript(known.agent(), cursor, capture)
    }

    /// Records the rest of a transcript as that of one of `agent`'s sessions.
    pub(crate) fn read_transcript(
        &self,
        agent: &str,
        mut cursor: TranscriptCursor,
        mut capture: Capture,
    ) -> Result<()> {
        let Ok(cli) = cursor.cli.parse() else { return Ok(()) };
        let store = self.store.acting_as(Actor::new(agent));
        while transcript::unread_bytes(&cursor) > 0 {
            let (part, _) = transcript::read(cli, &cursor, CHUNK_BYTES, store.now()?);
            if (part.to.offset, &part.to.subagents) == (cursor.offset, &cursor.subagents) {
                break;
            }
            cursor = part.to.clone();
            capture.transcript = Some(part);
            store.capture(&capture)?;
            if self.policy.is_hurried {
                break;
            }
        }
        Ok(())
    }

    /// What bears on a prompt, but for the things that `is_known` accepts. Trouble fails nothing.
    pub(crate) fn recall(&self, prompt: &str, is_known: impl Fn(&str) -> bool) -> Recollection {
        let recalled = self.store.recall(prompt, is_known);
        recalled
            .inspect_err(|error| tracing::warn!(error = log::cause(error), "nothing recalled"))
            .unwrap_or_default()
    }
}

macro_rules! after_catching_up {
    ($($operation:ty => $output:ty),+) => {$(
        impl Runnable for $operation {
            fn run_in(self, app: &App, write_out: WriteOut<$output>) -> Result<$output> {
                app.catch_up_on_conversations(false);
                let output = app.store.run(self)?;
                write_out(&output).map(|()| output)
            }
        }
    )+};
}

after_catching_up!(
    HandOverTask => Task,
    ListAgents => AgentList,
    ListSessions => SessionList,
    Route => Routing,
    Search => SearchResults,
    ShowSession => SessionDetail
);
