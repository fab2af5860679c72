//! Recording and reading conversations, which are kept beside the journal and not in it.

use super::guard::StoreGuard;
use super::{Call, Store};
use crate::base::ids::Uid;
use crate::domain::conversation::record::{self, Capture, Observed};
use crate::domain::conversation::shared::SharedRecap;
use crate::domain::conversation::storage::{Conversation, ConversationStorage, key_of};
use crate::domain::session::availability;
use crate::kernel::reader::Reader;
use crate::kernel::topics::Topic;
use crate::query::conversation::recap::Recap;
use crate::query::conversation::{BlindReviews, find, turns_of};
use crate::{
    ForgetSessions, ListSessions, Quota, RecordTurn, Recorded, Result, Session, SessionDetail,
    SessionList, SessionState, ShowSession, ShowUsage, Span, Timestamp, UsageReport,
};

const SHARED_RECAP_BYTES: usize = 4000;
/// The name under which limits and quotas are journalled.
const OBSERVER: &str = "calc";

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

    /// Like [`all_conversations`](Self::all_conversations), for those that are going on.
    #[doc(hidden)]
    pub fn open_conversations(&self) -> Vec<Conversation> {
        self.conversations().open()
    }

    /// Adds to a conversation of the caller's agent, and takes in what it says of that agent's
    /// limit and quota, even if recording is off. Returns the quota as it now stands.
    #[doc(hidden)]
    pub fn capture(&self, capture: &Capture) -> Result<(Recorded, Option<Quota>)> {
        self.record(|_| Ok(capture.clone()))
    }

    /// Takes in what was observed of an agent's limit and quota.
    #[doc(hidden)]
    pub fn observe_agent(&self, agent: &str, observed: &[&Observed]) -> Result<()> {
        let (_, has_changed) = StoreGuard::new(self)
            .read(&self.actor, |reader| availability::after(reader, agent, observed))?;
        if has_changed {
            // Under another name, since a write by the agent would count as a sign of its life.
            self.acting_as(OBSERVER)
                .write_unnamed(|change| availability::observe(change, agent, observed))?;
        }
        Ok(())
    }

    /// Whether a notice still holds: it has not reset, and the agent was not made available since.
    #[doc(hidden)]
    pub fn limit_holds(&self, agent: &str, limit: &availability::Limit) -> Result<bool> {
        self.query(|reader| Ok(availability::of(reader, agent)?.is_bound_by(reader, limit)))
    }

    /// Runs a [`ShowUsage`], in which `day_of` gives the date of each moment.
    #[doc(hidden)]
    pub fn usage_by_days(
        &self,
        input: &ShowUsage,
        day_of: &dyn Fn(Timestamp) -> String,
    ) -> Result<UsageReport> {
        self.query(|reader| input.answer(reader, self.conversations(), day_of))
    }

    fn record(
        &self,
        capture: impl Fn(&Reader) -> Result<Capture>,
    ) -> Result<(Recorded, Option<Quota>)> {
        let (storage, mut quota, mut news) = (self.conversations(), None, None);
        let (after, recap) = StoreGuard::new(self).read(&self.actor, |reader| {
            let (capture, agent) = (capture(reader)?, &reader.actor.agent);
            let (availability, has_changed) = availability::after(reader, agent, &capture.all())?;
            quota = availability.current_quota(reader.now);
            news = has_changed.then(|| (agent.clone(), capture.clone()));
            let Some(settings) = record::settings(reader.loaded) else { return Ok((None, None)) };
            let (key, mut before) = (key_of(&reader.actor.agent, &capture.source_id), None);
            let after = storage.update(&key, &mut |header| {
                before.clone_from(&header);
                record::record(reader, header, &capture)
            })?;
            let Some(after) = after else { return Ok((before, None)) };
            if before.is_none() && !capture.is_from_outside {
                let expired = record::expired(storage.list(), settings, reader.now);
                expired.iter().try_for_each(|key| storage.remove(key, None))?;
            }
            let was_going = !capture.is_import
                && before.is_none_or(|before| before.state == SessionState::Open);
            let is_due =
                settings.share && was_going && after.state != SessionState::Open && after.bytes > 0;
            let recap = is_due.then(|| shared_recap(reader, storage, &after)).transpose()?;
            Ok((Some(after), recap))
        })?;
        if let Some((agent, capture)) = news {
            self.observe_agent(&agent, &capture.all())?;
        }
        if let Some(recap) = recap {
            self.write_unnamed(|change| change.save(Topic::INTERNAL, &recap))?;
        }
        let session = after.filter(|after| after.bytes > 0).map(|after| after.view());
        Ok((Recorded { session }, quota))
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
        call.store.record(|reader| self.capture(reader)).map(|(recorded, _)| recorded)
    }
}

impl ShowUsage {
    pub(super) fn perform(self, call: &Call) -> Result<UsageReport> {
        call.store.usage_by_days(&self, &|time| time.to_string()[..10].to_owned())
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
