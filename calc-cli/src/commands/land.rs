//! `calc task land`.

use calc_core::{Error, Result};
use calc_runtime::LandTasks;
use clap::Args;

use super::orchestrate::catch_signals;
use crate::context::Context;
use crate::render::Render;
use crate::{output, progress, terminal};

#[derive(Debug, Args)]
pub struct Land {
    /// The tasks; any that they depend on land first
    #[arg(required_unless_present = "all")]
    id: Vec<String>,
    /// Land every task that is ready to, and carry on past one that fails
    #[arg(long, conflicts_with = "id")]
    all: bool,
    /// Say what would happen, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Make one commit for each task
    #[arg(long)]
    squash: bool,
}

impl Land {
    pub fn run(self, context: &Context) -> Result<()> {
        let mut options = LandTasks::default();
        (options.ids, options.all) = (self.id, self.all);
        (options.dry_run, options.squash) = (self.dry_run, self.squash);
        let should_stop = catch_signals()?;
        let report = context.app()?.without_key(|store| {
            let store = store.interruptible(should_stop);
            progress::during("landing", || {
                options.run_reporting(&store, context.folder(), &show_step)
            })
        })?;
        let mut json = serde_json::json!(report);
        // With one task named, the result is that task too.
        if let ([_], [], Some(last)) =
            (&options.ids[..], &report.not_landed[..], report.tasks.last())
        {
            for (name, value) in serde_json::json!(last).as_object().into_iter().flatten() {
                json[name] = value.clone();
            }
        }
        let Some(first) = report.not_landed.first().filter(|_| !report.dry_run) else {
            return context.print_with(&json, |_| report.render());
        };
        let ids: Vec<_> = report.not_landed.iter().map(|task| task.id.as_str()).collect();
        let error = match context.is_json() {
            true => first.error(),
            false => {
                let hint = "Take the step that is given for each, and land again.";
                Error::new(first.code, format!("not landed: {}", ids.join(", ")), hint)
            }
        };
        context.print_failed(&json, |_| report.render(), &error)
    }
}

fn show_step(step: &str) {
    match terminal::stderr().is_terminal() {
        true => progress::step(step, 0, 0),
        false => output::tell("calc", step),
    }
}
