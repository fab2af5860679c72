use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::common::{Sandbox, assert_has, column};
use crate::session::Session;

struct Client {
    server: Child,
    replies: BufReader<ChildStdout>,
    thread: Option<&'static str>,
}

impl Client {
    fn connect(place: &Sandbox, name: &str) -> Self {
        let mut server = place.program("calc").arg("mcp").stdin(Stdio::piped()).spawn().unwrap();
        let replies = BufReader::new(server.stdout.take().unwrap());
        let mut client = Self { server, replies, thread: None };
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": name, "version": "1"}});
        assert_eq!(client.request("initialize", hello)["serverInfo"]["name"], "calc");
        client.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        client
    }

    fn send(&mut self, message: Value) {
        writeln!(self.server.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    fn request(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}));
        let reply = (&mut self.replies).lines().next().unwrap().unwrap();
        serde_json::from_str::<Value>(&reply).unwrap()["result"].take()
    }

    fn call(&mut self, tool: &str, arguments: Value) -> Result<String, String> {
        let call =
            json!({"name": tool, "arguments": arguments, "_meta": {"threadId": self.thread}});
        let result = self.request("tools/call", call);
        let text = result["content"][0]["text"].as_str().unwrap().to_owned();
        if result["isError"] == true { Err(text) } else { Ok(text) }
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        drop(self.server.stdin.take());
        assert!(self.server.wait().unwrap().success() || std::thread::panicking());
    }
}

#[test]
fn the_tools_are_few_and_their_schemas_small() {
    let tools =
        Client::connect(&Sandbox::empty(), "any").request("tools/list", json!({}))["tools"].take();
    assert!((1..=12).contains(&column(&tools, "name").len()));
    assert!(tools.to_string().len() < 8000, "{}", tools.to_string().len());
    let schema = |name: &str| {
        tools.as_array().unwrap().iter().find(|tool| tool["name"] == name).unwrap()["inputSchema"]
            .clone()
    };
    assert_eq!(
        schema("review")["properties"]["severity"]["enum"],
        json!(["blocker", "major", "minor", "nit"])
    );
    assert_eq!(schema("task")["properties"]["priority"], json!({"type": "integer"}));
    assert_has(&schema("task")["properties"]["status"].to_string(), "needs_human");
    assert_eq!(schema("checkout")["required"], json!(["summary"]));
}

#[test]
fn a_task_goes_through_review_over_mcp() {
    let project = Sandbox::new();
    let mut claude = Client::connect(&project, "claude-code");
    let mut gemini = Client::connect(&project, "gemini-cli-mcp-client");
    claude
        .call("task", json!({"action": "add", "title": "Parse dates", "id": null, "wrote": []}))
        .unwrap();
    claude.call("task", json!({"action": "next"})).unwrap();
    assert_has(
        &gemini.call("task", json!({"action": "claim", "id": "1"})).unwrap_err(),
        "taken by claude",
    );
    project.write("dates.rs", "fn parse() {}\n");
    claude.call("task", json!({"action": "submit", "id": "1"})).unwrap();
    gemini.call("review", json!({"action": "approve", "id": "T-001-R"})).unwrap();
    assert_eq!(project.task("1")["status"], "done");
    gemini.call("message", json!({"action": "send", "to": "claude", "text": "Nice"})).unwrap();
    assert_has(
        &claude.call("message", json!({"action": "inbox"})).unwrap(),
        "from gemini:\n> Nice",
    );
    claude.call("checkout", json!({"summary": "Dates parse"})).unwrap();
    assert_has(&project.git(&["-C", ".context", "show", "HEAD:LOG.md"]), "Dates parse");
}

#[test]
fn each_call_acts_as_the_session_that_made_it() {
    let project = Sandbox::new();
    Session::started(&project, "codex", "first");
    Session::started(&project, "codex", "second");
    let mut codex = Client::connect(&project, "codex-mcp-client");
    for (thread, path) in [("second", "a"), ("first", "b")] {
        codex.thread = Some(thread);
        codex.call("lock", json!({"action": "take", "paths": [path]})).unwrap();
    }
    // Claude Code does not restart a server after /clear, so the id in its environment is stale.
    let before = Session::started(&project, "claude", "before");
    let mut claude = Client::connect(&before.shell(), "claude-code");
    before.end("clear");
    Session::new(&project, "claude", "after").start("clear");
    claude.call("lock", json!({"action": "take", "paths": ["c"]})).unwrap();
    assert_eq!(
        column(&project.json(&["locks"])["locks"], "holder"),
        ["codex-2", "codex", "claude"]
    );
}

#[test]
fn a_bad_call_is_told_the_next_step() {
    let project = Sandbox::repository();
    let mut client = Client::connect(&project, "any");
    assert_has(&client.call("status", json!({})).unwrap_err(), "calc init");
    project.ok(&["init"]);
    client.call("status", json!({})).unwrap();
    for (tool, arguments, hint) in [
        ("trust", json!({}), "Use one of: checkin"),
        ("task", json!({"action": "land"}), "list, show"),
        ("task", json!({"action": "add"}), "missing field `title`"),
        ("lock", json!({"action": "release", "force": true}), "not an argument"),
    ] {
        assert_has(&client.call(tool, arguments).unwrap_err(), hint);
    }
}

#[test]
fn a_client_may_leave_before_it_says_hello() {
    assert_eq!(Sandbox::empty().ok(&["mcp"]), "");
}
