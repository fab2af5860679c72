//! Decisions, shared memory and search.

use calc_core::{
    Decide, ListDecisions, ListMemories, MemoryKind, PromoteMemory, Remember, Result, RetireMemory,
    Search,
};
use clap::Subcommand;

use super::{Rows, parse};
use crate::context::Context;
use crate::text::Text;

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Record a decision
    Decide {
        #[arg(allow_hyphen_values = true)]
        title: Text,
        /// The reason
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        why: Text,
        /// The decision that this one overturns
        #[arg(long, value_name = "ID")]
        supersedes: Option<String>,
        /// A file that it is about
        #[arg(long = "file", value_name = "PATH")]
        files: Vec<String>,
        /// Show it first in every digest
        #[arg(long)]
        pin: bool,
    },
    /// List the decisions in force
    Decisions {
        /// Only those tied to this file
        #[arg(long = "file", value_name = "PATH")]
        files: Vec<String>,
        /// Include those that were superseded
        #[arg(long)]
        superseded: bool,
        #[command(flatten)]
        rows: Rows,
    },
    /// Keep a skill, a correction, a rule or a failure for the others
    Remember {
        /// skill, correction, rule or failure
        #[arg(value_parser = parse::<MemoryKind>)]
        kind: MemoryKind,
        #[arg(allow_hyphen_values = true)]
        text: Text,
        /// A file that it is about
        #[arg(long = "file", value_name = "PATH")]
        files: Vec<String>,
        /// Show it first in every digest
        #[arg(long)]
        pin: bool,
    },
    /// List or retire what was remembered
    #[command(subcommand)]
    Memory(Memory),
    /// Write a rule into CLAUDE.md, AGENTS.md and GEMINI.md
    Promote { id: String },
    /// Search tasks, the log, decisions, messages and memory
    Search {
        #[arg(required = true, value_name = "TEXT")]
        words: Vec<Text>,
        #[command(flatten)]
        rows: Rows,
    },
}

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum Memory {
    /// List the memories in force
    List {
        /// skill, correction, rule or failure
        #[arg(long, value_parser = parse::<MemoryKind>)]
        kind: Option<MemoryKind>,
        /// Only those tied to this file
        #[arg(long = "file", value_name = "PATH")]
        files: Vec<String>,
        /// Include those that were retired
        #[arg(long)]
        retired: bool,
        #[command(flatten)]
        rows: Rows,
    },
    /// Mark a memory as no longer holding
    Retire { id: String },
}

impl Command {
    pub fn run(self, context: &Context) -> Result<()> {
        match self {
            Self::Decide { title, why, supersedes, files, pin } => {
                let mut decide = Decide::new(title.read()?, why.read()?).files(files).pin(pin);
                decide.supersedes = supersedes;
                context.run(decide)
            }
            Self::Decisions { files, superseded, rows } => {
                let mut list =
                    ListDecisions::new().files(files).superseded(superseded).all(rows.all);
                list.limit = rows.limit;
                context.run(list)
            }
            Self::Remember { kind, text, files, pin } => {
                context.run(Remember::new(kind, text.read()?).files(files).pin(pin))
            }
            Self::Memory(Memory::List { kind, files, retired, rows }) => {
                let mut list = ListMemories::new().files(files).retired(retired).all(rows.all);
                (list.kind, list.limit) = (kind, rows.limit);
                context.run(list)
            }
            Self::Memory(Memory::Retire { id }) => context.run(RetireMemory::new(id)),
            Self::Promote { id } => context.run_with(PromoteMemory::new(id), |rule| {
                format!("{} is now in CLAUDE.md, AGENTS.md and GEMINI.md.", rule.id)
            }),
            Self::Search { words, rows } => {
                let words = words.into_iter().map(Text::read).collect::<Result<Vec<_>>>()?;
                let mut search = Search::new(words.join(" ")).all(rows.all);
                search.limit = rows.limit;
                context.run(search)
            }
        }
    }
}
