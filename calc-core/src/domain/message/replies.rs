//! Collecting the replies to a request.

use super::record::{MessageRecord, thread_of};
use super::{Message, MessageKind, MessageReply, MessageState, Outcome};
use crate::Result;
use crate::domain::session;
use crate::kernel::reader::{Named, Reader};

impl MessageRecord {
    /// The replies to this very message, oldest first.
    pub fn replies(&self, reader: &Reader) -> Result<Vec<Self>> {
        let thread = thread_of(self.thread.as_ref().unwrap_or(&self.uid));
        let mut replies = reader.list::<Self>(&thread).all()?;
        replies
            .retain(|it| it.kind == MessageKind::Reply && it.reply_to.as_ref() == Some(&self.uid));
        Ok(replies)
    }
}

/// Those of a request's recipients that are running, or all of them if none is known to be.
pub(crate) fn awaited(reader: &Reader, recipients: &[String]) -> Result<Vec<String>> {
    let active = session::list_agents(reader)?.into_iter().filter(|agent| agent.active);
    let running: Vec<_> =
        active.map(|agent| agent.handle).filter(|handle| recipients.contains(handle)).collect();
    Ok(if running.is_empty() { recipients.to_vec() } else { running })
}

/// How far a request has got.
pub(crate) struct Collected {
    pub request: Message,
    /// The awaited handles that have not replied.
    pub missing: Vec<String>,
    /// There is nothing more to wait for.
    pub is_over: bool,
}

/// With no `awaited` handles, the first reply is enough, and `replies` is left empty.
pub(crate) fn collect(
    reader: &Reader,
    id: &str,
    awaited: Option<&Vec<String>>,
) -> Result<Collected> {
    let record = reader.find::<MessageRecord>(id)?;
    let replies = if awaited.is_some() { record.replies(reader)? } else { Vec::new() };
    let (mut request, mut missing) = (record.view(reader)?, awaited.cloned().unwrap_or_default());
    if awaited.is_some() {
        // Whoever has read it is running.
        crate::base::text::add_new(&mut missing, request.delivered_to.clone());
    }
    for reply in replies {
        let Some(outcome) = reply.outcome.filter(|it| *it != Outcome::Acknowledged) else {
            continue;
        };
        // Any session of an agent may answer what was sent to the agent.
        let agent = session::identity_of(reader, &reply.from)?.agent;
        missing.retain(|name| *name != reply.from && !(*name == agent && request.to == agent));
        let (id, MessageRecord { from, text, payload, .. }) = (reply.id(), reply);
        request.replies.push(MessageReply { id, from, outcome, text, payload });
    }
    let is_over = request.deadline.is_some_and(|deadline| deadline <= reader.now)
        || (request.state == MessageState::Answered && missing.is_empty());
    Ok(Collected { request, missing, is_over })
}
