//! Another tool's board, in CALC's terms, and the rules for adding it to a store.

use std::collections::HashMap;
use std::fmt::Display;
use std::ops::Range;

use super::ImportReport;
use super::log_entries::DraftEntry;
use super::tally::{Progress, Tally};
use crate::base::ids::{self, Uid};
use crate::base::text;
use crate::domain::memory::MemoryRecord;
use crate::domain::session;
use crate::domain::task::note::{NoteKind, NoteRecord};
use crate::domain::task::record::{TaskRecord, known_as};
use crate::domain::task::{self, DEFAULT_PRIORITY, edit};
use crate::formats::views::board::TITLE_BYTES;
use crate::kernel::change::Change;
use crate::kernel::reader::Named;
use crate::kernel::topics::Topic;
use crate::{Error, Evidence, Result, TaskStatus, Timestamp};

/// The parsed source. Uids are derived from content, so a second import finds that they exist.
#[derive(Default)]
pub(crate) struct Draft {
    /// The format, and what the reader already skipped or guessed.
    pub report: ImportReport,
    pub tasks: Vec<DraftTask>,
    pub memories: Vec<String>,
    /// Oldest first, as are the decisions.
    pub log: Vec<DraftEntry>,
    pub decisions: Vec<DraftEntry>,
    /// Its file and line, and its text.
    pub objective: Option<(String, String)>,
    /// How often each content has come up.
    occurrences: HashMap<String, u32>,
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
    /// For a parent that is known by its place in the source.
    pub parent_uid: Option<Uid>,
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

/// The title and the body, with what is too long for a title at the start of the body.
pub(super) fn split_title(title: &str, body: &str) -> (String, String) {
    let (title, body) = (title.trim(), body.trim_matches('\n').trim_end());
    if title.len() <= TITLE_BYTES {
        return (title.to_owned(), body.to_owned());
    }
    let most = title.floor_char_boundary(TITLE_BYTES - '…'.len_utf8());
    let end = title[..most].rfind(' ').filter(|end| *end > most / 2).unwrap_or(most);
    let rest = format!("…{}\n\n{body}", title[end..].trim_start());
    (format!("{}…", &title[..end]), rest.trim_end().to_owned())
}

impl Draft {
    pub fn of(format: &str) -> Self {
        let report = ImportReport { format: format.to_owned(), ..ImportReport::default() };
        Self { report, ..Self::default() }
    }

    pub fn warn(&mut self, origin: &str, warning: impl Display) {
        self.report.warnings.push(format!("{origin}: {warning}"));
    }

    /// Reports lines, counted from 0, that were not imported.
    pub fn leave_out(&mut self, path: &str, lines: Range<usize>, first: &str) {
        let extent = text::counted(lines.len() as u64, "line");
        let warning = format!("skipped {extent} of other text: {}", text::one_line(first, 60));
        self.warn(&format!("{path}, line {}", lines.start + 1), warning);
    }

    /// A uid from an item's content. The second item with that content gets another.
    pub fn uid_for(&mut self, kind: &str, content: &[&str]) -> Uid {
        let key = text::content_key(&[&[kind], content].concat());
        let count = self.occurrences.entry(key.clone()).or_default();
        *count += 1;
        Uid::of_content(&[&key, &count.to_string()])
    }

    fn len(&self) -> usize {
        self.tasks.len() + self.log.len() + self.decisions.len() + self.memories.len()
    }

    /// Reports the ids that repeat, and refuses a source that held nothing.
    pub fn finish(mut self, path: &str, hint: &str) -> Result<Self> {
        if self.len() == 0 && self.objective.is_none() {
            let format = &self.report.format;
            let message = format!("{path}, read as `{format}`, has nothing to import");
            return Err(Error::invalid(message, hint));
        }
        let mut first_seen = HashMap::new();
        for task in &self.tasks {
            let Some(id) = &task.source_id else { continue };
            let first = *first_seen.entry(id.to_lowercase()).or_insert(task);
            self.report.warnings.extend((first.uid != task.uid).then(|| {
                let (origin, first) = (&task.origin, &first.origin);
                format!("{origin}: the id {id} repeats; both are kept, and links go to {first}")
            }));
        }
        Ok(self)
    }

    pub fn apply(&self, change: &mut Change, progress: Progress) -> Result<ImportReport> {
        let mut tally = Tally::new(self.report.clone(), self.len(), progress);
        self.add_objective(change, &mut tally)?;
        self.add_tasks(change, &mut tally)?;
        self.add_log(change, &mut tally)?;
        self.add_decisions(change, &mut tally)?;
        self.add_memories(change, &mut tally.report)?;
        Ok(tally.finish())
    }

