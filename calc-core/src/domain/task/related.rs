//! The tasks around a task, as whoever works on it needs to know them.

use super::note::{self, NoteKind};
use super::record::TaskRecord;
use super::subtasks::{children_of, done_children_of};
use crate::base::text;
use crate::domain::log;
use crate::kernel::reader::{Named, Reader};
use crate::{LogKind, Result, TaskStatus};

const PARENTS: usize = 4;
const EARLIER: usize = 8;
const CHILDREN: usize = 50;
const SUMMARY_BYTES: usize = 2000;

choice! {
    /// What one task is to another.
    pub enum Relation as "relation" {
        /// Its parent, or a parent further up.
        Parent = "parent",
        /// A closed task that it came after, or a finished sub-task of the same parent.
        Earlier = "earlier",
        /// One of its sub-tasks.
        Child = "child",
    }
}

output! {
    /// Another task, in brief.
    pub struct RelatedTask {
        /// Its id.
        id: String,
        /// What it is to the task.
        relation: Relation,
        /// Its title.
        title: String,
        /// Where it stands.
        status: TaskStatus,
        /// The start of a parent's details, or of what a closed task concluded. It may be empty.
        summary: String,
    }
}

impl TaskRecord {
    /// Its nearest parents, the latest tasks before it while it is open, and its first sub-tasks.
    pub fn related(&self, reader: &Reader) -> Result<Vec<RelatedTask>> {
        let parents = self.ancestors(reader).take(PARENTS).collect::<Result<Vec<_>>>()?;
        let earlier = match self.status.is_closed() {
            true => Vec::new(),
            false => self.earlier(reader, &parents)?,
        };
        let children = match self.derived.has_children {
            false => Vec::new(),
            true => reader.list(&children_of(&self.uid)).first(CHILDREN)?,
        };
        let mut related = Vec::new();
        for (relation, tasks) in
            [(Relation::Parent, parents), (Relation::Earlier, earlier), (Relation::Child, children)]
        {
            for task in tasks {
                related.push(task.related_as(reader, relation)?);
            }
        }
        Ok(related)
    }

    /// The part of `related` that holds no author's account, for a blind reviewer.
    pub fn parents(&self, reader: &Reader) -> Result<Vec<RelatedTask>> {
        let parents = self.ancestors(reader).take(PARENTS);
        parents.map(|parent| parent?.related_as(reader, Relation::Parent)).collect()
    }

    fn related_as(self, reader: &Reader, relation: Relation) -> Result<RelatedTask> {
        let summary = match relation {
            Relation::Parent => self.body.clone(),
            _ => self.conclusion(reader)?.unwrap_or_default(),
        };
        let summary = text::clip(summary.trim(), SUMMARY_BYTES).into_owned();
        Ok(RelatedTask { id: self.id(), relation, title: self.title, status: self.status, summary })
    }

    /// What it comes after, then what its parents do, then its siblings that finished last.
    fn earlier(&self, reader: &Reader, parents: &[Self]) -> Result<Vec<Self>> {
        let latest_done = |parent| reader.newest::<Self>(&done_children_of(parent)).first(EARLIER);
        let after = [self].into_iter().chain(parents).flat_map(|task| task.after.iter().rev());
        let mut found: Vec<Self> = Vec::new();
        for uid in after.take(EARLIER) {
            match reader.get::<Self>(uid)? {
                // Such a parent concluded nothing itself.
                Some(task) if task.closed_with_children => found.extend(latest_done(uid)?),
                task => found.extend(task.filter(|task| task.status.is_closed())),
            }
        }
        if let Some(parent) = &self.parent {
            found.extend(latest_done(parent)?);
        }
        let mut seen = std::collections::HashSet::new();
        found.retain(|task| seen.insert(task.uid.clone()));
        found.truncate(EARLIER);
        found.sort_by_key(|task| (task.closed_at, task.number));
        Ok(found)
    }

    /// Its author's last account of a task that is closed.
    fn conclusion(&self, reader: &Reader) -> Result<Option<String>> {
        if self.status != TaskStatus::Done {
            return Ok(self.reason.clone().filter(|_| self.status.is_closed()));
        }
        let account = log::about(reader, &self.uid)?.into_iter().rfind(|entry| {
            matches!(entry.kind, LogKind::Done | LogKind::Submit) && !entry.summary.is_empty()
        });
        match account {
            Some(entry) => Ok(Some(entry.summary)),
            None => {
                Ok(note::latest(reader, &self.uid, NoteKind::Checkpoint)?.map(|note| note.text))
            }
        }
    }
}
