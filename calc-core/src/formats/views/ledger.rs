//! What `LOG.md` and `DECISIONS.md` share: entries that are appended, each closed by a stamp.

use std::collections::HashSet;

use super::stamp::{mark, normal_form};
use super::{fenced, heading};
use crate::Result;
use crate::base::ids::Uid;
use crate::base::text;
use crate::domain::concern;
use crate::kernel::change::Change;
use crate::kernel::reader::{Named, Reader};
use crate::kernel::state::sortable;

const STAMP_OPENING: &str = "<!-- calc:entry ";

/// A kind of record that is kept in a file of entries.
pub(crate) trait Ledger: Named {
    const FILE: &'static str;
    const HEADER: &'static str;
    /// The counted list of all its entries, by number.
    const LIST: &'static str;
    /// How many entries go into one file of the archive, if old ones move there.
    const ARCHIVE_PAGE: Option<u64>;

    /// The entry as markdown, starting with a heading.
    fn draw(self, reader: &Reader) -> Result<String>;

    fn add(change: &mut Change, block: &Block) -> Result<()>;

    fn amend(self, change: &mut Change, block: &Block) -> Result<()>;
}

/// The markdown of one entry.
pub(crate) struct Block(pub String);

impl Block {
    /// The text of its heading, if it has one, and the rest.
    pub fn split(&self) -> (Option<&str>, &str) {
        let (first, rest) = self.0.split_once('\n').unwrap_or((&self.0, ""));
        heading(first).map_or((None, &self.0), |(_, title)| (Some(title), rest.trim()))
    }
}

/// The number of the last entry that is in the archive and no longer in the file.
pub(crate) fn archived<L: Ledger>(reader: &Reader) -> Result<u64> {
    let Some(page) = L::ARCHIVE_PAGE else { return Ok(0) };
    // Half a page always stays, so that the file never starts out empty.
    let last = reader.last_number(L::KIND)?;
    let newest_to_go = if reader.count(L::LIST)? == last {
        last.saturating_sub(page / 2)
    } else {
        // A restore left a gap in the numbers.
        let entry = reader.newest::<L>(L::LIST).nth(page as usize / 2).transpose()?;
        entry.map_or(0, |entry| entry.number())
    };
    Ok(newest_to_go / page * page)
}

/// The entries with numbers above `after` and up to `last`, each with its stamp.
pub(crate) fn draw<L: Ledger>(reader: &Reader, after: u64, last: u64) -> Result<String> {
    let stamped = |entry: Result<L>| {
        let entry = entry?;
        let (id, uid) = (entry.id(), entry.uid().to_owned());
        let markdown = entry.draw(reader)?;
        Ok(format!("\n{markdown}\n\n{STAMP_OPENING}{id} {uid} {} -->\n", mark(&markdown)))
    };
    let is_wanted = |entry: &Result<L>| !entry.as_ref().is_ok_and(|entry| entry.number() > last);
    reader.list::<L>(L::LIST).after(&sortable(after)).take_while(is_wanted).map(stamped).collect()
}

/// The uid and the content hash in a stamp line.
fn stamp(line: &str) -> Option<(String, String)> {
    let line = line.split_whitespace().collect::<Vec<_>>().join(" ").to_ascii_lowercase();
    let mut fields =
        line.strip_prefix(STAMP_OPENING)?.strip_suffix("-->")?.split_whitespace().skip(1);
    Some((fields.next()?.to_owned(), fields.next()?.to_owned()))
}

