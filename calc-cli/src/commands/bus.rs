//! `calc serve` and `calc bus`.

use calc_core::{Project, Result};
use calc_runtime::bus::{Serve, Server, bus_token};
use clap::{Args, Subcommand};
use serde_json::json;

use crate::context::Context;

#[derive(Debug, Subcommand)]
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
pub enum BusCommand {
    /// Print the token that this project's bus asks for
    Token,
}

impl Command {
    pub fn run(self, context: &Context) -> Result<()> {
        match self {
            Self::Serve(options) => options.run(context),
            Self::Bus(BusCommand::Token) => {
                let token = bus_token(&Project::find(context.folder())?)?;
                context.print_with(&json!({ "token": token }), |_| token.clone())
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
