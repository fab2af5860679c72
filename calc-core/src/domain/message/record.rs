//! A message as it is stored.

use serde::{Deserialize, Serialize};

use super::{EVERYONE, Message, MessageKind, MessageState, Outcome};
use crate::base::actor::Identity;
use crate::base::ids::Uid;
use crate::domain::task::record::TaskRecord;
use crate::kernel::reader::{Named, Reader};
use crate::kernel::state::{Listings, Record, sortable};
use crate::{Result, Timestamp};

pub(crate) const MESSAGES: &str = "messages";
pub(crate) const DISCOVERIES: &str = "discoveries";
pub(crate) const CONSULTATIONS: &str = "consultations";

/// The list of messages that `name` has not been shown.
pub(crate) fn inbox_of(name: &str) -> String {
    format!("inbox/{name}")
}

/// Requests to `name` that have no answer.
pub(crate) fn owed_by(name: &str) -> String {
    format!("owed/{name}")
}

/// Requests from `handle` that have no answer.
pub(crate) fn awaited_by(handle: &str) -> String {
    format!("awaited/{handle}")
}

pub(crate) fn sent_at(time: Timestamp) -> String {
    format!("sent/{}", time.unix_millis())
}

pub(crate) fn thread_of(root: &str) -> String {
    format!("thread/{root}")
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct MessageRecord {
    pub uid: Uid,
    pub number: u64,
    pub kind: MessageKind,
    pub from: String,
    pub to: String,
    pub text: String,
    pub at: Timestamp,
    pub task: Option<Uid>,
    pub request_kind: Option<String>,
    pub payload: Option<serde_json::Value>,
    pub deadline: Option<Timestamp>,
    pub reply_to: Option<Uid>,
    /// The first message of its thread, unless it is that one.
    pub thread: Option<Uid>,
    /// How many messages lead up to it since a person last wrote one.
    pub hops: u32,
    pub outcome: Option<Outcome>,
    pub answer: Option<Uid>,
    pub pending: Vec<String>,
    pub delivered: Vec<String>,
    /// Its deadline has passed and that was recorded, which removes it from every inbox.
    pub expired: bool,
    /// It was sent in runaway talk, and wakes nobody.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub quiet: bool,
    /// It is a consultation that counts towards the hourly cap.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub capped: bool,
}

impl Record for MessageRecord {
    const KIND: &'static str = "message";

    fn uid(&self) -> &str {
        &self.uid
    }

    fn number(&self) -> u64 {
        self.number
    }

    fn list_in(&self, lists: &mut Listings) {
        let place = sortable(self.number);
        lists.add(Self::by_id(), self.id());
        lists.add_counted(MESSAGES, &place);
        lists.add(sent_at(self.at), &place);
        if let Some(root) = &self.thread {
            lists.add(thread_of(root), &place);
        }
        if self.kind == MessageKind::Discovery {
            lists.add_counted(DISCOVERIES, &place);
        } else if self.is_consultation() {
            lists.add_counted(CONSULTATIONS, &place);
        }
        for recipient in self.pending.iter().filter(|_| !self.expired) {
            lists.add_counted(inbox_of(recipient), &place);
        }
        if self.kind == MessageKind::Request && self.answer.is_none() && !self.expired {
            lists.add_counted(owed_by(&self.to), &place);
            lists.add_counted(awaited_by(&self.from), &place);
        }
    }
}

impl Named for MessageRecord {
    const LISTED_BY: &'static str = "calc message list";
}

impl MessageRecord {
    pub fn is_expired(&self, now: Timestamp) -> bool {
        self.expired
            || (self.answer.is_none() && self.deadline.is_some_and(|deadline| deadline <= now))
    }

    /// Whether `actor` may receive the copy for `recipient`. Mail to an agent goes to whichever of
    /// its sessions reads first, but a broadcast has a copy for each.
    pub fn reaches(&self, recipient: &str, actor: &Identity) -> bool {
        recipient == actor.handle
            || (recipient == actor.agent && self.to != EVERYONE && self.from != actor.handle)
    }

    pub fn is_pending_for(&self, actor: &Identity) -> bool {
        self.pending.iter().any(|recipient| self.reaches(recipient, actor))
    }

    pub fn mark_delivered(&mut self, actor: &Identity) {
        if let Some(place) =
            self.pending.iter().position(|recipient| self.reaches(recipient, actor))
        {
            self.pending.remove(place);
            self.delivered.push(actor.handle.clone());
        }
    }

    pub fn view(self, reader: &Reader) -> Result<Message> {
        let answer = self.answer.as_ref().map(|uid| reader.load::<Self>(uid)).transpose()?;
        let state = match &answer {
            Some(_) => MessageState::Answered,
            None if self.is_expired(reader.now) => MessageState::Expired,
            None if self.pending.is_empty() => MessageState::Delivered,
            None => MessageState::Queued,
        };
        Ok(Message {
            id: self.id(),
            state,
            task: reader.id_of::<TaskRecord>(self.task.as_ref())?,
            reply_to: reader.id_of::<Self>(self.reply_to.as_ref())?,
            outcome: self.outcome.or(answer.as_ref().and_then(|answer| answer.outcome)),
            answer: answer.as_ref().map(Named::id),
            answer_payload: answer.as_ref().and_then(|answer| answer.payload.clone()),
            answer_text: answer.map(|answer| answer.text),
            kind: self.kind,
            from: self.from,
            to: self.to,
            text: self.text,
            at: self.at,
            request_kind: self.request_kind,
            payload: self.payload,
            deadline: self.deadline,
            delivered_to: self.delivered,
            waiting_for: self.pending,
            quiet: self.quiet,
            replies: Vec::new(),
        })
    }
}

impl Message {
    /// Who it is from and what it is, in a line: `M-002 request from codex about T-001`.
    pub fn heading(&self) -> String {
        let mut heading = format!("{} {} from {}", self.id, self.kind, self.from);
        let outcome = self
            .outcome
            .filter(|outcome| self.kind == MessageKind::Reply && *outcome != Outcome::Answered);
        let details = [
            self.reply_to.as_ref().map(|id| format!(" to {id}")),
            self.task.as_ref().map(|id| format!(" about {id}")),
            self.request_kind.as_ref().map(|kind| format!(" ({kind})")),
            outcome.map(|outcome| format!(" ({outcome})")),
            self.deadline.map(|deadline| format!(", due {}", deadline.to_minute())),
        ];
        heading.extend(details.into_iter().flatten());
        heading
    }

    /// The message as a model or a terminal should get it: attributed, with every line quoted.
    pub fn quoted(&self) -> String {
        let mut quoted = format!("{}:\n{}", self.heading(), crate::base::text::quote(&self.text));
        if let Some(payload) = &self.payload {
            quoted += &format!("\n{}", crate::base::text::quote(&format!("payload: {payload}")));
        }
        if self.kind == MessageKind::Request && self.answer.is_none() {
            quoted += &format!("\nAnswer with `calc reply {} TEXT`.", self.id);
        }
        quoted
    }
}
