//! The team's part of the digest, which every agent gets.

use super::BuildDigest;
use super::layout::{Item, Section};
use super::lines::{self, LONG, SHORT, quoted};
use crate::base::text;
use crate::domain::concern::{self, ConcernRecord};
use crate::domain::decision::{self, DecisionRecord};
use crate::domain::events::{PUBLISHED, PublishedRecord};
use crate::domain::log::LogRecord;
use crate::domain::memory::{self};
use crate::domain::message::record::{CONSULTATIONS, DISCOVERIES, MessageRecord};
use crate::domain::objective::ObjectiveRecord;
use crate::domain::task::note::{self, NoteKind};
use crate::domain::task::record::{READY, TaskRecord};
use crate::domain::task::{self};
use crate::domain::{lock, log, session};
use crate::kernel::config::DigestSource;
use crate::kernel::reader::{Named, Reader};
use crate::kernel::state::Record;
use crate::{MemoryKind, Outcome, Result, Span, TaskStatus, Timestamp};

/// How far back discoveries and events go, unless the caller says otherwise.
const DEFAULT_WINDOW: Span = Span::hours(24);
/// This many handoffs get their share of the room however old they are.
const LATEST_HANDOFFS: usize = 3;
/// Further rows of a list that is only a sample, such as the queue, get only the spare room.
const SAMPLE_ROWS: usize = 10;
/// Sections that are read from files fetch one file for this many bytes of room.
const BYTES_PER_FILE: usize = 300;

struct Gatherer<'a> {
    reader: &'a Reader<'a>,
    room: usize,
}

pub(super) fn sections<'a>(
    reader: &'a Reader<'a>,
    input: &BuildDigest,
    room: usize,
) -> Result<Vec<Section<'a>>> {
    let gather = Gatherer { reader, room };
    let since = reader.now.minus(input.since.unwrap_or(DEFAULT_WINDOW));
    let memories = |heading, kind| {
        let command = format!("calc memory list --kind {kind}");
        gather.newest(heading, &memory::in_force(Some(kind)), &command, |memory| {
            Some(lines::memory(memory))
        })
    };
    let discovery = move |found: &MessageRecord| {
        let line =
            || format!("- {} from {}: {}", found.id(), found.from, quoted(&found.text, LONG));
        (found.at >= since).then(line)
    };
    let event = move |event: &PublishedRecord| (event.at >= since).then(|| event_line(event));
    let decision = |decision: &DecisionRecord| Some(lines::decision(decision));
    let ready = reader.list::<TaskRecord>(READY).map(|task| lines::task(reader, &task?));
    let mut sections = vec![
        gather.objective()?,
        gather.pinned()?,
        gather.needs_human()?,
        gather.tasks("In progress", TaskStatus::Doing)?,
        gather.agents()?,
        gather.locks()?,
        gather.tasks("In review", TaskStatus::Review)?,
        Section::lazy("Ready", ready, reader.count(READY)?, "calc task list --ready")
            .usual_rows(SAMPLE_ROWS),
        gather.handoffs(input.since.map(|_| since))?,
        gather.notepad(),
        gather.newest(
            "Recent discoveries",
            DISCOVERIES,
            "calc events --topic calc.discovery",
            discovery,
        )?,
        gather.consultations(since, input.consulted)?,
        gather.newest("Decisions in force", decision::IN_FORCE, "calc decisions", decision)?,
        memories("Rules", MemoryKind::Rule)?,
        memories("What failed before", MemoryKind::Failure)?,
        memories("Corrections", MemoryKind::Correction)?,
        memories("Skills", MemoryKind::Skill)?,
        gather.newest("Recent events", PUBLISHED, "calc events", event)?.usual_rows(SAMPLE_ROWS),
        gather.tasks("Blocked", TaskStatus::Blocked)?.usual_rows(SAMPLE_ROWS),
    ];
    sections.extend(input.sections.iter().map(|section| {
        let mut rows = section
            .lines()
            .filter(|line| !line.trim().is_empty())
            .map(|line| text::one_line(line, LONG));
        let heading = rows.next().unwrap_or_default();
        Section::new(heading.trim_start_matches(['#', ' ']), rows.collect(), "")
    }));
    sections.extend(reader.config().digest.sources.iter().flat_map(|source| gather.source(source)));
    Ok(sections)
}