    fn add_tasks(&self, change: &mut Change, tally: &mut Tally) -> Result<()> {
        let mut tasks = Vec::new();
        for draft in &self.tasks {
            if tally.is_new::<TaskRecord>(change, &draft.uid, &draft.origin)? {
                tasks.push((draft, draft.record(change, &mut tally.report)?));
            }
        }
        self.link(change, &mut tasks, &mut tally.report)?;
        for (draft, mut task) in tasks {
            task.number = change.next_number::<TaskRecord>()?;
            // An old id that looks like one of CALC's would lead to another task.
            let old = draft.source_id.as_deref();
            if let Some(old) =
                old.filter(|old| ids::canonical('T', old).is_some_and(|id| id != task.id()))
            {
                tally.warn(&draft.origin, format!("{old} is now {}", task.id()));
            }
            change.save(Topic::TASK_IMPORTED, &task)?;
            tally.add();
        }
        task::settle(change)?;
        self.tasks.iter().try_for_each(|draft| draft.add_comments(change, &mut tally.report))
    }

    fn add_memories(&self, change: &mut Change, report: &mut ImportReport) -> Result<()> {
        for text in &self.memories {
            let uid = Uid::of_content(&["imported memory", text]);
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
            change.save(Topic::MEMORY_ADDED, &memory)?;
            report.imported += 1;
        }
        Ok(())
    }

    /// Turns source ids into references, leaving out unknown ids and those that would make a cycle.
    fn link(
        &self,
        change: &Change,
        tasks: &mut [(&DraftTask, TaskRecord)],
        report: &mut ImportReport,
    ) -> Result<()> {
        let by_source_id: HashMap<String, &Uid> = self
            .tasks
            .iter()
            .rev()
            .filter_map(|draft| Some((draft.source_id.as_ref()?.to_lowercase(), &draft.uid)))
            .collect();
        for (draft, task) in tasks.iter_mut() {
            let mut find = |id: &String, role: &str| -> Result<Option<Uid>> {
                let uid = match by_source_id.get(&id.to_lowercase()) {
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
            let after = draft.after.iter().filter_map(|id| find(id, "dependency").transpose());
            text::add_new(&mut task.after, after.collect::<Result<Vec<_>>>()?);
            let named = draft.parent.as_ref().map(|id| find(id, "parent")).transpose()?.flatten();
            task.parent = named.or_else(|| draft.parent_uid.clone());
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
        let (title, body) = split_title(&self.title, &self.body);
        let mut warn = |warning: &str| report.warnings.push(format!("{}: {warning}", self.origin));
        if self.status == TaskStatus::Review {
            warn("it was in review, and is taken as doing until it is submitted");
        }
        let mut task = TaskRecord {
            uid: self.uid.clone(),
            title,
            body,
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
        let tag = |tag: &String| edit::tag_from(tag).map_err(|refusal| warn(&refusal.message)).ok();
        text::add_new(&mut task.tags, self.tags.iter().filter_map(tag));
        let who = self
            .assignee
            .as_ref()
            .and_then(|name| session::identity_of(change, &text::one_line(name, 100)).ok());
        match (task.status, who) {
            (TaskStatus::Doing, who) => {
                task.owner =
                    Some(who.unwrap_or_else(|| crate::base::actor::Identity::named("unknown")));
                (task.base, task.offered) = (task::checked_out_commit(change)?, true);
            }
            (TaskStatus::Done, who) => task.owner = who,
            (_, Some(who)) if change.config().agent_named(&who.agent).is_some() => {
                task.assignee = Some(who.handle)
            }
            // Assigning it to a name outside the roster would stop every agent from claiming it.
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
            let uid = Uid::of_content(&[&self.uid, &place, &comment.text]);
            if change.get::<NoteRecord>(&uid)?.is_none() {
                let mut note =
                    task::new_note(change, &self.uid, NoteKind::Comment, comment.text.clone())?;
                note.by = comment.by.as_ref().map_or(note.by, |name| text::one_line(name, 128));
                change.save(
                    Topic::TASK_COMMENT,
                    &NoteRecord { uid, at: comment.at.unwrap_or(note.at), ..note },
                )?;
                report.comments += 1;
            }
        }
        Ok(())
    }
}
