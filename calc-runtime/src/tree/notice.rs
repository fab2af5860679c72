//! Who is told of a change to a file, and in what words.

use std::collections::BTreeMap;

use calc_core::Lease;
use serde::{Deserialize, Serialize};

use super::state::{Author, Cause, Change, CopyState, FileTime};
use super::wording::some_of;

const MAX_COPIES_NAMED: usize = 8;

/// Why a change concerns the agent that is told.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Concern {
    /// Its own call did it, or may have, to a file that this agent holds or has work in.
    Did {
        owner: String,
        handle: String,
        is_locked: bool,
    },
    /// Its own call may have done it, to a file that is nobody's.
    MayHaveDone,
    HasWork,
    Holds,
    Read,
    /// It read the file in its own checkout, and the change is in this one.
    ReadElsewhere(String),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Notice {
    pub concern: Concern,
    pub path: String,
    pub kind: CopyState,
    pub cause: Cause,
    pub copy: Option<u64>,
    /// The file's time after the change, by which a later read is known to have seen it.
    pub changed: Option<FileTime>,
}

impl Change {
    pub fn notice(&self, concern: Concern) -> Notice {
        let Self { path, kind, cause, copy, .. } = self.clone();
        Notice { concern, path, kind, cause, copy, changed: self.stamp.map(|stamp| stamp.changed) }
    }

    /// The agents whose file it was, apart from the one that changed it.
    pub fn victims(
        &self,
        leases: &[Lease],
        is_live: &dyn Fn(&Author) -> bool,
    ) -> Vec<(Author, Concern)> {
        let is_commit = self.kind == CopyState::Committed;
        let owners = self.owners.iter().filter(|owner| is_live(owner));
        let mut victims: Vec<_> = owners.map(|owner| (owner.clone(), Concern::HasWork)).collect();
        for lease in leases.iter().filter(|lease| lease.covers(&self.path)) {
            let holder = Author {
                handle: lease.holder.clone(),
                session: String::new(),
                task: lease.task.clone(),
            };
            if !victims.iter().any(|(known, _)| known.is(&holder)) {
                victims.push((holder, Concern::Holds));
            }
        }
        // A person commits agents' work all the time, and nothing is lost by it.
        victims.retain(|(victim, _)| self.cause.author().map_or(!is_commit, |by| !by.is(victim)));
        victims
    }
}

/// One paragraph for each group of notices that differ only in their file.
pub(crate) fn paragraphs(notices: &[Notice]) -> Vec<String> {
    let mut groups: BTreeMap<_, Vec<&Notice>> = BTreeMap::new();
    for notice in notices {
        let group = groups.entry((&notice.concern, notice.kind, who(&notice.cause))).or_default();
        if !group.iter().any(|known| known.path == notice.path) {
            group.push(notice);
        }
    }
    groups.values().map(|group| paragraph(group)).collect()
}

/// The subject of the sentence, and a second sentence if the author is unknown.
fn who(cause: &Cause) -> (String, String) {
    let why = match cause {
        Cause::Agent(author) => return (author.to_string(), String::new()),
        Cause::Overlap(handles) => {
            format!("commands of {} were running at once", handles.join(" and "))
        }
        Cause::Unknown => {
            "no agent's command is known to have done it, so it may have been a person".to_owned()
        }
    };
    ("Somebody".to_owned(), format!(" The author is unknown: {why}."))
}

fn paragraph(group: &[&Notice]) -> String {
    let Notice { concern, kind, cause, .. } = group[0];
    let paths = some_of(&group.iter().map(|notice| notice.path.as_str()).collect::<Vec<_>>());
    let (who, doubt) = who(cause);
    let verb = match kind {
        CopyState::Committed => "committed",
        CopyState::Discarded => "discarded",
        CopyState::Deleted => "deleted or moved",
        _ => "changed",
    };
    let file_verb = if *kind == CopyState::Discarded { "reverted" } else { verb };
    let is_rewrite = *kind == CopyState::Overwritten;
    let copies: Vec<String> =
        group.iter().filter_map(|notice| Some(format!(" --copy {}", notice.copy?))).collect();
    let recover = match copies.len() {
        _ if *kind == CopyState::Committed => String::new(),
        0 => String::new(),
        1..=MAX_COPIES_NAMED => {
            format!(" `calc recover{}` brings back what was there before.", copies.concat())
        }
        _ => " `calc recover` lists what was there before, and brings it back.".to_owned(),
    };
    let reread = if is_rewrite { " Read it again before you rely on it." } else { "" };
    let text = match concern {
        Concern::Did { owner, handle, is_locked } => {
            let who =
                if cause.author().is_some() { "You" } else { "While your command ran, somebody" };
            let what = match (is_locked, is_rewrite) {
                (true, _) => format!("{file_verb} {paths}, which {owner} has locked"),
                (false, true) => format!("changed {paths}, where {owner} has uncommitted work"),
                (false, false) => format!("{verb} the uncommitted work of {owner} in {paths}"),
            };
            format!("{who} {what}.{doubt} CALC tells {handle} too.{recover}")
        }
        Concern::MayHaveDone => format!(
            "While your command ran, somebody {file_verb} {paths}.{doubt} If it is your work, say so with `calc task checkpoint ID TEXT --file PATH`."
        ),
        Concern::HasWork if is_rewrite => format!(
            "{who} changed {paths}, where you have uncommitted work.{doubt}{reread}{recover}"
        ),
        Concern::HasWork => {
            format!("{who} {verb} your uncommitted work in {paths}.{doubt}{recover}")
        }
        Concern::Holds => {
            format!("{who} {file_verb} {paths}, which you have locked.{doubt}{reread}{recover}")
        }
        Concern::Read => format!("{who} {file_verb} {paths} after you read it.{doubt}{reread}"),
        Concern::ReadElsewhere(checkout) => unlanded(&paths, checkout, cause.author()),
    };
    format!("[CALC] {text}")
}

pub(crate) fn unlanded(paths: &str, checkout: &str, by: Option<&Author>) -> String {
    let by = by.map(|by| format!(" by {by}")).unwrap_or_default();
    format!(
        "There are unlanded changes to {paths}{by} in {checkout}. Changing the same lines here will conflict."
    )
}
