//! Removing a pasted secret from the store, its files and its snapshots.

use std::path::Path;

use calc_core::internal::{Redaction, own, read_bytes, remove_folder, remove_scratch};
use calc_core::{MAX_IMPORT_BYTES, Project, Result, ShowObjective, Store};
use serde::{Deserialize, Serialize};

use super::{History, blobs, sync};

/// The store's files that are not generated from the journal, and so may hold their own copy.
const OTHER_FILES: [&str; 7] = [
    "CHARTER.md",
    "agents.yaml",
    "screens.yaml",
    "set-aside",
    "local/conversations",
    "local/runs",
    "local/sessions",
];
/// Folders that may still hold the old journal's text, as after an interrupted rewrite.
const LEFTOVERS: [&str; 3] = ["cache", "journal.old", "journal.new"];
/// Where the earlier versions of `STATE.md` and the other views are kept for a moment.
const REPLACED_VIEWS: &str = "local/replaced";

const IN_A_DATABASE: &str = "It had reached the database. Other machines drop it at their next command, \
    but their snapshots and the server's backups keep it. Revoke it now.";

/// Removes a secret from the journal, the views, the index and the snapshots. It is safe to repeat.
#[derive(Clone, Default, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Redact {
    /// The task, message, decision, log entry, memory or concern whose texts are all to go.
    pub id: Option<String>,
    /// The secret itself. Only that is removed, wherever in the store it is.
    pub text: Option<String>,
}

impl std::fmt::Debug for Redact {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Redact").field("id", &self.id).finish_non_exhaustive()
    }
}

/// What a redaction did.
#[derive(Debug, Clone, Default, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Redacted {
    /// How many transactions held it.
    pub transactions: u64,
    /// The store's other files that held it.
    pub files: Vec<String>,
    /// How many snapshots were replaced by one without it.
    pub snapshots: u64,
    /// Whether it has, or may have, left this machine. If so, only revoking it helps.
    pub pushed: bool,
    /// Where it is still to be found, and what to do about that.
    pub notes: Vec<String>,
}

impl Redact {
    /// Redacts in `store`, which is that of the project that holds the folder `start`.
    pub fn run(&self, store: &Store, start: &Path) -> Result<Redacted> {
        let project = Project::find(start)?;
        let folder = project.required_store()?;
        sync::with_lock(&folder, |_| {
            let redaction = store.plan_redaction(self.id.as_deref(), self.text.as_deref())?;
            let mut done = Redacted::default();
            // The journal goes last, since a repeat needs it to tell what the secret was.
            for name in OTHER_FILES {
                clean(&folder, &folder.join(name), &redaction, &mut done.files)?;
            }
            // The copies are the user's own files, which a record's words may well be in by chance.
            if self.text.is_some() {
                clean(&folder, &folder.join(crate::tree::FOLDER), &redaction, &mut done.files)?;
            }
            find_pushes(&project, &redaction, &mut done)?;
            done.notes.extend(find_pins(&project, &redaction)?);
            let removal = store.redact(&redaction)?;
            done.transactions = removal.changed;
            store.while_locked(|| {
                LEFTOVERS.iter().try_for_each(|name| remove_folder(&folder.join(name)))?;
                remove_scratch(&folder).and(remove_scratch(&folder.join("archive")))
            })?;
            store.run(ShowObjective::new())?;
            // Redrawing the views only warns if it cannot remove the old ones.
            store.while_locked(|| remove_folder(&folder.join(REPLACED_VIEWS)))?;
            if let Some(history) = History::of(&project)? {
                done.snapshots =
                    history.purge(store.actor().name(), |file| redaction.is_in(file))?;
            }
            if store.backend_name() != "files" && removal.changed > 0 {
                done.pushed = true;
                done.notes.push(IN_A_DATABASE.to_owned());
            }
            if removal.left_elsewhere > 0 {
                let note = "Other records hold the same words. `calc redact --text -` removes a secret from all.";
                done.notes.push(note.to_owned());
            }
            Ok(done)
        })
    }
}

fn clean(
    store: &Path,
    path: &Path,
    redaction: &Redaction,
    cleaned: &mut Vec<String>,
) -> Result<()> {
    let Ok(kind) = path.symlink_metadata().map(|file| file.file_type()) else { return Ok(()) };
    if kind.is_dir() {
        let mut inside = path.read_dir().into_iter().flatten().flatten();
        return inside.try_for_each(|file| clean(store, &file.path(), redaction, cleaned));
    }
    let bytes = kind.is_file().then(|| read_bytes(path, MAX_IMPORT_BYTES)).transpose()?.flatten();
    if let Some(without) = bytes.and_then(|bytes| redaction.removed_from(&bytes)) {
        own::replace_durably(path, &without)?;
        cleaned.push(path.strip_prefix(store).unwrap_or(path).display().to_string());
    }
    Ok(())
}

/// Says which of the commits that are pinned for reviews hold it. They are never rewritten.
fn find_pins(project: &Project, redaction: &Redaction) -> Result<Vec<String>> {
    if project.git_folder().is_none() {
        return Ok(Vec::new());
    }
    let git = || Project::git_command(project.checkout());
    let pins = blobs::refs_with(git, "refs/calc/pins", |file| redaction.is_in(file))?;
    let note = |(pin, file): (String, String)| {
        format!(
            "It is also in {}, in a commit that is pinned for a review, and stays there. If it is a \
             secret, revoke it. `git update-ref -d {pin}` lets git discard the commit, and its review's diff with it.",
            calc_core::internal::quoted(&file, 200)
        )
    };
    Ok(pins.into_iter().map(note).collect())
}

fn find_pushes(project: &Project, redaction: &Redaction, done: &mut Redacted) -> Result<()> {
    let Some(git_folder) = project.git_folder() else { return Ok(()) };
    let refs = sync::pushed_refs(project)?;
    let refs: Vec<&str> = refs.iter().map(String::as_str).collect();
    let git = || Project::git_command(project.checkout());
    let search = || blobs::first_commit_with(git, &refs, |file| redaction.is_in(file));
    let note = match (!refs.is_empty()).then(search).transpose()?.flatten() {
        Some(commit) => format!(
            "It was already pushed, in commit {} of calc-context, and stays in that branch's history \
             on the remote and in every clone. Revoke it now. The next `calc sync` takes it off the other boards.",
            &commit[..10]
        ),
        None if git_folder.join(sync::UNCONFIRMED_PUSH).exists() => {
            "It may have been pushed: the last sync was cut short. Revoke it now.".to_owned()
        }
        None => return Ok(()),
    };
    done.pushed = true;
    done.notes.push(note);
    Ok(())
}
