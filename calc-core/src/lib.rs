#![doc = include_str!("guide.md")]
#![warn(missing_docs)]
// Only a store with a folder draws the views.
#![cfg_attr(not(feature = "files"), allow(dead_code, unused_imports))]

#[macro_use]
mod base;

pub mod backend;
mod catalog;
#[cfg(feature = "files")]
mod disk;
mod domain;
mod formats;
#[cfg(feature = "files")]
mod fs;
mod kernel;
mod query;
mod records;
mod rewrite;
mod store;

pub use base::actor::Actor;
pub use base::error::{Error, ErrorCode, ErrorKind, Result};
pub use base::text::MAX_TEXT_BYTES;
pub use base::time::{Span, Timestamp};
#[cfg(feature = "files")]
pub use disk::project::Project;
pub use domain::concern::{Concern, DismissConcern};
pub use domain::conversation::{
    ForgetSessions, ListSessions, RecordTurn, Recorded, Session, SessionDetail, SessionEntry,
    SessionEntryKind, SessionList, SessionState, SessionTurn, ShowSession,
};
pub use domain::decision::{Decide, Decision, DecisionList, ListDecisions};
pub use domain::events::{Event, EventPage, ListEvents, Publication, Publish};
pub use domain::lock::Lease;
pub use domain::lock::operations::{ListLocks, Lock, LockList, Unlock};
pub use domain::log::{Log, LogEntry, LogKind, ShowLog};
pub use domain::memory::{
    ListMemories, Memory, MemoryKind, MemoryList, PromoteMemory, Remember, RetireMemory,
};
pub use domain::message::consultation::{RecordAnswer, StartConsultation};
pub use domain::message::inbox::{Inbox, ListMessages, MarkDelivered, ShowMessage, ShowThread};
pub use domain::message::send::{Ask, Discover, Reply, SendMessage};
pub use domain::message::{Message, MessageKind, MessageList, MessageReply, MessageState, Outcome};
pub use domain::needs::{Need, NeedKind};
pub use domain::objective::{Objective, SetObjective, ShowObjective};
pub use domain::observation::Observation;
pub use domain::pin::{PinInDigest, PinState};
pub use domain::review::finding::{AddFinding, Finding, Severity};
pub use domain::review::own_work::{LeftOutFile, LeftOutReason};
pub use domain::review::pages::ReviewedFile;
pub use domain::review::submit::{RequestReview, SubmitTask};
pub use domain::review::verdict::{ApproveReview, RejectReview};
pub use domain::review::{Review, ShowReview, Verdict};
pub use domain::routing::{Route, Routing};
pub use domain::run::survey::{Candidate, OpenRun, OpenWork, Survey, SurveyWork};
pub use domain::run::{
    EndRun, ListRuns, Run, RunBudget, RunList, RunOutcome, SetRunBudget, ShowRun, StartRun,
};
pub use domain::session::availability::Quota;
pub use domain::session::checkin::{Briefing, CheckIn, CheckOut, EndSession, Handoff, SessionEnd};
pub use domain::session::{Agent, AgentList, ListAgents, SetAgentStatus};
pub use domain::task::claim::{ClaimTask, NextTask, ReleaseTask};
pub use domain::task::edit::{AddTask, EditTask};
pub use domain::task::evidence::{Evidence, FinishTask, VerifyTask};
pub use domain::task::flow::{AnswerTask, BlockTask, DropTask, EscalateTask, ReopenTask};
pub use domain::task::handover::HandOverTask;
pub use domain::task::landing::{Conflict, Landed, RecordLanding, SendBackTask};
pub use domain::task::note::{Checkpoint, CommentOnTask, Note, NoteKind};
pub use domain::task::plan::{Planning, StartPlan};
pub use domain::task::query::{ListTasks, ShowTask, TaskList};
pub use domain::task::related::{RelatedTask, Relation};
pub use domain::task::subtasks::TaskProgress;
pub use domain::task::{Task, TaskStatus};
pub use domain::usage::{ShowUsage, Usage, UsageReport, UsageRow};
pub use formats::export::{Export, Exported};
pub use formats::import::accept::{AcceptPlan, Breakdown, ShowPlan};
pub use formats::import::{Import, ImportFormat, ImportReport, ImportedTask, MAX_IMPORT_BYTES};
pub use formats::notepad::{
    AppendToNotepad, CheckNotepad, CloseNotepad, ListNotepads, NewNotepad, Notepad, NotepadEntry,
    NotepadList, NotepadReceipt, NotepadStart, NotepadTopic, PasteIntoNotepad,
};
pub use kernel::config::bus::{BusConfig, SinkConfig};
pub use kernel::config::consult::ConsultConfig;
pub use kernel::config::orchestrator::{OrchestratorConfig, PaneConfig};
pub use kernel::config::{AgentConfig, Config};
pub use kernel::workspace::FileEvidence;
pub use kernel::workspace::{Addition, PathKind, Place, Repository, Workspace};
pub use query::digest::{BuildDigest, Digest};
pub use query::health::{Check, Doctor, Health};
pub use query::search::{Search, SearchHit, SearchResults};
pub use query::status::{ShowStatus, Status, TaskCounts};
pub use rewrite::sync::Renumbered;
pub use store::operation::OPERATIONS;
pub use store::operation::Operation;
pub use store::waiting::Subscription;
pub use store::{Store, StoreBuilder};

