//! The commands. Each turns its arguments into an operation; none holds a rule.
//!
//! Every enum of commands is deferred, so that only the arguments of the one that runs are built.
//! A doc comment on a struct of arguments would then replace its command's help, so none has one.

use std::ffi::OsString;
use std::mem::ManuallyDrop;

use clap::error::ErrorKind::{InvalidValue, ValueValidation};
use clap::{Args, FromArgMatches, Parser, Subcommand};

use crate::context::{Context, Global};

mod agent;
mod bus;
mod consult;
mod conversation;
mod database;
mod demo;
mod events;
mod help;
mod hook;
mod import;
mod install;
mod knowledge;
mod land;
mod lock;
mod manual;
mod message;
mod notepad;
mod notify;
mod orchestrate;
mod pane;
mod plan;
mod recover;
mod review;
mod run;
mod session;
mod status;
mod store;
mod sync;
mod task;
mod trust;
mod up;
mod usage;
mod when;

use when::When;

const AFTER_HELP: &str =
    "A TEXT of `-` reads stdin. Ids are forgiving: T-007, t7 and 7 are one task.
Exit codes: 0 done, 1 failure, 2 bad input, 3 refused, 4 not found, 5 timed out.";

/// One durable store that Claude Code, Codex, Gemini CLI and people share
#[derive(Debug, Parser)]
#[command(name = "calc", bin_name = "calc", version, after_help = AFTER_HELP)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub global: Global,
}

impl Cli {
    /// Parses the command line. With no command, it is `status`.
    pub fn read() -> Result<Self, clap::Error> {
        let words: Vec<OsString> = std::env::args_os().collect();
        if words.get(1).is_some_and(|word| word == "--version" || word == "-V") {
            // clap returns the version as an error. Printing it needs none of the commands built.
            clap::Command::new("calc")
                .version(env!("CARGO_PKG_VERSION"))
                .try_get_matches_from(&words)?;
        }
        let all = ManuallyDrop::new(Command::augment_subcommands(clap::Command::new("calc")));
        let named = words.iter().skip(1).find_map(|word| all.find_subcommand(word));
        if let Some(Ok(cli)) = named.map(|command| Self::parse_as(command, &words)) {
            return Ok(cli);
        }
        let mut with_status = words.clone();
        with_status.insert(words.len().min(1), "status".into());
        match all.find_subcommand("status").map(|status| Self::parse_as(status, &with_status)) {
            Some(Ok(cli)) => Ok(cli),
            Some(Err(error)) if [ValueValidation, InvalidValue].contains(&error.kind()) => {
                Err(error)
            }
            _ => Self::from_arg_matches_mut(&mut help::command().try_get_matches_from(words)?),
        }
    }

