//! Creating a store.

use std::fs;
use std::path::{Path, PathBuf};

use super::marker::StoreMarker;
use super::paths;
use crate::disk::project::{Project, ROOT_POINTER};
use crate::fs::file::{self, Context};
use crate::fs::nofollow::{self, STORE_NAMES};
use crate::kernel::journal::FORMAT_VERSION;
use crate::{Actor, Error, ErrorCode, Result, ShowObjective, Store};

impl Store {
    /// Opens the store of the project that holds the folder `start`, creating it if there is none.
    pub fn init(start: impl AsRef<Path>, actor: impl Into<Actor>) -> Result<Self> {
        let project = Project::find(&start)?;
        project.check_nothing_to_restore()?;
        project.create_store(false)?;
        let store = Self::open(start, actor)?;
        store.run(ShowObjective::new())?;
        Ok(store)
    }
}

impl Project {
    /// Where the store is, or would be made: `.context`, or `.calc` if that holds something else.
    pub fn store_location(&self) -> Result<PathBuf> {
        let is_scratch =
            |entry: fs::DirEntry| entry.file_name().to_string_lossy().starts_with(".calc-");
        let is_free = |folder: &PathBuf| match folder.read_dir() {
            Ok(entries) => {
                entries.flatten().all(is_scratch) || crate::disk::project::is_store(folder)
            }
            Err(_) => folder.symlink_metadata().is_err(),
        };
        let mut candidates = STORE_NAMES.iter().map(|name| self.root().join(name));
        self.store().or_else(|| candidates.find(is_free)).ok_or_else(|| {
            let message =
                format!("both .context and .calc in {} hold something else", self.root().display());
            Error::new(
                ErrorCode::Refused,
                message,
                "Move one of them away and run `calc init` again.",
            )
        })
    }

    pub(super) fn check_nothing_to_restore(&self) -> Result<()> {
        if self.store().is_none() && self.git_folder().is_some_and(|git| git.join("calc").is_dir())
        {
            // An empty store would hide the one that can be restored.
            self.required_store()?;
        }
        Ok(())
    }

    /// Makes whatever the store lacks, and returns what that was. It overwrites nothing.
    #[doc(hidden)]
    pub fn create_store(&self, dry_run: bool) -> Result<Vec<String>> {
        let store = self.store_location()?;
        let is_new = self.store().is_none();
        if is_new && !dry_run {
            file::create_folder(&store)?;
        }
        self.complete_store(&store, dry_run)
    }

    /// Adds what is missing to a folder that is there, and keeps it out of the project's git.
    pub(super) fn complete_store(&self, store: &Path, dry_run: bool) -> Result<Vec<String>> {
        let name = store.file_name().unwrap_or_default().to_string_lossy();
        let mut made = put_missing_files(store, dry_run)?;
        let is_custom = StoreMarker::read_any(store).is_ok_and(|marker| marker.name.is_some());
        if !is_custom && !store.join("journal").is_dir() && !store.join("journal.new").is_dir() {
            made.push("journal/".to_owned());
            if !dry_run {
                file::create_folder(&store.join("journal"))?;
            }
        }
        let mut made: Vec<String> = made.into_iter().map(|file| format!("{name}/{file}")).collect();
        if let Some(git) = self.git_folder() {
            if ensure_line(&git.join("info/exclude"), &format!("/{name}"), dry_run)? {
                made.push(format!("a line /{name} in git's info/exclude"));
            }
            if !git.ends_with(".git") && !dry_run {
                file::replace_durably(
                    &git.join(ROOT_POINTER),
                    self.root().as_os_str().as_encoded_bytes(),
                )?;
            }
        }
        Ok(made)
    }
}

/// Adds a line to a file that lacks it, and says whether it did.
fn ensure_line(path: &Path, line: &str, dry_run: bool) -> Result<bool> {
    let mut bytes = file::read_bytes(path, crate::MAX_IMPORT_BYTES)?.unwrap_or_default();
    if bytes.split(|byte| *byte == b'\n').any(|known| known.trim_ascii() == line.as_bytes()) {
        return Ok(false);
    }
    if !dry_run {
        bytes.extend(bytes.last().is_some_and(|last| *last != b'\n').then_some(b'\n'));
        bytes.extend(format!("{line}\n").bytes());
        file::create_folder(&path.with_file_name(""))?;
        file::replace_durably(path, &bytes)?;
    }
    Ok(true)
}

/// What a settings file holds before anybody has edited it.
pub fn template_of(name: &str) -> Option<&'static str> {
    match name {
        paths::CHARTER => Some(crate::domain::session::charter::CHARTER),
        paths::CONFIG => Some(crate::kernel::config::TEMPLATE),
        _ => None,
    }
}

/// Whether a settings file still holds what this version, or an earlier one, put there.
pub fn is_unedited(name: &str, content: &str) -> bool {
    content == template_of(name).unwrap_or_default()
        || (name == paths::CHARTER && crate::domain::session::charter::is_former_default(content))
}

/// The names of the store's fixed files that were missing.
pub(super) fn put_missing_files(store: &Path, dry_run: bool) -> Result<Vec<String>> {
    let marker = format!("{{\"format\": {FORMAT_VERSION}, \"backend\": \"files\"}}\n");
    let marker = crate::disk::StoreMarker::spare_text(store).unwrap_or(marker);
    // The marker comes first, so that a store is never taken for another tool's folder.
    let files = [
        (paths::MARKER, marker.as_str()),
        (paths::CHARTER, crate::domain::session::charter::CHARTER),
        (paths::CONFIG, crate::kernel::config::TEMPLATE),
        (".gitignore", "/cache/\n/local/\n/lock\n/journal.*/\n.calc-*.tmp\n"),
        (".gitattributes", "* -text\n"),
    ];
    let mut missing = Vec::new();
    for (name, content) in files {
        let path = store.join(name);
        if !path.try_exists().at("read", &path)? {
            missing.push(name.to_owned());
            if !dry_run {
                nofollow::replace_durably(&path, content.as_bytes())?;
            }
        }
    }
    Ok(missing)
}