fn event_line(event: &PublishedRecord) -> String {
    // A source is whatever its sender wrote.
    let from = match &event.source {
        Some(source) => format!("{} via {}", quoted(source, 60), event.by),
        None => event.by.clone(),
    };
    let payload = quoted(&event.payload.to_string(), SHORT);
    format!("- {} {} from {from}: {payload}", event.at.to_minute(), event.topic)
}

impl<'a> Gatherer<'a> {
    fn most_files(&self) -> usize {
        (self.room / BYTES_PER_FILE + 1).max(6)
    }

    /// The records of a list, newest first, up to the first for which `line` gives `None`.
    fn newest<R: Record + 'a, T: Into<Item>>(
        &self,
        heading: &str,
        list: &str,
        command: &str,
        line: impl Fn(&R) -> Option<T> + 'a,
    ) -> Result<Section<'a>> {
        let records = self.reader.newest::<R>(list);
        let items = records.map_while(move |record| record.map(|found| line(&found)).transpose());
        Ok(Section::lazy(heading, items, self.reader.count(list)?, command))
    }

    fn tasks(&self, heading: &str, status: TaskStatus) -> Result<Section<'a>> {
        let reader = self.reader;
        let items = task::tasks_with_status(reader, status).map(|task| lines::task(reader, &task?));
        let total = task::count_tasks(self.reader, status)?;
        Ok(Section::lazy(heading, items, total, format!("calc task list --status {status}")))
    }

    fn objective(&self) -> Result<Section<'a>> {
        let objective = match ObjectiveRecord::current(self.reader)?.text.as_str() {
            "" => "None is set: `calc objective TEXT`.".to_owned(),
            objective => quoted(objective, (self.room / 12).max(SHORT)),
        };
        Ok(Section::new("Objective", vec![objective], "calc objective"))
    }

    fn pinned(&self) -> Result<Section<'a>> {
        let reader = self.reader;
        let decisions = reader.newest(decision::PINNED).map(|found| Ok(lines::decision(&found?)));
        let memories = reader.newest(memory::PINNED).map(|found| Ok(lines::memory(&found?)));
        let total = reader.count(decision::PINNED)? + reader.count(memory::PINNED)?;
        Ok(Section::lazy("Pinned", decisions.chain(memories), total, "calc digest --budget 30000")
            .essential())
    }

    fn needs_human(&self) -> Result<Section<'a>> {
        let reader = self.reader;
        let tasks = task::tasks_with_status(reader, TaskStatus::NeedsHuman).map(move |task| {
            let task = task?;
            let checkpoint = note::latest(reader, &task.uid, NoteKind::Checkpoint)?;
            let checkpoint = checkpoint.map(|note| {
                format!(
                    "; last checkpoint: {}{}",
                    quoted(&note.text, SHORT),
                    crate::Observation::suffix(note.observed.as_ref())
                )
            });
            Ok(lines::task(reader, &task)? + &checkpoint.unwrap_or_default())
        });
        let concerns = reader.list::<ConcernRecord>(concern::OPEN).map(|concern| {
            let concern = concern?;
            let kind = if concern.talkers.is_empty() { "not applied" } else { "runaway talk" };
            Ok(format!("- {} {kind}: {}", concern.id(), quoted(&concern.text, SHORT)))
        });
        let total =
            task::count_tasks(reader, TaskStatus::NeedsHuman)? + reader.count(concern::OPEN)?;
        Ok(Section::lazy("Needs Human", tasks.chain(concerns), total, "calc status"))
    }

    fn agents(&self) -> Result<Section<'a>> {
        let agents = session::list_agents(self.reader)?.into_iter();
        let items =
            agents.filter(|agent| agent.active || agent.unavailable_until.is_some()).map(|agent| {
                let details = [
                    (!agent.tasks.is_empty()).then(|| format!(" on {}", agent.tasks.join(", "))),
                    agent
                        .worktree
                        .map(|name| format!(" in worktree {}", text::one_line(&name, 60))),
                    agent.status.map(|status| format!(": {}", quoted(&status, 60))),
                    agent
                        .unavailable_until
                        .map(|until| format!(" (unavailable until {})", until.to_minute())),
                    agent.quota.map(|quota| format!(" ({quota})")),
                ];
                format!("- {}{}", agent.handle, details.into_iter().flatten().collect::<String>())
            });
        Ok(Section::new("Active agents", items.collect(), "calc agent list"))
    }

    fn locks(&self) -> Result<Section<'a>> {
        let items = lock::live_leases(self.reader)?.into_iter().map(|lease| {
            let task = lease.task.map(|task| format!(" for {task}")).unwrap_or_default();
            format!("- {} is held by {}{task}", text::one_line(&lease.path, SHORT), lease.holder)
        });
        Ok(Section::new("Locks", items.collect(), "calc locks"))
    }

    fn handoffs(&self, since: Option<Timestamp>) -> Result<Section<'a>> {
        let reader = self.reader;
        let records = || reader.newest::<LogRecord>(log::HANDOFFS);
        let today = reader.now.minus(DEFAULT_WINDOW);
        let recent = records().first(SAMPLE_ROWS)?.iter().filter(|entry| entry.at >= today).count();
        let entries = records()
            .take_while(move |entry| !entry.as_ref().is_ok_and(|entry| Some(entry.at) < since))
            .filter_map(move |entry| entry.and_then(|entry| entry.view(reader)).transpose());
        let items = entries.map(|entry| Ok(lines::entry(&entry?, LONG)));
        let total = reader.count(log::HANDOFFS)?;
        let section = Section::lazy("Recent handoffs, newest first", items, total, "calc log");
        Ok(section.usual_rows(recent.max(LATEST_HANDOFFS)))
    }

    /// An agent that is consulted is shown none, so that its answer is its own.
    fn consultations(&self, since: Timestamp, is_hidden: bool) -> Result<Section<'a>> {
        let reader = self.reader;
        let line = move |question: MessageRecord| {
            let (id, asked) = (question.id(), quoted(&question.text, SHORT));
            let mut line = format!("- {id} {} asked {}: {asked}", question.from, question.to);
            for answer in question.replies(reader)? {
                let verb = if answer.outcome == Some(Outcome::Failed) { " failed" } else { "" };
                line += &format!("\n  {}{verb}: {}", answer.from, quoted(&answer.text, LONG));
            }
            Ok(line)
        };
        let total = if is_hidden { 0 } else { reader.count(CONSULTATIONS)? };
        let items = reader
            .newest::<MessageRecord>(CONSULTATIONS)
            .take(total as usize)
            .take_while(move |question| !question.as_ref().is_ok_and(|it| it.at < since))
            .map(move |question| line(question?));
        let heading = "Second opinions (`calc message thread ID` has them in full)";
        Ok(Section::lazy(heading, items, total, "calc message list").usual_rows(LATEST_HANDOFFS))
    }

    fn notepad(&self) -> Section<'a> {
        let open = crate::formats::notepad::open_handoffs(self.reader, self.most_files());
        let items = open.into_iter().map(|(topic, _)| {
            format!(
                "- {}, {} to {}: {}",
                text::one_line(&topic.path, SHORT),
                topic.handoff_from.unwrap_or_default(),
                text::one_line(topic.turn.as_deref().unwrap_or("anyone"), 64),
                quoted(&topic.handoff.unwrap_or_default(), LONG)
            )
        });
        Section::new("Open notepad handoffs", items.collect(), "calc notepad list")
    }

    /// A source that cannot be read is reported, and stops nothing.
    fn source(&self, source: &DigestSource) -> Vec<Section<'a>> {
        let workspace = self.reader.workspace;
        let files = |pattern: &str| {
            let place = workspace.locate_from_root(pattern).ok().filter(|place| place.is_inside());
            let files = place.map(|place| workspace.files(&place.path)).unwrap_or_default();
            if files.is_empty() {
                self.reader.warn(format!(
                    "agents.yaml: the digest source {pattern} names no file inside the project"
                ));
            }
            files.into_iter().map(|(path, _)| path)
        };
        let mut sections = Vec::new();
        for path in source.include.iter().flat_map(|pattern| files(pattern)).take(self.most_files())
        {
            match workspace
                .read(&path)
                .and_then(|bytes| text::decode(&bytes.unwrap_or_default(), &path))
            {
                Ok(content) => {
                    let rows = content.lines().filter(|line| !line.trim().is_empty());
                    let items =
                        rows.clone().take(self.room / 8).map(|line| quoted(line, LONG)).collect();
                    let heading = format!("From {}", text::one_line(&path, SHORT));
                    sections.push(Section::new(heading, items, "").out_of(rows.count() as u64));
                }
                Err(error) => self.reader.warn(error.in_full()),
            }
        }
        sections.extend(source.list.iter().map(|pattern| {
            let items = files(pattern).map(|path| format!("- {}", text::one_line(&path, SHORT)));
            Section::new(
                format!("Files in {}", text::one_line(pattern, SHORT)),
                items.collect(),
                "",
            )
        }));
        sections
    }
}
