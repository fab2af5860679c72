//! The projects whose store this user has opened on this machine: one small file for each.

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use calc_core::internal::{create_folder, replace_durably};
use calc_core::{Project, Result};

use crate::trust::{private_folder, private_path};

const KIND: &str = "projects";

/// Notes the project that holds `folder`, if it has a store. A sandbox may forbid that, and then the
/// next call from outside one does it.
pub fn remember(folder: &Path) {
    let note = || {
        let project = Project::find(folder)?;
        let entry = private_path(KIND, &project)?;
        if entry.exists() || project.store().is_none() {
            return Ok(());
        }
        create_folder(&private_folder(KIND)?)?;
        replace_durably(&entry, project.root().as_os_str().as_encoded_bytes())
    };
    let _: Result<()> = note();
}

/// Their folders, in order. One that has no store now is passed over but kept, since its disk may
/// only be unplugged.
pub fn all() -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(private_folder(KIND)?).into_iter().flatten().flatten();
    let roots = entries.filter_map(|entry| fs::read(entry.path()).ok());
    let mut roots: Vec<PathBuf> = roots.map(|root| OsString::from_vec(root).into()).collect();
    roots.retain(|root| {
        Project::find(root).is_ok_and(|found| found.root() == root && found.store().is_some())
    });
    roots.sort();
    roots.dedup();
    Ok(roots)
}
