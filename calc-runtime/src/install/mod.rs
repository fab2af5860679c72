//! Wiring the agent CLIs into a project's store, and taking that out again.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use calc_core::internal::{FileUpdate, INSTRUCTION_FILES, create_folder, plan_instructions};
use calc_core::{Error, Project, Result, Workspace};
use serde::Serialize;

use crate::AgentCli;
use crate::agents::HookLookup;
use crate::agents::settings::{Request, SettingsFile};
use crate::presence::{load, save};

mod check;
mod origin;

pub use check::{check_agent_clis, check_recording};
pub(crate) use check::{has_hooks, last_hook};

use origin::Origin;

type Origins = BTreeMap<String, Origin>;

const BLOCK: &str = "protocol";
const INSTRUCTIONS: &str = include_str!("instructions.md");

/// A change to one file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct FileChange {
    /// From the top of the checkout.
    pub path: String,
    /// The change, as a unified diff.
    pub diff: String,
    #[serde(skip)]
    before: Option<String>,
    /// `None` removes the file.
    #[serde(skip)]
    after: Option<String>,
}

/// What an install or an uninstall would change. Nothing does until it is applied.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Installation {
    /// The CLIs that it is for.
    pub clis: Vec<AgentCli>,
    /// Empty if all is as it should be.
    pub changes: Vec<FileChange>,
    /// What the user must still do, such as approve the hooks.
    pub next_steps: Vec<String>,
    #[serde(skip)]
    project: Project,
    #[serde(skip)]
    is_install: bool,
}

impl Installation {
    /// Plans an install. With no CLI named, it is for those that are found, or for all if none of
    /// those can be set up.
    pub fn install(project: &Project, named: &[AgentCli]) -> Result<Self> {
        let is_found = |cli: &AgentCli| {
            which::which(cli.as_str()).is_ok()
                || project.checkout().join(cli.adapter().project_folder()).is_dir()
        };
        let mut found: Vec<AgentCli> = AgentCli::ALL.iter().copied().filter(is_found).collect();
        if found.iter().all(|cli| why_skipped(project, *cli).is_some()) {
            found.clear();
        }
        let mut plan = Self::new(project, if named.is_empty() { &found } else { named }, true)?;
        let mut updates = plan.settings(&[])?;
        updates.extend(plan.instructions(Some(INSTRUCTIONS))?);
        plan.changes = updates.into_iter().map(|update| change(update, false)).collect();
        plan.next_steps.extend(plan.clis.iter().map(|cli| approval_steps(*cli)));
        for adapter in plan.clis.iter().map(|cli| cli.adapter()) {
            if project.checkout() != project.root()
                && adapter.hook_lookup() == HookLookup::MainCheckout
            {
                let (title, root) = (adapter.title(), project.root().display());
                plan.next_steps.push(format!(
                    "{title} takes its hooks from the main checkout: run `calc install` in {root} too."
                ));
            }
        }
        plan.next_steps.extend(check::path_fault());
        Ok(plan)
    }

    /// Plans an uninstall, by default for every CLI. The store is left as it is.
    pub fn uninstall(project: &Project, named: &[AgentCli]) -> Result<Self> {
        let mut plan = Self::new(project, named, false)?;
        let stays = |cli: &AgentCli| !plan.clis.contains(cli) && has_hooks(project, *cli);
        let staying: Vec<AgentCli> = AgentCli::ALL.iter().copied().filter(stays).collect();
        let mut updates = plan.settings(&staying)?;
        if staying.is_empty() {
            updates.extend(plan.instructions(None)?);
        }
        let origins: Origins = plan.record().and_then(|record| load(&record)).unwrap_or_default();
        for mut update in updates {
            let (origin, current) =
                (origins.get(&update.path), update.before.as_deref().unwrap_or_default());
            let left: String = update.after.split_whitespace().collect();
            let removes = match origin {
                Some(Origin::Created) => matches!(&*left, "" | "{}" | "@AGENTS.md"),
                Some(Origin::Changed { .. }) => false,
                None => matches!(&*left, "" | "{}"),
            };
            if let Some(text) = origin.and_then(|origin| origin.restore(current, &update.after)) {
                update.after = text;
            }
            plan.changes.push(change(update, removes));
        }
        Ok(plan)
    }

    /// Leaves out each CLI whose settings are outside the project, and refuses if that leaves none.
    fn new(project: &Project, meant: &[AgentCli], is_install: bool) -> Result<Self> {
        let (mut clis, mut next_steps) = (Vec::new(), Vec::new());
        for cli in AgentCli::ALL.iter().filter(|cli| meant.is_empty() || meant.contains(cli)) {
            match why_skipped(project, *cli) {
                Some(why) => next_steps.push(why),
                None => clis.push(*cli),
            }
        }
        if clis.is_empty() {
            return Err(Error::invalid(next_steps.join(" "), "Nothing was changed."));
        }
        Ok(Self { clis, changes: Vec::new(), next_steps, project: project.clone(), is_install })
    }

    fn instructions(&mut self, body: Option<&str>) -> Result<Vec<FileUpdate>> {
        let (outside, inside): (Vec<_>, Vec<_>) =
            INSTRUCTION_FILES.into_iter().partition(|file| is_outside(&self.project, file));
        let skipped = |file| format!("{file} was skipped: it links outside the project.");
        self.next_steps.extend(outside.into_iter().map(skipped));
        plan_instructions(&self.project, &inside, BLOCK, body)
    }

