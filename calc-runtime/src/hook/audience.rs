//! Leaving notices of changes to files for the sessions that they concern.
//!
//! Whoever finds a change appends a line to the file of each such session, so a hook with nothing
//! to tell reads nothing.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;

use calc_core::internal::own;
use calc_core::{Error, Lease, ListLocks, Result, SendMessage};

use super::session::Notes;
use crate::app::App;
use crate::presence::load;
use crate::tree::notice::{self, Concern, Notice};
use crate::tree::state::{Author, Cause, Change, CopyState};
use crate::tree::worktrees;
use crate::{Presence, Registry};

/// Those who may care about one checkout.
pub(crate) struct Audience<'a> {
    pub app: &'a App,
    pub registry: &'a Registry,
    pub worktree: Option<&'a str>,
    pub live: &'a [Presence],
}

pub(super) fn notices_file(registry: &Registry, session: &Presence) -> PathBuf {
    registry.file(&session.agent, &session.session, "notices")
}

impl Audience<'_> {
    pub fn session_of(&self, author: &Author) -> Option<&Presence> {
        self.live.iter().find(|session| {
            author.session == session.session || session.cli_sessions.contains(&author.session)
        })
    }

    /// The locks that apply in the checkout. One that a hook took goes with its session.
    pub fn leases(&self) -> Result<Vec<Lease>> {
        let mut leases = self.app.run(ListLocks::new().all(true))?.locks;
        leases.retain(|lease| {
            !lease.automatic
                || lease.worktree.as_deref() == self.worktree
                    && self.live.iter().any(|session| session.handle == lease.holder)
        });
        Ok(leases)
    }

    /// Leaves the notices, and returns those that tell `caller` what its own call did.
    pub fn announce(&self, changes: &[Change], caller: &str) -> Result<Vec<Notice>> {
        if changes.is_empty() {
            return Ok(Vec::new());
        }
        let mut by_handle = self.notices_for_parties(changes)?;
        let is_caused =
            |notice: &&Notice| matches!(notice.concern, Concern::Did { .. } | Concern::MayHaveDone);
        let caused =
            by_handle.get(caller).into_iter().flatten().filter(is_caused).cloned().collect();
        for session in self.live {
            let mut notices = by_handle.remove(&session.handle).unwrap_or_default();
            self.add_notices_for_reader(session, changes, &mut notices);
            self.leave(session, &notices)?;
        }
        // A holder with no session on this machine gets mail. Such a holder's own edits have no
        // known author, so it hears only of those that have one.
        for (handle, mut notices) in by_handle {
            notices.retain(|notice| notice.cause != Cause::Unknown);
            if !notices.is_empty() && handle != caller {
                self.app.run(SendMessage::new(handle, notice::paragraphs(&notices).join("\n")))?;
            }
        }
        Ok(caused)
    }

    /// For those whose files were changed, and those who changed them or may have.
    fn notices_for_parties(&self, changes: &[Change]) -> Result<BTreeMap<String, Vec<Notice>>> {
        let (leases, mut by_handle) = (self.leases()?, BTreeMap::<_, Vec<_>>::new());
        for change in changes {
            let mut tell = |handle: &String, concern| {
                by_handle.entry(handle.clone()).or_default().push(change.notice(concern))
            };
            let suspects = match &change.cause {
                Cause::Agent(author) => std::slice::from_ref(&author.handle),
                Cause::Overlap(handles) => handles,
                Cause::Unknown => &[],
            };
            let victims = change.victims(&leases, &|author| self.session_of(author).is_some());
            if victims.is_empty()
                && change.cause.author().is_none()
                && change.kind != CopyState::Committed
            {
                suspects.iter().for_each(|suspect| tell(suspect, Concern::MayHaveDone));
            }
            for (victim, concern) in victims {
                let handle =
                    self.session_of(&victim).map_or(&victim.handle, |session| &session.handle);
                for suspect in suspects.iter().filter(|suspect| *suspect != handle) {
                    let is_locked = concern == Concern::Holds;
                    tell(
                        suspect,
                        Concern::Did {
                            owner: victim.to_string(),
                            handle: handle.clone(),
                            is_locked,
                        },
                    );
                }
                tell(handle, concern);
            }
        }
        Ok(by_handle)
    }

    fn add_notices_for_reader(
        &self,
        session: &Presence,
        changes: &[Change],
        notices: &mut Vec<Notice>,
    ) {
        let notes: Notes = load(&self.registry.file(&session.agent, &session.session, "notes"))
            .unwrap_or_default();
        for change in changes.iter().filter(|change| change.kind != CopyState::Committed) {
            let Some(read) = notes.read.get(&change.path) else { continue };
            let is_own = change.cause.author().is_some_and(|by| by.session == session.session);
            if is_own || notices.iter().any(|known| known.path == change.path) {
                continue;
            }
            if read.worktree.as_deref() == self.worktree {
                notices.push(change.notice(Concern::Read));
            } else if change.is_work {
                notices
                    .push(change.notice(Concern::ReadElsewhere(worktrees::label(self.worktree))));
            }
        }
    }

    fn leave(&self, session: &Presence, notices: &[Notice]) -> Result<()> {
        if notices.is_empty() {
            return Ok(());
        }
        let path = notices_file(self.registry, session);
        let append = || -> std::io::Result<()> {
            let line = serde_json::to_string(notices)? + "\n";
            own::open_to_append(&path)?.write_all(line.as_bytes())
        };
        append().map_err(|cause| Error::io("write", &path, &cause))
    }
}
