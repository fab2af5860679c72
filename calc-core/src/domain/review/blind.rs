//! Who counts as the author, and what a reviewer may not read yet. Every query asks here.

use super::stages_of;
use crate::base::actor::Identity;
use crate::base::ids::Uid;
use crate::domain::task::record::{TaskRecord, owned_by, ready_for};
use crate::kernel::config::Reviewer;
use crate::kernel::reader::{Named, Reader};
use crate::{Error, ErrorCode, Result, TaskStatus};

fn is_opened(stage: &TaskRecord) -> bool {
    stage.pair.as_ref().is_some_and(|pair| pair.opened)
}

pub(crate) fn is_same_worker(reader: &Reader, author: &Identity, other: &Identity) -> bool {
    match (reader.config().settings.reviewer, &author.session, &other.session) {
        (Reviewer::AnotherAgent, ..) => author.agent == other.agent,
        (Reviewer::AnotherSession, Some(one), Some(another)) => one == another,
        (Reviewer::AnotherSession, ..) => author.handle == other.handle,
    }
}

/// Refuses if `task` is a review of `reviewer`'s own work.
pub(crate) fn check_not_author(
    reader: &Reader,
    task: &TaskRecord,
    reviewer: &Identity,
) -> Result<()> {
    match &task.pair {
        Some(pair) if is_same_worker(reader, &pair.author, reviewer) => Err(Error::new(
            ErrorCode::OwnWork,
            format!("{} reviews the work of {}, who cannot take it", task.id(), pair.author.agent),
            "Leave it to another agent. A team with one vendor can set \
             `reviewer: another_session` in agents.yaml.",
        )),
        _ => Ok(()),
    }
}

/// Whether the task is in review, and nobody has recorded a finding or a verdict yet.
pub(crate) fn is_sealed(reader: &Reader, task: &Uid) -> Result<bool> {
    let task = reader.get::<TaskRecord>(task)?.unwrap_or_default();
    Ok(task.status == TaskStatus::Review && !stages_of(reader, &task)?.iter().any(is_opened))
}

/// Whether the handle `writer`'s description of its work on `task` is hidden from the actor.
///
/// While the task is sealed anybody might still review it, so it is hidden from all but the author.
/// After that, it is hidden only from a reviewer whose stage has no finding or verdict yet.
pub(crate) fn is_blind_to(reader: &Reader, task: &Uid, writer: &str) -> Result<bool> {
    let task = reader.get::<TaskRecord>(task)?.unwrap_or_default();
    if task.status != TaskStatus::Review || writer == reader.actor.handle {
        return Ok(false);
    }
    let stages = stages_of(reader, &task)?;
    let pairs = stages.iter().filter_map(|stage| stage.pair.as_ref());
    if pairs.map(|pair| &pair.author).any(|author| is_same_worker(reader, author, &reader.actor)) {
        return Ok(false);
    }
    Ok(!stages.iter().any(is_opened) || stages.iter().any(|stage| owes_first_look(reader, stage)))
}

fn owes_first_look(reader: &Reader, stage: &TaskRecord) -> bool {
    let is_mine = match (&stage.owner, &stage.assignee) {
        (None, Some(assignee)) => reader.actor.answers_to(assignee),
        _ => stage.is_owned_by(&reader.actor),
    };
    is_mine && stage.pair.is_some() && !stage.status.is_closed() && !is_opened(stage)
}

/// The id of the actor's review that has no finding or verdict yet.
pub(crate) fn pending_blind_review(reader: &Reader) -> Result<Option<String>> {
    for list in [owned_by(&reader.actor.handle), ready_for(Some(&reader.actor.agent))] {
        let stages = reader.list::<TaskRecord>(&list);
        if let Some(stage) =
            stages.first_where(1, |stage| Ok(owes_first_look(reader, stage)))?.pop()
        {
            return Ok(Some(stage.id()));
        }
    }
    Ok(None)
}
