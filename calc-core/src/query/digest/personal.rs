//! The part of the digest that is the caller's own.

use super::layout::Section;
use super::lines::{self, LONG, SHORT, quoted};
use crate::base::text;
use crate::domain::decision::DecisionRecord;
use crate::domain::memory::MemoryRecord;
use crate::domain::message::record::{MessageRecord, awaited_by};
use crate::domain::review::finding::{FindingRecord, findings_on};
use crate::domain::task::note::{self, NoteKind};
use crate::domain::task::record::{TaskRecord, owned_by, ready_for};
use crate::domain::task::{self};
use crate::domain::{log, message};
use crate::kernel::file_links::linked_to;
use crate::kernel::reader::{Named, Reader};
use crate::{LogKind, Message, MessageList, Result, TaskStatus};

/// A list's further rows get only the room that is left over.
const ROWS: usize = 10;
/// A list that is read in advance fetches one row for this many bytes of the part's first share.
const BYTES_PER_ROW: usize = 20;

pub(super) fn sections<'a>(reader: &'a Reader<'a>, room: usize) -> Result<Vec<Section<'a>>> {
    let (actor, most) = (&reader.actor, (room / BYTES_PER_ROW).max(ROWS));
    let mut tasks = reader.list::<TaskRecord>(&owned_by(&actor.handle)).first(5 * ROWS)?;
    tasks
        .sort_by_key(|task| (task.status != TaskStatus::Doing, std::cmp::Reverse(task.updated_at)));
    tasks.truncate(ROWS);
    let described = tasks.iter().map(|task| describe(reader, task, room / 5));
    let mut described = described.collect::<Result<Vec<_>>>()?;
    if described.is_empty() {
        described.push("None. `calc task next` claims the best ready one.".to_owned());
    }
    let list_own = format!("calc task list --owner {}", actor.handle);
    let own = Section::new(format!("Your task ({})", actor.handle), described, &list_own);

    let assigned = ready_for(Some(&actor.agent));
    let rows = reader.list::<TaskRecord>(&assigned).map(|task| lines::task(reader, &task?));
    let assigned = Section::lazy("Assigned to you", rows, reader.count(&assigned)?, &list_own);
    let mut owed = message::owed_replies(reader, most)?;
    owed.messages.retain(|request| !request.waiting_for.iter().any(|name| actor.answers_to(name)));
    let handoff = log::visible(reader, reader.newest(&log::entries_for(&actor.agent)), 1)?;
    Ok(vec![
        own.out_of(reader.count(&owned_by(&actor.handle))?),
        Section::new(
            "Unfinished in this worktree (`calc task claim ID` resumes it)",
            left_here(reader, room)?,
            "calc task list --status doing",
        ),
        messages(
            "Unread messages (`calc inbox` marks them read)",
            message::unread_mail(reader, most)?,
            "calc inbox",
        ),
        messages("Requests that you owe a reply", owed, "calc message list --owed"),
        Section::new(
            "Last handoff to you",
            handoff.iter().map(|entry| lines::entry(entry, LONG)).collect(),
            "calc log",
        ),
        tied(reader, &tasks)?,
        assigned.usual_rows(ROWS),
        Section::new(
            "Your requests with no reply yet",
            awaited(reader, most)?,
            "calc message list",
        )
        .usual_rows(ROWS),
    ])
}

