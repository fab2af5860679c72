//! Adding to a conversation: what is kept of each entry, and when an entry is a repeat.

use std::collections::BTreeMap;

use super::storage::{Conversation, Recent, TranscriptCursor};
use super::{RecordTurn, SessionEntry, SessionEntryKind as Kind, SessionState};
use crate::base::actor::Identity;
use crate::base::failure::telling_lines;
use crate::base::ids::Uid;
use crate::base::secrets::mask;
use crate::base::text;
use crate::domain::session::availability::Limit;
use crate::domain::task::record::{TaskRecord, owned_by};
use crate::domain::usage;
use crate::kernel::config::LoadedConfig;
use crate::kernel::config::capture::CaptureConfig;
use crate::kernel::reader::Reader;
use crate::{Error, Quota, Result, TaskStatus, Timestamp, Usage};

const MAX_ENTRY_BYTES: usize = 16_000;
const MAX_COMMAND_BYTES: usize = 600;
const MAX_FAILURE_BYTES: usize = 700;
const TITLE_BYTES: usize = 100;
/// How many entries one source may be ahead of the other, and still have its repeats recognised.
const RECENT: usize = 24;
/// How CALC's own briefings, reminders and nudges start.
const OWN_TEXT: &str = "[calc]";

/// Whether a prompt is one that CALC wrote.
pub fn is_calcs_own(prompt: &str) -> bool {
    prompt
        .trim_start()
        .get(..OWN_TEXT.len())
        .is_some_and(|start| start.eq_ignore_ascii_case(OWN_TEXT))
}

/// Something that a hook or a transcript reports.
#[derive(Debug, Clone, PartialEq)]
pub enum Observed {
    /// Something said or done, not yet masked or cut.
    Entry(SessionEntry),
    /// What a request to the model used.
    Used(Timestamp, Usage),
    /// What the whole session has used so far, at the least.
    Total(Timestamp, Usage),
    /// How much of the agent's quota is spent.
    Quota(Timestamp, Quota),
    /// The session stopped at a usage limit.
    Limit(Limit),
    /// The session or its turn stopped, perhaps with a notice from the CLI.
    Stopped(SessionState, Timestamp, Option<String>),
}

/// A stretch of a transcript.
#[derive(Debug, Clone, Default)]
pub struct TranscriptPart {
    /// The offset that it starts at. If the conversation has moved past it, the part is ignored.
    pub from: u64,
    /// The same for the transcripts of its subagents.
    pub subagents_from: BTreeMap<String, u64>,
    /// Where it ends.
    pub to: TranscriptCursor,
    /// What it reports. Of those with the same key, only the first counts.
    pub observed: Vec<(Option<String>, Observed)>,
    /// The branch that it names.
    pub branch: Option<String>,
}

/// One addition to a conversation.
#[derive(Debug, Clone, Default)]
pub struct Capture {
    /// The agent's own id for the session.
    pub source_id: String,
    /// What the session itself reports now.
    pub observed: Vec<Observed>,
    /// What its transcript has gained.
    pub transcript: Option<TranscriptPart>,
    /// Who writes the session's prompts, if not the person.
    pub prompted_by: Option<String>,
    /// The caller is catching up on the session, so its own folder and tasks say nothing about it.
    pub is_from_outside: bool,
    /// It is from before recording began, so its end is not news for other machines.
    pub is_import: bool,
    /// The worktree of a session that is first seen from outside.
    pub worktree: Option<String>,
    /// The id of the task that its tokens count towards, if it is seen from outside.
    pub task: Option<String>,
}

impl Capture {
    /// What bears on its agent's availability, the transcript's part first. A hook may pass on a
    /// reply long after the model gave it, so its entries count only if there is no transcript.
    pub(crate) fn all(&self) -> Vec<&Observed> {
        let read = self.transcript.iter().flat_map(|part| &part.observed);
        let counts =
            |it: &&Observed| self.transcript.is_none() || !matches!(it, Observed::Entry(_));
        read.map(|(_, observed)| observed).chain(self.observed.iter().filter(counts)).collect()
    }
}

