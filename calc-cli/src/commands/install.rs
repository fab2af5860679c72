//! Wiring the agent CLIs into the store.

use calc_core::internal::counted;
use calc_core::{Project, Result};
use calc_runtime::app::ImportSessions;
use calc_runtime::{AgentCli, Installation};
use clap::{Args, Subcommand};

use super::parse;
use crate::context::Context;
use crate::output;
use crate::render::{lines, style};

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Give this project's agent CLIs their hooks, MCP server and instructions; safe to repeat
    Install(Choice),
    /// Take out what `install` put in; the store stays
    Uninstall(Choice),
}

#[derive(Debug, Args)]
pub struct Choice {
    /// claude, codex, gemini, copilot or opencode [default: all that are found]
    #[arg(value_name = "CLI", value_parser = parse::<AgentCli>)]
    clis: Vec<AgentCli>,
    /// Show the diff, and change nothing
    #[arg(long)]
    check: bool,
}

impl Command {
    pub fn run(self, context: &Context) -> Result<()> {
        let project = Project::find(context.folder())?;
        let (plan, check, verb) = match &self {
            Self::Install(choice) => {
                (Installation::install(&project, &choice.clis)?, choice.check, "installed")
            }
            Self::Uninstall(choice) => {
                (Installation::uninstall(&project, &choice.clis)?, choice.check, "uninstalled")
            }
        };
        if matches!(self, Self::Install(_)) && project.store().is_none() {
            let store = calc_runtime::init(context.folder(), &context.actor(), check)?;
            let made = if check { "would create" } else { "created" };
            output::tell("calc", &format!("{made} the store in {}", store.path.display()));
            store.notes.iter().for_each(|note| output::tell("calc", note));
        }
        if !check {
            plan.apply()?;
        }
        let recording = if matches!(self, Self::Install(_)) && !check {
            recording_notice(context)
        } else {
            String::new()
        };
        context.print_with(&plan, |plan| {
            let clis = plan.clis.iter().map(|cli| cli.as_str()).collect::<Vec<_>>().join(", ");
            let changed = lines(plan.changes.iter().map(|change| format!("  {}", change.path)));
            let steps = lines(plan.next_steps.iter().map(|step| format!("  {step}")));
            let steps = if steps.is_empty() {
                steps
            } else {
                format!("Left to you:\n{steps}`calc doctor` shows whether the hooks have fired.\n")
            };
            match (plan.changes.is_empty(), check) {
                (true, _) => format!("CALC is already {verb} for {clis}.\n{recording}{steps}"),
                (false, true) => {
                    plan.changes.iter().map(|change| style::diff(&change.diff)).collect()
                }
                (false, false) => {
                    format!("CALC is {verb} for {clis}. Changed:\n{changed}{recording}{steps}")
                }
            }
        })
    }
}

/// Says that conversations are recorded, and how many earlier ones there are. Nothing if they are not.
fn recording_notice(context: &Context) -> String {
    let Ok(found) =
        context.app().and_then(|app| app.import_sessions(&ImportSessions { dry_run: true }))
    else {
        return String::new();
    };
    let notice = "From now on, your conversations with these agents are recorded on this machine, and shown\n\
        to the other vendors' agents in this project, which sends them to those vendors' models.\n\
        To turn that off, put `capture: {enabled: false}` in the store's agents.yaml.\n";
    match found.imported {
        0 => format!("{notice}Found no earlier session of this project.\n"),
        count => format!(
            "{notice}Found {} of this project. To bring them in: calc session import\n",
            counted(count, "earlier session")
        ),
    }
}
