//! What is written on a task as it goes: checkpoints, comments and a person's answers.

use serde::{Deserialize, Serialize};

use super::TaskStatus;
use super::record::{TaskRecord, save_and_view};
use crate::base::ids::Uid;
use crate::base::text;
use crate::domain::message::record::MessageRecord;
use crate::domain::observation::{Activity, Observation};
use crate::domain::{message, review};
use crate::kernel::change::Change;
use crate::kernel::reader::{Named, Reader};
use crate::kernel::state::{Listings, Record, State, sortable};
use crate::kernel::topics::Topic;
use crate::{MessageKind, Result, Task, Timestamp};

choice! {
    /// Why a note was written.
    #[derive(Default)]
    pub enum NoteKind as "kind of note" {
        /// Where the work stands, for whoever resumes it.
        Checkpoint = "checkpoint",
        /// A remark.
        #[default]
        Comment = "comment",
        /// The answer to what the task needed a person for.
        Answer = "answer",
    }
}

output! {
    /// Something written on a task.
    pub struct Note {
        /// The id of the task.
        task: String,
        /// Why it was written.
        kind: NoteKind,
        /// The handle that wrote it.
        by: String,
        /// When.
        at: Timestamp,
        /// What it says.
        text: String,
        /// The files that it names as changed.
        files: Vec<String>,
        /// Whether a hook wrote it, and not the agent.
        automatic: bool,
        /// In a checkpoint, what CALC itself saw of the work.
        observed: Option<Observation>,
    }
}

