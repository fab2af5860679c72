//! Facts about a project's files, from the real filesystem.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use sha2::{Digest, Sha256};

use super::{GitFolders, Project, follow};
use crate::base::text;
use crate::fs::file::{self, Context, FileId};
use crate::kernel::scope::Scope;
use crate::kernel::workspace::{Addition, PathKind, Place, Repository, Workspace};
use crate::{FileEvidence, Result, Timestamp};

/// As many as the system follows before it calls it a loop.
const MAX_SYMLINKS: u32 = 40;
/// A listing is an estimate or an inventory, so it may stop short in a huge tree.
const MAX_ENTRIES_WALKED: usize = 20_000;

/// The path with every symlink and `..` resolved, although its end may not exist.
fn resolve(path: &Path, links_left: &mut u32) -> PathBuf {
    let mut resolved = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(resolved.pop()),
            name => {
                resolved.push(name);
                if let (Ok(target), 1..) = (resolved.read_link(), *links_left) {
                    *links_left -= 1;
                    resolved.pop();
                    resolved = resolve(&resolved.join(target), links_left);
                }
            }
        }
    }
    resolved
}

/// Resolving symlinks does not always give one spelling: macOS ignores letter case, and has each
/// home folder under `/System/Volumes/Data` too.
fn is_same_folder(one: &Path, other: &Path) -> bool {
    let id = |path: &Path| path.metadata().ok().map(|folder| (folder.dev(), folder.ino()));
    one == other || id(one).is_some_and(|one| Some(one) == id(other))
}

impl Project {
    /// The top of whichever of this project's checkouts holds the path.
    fn checkout_holding<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        path.ancestors().find(|folder| {
            let is_ours = |git: GitFolders| {
                self.git_folder().is_some_and(|own| is_same_folder(own, &git.common))
            };
            is_same_folder(folder, &self.checkout) || GitFolders::at(folder).is_some_and(is_ours)
        })
    }

    /// The top of the linked worktree with this name, while it exists; with none, of the main checkout.
    pub fn checkout_of(&self, worktree: Option<&str>) -> Option<PathBuf> {
        worktree.map_or_else(|| Some(self.root().to_owned()), |name| self.checkout_named(name))
    }

    fn checkout_named(&self, worktree: &str) -> Option<PathBuf> {
        let pointer = self.git_folder()?.join("worktrees").join(worktree).join("gitdir");
        Some(follow(&pointer, "")?.parent()?.to_owned())
    }

    /// The real path of a project file, unless a symlink leads it out of the project.
    pub(crate) fn real_path_inside(&self, path: &str) -> Result<PathBuf> {
        let real = resolve(&self.checkout.join(path), &mut { MAX_SYMLINKS });
        if self.checkout_holding(&real).is_some() || real.starts_with(self.root()) {
            return Ok(real);
        }
        let message = format!("{path} leads outside the project");
        Err(crate::Error::invalid(message, "Use a file inside the project."))
    }
}

impl Workspace for Project {
    fn locate(&self, typed: &str) -> Result<Place> {
        let real = resolve(&self.start.join(typed), &mut { MAX_SYMLINKS });
        let kind = match real.metadata() {
            Ok(metadata) if metadata.is_dir() => PathKind::Folder,
            Ok(_) => PathKind::File,
            Err(_) => PathKind::Missing,
        };
        let top = self.checkout_holding(&real);
        let inside = top.and_then(|top| real.strip_prefix(top).ok());
        let worktree = top.and_then(GitFolders::at).and_then(|git| git.worktree());
        let path = inside.unwrap_or(&real).to_string_lossy();
        Ok(Place { worktree, ..Place::new(if path.is_empty() { "." } else { &path }, kind) })
    }

    fn locate_from_root(&self, path: &str) -> Result<Place> {
        self.locate(&self.checkout.join(path).to_string_lossy())
    }

    fn ignores_case(&self) -> bool {
        [".git", ".context", ".calc"].iter().any(|name| {
            let file = FileId::of(&self.checkout.join(name));
            file.is_some() && file == FileId::of(&self.checkout.join(name.to_uppercase()))
        })
    }

    fn worktree(&self) -> Option<String> {
        self.git.as_ref()?.worktree()
    }

    fn branch(&self, worktree: Option<&str>) -> Option<String> {
        let common = &self.git.as_ref()?.common;
        let folder = worktree.map_or(common.clone(), |name| common.join("worktrees").join(name));
        let head = std::fs::read_to_string(folder.join("HEAD")).ok()?;
        // A repository that keeps its refs in a reftable has this placeholder in `HEAD`.
        let branch =
            head.trim().strip_prefix("ref: refs/heads/").filter(|name| *name != ".invalid");
        branch.map(str::to_owned)
    }

