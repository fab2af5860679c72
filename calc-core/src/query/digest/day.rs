//! The summary of one day.

use std::ops::Range;

use super::layout::Section;
use super::lines::{self, LONG, quoted};
use crate::base::text;
use crate::domain::decision::{self, DecisionRecord};
use crate::domain::log::{self, LogRecord};
use crate::domain::memory::{self, MemoryRecord};
use crate::domain::message::record::{DISCOVERIES, MessageRecord};
use crate::domain::task;
use crate::kernel::reader::{Named, Reader};
use crate::kernel::state::Record;
use crate::{Result, Span, TaskStatus, Timestamp};

const DAY: Span = Span::hours(24);

/// The heading of a day, and the time that it covers.
fn bounds(day: &str, now: Timestamp) -> Result<(String, Range<Timestamp>)> {
    let day = day.trim();
    let interval = day.split_once('/').and_then(|(start, end)| {
        let range = start.parse().ok()?..end.parse().ok()?;
        let offset = start.rfind(['+', '-']).filter(|at| *at > 10).map_or("", |at| &start[at..]);
        Some((format!("{} (UTC{})", start.get(..10)?, offset.trim_start_matches("+00:00")), range))
    });
    if let Some(interval) = interval {
        return Ok(interval);
    }
    let date = match day.to_lowercase().as_str() {
        "today" => now.to_string()[..10].to_owned(),
        "yesterday" => now.minus(DAY).to_string()[..10].to_owned(),
        date => date.to_owned(),
    };
    let start = Timestamp::start_of_day(&date)?;
    Ok((format!("{date} (UTC)"), start..start.plus(DAY)))
}

pub(super) fn sections(reader: &Reader, day: &str) -> Result<Vec<Section<'static>>> {
    let (heading, day) = bounds(day, reader.now)?;
    fn of_day<R: Record>(
        reader: &Reader,
        list: &str,
        is_of_day: impl Fn(&R) -> bool,
    ) -> Result<Vec<R>> {
        reader.list(list).first_where(usize::MAX, |record| Ok(is_of_day(record)))
    }

    let mut done = Vec::new();
    for task in task::tasks_with_status(reader, TaskStatus::Done) {
        let task = task?;
        match task.closed_at.unwrap_or_default() {
            closed if closed < day.start => break,
            closed if day.contains(&closed) && task.pair.is_none() => {
                done.push(lines::task(reader, &task)?)
            }
            _ => {}
        }
    }
    done.reverse();
    let entries = of_day(reader, log::LOG, |entry: &LogRecord| day.contains(&entry.at))?;
    let entries = log::visible(reader, entries.into_iter().map(Ok), usize::MAX)?;
    let decisions =
        of_day(reader, decision::ALL, |decision: &DecisionRecord| day.contains(&decision.at))?;
    let found = of_day(reader, DISCOVERIES, |found: &MessageRecord| day.contains(&found.at))?;
    let learned =
        of_day(reader, &memory::in_force(None), |memory: &MemoryRecord| day.contains(&memory.at))?;

    let totals =
        [(done.len(), "finished task"), (entries.len(), "handoff"), (decisions.len(), "decision")];
    let totals = totals.map(|(count, noun)| text::counted(count as u64, noun)).join(", ");
    let discovery = |found: &MessageRecord| {
        format!("- {} from {}: {}", found.id(), found.from, quoted(&found.text, LONG))
    };
    Ok(vec![
        Section::new(heading, vec![totals], ""),
        Section::new("Finished", done, "calc task list --status done"),
        Section::new(
            "Decided",
            decisions.iter().map(|decision| lines::decision(decision).text).collect(),
            "calc decisions",
        ),
        Section::new(
            "Handoffs",
            entries.iter().map(|entry| lines::entry(entry, LONG)).collect(),
            "calc log --all",
        ),
        Section::new(
            "Discovered",
            found.iter().map(discovery).collect(),
            "calc events --topic calc.discovery",
        ),
        Section::new(
            "Learned",
            learned.iter().map(|memory| lines::memory(memory).text).collect(),
            "calc memory list",
        ),
    ])
}
