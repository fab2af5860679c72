//! Delivering mail. A message is marked as delivered only after it was written out whole, and the
//! agent's delivery lock is held from before the one until after the other. So a failure may repeat
//! a message but never loses it, and two sessions of an agent do not both get it.

use calc_core::{Error, ErrorCode, Inbox, MarkDelivered, Message, MessageList, Result};

use super::{App, Runnable, WriteOut, log};

impl Runnable for Inbox {
    fn run_in(self, app: &App, write_out: WriteOut<MessageList>) -> Result<MessageList> {
        let mut offered = Vec::new();
        let result = app.store.deliver(&self, |unread| {
            offered = unread.messages.iter().map(|message| message.id.clone()).collect();
            write_out(unread)
        });
        if !self.peek {
            app.log_delivery(&offered, result.as_ref().err());
        }
        result
    }
}

impl App {
    /// Writes out a request. If it has been answered, that delivers the replies that it holds.
    pub fn deliver_answer(
        &self,
        request: &Message,
        write_out: impl FnMut() -> Result<()>,
    ) -> Result<()> {
        let mut replies: Vec<_> = request.replies.iter().map(|reply| reply.id.clone()).collect();
        if replies.is_empty() {
            replies.extend(request.answer.clone());
        }
        self.deliver_replies(&replies, write_out)
    }

    /// Writes out a result that holds these replies, which delivers them.
    pub(crate) fn deliver_replies(
        &self,
        replies: &[String],
        mut write_out: impl FnMut() -> Result<()>,
    ) -> Result<()> {
        if replies.is_empty() {
            return write_out();
        }
        let mut deliver = || {
            let written = write_out();
            // If marking fails the inbox repeats the reply, which is no failure of the request.
            let marked = written.clone().and_then(|()| self.mark_delivered(replies));
            self.log_delivery(replies, marked.as_ref().err());
            written
        };
        // The asker gets its reply even if the lock cannot be had.
        self.store.while_delivering(|| Ok(deliver())).unwrap_or_else(|_| deliver())
    }

    /// Delivers the part of the caller's mail that there is room for. `write_out` is called once,
    /// and returns the ids of the messages that it wrote whole. It gets `None` if another process
    /// is delivering to this agent and does not finish within the store's lock timeout.
    pub(crate) fn deliver_some(
        &self,
        mut write_out: impl FnMut(Option<Vec<Message>>) -> Result<Vec<String>>,
    ) -> Result<()> {
        let unread = || self.store.run(Inbox::new().peek(true)).map(|list| list.messages);
        if unread()?.is_empty() {
            return write_out(Some(Vec::new())).map(drop);
        }
        let mut deliver = || {
            // Another session of the agent may have been quicker, so look again under the lock.
            let written = write_out(Some(unread()?))?;
            let marked = self.mark_delivered(&written);
            self.log_delivery(&written, marked.as_ref().err());
            marked
        };
        match self.store.while_delivering(|| Ok(deliver())) {
            Err(error) if error.code == ErrorCode::Busy => {
                tracing::info!("mail stays queued: another process is delivering to this agent");
                write_out(None).map(drop)
            }
            delivered => delivered?,
        }
    }

    fn mark_delivered(&self, ids: &[String]) -> Result<()> {
        if ids.is_empty() {
            return Ok(());
        }
        self.without_key(|store| store.run(MarkDelivered::new(ids)).map(drop))
    }

    fn log_delivery(&self, ids: &[String], error: Option<&Error>) {
        let to = self.store.actor().name();
        match error {
            _ if ids.is_empty() => {}
            None => tracing::info!(to, ids = ids.join(","), "mail delivered"),
            Some(error) => {
                tracing::warn!(
                    to,
                    ids = ids.join(","),
                    error = log::cause(error),
                    "mail stays queued"
                )
            }
        }
    }
}
