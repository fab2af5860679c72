//! Sending, asking and replying.

use super::record::MessageRecord;
use super::{EVERYONE, Message, MessageKind, Outcome};
use crate::base::text;
use crate::domain::session;
use crate::domain::task::record::TaskRecord;
use crate::kernel::change::Change;
use crate::kernel::reader::{Named, Reader};
use crate::kernel::topics::Topic;
use crate::{Error, ErrorCode, Result, Span};

input! {
    /// Sends a message. It stays queued until its recipient reads it.
    ///
    /// # Errors
    /// - `invalid_input`: the text is blank, or `to` is not a name.
    /// - `unknown_agent`: `to` is not a known agent or handle.
    /// - `not_found`: there is no such task or earlier message.
    /// - `hop_limit`: the thread has too many replies in a row with no person in it.
    /// - `invalid_config`: the recipient cannot be looked up, since `agents.yaml` has a mistake.
    pub struct SendMessage {
        required {
            /// An agent, a handle, `human`, or `all`.
            to: String,
            /// What to say.
            text: String,
        }
        texts {
            /// The task that it is about.
            task,
            /// The message that prompted it, whose thread it joins.
            in_reply_to,
        }
    }

    /// Sends a request, to which a reply is owed.
    ///
    /// # Errors
    /// - `invalid_input`: the text is blank, or `to` is not a name.
    /// - `unknown_agent`: `to` is not a known agent or handle.
    /// - `not_found`: there is no such task or earlier message.
    /// - `hop_limit`: the thread has too many replies in a row with no person in it.
    /// - `invalid_config`: the recipient cannot be looked up, since `agents.yaml` has a mistake.
    /// - `timed_out`: the wait or the deadline ended with no reply. The request was still sent.
    pub struct Ask {
        required {
            /// An agent, a handle, `human`, or `all`.
            to: String,
            /// What is wanted.
            text: String,
        }
        texts {
            /// A word for what is wanted, such as `review`.
            kind,
            /// The task that it is about.
            task,
            /// The message that prompted it, whose thread it joins.
            in_reply_to,
        }
        options {
            /// Data for a program.
            payload: serde_json::Value,
            /// How long until it expires.
            deadline: Span,
            /// How long to wait for the reply, which is then in `answer_text`.
            wait: Span,
        }
        flags {
            /// Wait for a reply from each recipient that is running, and return them all in
            /// `replies`. If the wait ends first, those that came are returned.
            every,
        }
    }

    /// Replies to a message's sender.
    ///
    /// # Errors
    /// - `invalid_input`: the text is blank.
    /// - `not_found`: there is no such message.
    /// - `not_yours`: it was sent to somebody else, and the caller is not a person.
    /// - `wrong_state`: it has expired, or is an acknowledgement.
    /// - `hop_limit`: the thread has too many replies in a row with no person in it.
    pub struct Reply {
        required {
            /// The message.
            id: String,
            /// What to say.
            text: String,
        }
        options {
            /// What it says of that message. The default is `answered`.
            outcome: Outcome,
            /// Data for a program.
            payload: serde_json::Value,
        }
    }

    /// Shares an insight with everyone. It also appears in the digest.
    ///
    /// # Errors
    /// - `invalid_input`: the text is blank.
    /// - `not_found`: there is no such task.
    /// - `invalid_config`: `agents.yaml` has a mistake.
    pub struct Discover {
        required {
            /// What was found out.
            text: String,
        }
        texts {
            /// The task that it came from.
            task,
        }
    }
}

/// The roster and every other live handle, but for the sender's.
fn everyone_else(reader: &Reader) -> Result<Vec<String>> {
    reader.observe("everyone", || {
        reader.sound_config()?;
        let handles = session::list_agents(reader)?.into_iter().map(|agent| agent.handle);
        Ok(handles.filter(|handle| *handle != reader.actor.handle).collect())
    })
}

/// A message from the actor, not saved yet.
pub(crate) fn draft_message(
    change: &mut Change,
    kind: MessageKind,
    to: &str,
    text: &str,
    task: Option<&str>,
) -> Result<MessageRecord> {
    let text = text::required("message", text)?;
    let is_broadcast = [EVERYONE, "everyone", "*"]
        .contains(&to.trim().trim_start_matches('@').to_lowercase().as_str());
    let to = if is_broadcast { EVERYONE.to_owned() } else { session::find_recipient(change, to)? };
    Ok(MessageRecord {
        uid: change.new_uid::<MessageRecord>(),
        number: change.next_number::<MessageRecord>()?,
        kind,
        from: change.actor.handle.clone(),
        pending: if is_broadcast { everyone_else(change)? } else { vec![to.clone()] },
        to,
        text,
        at: change.now,
        task: task.map(|id| Ok(change.find::<TaskRecord>(id)?.uid)).transpose()?,
        ..MessageRecord::default()
    })
}

