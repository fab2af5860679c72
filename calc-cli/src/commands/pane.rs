//! `calc pane`.

use calc_core::{Error, ErrorCode, Result, SendMessage};
use calc_runtime::{Injection, PaneList, ScreenRules, Wake};
use clap::Subcommand;

use crate::context::Context;
use crate::render::lines;
use crate::render::message::receipt;
use crate::text::Text;

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Show each agent's pane, task and state
    List,
    /// Send a message and wake its recipient now; exits 3 if it could only be queued
    Inject {
        agent: String,
        #[arg(allow_hyphen_values = true)]
        text: Text,
    },
    /// Wake each idle agent that has mail or a task
    Wake,
    /// Say what state the screen on stdin shows
    Classify {
        /// claude, codex, gemini, copilot, opencode, or a CLI from the store's screens.yaml
        cli: String,
        /// The pane's title
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true, default_value = "")]
        title: String,
    },
    /// Print the built-in screen rules
    Rules,
}

impl Command {
    pub fn run(self, context: &Context) -> Result<()> {
        match self {
            Self::List => context.print_with(&context.app()?.panes()?.list()?, |list| match rows(list) {
                rows if rows.is_empty() => "No panes. An agent appears once a hook of `calc install` has fired in its terminal.".to_owned(),
                rows => rows,
            }),
            Self::Inject { agent, text } => {
                let injection = context.app()?.inject(SendMessage::new(agent, text.read()?))?;
                let Some(wake) = injection.wakes.iter().find(|wake| !wake.woken) else {
                    return context.print_with(&injection, injected);
                };
                let hint = format!("{} stays queued; do not send it again.", injection.message.id);
                let error = Error::new(ErrorCode::Refused, wake.summary().trim_end_matches('.'), hint);
                context.print_failed(&injection, |injection| receipt(&injection.message), &error)
            }
            Self::Wake => {
                let wakes = context.app()?.wake_now()?;
                context.print_with(&serde_json::json!({ "wakes": wakes }), |_| match wakes.is_empty() {
                    true => "Nobody has anything new.".to_owned(),
                    false => lines(wakes.iter().map(Wake::summary)),
                })
            }
            Self::Classify { cli, title } => {
                let rules = ScreenRules::of(context.folder())?;
                let reading = rules.classify(&cli, &Text::stdin().read()?, &title)?;
                context.print_with(&reading, |reading| {
                    let limit = reading.limit.iter().map(|notice| format!("usage limit: {notice}"));
                    lines([reading.state.to_string()].into_iter().chain(limit))
                })
            }
            Self::Rules => {
                let text = ScreenRules::built_in_text();
                context.print_with(&serde_json::json!({ "text": text }), |_| text.to_owned())
            }
        }
    }
}

fn rows(list: &PaneList) -> String {
    lines(list.panes.iter().map(|pane| match &pane.unreachable {
        Some(why) => format!("{}; out of reach: {why}", pane.summary()),
        None => pane.summary(),
    }))
}

fn injected(injection: &Injection) -> String {
    receipt(&injection.message) + &lines(injection.wakes.iter().map(Wake::summary))
}

/// The message is stored either way, so a pane that cannot be woken is no failure.
pub fn send_urgently(context: &Context, message: SendMessage) -> Result<()> {
    context.print_with(&context.app()?.inject(message)?, injected)
}
