//! Whether a command would harm another agent's work, and what to tell the agent that tried.

use std::collections::BTreeMap;

use calc_core::Lease;

use super::command::{Action, Files};
use super::state::{Author, Status, Target, Uncommitted};
use super::wording::{quoted_paths, some_of};

/// What a command is judged against.
pub(crate) struct Scene<'a> {
    pub caller: &'a Author,
    /// The locks that apply in this checkout, the caller's among them.
    pub leases: &'a [Lease],
    pub files: &'a BTreeMap<String, Uncommitted>,
    pub is_live: &'a dyn Fn(&Author) -> bool,
}

struct Conflict {
    action: Action,
    path: String,
    owner: Author,
    is_locked: bool,
}

fn holder(lease: &Lease) -> Author {
    Author { handle: lease.holder.clone(), session: String::new(), task: lease.task.clone() }
}

fn takes(files: Files, status: Status) -> bool {
    match files {
        Files::All => true,
        Files::Tracked => status != Status::Untracked,
        Files::Untracked => status == Status::Untracked,
        Files::Staged => status == Status::Staged,
    }
}

impl Scene<'_> {
    /// Why the command is refused, if it is.
    pub fn refusal(&self, effects: &[(Action, Target)]) -> Option<String> {
        let mut conflicts: Vec<Conflict> = Vec::new();
        for (action, target) in effects {
            let on_work = self.files.iter().filter(|(path, _)| target.covers(path));
            let on_work =
                on_work.filter_map(|(path, file)| self.conflict_with_work(*action, path, file));
            for conflict in self.conflicts_with_locks(*action, target).into_iter().chain(on_work) {
                if !conflicts.iter().any(|known| known.path == conflict.path) {
                    conflicts.push(conflict);
                }
            }
        }
        (!conflicts.is_empty()).then(|| self.explain(&conflicts))
    }

    fn others_leases(&self) -> impl Iterator<Item = &Lease> {
        self.leases.iter().filter(|lease| lease.holder != self.caller.handle)
    }

    fn conflicts_with_locks(&self, action: Action, target: &Target) -> Vec<Conflict> {
        if !matches!(action, Action::Edit | Action::Replace | Action::Remove) {
            return Vec::new();
        }
        let conflict = |lease: &Lease| {
            let path = match () {
                () if target.covers(&lease.path) => &lease.path,
                () if target.filter.is_none() && lease.covers(&target.path) => &target.path,
                () => return None,
            };
            Some(Conflict { action, path: path.clone(), owner: holder(lease), is_locked: true })
        };
        self.others_leases().filter_map(conflict).collect()
    }

    fn conflict_with_work(
        &self,
        action: Action,
        path: &str,
        file: &Uncommitted,
    ) -> Option<Conflict> {
        let has_share = file.authors.iter().any(|author| author.is(self.caller));
        let is_harmed = match action {
            Action::Discard(files) => takes(files, file.status),
            Action::Remove => file.stamp.is_some(),
            // The caller's own work in a file cannot be committed or rewritten apart from the rest.
            Action::Commit(files) => takes(files, file.status) && !has_share,
            Action::Replace => file.stamp.is_some() && !has_share,
            Action::Read | Action::Edit | Action::Unknown => false,
        };
        let is_taken_over = |lease: &Lease| {
            lease.holder == self.caller.handle && !lease.automatic && lease.covers(path)
        };
        if !is_harmed || self.leases.iter().any(is_taken_over) {
            return None;
        }
        let author =
            file.authors.iter().rfind(|author| !author.is(self.caller) && (self.is_live)(author));
        let lease = self.others_leases().find(|lease| lease.covers(path));
        let owner = author.cloned().or(lease.filter(|_| !has_share).map(holder))?;
        Some(Conflict { action, path: path.to_owned(), owner, is_locked: lease.is_some() })
    }

    fn explain(&self, conflicts: &[Conflict]) -> String {
        let mut harms: BTreeMap<(String, &str), Vec<&str>> = BTreeMap::new();
        for Conflict { action, path, owner, is_locked } in conflicts {
            let harm = match action {
                Action::Discard(_) => "discard the uncommitted work of OWNER in PATHS",
                Action::Commit(_) => "stage or commit the uncommitted work of OWNER in PATHS",
                Action::Remove if *is_locked => "delete PATHS, which OWNER has locked",
                Action::Remove => "delete the uncommitted work of OWNER in PATHS",
                _ if *is_locked => "change PATHS, which OWNER has locked",
                _ => "overwrite the uncommitted work of OWNER in PATHS",
            };
            harms.entry((owner.to_string(), harm)).or_default().push(path);
        }
        let harms = harms.iter().map(|((owner, harm), paths)| {
            harm.replace("OWNER", owner).replace("PATHS", &some_of(paths))
        });
        let Conflict { action, owner, .. } = &conflicts[0];
        let take_over = match conflicts.iter().any(|conflict| conflict.is_locked) {
            true => "Do not work around the lock.",
            false => {
                "If it agrees, or your user tells you to, take a file over with `calc lock PATH` and try again."
            }
        };
        format!(
            "CALC refused this command, and none of it ran. It would {}. {} You can ask with `calc ask {} TEXT`. {take_over}",
            harms.collect::<Vec<_>>().join(", and "),
            self.alternative(*action, conflicts),
            owner.handle,
        )
    }

    /// How to do the same to the caller's own files only.
    fn alternative(&self, action: Action, conflicts: &[Conflict]) -> String {
        let (Action::Discard(files) | Action::Commit(files)) = action else {
            return "Leave that out of the command, or write to another file.".to_owned();
        };
        let is_commit = matches!(action, Action::Commit(_));
        let is_own = |path: &String, file: &Uncommitted| {
            let is_caller = |author: &Author| author.is(self.caller);
            file.authors.iter().any(is_caller)
                && (is_commit || takes(files, file.status) && file.authors.iter().all(is_caller))
                && !conflicts.iter().any(|conflict| conflict.path == *path)
        };
        let own: Vec<&str> = self
            .files
            .iter()
            .filter(|(path, file)| is_own(path, file))
            .map(|(path, _)| path.as_str())
            .collect();
        let (paths, whose) = match quoted_paths(&own) {
            Some(paths) => (paths, "For your own files only, run this at the top of the checkout:"),
            None => ("PATH".to_owned(), "Name only files that you changed, as in"),
        };
        let command = match files {
            _ if is_commit => format!("`git add -- {paths} && git commit -m MESSAGE -- {paths}`"),
            Files::Untracked => format!("`git clean -f -- {paths}`"),
            Files::All => format!("`git stash push -u -- {paths}`"),
            _ => format!(
                "`git restore -SW -- {paths}`, or to keep the changes, `git stash push -- {paths}`"
            ),
        };
        format!("{whose} {command}.")
    }
}
