//! The topics of the events that rules emit. They are stored, so none is ever renamed.

use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Serialize};

/// What an event is about. A published event, or one from a newer version, may have any topic.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Topic(Cow<'static, str>);

/// Each row says whether the event may give an idle agent mail to read or a task to take.
macro_rules! topics {
    ($($(#[$meta:meta])* $name:ident = $text:literal, wakes: $wakes:literal;)+) => {
        impl Topic {
            $($(#[$meta])* pub const $name: Self = Self(Cow::Borrowed($text));)+

            /// Whether it is worth looking for an agent to wake after an event with this topic.
            pub fn may_wake(&self) -> bool {
                match self.as_str() {
                    $($text => $wakes,)+
                    _ => false,
                }
            }
        }
    };
}

topics! {
    AGENT_CHECKIN = "agent.checkin", wakes: false;
    AGENT_CHECKOUT = "agent.checkout", wakes: false;
    AGENT_HEARTBEAT = "agent.heartbeat", wakes: false;
    AGENT_STATUS = "agent.status", wakes: false;
    BOARD_NOTES = "board.notes", wakes: false;
    CONCERN_DISMISSED = "concern.dismissed", wakes: false;
    CONCERN_RAISED = "concern.raised", wakes: false;
    DECISION_AMENDED = "decision.amended", wakes: false;
    DECISION_MADE = "decision.made", wakes: false;
    DECISION_PINNED = "decision.pinned", wakes: false;
    DECISION_SUPERSEDED = "decision.superseded", wakes: false;
    DISCOVERY = "calc.discovery", wakes: false;
    /// Bookkeeping, which those who follow events are not shown.
    INTERNAL = "calc.internal", wakes: false;
    LOCK_BROKEN = "lock.broken", wakes: false;
    LOCK_EXPIRED = "lock.expired", wakes: false;
    LOCK_PASSED = "lock.passed", wakes: false;
    LOCK_RELEASED = "lock.released", wakes: false;
    LOCK_RENEWED = "lock.renewed", wakes: false;
    LOCK_TAKEN = "lock.taken", wakes: false;
    LOG_ADDED = "log.added", wakes: false;
    LOG_AMENDED = "log.amended", wakes: false;
    LOG_HELD = "log.held", wakes: false;
    MEMORY_ADDED = "memory.added", wakes: false;
    MEMORY_PINNED = "memory.pinned", wakes: false;
    MEMORY_PROMOTED = "memory.promoted", wakes: false;
    MEMORY_RETIRED = "memory.retired", wakes: false;
    MESSAGE_ANSWERED = "message.answered", wakes: false;
    MESSAGE_DELIVERED = "message.delivered", wakes: false;
    MESSAGE_EXPIRED = "message.expired", wakes: false;
    MESSAGE_REPLY = "message.reply", wakes: true;
    MESSAGE_REQUEST = "message.request", wakes: true;
    MESSAGE_SENT = "message.sent", wakes: true;
    OBJECTIVE_SET = "objective.set", wakes: false;
    REVIEW_APPROVED = "review.approved", wakes: false;
    REVIEW_FINDING = "review.finding", wakes: false;
    REVIEW_OPENED = "review.opened", wakes: false;
    REVIEW_REJECTED = "review.rejected", wakes: false;
    REVIEW_REQUESTED = "review.requested", wakes: true;
    RUN_ENDED = "run.ended", wakes: false;
    RUN_STARTED = "run.started", wakes: false;
    STORE_REDACTED = "store.redacted", wakes: false;
    STORE_RESTORED = "store.restored", wakes: false;
    /// A sync may have brought mail and tasks from another clone.
    STORE_SYNCED = "store.synced", wakes: true;
    TASK_ADDED = "task.added", wakes: true;
    /// The note that holds the answer. `TASK_ANSWERED` is the change to the task.
    TASK_ANSWER = "task.answer", wakes: false;
    TASK_ANSWERED = "task.answered", wakes: true;
    TASK_ASSIGNED = "task.assigned", wakes: true;
    TASK_BLOCKED = "task.blocked", wakes: false;
    TASK_CHECKPOINT = "task.checkpoint", wakes: false;
    TASK_CLAIMED = "task.claimed", wakes: true;
    TASK_COMMENT = "task.comment", wakes: false;
    TASK_DONE = "task.done", wakes: false;
    TASK_DROPPED = "task.dropped", wakes: false;
    TASK_ESCALATED = "task.escalated", wakes: false;
    TASK_HANDED_OVER = "task.handed_over", wakes: true;
    TASK_IMPORTED = "task.imported", wakes: true;
    TASK_LANDED = "task.landed", wakes: false;
    TASK_READY = "task.ready", wakes: true;
    TASK_RELEASED = "task.released", wakes: true;
    TASK_RENUMBERED = "task.renumbered", wakes: false;
    TASK_REOPENED = "task.reopened", wakes: true;
    TASK_RESUMED = "task.resumed", wakes: false;
    TASK_RETURNED = "task.returned", wakes: true;
    TASK_SENT_BACK = "task.sent_back", wakes: true;
    TASK_STALE = "task.stale", wakes: false;
    TASK_SUBMITTED = "task.submitted", wakes: false;
    TASK_UPDATED = "task.updated", wakes: true;
    TASK_VERIFIED = "task.verified", wakes: false;
    TASK_WAITING = "task.waiting", wakes: false;
}

impl Topic {
    /// A topic that a publisher chose.
    pub fn published(text: &str) -> Self {
        Self(Cow::Owned(text.to_owned()))
    }

    /// Such as `decision.imported`, for a record that came from an export.
    pub fn imported(kind: &str) -> Self {
        Self(Cow::Owned(format!("{kind}.imported")))
    }

    /// Whether an event with this topic may change what needs the person.
    pub fn may_change_needs(&self) -> bool {
        let subject = self.as_str().split('.').next();
        matches!(subject, Some("concern" | "message" | "review" | "store" | "task"))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Topic {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}
