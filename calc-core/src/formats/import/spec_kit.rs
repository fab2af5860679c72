//! Reading a spec-kit `tasks.md`: phases that run in order, and tasks such as `T012 [P] [US1] Title`.

use std::collections::HashSet;

use super::checklist::{Checklist, split_t_id};
use super::draft::{Draft, DraftTask};
use super::labels::{normal_form, trim_joints};
use super::outline::{Kind, Outline};
use super::source::Document;
use super::task_line::dependencies;
use crate::TaskStatus;
use crate::base::ids::Uid;
use crate::base::text;

pub(super) fn is_phase(heading: &str) -> bool {
    text::words(heading).find(|word| word != "final").is_some_and(|word| word == "phase")
}

/// Each phase's heading, and its lines.
fn phases<'a>(outline: &'a Outline) -> Vec<(&'a str, std::ops::Range<usize>)> {
    let (mut phases, mut open) = (Vec::<(_, std::ops::Range<usize>)>::new(), None);
    for block in &outline.blocks {
        let Kind::Heading(level) = block.kind else { continue };
        let is_phase = is_phase(&block.text);
        if open.take_if(|open| is_phase || level <= *open).is_some()
            && let Some((_, lines)) = phases.last_mut()
        {
            lines.end = block.lines.start;
        }
        if is_phase {
            phases.push((block.text.as_str(), block.lines.start..outline.lines.len()));
            open = Some(level);
        }
    }
    phases
}

/// Whether it is marked `[P]`, its other marks such as `US1`, and the title after them.
fn split_marks(mut text: &str) -> (bool, Vec<String>, &str) {
    let mut marks = Vec::new();
    while let Some((mark, rest)) = text.strip_prefix('[').and_then(|rest| rest.split_once("] "))
        && mark.len() <= 20
        && !rest.trim().is_empty()
    {
        marks.extend(mark.split([',', '/', '[', ']']).filter_map(|it| text::optional(Some(it))));
        text = rest.trim_start();
    }
    let count = marks.len();
    marks.retain(|mark| !mark.eq_ignore_ascii_case("p"));
    (marks.len() < count, marks, trim_joints(text))
}

/// The order in a phase: neighbours that are marked `[P]` make one step, as does each other task.
#[derive(Default)]
struct Steps {
    before: Vec<Uid>,
    current: Vec<Uid>,
    is_parallel: bool,
}

impl Steps {
    /// Adds a task, and returns those that it comes after.
    fn add(&mut self, uid: &Uid, is_parallel: bool) -> Vec<Uid> {
        if !(is_parallel && self.is_parallel) {
            self.before = std::mem::take(&mut self.current);
        }
        self.current.push(uid.clone());
        self.is_parallel = is_parallel;
        self.before.clone()
    }
}

pub(super) fn read(document: &Document, outline: &Outline, draft: &mut Draft) {
    let mut checklist = Checklist::read(document, outline, draft);
    checklist.join_wrapped_titles();
    let (feature, phases) = (document.folder_name(), phases(outline));
    let list = ["spec-kit", feature];
    let mut passed_over = checklist.passed_over.clone();
    let mut uids: Vec<Option<Uid>> = Vec::new();
    // The phase being read, and its task's place in the draft.
    let mut current: Option<(usize, usize)> = None;
    let (mut steps, mut ids) = (Steps::default(), HashSet::new());
    for item in &checklist.items {
        let phase = phases.partition_point(|(_, lines)| lines.end <= item.line);
        let phase =
            Some(phase).filter(|at| phases.get(*at).is_some_and(|it| it.1.start < item.line));
        let (id, rest) = split_t_id(&item.text);
        let above = item.parent.and_then(|parent| uids[parent].clone());
        let has_new_id = id.is_some_and(|id| ids.insert(id.to_lowercase()));
        // After the phases come examples that repeat tasks, and a checklist about the list itself.
        if !has_new_id && phase.is_none() && above.is_none() {
            passed_over.push(item.line);
            uids.push(None);
            continue;
        }
        if let Some(phase) = phase.filter(|phase| current.is_none_or(|(open, _)| open != *phase)) {
            let (title, lines) = &phases[phase];
            let own = lines.clone().skip(1).filter(|line| checklist.owners[*line].is_none());
            let task = DraftTask {
                uid: draft.uid_for("spec-kit phase", &[feature, &normal_form(title)]),
                origin: document.origin(lines.start),
                list: document.list(&list),
                group: Some(feature.to_owned()),
                source_id: phase_id(title),
                may_be_renumbered: true,
                title: (*title).to_owned(),
                body: checklist.text_of(&own.collect::<Vec<_>>()),
                // Until a task that is still wanted turns up.
                status: TaskStatus::Dropped,
                after_uids: Vec::from_iter(current.map(|(_, at)| draft.tasks[at].uid.clone())),
                ..DraftTask::default()
            };
            (current, steps) = (Some((phase, draft.tasks.len())), Steps::default());
            draft.tasks.push(task);
        }
        let (is_parallel, tags, title) = split_marks(rest);
        let mut task = checklist.task(item, (id, title), &list, draft);
        (task.tags, task.group) = (tags, Some(feature.to_owned()));
        task.after =
            dependencies(title).into_iter().filter(|id| id.starts_with(['T', 't'])).collect();
        if above.is_none() {
            task.after_uids = steps.add(&task.uid, is_parallel);
        }
        let phase = current.filter(|_| phase.is_some()).map(|(_, at)| &mut draft.tasks[at]);
        task.parent_uid = above.or(phase.as_ref().map(|phase| phase.uid.clone()));
        if let Some(phase) = phase.filter(|_| task.status != TaskStatus::Dropped) {
            phase.status = TaskStatus::Todo;
        }
        uids.push(Some(task.uid.clone()));
        draft.tasks.push(task);
    }
    passed_over.sort_unstable();
    draft.pass_over(document, &passed_over);
}

/// `phase-3.1`, from `Phase 3.1: Setup`.
fn phase_id(heading: &str) -> Option<String> {
    let words = heading.split(|c: char| !c.is_alphanumeric() && c != '.');
    let number = words.filter(|word| !word.is_empty()).nth(1)?.trim_end_matches('.');
    number.starts_with(char::is_numeric).then(|| format!("phase-{number}"))
}