/// Helpers that the other crates of this workspace share. They may change in any release.
#[doc(hidden)]
pub mod internal {
    #[cfg(feature = "postgres")]
    pub use crate::backend::postgres::address::shown_address;
    pub use crate::base::actor::HUMAN;
    pub use crate::base::failure::telling_lines;
    pub use crate::base::secrets::mask;
    pub use crate::base::text::{
        clip, counted, decode, one_line, printable, quote, quoted, too_large,
    };
    #[cfg(feature = "files")]
    pub use crate::disk::init::{is_unedited, template_of};
    #[cfg(feature = "postgres")]
    pub use crate::disk::migrate::{Moved, Mover};
    #[cfg(feature = "files")]
    pub use crate::disk::project::{git::leave_git_hook, made::*};
    #[cfg(feature = "files")]
    pub use crate::disk::{check_format, set_aside_as};
    pub use crate::domain::conversation::record::{
        Capture, Observed, TranscriptPart, is_calcs_own,
    };
    pub use crate::domain::conversation::storage::{Conversation, TranscriptCursor};
    pub use crate::domain::events::matches_topic;
    pub use crate::domain::memory::instructions::{
        FILES as INSTRUCTION_FILES, FileUpdate, plan as plan_instructions,
    };
    pub use crate::domain::review::changes::Changes;
    pub use crate::domain::review::location::parse as parse_location;
    pub use crate::domain::review::pages::patch_files;
    pub use crate::domain::session::availability::Limit;
    pub use crate::domain::task::flow::is_good_news;
    pub use crate::formats::notepad::shell_word;
    #[cfg(feature = "files")]
    pub use crate::fs::file::{
        create_folder, read_bytes, read_text, remove_folder, remove_scratch, replace_durably,
        swap_in,
    };
    #[cfg(feature = "files")]
    pub use crate::fs::flush::flush;
    #[cfg(feature = "files")]
    pub use crate::fs::lock::{FileLock, HeldLock};
    #[cfg(feature = "files")]
    pub use crate::fs::nofollow as own;
    pub use crate::kernel::config::{notify::Notify, parse_yaml};
    pub use crate::kernel::scope::shared_path;
    pub use crate::query::claims::missing_files;
    pub use crate::query::events::split_cursor;
    pub use crate::query::pins::AcceptedWork;
    pub use crate::query::search::recall::Recollection;
    pub use crate::rewrite::redact::{Redaction, Removal};
    pub use crate::rewrite::sync::Merged;
    pub use crate::store::Committed;
}
