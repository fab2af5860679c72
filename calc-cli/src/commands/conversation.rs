//! The recorded sessions of the agents.

use calc_core::internal::counted;
use calc_core::{ForgetSessions, ListSessions, Result, ShowSession};
use calc_runtime::app::ImportSessions;
use clap::Subcommand;

use super::Rows;
use crate::context::Context;
use crate::progress;

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// List the sessions recorded on this machine, the latest first
    List {
        /// Only those of this agent
        #[arg(long, value_name = "AGENT")]
        agent: Option<String>,
        #[command(flatten)]
        rows: Rows,
    },
    /// Show a session's recap, or its turns
    Show {
        id: String,
        /// Show a page of turns, starting with this one
        #[arg(long, value_name = "N")]
        turn: Option<u64>,
        /// Show at most this many turns [default: as many as fit in a page]
        #[arg(long, short = 'n', value_name = "N")]
        limit: Option<u32>,
    },
    /// Delete sessions from this machine, for good
    Forget {
        #[arg(required = true, value_name = "ID")]
        ids: Vec<String>,
    },
    /// Record this project's earlier sessions, from the agent CLIs' own transcripts
    Import {
        /// Only count them
        #[arg(long)]
        dry_run: bool,
    },
}

impl Command {
    pub fn run(self, context: &Context) -> Result<()> {
        match self {
            Self::List { agent, rows } => {
                let mut list = ListSessions::new().all(rows.all);
                (list.agent, list.limit) = (agent, rows.limit);
                context.run(list)
            }
            Self::Show { id, turn, limit } => {
                let mut show = ShowSession::new(id);
                (show.turn, show.limit) = (turn, limit);
                context.paged().run(show)
            }
            Self::Forget { ids } => context.run_with(ForgetSessions::new(ids), |forgotten| {
                let ids: Vec<&str> =
                    forgotten.sessions.iter().map(|session| session.id.as_str()).collect();
                format!("Forgot {}. The agent CLIs' own transcripts are untouched.", ids.join(", "))
            }),
            Self::Import { dry_run } => {
                let (app, import) = (context.app()?, ImportSessions { dry_run });
                let step = |done, total| progress::step("reading transcripts", done, total);
                let report = progress::during("looking for transcripts", || {
                    app.import_sessions_reporting(&import, &step)
                })?;
                context.print_with(&report, |report| {
                    let verb = if dry_run { "Would import" } else { "Imported" };
                    let left = [
                        (report.skipped, "recorded already, forgotten or too old"),
                        (report.empty, "with nothing readable in them"),
                    ];
                    let left = left.iter().filter(|(count, _)| *count > 0);
                    let left: String =
                        left.map(|(count, why)| format!(" Left out {count} {why}.")).collect();
                    format!("{verb} {}.{left}", counted(report.imported, "session"))
                })
            }
        }
    }
}
