//! Merging one edited task, three ways: as it was drawn, as it was typed, and as it is now.

use super::board::{TITLE_BYTES, task_line, who};
use super::stamp::{TaskStamp, mark_part};
use crate::TaskStatus::{self, Blocked, Doing, Done, Dropped, NeedsHuman, Review, Todo};
use crate::base::actor::HUMAN;
use crate::base::ids::Uid;
use crate::base::text;
use crate::domain::task::record::TaskRecord;
use crate::domain::task::{self, DEFAULT_PRIORITY};
use crate::domain::{concern, session};
use crate::kernel::change::Change;
use crate::kernel::reader::Named;
use crate::kernel::topics::Topic;
use crate::{
    BlockTask, CommentOnTask, DropTask, EditTask, Error, ErrorCode, EscalateTask, FinishTask,
    HandOverTask, ReleaseTask, ReopenTask, Result,
};

/// A task as a saved file has it. What it leaves out stays as it is.
#[derive(Debug, Clone, Default)]
pub(crate) struct TypedTask {
    /// All that was typed, to show if it cannot be applied.
    pub line: String,
    pub title: String,
    pub status: Option<TaskStatus>,
    pub who: Vec<String>,
    pub priority: Option<u8>,
    pub tags: Vec<String>,
    /// The labels were edited in place, so a tag that is gone was removed on purpose.
    pub has_all_labels: bool,
    pub aside: String,
    /// Whatever else was there.
    pub remark: String,
}

/// One field in one rendering of the board. Each of the three values is a hash from `stamp::mark`.
pub(crate) struct Field<'a> {
    /// The drawing, the record and the field's name.
    pub key: [&'a str; 3],
    pub drawn: &'a str,
    pub typed: &'a str,
    pub now: &'a str,
    pub line: &'a str,
}

impl Field<'_> {
    /// Applies the edit, if it is one and is new. A conflict or a refusal goes to Needs Human.
    pub fn merge<T>(
        &self,
        change: &mut Change,
        apply: impl FnOnce(&mut Change) -> Result<T>,
    ) -> Result<()> {
        if self.typed == self.drawn {
            return Ok(());
        }
        let earlier = change.recall(&self.key)?.unwrap_or_default();
        let was_typed = |value: &str| earlier.split_terminator(' ').any(|typed| typed == value);
        if was_typed(self.typed) {
            return Ok(());
        }
        change.mark(&self.key, format!("{earlier}{} ", self.typed))?;
        let refusal = if self.typed == self.now {
            None
        } else if self.now == self.drawn || was_typed(self.now) {
            change.attempt(apply)?.err().map(|refusal| refusal.in_full())
        } else {
            Some(format!(
                "the {} was also changed by somebody else. Edit the current board.",
                self.key[2]
            ))
        };
        refusal.map_or(Ok(()), |reason| concern::raise_concern(change, self.line, &reason))
    }
}

impl TypedTask {
    /// Adds it as a task, once for each `key`, however often its file is saved.
    pub fn add(
        &self,
        change: &mut Change,
        drawing: &str,
        key: &[&str],
        complete: impl FnOnce(&mut TaskRecord),
    ) -> Result<()> {
        let (uid, blank) = self.create(change, key, complete)?;
        self.merge(change, drawing, &uid, &blank)
    }

    /// The first half of `add`: a task with its title alone, and the stamp to `merge` the rest with.
    pub fn create(
        &self,
        change: &mut Change,
        key: &[&str],
        complete: impl FnOnce(&mut TaskRecord),
    ) -> Result<(Uid, TaskStamp)> {
        let uid = match change.recall(key)? {
            Some(uid) => Uid::stored(uid),
            None => {
                let mut task = task::new_task(change, self.title.clone())?;
                complete(&mut task);
                task::save_task(change, Topic::TASK_ADDED, &mut task)?;
                change.mark(key, &*task.uid)?;
                task.uid
            }
        };
        let blank = TaskStamp {
            title: mark_part(&self.title),
            priority: DEFAULT_PRIORITY,
            ..TaskStamp::default()
        };
        Ok((uid, blank))
    }

