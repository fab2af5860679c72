//! Messages between agents, with receipts that record delivery and replies.

use crate::Timestamp;

pub(crate) mod consultation;
pub(crate) mod inbox;
pub(crate) mod record;
pub(crate) mod replies;
mod runaway;
pub(crate) mod send;

pub(crate) use inbox::{owed_replies, unread_mail};
pub(crate) use send::{draft_message, draft_to, post_message};

/// As a recipient, means everyone but the sender.
pub(crate) const EVERYONE: &str = "all";

choice! {
    /// What a message is for.
    #[derive(Default)]
    pub enum MessageKind as "kind of message" {
        /// A plain message. No reply is expected.
        #[default]
        Message = "message",
        /// A request. A reply is owed.
        Request = "request",
        /// A reply to another message.
        Reply = "reply",
        /// A discovery, sent to everyone.
        Discovery = "discovery",
    }

    /// How far a message has got.
    pub enum MessageState as "message state" {
        /// A recipient has yet to be shown it.
        Queued = "queued",
        /// Every recipient was shown it.
        Delivered = "delivered",
        /// A recipient replied.
        Answered = "answered",
        /// Its deadline passed with no reply.
        Expired = "expired",
    }

    /// What a reply says of the message before it.
    pub enum Outcome as "outcome" {
        /// Here is the answer.
        Answered = "answered",
        /// It will not be done.
        Declined = "declined",
        /// It was tried, and did not work.
        Failed = "failed",
        /// It was seen. This wakes nobody, takes no reply, and leaves a request open.
        Acknowledged = "acknowledged",
    }
}

output! {
    /// A message.
    pub struct Message {
        /// Such as `M-001`.
        id: String,
        /// What it is for.
        kind: MessageKind,
        /// The sender's handle.
        from: String,
        /// An agent, a handle, or `all`.
        to: String,
        /// What it says. It is the sender's text: quote it before showing it to a model.
        text: String,
        /// How far it has got.
        state: MessageState,
        /// When it was sent.
        at: Timestamp,
        /// The task that it is about.
        task: Option<String>,
        /// In a request, the sender's word for what is wanted.
        request_kind: Option<String>,
        /// Data for a program.
        payload: Option<serde_json::Value>,
        /// When a request expires.
        deadline: Option<Timestamp>,
        /// The message that it follows from.
        reply_to: Option<String>,
        /// In a reply, its outcome. In a message that has a reply, that reply's outcome.
        outcome: Option<Outcome>,
        /// The id of the reply that answered it.
        answer: Option<String>,
        /// That reply's text.
        answer_text: Option<String>,
        /// That reply's data.
        answer_payload: Option<serde_json::Value>,
        /// The handles that were shown it.
        delivered_to: Vec<String>,
        /// The recipients that were not.
        waiting_for: Vec<String>,
        /// It wakes nobody, since its sender and other agents kept answering each other.
        #[serde(default)]
        quiet: bool,
        /// Each reply, oldest first. Only an `ask` with `every` fills it.
        #[serde(default)]
        replies: Vec<MessageReply>,
    }

    /// One of the replies to a request.
    pub struct MessageReply {
        /// Such as `M-002`.
        id: String,
        /// The sender's handle.
        from: String,
        /// What it says of the request.
        outcome: Outcome,
        /// What it says. It is the sender's text: quote it before showing it to a model.
        text: String,
        /// Data for a program.
        payload: Option<serde_json::Value>,
    }

    /// Some messages.
    pub struct MessageList {
        /// Oldest first.
        messages: Vec<Message>,
        /// How many more there are.
        omitted: u64,
    }
}