    /// Parses with one command only, since building the others takes a tenth of the time of a
    /// write. Help and mistakes are left to the whole parser.
    fn parse_as(command: &clap::Command, words: &[OsString]) -> Result<Self, clap::Error> {
        let parser = Global::augment_args(clap::Command::new("calc")).subcommand(command.clone());
        Self::from_arg_matches_mut(&mut parser.try_get_matches_from(words)?)
    }
}

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Show what needs you, and the work; the same as `calc` alone
    Status(status::Command),
    /// Open the team in tmux beside a live status, or go back to it
    Up(up::Command),
    /// Send a test notice, in the way that `notify` in agents.yaml says
    Notify(notify::Command),
    #[command(flatten)]
    Session(session::Command),
    /// Read, forget and import the agents' recorded conversations
    #[command(subcommand, name = "session")]
    Conversation(conversation::Command),
    /// Add, claim, finish and read tasks
    #[command(subcommand)]
    Task(task::Command),
    /// Have an agent break a document into sub-tasks, and accept its plan
    Plan(plan::Command),
    /// Ask for a review, or give one
    #[command(subcommand)]
    Review(review::Command),
    #[command(flatten)]
    Message(message::Command),
    /// Get a second opinion: start other agents read-only, and print their answers
    Consult(consult::Command),
    #[command(flatten)]
    Lock(lock::Command),
    /// List uncommitted work that was overwritten or discarded, or bring it back
    Recover(recover::Command),
    #[command(flatten)]
    Knowledge(knowledge::Command),
    #[command(flatten)]
    Agent(agent::Command),
    /// See agents' terminal panes, and reach the agents in them
    #[command(subcommand)]
    Pane(pane::Command),
    #[command(flatten)]
    Orchestrate(orchestrate::Command),
    #[command(flatten)]
    Usage(usage::Command),
    #[command(flatten)]
    Events(events::Command),
    #[command(flatten)]
    Bus(bus::Command),
    /// Take turns with other AIs in a markdown file; needs no store
    #[command(subcommand)]
    Notepad(notepad::Command),
    #[command(flatten)]
    Store(store::Command),
    #[command(flatten)]
    Database(database::Command),
    #[command(flatten)]
    Sync(sync::Command),
    #[command(flatten)]
    Install(install::Command),
    /// Start an agent's CLI with its identity and the digest
    Run(run::Command),
    /// Serve the daily operations to an agent over MCP, on stdin and stdout
    Mcp,
    /// Answer one hook of an agent CLI, whose event is on stdin; `calc install` sets this up
    Hook(hook::Command),
    #[command(flatten)]
    Manual(manual::Command),
    /// Approve the command lines and URLs in agents.yaml, so that calc may use them
    Trust(trust::Command),
    /// Play a relay between scripted stand-ins for the agents, in a scratch repository
    Demo(demo::Demo),
}

impl Command {
    /// The bus's own commands must not, or each forwarder would start the next.
    pub fn starts_forwarder(&self) -> bool {
        !matches!(self, Self::Bus(_))
    }

    /// Whether a person may be the one who reads its output.
    pub fn is_for_person(&self) -> bool {
        !matches!(self, Self::Hook(_) | Self::Mcp)
    }

    pub fn run(self, context: &Context) -> calc_core::Result<()> {
        match self {
            Self::Status(command) => command.run(context),
            Self::Up(command) => command.run(context),
            Self::Notify(command) => command.run(context),
            Self::Session(command) => command.run(context),
            Self::Conversation(command) => command.run(context),
            Self::Task(command) => command.run(context),
            Self::Plan(command) => command.run(context),
            Self::Review(command) => command.run(context),
            Self::Message(command) => command.run(context),
            Self::Consult(command) => command.run(context),
            Self::Lock(command) => command.run(context),
            Self::Recover(command) => command.run(context),
            Self::Knowledge(command) => command.run(context),
            Self::Agent(command) => command.run(context),
            Self::Pane(command) => command.run(context),
            Self::Orchestrate(command) => command.run(context),
            Self::Usage(command) => command.run(context),
            Self::Events(command) => command.run(context),
            Self::Bus(command) => command.run(context),
            Self::Notepad(command) => command.run(context),
            Self::Store(command) => command.run(context),
            Self::Database(command) => command.run(context),
            Self::Sync(command) => command.run(context),
            Self::Install(command) => command.run(context),
            Self::Run(command) => command.run(context),
            Self::Mcp => crate::mcp::serve(context),
            Self::Hook(command) => command.run(context),
            Self::Manual(command) => command.run(),
            Self::Trust(command) => command.run(context),
            Self::Demo(demo) => demo.run(context),
        }
    }
}

// How much of a list to show.
#[derive(Debug, Args)]
pub struct Rows {
    /// Show at most this many rows [default: 50]
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<u32>,
    /// Show every row
    #[arg(long)]
    all: bool,
}

/// Parses one of the library's values, with its hint in any error.
pub fn parse<T: std::str::FromStr<Err = calc_core::Error>>(text: &str) -> Result<T, String> {
    text.parse().map_err(|error: calc_core::Error| format!("{error}. {}", error.hint))
}
