//! Working out from this machine's conversations what the author of a summary really did.

use super::checks::{FoundCheck, check_in};
use super::claims::missing_files;
use crate::base::text;
use crate::domain::conversation::storage::{Conversation, ConversationStorage};
use crate::domain::observation::{Activity, Observation};
use crate::domain::task::record::TaskRecord;
use crate::kernel::reader::Reader;
use crate::{Result, SessionEntry, SessionEntryKind as Kind, SessionState, Timestamp};

const MAX_FILES: usize = 500;
const COMMITTING: [&str; 7] = ["commit", "merge", "rebase", "cherry-pick", "revert", "am", "pull"];

/// A summary that is about to be stored.
pub(crate) struct Report<'a> {
    /// The id of the task that it is about, as it was typed.
    pub task: Option<&'a str>,
    pub summary: &'a str,
    /// Files that it names as changed.
    pub files: Vec<&'a str>,
    /// A hook makes it while its agent waits, so git is not asked for the state of the tree.
    pub is_automatic: bool,
    pub is_submit: bool,
}

/// The last check among entries that are in order of time.
fn last_check<'a>(
    entries: impl DoubleEndedIterator<Item = &'a SessionEntry>,
) -> Option<(&'a SessionEntry, FoundCheck)> {
    let mut commands = entries.rev().filter(|entry| entry.kind == Kind::Command);
    commands.find_map(|entry| Some((entry, check_in(&entry.text, entry.exit_code)?)))
}

/// What a recap sets beside a session's last words: its last check, and the files that it says it
/// wrote and that do not exist.
pub(super) fn beside_last_words(
    reader: &Reader,
    conversation: &Conversation,
    turns: &[crate::SessionTurn],
    files: &[&str],
) -> Vec<String> {
    let entries = || turns.iter().flat_map(|turn| &turn.entries);
    let is_here = conversation.worktree == reader.workspace.worktree();
    let check = last_check(entries()).map(|(command, check)| {
        let is_later = |file: &&str| is_here && reader.workspace.modified(file) > Some(command.at);
        let changed = entries().any(|it| it.kind == Kind::Edit && it.at > command.at)
            || files.iter().any(is_later);
        let name = text::quoted(&command.text, 100);
        crate::domain::observation::describe_check(&name, check.passed, changed)
    });
    // On another branch its files are rightly absent.
    let is_on_its_branch =
        is_here && reader.workspace.branch(conversation.worktree.as_deref()) == conversation.branch;
    let reply =
        turns.iter().rev().find_map(|turn| turn.replies().next_back()).filter(|_| is_on_its_branch);
    let missing = reply.into_iter().flat_map(|reply| missing_files(reader.workspace, &reply.text));
    let missing =
        missing.map(|file| format!("there is no such file as {}", text::quoted(&file, 200)));
    check.into_iter().chain(missing).collect()
}

fn edited<'a>(entries: impl IntoIterator<Item = &'a SessionEntry>) -> Vec<String> {
    let (mut files, edits) = (Vec::new(), entries.into_iter().filter(|it| it.kind == Kind::Edit));
    text::add_new(&mut files, edits.map(|edit| edit.text.clone()));
    files.truncate(MAX_FILES);
    files
}

fn entries_since(
    storage: &dyn ConversationStorage,
    conversation: &Conversation,
    since: Timestamp,
) -> Result<impl Iterator<Item = SessionEntry> + use<>> {
    let (entries, _) = storage.entries(&conversation.key(), 0)?;
    Ok(entries.into_iter().map(|(_, entry)| entry).filter(move |entry| entry.at >= since))
}