input! {
    /// Records where the work on a task stands, so that another agent could resume it.
    ///
    /// # Errors
    /// - `invalid_input`: the text is blank, or a path is not valid.
    /// - `not_found`: there is no such task.
    /// - `not_yours`: somebody else has the task, and the caller is not a person.
    /// - `wrong_state`: it is in the queue or closed.
    pub struct Checkpoint {
        required {
            /// The task.
            id: String,
            /// What is done, what is next, and any traps.
            text: String,
        }
        lists {
            /// Files changed so far. In a shared working tree, a submit takes these.
            files,
        }
        flags {
            /// A hook writes it automatically. It replaces the caller's last automatic checkpoint,
            /// and never one that the agent wrote.
            automatic,
        }
    }

    /// Adds a remark to anybody's task. The owner of an open task also gets it as a message.
    ///
    /// # Errors
    /// - `invalid_input`: the text is blank.
    /// - `not_found`: there is no such task.
    pub struct CommentOnTask {
        required {
            /// The task.
            id: String,
            /// The remark.
            text: String,
        }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct NoteRecord {
    pub uid: Uid,
    pub number: u64,
    pub task: Uid,
    pub kind: NoteKind,
    pub by: String,
    pub at: Timestamp,
    pub text: String,
    pub files: Vec<String>,
    pub automatic: bool,
    pub observed: Option<Observation>,
}

fn notes_on(task: &Uid) -> String {
    format!("notes/{task}")
}

impl Record for NoteRecord {
    const KIND: &'static str = "note";

    fn uid(&self) -> &str {
        &self.uid
    }

    fn number(&self) -> u64 {
        self.number
    }

    fn list_in(&self, lists: &mut Listings) {
        lists.add(notes_on(&self.task), sortable(self.number));
    }
}

impl NoteRecord {
    /// `None` while a blind review keeps it from this reader.
    pub fn view(self, reader: &Reader) -> Result<Option<Note>> {
        if self.kind == NoteKind::Checkpoint && review::is_blind_to(reader, &self.task, &self.by)? {
            return Ok(None);
        }
        let Self { kind, by, at, text, files, task, automatic, observed, .. } = self;
        let observed = observed.map(Observation::view);
        let task = reader.id_of::<TaskRecord>(Some(&task))?.unwrap_or_default();
        Ok(Some(Note { task, kind, by, at, text, files, automatic, observed }))
    }
}

/// The notes on a task that this reader may see, oldest first.
pub(crate) fn visible(reader: &Reader, task: &Uid) -> Result<Vec<Note>> {
    let notes = reader.list::<NoteRecord>(&notes_on(task));
    notes.filter_map(|note| note.and_then(|note| note.view(reader)).transpose()).collect()
}

/// The latest note of a kind, whoever may see it.
pub(crate) fn latest(state: &State, task: &Uid, kind: NoteKind) -> Result<Option<NoteRecord>> {
    let notes = state.newest::<NoteRecord>(&notes_on(task));
    Ok(notes.first_where(1, |note| Ok(note.kind == kind))?.pop())
}

/// The latest checkpoint that an agent wrote, then any automatic one since, whoever may see them.
pub(crate) fn latest_checkpoints(state: &State, task: &Uid) -> Result<Vec<NoteRecord>> {
    let notes = state.newest::<NoteRecord>(&notes_on(task));
    let mut found =
        notes.first_where(1, |note| Ok(note.kind == NoteKind::Checkpoint && !note.automatic))?;
    found.extend(latest(state, task, NoteKind::Checkpoint)?.filter(|note| note.automatic));
    Ok(found)
}

pub(crate) fn add_note(
    change: &mut Change,
    task: &Uid,
    kind: NoteKind,
    text: String,
) -> Result<()> {
    let note = new_note(change, task, kind, text)?;
    let topic = match kind {
        NoteKind::Checkpoint => Topic::TASK_CHECKPOINT,
        NoteKind::Comment => Topic::TASK_COMMENT,
        NoteKind::Answer => Topic::TASK_ANSWER,
    };
    change.save(topic, &note)
}

pub(crate) fn new_note(
    change: &mut Change,
    task: &Uid,
    kind: NoteKind,
    text: String,
) -> Result<NoteRecord> {
    Ok(NoteRecord {
        uid: change.new_uid::<NoteRecord>(),
        number: change.next_number::<NoteRecord>()?,
        task: task.clone(),
        kind,
        by: change.actor.handle.clone(),
        at: change.now,
        text,
        files: Vec::new(),
        automatic: false,
        observed: Activity::of(change).observed.stored().filter(|_| kind == NoteKind::Checkpoint),
    })
}

/// Checks that the actor may report on the task. A former owner is refused like anyone
/// else, but what it had to say about its work is kept on the task.
pub(crate) fn check_report(
    change: &mut Change,
    task: &TaskRecord,
    allowed: &[TaskStatus],
    action: &str,
    account: Option<&str>,
) -> Result<()> {
    let was_owner = task.former_owners.contains(&change.actor.handle);
    let checked = task.check_control(&change.actor);
    let Err(mut refusal) = checked.and_then(|()| task.check_status(allowed, action)) else {
        return Ok(());
    };
    if let Some(account) = text::optional(account).filter(|_| was_owner) {
        add_note(change, &task.uid, NoteKind::Checkpoint, account)?;
        change.keep_if_refused = true;
        refusal.message += &format!("; your account is kept as a note on {}", task.id());
    }
    Err(refusal)
}

impl Checkpoint {
    pub(crate) fn apply(&self, change: &mut Change) -> Result<Task> {
        use TaskStatus::{Blocked, Doing, NeedsHuman, Review};
        let text = text::required("checkpoint", &self.text)?;
        let mut task = change.find::<TaskRecord>(&self.id)?;
        let allowed = [Doing, Review, Blocked, NeedsHuman];
        check_report(change, &task, &allowed, "given a checkpoint", Some(&text))?;
        let mut note = new_note(change, &task.uid, NoteKind::Checkpoint, text)?;
        note.files = change.paths(&self.files)?;
        note.automatic = self.automatic;
        if self.automatic {
            let notes = change.newest::<NoteRecord>(&notes_on(&task.uid));
            let earlier =
                notes.first_where(1, |earlier| Ok(earlier.automatic && earlier.by == note.by))?;
            earlier.iter().try_for_each(|earlier| change.remove(Topic::INTERNAL, earlier))?;
        }
        change.save(Topic::TASK_CHECKPOINT, &note)?;
        text::add_new(&mut task.touched, note.files);
        task.offered = false;
        save_and_view(change, Topic::TASK_UPDATED, task)
    }
}

impl CommentOnTask {
    pub(crate) fn apply(&self, change: &mut Change) -> Result<Task> {
        let text = text::required("comment", &self.text)?;
        let task = change.find::<TaskRecord>(&self.id)?;
        add_note(change, &task.uid, NoteKind::Comment, text.clone())?;
        mail_to_owner(change, &task, &text)?;
        task.view(change)
    }
}

/// Sends a comment to whoever has the task, since an agent does not reread a task as it works.
fn mail_to_owner(change: &mut Change, task: &TaskRecord, comment: &str) -> Result<()> {
    let is_wanted = !task.status.is_closed() && !task.is_owned_by(&change.actor);
    let Some(owner) = task.owner.as_ref().filter(|_| is_wanted) else { return Ok(()) };
    let blind_review = task.pair.as_ref().filter(|link| !link.opened);
    if blind_review.is_some_and(|link| review::is_same_worker(change, &link.author, &change.actor))
    {
        let (id, reviewer) = (task.id(), &owner.handle);
        change.warn(format!("the comment is on {id}, but was not sent: {reviewer} reviews blind"));
        return Ok(());
    }
    let message = message::draft_to(change, MessageKind::Message, &owner.handle, comment)?;
    message::post_message(change, MessageRecord { task: Some(task.uid.clone()), ..message }, None)
        .map(drop)
}
