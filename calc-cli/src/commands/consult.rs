//! `calc consult`.

use std::time::Duration;

use calc_core::{Error, ErrorCode, Result, Span};
use calc_runtime::{AnswerOutcome, Consult, Consultation, Progress};

use super::orchestrate::catch_signals;
use super::parse;
use crate::context::Context;
use crate::render::Render;
use crate::text::Text;
use crate::{output, progress};

/// How often a log is told who has not answered.
const LOG_EVERY: Duration = Duration::from_secs(30);

#[derive(Debug, clap::Args)]
#[command(override_usage = "calc consult [OPTIONS] [AGENT]... <TEXT>")]
pub struct Command {
    /// The agents, and then the question; with no agent, every other one that is available is asked
    #[arg(value_name = "TEXT", required_unless_present = "serve")]
    words: Vec<String>,
    /// Show them what is uncommitted, or else the commits that this branch adds
    #[arg(long)]
    diff: bool,
    /// Show them all that has changed since this commit
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// Show them a file; repeat it for more
    #[arg(long = "file", value_name = "PATH")]
    files: Vec<String>,
    /// Show them a task, with its work so far
    #[arg(long, value_name = "ID")]
    task: Option<String>,
    /// Continue an earlier consultation, by default with the same agents
    #[arg(long, alias = "in-reply-to", value_name = "ID")]
    follow_up: Option<String>,
    /// How long each may take [default: from agents.yaml, or 10m]
    #[arg(long, value_name = "DURATION", value_parser = parse::<Span>)]
    timeout: Option<Span>,
    /// Consult on behalf of agents in sandboxes
    #[arg(long, hide = true)]
    serve: bool,
}

impl Command {
    pub fn run(mut self, context: &Context) -> Result<()> {
        if self.serve {
            return calc_runtime::serve_consultations(context.folder());
        }
        let (app, question) = (context.app()?, self.words.pop().unwrap_or_default());
        if app.store().config().agents().any(|(name, _)| name.eq_ignore_ascii_case(&question)) {
            let hint =
                format!("Put it last, in quotes: `calc consult {question} \"Is this safe?\"`.");
            return Err(Error::invalid("there is no question", hint));
        }
        let mut consult =
            Consult::new(if question == "-" { Text::stdin().read()? } else { question });
        (consult.agents, consult.files, consult.task) = (self.words, self.files, self.task);
        (consult.diff, consult.base) = (self.diff, self.base);
        (consult.follow_up, consult.timeout) = (self.follow_up, self.timeout);

        let is_interrupted = catch_signals()?;
        let app = app.map_store(|store| store.interruptible(is_interrupted));
        let mut seen = Consultation::default();
        let printed = progress::logged("consulting", LOG_EVERY, || {
            app.consult(
                &consult,
                &mut |news| show(&news, &mut seen, !context.is_json()),
                &mut |done| {
                    output::require_reader()?;
                    print_end(context, done)
                },
            )
        });
        printed.map(drop)
    }
}

/// The answers themselves were printed as they came.
fn print_end(context: &Context, consultation: &Consultation) -> Result<()> {
    let id = &consultation.id;
    let all = |outcome| consultation.answers.iter().all(|answer| answer.outcome == outcome);
    if consultation.answers.iter().any(|answer| answer.outcome == AnswerOutcome::Answered) {
        return context.print_with(consultation, |_| {
            format!("This is {id}. To ask more: calc consult --follow-up {id} TEXT")
        });
    }
    let error = match all(AnswerOutcome::TimedOut) {
        true => Error::new(ErrorCode::TimedOut, "nobody answered in time", "Raise --timeout."),
        false => Error::new(ErrorCode::System, "nobody answered", "Each agent's reason is above."),
    };
    context.print_failed(consultation, |_| String::new(), &error)
}

/// Answers go to stdout as they come, and progress to stderr.
fn show(news: &Progress, seen: &mut Consultation, prints_answers: bool) {
    seen.follow(news);
    let awaited = seen.awaited().join(", ");
    if !awaited.is_empty() {
        progress::step(&format!("waiting for {awaited}"), 0, 0);
    }
    match news {
        Progress::Started(started) => output::tell(&started.id, &format!("asking {awaited}")),
        // If this fails, so does the last line, and the answers stay in the inbox.
        Progress::Answered(answer) if prints_answers => _ = output::print(&answer.render()),
        Progress::Answered(_) | Progress::Waiting => {}
    }
}
