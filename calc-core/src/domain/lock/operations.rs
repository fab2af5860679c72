//! Taking, releasing and listing locks.

use super::{Lease, LockRecord, expire, ignores_case, limit_to_ttl, live_leases, revoke};
use crate::base::ids::Uid;
use crate::base::text;
use crate::domain::session::availability;
use crate::domain::task::record::{TaskRecord, owned_by};
use crate::kernel::change::Change;
use crate::kernel::reader::{Reader, row_limit};
use crate::kernel::scope::Scope;
use crate::kernel::topics::Topic;
use crate::{Error, ErrorCode, Result, Span, TaskStatus};

const MAX_PATHS: usize = 1000;

input! {
    /// Locks files, folders and globs: all of them or none.
    ///
    /// # Errors
    /// - `locked`: somebody else holds one of the paths.
    /// - `timed_out`: it was still held at the end of `wait`.
    /// - `invalid_input`: no path is given, one is outside the project, or the TTL is zero.
    /// - `too_large`: there are more than 1,000 paths.
    /// - `not_found`: there is no such task.
    pub struct Lock {
        each {
            /// What to lock. It need not exist yet.
            paths,
        }
        texts {
            /// Why, for whoever is refused.
            reason,
            /// The task that it is for, and ends with. The default is the caller's only task.
            task,
        }
        options {
            /// How long it outlives the caller's last activity. The default is 30 minutes.
            ttl: Span,
            /// How long to wait for other holders.
            wait: Span,
        }
        flags {
            /// A hook takes it automatically for an edit. It then applies only within its own
            /// worktree.
            automatic,
        }
    }

    /// Releases locks.
    ///
    /// # Errors
    /// - `locked`: somebody else holds one of the paths.
    /// - `not_yours`: an agent of the roster gave `force`.
    /// - `invalid_input`: a path is outside the project, or is only a part of the caller's lock.
    /// - `too_large`: there are more than 1,000 paths.
    pub struct Unlock {
        lists {
            /// What to unlock. The default is all of the caller's locks.
            paths,
        }
        flags {
            /// Break other holders' locks too, who are then told. Agents of the roster may not.
            force,
            /// Release only those that were taken automatically.
            automatic,
        }
    }

    /// The locks that are held.
    ///
    /// # Errors
    /// Only those that any call can return.
    pub struct ListLocks {
        options {
            /// The most rows to return. The default is 50.
            limit: u32,
        }
        flags {
            /// Return every row.
            all,
        }
    }
}

output! {
    /// Some locks.
    pub struct LockList {
        /// The rows.
        locks: Vec<Lease>,
        /// How many more there are.
        omitted: u64,
    }
}

fn scopes(reader: &Reader, typed: &[String]) -> Result<Vec<Scope>> {
    if typed.len() > MAX_PATHS {
        let message = format!("{} paths are more than the limit of {MAX_PATHS}", typed.len());
        return Err(Error::new(ErrorCode::TooLarge, message, "Name their folder, or a glob."));
    }
    let mut scopes = Vec::new();
    for typed in typed {
        let scope = Scope::of(&reader.locate_inside(typed)?, typed);
        if !scopes.contains(&scope) {
            scopes.push(scope);
        }
    }
    Ok(scopes)
}

fn held_by_another(reader: &Reader, wanted: &Scope, lease: &LockRecord) -> Result<Error> {
    let Lease { path, holder, task, reason, expires_at, .. } = lease.clone().view(reader)?;
    let through = if path == wanted.path { String::new() } else { format!(" through {path}") };
    let purpose = task.as_ref().map(|task| format!(" for {task}")).unwrap_or_default();
    let reason =
        reason.map(|reason| format!(" (“{}”)", text::one_line(&reason, 200))).unwrap_or_default();
    let left = expires_at.since(reader.now).rounded();
    let refusal = Error::new(
        ErrorCode::Locked,
        format!(
            "{} is locked by {holder}{through}{purpose}{reason}, with {left} left",
            wanted.path
        ),
        format!(
            "Ask with `calc ask {holder} TEXT`, or wait with `calc lock PATH --wait 5m`. \
             A person can break the lock with `calc unlock --force PATH`."
        ),
    );
    match task {
        Some(task) if passes_with_task(reader, lease)? => {
            availability::offer_take_over(reader, &lease.holder, &task, refusal)
        }
        _ => Ok(refusal),
    }
}

/// Whether handing the lease's task over would bring the lease along.
fn passes_with_task(reader: &Reader, lease: &LockRecord) -> Result<bool> {
    let task = lease.task.as_ref().map(|uid| reader.get::<TaskRecord>(uid)).transpose()?.flatten();
    Ok(task.is_some_and(|task| {
        matches!(task.status, TaskStatus::Doing | TaskStatus::Blocked | TaskStatus::NeedsHuman)
            && task.owner.is_some_and(|owner| owner.handle == lease.holder.handle)
    }))
}