pub(crate) fn activity(
    reader: &Reader,
    storage: &dyn ConversationStorage,
    report: &Report,
) -> Result<Activity> {
    // The rule itself reports an id that names no task.
    let task = report.task.and_then(|id| reader.find::<TaskRecord>(id).ok());
    let owner = task.as_ref().and_then(|task| task.owner.as_ref()).filter(|_| {
        task.as_ref().is_some_and(|task| task.status != crate::TaskStatus::Review)
            || report.is_automatic
    });
    let (author, here) = (owner.unwrap_or(&reader.actor), reader.workspace.worktree());
    let worktree = match &task {
        Some(task) if author.handle != reader.actor.handle => task.worktree.clone(),
        _ => here.clone(),
    };
    let is_authors = |known: &Conversation| {
        let held_it = task.as_ref().is_some_and(|task| known.tasks.contains(&task.uid));
        let is_current = author.session.is_none() && known.state == SessionState::Open;
        known.is_own(author) || (known.who.handle == author.handle && (held_it || is_current))
    };
    let claimed_at = task.as_ref().and_then(|task| task.claimed_at);
    // A hook reads no conversation that was over before the claim, or it would slow with their number.
    let from = claimed_at.filter(|_| report.is_automatic).map(|at| at.min(reader.now));
    let mut listed = storage.list();
    listed.retain(|it| it.bytes > 0 && (it.is_open || Some(it.updated_at) >= from));
    let recorded = listed.iter().filter_map(|it| storage.header(&it.key));
    let (own, mut others): (Vec<_>, Vec<_>) = recorded.partition(is_authors);

    let mut entries = Vec::new();
    for conversation in &own {
        // A session often starts on its first task before it claims it.
        let first = conversation.tasks.first();
        let is_first = first.is_none_or(|first| task.as_ref().is_some_and(|it| it.uid == *first));
        let since = claimed_at.filter(|_| !is_first).unwrap_or_default();
        entries.extend(entries_since(storage, conversation, since)?);
    }
    entries.sort_by_key(|entry| entry.at);
    let since = entries.first().map(|entry| entry.at).into_iter().chain(claimed_at).min();
    others.retain(|it| it.worktree == worktree && since.is_some_and(|at| it.updated_at >= at));

    let inspector = reader.workspace.inspector();
    let changed_at = |file: &str| Some(inspector?.entry(file, worktree.as_deref())?.changed_at);
    let is_changed_since =
        |file: &str, at: Option<Timestamp>| at.is_some_and(|at| changed_at(file) > Some(at));
    let asks_git = !report.is_automatic && !own.is_empty() && worktree == here;
    let git = reader.workspace.repository().filter(|_| asks_git);
    let uncommitted = git.and_then(|git| git.uncommitted().ok()).unwrap_or_default();
    let mut files = edited(&entries);
    let named = report.files.iter().filter_map(|file| reader.workspace.locate(file).ok());
    let candidates = (named.map(|place| place.path))
        .chain(task.iter().filter(|it| it.is_owned_by(author)).flat_map(|it| it.touched.clone()))
        .chain(uncommitted.iter().filter(|_| others.is_empty()).cloned());
    text::add_new(&mut files, candidates.filter(|file| is_changed_since(file, since)));

    let mut observed = Observation { recorded: !own.is_empty(), ..Observation::default() };
    if let Some((command, check)) = last_check(entries.iter()) {
        observed.changed_after_check = entries
            .iter()
            .any(|entry| entry.kind == Kind::Edit && entry.at > command.at)
            || files.iter().chain(&uncommitted).any(|it| is_changed_since(it, Some(command.at)));
        (observed.check, observed.check_passed) = (Some(check.name), check.passed);
    }
    if worktree == here {
        observed.missing = missing_files(reader.workspace, report.summary);
    }
    let mut activity = Activity { observed: observed.with_files(&files), ..Activity::default() };
    if report.is_submit {
        activity.edited = edited(&entries);
        let mut theirs = Vec::new();
        // Whoever had the task before is one of its authors.
        for other in &others {
            if task.as_ref().is_none_or(|task| !other.tasks.contains(&task.uid)) {
                theirs.extend(entries_since(storage, other, since.unwrap_or_default())?);
            }
        }
        activity.edited_by_others = edited(&theirs);
        let mut commands = entries.iter().filter(|entry| entry.kind == Kind::Command);
        let may_commit =
            |it: &SessionEntry| it.text.split_whitespace().any(|it| COMMITTING.contains(&it));
        let is_only_author = task.as_ref().is_some_and(|task| task.former_owners.is_empty());
        activity.made_no_commit = is_only_author && !own.is_empty() && !commands.any(may_commit);
    }
    Ok(activity)
}
