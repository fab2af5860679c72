//! A blocking WebSocket client, for the `calc bus` commands.

use std::io::ErrorKind;
use std::net::{TcpStream, ToSocketAddrs};
use std::path::Path;
use std::time::Duration;

use calc_core::{Error, ErrorCode, Result};
use serde_json::Value;
use tungstenite::http::Uri;
use tungstenite::stream::MaybeTlsStream;
use tungstenite::{ClientRequestBuilder, HandshakeError, Message, WebSocket};

use super::local::Local;
use super::status::ServerInfo;
use super::token::{bus_token, stated_token, url_encoded};
use crate::caller::variable;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// The server pings twice within this time, so a longer silence is a lost connection.
const READ_TIMEOUT: Duration = Duration::from_secs(75);

/// A connection to a bus. Commands and answers are the JSON that `docs/bus.md` describes.
#[derive(Debug)]
pub struct Connection {
    socket: WebSocket<MaybeTlsStream<TcpStream>>,
}

fn lost(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Error {
    let cause = cause.into();
    let hint = "Check that `calc serve` is running there.";
    Error::new(ErrorCode::System, format!("the bus cannot be reached: {cause}"), hint)
        .caused_by(cause)
}

/// The error in a server's answer, if it holds one.
fn error_in(answer: &Value) -> Option<Error> {
    serde_json::from_value(answer.get("error")?.clone()).ok()
}

/// The URL of the WebSocket, from that or from the HTTP address.
fn socket_url(url: &str, name: &str) -> Result<Uri> {
    let url = url.trim().trim_end_matches('/');
    let (scheme, rest) = match url.split_once("://").unwrap_or(("ws", url)) {
        ("ws" | "http", rest) => ("ws", rest),
        ("wss" | "https", rest) => ("wss", rest),
        _ => ("", ""),
    };
    let url = format!("{scheme}://{}/ws?as={}", rest.trim_end_matches("/ws"), url_encoded(name));
    url.parse::<Uri>().map_err(|cause| {
        Error::invalid("that is not the URL of a bus", "Write it as http://HOST:8600.")
            .caused_by(cause)
    })
}

fn dial(url: &Uri) -> std::io::Result<TcpStream> {
    let port = url.port_u16().unwrap_or(if url.scheme_str() == Some("wss") { 443 } else { 80 });
    let mut stream = Err(ErrorKind::NotFound.into());
    for address in
        (url.host().unwrap_or_default().trim_matches(['[', ']']), port).to_socket_addrs()?
    {
        stream = stream.or_else(|_| TcpStream::connect_timeout(&address, CONNECT_TIMEOUT));
    }
    let stream = stream?;
    stream.set_nodelay(true).and_then(|()| stream.set_read_timeout(Some(READ_TIMEOUT)))?;
    Ok(stream)
}

impl Connection {
    /// Connects as `name` to `url`, to `CALC_BUS_URL`, or else to the server of the project that
    /// holds `folder`. Another machine's token comes from `CALC_BUS_TOKEN`.
    pub fn open(url: Option<&str>, folder: &Path, name: &str) -> Result<Self> {
        let (url, token) = match url.map(str::to_owned).or_else(|| variable("CALC_BUS_URL")) {
            Some(url) => (url, stated_token()?),
            None => {
                let local = Local::find(folder)?;
                let info = ServerInfo::read(&local).ok_or_else(|| {
                    let hint = "Start `calc serve`, or name another machine's bus with --url.";
                    Error::new(
                        ErrorCode::NothingAvailable,
                        "no bus is running for this project",
                        hint,
                    )
                })?;
                (info.addresses.ws, Some(bus_token(&local.project)?))
            }
        };
        let url = socket_url(&url, name)?;
        let stream = dial(&url).map_err(lost)?;
        let mut request = ClientRequestBuilder::new(url);
        if let Some(token) = token {
            request = request.with_header("Authorization", format!("Bearer {token}"));
        }
        super::prepare_tls();
        match tungstenite::client_tls(request, stream) {
            Ok((socket, _)) => Ok(Self { socket }),
            Err(HandshakeError::Failure(tungstenite::Error::Http(refusal))) => {
                Err(match refusal.status().as_u16() {
                    401 => {
                        let hint =
                            "Set CALC_BUS_TOKEN to what `calc bus token` prints on its machine.";
                        Error::new(ErrorCode::Refused, "the bus did not accept the token", hint)
                    }
                    _ => serde_json::from_slice(refusal.body().as_deref().unwrap_or_default())
                        .ok()
                        .and_then(|answer| error_in(&answer))
                        .unwrap_or_else(|| lost(refusal.status().to_string())),
                })
            }
            Err(HandshakeError::Failure(cause)) => Err(lost(cause)),
            Err(interrupted) => Err(lost(interrupted.to_string())),
        }
    }

    /// Sends a command, and returns the next thing that the bus says.
    pub fn ask(&mut self, command: &Value) -> Result<Value> {
        let command = command.to_string();
        if command.len() > super::MAX_MESSAGE_BYTES {
            return Err(calc_core::internal::too_large("the message"));
        }
        self.socket.send(Message::text(command)).map_err(lost)?;
        self.receive()
    }

    /// The next thing that the bus says. If that is an error, it is returned as one.
    pub fn receive(&mut self) -> Result<Value> {
        loop {
            if let Message::Text(text) = self.socket.read().map_err(lost)? {
                let answer = serde_json::from_str(&text).map_err(lost)?;
                return error_in(&answer).map_or(Ok(answer), Err);
            }
        }
    }
}