impl Lock {
    pub(crate) fn apply(&self, change: &mut Change) -> Result<LockList> {
        let wanted = scopes(change, &self.paths)?;
        let ttl = self.ttl.unwrap_or(change.config().settings.lock_ttl);
        if wanted.is_empty() || ttl == Span::default() {
            let fault =
                if wanted.is_empty() { "there is nothing to lock" } else { "the TTL is zero" };
            return Err(Error::invalid(fault, "Name a path, with a TTL such as 30m."));
        }
        let (worktree, ignore_case) = (change.worktree()?, ignores_case(change)?);
        let live = expire(change, change.all()?)?;
        let (own, others): (Vec<_>, Vec<_>) =
            live.into_iter().partition(|lease| lease.holder.handle == change.actor.handle);
        let mut yielding: Vec<(&LockRecord, String)> = Vec::new();
        for scope in &wanted {
            for lease in others.iter().filter(|lease| lease.scope.overlaps(scope, ignore_case)) {
                let (path, holder) = (&scope.path, &lease.holder.handle);
                if lease.automatic && lease.worktree != worktree {
                    change.warn(format!(
                        "{holder} is editing {path} in another worktree; expect a merge conflict"
                    ));
                } else if let Some(absence) = availability::absence(change, &lease.holder.agent)?
                    && !passes_with_task(change, lease)?
                {
                    // There is no task to take over, and its holder cannot be asked.
                    yielding.retain(|(known, _)| known.uid != lease.uid);
                    yielding.push((lease, absence));
                } else {
                    let lease = limit_to_ttl(change, lease)?;
                    return Err(held_by_another(change, scope, &lease)?);
                }
            }
        }
        for (lease, absence) in yielding {
            let how = format!("gave way to {} while you were out", change.actor.handle);
            revoke(change, Topic::LOCK_BROKEN, lease, &how)?;
            let (holder, path) = (&lease.holder.handle, &lease.scope.path);
            change.warn(format!("{holder} {absence}, so its lock on {path} has ended"));
        }
        let task = self.purpose(change)?;
        let mut locks = Vec::new();
        for scope in wanted {
            let held = own.iter().find(|lease| lease.scope == scope);
            let lease = match held {
                // An automatic lock never replaces an explicit one. Any call by the holder renews
                // either kind.
                Some(held) if self.automatic => held.clone(),
                _ => LockRecord {
                    uid: held
                        .map_or_else(|| change.new_uid::<LockRecord>(), |held| held.uid.clone()),
                    scope,
                    holder: change.actor.clone(),
                    task: task.clone(),
                    reason: text::optional(self.reason.as_deref())
                        .or(held.and_then(|held| held.reason.clone())),
                    ttl,
                    expires_at: change.now.plus(ttl),
                    automatic: self.automatic,
                    worktree: worktree.clone(),
                },
            };
            change.save(
                if held.is_some() { Topic::LOCK_RENEWED } else { Topic::LOCK_TAKEN },
                &lease,
            )?;
            locks.push(lease.view(change)?);
        }
        Ok(LockList { locks, omitted: 0 })
    }

    fn purpose(&self, reader: &Reader) -> Result<Option<Uid>> {
        if let Some(id) = &self.task {
            return Ok(Some(reader.find::<TaskRecord>(id)?.uid));
        }
        let owned = reader.list::<TaskRecord>(&owned_by(&reader.actor.handle));
        let mut doing = owned.first_where(2, |task| Ok(task.status == TaskStatus::Doing))?;
        Ok(doing.pop().filter(|_| doing.is_empty()).map(|task| task.uid))
    }
}

impl Unlock {
    pub(crate) fn apply(&self, change: &mut Change) -> Result<LockList> {
        let (named, ignore_case) = (scopes(change, &self.paths)?, ignores_case(change)?);
        let actor = change.actor.clone();
        if self.force && change.config().agent_named(&actor.agent).is_some() {
            let hint = "Ask the holder with `calc ask`, or ask a person to run this.";
            return Err(Error::new(ErrorCode::NotYours, "only a person can break a lock", hint));
        }
        let mut live = expire(change, change.all()?)?;
        live.retain(|lease| lease.automatic || !self.automatic);
        let is_own = |lease: &LockRecord| lease.holder.handle == actor.handle;
        let mut ending: Vec<&LockRecord> =
            live.iter().filter(|lease| named.is_empty() && is_own(lease)).collect();
        for scope in &named {
            let touched: Vec<_> =
                live.iter().filter(|lease| lease.scope.overlaps(scope, ignore_case)).collect();
            let is_within = |lease: &LockRecord| lease.scope.is_within(scope);
            let before = ending.len();
            ending.extend(
                touched.iter().filter(|lease| self.force || (is_own(lease) && is_within(lease))),
            );
            match touched.first() {
                _ if ending.len() > before => {}
                Some(lease) if !is_own(lease) => {
                    return Err(held_by_another(change, scope, lease)?);
                }
                Some(lease) => {
                    let message = format!(
                        "{} is only a part of your lock on {}",
                        scope.path, lease.scope.path
                    );
                    return Err(Error::invalid(
                        message,
                        "Unlock the whole, then lock what you still need.",
                    ));
                }
                None => change.warn(format!("{} was not locked", scope.path)),
            }
        }
        let mut locks = Vec::new();
        for lease in live.iter().filter(|lease| ending.iter().any(|ending| ending.uid == lease.uid))
        {
            match is_own(lease) {
                true => change.remove(Topic::LOCK_RELEASED, lease)?,
                false => revoke(
                    change,
                    Topic::LOCK_BROKEN,
                    lease,
                    &format!("was broken by {}", actor.handle),
                )?,
            }
            locks.push(lease.clone().view(change)?);
        }
        Ok(LockList { locks, omitted: 0 })
    }
}

impl ListLocks {
    pub(crate) fn answer(&self, reader: &Reader) -> Result<LockList> {
        let mut locks = live_leases(reader)?;
        let total = locks.len();
        locks.truncate(row_limit(self.limit, self.all));
        Ok(LockList { omitted: (total - locks.len()) as u64, locks })
    }
}