/// A task with what it takes to resume it. A checkpoint is cut to `longest` bytes, and other texts
/// in proportion.
fn describe(reader: &Reader, task: &TaskRecord, longest: usize) -> Result<String> {
    let mut rows = vec![format!("{} [{}]", lines::task(reader, task)?, task.status)];
    for note in note::latest_checkpoints(reader, &task.uid)? {
        let Some(note) = note.view(reader)? else { continue };
        rows.push(format!(
            "{} by {}, {}: {}{}",
            if note.automatic { "Automatic checkpoint" } else { "Checkpoint" },
            note.by,
            note.at.to_minute(),
            quoted(&note.text, longest),
            crate::Observation::suffix(note.observed.as_ref())
        ));
    }
    if let Some(note) = note::latest(reader, &task.uid, NoteKind::Answer)? {
        rows.push(format!("Answer from {}: {}", note.by, quoted(&note.text, longest / 2)));
    }
    let last_entry = log::about(reader, &task.uid)?.pop();
    if let Some(entry) =
        last_entry.filter(|entry| matches!(entry.kind, LogKind::Checkout | LogKind::Rejection))
    {
        rows.push(lines::entry(&entry, longest / 3).split_off(2));
    }
    let mut findings = Vec::new();
    for stage in task.stages.iter().filter(|_| task.status == TaskStatus::Doing) {
        findings.extend(reader.list::<FindingRecord>(&findings_on(stage)).all()?);
    }
    findings.sort_by_key(|finding| finding.severity);
    for finding in findings.iter().take(3) {
        let location = quoted(&finding.location, 60)
            + if finding.unverified.is_some() { " (not in the commit)" } else { "" };
        let [evidence, fix] =
            [&finding.evidence, &finding.fix].map(|text| quoted(text, LONG.min(longest / 4)));
        rows.push(format!(
            "Finding ({}) from {} at {location}: {evidence}; fix: {fix}",
            finding.severity, finding.by
        ));
    }
    if task.pair.is_none() && !task.body.trim().is_empty() {
        // Until there is progress to report, the details get its room.
        let room = if rows.len() == 1 { 2 * longest } else { longest / 2 };
        rows.push(format!("Details: {}", quoted(&task.body, room)));
    }
    let reviewed = task.pair.as_ref().map(|pair| reader.load(&pair.of)).transpose()?;
    rows.extend(lines::criteria(reviewed.as_ref().unwrap_or(task), longest));
    rows.extend(lines::related(&task.related(reader)?, longest));
    if !task.files.is_empty() {
        rows.push(format!("Files: {}", text::one_line(&task.files.join(", "), SHORT)));
    }
    let count =
        findings.len().checked_sub(4).map(|more| format!(", with {} more findings", more + 1));
    let noun = if task.pair.is_some() { "review" } else { "task" };
    rows.push(format!("In full{}: `calc {noun} show {}`", count.unwrap_or_default(), task.id()));
    Ok(rows.join("\n  "))
}

/// Tasks that an earlier session of this agent left in this worktree, under another handle.
fn left_here(reader: &Reader, room: usize) -> Result<Vec<String>> {
    let (here, mut left) = (reader.worktree()?, Vec::new());
    for task in task::tasks_with_status(reader, TaskStatus::Doing).take(5 * ROWS) {
        let task = task?;
        if task.worktree == here
            && !task.is_owned_by(&reader.actor)
            && task::is_left_for(reader, &task, &reader.actor)?
        {
            left.push(describe(reader, &task, room / 8)?);
        }
    }
    Ok(left)
}

fn messages(heading: &str, list: MessageList, command: &str) -> Section<'static> {
    let line =
        |message: &Message| format!("- {}: {}", message.heading(), quoted(&message.text, LONG));
    let section = Section::new(heading, list.messages.iter().map(line).collect(), command);
    section.out_of(list.messages.len() as u64 + list.omitted).usual_rows(ROWS)
}

fn awaited(reader: &Reader, most: usize) -> Result<Vec<String>> {
    let requests = reader.newest::<MessageRecord>(&awaited_by(&reader.actor.handle)).first(most)?;
    let open = requests.iter().filter(|request| !request.is_expired(reader.now));
    Ok(open
        .map(|request| {
            format!("- {} to {}: {}", request.id(), request.to, quoted(&request.text, SHORT))
        })
        .collect())
}

fn tied(reader: &Reader, tasks: &[TaskRecord]) -> Result<Section<'static>> {
    let files = tasks.iter().flat_map(|task| task.files.iter().chain(&task.touched));
    let files: Vec<String> = files.take(2 * ROWS).cloned().collect();
    let decisions = linked_to::<DecisionRecord>(reader, &files, ROWS)?;
    let memories = linked_to::<MemoryRecord>(reader, &files, ROWS)?;
    let items = decisions.iter().map(lines::decision).chain(memories.iter().map(lines::memory));
    let items: Vec<_> = items.map(Ok).collect();
    let total = items.len() as u64;
    Ok(Section::lazy("About your task's files", items.into_iter(), total, "calc memory list"))
}
