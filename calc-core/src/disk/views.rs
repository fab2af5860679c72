//! Keeping the markdown files and the journal in step.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::paths;
use super::replaced::{self, Replaced};
use crate::base::actor::HAND_EDIT;
use crate::base::json::to_json;
use crate::base::text;
use crate::disk::Folder;
use crate::domain::decision::DecisionRecord;
use crate::domain::log::LogRecord;
use crate::domain::rewrite_marker::RewriteMarker;
use crate::formats::views::board::{self, Drawing, Expiry};
use crate::formats::views::ledger::{self, Ledger};
use crate::formats::views::take_in_board;
use crate::fs::file::{self, Context, Stat};
use crate::fs::nofollow;
use crate::kernel::change::Change;
use crate::kernel::reader::Reader;
use crate::kernel::state::{Record, sortable};
use crate::store::guard::{Request, StoreGuard};
use crate::{Actor, ErrorKind, Result};

const RECORD_FILE: &str = "views.json";
const MAX_BOARD_BYTES: usize = 4 << 20;
/// How often a view is read again when somebody saves it just as it is being replaced.
const ATTEMPTS: usize = 3;
/// A file that is being saved grows by multiples of this.
const BLOCK_BYTES: usize = 4096;
/// How long after its last write a file that looks half saved is waited for.
const LONGEST_SAVE: Duration = Duration::from_millis(300);

/// What was last written to each view. If it is lost, each view is parsed once in full.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Drawn {
    #[serde(rename = "edition")]
    rewrite_revision: u32,
    board: Option<DrawnWhole>,
    log: Option<DrawnLedger>,
    decisions: Option<DrawnLedger>,
    bridge: Option<DrawnWhole>,
    #[serde(skip)]
    is_outdated: bool,
}

impl Drawn {
    /// Forces a full redraw if the journal was rewritten, but keeps what is needed to detect hand
    /// edits.
    fn outdated_by(mut self, rewrite_revision: u32) -> Self {
        for whole in [&mut self.board, &mut self.bridge].into_iter().flatten() {
            whole.revision.clear();
        }
        for ledger in [&mut self.log, &mut self.decisions].into_iter().flatten() {
            (ledger.revision, ledger.archived) = (None, 0);
        }
        Self { rewrite_revision, is_outdated: true, ..self }
    }
}

/// A view that is rewritten whole. It is small, so edits are detected by content and not by time.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct DrawnWhole {
    pub content: u32,
    pub revision: Vec<u32>,
    #[serde(default)]
    expiry: Expiry,
}

impl DrawnWhole {
    pub fn new(content: &[u8], revision: Vec<u32>) -> Self {
        Self { content: crc32fast::hash(content), revision, expiry: Expiry::default() }
    }

