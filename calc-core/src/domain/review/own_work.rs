//! Telling a task's work from all else that has changed in its checkout since the claim.

use std::collections::{BTreeMap, HashSet};

use super::sensitive;
use crate::TaskStatus::{Blocked, Doing, Done, NeedsHuman, Review};
use crate::domain::lock::LockRecord;
use crate::domain::observation::Activity;
use crate::domain::task;
use crate::domain::task::record::{TaskRecord, lists_of};
use crate::kernel::inspector::{Commit, Inspector, MainLine};
use crate::kernel::reader::Reader;
use crate::kernel::scope::Scope;
use crate::kernel::workspace::Repository;
use crate::{Result, Timestamp};

choice! {
    /// Why a changed file is not in a review.
    pub enum LeftOutReason as "reason" {
        /// It looks like a secret.
        Secret = "secret",
        /// It is larger than 5 MiB.
        Large = "large",
        /// It is binary.
        Binary = "binary",
        /// It has not changed since before the claim.
        BeforeClaim = "before_claim",
        /// It is uncommitted in a shared working tree, and not known to be the author's.
        Shared = "shared",
        /// Only others' commits changed it.
        OthersCommit = "others_commit",
        /// The author edited it, but git ignores it.
        Ignored = "ignored",
        /// It is a repository of its own.
        Repository = "repository",
        /// Its name is not UTF-8.
        Name = "name",
    }
}

output! {
    /// A changed file that a review does not hold.
    pub struct LeftOutFile {
        /// From the project's root.
        path: String,
        /// Why.
        reason: LeftOutReason,
    }
}

impl LeftOutReason {
    /// The reason in words.
    pub fn explanation(self) -> &'static str {
        match self {
            Self::Secret => "secrets are suspected",
            Self::Large => "files over 5 MiB must be named",
            Self::Binary => "binary files must be named",
            Self::BeforeClaim => "what predates the claim is not the task's work",
            Self::Shared => "other agents share this working tree",
            Self::OthersCommit => "others have committed since the claim",
            Self::Ignored => "ignored files must be named",
            Self::Repository => "a review cannot hold another repository's files",
            Self::Name => "a name must be UTF-8",
        }
    }

    pub(super) fn remedy(self) -> &'static str {
        match self {
            Self::Repository | Self::Name => "Commit one to have it reviewed.",
            _ => "If one belongs in the review, name it with --file.",
        }
    }
}

fn covers(scopes: &[Scope], file: &str) -> bool {
    scopes.iter().any(|scope| scope.covers(file))
}

fn literal<'a>(files: impl IntoIterator<Item = &'a String>) -> impl Iterator<Item = Scope> {
    files.into_iter().map(|file| Scope::literal(file))
}

fn scopes_of(task: &TaskRecord) -> impl Iterator<Item = Scope> {
    task.files.iter().map(|file| Scope::guessed(file)).chain(literal(&task.touched))
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}

/// What is known of who changed which file in the author's checkout.
pub(super) struct Authorship<'a> {
    reader: &'a Reader<'a>,
    task: &'a TaskRecord,
    here: Option<String>,
    /// The files that the author named or was seen to change.
    changed: Vec<String>,
    /// Those, and all that its task and its locks cover.
    own: Vec<Scope>,
    others: Vec<Scope>,
    /// The files of others' tasks that were finished since the claim, with when.
    finished: Vec<(Scope, Timestamp)>,
    /// The commits that others gave as their work.
    others_commits: HashSet<String>,
    /// Another agent has a task or a lock here.
    is_shared: bool,
    made_no_commit: bool,
    pub left_out: Vec<LeftOutFile>,
    /// Files in the review that others' commits changed too, which could not be taken apart.
    pub mixed: Vec<String>,
}

impl<'a> Authorship<'a> {
    pub fn of(reader: &'a Reader<'a>, task: &'a TaskRecord) -> Result<Self> {
        let (author, activity) =
            (task.owner.as_ref().unwrap_or(&reader.actor), Activity::of(reader));
        let mut changed = task.touched.clone();
        crate::base::text::add_new(&mut changed, activity.edited);
        let mut known = Self {
            reader,
            task,
            here: reader.worktree()?,
            own: scopes_of(task).chain(literal(&changed)).collect(),
            changed,
            others: literal(&activity.edited_by_others).collect(),
            finished: Vec::new(),
            others_commits: HashSet::new(),
            is_shared: false,
            made_no_commit: activity.made_no_commit,
            left_out: Vec::new(),
            mixed: Vec::new(),
        };
        let is_anothers = |other: &TaskRecord| {
            other.owner.is_some() && !other.is_owned_by(author) && other.pair.is_none()
        };
        let open = [Doing, Review, Blocked, NeedsHuman].into_iter();
        for other in open.flat_map(|status| task::tasks_with_status(reader, status)) {
            let other = other?;
            if is_anothers(&other) && other.worktree == known.here {
                known.is_shared = true;
                known.others.extend(scopes_of(&other));
            }
        }
        for other in reader.newest::<TaskRecord>(lists_of(Done)[0]) {
            let other = other?;
            let closed_at = other.closed_at.unwrap_or_default();
            if task.claimed_at.is_none_or(|claimed_at| closed_at < claimed_at) {
                break;
            } else if let Some(evidence) = other.evidence.as_ref().filter(|_| is_anothers(&other)) {
                let wrote = literal(evidence.files.iter().map(|file| &file.path));
                let files = literal(&other.touched).chain(wrote);
                let files = files.filter(|_| other.worktree == known.here);
                known.finished.extend(files.map(|scope| (scope, closed_at)));
                known.others_commits.extend(evidence.commit.clone().filter(|_| evidence.verified));
                known.others_commits.extend(other.landed.iter().map(|it| it.commit.clone()));
            }
        }
        for lease in reader.all::<LockRecord>()? {
            if lease.holder.handle == author.handle {
                known.own.push(lease.scope);
            } else if lease.is_live(reader.now) && lease.worktree == known.here {
                known.is_shared = true;
                known.others.push(lease.scope);
            }
        }
        Ok(known)
    }

