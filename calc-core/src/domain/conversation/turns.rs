//! Putting a conversation's entries into turns.

use super::{SessionEntry, SessionEntryKind, SessionTurn};

/// Sorts by time, since a transcript may be read after a later hook, and starts a turn at each
/// prompt. What came before the first prompt belongs to the first turn.
pub(crate) fn turns(
    entries: impl IntoIterator<Item = SessionEntry>,
    first: u64,
) -> Vec<SessionTurn> {
    let mut entries: Vec<SessionEntry> = entries.into_iter().collect();
    entries.sort_by_key(|entry| entry.at);
    let (mut turns, mut prompts): (Vec<SessionTurn>, _) = (Vec::new(), 0);
    for entry in entries {
        let is_prompt = entry.kind == SessionEntryKind::Prompt;
        prompts += u64::from(is_prompt);
        match turns.last_mut().filter(|_| !is_prompt || prompts == 1) {
            Some(turn) => turn.entries.push(entry),
            None => {
                turns.push(SessionTurn { number: first + turns.len() as u64, entries: vec![entry] })
            }
        }
    }
    turns
}

impl SessionTurn {
    /// What the person asked.
    pub(crate) fn request(&self) -> Option<&SessionEntry> {
        self.of_kind(SessionEntryKind::Prompt).find(|prompt| !prompt.automatic)
    }

    pub(crate) fn of_kind(
        &self,
        kind: SessionEntryKind,
    ) -> impl DoubleEndedIterator<Item = &SessionEntry> {
        self.entries.iter().filter(move |entry| entry.kind == kind)
    }

    /// What the agent said about the work, without its answer to a reminder. An edit after a
    /// reminder shows that it went back to the work.
    pub(crate) fn replies(&self) -> impl DoubleEndedIterator<Item = &SessionEntry> {
        let (mut replies, mut is_reminded) = (Vec::new(), false);
        for entry in &self.entries {
            match entry.kind {
                SessionEntryKind::Reminder => is_reminded = true,
                SessionEntryKind::Edit => is_reminded = false,
                SessionEntryKind::Reply if !is_reminded => replies.push(entry),
                _ => {}
            }
        }
        replies.into_iter()
    }
}