    /// A file that CLIs share is edited once, and not at all if one of `staying` needs it.
    fn settings(&self, staying: &[AgentCli]) -> Result<Vec<FileUpdate>> {
        let needed = staying.iter().flat_map(|cli| cli.adapter().settings_files());
        let (mut updates, mut seen) = (Vec::new(), BTreeSet::from_iter(needed.map(|it| it.path)));
        for cli in &self.clis {
            let files = cli.adapter().settings_files().iter();
            for SettingsFile { path: name, edit } in files.filter(|file| seen.insert(file.path)) {
                let path = self.project.locate_from_root(name)?.path;
                let before = read(&self.project, name)?;
                let text = before.as_deref().unwrap_or_default();
                let (mark, body) = text.split_at(if text.starts_with('\u{FEFF}') { 3 } else { 0 });
                let request =
                    Request { cli: *cli, wanted: self.is_install, project: &self.project };
                let after = edit(body, &request).map_err(|fault| {
                    let hint = "Correct that and try again. Nothing was changed.";
                    Error::invalid(format!("{name}, {fault}"), hint)
                })?;
                if after != body {
                    let mark = if after.is_empty() { "" } else { mark };
                    updates.push(FileUpdate { path, after: format!("{mark}{after}"), before });
                }
            }
        }
        Ok(updates)
    }

    /// Where the origins of the files that were changed are kept.
    fn record(&self) -> Option<PathBuf> {
        let checkout = self.project.worktree().map(|name| format!("worktree-{name}"));
        Some(
            self.project
                .store()?
                .join(format!("local/install/{}.json", checkout.as_deref().unwrap_or("main"))),
        )
    }

    /// Makes the changes.
    pub fn apply(&self) -> Result<()> {
        for change in &self.changes {
            if read(&self.project, &change.path)? != change.before {
                return Err(Error::invalid(
                    format!("{} has just changed", change.path),
                    "Try again. Nothing was changed.",
                ));
            }
        }
        if let Some(record) = self.record().filter(|_| !self.changes.is_empty()) {
            let mut origins: Origins = load(&record).unwrap_or_default();
            for FileChange { path, before, after, .. } in &self.changes {
                let origin = after.as_ref().map(|after| Origin::of(before.as_deref(), after));
                match origin.filter(|_| self.is_install) {
                    Some(origin) if before.is_none() || !origins.contains_key(path) => {
                        drop(origins.insert(path.clone(), origin))
                    }
                    Some(_) => {}
                    None => drop(origins.remove(path)),
                }
            }
            save(&record, &origins)?;
        }
        self.changes.iter().try_for_each(|change| self.make(change))
    }

    fn make(&self, change: &FileChange) -> Result<()> {
        let path = self.project.checkout().join(&change.path);
        let folder = path.parent().unwrap_or(&path);
        if let Some(text) = &change.after {
            create_folder(folder)?;
            return self.project.write(&change.path, text.as_bytes());
        }
        std::fs::remove_file(&path).map_err(|cause| Error::io("remove", &path, &cause))?;
        for folder in folder.ancestors().take_while(|folder| *folder != self.project.checkout()) {
            // It stays if it holds anything else.
            let _ = std::fs::remove_dir(folder);
        }
        Ok(())
    }
}

fn is_outside(project: &Project, path: &str) -> bool {
    project.locate_from_root(path).is_ok_and(|place| !place.is_inside())
}

/// Settings that link outside the project may serve other projects too, so they are never changed.
fn why_skipped(project: &Project, cli: AgentCli) -> Option<String> {
    let adapter = cli.adapter();
    let file = adapter.settings_files().iter().find(|file| is_outside(project, file.path))?;
    Some(format!(
        "{} was skipped: {} links outside the project. Put a copy in place of the link, or start it with `calc run {cli}`.",
        adapter.title(),
        file.path
    ))
}

fn approval_steps(cli: AgentCli) -> String {
    format!("{}: {}", cli.adapter().title(), cli.adapter().approval_steps())
}

fn read(project: &Project, path: &str) -> Result<Option<String>> {
    project.read(path)?.map(String::from_utf8).transpose().map_err(|cause| {
        Error::invalid(format!("{path} is not UTF-8"), "Save it as UTF-8. Nothing was changed.")
            .caused_by(cause.utf8_error())
    })
}

fn change(update: FileUpdate, removes: bool) -> FileChange {
    let FileUpdate { path, before, after } = update;
    let after = (!removes).then_some(after);
    let name = |text: &Option<String>, side: &str| match text {
        Some(_) => format!("{side}/{path}"),
        None => "/dev/null".to_owned(),
    };
    let (old, new) = (before.as_deref().unwrap_or_default(), after.as_deref().unwrap_or_default());
    let mut options = diffy::DiffOptions::new();
    options.set_original_filename(name(&before, "a")).set_modified_filename(name(&after, "b"));
    let diff = if old == new { String::new() } else { options.create_patch(old, new).to_string() };
    FileChange { path, diff, before, after }
}
