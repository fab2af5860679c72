//! `calc review`.

use calc_core::{
    AddFinding, ApproveReview, RejectReview, RequestReview, Result, Severity, ShowReview, ShowTask,
    Task,
};
use clap::{Args, Subcommand};

use super::parse;
use super::task::{Submission, change};
use crate::context::Context;
use crate::render::task::outcome;
use crate::text::{Text, read_optional};

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Ask for a review of work that has no task, committed or not
    Request {
        #[arg(allow_hyphen_values = true)]
        title: Text,
        /// What it should achieve
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        body: Option<Text>,
        /// A tag, which may bring further stages
        #[arg(long = "tag", value_name = "TAG")]
        tags: Vec<String>,
        #[command(flatten)]
        work: Submission,
    },
    /// Show the task, its files and its diff at the pinned commit
    Show {
        id: String,
        /// The page of a large diff [default: 1, or all of it in a terminal and with --json]
        #[arg(long, value_name = "N")]
        page: Option<u32>,
        /// Print the whole diff, however large
        #[arg(long, conflicts_with = "page")]
        all: bool,
    },
    /// Record a finding
    Finding {
        id: String,
        /// blocker, major, minor or nit
        #[arg(long, value_parser = parse::<Severity>)]
        severity: Severity,
        /// Where it is, such as src/lib.rs:40
        #[arg(long)]
        location: String,
        /// What shows it
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        evidence: Text,
        /// What would mend it
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        fix: Text,
    },
    /// Approve the work; once every stage has, its task is done
    Approve(VerdictArgs),
    /// Return the work to its author with the findings
    Reject {
        #[command(flatten)]
        verdict: VerdictArgs,
        /// A criterion that is not met, by its number or its text; repeat it for more
        #[arg(long, value_name = "N", allow_hyphen_values = true)]
        unmet: Vec<String>,
    },
}

#[derive(Debug, Args)]
pub struct VerdictArgs {
    id: String,
    /// What was checked or must change, for the log
    #[arg(long, alias = "reason", value_name = "TEXT", allow_hyphen_values = true)]
    summary: Option<Text>,
}

impl Command {
    pub fn run(self, context: &Context) -> Result<()> {
        let summary = |text| Ok(read_optional(text)?.unwrap_or_default());
        match self {
            Self::Request { title, body, tags, work } => {
                let mut request = RequestReview::new(title.read()?).tags(tags).files(work.files);
                (request.commit, request.base, request.to) = (work.commit, work.base, work.to);
                (request.body, request.summary) =
                    (read_optional(body)?, read_optional(work.summary)?);
                change(context, request)
            }
            Self::Show { id, page, all } => {
                let mut show = ShowReview::new(id);
                let is_whole = all || context.is_json() || crate::terminal::stdout().is_terminal();
                show.page = page.or((!is_whole).then_some(1));
                context.paged().run(show)
            }
            Self::Finding { id, severity, location, evidence, fix } => {
                context.run(AddFinding::new(id, severity, location, evidence.read()?, fix.read()?))
            }
            Self::Approve(verdict) => print_verdict(
                context,
                &context
                    .app()?
                    .run(ApproveReview::new(verdict.id).summary(summary(verdict.summary)?))?,
            ),
            Self::Reject { verdict, unmet } => print_verdict(
                context,
                &context.app()?.run(
                    RejectReview::new(verdict.id).unmet(unmet).summary(summary(verdict.summary)?),
                )?,
            ),
        }
    }
}

/// A verdict matters for what it does to the work, so people are shown both tasks.
fn print_verdict(context: &Context, review: &Task) -> Result<()> {
    let work =
        review.review_of.as_ref().and_then(|id| context.app().ok()?.run(ShowTask::new(id)).ok());
    context.print_with(review, |review| {
        [Some(review), work.as_ref()].into_iter().flatten().map(outcome).collect()
    })
}
