//! Another tool's board, in CALC's terms, and the rules for adding it to a store.

use std::collections::HashMap;

use super::ImportReport;
use crate::ids::Uid;
use crate::memory::MemoryRecord;
use crate::rule::Change;
use crate::task::note::{NoteKind, NoteRecord};
use crate::task::record::{TaskRecord, known_as};
use crate::task::{DEFAULT_PRIORITY, edit};
use crate::{Evidence, Result, TaskStatus, Timestamp, text};

/// What a source holds. Uids come from its content, so importing it again finds them taken.
#[derive(Default)]
pub(crate) struct Draft {
    /// The format, and what the reader already skipped or guessed.
    pub report: ImportReport,
    pub tasks: Vec<DraftTask>,
    pub memories: Vec<String>,
}

#[derive(Default)]
pub(crate) struct DraftTask {
    pub uid: Uid,
    /// Its file and line, for warnings.
    pub origin: String,
    pub source_id: Option<String>,
    pub title: String,
    pub body: String,
    pub status: TaskStatus,
    /// Why it is blocked or was closed.
    pub reason: Option<String>,
    pub priority: Option<u8>,
    pub tags: Vec<String>,
    pub assignee: Option<String>,
    /// Source ids, as is `parent`.
    pub after: Vec<String>,
    pub parent: Option<String>,
    pub created_by: Option<String>,
    pub created_at: Option<Timestamp>,
    pub updated_at: Option<Timestamp>,
    pub closed_at: Option<Timestamp>,
    pub comments: Vec<DraftComment>,
}

pub(crate) struct DraftComment {
    pub by: Option<String>,
    pub text: String,
    pub at: Option<Timestamp>,
}

impl Draft {
    pub fn apply(&self, change: &mut Change) -> Result<ImportReport> {
        let mut report = self.report.clone();
        let mut tasks = Vec::new();
        for draft in &self.tasks {
            match change.get::<TaskRecord>(&draft.uid)? {
                None => tasks.push((draft, draft.record(change, &mut report)?)),
                Some(_) => report.skipped += 1,
            }
        }
        self.link(change, &mut tasks, &mut report)?;
        let statuses: HashMap<&Uid, TaskStatus> =
            tasks.iter().map(|(draft, task)| (&draft.uid, task.status)).collect();
        for (_, mut task) in tasks {
            let is_new_and_open = |uid| statuses.get(uid).is_some_and(|status| !status.is_closed());
            task.waiting = task.after.iter().any(is_new_and_open)
                || !task.open_dependencies(change)?.is_empty();
            task.number = change.next_number::<TaskRecord>()?;
            change.save("task.imported", &task)?;
            report.imported += 1;
        }
        for draft in &self.tasks {
            draft.add_comments(change, &mut report)?;
        }
        for text in &self.memories {
            let uid = text::content_key(&["imported memory", text]);
            if change.get::<MemoryRecord>(&uid)?.is_some() {
                report.skipped += 1;
                continue;
            }
            let (number, by) = (change.next_number::<MemoryRecord>()?, change.actor.handle.clone());
            let memory = MemoryRecord {
                uid,
                number,
                text: text.clone(),
                by,
                at: change.now,
                ..MemoryRecord::default()
            };
            change.save("memory.added", &memory)?;
            report.imported += 1;
        }
        Ok(report)
    }

    /// Turns source ids into references, leaving out those that lead nowhere or in a circle.
    fn link(
        &self,
        change: &Change,
        tasks: &mut [(&DraftTask, TaskRecord)],
        report: &mut ImportReport,
    ) -> Result<()> {
        let by_source_id: HashMap<&str, &Uid> = self
            .tasks
            .iter()
            .rev()
            .filter_map(|draft| Some((draft.source_id.as_deref()?, &draft.uid)))
            .collect();
        for (draft, task) in tasks.iter_mut() {
            let mut find = |id: &String, role: &str| -> Result<Option<Uid>> {
                let uid = match by_source_id.get(id.as_str()) {
                    Some(uid) => Some((*uid).clone()),
                    None => change.list::<TaskRecord>(&known_as(id)).uids()?.pop(),
                };
                let warning = || {
                    format!(
                        "{}: its {role} {id} is not there, so the link is left out",
                        draft.origin
                    )
                };
                report.warnings.extend(uid.is_none().then(warning));
                Ok(uid)
            };
            for id in &draft.after {
                task.after.extend(find(id, "dependency")?.filter(|uid| !task.after.contains(uid)));
            }
            task.parent = draft.parent.as_ref().map(|id| find(id, "parent")).transpose()?.flatten();
        }
        for (index, uid) in links_closing_cycles(tasks) {
            let (draft, task) = &mut tasks[index];
            task.after.retain(|dependency| *dependency != uid);
            report.warnings.push(format!(
                "{}: one dependency would make a cycle, and is left out",
                draft.origin
            ));
        }
        Ok(())
    }
}

