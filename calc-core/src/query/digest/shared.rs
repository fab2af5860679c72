//! The part of the digest that is the same for every agent, blind review aside.

use super::layout::Section;
use super::lines::{self, LONG, SHORT, quoted};
use crate::base::text;
use crate::domain::concern::{self, ConcernRecord};
use crate::domain::decision::{self, DecisionRecord};
use crate::domain::events::{PUBLISHED, PublishedRecord};
use crate::domain::memory::{self, MemoryRecord};
use crate::domain::message::record::{DISCOVERIES, MessageRecord};
use crate::domain::objective::ObjectiveRecord;
use crate::domain::task::note::{self, NoteKind};
use crate::domain::task::record::{READY, TaskRecord};
use crate::domain::task::{self};
use crate::domain::{lock, log, session};
use crate::kernel::config::DigestSource;
use crate::kernel::reader::{Named, Reader};
use crate::kernel::state::Record;
use crate::{MemoryKind, Result, TaskStatus, Timestamp};

/// No section fetches more than one row for this many bytes of budget.
const BUDGET_PER_ROW: usize = 600;

struct Gatherer<'a> {
    reader: &'a Reader<'a>,
    rows: usize,
}

pub(super) fn sections(
    reader: &Reader,
    since: Timestamp,
    extra: &[String],
    budget: usize,
) -> Result<Vec<Section>> {
    let gather = Gatherer { reader, rows: (budget / BUDGET_PER_ROW).max(3) };
    let memories = |heading, kind| {
        let command = format!("calc memory list --kind {kind}");
        gather.newest(heading, &memory::in_force(Some(kind)), &command, |memory: &MemoryRecord| {
            Some(lines::memory(memory))
        })
    };
    let ready = reader.list::<TaskRecord>(READY).first(gather.rows)?;
    let mut sections = vec![
        gather.objective(budget)?,
        gather.needs_human()?,
        gather.tasks("In progress", TaskStatus::Doing)?,
        gather.agents()?,
        gather.locks()?,
        gather.tasks("In review", TaskStatus::Review)?,
        Section::new("Ready", ready.iter().map(lines::task).collect(), "calc task list --ready")
            .out_of(reader.count(READY)?),
        gather.handoffs(since)?,
        gather.notepad(),
        gather.newest(
            "Recent discoveries",
            DISCOVERIES,
            "calc events --topic calc.discovery",
            |found: &MessageRecord| {
                (found.at >= since).then(|| {
                    format!("- {} from {}: {}", found.id(), found.from, quoted(&found.text, LONG))
                })
            },
        )?,
        gather.newest(
            "Decisions in force",
            decision::IN_FORCE,
            "calc decisions",
            |decision: &DecisionRecord| Some(lines::decision(decision)),
        )?,
        memories("Rules", MemoryKind::Rule)?,
        memories("What failed before", MemoryKind::Failure)?,
        memories("Corrections", MemoryKind::Correction)?,
        memories("Skills", MemoryKind::Skill)?,
        gather.newest("Recent events", PUBLISHED, "calc events", |event: &PublishedRecord| {
            let payload = || quoted(&event.payload.to_string(), SHORT);
            // A source is whatever its sender wrote.
            let from = || match &event.source {
                Some(source) => format!("{} via {}", quoted(source, 60), event.by),
                None => event.by.clone(),
            };
            (event.at >= since).then(|| {
                format!("- {} {} from {}: {}", event.at.to_minute(), event.topic, from(), payload())
            })
        })?,
        gather.tasks("Blocked", TaskStatus::Blocked)?,
    ];
    sections.extend(extra.iter().map(|section| {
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

impl Gatherer<'_> {
    fn newest<R: Record>(
        &self,
        heading: &str,
        list: &str,
        command: &str,
        line: impl Fn(&R) -> Option<String>,
    ) -> Result<Section> {
        let items = self.reader.newest(list).first(self.rows)?.iter().filter_map(line).collect();
        Ok(Section::new(heading, items, command).out_of(self.reader.count(list)?))
    }

    fn tasks(&self, heading: &str, status: TaskStatus) -> Result<Section> {
        let items = task::tasks_with_status(self.reader, status)
            .take(self.rows)
            .map(|task| Ok(lines::task(&task?)));
        let section = Section::new(
            heading,
            items.collect::<Result<_>>()?,
            format!("calc task list --status {status}"),
        );
        Ok(section.out_of(task::count_tasks(self.reader, status)?))
    }

    fn objective(&self, budget: usize) -> Result<Section> {
        let objective = match ObjectiveRecord::current(self.reader)?.text.as_str() {
            "" => "None is set: `calc objective TEXT`.".to_owned(),
            objective => quoted(objective, (budget / 12).max(SHORT)),
        };
        Ok(Section::new("Objective", vec![objective], "calc objective"))
    }

    fn needs_human(&self) -> Result<Section> {
        let mut items = Vec::new();
        for task in task::tasks_with_status(self.reader, TaskStatus::NeedsHuman).take(self.rows) {
            let task = task?;
            let checkpoint = note::latest(self.reader, &task.uid, NoteKind::Checkpoint)?;
            let checkpoint =
                checkpoint.map(|note| format!("; last checkpoint: {}", quoted(&note.text, SHORT)));
            items.push(lines::task(&task) + &checkpoint.unwrap_or_default());
        }
        for concern in self.reader.list::<ConcernRecord>(concern::OPEN).first(self.rows)? {
            items.push(format!("- {} not applied: {}", concern.id(), quoted(&concern.text, SHORT)));
        }
        let total = task::count_tasks(self.reader, TaskStatus::NeedsHuman)?
            + self.reader.count(concern::OPEN)?;
        Ok(Section::new("Needs Human", items, "calc status").out_of(total))
    }

    fn agents(&self) -> Result<Section> {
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
                ];
                format!("- {}{}", agent.handle, details.into_iter().flatten().collect::<String>())
            });
        Ok(Section::new("Active agents", items.collect(), "calc agent list"))
    }

    fn locks(&self) -> Result<Section> {
        let items = lock::live_leases(self.reader)?.into_iter().map(|lease| {
            let task = lease.task.map(|task| format!(" for {task}")).unwrap_or_default();
            format!("- {} is held by {}{task}", text::one_line(&lease.path, SHORT), lease.holder)
        });
        Ok(Section::new("Locks", items.collect(), "calc locks"))
    }

    fn handoffs(&self, since: Timestamp) -> Result<Section> {
        let entries = log::visible(self.reader, self.reader.newest(log::HANDOFFS), self.rows)?;
        let recent =
            entries.iter().filter(|entry| entry.at >= since).map(|entry| lines::entry(entry, LONG));
        let section = Section::new("Recent handoffs, newest first", recent.collect(), "calc log");
        Ok(section.out_of(self.reader.count(log::HANDOFFS)?))
    }

    fn notepad(&self) -> Section {
        let open = crate::formats::notepad::open_handoffs(self.reader, 2 * self.rows);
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
    fn source(&self, source: &DigestSource) -> Vec<Section> {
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
        for path in source.include.iter().flat_map(|pattern| files(pattern)).take(self.rows) {
            match workspace
                .read(&path)
                .and_then(|bytes| text::decode(&bytes.unwrap_or_default(), &path))
            {
                Ok(content) => {
                    let rows = content.lines().filter(|line| !line.trim().is_empty());
                    let items =
                        rows.clone().take(10 * self.rows).map(|line| quoted(line, LONG)).collect();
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
