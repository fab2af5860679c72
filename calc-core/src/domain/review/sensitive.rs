//! Files that must not enter a pinned commit unasked, since it keeps them for good.

use std::collections::HashSet;

use super::own_work::{LeftOutFile, LeftOutReason};
use crate::Result;
use crate::base::secrets::{credentials, mask};
use crate::domain::task::record::TaskRecord;
use crate::kernel::inspector::Inspector;
use crate::kernel::scope::Scope;
use crate::kernel::workspace::Workspace;

pub(crate) const LARGE_FILE_BYTES: u64 = 5 << 20;
/// git looks this far for a NUL, too.
const BINARY_PROBE_BYTES: usize = 8000;

const SECRET_NAMES: [&str; 9] = [
    ".git-credentials",
    ".htpasswd",
    ".netrc",
    ".pgpass",
    "credentials",
    "id_dsa",
    "id_ecdsa",
    "id_ed25519",
    "id_rsa",
];
const SECRET_ENDINGS: [&str; 7] = [".env", ".jks", ".key", ".keystore", ".p12", ".pfx", ".tfstate"];
/// Files that are secret if they give a value to something such as a password.
const SETTINGS_ENDINGS: [&str; 5] = [".envrc", ".npmrc", ".pypirc", ".tfvars", ".dev.vars"];
const DATA_ENDINGS: [&str; 7] = [".json", ".yml", ".yaml", ".toml", ".ini", ".txt", ".properties"];
const EXAMPLES: [&str; 4] = ["example", "sample", "template", "dist"];

fn name_of(path: &str) -> String {
    path.rsplit('/').next().unwrap_or_default().to_lowercase()
}

fn is_example(name: &str) -> bool {
    name.split(['.', '-', '_']).any(|part| EXAMPLES.contains(&part))
}

pub(super) fn has_secret_name(path: &str) -> bool {
    let name = name_of(path);
    let is_secret = name.starts_with(".env.")
        || SECRET_NAMES.contains(&name.as_str())
        || SECRET_ENDINGS.iter().any(|ending| name.ends_with(ending));
    is_secret && !is_example(&name)
}

fn holds_settings(path: &str) -> bool {
    let name = name_of(path);
    let ends_in = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
    let is_telling =
        ["secret", "credential", "password", "local"].iter().any(|it| name.contains(it));
    !is_example(&name) && (ends_in(&SETTINGS_ENDINGS) || (is_telling && ends_in(&DATA_ENDINGS)))
}

/// The uncommitted files that stay out of a task's work, in a checkout that was made for it alone.
pub(crate) fn withheld(checkout: &dyn Workspace, task: &TaskRecord) -> Result<Vec<LeftOutFile>> {
    let Some((git, inspector)) = checkout.repository().zip(checkout.inspector()) else {
        return Ok(Vec::new());
    };
    let (mut files, head) = (git.uncommitted()?, git.head()?);
    if inspector.is_merging() {
        // Leaving out a file that the merge changed would undo the other side's work.
        let untracked: HashSet<String> = inspector.untracked()?.into_iter().collect();
        files.retain(|file| untracked.contains(file));
    }
    let judged = files.into_iter().map(|path| {
        let reason = objection(checkout, inspector, task, head.as_deref(), &path)?;
        Ok(reason.map(|reason| LeftOutFile { path, reason }))
    });
    judged.filter_map(Result::transpose).collect()
}

/// Why an uncommitted file stays out of the task's work, if it needs to be named and is not.
pub(super) fn objection(
    checkout: &dyn Workspace,
    inspector: &dyn Inspector,
    task: &TaskRecord,
    head: Option<&str>,
    path: &str,
) -> Result<Option<LeftOutReason>> {
    if is_named(task, path) {
        return Ok(None);
    }
    // Naming a folder names all that is in it but its secrets.
    let is_in_named_folder = || task.named.iter().any(|named| Scope::literal(named).covers(path));
    let reason = reason_to_name(checkout, inspector, head, path)?;
    Ok(reason.filter(|reason| *reason == LeftOutReason::Secret || !is_in_named_folder()))
}

pub(super) fn is_named(task: &TaskRecord, path: &str) -> bool {
    task.named.iter().chain(&task.files).any(|named| named == path)
}

/// Why an uncommitted file needs to be named, if it does. A deletion and a symlink never do.
pub(super) fn reason_to_name(
    checkout: &dyn Workspace,
    inspector: &dyn Inspector,
    head: Option<&str>,
    path: &str,
) -> Result<Option<LeftOutReason>> {
    let entry = inspector.entry(path, checkout.worktree().as_deref());
    let Some(entry) = entry.filter(|entry| entry.is_file) else { return Ok(None) };
    if has_secret_name(path) {
        return Ok(Some(LeftOutReason::Secret));
    } else if entry.size > LARGE_FILE_BYTES {
        return Ok(Some(LeftOutReason::Large));
    }
    let bytes = checkout.read_large(path, LARGE_FILE_BYTES as usize)?.unwrap_or_default();
    if bytes.iter().take(BINARY_PROBE_BYTES).any(|byte| *byte == 0) {
        return Ok(Some(LeftOutReason::Binary));
    }
    // Source code is full of names such as `password`, so there only a real key or token counts.
    let text = String::from_utf8_lossy(&bytes);
    let mut found = credentials(&text);
    if holds_settings(path) {
        found.extend(text.lines().filter(|line| mask(line) != *line));
    }
    let committed = head.filter(|_| !found.is_empty());
    let committed = committed.map(|head| inspector.text_at(head, path, LARGE_FILE_BYTES));
    let committed = committed.transpose()?.flatten().unwrap_or_default();
    Ok(found.iter().any(|secret| !committed.contains(secret)).then_some(LeftOutReason::Secret))
}