/// A depth-first walk, kept off the call stack because a chain can be as long as the file.
fn links_closing_cycles(tasks: &[(&DraftTask, TaskRecord)]) -> Vec<(usize, Uid)> {
    let places: HashMap<&Uid, usize> =
        tasks.iter().enumerate().map(|(index, (_, task))| (&task.uid, index)).collect();
    let (mut seen, mut on_path, mut closing) =
        (vec![false; tasks.len()], vec![false; tasks.len()], Vec::new());
    let mut path: Vec<(usize, usize)> = Vec::new();
    for root in 0..tasks.len() {
        path.extend((!seen[root]).then_some((root, 0)));
        while let Some((index, link)) = path.pop() {
            let uid = tasks[index].1.after.get(link);
            (seen[index], on_path[index]) = (true, uid.is_some());
            let Some(uid) = uid else { continue };
            path.push((index, link + 1));
            match places.get(uid) {
                Some(&next) if on_path[next] => closing.push((index, uid.clone())),
                Some(&next) if !seen[next] => path.push((next, 0)),
                _ => {}
            }
        }
    }
    closing
}

impl DraftTask {
    fn record(&self, change: &Change, report: &mut ImportReport) -> Result<TaskRecord> {
        let texts = [&self.title, &self.body]
            .into_iter()
            .chain(self.comments.iter().map(|comment| &comment.text));
        if texts.chain(&self.reason).any(|text| text.len() > text::MAX_TEXT_BYTES) {
            return Err(text::too_large(&format!("{}: a text", self.origin)));
        }
        let created_at = self.created_at.unwrap_or(change.now);
        let mut task = TaskRecord {
            uid: self.uid.clone(),
            title: self.title.trim().to_owned(),
            body: self.body.clone(),
            // A review needs a pinned commit, which no other tool's board has.
            status: if self.status == TaskStatus::Review { TaskStatus::Doing } else { self.status },
            priority: self.priority.unwrap_or(DEFAULT_PRIORITY),
            aliases: self.source_id.iter().cloned().collect(),
            created_by: self
                .created_by
                .as_ref()
                .map_or(change.actor.handle.clone(), |name| text::one_line(name, 128)),
            created_at,
            updated_at: self.updated_at.unwrap_or(created_at),
            closed_at: self
                .status
                .is_closed()
                .then(|| self.closed_at.or(self.updated_at).unwrap_or(created_at)),
            ..TaskRecord::default()
        };
        for tag in &self.tags {
            match edit::tag_from(tag) {
                Ok(tag) => text::add_new(&mut task.tags, [tag]),
                Err(refusal) => report.warnings.push(format!("{}: {refusal}", self.origin)),
            }
        }
        let who = self
            .assignee
            .as_ref()
            .and_then(|name| change.identity_of(&text::one_line(name, 100)).ok());
        match (task.status, who) {
            (TaskStatus::Doing, who) => {
                task.owner = Some(who.unwrap_or_else(|| crate::actor::Identity::named("unknown")));
                (task.base, task.offered) = (change.head()?, true);
            }
            (TaskStatus::Done, who) => task.owner = who,
            (_, Some(who)) if change.config().agent_named(&who.agent).is_some() => {
                task.assignee = Some(who.handle)
            }
            // A stranger's name would keep every agent from claiming it.
            (_, Some(who)) => {
                task.body =
                    format!("{}\n\nWas assigned to {}.", task.body, who.handle).trim().to_owned()
            }
            (_, None) => {}
        }
        match task.status {
            TaskStatus::Done => {
                let reason =
                    self.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
                task.evidence =
                    Some(Evidence::lacking(format!("closed before the import{reason}")));
            }
            _ => task.reason = self.reason.clone(),
        }
        Ok(task)
    }

    fn add_comments(&self, change: &mut Change, report: &mut ImportReport) -> Result<()> {
        for (index, comment) in self.comments.iter().enumerate() {
            let place = comment.at.map_or(index.to_string(), |at| at.to_string());
            let uid = text::content_key(&[&self.uid, &place, &comment.text]);
            if change.get::<NoteRecord>(&uid)?.is_none() {
                let mut note =
                    change.new_note(&self.uid, NoteKind::Comment, comment.text.clone())?;
                note.by = comment.by.as_ref().map_or(note.by, |name| text::one_line(name, 128));
                change.save(
                    "task.comment",
                    &NoteRecord { uid, at: comment.at.unwrap_or(note.at), ..note },
                )?;
                report.comments += 1;
            }
        }
        Ok(())
    }
}
