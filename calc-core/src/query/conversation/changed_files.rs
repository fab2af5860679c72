//! The files that a session changed, and whether they are committed.

use crate::base::text;
use crate::domain::conversation::storage::Conversation;
use crate::kernel::reader::Reader;
use crate::{SessionEntryKind, SessionTurn, Span};

/// A command's last write may come just after the time that was recorded for it.
const SLACK: Span = Span::seconds(2);

pub(super) struct ChangedFile {
    pub path: String,
    /// `None` if git cannot be asked from here.
    pub is_committed: Option<bool>,
    /// No tool reported it: git has it as changed, and it was written while the session ran.
    pub is_inferred: bool,
}

/// The files that its edit tools changed, the latest first, and then those that its commands may have.
pub(super) fn changed_files(
    reader: &Reader,
    conversation: &Conversation,
    turns: &[SessionTurn],
) -> Vec<ChangedFile> {
    let texts =
        |kind| turns.iter().flat_map(move |turn| turn.of_kind(kind)).rev().map(|entry| &entry.text);
    let mut paths = Vec::new();
    text::add_new(&mut paths, texts(SessionEntryKind::Edit).cloned());
    let (reported, has_commands) = (paths.len(), texts(SessionEntryKind::Command).next().is_some());
    let workspace = reader.workspace;
    let is_here = conversation.worktree == workspace.worktree();
    let git = workspace.repository().filter(|_| is_here && (reported > 0 || has_commands));
    let uncommitted = git.and_then(|git| git.uncommitted().ok());
    let committed = git.zip(conversation.base.as_deref()).and_then(|(git, base)| {
        let head = git.head().ok()?.filter(|head| head != base)?;
        git.changed_files(Some(base), &head).ok()
    });
    let during = conversation.started_at..=conversation.updated_at.plus(SLACK);
    let is_from_session = |path: &&String| match workspace.modified(path) {
        Some(at) => during.contains(&at),
        // A deleted file has no time.
        None => texts(SessionEntryKind::Command).any(|command| command.contains(*path)),
    };
    let candidates = uncommitted.iter().chain(&committed).flatten().filter(|_| has_commands);
    text::add_new(&mut paths, candidates.filter(is_from_session).cloned());
    let describe = |(place, path): (usize, String)| {
        let is_in = |files: &Vec<String>| files.contains(&path);
        // An ignored file, and one whose change was undone, is in neither list.
        let is_committed = match (uncommitted.as_ref().map(is_in), committed.as_ref().map(is_in)) {
            (Some(true), _) => Some(false),
            (_, Some(true)) => Some(true),
            _ => None,
        };
        ChangedFile { is_committed, is_inferred: place >= reported, path }
    };
    paths.into_iter().enumerate().map(describe).collect()
}