impl RecordTurn {
    pub(crate) fn capture(&self, reader: &Reader) -> Result<Capture> {
        if self.command.is_none() && (self.exit_code.is_some() || self.output.is_some()) {
            return Err(Error::invalid(
                "there is an exit code or output, but no command",
                "Give the command too.",
            ));
        }
        let entry = |kind, text: &Option<String>| {
            text.as_ref().map(|text| SessionEntry::new(kind, reader.now, text))
        };
        let prompt = entry(Kind::Prompt, &self.prompt)
            .map(|prompt| SessionEntry { automatic: self.automatic, ..prompt });
        let command = entry(Kind::Command, &self.command).map(|command| SessionEntry {
            exit_code: self.exit_code,
            output: self.output.clone(),
            ..command
        });
        let edits = self.files.iter().map(|file| SessionEntry::new(Kind::Edit, reader.now, file));
        let entries =
            prompt.into_iter().chain(entry(Kind::Plan, &self.plan)).chain(edits).chain(command);
        let mut observed: Vec<_> =
            entries.chain(entry(Kind::Reply, &self.reply)).map(Observed::Entry).collect();
        observed.extend(self.tokens.map(|used| Observed::Used(reader.now, Usage::new(used, None))));
        observed.extend(self.ended.map(|state| Observed::Stopped(state, reader.now, None)));
        let source_id = reader.actor.session.clone().unwrap_or_else(|| reader.actor.handle.clone());
        Ok(Capture { source_id, observed, ..Capture::default() })
    }
}

/// The settings, if recording is on. It is off while `agents.yaml` has a mistake, since the file
/// may be what turns it off.
pub(crate) fn settings(loaded: &LoadedConfig) -> Option<&CaptureConfig> {
    Some(&loaded.config().capture).filter(|capture| capture.enabled && loaded.mistake.is_none())
}

/// The conversation after a capture, with its new entries. `None` if there is nothing to save.
pub(crate) fn record(
    reader: &Reader,
    before: Option<Conversation>,
    capture: &Capture,
) -> Result<Option<(Conversation, Vec<SessionEntry>)>> {
    let mut conversation = before.clone().unwrap_or_else(|| Conversation {
        source_id: capture.source_id.clone(),
        who: Identity {
            session: Some(capture.source_id.clone()),
            ..Identity::named(&reader.actor.agent)
        },
        worktree: capture.worktree.clone(),
        ..Conversation::default()
    });
    if conversation.forgotten {
        return Ok(None);
    }
    conversation.prompted_by = capture.prompted_by.clone().or(conversation.prompted_by);
    let named = capture.task.as_ref().map(|id| reader.find::<TaskRecord>(id)).transpose()?;
    let mut task = named.map(|task| task.uid).or(conversation.doing.clone());
    if !capture.is_from_outside {
        let owned = reader.list::<TaskRecord>(&owned_by(&reader.actor.handle));
        let doing = owned.first_where(1, |task| Ok(task.status == TaskStatus::Doing))?.pop();
        conversation.doing = doing.map(|task| task.uid);
        // The request that claims a task counts towards it, and so does the one that finishes it.
        task = task.or(conversation.doing.clone());
    }
    let mut recorder = Recorder { reader, conversation, task, entries: Vec::new() };
    if let Some(part) = &capture.transcript {
        recorder.take_transcript(part);
    }
    capture.observed.iter().for_each(|observed| recorder.take(observed, false));
    let Recorder { mut conversation, entries, .. } = recorder;
    if before.is_none() && entries.is_empty() && !capture.is_from_outside {
        return Ok(None);
    }
    if !capture.is_from_outside {
        locate(reader, &mut conversation, before.is_none())?;
    }
    Ok((before.as_ref() != Some(&conversation)).then_some((conversation, entries)))
}

/// Notes who the session is, where it is and what it is working on.
fn locate(reader: &Reader, conversation: &mut Conversation, is_new: bool) -> Result<()> {
    conversation.who = reader.actor.clone();
    conversation.worktree = reader.workspace.worktree();
    conversation.branch = reader.workspace.branch(conversation.worktree.as_deref());
    if let Some(repository) = reader.workspace.repository().filter(|_| is_new) {
        conversation.base = repository.head().ok().flatten();
    }
    let tasks = reader.list::<TaskRecord>(&owned_by(&reader.actor.handle)).uids()?;
    text::add_new(&mut conversation.tasks, tasks);
    Ok(())
}

struct Recorder<'a> {
    reader: &'a Reader<'a>,
    conversation: Conversation,
    /// The task that tokens are counted towards.
    task: Option<Uid>,
    entries: Vec<SessionEntry>,
}