    fn fingerprint(&self, path: &str, worktree: Option<&str>) -> Result<Option<FileEvidence>> {
        let checkout = worktree.and_then(|name| self.checkout_named(name));
        let real = checkout.as_deref().unwrap_or(self.root()).join(path);
        if !real.is_file() {
            return Ok(None);
        }
        let mut file = File::open(&real).at("read", &real)?;
        let (mut hasher, mut size, mut buffer) = (Sha256::new(), 0, vec![0; 1 << 16]);
        loop {
            match file.read(&mut buffer) {
                Ok(0) => break,
                Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
                count => {
                    let count = count.at("read", &real)?;
                    hasher.update(&buffer[..count]);
                    size += count as u64;
                }
            }
        }
        Ok(Some(FileEvidence::new(path, size, text::hex(&hasher.finalize()))))
    }

    fn files(&self, pattern: &str) -> Vec<(String, u64)> {
        let is_literal = self.checkout.join(pattern).exists();
        let scope = if is_literal { Scope::literal(pattern) } else { Scope::guessed(pattern) };
        let (mut files, mut pending) = (Vec::new(), vec![scope.fixed_start()]);
        for _ in 0..MAX_ENTRIES_WALKED {
            let Some(path) = pending.pop() else { break };
            let real = self.checkout.join(&path);
            match real.symlink_metadata() {
                Ok(metadata) if metadata.is_dir() => {
                    let names = real.read_dir().into_iter().flatten().flatten();
                    let names = names.filter_map(|entry| entry.file_name().into_string().ok());
                    let visible = names.filter(|name| !name.starts_with('.'));
                    let child = |name| format!("{path}/{name}").trim_start_matches("./").to_owned();
                    pending.extend(visible.map(child));
                }
                Ok(_) if scope.covers(&path) => {
                    let real = self.real_path_inside(&path).ok();
                    let file = real.and_then(|real| real.metadata().ok());
                    files.extend(file.filter(|file| file.is_file()).map(|file| (path, file.len())));
                }
                _ => {}
            }
        }
        files.sort();
        files
    }

    fn read(&self, path: &str) -> Result<Option<Vec<u8>>> {
        file::read_bytes(&self.real_path_inside(path)?, text::MAX_TEXT_BYTES)
    }

    fn read_large(&self, path: &str, limit: usize) -> Result<Option<Vec<u8>>> {
        file::read_bytes(&self.checkout.join(path), limit)
    }

    fn modified(&self, path: &str) -> Option<Timestamp> {
        Some(self.checkout.join(path).metadata().ok()?.modified().ok()?.into())
    }

    fn read_named(&self, typed: &str, limit: usize) -> Result<Option<Vec<u8>>> {
        file::read_bytes(&self.start.join(typed), limit)
    }

    fn list_named(&self, typed: &str) -> Result<Vec<Place>> {
        let (folder, mut places) = (self.start.join(typed), Vec::new());
        let real = folder.canonicalize().at("read", &folder)?;
        for entry in folder.read_dir().at("read", &folder)? {
            let entry = entry.at("read", &folder)?;
            let (name, path) = (entry.file_name(), entry.path());
            // A link that leads back up would be walked for ever.
            let leads_up = || path.canonicalize().is_ok_and(|target| real.starts_with(target));
            if path.is_file() {
                places.push(Place::new(name.to_string_lossy(), PathKind::File));
            } else if path.is_dir() && !leads_up() {
                places.push(Place::new(name.to_string_lossy(), PathKind::Folder));
            }
        }
        places.sort_by(|one, other| one.path.cmp(&other.path));
        Ok(places)
    }

    fn write(&self, path: &str, bytes: &[u8]) -> Result<()> {
        file::replace_durably(&self.real_path_inside(path)?, bytes)
    }

    fn create(&self, path: &str, bytes: &[u8]) -> Result<bool> {
        super::append::create(&self.real_path_inside(path)?, bytes)
    }

    fn append(&self, path: &str, addition: Addition) -> Result<Vec<u8>> {
        super::append::append(&self.real_path_inside(path)?, addition)
    }

    fn inspector(&self) -> Option<&dyn crate::kernel::inspector::Inspector> {
        Some(self)
    }

    fn repository(&self) -> Option<&dyn Repository> {
        self.git.as_ref().map(|_| self as &dyn Repository)
    }
}
