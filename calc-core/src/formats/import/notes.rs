//! Reading what an agent left for the next one: a handoff note, or a memory bank's `progress.md`.

use super::board;
use super::checklist::Checklist;
use super::draft::{Draft, DraftTask};
use super::entries::{self, Genre};
use super::labels::{has_phrase, is_out_of_scope, normal_form, status_sign};
use super::outline::{Block, Kind, Outline, dedented};
use super::source::Document;
use super::task_line::{TaskLine, is_placeholder};
use crate::TaskStatus::{self, Doing, Done, Todo};

const UNDER_WAY: [&str; 3] = ["in progress", "working on", "doing"];
const LEFT: [&str; 10] = [
    "left",
    "next",
    "to do",
    "todo",
    "remaining",
    "pending",
    "planned",
    "upcoming",
    "not started",
    "backlog",
];
const FINISHED: [&str; 6] = ["works", "completed", "complete", "done", "implemented", "finished"];

/// The whole note is one log entry, and its open boxes are tasks.
pub(super) fn handoff(document: &Document, outline: &Outline, draft: &mut Draft) {
    let mut checklist = Checklist::read(document, outline, draft);
    checklist.join_wrapped_titles();
    let (first, mut passed_over) = (draft.tasks.len(), checklist.passed_over.len());
    for item in &checklist.items {
        let mut task = checklist.task(item, (None, &item.text), &["handoff"], draft);
        task.parent_uid = item.parent.map(|parent| draft.tasks[first + parent].uid.clone());
        task.is_only_an_update = task.status.is_closed();
        passed_over += usize::from(task.is_only_an_update);
        draft.tasks.push(task);
    }
    draft.report.passed_over += passed_over as u64;
    let title = outline.title_block().filter(|title| title.lines.start == 0);
    let body = &outline.lines[title.map_or(0, |title| title.lines.end).min(outline.lines.len())..];
    if body.iter().any(|line| line.contains(char::is_alphanumeric)) {
        let heading = outline.title().unwrap_or("Handoff");
        let entry = entries::entry(document.origin(0), heading, body, Genre::Log);
        entries::add(entry, Genre::Log, draft);
    }
}

/// What the bullets under a heading are, if it says.
fn status_under(heading: &str) -> Option<TaskStatus> {
    let is_ticked = heading.chars().any(|sign| status_sign(sign) == Some(Done));
    match () {
        () if has_phrase(heading, &UNDER_WAY) => Some(Doing),
        () if !is_ticked && has_phrase(heading, &LEFT) => Some(Todo),
        () if is_ticked || has_phrase(heading, &FINISHED) => Some(Done),
        () => None,
    }
}

/// For a line such as `⬜ **Refunds**`, the end of the list under it, which describes that item.
fn end_of_details(block: &Block, rest: &[Block]) -> Option<usize> {
    let is_lead = block.kind == Kind::Paragraph
        && block.bold.is_some()
        && block.lines.len() == 1
        && block.text.starts_with(|sign| status_sign(sign).is_some());
    let list = rest.iter().take_while(|next| is_lead && matches!(next.kind, Kind::Item(_)));
    list.map(|item| item.lines.end).max()
}

/// Without boxes, the tasks are the bullets under a heading such as "What's Left to Build".
pub(super) fn progress(document: &Document, outline: &Outline, draft: &mut Draft) {
    if outline.has_boxes() {
        return drop(board::read(document, outline, draft));
    }
    let former_uids = board::former_uids(document.path, outline, draft);
    let (mut sections, mut passed_over) = (Vec::<(usize, Option<TaskStatus>)>::new(), Vec::new());
    // The line after the last item that was read.
    let mut end = 0;
    for (place, block) in outline.blocks.iter().enumerate() {
        let line = block.lines.start;
        if let Kind::Heading(level) = block.kind {
            sections.retain(|(outer, _)| *outer < level);
            let outer = sections.last().and_then(|(_, status)| *status);
            // The next steps of work that is finished are history.
            let own = status_under(&block.text).filter(|_| outer != Some(Done) && level > 1);
            sections.push((level, own.or(outer).filter(|_| !is_out_of_scope(&block.text))));
        }
        end = match end_of_details(block, &outline.blocks[place + 1..]) {
            Some(end) => end,
            None if block.kind == Kind::Item(0) && line >= end => block.lines.end,
            None => continue,
        };
        let TaskLine { task, stated, .. } = TaskLine::parse(&block.text, block.bold.as_deref());
        let under = sections.last().and_then(|(_, status)| *status);
        let is_over = stated == Some(Done) || block.struck * 2 > task.title.len();
        let status = under.map(|status| if is_over { Done } else { status });
        let status = status.filter(|_| !is_placeholder(&task.title));
        passed_over.extend(status.is_none_or(|status| status == Done).then_some(line));
        let Some(status) = status else { continue };
        let below = outline.lines.get(block.text_end..end).unwrap_or_default();
        let uid = draft.uid_for("memory bank", &[&normal_form(&task.title)]);
        draft.tasks.push(DraftTask {
            uid,
            former_uid: former_uids.get(&line).cloned(),
            origin: document.origin(line),
            list: document.list(&[]),
            body: format!("{}\n{}", task.body, dedented(below)),
            status,
            is_only_an_update: status == Done,
            ..task
        });
    }
    draft.pass_over(document, &passed_over);
}
