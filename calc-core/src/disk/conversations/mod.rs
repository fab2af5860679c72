//! Conversations in `local/conversations`: for each, `KEY.json` holds its header and `KEY.jsonl`
//! its entries. An empty file in `unindexed/` says that the search index lacks some of them.
//!
//! Nothing is flushed, since every hook writes here. A power cut may take the last few entries.

use std::fs::{self, File};
use std::io::{ErrorKind, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::paths;
use crate::Result;
use crate::base::json::to_json;
use crate::domain::conversation::storage::{
    Conversation, ConversationStorage, Entries, Listed, Update,
};
use crate::fs::file::{self, Context};
use crate::fs::lock::FileLock;
use crate::fs::nofollow;

mod listing;

const UNINDEXED: &str = "unindexed";
/// The number of the latest conversation.
const COUNTER: &str = "last-number";

pub(super) struct ConversationFiles {
    folder: PathBuf,
    timeout: Duration,
}

fn names_in(folder: &Path) -> Vec<String> {
    let files = nofollow::check_folder(folder).and_then(|()| folder.read_dir());
    files
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|file| file.file_name().into_string().ok())
        .collect()
}

fn remove_file(path: &Path) -> Result<()> {
    match nofollow::check_folder(&path.with_file_name("")).and_then(|()| fs::remove_file(path)) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed.at("remove", path),
    }
}

impl ConversationFiles {
    pub fn new(store: &Path, timeout: Duration) -> Self {
        Self { folder: store.join(paths::LOCAL).join(paths::CONVERSATIONS), timeout }
    }

    fn file(&self, key: &str, extension: &str) -> PathBuf {
        self.folder.join(format!("{key}.{extension}"))
    }

    /// One lock serves every conversation, since each change takes microseconds.
    fn locked<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        if !self.folder.join(UNINDEXED).is_dir() {
            nofollow::create_folder(&self.folder.join(UNINDEXED))?;
            fs::set_permissions(&self.folder, fs::Permissions::from_mode(0o700))
                .at("protect", &self.folder)?;
        }
        FileLock::new(self.folder.join(paths::LOCK), self.timeout).hold(work)
    }

    fn next_number(&self) -> Result<u64> {
        let path = self.folder.join(COUNTER);
        let counted =
            nofollow::read(&path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        let highest = || self.headers().iter().map(|header| header.number).max().unwrap_or(0);
        let number: u64 = counted.unwrap_or_else(highest) + 1;
        nofollow::write(&path, number.to_string().as_bytes()).at("write", &path).map(|()| number)
    }

    /// In place and in one write, padded so that no end of a longer header is left.
    fn write_header(&self, key: &str, header: &Conversation) -> Result<()> {
        let path = self.file(key, "json");
        let write = || {
            let mut file = nofollow::open(
                &path,
                File::options().write(true).create(true).truncate(false).mode(0o600),
            )?;
            let mut json = to_json(header).into_bytes();
            json.resize(json.len().max(file.metadata()?.len() as usize), b' ');
            file.write_all(&json)
        };
        write().at("write", &path)
    }

    fn mark_unindexed(&self, key: &str) -> Result<()> {
        let path = self.folder.join(UNINDEXED).join(key);
        nofollow::open_to_append(&path).map(drop).at("write", &path)
    }
}

impl ConversationStorage for ConversationFiles {
    fn header(&self, key: &str) -> Option<Conversation> {
        serde_json::from_slice(&nofollow::read(&self.file(key, "json")).ok()?).ok()
    }

    fn headers(&self) -> Vec<Conversation> {
        names_in(&self.folder)
            .iter()
            .filter_map(|name| self.header(name.strip_suffix(".json")?))
            .collect()
    }

    fn list(&self) -> Vec<Listed> {
        self.listed().unwrap_or_else(|| self.headers().iter().map(Listed::from).collect())
    }

    fn open(&self) -> Vec<Conversation> {
        let mut headers = self.marked().unwrap_or_else(|| self.headers());
        headers.retain(|header| Listed::from(header).is_open);
        headers
    }

    fn update(&self, key: &str, update: Update) -> Result<Option<Conversation>> {
        self.locked(|| {
            let Some((mut header, entries)) = update(self.header(key))? else { return Ok(None) };
            self.mark(key)?;
            if header.number == 0 && header.bytes > 0 {
                header.number = self.next_number()?;
            }
            if !entries.is_empty() {
                // Each starts a line, so that a write which was cut short spoils no later one.
                let lines: String =
                    entries.iter().map(|entry| format!("\n{}", to_json(entry))).collect();
                let path = self.file(key, "jsonl");
                let file =
                    nofollow::open(&path, File::options().append(true).create(true).mode(0o600));
                file.and_then(|mut file| file.write_all(lines.as_bytes())).at("write", &path)?;
                self.mark_unindexed(key)?;
            }
            self.write_header(key, &header)?;
            self.settle(key, Some(&header)).map(|()| Some(header))
        })
    }

    fn entries(&self, key: &str, from: u64) -> Result<Entries> {
        let (path, mut bytes) = (self.file(key, "jsonl"), Vec::new());
        let read = nofollow::open_to_read(&path).and_then(|mut file| {
            let start = file.seek(SeekFrom::Start(from.min(file.metadata()?.len())))?;
            file.read_to_end(&mut bytes).map(|_| start)
        });
        let mut offset = match read {
            Err(cause) if cause.kind() == ErrorKind::NotFound => 0,
            read => read.at("read", &path)?,
        };
        let (end, mut entries) = (offset + bytes.len() as u64, Vec::new());
        for line in bytes.split(|byte| *byte == b'\n') {
            entries.extend(serde_json::from_slice(line).ok().map(|entry| (offset, entry)));
            offset += line.len() as u64 + 1;
        }
        Ok((entries, end))
    }

    fn remove(&self, key: &str, left: Option<Conversation>) -> Result<()> {
        self.locked(|| {
            self.mark(key)?;
            remove_file(&self.file(key, "jsonl"))?;
            self.mark_unindexed(key)?;
            match &left {
                Some(header) => self.write_header(key, header)?,
                None => remove_file(&self.file(key, "json"))?,
            }
            self.settle(key, left.as_ref())
        })
    }

    fn unindexed(&self) -> Vec<String> {
        names_in(&self.folder.join(UNINDEXED))
    }

    fn mark_indexed(&self, key: &str, offset: u64) {
        // Removed before the length is checked, so that an entry added in between is not missed.
        let _ = remove_file(&self.folder.join(UNINDEXED).join(key));
        if file::Stat::of(&self.file(key, "jsonl")).map_or(0, file::Stat::len) != offset {
            let _ = self.mark_unindexed(key);
        }
    }
}
