//! Reading on from a cursor after a sync, a redaction or a restore has rewritten the journal.
//!
//! A rewrite makes cursors stale but keeps each transaction's id. So the cursor map, a local file,
//! lists every transaction as it was seen here, with the cursor after it. The list up to a reader's
//! old cursor is what that reader has received. It continues from the first transaction that it has
//! not received, with a cursor of the form `new~old`, which skips whatever came before `old`.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::unix::fs::FileExt;
use std::sync::{Arc, Mutex, PoisonError};

use calc_core::internal::{HeldLock, split_cursor};
use calc_core::{Error, ErrorCode, EventPage, ListEvents, Result, Store};

use super::local::Local;

const FILE: &str = "trail";
const START: &str = "start";
const JOIN: char = '~';
/// In the place of an id: the lines after this one follow from its cursor.
const REWIND: &str = "-";
const TRANSACTIONS_AT_ONCE: usize = 512;
/// Longer than any line of the file.
const TAIL_BYTES: u64 = 1024;

/// An id, and the cursor after that transaction.
type Step<'a> = (&'a str, &'a str);

/// Where a reader with a stale cursor continues in the present journal.
#[derive(Debug)]
struct Translation {
    /// The stale cursors that it stands for.
    stale: String,
    from: String,
    /// The transactions and events after `from` that the reader has had.
    had: HashSet<String>,
}

#[derive(Debug)]
pub(super) struct CursorMap {
    pub store: Store,
    pub local: Local,
    /// Cached, because many readers hold the same cursor and each reads many pages.
    last_translation: Mutex<Option<Arc<Translation>>>,
}

/// The transactions before `cursor`, or with `None` all those of the latest history.
fn history<'a>(text: &'a str, cursor: Option<&str>) -> Option<Vec<Step<'a>>> {
    let mut steps: Vec<Step> = Vec::new();
    for (id, after) in text.lines().filter_map(|line| line.split_once(' ')) {
        if id == REWIND {
            steps.truncate(steps.iter().rposition(|step| step.1 == after).map_or(0, |at| at + 1));
        } else {
            steps.push((id, after));
        }
        if cursor == Some(after) {
            return Some(steps);
        }
    }
    cursor.is_none().then_some(steps)
}

fn cursor_after<'a>(steps: &[Step<'a>]) -> &'a str {
    steps.last().map_or(START, |step| step.1)
}

/// The cursor on the last whole line. A line that a crash cut short is removed.
fn last_cursor(file: &File) -> io::Result<String> {
    let length = file.metadata()?.len();
    let start = length.saturating_sub(TAIL_BYTES);
    let mut tail = vec![0; (length - start) as usize];
    file.read_exact_at(&mut tail, start)?;
    let whole = tail.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1);
    if whole < tail.len() {
        file.set_len(start + whole as u64)?;
    }
    let tail = String::from_utf8_lossy(&tail[..whole]);
    let last = tail.lines().next_back().and_then(|line| line.split_once(' '));
    Ok(last.map_or(START, |(_, cursor)| cursor).to_owned())
}

