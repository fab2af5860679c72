//! Reading conversations: the list, one session, and what a briefing says of them.

use crate::base::actor::Identity;
use crate::base::ids::{self, Uid};
use crate::base::text;
use crate::domain::conversation::storage::{Conversation, ConversationStorage, PREFIX};
use crate::domain::conversation::turns::turns;
use crate::domain::task::record::TaskRecord;
use crate::domain::{review, task};
use crate::kernel::reader::{Named, Reader, row_limit};
use crate::{
    Error, ErrorCode, ListSessions, Result, SessionDetail, SessionList, SessionTurn, ShowSession,
    TaskStatus, Timestamp,
};

pub(crate) mod briefing;
mod changed_files;
mod cues;
pub(crate) mod recap;

const RECAP_BYTES: usize = 8000;
const PAGE_BYTES: usize = 12_000;

/// The tasks in review, by which a conversation may be kept from the reader.
pub(crate) struct BlindReviews<'a> {
    reader: &'a Reader<'a>,
    tasks: Vec<TaskRecord>,
}

impl<'a> BlindReviews<'a> {
    pub fn of(reader: &'a Reader<'a>) -> Result<Self> {
        let tasks = task::tasks_with_status(reader, TaskStatus::Review).collect::<Result<_>>()?;
        Ok(Self { reader, tasks })
    }

    /// The task whose review keeps the conversation from the reader, if there is one.
    pub fn hiding(&self, conversation: &Conversation) -> Result<Option<String>> {
        self.hiding_account(&conversation.who, &conversation.tasks, conversation.updated_at)
    }

    /// A conversation is hidden whole, since work is discussed before its task is claimed.
    fn hiding_account(
        &self,
        who: &Identity,
        held: &[Uid],
        until: Timestamp,
    ) -> Result<Option<String>> {
        for task in &self.tasks {
            let is_by_author = task.owner.as_ref().is_some_and(|author| {
                let may_be_the_session = author.session.is_none() && until >= task.created_at;
                author.agent == who.agent && (author.session == who.session || may_be_the_session)
            });
            if (is_by_author || held.contains(&task.uid))
                && review::is_blind_to(self.reader, &task.uid, &who.handle)?
            {
                return Ok(Some(task.id()));
            }
        }
        Ok(None)
    }

    /// The conversations that have entries and are not hidden, the one that was active last first.
    fn visible(&self, storage: &dyn ConversationStorage) -> Result<Vec<Conversation>> {
        let mut visible = Vec::new();
        for conversation in storage.headers().into_iter().filter(|known| known.bytes > 0) {
            if self.hiding(&conversation)?.is_none() {
                visible.push(conversation);
            }
        }
        visible.sort_by_key(|known| std::cmp::Reverse((known.updated_at, known.number)));
        Ok(visible)
    }
}

/// The conversation that a typed id names.
pub(crate) fn find<'a>(all: &'a [Conversation], typed: &str) -> Result<&'a Conversation> {
    let id = ids::canonical(PREFIX, typed);
    let is_meant = |known: &&Conversation| known.bytes > 0 && Some(known.id()) == id;
    all.iter().find(is_meant).ok_or_else(|| {
        let id = id.clone().unwrap_or_else(|| format!("{:?}", text::clip(typed, 80)));
        Error::new(
            ErrorCode::NotFound,
            format!("there is no session {id}"),
            "`calc session list` shows the ids.",
        )
    })
}

pub(crate) fn turns_of(
    storage: &dyn ConversationStorage,
    conversation: &Conversation,
) -> Result<Vec<SessionTurn>> {
    let (entries, _) = storage.entries(&conversation.key(), 0)?;
    Ok(turns(entries.into_iter().map(|(_, entry)| entry), 1))
}

impl ListSessions {
    pub(crate) fn answer(
        &self,
        reader: &Reader,
        storage: &dyn ConversationStorage,
    ) -> Result<SessionList> {
        let mut all = BlindReviews::of(reader)?.visible(storage)?;
        all.retain(|known| {
            self.agent.as_ref().is_none_or(|name| known.is_of(&name.to_lowercase()))
        });
        let sessions: Vec<_> =
            all.iter().take(row_limit(self.limit, self.all)).map(Conversation::view).collect();
        Ok(SessionList { omitted: (all.len() - sessions.len()) as u64, sessions })
    }
}

impl ShowSession {
    pub(crate) fn answer(
        &self,
        reader: &Reader,
        storage: &dyn ConversationStorage,
    ) -> Result<SessionDetail> {
        let all = storage.headers();
        let conversation = find(&all, &self.id)?;
        if let Some(task) = BlindReviews::of(reader)?.hiding(conversation)? {
            let message = format!(
                "{} is the author's account of {task}, whose review is still blind",
                conversation.id()
            );
            return Err(Error::new(
                ErrorCode::Refused,
                message,
                "It opens at the first finding or verdict.",
            ));
        }
        let (session, all_turns) = (conversation.view(), turns_of(storage, conversation)?);
        let Some(first) = self.turn.or(self.limit.map(|_| 1)) else {
            let recap = recap::Recap::of(reader, conversation, &all_turns).in_full(RECAP_BYTES);
            return Ok(SessionDetail {
                session,
                recap: Some(recap),
                turns: Vec::new(),
                next_turn: None,
            });
        };
        let count = all_turns.len() as u64;
        if first > count {
            let message = format!("{} has {}", session.id, text::counted(count, "turn"));
            return Err(Error::new(
                ErrorCode::NotFound,
                message,
                format!("Ask for a turn from 1 to {count}."),
            ));
        }
        let (mut page, mut bytes): (Vec<SessionTurn>, _) = (Vec::new(), 0);
        for turn in all_turns.into_iter().filter(|turn| turn.number >= first) {
            bytes += turn.entries.iter().map(|entry| 40 + entry.text.len()).sum::<usize>();
            let is_full =
                self.limit.map_or(bytes > PAGE_BYTES, |limit| page.len() >= limit as usize);
            if is_full && !page.is_empty() {
                break;
            }
            page.push(turn);
        }
        let next_turn = page.last().map(|last| last.number + 1).filter(|next| *next <= count);
        Ok(SessionDetail { session, recap: None, turns: page, next_turn })
    }
}
