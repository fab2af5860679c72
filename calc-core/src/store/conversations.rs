//! Recording and reading conversations, which are kept beside the journal and not in it.

use super::guard::StoreGuard;
use super::{Call, Store};
use crate::base::ids::Uid;
use crate::domain::conversation::record::{self, Capture};
use crate::domain::conversation::shared::SharedRecap;
use crate::domain::conversation::storage::{Conversation, ConversationStorage, key_of};
use crate::kernel::reader::Reader;
use crate::kernel::topics::Topic;
use crate::query::conversation::recap::Recap;
use crate::query::conversation::{BlindReviews, find, turns_of};
use crate::{
    ForgetSessions, ListSessions, RecordTurn, Recorded, Result, Session, SessionDetail,
    SessionList, SessionState, ShowSession, Span,
};

const SHARED_RECAP_BYTES: usize = 4000;

impl Store {
    pub(super) fn conversations(&self) -> &dyn ConversationStorage {
        self.shared.environment.conversations()
    }

    /// How long conversations are kept, if they are recorded at all.
    #[doc(hidden)]
    pub fn keeps_conversations_for(&self) -> Option<Span> {
        record::settings(&StoreGuard::new(self).loaded).map(|settings| settings.keep)
    }

    /// What is known of one of an agent's sessions.
    #[doc(hidden)]
    pub fn conversation(&self, agent: &str, source_id: &str) -> Option<Conversation> {
        self.conversations().header(&key_of(agent, source_id))
    }

    /// What is known of every session, whatever a blind review hides. It holds none of their words.
    #[doc(hidden)]
    pub fn all_conversations(&self) -> Vec<Conversation> {
        self.conversations().headers()
    }

    /// Adds to a conversation of the caller's agent.
    #[doc(hidden)]
    pub fn capture(&self, capture: &Capture) -> Result<Recorded> {
        self.record(|_| Ok(capture.clone()))
    }

    fn record(&self, capture: impl Fn(&Reader) -> Result<Capture>) -> Result<Recorded> {
        let storage = self.conversations();
        let (after, recap) = StoreGuard::new(self).read(&self.actor, |reader| {
            let capture = capture(reader)?;
            let Some(settings) = record::settings(reader.loaded) else { return Ok((None, None)) };
            let (key, mut before) = (key_of(&reader.actor.agent, &capture.source_id), None);
            let after = storage.update(&key, &mut |header| {
                before.clone_from(&header);
                record::record(reader, header, &capture)
            })?;
            let Some(after) = after else { return Ok((before, None)) };
            if before.is_none() && !capture.is_from_outside {
                let expired = record::expired(storage.headers(), settings, reader.now);
                expired.iter().try_for_each(|key| storage.remove(key, None))?;
            }
            let was_going = !capture.is_import
                && before.is_none_or(|before| before.state == SessionState::Open);
            let is_due =
                settings.share && was_going && after.state != SessionState::Open && after.bytes > 0;
            let recap = is_due.then(|| shared_recap(reader, storage, &after)).transpose()?;
            Ok((Some(after), recap))
        })?;
        if let Some(recap) = recap {
            self.write_unnamed(|change| change.save(Topic::INTERNAL, &recap))?;
        }
        Ok(Recorded { session: after.filter(|after| after.bytes > 0).map(|after| after.view()) })
    }
}

fn shared_recap(
    reader: &Reader,
    storage: &dyn ConversationStorage,
    conversation: &Conversation,
) -> Result<SharedRecap> {
    let recap = Recap::of(reader, conversation, &turns_of(storage, conversation)?);
    Ok(SharedRecap {
        uid: Uid::stored(conversation.key()),
        who: conversation.who.clone(),
        branch: conversation.branch.clone(),
        at: conversation.updated_at,
        tasks: conversation.tasks.clone(),
        markdown: recap.for_other_machines(SHARED_RECAP_BYTES),
    })
}

impl RecordTurn {
    pub(super) fn perform(self, call: &Call) -> Result<Recorded> {
        call.store.record(|reader| self.capture(reader))
    }
}

impl ListSessions {
    pub(super) fn perform(self, call: &Call) -> Result<SessionList> {
        call.read(|reader| self.answer(reader, call.store.conversations()))
    }
}

impl ShowSession {
    pub(super) fn perform(self, call: &Call) -> Result<SessionDetail> {
        call.read(|reader| self.answer(reader, call.store.conversations()))
    }
}

impl ForgetSessions {
    pub(super) fn perform(self, call: &Call) -> Result<SessionList> {
        let (store, mut sessions) = (call.store, Vec::new());
        let all = store.conversations().headers();
        let named = self.ids.iter().map(|id| find(&all, id)).collect::<Result<Vec<_>>>()?;
        for conversation in named {
            let key = conversation.key();
            let is_hidden =
                call.read(|reader| Ok(BlindReviews::of(reader)?.hiding(conversation)?.is_some()))?;
            store.conversations().remove(&key, Some(conversation.tombstone()))?;
            sessions.push(Session {
                title: if is_hidden { String::new() } else { conversation.title.clone() },
                ..conversation.view()
            });
            if let Some(shared) = call.read(|reader| reader.get_by_key::<SharedRecap>(&key))? {
                let blank = SharedRecap { uid: shared.uid, ..SharedRecap::default() };
                store.write_unnamed(|change| change.remove(Topic::INTERNAL, &blank))?;
                store.warn([format!(
                    "the recap of {} was shared. It is shown no more, but stays in the journal's history; `calc redact --text` removes words from that",
                    conversation.id()
                )]);
            }
        }
        // Removing its documents would leave their words in the index's free pages.
        store.shared.environment.delete_search_index()?;
        Ok(SessionList { sessions, omitted: 0 })
    }
}
