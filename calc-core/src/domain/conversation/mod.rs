//! Conversations: what was said and done in each session of an agent, kept on this machine.
//!
//! They are not in the journal. [`storage`] says what keeps them, [`record`] is the rule that adds
//! to one, and `query::conversation` reads them.

use crate::Timestamp;

pub(crate) mod record;
pub(crate) mod shared;
pub(crate) mod storage;
pub(crate) mod turns;

choice! {
    /// Whether a session is over, and why.
    #[derive(Default)]
    pub enum SessionState as "session state" {
        /// Nothing has said that it is over.
        #[default]
        Open = "open",
        /// It was closed in the usual way.
        Quit = "quit",
        /// It stopped at a usage limit.
        Limit = "limit",
        /// Its last turn failed for another reason.
        Error = "error",
        /// Its process ended without a word.
        Crashed = "crashed",
    }

    /// What an entry of a session is.
    pub enum SessionEntryKind as "kind of entry" {
        /// What the agent was asked. It starts a turn.
        Prompt = "prompt",
        /// What the agent said, in mid-turn or at its end.
        Reply = "reply",
        /// Its plan or todo list.
        Plan = "plan",
        /// What it saved to its own memory.
        Note = "note",
        /// The path of a file that it changed.
        Edit = "edit",
        /// A shell command.
        Command = "command",
        /// CALC reminded it of something. What it says next is not its last word on the work.
        Reminder = "reminder",
    }
}

output! {
    /// A recorded session of an agent.
    pub struct Session {
        /// Such as `S-001`. It means nothing on another machine.
        id: String,
        /// The agent.
        agent: String,
        /// The handle that it had.
        handle: String,
        /// The start of its first prompt.
        title: String,
        /// Whether it is over, and why.
        state: SessionState,
        /// The linked worktree that it ran in.
        worktree: Option<String>,
        /// The branch that it was last on.
        branch: Option<String>,
        /// When its first entry was made.
        started_at: Timestamp,
        /// When its last entry was made.
        updated_at: Timestamp,
        /// How many prompts it had.
        turns: u64,
        /// The tokens that its CLI reported.
        tokens: u64,
    }

    /// Some sessions.
    pub struct SessionList {
        /// The one that was active last comes first.
        sessions: Vec<Session>,
        /// How many more there are.
        omitted: u64,
    }

    /// One thing that was said or done. Secrets in it are masked.
    pub struct SessionEntry {
        /// What it is.
        kind: SessionEntryKind,
        /// When.
        at: Timestamp,
        /// The words, the path or the command.
        text: String,
        /// A command's exit status, if that is known.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        exit_code: Option<i32>,
        /// The lines that tell why a command failed.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        output: Option<String>,
        /// A program wrote this prompt, not the person.
        #[serde(default)]
        automatic: bool,
    }

    /// A prompt and all that followed it.
    pub struct SessionTurn {
        /// From 1.
        number: u64,
        /// Oldest first.
        entries: Vec<SessionEntry>,
    }

    /// A session with its recap, or with a page of its turns.
    pub struct SessionDetail {
        /// The session.
        session: Session,
        /// What the next agent is told of it, as markdown. Null in a page of turns.
        recap: Option<String>,
        /// The page of turns, if one was asked for.
        turns: Vec<SessionTurn>,
        /// The turn that the next page starts with, if there are more.
        next_turn: Option<u64>,
    }

    /// What came of recording.
    pub struct Recorded {
        /// The session. Null if recording is off, the session was forgotten, or it is still empty.
        session: Option<Session>,
    }
}

input! {
    /// Adds to the conversation of the caller's session: a whole turn, or any part of one. A caller
    /// without a session has one conversation under its handle. Nothing is journalled.
    ///
    /// # Errors
    /// - `invalid_input`: there is an exit code or output, but no command.
    pub struct RecordTurn {
        texts {
            /// What the agent was asked. It starts a new turn.
            prompt,
            /// Its plan or todo list, as it now stands.
            plan,
            /// A shell command that it ran.
            command,
            /// That command's output. Only the telling lines of a failure are kept.
            output,
            /// What it said.
            reply,
        }
        lists {
            /// Files that it changed.
            files,
        }
        options {
            /// The command's exit status.
            exit_code: i32,
            /// Tokens that were used since the last call.
            tokens: u64,
            /// How the session ended, if it has.
            ended: SessionState,
        }
        flags {
            /// A program wrote the prompt, so it is never shown as the person's.
            automatic,
        }
    }

    /// The sessions recorded on this machine, but for those that a blind review keeps from the caller.
    pub struct ListSessions {
        texts {
            /// Only those of this agent or handle.
            agent,
        }
        options {
            /// The most rows to return. The default is 50.
            limit: u32,
        }
        flags {
            /// Return every row.
            all,
        }
    }

    /// A session's recap, or a page of its turns.
    ///
    /// # Errors
    /// - `not_found`: there is no such session or turn.
    /// - `refused`: a blind review keeps it from the caller.
    pub struct ShowSession {
        required {
            /// The session.
            id: String,
        }
        options {
            /// Show the turns from this one on, in place of the recap.
            turn: u64,
            /// The most turns in the page. The default is as many as fit in about 12,000 bytes.
            limit: u32,
        }
    }

    /// Deletes sessions from this machine, and returns them. They are not recorded or imported again.
    ///
    /// # Errors
    /// - `not_found`: there is no such session, and none was deleted.
    pub struct ForgetSessions {
        each {
            /// The sessions.
            ids,
        }
    }
}

impl SessionEntry {
    #[doc(hidden)]
    pub fn new(kind: SessionEntryKind, at: Timestamp, text: impl Into<String>) -> Self {
        Self { kind, at, text: text.into(), exit_code: None, output: None, automatic: false }
    }

    pub(crate) fn has_failed(&self) -> bool {
        self.exit_code.is_some_and(|code| code != 0)
    }
}
