//! A store in PostgreSQL: finding its URL, and moving a store there and back.

use std::fs;
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use calc_core::internal::{self, Moved, Mover, create_folder, flush, read_text};
use calc_core::{
    Actor, Error, ErrorCode, Export, Project, Result, ShowObjective, Store, StoreBuilder,
};

use crate::app::snapshot;
use crate::caller::variable;

const URL_VARIABLE: &str = "CALC_DATABASE_URL";
const MAX_URL_BYTES: usize = 1 << 20;

/// Like [`Store::builder`], for a store that may be in PostgreSQL. Its URL is `CALC_DATABASE_URL`,
/// or else the one that this user saved.
pub fn store_builder(actor: impl Into<Actor>) -> StoreBuilder {
    Store::builder(actor).find_database_url(url_of)
}

/// Codex strips `XDG_CONFIG_HOME` from an MCP server's environment, and leaves `HOME`. So the
/// folder under `HOME` is where URLs are saved, and the other is only read.
fn config_folders() -> [Option<PathBuf>; 2] {
    let absolute = |name| variable(name).map(PathBuf::from).filter(|path| path.is_absolute());
    [absolute("HOME").map(|home| home.join(".config")), absolute("XDG_CONFIG_HOME")]
        .map(|folder| Some(folder?.join("calc")))
}

/// The URL for the project with this id, or with none the user's usual one.
fn find_url(id: Option<&str>) -> Result<Option<String>> {
    if let Some(url) = variable(URL_VARIABLE) {
        return Ok(Some(url));
    }
    let names = id.map(|id| format!("databases/{id}")).into_iter().chain(["database-url".into()]);
    for name in names {
        for folder in config_folders().into_iter().flatten() {
            let text = read_text(&folder.join(&name), MAX_URL_BYTES)?.unwrap_or_default();
            let is_url = |line: &&str| !line.is_empty() && !line.starts_with('#');
            if let Some(url) = text.lines().map(str::trim).find(is_url) {
                return Ok(Some(url.to_owned()));
            }
        }
    }
    Ok(None)
}

fn url_of(id: &str) -> Result<Option<String>> {
    find_url(Some(id))
}

/// Keeps a URL where only this user can read it.
fn save_url(id: &str, url: &str) -> Result<PathBuf> {
    let folder = config_folders().into_iter().flatten().next().ok_or_else(|| {
        Error::new(ErrorCode::System, "there is nowhere to save the URL", "Set HOME.")
    })?;
    create_folder(&folder)?;
    let folder = folder.join("databases");
    let path = folder.join(id);
    let save = || -> std::io::Result<()> {
        fs::DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
        let mut file = tempfile::NamedTempFile::new_in(&folder)?;
        writeln!(file, "{}", url.trim())?;
        flush(file.as_file())?;
        file.persist(&path).map(drop).map_err(Into::into)
    };
    save().map_err(|cause| Error::io("write", &path, &cause))?;
    Ok(path)
}

/// A move of a project's store. Each is safe to interrupt, and is finished by running it again.
#[doc(hidden)]
pub struct Migration<'a> {
    pub start: &'a Path,
    pub actor: Actor,
    /// Without it, the one that is set or saved.
    pub url: Option<String>,
    /// The project's name in the database.
    pub name: Option<String>,
    /// Save the URL even though it is in the environment.
    pub save: bool,
}

impl std::fmt::Debug for Migration<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Migration").field("start", &self.start).finish_non_exhaustive()
    }
}

