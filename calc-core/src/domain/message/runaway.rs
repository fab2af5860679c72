//! Agents that answer each other without end.
//!
//! `hop_limit` ends a chain of replies, but plain messages are in no chain. So they are judged by
//! their rate: how often the sender has written after another agent wrote to it.

use super::record::{MESSAGES, MessageRecord};
use super::{EVERYONE, MessageKind};
use crate::base::text;
use crate::domain::concern::{self, ConcernRecord, RUNAWAYS};
use crate::domain::session;
use crate::kernel::change::Change;
use crate::kernel::reader::{Named, Reader};
use crate::kernel::topics::Topic;
use crate::{Result, Span};

const WINDOW: Span = Span::minutes(20);
/// A circle of up to this many agents is found.
const MAX_CIRCLE: usize = 8;

/// Whether a message that is about to be saved must wake nobody. The first time that it is so for
/// its sender, that is put to a person.
pub(super) fn is_runaway(change: &mut Change, message: &MessageRecord) -> Result<bool> {
    // A reply is left to `hop_limit`, and a script needs no waking.
    let is_agent = change.config().agent_named(&change.actor.agent).is_some();
    if !is_agent || message.kind == MessageKind::Reply || !is_talk(change, message) {
        return Ok(false);
    }
    let open = change.list::<ConcernRecord>(RUNAWAYS).all()?;
    let concern = match open.into_iter().find(|open| open.talkers.contains(&message.from)) {
        Some(open) => open,
        None => {
            let limit = change.config().settings.talk_limit;
            let Some(talkers) = circle(change, message, limit as usize)? else { return Ok(false) };
            let text = format!("{} keep answering each other", talkers.join(", "));
            let reason = format!(
                "over {limit} rounds in {WINDOW}; their messages are stored, but wake nobody"
            );
            let concern = ConcernRecord { talkers, ..concern::draft(change, &text, &reason)? };
            change.save(Topic::CONCERN_RAISED, &concern)?;
            concern
        }
    };
    change.warn(format!(
        "{}, so this message is stored but wakes nobody until a person dismisses {}. Stop answering \
         unless you have something new.",
        concern.text,
        concern.id()
    ));
    Ok(true)
}

/// Whether it is addressed to an agent that it could wake.
fn is_talk(reader: &Reader, message: &MessageRecord) -> bool {
    message.kind != MessageKind::Discovery
        && message.outcome != Some(super::Outcome::Acknowledged)
        && !message.is_consultation()
        && !is_person(reader, &message.to)
}

fn is_person(reader: &Reader, name: &str) -> bool {
    session::identity_of(reader, name).is_ok_and(|who| who.is_person())
}

/// The agents that go round with the sender, if it has answered more than `limit` times lately.
fn circle(reader: &Reader, message: &MessageRecord, limit: usize) -> Result<Option<Vec<String>>> {
    let since = reader.now.minus(WINDOW);
    let is_for_sender =
        |earlier: &MessageRecord| earlier.to == EVERYONE || reader.actor.answers_to(&earlier.to);
    let (mut answers, mut has_written, mut recent) = (0, true, Vec::new());
    for earlier in reader.newest::<MessageRecord>(MESSAGES).take((limit + 1) * MAX_CIRCLE) {
        let earlier = earlier?;
        let is_own = earlier.from == message.from;
        // The count starts anew when a person speaks, or has dismissed an earlier runaway. One that
        // only adds to the sender's last message is no answer.
        let is_break = is_person(reader, &earlier.from)
            || (is_own && earlier.quiet)
            || (is_own && earlier.number + 1 == message.number);
        if is_break || earlier.at < since || answers > limit {
            break;
        } else if !is_talk(reader, &earlier) {
            continue;
        } else if is_own {
            has_written = true;
        } else if is_for_sender(&earlier) && std::mem::take(&mut has_written) {
            answers += 1;
        }
        recent.push(earlier);
    }
    if answers <= limit {
        return Ok(None);
    }
    // An agent that joined in once or twice is not part of it.
    let is_regular =
        |name: &&String| recent.iter().filter(|it| it.from == **name).count() > limit / 2;
    let mut talkers = vec![message.from.clone()];
    text::add_new(&mut talkers, recent.iter().map(|it| &it.from).filter(is_regular).cloned());
    talkers.sort();
    Ok(Some(talkers))
}