    fn leave_out(&mut self, path: &str, reason: LeftOutReason) {
        self.left_out.push(LeftOutFile { path: path.to_owned(), reason });
    }

    /// Where agents share a tree, an author who is known to have some files has no others.
    fn is_anothers(&self, file: &str) -> bool {
        !covers(&self.own, file)
            && (covers(&self.others, file) || (self.is_shared && !self.own.is_empty()))
    }

    /// The uncommitted files that belong in the review. `is_all_own` says that the checkout was made
    /// for this task alone, so that all of it is the work.
    pub fn uncommitted(&mut self, git: &dyn Repository, is_all_own: bool) -> Result<Vec<String>> {
        let mut files = git.uncommitted()?;
        let Some(inspector) = self.reader.workspace.inspector() else {
            let (theirs, own): (Vec<_>, _) = files.into_iter().partition(|it| self.is_anothers(it));
            theirs.iter().for_each(|file| self.leave_out(file, LeftOutReason::Shared));
            return Ok(own);
        };
        let (here, head) = (self.here.clone(), git.head()?);
        let entry = |file: &str| inspector.entry(file, here.as_deref());
        let untracked: HashSet<String> = inspector.untracked()?.into_iter().collect();
        for nested in untracked.iter().filter(|name| name.ends_with('/')) {
            self.leave_out(nested, LeftOutReason::Repository);
        }
        let listed: HashSet<&String> = files.iter().collect();
        let unlisted = self.changed.iter().filter(|file| {
            let is_inside = !file.starts_with('/') && !file.starts_with("../");
            is_inside && !listed.contains(file) && entry(file).is_some_and(|it| it.is_file)
        });
        for file in inspector.ignored(&unlisted.map(String::as_str).collect::<Vec<_>>())? {
            match self.task.named.contains(&file) {
                true => files.push(file),
                false => self.leave_out(&file, LeftOutReason::Ignored),
            }
        }
        let deleted: HashSet<&str> =
            files.iter().filter(|it| entry(it).is_none()).map(|it| file_name(it)).collect();
        let (workspace, task) = (self.reader.workspace, self.task);
        let withheld = if is_all_own { sensitive::withheld(workspace, task)? } else { Vec::new() };
        let changed: Vec<Scope> = literal(&self.changed).collect();
        let (mut own, mut older) = (Vec::new(), Vec::new());
        for file in &files {
            let changed_at = entry(file).map(|entry| entry.changed_at);
            let is_before = |at| changed_at.is_some_and(|changed_at| changed_at < at);
            let (is_known, is_named) = (covers(&changed, file), sensitive::is_named(task, file));
            // A file that was moved with its folder keeps its times.
            let is_old = self.task.claimed_at.is_some_and(is_before)
                && !is_known
                && !deleted.contains(file_name(file));
            let is_finished =
                |(scope, at): &(Scope, Timestamp)| scope.covers(file) && is_before(*at);
            let reason = if changed_at.is_none() && file.contains(char::REPLACEMENT_CHARACTER) {
                Some(LeftOutReason::Name)
            } else if is_all_own {
                withheld.iter().find(|it| it.path == *file).map(|it| it.reason)
            } else if is_named {
                None
            } else if self.is_anothers(file) || (!is_known && self.finished.iter().any(is_finished))
            {
                Some(LeftOutReason::Shared)
            } else if is_old && untracked.contains(file) && !sensitive::has_secret_name(file) {
                Some(LeftOutReason::BeforeClaim)
            } else {
                sensitive::objection(workspace, inspector, task, head.as_deref(), file)?
            };
            match reason {
                Some(reason) => self.leave_out(file, reason),
                None if is_old && !is_all_own && !is_named => older.push(file.clone()),
                None => own.push(file.clone()),
            }
        }
        // If edits from before the claim are all there is, the work was done first and claimed after.
        if own.is_empty() && head == self.task.base {
            return Ok(older);
        }
        older.iter().for_each(|file| self.leave_out(file, LeftOutReason::BeforeClaim));
        Ok(own)
    }

