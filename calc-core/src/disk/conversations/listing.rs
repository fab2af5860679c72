//! Listing the conversations without reading every header.
//!
//! The file `ended` has a line for each that is over. An empty file in `open/` marks one whose
//! header must be read instead: it is going on, or a change to it may have been cut short.

use std::fmt::Write;

use super::{ConversationFiles, names_in, remove_file};
use crate::domain::conversation::storage::{Conversation, ConversationStorage, Listed};
use crate::fs::file::{self, Context};
use crate::fs::nofollow;
use crate::{Result, Timestamp};

const ENDED: &str = "ended";
const OPEN: &str = "open";
/// The last line, by which a file that a power cut shortened is known.
const END: &str = ".\n";

fn parse(line: &str) -> Option<Listed> {
    let mut fields = line.splitn(6, ' ');
    Some(Listed {
        key: fields.next()?.to_owned(),
        number: fields.next()?.parse().ok()?,
        updated_at: Timestamp::from_unix_millis(fields.next()?.parse().ok()?),
        used_at: Timestamp::from_unix_millis(fields.next()?.parse().ok()?),
        bytes: fields.next()?.parse().ok()?,
        worktree: fields.next().filter(|name| !name.is_empty()).map(str::to_owned),
        is_open: false,
    })
}

impl ConversationFiles {
    fn ended(&self) -> Option<Vec<Listed>> {
        let text = String::from_utf8(nofollow::read(&self.folder.join(ENDED)).ok()?).ok()?;
        text.strip_suffix(END)?.lines().map(parse).collect()
    }

    fn write_ended(&self, ended: &[Listed]) -> Result<()> {
        let (path, mut text) = (self.folder.join(ENDED), String::new());
        for Listed { key, number, updated_at, used_at, bytes, worktree, .. } in ended {
            let (at, worktree) = (updated_at.unix_millis(), worktree.as_deref().unwrap_or(""));
            let used = used_at.unix_millis();
            let _ = writeln!(text, "{key} {number} {at} {used} {bytes} {worktree}");
        }
        let staged = tempfile::NamedTempFile::new_in(&self.folder)
            .and_then(|staged| std::fs::write(staged.path(), text + END).map(|()| staged));
        staged.and_then(|staged| file::swap_in(staged, &path)).at("write", &path)
    }

    /// The headers of those that are marked. `None` if no listing has been made yet.
    pub(super) fn marked(&self) -> Option<Vec<Conversation>> {
        let keys = self.folder.join(ENDED).exists().then(|| names_in(&self.folder.join(OPEN)))?;
        Some(keys.iter().filter_map(|key| self.header(key)).collect())
    }

    pub(super) fn listed(&self) -> Option<Vec<Listed>> {
        // In this order, one that ends meanwhile is found in one or the other.
        let mut marked: Vec<_> = self.marked()?.iter().map(Listed::from).collect();
        let mut listed = self.ended()?;
        listed.retain(|ended| marked.iter().all(|it| it.key != ended.key));
        listed.append(&mut marked);
        Some(listed)
    }

    /// Comes before any change to a header. The caller holds the lock.
    pub(super) fn mark(&self, key: &str) -> Result<()> {
        let path = self.folder.join(OPEN).join(key);
        if !path.exists() {
            nofollow::create_folder(&self.folder.join(OPEN))?;
            nofollow::open_to_append(&path).at("write", &path)?;
        }
        Ok(())
    }

    /// Comes after the change. The caller holds the lock.
    pub(super) fn settle(&self, key: &str, header: Option<&Conversation>) -> Result<()> {
        let listed = header.map(Listed::from);
        let is_open = listed.as_ref().is_some_and(|it| it.is_open);
        if is_open && self.folder.join(ENDED).exists() {
            return Ok(());
        }
        let mut all =
            self.ended().unwrap_or_else(|| self.headers().iter().map(Listed::from).collect());
        all.retain(|it| it.key != key);
        all.extend(listed);
        all.iter().filter(|it| it.is_open).try_for_each(|it| self.mark(&it.key))?;
        all.retain(|it| !it.is_open);
        self.write_ended(&all)?;
        if is_open { Ok(()) } else { remove_file(&self.folder.join(OPEN).join(key)) }
    }
}