/// Like [`draft_message`], to a name that a record holds. That is not looked up, since it may be
/// from another clone or an import.
pub(crate) fn draft_to(
    change: &mut Change,
    kind: MessageKind,
    name: &str,
    text: &str,
) -> Result<MessageRecord> {
    let own_handle = change.actor.handle.clone();
    let draft = draft_message(change, kind, &own_handle, text, None)?;
    Ok(MessageRecord { to: name.to_owned(), pending: vec![name.to_owned()], ..draft })
}

/// Saves a draft, in the thread of the message that prompted it if there is one.
pub(crate) fn post_message(
    change: &mut Change,
    mut message: MessageRecord,
    prompt: Option<&str>,
) -> Result<Message> {
    if let Some(prompt) = prompt {
        let prompt = change.find::<MessageRecord>(prompt)?;
        message.hops = if change.actor.is_person() { 0 } else { prompt.hops + 1 };
        let limit = change.observe("hop_limit", || Ok(change.config().settings.hop_limit))?;
        if message.hops > limit {
            return Err(Error::new(
                ErrorCode::HopLimit,
                format!("{} ends a chain of {limit} replies with no person in it", prompt.id()),
                "Stop replying. If something is still open, tell a person: `calc send human TEXT`.",
            ));
        }
        message.task = message.task.or(prompt.task);
        message.thread = Some(prompt.thread.unwrap_or_else(|| prompt.uid.clone()));
        message.reply_to = Some(prompt.uid);
    }
    message.quiet = super::runaway::is_runaway(change, &message)?;
    let topic = match message.kind {
        MessageKind::Message => Topic::MESSAGE_SENT,
        MessageKind::Request => Topic::MESSAGE_REQUEST,
        MessageKind::Reply => Topic::MESSAGE_REPLY,
        MessageKind::Discovery => Topic::DISCOVERY,
    };
    change.save(topic, &message)?;
    message.view(change)
}

impl SendMessage {
    pub(crate) fn apply(&self, change: &mut Change) -> Result<Message> {
        let message = draft_message(
            change,
            MessageKind::Message,
            &self.to,
            &self.text,
            self.task.as_deref(),
        )?;
        post_message(change, message, self.in_reply_to.as_deref())
    }
}

impl Ask {
    pub(crate) fn apply(&self, change: &mut Change) -> Result<Message> {
        if self.every && self.wait.is_none() {
            return Err(Error::invalid("collecting every reply needs a wait", "Add --wait 5m."));
        }
        let mut request = draft_message(
            change,
            MessageKind::Request,
            &self.to,
            &self.text,
            self.task.as_deref(),
        )?;
        request.request_kind =
            text::optional(self.kind.as_deref()).map(|kind| text::one_line(&kind, 64));
        request.payload = self.payload.clone();
        request.deadline = self.deadline.map(|span| change.now.plus(span));
        post_message(change, request, self.in_reply_to.as_deref())
    }
}

impl Discover {
    pub(crate) fn apply(&self, change: &mut Change) -> Result<Message> {
        let discovery = draft_message(
            change,
            MessageKind::Discovery,
            EVERYONE,
            &self.text,
            self.task.as_deref(),
        )?;
        post_message(change, discovery, None)
    }
}

impl Reply {
    pub(crate) fn apply(&self, change: &mut Change) -> Result<Message> {
        let mut original = change.find::<MessageRecord>(&self.id)?;
        let (id, sender) = (original.id(), original.from.clone());
        if original.outcome == Some(Outcome::Acknowledged) {
            let message = format!("{id} is an acknowledgement, which takes no reply");
            return Err(Error::new(ErrorCode::WrongState, message, "Nothing more is owed."));
        }
        if original.is_expired(change.now) {
            let hint =
                format!("If it still matters, use `calc send {sender} TEXT --in-reply-to {id}`.");
            return Err(Error::new(
                ErrorCode::WrongState,
                format!("{id} expired before this reply"),
                hint,
            ));
        }
        let actor = change.actor.clone();
        let is_recipient = original.to == EVERYONE || actor.answers_to(&original.to);
        if !is_recipient && !actor.is_person() {
            let hint = format!("Add to the thread with `calc send AGENT TEXT --in-reply-to {id}`.");
            let message = format!("{id} was sent to {}, not to {}", original.to, actor.handle);
            return Err(Error::new(ErrorCode::NotYours, message, hint));
        }
        let mut reply = draft_to(change, MessageKind::Reply, &sender, &self.text)?;
        reply.outcome = Some(self.outcome.unwrap_or(Outcome::Answered));
        reply.payload = self.payload.clone();
        original.mark_delivered(&actor);
        if reply.outcome != Some(Outcome::Acknowledged) {
            original.answer.get_or_insert_with(|| reply.uid.clone());
        }
        let reply = post_message(change, reply, Some(&self.id))?;
        let topic = if original.answer.is_some() {
            Topic::MESSAGE_ANSWERED
        } else {
            Topic::MESSAGE_DELIVERED
        };
        change.save(topic, &original)?;
        Ok(reply)
    }
}