    /// Notes what the orchestrator kept out of the commit that it made in the task's worktree.
    pub fn note_withheld(&mut self) -> Result<()> {
        let name = self.task.worktree.as_deref().filter(|_| self.task.work_branch.is_some());
        let checkout = self.reader.workspace.inspector().zip(name);
        if let Some(checkout) = checkout.and_then(|(inspector, name)| inspector.linked(name)) {
            self.left_out.extend(sensitive::withheld(&*checkout, self.task)?);
        }
        Ok(())
    }

    /// Notes each submodule among `files` whose changes, being uncommitted in it, were not pinned.
    pub fn note_submodules(&mut self, files: &[String], pinned: &[String]) {
        let Some(inspector) = self.reader.workspace.inspector() else { return };
        for file in files {
            let is_folder =
                inspector.entry(file, self.here.as_deref()).is_some_and(|it| it.is_folder);
            if is_folder && !pinned.contains(file) {
                self.leave_out(file, LeftOutReason::Repository);
            }
        }
    }

    /// Whether the author made this commit's change to this file.
    fn made(&self, commit: &Commit, file: &str, has_own_file: bool) -> bool {
        let is_finished = self.finished.iter().any(|(scope, _)| scope.covers(file));
        let is_claimed = is_finished || covers(&self.others, file);
        if commit.is_upstream {
            false
        } else if self.others_commits.contains(&commit.hash) {
            // `git commit -a` takes everybody's files.
            self.changed.iter().any(|changed| changed == file) && !is_claimed
        } else {
            let may_be_anothers = (self.is_shared || self.made_no_commit) && !self.own.is_empty();
            covers(&self.own, file) || (!is_claimed && (has_own_file || !may_be_anothers))
        }
    }

    /// The commit to compare the work with: `start`, with what others have committed since. The
    /// work's own commit is never rewritten, so what lands or is checked out is what was tested.
    /// `snapshot` has the files that the work changes after `tip`.
    pub fn base(
        &mut self,
        git: &dyn Repository,
        start: Option<&str>,
        tip: &str,
        snapshot: &[String],
        main: MainLine,
    ) -> Result<Option<String>> {
        let inspector = self.reader.workspace.inspector().filter(|_| start != Some(tip));
        let Some(inspector) = inspector else { return Ok(start.map(str::to_owned)) };
        let mut commits = inspector.commits(start, tip, main)?;
        let base = past_upstream(inspector, start, &mut commits)?;
        if main == MainLine::LandingBranch {
            return Ok(base);
        }
        // For each file: the last commit by others before the author's first, and who came after.
        let mut files: BTreeMap<&str, (Option<&str>, bool, bool)> = BTreeMap::new();
        for commit in &commits {
            let has_own_file = commit.files.iter().any(|file| covers(&self.own, file));
            for file in &commit.files {
                let (theirs, is_own, is_mixed) = files.entry(file).or_default();
                match self.made(commit, file, has_own_file) {
                    true => *is_own = true,
                    false if *is_own => *is_mixed = true,
                    false => *theirs = Some(&commit.hash),
                }
            }
        }
        // After a switch to another branch, the old branch's commits would show as undone.
        let differing = git.changed_files(base.as_deref(), tip)?;
        if !start.map_or(Ok(true), |start| inspector.contains(tip, start))? {
            for file in differing.iter().filter(|file| !covers(&self.own, file)) {
                files.entry(file).or_insert((Some(tip), false, false));
            }
        }
        let (mut taken, differing) = (Vec::new(), HashSet::<&String>::from_iter(&differing));
        for (file, (theirs, is_own, is_mixed)) in files {
            let (file_name, is_named) =
                (file.to_owned(), self.task.named.iter().any(|it| it == file));
            let is_work = is_own || snapshot.contains(&file_name);
            if is_named && !is_work {
                continue;
            }
            taken.extend(theirs.map(|commit| (file, commit)));
            if is_mixed {
                self.mixed.push(file_name);
            } else if !is_work && differing.contains(&file_name) {
                self.leave_out(file, LeftOutReason::OthersCommit);
            }
        }
        if taken.is_empty() {
            Ok(base)
        } else {
            inspector.overlaid(base.as_deref(), &taken).map(Some)
        }
    }
}

/// `start` with the main line's commits that a merge or a rebase brought, which leave `commits`.
fn past_upstream(
    inspector: &dyn Inspector,
    start: Option<&str>,
    commits: &mut Vec<Commit>,
) -> Result<Option<String>> {
    // A commit that builds on the author's own cannot be a base, although the main line has it.
    let (mut on_own, mut tips) = (HashSet::new(), Vec::new());
    for commit in commits.iter() {
        if !commit.is_upstream || commit.parents.iter().any(|parent| on_own.contains(parent)) {
            on_own.insert(commit.hash.clone());
        } else {
            tips.retain(|tip| !commit.parents.contains(tip));
            tips.push(commit.hash.clone());
        }
    }
    let mut base = start.map(str::to_owned);
    for tip in tips {
        base = base.map_or(Ok(Some(tip.clone())), |base| inspector.merged(&base, &tip))?;
        if base.is_none() {
            return Ok(start.map(str::to_owned));
        }
    }
    commits.retain(|commit| on_own.contains(&commit.hash));
    Ok(base)
}
