//! A running `calc serve`, and plain HTTP requests to it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};
use std::time::Duration;

use serde_json::Value;

use super::{CALC, Sandbox};

/// It is killed when dropped.
#[derive(Debug)]
pub struct Served {
    pub child: Child,
    /// The board's link, with the token.
    pub board: String,
    pub http: String,
    pub ws: String,
    pub token: String,
}

#[derive(Debug)]
pub struct Response {
    pub status: u16,
    /// The status line and the headers, in lower case.
    pub head: String,
    pub body: String,
}

impl Response {
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_else(|_| panic!("not JSON: {self:?}"))
    }
}

impl Served {
    /// On ports that the system picks.
    pub fn start(sandbox: &Sandbox) -> Self {
        Self::with(sandbox, &["--http", "127.0.0.1:0", "--ws", "127.0.0.1:0"])
    }

    pub fn with(sandbox: &Sandbox, arguments: &[&str]) -> Self {
        let mut serve = sandbox.program(CALC);
        serve.args(["--json", "serve"]).args(arguments).stderr(Stdio::null());
        let (mut child, mut line) = (serve.spawn().unwrap(), String::new());
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        let printed: Value = serde_json::from_str(&line).unwrap();
        let field = |name| printed[name].as_str().unwrap_or_else(|| panic!("{line}")).to_owned();
        let (board, http, ws) = (field("board"), field("http"), field("ws"));
        let token = board.split_once("#token=").unwrap_or_default().1.to_owned();
        Self { child, board, http, ws, token }
    }

    /// The HTTP host and port.
    pub fn address(&self) -> &str {
        self.http.trim_start_matches("http://")
    }

    /// Sends `request`, such as `GET /events`, with the right `Host` and token unless `headers`
    /// has others. An empty value leaves that header out.
    pub fn try_send(
        &self,
        request: &str,
        headers: &[(&str, &str)],
        body: &[u8],
    ) -> std::io::Result<Response> {
        let (bearer, length) = (format!("Bearer {}", self.token), body.len().to_string());
        let usual = [
            ("Host", self.address()),
            ("Authorization", &bearer),
            ("Content-Type", "application/json"),
            ("Content-Length", &length),
        ];
        let usual = usual.iter().filter(|(name, _)| headers.iter().all(|(own, _)| own != name));
        let lines = usual.chain(headers).filter(|(_, value)| !value.is_empty());
        let lines: String = lines.map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let head = format!("{request} HTTP/1.1\r\nConnection: close\r\n{lines}\r\n");
        let mut stream = TcpStream::connect(self.address())?;
        stream.set_read_timeout(Some(Duration::from_secs(60)))?;
        // A refusal may come, and the connection close, before all of the body was read.
        let _ = stream.write_all(&[head.as_bytes(), body].concat());
        let mut bytes = Vec::new();
        let _ = stream.read_to_end(&mut bytes);
        let text = String::from_utf8_lossy(&bytes);
        let (head, body) = text.split_once("\r\n\r\n").ok_or(std::io::ErrorKind::UnexpectedEof)?;
        let status = head.split(' ').nth(1).unwrap().parse().unwrap();
        Ok(Response { status, head: head.to_lowercase(), body: body.to_owned() })
    }

    #[track_caller]
    pub fn send(&self, request: &str, headers: &[(&str, &str)], body: &[u8]) -> Response {
        self.try_send(request, headers, body).unwrap()
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Response {
        self.send(&format!("GET {path}"), &[], b"")
    }

    #[track_caller]
    pub fn post(&self, path: &str, body: &Value) -> Response {
        self.send(&format!("POST {path}"), &[], body.to_string().as_bytes())
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