/// Splits the lines between two stamps at their headings.
fn blocks(lines: &[&str]) -> Vec<Block> {
    let mut blocks: Vec<(Option<usize>, Vec<&str>)> = vec![(None, Vec::new())];
    for (line, is_fenced) in lines.iter().zip(fenced(lines)) {
        let level = heading(line).filter(|_| !is_fenced).map(|(level, _)| level);
        let open_level = blocks.last().and_then(|(level, _)| *level);
        if level.is_some_and(|level| level <= open_level.unwrap_or(usize::MAX).max(2)) {
            blocks.push((level, Vec::new()));
        }
        if let Some((_, block)) = blocks.last_mut() {
            block.push(line.trim_end());
        }
    }
    let texts = blocks.into_iter().map(|(_, lines)| lines.join("\n").trim().to_owned());
    texts.filter(|text| text.contains(char::is_alphanumeric)).map(Block).collect()
}

/// Adds each block without a stamp, and amends each entry whose text no longer fits its stamp.
/// `last_drawn` is the number of the last entry that the file is known to have had.
pub(crate) fn take_in<L: Ledger>(change: &mut Change, saved: &str, last_drawn: u64) -> Result<()> {
    let header: Vec<String> =
        L::HEADER.lines().map(|line| normal_form(line).to_lowercase()).collect();
    let is_header =
        |line: &str| !line.trim().is_empty() && header.contains(&normal_form(line).to_lowercase());
    let (mut pending, mut unstamped, mut stamped) = (Vec::new(), Vec::new(), HashSet::new());
    let mut previous = String::new();
    for line in saved.lines() {
        let Some((uid, drawn)) = stamp(line) else {
            let is_broken_stamp = line.trim_start().starts_with(STAMP_OPENING.trim_end());
            pending.extend(
                (!(is_broken_stamp || previous.is_empty() && is_header(line))).then_some(line),
            );
            continue;
        };
        let mut found = blocks(&std::mem::take(&mut pending));
        if let Some(entry) = change.get::<L>(&Uid::stored(&uid))? {
            let unchanged = found.iter().position(|block| mark(&block.0) == drawn);
            let own = unchanged.or(found.len().checked_sub(1)).map(|place| found.remove(place));
            stamped.extend(own.is_some().then(|| uid.clone()));
            if let Some(block) = own.filter(|_| unchanged.is_none()) {
                once(change, &[&uid, &drawn], &block, |change| entry.amend(change, &block))?;
            }
        }
        unstamped.extend(found.into_iter().map(|block| (previous.clone(), block)));
        previous = uid;
    }
    unstamped.extend(blocks(&pending).into_iter().map(|block| (previous.clone(), block)));

    let (mut lost, mut never_drawn) = (Vec::new(), 0);
    for entry in change.list::<L>(L::LIST).after(&sortable(archived::<L>(change)?)) {
        let entry = entry?;
        if !stamped.contains(entry.uid()) {
            never_drawn += usize::from(entry.number() > last_drawn);
            lost.push(normal_form(&entry.draw(change)?));
        }
    }
    if lost.len() > never_drawn {
        let entries = text::counted((lost.len() - never_drawn) as u64, "old record");
        change.warn(format!(
            "{} was saved without {entries}; nothing was deleted, and it is redrawn",
            L::FILE
        ));
    }
    for (after, block) in &unstamped {
        // An entry that lost its stamp, or was cut off while being written, is not a new one.
        let words = normal_form(&block.0);
        if !lost.iter().any(|entry| entry.starts_with(&words)) {
            once(change, &[L::FILE, after], block, |change| L::add(change, block))?;
        }
    }
    Ok(())
}

fn once(
    change: &mut Change,
    place: &[&str; 2],
    block: &Block,
    apply: impl FnOnce(&mut Change) -> Result<()>,
) -> Result<()> {
    if !change.is_first_sight(&[place[0], place[1], &normal_form(&block.0)])? {
        return Ok(());
    }
    let checked = |change: &mut Change| match block.0.len() {
        0..=text::MAX_TEXT_BYTES => apply(change),
        _ => Err(text::too_large("the entry")),
    };
    match change.attempt(checked)? {
        Ok(()) => Ok(()),
        Err(refusal) => concern::raise_concern(change, &block.0, &refusal.in_full()),
    }
}
