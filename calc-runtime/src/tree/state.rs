//! What is known of one checkout's uncommitted files, and how an observation changes that.

use std::collections::BTreeMap;

use calc_core::{Span, Timestamp};
use glob::Pattern;
use serde::{Deserialize, Serialize};

use super::command::Filter;

pub(super) const MAX_FILES: usize = 2000;
pub(super) const MAX_FILE_BYTES: u64 = 5_000_000;
pub(super) const KEPT_FOR: Span = Span::hours(7 * 24);
const MAX_VERSIONS: usize = 3000;
const MAX_TOTAL_BYTES: u64 = 200_000_000;

/// Nanoseconds by the filesystem's clock, which runs a little behind the system's.
pub(crate) type FileTime = i64;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Author {
    pub handle: String,
    pub session: String,
    pub task: Option<String>,
}

impl Author {
    /// A session may be given another handle, and `/clear` gives a handle another session.
    pub fn is(&self, other: &Self) -> bool {
        self.handle == other.handle || (self.session == other.session && !self.session.is_empty())
    }
}

impl std::fmt::Display for Author {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.task {
            Some(task) => write!(formatter, "{} ({task})", self.handle),
            None => formatter.write_str(&self.handle),
        }
    }
}

/// A file, or some or all of the files in a folder, from the top of a checkout.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Target {
    pub path: String,
    pub filter: Option<Filter>,
}

/// The rest of `file`, if it is `folder` itself or is beneath it.
pub(super) fn beneath<'a>(folder: &str, file: &'a str) -> Option<&'a str> {
    match file.strip_prefix(folder) {
        _ if folder == "." => Some(file),
        Some("") => Some(""),
        rest => rest?.strip_prefix('/'),
    }
}

impl Target {
    pub fn covers(&self, file: &str) -> bool {
        let matches = |glob: &str, text| Pattern::new(glob).is_ok_and(|glob| glob.matches(text));
        beneath(&self.path, file).is_some_and(|rest| match &self.filter {
            None => true,
            Some(Filter::Path(glob)) => matches(glob, rest),
            Some(Filter::Name(glob)) => matches(glob, file.rsplit('/').next().unwrap_or(file)),
        })
    }
}

/// A tool call that has started and has not been seen to end.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Call {
    pub id: String,
    pub by: Author,
    pub started: FileTime,
    /// What it plainly writes.
    pub writes: Vec<Target>,
    /// Where else it plainly has an effect, as by staging.
    pub affects: Vec<String>,
    /// It plainly discards work, which changes only files that were uncommitted, unless `HEAD` moves.
    #[serde(default)]
    pub discards: bool,
    /// It may also write anything else.
    pub is_opaque: bool,
}

/// Who changed a file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Cause {
    Agent(Author),
    /// The calls of these agents were running at once.
    Overlap(Vec<String>),
    /// No call accounts for it.
    Unknown,
}

impl Cause {
    /// Which of `calls` changed `path` at the time `at`. A call that names the file outranks one
    /// that merely could have written it.
    pub(super) fn among(calls: &[Call], path: &str, at: FileTime) -> Self {
        let running = || calls.iter().filter(|call| call.started <= at);
        let mut able: Vec<&Call> =
            running().filter(|call| call.writes.iter().any(|target| target.covers(path))).collect();
        if able.is_empty() {
            able.extend(running().filter(|call| call.is_opaque || call.discards));
        }
        let mut handles: Vec<String> = able.iter().map(|call| call.by.handle.clone()).collect();
        handles.sort();
        handles.dedup();
        match able.last() {
            None => Self::Unknown,
            Some(last) if able.iter().all(|call| call.by.session == last.by.session) => {
                Self::Agent(last.by.clone())
            }
            Some(_) => Self::Overlap(handles),
        }
    }

    pub fn author(&self) -> Option<&Author> {
        if let Self::Agent(author) = self { Some(author) } else { None }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Stamp {
    /// When it was last written, moved or given another mode. No program can set this.
    pub changed: FileTime,
    pub inode: u64,
    pub bytes: u64,
    pub mode: u32,
}

/// How git lists an uncommitted file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Status {
    Untracked,
    Unstaged,
    Staged,
}

/// An uncommitted file as it was last seen.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Uncommitted {
    pub status: Status,
    /// `None` for a file that was deleted.
    pub stamp: Option<Stamp>,
    /// The hash of its content, if that was copied.
    pub content: Option<String>,
    /// The agents whose work is in it, the latest last.
    pub authors: Vec<Author>,
}

/// What became of a version of a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CopyState {
    /// It went into a commit.
    Committed,
    /// Its own author went on to change it.
    Superseded,
    /// `calc recover` put another version in its place.
    Replaced,
    /// Somebody else changed the file, who may or may not have kept what was in it.
    Overwritten,
    /// The file went back to what git has.
    Discarded,
    /// The file was deleted or moved.
    Deleted,
    /// The file still had this content when it was last seen.
    Current,
}

