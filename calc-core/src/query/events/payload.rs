//! What an event shows of its record: the public view, never the stored form.

use serde_json::Value;

use crate::Result;
use crate::base::json::to_value;
use crate::domain::concern::ConcernRecord;
use crate::domain::decision::DecisionRecord;
use crate::domain::events::{Event, PublishedRecord};
use crate::domain::lock::LockRecord;
use crate::domain::log::LogRecord;
use crate::domain::memory::MemoryRecord;
use crate::domain::message::record::MessageRecord;
use crate::domain::objective::ObjectiveRecord;
use crate::domain::review::finding::FindingRecord;
use crate::domain::run::RunRecord;
use crate::domain::session::HandleRecord;
use crate::domain::task::note::NoteRecord;
use crate::domain::task::record::TaskRecord;
use crate::kernel::journal::StoredEvent;
use crate::kernel::reader::Reader;
use crate::kernel::state::{Record, fold};

pub(super) fn fill(event: Event, reader: &Reader, mut stored: StoredEvent) -> Result<Event> {
    if stored.kind != PublishedRecord::KIND {
        return Ok(Event { payload: of(reader, &stored)?, ..event });
    }
    let mut take = |name| stored.set.remove(name);
    Ok(Event {
        payload: take("payload").unwrap_or_default(),
        fields: take("fields").or_else(|| Some(serde_json::json!({}))),
        source: take("source").as_ref().and_then(Value::as_str).map_or(event.source, str::to_owned),
        ..event
    })
}

fn of(reader: &Reader, event: &StoredEvent) -> Result<Value> {
    match event.kind.as_str() {
        TaskRecord::KIND => shown(reader, event, |task: TaskRecord| task.brief(reader)),
        NoteRecord::KIND => shown(reader, event, |note: NoteRecord| note.view(reader)),
        FindingRecord::KIND => shown(reader, event, |finding: FindingRecord| finding.view(reader)),
        LogRecord::KIND => shown(reader, event, |entry: LogRecord| entry.view(reader)),
        DecisionRecord::KIND => {
            shown(reader, event, |decision: DecisionRecord| decision.view(reader))
        }
        MessageRecord::KIND => shown(reader, event, |message: MessageRecord| message.view(reader)),
        LockRecord::KIND => shown(reader, event, |lease: LockRecord| lease.view(reader)),
        HandleRecord::KIND => shown(reader, event, |record: HandleRecord| record.view(reader)),
        MemoryRecord::KIND => shown(reader, event, |memory: MemoryRecord| Ok(memory.view())),
        ConcernRecord::KIND => shown(reader, event, |concern: ConcernRecord| Ok(concern.view())),
        ObjectiveRecord::KIND => {
            shown(reader, event, |objective: ObjectiveRecord| Ok(objective.view()))
        }
        RunRecord::KIND => shown(reader, event, |run: RunRecord| run.view(reader)),

        _ => Ok(Value::Null),
    }
}

fn shown<R: Record, View: serde::Serialize>(
    reader: &Reader,
    event: &StoredEvent,
    view: impl FnOnce(R) -> Result<View>,
) -> Result<Value> {
    let current = if event.new { None } else { reader.get::<R>(&event.uid)? };
    let mut fields = to_value(&current.unwrap_or_default());
    fold::merge(&mut fields, event);
    match serde_json::from_value(fields) {
        Ok(record) => Ok(to_value(&view(record)?)),
        // A newer version wrote a value that this one cannot parse.
        Err(_) => Ok(Value::Null),
    }
}
