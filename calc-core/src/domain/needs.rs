//! What needs the person: the one list behind the status, `STATE.md`, the board and notices.

use crate::base::actor::HUMAN;
use crate::base::text::one_line;
use crate::domain::concern::{self, ConcernRecord};
use crate::domain::message::record::{MessageRecord, inbox_of, owed_by};
use crate::domain::task::record::{TO_LAND, TaskRecord};
use crate::domain::task::{self, landing};
use crate::kernel::reader::{Named, Reader};
use crate::kernel::state::{Record, State};
use crate::{MessageKind, Result, TaskStatus, Timestamp};

/// A text may be a mebibyte, and the list is read often.
const TEXT_BYTES: usize = 400;

choice! {
    /// Why the person is needed. The list has the kinds in this order.
    pub enum NeedKind as "kind of need" {
        /// An agent on this machine is stopped at an approval dialog.
        Approval = "approval",
        /// A task was escalated, and waits for an answer.
        Escalation = "escalation",
        /// A request to the person has no reply, whether or not it was read.
        Request = "request",
        /// A task's owner has shown no sign of life for `stale_after`.
        SilentOwner = "silent_owner",
        /// Agents keep answering each other, and their messages wake nobody until it is dismissed.
        Runaway = "runaway",
        /// An edit or a synced change could not be applied.
        NotApplied = "not_applied",
        /// A message to the person has not been read.
        Message = "message",
        /// A plan is finished, and its tasks are not queued until it is accepted.
        PlanToAccept = "plan_to_accept",
        /// Finished work has not landed.
        ReadyToLand = "ready_to_land",
    }
}

output! {
    /// One thing that needs the person.
    pub struct Need {
        /// Why.
        kind: NeedKind,
        /// The task, message or concern. For an approval it is the agent's handle.
        id: String,
        /// The handle that asks, waits, fell silent or did the work.
        who: Option<String>,
        /// The task that it is about.
        task: Option<String>,
        /// That task's title, on one line.
        title: Option<String>,
        /// The question, the message or the reason, on one line and cut to 400 bytes. May be empty.
        text: String,
        /// Since when it has waited.
        since: Timestamp,
        /// The command that deals with it, if there is one.
        command: Option<String>,
    }
}

impl Need {
    /// A need with no task, text or command yet.
    #[doc(hidden)]
    pub fn new(kind: NeedKind, id: String, who: Option<String>, since: Timestamp) -> Self {
        Self { kind, id, who, since, task: None, title: None, text: String::new(), command: None }
    }

    /// The need in one line, for a person.
    #[doc(hidden)]
    pub fn sentence(&self) -> String {
        let Self { id, text, .. } = self;
        let who = self.who.as_deref().unwrap_or("Somebody");
        let title = one_line(self.title.as_deref().unwrap_or_default(), 80);
        let task = self.task.as_ref().map(|task| format!("{task} ({title})"));
        let about = task.iter().map(|task| format!(" about {task}")).collect::<String>();
        let task = task.unwrap_or_default();
        match self.kind {
            NeedKind::Approval if task.is_empty() => format!("{who} {text}"),
            NeedKind::Approval => format!("{who} {text}, for {task}"),
            NeedKind::Escalation if self.who.is_some() => format!("{who} asks{about}: {text}"),
            NeedKind::Escalation => format!("{task} waits for an answer: {text}"),
            NeedKind::Request => format!("{who} asks in {id}{about}: {text}"),
            NeedKind::SilentOwner => format!("No sign of {who}, who has {task}"),
            NeedKind::Runaway => text.clone(),
            NeedKind::NotApplied => format!("{id} was not applied: {text}"),
            NeedKind::Message => format!("{who} wrote in {id}{about}: {text}"),
            NeedKind::PlanToAccept => format!("A plan is ready to accept: {task}"),
            NeedKind::ReadyToLand => format!("Ready to land: {task}"),
        }
    }

    fn of_task(kind: NeedKind, task: &TaskRecord, since: Timestamp) -> Self {
        let owner = task.owner.as_ref().map(|owner| owner.handle.clone());
        Self::new(kind, task.id(), owner, since).about(Some(task))
    }

    fn of_message(reader: &Reader, kind: NeedKind, message: MessageRecord) -> Result<Self> {
        let task = message.task.as_ref().map(|uid| reader.get(uid)).transpose()?.flatten();
        let need = Self::new(kind, message.id(), Some(message.from), message.at);
        Ok(need.about(task.as_ref()).saying(&message.text))
    }

    fn about(self, task: Option<&TaskRecord>) -> Self {
        let title = task.map(|task| one_line(&task.title, TEXT_BYTES));
        Self { task: task.map(Named::id), title, ..self }
    }

    fn saying(self, text: &str) -> Self {
        Self { text: one_line(text, TEXT_BYTES), ..self }
    }

    fn with_command(self) -> Self {
        let id = &self.id;
        let command = match self.kind {
            NeedKind::Approval => None,
            NeedKind::Escalation => Some(format!("calc task answer {id} TEXT")),
            NeedKind::Request => Some(format!("calc reply {id} TEXT")),
            NeedKind::SilentOwner => Some(format!("calc task handover {id}")),
            NeedKind::Runaway | NeedKind::NotApplied => Some(format!("calc dismiss {id}")),
            NeedKind::Message => Some("calc inbox".to_owned()),
            NeedKind::PlanToAccept => Some(format!("calc plan show {id}")),
            NeedKind::ReadyToLand => Some(format!("calc task land {id}")),
        };
        Self { command, ..self }
    }
}

