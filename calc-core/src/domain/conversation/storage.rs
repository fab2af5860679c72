//! What keeps conversations: a header for each, and its entries in the order that they arrived.

use std::collections::BTreeMap;
use std::sync::Mutex;

use serde::{Deserialize, Serialize};

use super::{Session, SessionEntry, SessionState};
use crate::base::actor::Identity;
use crate::base::ids::{self, Uid};
use crate::base::{locked, text};
use crate::domain::usage::Spell;
use crate::{Result, Timestamp};

pub(crate) const PREFIX: char = 'S';

/// All that is known of a conversation apart from its entries.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Conversation {
    /// The agent's own id for the session.
    pub source_id: String,
    /// Zero until it has an entry.
    pub(crate) number: u64,
    pub(crate) who: Identity,
    pub(crate) title: String,
    /// Whether it is over, and why.
    pub state: SessionState,
    /// Since when.
    pub state_at: Timestamp,
    /// What the CLI said when it stopped.
    pub notice: Option<String>,
    /// The linked worktree that it ran in.
    pub worktree: Option<String>,
    pub(crate) branch: Option<String>,
    /// The commit that was checked out when it began.
    pub(crate) base: Option<String>,
    pub(crate) started_at: Timestamp,
    /// When its last entry was made.
    pub updated_at: Timestamp,
    pub(crate) turns: u64,
    pub(crate) tokens: u64,
    /// When those were used, and on what.
    pub(crate) spells: Vec<Spell>,
    /// The task that it was doing when it last used any.
    pub(crate) doing: Option<Uid>,
    /// The size of its entries.
    pub(crate) bytes: u64,
    /// The tasks that its handle held while it spoke.
    pub(crate) tasks: Vec<Uid>,
    /// Who wrote its prompts, if not the person.
    pub(crate) prompted_by: Option<String>,
    /// Its CLI's transcript, and how far that has been read.
    pub transcript: Option<TranscriptCursor>,
    pub(crate) recent: Recent,
    /// Only this header is left, so that the session is not read from its transcript again.
    pub forgotten: bool,
}

/// A place in a CLI's transcript.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TranscriptCursor {
    /// The name of the CLI that writes it.
    pub cli: String,
    /// The file.
    pub path: String,
    /// The bytes that have been read.
    pub offset: u64,
    /// Whether any line of it was understood.
    pub is_understood: bool,
    /// The transcripts of its subagents, each with the bytes that have been read.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub subagents: BTreeMap<String, u64>,
}

/// Hashes of the latest entries, by which a second report of one is recognised.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Recent {
    /// Reported by a hook, and not yet found in the transcript.
    pub from_hooks: Vec<u32>,
    /// The other way round.
    pub from_transcript: Vec<u32>,
    /// The keys of transcript lines, which some CLIs write more than once.
    pub keys: Vec<u32>,
}

/// The name that a conversation is stored under.
pub(crate) fn key_of(agent: &str, source_id: &str) -> String {
    text::content_key(&[agent, source_id])
}

impl Conversation {
    /// Whether anything that was said or done is kept.
    pub fn has_entries(&self) -> bool {
        self.bytes > 0
    }

    pub(crate) fn key(&self) -> String {
        key_of(&self.who.agent, &self.source_id)
    }

    /// Such as `S-001`.
    pub fn id(&self) -> String {
        ids::display(PREFIX, self.number)
    }

    /// The agent whose session it is.
    pub fn agent(&self) -> &str {
        &self.who.agent
    }

    /// Whether it is of this agent or handle.
    pub fn is_of(&self, name: &str) -> bool {
        self.who.answers_to(name)
    }

    /// Whether it is the one that `actor` is having.
    pub(crate) fn is_own(&self, actor: &Identity) -> bool {
        actor.session.is_some()
            && (&self.who.agent, &self.who.session) == (&actor.agent, &actor.session)
    }

    /// What is left of it once it is forgotten.
    pub(crate) fn tombstone(&self) -> Self {
        let (source_id, who) = (self.source_id.clone(), self.who.clone());
        Self {
            source_id,
            who,
            number: self.number,
            updated_at: self.updated_at,
            tokens: self.tokens,
            spells: self.spells.clone(),
            forgotten: true,
            ..Self::default()
        }
    }

    pub(crate) fn view(&self) -> Session {
        Session {
            id: self.id(),
            agent: self.who.agent.clone(),
            handle: self.who.handle.clone(),
            title: self.title.clone(),
            state: self.state,
            worktree: self.worktree.clone(),
            branch: self.branch.clone(),
            started_at: self.started_at,
            updated_at: self.updated_at,
            turns: self.turns,
            tokens: self.tokens,
        }
    }
}