impl CopyState {
    pub(crate) fn is_lost(self) -> bool {
        matches!(self, Self::Overwritten | Self::Discarded | Self::Deleted)
    }
}

/// One content that a file had, of which there is a copy.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Version {
    pub id: u64,
    pub path: String,
    pub content: String,
    pub bytes: u64,
    pub mode: u32,
    /// Who left it so, if that is known.
    pub by: Option<Author>,
    pub authors: Vec<Author>,
    pub saved_at: Timestamp,
    pub state: CopyState,
    pub ended_by: Option<String>,
    pub ended_at: Option<Timestamp>,
}

impl Version {
    /// Whether it names a file in the checkout, and a copy among the copies.
    pub fn is_safe(&self) -> bool {
        super::disk::is_inside(&self.path) && self.content.bytes().all(|it| it.is_ascii_hexdigit())
    }
}

/// A file that may have changed, as it is now.
pub(super) struct Observation {
    pub path: String,
    /// `None` if git has it as it is, or ignores it.
    pub status: Option<Status>,
    pub stamp: Option<Stamp>,
    pub content: Option<String>,
    pub cause: Cause,
    /// `HEAD` has moved to a commit in which the file differs.
    pub differs_in_head: bool,
    /// It is in a commit that the call made.
    pub is_in_new_commit: bool,
}

/// Something that happened to a file.
#[derive(Debug, Clone)]
pub(crate) struct Change {
    pub path: String,
    /// `Overwritten` stands for any change of content that is not one of the others.
    pub kind: CopyState,
    pub cause: Cause,
    pub stamp: Option<Stamp>,
    /// The agents whose uncommitted work it affected.
    pub owners: Vec<Author>,
    /// The copy of what the file held before.
    pub copy: Option<u64>,
    /// It is new work of its author's, unlike a discard, a change of branch or a restored stash.
    pub is_work: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct State {
    pub(super) head: Option<String>,
    /// Every change before this time has been seen.
    pub(super) scanned_at: FileTime,
    pub calls: Vec<Call>,
    pub files: BTreeMap<String, Uncommitted>,
    pub(super) versions: Vec<Version>,
    pub(super) last_id: u64,
    /// When the versions that had ended were last archived, and what `last_id` was then.
    pub(super) archived: Option<(Timestamp, u64)>,
}

impl State {
    /// Whether the file has the content that it had when it was last seen.
    pub(super) fn is_unchanged(
        &self,
        path: &str,
        stamp: Option<Stamp>,
        content: Option<&String>,
    ) -> bool {
        self.files.get(path).is_some_and(|known| match (known.content.as_ref(), content) {
            (Some(old), Some(new)) => old == new,
            _ => known.stamp == stamp,
        })
    }

    /// Ends the current version of a file, and returns it.
    pub(super) fn end_version(
        &mut self,
        path: &str,
        state: CopyState,
        by: Option<&Author>,
        now: Timestamp,
    ) -> Option<&Version> {
        let content = self.files.get(path)?.content.as_ref()?;
        let version = self
            .versions
            .iter_mut()
            .rfind(|version| version.path == path && version.content == *content)?;
        let is_own = version.by.as_ref().zip(by).is_some_and(|(author, by)| author.is(by));
        version.state =
            if state == CopyState::Overwritten && is_own { CopyState::Superseded } else { state };
        (version.ended_by, version.ended_at) = (by.map(|by| by.handle.clone()), Some(now));
        Some(version)
    }

    /// Lists a copy. A content that the file has had before keeps its number.
    pub(super) fn add_version(
        &mut self,
        seen: &Observation,
        by: Option<Author>,
        authors: &[Author],
        state: CopyState,
        now: Timestamp,
    ) {
        let (Some(content), Some(stamp)) = (seen.content.clone(), seen.stamp) else { return };
        let earlier = self
            .versions
            .iter()
            .position(|version| version.path == seen.path && version.content == content);
        let id = earlier.map(|place| self.versions.remove(place).id).unwrap_or_else(|| {
            self.last_id += 1;
            self.last_id
        });
        let (path, authors) = (seen.path.clone(), authors.to_vec());
        let Stamp { bytes, mode, .. } = stamp;
        self.versions.push(Version {
            id,
            path,
            content,
            bytes,
            mode,
            by,
            authors,
            saved_at: now,
            state,
            ended_by: None,
            ended_at: None,
        });
    }

    /// Notes that a version is the file's content again, and so its authors' work.
    pub(super) fn reinstate(&mut self, seen: Observation, version: &Version, now: Timestamp) {
        self.add_version(&seen, version.by.clone(), &version.authors, CopyState::Current, now);
        let Observation { path, stamp, content, .. } = seen;
        let authors = version.authors.clone();
        self.files.insert(path, Uncommitted { status: Status::Unstaged, stamp, content, authors });
    }

