//! The hooks around a tool call that may change files: refusing it, and finding what it did.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use calc_core::{Place, Project, Result, Span, Workspace};
use serde::{Deserialize, Serialize};

use super::HookEvent;
use super::audience::Audience;
use super::session::Session;
use crate::app::log;
use crate::tree::Tree;
use crate::tree::command::{self, Action, Effect};
use crate::tree::disk::{self, RealDisk};
use crate::tree::refusal::Scene;
use crate::tree::state::{Author, Call, Change, FileTime, Target};
use crate::{Activity, Presence};

/// How long a silent session whose process is not known still counts as live.
const SILENCE: Span = Span::hours(2);
/// Esc fires no hook, so a call that has not ended after this long is taken to be over.
const LONGEST_CALL: FileTime = 3600 * 1_000_000_000;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct OpenCall {
    id: String,
    worktree: Option<String>,
    is_subagents: bool,
}

/// A call's effects in each checkout, which is named as git names a linked worktree.
type Effects = BTreeMap<Option<String>, Vec<(Action, Target)>>;

/// What the tool plainly does. `folder` stands in for a missing `cwd`.
pub(super) fn effects(input: &HookEvent, folder: &Path) -> Vec<Effect> {
    let cwd = input.cwd.as_deref().filter(|cwd| cwd.is_dir()).unwrap_or(folder);
    let cwd = std::path::absolute(cwd).unwrap_or_default();
    if let Some((script, folder)) = input.shell_command() {
        return command::effects(script, &cwd.join(folder), &RealDisk);
    }
    let action = if input.edited_files().is_empty() { Action::Read } else { Action::Replace };
    input.touched_files().iter().map(|path| Effect::new(action, cwd.join(path))).collect()
}

/// The same before and after a call. Not every CLI gives its calls an id.
fn call_id(input: &HookEvent) -> String {
    let call = (&input.session_id, &input.agent_id, input.shell_command(), input.edited_files());
    crate::trust::fingerprint(&call)[..16].to_owned()
}

fn new_call(id: String, by: Author, started: FileTime, effects: &[(Action, Target)]) -> Call {
    let mut call = Call {
        id,
        by,
        started,
        writes: Vec::new(),
        affects: Vec::new(),
        discards: false,
        is_opaque: false,
    };
    for (action, target) in effects {
        match action {
            Action::Edit | Action::Replace | Action::Remove => call.writes.push(target.clone()),
            Action::Discard(_) => call.discards = true,
            Action::Unknown => call.is_opaque = true,
            _ => call.affects.push(target.path.clone()),
        }
    }
    call
}

impl Session {
    /// Where a path is, if it is one of the project's own files or folders.
    pub(super) fn locate(&self, path: &Path) -> Option<Place> {
        let place = self.project.locate(path.to_str()?).ok()?;
        let real = self.project.root().join(&place.path);
        let is_work = !place.path.starts_with('/') && !real.starts_with(self.project.store()?);
        is_work.then_some(place)
    }

    /// Like `locate`, but for git and `rm` a link is the link itself, and not what it leads to.
    fn locate_for(&self, action: Action, path: &Path) -> Option<Place> {
        let takes_link = matches!(action, Action::Remove | Action::Discard(_) | Action::Commit(_));
        if !(takes_link && path.is_symlink()) {
            return self.locate(path);
        }
        let mut place = self.locate(path.parent()?)?;
        place.path = format!("{}/{}", place.path, path.file_name()?.to_str()?)
            .trim_start_matches("./")
            .to_owned();
        Some(place)
    }

    fn changing_effects(&self, effects: &[Effect]) -> Effects {
        let mut located = Effects::new();
        for Effect { action, path, filter } in
            effects.iter().filter(|effect| effect.action != Action::Read)
        {
            let (worktree, path) = match self.locate_for(*action, path) {
                Some(place) => (place.worktree, place.path),
                // A program that runs elsewhere may still write here.
                None if *action == Action::Unknown => (self.project.worktree(), ".".to_owned()),
                None => continue,
            };
            located
                .entry(worktree)
                .or_default()
                .push((*action, Target { path, filter: filter.clone() }));
        }
        located
    }