impl Recorder<'_> {
    fn take_transcript(&mut self, part: &TranscriptPart) {
        let known =
            self.conversation.transcript.as_ref().filter(|known| known.path == part.to.path);
        let is_behind =
            |(path, read): (&String, &u64)| part.subagents_from.get(path).unwrap_or(&0) != read;
        if known.map_or(0, |known| known.offset) != part.from
            || known.is_some_and(|known| known.subagents.iter().any(is_behind))
        {
            return;
        }
        let is_understood = part.to.is_understood || known.is_some_and(|known| known.is_understood);
        self.conversation.transcript = Some(TranscriptCursor { is_understood, ..part.to.clone() });
        self.conversation.branch = part.branch.clone().or(self.conversation.branch.take());
        for (key, observed) in &part.observed {
            let keys = &mut self.conversation.recent.keys;
            match key.as_ref().map(|key| crc32fast::hash(key.as_bytes())) {
                Some(key) if keys.contains(&key) => continue,
                Some(key) => remember(keys, key),
                None => {}
            }
            self.take(observed, true);
        }
    }

    fn take(&mut self, observed: &Observed, is_from_transcript: bool) {
        match observed {
            Observed::Used(at, usage) => self.count(*at, *usage),
            Observed::Total(at, total) => {
                let uncounted = total.tokens.saturating_sub(self.conversation.tokens);
                self.count(*at, Usage::new(uncounted, None));
                usage::price(&mut self.conversation.spells, total.cost_usd.unwrap_or(0.0));
            }
            Observed::Quota(..) => {}
            Observed::Limit(limit) => self.stop(SessionState::Limit, limit.at, Some(&limit.notice)),
            Observed::Stopped(state, at, notice) => self.stop(*state, *at, notice.as_deref()),
            Observed::Entry(entry) => {
                if let Some(kept) = self.kept(entry)
                    && !self.conversation.recent.is_repeat(entry, is_from_transcript)
                {
                    self.add(kept);
                }
            }
        }
    }

    fn count(&mut self, at: Timestamp, used: Usage) {
        if used != Usage::default() {
            self.conversation.tokens = self.conversation.tokens.saturating_add(used.tokens);
            usage::add(&mut self.conversation.spells, at, self.task.as_ref(), used);
        }
    }

    fn stop(&mut self, state: SessionState, at: Timestamp, notice: Option<&str>) {
        use SessionState::{Crashed, Error, Limit, Open, Quit};
        let conversation = &mut self.conversation;
        // Quitting after a limit does not change why the work stopped.
        let is_sequel = matches!(
            (conversation.state, state),
            (Limit | Error | Quit, Crashed) | (Limit | Error, Quit)
        );
        if !is_sequel && at >= conversation.updated_at {
            (conversation.state, conversation.state_at) = (state, at);
            conversation.notice = notice
                .filter(|notice| state != Open && !notice.is_empty())
                .map(|notice| text::one_line(&mask(notice), 300));
        }
    }

    /// The entry as it is stored, if anything of it is.
    fn kept(&self, entry: &SessionEntry) -> Option<SessionEntry> {
        let said = entry.text.trim();
        let mut kept = SessionEntry { text: String::new(), output: None, ..*entry };
        let limit = if entry.kind == Kind::Command { MAX_COMMAND_BYTES } else { MAX_ENTRY_BYTES };
        kept.text = match (entry.kind, &self.conversation.prompted_by) {
            (Kind::Reminder, _) => return Some(kept),
            _ if said.is_empty() => return None,
            // These hold CALC's own briefing, which must not be fed back into the next one.
            (Kind::Prompt, by) if by.is_some() || is_calcs_own(said) => {
                kept.automatic = true;
                format!("(written by {})", by.as_deref().unwrap_or("CALC"))
            }
            (Kind::Edit, _) => self.project_path(said)?,
            _ => masked_within(said, limit),
        };
        if entry.has_failed() {
            // Masked before lines are chosen, since a private key is known only by its first and last.
            let output =
                entry.output.as_deref().map(|output| masked_within(output, 8 * MAX_ENTRY_BYTES));
            kept.output = output.map(|output| telling_lines(&output, MAX_FAILURE_BYTES));
        }
        Some(kept)
    }

    fn project_path(&self, typed: &str) -> Option<String> {
        let place = self.reader.workspace.locate(typed).ok()?;
        place.is_inside().then(|| mask(&place.path).into_owned())
    }

    fn add(&mut self, entry: SessionEntry) {
        let conversation = &mut self.conversation;
        if entry.kind == Kind::Prompt {
            conversation.turns += 1;
            if conversation.title.is_empty() || entry.at < conversation.started_at {
                conversation.title = text::one_line(&entry.text, TITLE_BYTES);
            }
        }
        let is_first = conversation.bytes == 0;
        conversation.started_at =
            if is_first { entry.at } else { conversation.started_at.min(entry.at) };
        conversation.updated_at = conversation.updated_at.max(entry.at);
        conversation.bytes +=
            (100 + entry.text.len() + entry.output.as_ref().map_or(0, String::len)) as u64;
        if entry.at > conversation.state_at
            || (entry.kind == Kind::Prompt && entry.at == conversation.state_at)
        {
            (conversation.state, conversation.notice) = (SessionState::Open, None);
        }
        self.entries.push(entry);
    }
}