/// What conversations are chosen by, which is quicker to read for all of them than their headers.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Listed {
    pub key: String,
    pub number: u64,
    pub is_open: bool,
    pub updated_at: Timestamp,
    /// The later of its last entry and the last tokens that it spent.
    pub used_at: Timestamp,
    pub bytes: u64,
    pub worktree: Option<String>,
}

impl From<&Conversation> for Listed {
    fn from(header: &Conversation) -> Self {
        Self {
            key: header.key(),
            number: header.number,
            is_open: header.state == SessionState::Open && !header.forgotten,
            updated_at: header.updated_at,
            used_at: header
                .updated_at
                .max(header.spells.last().map(|it| it.at).unwrap_or_default()),
            bytes: header.bytes,
            worktree: header.worktree.clone(),
        }
    }
}

/// Is given the header as it stands. Returns the new one with the entries to add, or nothing.
pub(crate) type Update<'a> =
    &'a mut dyn FnMut(Option<Conversation>) -> Result<Option<(Conversation, Vec<SessionEntry>)>>;

/// Entries, each with its offset, and the offset after the last.
pub(crate) type Entries = (Vec<(u64, SessionEntry)>, u64);

pub(crate) trait ConversationStorage: Send + Sync {
    fn header(&self, key: &str) -> Option<Conversation>;

    /// Every header, forgotten ones too, in no order.
    fn headers(&self) -> Vec<Conversation>;

    /// Every conversation, forgotten ones too, in no order.
    fn list(&self) -> Vec<Listed> {
        self.headers().iter().map(Listed::from).collect()
    }

    /// The headers of those that are going on, in no order.
    fn open(&self) -> Vec<Conversation> {
        self.headers().into_iter().filter(|header| Listed::from(header).is_open).collect()
    }

    /// Changes one conversation while nobody else can. A new one gets a number that none has had.
    fn update(&self, key: &str, update: Update) -> Result<Option<Conversation>>;

    /// The entries from an offset that an earlier call gave, or from 0.
    fn entries(&self, key: &str, from: u64) -> Result<Entries>;

    /// Deletes the entries, and puts `left` in the place of the header.
    fn remove(&self, key: &str, left: Option<Conversation>) -> Result<()>;

    /// The keys of those that have changed since they were last passed to `mark_indexed`.
    fn unindexed(&self) -> Vec<String> {
        Vec::new()
    }

    /// The saved search index has the conversation up to `offset`.
    fn mark_indexed(&self, _key: &str, _offset: u64) {}
}

/// The conversations of a store that has no folder.
#[derive(Default)]
pub(crate) struct MemoryStorage(Mutex<Kept>);

#[derive(Default)]
struct Kept {
    conversations: BTreeMap<String, (Conversation, Vec<SessionEntry>)>,
    last_number: u64,
}

impl ConversationStorage for MemoryStorage {
    fn header(&self, key: &str) -> Option<Conversation> {
        locked(&self.0).conversations.get(key).map(|(header, _)| header.clone())
    }

    fn headers(&self) -> Vec<Conversation> {
        locked(&self.0).conversations.values().map(|(header, _)| header.clone()).collect()
    }

    fn update(&self, key: &str, update: Update) -> Result<Option<Conversation>> {
        let mut kept = locked(&self.0);
        let before = kept.conversations.get(key).map(|(header, _)| header.clone());
        let Some((mut header, added)) = update(before)? else { return Ok(None) };
        if header.number == 0 && header.bytes > 0 {
            kept.last_number += 1;
            header.number = kept.last_number;
        }
        let (stored, entries) = kept.conversations.entry(key.to_owned()).or_default();
        stored.clone_from(&header);
        entries.extend(added);
        Ok(Some(header))
    }

    fn entries(&self, key: &str, from: u64) -> Result<Entries> {
        let kept = locked(&self.0);
        let all = kept.conversations.get(key).map_or(&[][..], |(_, entries)| entries);
        Ok(((0..).zip(all.iter().cloned()).skip(from as usize).collect(), all.len() as u64))
    }

    fn remove(&self, key: &str, left: Option<Conversation>) -> Result<()> {
        let conversations = &mut locked(&self.0).conversations;
        conversations.remove(key);
        conversations.extend(left.map(|header| (key.to_owned(), (header, Vec::new()))));
        Ok(())
    }
}
