//! The bridge file: one JSON object that older scripts read and overwrite.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};

use crate::base::text;
use crate::domain::message::record::{DISCOVERIES, MESSAGES, MessageRecord, sent_at};
use crate::domain::message::{self, EVERYONE};
use crate::domain::session::{self, HandleRecord};
use crate::domain::task::record::TaskRecord;
use crate::domain::{concern, task};
use crate::formats::views::board::{task_line, who};
use crate::formats::views::stamp::TaskStamp;
use crate::formats::views::task_edits::{Field, TypedTask};
use crate::kernel::change::Change;
use crate::kernel::reader::{Named, Reader};
use crate::kernel::state::{Record, State};
use crate::{Error, MessageKind, Result, SetAgentStatus, TaskStatus, Timestamp};

pub(crate) const KEYS: [&str; 4] = ["messages", "agent_status", "task_queue", "discoveries"];
/// The key that records what CALC last wrote, at the top of the file and in each task.
pub(crate) const STAMP: &str = "calc";
const ROWS: usize = 100;
const TEXT_BYTES: usize = 16_384;

pub(crate) type Bridge = Map<String, Value>;

/// Changes whenever something that the file shows may have.
pub(crate) fn revision(state: &State) -> Result<Vec<u32>> {
    [TaskRecord::KIND, MessageRecord::KIND, HandleRecord::KIND]
        .iter()
        .map(|kind| state.revision(kind))
        .collect()
}

/// Whether the object is a bridge file, and not some other JSON that must be left alone.
pub(crate) fn is_bridge(object: &Bridge) -> bool {
    object.is_empty() || KEYS.iter().any(|key| object.contains_key(*key))
}

fn statuses(reader: &Reader) -> Result<Bridge> {
    let status = |agent: crate::Agent| {
        let implied = if agent.tasks.is_empty() { "idle" } else { "working" };
        (agent.handle, agent.status.as_deref().unwrap_or(implied).into())
    };
    Ok(session::list_agents(reader)?.into_iter().map(status).collect())
}

/// Brings CALC's keys up to date, and leaves any others.
pub(crate) fn draw(reader: &Reader, mut bridge: Bridge) -> Result<String> {
    let rows = |list, discoveries: bool| -> Result<Vec<Value>> {
        let is_wanted =
            |message: &MessageRecord| Ok((message.kind == MessageKind::Discovery) == discoveries);
        let mut rows = Vec::new();
        for message in
            reader.newest::<MessageRecord>(list).first_where(ROWS, is_wanted)?.into_iter().rev()
        {
            let content = text::clip(&message.text, TEXT_BYTES);
            let mut row = json!({ "from": message.from, "to": message.to, "timestamp": message.at, "content": content });
            let named =
                message.payload.as_ref().and_then(|payload| payload.get("assigned_task")).cloned();
            if let Some(task) =
                named.or(reader.id_of::<TaskRecord>(message.task.as_ref())?.map(Value::from))
            {
                row["assigned_task"] = task;
            }
            rows.push(row);
        }
        Ok(rows)
    };
    let open = TaskStatus::ALL.iter().rev().filter(|status| !status.is_closed());
    let mut queue = Vec::new();
    for task in open.flat_map(|status| task::tasks_with_status(reader, *status)).take(ROWS) {
        let task = task?;
        let (title, stamp) =
            (text::one_line(&task.title, 200), task_line(reader, &task)?.1.to_string());
        queue.push(json!({ "id": task.id(), "title": title, "status": task.status, "assigned_to": who(&task), STAMP: stamp }));
    }
    let statuses = Value::from(statuses(reader)?);
    let drawing: String = revision(reader)?.iter().map(|part| format!("{part:x}")).collect();
    bridge.insert(STAMP.into(), json!({ "id": drawing, "agent_status": statuses }));
    let values =
        [rows(MESSAGES, false)?.into(), statuses, queue.into(), rows(DISCOVERIES, true)?.into()];
    bridge.extend(KEYS.map(String::from).into_iter().zip(values));
    Ok(format!("{:#}\n", Value::from(bridge)))
}

/// The first of these fields that holds text.
fn field<'a>(row: &'a Value, names: &[&str]) -> Option<&'a str> {
    names.iter().find_map(|name| row.get(name)?.as_str()).filter(|text| !text.trim().is_empty())
}

/// Imports what is new in the file. Rows that are missing or already known change nothing.
pub(crate) fn take_in(change: &mut Change, bridge: &Bridge) -> Result<()> {
    let stamp = bridge.get(STAMP).unwrap_or(&Value::Null);
    let drawing = field(stamp, &["id"]).unwrap_or("bridge");
    let rows = |key: &str| bridge.get(key).and_then(Value::as_array).into_iter().flatten();
    for row in rows("task_queue") {
        take_in_task(change, drawing, row)?;
    }
    let mut known = Known::default();
    for (key, kind) in [("messages", MessageKind::Message), ("discoveries", MessageKind::Discovery)]
    {
        for row in rows(key) {
            if !known.has(change, kind, row)? {
                take_in_message(change, kind, row)?;
            }
        }
    }
    let now = statuses(change)?;
    for (name, typed) in bridge.get("agent_status").and_then(Value::as_object).into_iter().flatten()
    {
        let Some(typed) = typed.as_str().or(field(typed, &["status", "state"])) else { continue };
        let drawn = stamp["agent_status"].get(name).or(now.get(name)).and_then(Value::as_str);
        if drawn == Some(typed) {
            continue;
        }
        let set = |change: &mut Change| {
            session::on_behalf_of(change, name, |change| {
                SetAgentStatus::new().status(typed).apply(change)
            })
        };
        // Without a stamp an old copy looks like a new edit, so the file's values are accepted.
        let drawing = if stamp.is_null() { &change.id.clone() } else { drawing };
        let (typed_mark, line) = (text::content_key(&[typed]), format!("{name}: {typed}"));
        Field {
            key: [drawing, name, "status"],
            drawn: "",
            typed: &typed_mark,
            now: "",
            line: &line,
        }
        .merge(change, set)?;
    }
    Ok(())
}

