//! Approving the commands in `agents.yaml`.

use std::io::IsTerminal;

use calc_core::internal::{HUMAN, counted};
use calc_core::{Error, ErrorCode, Project, Result};
use calc_runtime::{Guarded, Trust};
use serde_json::json;

use crate::context::Context;
use crate::output;
use crate::render::lines;

#[derive(Debug, clap::Args)]
pub struct Command {
    /// Approve without asking
    #[arg(long)]
    yes: bool,
    /// Withdraw every approval for this project
    #[arg(long, conflicts_with = "yes")]
    revoke: bool,
}

impl Command {
    pub fn run(self, context: &Context) -> Result<()> {
        let config = context.store()?.config();
        let trust = Trust::of(&Project::find(context.folder())?)?;
        if self.revoke {
            trust.revoke()?;
            return context.print_with(&json!({ "revoked": true }), |_| "Withdrawn.".to_owned());
        }
        Trust::require_person()?;
        let actor = context.actor();
        if config.agents().any(|(name, _)| name == actor.name() && name != HUMAN) {
            let message = format!("{} is an agent, and cannot approve commands", actor.name());
            return Err(Error::new(ErrorCode::Refused, message, "Run it as yourself."));
        }
        let mut pending = Guarded::all_in(&config);
        pending.retain(|guarded| !trust.allows(guarded));
        // Debug formatting shows invisible characters, which could hide a part of a command.
        let shown = lines(pending.iter().map(|one| format!("  {}: {:?}", one.setting, one.value)));
        if !pending.is_empty() && !self.yes {
            confirm(&shown)?;
        }
        pending.iter().try_for_each(|guarded| trust.approve(guarded))?;
        context.print_with(&json!({ "approved": pending }), |_| match pending.len() {
            0 => "Nothing waits for approval.".to_owned(),
            count => format!("Approved {}:\n{shown}", counted(count as u64, "value")),
        })
    }
}

fn confirm(shown: &str) -> Result<()> {
    output::tell(
        "calc",
        &format!(
            "these would run as you, outside any sandbox, or be sent the store's events:\n{shown}"
        ),
    );
    if std::io::stdin().is_terminal() && output::agrees("Approve them?") {
        return Ok(());
    }
    let hint = "Read them, then answer y at a terminal or run `calc trust --yes`.";
    Err(Error::new(ErrorCode::Refused, "nothing was approved", hint))
}
