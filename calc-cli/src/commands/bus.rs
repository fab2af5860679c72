//! `calc serve` and `calc bus`.

use std::time::Duration;

use calc_core::internal::one_line;
use calc_core::{ErrorCode, Message, Outcome, Project, Result, Span};
use calc_runtime::bus::{
    BusStatus, Connection, Forwarding, SUPABASE_SQL, Serve, Server, bus_token, forward,
};
use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::parse;
use crate::context::Context;
use crate::output;
use crate::render::lines;
use crate::text::Text;

const RECONNECT_AFTER: Duration = Duration::from_millis(500);

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Put the store on the network: the web board, the event bus and its sinks
    Serve(Options),
    /// Talk to a running `calc serve`, here or on another machine
    #[command(subcommand)]
    Bus(BusCommand),
}

#[derive(Debug, Args)]
pub struct Options {
    /// HOST:PORT, or a port on loopback; port 0 takes any [default: 127.0.0.1:8600]
    #[arg(long, value_name = "ADDR")]
    http: Option<String>,
    /// The same for WebSockets [default: port 7890 of that host]
    #[arg(long, value_name = "ADDR")]
    ws: Option<String>,
    /// Ask for no token; for old scripts, on loopback only
    #[arg(long)]
    no_auth: bool,
    /// A host name that the server is reached by, besides localhost
    #[arg(long = "allow-host", value_name = "NAME", conflicts_with = "no_auth")]
    allowed_hosts: Vec<String>,
}

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum BusCommand {
    /// Show whether the bus is running, and how far each sink has got
    Status,
    /// Print the token that this project's bus asks for
    Token,
    /// Print events as they happen, and resume after any disconnect
    Subscribe {
        /// Such as calc.discovery or 'task.*' [default: all]
        #[arg(value_name = "TOPIC")]
        topics: Vec<String>,
        /// Resume after an event's cursor, or from `start`
        #[arg(long, visible_alias = "cursor", value_name = "CURSOR")]
        after: Option<String>,
        #[command(flatten)]
        stream: Stream,
    },
    /// Add an event
    Publish {
        /// Words joined by dots, such as agent.context_share
        topic: String,
        #[arg(value_name = "JSON", allow_hyphen_values = true)]
        payload: Text,
        #[command(flatten)]
        bus: Bus,
    },
    /// Ask an agent or a listener, and wait for its response
    Request {
        agent: String,
        #[command(flatten)]
        content: Content,
        /// How long to wait [default: 30s]
        #[arg(long, value_name = "DURATION", value_parser = parse::<Span>)]
        wait: Option<Span>,
    },
    /// Print your requests and other messages as they come
    Listen(Stream),
    /// Answer a request
    Respond {
        id: String,
        #[command(flatten)]
        content: Content,
        /// answered, declined, failed or acknowledged
        #[arg(long, value_parser = parse::<Outcome>)]
        outcome: Option<Outcome>,
    },
    /// Send this store's events to the bus under `bus.forward` now
    Forward {
        /// Go on sending them as they happen
        #[arg(long, short)]
        follow: bool,
        #[arg(long, hide = true)]
        linger: bool,
    },
    /// Print the SQL for a Supabase sink's table
    Sql,
}

#[derive(Debug, Args)]
pub struct Bus {
    /// Another machine's bus, with its token in $CALC_BUS_TOKEN [default: $CALC_BUS_URL, or this project's]
    #[arg(long)]
    url: Option<String>,
}

#[derive(Debug, Args)]
pub struct Stream {
    /// Stop after this many
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<u64>,
    #[command(flatten)]
    bus: Bus,
}

#[derive(Debug, Args)]
pub struct Content {
    #[arg(allow_hyphen_values = true)]
    text: Text,
    /// Data for a program
    #[arg(long, value_name = "JSON", allow_hyphen_values = true)]
    payload: Option<Text>,
    #[command(flatten)]
    bus: Bus,
}

impl Command {
    pub fn run(self, context: &Context) -> Result<()> {
        match self {
            Self::Serve(options) => options.run(context),
            Self::Bus(command) => command.run(context),
        }
    }
}