/// A message's sender, recipient, text and time.
fn parts(kind: MessageKind, row: &Value) -> (&str, &str, Option<&str>, Option<Timestamp>) {
    (
        field(row, &["from", "agent", "source"]).unwrap_or("script"),
        field(row, &["to"]).filter(|_| kind == MessageKind::Message).unwrap_or(EVERYONE),
        row.as_str().or(field(row, &["content", "text", "message", "insight"])),
        field(row, &["timestamp"]).and_then(|time| time.parse().ok()),
    )
}

/// The store's messages, cached by time. Many rows may share a time, so each time is read once.
#[derive(Default)]
pub(crate) struct Known(BTreeMap<Timestamp, BTreeSet<String>>);

impl Known {
    /// Whether the row was drawn from a message of this store, or repeats one that came before it.
    pub fn has(&mut self, reader: &Reader, kind: MessageKind, row: &Value) -> Result<bool> {
        let (from, to, Some(content), Some(at)) = parts(kind, row) else { return Ok(false) };
        let key = |sent: MessageRecord| {
            text::content_key(&[&sent.from, &sent.to, &text::clip(&sent.text, TEXT_BYTES)])
        };
        let known = match self.0.entry(at) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => place.insert(
                reader.list(&sent_at(at)).map(|sent| sent.map(key)).collect::<Result<_>>()?,
            ),
        };
        Ok(!known.insert(text::content_key(&[from, to, content])))
    }
}

pub(crate) fn take_in_message(change: &mut Change, kind: MessageKind, row: &Value) -> Result<()> {
    let (from, to, content, at) = parts(kind, row);
    let timestamp = row.get("timestamp").map(Value::to_string).unwrap_or_default();
    let line = row.to_string();
    if !change.is_first_sight(&[
        "bridge",
        kind.as_str(),
        from,
        to,
        &timestamp,
        content.unwrap_or(&line),
    ])? {
        return Ok(());
    }
    let send = |change: &mut Change| {
        let content = content
            .ok_or_else(|| Error::invalid("the message has no `content`", "Send it again."))?;
        if content.len() > text::MAX_TEXT_BYTES {
            return Err(text::too_large("the message"));
        }
        let named = field(row, &["assigned_task"]);
        let task = named.filter(|name| change.find::<TaskRecord>(name).is_ok());
        let mut message = message::draft_message(change, kind, to, content, task)?;
        message.payload = named.map(|name| json!({ "assigned_task": name }));
        message.at = at.unwrap_or(message.at);
        message::post_message(change, message, None)
    };
    match change.attempt(|change| session::on_behalf_of(change, from, send))? {
        Ok(_) => Ok(()),
        Err(refusal) => concern::raise_concern(change, &line, &refusal.in_full()),
    }
}

pub(crate) fn take_in_task(change: &mut Change, drawing: &str, row: &Value) -> Result<()> {
    let id = row.get("id").map(|id| id.as_str().map_or_else(|| id.to_string(), str::to_owned));
    let title =
        row.as_str().or(field(row, &["title", "task", "name", "description"])).or(id.as_deref());
    let Some(title) = title.and_then(|title| text::optional(Some(title))) else {
        let line = row.to_string();
        let is_new = change.is_first_sight(&["bridge", &line])?;
        return if is_new {
            concern::raise_concern(change, &line, "the task has no `title`.")
        } else {
            Ok(())
        };
    };
    let status = field(row, &["status"]).and_then(crate::formats::import::status_named);
    let who = field(row, &["assigned_to"]).map(str::to_owned).into_iter().collect();
    let typed = TypedTask { line: row.to_string(), title, status, who, ..TypedTask::default() };
    let own = id
        .as_ref()
        .map(|id| change.lookup::<TaskRecord>(&TaskRecord::by_id(), id))
        .transpose()?
        .flatten();
    match (own, field(row, &[STAMP]).and_then(TaskStamp::parse)) {
        (Some(task), Some(drawn)) => {
            let drawn = TaskStamp { aside: String::new(), ..drawn };
            typed.merge(change, drawing, &task.uid, &drawn)
        }
        (Some(task), None) if text::one_line(&task.title, 200) == typed.title => Ok(()),
        _ => typed.add(
            change,
            "bridge",
            &["bridge task", id.as_deref().unwrap_or_default(), &typed.title],
            |task| {
                task.aliases.extend(id.clone());
                let description =
                    field(row, &["description"]).filter(|text| text.trim() != typed.title);
                task.body = description.unwrap_or_default().to_owned();
            },
        ),
    }
}
