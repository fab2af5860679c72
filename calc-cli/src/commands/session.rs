//! Check-in, check-out, the digest, the log and the objective.

use calc_core::{
    BuildDigest, CheckIn, CheckOut, PinInDigest, Result, SetObjective, ShowLog, ShowObjective,
};
use clap::{Args, Subcommand};

use super::{Rows, When};
use crate::context::Context;
use crate::text::{Text, read_optional};

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Announce yourself and get briefed
    Checkin {
        /// Include the charter even if you have had it
        #[arg(long)]
        charter: bool,
        /// The most bytes to print [default: 9000]
        #[arg(long, value_name = "BYTES")]
        budget: Option<u32>,
    },
    /// Log what was done and what is next, and release your locks
    Checkout(Checkout),
    /// Show what a fresh agent needs, most important first
    Digest {
        /// The most bytes to print [default: 9000]
        #[arg(long, value_name = "BYTES")]
        budget: Option<u32>,
        /// How far back handoffs, discoveries and events go [default: 24h, and any age for handoffs]
        #[arg(long, value_name = "TIME")]
        since: Option<When>,
        /// Summarise one day instead: 2026-4-2, today or yesterday
        #[arg(long, value_name = "DATE", conflicts_with = "since")]
        day: Option<String>,
        /// Add a section of your own: a heading, then one item a line
        #[arg(long = "section", value_name = "TEXT", allow_hyphen_values = true)]
        sections: Vec<Text>,
        /// Instead, pin a decision or a memory, so that every digest shows it first
        #[arg(long, value_name = "ID", conflicts_with_all = ["budget", "since", "day", "sections"])]
        pin: Option<String>,
        /// Instead, remove a pin
        #[arg(long, value_name = "ID", conflicts_with_all = ["budget", "since", "day", "sections", "pin"])]
        unpin: Option<String>,
    },
    /// Show the latest handoffs
    Log {
        /// Only those about this task
        #[arg(long, value_name = "ID")]
        task: Option<String>,
        #[command(flatten)]
        rows: Rows,
    },
    /// Show the objective, or set it
    Objective {
        #[arg(allow_hyphen_values = true)]
        text: Option<Text>,
    },
}

#[derive(Debug, Args)]
pub struct Checkout {
    /// What was done
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    summary: Text,
    /// What is next
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    next: Option<Text>,
    /// Who should do it
    #[arg(long, value_name = "AGENT")]
    to: Option<String>,
    /// A commit that holds the work
    #[arg(long, value_name = "REV")]
    commit: Option<String>,
    /// A file that was written; its size and hash are recorded
    #[arg(long, value_name = "PATH")]
    wrote: Vec<String>,
    /// A decision to record, as "what because why"
    #[arg(long = "decision", value_name = "TEXT", allow_hyphen_values = true)]
    decisions: Vec<Text>,
}

fn read_all(texts: Vec<Text>) -> Result<Vec<String>> {
    texts.into_iter().map(Text::read).collect()
}

impl Command {
    pub fn run(self, context: &Context) -> Result<()> {
        match self {
            Self::Checkin { charter, budget } => {
                let mut checkin = CheckIn::new().charter(charter);
                checkin.budget = budget;
                context.run_with(checkin, |briefing| briefing.text.clone())
            }
            Self::Checkout(checkout) => checkout.run(context),
            Self::Digest { pin: Some(id), .. } => context.run(PinInDigest::new(id)),
            Self::Digest { unpin: Some(id), .. } => context.run(PinInDigest::new(id).unpin(true)),
            Self::Digest { budget, since, day, sections, .. } => {
                let mut digest = BuildDigest::new().sections(read_all(sections)?);
                let since = since.map(|when| when.span_ago(context)).transpose()?;
                (digest.budget, digest.since, digest.day) = (budget, since, day);
                context.run_with(digest, |digest| digest.text.clone())
            }
            Self::Log { task, rows } => {
                let mut log = ShowLog::new().all(rows.all);
                (log.task, log.limit) = (task, rows.limit);
                context.paged().run(log)
            }
            Self::Objective { text: Some(text) } => context.run(SetObjective::new(text.read()?)),
            Self::Objective { text: None } => context.run(ShowObjective::new()),
        }
    }
}

impl Checkout {
    fn run(self, context: &Context) -> Result<()> {
        let mut checkout = CheckOut::new(self.summary.read()?)
            .wrote(self.wrote)
            .decisions(read_all(self.decisions)?);
        (checkout.next, checkout.to, checkout.commit) =
            (read_optional(self.next)?, self.to, self.commit);
        context.run(checkout)
    }
}
