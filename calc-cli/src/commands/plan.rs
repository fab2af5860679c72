//! `calc plan`.

use calc_core::{AcceptPlan, Error, Result, ShowPlan, StartPlan};
use clap::{Args, Subcommand};

use crate::context::Context;
use crate::render::plan;

const USAGE: &str = "calc plan [OPTIONS] <FILE>\n       calc plan <COMMAND>";

#[derive(Debug, Args)]
#[command(subcommand_negates_reqs = true, arg_required_else_help = true, override_usage = USAGE)]
pub struct Command {
    #[command(subcommand)]
    step: Option<Step>,
    /// The document to break down, such as PRD.md
    #[arg(value_name = "FILE", required = true)]
    document: Option<String>,
    /// The agent that should write the plan, or `auto`
    #[arg(long, value_name = "AGENT", requires = "document")]
    to: Option<String>,
    /// A task that must close first, such as the one that writes the document
    #[arg(long, value_name = "ID", requires = "document")]
    after: Vec<String>,
}

#[derive(Debug, Subcommand)]
enum Step {
    /// Print a plan's tasks as they would be queued, and anything that is wrong with it
    Show {
        /// The planning task, or the plan's file
        id: String,
    },
    /// Queue the tasks of a reviewed plan, as its file now stands
    Accept {
        /// The planning task, or the plan's file
        id: String,
        /// Accept it despite its problems
        #[arg(long)]
        force: bool,
    },
}

impl Command {
    pub fn run(self, context: &Context) -> Result<()> {
        match self.step {
            Some(_) if self.document.is_some() => Err(Error::invalid(
                "a document cannot be named before `show` or `accept`",
                "Run `calc plan FILE`, `calc plan show ID` or `calc plan accept ID`.",
            )),
            Some(Step::Show { id }) => context.run(ShowPlan::new(id)),
            Some(Step::Accept { id, force }) => {
                context.run_with(AcceptPlan::new(id).force(force), plan::accepted)
            }
            None => {
                let mut start = StartPlan::new(self.document.unwrap_or_default()).after(self.after);
                start.to = self.to;
                context.run_with(start, plan::started)
            }
        }
    }
}
