//! Sending and reading messages.

use calc_core::{
    Ask, Discover, Inbox, ListMessages, Outcome, Reply, Result, SendMessage, ShowMessage,
    ShowThread, Span,
};
use clap::{Args, Subcommand};

use super::{Rows, parse};
use crate::context::Context;
use crate::output;
use crate::render::message::{new_messages, receipt};
use crate::text::Text;

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Send a message, which waits for its recipient
    Send {
        #[command(flatten)]
        message: MessageArgs,
        /// Wait to see it delivered through its recipient's pane, or hear why it was not
        #[arg(long)]
        urgent: bool,
    },
    /// Send a request, to which a reply is owed
    Ask {
        #[command(flatten)]
        message: MessageArgs,
        /// A word for what is wanted, such as review
        #[arg(long)]
        kind: Option<String>,
        /// Data for a program
        #[arg(long, value_name = "JSON")]
        payload: Option<Text>,
        /// When it expires, or after how long
        #[arg(long, value_name = "TIME")]
        deadline: Option<super::When>,
        /// Wait this long for the reply, and print it
        #[arg(long, value_name = "DURATION", value_parser = parse::<Span>)]
        wait: Option<Span>,
        /// With `all`, wait for a reply from every agent that is running, not just the first
        #[arg(long, requires = "wait")]
        every: bool,
    },
    /// Answer, decline or fail a message
    Reply {
        id: String,
        #[arg(allow_hyphen_values = true)]
        text: Text,
        /// Say that it will not be done
        #[arg(long, group = "outcome")]
        decline: bool,
        /// Say that it was tried, and did not work
        #[arg(long, group = "outcome")]
        fail: bool,
        /// Say only that it was seen; this wakes nobody
        #[arg(long, group = "outcome")]
        ack: bool,
        /// Data for a program
        #[arg(long, value_name = "JSON")]
        payload: Option<Text>,
    },
    /// Share an insight with everyone
    Discover {
        #[arg(allow_hyphen_values = true)]
        text: Text,
        /// The task that it came from
        #[arg(long, value_name = "ID")]
        task: Option<String>,
    },
    /// Show your new messages, and mark them as delivered
    Inbox {
        /// Wait this long if there are none
        #[arg(long, value_name = "DURATION", value_parser = parse::<Span>)]
        wait: Option<Span>,
        /// Leave them queued
        #[arg(long)]
        peek: bool,
        #[command(flatten)]
        rows: Rows,
    },
    /// Read back messages, threads and receipts
    #[command(subcommand)]
    Message(MessageCommand),
}

#[derive(Debug, Args)]
pub struct MessageArgs {
    /// An agent, a handle, human, or all
    agent: String,
    #[arg(allow_hyphen_values = true)]
    text: Text,
    /// The task that it is about
    #[arg(long, value_name = "ID")]
    task: Option<String>,
    /// The message that prompted it, whose thread it joins
    #[arg(long, value_name = "ID")]
    in_reply_to: Option<String>,
}

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum MessageCommand {
    /// Show a message and how far it has got
    Show { id: String },
    /// Show the whole thread that a message is in
    Thread { id: String },
    /// List the latest messages between anyone
    List {
        /// Only the requests to which you owe a reply
        #[arg(long)]
        owed: bool,
        #[command(flatten)]
        rows: Rows,
    },
}

impl Command {
    pub fn run(self, context: &Context) -> Result<()> {
        match self {
            Self::Send { message, urgent } => {
                let mut send = SendMessage::new(message.agent, message.text.read()?);
                (send.task, send.in_reply_to) = (message.task, message.in_reply_to);
                if urgent {
                    super::pane::send_urgently(context, send)
                } else {
                    context.run_with(send, receipt)
                }
            }
            Self::Ask { message, kind, payload, deadline, wait, every } => {
                let mut ask = Ask::new(message.agent, message.text.read()?).every(every);
                (ask.task, ask.in_reply_to, ask.kind) = (message.task, message.in_reply_to, kind);
                let deadline = deadline.map(|when| when.span_ahead(context)).transpose()?;
                (ask.payload, ask.deadline, ask.wait) =
                    (payload.map(Text::read_json).transpose()?, deadline, wait);
                let printed = context.app()?.respond(ask, |request| {
                    if request.answer.is_some() {
                        output::require_reader()?;
                    }
                    context.print_with(request, receipt)
                });
                printed.map(drop)
            }
            Self::Reply { id, text, decline, fail, ack, payload } => {
                let outcomes = [
                    (decline, Outcome::Declined),
                    (fail, Outcome::Failed),
                    (ack, Outcome::Acknowledged),
                ];
                let mut reply = Reply::new(id, text.read()?);
                reply.outcome = outcomes
                    .into_iter()
                    .find_map(|(is_chosen, outcome)| is_chosen.then_some(outcome));
                reply.payload = payload.map(Text::read_json).transpose()?;
                context.run_with(reply, receipt)
            }
            Self::Discover { text, task } => {
                let mut discover = Discover::new(text.read()?);
                discover.task = task;
                context.run_with(discover, receipt)
            }
            Self::Inbox { wait, peek, rows } => {
                let mut inbox = Inbox::new().peek(peek).all(rows.all);
                (inbox.wait, inbox.limit) = (wait, rows.limit);
                let printed = context.app()?.respond(inbox, |unread| {
                    if !unread.messages.is_empty() {
                        output::require_reader()?;
                    }
                    context.print_with(unread, new_messages)
                });
                printed.map(drop)
            }
            Self::Message(MessageCommand::Show { id }) => context.run(ShowMessage::new(id)),
            Self::Message(MessageCommand::Thread { id }) => context.run(ShowThread::new(id)),
            Self::Message(MessageCommand::List { owed, rows }) => {
                let mut list = ListMessages::new().owed(owed).all(rows.all);
                list.limit = rows.limit;
                context.run(list)
            }
        }
    }
}