    pub fn is_unedited(&self, path: &Path) -> bool {
        let bytes = file::read_at_once(path, MAX_BOARD_BYTES).ok().flatten();
        bytes.is_some_and(|bytes| crc32fast::hash(&bytes) == self.content)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct DrawnLedger {
    stat: Option<Stat>,
    /// `None` if it has to be drawn anew, not added to.
    revision: Option<u32>,
    archived: u64,
    /// The number and uid of its last entry.
    last: (u64, Option<String>),
}

fn uid_at<L: Ledger>(reader: &Reader, number: u64) -> Result<Option<String>> {
    Ok(reader.lookup::<L>(L::LIST, &sortable(number))?.map(|entry| entry.uid().to_owned()))
}

impl DrawnLedger {
    fn new<L: Ledger>(reader: &Reader, stat: Option<Stat>) -> Result<Self> {
        let number = reader.last_number(L::KIND)?;
        let (revision, archived) =
            (Some(reader.revision(L::KIND)?), ledger::archived::<L>(reader)?);
        Ok(Self { stat, revision, archived, last: (number, uid_at::<L>(reader, number)?) })
    }
}

pub(super) fn by_hand(
    guard: &mut StoreGuard,
    file: &str,
    edit: impl FnMut(&mut Change) -> Result<()>,
) -> Result<()> {
    let actor = Actor::new(HAND_EDIT);
    let request =
        Request { input: serde_json::json!({ "file": file }), ..Request::new(&actor, "hand_edit") };
    guard.write(&request, edit)
}

/// Reads the state with no actor, since the views are the same for everyone.
pub(super) fn look<T>(
    guard: &mut StoreGuard,
    query: impl FnMut(&Reader) -> Result<T>,
) -> Result<T> {
    guard.read(&Actor::new(HAND_EDIT), query)
}

impl Folder {
    fn drawn(&self, reader: &Reader) -> Result<Drawn> {
        let record =
            nofollow::read(&self.path.join(paths::LOCAL).join(RECORD_FILE)).unwrap_or_default();
        let drawn: Drawn = serde_json::from_slice(&record).unwrap_or_default();
        let rewrite_revision = reader.revision(RewriteMarker::KIND)?;
        Ok(if drawn.rewrite_revision == rewrite_revision {
            drawn
        } else {
            drawn.outdated_by(rewrite_revision)
        })
    }

    pub(super) fn views_are_current(&self, reader: &Reader) -> Result<bool> {
        Ok(!self.views_behind(reader, &self.drawn(reader)?)?.contains(&true)
            && !Replaced::all(&self.path).iter().any(|file| file.is_touched))
    }

    /// Whether the bridge, the board, the decisions and the log each need to be read or redrawn.
    fn views_behind(&self, reader: &Reader, drawn: &Drawn) -> Result<[bool; 4]> {
        Ok([
            !self.bridge_is_current(reader, &drawn.bridge)?,
            !self.board_is_current(reader, &drawn.board)?,
            !self.ledger_is_current::<DecisionRecord>(reader, &drawn.decisions)?,
            !self.ledger_is_current::<LogRecord>(reader, &drawn.log)?,
        ])
    }

    fn board_is_current(&self, reader: &Reader, drawn: &Option<DrawnWhole>) -> Result<bool> {
        let Some(drawn) = drawn else { return Ok(false) };
        Ok(drawn.revision == board::revision(reader)?
            && !drawn.expiry.has_passed(reader)?
            && drawn.is_unedited(&self.path.join(board::FILE)))
    }

    fn ledger_is_current<L: Ledger>(
        &self,
        reader: &Reader,
        drawn: &Option<DrawnLedger>,
    ) -> Result<bool> {
        let (revision, stat) =
            (Some(reader.revision(L::KIND)?), Stat::of(&self.path.join(L::FILE)));
        Ok(drawn.as_ref().is_some_and(|drawn| drawn.revision == revision && drawn.stat == stat))
    }

    pub(super) fn reconcile_views(&self, guard: &mut StoreGuard) -> Result<()> {
        let late_saves = self.take_in_late_saves(guard);
        let (before, mut behind) = look(guard, |reader| {
            let drawn = self.drawn(reader)?;
            self.views_behind(reader, &drawn).map(|behind| (drawn, behind))
        })?;
        let (mut drawn, mut result) = (before.clone(), Ok(()));
        // An edit to one view can change another, so repeat until all are current.
        for _ in 0..ATTEMPTS {
            if !behind.contains(&true) {
                break;
            }
            let results = [
                behind[0].then(|| self.reconcile_bridge(guard, &mut drawn.bridge)),
                behind[1].then(|| self.reconcile_board(guard, &mut drawn.board)),
                behind[2]
                    .then(|| self.reconcile_ledger::<DecisionRecord>(guard, &mut drawn.decisions)),
                behind[3].then(|| self.reconcile_ledger::<LogRecord>(guard, &mut drawn.log)),
            ];
            result = results.into_iter().flatten().collect();
            behind = look(guard, |reader| self.views_behind(reader, &drawn))?;
        }
        if before.is_outdated {
            // They may hold what a redaction has removed.
            Replaced::remove_all(&self.path)?;
        }
        if drawn != before {
            let path = self.local(RECORD_FILE)?;
            nofollow::write(&path, to_json(&drawn).as_bytes()).at("write", &path)?;
        }
        result.and(late_saves)
    }

    /// Takes in what editors wrote to views after those were replaced, and removes the old files.
    fn take_in_late_saves(&self, guard: &mut StoreGuard) -> Result<()> {
        let replaced = Replaced::all(&self.path);
        for file in replaced.iter().filter(|file| file.is_touched || file.is_expired) {
            let (bytes, saved) = self.read_saved(guard, &file.path, crate::MAX_IMPORT_BYTES)?;
            let is_edited = !saved.is_empty() && bytes.is_some_and(|bytes| file.is_edited(&bytes));
            if is_edited {
                by_hand(guard, &file.view, |change| match file.view.as_str() {
                    board::FILE => take_in_board(change, &saved),
                    LogRecord::FILE => ledger::take_in::<LogRecord>(change, &saved, 0),
                    DecisionRecord::FILE => ledger::take_in::<DecisionRecord>(change, &saved, 0),
                    _ => Ok(()),
                })?;
            }
            if is_edited || file.is_expired {
                let _ = std::fs::remove_file(&file.path);
            }
        }
        Ok(())
    }

    /// The bytes and the text of a view. One that is gone or empty reads as empty.
    fn read_view(
        &self,
        guard: &StoreGuard,
        file: &str,
        limit: usize,
        was_drawn: bool,
    ) -> Result<(Option<Vec<u8>>, String)> {
        let path = self.path.join(file);
        let was_there = path.symlink_metadata().is_ok();
        let (bytes, text) = self.read_saved(guard, &path, limit)?;
        let was_set_aside = was_there && bytes.is_none();
        if text.trim().is_empty() && was_drawn && !was_set_aside {
            let fate = if was_there { "emptied" } else { "deleted" };
            guard.warn(format!(
                "{file} was {fate}; nothing is lost, and it is redrawn from the journal"
            ));
            return Ok((bytes, String::new()));
        }
        Ok((bytes, text))
    }

    /// The bytes and the text of what somebody saved. A file that cannot be read is set aside.
    fn read_saved(
        &self,
        guard: &StoreGuard,
        path: &Path,
        limit: usize,
    ) -> Result<(Option<Vec<u8>>, String)> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let read = read_whole_save(path, limit).and_then(|bytes| {
            let text = text::decode(bytes.as_deref().unwrap_or_default(), &name)?;
            Ok((bytes, text.replace('\0', "")))
        });
        match read {
            Err(error) if error.kind() == ErrorKind::Invalid || nofollow::is_special(path) => {
                let kept = self.set_aside(path)?;
                guard.warn(format!(
                    "{error}. Its edits were not applied: it is kept as {}, and redrawn",
                    kept.display()
                ));
                Ok((None, String::new()))
            }
            read => read,
        }
    }

    fn reconcile_board(
        &self,
        guard: &mut StoreGuard,
        drawn: &mut Option<DrawnWhole>,
    ) -> Result<()> {
        let (bytes, saved) =
            self.read_view(guard, board::FILE, MAX_BOARD_BYTES, drawn.is_some())?;
        let content = bytes.as_deref().map(crc32fast::hash);
        if !saved.is_empty() && content != drawn.as_ref().map(|drawn| drawn.content) {
            by_hand(guard, board::FILE, |change| take_in_board(change, &saved))?;
        }
        let (drawing, revision) =
            look(guard, |reader| Ok((Drawing::of(reader)?, board::revision(reader)?)))?;
        let text = drawing.text();
        if bytes.as_deref() == Some(text.as_bytes())
            || replaced::replace(&self.path, board::FILE, &text, bytes.as_deref())?.is_some()
        {
            let whole = DrawnWhole::new(text.as_bytes(), revision);
            *drawn = Some(DrawnWhole { expiry: drawing.expiry, ..whole });
        }
        Ok(())
    }

    fn reconcile_ledger<L: Ledger>(
        &self,
        guard: &mut StoreGuard,
        drawn: &mut Option<DrawnLedger>,
    ) -> Result<()> {
        let path = self.path.join(L::FILE);
        let unedited = drawn.clone().filter(|drawn| drawn.stat == Stat::of(&path));
        if let Some(before) = &unedited
            && let Some(after) = look(guard, |reader| append::<L>(reader, &path, before))?
        {
            *drawn = Some(after);
            return Ok(());
        }
        let (bytes, mut saved) =
            self.read_view(guard, L::FILE, crate::MAX_IMPORT_BYTES, drawn.is_some())?;
        if let Some((bytes, before)) = bytes.as_ref().zip(drawn.as_ref()) {
            let whole = look(guard, |reader| without_torn_end::<L>(reader, bytes, before))?;
            if whole < bytes.len() {
                saved = text::decode(&bytes[..whole], L::FILE)?;
            }
        }
        if unedited.is_none() && !saved.is_empty() {
            let last_drawn = drawn.as_ref().map_or(0, |drawn| drawn.last.0);
            by_hand(guard, L::FILE, |change| ledger::take_in::<L>(change, &saved, last_drawn))?;
        }
        look(guard, |reader| {
            let archived = ledger::archived::<L>(reader)?;
            self.archive::<L>(reader, drawn.as_ref().map_or(0, |drawn| drawn.archived), archived)?;
            let text = format!("{}{}", L::HEADER, ledger::draw::<L>(reader, archived, u64::MAX)?);
            if let Some(stat) = replaced::replace(&self.path, L::FILE, &text, bytes.as_deref())? {
                *drawn = Some(DrawnLedger::new::<L>(reader, Some(stat))?);
            }
            Ok(())
        })
    }

    fn archive<L: Ledger>(&self, reader: &Reader, from: u64, to: u64) -> Result<()> {
        let Some(page) = L::ARCHIVE_PAGE else { return Ok(()) };
        for after in (from..to).step_by(page as usize) {
            let (first, last) = (after + 1, after + page);
            let entries = ledger::draw::<L>(reader, after, last)?;
            // A restore skipped these numbers, and a file that is there may be all that is left of them.
            if entries.is_empty() {
                continue;
            }
            let folder = self.path.join(paths::ARCHIVE);
            nofollow::create_folder(&folder)?;
            let text = format!("# Entries {first} to {last}\n{entries}");
            let name = L::FILE.replace(".md", &format!("-{first:06}.md"));
            file::replace_if(&folder.join(name), text.as_bytes(), || true)?;
        }
        Ok(())
    }
}

/// Reads a file, waiting briefly if an editor seems to be in the middle of saving it.
fn read_whole_save(path: &Path, limit: usize) -> Result<Option<Vec<u8>>> {
    let is_cut =
        |bytes: &Vec<u8>| bytes.len().is_multiple_of(BLOCK_BYTES) && !bytes.ends_with(b"\n");
    let age = || path.metadata().ok()?.modified().ok()?.elapsed().ok();
    loop {
        let bytes = file::read_opened(nofollow::open_to_read(path), path, limit)?;
        if !bytes.as_ref().is_some_and(is_cut) || age().is_none_or(|age| age > LONGEST_SAVE) {
            return Ok(bytes);
        }
        std::thread::sleep(Duration::from_millis(2));
    }
}

/// The length of a view without an append that a full disk or a crash cut short. A partial entry
/// has no stamp, and would be imported as a new one.
fn without_torn_end<L: Ledger>(
    reader: &Reader,
    bytes: &[u8],
    before: &DrawnLedger,
) -> Result<usize> {
    let drawn = before.stat.map_or(usize::MAX, |stat| stat.len() as usize);
    let Some(end) = bytes.get(drawn..).filter(|end| !end.is_empty()) else {
        return Ok(bytes.len());
    };
    let due = ledger::draw::<L>(reader, before.last.0, u64::MAX)?;
    Ok(if due.as_bytes().starts_with(end) { drawn } else { bytes.len() })
}

/// Adds the new entries to a file that nobody has edited, if nothing else about it has changed.
fn append<L: Ledger>(
    reader: &Reader,
    path: &Path,
    before: &DrawnLedger,
) -> Result<Option<DrawnLedger>> {
    let (number, uid) = &before.last;
    if before.revision.is_none()
        || before.archived != ledger::archived::<L>(reader)?
        || *uid != uid_at::<L>(reader, *number)?
    {
        return Ok(None);
    }
    let text = ledger::draw::<L>(reader, *number, u64::MAX)?;
    let mut file = nofollow::open(path, File::options().append(true)).at("open", path)?;
    file.write_all(text.as_bytes()).at("write", path)?;
    // If somebody else appended at the same moment, the size differs and the file is read again.
    let expected = before.stat.map(|stat| stat.len() + text.len() as u64);
    DrawnLedger::new::<L>(reader, Stat::of(path).filter(|stat| Some(stat.len()) == expected))
        .map(Some)
}
