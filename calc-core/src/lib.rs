//! One durable store that coding agents share: a task board, handoffs, decisions, reviews,
//! messages, file locks, routing and a digest.
//!
//! Every operation is a struct that a [`Store`] runs:
//!
//! ```
//! use calc_core::{AddTask, ErrorCode, NextTask, Store};
//!
//! let claude = Store::in_memory("claude"); // on disk: Store::open(".", "claude")?
//! claude.run(AddTask::new("Draft the PRD").tags(["prd"]))?;
//!
//! let task = claude.acting_as("codex").run(NextTask::new())?;
//! assert_eq!((task.id.as_str(), task.owner.as_deref()), ("T-001", Some("codex")));
//! assert_eq!(claude.run(NextTask::new()).unwrap_err().code, ErrorCode::NothingAvailable);
//! # Ok::<(), calc_core::Error>(())
//! ```
//!
//! The rules are pure: each is a function of the state, the operation, the actor and the time.
//! Without the default `files` feature the crate opens no file and starts no process.

#![warn(missing_docs)]
// Only a store with a folder draws the views.
#![cfg_attr(not(feature = "files"), allow(dead_code, unused_imports))]

#[macro_use]
mod declare;
#[macro_use]
mod state;

mod actor;
pub mod backend;
mod bridge;
mod catalog;
mod clock;
mod concern;
mod config;
mod decision;
mod digest;
mod edition;
mod error;
mod events;
#[cfg(feature = "files")]
mod folder;
mod handoff;
mod ids;
mod instructions;
mod journal;
mod lease;
mod markdown;
mod memory;
mod message;
mod notepad;
mod objective;
mod prose;
mod redact;
mod restore;
mod review;
mod routing;
mod rule;
mod run;
mod search;
mod session;
mod shift;
mod status;
mod store;
mod sync;
mod task;
mod text;
mod topics;
mod transfer;
mod upkeep;
mod workspace;

pub use actor::Actor;
pub use catalog::{OPERATIONS, Operation};
pub use clock::{Span, Timestamp};
pub use concern::{Concern, DismissConcern};
pub use config::{AgentConfig, Config};
pub use decision::{Decide, Decision, DecisionList, ListDecisions};
pub use digest::{BuildDigest, Digest};
pub use error::{Error, ErrorCode, ErrorKind, Result};
pub use events::settings::{BusConfig, SinkConfig};
pub use events::{Event, EventPage, ListEvents, Publication, Publish};
pub use handoff::{Log, LogEntry, LogKind, ShowLog};
pub use lease::Lease;
pub use lease::operations::{ListLocks, Lock, LockList, Unlock};
pub use memory::{
    ListMemories, Memory, MemoryKind, MemoryList, PromoteMemory, Remember, RetireMemory,
};
pub use message::inbox::{Inbox, ListMessages, MarkDelivered, ShowMessage, ShowThread};
pub use message::send::{Ask, Discover, Reply, SendMessage};
pub use message::{Message, MessageKind, MessageList, MessageState, Outcome};
pub use notepad::{
    AppendToNotepad, CheckNotepad, CloseNotepad, ListNotepads, NewNotepad, Notepad, NotepadEntry,
    NotepadList, NotepadReceipt, NotepadStart, NotepadTopic, PasteIntoNotepad,
};
pub use objective::{Objective, SetObjective, ShowObjective};
pub use review::finding::{AddFinding, Finding, Severity};
pub use review::submit::{RequestReview, SubmitTask};
pub use review::verdict::{ApproveReview, RejectReview};
pub use review::{Review, ShowReview, Verdict};
pub use routing::{Route, Routing};
pub use run::settings::{OrchestratorConfig, PaneConfig};
pub use run::survey::{Candidate, OpenRun, OpenWork, Survey, SurveyWork};
pub use run::{EndRun, ListRuns, Run, RunBudget, RunList, RunOutcome, SetRunBudget, StartRun};
pub use search::{Search, SearchHit, SearchResults};
pub use session::{Agent, AgentList, ListAgents, SetAgentStatus};
pub use shift::{Briefing, CheckIn, CheckOut, EndSession, Handoff, SessionEnd};
pub use status::{ShowStatus, Status, TaskCounts};
pub use store::doctor::{Check, Doctor, Health};
pub use store::waiting::Subscription;
pub use store::{Store, StoreBuilder};
pub use sync::Renumbered;
pub use task::claim::{ClaimTask, NextTask, ReleaseTask};
pub use task::edit::{AddTask, EditTask};
pub use task::evidence::{Evidence, FileEvidence, FinishTask, VerifyTask};
pub use task::flow::{AnswerTask, BlockTask, DropTask, EscalateTask, ReopenTask};
pub use task::handover::HandOverTask;
pub use task::note::{Checkpoint, CommentOnTask, Note, NoteKind};
pub use task::query::{ListTasks, ShowTask, TaskList};
pub use task::{Task, TaskStatus};
pub use text::MAX_TEXT_BYTES;
pub use transfer::export::{Export, Exported};
pub use transfer::{Import, ImportFormat, ImportReport, MAX_IMPORT_BYTES};
#[cfg(feature = "files")]
pub use workspace::project::Project;
pub use workspace::{Addition, PathKind, Place, Repository, Workspace};

/// Helpers that the other crates of this workspace share. They may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::actor::HUMAN;
    #[cfg(feature = "files")]
    pub use crate::backend::files::lock::{FileLock, HeldLock};
    #[cfg(feature = "postgres")]
    pub use crate::backend::postgres::address::shown_address;
    pub use crate::config::parse_yaml;
    pub use crate::events::matches_topic;
    pub use crate::events::read::split_cursor;
    #[cfg(feature = "files")]
    pub use crate::folder::disk::{
        create_folder, read_bytes, read_text, remove_folder, remove_scratch, replace_durably,
        swap_in,
    };
    #[cfg(feature = "postgres")]
    pub use crate::folder::migrate::{Moved, Mover};
    #[cfg(feature = "files")]
    pub use crate::folder::{check_format, init::template_of, own, set_aside_as};
    pub use crate::instructions::{FileUpdate, plan as plan_instructions};
    pub use crate::redact::{Redaction, Removal};
    pub use crate::store::Committed;
    pub use crate::sync::Merged;
    pub use crate::text::{counted, decode, one_line, printable, quote, quoted, too_large};
}