/// All that the store knows to need the person. Approval dialogs are known only to the machine that
/// shows them, so the application layer adds those.
#[derive(Default)]
pub(crate) struct Needs {
    pub list: Vec<Need>,
    pub omitted: u64,
    /// When the passing of time alone may next change the list.
    pub changes_at: Option<Timestamp>,
}

impl Needs {
    /// Reads up to `rows` records for each kind, so that no kind can push another out.
    pub fn of(reader: &Reader, rows: usize) -> Result<Self> {
        let mut needs = Self::default();
        needs.add_escalations(reader, rows)?;
        needs.add_silent_owners(reader, rows)?;
        needs.add_mail(reader, rows)?;
        for concern in reader.list::<ConcernRecord>(concern::OPEN).first(rows)? {
            let (what, why) = (one_line(&concern.text, 160), &concern.reason);
            let (kind, text) = match concern.talkers.is_empty() {
                true => (NeedKind::NotApplied, format!("“{what}”, since {why}")),
                false => (NeedKind::Runaway, format!("{what}: {why}")),
            };
            needs.list.push(Need::new(kind, concern.id(), None, concern.at).saying(&text));
        }
        for task in landing::ready_to_land(reader).first(rows)? {
            let since = task.closed_at.unwrap_or(task.updated_at);
            needs.list.push(Need::of_task(NeedKind::ReadyToLand, &task, since));
        }
        for task in reader.list::<TaskRecord>(task::plan::TO_ACCEPT).first(rows)? {
            let since = task.closed_at.unwrap_or(task.updated_at);
            needs.list.push(Need::of_task(NeedKind::PlanToAccept, &task, since));
        }
        for list in [concern::OPEN, TO_LAND, task::plan::TO_ACCEPT] {
            needs.omitted += reader.count(list)?.saturating_sub(rows as u64);
        }
        needs.list.sort_by_key(|need| need.kind);
        needs.list = needs.list.into_iter().map(Need::with_command).collect();
        Ok(needs)
    }

    /// Changes whenever the person's mail may have. It stays 0 while agents only write to each other.
    pub fn mail_revision(state: &State) -> Result<u32> {
        match state.count(&owed_by(HUMAN))? + state.count(&inbox_of(HUMAN))? {
            0 => Ok(0),
            _ => state.revision(MessageRecord::KIND),
        }
    }

    fn may_change_at(&mut self, time: Option<Timestamp>) {
        self.changes_at = self.changes_at.into_iter().chain(time).min();
    }

    fn add_escalations(&mut self, reader: &Reader, rows: usize) -> Result<()> {
        for task in task::tasks_with_status(reader, TaskStatus::NeedsHuman).take(rows) {
            let task = task?;
            let owner = task.owner.as_ref().filter(|_| task.stale);
            self.list.push(match owner {
                Some(owner) => {
                    let since = reader.seen(&owner.handle)?.map_or(task.updated_at, |seen| seen.at);
                    Need::of_task(NeedKind::SilentOwner, &task, since)
                }
                None => {
                    let since = task.asker().at;
                    let mut need = Need::of_task(NeedKind::Escalation, &task, since);
                    need.who = task.asked.map(|asked| asked.by).or(need.who);
                    need.saying(task.reason.as_deref().unwrap_or_default())
                }
            });
        }
        let total = task::count_tasks(reader, TaskStatus::NeedsHuman)?;
        self.omitted += total.saturating_sub(rows as u64);
        Ok(())
    }

    /// The tasks that the next check-in would move to Needs Human.
    fn add_silent_owners(&mut self, reader: &Reader, rows: usize) -> Result<()> {
        let Ok(config) = reader.sound_config() else { return Ok(()) };
        let stale_after = config.settings.stale_after;
        for task in task::tasks_with_status(reader, TaskStatus::Doing).take(rows) {
            let task = task?;
            match task::last_sign_of_owner(reader, &task)? {
                Some(sign) if reader.now.distance(sign) >= stale_after => {
                    self.list.push(Need::of_task(NeedKind::SilentOwner, &task, sign));
                }
                sign => self.may_change_at(sign.map(|sign| sign.plus(stale_after))),
            }
        }
        Ok(())
    }

    /// The oldest requests, and the newest of the other unread messages.
    fn add_mail(&mut self, reader: &Reader, rows: usize) -> Result<()> {
        let (owed, unread) = (owed_by(HUMAN), inbox_of(HUMAN));
        let mut total = reader.count(&owed)? + reader.count(&unread)?;
        let mut count = |is_wanted: bool| {
            total = total.saturating_sub(u64::from(!is_wanted));
            Ok(is_wanted)
        };
        let requests = reader
            .list::<MessageRecord>(&owed)
            .first_where(rows, |request| count(!request.is_expired(reader.now)))?;
        let messages = reader
            .newest::<MessageRecord>(&unread)
            .first_where(rows, |message| count(message.kind != MessageKind::Request))?;
        self.omitted += total.saturating_sub((requests.len() + messages.len()) as u64);
        for request in requests {
            self.may_change_at(request.deadline);
            self.list.push(Need::of_message(reader, NeedKind::Request, request)?);
        }
        for message in messages.into_iter().rev() {
            self.list.push(Need::of_message(reader, NeedKind::Message, message)?);
        }
        Ok(())
    }
}