    pub fn merge(
        &self,
        change: &mut Change,
        drawing: &str,
        uid: &Uid,
        drawn: &TaskStamp,
    ) -> Result<()> {
        let task = change.load::<TaskRecord>(uid)?;
        let (id, now) = (task.id(), task_line(change, &task)?.1);
        let field = |change: &mut Change,
                     name: &str,
                     [drawn, typed, now]: [&str; 3],
                     apply: &dyn Fn(&mut Change) -> Result<()>| {
            Field { key: [drawing, uid, name], drawn, typed, now, line: &self.line }
                .merge(change, apply)
        };
        let edit = |edit: EditTask| move |change: &mut Change| edit.apply(change).map(drop);

        if !self.title.is_empty() {
            let title =
                with_hidden_end(&self.title, &text::one_line(&task.title, usize::MAX), TITLE_BYTES);
            let typed = mark_part(&self.title);
            let marks = [&drawn.title, &typed, &now.title].map(String::as_str);
            field(change, "title", marks, &edit(EditTask::new(&id).title(title)))?;
        }
        if let Some(priority) = self.priority {
            let values =
                [drawn.priority, priority, now.priority].map(|priority| priority.to_string());
            field(
                change,
                "priority",
                values.each_ref().map(String::as_str),
                &edit(EditTask::new(&id).priority(priority)),
            )?;
        }
        let typed_tags: Vec<String> =
            self.tags.iter().map(|tag| mark_part(&tag.to_lowercase())).collect();
        let added =
            self.tags.iter().zip(&typed_tags).filter(|(_, mark)| !drawn.tags.contains(mark));
        let is_gone = |tag: &&String| {
            self.has_all_labels
                && drawn.tags.contains(&mark_part(tag))
                && !typed_tags.contains(&mark_part(tag))
        };
        let retag = EditTask::new(&id)
            .add_tags(added.map(|(tag, _)| tag))
            .remove_tags(task.tags.iter().filter(is_gone));
        if retag != EditTask::new(&id) {
            field(change, "tags", ["", &format!("={}", typed_tags.concat()), ""], &edit(retag))?;
        }

        let new_who = self.who.iter().find(|name| mark_part(name) != drawn.who);
        let mut moves_with_owner = false;
        if let Some(status) = self.status {
            moves_with_owner = status == Doing && drawn.status != Doing && now.status != Doing;
            let marks = [drawn.status, status, now.status].map(TaskStatus::as_str);
            field(change, "status", marks, &|change| move_to(change, uid, status, new_who))?;
        }
        let is_settled = moves_with_owner || self.status.is_some_and(TaskStatus::is_closed);
        if let Some(name) = new_who.filter(|_| !is_settled) {
            field(
                change,
                "owner",
                [&drawn.who, &mark_part(name), &now.who],
                &|change| match change.load::<TaskRecord>(uid)?.status {
                    Doing => HandOverTask::new(&id).to(name).apply(change).map(drop),
                    _ => EditTask::new(&id).to(name).apply(change).map(drop),
                },
            )?;
        }

        let aside = if mark_part(&self.aside) == drawn.aside { "" } else { &self.aside };
        let remark = format!("{aside} {}", self.remark);
        field(change, "remark", ["", &mark_part(&remark), ""], &|change| {
            change.warn(format!("“{}” is kept as a comment on {id}", text::one_line(&remark, 80)));
            CommentOnTask::new(&id, &remark).apply(change).map(drop)
        })
    }
}

/// Restores the end of a text that the board showed truncated, so that editing it loses nothing.
pub(super) fn with_hidden_end(typed: &str, whole: &str, drawn_bytes: usize) -> String {
    let drawn = text::clip(whole, drawn_bytes);
    match (typed.strip_suffix('…'), drawn.strip_suffix('…')) {
        (Some(typed), Some(shown)) if whole.len() > drawn_bytes => {
            format!("{typed}{}", &whole[shown.len()..])
        }
        _ => typed.to_owned(),
    }
}

fn move_to(
    change: &mut Change,
    uid: &Uid,
    status: TaskStatus,
    claimant: Option<&String>,
) -> Result<()> {
    const BY_HAND: &str = "moved by hand";
    let mut task = change.load::<TaskRecord>(uid)?;
    let id = task.id();
    if task.status.is_closed() {
        ReopenTask::new(&id).apply(change)?;
        task = change.load(uid)?;
    }
    match (task.status, status) {
        (Todo, Todo) => Ok(()),
        (_, Done) => FinishTask::new(id).no_evidence("ticked by hand").apply(change).map(drop),
        (_, Dropped) => DropTask::new(id).reason(BY_HAND).apply(change).map(drop),
        (_, Blocked) => BlockTask::new(id, BY_HAND).apply(change).map(drop),
        (_, NeedsHuman) => EscalateTask::new(id, BY_HAND).apply(change).map(drop),
        (Blocked | NeedsHuman, Todo) => ReopenTask::new(id).apply(change).map(drop),
        (_, Todo) => ReleaseTask::new(id).apply(change).map(drop),
        (_, Doing) => {
            let owner = session::identity_of(
                change,
                claimant.map(String::as_str).or(who(&task)).unwrap_or(HUMAN),
            )?;
            if matches!(task.status, Blocked | NeedsHuman) {
                task.set_status(Todo, None);
            }
            task::claim_task(change, &mut task, owner, false)
        }
        (_, Review) => Err(Error::new(
            ErrorCode::NoEvidence,
            "a review needs a pinned commit",
            format!("Use `calc task submit {id}`."),
        )),
    }
}
