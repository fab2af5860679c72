//! What a session has read, and telling it of the changes that concern it.

use std::io::{Read, Seek, SeekFrom};
use std::path::PathBuf;

use calc_core::internal::{one_line, own};
use calc_core::{ListTasks, Workspace};
use serde::{Deserialize, Serialize};

use super::audience::notices_file;
use super::session::{Notes, Session};
use super::{HookEvent, MAX_CONTEXT_BYTES};
use crate::Presence;
use crate::tree::command::{Action, Effect};
use crate::tree::notice::{self, Concern, Notice};
use crate::tree::state::{Author, CopyState, FileTime};
use crate::tree::{disk, worktrees};

const MAX_READS: usize = 500;
const MAX_FILES_A_CALL: usize = 20;
const MAX_NOTICE_BYTES: usize = MAX_CONTEXT_BYTES / 2;
const MAX_UNTOLD_BYTES: u64 = 4 << 20;

/// A file as a session last read or wrote it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct FileRead {
    pub worktree: Option<String>,
    changed: FileTime,
    /// Counts the session's reads, so that the oldest is forgotten first.
    order: u64,
}

/// The notices that a session has not had.
#[derive(Default)]
pub(super) struct Untold {
    pub text: String,
    notices: Vec<Notice>,
    end: u64,
}

fn unlanded_key(context: &str, checkout: &str, path: &str) -> String {
    format!("{context}:{path} in {checkout}")
}

impl Untold {
    pub fn mark_told(&self, notes: &mut Notes) {
        notes.notices_told = self.end;
        for Notice { concern, path, kind, .. } in &self.notices {
            match concern {
                Concern::ReadElsewhere(checkout) => {
                    notes.advised.insert(unlanded_key("", checkout, path));
                }
                Concern::Did { .. } | Concern::MayHaveDone => {}
                _ if *kind == CopyState::Committed => {}
                _ => drop(notes.read.remove(path)),
            }
        }
    }
}

impl Session {
    /// Takes over the notices of the session that `/clear` replaced with this one.
    pub(super) fn inherit_notices(&self, earlier: &Presence) {
        let _ = std::fs::rename(
            notices_file(&self.registry, earlier),
            notices_file(&self.registry, &self.presence),
        );
    }

    /// Remembers the files that a call read or wrote, and returns them.
    pub(super) fn note_reads(&mut self, input: &HookEvent, effects: &[Effect]) -> Vec<String> {
        let is_shell = input.shell_command().is_some();
        let named = effects
            .iter()
            .filter(|effect| !is_shell || effect.action == Action::Read && effect.path.is_file());
        let paths: Vec<&PathBuf> = named
            .map(|effect| &effect.path)
            .take(if is_shell { MAX_FILES_A_CALL } else { usize::MAX })
            .collect();
        let mut touched = Vec::new();
        for path in paths {
            let Some(place) = self.locate(path).filter(|place| place.path != ".") else { continue };
            let read = &mut self.notes.read;
            let stamp = path.canonicalize().ok().and_then(|real| disk::stamp(&real));
            let is_known =
                |changed| read.get(&place.path).is_some_and(|known| known.changed == changed);
            if let Some(changed) =
                stamp.map(|stamp| stamp.changed).filter(|changed| !is_known(*changed))
            {
                let order = read.values().map(|known| known.order + 1).max().unwrap_or(0);
                read.insert(
                    place.path.clone(),
                    FileRead { worktree: place.worktree, changed, order },
                );
                if read.len() > MAX_READS {
                    let oldest = read.values().map(|known| known.order).min();
                    read.retain(|_, known| Some(known.order) != oldest);
                }
            }
            touched.push(place.path);
        }
        touched
    }

    pub(super) fn untold_notices(&self) -> Untold {
        let (path, mut lines) = (notices_file(&self.registry, &self.presence), Vec::new());
        let Some(length) = disk::stamp(&path).map(|stamp| stamp.bytes) else {
            return Untold::default();
        };
        let start = if self.notes.notices_told > length { 0 } else { self.notes.notices_told };
        if start < length
            && let Ok(mut file) = own::open_to_read(&path)
        {
            let _ = file
                .seek(SeekFrom::Start(start))
                .and_then(|_| file.take(MAX_UNTOLD_BYTES).read_to_end(&mut lines));
        }
        // A line without its end is still being written, unless it is too long ever to be read.
        let whole = lines.iter().rposition(|byte| *byte == b'\n').map(|last| last + 1);
        lines.truncate(whole.unwrap_or(if lines.len() as u64 == MAX_UNTOLD_BYTES {
            lines.len()
        } else {
            0
        }));
        let parsed = lines
            .split(|byte| *byte == b'\n')
            .filter_map(|line| serde_json::from_slice::<Vec<Notice>>(line).ok());
        let is_news =
            |notice: &Notice| match &notice.concern {
                Concern::Read => self.notes.read.get(&notice.path).is_some_and(|read| {
                    notice.changed.is_none_or(|changed| changed > read.changed)
                }),
                Concern::ReadElsewhere(checkout) => {
                    !self.notes.advised.contains(&unlanded_key("", checkout, &notice.path))
                }
                _ => true,
            };
        let notices: Vec<Notice> = parsed.flatten().filter(is_news).collect();
        let mut text = String::new();
        for paragraph in notice::paragraphs(&notices) {
            if text.len() + paragraph.len() > MAX_NOTICE_BYTES {
                text +=
                    "[CALC] More files were changed: `git status` and `calc recover` list them.";
                break;
            }
            text.extend([one_line(&paragraph, MAX_NOTICE_BYTES), "\n".to_owned()]);
        }
        Untold { text: text.trim_end().to_owned(), notices, end: start + lines.len() as u64 }
    }

    /// A line for each other checkout with unlanded changes to a file, after its key in `advised`.
    pub(super) fn unlanded_changes(&self, path: &str, context: &str) -> Vec<(String, String)> {
        // A file that it read in another checkout is that checkout's own business.
        if self.notes.read.get(path).is_some_and(|read| read.worktree != self.project.worktree()) {
            return Vec::new();
        }
        let describe = |(worktree, author): (Option<String>, Option<Author>)| {
            let checkout = worktrees::label(worktree.as_deref());
            let by = author.or_else(|| self.worker_in(worktree.as_deref()?));
            let text = notice::unlanded(path, &checkout, by.as_ref());
            (unlanded_key(context, &checkout, path), format!("[CALC] {}", one_line(&text, 600)))
        };
        worktrees::with_unlanded_changes(&self.project, path).into_iter().map(describe).collect()
    }

    /// The owner of the task that was last worked on in a linked worktree.
    fn worker_in(&self, worktree: &str) -> Option<Author> {
        let tasks = self.app.run(ListTasks::new().all(true)).ok()?.tasks.into_iter();
        let there = tasks
            .filter(|task| task.worktree.as_deref() == Some(worktree) && task.review_of.is_none());
        let task = there.max_by_key(|task| task.updated_at)?;
        Some(Author { handle: task.owner?, session: String::new(), task: Some(task.id) })
    }
}
