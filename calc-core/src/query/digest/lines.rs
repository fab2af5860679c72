//! Each kind of record as one line of the digest.

use super::layout::Item;
use crate::LogEntry;
use crate::base::text;
pub(super) use crate::base::text::quoted;
use crate::domain::decision::DecisionRecord;
use crate::domain::memory::MemoryRecord;
use crate::domain::task::DEFAULT_PRIORITY;
use crate::domain::task::record::TaskRecord;
use crate::kernel::reader::Named;

pub(super) const SHORT: usize = 140;
pub(super) const LONG: usize = 280;

pub(super) fn task(task: &TaskRecord) -> String {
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
    line.extend(task.reason.iter().map(|reason| format!(": {}", quoted(reason, SHORT))));
    line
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
