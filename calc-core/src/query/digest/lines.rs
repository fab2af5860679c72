//! Each kind of record as one line of the digest.

use super::layout::Item;
use crate::base::text;
pub(super) use crate::base::text::quoted;
use crate::domain::decision::DecisionRecord;
use crate::domain::memory::MemoryRecord;
use crate::domain::task::DEFAULT_PRIORITY;
use crate::domain::task::record::TaskRecord;
use crate::kernel::reader::Named;
use crate::kernel::state::State;
use crate::{LogEntry, RelatedTask, Relation, Result};

pub(super) const SHORT: usize = 140;
pub(super) const LONG: usize = 280;

pub(super) fn task(state: &State, task: &TaskRecord) -> Result<String> {
    let mut line = format!("- {} {}", task.id(), quoted(&task.title, SHORT));
    if task.priority != DEFAULT_PRIORITY {
        line += &format!(" P{}", task.priority);
    }
    line.extend(task.tags.iter().take(4).map(|tag| format!(" #{tag}")));
    match (&task.owner, &task.assignee, &task.pair) {
        (Some(owner), ..) => line += &format!(" ({})", owner.handle),
        (_, Some(assignee), _) => line += &format!(" (for {assignee})"),
        (.., Some(pair)) => line += &format!(" (for anyone but {})", pair.author.handle),
        _ => {}
    }
    let progress = task.progress(state)?.filter(|_| !task.status.is_closed());
    line.extend(progress.map(|it| format!(" ({it})")));
    line.extend(task.reason.iter().map(|reason| format!(": {}", quoted(reason, SHORT))));
    Ok(line)
}

/// A task's criteria, in about `room` bytes. Those that a reviewer found unmet come first.
pub(super) fn criteria(task: &TaskRecord, room: usize) -> Vec<String> {
    let mut criteria: Vec<_> = task.criteria.iter().zip(1..).collect();
    criteria.sort_by_key(|(criterion, _)| !task.unmet.contains(criterion));
    let rows = criteria.into_iter().map(|(criterion, number)| {
        let mark = if task.unmet.contains(criterion) { ", not met" } else { "" };
        format!("Criterion {number} of {}{mark}: {}", task.criteria.len(), quoted(criterion, SHORT))
    });
    within(room, rows)
}

/// What a task's parent is for and what the latest tasks before it concluded, in about `room` bytes.
pub(super) fn related(related: &[RelatedTask], room: usize) -> Vec<String> {
    let row = |label: &str, other: &RelatedTask| {
        let summary = text::optional(Some(&other.summary));
        let summary = summary.map(|summary| format!(": {}", quoted(&summary, LONG.min(room / 2))));
        let title = quoted(&other.title, SHORT);
        format!("{label} {} {title} [{}]{}", other.id, other.status, summary.unwrap_or_default())
    };
    let of = |relation| related.iter().filter(move |other| other.relation == relation);
    let parent = of(Relation::Parent).take(1).map(|parent| row("Part of", parent));
    let earlier = of(Relation::Earlier).rev().map(|other| row("Before it:", other));
    parent.chain(within(room / 2, earlier)).collect()
}

/// The rows up to and including the one that fills `room`.
fn within(room: usize, rows: impl Iterator<Item = String>) -> Vec<String> {
    let fit = |used: &mut usize, row: String| {
        let before = std::mem::replace(used, *used + row.len());
        (before <= room).then_some(row)
    };
    rows.scan(0, fit).collect()
}

pub(super) fn entry(entry: &LogEntry, max_bytes: usize) -> String {
    // A headline ends in a title after a colon, which is somebody's text too.
    let headline = match entry.headline.split_once(": ") {
        Some((deed, title)) => format!("{deed} {}", quoted(title, SHORT)),
        None => entry.headline.clone(),
    };
    let mut line = format!("- {} {headline}", entry.at.to_minute());
    let place = [("branch", &entry.branch), ("worktree", &entry.worktree)].into_iter();
    let place =
        place.filter_map(|(label, name)| Some(format!("{label} {}", quoted(name.as_ref()?, 80))));
    let place = place.collect::<Vec<_>>().join(", ");
    if !place.is_empty() {
        line += &format!(" ({place})");
    }
    if !entry.summary.is_empty() {
        line += &format!(": {}", quoted(&entry.summary, max_bytes));
    }
    line.extend(entry.next.iter().map(|next| format!("; next: {}", quoted(next, max_bytes))));
    line.extend(entry.unverified.iter().map(|_| " (unverified)"));
    line + &crate::Observation::suffix(entry.observed.as_ref())
}

fn about(files: &[String]) -> String {
    match files {
        [] => String::new(),
        _ => format!(" [{}]", text::one_line(&files.join(", "), 80)),
    }
}

/// The same for texts that differ only in case, spacing or a final full stop.
fn repeat_key(texts: [&str; 2], files: &[String]) -> String {
    let words = texts.map(|text| {
        let words = text.trim_end().trim_end_matches(['.', '!']).split_whitespace();
        words.collect::<Vec<_>>().join(" ").to_lowercase()
    });
    format!("{words:?} {files:?}")
}

pub(super) fn decision(decision: &DecisionRecord) -> Item {
    let why =
        text::optional(Some(&decision.why)).map(|why| format!(" because {}", quoted(&why, SHORT)));
    let (id, title) = (decision.id(), quoted(&decision.title, SHORT));
    let text = format!(
        "- {id} by {}: {title}{}{}",
        decision.by,
        why.unwrap_or_default(),
        about(&decision.files)
    );
    Item { text, key: Some(repeat_key([&decision.title, &decision.why], &decision.files)) }
}

pub(super) fn memory(memory: &MemoryRecord) -> Item {
    let (id, text) = (memory.id(), quoted(&memory.text, LONG));
    Item {
        text: format!("- {id} {} from {}: {text}{}", memory.kind, memory.by, about(&memory.files)),
        key: Some(repeat_key([memory.kind.as_str(), &memory.text], &memory.files)),
    }
}
