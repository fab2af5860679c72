//! `calc pane`, and the waking that other commands do.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use calc_core::{
    Error, ErrorCode, ListEvents, Result, SendMessage, ShowStatus, Span, Status, Store,
};
use calc_runtime::{Injection, PaneList, Panes, ScreenRules, Wake};
use clap::Subcommand;

use crate::context::Context;
use crate::output;
use crate::render::message::receipt;
use crate::render::{Render, lines};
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
        /// claude, codex, gemini, or a CLI from the store's screens.yaml
        cli: String,
        /// The pane's title
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true, default_value = "")]
        title: String,
    },
    /// Print the built-in screen rules
    Rules,
}

fn panes(context: &Context) -> Result<Panes> {
    Panes::new(context.store()?, context.folder())
}

impl Command {
    pub fn run(self, context: &Context) -> Result<()> {
        match self {
            Self::List => context.print_with(&panes(context)?.list()?, |list| match rows(list) {
                rows if rows.is_empty() => "No panes. An agent appears once a hook of `calc install` has fired in its terminal.".to_owned(),
                rows => rows,
            }),
            Self::Inject { agent, text } => {
                let injection = panes(context)?.inject(SendMessage::new(agent, text.read()?))?;
                let Some(wake) = injection.wakes.iter().find(|wake| !wake.woken) else {
                    return context.print_with(&injection, injected);
                };
                let hint = format!("{} stays queued; do not send it again.", injection.message.id);
                let error = Error::new(ErrorCode::Refused, wake.summary().trim_end_matches('.'), hint);
                context.print_failed(&injection, |injection| receipt(&injection.message), &error)
            }
            Self::Wake => {
                let wakes = panes(context)?.wake()?;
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
    context.print_with(&panes(context)?.inject(message)?, injected)
}

/// The panes, for a command that must work whatever is wrong with them.
pub fn at_a_glance(context: &Context) -> PaneList {
    let list = panes(context).and_then(|panes| panes.list());
    list.inspect_err(|error| {
        if error.code == ErrorCode::InvalidConfig {
            output::tell("warning", &error.message);
        }
    })
    .unwrap_or_default()
}

pub fn status(context: &Context) -> Result<()> {
    #[derive(serde::Serialize)]
    struct WithPanes {
        #[serde(flatten)]
        status: Status,
        #[serde(flatten)]
        panes: PaneList,
        bus: calc_runtime::bus::BusStatus,
    }
    let status = context.store()?.run(ShowStatus::new())?;
    let bus = super::bus::at_a_glance(context);
    context.print_with(&WithPanes { status, panes: at_a_glance(context), bus }, |both| {
        let panes = both.panes.panes.iter().map(|pane| format!("  {}", pane.summary()));
        let bus = both.bus.lines().into_iter().map(|line| format!("  {line}"));
        both.status.render()
            + &crate::render::section("Panes", panes)
            + &crate::render::section("Bus", bus)
    })
}

/// Runs a command that may give an idle agent something to do, and wakes that agent.
pub fn waking(context: &Context, command: impl FnOnce() -> Result<()>) -> Result<()> {
    command()?;
    if let Ok(panes) = panes(context) {
        wake(&panes, context.store()?);
    }
    Ok(())
}

/// Like `waking`, for a call that may go on to wait for the answer to its message.
pub fn waking_meanwhile<T>(
    store: &Store,
    folder: &Path,
    call: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let is_over = Arc::<AtomicBool>::default();
    let was_over = is_over.clone();
    let store = store.acting_as("script").interruptible(move || was_over.load(Ordering::Relaxed));
    let changes = ListEvents::new().after(store.run(ListEvents::new().limit(0))?.cursor).limit(1);
    let changes = changes.topics(["message.*", "task.*", "review.*"]);
    let panes = Panes::new(&store, folder)?;
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let page =
                store.run(changes.clone().wait(Span::minutes(1))).or_else(|_| store.run(changes));
            if page.is_ok_and(|page| !page.events.is_empty()) {
                wake(&panes, &store);
            }
        });
        let outcome = call();
        is_over.store(true, Ordering::Relaxed);
        outcome
    })
}

fn wake(panes: &Panes, store: &Store) {
    if !store.config().panes().wake {
        return;
    }
    match panes.wake() {
        Ok(wakes) => wakes.iter().for_each(|wake| output::tell("note", &wake.summary())),
        Err(error) => output::tell("warning", &format!("nobody was woken: {error}")),
    }
}
