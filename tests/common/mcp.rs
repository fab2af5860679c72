//! An MCP client of `calc mcp`.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use super::Sandbox;

/// Dropping it closes the server's stdin, and waits for the server to exit.
pub struct Client {
    server: Child,
    /// Take it to close the pipe that the server writes to.
    pub replies: Option<BufReader<ChildStdout>>,
    pub thread: Option<&'static str>,
}

impl Client {
    pub fn connect(place: &Sandbox, name: &str) -> Self {
        let mut server = place.program("calc").arg("mcp").stdin(Stdio::piped()).spawn().unwrap();
        let replies = server.stdout.take().map(BufReader::new);
        let mut client = Self { server, replies, thread: None };
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": name, "version": "1"}});
        assert_eq!(client.request("initialize", hello)["serverInfo"]["name"], "calc");
        client.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        client
    }

    pub fn send(&mut self, message: Value) {
        writeln!(self.server.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    fn receive(&mut self) -> Value {
        let reply = self.replies.as_mut().unwrap().lines().next().unwrap().unwrap();
        serde_json::from_str::<Value>(&reply).unwrap()["result"].take()
    }

    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}));
        self.receive()
    }

    /// Sends a call, whose id is 1, without waiting for its result.
    pub fn start(&mut self, tool: &str, arguments: Value) {
        let call =
            json!({"name": tool, "arguments": arguments, "_meta": {"threadId": self.thread}});
        self.send(json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}));
    }

    pub fn finish(&mut self) -> Result<String, String> {
        let result = self.receive();
        let text = result["content"][0]["text"].as_str().unwrap().to_owned();
        if result["isError"] == true { Err(text) } else { Ok(text) }
    }

    pub fn call(&mut self, tool: &str, arguments: Value) -> Result<String, String> {
        self.start(tool, arguments);
        self.finish()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        drop(self.server.stdin.take());
        assert!(self.server.wait().unwrap().success() || std::thread::panicking());
    }
}
