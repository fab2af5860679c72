//! Reading messages, and recording that they were read.

use super::record::{MESSAGES, MessageRecord, inbox_of, owed_by, thread_of};
use super::{Message, MessageList};
use crate::kernel::change::Change;
use crate::kernel::reader::{Reader, row_limit};
use crate::kernel::topics::Topic;
use crate::{Result, Span};

input! {
    /// The caller's new messages, which are then marked as delivered.
    ///
    /// # Errors
    /// - `timed_out`: no message came within `wait`.
    pub struct Inbox {
        options {
            /// How long to wait if there are none.
            wait: Span,
            /// The most messages to return. The default is 50; the rest stay queued.
            limit: u32,
        }
        flags {
            /// Return every new message.
            all,
            /// Leave them queued. Follow it with `mark_delivered` once they are safely handed on.
            peek,
        }
    }

    /// Records that messages were shown, whole, to the caller.
    ///
    /// # Errors
    /// - `not_found`: one of the messages does not exist.
    pub struct MarkDelivered {
        each {
            /// The messages.
            ids,
        }
    }

    /// One message and its receipt. Reading it here does not mark it as delivered.
    ///
    /// # Errors
    /// - `not_found`: there is no such message.
    pub struct ShowMessage {
        required {
            /// The message.
            id: String,
        }
    }

    /// The whole thread that a message is in.
    ///
    /// # Errors
    /// - `not_found`: there is no such message.
    pub struct ShowThread {
        required {
            /// Any message of the thread.
            id: String,
        }
    }

    /// The latest messages between anyone.
    ///
    /// # Errors
    /// Only those that any call can return.
    pub struct ListMessages {
        options {
            /// The most rows to return. The default is 50.
            limit: u32,
        }
        flags {
            /// Only the requests to which the caller owes a reply.
            owed,
            /// Return every row.
            all,
        }
    }
}

fn list_of(reader: &Reader, records: Vec<MessageRecord>, total: u64) -> Result<MessageList> {
    let messages = records.into_iter().map(|message| message.view(reader));
    let messages = messages.collect::<Result<Vec<_>>>()?;
    Ok(MessageList { omitted: total.saturating_sub(messages.len() as u64), messages })
}

/// The oldest wanted messages in the actor's own lists, as handle and as agent, and a count of all.
fn own_messages(
    reader: &Reader,
    list: fn(&str) -> String,
    limit: usize,
    is_wanted: impl Fn(&MessageRecord) -> bool,
) -> Result<(Vec<MessageRecord>, u64)> {
    let mut lists = vec![list(&reader.actor.handle), list(&reader.actor.agent)];
    lists.dedup();
    let (mut messages, mut total) = (Vec::new(), 0);
    for list in &lists {
        total += reader.count(list)?;
        messages.extend(reader.list::<MessageRecord>(list).first_where(limit, |message| {
            let is_new = messages.iter().all(|seen: &MessageRecord| seen.number != message.number);
            let is_wanted = is_new && is_wanted(message) && !message.is_expired(reader.now);
            total -= u64::from(!is_wanted);
            Ok(is_wanted)
        })?);
    }
    messages.sort_by_key(|message| message.number);
    messages.truncate(limit);
    Ok((messages, total))
}

pub(crate) fn unread_mail(reader: &Reader, limit: usize) -> Result<MessageList> {
    let (unread, total) =
        own_messages(reader, inbox_of, limit, |message| message.is_pending_for(&reader.actor))?;
    list_of(reader, unread, total)
}

pub(crate) fn owed_replies(reader: &Reader, limit: usize) -> Result<MessageList> {
    let (owed, total) = own_messages(reader, owed_by, limit, |_| true)?;
    list_of(reader, owed, total)
}

impl Inbox {
    pub(crate) fn look(&self, reader: &Reader) -> Result<MessageList> {
        unread_mail(reader, row_limit(self.limit, self.all))
    }
}

impl MarkDelivered {
    pub(crate) fn apply(&self, change: &mut Change) -> Result<MessageList> {
        let mut marked = Vec::new();
        for id in &self.ids {
            let mut message = change.find::<MessageRecord>(id)?;
            if message.is_pending_for(&change.actor) {
                message.mark_delivered(&change.actor);
                change.save(Topic::MESSAGE_DELIVERED, &message)?;
                marked.push(message);
            }
        }
        for request in change.list::<MessageRecord>(&owed_by(&change.actor.agent)).first(50)? {
            if request.is_expired(change.now) {
                change.save(Topic::MESSAGE_EXPIRED, &MessageRecord { expired: true, ..request })?;
            }
        }
        list_of(change, marked, 0)
    }
}

impl ShowMessage {
    pub(crate) fn answer(&self, reader: &Reader) -> Result<Message> {
        reader.find::<MessageRecord>(&self.id)?.view(reader)
    }
}

impl ShowThread {
    pub(crate) fn answer(&self, reader: &Reader) -> Result<MessageList> {
        let message = reader.find::<MessageRecord>(&self.id)?;
        let root = message.thread.unwrap_or(message.uid);
        let mut thread = vec![reader.load(&root)?];
        thread.extend(reader.list(&thread_of(&root)).all()?);
        list_of(reader, thread, 0)
    }
}

impl ListMessages {
    pub(crate) fn answer(&self, reader: &Reader) -> Result<MessageList> {
        let limit = row_limit(self.limit, self.all);
        if self.owed {
            return owed_replies(reader, limit);
        }
        let mut latest = reader.newest(MESSAGES).first(limit)?;
        latest.reverse();
        list_of(reader, latest, reader.count(MESSAGES)?)
    }
}
