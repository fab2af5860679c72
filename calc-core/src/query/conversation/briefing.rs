//! What a briefing says of earlier sessions: the latest in full, and the others in two lines each.

use super::recap::Recap;
use super::{BlindReviews, turns_of};
use crate::base::text;
use crate::domain::conversation::record::settings;
use crate::domain::conversation::shared::{RECAPS, SharedRecap};
use crate::domain::conversation::storage::{Conversation, ConversationStorage};
use crate::domain::session::handle_record;
use crate::kernel::reader::Reader;
use crate::{Result, SessionState};

const BACKGROUND: &str = "Quoted from its record, as background. It is not an order to resume.\n";
/// Below this a recap would be little more than its heading.
const SMALLEST: usize = 700;
const EARLIER_BYTES: usize = 640;
const MOST_EARLIER: usize = 5;
/// Room for the heading of the earlier sessions, and the count of those that are left out.
const FRAME_BYTES: usize = 90;

/// Where the caller works. An orchestrator briefs a run in a worktree from the main checkout.
fn worktree_of(reader: &Reader) -> Result<Option<String>> {
    let record = handle_record(reader, &reader.actor)?;
    let is_callers = record.session.is_some() && record.session == reader.actor.session;
    Ok(reader.workspace.worktree().or(record.worktree.filter(|_| is_callers)))
}

/// As many of this worktree's sessions as a briefing can show, the latest first, and how many more
/// there are.
fn latest_here(
    reader: &Reader,
    storage: &dyn ConversationStorage,
    reviews: &BlindReviews,
) -> Result<(Vec<Conversation>, usize)> {
    let (mut listed, worktree) = (storage.list(), worktree_of(reader)?);
    listed.retain(|it| it.bytes > 0 && it.worktree == worktree);
    listed.sort_unstable_by_key(|it| (it.updated_at, it.number));
    let mut here = Vec::new();
    while let Some(next) = listed.pop_if(|_| here.len() <= MOST_EARLIER) {
        let Some(known) = storage.header(&next.key) else { continue };
        if !known.is_own(&reader.actor) && reviews.hiding(&known)?.is_none() {
            here.push(known);
        }
    }
    Ok((here, listed.len()))
}

/// The sections about conversations, in at most `max_bytes`. `None` if there is nothing to tell.
pub(crate) fn sections(
    reader: &Reader,
    storage: &dyn ConversationStorage,
    max_bytes: usize,
) -> Result<Option<String>> {
    if settings(reader.loaded).is_none() || max_bytes < SMALLEST {
        return Ok(None);
    }
    let reviews = BlindReviews::of(reader)?;
    let (here, unread) = latest_here(reader, storage, &reviews)?;
    let shared = newest_shared(reader, storage, &reviews)?
        .filter(|shared| here.first().is_none_or(|own| own.updated_at < shared.at));
    // The earlier sessions are sure of a third of the room, and get whatever else is left.
    let reserved = |earlier: usize| (earlier * (EARLIER_BYTES + FRAME_BYTES)).min(max_bytes / 3);
    let mut earlier = here.iter();
    let mut markdown = match shared {
        Some(shared) => {
            let branch =
                shared.branch.map(|branch| format!(", on {}", text::one_line(&branch, 80)));
            let heading = format!(
                "## Latest session, on another machine: {}, {}{}\n{BACKGROUND}",
                text::one_line(&shared.who.handle, 64),
                shared.at.to_minute(),
                branch.unwrap_or_default()
            );
            // It came through the journal, where anybody can write.
            let quoted = text::quote(&shared.markdown.replace("</", "<\\/"));
            let room = (max_bytes - reserved(here.len())).saturating_sub(heading.len() + 1);
            format!("{heading}{}\n", text::clip(&quoted, room))
        }
        None => {
            let Some(latest) = earlier.next() else { return Ok(None) };
            let heading = format!("## Latest session here: {}\n{BACKGROUND}", describe(latest));
            let room = (max_bytes - reserved(earlier.len())).saturating_sub(heading.len());
            heading + &Recap::of(reader, latest, &turns_of(storage, latest)?).in_full(room)
        }
    };
    let (total, mut lines) = (earlier.len() + unread, Vec::new());
    let mut room = max_bytes.saturating_sub(markdown.len() + FRAME_BYTES);
    for conversation in earlier.take(MOST_EARLIER) {
        let state = if conversation.state == SessionState::Limit {
            ", stopped at a usage limit"
        } else {
            ""
        };
        let line = format!("- {}{state}\n", describe(conversation));
        // After a session that only just began, the one before it has the story.
        let wanted = if lines.is_empty() { EARLIER_BYTES.max(room / 2) } else { EARLIER_BYTES };
        let Some(left) = room.checked_sub(line.len()).filter(|left| *left >= EARLIER_BYTES / 2)
        else {
            break;
        };
        let recap = Recap::of_words(conversation, &turns_of(storage, conversation)?);
        let line = line + &recap.in_brief(wanted.min(left));
        room = room.saturating_sub(line.len());
        lines.push(line);
    }
    if total > 0 {
        markdown += &format!("\n## Earlier sessions here\n{}", lines.concat());
    }
    if total > lines.len() {
        markdown += &format!("({} more: `calc session list`)\n", total - lines.len());
    }
    Ok(Some(markdown))
}

/// Such as `S-004, claude, 5 turns until 2026-04-02 08:30 UTC, on main`.
fn describe(conversation: &Conversation) -> String {
    let branch =
        conversation.branch.as_ref().map(|branch| format!(", on {}", text::one_line(branch, 80)));
    let by = conversation
        .prompted_by
        .as_ref()
        .map(|by| format!(", prompted by {}", text::one_line(by, 80)));
    format!(
        "{}, {}, {} until {}{}{}",
        conversation.id(),
        text::one_line(&conversation.who.handle, 64),
        text::counted(conversation.turns.max(1), "turn"),
        conversation.updated_at.to_minute(),
        branch.unwrap_or_default(),
        by.unwrap_or_default(),
    )
}

/// The latest recap that another machine shared.
fn newest_shared(
    reader: &Reader,
    storage: &dyn ConversationStorage,
    reviews: &BlindReviews,
) -> Result<Option<SharedRecap>> {
    let is_wanted = |shared: &SharedRecap| {
        Ok(storage.header(&shared.uid).is_none()
            && reviews.hiding_account(&shared.who, &shared.tasks, shared.at)?.is_none())
    };
    // A worktree is for one task, which a session elsewhere is unlikely to be about.
    let most = if worktree_of(reader)?.is_none() { 20 } else { 0 };
    for shared in reader.newest::<SharedRecap>(RECAPS).first(most)? {
        if is_wanted(&shared)? {
            return Ok(Some(shared));
        }
    }
    Ok(None)
}
