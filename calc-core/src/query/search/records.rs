//! The kinds of record that a search covers, and the words of each.

use crate::base::ids::Uid;
use crate::domain::decision::DecisionRecord;
use crate::domain::log::LogRecord;
use crate::domain::memory::MemoryRecord;
use crate::domain::message::record::MessageRecord;
use crate::domain::review::finding::FindingRecord;
use crate::domain::task::note::NoteRecord;
use crate::domain::task::record::TaskRecord;
use crate::kernel::reader::{Named, Reader};
use crate::kernel::state::Record;
use crate::{Result, Timestamp};

pub(super) const SEARCHED: [&str; 7] = [
    TaskRecord::KIND,
    NoteRecord::KIND,
    FindingRecord::KIND,
    LogRecord::KIND,
    DecisionRecord::KIND,
    MessageRecord::KIND,
    MemoryRecord::KIND,
];

/// A record as a search sees it.
#[derive(Default)]
pub(super) struct Described {
    /// As in [`SearchHit`](super::SearchHit).
    pub kind: &'static str,
    pub id: String,
    pub title: String,
    pub body: String,
    pub at: Timestamp,
    /// A blind review keeps it from the reader. It is indexed all the same, since the index is shared.
    pub is_hidden: bool,
    /// Its author, if it is a decision or a memory that still holds.
    pub in_force_by: Option<String>,
}

pub(super) fn describe(reader: &Reader, kind: &str, uid: &Uid) -> Result<Option<Described>> {
    fn with<R: Record>(
        reader: &Reader,
        uid: &Uid,
        describe: impl FnOnce(R) -> Result<Described>,
    ) -> Result<Option<Described>> {
        reader.get(uid)?.map(describe).transpose()
    }
    let plain =
        |kind, id, title, body, at| Described { kind, id, title, body, at, ..Described::default() };
    match kind {
        TaskRecord::KIND => with(reader, uid, |task: TaskRecord| {
            let labels = [&task.tags[..], &task.aliases, &task.files, task.reason.as_slice()]
                .concat()
                .join(" ");
            Ok(plain(
                "task",
                task.id(),
                task.title,
                format!("{} {labels}", task.body),
                task.created_at,
            ))
        }),
        NoteRecord::KIND => with(reader, uid, |note: NoteRecord| {
            let id = reader.id_of::<TaskRecord>(Some(&note.task))?.unwrap_or_default();
            let described = plain(
                "note",
                id,
                format!("{} by {}", note.kind, note.by),
                note.text.clone(),
                note.at,
            );
            Ok(Described { is_hidden: note.view(reader)?.is_none(), ..described })
        }),
        FindingRecord::KIND => with(reader, uid, |finding: FindingRecord| {
            let found = finding.view(reader)?;
            let title = format!("{} at {}", found.severity, found.location);
            Ok(plain(
                "finding",
                found.review,
                title,
                format!("{} {}", found.evidence, found.fix),
                found.at,
            ))
        }),
        LogRecord::KIND => with(reader, uid, |record: LogRecord| {
            let (is_hidden, entry) =
                (record.clone().view(reader)?.is_none(), record.unfiltered(reader)?);
            let body = format!("{} {}", entry.summary, entry.next.unwrap_or_default());
            let id = entry.id.unwrap_or_else(|| entry.tasks.join(" "));
            Ok(Described { is_hidden, ..plain("log", id, entry.headline, body, entry.at) })
        }),
        DecisionRecord::KIND => with(reader, uid, |decision: DecisionRecord| {
            let newer = reader.id_of::<DecisionRecord>(decision.superseded_by.as_ref())?;
            let in_force_by = newer.is_none().then(|| decision.by.clone());
            let title = newer.map(|id| format!("(superseded by {id}) ")).unwrap_or_default()
                + &decision.title;
            let body = format!("{} {}", decision.why, decision.files.join(" "));
            Ok(Described {
                in_force_by,
                ..plain("decision", decision.id(), title, body, decision.at)
            })
        }),
        MessageRecord::KIND => with(reader, uid, |message: MessageRecord| {
            let title = format!("{} to {}", message.from, message.to);
            Ok(plain("message", message.id(), title, message.text, message.at))
        }),
        MemoryRecord::KIND => with(reader, uid, |memory: MemoryRecord| {
            let title = format!("{}{}", if memory.retired { "retired " } else { "" }, memory.kind);
            let body = format!("{} {}", memory.text, memory.files.join(" "));
            let in_force_by = (!memory.retired).then(|| memory.by.clone());
            Ok(Described { in_force_by, ..plain("memory", memory.id(), title, body, memory.at) })
        }),
        _ => Ok(None),
    }
}