    pub(super) fn observe(&mut self, seen: Observation, now: Timestamp) -> Option<Change> {
        let is_unchanged = self.is_unchanged(&seen.path, seen.stamp, seen.content.as_ref());
        if let (true, Some(status), Some(known)) =
            (is_unchanged, seen.status, self.files.get_mut(&seen.path))
        {
            (known.status, known.stamp) = (status, seen.stamp);
            return None;
        }
        let was_uncommitted = self.files.contains_key(&seen.path);
        let is_work = !is_unchanged && (seen.status.is_some() || seen.is_in_new_commit);
        let kind = match () {
            () if is_unchanged && seen.differs_in_head => CopyState::Committed,
            // It is ignored from now on.
            () if is_unchanged => CopyState::Superseded,
            () if seen.stamp.is_none() => CopyState::Deleted,
            () if was_uncommitted && !is_work => CopyState::Discarded,
            () => CopyState::Overwritten,
        };
        let by = seen.cause.author();
        let ended = self
            .end_version(&seen.path, kind, by, now)
            .map(|version| (version.id, version.by.clone()));
        let mut authors =
            self.files.remove(&seen.path).map(|known| known.authors).unwrap_or_default();
        // A further edit on top of somebody else's is no news to the earlier authors.
        let owners = match (kind, &ended) {
            (CopyState::Overwritten, Some((_, last))) => Vec::from_iter(last.clone()),
            _ => authors.clone(),
        };
        // Work that comes back, as from a stash or an undone commit, is still its authors' work.
        let returned = self.versions.iter().find(|version| {
            let was_away = version.state.is_lost() || version.state == CopyState::Committed;
            was_away && version.path == seen.path && Some(&version.content) == seen.content.as_ref()
        });
        let author = returned.map_or(by, |version| version.by.as_ref()).cloned();
        match returned {
            Some(version) => authors = version.authors.clone(),
            None => {
                authors.retain(|known| !by.is_some_and(|by| by.is(known)));
                authors.extend(by.cloned());
            }
        }
        let is_own = author.as_ref().zip(by).is_some_and(|(author, by)| author.is(by));
        if is_work {
            let state =
                if seen.status.is_some() { CopyState::Current } else { CopyState::Committed };
            self.add_version(&seen, author, &authors, state, now);
        }
        let Observation { path, status, stamp, content, cause, .. } = seen;
        if let Some(status) = status {
            self.files.insert(path.clone(), Uncommitted { status, stamp, content, authors });
        }
        let copy = ended.map(|(id, _)| id);
        (kind != CopyState::Superseded).then_some(Change {
            path,
            kind,
            cause,
            stamp,
            owners,
            copy,
            is_work: is_work && is_own,
        })
    }

    /// Drops versions until the rest are within the bounds, and returns them. What git or a later
    /// version stands in for goes first, then what no agent wrote, then what was lost.
    pub(super) fn prune(&mut self, now: Timestamp) -> Vec<Version> {
        let is_old = |version: &mut Version| {
            version.state != CopyState::Current
                && now.since(version.ended_at.unwrap_or(version.saved_at)) > KEPT_FOR
        };
        let mut dropped: Vec<Version> = self.versions.extract_if(.., is_old).collect();
        let mut bytes: u64 = self.versions.iter().map(|version| version.bytes).sum();
        let mut count = self.versions.len();
        for worth in 0..4 {
            dropped.extend(self.versions.extract_if(.., |version| {
                let is_over = bytes > MAX_TOTAL_BYTES || count > MAX_VERSIONS;
                let goes = is_over && worth_of(version) == worth;
                if goes {
                    (bytes, count) = (bytes - version.bytes, count - 1);
                }
                goes
            }));
        }
        dropped
    }
}

fn worth_of(version: &Version) -> u8 {
    match version.state {
        CopyState::Committed | CopyState::Superseded => 0,
        CopyState::Current if version.authors.is_empty() => 1,
        CopyState::Current => 3,
        _ => 2,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lost_work_outlasts_what_its_author_replaced_and_only_current_work_outlasts_a_week() {
        let (mut state, now) = (State::default(), Timestamp::from_unix_millis(0));
        let mut write = |handle: &str, path: &str, content: usize| {
            let by = Author { handle: handle.into(), session: handle.into(), task: None };
            let seen = Observation {
                path: path.into(),
                status: Some(Status::Unstaged),
                stamp: Some(Stamp { changed: 0, inode: 0, bytes: MAX_FILE_BYTES, mode: 0 }),
                content: Some(content.to_string()),
                cause: Cause::Agent(by),
                differs_in_head: false,
                is_in_new_commit: false,
            };
            state.observe(seen, now);
        };
        write("one", "lost", 0);
        write("two", "lost", 1);
        (2..100).for_each(|content| write("one", "busy", content));
        let kept = |state: &State| -> Vec<usize> {
            state.versions.iter().map(|version| version.content.parse().unwrap()).collect()
        };
        assert_eq!(state.prune(now).len(), 60);
        assert_eq!(kept(&state), [0, 1].into_iter().chain(62..100).collect::<Vec<_>>());
        state.prune(now.plus(KEPT_FOR).plus(Span::seconds(1)));
        assert_eq!(kept(&state), [1, 99]);
    }
}
