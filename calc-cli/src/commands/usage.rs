//! `calc runs` and `calc usage`.

use std::time::Duration;

use calc_core::{Error, ErrorCode, ListRuns, Result, Run, ShowRun, ShowUsage};
use calc_runtime::{Orchestrator, RunStep};
use clap::Subcommand;
use serde_json::json;

use super::{Rows, When};
use crate::context::Context;
use crate::output;
use crate::render::usage as render;

const FOLLOW_POLL: Duration = Duration::from_millis(300);

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// List the orchestrator's runs, or read what one said and did
    Runs {
        /// The run to read, such as R-001
        #[arg(conflicts_with_all = ["task", "limit", "all"])]
        id: Option<String>,
        /// Keep reading until the run ends; with --json, a line for each step and then the run
        #[arg(long, short, requires = "id")]
        follow: bool,
        /// Only those of this task, each with the folder that has its output
        #[arg(long, value_name = "ID")]
        task: Option<String>,
        #[command(flatten)]
        rows: Rows,
    },
    /// Show the tokens and money that were used, by agent, task and day
    Usage {
        /// Only since this time, or for this long back
        #[arg(long, value_name = "TIME")]
        since: Option<When>,
        /// Only this agent
        #[arg(long)]
        agent: Option<String>,
        /// Only this task and its reviews
        #[arg(long, value_name = "ID")]
        task: Option<String>,
    },
}

impl Command {
    pub fn run(self, context: &Context) -> Result<()> {
        let orchestrator = || Orchestrator::new(context.store()?, context.folder());
        match self {
            Self::Runs { id: Some(id), follow, .. } => read(context, &orchestrator()?, &id, follow),
            Self::Runs { task, rows, .. } => {
                let (mut list, shows_output) = (ListRuns::new().all(rows.all), task.is_some());
                (list.task, list.limit) = (task, rows.limit);
                let (orchestrator, now) = (orchestrator()?, context.store()?.now()?);
                let output_of = |run: &_| orchestrator.output_of(run).filter(|_| shows_output);
                context.run_with(list, |list| render::runs(list, now, output_of))
            }
            Self::Usage { since, agent, task } => {
                let mut usage = ShowUsage::new();
                (usage.agent, usage.task) = (agent, task);
                usage.since = since.map(|when| when.ago(context)).transpose()?;
                context.run(usage)
            }
        }
    }
}

/// Moves `from` past the steps that there are so far, and returns them.
fn steps(orchestrator: &Orchestrator, run: &Run, from: &mut u64) -> Vec<RunStep> {
    let mut steps = Vec::new();
    while let Some(part) = orchestrator.transcript(run, *from).filter(|part| part.next != *from) {
        *from = part.next;
        steps.extend(part.steps);
    }
    steps
}

fn read(context: &Context, orchestrator: &Orchestrator, id: &str, follow: bool) -> Result<()> {
    let (app, mut from) = (context.app()?, 0);
    let mut run = app.run(ShowRun::new(id))?;
    if run.blind {
        let message = format!(
            "{} is the author's account of {}, whose review is still blind",
            run.id, run.task
        );
        let hint = format!("`calc review show {}` has the work itself.", run.task);
        return Err(Error::new(ErrorCode::Refused, message, hint));
    } else if orchestrator.output_of(&run).is_none() {
        app.warn(format!("the output of {} is not on this machine, or is no longer kept", run.id));
    }
    let ending = |run: &Run| Ok::<_, Error>(render::ending(run, context.store()?.now()?));
    if !follow {
        let (steps, ending) = (steps(orchestrator, &run, &mut from), ending(&run)?);
        let words = |_: &_| render::heading(&run) + &render::steps(&steps) + &ending;
        return context.paged().print_with(&json!({ "run": run, "steps": steps }), words);
    }
    if !context.is_json() {
        output::print(&render::heading(&run))?;
    }
    loop {
        for step in steps(orchestrator, &run, &mut from) {
            context.print_with(&json!({ "step": step }), |_| render::steps(&[step]))?;
        }
        if run.outcome.is_some() {
            let ending = ending(&run)?;
            return context.print_with(&json!({ "run": run }), |_| ending);
        }
        std::thread::sleep(FOLLOW_POLL);
        run = app.run(ShowRun::new(id))?;
        // Whoever watched the work being done has nothing left to be blind to.
        run.blind = false;
    }
}