impl Migration<'_> {
    fn url(&self) -> Result<String> {
        let mut url = self.url.clone();
        if url.is_none() {
            let project = Project::find(self.start)?;
            let id = project.store().map(|_| Mover::new(&project)?.id()).transpose()?.flatten();
            url = find_url(id.as_deref())?;
        }
        let url = url.ok_or_else(|| {
            Error::invalid("no database is named", format!("Give its URL, or set {URL_VARIABLE}."))
        })?;
        Mover::check_url(&url).map(|()| url)
    }

    /// Moves the store to PostgreSQL.
    pub fn to_database(&self) -> Result<Moved> {
        let (url, project) = (self.url()?, Project::find(self.start)?);
        let moved = Mover::new(&project)?.to_database(&url, self.name.as_deref())?;
        self.finish(&project, moved, Some(&url), "Move the store to PostgreSQL")
    }

    /// Makes this machine's store, which need not exist yet, a copy of one that is in PostgreSQL.
    pub fn join(&self) -> Result<Moved> {
        let (url, project) = (self.url()?, Project::find(self.start)?);
        if project.store().is_none() {
            crate::init(self.start, &self.actor, false)?;
        }
        let own = Store::open(self.start, self.actor.clone())?;
        let own = (own.backend_name() == "files").then(|| own.run(Export::new())).transpose()?;
        let mut moved = Mover::new(&project)?.join(&url, self.name.as_deref())?;
        if let Some(own) = own.filter(|own| moved.left_behind > 0 && own.text.lines().count() > 1) {
            let folder = project.required_store()?.join("set-aside");
            let paths = (1..).map(|number| folder.join(format!("before-join-{number}.jsonl")));
            let path = paths.into_iter().find(|path| !path.exists()).unwrap_or_default();
            internal::own::create_folder(&folder)?;
            internal::own::replace_durably(&path, own.text.as_bytes())?;
            moved.notes.push(format!(
                "The board that was here is set aside. `calc import {}` adds it to the shared one.",
                path.display()
            ));
        }
        self.finish(&project, moved, Some(&url), "Join the store in PostgreSQL")
    }

    /// Moves the store back to files. With `force` the server is not asked, and so is not sealed.
    pub fn to_files(&self, force: bool) -> Result<Moved> {
        let project = Project::find(self.start)?;
        let mover = Mover::new(&project)?;
        let mut moved = if force { mover.abandon_database()? } else { mover.to_files(url_of)? };
        if force && moved.changed {
            let store = Store::open(self.start, self.actor.clone())?;
            store.settle_after_restore(true)?;
            moved.notes.push(
                "The server was not asked, and is not sealed. What this machine had not yet read \
                 is not here, so new ids skip ahead. Locks are void."
                    .to_owned(),
            );
        }
        self.finish(&project, moved, None, "Move the store to files")
    }

    fn finish(
        &self,
        project: &Project,
        mut moved: Moved,
        url: Option<&str>,
        subject: &str,
    ) -> Result<Moved> {
        let mut builder = Store::builder(self.actor.clone());
        if let Some((url, id)) = url.zip(moved.id.as_deref()) {
            builder = builder.database_url(url);
            moved.notes.extend(self.remember(id, url));
        }
        let store = builder.open(self.start)?;
        store.run(ShowObjective::new())?;
        moved.notes.extend(store.take_warnings());
        // A restore from an earlier snapshot would bring back the old `store.json`.
        if let Err(error) = snapshot::take(project.root(), self.actor.name(), subject) {
            moved.notes.push(format!("No snapshot could be taken: {error}."));
        }
        Ok(moved)
    }

    /// Saves the URL, unless the user keeps it in the environment, and says what became of it.
    fn remember(&self, id: &str, url: &str) -> Vec<String> {
        let is_set = variable(URL_VARIABLE).map(|set| set.trim() == url.trim());
        let note = match is_set {
            Some(true) if !self.save => format!(
                "The URL is in {URL_VARIABLE}, which Codex keeps from its MCP server. \
                 `calc join --save` saves it in your config folder."
            ),
            None if self.url.is_none() => return Vec::new(),
            _ => match save_url(id, url) {
                Ok(path) => format!("The URL is saved in {}, for you alone.", path.display()),
                Err(error) => format!("The URL is not saved, so set {URL_VARIABLE}: {error}."),
            },
        };
        let outranked = (is_set == Some(false))
            .then(|| format!("{URL_VARIABLE} is set to another URL, and comes first. Unset it."));
        [note].into_iter().chain(outranked).collect()
    }
}
