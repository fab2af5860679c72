//! File locks. Each is a lease: it ends by itself once its holder has been quiet for its TTL.

use serde::{Deserialize, Serialize};

use crate::base::actor::Identity;
use crate::base::ids::Uid;
use crate::domain::session;
use crate::domain::task::record::TaskRecord;
use crate::kernel::change::Change;
use crate::kernel::reader::{Named, Reader};
use crate::kernel::scope::Scope;
use crate::kernel::state::{Listings, Record};
use crate::kernel::topics::Topic;
use crate::{Result, Span, Timestamp};

pub(crate) mod operations;

/// Clock differences up to this are ordinary drift, not a clock that was set back.
const CLOCK_DRIFT: Span = Span::minutes(1);

output! {
    /// A lock on a file, a folder or a glob.
    pub struct Lease {
        /// From the project's root.
        path: String,
        /// The handle that holds it.
        holder: String,
        /// The task that it is for.
        task: Option<String>,
        /// Why it was taken.
        reason: Option<String>,
        /// When it ends, unless its holder does something first.
        expires_at: Timestamp,
        /// Whether a hook took it for an edit, unasked.
        automatic: bool,
        /// The linked worktree that it was taken from.
        worktree: Option<String>,
    }
}

impl Lease {
    /// Whether it covers this file, which is named from the project's root.
    #[doc(hidden)]
    pub fn covers(&self, file: &str) -> bool {
        Scope::guessed(&self.path).covers(file)
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct LockRecord {
    pub uid: Uid,
    pub scope: Scope,
    pub holder: Identity,
    pub task: Option<Uid>,
    pub reason: Option<String>,
    pub ttl: Span,
    pub expires_at: Timestamp,
    pub automatic: bool,
    pub worktree: Option<String>,
}

fn held_by(handle: &str) -> String {
    format!("leases/{handle}")
}

impl Record for LockRecord {
    const KIND: &'static str = "lease";

    fn uid(&self) -> &str {
        &self.uid
    }

    fn list_in(&self, lists: &mut Listings) {
        lists.add(held_by(&self.holder.handle), &*self.uid);
    }
}

impl LockRecord {
    pub fn is_live(&self, now: Timestamp) -> bool {
        now < self.expires_at
    }

    pub fn view(self, reader: &Reader) -> Result<Lease> {
        Ok(Lease {
            task: reader.id_of::<TaskRecord>(self.task.as_ref())?,
            path: self.scope.path,
            holder: self.holder.handle,
            reason: self.reason,
            expires_at: self.expires_at,
            automatic: self.automatic,
            worktree: self.worktree,
        })
    }
}

/// The leases that have not expired, sorted by path.
pub(crate) fn live_leases(reader: &Reader) -> Result<Vec<Lease>> {
    let mut leases = reader.all::<LockRecord>()?;
    leases.retain(|lease| lease.is_live(reader.now));
    leases.sort_by(|one, other| one.scope.path.cmp(&other.scope.path));
    leases.into_iter().map(|lease| lease.view(reader)).collect()
}

fn own_leases(change: &Change) -> Result<Vec<LockRecord>> {
    change.list(&held_by(&change.actor.handle)).all()
}

/// Ends a lease against its holder's will. `how` completes "your lock on PATH …".
fn revoke(change: &mut Change, topic: Topic, lease: &LockRecord, how: &str) -> Result<()> {
    change.remove(topic, lease)?;
    let notice = format!("your lock on {} {how}; lock it again before you edit", lease.scope.path);
    if lease.automatic && !lease.is_live(change.now) {
        Ok(())
    } else if lease.holder.handle == change.actor.handle {
        change.warn(notice);
        Ok(())
    } else {
        session::notify(change, &lease.holder.handle, notice)
    }
}

fn expire(change: &mut Change, leases: Vec<LockRecord>) -> Result<Vec<LockRecord>> {
    let (live, expired): (_, Vec<_>) =
        leases.into_iter().partition(|lease| lease.is_live(change.now));
    for lease in expired {
        revoke(
            change,
            Topic::LOCK_EXPIRED,
            &lease,
            &format!("expired at {}", lease.expires_at.to_minute()),
        )?;
    }
    Ok(live)
}

/// Shortens a lease taken before the clock was set back, which would otherwise outlast its TTL.
fn limit_to_ttl(change: &mut Change, lease: &LockRecord) -> Result<LockRecord> {
    let expires_at = change.now.plus(lease.ttl);
    if lease.expires_at.since(expires_at) <= CLOCK_DRIFT {
        return Ok(lease.clone());
    }
    let lease = LockRecord { expires_at, ..lease.clone() };
    change.keep_if_refused = true;
    change.save(Topic::LOCK_RENEWED, &lease).map(|()| lease)
}

pub(crate) fn expire_own_leases(change: &mut Change) -> Result<()> {
    expire(change, own_leases(change)?).map(drop)
}

pub(crate) fn void_leases(change: &mut Change, why: &str) -> Result<()> {
    let leases = change.all::<LockRecord>()?;
    leases.iter().try_for_each(|lease| {
        revoke(change, Topic::LOCK_BROKEN, lease, &format!("ended when {why}"))
    })
}

pub(crate) fn renew_own_leases(change: &mut Change) -> Result<()> {
    for lease in own_leases(change)? {
        let expires_at = change.now.plus(lease.ttl);
        // Skip a renewal that would extend the lease only a little, to keep the journal small.
        let worthwhile = lease.ttl.divided_by(if lease.automatic { 3 } else { 10 });
        if lease.is_live(change.now) && expires_at.since(lease.expires_at) >= worthwhile {
            change.save(Topic::LOCK_RENEWED, &LockRecord { expires_at, ..lease })?;
        }
    }
    Ok(())
}

/// Returns the paths of the leases that it released.
pub(crate) fn release_leases(
    change: &mut Change,
    is_meant: impl Fn(&LockRecord) -> bool,
) -> Result<Vec<String>> {
    let mut released = Vec::new();
    for lease in change.all::<LockRecord>()?.into_iter().filter(is_meant) {
        change.remove(Topic::LOCK_RELEASED, &lease)?;
        released.push(lease.scope.path);
    }
    Ok(released)
}

pub(crate) fn release_task_leases(change: &mut Change, task: &TaskRecord) -> Result<()> {
    release_leases(change, |lease| lease.task.as_ref() == Some(&task.uid)).map(drop)
}

/// Ends `holder`'s leases for a task that is taken from it. Those that are for no task in
/// particular end too, unless it has other work.
pub(crate) fn revoke_task_leases(
    change: &mut Change,
    task: &TaskRecord,
    holder: &str,
) -> Result<()> {
    let has_other_work = change.count(&crate::domain::task::record::owned_by(holder))? > 1;
    let held = change.list::<LockRecord>(&held_by(holder)).all()?;
    let how = format!("ended when {} was reassigned", task.id());
    for lease in expire(change, held)? {
        if lease.task.as_ref().map_or(!has_other_work, |uid| *uid == task.uid) {
            revoke(change, Topic::LOCK_BROKEN, &lease, &how)?;
        }
    }
    Ok(())
}

/// Gives `to` the owner's leases for this task, and those that are for no task in particular.
pub(crate) fn pass_leases(change: &mut Change, task: &TaskRecord, to: &Identity) -> Result<()> {
    let Some(owner) = &task.owner else { return Ok(()) };
    let held = change.list::<LockRecord>(&held_by(&owner.handle)).all()?;
    let (passing, mut staying): (Vec<_>, Vec<_>) = (expire(change, held)?.into_iter())
        .partition(|lease| lease.task.as_ref().is_none_or(|uid| *uid == task.uid));
    // One holder's leases may overlap each other, but two holders' must not.
    let ignore_case = ignores_case(change)?;
    staying
        .retain(|kept| passing.iter().any(|lease| lease.scope.overlaps(&kept.scope, ignore_case)));
    for lease in staying {
        revoke(
            change,
            Topic::LOCK_BROKEN,
            &lease,
            &format!("overlapped one that passed to {}", to.handle),
        )?;
    }
    for lease in passing {
        let (holder, expires_at) = (to.clone(), change.now.plus(lease.ttl));
        let task = Some(task.uid.clone());
        change.save(Topic::LOCK_PASSED, &LockRecord { holder, expires_at, task, ..lease })?;
    }
    Ok(())
}

fn ignores_case(change: &Change) -> Result<bool> {
    change.observe("ignores case", || Ok(change.workspace.ignores_case()))
}
