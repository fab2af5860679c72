//! The shared notepad. It needs no store.

use std::io::IsTerminal;

use calc_core::internal::{counted, one_line, quote};
use calc_core::{
    AppendToNotepad, CheckNotepad, CloseNotepad, ListNotepads, NewNotepad, Notepad, NotepadList,
    NotepadReceipt, NotepadStart, NotepadTopic, PasteIntoNotepad, Result,
};
use clap::Subcommand;

use super::Rows;
use crate::context::Context;
use crate::output;
use crate::render::lines;
use crate::text::{Text, read_optional};

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Start a dated topic; the first one also writes PROTOCOL.md and SKILL.md
    New {
        topic: String,
        /// What it should achieve
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        goal: Option<Text>,
        /// Who takes part [default: everybody in PROTOCOL.md]
        #[arg(long = "with", value_name = "NAME")]
        participants: Vec<String>,
    },
    /// Show the latest handoff, and whose turn it is
    Check {
        /// A topic's file or name [default: the newest open one]
        file: Option<String>,
    },
    /// Add your entry, and print the block to paste into the next AI
    Append {
        /// The entry, in markdown
        #[arg(default_value = "-", allow_hyphen_values = true)]
        text: Text,
        /// What the next participant should do
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        handoff: Option<Text>,
        /// Whose turn is next
        #[arg(long, value_name = "NAME")]
        to: Option<String>,
        /// A file that you wrote; it must exist
        #[arg(long, value_name = "PATH")]
        wrote: Vec<String>,
        /// A topic's file or name [default: the newest open one]
        #[arg(long, visible_alias = "file", value_name = "FILE")]
        topic: Option<String>,
    },
    /// Relay the entry of an AI that cannot write, as copied from its chat window
    Paste {
        #[arg(default_value = "-", allow_hyphen_values = true)]
        block: Text,
        /// The handoff, if the block has none
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        handoff: Option<Text>,
        /// A topic's file or name [default: the newest open one]
        #[arg(long, visible_alias = "file", value_name = "FILE")]
        topic: Option<String>,
    },
    /// List the open topics, newest first
    List {
        /// Include those that are closed
        #[arg(long)]
        closed: bool,
        #[command(flatten)]
        rows: Rows,
    },
    /// End a topic with a last entry
    Close {
        /// A topic's file or name [default: the newest open one]
        file: Option<String>,
        /// What came of it
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        summary: Option<Text>,
    },
}

impl Command {
    pub fn run(self, context: &Context) -> Result<()> {
        context.do_without_store()?;
        match self {
            Self::New { topic, goal, participants } => {
                let mut new = NewNotepad::new(topic).participants(participants);
                new.goal = read_optional(goal)?;
                context.run_with(new, started)
            }
            Self::Check { file } => {
                let mut check = CheckNotepad::new();
                check.topic = file;
                context.run_with(check, checked)
            }
            Self::Append { text, handoff, to, wrote, topic } => {
                let mut append = AppendToNotepad::new(read_prompted(text)?).wrote(wrote);
                (append.handoff, append.to, append.topic) = (read_optional(handoff)?, to, topic);
                context.run_with(append, written)
            }
            Self::Paste { block, handoff, topic } => {
                let mut paste = PasteIntoNotepad::new(read_prompted(block)?);
                (paste.handoff, paste.topic) = (read_optional(handoff)?, topic);
                context.run_with(paste, written)
            }
            Self::List { closed, rows } => {
                let mut list = ListNotepads::new().closed(closed).all(rows.all);
                list.limit = rows.limit;
                context.run_with(list, listed)
            }
            Self::Close { file, summary } => {
                let mut close = CloseNotepad::new();
                (close.topic, close.summary) = (file, read_optional(summary)?);
                context.run_with(close, |topic| format!("Closed {}.", topic.path))
            }
        }
    }
}

fn read_prompted(text: Text) -> Result<String> {
    if text.is_stdin() && std::io::stdin().is_terminal() {
        output::tell("calc", "type or paste the entry, then press Ctrl-D on a new line");
    }
    text.read()
}

fn entries(count: u64) -> String {
    counted(count, "entry").replace("entrys", "entries")
}

fn started(start: &NotepadStart) -> String {
    lines(start.created.iter().map(|path| format!("Created {path}")))
        + &format!(
            "Next: `calc notepad append TEXT --to NAME --handoff TEXT` adds to {}.",
            start.path
        )
}

fn checked(notepad: &Notepad) -> String {
    let mut rows = vec![format!("{} ({})", one_line(&notepad.title, 200), notepad.path)];
    rows.extend(notepad.goal.iter().map(|goal| format!("Goal: {}", one_line(goal, 400))));
    let last = notepad.entries.last();
    let last = last.map(|last| format!(", the last by {} on line {}", last.handle, last.line));
    rows.push(format!("{}{}.", entries(notepad.entries.len() as u64), last.unwrap_or_default()));
    match (&notepad.handoff, &notepad.handoff_from) {
        (Some(handoff), Some(from)) => {
            let since = match notepad.entries_since {
                0 => String::new(),
                count => format!(" ({} since)", entries(count)),
            };
            rows.push(format!("\nHandoff from {from}{since}:"));
            rows.extend([handoff].into_iter().chain(&notepad.details).map(|text| quote(text)));
            let anyone = format!("anyone but {from}");
            rows.push(format!("\nTurn: {}", notepad.turn.as_ref().unwrap_or(&anyone)));
        }
        _ if notepad.closed => rows.push("The topic is closed.".to_owned()),
        _ => rows.push("No handoff is open: anyone may write.".to_owned()),
    }
    lines(rows)
}

fn written(receipt: &NotepadReceipt) -> String {
    let NotepadReceipt { path, entry, number, .. } = receipt;
    let how = if entry.relayed { ", relayed" } else { "" };
    let mut rows = vec![format!(
        "Read back entry {number}, by {}{how}, from line {} of {path}.",
        entry.handle, entry.line
    )];
    rows.extend(receipt.files.iter().map(|file| {
        format!("Verified {} ({} bytes, sha256 {}).", file.path, file.size, file.sha256)
    }));
    rows.push(match &receipt.block {
        Some(block) => {
            let next = receipt.turn.as_deref().unwrap_or("the next AI");
            format!("\nPaste this into {next}:\n\n{block}")
        }
        None => "It hands nothing off.".to_owned(),
    });
    lines(rows)
}

fn listed(list: &NotepadList) -> String {
    let row = |topic: &NotepadTopic| {
        let state = match (&topic.handoff, &topic.turn) {
            _ if topic.closed => "closed".to_owned(),
            (Some(_), Some(turn)) => format!("{turn}'s turn"),
            (Some(_), None) => "handoff open".to_owned(),
            (None, _) => "open".to_owned(),
        };
        let (title, count) = (one_line(&topic.title, 100), entries(topic.entry_count));
        format!("{}  {title} ({count}, {state})", topic.path)
    };
    let none = "No topic is open. Start one with `calc notepad new TOPIC`.";
    crate::render::list(list.topics.iter().map(row), list.omitted, none)
}
