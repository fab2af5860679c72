//! The bytes of a journal segment: checksummed lines, grouped into batches.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use crate::kernel::backend::{Entry, Position};
use crate::{Error, Result};

/// A segment that has reached this size takes no further batch.
pub(super) const FULL_BYTES: u64 = 4 << 20;

const OPENING: &str = "{\"txn\":";
/// Marks each line of a batch but the last, so that a batch cut between lines is seen as torn.
const MORE: &str = ",\"more\":true";
pub(super) const CLOSING_BYTES: usize = ",\"sum\":\"00000000\"}\n".len();

/// A parsed `Position`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Mark {
    pub segment: u32,
    pub offset: u64,
    /// A checksum of every line before this point. It changes if the journal is rewritten.
    pub sum: u32,
}

impl Mark {
    pub const START: Self = Self { segment: 1, offset: 0, sum: 0 };

    pub fn parse(position: &Position) -> Result<Self> {
        if *position == Position::start() {
            return Ok(Self::START);
        }
        let mut parts = position.token().split('-');
        let mut take = || {
            Some(Self {
                segment: parts.next()?.parse().ok()?,
                offset: parts.next()?.parse().ok()?,
                sum: u32::from_str_radix(parts.next()?, 16).ok()?,
            })
        };
        take().ok_or_else(Error::history_changed)
    }

    pub fn position(self) -> Position {
        match self {
            Self::START => Position::start(),
            _ => Position::new(format!("{}-{}-{:08x}", self.segment, self.offset, self.sum)),
        }
    }

    pub fn next_segment(self) -> Self {
        Self { segment: self.segment.saturating_add(1), offset: 0, sum: self.sum }
    }

    /// Where the next batch goes.
    pub fn for_writing(self) -> Self {
        if self.offset >= FULL_BYTES { self.next_segment() } else { self }
    }
}

pub(super) fn path(journal: &Path, segment: u32) -> PathBuf {
    journal.join(format!("{segment:06}.jsonl"))
}

/// The numbers of the segments on disk, in order.
pub(super) fn numbers(journal: &Path) -> io::Result<Vec<u32>> {
    let mut numbers = Vec::new();
    for file in journal.read_dir()? {
        let name = file?.file_name();
        let stem = name.to_str().and_then(|name| name.strip_suffix(".jsonl"));
        numbers.extend(stem.and_then(|stem| stem.parse::<u32>().ok()));
    }
    numbers.sort_unstable();
    Ok(numbers)
}

fn chained(previous: u32, body: &[u8]) -> u32 {
    let mut sum = crc32fast::Hasher::new_with_initial(previous);
    sum.update(body);
    sum.finalize()
}

fn closing(sum: u32) -> String {
    format!(",\"sum\":\"{sum:08x}\"}}\n")
}

/// The lines for a batch written at `at`, and the mark after them.
pub(super) fn encode(mut at: Mark, entries: &[Entry]) -> (Vec<u8>, Mark) {
    let mut bytes = Vec::new();
    for (index, entry) in entries.iter().enumerate() {
        let start = bytes.len();
        bytes.extend(OPENING.as_bytes());
        bytes.extend(entry.json().as_bytes());
        if index + 1 < entries.len() {
            bytes.extend(MORE.as_bytes());
        }
        at.sum = chained(at.sum, &bytes[start..]);
        bytes.extend(closing(at.sum).as_bytes());
    }
    at.offset += bytes.len() as u64;
    (bytes, at)
}

/// A line that passed its checksum.
pub(super) struct Line {
    pub entry: Entry,
    pub sum: u32,
    pub more: bool,
}

pub(super) fn decode(previous: u32, line: &[u8]) -> Option<Line> {
    let (body, end) = line.split_at(line.len().checked_sub(CLOSING_BYTES)?);
    let sum = chained(previous, body);
    if end != closing(sum).as_bytes() {
        return None;
    }
    let json = str::from_utf8(body).ok()?.strip_prefix(OPENING)?;
    Some(Line {
        entry: Entry::new(json.strip_suffix(MORE).unwrap_or(json)),
        sum,
        more: json.ends_with(MORE),
    })
}

/// If `line` is two valid lines whose newline was corrupted, the offset of the second.
pub(super) fn lost_newline(previous: u32, line: &[u8]) -> Option<usize> {
    let starts = (1..line.len()).filter(|at| line[*at..].starts_with(OPENING.as_bytes()));
    // Only a payload that looks like journal lines has several candidates, and each costs a
    // checksum.
    starts.take(16).find(|at| decode(previous, &[&line[..at - 1], b"\n"].concat()).is_some())
}

/// The checksums that the line after a damaged one may have been chained to: the one that the
/// damaged line states, and the one that it should have stated.
pub(super) fn possible_sums(previous: u32, line: &[u8]) -> Vec<u32> {
    let (body, end) = line.split_at(line.len().saturating_sub(CLOSING_BYTES));
    let stated = str::from_utf8(end).ok().and_then(|end| end.get(8..16));
    let stated = stated.and_then(|digits| u32::from_str_radix(digits, 16).ok());
    [Some(chained(previous, body)), stated, Some(previous)].into_iter().flatten().collect()
}

/// Why reading a segment stopped.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Stop {
    /// Enough was read.
    Limit,
    /// The segment ends here.
    End,
    /// What follows is a batch that was never finished.
    Torn,
    /// The line at this offset fails its checksum, and more follows it.
    Damaged(u64),
    /// The mark is not in this segment.
    Foreign,
}

/// Reads whole batches from `at`, which it advances, until `entries` holds at least `limit`.
pub(super) fn read(
    mut file: File,
    at: &mut Mark,
    limit: usize,
    entries: &mut Vec<(Entry, Position)>,
) -> io::Result<Stop> {
    if at.offset > 0 {
        let mut end = [0; CLOSING_BYTES];
        let before = at.offset.saturating_sub(CLOSING_BYTES as u64);
        let found = file.seek(SeekFrom::Start(before)).and_then(|_| file.read_exact(&mut end));
        match found {
            Ok(()) if end == closing(at.sum).as_bytes() => {}
            Ok(()) => return Ok(Stop::Foreign),
            Err(cause) => match cause.kind() {
                io::ErrorKind::UnexpectedEof | io::ErrorKind::InvalidInput => {
                    return Ok(Stop::Foreign);
                }
                _ => return Err(cause),
            },
        }
    }
    let mut reader = BufReader::new(file);
    let (mut ahead, mut batch, mut bytes) = (*at, Vec::new(), Vec::new());
    while entries.len() < limit {
        bytes.clear();
        if reader.read_until(b'\n', &mut bytes)? == 0 {
            return Ok(if batch.is_empty() { Stop::End } else { Stop::Torn });
        }
        let Some(line) = decode(ahead.sum, &bytes) else {
            let is_last = !bytes.ends_with(b"\n") || reader.fill_buf()?.is_empty();
            let is_torn = is_last && lost_newline(ahead.sum, &bytes).is_none();
            return Ok(if is_torn { Stop::Torn } else { Stop::Damaged(ahead.offset) });
        };
        ahead.offset += bytes.len() as u64;
        ahead.sum = line.sum;
        batch.push((line.entry, ahead.position()));
        if !line.more {
            entries.append(&mut batch);
            *at = ahead;
        }
    }
    Ok(Stop::Limit)
}
