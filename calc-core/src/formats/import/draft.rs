//! Another tool's board, in CALC's terms, and the rules for adding it to a store.

use std::collections::HashMap;
use std::fmt::Display;
use std::ops::Range;

use super::log_entries::DraftEntry;
use super::source::Document;
use super::tally::{Progress, Tally};
use super::{ImportReport, Mode};
use crate::base::ids::Uid;
use crate::base::text;
use crate::domain::memory::MemoryRecord;
use crate::domain::session;
use crate::domain::task::criteria::criteria_from;
use crate::domain::task::note::{NoteKind, NoteRecord};
use crate::domain::task::record::TaskRecord;
use crate::domain::task::{self, DEFAULT_PRIORITY, edit};
use crate::formats::views::board::TITLE_BYTES;
use crate::kernel::change::Change;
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
    /// The places and uids of lines that the first release took for tasks, rightly or not.
    pub former_tasks: Vec<(String, Uid)>,
    /// How often each content has come up.
    occurrences: HashMap<String, u32>,
}

#[derive(Default)]
pub(crate) struct DraftTask {
    pub uid: Uid,
    /// Its file and line, for warnings.
    pub origin: String,
    /// The uid that the first release, which read every markdown file as a board, gave it.
    pub former_uid: Option<Uid>,
    /// Names the list that it is in, where a retitled task can be known by its id.
    pub list: String,
    /// Its id changes when a task is put before it.
    pub may_be_renumbered: bool,
    /// It is over, so it is not added; but it may close a task that was imported while open.
    pub is_only_an_update: bool,
    pub source_id: Option<String>,
    /// The feature or tag within which ids are unique. Links do not leave it.
    pub group: Option<String>,
    /// Its id means nothing outside the file.
    pub has_no_alias: bool,
    pub title: String,
    pub body: String,
    pub criteria: Vec<String>,
    /// From the project's root.
    pub files: Vec<String>,
    pub status: TaskStatus,
    pub is_unticked: bool,
    /// It is blocked until then.
    pub not_before: Option<Timestamp>,
    /// Why it is blocked or was closed.
    pub reason: Option<String>,
    pub priority: Option<u8>,
    pub tags: Vec<String>,
    pub assignee: Option<String>,
    /// Source ids, as is `parent`.
    pub after: Vec<String>,
    pub parent: Option<String>,
    /// For links that are known by their place in the source.
    pub after_uids: Vec<Uid>,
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

    /// Reports bullets, by their lines counted from 0, that are not tasks.
    pub(super) fn pass_over(&mut self, document: &Document, lines: &[usize]) {
        let Some(first) = lines.first() else { return };
        self.report.passed_over += lines.len() as u64;
        let numbers: Vec<String> =
            lines.iter().take(20).map(|line| (line + 1).to_string()).collect();
        let more = if lines.len() > numbers.len() { ", …" } else { "" };
        let (count, numbers) = (text::counted(lines.len() as u64, "bullet"), numbers.join(", "));
        let warning = format!("passed over {count} with no open work (at {numbers}{more})");
        self.warn(&document.origin(*first), warning);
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
            let first = *first_seen.entry((&task.group, id.to_lowercase())).or_insert(task);
            self.report.warnings.extend((first.uid != task.uid).then(|| {
                let (origin, first) = (&task.origin, &first.origin);
                format!("{origin}: the id {id} repeats; both are kept, and links go to {first}")
            }));
        }
        Ok(self)
    }

    pub fn apply(
        &self,
        change: &mut Change,
        mode: Mode,
        progress: Progress,
    ) -> Result<ImportReport> {
        let mut tally = Tally::new(self.report.clone(), self.len(), progress);
        self.add_objective(change, &mut tally)?;
        self.add_tasks(change, mode, &mut tally)?;
        self.add_log(change, &mut tally)?;
        self.add_decisions(change, mode, &mut tally)?;
        self.add_memories(change, &mut tally.report)?;
        Ok(tally.finish())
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
}

impl DraftTask {
    /// Keeps a task that would be queued from being handed out.
    pub(super) fn hold(&mut self, reason: String) {
        if self.status == TaskStatus::Todo {
            (self.status, self.reason) = (TaskStatus::Blocked, Some(reason));
        }
    }

    /// `status` is what the source's word stands for. An unknown word may mean that it is over.
    pub(super) fn take_status(
        &mut self,
        word: &str,
        status: Option<TaskStatus>,
        source: &str,
        draft: &mut Draft,
    ) {
        let word = text::one_line(word, 60);
        if status.is_none() {
            draft.warn(&self.origin, format!("the status `{word}` is unknown, so it is blocked"));
        }
        self.status = status.unwrap_or(TaskStatus::Blocked);
        self.reason = (self.status == TaskStatus::Blocked).then(|| format!("{word} in {source}"));
    }

    /// An id of its source, alone and after its group.
    pub(super) fn aliases_for(&self, id: Option<&str>) -> Vec<String> {
        let Some(id) = id.filter(|_| !self.has_no_alias) else { return Vec::new() };
        let qualified = self.group.iter().map(|group| format!("{group}:{id}"));
        [id.to_owned()].into_iter().chain(qualified).collect()
    }

    pub(super) fn record(&self, change: &Change, warnings: &mut Vec<String>) -> Result<TaskRecord> {
        let texts = [&self.title, &self.body]
            .into_iter()
            .chain(self.comments.iter().map(|comment| &comment.text));
        if texts
            .chain(&self.reason)
            .chain(&self.criteria)
            .any(|text| text.len() > text::MAX_TEXT_BYTES)
        {
            return Err(text::too_large(&format!("{}: a text", self.origin)));
        }
        let created_at = self.created_at.unwrap_or(change.now);
        let (title, body) = split_title(&self.title, &self.body);
        let mut warn = |warning: &str| warnings.push(warning.to_owned());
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
            aliases: self.aliases_for(self.source_id.as_deref()),
            criteria: criteria_from(&self.criteria)?,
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
        let mut files = Vec::new();
        for typed in &self.files {
            match change.workspace.locate_from_root(typed)? {
                place if place.is_inside() => files.push(place.path),
                _ => warn(&format!("{} is outside the project", text::one_line(typed, 200))),
            }
        }
        text::add_new(&mut task.files, files);
        let deferred =
            self.not_before.filter(|at| *at > change.now && task.status == TaskStatus::Todo);
        if deferred.is_some() {
            task.status = TaskStatus::Blocked;
        }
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
            _ => {
                let deferred = deferred.map(|at| format!("deferred until {}", at.to_minute()));
                task.reason = deferred.or_else(|| self.reason.clone());
            }
        }
        Ok(task)
    }

    pub(super) fn add_comments(
        &self,
        change: &mut Change,
        task: &Uid,
        report: &mut ImportReport,
    ) -> Result<()> {
        for (index, comment) in self.comments.iter().enumerate() {
            let place = comment.at.map_or(index.to_string(), |at| at.to_string());
            let uid = Uid::of_content(&[task, &place, &comment.text]);
            if change.get::<NoteRecord>(&uid)?.is_none() {
                let mut note =
                    task::new_note(change, task, NoteKind::Comment, comment.text.clone())?;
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