    fn author(&self) -> Result<Author> {
        let Presence { handle, session, .. } = self.presence.clone();
        Ok(Author { handle, session, task: self.task()? })
    }

    /// The live sessions on this machine, this one among them.
    fn live_sessions(&self) -> Vec<Presence> {
        let mut live = self.registry.live();
        live.retain(|other| {
            other.session != self.presence.session
                && (other.process.is_some() || self.now.since(other.seen_at) < SILENCE)
        });
        live.push(self.presence.clone());
        live
    }

    fn audience<'a>(&'a self, worktree: Option<&'a str>, live: &'a [Presence]) -> Audience<'a> {
        Audience { app: &self.app, registry: &self.registry, worktree, live }
    }

    fn announce(
        &mut self,
        worktree: Option<&str>,
        changes: &[Change],
        live: &[Presence],
    ) -> Result<()> {
        let caused = self.audience(worktree, live).announce(changes, &self.presence.handle)?;
        self.caused.extend(caused);
        Ok(())
    }

    fn open_tree(&self, worktree: Option<&str>, live: &[Presence]) -> Result<Option<Tree>> {
        let project = match self.project.checkout_of(worktree) {
            _ if worktree == self.project.worktree().as_deref() => self.project.clone(),
            Some(top) => Project::find(top)?,
            None => return Ok(None),
        };
        let mut tree = Tree::open(project, self.now)?;
        if !tree.state.calls.is_empty() {
            let oldest = tree.clock()? - LONGEST_CALL;
            tree.state.calls.retain(|call| {
                call.started > oldest
                    && live.iter().any(|session| session.session == call.by.session)
            });
        }
        Ok(Some(tree))
    }

    /// Notes that a call starts. Returns the reason if it is a command that must not.
    pub(super) fn begin_call(
        &mut self,
        input: &HookEvent,
        effects: &[Effect],
    ) -> Result<Option<String>> {
        let effects = self.changing_effects(effects);
        if effects.is_empty() {
            return Ok(None);
        }
        let (id, caller, live) = (call_id(input), self.author()?, self.live_sessions());
        // An edit tool is stopped by locks alone, which `guard_edit` has seen to.
        let is_judged = |(action, _): &(Action, Target)| {
            *action != Action::Unknown && input.shell_command().is_some()
        };
        for (worktree, effects) in effects {
            let Some(mut tree) = self.open_tree(worktree.as_deref(), &live)? else { continue };
            let mut changes = tree.catch_up(&effects)?;
            let mut refusal = None;
            if effects.iter().any(is_judged) {
                let audience = self.audience(worktree.as_deref(), &live);
                let leases = audience.leases()?;
                let is_live = |author: &Author| audience.session_of(author).is_some();
                let judge = |tree: &Tree| {
                    Scene {
                        caller: &caller,
                        leases: &leases,
                        files: &tree.state.files,
                        is_live: &is_live,
                    }
                    .refusal(&effects)
                };
                // Only git can say what is staged or ignored by now, so ask it before refusing.
                if judge(&tree).is_some() {
                    changes.extend(tree.scan_all()?);
                    refusal = judge(&tree);
                }
            }
            if refusal.is_none() {
                let call = new_call(id.clone(), caller.clone(), tree.clock()?, &effects);
                tree.state.calls.push(call);
                let (id, is_subagents) = (id.clone(), input.agent_id.is_some());
                self.notes.open_calls.push(OpenCall {
                    id,
                    worktree: worktree.clone(),
                    is_subagents,
                });
            }
            let done =
                tree.close().and_then(|()| self.announce(worktree.as_deref(), &changes, &live));
            if refusal.is_some() {
                self.settle_calls(|open| open.id == id, false)?;
                return Ok(refusal);
            }
            done?;
        }
        Ok(None)
    }

    /// Finds what a call changed, and tells those whom it concerns.
    pub(super) fn end_call(&mut self, input: &HookEvent, effects: &[Effect]) -> Result<()> {
        let id = call_id(input);
        let edits = if self.notes.open_calls.iter().any(|open| open.id == id) {
            let mut met = Vec::new();
            // The same command may be running twice, and only one of the two has ended.
            let is_ending = |open: &OpenCall| {
                let is_first = open.id == id && !met.contains(&open.worktree);
                met.extend(is_first.then(|| open.worktree.clone()));
                is_first
            };
            self.settle_calls(is_ending, true)?
        } else {
            self.end_unannounced_call(id, effects)?
        };
        if input.shell_command().is_some() {
            self.shell_edits = edits;
        }
        Ok(())
    }

    /// Ends the calls that were interrupted or denied, for which no hook fires. A person may have
    /// been at work since, so only the files that they name are taken to be theirs.
    pub(super) fn abandon_calls(&mut self, with_subagents: bool) {
        let edits = self.settle_calls(|open| with_subagents || !open.is_subagents, false);
        let recorded = edits.and_then(|edits| {
            let files = edits.iter().filter_map(|file| self.locate(file)).map(|place| place.path);
            self.record_edits(files.collect())
        });
        if let Err(error) = recorded {
            tracing::warn!(
                error = log::cause(&error),
                "an interrupted call's changes were not recorded"
            );
        }
    }

    /// Ends some of the open calls, and returns the files that are their work.
    fn settle_calls(
        &mut self,
        mut is_meant: impl FnMut(&OpenCall) -> bool,
        has_just_run: bool,
    ) -> Result<Vec<PathBuf>> {
        let ending: Vec<OpenCall> =
            self.notes.open_calls.extract_if(.., |open| is_meant(open)).collect();
        let mut edits = Vec::new();
        for OpenCall { id, worktree, .. } in ending {
            let live = self.live_sessions();
            let Some(mut tree) = self.open_tree(worktree.as_deref(), &live)? else { continue };
            let Some(place) = tree.state.calls.iter().position(|call| call.id == id) else {
                continue;
            };
            let mut call = tree.state.calls.remove(place);
            if (call.is_opaque || call.discards) && !has_just_run {
                (call.is_opaque, call.discards) = (false, false);
                call.affects.push(".".to_owned());
            }
            // The command itself may have claimed a task.
            call.by = self.author()?;
            edits.extend(self.finish(tree, worktree.as_deref(), call, &live)?);
        }
        Ok(edits)
    }

    /// Ends a call whose start no hook reported, as under an install from before the shell was
    /// guarded. It began at some time after this session's previous hook.
    fn end_unannounced_call(&mut self, id: String, effects: &[Effect]) -> Result<Vec<PathBuf>> {
        let mut edits = Vec::new();
        for (worktree, effects) in self.changing_effects(effects) {
            let live = self.live_sessions();
            let Some(mut tree) = self.open_tree(worktree.as_deref(), &live)? else { continue };
            let previous = disk::stamp(&self.registry.file(
                &self.presence.agent,
                &self.presence.session,
                "json",
            ));
            let started = previous.map_or_else(|| tree.clock(), |stamp| Ok(stamp.changed))?;
            let mut call = new_call(id.clone(), self.author()?, started, &effects);
            // Nothing was scanned before it, so the uncommitted files are not all known.
            call.is_opaque |= call.discards;
            // Nor would the start of any other agent's command be known.
            let is_at_work = |other: &&Presence| {
                other.state == Activity::Working
                    && other.session != self.presence.session
                    && self.locate(&other.cwd).is_some_and(|place| place.worktree == worktree)
            };
            let suspects = live.iter().filter(is_at_work).map(|other| {
                let by = Author {
                    handle: other.handle.clone(),
                    session: other.session.clone(),
                    task: None,
                };
                Call { id: String::new(), by, writes: Vec::new(), ..call.clone() }
            });
            tree.state.calls.extend(suspects);
            edits.extend(self.finish(tree, worktree.as_deref(), call, &live)?);
        }
        Ok(edits)
    }

    fn finish(
        &mut self,
        mut tree: Tree,
        worktree: Option<&str>,
        call: Call,
        live: &[Presence],
    ) -> Result<Vec<PathBuf>> {
        let changes = tree.finish(call);
        // Those without an id stood for calls that others may be running.
        tree.state.calls.retain(|call| !call.id.is_empty());
        let top = tree.checkout().to_owned();
        let changes: Vec<Change> = tree.close().and(changes)?;
        self.announce(worktree, &changes, live)?;
        Ok(changes
            .iter()
            .filter(|change| change.is_work)
            .map(|change| top.join(&change.path))
            .collect())
    }
}
