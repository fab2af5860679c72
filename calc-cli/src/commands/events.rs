//! Following and publishing events.

use calc_core::{ListEvents, Publish, Result};
use clap::Subcommand;

use super::{Rows, When};
use crate::context::Context;
use crate::text::Text;

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Show the latest events, or follow them
    Events {
        /// Go on printing events as they happen; with --json, one object a line
        #[arg(long, short)]
        follow: bool,
        /// Only this topic; * stands for anything, as in 'task.*'
        #[arg(long = "topic", value_name = "TOPIC")]
        topics: Vec<String>,
        /// Resume after an event's cursor, or from `start`
        #[arg(long, visible_alias = "cursor", value_name = "CURSOR")]
        after: Option<String>,
        /// Only those from TIME on, or from a length of time ago
        #[arg(long, value_name = "TIME")]
        since: Option<When>,
        #[command(flatten)]
        rows: Rows,
    },
    /// Add an event
    Publish {
        /// Words joined by dots, such as agent.context_share
        topic: String,
        #[arg(value_name = "JSON", allow_hyphen_values = true)]
        payload: Text,
    },
}

impl Command {
    pub fn run(self, context: &Context) -> Result<()> {
        match self {
            Self::Events { follow, topics, after, since, rows } => {
                let mut events = ListEvents::new().topics(topics).all(rows.all);
                (events.after, events.limit) = (after, rows.limit);
                events.since = since.map(|when| when.ago(context)).transpose()?;
                if !follow {
                    return context.run(events);
                }
                // Like `tail -f`, it starts with the latest, so nothing is missed while it starts up.
                let latest = context.app()?.run(events.clone())?;
                let later = context.store()?.subscribe(events.after(latest.cursor))?;
                latest
                    .events
                    .into_iter()
                    .map(Ok)
                    .chain(later)
                    .try_for_each(|event| context.print(&event?))
            }
            Self::Publish { topic, payload } => context
                .run_with(Publish::new(topic, payload.read_json()?), |event| {
                    format!("Published to {}.", event.topic)
                }),
        }
    }
}
