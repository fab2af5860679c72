//! The roster and routing.

use calc_core::{ListAgents, Result, Route, SetAgentStatus};
use clap::Subcommand;

use super::When;
use crate::context::Context;
use crate::text::Text;

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Pick an agent for some work, and say why
    Route {
        #[arg(allow_hyphen_values = true)]
        text: Text,
        /// A file that it concerns
        #[arg(long = "file", value_name = "PATH")]
        files: Vec<String>,
        /// A tag; repeat it for more
        #[arg(long = "tag", value_name = "TAG")]
        tags: Vec<String>,
        /// How many tokens it means reading [default: estimated]
        #[arg(long, value_name = "N")]
        tokens: Option<u64>,
        /// Whose work it reviews [default for #review: you]
        #[arg(long, value_name = "AGENT")]
        author: Option<String>,
    },
    /// List the agents, or say how one is doing
    #[command(subcommand)]
    Agent(Agent),
}

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum Agent {
    /// List the roster, and everybody else who is active
    List,
    /// Say how an agent is doing, or when it can work again
    Set {
        /// [default: you]
        agent: Option<String>,
        /// A word or a line, such as working or idle
        #[arg(long, value_name = "TEXT")]
        status: Option<String>,
        /// Give it no work until TIME, or for a length of time
        #[arg(long, value_name = "TIME")]
        unavailable_until: Option<When>,
        /// End a usage limit early, or an earlier --unavailable-until
        #[arg(long, conflicts_with = "unavailable_until")]
        available: bool,
    },
}

impl Command {
    pub fn run(self, context: &Context) -> Result<()> {
        match self {
            Self::Route { text, files, tags, tokens, author } => {
                let mut route = Route::new(text.read()?).files(files).tags(tags);
                (route.tokens, route.author) = (tokens, author);
                context.run(route)
            }
            Self::Agent(Agent::List) => context.run(ListAgents::new()),
            Self::Agent(Agent::Set { agent, status, unavailable_until, available }) => {
                let mut set = SetAgentStatus::new().available(available);
                (set.agent, set.status) = (agent, status);
                set.unavailable_until =
                    unavailable_until.map(|when| when.ahead(context)).transpose()?;
                context.run(set)
            }
        }
    }
}