/// The start and the end of a text, masked. A word that a cut would split is left out whole.
fn masked_within(whole: &str, max_bytes: usize) -> String {
    if whole.len() <= max_bytes {
        return mask(whole).into_owned();
    }
    let is_in_word = |c: char| c.is_ascii_graphic();
    let start = whole[..whole.floor_char_boundary(max_bytes / 2)].trim_end_matches(is_in_word);
    // A line may end in a secret whose name was cut off.
    let end = &whole[whole.ceil_char_boundary(whole.len() - max_bytes / 2)..];
    let end = end.split_once('\n').map_or(end.trim_start_matches(is_in_word), |(_, lines)| lines);
    format!("{}\n[…]\n{}", mask(start), mask(end))
}

fn remember(hashes: &mut Vec<u32>, hash: u32) {
    hashes.push(hash);
    hashes.drain(..hashes.len().saturating_sub(RECENT));
}

impl Recent {
    /// Whether the other source has reported this entry already. Each report pairs with one other,
    /// so a "yes" that was typed twice is kept twice.
    fn is_repeat(&mut self, entry: &SessionEntry, is_from_transcript: bool) -> bool {
        let said = entry.text.trim();
        let telling = match entry.kind {
            // A hook may join all that was said in a turn, and a path may be relative.
            Kind::Reply => said.lines().next_back().unwrap_or_default(),
            Kind::Edit => said.rsplit('/').next().unwrap_or_default(),
            Kind::Reminder => "",
            _ => said,
        };
        let hash = crc32fast::hash(format!("{} {telling}", entry.kind).as_bytes());
        let (own, other) = match is_from_transcript {
            true => (&mut self.from_transcript, &mut self.from_hooks),
            false => (&mut self.from_hooks, &mut self.from_transcript),
        };
        let paired = other.iter().position(|known| *known == hash).map(|place| other.remove(place));
        if paired.is_none() {
            remember(own, hash);
        }
        paired.is_some()
    }
}

/// The keys of the conversations that are past the age limit or the size limit. The latest in
/// each worktree stays however old it is, and so does one that may still be going on.
pub(crate) fn expired(
    mut all: Vec<super::storage::Listed>,
    settings: &CaptureConfig,
    now: Timestamp,
) -> Vec<String> {
    all.sort_by_key(|conversation| std::cmp::Reverse(conversation.updated_at));
    let (mut bytes, mut worktrees, mut expired) = (0, Vec::new(), Vec::new());
    for conversation in all {
        bytes += conversation.bytes;
        let is_over = !conversation.is_open && conversation.bytes > 0;
        let is_spared = conversation.bytes > 0
            && !worktrees.contains(&conversation.worktree)
            && bytes <= settings.max_bytes();
        // One that has only just begun must not push out the one that it is briefed with.
        if (is_over || now.since(conversation.updated_at) > crate::Span::hours(24))
            && !worktrees.contains(&conversation.worktree)
        {
            worktrees.push(conversation.worktree.clone());
        }
        let is_old = now.since(conversation.used_at) > settings.keep;
        let is_excess =
            bytes > settings.max_bytes() && bytes > conversation.bytes && conversation.bytes > 0;
        if (is_old || is_excess) && !is_spared {
            expired.push(conversation.key);
        }
    }
    expired
}
