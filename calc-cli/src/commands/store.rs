//! Setting up, checking and moving the store itself.

use std::path::PathBuf;

use calc_core::internal::create_folder;
use calc_core::{DismissConcern, Doctor, Error, ErrorCode, Export, Result};
use calc_runtime::Initialized;
use clap::Subcommand;

use crate::context::Context;
use crate::render::{Render, lines};
use crate::{output, progress};

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Create the project's store, or restore a deleted one; safe to repeat
    Init {
        /// A folder of the project [default: here]
        path: Option<PathBuf>,
        /// Say what would be made, and change nothing
        #[arg(long)]
        check: bool,
    },
    /// Check the store, and repair what is safe to repair
    Doctor {
        /// Also set damaged lines of the journal aside, and put back missing files
        #[arg(long)]
        fix: bool,
    },
    /// Take an edit that was not applied, such as H-001, off Needs Human
    Dismiss { id: String },
    /// Bring in another board, log or decision file: all of it or nothing, and nothing twice
    Import(super::import::Arguments),
    /// Print the whole store as JSON lines, which `calc import` reads back
    Export,
}

impl Command {
    pub fn run(self, context: &Context) -> Result<()> {
        match self {
            Self::Init { path, check } => init(context, path, check),
            Self::Doctor { fix } => doctor(context, fix),
            Self::Dismiss { id } => context.run_with(DismissConcern::new(id), |concern| {
                format!("{} is dismissed.", concern.id)
            }),
            Self::Import(arguments) => arguments.run(context),
            Self::Export => {
                let exported = context.app()?.run(Export::new())?;
                if context.is_json() {
                    output::print_json(&exported)
                } else {
                    output::print_json_text(&exported.text)
                }
            }
        }
    }
}

fn init(context: &Context, path: Option<PathBuf>, check: bool) -> Result<()> {
    let start = context.folder().join(path.unwrap_or_default());
    if !start.exists() && context.folder().is_dir() {
        if check {
            let plan = serde_json::json!({ "path": start.join(".context"), "created": [start] });
            return context.print_with(&plan, |_| {
                format!("Would create {}, with a store in it.", start.display())
            });
        }
        create_folder(&start)?;
    }
    let done = calc_runtime::init(&start, &context.actor(), check)?;
    if !check {
        calc_runtime::app::projects::remember(&start);
    }
    context.print_with(&done, |done: &Initialized| {
        let path = done.path.display();
        let made = lines(done.created.iter().map(|made| format!("  {made}")));
        let headline = match (made.is_empty(), check) {
            (true, _) if done.restored_from.is_some() => String::new(),
            (true, _) => format!("The store in {path} is complete; nothing to do.\n"),
            (false, true) => format!("Would create, for the store in {path}:\n{made}"),
            (false, false) if done.synced_from.is_some() => format!("Created, for the store in {path}:\n{made}"),
            (false, false) => format!("Created, for the store in {path}:\n{made}Next: `calc objective TEXT`, then `calc task add TITLE`.\n"),
        };
        headline + &lines(&done.notes)
    })
}

fn doctor(context: &Context, fix: bool) -> Result<()> {
    let check = || context.app()?.run(Doctor::new().fix(fix));
    let mut health = progress::during("checking the store", check)?;
    let project = calc_core::Project::find(context.folder())?;
    health.extend(calc_runtime::check_repository(context.store()?, &project, fix)?);
    health.extend(calc_runtime::check_agent_clis(&project));
    health.extend(context.app()?.check_notices());
    health.extend([calc_runtime::check_recording(context.store()?)]);
    let Some(failed) = health.checks.iter().find(|check| !check.ok) else {
        return context.print(&health);
    };
    let code = if failed.name == "journal" { ErrorCode::Damaged } else { ErrorCode::System };
    let error =
        Error::new(code, format!("the check of the {} failed", failed.name), &failed.detail);
    context.print_failed(&health, Render::render, &error)
}