fn read_whole(mut file: &File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind().and_then(|()| file.read_to_end(&mut bytes))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn is_stale(error: &Error) -> bool {
    matches!(error.code, ErrorCode::HistoryChanged | ErrorCode::InvalidInput)
}

impl CursorMap {
    pub fn new(store: Store, local: Local) -> Self {
        Self { store, local, last_translation: Mutex::default() }
    }

    /// Like running `query`, with cursors that outlive a rewrite.
    pub fn read(&self, query: ListEvents) -> Result<EventPage> {
        self.read_noting(query, || {})
    }

    /// Like `read`, calling `rewritten` if the cursor was stale.
    pub fn read_noting(&self, query: ListEvents, rewritten: impl FnOnce()) -> Result<EventPage> {
        let cursor = query.after.clone().unwrap_or_default();
        let page = match self.read_translated(query.clone()) {
            Err(error) if error.code == ErrorCode::HistoryChanged => {
                rewritten();
                // The journal may have been rewritten again since it was worked out.
                *self.last_translation.lock().unwrap_or_else(PoisonError::into_inner) = None;
                let Translation { from, had, .. } = &*self.translate(&cursor)?;
                let cursor =
                    if had.is_empty() { from.clone() } else { format!("{from}{JOIN}{cursor}") };
                self.read_translated(query.after(cursor))
            }
            page => page,
        }?;
        if page.cursor != cursor {
            // The map is needed only after a rewrite, and a gap in it is reported then.
            let _ = self.record();
        }
        Ok(page)
    }

    fn read_translated(&self, query: ListEvents) -> Result<EventPage> {
        let cursor = query.after.clone().unwrap_or_default();
        let Some((at, stale)) = cursor.split_once(JOIN) else { return self.store.run(query) };
        let Translation { had, .. } = &*self.translate(stale)?;
        let mut page = self.store.run(query.after(at))?;
        page.events.retain(|event| {
            let transaction = event.id.split('.').next().unwrap_or_default();
            !had.contains(transaction) && !had.contains(&event.id)
        });
        let cursors = page.events.iter_mut().map(|event| &mut event.cursor);
        for cursor in cursors.chain(page.more.then_some(&mut page.cursor)) {
            *cursor = format!("{cursor}{JOIN}{stale}");
        }
        Ok(page)
    }

    fn translate(&self, stale: &str) -> Result<Arc<Translation>> {
        let mut last = self.last_translation.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(translation) = last.as_ref().filter(|translation| translation.stale == stale) {
            return Ok(Arc::clone(translation));
        }
        let text = read_whole(self.record()?.file()).map_err(|cause| self.failed(&cause))?;
        let (mut transactions, mut had) = (HashSet::new(), HashSet::new());
        for cursor in stale.split(JOIN) {
            let (whole, events) = split_cursor(cursor)?;
            had.extend(events);
            if whole != split_cursor(START)?.0 {
                let steps = history(&text, Some(&whole)).ok_or_else(Error::history_changed)?;
                transactions.extend(steps.into_iter().map(|step| step.0));
            }
        }
        let latest = history(&text, None).unwrap_or_default();
        let known = latest.iter().take_while(|step| transactions.contains(step.0)).count();
        let (before, after) = latest.split_at(known);
        had.extend(
            after.iter().filter(|step| transactions.contains(step.0)).map(|step| step.0.to_owned()),
        );
        let translation =
            Translation { stale: stale.to_owned(), from: cursor_after(before).to_owned(), had };
        Ok(Arc::clone(last.insert(Arc::new(translation))))
    }

    /// Brings the cursor map up to the journal's head, and returns its file, locked.
    fn record(&self) -> Result<HeldLock> {
        let failed = |cause| self.failed(&cause);
        let lock = self.local.lock(FILE)?;
        let mut file = lock.file();
        let mut cursor = last_cursor(file).map_err(failed)?;
        loop {
            let steps = match self.store.transactions_after(&cursor, TRANSACTIONS_AT_ONCE) {
                Err(error) if is_stale(&error) && cursor != START => {
                    let text = read_whole(file).map_err(failed)?;
                    let steps = history(&text, None).unwrap_or_default();
                    let stands = |step: &Step| {
                        !self
                            .store
                            .transactions_after(step.1, 1)
                            .is_err_and(|error| is_stale(&error))
                    };
                    let kept = cursor_after(&steps[..steps.partition_point(stands)]);
                    vec![(REWIND.to_owned(), kept.to_owned())]
                }
                steps => steps?,
            };
            let lines: String = steps.iter().map(|(id, after)| format!("{id} {after}\n")).collect();
            file.write_all(lines.as_bytes()).map_err(failed)?;
            match steps.into_iter().next_back() {
                Some((_, after)) => cursor = after,
                None => return Ok(lock),
            }
        }
    }

    fn failed(&self, cause: &io::Error) -> Error {
        Error::io("keep", &self.local.path(FILE), cause)
    }
}