impl BusCommand {
    fn run(self, context: &Context) -> Result<()> {
        match self {
            Self::Status => {
                let status = BusStatus::of(context.store()?, context.folder())?;
                context.print_with(&status, |status| match lines(status.lines()) {
                    lines if lines.is_empty() => "Not running. `calc serve` starts it.".to_owned(),
                    lines => lines,
                })
            }
            Self::Token => {
                let token = bus_token(&Project::find(context.folder())?)?;
                context.print_with(&json!({ "token": token }), |_| token.clone())
            }
            Self::Subscribe { topics, after, stream } => {
                let command = json!({ "op": "subscribe", "topics": topics, "after": after });
                stream.follow(context, command, "event", |event| {
                    let [time, topic, source] = ["stored_at", "type", "source"]
                        .map(|name| event[name].as_str().unwrap_or_default());
                    one_line(&format!("{time} {topic} by {source}: {}", event["payload"]), 400)
                })
            }
            Self::Publish { topic, payload, bus } => {
                let command = json!({ "op": "publish", "ref": 1, "type": topic, "payload": payload.read_json()? });
                let id = bus.connect(context)?.ask(&command)?["event_id"].take();
                context.print_with(&json!({ "id": id, "topic": topic }), |_| {
                    format!("Published to {topic}.")
                })
            }
            Self::Request { agent, content, wait } => {
                content.send(context, json!({ "op": "request", "to": agent, "timeout": wait }))
            }
            Self::Listen(stream) => {
                output::require_reader()?;
                stream.follow(context, json!({ "op": "listen" }), "message", |message| {
                    in_words(message, Message::quoted)
                })
            }
            Self::Respond { id, content, outcome } => {
                content.send(context, json!({ "op": "respond", "id": id, "outcome": outcome }))
            }
            Self::Forward { follow, linger } => {
                let how = match (follow, linger) {
                    (true, _) => Forwarding::Following,
                    (_, true) => Forwarding::Lingering,
                    _ => Forwarding::Once,
                };
                forward(context.store()?, context.folder(), how)?;
                context.print_with(&context.app()?.bus_status(), |_| {
                    "The bus has every event.".to_owned()
                })
            }
            Self::Sql => {
                context.print_with(&json!({ "text": SUPABASE_SQL }), |_| SUPABASE_SQL.to_owned())
            }
        }
    }
}

/// A newer bus may send a message that this version cannot read.
fn in_words(message: &Value, words: impl FnOnce(&Message) -> String) -> String {
    serde_json::from_value(message.clone())
        .map_or_else(|_| message.to_string(), |message| words(&message))
}

impl Bus {
    fn connect(&self, context: &Context) -> Result<Connection> {
        Connection::open(self.url.as_deref(), context.folder(), context.actor().name())
    }
}

impl Content {
    fn send(self, context: &Context, mut command: Value) -> Result<()> {
        command["text"] = self.text.read()?.into();
        command["payload"] = self.payload.map(Text::read_json).transpose()?.into();
        let answer = self.bus.connect(context)?.ask(&command)?;
        context.print_with(&answer["message"], |message| {
            in_words(message, crate::render::message::receipt)
        })
    }
}

impl Stream {
    /// Sends `command`, and prints the `field` of all that follows. Only the first connection must succeed.
    fn follow(
        self,
        context: &Context,
        mut command: Value,
        field: &str,
        words: impl Fn(&Value) -> String,
    ) -> Result<()> {
        let (mut left, mut has_connected, mut is_connected) =
            (self.limit.unwrap_or(u64::MAX), false, false);
        loop {
            let mut printed = Ok(());
            let lost = self.bus.connect(context).and_then(|mut bus| {
                let mut cursor = bus.ask(&command)?["cursor"].take();
                (has_connected, is_connected) = (true, true);
                while left > 0 && printed.is_ok() {
                    if cursor.is_string() {
                        command["after"] = cursor;
                    }
                    let mut item = bus.receive()?[field].take();
                    (printed, left) = (context.print_with(&item, &words), left - 1);
                    cursor = item["cursor"].take();
                }
                Ok(())
            });
            match lost {
                Err(error)
                    if has_connected
                        && matches!(
                            error.code,
                            ErrorCode::System | ErrorCode::NothingAvailable
                        ) =>
                {
                    if std::mem::take(&mut is_connected) {
                        output::tell("warning", &format!("{error}; trying again"));
                    }
                    std::thread::sleep(RECONNECT_AFTER);
                }
                ended => return ended.and(printed),
            }
        }
    }
}

impl Options {
    fn run(self, context: &Context) -> Result<()> {
        let mut options = Serve::default();
        (options.http, options.ws) = (self.http, self.ws);
        (options.no_auth, options.allowed_hosts) = (self.no_auth, self.allowed_hosts);
        let server = Server::bind(context.store()?, context.folder(), &options)?;
        let (board, http, ws) =
            (server.board_link(), &server.addresses().http, &server.addresses().ws);
        context.print_with(&json!({ "board": board, "http": http, "ws": ws }), |_| {
            format!("Board:     {board}\nHTTP:      {http}\nWebSocket: {ws}\nCtrl-C stops it.")
        })?;
        server.run()
    }
}
